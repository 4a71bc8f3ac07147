/* catalog.h: the connection to a store's catalog, its schema and its statement cache.
 *
 * A function that finds corruption fails with ERR_SNAPSHOT_CORRUPT, and clears
 * store->is_verified. Any other failure is ERR_SNAPSHOT_FAILED. */
#ifndef SNAPSHOT_CATALOG_H
#define SNAPSHOT_CATALOG_H

#include "snapshot/history.h"

#include <sqlite3.h>

/* If the catalog does not exist, creates it when `may_create` is true, and otherwise opens an empty
 * one in memory. Leaves store->catalog null on failure. */
[[nodiscard]] bool catalog_open(Store *store, bool may_create, Error *err);

/* Also clears store->index. Accepts a closed catalog. */
void catalog_close(Store *store);

/* Runs SQLite's integrity check, and compares the schema with that of the catalog's format. */
[[nodiscard]] bool catalog_check(Store *store, Error *err);

/* True if the open catalog is in format 1, and so lacks the tables that format 2 added. Never true
 * for a writer. */
bool catalog_is_outdated(const Store *store);

/* Sets store->format_version. */
[[nodiscard]] bool catalog_read_version(Store *store, Error *err);

/* Adds the tables of format 2 to those of format 1. Requires a transaction. */
[[nodiscard]] bool catalog_upgrade_schema(Store *store, Error *err);

/* Fills `err` from the catalog's last SQLite error. Returns false. */
bool catalog_report_error(Store *store, Error *err);

/* Reports that record `id` of `record_type`, such as "branch", is corrupt. Returns false. */
bool catalog_report_corruption(Store *store, const char *record_type, int64_t id, Error *err);

/* Runs `sql`, which may have several statements, without caching it. */
[[nodiscard]] bool catalog_exec(Store *store, const char *sql, Error *err);

/* Prepares and binds `sql`, which must be a string literal, since its address is the cache key.
 * `types` has a letter for each argument: 'i' for an int64_t, 't' for a string or null, 'b' for a
 * pointer to a Buffer or null. Arguments are not copied. *out is borrowed; step it with
 * catalog_next_row(). */
[[nodiscard]] bool catalog_query(sqlite3_stmt **out, Store *store, Error *err, const char *sql,
                                 const char *types, ...);

/* Like catalog_query(), but also runs the statement. Unless `out` is null, sets *out to the first
 * value of the result, or to 0 if there is no row. */
[[nodiscard]] bool catalog_run(int64_t *out, Store *store, Error *err, const char *sql,
                               const char *types, ...);

/* Returns true if `stmt` produced a row. Sets *ok to false on failure, and otherwise to true. */
[[nodiscard]] bool catalog_next_row(Store *store, sqlite3_stmt *stmt, bool *ok, Error *err);

/* Appends `column` of the current row to *out. */
[[nodiscard]] bool catalog_read_blob(Buffer *out, Store *store, sqlite3_stmt *row, int column,
                                     Error *err);

/* Appends the first column of each remaining row to *out. */
[[nodiscard]] bool catalog_read_ids(OperationIds *out, Store *store, sqlite3_stmt *rows,
                                    Error *err);

/* Resets every cached statement. */
void catalog_reset_statements(Store *store);

/* Resets every cached statement, and rolls back the open transaction, if any. */
void catalog_roll_back(Store *store);

/* True if the catalog is open and in a transaction. */
bool catalog_is_in_transaction(const Store *store);

#endif
