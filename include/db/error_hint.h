/* error_hint.h: adds a hint to SQLite's "no such ..." and foreign key errors. */
#ifndef DB_ERROR_HINT_H
#define DB_ERROR_HINT_H

#include "base/error.h"

#include <sqlite3.h>
#include <stddef.h>

/* Call it after connection_get_error() for the statement `sql`, which need not be NUL-terminated.
 * For an unknown table or column, the hint suggests similar names. For a missing function,
 * collation or module, the message names the object that needs it. Other errors are unchanged.
 * Reads the schema, so an authorizer must allow `PRAGMA table_xinfo`. Always returns false. */
bool error_hint_add(sqlite3 *db, const char *sql, size_t length, Error *err);

#endif
