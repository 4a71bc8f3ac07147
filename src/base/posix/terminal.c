#define _XOPEN_SOURCE 700 /* NOLINT(bugprone-reserved-identifier): for wcwidth() */
#define _DARWIN_C_SOURCE  /* NOLINT(bugprone-reserved-identifier) */

#include "base/terminal.h"

#include "base/memory.h"

#include <locale.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include <wchar.h>

#ifdef __APPLE__
#include <xlocale.h>
#define UTF8_LOCALE "UTF-8"
#else
#define UTF8_LOCALE "C.UTF-8"
#endif

const bool terminal_supports_single_quotes = true;

static atomic_int deferred_signal;

bool terminal_is_attached(Stream stream)
{
    return isatty(stream);
}

size_t terminal_get_columns(Stream stream)
{
    struct winsize size;
    return ioctl(stream, TIOCGWINSZ, &size) == 0 ? size.ws_col : 0;
}

/* The locale applies only within this function, so that it never affects number formatting or case
 * folding. */
size_t terminal_get_character_width(const char *character, size_t length)
{
    static locale_t utf8_locale;
    wchar_t wide_character = 0;

    if (!utf8_locale)
        utf8_locale = newlocale(LC_CTYPE_MASK, UTF8_LOCALE, (locale_t)0);
    locale_t previous = uselocale(utf8_locale);
    bool is_decoded = mbrtowc(&wide_character, character, length, &(mbstate_t){}) == length;
    int width = is_decoded ? wcwidth(wide_character) : -1;
    uselocale(previous);
    return width < 0 ? 1 : (size_t)width;
}

static void record_signal(int signal_number)
{
    deferred_signal = signal_number;
}

void terminal_defer_signals(bool is_deferred)
{
    static const int signals[] = {SIGINT, SIGHUP, SIGTERM};
    struct sigaction new_action = {.sa_handler = is_deferred ? record_signal : SIG_DFL,
                                   .sa_flags = SA_RESTART};
    struct sigaction current_action;

    /* A signal that is ignored, as under nohup, remains ignored. */
    for (size_t i = 0; i < COUNT_OF(signals); i++)
        if (sigaction(signals[i], nullptr, &current_action) == 0 &&
            current_action.sa_handler != SIG_IGN)
            sigaction(signals[i], &new_action, nullptr);
}

int terminal_get_deferred_signal(void)
{
    return deferred_signal;
}

void terminal_reraise_signal(int signal_number)
{
    signal(signal_number, SIG_DFL);
    raise(signal_number);
    _Exit(128 + signal_number);
}
