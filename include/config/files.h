/* files.h: validates the paths of files to import or export.
 *
 * Invariant: a validated path is not a database, a sidecar file or a store file, so it can be
 * opened outside SQLite. For an agent it also resolves to a path under --files, has no component
 * that starts with a dot, and is not a configuration file, a shared library, the audit log or a
 * file in the data directory. Checked by: tests/test_export.c. */
#ifndef CONFIG_FILES_H
#define CONFIG_FILES_H

#include "config/workspace.h"

/* Resolves `path` into `*resolved_path`, in `arena`: an absolute path without symlinks that is a
 * regular file or does not exist. A relative `path` is relative to the working directory if
 * `is_user_initiated`, and otherwise to --files. Fails with ERR_PATH_DENIED, or with ERR_BAD_FILE
 * for a directory, pipe or device. */
[[nodiscard]] bool files_validate_path(const char **resolved_path, Arena *arena,
                                       const Workspace *workspace, const char *path,
                                       bool is_user_initiated, Error *err);

/* Returns a pointer to the ".so", ".dylib" or ".dll" suffix in the basename of `path`, which a
 * version number may follow, or to the terminating NUL if there is none. */
const char *files_get_library_suffix(const char *path);

/* Returns true if `path` exists, with or without one of those suffixes appended. */
bool files_library_exists(Arena *arena, const char *path);

/* Returns true if `path` ends with .db, .db3, .sqlite or .sqlite3, in any case. */
bool files_has_database_suffix(const char *path);

#endif
