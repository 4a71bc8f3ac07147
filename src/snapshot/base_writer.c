#include "base_writer.h"

#include "checksum.h"
#include "state_file.h"
#include "state_record.h"
#include "state_write.h"

#include "base/bytes.h"
#include "base/deadline.h"
#include "db/vfs/file.h"

#include <stdlib.h>

static bool read_copied_pages(PageSource *source, uint32_t first, uint32_t count, uint8_t *out,
                              Error *err)
{
    size_t page_size = source->page_size;
    return file_read(((BaseWriter *)source)->file, out, count * page_size,
                     (uint64_t)(first - 1) * page_size, err);
}

bool base_writer_open(BaseWriter *writer, Store *store, Error *err)
{
    *writer = (BaseWriter){.pages = {.read = read_copied_pages}};
    return state_file_create_temp(&writer->file, store, err);
}

static bool write_pages(BaseWriter *writer, uint32_t first, uint32_t count, const uint8_t *pages,
                        Error *err)
{
    uint32_t page_size = writer->pages.page_size;
    for (uint32_t i = 0; i < count; i++) {
        if (first + i > writer->checksums.count)
            LIST_PUSH(writer->checksums, 0);
        writer->checksums.items[first + i - 1] =
            checksum_page(first + i, pages + (size_t)i * page_size, page_size);
    }
    return file_write(writer->file, pages, (size_t)count * page_size,
                      (uint64_t)(first - 1) * page_size, err);
}

static void reset_if_page_size_differs(BaseWriter *writer, const PageSource *source)
{
    if (writer->pages.page_size != source->page_size)
        writer->pages = (PageSource){.page_size = source->page_size, .read = read_copied_pages};
}

bool base_writer_copy_pages(BaseWriter *writer, PageSource *source, uint64_t max_bytes, Error *err)
{
    uint8_t *batch = memory_resize(nullptr, PAGE_BATCH_BYTES);
    bool ok = true;
    reset_if_page_size_differs(writer, source);
    for (uint64_t copied_bytes = 0;
         ok && copied_bytes < max_bytes && writer->pages.page_count < source->page_count;
         copied_bytes += PAGE_BATCH_BYTES) {
        uint32_t first = writer->pages.page_count + 1;
        uint32_t count = pages_get_batch_count(source, first);
        ok = deadline_check(err) && pages_read(source, first, count, batch, err) &&
             write_pages(writer, first, count, batch, err);
        writer->pages.page_count += count;
        deadline_set_progress("copying the database for its first snapshot", first,
                              source->page_count);
    }
    free(batch);
    return ok;
}

static bool write_changed_page(void *writer, uint32_t number, const uint8_t *page, Error *err)
{
    return write_pages(writer, number, 1, page, err);
}

bool base_writer_update_changed_pages(BaseWriter *writer, PageSource *source,
                                      const PageList *candidates, Error *err)
{
    uint8_t *first_page = memory_resize(nullptr, source->page_size);
    reset_if_page_size_differs(writer, source);
    /* pages_read() normalizes the page count in page 1, so a comparison would not detect that the
     * stored count is out of date. */
    bool ok =
        pages_visit_changes(&writer->pages, source, candidates, write_changed_page, writer, err) &&
        (source->page_count == 0 ||
         (pages_read(source, 1, 1, first_page, err) && write_pages(writer, 1, 1, first_page, err)));
    free(first_page);
    writer->pages.page_count = source->page_count;
    return ok && file_truncate(writer->file, pages_get_byte_count(source), err);
}

static bool store_checksums(const BaseWriter *writer, Store *store, StateRecord *record, Error *err)
{
    Buffer chunk = {};
    bool ok = true;
    record->first_chunk = record->chunk_count = 0;
    for (uint32_t number = 1; ok && number <= writer->pages.page_count; number++) {
        bytes_put64(buffer_reserve(&chunk, sizeof(uint64_t)), writer->checksums.items[number - 1]);
        chunk.length += sizeof(uint64_t);
        if (number % CHECKSUMS_PER_CHUNK == 0 || number == writer->pages.page_count) {
            ok = state_add_chunk(store, record, &chunk, err);
            chunk.length = 0;
        }
    }
    buffer_free(&chunk);
    return ok;
}

bool base_writer_commit(BaseWriter *writer, Store *store, StateRecord *record, Error *err)
{
    record->info.parent = 0;
    record->info.page_size = writer->pages.page_size;
    record->info.page_count = writer->pages.page_count;
    return state_file_commit_temp(&writer->file, store, record, err) &&
           store_checksums(writer, store, record, err) &&
           state_save_record(store, record, &(Buffer){}, err);
}

void base_writer_close(BaseWriter *writer, Store *store)
{
    state_file_discard_temp(writer->file, store);
    free(writer->checksums.items);
}
