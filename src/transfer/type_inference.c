#include "type_inference.h"

#include "csv_escape.h"

#include <string.h>

NumberClass type_inference_parse_number(Value *out, const Value *text, int separator_index)
{
    CsvField field = csv_trim_field((CsvField){.bytes = text->bytes, .length = text->length});
    return number_parse(out, field.bytes, field.length, DECIMAL_SEPARATORS[separator_index]);
}

static void record_sample(SampleValue *sample, const Value *text, int64_t line)
{
    if (sample->line)
        return;
    sample->line = line;
    if (text->type == SQLITE_TEXT)
        string_format(sample->string, sizeof sample->string, "%.*s", (int)text->length,
                      text->bytes);
}

static void add_value(TypeStats *stats, const Value *value, int64_t line)
{
    stats->type_mask |= 1U << value->type;
    if (value->type == SQLITE_INTEGER)
        stats->has_wide_integer |= !number_fits_in_double(value->integer);
    else if (value->type == SQLITE_TEXT)
        record_sample(&stats->non_numeric, value, line);
}

static void add_parsed_cell(TypeStats *stats, const Value *text, NumberClass number_class,
                            const Value *number, int64_t line)
{
    stats->number_count += number_class != NUMBER_NONE;
    if (number_class == NUMBER_EXACT) {
        add_value(stats, number, line);
    } else if (number_class == NUMBER_LOSSY) {
        stats->type_mask |= 1U << SQLITE_TEXT;
        record_sample(&stats->lossy_number, text, line);
    } else if (csv_is_blob_literal(text->bytes, text->length)) {
        stats->type_mask |= 1U << SQLITE_BLOB;
    } else {
        add_value(stats, text, line);
    }
}

static bool has_separator(const Value *text)
{
    for (size_t i = 0; i < text->length; i++)
        if (text->bytes[i] == '.' || text->bytes[i] == ',')
            return true;
    return false;
}

static void add_untyped_cell(ColumnStats *column, const Value *text, int64_t line)
{
    Value point_value, comma_value;
    NumberClass point_class = type_inference_parse_number(&point_value, text, DECIMAL_POINT),
                comma_class = point_class;
    bool may_differ = (unsigned char)text->bytes[0] <= '9' && has_separator(text);
    if (may_differ)
        comma_class = type_inference_parse_number(&comma_value, text, DECIMAL_COMMA);
    add_parsed_cell(&column->by_separator[DECIMAL_POINT], text, point_class, &point_value, line);
    add_parsed_cell(&column->by_separator[DECIMAL_COMMA], text, comma_class,
                    may_differ ? &comma_value : &point_value, line);

    /* 192.168.100.200 parses as a number with DECIMAL_COMMA, but is no evidence of that separator.
     */
    if (may_differ && point_class)
        record_sample(comma_class ? &column->ambiguous_number
                                  : &column->by_separator[DECIMAL_POINT].separator_specific_number,
                      text, line);
    else if (may_differ && comma_class && memchr(text->bytes, ',', text->length))
        record_sample(&column->by_separator[DECIMAL_COMMA].separator_specific_number, text, line);
    else if (!point_class && (text->bytes[0] == ' ' || text->bytes[text->length - 1] == ' '))
        record_sample(&column->padded_text, text, line);
}

static void add_row(FileStats *stats, const ImportSource *source)
{
    for (size_t i = 0; i < source->column_count; i++) {
        const SourceCell *cell = &source->cells[i];
        ColumnStats *column = &stats->columns[i];
        if (cell->value.type == SQLITE_NULL)
            continue;
        column->non_null_count++;
        if (cell->is_untyped)
            add_untyped_cell(column, &cell->value, source->line);
        for (int separator_index = 0;
             !cell->is_untyped && separator_index < DECIMAL_SEPARATOR_COUNT; separator_index++)
            add_value(&column->by_separator[separator_index], &cell->value, source->line);
    }
    stats->row_count++;
}

bool type_inference_scan(FileStats *out, ImportSource *source, Error *err)
{
    crypto_generichash_state hash;
    *out = (FileStats){
        .columns = arena_allocate(&source->arena, IMPORT_MAX_COLUMNS * sizeof(ColumnStats))};
    crypto_generichash_init(&hash, nullptr, 0, sizeof out->hash);
    source->input.hash = &hash;
    bool ok = source_rewind(source, err);
    while (ok && source_read_row(source, &ok, err))
        add_row(out, source);
    source->input.hash = nullptr;
    crypto_generichash_final(&hash, out->hash, sizeof out->hash);
    return ok;
}
