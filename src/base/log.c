#include "base/log.h"

#include "base/process.h"
#include "base/string_utils.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

static const char *const level_names[] = {"debug", "info", "warn", "error"};

static LogLevel get_min_level(void)
{
    const char *setting = getenv("LOG_LEVEL");

    for (LogLevel level = LOG_DEBUG; setting && level <= LOG_ERROR; level++)
        if (tolower((unsigned char)setting[0]) == level_names[level][0])
            return level;
    return LOG_INFO;
}

void log_write(LogLevel level, const char *format, ...)
{
    char message[1024], prefixed_line[sizeof message + 32];
    va_list arguments;

    if (level < get_min_level())
        return;
    va_start(arguments, format);
    string_vformat(message, sizeof message, format, arguments);
    va_end(arguments);
    string_replace_control_chars(message, strlen(message));
    string_format(prefixed_line, sizeof prefixed_line, "localdb %s: %s\n", level_names[level],
                  message);
    stream_write(STREAM_ERRORS, prefixed_line, strlen(prefixed_line));
}
