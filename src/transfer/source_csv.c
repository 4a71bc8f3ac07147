/* Converts CSV fields to cells: the inverse of the encoding in transfer/csv_write.h. */
#include "source.h"

#include "csv_escape.h"

#include <string.h>

static bool is_escaped(const ImportSource *source, CsvField field)
{
    return field.length > 1 && field.bytes[0] == '\'' && !source->options->is_verbatim &&
           csv_needs_escape(field.bytes, field.length);
}

static void add_column(ImportSource *source, CsvField field)
{
    if (!field.is_quoted || source->csv.layout.quotes_all_fields)
        field = csv_trim_field(field);
    size_t escape_length = is_escaped(source, field);
    const char *header_name =
        field.length > 0
            ? arena_copy(&source->arena, field.bytes + escape_length, field.length - escape_length)
            : arena_format(&source->arena, "column_%zu", source->column_count + 1);
    const char *name = header_name;
    if (source_find_column(source, name) < source->column_count)
        name = arena_format(&source->arena, "%s_%zu", header_name, source->column_count + 1);
    while (source_find_column(source, name) < source->column_count)
        name = arena_format(&source->arena, "%s_", name);
    if (name != header_name)
        warnings_add(source->warnings, "The header repeats '%s', so column %zu is named '%s'.",
                     header_name, source->column_count + 1, name);
    source->columns[source->column_count++] =
        (FileColumn){name, field.length == 0 && !source->options->has_no_header};
}

static bool read_first_record(ImportSource *source, Error *err)
{
    return csv_skip_to_line(&source->input, source->csv.layout.first_line, err) &&
           csv_read_record(&source->csv.reader, err);
}

static bool read_header(ImportSource *source, Error *err)
{
    const CsvReader *reader = &source->csv.reader;
    input_rewind(&source->input);
    if (!read_first_record(source, err))
        return false;
    for (size_t i = 0; i < reader->field_count; i++) {
        CsvField field =
            source->options->has_no_header ? (CsvField){.bytes = ""} : reader->fields[i];
        if (memchr(field.bytes, '\0', field.length))
            return error_set(err, ERR_BAD_FILE,
                             "If the file is text, pass its {param:encoding}, such as UTF-16LE.",
                             "the header on line %lld has a NUL byte", (long long)reader->line);
        add_column(source, field);
    }
    return true;
}

static bool rewind_csv(ImportSource *source, Error *err)
{
    return source->options->has_no_header
               ? csv_skip_to_line(&source->input, source->csv.layout.first_line, err)
               : read_first_record(source, err);
}

/* Returns true if every field from `first_index` on is empty. */
static bool is_blank(const ImportSource *source, size_t first_index)
{
    const CsvReader *reader = &source->csv.reader;
    for (const CsvField *field = reader->fields + first_index;
         field < reader->fields + reader->field_count; field++)
        if (field->is_quoted ? field->length > 0 || !source->csv.layout.quotes_all_fields
                             : csv_trim_field(*field).length > 0)
            return false;
    return true;
}

/* Extra fields must be empty, and only trailing unnamed columns may be missing. */
static bool check_field_count(const ImportSource *source, Error *err)
{
    size_t field_count = source->csv.reader.field_count, required_count = source->column_count;
    while (required_count > field_count && source->columns[required_count - 1].is_unnamed)
        required_count--;
    if (field_count > source->column_count ? is_blank(source, source->column_count)
                                           : required_count == field_count)
        return true;
    CsvField first = source->csv.reader.fields[0];
    return error_set(err, ERR_BAD_FILE,
                     "Fix that line: quote any field that contains the delimiter. If the layout "
                     "was detected incorrectly, pass {param:delimiter} or {param:headerLine}.",
                     "line %lld ('%.*s') has %zu field%s, and line %lld has %zu",
                     (long long)source->line,
                     (int)utf8_get_prefix_length(first.bytes, first.length, 40), first.bytes,
                     field_count, field_count == 1 ? "" : "s",
                     (long long)source->csv.layout.first_line, source->column_count);
}

static void warn_about_escape(ImportSource *source, CsvField field)
{
    if (!source->csv.has_warned_about_escape)
        warnings_add(source->warnings,
                     "Removed the leading apostrophe that escapes spreadsheet formulas, first from "
                     "%.*s on line %lld. Set verbatim to retain it.",
                     (int)utf8_get_prefix_length(field.bytes, field.length, 40), field.bytes,
                     (long long)source->line);
    source->csv.has_warned_about_escape = true;
}

/* Writes through `cell`: returning the struct by value makes an import 10% slower. */
static void fill_cell(SourceCell *cell, ImportSource *source, const CsvField *field)
{
    bool quotes_all_fields = source->csv.layout.quotes_all_fields;
    cell->value.type = SQLITE_TEXT;
    cell->value.bytes = field->bytes;
    cell->value.length = field->length;
    cell->is_untyped = false;
    if (field->length == 0) {
        source->csv.has_unquoted_nulls |= !field->is_quoted;
        if (!field->is_quoted || (quotes_all_fields && !source->csv.has_unquoted_nulls))
            cell->value.type = SQLITE_NULL;
    } else if (is_escaped(source, *field)) {
        warn_about_escape(source, *field);
        cell->value.bytes++;
        cell->value.length--;
    } else if (!source->options->is_verbatim) {
        cell->is_untyped =
            !field->is_quoted || quotes_all_fields || memchr(field->bytes, ',', field->length);
    }
}

static bool is_null_row(const ImportSource *source)
{
    CsvField first = source->csv.reader.fields[0];
    return first.length == strlen(CSV_NULL_ROW) && !first.is_quoted &&
           memcmp(first.bytes, CSV_NULL_ROW, first.length) == 0 && is_blank(source, 1) &&
           !source->options->is_verbatim;
}

static bool read_csv_row(ImportSource *source, bool *has_row, Error *err)
{
    CsvReader *reader = &source->csv.reader;
    do {
        if (!csv_read_record(reader, err))
            return false;
    } while (reader->field_count > 0 && is_blank(source, 0));
    *has_row = reader->field_count > 0;
    source->line = reader->line;
    if (!*has_row)
        return true;
    if (reader->field_count != source->column_count && !check_field_count(source, err))
        return false;
    size_t cell_count = is_null_row(source) ? 0 : MIN_OF(reader->field_count, source->column_count);
    for (size_t i = 0; i < cell_count; i++)
        fill_cell(&source->cells[i], source, &reader->fields[i]);
    for (size_t i = cell_count; i < source->column_count; i++)
        source->cells[i] = (SourceCell){.value.type = SQLITE_NULL};
    return true;
}

bool source_open_csv(ImportSource *source, Error *err)
{
    CsvLayout *layout = &source->csv.layout;
    source->rewind = rewind_csv;
    source->read_row = read_csv_row;
    if (!csv_layout_detect(layout, &source->input, source->options, source->warnings, err))
        return false;
    source->csv.reader = (CsvReader){
        .input = &source->input,
        .delimiter = layout->delimiter,
        .skips_spaces = layout->skips_spaces && !source->options->is_verbatim,
    };
    return read_header(source, err);
}
