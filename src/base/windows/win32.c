/* String conversion, error messages and clocks. */
#include "win32.h"

#include "base/string_utils.h"

#include <math.h>
#include <string.h>

wchar_t *win32_convert_to_wide(Arena *arena, const char *utf8, size_t length)
{
    wchar_t *wide = arena_allocate(arena, (length + 1) * sizeof *wide);

    MultiByteToWideChar(CP_UTF8, 0, utf8, (int)length, wide, (int)length);
    return wide;
}

char *win32_convert_to_utf8(Arena *arena, const wchar_t *wide, size_t length)
{
    constexpr int MAX_BYTES_PER_CODE_UNIT = 3;
    char *utf8 = arena_allocate(arena, length * MAX_BYTES_PER_CODE_UNIT + 1);

    WideCharToMultiByte(CP_UTF8, 0, wide, (int)length, utf8, (int)length * MAX_BYTES_PER_CODE_UNIT,
                        nullptr, nullptr);
    return utf8;
}

bool win32_free_arena(bool ok, Arena *arena)
{
    DWORD last_error = GetLastError();

    arena_free(arena);
    SetLastError(last_error);
    return ok;
}

bool win32_close_handle(bool ok, HANDLE handle)
{
    DWORD last_error = GetLastError();

    if (handle)
        CloseHandle(handle);
    SetLastError(last_error);
    return ok;
}

const char *system_get_error_message(void)
{
    static thread_local char message[400];
    DWORD last_error = GetLastError();
    DWORD length = FormatMessageA(FORMAT_MESSAGE_FROM_SYSTEM | FORMAT_MESSAGE_IGNORE_INSERTS |
                                      FORMAT_MESSAGE_MAX_WIDTH_MASK,
                                  nullptr, last_error, 0, message, sizeof message, nullptr);

    if (length == 0)
        string_format(message, sizeof message, "Windows error %lu", last_error);
    while (length > 0 && strchr(". \r\n", message[length - 1]))
        message[--length] = '\0';
    return message;
}

int64_t win32_convert_to_unix_ns(int64_t file_time)
{
    constexpr uint64_t UNIX_EPOCH_FILE_TIME = 116'444'736'000'000'000;
    return (int64_t)(((uint64_t)file_time - UNIX_EPOCH_FILE_TIME) * 100);
}

double platform_get_monotonic_seconds(void)
{
    LARGE_INTEGER count, frequency;

    QueryPerformanceCounter(&count);
    QueryPerformanceFrequency(&frequency);
    return (double)count.QuadPart / (double)frequency.QuadPart;
}

int64_t platform_get_unix_ms(void)
{
    FILETIME now;

    GetSystemTimePreciseAsFileTime(&now);
    return win32_convert_to_unix_ns((int64_t)now.dwHighDateTime << 32 | now.dwLowDateTime) /
           1'000'000;
}

int64_t platform_get_file_clock_ns(void)
{
    constexpr int64_t MAX_CLOCK_TICK_MS = 20;
    return (platform_get_unix_ms() - MAX_CLOCK_TICK_MS) * 1'000'000;
}

void platform_sleep(double seconds)
{
    Sleep((DWORD)ceil(seconds * 1000));
}
