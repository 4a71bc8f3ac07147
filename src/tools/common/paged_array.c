#include "paged_array.h"

#include <inttypes.h>

constexpr size_t CLOSING_BYTES =
    sizeof "],\"truncated\":true,\"nextOffset\":1000000000,\"total\":1000000000";

PagedArray paged_array_open(Buffer *out, const char *key, int64_t offset, size_t max_bytes)
{
    size_t start = out->length;
    json_open_array(out, key);
    size_t overhead = out->length - start + CLOSING_BYTES;
    size_t capacity = max_bytes > overhead ? max_bytes - overhead : 0;
    return (PagedArray){.out = out,
                        .capacity = capacity,
                        .max_length = out->length + capacity,
                        .offset = offset,
                        .next_index = offset};
}

bool paged_array_begin_item(PagedArray *page)
{
    page->item_start = page->out->length;
    return page->item_count++ >= page->offset && !page->is_full;
}

bool paged_array_check_item_size(PagedArray *page)
{
    if (page->out->length - page->item_start <= page->capacity)
        return true;
    page->out->length = page->item_start;
    return false;
}

void paged_array_end_item(PagedArray *page, Warnings *warnings)
{
    if (!paged_array_check_item_size(page) || page->out->length == page->item_start)
        warnings_add(warnings, "The entry at offset %" PRId64 " exceeds the reply size limit.",
                     page->next_index);
    page->is_full = page->out->length > page->max_length;
    if (page->is_full)
        page->out->length = page->item_start;
    else
        page->next_index++;
}

void paged_array_close(PagedArray *page, Warnings *warnings)
{
    json_close_array(page->out);
    if (!page->is_full)
        return;
    json_write_bool(page->out, "truncated", true);
    json_write_integer(page->out, "nextOffset", page->next_index);
    json_write_integer(page->out, "total", page->item_count);
    warnings_add(warnings, "More entries follow. Repeat with {cli:--}offset %" PRId64 ".",
                 page->next_index);
}
