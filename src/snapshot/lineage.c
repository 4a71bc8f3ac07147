#include "lineage.h"

#include "catalog.h"
#include "checksum.h"
#include "replacement.h"
#include "store_private.h"

#include <stdlib.h>

/* A NumberMap of `links` maps a state to its predecessor, with this value instead of 0. */
constexpr StateId NO_PREDECESSOR = -1;

static void set_link(NumberMap *links, StateId id, StateId predecessor)
{
    *number_map_get_or_insert(links, (uint64_t)id) = predecessor ? predecessor : NO_PREDECESSOR;
}

/* Returns 0 if state `id` starts a database, or if its predecessor was lost to corruption. */
static StateId get_predecessor(const NumberMap *links, const Store *store, StateId id)
{
    const StateInfo *info = state_get_info(store, id);
    StateId predecessor = number_map_get(links, (uint64_t)id);
    if (!predecessor && info)
        predecessor = info->parent;
    return predecessor > 0 && predecessor < id ? predecessor : 0;
}

static bool is_same_database(const NumberMap *links, const Store *store, StateId a, StateId b)
{
    while (a && b && a != b) {
        StateId *newer = a > b ? &a : &b;
        *newer = get_predecessor(links, store, *newer);
    }
    return a == b;
}

bool lineage_save_link(Store *store, StateId id, StateId predecessor, Error *err)
{
    return catalog_run(nullptr, store, err,
                       "REPLACE INTO lineage VALUES (?1, ?2, checksum(?1, ?2))", "ii", id,
                       predecessor);
}

/* If `state` is the result of a full undo, reads the undone operation. Otherwise out->id is 0. */
static bool find_undone_operation(Operation *out, Store *store, const StateInfo *state, Error *err)
{
    int64_t id;
    *out = (Operation){};
    return catalog_run(&id, store, err,
                       "SELECT undoes FROM operation WHERE id = ? AND source_state >= 0", "i",
                       state->operation) &&
           (!id || history_get(out, nullptr, store, id, err));
}

/* True for a restore across a replacement, and for the undo of such an operation. */
static bool has_switched_database(const NumberMap *links, const Store *store,
                                  const Operation *operation)
{
    return operation->after && !is_same_database(links, store, operation->before, operation->after);
}

static bool infer_link_by_content(NumberMap *links, Store *store, StateId id, StateId previous,
                                  Error *err)
{
    PageSource *pages;
    bool is_replaced = false;
    bool ok = state_open(&pages, store, id, err) &&
              replacement_detect(&is_replaced, store, previous, pages, &(FileIdentity){}, err);
    state_close(pages);
    if (is_replaced || !state_get_info(store, id)->parent)
        set_link(links, id, is_replaced ? 0 : previous);
    return ok;
}

/* `previous_of_main` is the last state of main before `state`, or 0. */
static bool infer_link(NumberMap *links, Store *store, const StateInfo *state,
                       StateId previous_of_main, Error *err)
{
    if (!state->parent)
        return !previous_of_main ||
               infer_link_by_content(links, store, state->id, previous_of_main, err);
    StatePath path = {};
    Operation undone;
    bool ok = history_list_path(&path, store, state->parent, state->id, err);
    bool is_external = ok && !path.items[0].operation && path.items[0].changes_pages;
    free(path.items);
    if (is_external)
        return infer_link_by_content(links, store, state->id, state->parent, err);
    ok = ok && find_undone_operation(&undone, store, state, err);
    if (ok && has_switched_database(links, store, &undone))
        set_link(links, state->id, undone.before);
    return ok;
}

/* Format 1 recorded no links, so they are derived from the content of its states. */
static bool infer_links(NumberMap *links, Store *store, Error *err)
{
    StateId previous_of_main = 0;
    for (size_t i = 0; i < store->index.records.count; i++) {
        const StateRecord *record = &store->index.records.items[i];
        if (!record->is_corrupt &&
            !infer_link(links, store, &record->info, previous_of_main, err) &&
            err->code != ERR_SNAPSHOT_CORRUPT)
            return false;
        if (record->info.branch == BRANCH_MAIN)
            previous_of_main = record->info.id;
    }
    return true;
}

/* A corrupt row counts as a replacement, which at worst requires an unnecessary approval. */
static bool load_links(NumberMap *links, Store *store, Error *err)
{
    sqlite3_stmt *rows;
    if (catalog_is_outdated(store))
        return infer_links(links, store, err);
    bool ok = catalog_query(
        &rows, store, err,
        "SELECT " WITH_CHECKSUM_TEST("id, predecessor") " FROM lineage WHERE id > 0", "");
    while (ok && catalog_next_row(store, rows, &ok, err))
        set_link(links, sqlite3_column_int64(rows, 0),
                 sqlite3_column_int(rows, 2) ? sqlite3_column_int64(rows, 1) : 0);
    return ok;
}

bool lineage_migrate(Store *store, Error *err)
{
    NumberMap links = {};
    bool ok = infer_links(&links, store, err);
    for (size_t i = 0; ok && i < links.capacity; i++)
        if (links.slots[i].key)
            ok = lineage_save_link(store, (StateId)links.slots[i].key,
                                   MAX_OF(links.slots[i].value, 0), err);
    number_map_free(&links);
    return ok;
}

bool lineage_link_undo(Store *store, const StateInfo *state, Error *err)
{
    Operation undone;
    NumberMap links = {};
    bool ok = find_undone_operation(&undone, store, state, err) &&
              (!undone.id || load_links(&links, store, err)) &&
              (!has_switched_database(&links, store, &undone) ||
               lineage_save_link(store, state->id, undone.before, err));
    number_map_free(&links);
    return ok;
}

bool lineage_prune(Store *store, const NumberMap *retained_states, Error *err)
{
    NumberMap links = {};
    NumberMap roots = {};         /* Maps a state to the first state of its database. */
    NumberMap last_retained = {}; /* Maps a root to its last retained state so far. */
    bool ok = load_links(&links, store, err);
    for (size_t i = 0; ok && i < store->index.records.count; i++) {
        const StateInfo *state = &store->index.records.items[i].info;
        StateId predecessor = get_predecessor(&links, store, state->id);
        StateId root = predecessor ? number_map_get(&roots, (uint64_t)predecessor) : 0;
        root = *number_map_get_or_insert(&roots, (uint64_t)state->id) = root ? root : state->id;
        if (!number_map_get(retained_states, (uint64_t)state->id))
            continue;
        if ((predecessor && !number_map_get(retained_states, (uint64_t)predecessor)) ||
            (state->parent && !number_map_get(retained_states, (uint64_t)state->parent)))
            ok = lineage_save_link(store, state->id, number_map_get(&last_retained, (uint64_t)root),
                                   err);
        *number_map_get_or_insert(&last_retained, (uint64_t)root) = state->id;
    }
    number_map_free(&links);
    number_map_free(&roots);
    number_map_free(&last_retained);
    return ok && catalog_exec(store, DELETE_ORPHANED_LINKS, err);
}

bool history_was_replaced_since(bool *out, Store *store, StateId since, Error *err)
{
    NumberMap links = {};
    bool ok = load_links(&links, store, err);
    *out = ok && !is_same_database(&links, store, since, state_get_main_head(store));
    number_map_free(&links);
    return ok;
}
