#include "base/memory.h"

#include <stdckdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void exit_out_of_memory(void)
{
    fputs("localdb: out of memory\n", stderr);
    _Exit(EXIT_OUT_OF_MEMORY);
}

static void *check_allocation(void *block)
{
    if (!block)
        exit_out_of_memory();
    return block;
}

void *memory_allocate(size_t size)
{
    return check_allocation(calloc(1, MAX_OF(size, 1)));
}

void *memory_resize(void *block, size_t size)
{
    return check_allocation(realloc(block, MAX_OF(size, 1)));
}

char *memory_copy_string(const char *string)
{
    if (!string)
        return nullptr;
    size_t size = strlen(string) + 1;
    return memcpy(memory_resize(nullptr, size), string, size);
}

void *memory_grow_array(void *items, size_t count, size_t *capacity, size_t item_size)
{
    if (count < *capacity)
        return items;
    size_t size;
    if (ckd_mul(capacity, MAX_OF(count, 4), 2) || ckd_mul(&size, *capacity, item_size))
        exit_out_of_memory();
    return memory_resize(items, size);
}
