#include "base/paths.h"

#include "../system.h"

#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

constexpr int MAX_DANGLING_LINKS = 16;
constexpr int MAX_MISSING_DIRECTORIES = 32;

const char *path_get_from_environment(Arena *arena, const char *variable)
{
    const char *path = getenv(variable);
    return path && system_is_absolute(path) ? arena_copy_string(arena, path) : nullptr;
}

const char *system_get_home_directory(Arena *arena)
{
    const char *home = path_get_from_environment(arena, "HOME");
    const struct passwd *user = home ? nullptr : getpwuid(getuid());
    return user ? arena_copy_string(arena, user->pw_dir) : home;
}

bool system_is_absolute(const char *path)
{
    return path[0] == '/';
}

const char *system_make_absolute(Arena *arena, const char *path)
{
    char working_directory[PATH_MAX];

    if (system_is_absolute(path))
        return path;
    return getcwd(working_directory, sizeof working_directory)
               ? path_join(arena, working_directory, path)
               : nullptr;
}

const char *path_fold_case(Arena *arena, const char *path)
{
    char *folded = arena_copy_string(arena, path);
#ifdef __APPLE__
    for (char *character = folded; *character; character++)
        *character = (char)tolower((unsigned char)*character);
#endif
    return folded;
}

bool path_is_local_or_same_host(const char * /* path */, const char * /* trusted_path */)
{
    return true;
}

/* For a missing `path`, resolves its parent directory, and then follows the last component if that
 * is a dangling symlink. *remaining_steps bounds the total recursion. */
static const char *resolve_recursively(Arena *arena, const char *path, int *remaining_steps)
{
    char target[PATH_MAX];
    if (realpath(path, target))
        return arena_copy_string(arena, target);
    if (errno != ENOENT || --*remaining_steps < 0)
        return nullptr;

    path = path_trim_slashes(arena, path);
    const char *name = path_get_basename(path);
    if (strcmp(name, ".") == 0 || strcmp(name, "..") == 0)
        return nullptr;
    const char *directory =
        resolve_recursively(arena, arena_copy(arena, path, (size_t)(name - path)), remaining_steps);
    if (!directory)
        return nullptr;

    path = path_join(arena, directory, name);
    ssize_t length = readlink(path, target, sizeof target - 1);
    if (length < 0)
        return path;
    target[length] = '\0';
    path =
        target[0] == '/' ? arena_copy_string(arena, target) : path_join(arena, directory, target);
    return resolve_recursively(arena, path, remaining_steps);
}

const char *path_resolve(Arena *arena, const char *path)
{
    int remaining_steps = MAX_DANGLING_LINKS + MAX_MISSING_DIRECTORIES;
    return resolve_recursively(arena, path, &remaining_steps);
}

static const char *get_home_subdirectory(Arena *arena, const char *name)
{
    const char *home = system_get_home_directory(arena);
    return home ? path_join(arena, home, name) : nullptr;
}

const char *path_get_user_data_directory(Arena *arena)
{
#ifdef __APPLE__
    return get_home_subdirectory(arena, "Library/Application Support");
#else
    const char *directory = path_get_from_environment(arena, "XDG_DATA_HOME");
    return directory ? directory : get_home_subdirectory(arena, ".local/share");
#endif
}

const char *path_get_user_config_directory(Arena *arena)
{
#ifdef __APPLE__
    return path_get_user_data_directory(arena);
#else
    const char *directory = path_get_from_environment(arena, "XDG_CONFIG_HOME");
    return directory ? directory : get_home_subdirectory(arena, ".config");
#endif
}

const char *path_get_temporary_directory(Arena *arena)
{
    const char *directory = path_get_from_environment(arena, "TMPDIR");
    return directory ? directory : "/tmp";
}
