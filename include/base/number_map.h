/* number_map.h: a hash map from nonzero integer keys to integers. Initialize with {}. */
#ifndef BASE_NUMBER_MAP_H
#define BASE_NUMBER_MAP_H

#include <stddef.h>
#include <stdint.h>

typedef struct {
    uint64_t key; /* 0 in an empty slot. */
    int64_t value;
} NumberSlot;

typedef struct {
    NumberSlot *slots;
    size_t capacity;
    size_t count;
} NumberMap;

/* Returns 0 if `key` is absent. */
int64_t number_map_get(const NumberMap *map, uint64_t key);

/* Returns the address of the value of `key`, inserting 0 if it is absent. Valid until the next
 * call. */
int64_t *number_map_get_or_insert(NumberMap *map, uint64_t key);

/* Frees the entries. `map` is then empty and can be reused. */
void number_map_free(NumberMap *map);

#endif
