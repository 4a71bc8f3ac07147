/* branch.h: named sequences of stored states. Main, the database file itself, has no record. */
#ifndef SNAPSHOT_BRANCH_H
#define SNAPSHOT_BRANCH_H

#include "snapshot/history.h"

constexpr size_t BRANCH_NAME_MAX = 64;

typedef struct {
    BranchId id;
    char name[BRANCH_NAME_MAX + 1];
    BranchId forked_from;
    StateId fork;
    StateId head;
    int64_t created_ms;
    bool is_discarded; /* The states of a discarded branch remain until they are pruned. */
} Branch;

/* Finds the branch `name`, unless it is discarded. Fails with ERR_NOT_FOUND, and suggests similar
 * names in the hint. */
[[nodiscard]] bool branch_find(Branch *out, Store *store, const char *name, Error *err);

/* Reads branch `id`, even if it is discarded. For BRANCH_MAIN, only out->name is set. */
[[nodiscard]] bool branch_get(Branch *out, Store *store, BranchId id, Error *err);

/* Reads the newest branch that is not discarded and has an id less than `below_id` (0 for no
 * bound). out->id is 0 if there is none. */
[[nodiscard]] bool branch_get_next_older(Branch *out, Store *store, BranchId below_id, Error *err);

/* Fails with ERR_BAD_ARGUMENT if `name` is invalid or already in use. */
[[nodiscard]] bool branch_check_new_name(Store *store, const char *name, Error *err);

/* Inserts or updates `branch`, and assigns branch->id if it is 0. Requires a transaction. */
[[nodiscard]] bool branch_save(Store *store, Branch *branch, Error *err);

/* Sets *target to the nearest ancestor of `branch` that is not discarded. Sets *base to the merge
 * base: the source of the last full merge in effect, or else the fork state. */
[[nodiscard]] bool branch_get_merge_target(Branch *target, StateId *base, Store *store,
                                           const Branch *branch, Error *err);

/* Replaces the contents of *out with the partial merges of `branch` into `target` that are in
 * effect and newer than the last full merge in effect, newest first. Each has a nonzero `source`.
 */
[[nodiscard]] bool branch_list_partial_merges(OperationIds *out, Store *store, const Branch *branch,
                                              BranchId target, Error *err);

#endif
