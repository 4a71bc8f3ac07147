/* Pages are read through the reader connection's files, because closing a separate descriptor would
 * release the process's POSIX locks.
 *
 * In WAL mode a read transaction fixes a last frame, but SQLite does not report which. So the WAL
 * index header is copied before and after the transaction begins: if the copies are equal, it is
 * the header that SQLite used. Frames that were not yet checkpointed then override the file. The
 * transaction prevents those frames from being overwritten, and later frames from being
 * checkpointed. */
#include "db/live_page_source.h"

#include "base/bytes.h"
#include "base/deadline.h"
#include "db/connection.h"
#include "db/vfs/file.h"
#include "db/vfs/overlay.h"

#include <stdlib.h>
#include <string.h>

constexpr int MAX_BEGIN_ATTEMPTS = 100;
constexpr uint64_t LOCK_PAGE_OFFSET = 1 << 30;

/* The WAL index is a sequence of regions, each starting with the page numbers of its frames. In the
 * first region, two copies of the header and the checkpoint fields replace the first HEADER_WORDS
 * entries. */
constexpr int REGION_BYTES = 32768;
constexpr int REGION_FRAMES = 4096;
constexpr int HEADER_WORDS = 34;
constexpr int BACKFILLED_WORD = 24;

typedef struct {
    uint32_t version, unused, change_counter, page_size_and_flags;
    uint32_t last_frame;
    uint32_t page_count;
    uint32_t frame_checksum[2];
    uint8_t salts[8];
    uint32_t checksum[2];
} WalIndexHeader;
static_assert(sizeof(WalIndexHeader) == 48, "must match WalIndexHdr in SQLite's wal.c");

static const uint32_t *map_region(const LivePageSource *live, uint32_t region)
{
    volatile void *memory = nullptr;
    int code = live->file->pMethods->xShmMap(live->file, (int)region, REGION_BYTES, 0, &memory);
    return code == SQLITE_OK || code == SQLITE_READONLY ? (const uint32_t *)memory : nullptr;
}

static WalIndexHeader copy_header(const LivePageSource *live, const uint32_t *index)
{
    WalIndexHeader header;
    live->file->pMethods->xShmBarrier(live->file);
    memcpy(&header, index, sizeof header);
    live->file->pMethods->xShmBarrier(live->file);
    return header;
}

static bool copy_frame_pages(LivePageSource *live, uint32_t last_frame)
{
    const uint32_t *region = nullptr;
    live->frame_pages.count = 0;
    for (uint64_t word = HEADER_WORDS; live->frame_pages.count < last_frame; word++) {
        if (!region || word % REGION_FRAMES == 0)
            region = map_region(live, (uint32_t)(word / REGION_FRAMES));
        if (!region)
            return false;
        LIST_PUSH(live->frame_pages, region[word % REGION_FRAMES]);
    }
    return true;
}

/* Returns false if the index has changed since `before`, its header just before the read began. */
static bool load_wal_index(LivePageSource *live, const uint32_t *index,
                           const WalIndexHeader *before)
{
    uint32_t backfilled = ((const volatile uint32_t *)index)[BACKFILLED_WORD];
    WalIndexHeader after = copy_header(live, index);
    if (memcmp(before, &after, sizeof after) != 0 || !copy_frame_pages(live, after.last_frame))
        return false;
    /* A fully checkpointed WAL can be reset even during a read transaction. */
    if (memcmp(copy_header(live, index).salts, after.salts, sizeof after.salts) != 0)
        return false;
    memcpy(live->salts, after.salts, sizeof live->salts);
    live->pages.page_count = after.last_frame ? after.page_count : 0;
    for (uint32_t frame = backfilled + 1; frame <= after.last_frame; frame++)
        *number_map_get_or_insert(&live->frames, live->frame_pages.items[frame - 1]) = frame;
    return true;
}

/* A connection that has written nothing has a journal open only if that is a WAL. */
static bool find_wal(LivePageSource *live, sqlite3 *db)
{
    sqlite3_file_control(db, "main", SQLITE_FCNTL_JOURNAL_POINTER, &live->wal);
    live->is_wal = live->wal && live->wal->pMethods;
    return live->is_wal;
}

/* On success a read transaction is open, and *is_position_known is true if its last frame is known.
 */
static bool begin_read(LivePageSource *live, bool *is_position_known, Error *err)
{
    sqlite3 *reader = sqlite3_db_handle(live->read_stmt);
    *is_position_known = false;
    for (int attempt = 0; attempt < MAX_BEGIN_ATTEMPTS && !*is_position_known; attempt++) {
        sqlite3_reset(live->read_stmt);
        const uint32_t *index = find_wal(live, reader) ? map_region(live, 0) : nullptr;
        WalIndexHeader before = index ? copy_header(live, index) : (WalIndexHeader){};
        if (sqlite3_step(live->read_stmt) != SQLITE_ROW)
            return connection_get_error(reader, err);
        *is_position_known =
            !find_wal(live, reader) || (index && load_wal_index(live, index, &before));
    }
    return true;
}

static bool read_frame(const LivePageSource *live, uint32_t frame, uint8_t *out, size_t length,
                       Error *err)
{
    uint64_t offset = wal_get_frame_offset(frame, live->pages.page_size) + WAL_FRAME_HEADER_BYTES;
    return file_read(live->wal, out, length, offset, err);
}

/* SQLite stores no data in the lock-byte page, and on Windows reading it fails while a writer has
 * locked it. */
static bool read_skipping_lock_page(const LivePageSource *live, uint8_t *out, size_t length,
                                    uint64_t offset, Error *err)
{
    if (offset > LOCK_PAGE_OFFSET || offset + length <= LOCK_PAGE_OFFSET)
        return file_read(live->file, out, length, offset, err);
    size_t lock_page_start = (size_t)(LOCK_PAGE_OFFSET - offset),
           lock_page_end = lock_page_start + live->pages.page_size;
    memset(out + lock_page_start, 0, lock_page_end - lock_page_start);
    return (lock_page_start == 0 || file_read(live->file, out, lock_page_start, offset, err)) &&
           (lock_page_end == length ||
            file_read(live->file, out + lock_page_end, length - lock_page_end,
                      offset + lock_page_end, err));
}

static bool read_pages(PageSource *source, uint32_t first, uint32_t count, uint8_t *out, Error *err)
{
    LivePageSource *live = (LivePageSource *)source;
    size_t size = source->page_size;
    if (!live->file)
        return pages_read(&live->copy.pages, first, count, out, err);
    if (!read_skipping_lock_page(live, out, count * size, (uint64_t)(first - 1) * size, err))
        return false;
    for (uint32_t i = 0; i < count; i++) {
        uint32_t frame = (uint32_t)number_map_get(&live->frames, first + i);
        if (frame && !read_frame(live, frame, out + i * size, size, err))
            return false;
    }
    return true;
}

/* Sets the page size and count. Like SQLite, prefers the count in the newest header if that is
 * current. The WAL's count and the file size can both be larger, for example if an application
 * grows the file in chunks. */
static bool load_size(LivePageSource *live, Error *err)
{

    uint8_t header[DATABASE_HEADER_BYTES];
    uint64_t file_size;
    if (!file_read(live->file, header, sizeof header, 0, err) ||
        !file_get_size(&file_size, live->file, err))
        return false;
    uint32_t page_size = pages_parse_page_size(header);
    if (file_size <= 1) /* SQLite treats a file of one byte as empty. */
        return true;
    live->pages.page_size = page_size;
    uint32_t frame = (uint32_t)number_map_get(&live->frames, 1);
    if (frame && !read_frame(live, frame, header, sizeof header, err))
        return false;
    if (page_size < 512 || (page_size & (page_size - 1)) != 0 ||
        page_size != pages_parse_page_size(header))
        return error_set(err, ERR_NOT_A_DATABASE,
                         "{tool:restore_snapshot} can restore an earlier state.",
                         "the page size in the header of %s is corrupt", live->path);
    if (bytes_get32(header + DATABASE_HEADER_PAGE_COUNT) && pages_is_header_current(header))
        live->pages.page_count = bytes_get32(header + DATABASE_HEADER_PAGE_COUNT);
    if (!live->pages.page_count)
        live->pages.page_count = (uint32_t)((file_size + page_size - 1) / page_size);
    return true;
}

static void switch_to_copy(LivePageSource *live)
{
    sqlite3_finalize(live->read_stmt);
    live->read_stmt = nullptr;
    live->file = nullptr;
    live->pages.page_size = live->copy.pages.page_size;
    live->pages.page_count = live->copy.pages.page_count;
}

/* The fallback if the WAL index cannot be mapped, or changes during every attempt. */
static bool copy_with_backup(LivePageSource *live, Error *err)
{
    sqlite3 *copy;
    bool ok = overlay_open_writer(&copy, &live->copy, err) &&
              connection_copy(copy, sqlite3_db_handle(live->read_stmt), err);
    sqlite3_close(copy);
    switch_to_copy(live);
    return ok;
}

static void init_source(LivePageSource *live, const Database *database)
{
    *live = (LivePageSource){.pages = {pages_get_empty_source()->page_size, 0, read_pages},
                             .path = database->path};
    patch_init(&live->copy, pages_get_empty_source());
}

bool live_open(LivePageSource *live, Database *database, Error *err)
{
    sqlite3 *reader;
    bool is_position_known;
    init_source(live, database);
    if (!database_get_reader(&reader, database, err) ||
        !connection_prepare(&live->read_stmt, reader, err, "PRAGMA schema_version"))
        return false;
    live->file = file_from_connection(reader);
    return begin_read(live, &is_position_known, err) &&
           (is_position_known ? load_size : copy_with_backup)(live, err);
}

bool live_open_locked(LivePageSource *live, Database *database, Error *err)
{
    init_source(live, database);
    live->file = file_from_connection(database->writer);
    if (!load_size(live, err))
        return false;
    /* Locking an empty file writes its first page, and so opens a rollback journal. */
    return !live->pages.page_count || !find_wal(live, database->writer) ||
           live_open(live, database, err);
}

static bool copy_page(void *context, uint32_t number, const uint8_t *page, Error *err)
{
    LivePageSource *live = context;
    return patch_write(&live->copy, number, page, live->pages.page_size, err);
}

bool live_detach(LivePageSource *live, Error *err)
{
    if (!live->file)
        return true;
    if (!pages_visit_changes(pages_get_empty_source(), &live->pages, nullptr, copy_page, live, err))
        return false;
    switch_to_copy(live);
    return true;
}

/* Returns {} if the WAL has been reset since the read transaction began. */
static WalPosition get_wal_position(const LivePageSource *live, uint32_t frame)
{
    WalPosition position = {.frame = frame};
    Error ignored;
    bool is_found =
        frame >= 1 && frame <= live->frame_pages.count &&
        file_read(live->wal, position.salts_and_checksum, sizeof position.salts_and_checksum,
                  wal_get_frame_offset(frame, live->pages.page_size) + FRAME_SALTS, &ignored) &&
        memcmp(position.salts_and_checksum, live->salts, sizeof live->salts) == 0;
    return is_found ? position : (WalPosition){};
}

static bool read_change_counter(uint32_t *out, const LivePageSource *live)
{
    return file_read(live->file, out, sizeof *out, DATABASE_HEADER_CHANGE_COUNTER, &(Error){});
}

ChangeToken live_get_change_token(LivePageSource *live)
{
    ChangeToken token = {};
    if (!live->file)
        return token;
    platform_stat(&token.metadata, live->path);
    /* If timestamps can lag, a checkpoint is undetectable, because it does not change the counter.
     */
    token.is_metadata_reliable = live->frames.count == 0 &&
                                 database_get_seconds_until_stable(&token.metadata) < 0 &&
                                 !(live->is_wal && platform_file_times_can_lag) &&
                                 read_change_counter(&token.change_counter, live);
    token.wal = get_wal_position(live, (uint32_t)live->frame_pages.count);
    return token;
}

ChangeToken live_get_commit_token(const Database *database, WalPosition commit)
{
    return (ChangeToken){.metadata = database->metadata, .wal = commit};
}

static bool is_file_unchanged(const LivePageSource *live, const FileMetadata *current,
                              const ChangeToken *token)
{
    uint32_t counter;
    return token->is_metadata_reliable && memcmp(current, &token->metadata, sizeof *current) == 0 &&
           read_change_counter(&counter, live) && counter == token->change_counter;
}

bool live_list_changes_since(PageList *out, LivePageSource *live, const ChangeToken *token)
{
    FileMetadata current;
    platform_stat(&current, live->path);
    if (!live->file || current.device != token->metadata.device ||
        current.inode != token->metadata.inode)
        return false;

    /* Either the WAL continues from the token, or no checkpoint has run and it contains every
     * change. */
    WalPosition position = get_wal_position(live, token->wal.frame);
    bool is_same_wal = position.frame && memcmp(&position, &token->wal, sizeof position) == 0;
    if (!is_same_wal && !is_file_unchanged(live, &current, token))
        return false;
    for (size_t i = is_same_wal ? position.frame : 0; i < live->frame_pages.count; i++)
        LIST_PUSH(*out, live->frame_pages.items[i]);
    pages_sort(out);
    return true;
}

void live_close(LivePageSource *live)
{
    sqlite3_finalize(live->read_stmt);
    free(live->frame_pages.items);
    number_map_free(&live->frames);
    patch_free(&live->copy);
    *live = (LivePageSource){};
}
