/* rows.h: writes one page of a query result as JSON, within row and size limits. */
#ifndef DB_ROWS_H
#define DB_ROWS_H

#include "base/string_utils.h"
#include "db/row_source.h"

#include <stdint.h>

/* Receives the column names as the first row, and then each result row. `cells` is valid only
 * during the call. */
typedef struct RowSink {
    bool (*write_row)(void *context, const Value *cells, size_t count, Error *err);
    void *context;
} RowSink;

typedef struct {
    int64_t offset;        /* The number of rows to skip. */
    int64_t skipped_count; /* How many of those the source has already skipped. */
    int64_t max_rows;
    size_t max_bytes; /* The limit on everything that rows_write() appends. */
    /* Continue stepping after a limit is reached, for a statement that must complete, such as one
     * with RETURNING. Such a result cannot be paginated: it has `totalRows` instead of
     * `nextOffset`, and no rows if the first does not fit. */
    bool run_to_end;
    const RowSink *sink; /* If set, receives the rows untruncated, and `rows` is empty. */
    int64_t *row_count;  /* If set, receives the value of `rowCount`. */
} RowLimits;

/* Appends the members `columns`, `rows`, `rowCount`, `truncated` and, if truncated, `nextOffset`. A
 * page contains at least one row if any remains: the largest cells of an oversized row are
 * truncated and marked, and if it still does not fit, the error is LIMIT_EXCEEDED. Each kind of
 * truncation adds to `warnings`. On failure nothing is appended. */
[[nodiscard]] bool rows_write(Buffer *out, RowSource source, const RowLimits *limits,
                              Warnings *warnings, Error *err);

#endif
