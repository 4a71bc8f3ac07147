#include "db/patch.h"

#include "db/vfs/file.h"

#include <string.h>

constexpr uint64_t PATCH_MEMORY_BYTES = 8 << 20;

static uint64_t get_slot_offset(const Patch *patch, int64_t slot)
{
    return (uint64_t)(slot - 1) * patch->pages.page_size;
}

static bool read_page(Patch *patch, uint32_t number, uint8_t *out, Error *err)
{
    uint32_t size = patch->pages.page_size;
    int64_t slot = number_map_get(&patch->slots, number);
    if (!slot && number <= patch->base_page_count)
        return pages_read(patch->base, number, 1, out, err);
    if (!slot)
        memset(out, 0, size);
    else if (get_slot_offset(patch, slot) < PATCH_MEMORY_BYTES)
        memcpy(out, patch->memory.data + get_slot_offset(patch, slot), size);
    else
        return file_read(patch->spill_file, out, size,
                         get_slot_offset(patch, slot) - PATCH_MEMORY_BYTES, err);
    return true;
}

static bool read_pages(PageSource *source, uint32_t first, uint32_t count, uint8_t *out, Error *err)
{
    for (uint32_t i = 0; i < count; i++)
        if (!read_page((Patch *)source, first + i, out + (size_t)i * source->page_size, err))
            return false;
    return true;
}

void patch_init(Patch *patch, PageSource *base)
{
    *patch = (Patch){
        .pages = {base->page_size, base->page_count, read_pages},
        .base = base,
        .base_page_count = base->page_count,
    };
}

static bool write_slot(Patch *patch, int64_t slot, const void *page, Error *err)
{
    uint32_t size = patch->pages.page_size;
    uint64_t offset = get_slot_offset(patch, slot);
    if (offset >= PATCH_MEMORY_BYTES)
        return (patch->spill_file || file_open(&patch->spill_file, nullptr, true, err)) &&
               file_write(patch->spill_file, page, size, offset - PATCH_MEMORY_BYTES, err);
    if (offset < patch->memory.length)
        memcpy(patch->memory.data + offset, page, size);
    else
        buffer_append(&patch->memory, page, size);
    return true;
}

bool patch_write(Patch *patch, uint32_t number, const void *page, uint32_t size, Error *err)
{
    if (patch->pages.page_count == 0 && patch->slots.count == 0)
        patch->pages.page_size = size;
    if (size != patch->pages.page_size)
        return error_set(err, ERR_UNAVAILABLE, "Try again.",
                         "the page size changed from %u to %u bytes during the write",
                         patch->pages.page_size, size);
    int64_t *slot = number_map_get_or_insert(&patch->slots, number);
    if (!*slot)
        *slot = (int64_t)patch->slots.count;
    patch->pages.page_count = MAX_OF(patch->pages.page_count, number);
    return write_slot(patch, *slot, page, err);
}

void patch_set_page_count(Patch *patch, uint32_t page_count)
{
    patch->pages.page_count = page_count;
    patch->base_page_count = MIN_OF(patch->base_page_count, page_count);
}

PageList patch_list_changed_pages(const Patch *patch)
{
    PageList list = {};
    for (size_t i = 0; i < patch->slots.capacity; i++)
        if (patch->slots.slots[i].key)
            LIST_PUSH(list, (uint32_t)patch->slots.slots[i].key);
    pages_sort(&list);
    return list;
}

void patch_free(Patch *patch)
{
    number_map_free(&patch->slots);
    buffer_free(&patch->memory);
    file_close(patch->spill_file);
    patch->spill_file = nullptr;
}
