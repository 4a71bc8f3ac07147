/* lineage.h: records which states belong to the same database. Every function requires a
 * transaction.
 *
 * Each state continues the database of its predecessor, which is its parent unless the `lineage`
 * table has a row for it. A predecessor of 0 starts a new database. The result of a restore has the
 * restored state as its parent, and so returns to that state's database. */
#ifndef SNAPSHOT_LINEAGE_H
#define SNAPSHOT_LINEAGE_H

#include "base/number_map.h"
#include "snapshot/state.h"

#define DELETE_ORPHANED_LINKS "DELETE FROM lineage WHERE id NOT IN (SELECT id FROM state)"

/* Sets the predecessor of state `id`. */
[[nodiscard]] bool lineage_save_link(Store *store, StateId id, StateId predecessor, Error *err);

/* If the new `state` results from undoing a switch between databases, links it to the database
 * before the switch. */
[[nodiscard]] bool lineage_link_undo(Store *store, const StateInfo *state, Error *err);

/* Relinks the states in `retained_states` whose predecessor or parent is not in that set. Call it
 * after the other states are deleted, and before store->index is reloaded. */
[[nodiscard]] bool lineage_prune(Store *store, const NumberMap *retained_states, Error *err);

/* Infers and saves the links of a format 1 store. */
[[nodiscard]] bool lineage_migrate(Store *store, Error *err);

#endif
