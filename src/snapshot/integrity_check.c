/* The first pass reads the pages that each state stores, and collects the page numbers that are
 * corrupt in any state. The second reads only those pages through each state, which may store or
 * inherit a valid version of them. */
#include "snapshot/integrity_check.h"

#include "store_files.h"
#include "store_private.h"

#include "base/deadline.h"
#include "snapshot/history.h"

#include <stdlib.h>

typedef struct {
    Store *store;
    PageList corrupt_pages;
    size_t next_version;
    uint8_t page[PAGE_SIZE_MAX];
} IntegrityChecker;

static bool is_corruption(const Error *err)
{
    return err->code == ERR_SNAPSHOT_CORRUPT;
}

static bool verify_page(IntegrityChecker *checker, PageSource *state, uint32_t number, Error *err)
{
    if (pages_read(state, number, 1, checker->page, err))
        return deadline_check(err);
    LIST_PUSH(checker->corrupt_pages, number);
    return is_corruption(err);
}

static bool verify_stored_pages(IntegrityChecker *checker, size_t record_index, Error *err)
{
    const StateIndex *index = &checker->store->index;
    const StateInfo *info = &index->records.items[record_index].info;
    PageSource *state;
    bool ok = state_open(&state, checker->store, info->id, err) || is_corruption(err);
    for (uint32_t number = 1; ok && state && !info->parent && number <= info->page_count;
         number++) {
        ok = verify_page(checker, state, number, err);
        deadline_set_progress("checking the base", number, info->page_count);
    }
    for (; ok && checker->next_version < index->versions.count &&
           index->versions.items[checker->next_version].record_index == record_index;
         checker->next_version++)
        ok = !state ||
             verify_page(checker, state, index->versions.items[checker->next_version].number, err);
    state_close(state);
    return ok;
}

static bool classify_state(IntegrityReport *report, IntegrityChecker *checker, StateId id,
                           Error *err)
{
    PageSource *state;
    bool is_valid = state_open(&state, checker->store, id, err);
    for (size_t i = 0; is_valid && i < checker->corrupt_pages.count &&
                       checker->corrupt_pages.items[i] <= state->page_count;
         i++)
        is_valid = pages_read(state, checker->corrupt_pages.items[i], 1, checker->page, err);
    state_close(state);
    StateIds *list = is_valid ? &report->valid_states : &report->corrupt_states;
    LIST_PUSH(*list, id);
    return is_valid || is_corruption(err);
}

/* Verifies and recovers the catalog as a writer would without a valid fingerprint, so that the
 * report describes what a restore will find. */
static bool check_catalog(IntegrityReport *report, Store *store, Error *err)
{
    unsigned recovery_count = store->recovery_count;
    store_release(store);
    if (store_has_file(store, CATALOG_FILE_PREFIX) || store_has_file(store, BASE_FILE_PREFIX)) {
        store->must_verify = true;
        if (!store_lock(store, err))
            return false;
        store_release(store);
    }
    report->was_catalog_valid = store->recovery_count == recovery_count;
    return store_begin_read(store, err);
}

bool store_check_integrity(IntegrityReport *report, Store *store, Error *err)
{
    if (!check_catalog(report, store, err))
        return false;
    IntegrityChecker *checker = memory_allocate(sizeof *checker);
    const StateIndex *index = &store->index;
    checker->store = store;
    deadline_pause();
    report->has_quarantined_catalog = store_has_file(store, QUARANTINE_DIRECTORY_PREFIX);
    bool ok = history_count_corrupt(&report->corrupt_operation_count, store, err);
    for (size_t i = 0; ok && i < index->records.count; i++)
        ok = verify_stored_pages(checker, i, err);
    pages_sort(&checker->corrupt_pages);
    for (size_t i = 0; ok && i < index->records.count; i++)
        ok = classify_state(report, checker, index->records.items[i].info.id, err);
    deadline_resume();
    free(checker->corrupt_pages.items);
    free(checker);
    return ok;
}
