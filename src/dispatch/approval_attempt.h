/* approval_attempt.h: one attempt to apply an entry of the approval queue.
 *
 * Invariant: the entry stays queued until its change has committed, and commits at most once.
 * Attempts exclude each other with the entry's lock. Each first stores its preview id in the lock
 * file, and a commit records that id in the history, so the next attempt detects a commit whose
 * process was killed before it could remove the entry. */
#ifndef DISPATCH_APPROVAL_ATTEMPT_H
#define DISPATCH_APPROVAL_ATTEMPT_H

#include "dispatch/approval_queue.h"
#include "operation/repository.h"

/* Initialize with {}. */
typedef struct {
    FileLock *lock;
    PendingApproval approval;
    bool is_already_applied;
} ApprovalAttempt;

/* Locks the entry `call->approval_id`. Fails with ERR_DATABASE_BUSY if another process is applying
 * it, and with ERR_NOT_FOUND if it is not pending or has already committed in `repo`. */
[[nodiscard]] bool approval_attempt_begin(ApprovalAttempt *attempt, const char *data_dir,
                                          const Call *call, Repository *repo, Error *err);

/* Takes the call's `code` and `reply_json`. Removes the entry if its change has committed, or
 * stores the reply if its impact needs another review. Does nothing for an attempt that never
 * began. */
void approval_attempt_finish(ApprovalAttempt *attempt, const char *data_dir, ErrorCode code,
                             const char *reply_json);

#endif
