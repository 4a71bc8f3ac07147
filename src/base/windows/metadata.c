/* File type, identity and timestamps. */
#include "win32.h"

#include <string.h>

const bool platform_file_times_can_lag = true;

static FileKind get_file_kind(DWORD attributes)
{
    return attributes & FILE_ATTRIBUTE_DIRECTORY ? FILE_DIRECTORY : FILE_REGULAR;
}

FileKind win32_get_metadata(FileMetadata *metadata, HANDLE file)
{
    BY_HANDLE_FILE_INFORMATION info;
    FILE_BASIC_INFO times;

    *metadata = (FileMetadata){};
    if (!file)
        return FILE_MISSING;
    if (GetFileType(file) != FILE_TYPE_DISK || !GetFileInformationByHandle(file, &info) ||
        !GetFileInformationByHandleEx(file, FileBasicInfo, &times, sizeof times))
        return FILE_OTHER;
    /* FAT has no change time. */
    LARGE_INTEGER changed = times.ChangeTime.QuadPart ? times.ChangeTime : times.LastWriteTime;
    *metadata = (FileMetadata){
        .device = info.dwVolumeSerialNumber,
        .inode = (uint64_t)info.nFileIndexHigh << 32 | info.nFileIndexLow,
        .size = (uint64_t)info.nFileSizeHigh << 32 | info.nFileSizeLow,
        .modified_ns = win32_convert_to_unix_ns(times.LastWriteTime.QuadPart),
        .changed_ns = win32_convert_to_unix_ns(changed.QuadPart),
    };
    return get_file_kind(info.dwFileAttributes);
}

/* Without a handle, `device` and `inode` are unavailable and remain 0. */
static FileKind stat_without_open(FileMetadata *metadata, const char *path)
{
    Arena arena = {};
    WIN32_FILE_ATTRIBUTE_DATA info = {};
    const wchar_t *wide = win32_convert_path(&arena, path);

    *metadata = (FileMetadata){};
    if (!win32_free_arena(wide && GetFileAttributesExW(wide, GetFileExInfoStandard, &info), &arena))
        return FILE_MISSING;
    FILETIME time = info.ftLastWriteTime;
    metadata->size = (uint64_t)info.nFileSizeHigh << 32 | info.nFileSizeLow;
    metadata->modified_ns =
        win32_convert_to_unix_ns((int64_t)time.dwHighDateTime << 32 | time.dwLowDateTime);
    return get_file_kind(info.dwFileAttributes);
}

bool win32_is_sidecar_file(const char *path)
{
    const char *dash = strrchr(path, '-');
    Arena arena = {};

    if (!dash || (_stricmp(dash, "-wal") != 0 && _stricmp(dash, "-shm") != 0 &&
                  _stricmp(dash, "-journal") != 0))
        return false;
    const char *database_path = arena_copy(&arena, path, (size_t)(dash - path));
    return win32_free_arena(stat_without_open(&(FileMetadata){}, database_path) == FILE_REGULAR,
                            &arena);
}

FileKind platform_stat(FileMetadata *metadata, const char *path)
{
    FileMetadata unused_metadata;

    metadata = metadata ? metadata : &unused_metadata;
    if (win32_is_sidecar_file(path))
        return stat_without_open(metadata, path);
    HANDLE file = win32_open_existing(path, FILE_READ_ATTRIBUTES);
    FileKind kind = win32_get_metadata(metadata, file);
    win32_close_handle(true, file);
    return kind;
}

int64_t platform_get_birth_time_ns(const char *path)
{
    FILE_BASIC_INFO times = {};
    HANDLE file = win32_open_existing(path, FILE_READ_ATTRIBUTES);
    bool ok = file && GetFileInformationByHandleEx(file, FileBasicInfo, &times, sizeof times);

    win32_close_handle(true, file);
    return ok && times.CreationTime.QuadPart ? win32_convert_to_unix_ns(times.CreationTime.QuadPart)
                                             : 0;
}
