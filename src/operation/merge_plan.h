/* merge_plan.h: the stored states and table filters of an undo or a merge. */
#ifndef OPERATION_MERGE_PLAN_H
#define OPERATION_MERGE_PLAN_H

#include "operation/merging.h"
#include "snapshot/history.h"

/* The changes from `base` to `MergePlan.theirs`, in the tables that `filter` selects. */
typedef struct {
    StateId base;
    TableFilter filter;
} MergePass;

/* Initialize `repo`, `record`, `base` and `theirs`; free with merge_plan_free(). */
typedef struct {
    Repository *repo;
    Operation record; /* The tool name, and the references to other operations. */
    StateId base, theirs;

    /* The last pass starts at `base`. Each other pass covers the tables of an earlier partial
     * merge, and starts at that merge's source state. */
    LIST(MergePass) passes;
    StringVector finished_tables; /* Tables that partial operations have fully applied. */
    Buffer partial_tables; /* For OperationDetails.tables. Empty unless this plan is partial. */
    bool follows_partial_operation;
    NumberMap invalidated_keys; /* See MergeInput. */
    Arena arena;
} MergePlan;

/* Fills the remaining members of `plan`. `partial_operations` lists the partial undos or merges in
 * effect, newest first. Fails with ERR_NOT_FOUND if `tables` contains an unknown name. */
[[nodiscard]] bool merge_plan_load(MergePlan *plan, const OperationIds *partial_operations,
                                   const StringVector *tables, Error *err);

void merge_plan_free(MergePlan *plan);

/* Returns `options` with the `resolution` and `strategy` of `fingerprint`, and no reported
 * conflicts. */
MergeOptions merge_options_from_fingerprint(const MergeOptions *options,
                                            const ConflictFingerprint *fingerprint);

/* Runs `plan` through the write pipeline (merge_edit.c). The caller frees *out, even on failure.
 * out->fingerprints identifies the conflicts of this run; if out->has_new_conflicts is set, it is
 * instead options->reported_conflicts, up to the first that has changed. */
[[nodiscard]] bool merge_plan_run(MergeResult *out, const MergePlan *plan,
                                  const MergeOptions *options, const WriteOptions *write_options,
                                  Error *err);

/* As merge_plan_run(), and on ERR_CONFLICT fills `out->choices` and the hint of `err`
 * (merge_choices.c). */
[[nodiscard]] bool merge_plan_run_with_choices(MergeResult *out, const MergePlan *plan,
                                               const MergeOptions *options,
                                               const WriteOptions *write_options, Error *err);

#endif
