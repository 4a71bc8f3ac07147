/* history_case.h: calls the history functions directly on the store of "a.db". */
#ifndef SUPPORT_HISTORY_CASE_H
#define SUPPORT_HISTORY_CASE_H

#include "support/store_case.h"

#include "snapshot/branch.h"
#include "snapshot/state.h"

/* Fails with the message of the local variable `err` if `call` returns false. */
#define assert_succeeds(call) ((call) ? (void)0 : case_fail_with_error(&err, __FILE__, __LINE__))
[[noreturn]] void case_fail_with_error(const Error *err, const char *file, int line);

/* Locks the store and captures "a.db", which must exist. The caller releases the store. */
Store *case_lock_store(void);

/* Captures "a.db", and returns the state that equals it. Requires the lock. */
StateId case_capture_file(Store *store);

/* Creates a branch at the state `fork` of `parent`. Requires the lock. */
Branch case_add_branch(Store *store, BranchId parent, StateId fork);

/* Records a committed `operation` that changes no page, at the head of its branch. Its `tool` is
 * derived from the fields that are set. `details` may be null. Requires the lock. */
Operation case_add_operation(Store *store, Operation operation, const OperationDetails *details);

/* Returns `ids` joined by spaces, and frees ids->items. */
const char *case_format_ids(OperationIds *ids);

#endif
