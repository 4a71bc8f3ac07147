/* record.h: records a write in the store. Every function requires the store's lock.
 *
 * A write to the database file takes two catalog commits: the operation before the database's
 * commit, synced, and the resulting state after it, not synced. A crash between them leaves an
 * operation without a state, which the next capture deletes or leaves as uncertain. */
#ifndef OPERATION_RECORD_H
#define OPERATION_RECORD_H

#include "write_context.h"

/* Durably adds the operation to history, with `before` as its snapshot. */
[[nodiscard]] bool record_before_commit(WriteContext *context, StateId before, Error *err);

/* Deletes the operation, whose commit is known to have failed. Only logs its own failure. */
void record_delete_uncommitted(WriteContext *context);

/* Sets the hint of `err` for a failed commit whose result is unknown. Returns false. */
bool record_report_unknown_commit(Error *err);

/* Adds the resulting state; see state_add() for the parameters. The database has committed, so a
 * failure only adds a warning and returns false; history then lists the operation as uncertain. */
bool record_after_commit(WriteContext *context, StateId parent, PageSource *pages,
                         const PageList *candidates, bool is_wal);

/* Adds the operation and its resulting state, and advances branch->head, in one durable commit. */
[[nodiscard]] bool record_on_branch(WriteContext *context, Branch *branch, StateId parent,
                                    PageSource *pages, const PageList *candidates, Error *err);

#endif
