/* A merge applies the changes of a branch since its fork, or since its last merge, to its parent.
 */
#include "merge_plan.h"

#include "repository_private.h"
#include "row_lineage.h"

#include <stdlib.h>
#include <string.h>

/* After `renumber` or `keep`, some keys of `branch` identify different rows in its parent. */
static bool load_invalidated_keys(MergePlan *plan, BranchId branch, Error *err)
{
    Store *store = plan->repo->store;
    bool ok = true;
    for (int64_t id = 0;
         ok && (ok = history_find_previous_merge(&id, store, branch, id, err)) && id;)
        ok = row_lineage_load_invalidated_keys(&plan->invalidated_keys, store, id, err);
    return ok;
}

static bool check_strategy(const MergePlan *plan, const MergeOptions *options, Error *err)
{
    return options->strategy != STRATEGY_REPLAY ||
           (options->tables.count == 0 && !plan->follows_partial_operation) ||
           error_set(
               err, ERR_BAD_ARGUMENT, "Nothing was changed. Omit {param:strategy}.",
               "{param:strategy} \"replay\" runs complete operations, so it cannot be used with "
               "{param:tables}, or after a merge that was limited by {param:tables}");
}

bool write_merge(MergeResult *out, Repository *repo, const char *branch_name,
                 const MergeOptions *options, const WriteOptions *write_options, Error *err)
{
    Branch branch;
    StateId base;
    if (strcmp(branch_name, "main") == 0)
        return error_set(err, ERR_BAD_ARGUMENT, "Pass the name of a branch other than main.",
                         "branch 'main' cannot be merged: it has no parent");
    if (!repository_lock_if_stored(repo, err) ||
        !repository_find_branch(&branch, repo, branch_name, err) ||
        !branch_get_merge_target(&out->target, &base, repo->store, &branch, err))
        return false;

    WriteOptions target_options = *write_options;
    target_options.branch = out->target.id == BRANCH_MAIN ? nullptr : out->target.name;
    MergePlan plan = {
        .repo = repo, /* With no new changes, `source` is 0, so this does not supersede the previous
                         merge. */
        .record = {.tool = "merge",
                   .source = base == branch.head ? 0 : branch.head,
                   .merged_branch = branch.id},
        .base = base,
        .theirs = branch.head,
    };
    OperationIds partial_merges = {};
    bool ok =
        branch_list_partial_merges(&partial_merges, repo->store, &branch, out->target.id, err) &&
        merge_plan_load(&plan, &partial_merges, &options->tables, err) &&
        check_strategy(&plan, options, err) &&
        ((base == branch.fork && partial_merges.count == 0) ||
         load_invalidated_keys(&plan, branch.id, err)) &&
        merge_plan_run_with_choices(out, &plan, options, &target_options, err);
    free(partial_merges.items);
    merge_plan_free(&plan);
    return ok;
}
