/* string_slice.h: a borrowed array of strings. */
#ifndef BASE_STRING_SLICE_H
#define BASE_STRING_SLICE_H

#include "base/memory.h"

typedef struct {
    const char **items;
    size_t count;
} StringSlice;

bool string_slice_contains(StringSlice slice, const char *string);

/* Returns `slice` followed by the items of `additions` that it does not contain. If `additions` is
 * not empty, the result's array is allocated in `arena`. */
StringSlice string_slice_merge(Arena *arena, StringSlice slice, StringSlice additions);

#endif
