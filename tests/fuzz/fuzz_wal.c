/* The input is a list of edits to a real -wal file. The live page source must then read the same
 * pages as SQLite, or both must fail.
 *
 * An edit is four bytes: its kind, a frame (0 is the WAL header), an offset and a value. If the
 * input's length is even, the checksums are then recomputed, so that SQLite reads past the edit. */
#include "fuzz.h"

#include "base/bytes.h"
#include "db/connection.h"
#include "db/live_page_source.h"

constexpr int PAGE_BYTES = 512;
constexpr int FRAME_BYTES = WAL_FRAME_HEADER_BYTES + PAGE_BYTES;
constexpr int MAX_PAGES = 4096;
enum { EDIT_HEADER, EDIT_PAGE, EDIT_REPEAT, EDIT_TRUNCATE, EDIT_KIND_COUNT };

static void apply_edit(Buffer *wal, const uint8_t *operands)
{
    size_t frame_count = (wal->length - WAL_HEADER_BYTES) / FRAME_BYTES;
    uint32_t frame = operands[1] % (frame_count + 1);
    size_t start = frame ? wal_get_frame_offset(frame, PAGE_BYTES) : 0;
    int kind = frame ? operands[0] % EDIT_KIND_COUNT : EDIT_HEADER;

    if (kind == EDIT_HEADER) {
        wal->data[start + operands[2] % WAL_FRAME_HEADER_BYTES] = (char)operands[3];
    } else if (kind == EDIT_PAGE) {
        wal->data[start + WAL_FRAME_HEADER_BYTES + operands[2]] = (char)operands[3];
    } else if (kind == EDIT_REPEAT) {
        buffer_reserve(wal, FRAME_BYTES + 1);
        buffer_append(wal, wal->data + start, FRAME_BYTES);
    } else {
        wal->length = start + operands[2];
    }
}

/* The lowest bit of the magic number selects the byte order. */
static void add_to_checksum(uint32_t sum[2], const uint8_t *wal, size_t start, size_t length)
{
    for (size_t i = 0; i < length / 4; i++) {
        uint32_t word = bytes_get32(wal + start + 4 * i);
        sum[i % 2] += (wal[3] & 1 ? word : __builtin_bswap32(word)) + sum[1 - i % 2];
    }
}

static void put_checksum(uint8_t *out, const uint32_t sum[2])
{
    bytes_put32(out, sum[0]);
    bytes_put32(out + 4, sum[1]);
}

static void update_checksums(uint8_t *wal, size_t length)
{
    uint32_t sum[2] = {};

    add_to_checksum(sum, wal, 0, WAL_HEADER_BYTES - sizeof sum);
    put_checksum(wal + WAL_HEADER_BYTES - sizeof sum, sum);
    for (size_t offset = WAL_HEADER_BYTES; offset + FRAME_BYTES <= length; offset += FRAME_BYTES) {
        add_to_checksum(sum, wal, offset, FRAME_SALTS);
        add_to_checksum(sum, wal, offset + WAL_FRAME_HEADER_BYTES, PAGE_BYTES);
        put_checksum(wal + offset + WAL_FRAME_HEADER_BYTES - sizeof sum, sum);
    }
}

static void write_files(const char *edits, size_t length)
{
    static WalFixture fixture = {
        .checkpointed_sql =
            "PRAGMA page_size=512; CREATE TABLE t(x); INSERT INTO t VALUES (zeroblob(900))",
        .wal_sql = "INSERT INTO t VALUES (printf('%.1200c', 'a')); CREATE INDEX i ON t(length(x));"
                   "DELETE FROM t WHERE rowid = 1; VACUUM; INSERT INTO t VALUES (7)",
    };
    Buffer wal = {};

    fixture_copy_wal("a.db", &fixture);
    buffer_append(&wal, fixture.wal.data, fixture.wal.length);
    for (size_t i = 0; i + 4 <= length; i += 4)
        apply_edit(&wal, (const uint8_t *)edits + i);
    if (length % 2 == 0)
        update_checksums((uint8_t *)wal.data, wal.length);
    scratch_write("a.db-wal", wal.data, wal.length);
    buffer_free(&wal);
}

typedef struct {
    PageSource pages;
    uint8_t *bytes;
} SerializedDatabase;

static bool read_image(PageSource *source, uint32_t first, uint32_t count, uint8_t *out, Error *)
{
    memcpy(out, ((SerializedDatabase *)source)->bytes + (size_t)(first - 1) * source->page_size,
           (size_t)count * source->page_size);
    return true;
}

static bool report_difference(void *, uint32_t number, const uint8_t * /* page */, Error *err)
{
    return error_set(err, ERR_CONFLICT, "", "page %u differs", number);
}

static void compare_pages(LivePageSource *live, sqlite3 *db, int64_t page_count)
{
    sqlite3_int64 size;
    Error err;

    assert_int_equal(live->pages.page_count, page_count);
    /* The last commit may declare billions of pages. Serializing requires a valid schema. */
    uint8_t *bytes = page_count <= MAX_PAGES ? sqlite3_serialize(db, "main", &size, 0) : nullptr;
    if (!bytes)
        return;
    SerializedDatabase image = {{(uint32_t)(size / page_count), (uint32_t)page_count, read_image},
                                bytes};
    assert_int_equal(live->pages.page_size, image.pages.page_size);
    if (!pages_visit_changes(&image.pages, &live->pages, nullptr, report_difference, nullptr, &err))
        fail_msg("%s", err.message);
    sqlite3_free(bytes);
}

static void run_input(const char *input, size_t length)
{
    Database database = {.path = scratch_get_path("a.db"), .is_read_only = true};
    LivePageSource live;
    sqlite3 *db;
    int64_t page_count, page_size;
    Error err;

    write_files(input, length);
    bool is_open = live_open(&live, &database, &err);
    bool is_readable_by_sqlite = connection_open(&db, database.path, ACCESS_READ, nullptr, &err) &&
                                 connection_exec(db, &err, "PRAGMA schema_version") &&
                                 connection_query_integer(&page_size, db, &err, "PRAGMA page_size");
    /* SQLite trusts a page size in page 1 that differs from the frame's, and reads garbage. */
    assert_int_equal(is_open, is_readable_by_sqlite && page_size == PAGE_BYTES);
    if (is_open && connection_query_integer(&page_count, db, &err, "PRAGMA page_count"))
        compare_pages(&live, db, page_count);
    sqlite3_close(db);
    live_close(&live);
    database_close(&database);
}

static const Seed seeds[] = {
    SEED("\1\3\200x"),          /* A changed page. */
    SEED("\1\3\200x!"),         /* The same, with its old checksum. */
    SEED("\3\10\100\0"),        /* Truncated within a frame. */
    SEED("\2\2\0\0\2\5\0\0"),   /* Earlier frames, repeated. */
    SEED("\0\4\3\11\0\0\23\1"), /* Another page number, and another salt. */
    SEED("\0\5\7\40\3\6\0\0"),  /* A commit of more pages than were written. */
    SEED(" \a \1a\1\20\4"),     /* A different page size in page 1. */
};

const FuzzTarget fuzz_target = {
    .run = run_input,
    .needs_scratch = true,
    .seeds = seeds,
    .seed_count = COUNT_OF(seeds),
    .dictionary = "\4\1\7\1 \1\1\37\2 \1\1\20\4 \3\5\1\1",
    .mutation_count = 300,
};
