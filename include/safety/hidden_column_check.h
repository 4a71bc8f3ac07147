/* hidden_column_check.h: rejects any query that could reveal the values of a hidden column.
 *
 * The check is conservative: it rejects what it cannot prove safe. Column names and definitions are
 * not hidden. Checked by: tests/test_hidden_columns.c. */
#ifndef SAFETY_HIDDEN_COLUMN_CHECK_H
#define SAFETY_HIDDEN_COLUMN_CHECK_H

#include "config/config.h"

#include "db/schema.h"

/* Fails with SQL_BLOCKED if an entry of `hidden`, the `hide` setting, matches no column of `db`. */
[[nodiscard]] bool hidden_columns_check_entries(sqlite3 *db, Arena *arena, StringSlice hidden,
                                                Error *err);

typedef enum {
    COUNT_VISIBLE,
    COUNT_EXACT_ONLY, /* An estimate derives from the rowids, which are hidden. */
    COUNT_HIDDEN,
} CountVisibility;

/* Sets *out to an array in `arena`, parallel to `schema->objects`, that says which row counts may
 * be reported. Fails as hidden_columns_check_entries() does, or at the deadline. */
[[nodiscard]] bool hidden_columns_get_count_visibility(const CountVisibility **out, sqlite3 *db,
                                                       Arena *arena, const Schema *schema,
                                                       StringSlice hidden, Error *err);

/* Checks `sql` against `hidden`, the entries of the `hide` setting. Fails with SQL_BLOCKED, also if
 * an entry matches no column, or as authorizer_prepare_read() does. The result is valid for `db`
 * until its transaction ends. */
[[nodiscard]] bool hidden_columns_check_query(sqlite3 *db, Arena *arena, StringSlice hidden,
                                              const char *sql, Error *err);

/* Stops checking the SQL that extensions issue on `db` while the query runs. Call it after the
 * query and before freeing the arena, even if hidden_columns_check_query() failed. */
void hidden_columns_end_query(sqlite3 *db);

#endif
