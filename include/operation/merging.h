/* merging.h: undo an operation, and merge a branch into its parent. Both use the write pipeline. On
 * a conflict they fail with ERR_CONFLICT and change nothing; see write.h for other error codes. */
#ifndef OPERATION_MERGING_H
#define OPERATION_MERGING_H

#include "merge/merge.h"
#include "operation/conflict_fingerprint.h"
#include "operation/write.h"

typedef enum {
    STRATEGY_CHECKED, /* Write the branch's rows if the result equals a replay. */
    STRATEGY_ROWS,
    STRATEGY_REPLAY,
} MergeStrategy;

typedef struct {
    Resolution resolution;
    MergeStrategy strategy; /* Ignored by an undo, which uses STRATEGY_ROWS. */
    StringVector tables;    /* An empty vector selects every table. */
    /* The conflicts that `resolution` and `strategy` answer. If they have changed, a write fails
     * with ERR_IMPACT_CHANGED. */
    ConflictFingerprints reported_conflicts;
} MergeOptions;

/* Initialize as {.report.max_bytes = ...}. It is filled even on failure; free it with
 * merge_result_free(). */
typedef struct {
    WriteResult outcome;
    MergeReport report;
    /* After ERR_CONFLICT: one JSON object for each set of arguments whose preview succeeded. */
    Buffer choices;
    ConflictFingerprints fingerprints; /* Identifies the conflicts in `report`. */
    bool has_new_conflicts; /* After ERR_IMPACT_CHANGED: `report` and `choices` are filled. */
    Branch target;          /* The branch that was written. */
    PublicId undone_id;     /* For an undo: the operation that it selected. */
} MergeResult;

/* Returns the id of the newest operation of `branch` (null for main), or an empty id if there is
 * none or history cannot be read. Holds the lock of an existing store until the call ends. */
PublicId write_get_newest_operation_id(Repository *repo, const char *branch);

/* Undoes `operation_id` or, if that is null, the newest operation of `write_options->branch`. Fails
 * with ERR_NOT_FOUND if the operation does not exist, or is on another or a discarded branch, and
 * with ERR_CONFLICT if it is already undone or its result is unknown. */
[[nodiscard]] bool write_undo(MergeResult *out, Repository *repo, const char *operation_id,
                              const MergeOptions *options, const WriteOptions *write_options,
                              Error *err);

/* Merges `branch_name` into its parent; `write_options->branch` is ignored. Fails with
 * ERR_NOT_FOUND for an unknown branch or table, and with ERR_BAD_ARGUMENT for "main" or for
 * STRATEGY_REPLAY in a partial merge. */
[[nodiscard]] bool write_merge(MergeResult *out, Repository *repo, const char *branch_name,
                               const MergeOptions *options, const WriteOptions *write_options,
                               Error *err);

void merge_result_free(MergeResult *result);

#endif
