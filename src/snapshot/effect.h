/* effect.h: determines which operations are in effect.
 *
 * Only a later undo or restore cancels an operation, and only while it is in effect itself. One
 * scan of the undos and restores, newest first, therefore decides every operation. The scan
 * maintains an upper bound: the newest state that the branch still descends from. A restore in
 * effect lowers the bound to its source, which may be on another branch; the scan then follows
 * that branch back to its fork. */
#ifndef SNAPSHOT_EFFECT_H
#define SNAPSHOT_EFFECT_H

#include "base/number_map.h"
#include "snapshot/history.h"

typedef struct {
    Store *store;
    OperationIds pending; /* The undos and restores not yet applied, oldest first. */
    StateId upper_bound;
    BranchId branch;     /* The branch of `upper_bound`. */
    StateId fork;        /* The fork of `branch`; 0 for main, and until `upper_bound` changes. */
    NumberMap undone_by; /* Maps an operation to the newest full undo of it that is in effect. */
} EffectScan;

/* Prepares to check the operations of `branch` with ids from `oldest_id`, as of its state
 * `upper_bound` (INT64_MAX for its head). The caller closes `scan`, even on failure. */
[[nodiscard]] bool effect_scan_open(EffectScan *scan, Store *store, BranchId branch,
                                    StateId upper_bound, int64_t oldest_id, Error *err);

/* Successive calls must pass each `operation` in descending order of id. */
[[nodiscard]] bool effect_scan_check(bool *is_in_effect, EffectScan *scan,
                                     const Operation *operation, Error *err);

void effect_scan_close(EffectScan *scan);

#endif
