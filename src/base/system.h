/* system.h: the private interface that posix/ and windows/ each implement for the portable code in
 * this directory. After a failure, system_get_error_message() describes the cause. */
#ifndef BASE_SYSTEM_H
#define BASE_SYSTEM_H

#include "base/library.h"
#include "base/platform.h"

/* Describes this thread's last system error. Valid until the next call. */
const char *system_get_error_message(void);

/* Fill `err` from system_get_error_message(), with BAD_FILE and UNAVAILABLE respectively. Both
 * return false. */
bool system_report_file_error(const char *action, const char *path, Error *err);
bool system_report_start_error(const char *resource, Error *err);

/* Bounds a timeout to the range of every platform's timeout type. */
constexpr double MAX_CONDITION_WAIT_SECONDS = 86'400;

constexpr size_t READ_CHUNK_SIZE = 65'536;

/* The characters that separate path components. */
#ifdef _WIN32
#define PATH_SEPARATORS "/\\"
#else
#define PATH_SEPARATORS "/"
#endif

/* Replaces each separator in `path` with "/". Returns `path`. */
const char *path_normalize_separators(char *path);

/* True if `path` does not need a base directory to be resolved. */
bool system_is_absolute(const char *path);
/* Both return nullptr if the directory that they need is unknown. */
const char *system_make_absolute(Arena *arena, const char *path);
const char *system_get_home_directory(Arena *arena);

/* Creates one private directory, without its parents. */
bool system_make_directory(const char *path);
/* False for a symlink to a directory. */
bool system_is_real_directory(const char *path);
/* Deletes a file, a symlink or an empty directory. True if `path` no longer exists. */
bool system_remove(const char *path);

/* Calls `visit` for each entry of the directory `path`, including "." and "..". */
typedef void DirectoryVisitor(void *context, const char *name);
bool system_for_each_entry(const char *path, DirectoryVisitor *visit, void *context);

/* Appends the contents of `path` to `out`, stopping within one chunk after `max_bytes`. */
bool system_read_file(Buffer *out, const char *path, size_t max_bytes);

/* Returns a handle, or nullptr after filling `err` with UNAVAILABLE. */
void *system_open_library(const Library *library, Error *err);
/* Sets the function pointer at `slot` to the symbol `name`. False if there is none. */
bool system_find_function(void *slot, void *handle, const char *name);

#endif
