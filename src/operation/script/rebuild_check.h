/* rebuild_check.h: prevents a table rebuild from deleting or orphaning child rows. */
#ifndef OPERATION_SCRIPT_REBUILD_CHECK_H
#define OPERATION_SCRIPT_REBUILD_CHECK_H

#include "base/error.h"

#include <sqlite3.h>

/* Call it just before a script drops a `table` that it replaces, with foreign keys enforced. Fails
 * with ERR_SQL_BLOCKED if rows of another table refer to `table`: the drop would fail, or would
 * cascade without leaving a violation for foreign_key_check to find. */
[[nodiscard]] bool rebuild_check_drop(sqlite3 *db, const char *table, Error *err);

#endif
