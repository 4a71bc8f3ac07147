/* replay.h: re-execute the operations of a branch on another state. */
#ifndef OPERATION_REPLAY_H
#define OPERATION_REPLAY_H

#include "replay_record.h"
#include "state_changes.h"

#include "merge/merge.h"

/* An operation that has no script, such as an import, is replayed as a merge of its rows. */
typedef struct {
    PublicId operation;         /* Empty if no operation made this step. */
    RecordedScript script;      /* `script.sql` is null if the step has no script. */
    bool has_unrecorded_script; /* The operation's SQL was not recorded, or cannot be replayed. */
    StateId from, to;
} ReplayStep;

/* Zero-initialize it; free with replay_free(). */
typedef struct {
    Store *store;
    Arena arena;
    LIST(ReplayStep) steps;
} Replay;

/* Loads the steps from `base` to `head`, omitting each undone operation and its undo. `replay`
 * borrows `store`. */
[[nodiscard]] bool replay_load(Replay *replay, Store *store, StateId base, StateId head,
                               Error *err);

typedef struct {
    OpenState origin; /* The state that `db` starts from. */
    sqlite3 *db;      /* In a transaction, with its writes tracked in `touched`. */
    TouchedKeys *touched;
    Resolution resolution; /* For the steps that have no script. */
} ReplayTarget;

/* Executes each step on `target->db`. If SQLite or the safety checks reject a step, adds the cause
 * to `report` and fails with ERR_CONFLICT. */
[[nodiscard]] bool replay_run(const Replay *replay, const ReplayTarget *target, MergeReport *report,
                              Error *err);

/* Returns true if the SQL or parameters of a script contain a decimal number that is a key of
 * `numbers`. */
bool replay_has_literal(const Replay *replay, const NumberMap *numbers);

/* Appends the scripts to `out` in the format of replay_record.h. Appends nothing if a step has no
 * script. */
void replay_pack_scripts(Buffer *out, const Replay *replay);

void replay_free(Replay *replay);

#endif
