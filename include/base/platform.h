/* platform.h: clocks, files and file locks. Paths are UTF-8.
 *
 * Never open a user's database, journal or WAL through this header: closing any descriptor of such
 * a file releases the locks that SQLite holds on it for the entire process. */
#ifndef BASE_PLATFORM_H
#define BASE_PLATFORM_H

#include "base/buffer.h"
#include "base/memory.h"

#include <stdint.h>

constexpr int64_t HOUR_MS = 3'600'000;
constexpr int64_t DAY_MS = 24 * HOUR_MS;

double platform_get_monotonic_seconds(void);
int64_t platform_get_unix_ms(void); /* Wall-clock time. */
void platform_sleep(double seconds);

/* Returns a lower bound on the timestamp of any later file write, in nanoseconds since 1970. */
int64_t platform_get_file_clock_ns(void);

typedef enum { FILE_MISSING, FILE_REGULAR, FILE_DIRECTORY, FILE_OTHER } FileKind;

typedef struct {
    uint64_t device;
    uint64_t inode;
    uint64_t size;
    int64_t modified_ns;
    int64_t changed_ns; /* ctime: unlike `modified_ns`, applications cannot set it. */
} FileMetadata;
static_assert(sizeof(FileMetadata) == 5 * sizeof(uint64_t),
              "FileMetadata is stored and compared with memcmp(), so it must have no padding");

/* True on Windows, which may not update a file's timestamps until its writer closes it. */
extern const bool platform_file_times_can_lag;

/* Follows symlinks. `metadata` may be nullptr, and is zeroed for a missing file. On Windows, a
 * database's journal or WAL gets only `size` and `modified_ns`. */
FileKind platform_stat(FileMetadata *metadata, const char *path);

/* Returns the creation time of `path` in nanoseconds since 1970, or 0 if the file is missing or its
 * file system does not record one. Follows symlinks. */
int64_t platform_get_birth_time_ns(const char *path);

typedef enum { ACCESS_MODE_WRITE, ACCESS_MODE_EXECUTE } AccessMode;
bool platform_has_access(const char *path, AccessMode mode);
/* True if an open handle prevents the deletion of `path`. Always false except on Windows. */
bool platform_is_in_use(const char *path);
/* True if no other user has any access to `path`. "Private" means this below. */
bool platform_is_private(const char *path);

/* The functions that take `err` fail with BAD_FILE, naming the path and the system error. */

/* Creates `path` and its missing parents as private directories. */
[[nodiscard]] bool platform_make_directory(const char *path, Error *err);
/* Creates an empty private file. Succeeds without opening `path` if it exists. */
[[nodiscard]] bool platform_make_private_file(const char *path, Error *err);
[[nodiscard]] bool platform_rename(const char *old_path, const char *new_path, Error *err);
/* Appends the contents of `path` to `out`. Fails if the file is larger than `max_bytes`. */
[[nodiscard]] bool platform_read_file(Buffer *out, const char *path, size_t max_bytes, Error *err);
/* Makes file creations, renames and deletions in the directory `path` durable. */
[[nodiscard]] bool platform_sync_directory(const char *path, Error *err);
/* Atomically replaces the contents of `path`. An existing file retains its permissions; a new file
 * is private. */
[[nodiscard]] bool platform_replace_file(const char *path, const void *bytes, size_t length,
                                         Error *err);
/* Deletes a file, or a directory recursively without following symlinks. Returns false if `path`
 * still exists: Windows cannot delete a file that SQLite has open in any process. */
bool platform_remove(const char *path);

/* Sets *names to the entries of `path` except "." and "..", in byte order. The array is allocated
 * in `arena` and terminated by nullptr. */
[[nodiscard]] bool platform_list_directory(const char ***names, Arena *arena, const char *path,
                                           Error *err);

/* A private file to which several processes can append. Each append is atomic. */
typedef struct AppendFile AppendFile;

/* Opens or creates `path`, and fills *metadata from the opened file. The caller passes *out to
 * platform_append_close(). */
[[nodiscard]] bool platform_append_open(AppendFile **out, FileMetadata *metadata, const char *path,
                                        Error *err);
[[nodiscard]] bool platform_append(AppendFile *file, const void *bytes, size_t length, Error *err);
/* Accepts nullptr. */
void platform_append_close(AppendFile *file);

/* An exclusive inter-process lock, which the system releases when its holder exits. Its private
 * file also stores a small metadata record for the next holder. The record is not synced. */
typedef struct FileLock FileLock;

/* Does not acquire the lock. The caller passes *out to platform_lock_close(). */
[[nodiscard]] bool platform_lock_open(FileLock **out, const char *path, Error *err);
[[nodiscard]] bool platform_lock_try_acquire(FileLock *lock);
void platform_lock_release(FileLock *lock);
/* Sets the modification time of the lock's file to now. May be called from any thread. */
void platform_lock_update_time(FileLock *lock);
/* Returns false if the file has fewer than `size` bytes. */
[[nodiscard]] bool platform_lock_read_metadata(FileLock *lock, void *metadata, size_t size);
void platform_lock_write_metadata(FileLock *lock, const void *metadata, size_t size);
/* Accepts nullptr. */
void platform_lock_close(FileLock *lock);

#endif
