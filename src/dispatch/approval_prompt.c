#include "dispatch/approval_prompt.h"

#include "base/string_utils.h"
#include "db/value_display.h"
#include "dispatch/impact_text.h"
#include "sql/lexer.h"

#include <ctype.h>
#include <string.h>

constexpr size_t MAX_MESSAGE_BYTES = 500;
/* The limits of the comments and white space between two tokens of SQL. */
constexpr size_t MAX_GAP_BYTES = 400;
constexpr size_t MAX_GAP_LINES = 8;

static const char SQL_PREFIX[] = "  | ";
static const char WRAP_PREFIX[] = "  > ";

/* Appends at most `max_bytes` of `string`, with each run of white space replaced by one space, and
 * then the number of bytes omitted. */
static void append_shortened(Buffer *out, const char *string, size_t length, size_t max_bytes)
{
    Buffer collapsed = {};

    for (size_t i = 0; i < length; i++)
        if (!isspace((unsigned char)string[i]))
            buffer_append_byte(&collapsed, string[i]);
        else if (collapsed.length > 0 && collapsed.data[collapsed.length - 1] != ' ')
            buffer_append_byte(&collapsed, ' ');
    size_t prefix_length =
        utf8_get_prefix_length(buffer_get_string(&collapsed), collapsed.length, max_bytes);
    buffer_append(out, collapsed.data, prefix_length);
    if (prefix_length < collapsed.length)
        buffer_format(out, "... (%zu more bytes)", collapsed.length - prefix_length);
    buffer_free(&collapsed);
}

/* `gap` is the comments and white space between two tokens. An oversized one is replaced entirely,
 * because a truncated comment would appear to include the SQL that follows it. */
static void append_gap(Buffer *out, const char *gap, size_t length)
{
    size_t line_count = 0;

    for (size_t i = 0; i < length; i++)
        line_count += gap[i] == '\n';
    if (length <= MAX_GAP_BYTES && line_count <= MAX_GAP_LINES)
        buffer_append(out, gap, length);
    else
        buffer_format(out, "%s/* %zu bytes of comments and white space */\n",
                      out->length ? " " : "", length);
}

static void write_sql(Printer *printer, const char *sql)
{
    Buffer shortened = {};
    Lexer lexer = lexer_init(sql, strlen(sql));

    for (Token token; (token = lexer_next(&lexer)).kind != TOKEN_END;) {
        append_gap(&shortened, sql, (size_t)(token.text - sql));
        buffer_append(&shortened, token.text, token.length);
        sql = token.text + token.length;
    }
    append_gap(&shortened, sql, strlen(sql));
    printer_format_line(printer, STYLE_PLAIN, "sql:");
    printer_write_lines(printer, STYLE_CYAN, SQL_PREFIX, buffer_get_string(&shortened));
    buffer_free(&shortened);
}

static void write_argument(Printer *printer, const cJSON *argument)
{
    const char *name = argument->string, *string = cJSON_GetStringValue(argument);
    Buffer value = {};

    if (string && strcmp(name, "sql") == 0) {
        write_sql(printer, string);
        return;
    }
    if (string && strcmp(name, "message") == 0)
        append_shortened(&value, string, strlen(string), MAX_MESSAGE_BYTES);
    else if (string)
        buffer_append_string(&value, string);
    else
        json_write_tree(&value, nullptr, argument);
    printer_format_line(printer, STYLE_PLAIN, "%s: %s", name, buffer_get_string(&value));
    buffer_free(&value);
}

void approval_prompt_write_request(Printer *printer, const Call *call)
{
    const cJSON *argument;

    printer->wrap_prefix = WRAP_PREFIX;
    printer_format_line(printer, STYLE_PLAIN, "tool: %s", call->tool);
    if (call->client && call->client[0])
        printer_format_line(printer, STYLE_PLAIN, "client: %s", call->client);
    cJSON_ArrayForEach (argument, call->arguments)
        if (!cJSON_IsNull(argument) && !call_is_approval_argument(argument->string))
            write_argument(printer, argument);
    printer->wrap_prefix = nullptr;
}

void approval_prompt_write_summary(Printer *printer, const CallResult *result)
{
    printer->wrap_prefix = WRAP_PREFIX;
    printer_format_line(printer, STYLE_BOLD, "%s", result->error.message);
    printer->wrap_prefix = nullptr;
}

void approval_prompt_write(Printer *printer, const Call *call, const CallResult *result,
                           JsonSpan reply)
{
    Arena arena = {};
    JsonSpan impact = json_span_get_member(reply, "impact");

    approval_prompt_write_summary(printer, result);
    if (json_span_get_member(reply, "production").length > 0)
        printer_format_line(printer, STYLE_RED, "This is a production database.");
    printer_end_line(printer);
    approval_prompt_write_request(printer, call);
    printer->wrap_prefix = WRAP_PREFIX;
    if (impact.length > 0) {
        printer_end_line(printer);
        /* Indented, so that the name of a table cannot start a line. */
        printer_format_line(printer, STYLE_PLAIN, "impact:");
        render_indented_impact(printer, &arena, impact, 2);
    }
    FOR_EACH_ELEMENT (warning, json_span_get_member(reply, "warnings"))
        printer_format_line(printer, STYLE_YELLOW, "warning: %s",
                            value_format_json(&arena, warning));
    printer->wrap_prefix = nullptr;
    arena_free(&arena);
}
