#include "path_allowlist.h"

#include "base/paths.h"

#include <sqlite3.h>
#include <string.h>

static const char LIST_DATABASES_HINT[] =
    "{Call:list_databases} for the databases that may be used.";

const char *const sidecar_suffixes[] = {"-wal", "-shm", "-journal", nullptr};

/* An unresolvable path is returned unchanged, and so never equals a resolved path. */
const char *allowlist_resolve_path(Arena *arena, const char *path)
{
    const char *resolved_path = path_resolve(arena, path);
    return resolved_path ? resolved_path : path;
}

static AllowedRoot resolve_root(Arena *arena, const char *path)
{
    if (strcmp(path, MEMORY_DATABASE_NAME) == 0)
        return (AllowedRoot){ROOT_TEMPORARY, path, path};
    bool is_directory =
        !path_get_basename(path)[0] || platform_stat(nullptr, path) == FILE_DIRECTORY;
    return (AllowedRoot){is_directory ? ROOT_DIRECTORY : ROOT_FILE, path,
                         allowlist_resolve_path(arena, path)};
}

PathAllowlist allowlist_build(Arena *arena, const Settings *settings, const Config *config)
{
    PathAllowlist allowlist = {
        .settings = settings,
        .config = config,
        .environments = settings->allows_configured_names ? config->environments : nullptr,
        .arena = arena,
        .roots = arena_allocate(arena, settings->path_count * sizeof(AllowedRoot)),
        .root_count = settings->path_count,
        .stores_directory =
            allowlist_resolve_path(arena, path_join(arena, settings->data_dir, STORES_DIRECTORY)),
    };
    for (size_t i = 0; i < allowlist.root_count; i++)
        allowlist.roots[i] = resolve_root(arena, settings->paths[i]);
    return allowlist;
}

bool allowlist_has_file(const PathAllowlist *allowlist, const char *resolved_path)
{
    for (const AllowedRoot *root = allowlist->roots;
         root < allowlist->roots + allowlist->root_count; root++)
        if (root->kind == ROOT_FILE && strcmp(root->resolved_path, resolved_path) == 0)
            return true;
    for (const Environment *environment = allowlist->environments; environment;
         environment = environment->next)
        if (environment->path &&
            strcmp(allowlist_resolve_path(allowlist->arena, environment->path), resolved_path) == 0)
            return true;
    return false;
}

static bool is_under_directory_root(const PathAllowlist *allowlist, const char *resolved_path)
{
    for (const AllowedRoot *root = allowlist->roots;
         root < allowlist->roots + allowlist->root_count; root++)
        if (root->kind == ROOT_DIRECTORY && path_get_relative(resolved_path, root->resolved_path))
            return true;
    return false;
}

/* `temporary_dir` is included because it is reachable when the system's temporary directory is
 * served. */
bool allowlist_is_store_path(const PathAllowlist *allowlist, const char *resolved_path)
{
    const char *folded_path = path_fold_case(allowlist->arena, resolved_path);
    const char *stores = path_fold_case(allowlist->arena, allowlist->stores_directory);
    return strcmp(folded_path, stores) == 0 || path_get_relative(folded_path, stores) ||
           strstr(folded_path, path_get_basename(allowlist->settings->temporary_dir));
}

/* Prevents the creation of a database at the configuration file's path. */
static bool is_config_file(const PathAllowlist *allowlist, const char *resolved_path)
{
    const char *path = allowlist->settings->config_path;
    return path &&
           path_is_same(allowlist->arena, path_get_basename(path),
                        path_get_basename(resolved_path)) &&
           path_is_same(allowlist->arena, allowlist_resolve_path(allowlist->arena, path),
                        resolved_path);
}

/* An existing "travel-journal" is a valid database unless "travel" exists too. No new database may
 * have such a name, because SQLite would delete it as the journal of a later "travel". */
bool allowlist_is_sidecar_file(const PathAllowlist *allowlist, const char *resolved_path)
{
    const char *dash = strrchr(resolved_path, '-');
    for (size_t i = 0; dash && sidecar_suffixes[i]; i++) {
        if (sqlite3_stricmp(dash, sidecar_suffixes[i]) != 0)
            continue;
        const char *database_path =
            arena_copy(allowlist->arena, resolved_path, (size_t)(dash - resolved_path));
        return platform_stat(nullptr, database_path) == FILE_REGULAR ||
               (platform_stat(nullptr, resolved_path) == FILE_MISSING &&
                !allowlist_has_file(allowlist, resolved_path));
    }
    return false;
}

static bool is_on_allowed_host(const PathAllowlist *allowlist, const char *path)
{
    for (const AllowedRoot *root = allowlist->roots;
         root < allowlist->roots + allowlist->root_count; root++)
        if (path_is_local_or_same_host(path, root->path) ||
            path_is_local_or_same_host(path, root->resolved_path))
            return true;
    for (const Environment *environment = allowlist->environments; environment;
         environment = environment->next)
        if (environment->path && path_is_local_or_same_host(path, environment->path))
            return true;
    return false;
}

bool allowlist_validate_path(const char **resolved_path, const PathAllowlist *allowlist,
                             const char *path, Error *err)
{
    /* Unresolvable and disallowed paths get the same error, which reveals nothing about files
     * outside the allowlist. */
    *resolved_path =
        is_on_allowed_host(allowlist, path) ? path_resolve(allowlist->arena, path) : nullptr;
    if (!*resolved_path || !(allowlist_has_file(allowlist, *resolved_path) ||
                             is_under_directory_root(allowlist, *resolved_path)))
        return error_set(err, ERR_PATH_DENIED, LIST_DATABASES_HINT,
                         "`database` path '%s' does not resolve to a file under the allowed paths",
                         path);
    if (allowlist_is_store_path(allowlist, *resolved_path))
        return error_set(err, ERR_PATH_DENIED, "Read an earlier state with query's snapshotId.",
                         "`database` path '%s' is in localdb's snapshot store", path);
    if (is_config_file(allowlist, *resolved_path))
        return error_set(err, ERR_PATH_DENIED, LIST_DATABASES_HINT,
                         "`database` path '%s' is localdb's configuration file", path);
    if (allowlist_is_sidecar_file(allowlist, *resolved_path))
        return error_set(err, ERR_PATH_DENIED, "Pass the database's path, without the suffix.",
                         "`database` path '%s' is a journal or WAL file", path);
    return true;
}

static const char *match_root(const PathAllowlist *allowlist, const AllowedRoot *root,
                              const char *name)
{
    if (root->kind == ROOT_DIRECTORY) {
        const char *path = path_join(allowlist->arena, root->resolved_path, name);
        return platform_stat(nullptr, path) == FILE_MISSING ? nullptr : path;
    }
    const char *suffix = path_join(allowlist->arena, "", name);
    size_t length = strlen(root->path);
    bool has_suffix =
        length >= strlen(suffix) && strcmp(root->path + length - strlen(suffix), suffix) == 0;
    return has_suffix ? root->path : nullptr;
}

static bool have_same_resolved_path(Arena *arena, const char *a, const char *b)
{
    return strcmp(allowlist_resolve_path(arena, a), allowlist_resolve_path(arena, b)) == 0;
}

size_t allowlist_match_name(const char *paths[2], const PathAllowlist *allowlist, const char *name)
{
    size_t count = 0;
    for (size_t i = 0; i < allowlist->root_count && count < 2; i++) {
        const char *path = match_root(allowlist, &allowlist->roots[i], name);
        if (path && (count == 0 || !have_same_resolved_path(allowlist->arena, paths[0], path)))
            paths[count++] = path;
    }
    return count;
}

bool is_same_file(Arena *arena, const char *resolved_path, const char *other_path)
{
    FileMetadata metadata, other_metadata;

    if (platform_stat(&metadata, resolved_path) != FILE_MISSING &&
        platform_stat(&other_metadata, other_path) != FILE_MISSING &&
        metadata.device == other_metadata.device && metadata.inode == other_metadata.inode)
        return true;
    /* A file that does not exist yet can only be compared by path. */
    return path_is_same(arena, resolved_path, allowlist_resolve_path(arena, other_path));
}

Location allowlist_get_temporary_location(const PathAllowlist *allowlist)
{
    const char *directory =
        allowlist_resolve_path(allowlist->arena, allowlist->settings->temporary_dir);
    return (Location){.name = MEMORY_DATABASE_NAME,
                      .path = path_join(allowlist->arena, directory, "throwaway.db"),
                      .data_dir = directory,
                      .is_temporary = true};
}

Location allowlist_get_configured_location(const PathAllowlist *allowlist,
                                           const Environment *environment)
{
    return (Location){
        .name = environment->full_name,
        .path = environment->path ? allowlist_resolve_path(allowlist->arena, environment->path)
                                  : nullptr,
        .data_dir = allowlist->settings->data_dir,
        .environment = environment,
    };
}
