/* computed_rows.h: scan a table, and compare each stored value of a computed object with its
 * recomputed value. */
#ifndef DIFF_COMPUTED_ROWS_H
#define DIFF_COMPUTED_ROWS_H

#include "computed_object.h"

typedef struct {
    uint64_t input_hash; /* Covers the row's key and the object's input columns. Never 0. */
    bool is_consistent;
} ComputedRow;

/* Returns false to end the scan. */
typedef bool ComputedRowVisitor(void *context, ComputedRow row);

/* Appends a replacement for `expression` to `sql`. */
typedef void ExpressionWriter(void *context, Buffer *sql, Lexer expression);

typedef struct {
    sqlite3 *db;
    const ComputedObject *object;
    const TouchedTable *scope; /* Null for all rows. */
    bool includes_sample;      /* Also scan a fixed number of the table's first and last rows. */
    ExpressionWriter *rewrite; /* Applied to each recomputed expression; may be null. */
    ComputedRowVisitor *visit;
    void *context;
} ComputedScan;

/* Calls `scan->visit` for each row, at the cost of one index lookup. If `scan->db` lacks a function
 * or collation that the object needs, returns true without scanning: a write that needed it has
 * already failed. */
[[nodiscard]] bool computed_scan_rows(const ComputedScan *scan, Error *err);

#endif
