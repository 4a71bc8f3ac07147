/* compatibility_check.h: rejects a write that evaluates an index, default, CHECK, generated column
 * or trigger differently in the linked SQLite than in the application's. */
#ifndef OPERATION_COMPATIBILITY_CHECK_H
#define OPERATION_COMPATIBILITY_CHECK_H

#include "write_context.h"

/* Applies context->edit to `after`, and leaves context->touched sorted and coalesced. */
typedef bool ApplyFunction(WriteContext *context, sqlite3 *before, sqlite3 *after, Error *err);

/* Calls `apply` once, and checks what it evaluated. Marks the edit as destructive if it adds syntax
 * that the application's SQLite lacks. On failure the caller rolls back. */
[[nodiscard]] bool compatibility_check_edit(ApplyFunction *apply, WriteContext *context,
                                            sqlite3 *before, sqlite3 *after, Error *err);

#endif
