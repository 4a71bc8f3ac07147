/* computed_check.h: reject a write that stores a value of an expression index, partial index or
 * generated column that the application's SQLite would compute differently.
 *
 * Only tables with such objects are read, and only their touched rows and a fixed sample.
 * Checked by: tests/test_evaluation.c. */
#ifndef DIFF_COMPUTED_CHECK_H
#define DIFF_COMPUTED_CHECK_H

#include "diff/touched.h"
#include "sql/expression.h"

typedef struct {
    sqlite3 *before;
    sqlite3 *after;
    const TouchedKeys *touched; /* Must be sorted. */
    /* The expressions that the script defines; null if the write is not a script. */
    const SchemaExpressionList *new_expressions;
    bool has_reindex;
    /* Returns the SQLITE_VERSION_NUMBER of the application, or 0. Called only if it is needed. */
    int (*get_application_version)(void *context);
    void *context;
} ComputedCheck;

/* Fails with ERR_UNSUPPORTED_SCHEMA, naming the index or column, if a value that `write` stored may
 * differ in the application's SQLite. */
[[nodiscard]] bool computed_check_write(const ComputedCheck *write, Error *err);

/* SQLite reports corruption if a write does not find the index entry that it computes. If an index
 * in `before` has such a mismatch, replaces `err` with ERR_UNSUPPORTED_SCHEMA. Scans every row of
 * the tables with computed indexes. */
void computed_explain_missing_entry(sqlite3 *before, Error *err);

#endif
