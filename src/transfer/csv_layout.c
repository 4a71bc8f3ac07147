/* The delimiter is the candidate that splits the most sampled records into the same number of
 * fields. The header is the first record with a comparable number of non-empty fields. */
#include "csv_layout.h"

#include "csv_escape.h"
#include "number.h"

#include <string.h>

constexpr size_t MAX_SAMPLED_RECORDS = 100;
static constexpr char DELIMITERS[] = ",;\t|";

typedef struct {
    int64_t line;
    size_t field_count;
    size_t non_empty_count;
    size_t number_count;
    size_t unquoted_count;      /* Non-empty fields without quotes. */
    size_t leading_space_count; /* Fields with a space after the delimiter. */
    bool has_redundant_quotes;
    bool follows_blank;
    char first_value[48];
} RecordStats;

typedef struct {
    char delimiter;
    RecordStats records[MAX_SAMPLED_RECORDS]; /* Excludes blank records. */
    size_t count;
    size_t consistent_record_count; /* Records before the first for which has_other_delimiter() is
                                       true. */
    size_t modal_field_count;
    size_t modal_record_count;
    bool has_parse_error; /* Sampling stopped at a malformed record. */
} RecordSample;

static RecordStats compute_record_stats(const CsvReader *reader)
{
    RecordStats stats = {.line = reader->line, .field_count = reader->field_count};
    for (size_t i = 0; i < reader->field_count; i++) {
        CsvField field = reader->fields[i], trimmed = csv_trim_field(field);
        Value unused;
        stats.leading_space_count +=
            i > 0 && (field.is_quoted ? !field.has_doubled_quotes && field.bytes[-2] == ' '
                                      : field.bytes[0] == ' ');
        if (trimmed.length == 0)
            continue;
        if (stats.non_empty_count++ == 0)
            string_format(stats.first_value, sizeof stats.first_value, "%.*s", (int)field.length,
                          field.bytes);
        stats.number_count += number_parse(&unused, trimmed.bytes, trimmed.length, '.') ||
                              number_parse(&unused, trimmed.bytes, trimmed.length, ',');
        stats.unquoted_count += !field.is_quoted;
        stats.has_redundant_quotes |=
            field.is_quoted && !csv_needs_quotes(field.bytes, field.length);
    }
    return stats;
}

/* Returns true if an unquoted field contains a candidate delimiter followed by a quote, as `a,"b`
 * does when `a,"b;c"` is split at semicolons. */
static bool has_other_delimiter(const CsvReader *reader)
{
    for (const CsvField *field = reader->fields; field < reader->fields + reader->field_count;
         field++)
        for (size_t i = 1; !field->is_quoted && i < field->length; i++)
            if (field->bytes[i] == '"' && field->bytes[i - 1] &&
                strchr(DELIMITERS, field->bytes[i - 1]))
                return true;
    return false;
}

/* On a tie, selects the first field count greater than 1. */
static void compute_modal_field_count(RecordSample *sample)
{
    for (size_t i = 0; i < sample->consistent_record_count; i++) {
        size_t field_count = sample->records[i].field_count, record_count = 0;
        for (size_t j = 0; j < sample->consistent_record_count; j++)
            record_count += sample->records[j].field_count == field_count;
        if (record_count + (sample->modal_field_count == 1) > sample->modal_record_count) {
            sample->modal_field_count = field_count;
            sample->modal_record_count = record_count;
        }
    }
}

/* Errors are ignored here; the full scan reports them. */
static void sample_records(RecordSample *sample, InputStream *input, int64_t first_line,
                           char delimiter)
{
    CsvReader reader = {.input = input, .delimiter = delimiter};
    Error ignored;
    bool follows_blank = false, is_consistent = true;
    *sample = (RecordSample){.delimiter = delimiter};
    input_rewind(input);
    bool ok = csv_skip_to_line(input, first_line, &ignored);
    while (ok && sample->count < MAX_SAMPLED_RECORDS && (ok = csv_read_record(&reader, &ignored)) &&
           reader.field_count > 0) {
        RecordStats stats = compute_record_stats(&reader);
        stats.follows_blank = follows_blank;
        follows_blank = stats.non_empty_count == 0 && !reader.fields[0].is_quoted;
        if (follows_blank)
            continue;
        sample->records[sample->count++] = stats;
        is_consistent = is_consistent && !has_other_delimiter(&reader);
        sample->consistent_record_count += is_consistent;
    }
    sample->has_parse_error = !ok;
    compute_modal_field_count(sample);
    csv_reader_free(&reader);
}

static size_t score_sample(const RecordSample *sample)
{
    if (sample->modal_field_count > 1)
        return 1 + sample->modal_record_count;
    return sample->consistent_record_count > 0 && sample->records[0].field_count > 1;
}

static const char *get_delimiter_name(char delimiter)
{
    static const char *const names[] = {"commas", "semicolons", "tabs", "vertical bars"};
    return names[strchr(DELIMITERS, delimiter) - DELIMITERS];
}

static bool choose_delimiter(CsvLayout *layout, RecordSample *sample, InputStream *input,
                             FileFormat format, Error *err)
{
    char tied_delimiter = 0;
    size_t best_score = 0;
    layout->delimiter = format == FORMAT_TSV ? '\t' : ',';
    for (const char *delimiter = DELIMITERS; *delimiter; delimiter++) {
        sample_records(sample, input, layout->first_line, *delimiter);
        size_t score = score_sample(sample);
        if (score > 0 && *delimiter == '\t' && format == FORMAT_TSV)
            score = SIZE_MAX;
        if (score > best_score) {
            layout->delimiter = *delimiter;
            best_score = score;
            tied_delimiter = 0;
        } else if (score == best_score && score > 0) {
            tied_delimiter = *delimiter;
        }
    }
    return !tied_delimiter ||
           error_set(err, ERR_BAD_FILE, "Pass {param:delimiter}.",
                     "the delimiter is ambiguous: from line %lld on, fields could be separated by "
                     "%s or by %s",
                     (long long)layout->first_line, get_delimiter_name(layout->delimiter),
                     get_delimiter_name(tied_delimiter));
}

/* Excel reads and writes "sep=;" as a first line. */
static bool read_sep_line(CsvLayout *layout, InputStream *input, Error *err)
{
    if (!input_refill(input, err))
        return false;
    const char *cursor = input->cursor + (*input->cursor == '"');
    if (strncmp(cursor, "sep=", 4) != 0 || cursor[4] <= 0 || strchr("\"\r\n", cursor[4]) ||
        !strchr("\"\r\n", cursor[5]))
        return true;
    if (!layout->delimiter)
        layout->delimiter = cursor[4];
    layout->first_line = MAX_OF(layout->first_line, 2);
    return true;
}

static bool check_no_code_fence(const InputStream *input, Error *err)
{
    return strncmp(input->cursor, "```", 3) != 0 ||
           error_set(err, ERR_BAD_FILE, "Remove the lines of ``` around the table.",
                     "line 1 is a Markdown code fence");
}

static size_t count_title_records(const RecordSample *sample)
{
    size_t max_non_empty_count = 0, title_count = 0;
    for (size_t i = 0; i < sample->count; i++)
        if (sample->records[i].field_count == sample->modal_field_count)
            max_non_empty_count = MAX_OF(max_non_empty_count, sample->records[i].non_empty_count);
    for (; title_count + 1 < sample->count && sample->modal_field_count > 1; title_count++) {
        const RecordStats *record = &sample->records[title_count];
        if (record->non_empty_count >= max_non_empty_count ||
            (record->non_empty_count * 2 > max_non_empty_count &&
             record->field_count >= sample->modal_field_count && !record[1].follows_blank))
            break;
    }
    return title_count;
}

/* Returns true if the first `title_count` records are unambiguously titles: a blank line follows
 * them, or each has one non-empty field and the record after the header contains numbers. The
 * header itself must contain no number. */
static bool is_title_block(const RecordSample *sample, size_t title_count)
{
    const RecordStats *header = &sample->records[title_count];
    bool has_single_field_titles = true;
    for (size_t i = 0; i < title_count; i++)
        has_single_field_titles =
            has_single_field_titles && sample->records[i].non_empty_count == 1;
    return header->number_count == 0 &&
           (header->follows_blank || (has_single_field_titles && title_count + 1 < sample->count &&
                                      header[1].number_count > 0));
}

static bool find_header(size_t *header_index, const RecordSample *sample, Warnings *warnings,
                        Error *err)
{
    *header_index = count_title_records(sample);
    const RecordStats *first = sample->records, *header = first + *header_index;
    if (header != first && !is_title_block(sample, *header_index))
        return error_set(err, ERR_BAD_FILE,
                         "Pass {param:headerLine}. If the file has only one column, pass a "
                         "{param:delimiter} that does not occur in it.",
                         "the header line is ambiguous: line %lld ('%s') has %zu non-empty fields "
                         "and line %lld ('%s') has %zu",
                         (long long)first->line, first->first_value, first->non_empty_count,
                         (long long)header->line, header->first_value, header->non_empty_count);
    if (header->number_count == header->field_count)
        return error_set(
            err, ERR_BAD_FILE,
            "Pass {param:headerLine}: the line number of the header, or 0 if the file has none.",
            "expected column names on line %lld, but it has only numbers, such as '%s'",
            (long long)header->line, header->first_value);
    if (header != first)
        warnings_add(warnings,
                     "The header is on line %lld; the preceding lines ('%s') were skipped. Set "
                     "headerLine to override.",
                     (long long)header->line, first->first_value);
    return true;
}

static void detect_field_style(CsvLayout *layout, const RecordSample *sample, size_t header_index)
{
    const RecordStats *header = &sample->records[header_index];
    layout->first_line = header->line;
    layout->skips_spaces =
        header->field_count > 1 && header->leading_space_count == header->field_count - 1;
    layout->quotes_all_fields = header->has_redundant_quotes;
    for (size_t i = header_index; i < sample->count; i++)
        layout->quotes_all_fields =
            layout->quotes_all_fields && sample->records[i].unquoted_count == 0;
}

static bool set_no_records_error(const InputStream *input, int64_t first_line, Error *err)
{
    if (first_line > 1)
        return error_set(err, ERR_BAD_FILE, "Check {param:headerLine}.",
                         "the file has no records at or after line %lld", (long long)first_line);
    return input_set_empty_error(input, err);
}

bool csv_layout_detect(CsvLayout *out, InputStream *input, const ImportOptions *options,
                       Warnings *warnings, Error *err)
{
    RecordSample sample;
    size_t header_index = 0;
    *out =
        (CsvLayout){.delimiter = options->delimiter, .first_line = MAX_OF(options->header_line, 1)};
    if (!read_sep_line(out, input, err) || !check_no_code_fence(input, err) ||
        (!out->delimiter && !choose_delimiter(out, &sample, input, options->format, err)))
        return false;
    sample_records(&sample, input, out->first_line, out->delimiter);
    if (sample.count == 0)
        return sample.has_parse_error || set_no_records_error(input, out->first_line, err);
    if (!options->header_line && !options->has_no_header &&
        !find_header(&header_index, &sample, warnings, err))
        return false;
    detect_field_style(out, &sample, header_index);
    return true;
}
