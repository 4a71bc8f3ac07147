/* The functions of paths.h that are portable, but built on those in posix/ and windows/. */
#include "base/paths.h"

#include "system.h"

#include <string.h>

static bool has_home_prefix(const char *path)
{
    return path[0] == '~' && (path[1] == '\0' || strchr(PATH_SEPARATORS, path[1]));
}

bool path_is_rooted(const char *path)
{
    return system_is_absolute(path) || has_home_prefix(path);
}

const char *path_make_absolute(Arena *arena, const char *path)
{
    if (!has_home_prefix(path))
        return system_make_absolute(arena,
                                    path_normalize_separators(arena_copy_string(arena, path)));
    const char *home = system_get_home_directory(arena);
    return home ? path_join(arena, home, path[1] ? path + 2 : "") : nullptr;
}

bool path_is_same(Arena *arena, const char *a, const char *b)
{
    return strcmp(path_fold_case(arena, a), path_fold_case(arena, b)) == 0;
}
