/* In rollback mode each changed page is one write to the database. In WAL mode it is a frame: a
 * header with the page number, then the page. A page that spills twice is overwritten in its frame
 * without a new header, and the headers are rewritten at commit to correct their checksums. Writes
 * to the database in WAL mode are checkpoints, and do not change its content. */
#include "db/recorder.h"

#include "base/bytes.h"
#include "db/vfs/intercept.h"

#include <stdlib.h>
#include <string.h>

static bool fail_unknown_write(Error *err)
{
    return error_set(err, ERR_SNAPSHOT_FAILED, "Nothing was changed. Please report this.",
                     "cannot record a write by SQLite that is not a page or a WAL frame");
}

/* The page count comes from the header, because that of a commit frame includes unused space at the
 * end of the file. */
static bool store_page(Recorder *recorder, uint32_t number, const uint8_t *page, uint32_t size,
                       Error *err)
{

    if (number == 1)
        recorder->committed_page_count = bytes_get32(page + DATABASE_HEADER_PAGE_COUNT);
    return patch_write(&recorder->patch, number, page, size, err);
}

static bool record_page(Recorder *recorder, const uint8_t *page, uint32_t size, uint64_t offset,
                        Error *err)
{
    if (size < 512 || offset % size != 0)
        return fail_unknown_write(err);
    return store_page(recorder, (uint32_t)(offset / size) + 1, page, size, err);
}

static bool record_frame_header(Recorder *recorder, uint32_t frame, const uint8_t *header,
                                Error *err)
{
    if (recorder->frame_pages.count == 0)
        recorder->first_frame = frame;
    size_t index = frame - recorder->first_frame;
    if (index > recorder->frame_pages.count)
        return fail_unknown_write(err);
    if (index == recorder->frame_pages.count)
        LIST_PUSH(recorder->frame_pages, bytes_get32(header + FRAME_PAGE_NUMBER));
    if (bytes_get32(header + FRAME_COMMITTED_PAGE_COUNT)) {
        recorder->commit.frame = frame;
        memcpy(recorder->commit.salts_and_checksum, header + FRAME_SALTS,
               sizeof recorder->commit.salts_and_checksum);
    }
    return true;
}

static bool record_frame(Recorder *recorder, const uint8_t *bytes, uint32_t length, uint64_t offset,
                         Error *err)
{
    /* The commit frame is followed only by copies of it, as padding to a sector boundary. */
    uint32_t size = recorder->patch.pages.page_size;
    if (offset < WAL_HEADER_BYTES ||
        (recorder->commit.frame &&
         offset >= wal_get_frame_offset(recorder->commit.frame + 1, size)))
        return true;
    uint32_t frame = (uint32_t)((offset - WAL_HEADER_BYTES) / (WAL_FRAME_HEADER_BYTES + size)) + 1;
    uint64_t offset_in_frame = offset - wal_get_frame_offset(frame, size);
    if (offset_in_frame == 0 && length == WAL_FRAME_HEADER_BYTES)
        return record_frame_header(recorder, frame, bytes, err);
    size_t index = frame - recorder->first_frame;
    if (offset_in_frame != WAL_FRAME_HEADER_BYTES || length != size ||
        index >= recorder->frame_pages.count)
        return fail_unknown_write(err);
    return store_page(recorder, recorder->frame_pages.items[index], bytes, size, err);
}

static bool record_write(void *context, bool is_wal, const uint8_t *bytes, uint32_t length,
                         uint64_t offset, Error *err)
{
    Recorder *recorder = context;
    return recorder->is_wal != is_wal ||
           (is_wal ? record_frame : record_page)(recorder, bytes, length, offset, err);
}

void recorder_start(Recorder *recorder, PageSource *before, bool is_wal)
{
    *recorder = (Recorder){.is_wal = is_wal, .committed_page_count = before->page_count};
    patch_init(&recorder->patch, before);
    intercept_set_write_callback(record_write, recorder);
}

void recorder_stop(Recorder *recorder)
{
    intercept_set_write_callback(nullptr, nullptr);
    patch_set_page_count(&recorder->patch, recorder->committed_page_count);
}

void recorder_free(Recorder *recorder)
{
    recorder_stop(recorder);
    patch_free(&recorder->patch);
    free(recorder->frame_pages.items);
    *recorder = (Recorder){};
}
