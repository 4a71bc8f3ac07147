/* row_source.h: a forward-only cursor over the rows of any database engine. */
#ifndef DB_ROW_SOURCE_H
#define DB_ROW_SOURCE_H

#include "db/value.h"

typedef struct {
    /* Advances, and returns true if there is a row. Sets *ok to false on failure. */
    bool (*next_row)(void *context, bool *ok, Error *err);

    /* Valid after the first next_row(). A column name is never nullptr. */
    size_t (*get_column_count)(void *context);
    const char *(*get_column_name)(void *context, size_t column);

    /* *out is valid until the next next_row(). */
    bool (*get_cell)(Value *out, void *context, size_t column, Error *err);
    void *context;
} RowSource;

/* Borrows `stmt`, which the caller resets. */
RowSource row_source_from_statement(sqlite3_stmt *stmt);

#endif
