#include "db/pages.h"

#include "base/bytes.h"
#include "base/deadline.h"

#include <stdlib.h>
#include <string.h>

static void normalize_header(uint8_t *header, uint32_t page_count)
{
    header[DATABASE_HEADER_WRITE_FORMAT] = header[DATABASE_HEADER_READ_FORMAT] = 1;
    bytes_put32(header + DATABASE_HEADER_CHANGE_COUNTER, 1);
    bytes_put32(header + DATABASE_HEADER_PAGE_COUNT, page_count);
    bytes_put32(header + DATABASE_HEADER_SCHEMA_COOKIE, 1);
    bytes_put32(header + DATABASE_HEADER_VALID_FOR, 1);
    bytes_put32(header + DATABASE_HEADER_LIBRARY_VERSION, 3040000);
}

bool pages_read(PageSource *source, uint32_t first, uint32_t count, uint8_t *out, Error *err)
{
    if (!source->read(source, first, count, out, err))
        return false;
    if (first == 1)
        normalize_header(out, source->page_count);
    return true;
}

uint32_t pages_get_batch_count(const PageSource *source, uint32_t first)
{
    return MIN_OF(PAGE_BATCH_BYTES / source->page_size, source->page_count - first + 1);
}

uint64_t pages_get_byte_count(const PageSource *source)
{
    return (uint64_t)source->page_size * source->page_count;
}

uint32_t pages_parse_page_size(const uint8_t *header)
{
    uint32_t size = bytes_get32(header + DATABASE_HEADER_PAGE_SIZE) >> 16;
    return size == 1 ? PAGE_SIZE_MAX : size;
}

bool pages_is_header_current(const uint8_t *header)
{
    return bytes_get32(header + DATABASE_HEADER_CHANGE_COUNTER) ==
           bytes_get32(header + DATABASE_HEADER_VALID_FOR);
}

PageSource *pages_get_empty_source(void)
{
    static PageSource empty_source = {.page_size = 4096};
    return &empty_source;
}

static int compare_numbers(const void *left, const void *right)
{
    uint32_t a = *(const uint32_t *)left;
    uint32_t b = *(const uint32_t *)right;
    return (a > b) - (a < b);
}

void pages_sort(PageList *list)
{
    if (list->count == 0)
        return;
    qsort(list->items, list->count, sizeof *list->items, compare_numbers);
    size_t unique_count = 1;
    for (size_t i = 1; i < list->count; i++)
        if (list->items[i] != list->items[unique_count - 1])
            list->items[unique_count++] = list->items[i];
    list->count = unique_count;
}

typedef struct {
    PageSource *before;
    PageSource *after;
    uint32_t shared_count; /* The number of pages that exist in both sources. */
    PageVisitor *visit;
    void *context;
    uint8_t old_pages[PAGE_BATCH_BYTES];
    uint8_t new_pages[PAGE_BATCH_BYTES];
} PageComparison;

/* The range must be entirely within the shared pages, or entirely after them. */
static bool compare_batch(PageComparison *comparison, uint32_t first, uint32_t count, Error *err)
{
    bool is_shared = first <= comparison->shared_count;
    size_t size = comparison->after->page_size;
    if (!deadline_check(err) ||
        !pages_read(comparison->after, first, count, comparison->new_pages, err) ||
        (is_shared && !pages_read(comparison->before, first, count, comparison->old_pages, err)))
        return false;
    for (uint32_t i = 0; i < count; i++) {
        const uint8_t *page = comparison->new_pages + i * size;
        if (is_shared && memcmp(page, comparison->old_pages + i * size, size) == 0)
            continue;
        if (!comparison->visit(comparison->context, first + i, page, err))
            return false;
    }
    return true;
}

static bool compare_range(PageComparison *comparison, uint32_t first, uint32_t last, Error *err)
{
    while (first <= last) {
        uint32_t count = MIN_OF(pages_get_batch_count(comparison->after, first), last - first + 1);
        if (!compare_batch(comparison, first, count, err))
            return false;
        deadline_set_progress("comparing pages", first, comparison->after->page_count);
        first += count;
    }
    return true;
}

static bool compare_candidates(PageComparison *comparison, const PageList *list, Error *err)
{
    /* Page 1 contains the page count, so it can differ without having been written. */
    bool ok = compare_range(comparison, 1, MIN_OF(1, comparison->shared_count), err);
    for (size_t i = 0, end = 1; ok && i < list->count; i = end++) {
        while (end < list->count && list->items[end] == list->items[end - 1] + 1)
            end++;
        ok = compare_range(comparison, MAX_OF(list->items[i], 2),
                           MIN_OF(list->items[end - 1], comparison->shared_count), err);
    }
    return ok;
}

bool pages_visit_changes(PageSource *before, PageSource *after, const PageList *candidates,
                         PageVisitor *visit, void *context, Error *err)
{
    PageComparison *comparison = memory_resize(nullptr, sizeof *comparison);
    comparison->before = before;
    comparison->after = after;
    comparison->visit = visit;
    comparison->context = context;
    comparison->shared_count =
        before->page_size == after->page_size ? MIN_OF(before->page_count, after->page_count) : 0;
    bool ok = (candidates ? compare_candidates(comparison, candidates, err)
                          : compare_range(comparison, 1, comparison->shared_count, err)) &&
              compare_range(comparison, comparison->shared_count + 1, after->page_count, err);
    free(comparison);
    return ok;
}
