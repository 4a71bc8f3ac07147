/* csv_read.h: splits delimited input into records and untyped fields. */
#ifndef TRANSFER_CSV_READ_H
#define TRANSFER_CSV_READ_H

#include "input.h"

/* SQLite's default limit on the columns of a table. */
constexpr int IMPORT_MAX_COLUMNS = 2000;

typedef struct {
    const char *bytes;
    size_t length;
    bool is_quoted;
    bool has_doubled_quotes;
} CsvField;

/* Initialize as {.input = ..., .delimiter = ...}. */
typedef struct {
    InputStream *input;
    char delimiter;
    bool skips_spaces; /* Skip spaces after each delimiter. */

    CsvField *fields;   /* Valid until the next record. */
    size_t field_count; /* 0 at the end of the file. */
    int64_t line;       /* Line number at which the record starts. */
    Buffer unescaped_bytes;
} CsvReader;

/* Reads the next record into `reader->fields`. Lines end in LF, CRLF or CR. A quote inside an
 * unquoted field is literal. Fails with ERR_BAD_FILE for malformed quoting, ERR_LIMIT_EXCEEDED
 * above IMPORT_MAX_COLUMNS fields, or as input_refill(). */
[[nodiscard]] bool csv_read_record(CsvReader *reader, Error *err);

/* Advances `input` to the start of `line` without parsing the preceding lines. */
[[nodiscard]] bool csv_skip_to_line(InputStream *input, int64_t line, Error *err);

/* Returns `field` without leading and trailing spaces, including U+00A0. */
CsvField csv_trim_field(CsvField field);

void csv_reader_free(CsvReader *reader);

#endif
