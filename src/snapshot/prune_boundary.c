#include "prune_boundary.h"

#include "catalog.h"
#include "state_index.h"
#include "store_private.h"

#include "base/platform.h"

/* `needed` has the branches that are in use, and the discarded ones that they were forked from.
 * Their merge bases depend on which of their merges are in effect (effect.h), so `pinned` has those
 * merges, every later restore, and the undos of pinned operations. */
#define WITH_PINNED_OPERATIONS                                                         \
    "WITH RECURSIVE needed(id) AS (SELECT id FROM branch WHERE NOT is_discarded UNION" \
    " SELECT forked_from FROM branch JOIN needed USING (id) WHERE forked_from > 0),"   \
    " merges(id) AS (SELECT id FROM operation WHERE merged_branch > 0"                 \
    " AND merged_branch IN needed),"                                                   \
    " restores(id) AS (SELECT id FROM operation INDEXED BY restore"                    \
    " WHERE tool = 'restore_snapshot' AND id > (SELECT min(id) FROM merges)),"         \
    " pinned(id) AS (SELECT id FROM merges UNION SELECT id FROM restores UNION"        \
    " SELECT operation.id FROM pinned JOIN operation ON undoes = pinned.id WHERE undoes > 0)"

#define IS_PRUNABLE "+branch NOT IN needed AND id NOT IN pinned"

bool prune_policy_deletes_all(const PrunePolicy *policy)
{
    return policy->max_age_ms == 0 && policy->min_operation_count == 0;
}

/* Returns the stored bytes of the states after `id`, excluding the first base. */
static uint64_t get_history_size_after(const StateIndex *index, StateId id)
{
    uint64_t bytes = 0;
    for (size_t i = index->records.count; i > 1 && index->records.items[i - 1].info.id > id; i--) {
        const StateRecord *record = &index->records.items[i - 1];
        const StateInfo *info = &record->info;
        bytes += (uint64_t)info->page_size *
                 (info->parent ? record->stored_page_count : info->page_count);
    }
    return bytes;
}

/* Finds the oldest of the operations that policy->min_operation_count retains. */
static bool find_first_retained(int64_t *out, Store *store, const PrunePolicy *policy, Error *err)
{
    return catalog_run(
        out, store, err,
        "SELECT min(id) FROM (SELECT 9223372036854775807 AS id UNION ALL"
        " SELECT * FROM (SELECT id FROM operation ORDER BY id DESC LIMIT ?1) UNION ALL"
        " SELECT * FROM (SELECT id FROM operation WHERE +branch = 0 ORDER BY id DESC LIMIT ?1))",
        "i", policy->min_operation_count);
}

static bool should_prune(const PrunePolicy *policy, int64_t age_ms, uint64_t bytes,
                         bool with_grace_period)
{
    if (age_ms < policy->min_age_ms + (with_grace_period ? HOUR_MS : 0))
        return false;
    return age_ms >= policy->max_age_ms + (with_grace_period ? DAY_MS / 2 : 0) ||
           bytes > policy->max_bytes;
}

bool prune_find_boundary(PruneBoundary *out, Store *store, const PrunePolicy *policy, Error *err)
{
    sqlite3_stmt *rows;
    int64_t first_retained;
    uint64_t bytes = get_history_size_after(&store->index, 0);
    *out = (PruneBoundary){};
    bool ok =
        find_first_retained(&first_retained, store, policy, err) &&
        catalog_query(&rows, store, err,
                      WITH_PINNED_OPERATIONS " SELECT id, time_ms, before_state FROM operation"
                                             " WHERE id < ? AND " IS_PRUNABLE " ORDER BY id",
                      "i", first_retained);
    while (ok && catalog_next_row(store, rows, &ok, err)) {
        int64_t age_ms = MAX_OF(0, policy->now_ms - sqlite3_column_int64(rows, 1));
        if (age_ms < policy->max_age_ms && out->operations.count && bytes > policy->max_bytes)
            bytes = get_history_size_after(&store->index, out->last_state);
        if (!should_prune(policy, age_ms, bytes, policy->is_batched && out->operations.count == 0))
            break;
        out->last_operation = sqlite3_column_int64(rows, 0);
        StateId after =
            number_map_get(&store->index.state_by_operation, (uint64_t)out->last_operation);
        out->last_state = MAX_OF(out->last_state, after ? after : sqlite3_column_int64(rows, 2));
        LIST_PUSH(out->operations, out->last_operation);
    }
    /* Forks and diffs capture states without an operation, so those are deleted too. */
    if (prune_policy_deletes_all(policy))
        out->last_state = state_index_get_next_id(&store->index) - 1;
    return ok;
}

/* The effect scan follows a pinned restore to its source, and from there through each fork. */
bool prune_list_retained_states(NumberMap *out, Store *store, const PruneBoundary *boundary,
                                Error *err)
{
    sqlite3_stmt *rows;
    bool ok = catalog_query(
        &rows, store, err,
        WITH_PINNED_OPERATIONS
        ", retained AS (SELECT id, before_state, source_state, merged_branch FROM operation"
        " WHERE NOT (id <= ?1 AND " IS_PRUNABLE ")),"
        " restored(id) AS (SELECT source_state FROM operation WHERE id IN restores UNION"
        " SELECT fork_state FROM restored JOIN state USING (id)"
        " JOIN branch ON branch.id = state.branch)"
        " SELECT before_state FROM retained UNION SELECT id FROM restored"
        " UNION SELECT max(source_state, ~source_state) FROM retained WHERE merged_branch > 0"
        " UNION SELECT fork_state FROM branch WHERE id IN needed"
        " UNION SELECT id FROM state WHERE id > ?2 OR branch IN needed"
        " OR operation IN (SELECT id FROM retained)",
        "ii", boundary->last_operation, boundary->last_state);
    while (ok && catalog_next_row(store, rows, &ok, err))
        if (sqlite3_column_int64(rows, 0))
            *number_map_get_or_insert(out, (uint64_t)sqlite3_column_int64(rows, 0)) = true;
    return ok;
}

bool prune_save_boundary(Store *store, const PruneBoundary *boundary, Error *err)
{
    const StateIndex *index = &store->index;
    return catalog_run(nullptr, store, err,
                       "UPDATE store SET generation = ?1, pruned_state = ?2, pruned_operation = ?3,"
                       " checksum = checksum(?1, ?2, ?3)",
                       "iii", index->generation + 1,
                       MAX_OF(index->pruned_state, boundary->last_state),
                       MAX_OF(index->pruned_operation, boundary->last_operation));
}
