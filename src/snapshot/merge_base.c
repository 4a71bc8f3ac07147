/* Finds the target of a branch's merge, and the changes that the target already has. */
#include "catalog.h"
#include "effect.h"

#include "snapshot/branch.h"

#include <stdlib.h>

/* Sets *source to that of the last full merge of `branch` that is in effect on `target` as of its
 * state `upper_bound`, or to 0. Appends the later partial merges in effect to `partial_merges`,
 * unless that is null. */
static bool find_last_merge(StateId *source, OperationIds *partial_merges, Store *store,
                            BranchId branch, BranchId target, StateId upper_bound, Error *err)
{
    sqlite3_stmt *rows;
    OperationIds merges = {};
    EffectScan scan = {};
    *source = 0;
    bool ok = catalog_query(&rows, store, err,
                            "SELECT id FROM operation WHERE merged_branch = ? AND"
                            " merged_branch > 0 AND +branch = ? ORDER BY id",
                            "ii", branch, target) &&
              catalog_read_ids(&merges, store, rows, err) &&
              (!merges.count ||
               effect_scan_open(&scan, store, target, upper_bound, merges.items[0], err));
    for (size_t i = merges.count; ok && !*source && i > 0; i--) {
        Operation merge;
        bool is_in_effect;
        ok = history_get(&merge, nullptr, store, merges.items[i - 1], err) &&
             effect_scan_check(&is_in_effect, &scan, &merge, err);
        if (!ok || !is_in_effect || !merge.source)
            continue;
        if (!merge.is_partial)
            *source = merge.source;
        else if (partial_merges)
            LIST_PUSH(*partial_merges, merge.id);
    }
    effect_scan_close(&scan);
    free(merges.items);
    return ok;
}

bool branch_list_partial_merges(OperationIds *out, Store *store, const Branch *branch,
                                BranchId target, Error *err)
{
    StateId source;
    out->count = 0;
    return find_last_merge(&source, out, store, branch->id, target, INT64_MAX, err);
}

/* Sets *base to the newest state of `branch` whose changes `target` already has. Only discarded
 * branches lie between the two. Changes merged into such a branch count only if it was merged into
 * `target` afterwards. */
/* NOLINTNEXTLINE(misc-no-recursion): one level for each discarded branch. */
static bool find_merge_base(StateId *base, Store *store, const Branch *branch, BranchId target,
                            Error *err)
{
    Branch discarded_parent;
    StateId parent_base = INT64_MAX;
    bool ok = find_last_merge(base, nullptr, store, branch->id, target, INT64_MAX, err);
    if (ok && !*base && branch->forked_from != target)
        ok = branch_get(&discarded_parent, store, branch->forked_from, err) &&
             find_merge_base(&parent_base, store, &discarded_parent, target, err) &&
             find_last_merge(base, nullptr, store, branch->id, discarded_parent.id, parent_base,
                             err);
    if (!*base)
        *base = MIN_OF(branch->fork, parent_base);
    return ok;
}

bool branch_get_merge_target(Branch *target, StateId *base, Store *store, const Branch *branch,
                             Error *err)
{
    *target = *branch;
    do {
        if (!branch_get(target, store, target->forked_from, err))
            return false;
    } while (target->is_discarded);
    return find_merge_base(base, store, branch, target->id, err);
}
