/* result_set.h: reads the rows of a connection's current statement without loss of precision. */
#ifndef REMOTE_RESULT_SET_H
#define REMOTE_RESULT_SET_H

#include "connection.h"

typedef struct {
    const char *name;
    SQLSMALLINT type;
    size_t offset; /* Offset of the cell's bytes in `row`. */
    Value value;
} ResultColumn;

typedef struct ResultSet {
    Remote *remote;
    ResultColumn *columns;
    size_t column_count;

    /* For a server-side cursor: the SQL that fetches a batch, the row count of a full batch, and
     * the rows read from the current one. */
    const char *fetch_sql;
    size_t batch_size;
    size_t batch_row_count;

    bool is_row_loaded;
    Buffer row;
    Buffer utf16_cell;
} ResultSet;

/* Describes the columns of the statement that was just executed. The description also applies to a
 * later statement that casts the same columns. *out is allocated in the transaction's arena and
 * stored in `remote->result_set` until result_set_free(), which the caller calls also on failure.
 * Fails like remote_set_statement_error(). */
[[nodiscard]] bool result_set_open(ResultSet **out, Remote *remote, Error *err);

RowSource result_set_get_row_source(ResultSet *result_set);

/* Accepts nullptr. */
void result_set_free(ResultSet *result_set);

#endif
