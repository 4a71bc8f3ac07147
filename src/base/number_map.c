#include "base/number_map.h"

#include "base/memory.h"

#include <stdlib.h>

static NumberSlot *find_slot(const NumberMap *map, uint64_t key)
{
    size_t mask = map->capacity - 1;
    size_t index = (size_t)((key * 0x9e3779b97f4a7c15U) >> 32) & mask;
    while (map->slots[index].key && map->slots[index].key != key)
        index = (index + 1) & mask;
    return &map->slots[index];
}

static void grow_table(NumberMap *map)
{
    NumberMap resized = {.capacity = MAX_OF(map->capacity * 2, 32), .count = map->count};
    resized.slots = memory_allocate(resized.capacity * sizeof *resized.slots);
    for (size_t i = 0; i < map->capacity; i++)
        if (map->slots[i].key)
            *find_slot(&resized, map->slots[i].key) = map->slots[i];
    free(map->slots);
    *map = resized;
}

int64_t number_map_get(const NumberMap *map, uint64_t key)
{
    return map->count ? find_slot(map, key)->value : 0;
}

int64_t *number_map_get_or_insert(NumberMap *map, uint64_t key)
{
    if (map->count >= map->capacity / 4 * 3)
        grow_table(map);
    NumberSlot *slot = find_slot(map, key);
    map->count += !slot->key;
    slot->key = key;
    return &slot->value;
}

void number_map_free(NumberMap *map)
{
    free(map->slots);
    *map = (NumberMap){};
}
