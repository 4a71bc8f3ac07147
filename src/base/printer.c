#include "base/printer.h"

#include "base/string_utils.h"
#include "base/terminal.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

static const char *const STYLE_CODES[] = {
    [STYLE_BOLD] = "\033[1m",   [STYLE_DIM] = "\033[2m",     [STYLE_RED] = "\033[31m",
    [STYLE_GREEN] = "\033[32m", [STYLE_YELLOW] = "\033[33m", [STYLE_CYAN] = "\033[36m",
};

Printer printer_open(Stream stream)
{
    const char *no_color = getenv("NO_COLOR"), *term = getenv("TERM");
    return (Printer){
        .stream = stream,
        .has_color = terminal_is_attached(stream) && !(no_color && no_color[0]) &&
                     !(term && strcmp(term, "dumb") == 0),
        .column_count = terminal_get_columns(stream),
    };
}

bool printer_flush(Printer *printer)
{
    if (!printer->write_errno &&
        !stream_write(printer->stream, printer->pending.data, printer->pending.length))
        printer->write_errno = errno;
    printer->pending.length = 0;
    return !printer->write_errno;
}

bool printer_close(Printer *printer, Error *err)
{
    bool ok = printer_flush(printer) || printer->write_errno == EPIPE;
    buffer_free(&printer->pending);
    return ok || error_set(err, ERR_BAD_FILE, "The output is incomplete.",
                           "cannot write the output: %s", strerror(printer->write_errno));
}

/* Control characters, line and paragraph separators, and bidirectional overrides. */
static bool requires_escape(unsigned code_point)
{
    return code_point < 0x20 || (code_point >= 0x7F && code_point < 0xA0) ||
           (code_point >= 0x2028 && code_point <= 0x202E) ||
           (code_point >= 0x2066 && code_point <= 0x2069);
}

void printer_escape_string(Buffer *out, const char *string, size_t length)
{
    size_t copied_length = 0;
    for (size_t offset = 0, size; offset < length; offset += MAX_OF(size, 1)) {
        size =
            string[offset] & 0x80 ? utf8_get_character_length(string + offset, length - offset) : 1;
        unsigned code_point =
            size ? utf8_decode_character(string + offset, size) : (unsigned char)string[offset];
        if (size && !requires_escape(code_point))
            continue;
        buffer_append(out, string + copied_length, offset - copied_length);
        copied_length = offset + MAX_OF(size, 1);
        if (code_point == '\n' || code_point == '\r' || code_point == '\t')
            buffer_append_string(out, code_point == '\n'   ? "\\n"
                                      : code_point == '\r' ? "\\r"
                                                           : "\\t");
        else
            buffer_format(out, size > 1 ? "\\u%04x" : "\\x%02x", code_point);
    }
    if (copied_length < length)
        buffer_append(out, string + copied_length, length - copied_length);
}

size_t printer_measure_prefix(size_t *width, const char *string, size_t length, size_t max_width)
{
    size_t offset = 0;
    for (*width = 0; offset < length;) {
        size_t size =
            string[offset] & 0x80 ? utf8_get_character_length(string + offset, length - offset) : 1;
        size_t character_width = size > 1 ? terminal_get_character_width(string + offset, size) : 1;
        if (*width + character_width > max_width)
            break;
        *width += character_width;
        offset += MAX_OF(size, 1);
    }
    return offset;
}

/* Appends `length` bytes of `string`, and breaks lines at a space where possible. */
static void append_wrapped(Printer *printer, const char *string, size_t length)
{
    constexpr size_t MIN_COLUMN_COUNT = 20;
    size_t column_count = MAX_OF(printer->column_count, MIN_COLUMN_COUNT);
    Buffer escaped = {};

    printer_escape_string(&escaped, string, length);
    for (size_t offset = 0; offset < escaped.length;) {
        const char *start = escaped.data + offset;
        size_t remaining_length = escaped.length - offset, width;
        size_t line_length = printer_measure_prefix(
            &width, start, remaining_length, column_count - MIN_OF(printer->column, column_count));
        bool is_wrapped = line_length < remaining_length;
        size_t word_offset = line_length;
        while (is_wrapped && word_offset > 0 && start[word_offset - 1] != ' ')
            word_offset--;
        if (word_offset > 0)
            line_length = word_offset;
        buffer_append(&printer->pending, start, line_length);
        offset += line_length;
        if (is_wrapped)
            buffer_format(&printer->pending, "\n%s", printer->wrap_prefix);
        printer->column = is_wrapped ? strlen(printer->wrap_prefix) : printer->column + width;
    }
    buffer_free(&escaped);
}

void printer_write(Printer *printer, Style style, const char *string, size_t length)
{
    bool is_styled = printer->has_color && style != STYLE_PLAIN && length > 0;
    if (is_styled)
        buffer_append_string(&printer->pending, STYLE_CODES[style]);
    if (printer->wrap_prefix && printer->column_count)
        append_wrapped(printer, string, length);
    else
        printer_escape_string(&printer->pending, string, length);
    if (is_styled)
        buffer_append_string(&printer->pending, "\033[m");
}

PRINTF_LIKE(3, 0)
static void write_formatted(Printer *printer, Style style, const char *format, va_list arguments)
{
    Buffer buffer = {};
    buffer_vformat(&buffer, format, arguments);
    printer_write(printer, style, buffer.data, buffer.length);
    buffer_free(&buffer);
}

void printer_format(Printer *printer, Style style, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    write_formatted(printer, style, format, arguments);
    va_end(arguments);
}

void printer_format_line(Printer *printer, Style style, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    write_formatted(printer, style, format, arguments);
    va_end(arguments);
    printer_end_line(printer);
}

void printer_write_spaces(Printer *printer, size_t count)
{
    while (count-- > 0) {
        if (printer->wrap_prefix)
            printer_write(printer, STYLE_PLAIN, " ", 1);
        else
            buffer_append_byte(&printer->pending, ' ');
    }
}

void printer_end_line(Printer *printer)
{
    buffer_append_byte(&printer->pending, '\n');
    printer->column = 0;
}

void printer_write_lines(Printer *printer, Style style, const char *prefix, const char *string)
{
    constexpr size_t TAB_WIDTH = 4;
    while (*string) {
        size_t length = strcspn(string, "\n"), tab_count = strspn(string, "\t");
        bool ends_with_cr = length > tab_count && string[length - 1] == '\r';
        printer_write(printer, style, prefix, strlen(prefix));
        printer_write_spaces(printer, tab_count * TAB_WIDTH);
        printer_write(printer, style, string + tab_count, length - tab_count - ends_with_cr);
        printer_end_line(printer);
        string += length + (string[length] == '\n');
    }
}

void printer_write_shell_argument(Printer *printer, const char *argument)
{
    static const char safe_characters[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_./:=,+@%";
    bool uses_double_quotes = (strchr(argument, '\'') || !terminal_supports_single_quotes) &&
                              !strpbrk(argument, "\"$`\\!");

    if (argument[0] && !argument[strspn(argument, safe_characters)]) {
        printer_format(printer, STYLE_PLAIN, "%s", argument);
    } else if (uses_double_quotes) {
        printer_format(printer, STYLE_PLAIN, "\"%s\"", argument);
    } else {
        printer_format(printer, STYLE_PLAIN, "'");
        for (const char *quote; (quote = strchr(argument, '\'')); argument = quote + 1)
            printer_format(printer, STYLE_PLAIN, "%.*s'\\''", (int)(quote - argument), argument);
        printer_format(printer, STYLE_PLAIN, "%s'", argument);
    }
}
