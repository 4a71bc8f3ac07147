/* workspace.h: resolves database names to files and servers.
 *
 * Invariant: with symlinks resolved, a Location's path is a file in Settings.paths, a configured
 * file, or a file under a directory in Settings.paths. It is never a store file or a sidecar file
 * (journal, WAL, WAL index) of another database. Checked by: tests/test_workspace.c. */
#ifndef CONFIG_WORKSPACE_H
#define CONFIG_WORKSPACE_H

#include "base/string_utils.h"
#include "config/location.h"

/* Initialize as {.settings = settings}. The last lookup is cached, so repeated calls on one
 * database cost one stat() each, and one for each environment that has a policy. */
typedef struct {
    const Settings *settings;
    ConfigFile config_file;
    Arena arena;
    Location cached_location;
    const char *cached_unresolved_path; /* Its path before symlink resolution. */
    FileMetadata cached_metadata;
    const FileMetadata *cached_policy_files; /* One for each such environment, in order. */
    bool is_cached_name_implicit;            /* The lookup was made with `name` nullptr. */
    bool is_cache_valid;
} Workspace;

/* Reloads the configuration file if it changed, and sets `*changed` if a new one took effect. Call
 * it before each series of lookups. An invalid file adds to `warnings` and closes databases; it
 * fails, with ERR_BAD_FILE, only if no valid configuration was ever loaded. */
[[nodiscard]] bool workspace_reload_config(bool *changed, Workspace *workspace, Warnings *warnings,
                                           Error *err);

/* `name` is a name from workspace_list_databases(), a path under an allowed directory, or nullptr
 * for the only database. The file may be missing or corrupt, since the call may create or restore
 * it. `*out` is valid until the next lookup. Fails with ERR_DATABASE_NOT_FOUND, ERR_PATH_DENIED,
 * ERR_NOT_A_DATABASE (not a regular file) or ERR_BAD_ARGUMENT (`name` is ambiguous), or as
 * workspace_check_policy() does. */
[[nodiscard]] bool workspace_find_database(Location *out, Workspace *workspace, const char *name,
                                           Error *err);

/* Fails with ERR_BAD_FILE if `location` is closed, because a policy that may be intended for it
 * cannot take effect. */
[[nodiscard]] bool workspace_check_policy(Arena *arena, const Workspace *workspace,
                                          const Location *location, Error *err);

/* Returns the effective policy of `location`, allocated in `arena`. */
Policy workspace_get_policy(Arena *arena, const Workspace *workspace, const Location *location);

void workspace_invalidate_cache(Workspace *workspace);

void workspace_free(Workspace *workspace);

/* Lists, in `arena`, every environment and explicitly allowed file, even if missing, and the files
 * under allowed directories that have an SQLite header. Reads only headers and creates no files. */
LocationList workspace_list_databases(Arena *arena, const Workspace *workspace);

/* Prepends the database names closest to `name` to the hint of `err`. Returns false. */
bool workspace_suggest_names(const Workspace *workspace, const char *name, Error *err);

#endif
