/* argument_monitor.h: makes a statement fail when an object of the schema passes an unsupported
 * argument to a function (see function_arguments.h), where SQLite would continue with NULL.
 *
 * Only a function that has an unverified argument in the schema is overridden, so a statement fails
 * exactly when it makes such a call, and any other schema costs one pass over its text. */
#ifndef DB_ARGUMENT_MONITOR_H
#define DB_ARGUMENT_MONITOR_H

#include "sql/expression.h"

#include <sqlite3.h>

typedef struct ArgumentMonitor ArgumentMonitor;

/* Monitors the objects of `db`, and the `new_expressions` that are about to be defined in it. *out
 * is nullptr if none needs it. Otherwise `db` owns *out, and must be closed after this write, also
 * after a failure, because SQLite cannot remove the override of a built-in function. */
[[nodiscard]] bool argument_monitor_start(ArgumentMonitor **out, sqlite3 *db,
                                          const SchemaExpressionList *new_expressions, Error *err);

/* Fails with UNSUPPORTED_SCHEMA if a call was rejected. Later calls are not checked. `monitor` may
 * be nullptr. */
[[nodiscard]] bool argument_monitor_stop(ArgumentMonitor *monitor, Error *err);

#endif
