#include "effect.h"

#include "catalog.h"

#include "snapshot/branch.h"
#include "snapshot/state.h"

#include <stdlib.h>

bool effect_scan_open(EffectScan *scan, Store *store, BranchId branch, StateId upper_bound,
                      int64_t oldest_id, Error *err)
{
    sqlite3_stmt *rows;
    *scan = (EffectScan){.store = store, .branch = branch, .upper_bound = upper_bound};
    return catalog_query(
               &rows, store, err,
               "SELECT id FROM operation INDEXED BY undo WHERE undoes >= ?1 AND undoes > 0"
               " UNION ALL SELECT id FROM operation INDEXED BY restore"
               " WHERE tool = 'restore_snapshot' AND id > ?1"
               " AND branch IN (SELECT 0 UNION SELECT id FROM branch) ORDER BY 1",
               "i", oldest_id) &&
           catalog_read_ids(&scan->pending, store, rows, err);
}

void effect_scan_close(EffectScan *scan)
{
    free(scan->pending.items);
    number_map_free(&scan->undone_by);
}

/* If `state` was pruned, so were the operations that led to it. */
static bool set_upper_bound(EffectScan *scan, StateId state, Error *err)
{
    const StateInfo *info = state_get_info(scan->store, state);
    Branch branch;
    if (!branch_get(&branch, scan->store, info ? info->branch : BRANCH_MAIN, err))
        return false;
    scan->upper_bound = info ? state : 0;
    scan->branch = branch.id;
    scan->fork = branch.fork;
    return true;
}

/* Every undo and restore that is newer than `operation` must have been applied. */
static bool evaluate_operation(bool *is_in_effect, EffectScan *scan, const Operation *operation,
                               Error *err)
{
    *is_in_effect = false;
    if (!operation->after)
        return true;
    while (operation->after <= scan->fork)
        if (!set_upper_bound(scan, scan->fork, err))
            return false;
    *is_in_effect = operation->branch == scan->branch && operation->after <= scan->upper_bound &&
                    !number_map_get(&scan->undone_by, (uint64_t)operation->id);
    return true;
}

static bool apply_undo_or_restore(EffectScan *scan, int64_t id, Error *err)
{
    Operation operation;
    bool is_in_effect;
    if (!history_get(&operation, nullptr, scan->store, id, err) ||
        !evaluate_operation(&is_in_effect, scan, &operation, err))
        return false;
    if (!is_in_effect || operation.is_partial)
        return true;
    if (!operation.undoes)
        return set_upper_bound(scan, operation.source, err);
    int64_t *undo_id = number_map_get_or_insert(&scan->undone_by, (uint64_t)operation.undoes);
    *undo_id = MAX_OF(*undo_id, id);
    return true;
}

bool effect_scan_check(bool *is_in_effect, EffectScan *scan, const Operation *operation, Error *err)
{
    OperationIds *pending = &scan->pending;
    *is_in_effect = false;
    while (pending->count && pending->items[pending->count - 1] > operation->id)
        if (!apply_undo_or_restore(scan, pending->items[--pending->count], err))
            return false;
    return evaluate_operation(is_in_effect, scan, operation, err);
}

/* Sets *undo_id to the newest full undo in effect that reverts operation `id`, or to 0. */
static bool scan_to_operation(bool *is_in_effect, int64_t *undo_id, Store *store, int64_t id,
                              Error *err)
{
    Operation operation;
    EffectScan scan = {};
    *is_in_effect = false;
    bool ok = history_get(&operation, nullptr, store, id, err) &&
              effect_scan_open(&scan, store, operation.branch, INT64_MAX, id, err) &&
              effect_scan_check(is_in_effect, &scan, &operation, err);
    *undo_id = ok && id ? number_map_get(&scan.undone_by, (uint64_t)id) : 0;
    effect_scan_close(&scan);
    return ok;
}

bool history_is_in_effect(bool *out, Store *store, int64_t id, Error *err)
{
    int64_t undo_id;
    return scan_to_operation(out, &undo_id, store, id, err);
}

bool history_find_undo(int64_t *out, Store *store, int64_t id, Error *err)
{
    bool is_in_effect;
    /* Most operations were never undone, and need no scan. */
    return catalog_run(out, store, err, "SELECT id FROM operation WHERE undoes = ? AND undoes > 0",
                       "i", id) &&
           (!*out || scan_to_operation(&is_in_effect, out, store, id, err));
}

bool history_list_partial_undos(OperationIds *out, Store *store, int64_t id, Error *err)
{
    sqlite3_stmt *rows;
    OperationIds candidates = {};
    EffectScan scan = {};
    out->count = 0;
    bool ok = catalog_query(&rows, store, err,
                            "SELECT id FROM operation WHERE undoes = ? AND undoes > 0"
                            " AND source_state < 0 ORDER BY id DESC",
                            "i", id) &&
              catalog_read_ids(&candidates, store, rows, err);
    for (size_t i = 0; ok && i < candidates.count; i++) {
        Operation undo;
        bool is_in_effect;
        ok = history_get(&undo, nullptr, store, candidates.items[i], err) &&
             (i > 0 || effect_scan_open(&scan, store, undo.branch, INT64_MAX, id, err)) &&
             effect_scan_check(&is_in_effect, &scan, &undo, err);
        if (ok && is_in_effect)
            LIST_PUSH(*out, undo.id);
    }
    effect_scan_close(&scan);
    free(candidates.items);
    return ok;
}
