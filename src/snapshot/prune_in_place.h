/* prune_in_place.h: pruning for a full disk, which only deletes and rewrites no state. Every
 * function requires the lock. */
#ifndef SNAPSHOT_PRUNE_IN_PLACE_H
#define SNAPSHOT_PRUNE_IN_PLACE_H

#include "prune_boundary.h"

/* Deletes the operations of `boundary`, and every state that is neither retained nor an ancestor of
 * a retained state. Sets *ancestor_count to the number of states that remain only as ancestors.
 * Their data stays in the catalog's free pages until it is vacuumed. */
[[nodiscard]] bool prune_in_place(size_t *ancestor_count, Store *store,
                                  const PruneBoundary *boundary, bool may_delete_head, Error *err);

#endif
