/* Pruning selects a boundary in history, and retains every state that a later operation or a branch
 * references. A retained state whose parent is deleted is rewritten: the oldest as a new base, the
 * others as differences. It is one catalog transaction, and old base files are removed only after
 * its commit. */
#include "snapshot/prune.h"

#include "base_writer.h"
#include "catalog.h"
#include "details.h"
#include "lineage.h"
#include "prune_boundary.h"
#include "prune_in_place.h"
#include "retained_data.h"
#include "space_reserve.h"
#include "state_file.h"
#include "state_index.h"
#include "state_record.h"
#include "state_write.h"
#include "store_files.h"
#include "store_private.h"

#include "base/deadline.h"
#include "base/paths.h"
#include "base/platform.h"
#include "snapshot/branch.h"

#include <stdlib.h>
#include <string.h>

static uint64_t get_database_size(const StateInfo *state)
{
    return state ? (uint64_t)state->page_size * state->page_count : 0;
}

PrunePolicy prune_get_default_policy(const Store *store)
{
    uint64_t bytes = get_database_size(state_get_info(store, state_get_main_head(store)));
    return (PrunePolicy){
        .now_ms = platform_get_unix_ms(),
        .max_age_ms = 30 * DAY_MS,
        .max_bytes = MAX_OF(UINT64_C(1) << 30, 2 * bytes),
        .min_age_ms = DAY_MS,
        .min_operation_count = 10,
        .is_batched = true,
    };
}

PrunePolicy prune_get_age_policy(int64_t days)
{
    return (PrunePolicy){
        .now_ms = platform_get_unix_ms(), .max_age_ms = days * DAY_MS, .max_bytes = UINT64_MAX};
}

static bool rewrite_as_base(Store *store, StateRecord *record, PageSource *pages, Error *err)
{
    BaseWriter writer;
    bool ok = base_writer_open(&writer, store, err) &&
              base_writer_copy_pages(&writer, pages, UINT64_MAX, err) &&
              base_writer_commit(&writer, store, record, err);
    base_writer_close(&writer, store);
    return ok;
}

static bool rewrite_on_parent(Store *store, StateRecord *record, StateId parent, PageSource *pages,
                              Error *err)
{
    Buffer manifest = {};
    record->info.parent = parent;
    bool ok = state_verify(store, parent, err) &&
              state_store_pages(store, record, &manifest, pages, nullptr, err) &&
              state_save_record(store, record, &manifest, err);
    buffer_free(&manifest);
    return ok;
}

/* `parent` is a retained state before `record`, or null. A corrupt state is left unchanged. */
static bool rewrite_state(Store *store, StateRecord record, const StateInfo *parent, Error *err)
{
    PageSource *pages;
    bool ok = state_open(&pages, store, record.info.id, err);
    bool can_be_parent =
        ok && parent && parent->page_count && parent->page_size == pages->page_size;
    bool is_rewritten = can_be_parent && rewrite_on_parent(store, &record, parent->id, pages, err);
    if (ok && !is_rewritten)
        ok = (!can_be_parent || err->code == ERR_SNAPSHOT_CORRUPT) &&
             rewrite_as_base(store, &record, pages, err);
    state_close(pages);
    return ok || err->code == ERR_SNAPSHOT_CORRUPT;
}

/* Prefers an ancestor, because a merge identifies rows by the common ancestor of two states. */
static const StateInfo *choose_parent(const Store *store, const StateInfo *state,
                                      const NumberMap *retained_states, const StateInfo *previous)
{
    while (state && state->parent < state->id) {
        state = state_get_info(store, state->parent);
        if (state && number_map_get(retained_states, (uint64_t)state->id))
            return state;
    }
    return previous;
}

/* The index still has the old records, and chunks are deleted last, so every state remains readable
 * within this function. */
static bool delete_states(Store *store, const NumberMap *retained_states, Error *err)
{
    const StateInfo *previous = nullptr;
    bool ok = true;
    for (size_t i = 0; ok && i < store->index.records.count; i++) {
        const StateRecord *record = &store->index.records.items[i];
        const StateInfo *info = &record->info;
        if (!number_map_get(retained_states, (uint64_t)info->id)) {
            ok = catalog_run(nullptr, store, err, "DELETE FROM state WHERE id = ?", "i", info->id);
            continue;
        }
        if (info->parent && !number_map_get(retained_states, (uint64_t)info->parent))
            ok = rewrite_state(store, *record,
                               choose_parent(store, info, retained_states, previous), err);
        previous = info;
    }
    return ok && catalog_exec(store, "DELETE " FROM_ORPHANED_CHUNKS, err);
}

static bool delete_to_boundary(Store *store, const PruneBoundary *boundary, bool retains_head,
                               Error *err)
{
    NumberMap retained_states = {};
    if (retains_head && state_get_main_head(store))
        *number_map_get_or_insert(&retained_states, (uint64_t)state_get_main_head(store)) = true;
    bool ok = store_begin_transaction(store, COMMIT_DURABLE, err) &&
              prune_list_retained_states(&retained_states, store, boundary, err);
    for (size_t i = 0; ok && i < boundary->operations.count; i++)
        ok = catalog_run(nullptr, store, err, "DELETE FROM operation WHERE id = ?", "i",
                         boundary->operations.items[i]);
    ok = ok && catalog_exec(store, DELETE_ORPHANED_DETAILS, err) &&
         delete_states(store, &retained_states, err) &&
         lineage_prune(store, &retained_states, err) && prune_save_boundary(store, boundary, err);
    number_map_free(&retained_states);
    ok = store_end_transaction(store, ok, err);
    /* After a failed commit the new files must remain, because the commit may have reached the WAL.
     */
    if (ok)
        state_file_remove_unreferenced(store);
    return ok;
}

/* `name` contains its creation time. A quarantined catalog can hold the only copy of a note or
 * branch, so it does not expire before it has been reported. */
static bool is_quarantine_expired(const Store *store, const char *name, const PrunePolicy *policy)
{
    int64_t created_ms = strtoll(strchr(name, '-') + 1, nullptr, 10);
    return (!store->unreported_quarantine_ms || created_ms < store->unreported_quarantine_ms) &&
           MAX_OF(0, policy->now_ms - created_ms) >= policy->max_age_ms;
}

/* Removes the expired quarantined catalogs and unreadable database copies. */
static void remove_expired_quarantine(const Store *store, const PrunePolicy *policy)
{
    Arena arena = {};
    for (const char **name = store_list_files(&arena, store); *name; name++)
        if (is_quarantined_file(*name) && is_quarantine_expired(store, *name, policy))
            platform_remove(path_join(&arena, store->directory, *name));
    arena_free(&arena);
}

/* Removes the catalog's free pages and WAL frames. Unlike store_checkpoint(), it waits for readers,
 * because deleted data stays on disk until the checkpoint completes. */
static bool compact_catalog(Store *store, Error *err)
{
    int64_t is_blocked;
    return store_checkpoint(store, err) && catalog_exec(store, "VACUUM", err) &&
           catalog_run(&is_blocked, store, err, "PRAGMA wal_checkpoint(TRUNCATE)", "") &&
           (!is_blocked || error_set(err, ERR_DATABASE_BUSY, "", "another process is reading %s",
                                     store->catalog_path)) &&
           store_checkpoint(store, err);
}

bool prune_store(int64_t *deleted_count, Store *store, const PrunePolicy *policy, Error *err)
{
    PruneBoundary boundary;
    remove_expired_quarantine(store, policy);
    space_reserve_create(store);
    deadline_pause();
    bool ok = prune_find_boundary(&boundary, store, policy, err) &&
              (boundary.last_state == 0 ||
               (delete_to_boundary(store, &boundary, true, err) && compact_catalog(store, err)));
    deadline_resume();
    *deleted_count = ok ? (int64_t)boundary.operations.count : 0;
    free(boundary.operations.items);
    return ok;
}

void prune_prepare_for_full_disk(Store *store, bool may_delete_all)
{
    space_reserve_release(store);
    store->may_skip_checkpoint = true;
    store->may_remove_state_files = may_delete_all;
}

bool prune_has_removed_state_files(const Store *store)
{
    return store->has_removed_state_files;
}

typedef struct {
    Store *store;
    PruneBoundary boundary;
    bool may_delete_head;
    bool deletes_all_states;
    bool has_notes;
    Warnings *warnings;
} Erasure;

static bool is_write_failure(const Error *err)
{
    return err->code == ERR_SNAPSHOT_FAILED || err->code == ERR_LIMIT_EXCEEDED ||
           err->code == ERR_UNAVAILABLE || err->code == ERR_BAD_FILE;
}

/* `err` has the reason why states cannot be rewritten. */
static bool delete_without_rewriting(const Erasure *erasure, Error *err)
{
    Error cause = *err;
    size_t ancestor_count;
    if (!prune_in_place(&ancestor_count, erasure->store, &erasure->boundary,
                        erasure->may_delete_head, err))
        return false;
    if (ancestor_count)
        warnings_add(erasure->warnings,
                     "Pruned snapshots (%zu) still hold their data, because retained snapshots "
                     "depend on them and could not be rewritten. Free some disk space and prune "
                     "again, or discard all branches and pass {param:all}. Cause: %s.",
                     ancestor_count, cause.message);
    return true;
}

/* Needs no free space. Returns false, with the catalog open, if it has anything to retain or cannot
 * be removed. */
static bool remove_catalog(const Erasure *erasure)
{
    Store *store = erasure->store;
    Arena arena = {};
    Error ignored;
    if (!erasure->deletes_all_states || erasure->has_notes ||
        store_has_file(store, BASE_FILE_PREFIX))
        return false;
    catalog_close(store);
    bool is_removed = platform_remove(store->catalog_path);
    for (const char **name = store_list_files(&arena, store); is_removed && *name; name++)
        if (file_name_has_prefix(*name, CATALOG_FILE_PREFIX))
            platform_remove(path_join(&arena, store->directory, *name));
    arena_free(&arena);
    return catalog_open(store, false, &ignored) && state_load_records(store, &ignored) &&
           is_removed;
}

static bool erase_to_boundary(const Erasure *erasure, Error *err)
{
    Store *store = erasure->store;
    if (erasure->boundary.last_state &&
        !delete_to_boundary(store, &erasure->boundary, !erasure->deletes_all_states, err) &&
        !(is_write_failure(err) && delete_without_rewriting(erasure, err)))
        return is_write_failure(err) && remove_catalog(erasure);
    state_file_remove_unreferenced(store);
    if (compact_catalog(store, err))
        return true;
    if (is_write_failure(err)) {
        space_reserve_release(store);
        if (compact_catalog(store, err) || remove_catalog(erasure))
            return true;
    }
    warnings_add(erasure->warnings,
                 "The free pages and WAL of the catalog may still hold pruned data, so prune again "
                 "later. Cause: %s.",
                 err->message);
    return store->catalog != nullptr;
}

bool prune_erase(int64_t *deleted_count, Store *store, const PrunePolicy *policy,
                 bool may_delete_head, Warnings *warnings, Error *err)
{
    Erasure erasure = {.store = store, .may_delete_head = may_delete_head, .warnings = warnings};
    Branch branch = {};
    int64_t note_id = 0;
    remove_expired_quarantine(store, policy);
    deadline_pause();
    bool ok = prune_find_boundary(&erasure.boundary, store, policy, err) &&
              branch_get_next_older(&branch, store, 0, err) &&
              catalog_run(&note_id, store, err, "SELECT max(id) FROM note", "");
    erasure.has_notes = note_id != 0;
    erasure.deletes_all_states = may_delete_head && prune_policy_deletes_all(policy) && !branch.id;
    ok = ok && erase_to_boundary(&erasure, err) && retained_data_report(warnings, store, err);
    deadline_resume();
    if (!ok && is_write_failure(err))
        error_set_hint(err, "History may be partly pruned. Check the free space and permissions "
                            "of the data directory, and prune again.");
    *deleted_count = (int64_t)erasure.boundary.operations.count;
    free(erasure.boundary.operations.items);
    return ok;
}
