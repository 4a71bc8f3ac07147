/* prune.h: deletes old history. States and operations that a branch needs are never deleted. */
#ifndef SNAPSHOT_PRUNE_H
#define SNAPSHOT_PRUNE_H

#include "base/string_utils.h"
#include "snapshot/store.h"

typedef struct {
    int64_t now_ms;
    int64_t max_age_ms;
    uint64_t max_bytes;          /* The size limit of history, excluding one base. */
    int64_t min_age_ms;          /* Younger operations are retained, even above `max_bytes`. */
    int64_t min_operation_count; /* This many of the newest operations are always retained. */
    /* Pruning rewrites the base. If true, it starts only after a grace period beyond the age
     * limits, so that one pass deletes several operations. */
    bool is_batched;
} PrunePolicy;

/* Limits history to 30 days, and to the larger of 1 GB and twice the database's size. Retains the
 * last day and the newest ten operations. */
PrunePolicy prune_get_default_policy(const Store *store);

/* Deletes everything older than `days`, with no minimum. */
PrunePolicy prune_get_age_policy(int64_t days);

/* Applies `policy`, and sets *deleted_count to the number of operations deleted. Requires the
 * store's lock. */
[[nodiscard]] bool prune_store(int64_t *deleted_count, Store *store, const PrunePolicy *policy,
                               Error *err);

/* Like prune_store(), for an explicit request. It also works on a full disk, and adds a warning for
 * each part of the store that may still hold deleted data. Set `may_delete_head` if the database
 * file is readable, so that the head of main is only a copy of it. */
[[nodiscard]] bool prune_erase(int64_t *deleted_count, Store *store, const PrunePolicy *policy,
                               bool may_delete_head, Warnings *warnings, Error *err);

/* Call it if store_lock() failed with ERR_SNAPSHOT_FAILED, before another attempt. Frees the disk
 * space that is reserved for pruning. Set `may_delete_all` if all history is to be deleted and the
 * database file is readable: store_lock() then removes the state files of a format 1 store without
 * branches, if its migration has no disk space. */
void prune_prepare_for_full_disk(Store *store, bool may_delete_all);

/* True if store_lock() removed the state files, even if it then failed. Reset by store_release().
 */
bool prune_has_removed_state_files(const Store *store);

#endif
