/* The arenas of memory.h: linked lists of blocks, filled by bump allocation. */
#include "base/memory.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

constexpr size_t ARENA_BLOCK_BYTES = 8192;

typedef struct ArenaBlock {
    struct ArenaBlock *next;
    size_t used;
    size_t size;
    alignas(max_align_t) char bytes[];
} ArenaBlock;

/* An oversized block is linked second, so that the free space of the first block is still used. */
static ArenaBlock *add_block(Arena *arena, size_t min_size)
{
    size_t size = MAX_OF(min_size, ARENA_BLOCK_BYTES);
    ArenaBlock *block = memory_resize(nullptr, sizeof *block + size);
    ArenaBlock **link = &arena->blocks;

    if (*link && size > ARENA_BLOCK_BYTES)
        link = &(*link)->next;
    block->next = *link;
    block->used = 0;
    block->size = size;
    *link = block;
    return block;
}

static char *allocate_uninitialized(Arena *arena, size_t size)
{
    constexpr size_t ALIGNMENT = alignof(max_align_t);
    ArenaBlock *block = arena->blocks;

    if (size > SIZE_MAX / 2)
        exit_out_of_memory();
    size = (size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    if (!block || block->size - block->used < size)
        block = add_block(arena, size);
    block->used += size;
    return block->bytes + block->used - size;
}

void *arena_allocate(Arena *arena, size_t size)
{
    return memset(allocate_uninitialized(arena, size), 0, size);
}

char *arena_copy(Arena *arena, const void *bytes, size_t length)
{
    char *copy = allocate_uninitialized(arena, length + 1);

    if (length > 0)
        memcpy(copy, bytes, length);
    copy[length] = '\0';
    return copy;
}

char *arena_copy_string(Arena *arena, const char *string)
{
    return string ? arena_copy(arena, string, strlen(string)) : nullptr;
}

char *arena_move_buffer(Arena *arena, Buffer *buffer)
{
    char *copy = arena_copy(arena, buffer_get_string(buffer), buffer->length);
    buffer_free(buffer);
    return copy;
}

char *arena_format(Arena *arena, const char *format, ...)
{
    Buffer formatted = {};
    va_list arguments;

    va_start(arguments, format);
    buffer_vformat(&formatted, format, arguments);
    va_end(arguments);
    return arena_move_buffer(arena, &formatted);
}

void *arena_move_array(Arena *arena, void *items, size_t size)
{
    void *copy = arena_allocate(arena, size + 1);
    if (size)
        memcpy(copy, items, size);
    free(items);
    return copy;
}

void arena_free(Arena *arena)
{
    while (arena->blocks) {
        ArenaBlock *block = arena->blocks;
        arena->blocks = block->next;
        free(block);
    }
}
