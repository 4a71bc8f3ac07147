/* Paths in the tree of states. */
#include "catalog.h"
#include "state_index.h"
#include "store_private.h"

/* Sets *out to 0 if the states descend from different bases. A parent has a lower id than its
 * child, so following the parent of the higher id reaches the common ancestor. */
static bool find_common_ancestor(StateId *out, Store *store, StateId from, StateId to, Error *err)
{
    while (from && to && from != to) {
        StateId *newer = from > to ? &from : &to;
        const StateRecord *record = state_index_find(&store->index, *newer);
        if (!record || record->is_corrupt)
            return catalog_report_corruption(store, "snapshot", *newer, err);
        *newer = record->info.parent;
    }
    *out = from == to ? from : 0;
    return true;
}

/* Appends a step for each edge between `descendant` and `ancestor`, newest first. */
static bool append_steps(StatePath *path, Store *store, StateId descendant, StateId ancestor,
                         bool is_reversed, Error *err)
{
    for (StateId id = descendant; id != ancestor; id = state_get_info(store, id)->parent) {
        const StateInfo *state = state_get_info(store, id);
        const StateInfo *parent = state_get_info(store, state->parent);
        StateStep step = {
            .from = is_reversed ? id : parent->id,
            .to = is_reversed ? parent->id : id,
            .is_reversed = is_reversed,
            .changes_pages = state->changed_page_count || state->page_count != parent->page_count,
        };
        if (state->operation &&
            !catalog_run(&step.operation, store, err,
                         "SELECT id FROM operation WHERE id = ? AND before_state = ?"
                         " AND tool != 'restore_snapshot'",
                         "ii", state->operation, parent->id))
            return false;
        LIST_PUSH(*path, step);
    }
    return true;
}

static void reverse_steps(StatePath *path, size_t start)
{
    for (size_t end = path->count; start + 1 < end; start++, end--) {
        StateStep step = path->items[start];
        path->items[start] = path->items[end - 1];
        path->items[end - 1] = step;
    }
}

bool history_list_path(StatePath *out, Store *store, StateId from, StateId to, Error *err)
{
    StateId ancestor = 0;
    out->count = 0;
    if (!find_common_ancestor(&ancestor, store, from, to, err))
        return false;
    if (!ancestor && from != to) {
        LIST_PUSH(*out, (StateStep){.from = from, .to = to, .changes_pages = true});
        return true;
    }
    bool ok = append_steps(out, store, from, ancestor, true, err);
    size_t reversed_count = out->count;
    ok = ok && append_steps(out, store, to, ancestor, false, err);
    reverse_steps(out, reversed_count);
    return ok;
}

/* Appends the pages up to `last_page` that the states from `descendant` up to, but not including,
 * `ancestor` have in their manifests. */
static void append_manifests(PageList *pages, const StateIndex *index, StateId descendant,
                             StateId ancestor, uint32_t last_page)
{
    for (StateId id = descendant; id != ancestor;) {
        const StateRecord *record = state_index_find(index, id);
        for (uint32_t i = 0; i < record->info.changed_page_count; i++) {
            uint32_t number = index->versions.items[record->first_version + i].number;
            if (number <= last_page)
                LIST_PUSH(*pages, number);
        }
        id = record->info.parent;
    }
}

bool state_list_changed_pages(PageList *out, bool *is_known, Store *store, StateId from, StateId to,
                              Error *err)
{
    StateId ancestor = 0;
    out->count = 0;
    bool ok = find_common_ancestor(&ancestor, store, from, to, err);
    *is_known = ancestor != 0;
    if (!ancestor || from == to)
        return ok;
    uint32_t from_count = state_get_info(store, from)->page_count;
    uint32_t to_count = state_get_info(store, to)->page_count;
    uint32_t last_page = MAX_OF(from_count, to_count);
    append_manifests(out, &store->index, from, ancestor, last_page);
    append_manifests(out, &store->index, to, ancestor, last_page);
    /* A manifest does not list truncated pages. Page 1 holds the page count. */
    for (uint32_t number = last_page; number > MIN_OF(from_count, to_count); number--)
        LIST_PUSH(*out, number);
    if (from_count != to_count)
        LIST_PUSH(*out, 1);
    pages_sort(out);
    return true;
}
