/* A stored state as a PageSource. Each page is read from its newest version among the state's
 * ancestors, or else from the base. */
#include "state_read.h"

#include "catalog.h"
#include "checksum.h"
#include "state_file.h"
#include "state_index.h"
#include "state_record.h"
#include "store_private.h"

#include "base/bytes.h"
#include "base/deadline.h"
#include "base/platform.h"
#include "db/vfs/file.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    int64_t id;
    Buffer data;
} CachedChunk;

typedef struct {
    PageSource pages;
    Store *store;
    StateId id;
    bool is_checked;
    StateId *last_ancestor; /* For each chain, its newest state that this state includes. */
    size_t chain_count;
    StateRecord base;
    sqlite3_file *base_file;
    StateId pages_file_owner;
    sqlite3_file *pages_file; /* The most recently read pages file. */
    CachedChunk page_chunk;
    CachedChunk checksum_chunk;
} StoredState;

static bool report_corrupt_state(const StoredState *state, Error *err)
{
    catalog_report_corruption(state->store, "snapshot", state->id, err);
    return false;
}

static bool open_record_file(sqlite3_file **out, StoredState *state, const StateRecord *record,
                             Error *err)
{
    Arena arena = {};
    const char *path = state_file_get_path(&arena, state->store, record);
    bool ok = file_open(out, path, false, err);
    if (!ok && platform_stat(nullptr, path) == FILE_MISSING)
        report_corrupt_state(state, err);
    arena_free(&arena);
    return ok;
}

/* Points *out at the `size` bytes of entry `slot` in the chunks of `record`. They are valid until
 * `cache` is next used. */
static bool read_slot(const uint8_t **out, StoredState *state, CachedChunk *cache,
                      const StateRecord *record, uint32_t slot, size_t size, size_t slots_per_chunk,
                      Error *err)
{
    int64_t id = record->first_chunk + (int64_t)(slot / slots_per_chunk);
    if (cache->id != id) {
        sqlite3_stmt *row;
        bool ok =
            catalog_query(&row, state->store, err, "SELECT data FROM chunk WHERE id = ?", "i", id);
        if (!ok || !catalog_next_row(state->store, row, &ok, err))
            return ok && report_corrupt_state(state, err);
        const void *data = sqlite3_column_blob(row, 0);
        cache->id = id;
        cache->data.length = 0;
        if (data)
            buffer_append(&cache->data, data, (size_t)sqlite3_column_bytes(row, 0));
        sqlite3_reset(row);
    }
    size_t offset = slot % slots_per_chunk * size;
    if (offset + size > cache->data.length)
        return report_corrupt_state(state, err);
    *out = (const uint8_t *)cache->data.data + offset;
    return true;
}

static const PageVersion *find_version(const StoredState *state, uint32_t number)
{
    const StateIndex *index = &state->store->index;
    for (uint32_t position = (uint32_t)number_map_get(&index->newest_version_by_page, number);
         position;) {
        const PageVersion *version = &index->versions.items[position - 1];
        const StateRecord *record = &index->records.items[version->record_index];
        if (record->chain < state->chain_count &&
            record->info.id <= state->last_ancestor[record->chain])
            return version;
        position = version->previous_version;
    }
    return nullptr;
}

static bool check_page(const StoredState *state, uint32_t number, const uint8_t *page,
                       uint64_t checksum, Error *err)
{
    return checksum_page(number, page, state->pages.page_size) == checksum ||
           report_corrupt_state(state, err);
}

static bool read_from_file(StoredState *state, const StateRecord *record, uint32_t slot,
                           uint8_t *out, Error *err)
{
    size_t size = state->pages.page_size;
    if (!state->pages_file || state->pages_file_owner != record->info.id) {
        file_close(state->pages_file);
        state->pages_file_owner = record->info.id;
        if (!open_record_file(&state->pages_file, state, record, err))
            return false;
    }
    return file_read(state->pages_file, out, size, (uint64_t)slot * size, err);
}

static bool read_from_chunk(StoredState *state, const StateRecord *record, uint32_t slot,
                            uint8_t *out, Error *err)
{
    size_t size = state->pages.page_size;
    const uint8_t *page;
    if (!read_slot(&page, state, &state->page_chunk, record, slot, size,
                   state_get_chunk_size(record) / size, err))
        return false;
    memcpy(out, page, size);
    return true;
}

static bool read_version(StoredState *state, uint32_t number, const PageVersion *version,
                         uint8_t *out, Error *err)
{
    const StateRecord *record = &state->store->index.records.items[version->record_index];
    if (version->checksum == CHECKSUM_OF_ZEROS) {
        memset(out, 0, state->pages.page_size);
        return true;
    }
    return (record->file_tag ? read_from_file : read_from_chunk)(state, record, version->slot, out,
                                                                 err) &&
           (!state->is_checked || check_page(state, number, out, version->checksum, err));
}

static bool read_from_base(StoredState *state, uint32_t first, uint32_t count, uint8_t *out,
                           Error *err)
{
    size_t size = state->pages.page_size;
    if (count && !file_read(state->base_file, out, count * size, (uint64_t)(first - 1) * size, err))
        return false;
    for (uint32_t i = 0; state->is_checked && i < count; i++) {
        const uint8_t *checksum;
        if (!read_slot(&checksum, state, &state->checksum_chunk, &state->base, first + i - 1,
                       sizeof(uint64_t), CHECKSUMS_PER_CHUNK, err) ||
            !check_page(state, first + i, out + i * size, bytes_get64(checksum), err))
            return false;
    }
    return true;
}

static bool read_pages(PageSource *source, uint32_t first, uint32_t count, uint8_t *out, Error *err)
{
    StoredState *state = (StoredState *)source;
    size_t size = source->page_size;
    uint32_t base_start =
        0; /* Pages from this index to `i` are in the base, and are read together. */
    for (uint32_t i = 0; i < count; i++) {
        const PageVersion *version = find_version(state, first + i);
        if (!version)
            continue;
        if (!read_from_base(state, first + base_start, i - base_start, out + base_start * size,
                            err) ||
            !read_version(state, first + i, version, out + i * size, err))
            return false;
        base_start = i + 1;
    }
    return read_from_base(state, first + base_start, count - base_start, out + base_start * size,
                          err);
}

static void find_ancestors(StoredState *state, const StateIndex *index)
{
    uint32_t chain = 0;
    state->chain_count = index->chains.count;
    state->last_ancestor = memory_allocate(state->chain_count * sizeof *state->last_ancestor);
    for (StateId id = state->id; id; id = index->chains.items[chain].fork) {
        chain = state_index_find(index, id)->chain;
        state->last_ancestor[chain] = id;
    }
    state->base = *state_index_find(index, index->chains.items[chain].first);
}

static bool open_state(PageSource **out, Store *store, StateId id, bool is_checked, Error *err)
{
    const StateRecord *record = state_index_find(&store->index, id);
    *out = nullptr;
    if (!record || record->is_corrupt)
        return catalog_report_corruption(store, "snapshot", id, err);
    StoredState *state = memory_allocate(sizeof *state);
    *state = (StoredState){
        .pages = {record->info.page_size, record->info.page_count, read_pages},
        .store = store,
        .id = id,
        .is_checked = is_checked,
    };
    find_ancestors(state, &store->index);
    if (!open_record_file(&state->base_file, state, &state->base, err)) {
        state_close(&state->pages);
        return false;
    }
    *out = &state->pages;
    return true;
}

bool state_open(PageSource **out, Store *store, StateId id, Error *err)
{
    return open_state(out, store, id, true, err);
}

bool state_open_unchecked(PageSource **out, Store *store, StateId id, Error *err)
{
    return open_state(out, store, id, false, err);
}

void state_close(PageSource *source)
{
    StoredState *state = (StoredState *)source;
    if (!state)
        return;
    file_close(state->base_file);
    file_close(state->pages_file);
    buffer_free(&state->page_chunk.data);
    buffer_free(&state->checksum_chunk.data);
    free(state->last_ancestor);
    free(state);
}

static bool ignore_page(void *, uint32_t /* number */, const uint8_t * /* page */, Error *)
{
    return true;
}

bool state_verify(Store *store, StateId id, Error *err)
{
    PageSource *state;
    deadline_pause();
    bool ok =
        state_open(&state, store, id, err) &&
        pages_visit_changes(pages_get_empty_source(), state, nullptr, ignore_page, nullptr, err);
    deadline_resume();
    state_close(state);
    return ok;
}

static bool is_suspect(const Store *store, StateId id)
{
    return !store->is_verified ||
           (id != state_get_main_head(store) &&
            (store->has_seen_corruption || id <= store->lock_metadata.last_suspect_state));
}

bool state_verify_if_suspect(Store *store, StateId id, Error *err)
{
    if (!is_suspect(store, id))
        return true;
    if (!state_verify(store, id, err)) {
        if (err->code == ERR_SNAPSHOT_CORRUPT)
            error_set_hint(err, "Nothing was changed: a branch cannot build on a corrupt snapshot. "
                                "Create a new branch from main, and repeat the changes there. An "
                                "existing branch can still be merged if that reads no corrupt "
                                "page. Run localdb doctor to list the damage.");
        return false;
    }
    /* Otherwise every branch write would repeat the verification until main is next captured. */
    StateId head = state_get_main_head(store);
    if (!store->is_verified && head)
        store->is_verified = id == head || state_verify(store, head, &(Error){});
    return true;
}

static bool append_page_number(void *list, uint32_t number, const uint8_t * /* page */, Error *)
{
    LIST_PUSH(*(PageList *)list, number);
    return true;
}

bool state_list_changes(PageList *out, Store *store, StateId id, PageSource *other, Error *err)
{
    PageSource *state;
    bool ok = state_open_unchecked(&state, store, id, err) &&
              pages_visit_changes(other, state, nullptr, append_page_number, out, err);
    state_close(state);
    return ok;
}
