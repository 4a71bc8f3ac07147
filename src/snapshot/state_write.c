#include "state_write.h"

#include "catalog.h"
#include "checksum.h"
#include "file_identity.h"
#include "lineage.h"
#include "state_file.h"
#include "state_index.h"
#include "state_read.h"
#include "state_record.h"
#include "store_private.h"

#include "base/bytes.h"
#include "db/vfs/file.h"

/* Larger changes go into a file, because the catalog's WAL writes each byte twice. */
constexpr size_t MAX_BYTES_IN_CHUNKS = 4 << 20;

typedef struct {
    Store *store;
    StateRecord *record;
    Buffer *manifest;
    Buffer pending;
    sqlite3_file *temp_file;
    uint64_t temp_file_size;
} PageWriter;

bool state_add_chunk(Store *store, StateRecord *record, const Buffer *data, Error *err)
{
    /* Under the lock, new rowids are consecutive. */
    if (!catalog_run(nullptr, store, err, "INSERT INTO chunk(data) VALUES (?)", "b", data))
        return false;
    if (record->chunk_count++ == 0)
        record->first_chunk = sqlite3_last_insert_rowid(store->catalog);
    return true;
}

static bool flush_pending_pages(PageWriter *writer, Error *err)
{
    Buffer *pending = &writer->pending;
    size_t slice_size = writer->temp_file ? PAGE_BATCH_BYTES : state_get_chunk_size(writer->record);
    bool ok = true;
    for (size_t offset = 0; ok && offset < pending->length; offset += slice_size) {
        Buffer slice = {.data = pending->data + offset,
                        .length = MIN_OF(pending->length - offset, slice_size)};
        ok = writer->temp_file ? file_write(writer->temp_file, slice.data, slice.length,
                                            writer->temp_file_size + offset, err)
                               : state_add_chunk(writer->store, writer->record, &slice, err);
    }
    writer->temp_file_size += pending->length;
    pending->length = 0;
    return ok;
}

static bool store_page(void *context, uint32_t number, const uint8_t *page, Error *err)
{
    PageWriter *writer = context;
    uint32_t size = writer->record->info.page_size;
    uint64_t checksum = checksum_page(number, page, size);
    uint8_t entry[MANIFEST_ENTRY_BYTES];
    bytes_put32(entry, number);
    bytes_put64(entry + MANIFEST_CHECKSUM_OFFSET, checksum);
    buffer_append(writer->manifest, entry, sizeof entry);
    writer->record->info.changed_page_count++;
    if (checksum != CHECKSUM_OF_ZEROS)
        buffer_append(&writer->pending, page, size);
    if (writer->pending.length < (writer->temp_file ? PAGE_BATCH_BYTES : MAX_BYTES_IN_CHUNKS))
        return true;
    return (writer->temp_file || state_file_create_temp(&writer->temp_file, writer->store, err)) &&
           flush_pending_pages(writer, err);
}

bool state_store_pages(Store *store, StateRecord *record, Buffer *manifest, PageSource *pages,
                       const PageList *candidates, Error *err)
{
    PageWriter writer = {.store = store, .record = record, .manifest = manifest};
    PageSource *parent;
    record->info.page_size = pages->page_size;
    record->info.page_count = pages->page_count;
    record->info.changed_page_count = 0;
    record->first_chunk = record->chunk_count = 0;
    record->file_tag = 0;
    bool ok = state_open_unchecked(&parent, store, record->info.parent, err) &&
              pages_visit_changes(parent, pages, candidates, store_page, &writer, err) &&
              flush_pending_pages(&writer, err);
    if (writer.temp_file) {
        ok = ok && state_file_commit_temp(&writer.temp_file, store, record, err);
        state_file_discard_temp(writer.temp_file, store);
    }
    state_close(parent);
    buffer_free(&writer.pending);
    return ok;
}

bool state_add(Store *store, StateInfo *info, PageSource *pages, const PageList *candidates,
               Error *err)
{
    Buffer manifest = {};
    StateRecord record = state_make_record(store, info);
    const StateInfo *parent = state_get_info(store, info->parent);
    record.info.page_size = parent->page_size;
    record.info.page_count = parent->page_count;
    bool ok = (!pages || state_store_pages(store, &record, &manifest, pages, candidates, err)) &&
              state_save_record(store, &record, &manifest, err) &&
              lineage_link_undo(store, &record.info, err);
    /* The counters that this commit wrote are the baseline of the next capture. */
    if (ok && info->branch == BRANCH_MAIN && pages && candidates && candidates->count &&
        candidates->items[0] == 1)
        ok = identity_read_counters(&store->lock_metadata.identity, pages, err);
    buffer_free(&manifest);
    *info = record.info;
    return ok;
}
