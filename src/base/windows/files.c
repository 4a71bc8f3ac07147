/* Windows cannot delete or replace an open file unless it was opened with FILE_SHARE_DELETE.
 * localdb always sets that flag. SQLite does not, and neither do virus scanners, which briefly open
 * each new file. */
#include "win32.h"

#include "base/paths.h"

#include <stdlib.h>
#include <string.h>

/* Deletion has fewer retries, because a later operation attempts it again. */
constexpr int RENAME_RETRIES = 100;
constexpr int REMOVE_RETRIES = 10;
constexpr DWORD RETRY_INTERVAL_MS = 10;

/* Locked bytes cannot be read, so the locked byte is at offset 2^62. */
constexpr DWORD LOCK_OFFSET_HIGH = 1 << 30;

struct AppendFile {
    HANDLE handle;
    char path[];
};

struct FileLock {
    HANDLE handle;
};

bool win32_write_all(HANDLE handle, const void *bytes, size_t length)
{
    DWORD count;

    for (size_t written = 0; written < length; written += count)
        if (!WriteFile(handle, (const char *)bytes + written,
                       (DWORD)MIN_OF(length - written, 1U << 24), &count, nullptr))
            return false;
    return true;
}

bool system_make_directory(const char *path)
{
    Arena arena = {};
    const wchar_t *wide = win32_convert_path(&arena, path);
    return win32_free_arena(wide && CreateDirectoryW(wide, win32_get_private_security()), &arena);
}

bool platform_make_private_file(const char *path, Error *err)
{
    HANDLE file = win32_open_file(path, GENERIC_WRITE, CREATE_NEW, 0);
    return win32_close_handle(file || GetLastError() == ERROR_FILE_EXISTS, file) ||
           system_report_file_error("create", path, err);
}

static bool wait_to_retry(int *retries)
{
    DWORD last_error = GetLastError();

    if ((last_error != ERROR_SHARING_VIOLATION && last_error != ERROR_ACCESS_DENIED) ||
        --*retries < 0)
        return false;
    Sleep(RETRY_INTERVAL_MS);
    return true;
}

/* Two concurrent MoveFileEx() calls on one file can both succeed. Opening it without
 * FILE_SHARE_DELETE excludes the second. */
static bool try_rename(const char *old_path, FILE_RENAME_INFO *rename_info, size_t size)
{
    HANDLE file = win32_open_with_sharing(
        old_path, DELETE, FILE_SHARE_READ | FILE_SHARE_WRITE, nullptr, OPEN_EXISTING,
        FILE_FLAG_BACKUP_SEMANTICS | FILE_FLAG_OPEN_REPARSE_POINT | FILE_FLAG_WRITE_THROUGH);
    return win32_close_handle(
        file && SetFileInformationByHandle(file, FileRenameInfo, rename_info, (DWORD)size), file);
}

static bool rename_file(const char *old_path, const char *new_path)
{
    Arena arena = {};
    const char *absolute = path_make_absolute(&arena, new_path);
    const wchar_t *wide = absolute ? win32_convert_path(&arena, absolute) : nullptr;

    if (!wide)
        return win32_free_arena(false, &arena);
    size_t name_size = wcslen(wide) * sizeof *wide, size = sizeof(FILE_RENAME_INFO) + name_size;
    FILE_RENAME_INFO *rename_info = arena_allocate(&arena, size);
    rename_info->ReplaceIfExists = TRUE;
    rename_info->FileNameLength = (DWORD)name_size;
    memcpy((char *)rename_info + offsetof(FILE_RENAME_INFO, FileName), wide, name_size);

    bool ok;
    for (int retries = RENAME_RETRIES;
         !(ok = try_rename(old_path, rename_info, size)) && wait_to_retry(&retries);)
        continue;
    return win32_free_arena(ok, &arena);
}

bool platform_rename(const char *old_path, const char *new_path, Error *err)
{
    return rename_file(old_path, new_path) || system_report_file_error("rename", old_path, err);
}

/* The result of the flush is ignored: only some file systems support it, and the others return
 * various errors. */
bool platform_sync_directory(const char *path, Error *err)
{
    HANDLE directory = win32_open_existing(path, FILE_WRITE_DATA);

    if (!directory)
        return system_report_file_error("open", path, err);
    FlushFileBuffers(directory);
    return win32_close_handle(true, directory);
}

/* Returns the DACL of `path`, or the private one if the file does not exist. */
static SECURITY_ATTRIBUTES get_security_attributes(Arena *arena, const char *path)
{
    SECURITY_ATTRIBUTES security = *win32_get_private_security();
    const wchar_t *wide = win32_convert_path(arena, path);
    DWORD size = 0;

    if (wide)
        GetFileSecurityW(wide, DACL_SECURITY_INFORMATION, nullptr, 0, &size);
    void *descriptor = arena_allocate(arena, size);
    if (size && GetFileSecurityW(wide, DACL_SECURITY_INFORMATION, descriptor, size, &size))
        security.lpSecurityDescriptor = descriptor;
    return security;
}

bool platform_replace_file(const char *path, const void *bytes, size_t length, Error *err)
{
    Arena arena = {};
    const char *temporary_path = arena_format(&arena, "%s.%lx-%llx", path, GetCurrentThreadId(),
                                              (unsigned long long)platform_get_unix_ms());
    SECURITY_ATTRIBUTES security = get_security_attributes(&arena, path);
    HANDLE file =
        win32_open_with_sharing(temporary_path, GENERIC_WRITE, 0, &security, CREATE_NEW, 0);
    bool is_written = file && win32_write_all(file, bytes, length) && FlushFileBuffers(file);
    bool ok = (win32_close_handle(is_written, file) && rename_file(temporary_path, path)) ||
              system_report_file_error("write", path, err);

    if (file && !ok)
        system_remove(temporary_path);
    return win32_free_arena(ok, &arena);
}

static DWORD get_file_attributes(const wchar_t *path)
{
    DWORD attributes = path ? GetFileAttributesW(path) : INVALID_FILE_ATTRIBUTES;
    return attributes == INVALID_FILE_ATTRIBUTES ? 0 : attributes;
}

bool system_is_real_directory(const char *path)
{
    Arena arena = {};
    DWORD kind = get_file_attributes(win32_convert_path(&arena, path)) &
                 (FILE_ATTRIBUTE_DIRECTORY | FILE_ATTRIBUTE_REPARSE_POINT);
    return win32_free_arena(kind == FILE_ATTRIBUTE_DIRECTORY, &arena);
}

static bool try_remove(const wchar_t *path)
{
    return (get_file_attributes(path) & FILE_ATTRIBUTE_DIRECTORY ? RemoveDirectoryW
                                                                 : DeleteFileW)(path) ||
           GetLastError() == ERROR_FILE_NOT_FOUND || GetLastError() == ERROR_PATH_NOT_FOUND;
}

bool system_remove(const char *path)
{
    Arena arena = {};
    const wchar_t *wide = win32_convert_path(&arena, path);
    bool ok = false;

    for (int retries = REMOVE_RETRIES; wide && !(ok = try_remove(wide)) && wait_to_retry(&retries);)
        continue;
    return win32_free_arena(ok, &arena);
}

bool system_for_each_entry(const char *path, DirectoryVisitor *visit, void *context)
{
    Arena arena = {};
    WIN32_FIND_DATAW entry;
    wchar_t *pattern = win32_convert_path(&arena, path_join(&arena, path, "_"));

    if (!pattern)
        return win32_free_arena(false, &arena);
    pattern[wcslen(pattern) - 1] = L'*'; /* win32_convert_path() would reject the wildcard. */
    HANDLE search = FindFirstFileW(pattern, &entry);
    if (search == INVALID_HANDLE_VALUE) /* The root of an empty drive has no "." entry. */
        return win32_free_arena(GetLastError() == ERROR_FILE_NOT_FOUND, &arena);
    do
        visit(context, win32_convert_to_utf8(&arena, entry.cFileName, wcslen(entry.cFileName)));
    while (FindNextFileW(search, &entry));
    bool ok = GetLastError() == ERROR_NO_MORE_FILES;
    FindClose(search);
    return win32_free_arena(ok, &arena);
}

bool system_read_file(Buffer *out, const char *path, size_t max_bytes)
{

    HANDLE file = win32_open_file(path, GENERIC_READ, OPEN_EXISTING, 0);
    size_t start = out->length;
    bool ok = file != nullptr;

    for (DWORD count = 1; ok && count > 0 && out->length - start <= max_bytes; out->length += count)
        ok = ReadFile(file, buffer_reserve(out, READ_CHUNK_SIZE), READ_CHUNK_SIZE, &count, nullptr);
    return win32_close_handle(ok, file);
}

bool platform_append_open(AppendFile **out, FileMetadata *metadata, const char *path, Error *err)
{
    HANDLE handle = win32_open_file(path, FILE_APPEND_DATA | GENERIC_READ, OPEN_ALWAYS, 0);

    *out = nullptr;
    if (!handle)
        return system_report_file_error("open", path, err);
    win32_get_metadata(metadata, handle);
    *out = memory_allocate(sizeof **out + strlen(path) + 1);
    (*out)->handle = handle;
    memcpy((*out)->path, path, strlen(path) + 1);
    return true;
}

/* Takes a lock, because appends are not atomic on every file system. */
bool platform_append(AppendFile *file, const void *bytes, size_t length, Error *err)
{
    OVERLAPPED lock_position = {.OffsetHigh = LOCK_OFFSET_HIGH};
    bool ok = (LockFileEx(file->handle, LOCKFILE_EXCLUSIVE_LOCK, 0, 1, 0, &lock_position) &&
               win32_write_all(file->handle, bytes, length)) ||
              system_report_file_error("write to", file->path, err);

    UnlockFile(file->handle, 0, LOCK_OFFSET_HIGH, 1, 0);
    return ok;
}

void platform_append_close(AppendFile *file)
{
    if (file)
        CloseHandle(file->handle);
    free(file);
}

bool platform_lock_open(FileLock **out, const char *path, Error *err)
{
    HANDLE handle = win32_open_file(path, GENERIC_READ | GENERIC_WRITE, OPEN_ALWAYS, 0);

    *out = nullptr;
    if (!handle)
        return system_report_file_error("open", path, err);
    *out = memory_allocate(sizeof **out);
    (*out)->handle = handle;
    return true;
}

bool platform_lock_try_acquire(FileLock *lock)
{
    return LockFile(lock->handle, 0, LOCK_OFFSET_HIGH, 1, 0);
}

void platform_lock_release(FileLock *lock)
{
    UnlockFile(lock->handle, 0, LOCK_OFFSET_HIGH, 1, 0);
}

void platform_lock_update_time(FileLock *lock)
{
    FILETIME now;

    GetSystemTimeAsFileTime(&now);
    SetFileTime(lock->handle, nullptr, nullptr, &now);
}

static bool rewind_lock_file(FileLock *lock)
{
    return SetFilePointerEx(lock->handle, (LARGE_INTEGER){.QuadPart = 0}, nullptr, FILE_BEGIN);
}

bool platform_lock_read_metadata(FileLock *lock, void *metadata, size_t size)
{
    DWORD count;
    return rewind_lock_file(lock) &&
           ReadFile(lock->handle, metadata, (DWORD)size, &count, nullptr) && count == size;
}

void platform_lock_write_metadata(FileLock *lock, const void *metadata, size_t size)
{
    /* On failure, truncate the file so that no stale or partial record remains. */
    if (rewind_lock_file(lock) && !win32_write_all(lock->handle, metadata, size) &&
        rewind_lock_file(lock))
        SetEndOfFile(lock->handle);
}

void platform_lock_close(FileLock *lock)
{
    /* Closing also releases the lock, but after an unspecified delay. */
    if (lock) {
        platform_lock_release(lock);
        CloseHandle(lock->handle);
    }
    free(lock);
}
