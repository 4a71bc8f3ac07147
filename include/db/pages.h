/* pages.h: PageSource, the interface that reads one state of a database page by page. */
#ifndef DB_PAGES_H
#define DB_PAGES_H

#include "base/memory.h"

#include <stdint.h>

constexpr int PAGE_SIZE_MAX = 65536;
/* The maximum size of one read or write. SQLite's VFS requires less than 128 KB. */
constexpr int PAGE_BATCH_BYTES = 65536;
constexpr int DATABASE_HEADER_BYTES = 100;

/* Byte offsets in the database header. See https://sqlite.org/fileformat.html. */
enum {
    DATABASE_HEADER_PAGE_SIZE = 16,
    DATABASE_HEADER_WRITE_FORMAT = 18,
    DATABASE_HEADER_READ_FORMAT = 19,
    DATABASE_HEADER_CHANGE_COUNTER = 24,
    DATABASE_HEADER_PAGE_COUNT = 28,
    DATABASE_HEADER_SCHEMA_COOKIE = 40,
    DATABASE_HEADER_SCHEMA_FORMAT = 44,
    DATABASE_HEADER_VALID_FOR = 92,
    DATABASE_HEADER_LIBRARY_VERSION = 96,
};

typedef struct PageSource PageSource;
struct PageSource {
    uint32_t page_size;
    uint32_t page_count;
    /* Reads `count` pages into `out`, starting at the 1-based page number `first`. The range must
     * be within `page_count`, and at most PAGE_BATCH_BYTES long. */
    bool (*read)(PageSource *source, uint32_t first, uint32_t count, uint8_t *out, Error *err);
};

typedef LIST(uint32_t) PageList;

/* Calls source->read() and normalizes the header of page 1: rollback mode, the actual page count,
 * and constants for the counters that every commit changes. As a result equal content has equal
 * pages, an overlay never opens a WAL, and a restore preserves the user's journal mode. */
[[nodiscard]] bool pages_read(PageSource *source, uint32_t first, uint32_t count, uint8_t *out,
                              Error *err);

/* Returns the maximum `count` for one read that starts at page `first`. */
uint32_t pages_get_batch_count(const PageSource *source, uint32_t first);

uint64_t pages_get_byte_count(const PageSource *source);

/* Decodes the page size field of a database `header`, without validating it. */
uint32_t pages_parse_page_size(const uint8_t *header);

/* True if the page count and library version in `header` were written by the last commit. */
bool pages_is_header_current(const uint8_t *header);

/* Sorts `list` and removes duplicates. */
void pages_sort(PageList *list);

typedef bool PageVisitor(void *context, uint32_t number, const uint8_t *page, Error *err);

/* Calls `visit`, in page order, for each page of `after` that is missing or different in `before`.
 * Of the pages that both have, it compares only the sorted `candidates`, or all if that is nullptr.
 * Fails if a read or `visit` fails, or at the deadline. */
[[nodiscard]] bool pages_visit_changes(PageSource *before, PageSource *after,
                                       const PageList *candidates, PageVisitor *visit,
                                       void *context, Error *err);

/* Returns a static source with no pages, which represents a new database. */
PageSource *pages_get_empty_source(void);

#endif
