/* path_allowlist.h: the allowed paths, resolved at one point in time, and checks against them.
 *
 * Returned strings are allocated in the allowlist's arena, or borrowed from its settings and
 * configuration. A `resolved_path` parameter is absolute and contains no symlinks. */
#ifndef CONFIG_PATH_ALLOWLIST_H
#define CONFIG_PATH_ALLOWLIST_H

#include "config/config.h"
#include "config/location.h"

typedef enum { ROOT_FILE, ROOT_DIRECTORY, ROOT_TEMPORARY } RootKind;

/* One element of Settings.paths. */
typedef struct {
    RootKind kind;
    const char *path;
    const char *resolved_path;
} AllowedRoot;

typedef struct {
    const Settings *settings;
    const Config *config;
    const Environment *environments; /* nullptr unless Settings.allows_configured_names. */
    Arena *arena;
    AllowedRoot *roots;
    size_t root_count;
    const char *stores_directory;
} PathAllowlist;

/* The result borrows `arena`, `settings` and `config`. */
PathAllowlist allowlist_build(Arena *arena, const Settings *settings, const Config *config);

/* Returns `path` with symlinks resolved, or `path` itself if resolution fails. */
const char *allowlist_resolve_path(Arena *arena, const char *path);

/* Returns true if `resolved_path` is a file root or the file of an allowed environment. */
bool allowlist_has_file(const PathAllowlist *allowlist, const char *resolved_path);

/* Returns true if `resolved_path` is in the stores directory or in Settings.temporary_dir. */
bool allowlist_is_store_path(const PathAllowlist *allowlist, const char *resolved_path);

/* Returns true if `resolved_path` is, or could become, a database's journal, WAL or WAL index. */
bool allowlist_is_sidecar_file(const PathAllowlist *allowlist, const char *resolved_path);

/* The suffixes of those files, terminated by nullptr. */
extern const char *const sidecar_suffixes[];

/* Resolves the absolute `path` into `*resolved_path`. Fails with ERR_PATH_DENIED if it is outside
 * the allowlist, or is a store file, the configuration file or a sidecar file. */
[[nodiscard]] bool allowlist_validate_path(const char **resolved_path,
                                           const PathAllowlist *allowlist, const char *path,
                                           Error *err);

/* Finds the paths that the relative `name` can refer to: file roots that end with it, and existing
 * entries under directory roots. Returns the number stored in `paths`; 2 means ambiguous. */
size_t allowlist_match_name(const char *paths[2], const PathAllowlist *allowlist, const char *name);

/* Returns the location of the file that backs ":memory:". */
Location allowlist_get_temporary_location(const PathAllowlist *allowlist);

Location allowlist_get_configured_location(const PathAllowlist *allowlist,
                                           const Environment *environment);

/* Returns true if both paths exist and have the same device and inode, or resolve to one path. */
bool is_same_file(Arena *arena, const char *resolved_path, const char *other_path);

#endif
