/* state_changes.h: the keys and renames that history records between two stored states. */
#ifndef OPERATION_STATE_CHANGES_H
#define OPERATION_STATE_CHANGES_H

#include "diff/touched.h"
#include "snapshot/state.h"

/* A stored state, and an open connection to it. */
typedef struct {
    StateId id;
    sqlite3 *db;
} OpenState;

/* Fills *out, which must be initialized with {}, with the keys and renames of each step from `from`
 * to `to`. If a step recorded no renames, they are inferred from its two states. The caller frees
 * *out. */
[[nodiscard]] bool state_changes_load(TouchedKeys *out, Store *store, OpenState from, OpenState to,
                                      Error *err);

#endif
