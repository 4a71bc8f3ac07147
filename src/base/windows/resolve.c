/* On Windows many paths can name one file. They are resolved by querying an open handle for its
 * final name. */
#include "base/paths.h"

#include "win32.h"

constexpr int MAX_MISSING_DIRECTORIES = 32;

static const char *get_final_path(Arena *arena, HANDLE file)
{
    wchar_t wide[MAX_PATH_LENGTH];
    DWORD length = GetFinalPathNameByHandleW(file, wide, MAX_PATH_LENGTH, FILE_NAME_NORMALIZED);
    const char *path =
        length > 0 && length < MAX_PATH_LENGTH ? win32_convert_wide_path(arena, wide) : nullptr;

    CloseHandle(file);
    /* A link can resolve to a special name, which would open something else when used as a path. */
    return path && win32_is_ordinary_path(path) ? path : nullptr;
}

/* A dangling link does not count as missing, since creating it would create its target. */
static bool is_missing(const char *path)
{
    HANDLE link = win32_open_file(path, 0, OPEN_EXISTING,
                                  FILE_FLAG_BACKUP_SEMANTICS | FILE_FLAG_OPEN_REPARSE_POINT);
    DWORD last_error = GetLastError();
    return win32_close_handle(
        !link && (last_error == ERROR_FILE_NOT_FOUND || last_error == ERROR_PATH_NOT_FOUND), link);
}

static const char *resolve_recursively(Arena *arena, const char *path, int remaining_steps)
{
    bool is_sidecar_file = win32_is_sidecar_file(path);
    HANDLE file = is_sidecar_file ? nullptr : win32_open_existing(path, 0);

    if (file)
        return get_final_path(arena, file);
    path = path_trim_slashes(arena, path);
    if (remaining_steps == 0 || !path[win32_get_root_length(path)] ||
        !(is_sidecar_file || is_missing(path)))
        return nullptr;
    const char *directory =
        resolve_recursively(arena, path_get_directory(arena, path), remaining_steps - 1);
    if (!directory || platform_stat(nullptr, directory) == FILE_REGULAR)
        return nullptr;
    return path_join(arena, directory, path_get_basename(path));
}

/* Windows removes ".." components lexically, before it follows any link. */
const char *path_resolve(Arena *arena, const char *path)
{
    wchar_t full_path[MAX_PATH_LENGTH];
    const wchar_t *wide =
        win32_get_root_length(path) > 0 ? win32_convert_path(arena, path) : nullptr;
    DWORD length = wide ? GetFullPathNameW(wide, MAX_PATH_LENGTH, full_path, nullptr) : 0;

    if (length == 0 || length >= MAX_PATH_LENGTH)
        return nullptr;
    return resolve_recursively(arena, win32_convert_wide_path(arena, full_path),
                               MAX_MISSING_DIRECTORIES);
}
