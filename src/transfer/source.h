/* source.h: a rewindable reader of rows from a CSV, TSV, JSON or JSONL file. */
#ifndef TRANSFER_SOURCE_H
#define TRANSFER_SOURCE_H

#include "csv_layout.h"
#include "db/value.h"

typedef struct {
    Value value;
    bool is_untyped; /* A CSV field that may encode a number or a BLOB. */
    bool is_absent;  /* The JSON object lacks the key. */
} SourceCell;

typedef struct {
    const char *name;
    bool is_unnamed; /* The header field is empty, so `name` was generated. */
} FileColumn;

typedef struct ImportSource ImportSource;
struct ImportSource {
    const ImportOptions *options;
    Warnings *warnings;
    InputStream input;
    Arena arena;

    FileColumn *columns; /* For JSON, grows with each new key. */
    SourceCell *cells;   /* One per column; valid until the next row. */
    size_t column_count;
    int64_t line; /* Line number at which the row starts. */

    bool (*rewind)(ImportSource *source, Error *err);
    bool (*read_row)(ImportSource *source, bool *has_row, Error *err);

    struct {
        CsvLayout layout;
        CsvReader reader;
        bool has_unquoted_nulls; /* If set, "" is the empty string even with `quotes_all_fields`. */
        bool has_warned_about_escape;
    } csv;
    struct {
        cJSON *object;
        Arena row_arena;
        bool is_array;
    } json;
};

/* `options` and `warnings` are borrowed, and `*source` must not be moved. Call source_close() even
 * on failure. Fails as input_open() and csv_layout_detect(). */
[[nodiscard]] bool source_open(ImportSource *source, const ImportOptions *options,
                               Warnings *warnings, Error *err);

/* Positions `source` before the first row. */
[[nodiscard]] bool source_rewind(ImportSource *source, Error *err);

/* Reads the next row into `cells` and returns true. At the end or on failure returns false, and
 * `*ok` distinguishes the two. Fails with ERR_BAD_FILE or ERR_LIMIT_EXCEEDED. */
[[nodiscard]] bool source_read_row(ImportSource *source, bool *ok, Error *err);

void source_close(ImportSource *source);

/* For the format implementations. */

[[nodiscard]] bool source_open_csv(ImportSource *source, Error *err);
void source_open_json(ImportSource *source);

/* Returns the index of column `name`, or `column_count` if there is none. Ignores ASCII case, as
 * SQLite does. */
static inline size_t source_find_column(const ImportSource *source, const char *name)
{
    size_t i = 0;
    while (i < source->column_count && sqlite3_stricmp(source->columns[i].name, name) != 0)
        i++;
    return i;
}

#endif
