/* State files are removed first, to free space for the catalog's WAL. Rows are then deleted in
 * transactions that are small enough to fit. A crash leaves a valid catalog, in which only states
 * that were to be deleted can lack their file. */
#include "prune_in_place.h"

#include "catalog.h"
#include "lineage.h"
#include "space_reserve.h"
#include "state_file.h"
#include "state_record.h"
#include "store_private.h"

#include "base/platform.h"

#include <stdlib.h>

constexpr size_t MAX_ROWS_PER_TRANSACTION = 1024;

/* Returns the number of states that it added to `retained_states`. */
static size_t retain_ancestors(NumberMap *retained_states, const StateIndex *index)
{
    size_t added_count = 0;
    for (size_t i = index->records.count; i-- > 0;) {
        const StateInfo *info = &index->records.items[i].info;
        if (!info->parent || !number_map_get(retained_states, (uint64_t)info->id))
            continue;
        int64_t *is_retained = number_map_get_or_insert(retained_states, (uint64_t)info->parent);
        added_count += !*is_retained;
        *is_retained = true;
    }
    return added_count;
}

/* Without its head, main continues from its newest retained state. Sets *out to true if that state
 * belongs to a database that was since replaced, which the next capture could not detect again. */
static bool is_head_required(bool *out, Store *store, const NumberMap *retained_states, Error *err)
{
    *out = false;
    for (size_t i = store->index.records.count; i-- > 0;) {
        const StateInfo *info = &store->index.records.items[i].info;
        if (info->branch == BRANCH_MAIN && number_map_get(retained_states, (uint64_t)info->id))
            return history_was_replaced_since(out, store, info->id, err);
    }
    return true;
}

static bool select_retained_states(NumberMap *out, size_t *ancestor_count, Store *store,
                                   const PruneBoundary *boundary, bool may_delete_head, Error *err)
{
    bool must_retain_head = !may_delete_head;
    if (!prune_list_retained_states(out, store, boundary, err))
        return false;
    *ancestor_count = retain_ancestors(out, &store->index);
    if (may_delete_head && !is_head_required(&must_retain_head, store, out, err))
        return false;
    if (must_retain_head && state_get_main_head(store)) {
        *number_map_get_or_insert(out, (uint64_t)state_get_main_head(store)) = true;
        *ancestor_count += retain_ancestors(out, &store->index);
    }
    return true;
}

/* Appends the ids of the other states to *out, newest first, so that no state is deleted before its
 * children. */
static void remove_files_of_other_states(OperationIds *out, Store *store,
                                         const NumberMap *retained_states)
{
    Arena arena = {};
    for (size_t i = store->index.records.count; i-- > 0;) {
        const StateRecord *record = &store->index.records.items[i];
        if (number_map_get(retained_states, (uint64_t)record->info.id))
            continue;
        LIST_PUSH(*out, record->info.id);
        store->is_verified = false;
        if (record->file_tag)
            platform_remove(state_file_get_path(&arena, store, record));
    }
    arena_free(&arena);
}

/* Runs `sql` for each of `ids`, and reduces the size of the transactions until they fit. */
static bool delete_rows(Store *store, const PruneBoundary *boundary, const char *sql,
                        const OperationIds *ids, Error *err)
{
    size_t batch_size = MAX_ROWS_PER_TRANSACTION;
    for (size_t start = 0; start < ids->count;) {
        size_t end = MIN_OF(start + batch_size, ids->count);
        (void)store_checkpoint(store, &(Error){}); /* If it fails, the WAL may still have space. */
        bool ok = store_begin_transaction(store, COMMIT_DURABLE, err);
        for (size_t i = start; ok && i < end; i++)
            ok = catalog_run(nullptr, store, err, sql, "i", ids->items[i]);
        if (store_end_transaction(store, ok && prune_save_boundary(store, boundary, err), err))
            start = end;
        else if (end - start > 1 && err->code == ERR_SNAPSHOT_FAILED)
            batch_size = (end - start) / 2;
        else
            return false;
    }
    return true;
}

static bool delete_selected_rows(Store *store, const PruneBoundary *boundary,
                                 const char *select_sql, const char *delete_sql, Error *err)
{
    sqlite3_stmt *rows;
    OperationIds ids = {};
    bool ok = catalog_query(&rows, store, err, select_sql, "") &&
              catalog_read_ids(&ids, store, rows, err) &&
              delete_rows(store, boundary, delete_sql, &ids, err);
    free(ids.items);
    return ok;
}

static bool relink_states(Store *store, const NumberMap *retained_states, Error *err)
{
    bool ok = store_begin_transaction(store, COMMIT_DURABLE, err) &&
              lineage_prune(store, retained_states, err);
    return store_end_transaction(store, ok, err);
}

bool prune_in_place(size_t *ancestor_count, Store *store, const PruneBoundary *boundary,
                    bool may_delete_head, Error *err)
{
    NumberMap retained_states = {};
    OperationIds deleted_states = {};
    bool ok = state_load_records(store, err) &&
              select_retained_states(&retained_states, ancestor_count, store, boundary,
                                     may_delete_head, err);
    if (ok) {
        space_reserve_release(store);
        remove_files_of_other_states(&deleted_states, store, &retained_states);
        /* After a checkpoint, no failed commit remains in the WAL that could reference a file. */
        if (store_checkpoint(store, &(Error){}))
            state_file_remove_unreferenced(store);
    }
    /* Secure deletion would write every freed page to the WAL. */
    ok = ok && catalog_exec(store, "PRAGMA secure_delete=OFF", err) &&
         relink_states(store, &retained_states, err) &&
         delete_rows(store, boundary, "DELETE FROM operation WHERE id = ?", &boundary->operations,
                     err) &&
         delete_selected_rows(store, boundary,
                              "SELECT id FROM operation_details EXCEPT SELECT id FROM operation",
                              "DELETE FROM operation_details WHERE id = ?", err) &&
         delete_rows(store, boundary, "DELETE FROM state WHERE id = ?", &deleted_states, err) &&
         delete_selected_rows(store, boundary, "SELECT id " FROM_ORPHANED_CHUNKS,
                              "DELETE FROM chunk WHERE id = ?", err);
    free(deleted_states.items);
    number_map_free(&retained_states);
    return catalog_exec(store, "PRAGMA secure_delete=ON", ok ? err : &(Error){}) && ok;
}
