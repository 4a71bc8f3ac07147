/* win32.h: helpers shared by the Windows implementation.
 *
 * The executable's manifest sets the code page to UTF-8, so argv, getenv() and fopen() need no
 * conversion. System calls still use wide strings, as SQLite's do. On failure, these functions
 * leave the cause in GetLastError(). */
#ifndef BASE_WINDOWS_WIN32_H
#define BASE_WINDOWS_WIN32_H

#include "../system.h"

#include "base/process.h"

#include <winsock2.h>

#include <windows.h>

constexpr int MAX_PATH_LENGTH = 32'768;

/* Convert between UTF-8 and UTF-16. `length` is in input code units. The results are NUL-terminated
 * and allocated in `arena`. */
wchar_t *win32_convert_to_wide(Arena *arena, const char *utf8, size_t length);
char *win32_convert_to_utf8(Arena *arena, const wchar_t *wide, size_t length);

/* Frees `arena`, preserving GetLastError(). Returns `ok`. */
bool win32_free_arena(bool ok, Arena *arena);
/* Closes `handle`, which may be nullptr, preserving GetLastError(). Returns `ok`. */
bool win32_close_handle(bool ok, HANDLE handle);

/* Converts `path` to a wide string with backslashes. Returns nullptr if it is not valid UTF-8, or
 * if a component is not an ordinary file name. */
wchar_t *win32_convert_path(Arena *arena, const char *path);

/* Converts `path` to an absolute UTF-8 path with forward slashes. */
const char *win32_convert_wide_path(Arena *arena, const wchar_t *path);
/* False if a component of `path` is a device, an alternate data stream or an invalid name. */
bool win32_is_ordinary_path(const char *path);
/* Returns the length of the root, "C:" or "//server/share", which ".." cannot leave. */
size_t win32_get_root_length(const char *path);

/* CreateFileW() for a UTF-8 `path`. Returns nullptr on failure. */
HANDLE win32_open_with_sharing(const char *path, DWORD access, DWORD sharing,
                               SECURITY_ATTRIBUTES *security, DWORD disposition, DWORD flags);
/* Like win32_open_with_sharing(), with every share mode. A created file is private. */
HANDLE win32_open_file(const char *path, DWORD access, DWORD disposition, DWORD flags);
/* Like win32_open_file(), for an existing file or directory. */
HANDLE win32_open_existing(const char *path, DWORD access);
bool win32_write_all(HANDLE handle, const void *bytes, size_t length);

/* Returns FILE_MISSING if `file` is nullptr. */
FileKind win32_get_metadata(FileMetadata *metadata, HANDLE file);

/* True if `path` is the journal, WAL or WAL index of an existing file. These must not be opened,
 * even for their metadata: any handle can delay SQLite's deletion of one until the name has been
 * reused, which corrupts the database. */
bool win32_is_sidecar_file(const char *path);

/* Returns static attributes that grant access only to the user and SYSTEM. */
SECURITY_ATTRIBUTES *win32_get_private_security(void);

/* Converts a FILETIME value to nanoseconds since 1970. */
int64_t win32_convert_to_unix_ns(int64_t file_time);

/* Takes ownership of `handle`. */
Stream win32_create_stream(HANDLE handle);
/* `stream` retains ownership of the result. */
HANDLE win32_get_handle(Stream stream);
bool win32_create_pipe(HANDLE *read_end, HANDLE *write_end);

bool win32_is_console(HANDLE handle);
/* These convert between UTF-8 and the console's UTF-16. */
bool win32_read_console(Buffer *out, HANDLE console);
bool win32_write_console(HANDLE console, const char *utf8, size_t length);

#endif
