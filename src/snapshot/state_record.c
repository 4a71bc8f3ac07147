#include "state_record.h"

#include "catalog.h"
#include "checksum.h"
#include "public_id.h"
#include "state_index.h"
#include "store_private.h"

#include <string.h>

/* The result columns of WITH_CHECKSUM_TEST(STATE_COLUMNS). */
enum {
    COLUMN_ID,
    COLUMN_TAG,
    COLUMN_PARENT,
    COLUMN_BRANCH,
    COLUMN_OPERATION,
    COLUMN_PAGE_SIZE,
    COLUMN_PAGE_COUNT,
    COLUMN_IS_WAL,
    COLUMN_FILE_TAG,
    COLUMN_FIRST_CHUNK,
    COLUMN_CHUNK_COUNT,
    COLUMN_MANIFEST,
    COLUMN_IS_VALID,
};

/* A chunk is the unit of reading, so it holds one page. Smaller pages are grouped, because such
 * small rows would waste space in the catalog. */
size_t state_get_chunk_size(const StateRecord *record)
{
    return MAX_OF(record->info.page_size, 4096);
}

StateRecord state_make_record(const Store *store, const StateInfo *info)
{
    StateRecord record = {.info = *info, .tag = public_id_generate_tag()};
    record.info.id = state_index_get_next_id(&store->index);
    return record;
}

bool state_save_record(Store *store, const StateRecord *record, const Buffer *manifest, Error *err)
{
#define VALUES "?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12"
    const StateInfo *info = &record->info;
    return catalog_run(
        nullptr, store, err,
        "REPLACE INTO state(" STATE_COLUMNS ", checksum) VALUES (" VALUES ", checksum(" VALUES "))",
        "iiiiiiiiiiib", info->id, (int64_t)record->tag, info->parent, info->branch, info->operation,
        (int64_t)info->page_size, (int64_t)info->page_count, (int64_t)info->is_wal,
        (int64_t)record->file_tag, record->first_chunk, record->chunk_count, manifest);
#undef VALUES
}

static StateRecord read_record(sqlite3_stmt *row)
{
    StateRecord record = {
        .info.id = sqlite3_column_int64(row, COLUMN_ID),

        .tag = (uint32_t)sqlite3_column_int64(row, COLUMN_TAG),
        .file_tag = (uint32_t)sqlite3_column_int64(row, COLUMN_FILE_TAG),
        .first_chunk = sqlite3_column_int64(row, COLUMN_FIRST_CHUNK),
        .chunk_count = sqlite3_column_int64(row, COLUMN_CHUNK_COUNT),
    };
    record.info.parent = sqlite3_column_int64(row, COLUMN_PARENT);
    record.info.branch = sqlite3_column_int64(row, COLUMN_BRANCH);
    record.info.operation = sqlite3_column_int64(row, COLUMN_OPERATION);
    record.info.page_size = (uint32_t)sqlite3_column_int64(row, COLUMN_PAGE_SIZE);
    record.info.page_count = (uint32_t)sqlite3_column_int64(row, COLUMN_PAGE_COUNT);
    record.info.is_wal = sqlite3_column_int(row, COLUMN_IS_WAL);
    record.info.changed_page_count =
        (uint32_t)sqlite3_column_bytes(row, COLUMN_MANIFEST) / MANIFEST_ENTRY_BYTES;
    return record;
}

/* Clears the index if the store was pruned since it was loaded. */
static bool load_generation(Store *store, Error *err)
{
    sqlite3_stmt *row;
    StateIndex *index = &store->index;
    bool ok = catalog_query(
        &row, store, err,
        "SELECT " WITH_CHECKSUM_TEST("generation, pruned_state, pruned_operation") " FROM store",
        "");
    if (!ok || !catalog_next_row(store, row, &ok, err) || !sqlite3_column_int(row, 3))
        return ok && catalog_report_corruption(store, "generation", index->generation, err);
    if (index->generation != sqlite3_column_int64(row, 0))
        state_index_clear(index);
    index->generation = sqlite3_column_int64(row, 0);
    index->pruned_state = sqlite3_column_int64(row, 1);
    index->pruned_operation = sqlite3_column_int64(row, 2);
    sqlite3_reset(row);
    return true;
}

bool state_load_records(Store *store, Error *err)
{
    sqlite3_stmt *rows;
    StateIndex *index = &store->index;
    bool ok = load_generation(store, err) &&
              catalog_query(&rows, store, err,
                            "SELECT " WITH_CHECKSUM_TEST(
                                STATE_COLUMNS) " FROM state WHERE id > ? ORDER BY id",
                            "i", state_index_get_last_id(index));
    while (ok && catalog_next_row(store, rows, &ok, err)) {
        StateId id = sqlite3_column_int64(rows, COLUMN_ID);
        if (id <= state_index_get_last_id(index))
            return catalog_report_corruption(store, "snapshot", id, err);
        StateRecord record = read_record(rows);
        state_index_add(index, record, sqlite3_column_blob(rows, COLUMN_MANIFEST),
                        sqlite3_column_int(rows, COLUMN_IS_VALID));
    }
    return ok;
}

const StateInfo *state_get_info(const Store *store, StateId id)
{
    const StateRecord *record = state_index_find(&store->index, id);
    return record ? &record->info : nullptr;
}

StateId state_get_main_head(const Store *store)
{
    return store->index.main_head;
}

PublicId state_get_public_id(const Store *store, StateId id)
{
    const StateRecord *record = state_index_find(&store->index, id);
    return public_id_format("snap", id, record ? record->tag : 0);
}

bool state_is_public_id(const char *name)
{
    return strncmp(name, "snap_", 5) == 0;
}

bool state_find(StateId *out, Store *store, const char *public_id, Error *err)
{
    *out = public_id_parse_number("snap", public_id);
    const StateRecord *record = state_index_find(&store->index, *out);
    bool is_pruned = *out && *out <= store->index.pruned_state;
    bool is_lost = *out && *out < state_index_get_last_id(&store->index) && !is_pruned;
    if (record ? record->is_corrupt : is_lost)
        return catalog_report_corruption(store, "snapshot", *out, err);
    if (!record || strcmp(state_get_public_id(store, *out).string, public_id) != 0)
        return public_id_report_unknown(store, "snapshot", public_id, !record && is_pruned, err);
    return true;
}
