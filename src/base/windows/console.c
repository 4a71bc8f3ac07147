/* Console input and output. The console's code pages are shared with the user's shell, so they are
 * not modified. */
#include "win32.h"

#include "base/string_utils.h"

#include <string.h>

constexpr DWORD CONSOLE_CHUNK_SIZE = 8192;
constexpr wchar_t CONTROL_Z = 26;

bool win32_is_console(HANDLE handle)
{
    DWORD mode;
    return GetFileType(handle) == FILE_TYPE_CHAR && GetConsoleMode(handle, &mode);
}

/* Ctrl-Z at the start of a line is end of file. */
bool win32_read_console(Buffer *out, HANDLE console)
{
    wchar_t wide[CONSOLE_CHUNK_SIZE + 1];
    DWORD count = 0, extra_count = 0;
    Arena arena = {};

    if (!ReadConsoleW(console, wide, CONSOLE_CHUNK_SIZE, &count, nullptr) || count == 0 ||
        wide[0] == CONTROL_Z)
        return false;
    if (IS_HIGH_SURROGATE(wide[count - 1]))
        ReadConsoleW(console, wide + count, 1, &extra_count, nullptr);
    for (const char *byte = win32_convert_to_utf8(&arena, wide, count + extra_count); *byte; byte++)
        if (*byte != '\r')
            buffer_append_byte(out, *byte);
    return win32_free_arena(true, &arena);
}

bool win32_write_console(HANDLE console, const char *utf8, size_t length)
{
    Arena arena = {};
    bool ok = true;

    for (size_t offset = 0, size; ok && offset < length; offset += size) {
        size =
            MAX_OF(utf8_get_prefix_length(utf8 + offset, length - offset, CONSOLE_CHUNK_SIZE), 1);
        const wchar_t *wide = win32_convert_to_wide(&arena, utf8 + offset, size);
        ok = WriteConsoleW(console, wide, (DWORD)wcslen(wide), &(DWORD){}, nullptr);
    }
    return win32_free_arena(ok, &arena);
}
