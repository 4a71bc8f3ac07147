/* file.h: plain file I/O through SQLite's VFS, which is portable, and which tests replace to inject
 * write and sync failures.
 *
 * The functions fail with LIMIT_EXCEEDED if the disk is full or a temporary file exceeds its limit,
 * and otherwise with UNAVAILABLE. */
#ifndef DB_VFS_FILE_H
#define DB_VFS_FILE_H

#include "base/error.h"

#include <sqlite3.h>
#include <stddef.h>
#include <stdint.h>

/* Opens the existing file at `path`, or an anonymous temporary file if `path` is nullptr. Not for a
 * user's database. Call file_close() on *out, which is nullptr after a failure. */
[[nodiscard]] bool file_open(sqlite3_file **out, const char *path, bool is_writable, Error *err);

/* Returns the main database file of `db`. Borrowed. */
sqlite3_file *file_from_connection(sqlite3 *db);

/* `length` must be at most PAGE_BATCH_BYTES. Bytes past the end of the file read as zeros. */
[[nodiscard]] bool file_read(sqlite3_file *file, void *out, size_t length, uint64_t offset,
                             Error *err);
[[nodiscard]] bool file_write(sqlite3_file *file, const void *bytes, size_t length, uint64_t offset,
                              Error *err);

[[nodiscard]] bool file_get_size(uint64_t *out, sqlite3_file *file, Error *err);
[[nodiscard]] bool file_truncate(sqlite3_file *file, uint64_t size, Error *err);
[[nodiscard]] bool file_sync(sqlite3_file *file, Error *err);

/* `file` may be nullptr. Deletes a temporary file. */
void file_close(sqlite3_file *file);

#endif
