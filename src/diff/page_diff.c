/* Any write to a b-tree changes one of its pages, with one exception: SQLite can rewrite overflow
 * pages and leave their leaf unchanged. The owner of an overflow page cannot be found without
 * reading every leaf, so a changed overflow page makes every tree unproven. */
#include "diff/page_diff.h"

#include "base/bytes.h"

#include <stdlib.h>
#include <string.h>

/* From SQLite's file format. */
enum { INDEX_INTERIOR = 2, TABLE_INTERIOR = 5, INDEX_LEAF = 10, TABLE_LEAF = 13 };
constexpr uint32_t CELL_COUNT_OFFSET = 3;
constexpr uint32_t RIGHT_CHILD_OFFSET = 8;
constexpr uint32_t LEAF_HEADER_BYTES = 8;
constexpr uint32_t INTERIOR_HEADER_BYTES = 12;
constexpr uint32_t RESERVED_BYTES_OFFSET = 20;
constexpr uint32_t FREELIST_OFFSET = 32;
constexpr uint32_t AUTO_VACUUM_OFFSET = 52;
constexpr uint32_t POINTER_MAP_ENTRY_BYTES = 5;
constexpr int MAX_VARINT_BYTES = 9;
constexpr int MAX_TREE_DEPTH = 20;
/* Below this many pages, no page number starts with a byte that is a b-tree page type. */
constexpr uint32_t MAX_PAGE_COUNT = 1 << 25;

static bool is_interior(const uint8_t *page)
{
    return page[0] == INDEX_INTERIOR || page[0] == TABLE_INTERIOR;
}

static bool is_tree_page(const uint8_t *page)
{
    return is_interior(page) || page[0] == INDEX_LEAF || page[0] == TABLE_LEAF;
}

static uint32_t read_u16(const uint8_t *bytes)
{
    return (uint32_t)bytes[0] << 8 | bytes[1];
}

static uint64_t read_varint(const uint8_t **bytes)
{
    uint64_t value = 0;
    for (int i = 1; i < MAX_VARINT_BYTES; i++) {
        uint8_t byte = *(*bytes)++;
        value = value << 7 | (byte & 0x7f);
        if (byte < 0x80)
            return value;
    }
    return value << 8 | *(*bytes)++;
}

/* A page buffer has this much padding, so a cell that starts in the page can be read unchecked. */
constexpr size_t PAGE_PADDING = 2 * MAX_VARINT_BYTES;

/* For an out-of-bounds cell pointer, returns the padding, which reads as child 0 and rowid 0. */
static const uint8_t *get_cell(const uint8_t *page, uint32_t page_size, uint32_t index)
{
    uint32_t pointer = (is_interior(page) ? INTERIOR_HEADER_BYTES : LEAF_HEADER_BYTES) + 2 * index;
    return page +
           (pointer + 2 <= page_size ? MIN_OF(read_u16(page + pointer), page_size) : page_size);
}

static int64_t get_rowid(const uint8_t *page, uint32_t page_size, uint32_t index)
{
    const uint8_t *cell = get_cell(page, page_size, index);
    if (page[0] == TABLE_INTERIOR)
        cell += sizeof(uint32_t); /* The left child. */
    else
        read_varint(&cell); /* The payload size. */
    return (int64_t)read_varint(&cell);
}

static void remove_page(NumberMap *pages, uint32_t page_number)
{
    if (page_number && number_map_get(pages, page_number))
        *number_map_get_or_insert(pages, page_number) = false;
}

/* Removes from `pages` those that `source` uses for its freelist or its pointer map. */
static bool remove_freelist_and_ptrmap_pages(NumberMap *pages, PageSource *source, uint8_t *page,
                                             Error *err)
{
    if (!pages_read(source, 1, 1, page, err))
        return false;
    uint32_t usable_size = source->page_size - page[RESERVED_BYTES_OFFSET];
    for (uint32_t page_number = 2;
         bytes_get32(page + AUTO_VACUUM_OFFSET) && page_number <= source->page_count;
         page_number += usable_size / POINTER_MAP_ENTRY_BYTES + 1)
        remove_page(pages, page_number);

    uint32_t trunk = bytes_get32(page + FREELIST_OFFSET);
    for (uint32_t visited = 0; trunk && trunk <= source->page_count && visited < source->page_count;
         visited++, trunk = bytes_get32(page)) {
        if (!pages_read(source, trunk, 1, page, err))
            return false;
        remove_page(pages, trunk);
        uint32_t leaf_count = MIN_OF(bytes_get32(page + 4), source->page_size / 4 - 2);
        for (uint32_t i = 0; i < leaf_count; i++)
            remove_page(pages, bytes_get32(page + 8 + 4 * i));
    }
    return true;
}

static bool load_changed_pages(PageDiff *diff, Error *err)
{
    uint32_t size = diff->before->page_size;
    uint8_t *before = memory_allocate(size + PAGE_PADDING), *after = memory_allocate(size);
    NumberMap overflow_candidates = {};
    bool ok = true;
    for (size_t i = 0; ok && i < diff->candidates->count; i++) {
        uint32_t page_number = diff->candidates->items[i];
        if (page_number == 1 || page_number > diff->before->page_count)
            continue;
        bool is_in_both = page_number <= diff->after->page_count;
        ok = pages_read(diff->before, page_number, 1, before, err) &&
             (!is_in_both || pages_read(diff->after, page_number, 1, after, err));
        if (!ok || (is_in_both && memcmp(before, after, size) == 0))
            continue;
        *number_map_get_or_insert(&diff->changed_pages, page_number) = true;
        if (!is_tree_page(before))
            *number_map_get_or_insert(&overflow_candidates, page_number) = true;
        else if (before[0] == TABLE_INTERIOR || before[0] == TABLE_LEAF)
            LIST_PUSH(diff->rowids, get_rowid(before, size, 0));
    }
    rowid_list_sort_unique(&diff->rowids);
    ok = ok && (overflow_candidates.count == 0 ||
                remove_freelist_and_ptrmap_pages(&overflow_candidates, diff->before, before, err));
    for (size_t i = 0; i < overflow_candidates.capacity; i++)
        diff->has_unattributed_page |= overflow_candidates.slots[i].value != 0;
    number_map_free(&overflow_candidates);
    free(before);
    free(after);
    diff->is_loaded = ok;
    return ok;
}

typedef struct {
    PageDiff *diff;
    int leaf_depth; /* Negative until the first leaf is read; the other leaves are not read. */
    uint32_t remaining_reads; /* Bounds the walk of a tree that has a cycle. */
    bool is_unchanged;
} TreeWalk;

/* The elements of `PageDiff.rowids` that belong in one subtree. */
typedef struct {
    size_t first, end;
} RowidSlice;

/* Removes from `remaining` the rowids up to `last`, and returns them. */
static RowidSlice split_rowid_slice(const PageDiff *diff, RowidSlice *remaining, int64_t last)
{
    size_t first = remaining->first;
    while (remaining->first < remaining->end && diff->rowids.items[remaining->first] <= last)
        remaining->first++;
    return (RowidSlice){first, remaining->first};
}

/* In a rowid table, a changed page lies on the path to any of its rowids, so a subtree that has
 * none of those rowids is skipped. */
static bool walk_tree(TreeWalk *walk, uint32_t page_number, int depth, RowidSlice rowids,
                      Error *err)
{
    PageSource *source = walk->diff->before;
    uint32_t size = source->page_size;
    walk->is_unchanged = page_number > 1 && page_number <= source->page_count &&
                         depth <= MAX_TREE_DEPTH && walk->remaining_reads > 0 &&
                         !number_map_get(&walk->diff->changed_pages, page_number);
    if (!walk->is_unchanged || depth == walk->leaf_depth)
        return true;

    uint8_t *page = memory_allocate(size + PAGE_PADDING);
    bool ok = pages_read(source, page_number, 1, page, err);
    uint32_t cell_count = read_u16(page + CELL_COUNT_OFFSET);
    walk->remaining_reads--;
    if (!is_interior(page))
        walk->leaf_depth = depth;
    for (uint32_t i = 0; ok && walk->is_unchanged && is_interior(page) && i <= cell_count; i++) {
        RowidSlice child_rowids = rowids;
        if (page[0] == TABLE_INTERIOR && i < cell_count)
            child_rowids = split_rowid_slice(walk->diff, &rowids, get_rowid(page, size, i));
        uint32_t child =
            bytes_get32(i < cell_count ? get_cell(page, size, i) : page + RIGHT_CHILD_OFFSET);
        if (page[0] == INDEX_INTERIOR || child_rowids.first < child_rowids.end)
            ok = walk_tree(walk, child, depth + 1, child_rowids, err);
    }
    free(page);
    return ok;
}

bool page_diff_is_tree_unchanged(bool *out, PageDiff *diff, int64_t root_page, Error *err)
{
    TreeWalk walk = {.diff = diff, .leaf_depth = -1};
    *out = false;
    if (!diff->candidates || diff->before->page_size != diff->after->page_size ||
        diff->before->page_count >= MAX_PAGE_COUNT || root_page >= MAX_PAGE_COUNT)
        return true;
    if (!diff->is_loaded && !load_changed_pages(diff, err))
        return false;
    walk.remaining_reads = diff->before->page_count;
    bool ok = diff->has_unattributed_page ||
              walk_tree(&walk, (uint32_t)root_page, 0, (RowidSlice){0, diff->rowids.count}, err);
    *out = ok && walk.is_unchanged;
    return ok;
}

void page_diff_free(PageDiff *diff)
{
    number_map_free(&diff->changed_pages);
    free(diff->rowids.items);
}
