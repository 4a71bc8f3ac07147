/* connection.h: opens SQLite connections, runs localdb's own SQL and converts SQLite's errors.
 *
 * Every connection to a user's data, real or sandboxed, comes from connection_open(), so a preview
 * and an execution have the same settings. Unless noted, a function that takes `err` fails as
 * connection_get_error() does. */
#ifndef DB_CONNECTION_H
#define DB_CONNECTION_H

#include "sql/quote.h"

#include <sqlite3.h>
#include <stdint.h>

typedef enum { ACCESS_READ, ACCESS_WRITE, ACCESS_CREATE } ConnectionMode;

/* The number of virtual machine steps between two checks of the deadline. */
constexpr int CONNECTION_STEPS_PER_CHECK = 4000;

/* Initializes SQLite and libsodium for the process. Call it before any other use of either. */
void connection_init_libraries(void);

/* Opens `path` through the VFS named `vfs`, or through intercept_get_vfs() if that is nullptr. The
 * connection observes the deadline, enforces foreign keys and has the extensions of
 * extension_select_set(). The caller closes *out, which is nullptr after a failure. */
[[nodiscard]] bool connection_open(sqlite3 **out, const char *path, ConnectionMode mode,
                                   const char *vfs, Error *err);

/* A callback for sqlite3_busy_handler(). Retries for up to 5 seconds, or until the deadline. */
int connection_wait_for_lock(void *unused, int attempt_count);

/* Run or prepare trusted SQL. `format` is as for sqlite3_mprintf(): "%w" escapes an identifier and
 * %Q quotes a string. The caller finalizes *out, which is nullptr after a failure. */
[[nodiscard]] bool connection_exec(sqlite3 *db, Error *err, const char *format, ...);
[[nodiscard]] bool connection_prepare(sqlite3_stmt **out, sqlite3 *db, Error *err,
                                      const char *format, ...);

/* Sets *out to the first column of the query's first row, or to 0 if there is no row. */
[[nodiscard]] bool connection_query_integer(int64_t *out, sqlite3 *db, Error *err,
                                            const char *format, ...);

/* Steps `stmt` and returns true if it has a row. Sets *ok to false if the step failed. */
bool connection_next_row(sqlite3_stmt *stmt, bool *ok, Error *err);

/* Returns `column` as a string, and "" for NULL. Valid until `stmt` is stepped or reset. */
const char *connection_get_text(sqlite3_stmt *stmt, int column);

/* Converts the last error of `db` to an error code, a message and a hint. An error with no more
 * specific code is QUERY_ERROR. Always returns false. */
bool connection_get_error(sqlite3 *db, Error *err);

/* Sets NOT_A_DATABASE, with the hint for a corrupt file. Always returns false. */
bool connection_fail_corrupt(Error *err, const char *format, ...) PRINTF_LIKE(2, 3);

/* True if `err` was converted from SQLITE_CORRUPT_INDEX. */
bool connection_is_missing_index_entry(const Error *err);

/* Makes `db` skip the definitions that it cannot parse, for page-level work. Defensive mode still
 * makes sqlite_schema read-only. Close `db` afterwards. */
void connection_ignore_schema_errors(sqlite3 *db);

/* False if the main database has no table called `name`; a view does not count. Runs no SQL. */
bool connection_has_table(sqlite3 *db, const char *name);

/* True if `table` in the main database has `column`. False for a view. */
bool connection_has_column(sqlite3 *db, const char *table, const char *column);

/* Sets `option`, a boolean SQLITE_DBCONFIG_ option. */
void connection_set_option(sqlite3 *db, int option, bool is_enabled);

/* Replaces the main database of `destination` with that of `source`, using the backup API. */
[[nodiscard]] bool connection_copy(sqlite3 *destination, sqlite3 *source, Error *err);

#endif
