/* paged_array.h: writes one page of a JSON array that may exceed the reply size limit.
 *
 *     PagedArray page = paged_array_open(out, "tables", offset, max_bytes);
 *     for (each item)
 *         if (paged_array_begin_item(&page)) {
 *             write the item;
 *             paged_array_end_item(&page, warnings);
 *         }
 *     paged_array_close(&page, warnings); */
#ifndef TOOLS_COMMON_PAGED_ARRAY_H
#define TOOLS_COMMON_PAGED_ARRAY_H

#include "base/string_utils.h"
#include "json/json.h"

typedef struct {
    Buffer *out;
    size_t capacity;   /* Bytes available for items on an empty page. */
    size_t max_length; /* The limit on `out->length` after an item. */
    size_t item_start;
    int64_t offset;
    int64_t next_index; /* The first item that was neither written nor skipped. */
    int64_t item_count;
    bool is_full;
} PagedArray;

/* Opens the array `key` in `out`, starting at item `offset`. `max_bytes` includes the members that
 * paged_array_close() adds. */
PagedArray paged_array_open(Buffer *out, const char *key, int64_t offset, size_t max_bytes);

/* Counts an item, so call it for all of them. Returns true if the item belongs on this page. */
bool paged_array_begin_item(PagedArray *page);

/* If the item just written exceeds `capacity`, removes it and returns false. The caller may then
 * write a shorter form. */
bool paged_array_check_item_size(PagedArray *page);

/* Removes the item if it overflows the page. An item that exceeds `capacity` is skipped with a
 * warning. */
void paged_array_end_item(PagedArray *page, Warnings *warnings);

/* Closes the array. If items remain, adds `truncated`, `nextOffset`, `total` and a warning. */
void paged_array_close(PagedArray *page, Warnings *warnings);

/* The `offset` parameter of a paginated tool. */
#define PAGE_OFFSET_PARAM(items) \
    {.name = "offset",           \
     .type = PARAM_INTEGER,      \
     .omit_description = true,   \
     .help = "How many " items " to skip: the nextOffset of the page before."}

#endif
