#include "store_files.h"

#include "store_private.h"

#include "base/platform.h"

const char **store_list_files(Arena *arena, const Store *store)
{
    static const char *no_names[] = {nullptr};
    const char **names;
    Error ignored;
    return platform_list_directory(&names, arena, store->directory, &ignored) ? names : no_names;
}

bool store_has_file(const Store *store, const char *prefix)
{
    Arena arena = {};
    bool is_found = false;
    for (const char **name = store_list_files(&arena, store); *name; name++)
        is_found |= file_name_has_prefix(*name, prefix);
    arena_free(&arena);
    return is_found;
}
