/* row_count.h: counts the rows of a table exactly if that is fast, and estimates them otherwise. */
#ifndef DB_ROW_COUNT_H
#define DB_ROW_COUNT_H

#include "db/schema.h"

typedef struct {
    int64_t count;
    bool is_estimate;
} RowCount;

/* Counts any number of tables within one time budget. */
typedef struct {
    sqlite3 *db;
    const Schema *schema;
    size_t page_size;
    double deadline;
} RowCounter;

/* Starts a budget of `seconds`. Borrows `db` and `schema`. Hold a read transaction on `db` for as
 * long as *out is used. */
[[nodiscard]] bool row_counter_init(RowCounter *out, sqlite3 *db, const Schema *schema,
                                    double seconds, Error *err);

/* `table` must be an ordinary or a virtual table. Fails as connection_get_error() does. */
[[nodiscard]] bool count_rows(RowCount *out, const RowCounter *counter, const SchemaObject *table,
                              Error *err);

#endif
