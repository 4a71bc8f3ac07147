/* prune_boundary.h: selects the operations and states that pruning deletes. Every function requires
 * the lock. */
#ifndef SNAPSHOT_PRUNE_BOUNDARY_H
#define SNAPSHOT_PRUNE_BOUNDARY_H

#include "base/number_map.h"
#include "snapshot/history.h"
#include "snapshot/prune.h"

typedef struct {
    OperationIds operations; /* The operations to delete, oldest first. */
    int64_t last_operation;  /* The last of `operations`, or 0. */
    StateId last_state;      /* All later states are retained. */
} PruneBoundary;

/* True if `policy` deletes history of any age. */
bool prune_policy_deletes_all(const PrunePolicy *policy);

/* The caller frees out->operations.items, even on failure. */
[[nodiscard]] bool prune_find_boundary(PruneBoundary *out, Store *store, const PrunePolicy *policy,
                                       Error *err);

/* Adds to *out the states after `boundary`, and those that a branch or a retained operation
 * references. Call it before any row is deleted. */
[[nodiscard]] bool prune_list_retained_states(NumberMap *out, Store *store,
                                              const PruneBoundary *boundary, Error *err);

/* Records the highest pruned ids, and makes every process reload its index. Requires a transaction.
 */
[[nodiscard]] bool prune_save_boundary(Store *store, const PruneBoundary *boundary, Error *err);

/* The FROM and WHERE clauses that select the chunks of no state. */
#define FROM_ORPHANED_CHUNKS                                                  \
    "FROM chunk WHERE id NOT IN (SELECT chunk.id FROM state CROSS JOIN chunk" \
    " ON chunk.id >= first_chunk AND chunk.id < first_chunk + chunk_count)"

#endif
