/* confirmation_binding.h: binds a confirmation to the reply that it answers.
 *
 * A reply that rejects a write, or reports conflicts, is recorded in the data directory as hashes.
 * If the same request is then confirmed, in any process, or its caller confirms another request of
 * that tool, the write pipeline receives those hashes, and fails with ERR_IMPACT_CHANGED unless
 * they still match. */
#ifndef DISPATCH_CONFIRMATION_BINDING_H
#define DISPATCH_CONFIRMATION_BINDING_H

#include "dispatch/arguments.h"
#include "dispatch/call.h"

typedef struct {
    int64_t rejected_ms; /* An ERR_IMPACT_CHANGED reply does not advance it. */
    uint64_t request_hash;
    PublicId preview_id; /* Empty if the reply had no reproducible impact. */
    ConflictFingerprints conflicts;
} RejectionRecord;

typedef struct {
    const char *path;
    int64_t lifetime_ms;
    bool matches_any_request; /* It holds the caller's last rejection by this tool. */
} RecordPath;

/* Set the first four members, and zero the others. */
typedef struct {
    const Call *call;
    const Tool *tool;
    const Arguments *arguments;
    bool accepts_confirmation; /* `confirmDestructive` can approve this call. */

    bool is_nondeterministic; /* See binding_needs_second_run(). */
    uint64_t request_hash;
    RecordPath paths[6]; /* The records of this request, most specific first. */
    size_t path_count;
    bool has_record;
    RejectionRecord record;
} ConfirmationBinding;

/* Call it before the tool runs. If the call confirms a recorded reply, sets
 * req->reported_preview_id and req->reported_conflicts, which point into `binding`. Accesses no
 * file for any other call. */
void binding_load(ConfirmationBinding *binding, Request *req);

/* True if the tool's failure with `code` may be due to random() in its SQL. The caller then runs
 * the tool again, and sets binding->is_nondeterministic if the two impacts differ. No reply could
 * match the next run of such SQL, so its next confirmation is not bound. */
bool binding_needs_second_run(const ConfirmationBinding *binding, const Request *req,
                              ErrorCode code);

/* Call it after the tool has finished with `code`. Records a rejection, or deletes the record of a
 * committed request. Adds a warning to `req` if a record cannot be written. */
void binding_update(ConfirmationBinding *binding, Request *req, ErrorCode code);

#endif
