#include "unbound_policy.h"

#include "base/paths.h"
#include "base/string_utils.h"
#include "path_allowlist.h"

#include <sqlite3.h>
#include <string.h>

constexpr unsigned MAX_EDIT_DISTANCE = 2;

/* Returns the file name of `path` without its extensions, and without the quotes, spaces, URI
 * scheme or query string that a mistyped path may have. */
static const char *get_stem(Arena *arena, const char *path)
{
    const char *name = path_get_basename(path);

    for (const char *separator; (separator = strpbrk(name, ":\\"));)
        name = separator + 1;
    name += strspn(name, " .'\"");
    return arena_copy(arena, name, strcspn(name, ".?'\""));
}

static bool is_similar_stem(const char *stem, const char *other_stem)
{
    NameSuggestions suggestions = {.requested_name = stem};

    suggestions_add_candidate(&suggestions, other_stem);
    return suggestions.count > 0 && suggestions.distances[0] <= MAX_EDIT_DISTANCE &&
           2 * (size_t)suggestions.distances[0] <= strlen(stem);
}

/* True if `policy` only sets limits, and the stems differ only in a trailing number. */
static bool is_numbered_sibling(const Policy *policy, const char *stem, const char *other_stem)
{
    static const char digits[] = "0123456789";
    size_t length = strcspn(stem, digits);
    Policy protections = *policy;

    protections.max_rows = 0;
    protections.timeout_seconds = 0;
    return !config_is_policy_restrictive(&protections) && stem[length] &&
           strncmp(stem, other_stem, length) == 0 && other_stem[length] &&
           !stem[length + strspn(stem + length, digits)] &&
           !other_stem[length + strspn(other_stem + length, digits)];
}

static bool is_bound(const char *path)
{
    const char *dash = strrchr(path, '-');

    /* A journal or WAL file is never opened as a database. */
    for (size_t i = 0; dash && sidecar_suffixes[i]; i++)
        if (sqlite3_stricmp(dash, sidecar_suffixes[i]) == 0)
            return false;
    return platform_stat(nullptr, path) == FILE_REGULAR;
}

/* True if the file at `path` is a component of `configured_path`, as in "app.db/.", or if it has a
 * link named like `configured_path` in its own directory or above `configured_path`. */
static bool is_near_configured_path(Arena *arena, const char *configured_path, const char *path)
{
    const char *name = path_get_basename(configured_path);

    if (is_same_file(arena, path, path_join(arena, path_get_directory(arena, path), name)))
        return true;
    for (const char *slash = configured_path; (slash = strchr(slash + 1, '/'));) {
        const char *prefix = arena_copy(arena, configured_path, (size_t)(slash - configured_path));
        if (is_same_file(arena, path, prefix) ||
            is_same_file(arena, path, path_join(arena, prefix, name)))
            return true;
    }
    return false;
}

bool unbound_policy_may_refer_to(Arena *arena, const Environment *environment, const char *path,
                                 const char *name)
{
    if (!environment->path || !config_is_policy_restrictive(&environment->policy) ||
        is_bound(environment->path))
        return false;

    const char *configured_path = allowlist_resolve_path(arena, environment->path);
    const char *configured_stem = get_stem(arena, configured_path);
    const char *stem = get_stem(arena, path);
    return path_get_relative(path, configured_path) ||
           sqlite3_strglob(configured_path, path) == 0 ||
           sqlite3_stricmp(configured_stem, stem) == 0 ||
           sqlite3_stricmp(get_stem(arena, path_trim_slashes(arena, environment->path)),
                           get_stem(arena, name)) == 0 ||
           is_near_configured_path(arena, environment->path, path) ||
           (path_is_same(arena, path_get_directory(arena, configured_path),
                         path_get_directory(arena, path)) &&
            is_similar_stem(configured_stem, stem) &&
            !is_numbered_sibling(&environment->policy, configured_stem, stem));
}

bool unbound_policy_report(const Environment *environment, const char *path, Error *err)
{
    return error_set(
        err, ERR_BAD_FILE,
        "The user must correct `path` in the configuration file. If they are different databases, "
        "create the configured file, which may be empty, or give the other its own environment.",
        "the policy of %s binds no file: its `path` %s is not a database file, and may be a "
        "misspelling of %s",
        environment->full_name, environment->path, path);
}
