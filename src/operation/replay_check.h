/* replay_check.h: check that a merge of rows equals running the branch after its parent. */
#ifndef OPERATION_REPLAY_CHECK_H
#define OPERATION_REPLAY_CHECK_H

#include "replay.h"

#include "merge/result_comparison.h"
#include "operation/edit.h"
#include "operation/state_connection.h"

typedef struct {
    const Replay *replay;
    const MergeInput *input; /* The input of the merge that was just applied. */
    Diff *their_diff;        /* From the base to theirs. */
    StateId base;
    const EditOrigin *origin;
    DerivedState merged;
    TableFilter filter; /* The tables to compare. */
} ReplayCheck;

/* If `check->merged` differs from a replay of the branch on the parent, adds the differences to
 * `report` and fails with ERR_CONFLICT. The replay runs in a sandbox, and only if the parent has
 * changed a definition or a table that the branch used. */
[[nodiscard]] bool replay_check_run(const ReplayCheck *check, MergeReport *report, Error *err);

#endif
