/* result_comparison.h: compare the merged rows with the result of replaying the branch on ours.
 *
 * A cell is nondeterministic if replaying the branch on its own base does not reproduce it, as with
 * random() or the current time. For such a cell, the check is only that the replay wrote it.
 * Checked by: tests/test_replay.c. */
#ifndef MERGE_RESULT_COMPARISON_H
#define MERGE_RESULT_COMPARISON_H

#include "merge/merge.h"

/* A state, and the keys in which it may differ from the state that it is derived from. */
typedef struct {
    sqlite3 *db;
    const TouchedKeys *changes;
} DerivedState;

/* Initialize `ours`, `merged`, `replayed` and `filter`; free with result_comparison_free(). */
typedef struct {
    sqlite3 *ours;
    DerivedState merged, replayed; /* Both are derived from `ours`. */
    const TableFilter *filter;

    NumberMap nondeterministic; /* Hashes of cells, and of columns for unmatched rows. */
    bool has_replay_writes;
    NumberMap replay_writes; /* Hashes of the rows and cells that the replay wrote. */
} ResultComparison;

/* Replaces the conflicts in `report` with the rows and definitions that differ between
 * `comparison->merged` and `comparison->replayed`. A difference is not a failure. */
[[nodiscard]] bool result_comparison_run(ResultComparison *comparison, MergeReport *report,
                                         Error *err);

/* Adds to `comparison->nondeterministic` each cell that differs between `branch` and `replayed`, a
 * replay of the branch on its base. */
[[nodiscard]] bool result_comparison_add_sample(ResultComparison *comparison, DerivedState branch,
                                                DerivedState replayed, Error *err);

/* `on_base` and `on_ours` are replays with the same clock and random numbers. Adds a conflict to
 * `report` for each nondeterministic cell that still differs, because it depends on a change in
 * ours. */
[[nodiscard]] bool result_comparison_find_stale_cells(ResultComparison *comparison,
                                                      MergeReport *report, DerivedState on_base,
                                                      DerivedState on_ours, Error *err);

void result_comparison_free(ResultComparison *comparison);

#endif
