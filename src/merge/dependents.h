/* dependents.h: merge indexes, views and triggers. They hold no user data, so a changed one is
 * dropped before the tables are merged, and recreated afterwards. */
#ifndef MERGE_DEPENDENTS_H
#define MERGE_DEPENDENTS_H

#include "merger.h"

/* The definitions of the result, in creation order. The caller frees `items`. */
typedef LIST(const SchemaObject *) Dependents;

/* Fills *out, and drops from `merger->db` each object that is not in *out or must be recreated. */
[[nodiscard]] bool dependents_plan_and_drop(Dependents *out, Merger *merger, Error *err);

/* Creates each element of `dependents` that is missing from `merger->db`. Fails with ERR_CONFLICT
 * if SQLite rejects a definition. */
[[nodiscard]] bool dependents_create(const Dependents *dependents, Merger *merger, Error *err);

#endif
