/* Fields point into the input window. A record that reaches the end of the window is parsed again
 * from its start after a refill, so no parser state spans two windows. */
#include "csv_read.h"

#include <stdlib.h>
#include <string.h>

typedef enum { PARSE_DONE, PARSE_INCOMPLETE, PARSE_FAILED } ParseStatus;

typedef struct {
    const char *cursor;
    const char *end;
    int64_t line;
} ReadPosition;

static bool is_line_end(char byte)
{
    return byte == '\n' || byte == '\r';
}

/* Returns false if the window ends before the closing quote. */
static bool parse_quoted_field(CsvField *field, ReadPosition *position)
{
    const char *cursor = position->cursor + 1;
    *field = (CsvField){.bytes = cursor, .is_quoted = true};
    for (; cursor < position->end; cursor++) {
        if (*cursor > '"')
            continue;
        if (*cursor == '"' && cursor[1] != '"')
            break;
        position->line += *cursor == '\n' || (*cursor == '\r' && cursor[1] != '\n');
        field->has_doubled_quotes |= *cursor == '"';
        cursor += *cursor == '"';
    }
    field->length = (size_t)(cursor - field->bytes);
    position->cursor = cursor + (cursor < position->end);
    return cursor < position->end;
}

static void parse_unquoted_field(CsvField *field, ReadPosition *position, char delimiter)
{
    const char *cursor = position->cursor;
    for (;; cursor++) {
        while (*cursor != delimiter && (unsigned char)*cursor > '\r')
            cursor++;
        if (*cursor == delimiter || is_line_end(*cursor) || cursor == position->end)
            break;
    }
    *field = (CsvField){.bytes = position->cursor, .length = (size_t)(cursor - position->cursor)};
    position->cursor = cursor;
}

static const char *skip_spaces(const char *cursor, char delimiter)
{
    while (*cursor == ' ' && delimiter != ' ')
        cursor++;
    return cursor;
}

static ParseStatus set_quote_error(const char *reason, int64_t line, Error *err)
{
    error_set(err, ERR_BAD_FILE,
              "Escape a quote inside a quoted field by doubling it. If the quoting is correct, "
              "pass {param:delimiter}.",
              "the quoted field that starts on line %lld %s", (long long)line, reason);
    return PARSE_FAILED;
}

static ParseStatus parse_field(CsvField *field, const CsvReader *reader, ReadPosition *position,
                               Error *err)
{
    const char *start = skip_spaces(position->cursor, reader->delimiter);
    if (*start == '"' || reader->skips_spaces)
        position->cursor = start;
    if (*start != '"') {
        parse_unquoted_field(field, position, reader->delimiter);
        return PARSE_DONE;
    }
    int64_t line = position->line;
    if (!parse_quoted_field(field, position))
        return reader->input->is_eof ? set_quote_error("has no closing quote", line, err)
                                     : PARSE_INCOMPLETE;
    position->cursor = skip_spaces(position->cursor, reader->delimiter);
    if (*position->cursor != reader->delimiter && !is_line_end(*position->cursor) &&
        position->cursor != position->end)
        return set_quote_error("has characters after its closing quote", line, err);
    return PARSE_DONE;
}

/* Advances `input` past the line terminator at `position`. Returns false if more input is needed to
 * find the end of the terminator. */
static bool consume_line_end(InputStream *input, ReadPosition position)
{
    if (!input->is_eof && position.cursor + (*position.cursor == '\r') == position.end)
        return false;
    if (position.cursor < position.end)
        position.cursor += position.cursor[0] == '\r' && position.cursor[1] == '\n' ? 2 : 1;
    input->cursor = position.cursor;
    input->line = position.line + 1;
    return true;
}

static ParseStatus parse_record(CsvReader *reader, Error *err)
{
    InputStream *input = reader->input;
    ReadPosition position = {input->cursor, input->end, input->line};
    reader->field_count = 0;
    if (position.cursor == position.end)
        return input->is_eof ? PARSE_DONE : PARSE_INCOMPLETE;
    for (; reader->field_count < IMPORT_MAX_COLUMNS; position.cursor++) {
        ParseStatus status =
            parse_field(&reader->fields[reader->field_count++], reader, &position, err);
        if (status != PARSE_DONE)
            return status;
        if (*position.cursor != reader->delimiter)
            return consume_line_end(input, position) ? PARSE_DONE : PARSE_INCOMPLETE;
    }
    error_set(err, ERR_LIMIT_EXCEEDED, "Check {param:delimiter}, or split the file by columns.",
              "line %lld has more than %d fields", (long long)input->line, IMPORT_MAX_COLUMNS);
    return PARSE_FAILED;
}

/* Reserves `record_length` bytes once, so that a reallocation cannot invalidate earlier fields. */
static void unescape_quotes(CsvReader *reader, size_t record_length)
{
    char *destination = nullptr;
    for (size_t i = 0; i < reader->field_count; i++) {
        CsvField *field = &reader->fields[i];
        if (!field->has_doubled_quotes)
            continue;
        const char *source = field->bytes, *end = source + field->length;
        field->bytes = destination =
            destination ? destination : buffer_reserve(&reader->unescaped_bytes, record_length);
        for (; source < end; source += *source == '"' ? 2 : 1)
            *destination++ = *source;
        field->length = (size_t)(destination - field->bytes);
    }
}

bool csv_read_record(CsvReader *reader, Error *err)
{
    InputStream *input = reader->input;
    if (!reader->fields)
        reader->fields = memory_allocate(IMPORT_MAX_COLUMNS * sizeof(CsvField));
    reader->line = input->line;
    for (;;) {
        const char *start = input->cursor;
        ParseStatus status = parse_record(reader, err);
        if (status == PARSE_DONE) {
            unescape_quotes(reader, (size_t)(input->cursor - start));
            return true;
        }
        if (status == PARSE_FAILED || !input_refill(input, err))
            return false;
    }
}

bool csv_skip_to_line(InputStream *input, int64_t line, Error *err)
{
    while (input->line < line && !(input->is_eof && input->cursor == input->end)) {
        ReadPosition position = {input->cursor, input->end, input->line};
        CsvField unused;
        parse_unquoted_field(&unused, &position, '\n');
        if (!consume_line_end(input, position) && !input_refill(input, err))
            return false;
    }
    return true;
}

static bool is_no_break_space(const char *cursor)
{
    return memcmp(cursor, "\xC2\xA0", 2) == 0;
}

CsvField csv_trim_field(CsvField field)
{
    const char *start = field.bytes, *end = start + field.length;

    while (start < end && (*start == ' ' || (end - start >= 2 && is_no_break_space(start))))
        start += *start == ' ' ? 1 : 2;
    while (start < end && (end[-1] == ' ' || (end - start >= 2 && is_no_break_space(end - 2))))
        end -= end[-1] == ' ' ? 1 : 2;
    field.bytes = start;
    field.length = (size_t)(end - start);
    return field;
}

void csv_reader_free(CsvReader *reader)
{
    free(reader->fields);
    buffer_free(&reader->unescaped_bytes);
}
