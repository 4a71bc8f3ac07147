/* memory.h: allocation that never fails, growable arrays and arenas.
 *
 * When memory is exhausted the process exits with EXIT_OUT_OF_MEMORY. Every write is crash-safe and
 * a frontend restarts its worker, so callers need no recovery path. SQLite's own allocations can
 * fail at its heap limit, and are reported as errors. */
#ifndef BASE_MEMORY_H
#define BASE_MEMORY_H

#include "base/buffer.h"

#include <stddef.h>

constexpr int EXIT_OUT_OF_MEMORY = 71;

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define MIN_OF(a, b) ((a) < (b) ? (a) : (b))
#define MAX_OF(a, b) ((a) > (b) ? (a) : (b))

/* The caller passes the results of these three functions to free(). */
void *memory_allocate(size_t size); /* Zeroed. */
void *memory_resize(void *block, size_t size);
char *memory_copy_string(const char *string); /* Returns nullptr for nullptr. */

[[noreturn]] void exit_out_of_memory(void);

/* A growable array: `LIST(int) numbers = {}; LIST_PUSH(numbers, 7); free(numbers.items);` */
#define LIST(Type)       \
    struct {             \
        Type *items;     \
        size_t count;    \
        size_t capacity; \
    }
#define LIST_PUSH(list, ...)                                                               \
    ((list).items =                                                                        \
         memory_grow_array((list).items, (list).count, &(list).capacity,                   \
                           sizeof *(list).items), /* NOLINT(bugprone-sizeof-expression) */ \
     (list).items[(list).count++] = (__VA_ARGS__))

typedef LIST(const char *) StringVector;

/* Returns `items`, reallocated if necessary so that *capacity exceeds `count`. */
void *memory_grow_array(void *items, size_t count, size_t *capacity, size_t item_size);

/* Initialize with {}. arena_free() releases all of its allocations together. */
typedef struct {
    struct ArenaBlock *blocks;
} Arena;

void *arena_allocate(Arena *arena, size_t size); /* Zeroed, and aligned for any type. */
char *arena_copy(Arena *arena, const void *bytes, size_t length); /* Appends a NUL. */
char *arena_copy_string(Arena *arena, const char *string);        /* Returns nullptr for nullptr. */
char *arena_format(Arena *arena, const char *format, ...) PRINTF_LIKE(2, 3);

/* Returns a NUL-terminated copy of the contents of `buffer`, and frees `buffer`. */
char *arena_move_buffer(Arena *arena, Buffer *buffer);

/* Returns a copy of `size` bytes of `items`, and frees `items`, which may be nullptr if `size` is
 * 0. */
void *arena_move_array(Arena *arena, void *items, size_t size);

/* Frees every allocation. `arena` is then empty and can be reused. */
void arena_free(Arena *arena);

#endif
