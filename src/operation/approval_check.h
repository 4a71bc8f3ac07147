/* approval_check.h: enforces the approval and the preview ids in WriteOptions on a measured change.
 */
#ifndef OPERATION_APPROVAL_CHECK_H
#define OPERATION_APPROVAL_CHECK_H

#include "operation/write.h"

/* Sets result->preview_id from result->impact and `request`, the bytes that identify the change,
 * such as its SQL and parameters. */
void approval_assign_preview_id(WriteResult *result, const Repository *repo,
                                const WriteOptions *options, const Buffer *request);

/* For a restore: records in result->preview_id the newest operation of the restored branch, and
 * options->discards_later_writes. With that option, approval_enforce() accepts a preview id whose
 * impact differs if no operation has followed it. */
void approval_mark_restore(WriteResult *result, const WriteOptions *options, int64_t operation_id);

/* True if a change with this `is_destructive` needs an approval that `options` lacks. */
bool approval_is_missing(const Repository *repo, const WriteOptions *options, bool is_destructive);

/* Fails with ERR_NOT_FOUND if a preview id in `options` is malformed, ERR_IMPACT_CHANGED if it does
 * not match `result`, and ERR_CONFIRMATION_REQUIRED if an approval is missing. `action` is the
 * subject of that message, such as "This undo". */
[[nodiscard]] bool approval_enforce(const WriteResult *result, const Repository *repo,
                                    const WriteOptions *options, const char *action, Error *err);

/* Fails with ERR_IMPACT_CHANGED if options->preview_id was already executed. Requires the store's
 * lock. */
[[nodiscard]] bool approval_check_preview_unused(Repository *repo, const WriteOptions *options,
                                                 Error *err);

/* Fails with ERR_NOT_FOUND if another approval has committed the same request since
 * options->approved_preview_id was issued. Requires the store's lock. Not for a restore, whose
 * preview id has no time. */
[[nodiscard]] bool approval_check_not_superseded(Repository *repo, const WriteOptions *options,
                                                 Error *err);

#endif
