#include "approval_attempt.h"

#include "base/log.h"
#include "base/string_utils.h"
#include "snapshot/history.h"

/* An operation is recorded before its commit. A capture deletes the record if it never committed.
 */
static bool has_committed(bool *out, Repository *repo, const char *preview_id, Error *err)
{
    Store *store = repository_get_store(repo);
    bool is_recorded;
    StateId head;

    return store_begin_read(store, err) &&
           history_has_preview(&is_recorded, store, preview_id, err) &&
           (!is_recorded || (repository_resolve_state(&head, repo, "main", err) &&
                             history_has_preview(out, store, preview_id, err)));
}

bool approval_attempt_begin(ApprovalAttempt *attempt, const char *data_dir, const Call *call,
                            Repository *repo, Error *err)
{
    PublicId preview_id = {};

    if (!approval_queue_lock(&attempt->lock, data_dir, call->approval_id, err) ||
        !approval_queue_load(&attempt->approval, data_dir, call->approval_id, err))
        return false;
    /* The lock file is not synced, so it may be empty after a power failure. */
    if (!platform_lock_read_metadata(attempt->lock, &preview_id, sizeof preview_id))
        preview_id = attempt->approval.result.preview_id;
    preview_id.string[sizeof preview_id.string - 1] = '\0';
    if (repo && !has_committed(&attempt->is_already_applied, repo, preview_id.string, err))
        return false;
    if (attempt->is_already_applied)
        return error_set(err, ERR_NOT_FOUND, "{Call:history} to see its operation.",
                         "pending change %s has already been applied", call->approval_id);
    string_format(preview_id.string, sizeof preview_id.string, "%s",
                  call->approved_preview_id ? call->approved_preview_id : "");
    platform_lock_write_metadata(attempt->lock, &preview_id, sizeof preview_id);
    return true;
}

void approval_attempt_finish(ApprovalAttempt *attempt, const char *data_dir, ErrorCode code,
                             const char *reply_json)
{
    const PendingApproval *approval = &attempt->approval;
    bool needs_review = code == ERR_IMPACT_CHANGED || code == ERR_CONFIRMATION_REQUIRED;
    Error err;

    if (approval->id && (code == ERR_NONE || attempt->is_already_applied)) {
        approval_queue_remove(attempt->lock, data_dir, approval->id);
    } else {
        if (approval->id && needs_review &&
            !approval_queue_replace_reply(approval, data_dir, reply_json, &err))
            log_write(LOG_WARN, "%s", err.message);
        platform_lock_close(attempt->lock);
    }
    pending_approval_free(&attempt->approval);
}
