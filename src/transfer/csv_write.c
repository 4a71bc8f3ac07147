#include "transfer/csv_write.h"

#include "base/hex.h"
#include "csv_escape.h"
#include "number.h"

#include <math.h>
#include <string.h>

static void write_text(Buffer *out, const Value *text, bool is_quoted)
{
    const char *cursor = text->bytes, *end = cursor + text->length;
    if (is_quoted)
        buffer_append_byte(out, '"');
    if (csv_needs_escape(text->bytes, text->length))
        buffer_append_byte(out, '\'');
    for (const char *quote; is_quoted && (quote = memchr(cursor, '"', (size_t)(end - cursor)));) {
        buffer_append(out, cursor, (size_t)(quote + 1 - cursor));
        buffer_append_byte(out, '"');
        cursor = quote + 1;
    }
    buffer_append(out, cursor, (size_t)(end - cursor));
    if (is_quoted)
        buffer_append_byte(out, '"');
}

static bool is_ambiguous_unquoted(const Value *text)
{
    Value unused;
    return number_parse(&unused, text->bytes, text->length, '.') ||
           number_parse(&unused, text->bytes, text->length, ',') ||
           csv_is_blob_literal(text->bytes, text->length) ||
           (text->length == strlen(CSV_NULL_ROW) &&
            memcmp(text->bytes, CSV_NULL_ROW, text->length) == 0);
}

static void write_blob(Buffer *out, const Value *blob)
{
    buffer_append_string(out, "X'");
    hex_append(out, blob->bytes, blob->length);
    buffer_append_byte(out, '\'');
}

static void write_value(Buffer *out, const Value *value)
{
    if (value->type == SQLITE_TEXT)
        write_text(out, value,
                   csv_needs_quotes(value->bytes, value->length) || is_ambiguous_unquoted(value));
    else if (value->type == SQLITE_INTEGER)
        json_format_integer(out, value->integer);
    else if (value->type == SQLITE_FLOAT && isfinite(value->real))
        json_format_real(out, value->real);
    else if (value->type == SQLITE_FLOAT)
        buffer_append_string(out, value->real > 0 ? NUMBER_INFINITY : "-" NUMBER_INFINITY);
    else if (value->type == VALUE_DECIMAL)
        buffer_append(out, value->bytes, value->length);
    else if (value->type == SQLITE_BLOB)
        write_blob(out, value);
}

/* Names are quoted only where required: from redundant quotes in the header, the reader concludes
 * that every field is quoted and that quotes do not indicate TEXT. */
void csv_write_header(Buffer *out, const Value *names, size_t count, char delimiter)
{
    for (size_t i = 0; i < count; i++) {
        if (i > 0)
            buffer_append_byte(out, delimiter);
        write_text(out, &names[i], csv_needs_quotes(names[i].bytes, names[i].length));
    }
    buffer_append_byte(out, '\n');
}

void csv_write_row(Buffer *out, const Value *values, size_t count, char delimiter)
{
    size_t null_count = 0;
    while (null_count < count && values[null_count].type == SQLITE_NULL)
        null_count++;
    if (null_count == count)
        buffer_append_string(out, CSV_NULL_ROW);
    for (size_t i = 0; i < count; i++) {
        if (i > 0)
            buffer_append_byte(out, delimiter);
        write_value(out, &values[i]);
    }
    buffer_append_byte(out, '\n');
}
