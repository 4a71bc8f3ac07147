/* paths.h: path manipulation and resolution, and the user's standard directories. Results are
 * allocated in `arena` unless noted.
 *
 * On Windows both slashes are separators, and results use only "/": "C:/data/shop.db" or
 * "//server/share/shop.db". */
#ifndef BASE_PATHS_H
#define BASE_PATHS_H

#include "base/memory.h"

/* True if `path` is absolute or starts with "~/". */
bool path_is_rooted(const char *path);

/* Expands a leading "~/", and prefixes a relative `path` with the working directory. Returns
 * nullptr if the required directory is unknown. */
const char *path_make_absolute(Arena *arena, const char *path);

/* Resolves every symlink in the absolute `path`. Its last components need not exist; the result is
 * then the path at which they would be created. Returns nullptr on an error such as a symlink loop
 * or a directory without search permission.
 *
 * On Windows it also resolves junctions, expands short names and applies the stored case. It
 * rejects names that are not ordinary file names there, such as "a.db:stream", "C:a.db", "NUL" and
 * "a.db.". */
const char *path_resolve(Arena *arena, const char *path);

/* True if `path` is local or on the same host as `trusted_path`. Check this before resolving:
 * Windows sends the user's credentials to any server named in a path. */
bool path_is_local_or_same_host(const char *path, const char *trusted_path);

/* Lowercases `path` on platforms whose file names are case-insensitive. path_resolve() normalizes
 * the case of existing files; use this to compare paths that do not exist yet. */
const char *path_fold_case(Arena *arena, const char *path);
/* Compares `a` and `b` after path_fold_case(). */
bool path_is_same(Arena *arena, const char *a, const char *b);

/* Returns `path` without trailing separators. */
const char *path_trim_slashes(Arena *arena, const char *path);

const char *path_join(Arena *arena, const char *directory, const char *name);

/* Returns the parent directory of the absolute `path`, with its trailing separator. */
const char *path_get_directory(Arena *arena, const char *path);

/* Returns a pointer into `path`. */
const char *path_get_basename(const char *path);

/* Returns the suffix of `path` relative to `directory`, or nullptr if `path` is not inside it. This
 * is a string comparison; nothing is resolved. */
const char *path_get_relative(const char *path, const char *directory);

/* Returns the value of the environment variable `variable` if it is an absolute path, and otherwise
 * nullptr. */
const char *path_get_from_environment(Arena *arena, const char *variable);

/* The user's base directories for application data and configuration. They return nullptr if the
 * home directory is unknown. */
const char *path_get_user_data_directory(Arena *arena);
const char *path_get_user_config_directory(Arena *arena);

const char *path_get_temporary_directory(Arena *arena);

#endif
