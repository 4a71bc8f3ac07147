/* printer.h: buffered, styled text output.
 *
 * Invariant: a string written through these functions cannot move the cursor, change a color or
 * reorder a line. Such characters are written as escape sequences like \x1b. */
#ifndef BASE_PRINTER_H
#define BASE_PRINTER_H

#include "base/process.h"

typedef enum {
    STYLE_PLAIN,
    STYLE_BOLD,
    STYLE_DIM,
    STYLE_RED,
    STYLE_GREEN,
    STYLE_YELLOW,
    STYLE_CYAN,
} Style;

typedef struct {
    Stream stream;
    Buffer pending;
    bool has_color;
    size_t column_count; /* The terminal's width; 0 if unlimited. */
    int write_errno;     /* The errno of a failed write. Later output is discarded. */
    /* If set, a line that exceeds `column_count` is wrapped, and continues after this prefix. */
    const char *wrap_prefix;
    size_t column; /* The width of the current line. Maintained only while `wrap_prefix` is set. */
} Printer;

/* Color is enabled if `stream` is a terminal, unless NO_COLOR is set or TERM is "dumb". */
Printer printer_open(Stream stream);

/* Returns false if this or an earlier write failed. */
bool printer_flush(Printer *printer);

/* Flushes `printer` and frees its buffer. Fails with ERR_BAD_FILE if a write failed with any error
 * but EPIPE. */
[[nodiscard]] bool printer_close(Printer *printer, Error *err);

void printer_write(Printer *printer, Style style, const char *string, size_t length);
void printer_format(Printer *printer, Style style, const char *format, ...) PRINTF_LIKE(3, 4);
void printer_write_spaces(Printer *printer, size_t count);
void printer_end_line(Printer *printer);

/* Like printer_format(), followed by a newline. */
void printer_format_line(Printer *printer, Style style, const char *format, ...) PRINTF_LIKE(3, 4);

/* Writes a multi-line `string`, such as SQL, with `prefix` before each line. Leading tabs become
 * spaces. */
void printer_write_lines(Printer *printer, Style style, const char *prefix, const char *string);

/* Writes `argument`, quoted if a shell requires it. */
void printer_write_shell_argument(Printer *printer, const char *argument);

/* Appends `length` bytes of `string` to `out`, with control characters escaped. */
void printer_escape_string(Buffer *out, const char *string, size_t length);

/* Returns the length in bytes of the longest prefix of the escaped `string` that fits in
 * `max_width` columns, and stores its display width in `*width`. */
size_t printer_measure_prefix(size_t *width, const char *string, size_t length, size_t max_width);

#endif
