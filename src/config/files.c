#include "config/files.h"

#include "discover.h"

#include "base/paths.h"

#include <sqlite3.h>
#include <string.h>

bool files_has_database_suffix(const char *path)
{
    static const char *const suffixes[] = {".db", ".db3", ".sqlite", ".sqlite3"};
    const char *suffix = strrchr(path, '.');
    for (size_t i = 0; suffix && i < COUNT_OF(suffixes); i++)
        if (sqlite3_stricmp(suffix, suffixes[i]) == 0)
            return true;
    return false;
}

static const char *const library_suffixes[] = {".so", ".dylib", ".dll"};

const char *files_get_library_suffix(const char *path)
{
    for (const char *dot = path_get_basename(path); (dot = strchr(dot, '.')); dot++) {
        for (size_t i = 0; i < COUNT_OF(library_suffixes); i++) {
            size_t length = strlen(library_suffixes[i]);
            if (sqlite3_strnicmp(dot, library_suffixes[i], (int)length) == 0 &&
                !dot[length + strspn(dot + length, ".0123456789")])
                return dot;
        }
    }
    return path + strlen(path);
}

bool files_library_exists(Arena *arena, const char *path)
{
    for (size_t i = 0; i < COUNT_OF(library_suffixes); i++)
        if (platform_stat(nullptr, arena_format(arena, "%s%s", path, library_suffixes[i])) !=
            FILE_MISSING)
            return true;
    return platform_stat(nullptr, path) != FILE_MISSING;
}

/* Returns true if a component other than "." and ".." starts with a dot. Accepts nullptr. */
static bool has_dot_component(const char *relative_path)
{
    for (const char *component = relative_path; component && *component;
         component += strspn(component, "/")) {
        size_t length = strcspn(component, "/");
        if (component[0] == '.' && length > 1 && !(length == 2 && component[1] == '.'))
            return true;
        component += length;
    }
    return false;
}

/* SQLite also tries each path with a library suffix, which can be a symlink to any name. */
static bool is_listed_extension(Arena *arena, const char *resolved_path, StringSlice extensions)
{
    for (size_t i = 0; i < extensions.count; i++) {
        const char *path = extensions.items[i];
        if (is_same_file(arena, resolved_path, path))
            return true;
        for (size_t j = 0; j < COUNT_OF(library_suffixes); j++)
            if (is_same_file(arena, resolved_path,
                             arena_format(arena, "%s%s", path, library_suffixes[j])))
                return true;
    }
    return false;
}

/* An extension's dependencies are unknown, so any shared library is treated as loadable. */
static bool is_loadable_code(const PathAllowlist *allowlist, const char *resolved_path)
{
    for (const Environment *environment = allowlist->config->environments; environment;
         environment = environment->next)
        if (is_listed_extension(allowlist->arena, resolved_path, environment->policy.extensions))
            return true;
    return *files_get_library_suffix(resolved_path) ||
           is_listed_extension(allowlist->arena, resolved_path, allowlist->settings->extensions);
}

/* The default file is protected under --config too, because other processes load its `extensions`.
 */
static bool is_config_file(const PathAllowlist *allowlist, const char *resolved_path)
{
    const char *paths[] = {allowlist->settings->config_path,
                           settings_get_default_config_path(allowlist->arena)};

    for (size_t i = 0; i < COUNT_OF(paths); i++)
        if (paths[i] && is_same_file(allowlist->arena, resolved_path, paths[i]))
            return true;
    return false;
}

static bool validate_agent_path(const char **resolved_path, const PathAllowlist *allowlist,
                                const char *path, Error *err)
{
    static const char hint[] = "Pass the path of a regular file under the --files directory.";
    Arena *arena = allowlist->arena;
    const Settings *settings = allowlist->settings;
    if (!settings->files_dir)
        return error_set(err, ERR_PATH_DENIED, "Only the user can enable it, with --files DIR.",
                         "file access is disabled: the server was started without --files");
    const char *directory = allowlist_resolve_path(arena, settings->files_dir);
    const char *absolute_path =
        path_is_rooted(path) ? path_make_absolute(arena, path) : path_join(arena, directory, path);
    bool is_on_allowed_host =
        absolute_path && (path_is_local_or_same_host(absolute_path, directory) ||
                          path_is_local_or_same_host(absolute_path, settings->files_dir));
    const char *resolved = is_on_allowed_host ? path_resolve(arena, absolute_path) : nullptr;
    if (!resolved || !path_get_relative(resolved, directory))
        return error_set(err, ERR_PATH_DENIED, hint,
                         "path '%s' does not resolve to a file under %s", path,
                         settings->files_dir);
    *resolved_path = resolved;
    if (has_dot_component(path_get_relative(*resolved_path, directory)) ||
        has_dot_component(path_get_relative(absolute_path, directory)))
        return error_set(err, ERR_PATH_DENIED, hint,
                         "path '%s' has a component that starts with a dot", path);
    const char *folded_path = path_fold_case(arena, *resolved_path);
    if (path_get_relative(folded_path,
                          path_fold_case(arena, allowlist_resolve_path(arena, settings->data_dir))))
        return error_set(err, ERR_PATH_DENIED, hint, "path '%s' is in localdb's data directory",
                         path);
    /* A prefix match covers the rotated logs, whose names add a suffix. */
    const char *log_path =
        path_fold_case(arena, allowlist_resolve_path(arena, allowlist->config->audit.log_path));
    if (strncmp(folded_path, log_path, strlen(log_path)) == 0)
        return error_set(err, ERR_PATH_DENIED, hint, "path '%s' is localdb's audit log", path);
    if (is_loadable_code(allowlist, *resolved_path))
        return error_set(err, ERR_PATH_DENIED, hint,
                         "path '%s' is an extension or a shared library", path);
    return !is_config_file(allowlist, *resolved_path) ||
           error_set(err, ERR_PATH_DENIED, hint, "path '%s' is localdb's configuration file", path);
}

/* An empty, corrupt or encrypted database has no SQLite header, so the suffix is checked too. A
 * path with a leftover journal is rejected because SQLite would apply the journal to the new file.
 */
static bool is_database(const PathAllowlist *allowlist, const char *resolved_path, FileKind kind)
{
    for (const char *const *suffix = sidecar_suffixes; *suffix; suffix++)
        if (platform_stat(nullptr, arena_format(allowlist->arena, "%s%s", resolved_path,
                                                *suffix)) != FILE_MISSING)
            return true;
    return allowlist_has_file(allowlist, resolved_path) ||
           (kind == FILE_REGULAR &&
            (files_has_database_suffix(resolved_path) || file_has_sqlite_header(resolved_path)));
}

bool files_validate_path(const char **resolved_path, Arena *arena, const Workspace *workspace,
                         const char *path, bool is_user_initiated, Error *err)
{
    PathAllowlist allowlist =
        allowlist_build(arena, workspace->settings, &workspace->config_file.config);
    const char *absolute_path = path_make_absolute(arena, path);
    *resolved_path = absolute_path ? allowlist_resolve_path(arena, absolute_path) : path;
    if (!is_user_initiated && !validate_agent_path(resolved_path, &allowlist, path, err))
        return false;

    FileKind kind = platform_stat(nullptr, *resolved_path);
    if (kind != FILE_REGULAR && kind != FILE_MISSING)
        return error_set(err, ERR_BAD_FILE, "Pass the path of a regular file.", "path '%s' is a %s",
                         path, kind == FILE_DIRECTORY ? "directory" : "pipe or a device");
    if (allowlist_is_store_path(&allowlist, *resolved_path) ||
        allowlist_is_sidecar_file(&allowlist, *resolved_path) ||
        is_database(&allowlist, *resolved_path, kind))
        return error_set(
            err, ERR_PATH_DENIED, "Pass another path. A database is never imported or overwritten.",
            "path '%s' is a database, or a database's journal, WAL or store file", path);
    return true;
}
