#include "../system.h"

#include "base/process.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#ifdef __APPLE__
#define st_mtim st_mtimespec
#define st_ctim st_ctimespec
#endif

constexpr mode_t PRIVATE_FILE_MODE = 0600;
constexpr mode_t PRIVATE_DIRECTORY_MODE = 0700;

struct AppendFile {
    int descriptor;
    char path[];
};

struct FileLock {
    int descriptor;
};

const bool platform_file_times_can_lag = false;

static int64_t convert_to_nanoseconds(struct timespec time)
{
    return (int64_t)((uint64_t)time.tv_sec * 1'000'000'000 + (uint64_t)time.tv_nsec);
}

static int64_t read_clock(clockid_t clock)
{
    struct timespec now;

    clock_gettime(clock, &now);
    return convert_to_nanoseconds(now);
}

double platform_get_monotonic_seconds(void)
{
    return (double)read_clock(CLOCK_MONOTONIC) * 1e-9;
}

int64_t platform_get_unix_ms(void)
{
    return read_clock(CLOCK_REALTIME) / 1'000'000;
}

int64_t platform_get_file_clock_ns(void)
{
#ifdef CLOCK_REALTIME_COARSE
    return read_clock(CLOCK_REALTIME_COARSE);
#else
    constexpr int64_t MAX_CLOCK_TICK_MS = 20;
    return (platform_get_unix_ms() - MAX_CLOCK_TICK_MS) * 1'000'000;
#endif
}

void platform_sleep(double seconds)
{
    struct timespec remaining = {.tv_sec = (time_t)seconds};

    remaining.tv_nsec = (long)((seconds - (double)remaining.tv_sec) * 1e9);
    while (nanosleep(&remaining, &remaining) != 0 && errno == EINTR)
        continue;
}

static FileMetadata convert_to_metadata(const struct stat *status)
{
    return (FileMetadata){
        .device = (uint64_t)status->st_dev,
        .inode = status->st_ino,
        .size = (uint64_t)status->st_size,
        .modified_ns = convert_to_nanoseconds(status->st_mtim),
        .changed_ns = convert_to_nanoseconds(status->st_ctim),
    };
}

FileKind platform_stat(FileMetadata *metadata, const char *path)
{
    struct stat status;

    if (stat(path, &status) != 0) {
        if (metadata)
            *metadata = (FileMetadata){};
        return FILE_MISSING;
    }
    if (metadata)
        *metadata = convert_to_metadata(&status);
    if (S_ISREG(status.st_mode))
        return FILE_REGULAR;
    return S_ISDIR(status.st_mode) ? FILE_DIRECTORY : FILE_OTHER;
}

bool platform_has_access(const char *path, AccessMode mode)
{
    return access(path, mode == ACCESS_MODE_WRITE ? W_OK : X_OK) == 0;
}

bool platform_is_in_use(const char * /* path */)
{
    return false;
}

bool platform_is_private(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && (status.st_mode & (S_IRWXG | S_IRWXO)) == 0;
}

bool system_make_directory(const char *path)
{
    return mkdir(path, PRIVATE_DIRECTORY_MODE) == 0;
}

bool platform_make_private_file(const char *path, Error *err)
{
    /* O_EXCL avoids opening an existing file: closing that descriptor would release SQLite's locks
     * on it. */
    int descriptor = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, PRIVATE_FILE_MODE);

    if (descriptor < 0)
        return errno == EEXIST || system_report_file_error("create", path, err);
    close(descriptor);
    return true;
}

bool platform_rename(const char *old_path, const char *new_path, Error *err)
{
    return rename(old_path, new_path) == 0 || system_report_file_error("rename", old_path, err);
}

/* On macOS, fsync() does not flush the drive's cache, and not every file system supports
 * F_FULLFSYNC. */
static bool sync_descriptor(int descriptor)
{
#ifdef F_FULLFSYNC
    if (fcntl(descriptor, F_FULLFSYNC) == 0)
        return true;
#endif
    return fsync(descriptor) == 0;
}

bool platform_sync_directory(const char *path, Error *err)
{
    int descriptor = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    if (descriptor < 0)
        return system_report_file_error("open", path, err);
    /* EINVAL means that the file system cannot sync a directory. */
    bool ok = sync_descriptor(descriptor) || errno == EINVAL ||
              system_report_file_error("sync", path, err);
    close(descriptor);
    return ok;
}

static bool copy_permissions(int descriptor, const char *source_path)
{
    struct stat status;
    return stat(source_path, &status) != 0 ||
           ((fchown(descriptor, status.st_uid, status.st_gid) == 0 || errno == EPERM) &&
            fchmod(descriptor, status.st_mode & (S_IRWXU | S_IRWXG | S_IRWXO)) == 0);
}

bool platform_replace_file(const char *path, const void *bytes, size_t length, Error *err)
{
    Arena arena = {};
    char *temporary_path = arena_format(&arena, "%s.XXXXXX", path);
    int descriptor = mkstemp(temporary_path);
    bool ok = (descriptor >= 0 && copy_permissions(descriptor, path) &&
               stream_write(descriptor, bytes, length) && sync_descriptor(descriptor) &&
               rename(temporary_path, path) == 0) ||
              system_report_file_error("write", path, err);

    if (descriptor >= 0 && !ok)
        remove(temporary_path);
    stream_close(&descriptor);
    arena_free(&arena);
    return ok;
}

bool system_is_real_directory(const char *path)
{
    struct stat status;
    return lstat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

bool system_remove(const char *path)
{
    return remove(path) == 0 || errno == ENOENT;
}

bool system_for_each_entry(const char *path, DirectoryVisitor *visit, void *context)
{
    struct dirent **entries;
    int count = scandir(path, &entries, nullptr, nullptr);

    if (count < 0)
        return false;
    for (int i = 0; i < count; i++) {
        visit(context, entries[i]->d_name);
        free(entries[i]);
    }
    free(entries);
    return true;
}

bool system_read_file(Buffer *out, const char *path, size_t max_bytes)
{

    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    size_t start = out->length;
    ssize_t count = 0;

    if (descriptor < 0)
        return false;
    while (out->length - start <= max_bytes &&
           (count = read(descriptor, buffer_reserve(out, READ_CHUNK_SIZE), READ_CHUNK_SIZE)) > 0)
        out->length += (size_t)count;
    close(descriptor);
    return count >= 0;
}

bool platform_append_open(AppendFile **out, FileMetadata *metadata, const char *path, Error *err)
{
    int descriptor = open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, PRIVATE_FILE_MODE);
    struct stat status = {};

    *out = nullptr;
    if (descriptor < 0)
        return system_report_file_error("open", path, err);
    fstat(descriptor, &status);
    *metadata = convert_to_metadata(&status);
    *out = memory_allocate(sizeof **out + strlen(path) + 1);
    (*out)->descriptor = descriptor;
    memcpy((*out)->path, path, strlen(path) + 1);
    return true;
}

bool platform_append(AppendFile *file, const void *bytes, size_t length, Error *err)
{
    errno = ENOSPC; /* A short write does not set errno. */
    return write(file->descriptor, bytes, length) == (ssize_t)length ||
           system_report_file_error("write to", file->path, err);
}

void platform_append_close(AppendFile *file)
{
    if (file)
        close(file->descriptor);
    free(file);
}

bool platform_lock_open(FileLock **out, const char *path, Error *err)
{
    int descriptor = open(path, O_RDWR | O_CREAT | O_CLOEXEC, PRIVATE_FILE_MODE);

    *out = nullptr;
    if (descriptor < 0)
        return system_report_file_error("open", path, err);
    *out = memory_allocate(sizeof **out);
    (*out)->descriptor = descriptor;
    return true;
}

bool platform_lock_try_acquire(FileLock *lock)
{
    return flock(lock->descriptor, LOCK_EX | LOCK_NB) == 0;
}

void platform_lock_release(FileLock *lock)
{
    flock(lock->descriptor, LOCK_UN);
}

void platform_lock_update_time(FileLock *lock)
{
    futimens(lock->descriptor, nullptr);
}

bool platform_lock_read_metadata(FileLock *lock, void *metadata, size_t size)
{
    return pread(lock->descriptor, metadata, size, 0) == (ssize_t)size;
}

void platform_lock_write_metadata(FileLock *lock, const void *metadata, size_t size)
{
    /* On failure, truncate the file so that no stale or partial record remains. */
    if (pwrite(lock->descriptor, metadata, size, 0) != (ssize_t)size)
        while (ftruncate(lock->descriptor, 0) != 0 && errno == EINTR)
            continue;
}

void platform_lock_close(FileLock *lock)
{
    if (lock)
        close(lock->descriptor);
    free(lock);
}
