/* discover.c: a breadth-first search, so that the shallowest files are listed if it reaches a
 * limit. */
#include "discover.h"

#include "base/deadline.h"
#include "base/paths.h"

#include <sqlite3.h>
#include <stdlib.h>
#include <string.h>

constexpr size_t MAX_DIRECTORY_ENTRIES = 50000;
constexpr int MIN_PAGE_SIZE = 512;

typedef struct {
    const PathAllowlist *allowlist;
    size_t max_count;
    LIST(Location) locations;
    StringVector directories; /* The queue of resolved paths for the current root. */
    size_t entry_count;
    bool is_incomplete;
} DiscoveryState;

/* Reads through SQLite's file handle, because closing any other descriptor would release this
 * process's POSIX locks on the file. No statement runs, so no lock is taken and no WAL is created.
 */
bool file_has_sqlite_header(const char *path)
{
    static const char magic[] = "SQLite format 3";
    char header[sizeof magic];
    sqlite3 *db = nullptr;
    sqlite3_file *file = nullptr;

    bool has_header =
        sqlite3_open_v2(path, &db, SQLITE_OPEN_READONLY, nullptr) == SQLITE_OK &&
        sqlite3_file_control(db, "main", SQLITE_FCNTL_FILE_POINTER, &file) == SQLITE_OK &&
        file->pMethods->xRead(file, header, sizeof header, 0) == SQLITE_OK &&
        memcmp(header, magic, sizeof magic) == 0;
    sqlite3_close(db);
    return has_header;
}

static bool is_already_listed(const DiscoveryState *state, const char *resolved_path)
{
    for (size_t i = 0; i < state->locations.count; i++)
        if (state->locations.items[i].path &&
            strcmp(state->locations.items[i].path, resolved_path) == 0)
            return true;
    return false;
}

/* Lists the database as `short_name`, or as `path` if `short_name` is ambiguous. */
static void add_database(DiscoveryState *state, const char *short_name, const char *path,
                         const char *resolved_path)
{
    const PathAllowlist *allowlist = state->allowlist;
    const char *matching_paths[2];
    if (is_already_listed(state, resolved_path))
        return;
    bool is_unambiguous =
        !path_is_rooted(short_name) && strcmp(short_name, MEMORY_DATABASE_NAME) != 0 &&
        !(allowlist->environments && config_find_environment(allowlist->config, short_name)) &&
        (allowlist->root_count == 1 ||
         allowlist_match_name(matching_paths, allowlist, short_name) == 1);
    LIST_PUSH(state->locations, (Location){.name = is_unambiguous ? short_name : path,
                                           .path = resolved_path,
                                           .data_dir = allowlist->settings->data_dir});
}

/* These directories are large and rarely hold user data. Databases in them can be opened by path.
 */
static bool is_skipped_directory(const char *name)
{
    static const char *const names[] = {".git", ".hg", ".venv", "__pycache__", "node_modules"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (strcmp(name, names[i]) == 0)
            return true;
    return false;
}

static void visit_entry(DiscoveryState *state, const AllowedRoot *root, const char *path)
{
    FileMetadata metadata;
    FileKind kind = platform_stat(&metadata, path);
    bool has_page_aligned_size =
        kind == FILE_REGULAR && metadata.size > 0 && metadata.size % MIN_PAGE_SIZE == 0;
    const char *resolved_path = nullptr;
    Error ignored;

    if (!(has_page_aligned_size || kind == FILE_DIRECTORY) ||
        !allowlist_validate_path(&resolved_path, state->allowlist, path, &ignored))
        return;
    /* Directory symlinks are not followed: the target is searched under its own path. */
    if (kind == FILE_DIRECTORY && strcmp(resolved_path, path) == 0 &&
        !is_skipped_directory(path_get_basename(path)))
        LIST_PUSH(state->directories, path);
    else if (kind == FILE_REGULAR && file_has_sqlite_header(resolved_path))
        add_database(state, path_get_relative(path, root->resolved_path), path, resolved_path);
}

static bool should_continue(DiscoveryState *state)
{
    if (state->locations.count >= state->max_count ||
        ++state->entry_count > MAX_DIRECTORY_ENTRIES || deadline_is_expired_or_cancelled())
        state->is_incomplete = true;
    return !state->is_incomplete;
}

static void search_directory(DiscoveryState *state, const AllowedRoot *root)
{
    Arena *arena = state->allowlist->arena;
    state->directories.count = 0;
    LIST_PUSH(state->directories, root->resolved_path);

    for (size_t index = 0; index < state->directories.count && !state->is_incomplete; index++) {
        const char *directory = state->directories.items[index];
        const char **names = nullptr;
        Error ignored;
        if (!platform_list_directory(&names, arena, directory, &ignored))
            continue;
        for (; *names && should_continue(state); names++)
            visit_entry(state, root, path_join(arena, directory, *names));
    }
}

static void add_environments(DiscoveryState *state, EnvironmentFilter filter)
{
    const PathAllowlist *allowlist = state->allowlist;
    for (const Environment *environment = allowlist->environments; environment;
         environment = environment->next)
        if (filter == INCLUDE_ALL_ENVIRONMENTS || environment->is_default ||
            !config_find_environment(allowlist->config, environment->project))
            LIST_PUSH(state->locations, allowlist_get_configured_location(allowlist, environment));
}

LocationList discover_databases(const PathAllowlist *allowlist, EnvironmentFilter filter,
                                size_t max_count)
{
    DiscoveryState state = {.allowlist = allowlist, .max_count = max_count};
    const AllowedRoot *end = allowlist->roots + allowlist->root_count;

    if (filter != INCLUDE_NO_ENVIRONMENTS)
        add_environments(&state, filter);
    for (const AllowedRoot *root = allowlist->roots; root < end; root++) {
        if (root->kind == ROOT_FILE)
            add_database(&state, path_get_basename(root->path), root->path, root->resolved_path);
        else if (root->kind == ROOT_TEMPORARY &&
                 !is_already_listed(&state, allowlist_get_temporary_location(allowlist).path))
            LIST_PUSH(state.locations, allowlist_get_temporary_location(allowlist));
    }
    for (const AllowedRoot *root = allowlist->roots; root < end; root++)
        if (root->kind == ROOT_DIRECTORY)
            search_directory(&state, root);

    LocationList list = {.count = state.locations.count, .is_incomplete = state.is_incomplete};
    list.items = arena_allocate(allowlist->arena, (list.count + 1) * sizeof *list.items);
    for (size_t i = 0; i < list.count; i++)
        list.items[i] = state.locations.items[i];
    free(state.locations.items);
    free((void *)state.directories.items);
    return list;
}
