/* terminal.h: terminal capabilities, and deferral of termination signals. */
#ifndef BASE_TERMINAL_H
#define BASE_TERMINAL_H

#include "base/process.h"

/* False on Windows, whose Command Prompt supports only double quotes. */
extern const bool terminal_supports_single_quotes;

bool terminal_is_attached(Stream stream);

/* Returns 0 if `stream` is not a terminal or reports no width. */
size_t terminal_get_columns(Stream stream);

/* Returns the display width in columns of `character`, one valid UTF-8 character of `length` bytes.
 * Independent of the user's locale. */
size_t terminal_get_character_width(const char *character, size_t length);

/* While `is_deferred` is set, SIGINT, SIGHUP and SIGTERM are only recorded. */
void terminal_defer_signals(bool is_deferred);

/* Returns the recorded signal, or 0. Thread-safe. */
int terminal_get_deferred_signal(void);

/* Terminates the process by `signal_number`, so that a calling shell aborts its loop or script. */
[[noreturn]] void terminal_reraise_signal(int signal_number);

#endif
