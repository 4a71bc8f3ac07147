#include "base/terminal.h"

#include "win32.h"

#include "base/string_utils.h"

#include <signal.h>
#include <stdatomic.h>

const bool terminal_supports_single_quotes = false;

static atomic_int deferred_signal;
static atomic_bool is_handler_installed;

bool terminal_is_attached(Stream stream)
{
    return win32_is_console(win32_get_handle(stream));
}

size_t terminal_get_columns(Stream stream)
{
    CONSOLE_SCREEN_BUFFER_INFO screen;

    if (!GetConsoleScreenBufferInfo(win32_get_handle(stream), &screen))
        return 0;
    return (size_t)screen.srWindow.Right - (size_t)screen.srWindow.Left + 1;
}

/* Windows has no wcwidth(). These blocks are Hangul, CJK, the full-width forms and emoji. */
size_t terminal_get_character_width(const char *character, size_t length)
{
    static const unsigned wide_blocks[][2] = {
        {0x1100, 0x115F},   {0x2E80, 0xA4CF},   {0xAC00, 0xD7A3},   {0xF900, 0xFAFF},
        {0xFE30, 0xFE6F},   {0xFF01, 0xFF60},   {0xFFE0, 0xFFE6},   {0x1F300, 0x1F64F},
        {0x1F680, 0x1F6FF}, {0x1F900, 0x1FAFF}, {0x20000, 0x3FFFD},
    };
    unsigned code_point = utf8_decode_character(character, length);
    WORD type = 0;

    if (code_point <= 0xFFFF)
        GetStringTypeW(CT_CTYPE3, &(wchar_t){(wchar_t)code_point}, 1, &type);
    if ((code_point >= 0x300 && type & C3_NONSPACING) ||
        (code_point >= 0x200B && code_point <= 0x200F))
        return 0;
    for (size_t i = 0; i < COUNT_OF(wide_blocks); i++)
        if (code_point >= wide_blocks[i][0] && code_point <= wide_blocks[i][1])
            return 2;
    return 1;
}

/* Runs on a separate thread. For a close event it must not return, because Windows then terminates
 * the process. */
static BOOL WINAPI record_signal(DWORD event)
{
    bool is_keyboard_event = event == CTRL_C_EVENT || event == CTRL_BREAK_EVENT;

    deferred_signal = is_keyboard_event ? SIGINT : SIGTERM;
    if (!is_keyboard_event)
        Sleep(INFINITE);
    return TRUE;
}

void terminal_defer_signals(bool is_deferred)
{
    if (atomic_exchange(&is_handler_installed, is_deferred) != is_deferred)
        SetConsoleCtrlHandler(record_signal, is_deferred);
}

void process_ignore_terminal_signals(void)
{
    terminal_defer_signals(true);
}

int terminal_get_deferred_signal(void)
{
    return deferred_signal;
}

void terminal_reraise_signal(int /* signal_number */)
{
    ExitProcess(STATUS_CONTROL_C_EXIT);
}
