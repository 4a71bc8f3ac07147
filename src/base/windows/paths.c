/* Path syntax, and the standard directories. Some Windows paths name devices or alternate data
 * streams; those are rejected before any system call. */
#include "base/paths.h"

#include "win32.h"

#include "base/string_utils.h"

#include <ctype.h>
#include <shlobj.h>
#include <stdlib.h>
#include <string.h>

constexpr size_t DRIVE_LENGTH = 2;

static bool starts_with_drive(const char *path)
{
    return isalpha((unsigned char)path[0]) && path[1] == ':' &&
           strchr(PATH_SEPARATORS, path[DRIVE_LENGTH]);
}

/* Returns the length of the "//server" prefix, or 0 for a local path. */
static size_t get_host_length(const char *path)
{
    return strspn(path, PATH_SEPARATORS) < 2 ? 0 : 2 + strcspn(path + 2, PATH_SEPARATORS);
}

size_t win32_get_root_length(const char *path)
{
    size_t host_length = get_host_length(path);

    if (host_length == 0)
        return starts_with_drive(path) ? DRIVE_LENGTH : 0;
    return path[host_length] ? host_length + 1 + strcspn(path + host_length + 1, PATH_SEPARATORS)
                             : host_length;
}

/* Device names apply in every directory and with any extension, as in "data/nul.db". */
static bool is_device_name(const char *name)
{
    static const char *const devices[] = {"CON", "PRN", "AUX", "NUL", "CONIN$", "CONOUT$"};
    size_t length = strcspn(name, "./\\");

    while (length > 0 && name[length - 1] == ' ')
        length--;
    for (size_t i = 0; i < COUNT_OF(devices); i++)
        if (length == strlen(devices[i]) && _strnicmp(name, devices[i], length) == 0)
            return true;
    if (_strnicmp(name, "COM", 3) != 0 && _strnicmp(name, "LPT", 3) != 0)
        return false;
    /* The superscripts 1, 2 and 3 count as digits. */
    return (length == 4 && isdigit((unsigned char)name[3])) ||
           (length == 5 && name[3] == '\xC2' && strchr("\xB9\xB2\xB3", name[4]));
}

/* A colon introduces an alternate data stream, and Windows strips a trailing dot or space. */
static bool is_ordinary_name(const char *name, size_t length)
{
    if (length <= 2 && strspn(name, ".") == length)
        return true;
    for (size_t i = 0; i < length; i++)
        if ((unsigned char)name[i] < ' ' || strchr(":<>\"|?*", name[i]))
            return false;
    return !strchr(". ", name[length - 1]) && !is_device_name(name);
}

bool win32_is_ordinary_path(const char *path)
{
    size_t host_length = get_host_length(path);

    /* "//./" is the device namespace. */
    if (host_length > 0 && strspn(path + 2, ".") == host_length - 2)
        return false;
    for (const char *name = path + (starts_with_drive(path) ? DRIVE_LENGTH : 0); *name;) {
        size_t length = strcspn(name, PATH_SEPARATORS);
        if (!is_ordinary_name(name, length))
            return false;
        name += length + (name[length] != '\0');
    }
    return true;
}

wchar_t *win32_convert_path(Arena *arena, const char *path)
{
    if (!win32_is_ordinary_path(path) || !utf8_is_valid(path, strlen(path))) {
        SetLastError(ERROR_INVALID_NAME);
        return nullptr;
    }
    /* "C:" alone would mean the working directory on that drive. */
    if (path[0] && !path[win32_get_root_length(path)])
        path = path_join(arena, path, "");
    wchar_t *wide = win32_convert_to_wide(arena, path, strlen(path));
    for (wchar_t *separator = wide; (separator = wcschr(separator, L'/'));)
        *separator = L'\\';
    return wide;
}

const char *win32_convert_wide_path(Arena *arena, const wchar_t *path)
{
    return system_make_absolute(
        arena, path_normalize_separators(win32_convert_to_utf8(arena, path, wcslen(path))));
}

bool system_is_absolute(const char *path)
{
    return strspn(path, PATH_SEPARATORS) > 0 || starts_with_drive(path);
}

const char *system_make_absolute(Arena *arena, const char *path)
{
    wchar_t wide[MAX_PATH_LENGTH];

    if (_strnicmp(path, "//?/UNC/", 8) == 0)
        return arena_format(arena, "//%s", path + 8);
    if (strncmp(path, "//?/", 4) == 0 && starts_with_drive(path + 4))
        return path + 4;
    if (win32_get_root_length(path) > 0)
        return path;
    if (!GetCurrentDirectoryW(MAX_PATH_LENGTH, wide))
        return nullptr;
    const char *working_directory = win32_convert_wide_path(arena, wide);
    if (path[0] == '/')
        return arena_format(arena, "%.*s%s", (int)win32_get_root_length(working_directory),
                            working_directory, path);
    return path_join(arena, working_directory, path);
}

const char *path_get_from_environment(Arena *arena, const char *variable)
{
    char *path = arena_copy_string(arena, getenv(variable));
    return path && system_is_absolute(path)
               ? system_make_absolute(arena, path_normalize_separators(path))
               : nullptr;
}

bool path_is_local_or_same_host(const char *path, const char *trusted_path)
{
    size_t length = get_host_length(path);
    return length == 0 ||
           (length == get_host_length(trusted_path) && _strnicmp(path, trusted_path, length) == 0);
}

const char *path_fold_case(Arena *arena, const char *path)
{
    wchar_t *wide = win32_convert_to_wide(arena, path, strlen(path));
    int length = (int)wcslen(wide);

    LCMapStringEx(LOCALE_NAME_INVARIANT, LCMAP_LOWERCASE, wide, length, wide, length, nullptr,
                  nullptr, 0);
    return win32_convert_to_utf8(arena, wide, (size_t)length);
}

/* Falls back to the shell API, since an MCP client may start its servers with a minimal
 * environment. */
static const char *get_known_directory(Arena *arena, const char *variable, const KNOWNFOLDERID *id)
{
    const char *directory = path_get_from_environment(arena, variable);
    wchar_t *wide = nullptr;

    if (!directory && SUCCEEDED(SHGetKnownFolderPath(id, KF_FLAG_DONT_VERIFY, nullptr, &wide)))
        directory = win32_convert_wide_path(arena, wide);
    CoTaskMemFree(wide);
    return directory;
}

const char *system_get_home_directory(Arena *arena)
{
    return get_known_directory(arena, "USERPROFILE", &FOLDERID_Profile);
}

const char *path_get_user_data_directory(Arena *arena)
{
    return get_known_directory(arena, "LOCALAPPDATA", &FOLDERID_LocalAppData);
}

const char *path_get_user_config_directory(Arena *arena)
{
    return get_known_directory(arena, "APPDATA", &FOLDERID_RoamingAppData);
}

const char *path_get_temporary_directory(Arena *arena)
{
    wchar_t wide[MAX_PATH + 1] = L"";

    GetTempPathW(COUNT_OF(wide), wide);
    return path_trim_slashes(arena, win32_convert_wide_path(arena, wide));
}
