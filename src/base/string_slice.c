#include "base/string_slice.h"

#include <string.h>

bool string_slice_contains(StringSlice slice, const char *string)
{
    for (size_t i = 0; i < slice.count; i++)
        if (strcmp(slice.items[i], string) == 0)
            return true;
    return false;
}

StringSlice string_slice_merge(Arena *arena, StringSlice slice, StringSlice additions)
{
    if (additions.count == 0)
        return slice;

    StringSlice result = {
        .items = arena_allocate(arena, (slice.count + additions.count) * sizeof *slice.items)};
    for (size_t i = 0; i < slice.count; i++)
        result.items[result.count++] = slice.items[i];
    for (size_t i = 0; i < additions.count; i++)
        if (!string_slice_contains(result, additions.items[i]))
            result.items[result.count++] = additions.items[i];
    return result;
}
