/* String operations on paths. They make no system calls. */
#include "base/paths.h"

#include "system.h"

#include <string.h>

static bool is_separator(char character)
{
    return character && strchr(PATH_SEPARATORS, character);
}

const char *path_normalize_separators(char *path)
{
    for (char *separator = path; (separator = strpbrk(separator, PATH_SEPARATORS)); separator++)
        *separator = '/';
    return path;
}

static size_t get_trimmed_length(const char *path)
{
    size_t length = strlen(path);
    while (length > 0 && is_separator(path[length - 1]))
        length--;
    return length;
}

const char *path_trim_slashes(Arena *arena, const char *path)
{
    return arena_copy(arena, path, get_trimmed_length(path));
}

const char *path_join(Arena *arena, const char *directory, const char *name)
{
    while (name[0] == '.' && is_separator(name[1]))
        name += 2;
    return path_normalize_separators(
        arena_format(arena, "%.*s/%s", (int)get_trimmed_length(directory), directory, name));
}

const char *path_get_basename(const char *path)
{
    const char *name = path + strlen(path);
    while (name > path && !is_separator(name[-1]))
        name--;
    return name;
}

const char *path_get_directory(Arena *arena, const char *path)
{
    return arena_copy(arena, path, (size_t)(path_get_basename(path) - path));
}

const char *path_get_relative(const char *path, const char *directory)
{
    size_t length = get_trimmed_length(directory);
    bool is_inside =
        strncmp(path, directory, length) == 0 && path[length] == '/' && path[length + 1];
    return is_inside ? path + length + 1 : nullptr;
}
