#include "report.h"

#include "db/value_display.h"
#include "dispatch/approval_prompt.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

int report_close_printer(Printer *printer, int status)
{
    Error err;
    return printer_close(printer, &err) ? status : report_error(&err);
}

int report_error(const Error *err)
{
    Printer printer = printer_open(STREAM_ERRORS);
    printer_format(&printer, STYLE_RED, "localdb: %s: ", error_get_code_name(err->code));
    printer_format_line(&printer, STYLE_PLAIN, "%s", err->message);
    if (err->hint[0])
        printer_format_line(&printer, STYLE_PLAIN, "%s", err->hint);
    (void)printer_close(&printer, &(Error){});
    return err->code == ERR_BAD_ARGUMENT ? EXIT_USAGE : EXIT_FAILURE;
}

int report_interruption(void)
{
    Printer printer = printer_open(STREAM_ERRORS);

    printer_format_line(&printer, STYLE_PLAIN, "localdb: interrupted; nothing was changed");
    return report_close_printer(&printer, EXIT_FAILURE);
}

void report_warning(const char *message)
{
    Printer printer = printer_open(STREAM_ERRORS);
    printer_format(&printer, STYLE_YELLOW, "warning: ");
    printer_format_line(&printer, STYLE_PLAIN, "%s", message);
    (void)printer_close(&printer, &(Error){});
}

void report_warnings(JsonSpan reply)
{
    Arena arena = {};
    FOR_EACH_ELEMENT (warning, json_span_get_member(reply, "warnings"))
        report_warning(value_format_json(&arena, warning));
    arena_free(&arena);
}

/* A terminal in canonical mode returns one line per read. */
static bool read_confirmation(Printer *printer)
{
    Buffer line = {};
    if (!stream_read(&line, STREAM_INPUT))
        printer_end_line(printer);
    while (line.length > 0 && isspace((unsigned char)line.data[line.length - 1]))
        line.length--;
    const char *answer = buffer_get_string(&line);
    bool is_yes = sqlite3_stricmp(answer, "y") == 0 || sqlite3_stricmp(answer, "yes") == 0;
    buffer_free(&line);
    return is_yes;
}

bool report_ask_approval(const Call *call, const CallResult *result, JsonSpan reply)
{
    constexpr size_t SCREEN_LINE_COUNT = 22;
    Printer printer = printer_open(STREAM_ERRORS);
    size_t line_count = 0;

    approval_prompt_write(&printer, call, result, reply);
    for (size_t i = 0; i < printer.pending.length; i++)
        line_count += printer.pending.data[i] == '\n';
    printer_end_line(&printer);
    /* The summary and the start of the SQL may have scrolled off the screen. */
    if (line_count > SCREEN_LINE_COUNT) {
        printer_format_line(&printer, STYLE_YELLOW, "Review all %zu lines above.", line_count);
        approval_prompt_write_summary(&printer, result);
    }
    printer_format(&printer, STYLE_BOLD, "Go ahead? [y/N] ");
    bool is_approved = printer_flush(&printer) && read_confirmation(&printer);
    (void)printer_close(&printer, &(Error){});
    return is_approved;
}
