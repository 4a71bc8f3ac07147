/* patch.h: a copy-on-write page source: a base source plus the pages written over it.
 *
 * The first 8 MB of written pages are stored in memory, and the remainder in a temporary file. */
#ifndef DB_PATCH_H
#define DB_PATCH_H

#include "base/buffer.h"
#include "base/number_map.h"
#include "db/pages.h"

#include <sqlite3.h>

typedef struct {
    PageSource pages;
    PageSource *base;
    uint32_t base_page_count; /* Unwritten pages after this one read as zeros. */
    NumberMap slots;          /* Maps a page number to its 1-based storage slot. */
    Buffer memory;
    sqlite3_file *spill_file;
} Patch;

/* Borrows `base`. */
void patch_init(Patch *patch, PageSource *base);

/* Stores a copy of `page`, and raises the page count to `number` if needed. The first write to an
 * empty patch sets the page size. Fails with UNAVAILABLE for another `size`, or as file_write()
 * does. */
[[nodiscard]] bool patch_write(Patch *patch, uint32_t number, const void *page, uint32_t size,
                               Error *err);

void patch_set_page_count(Patch *patch, uint32_t page_count);

/* Returns the sorted numbers of the written pages. The caller frees the items. */
PageList patch_list_changed_pages(const Patch *patch);

/* Accepts a zeroed `patch`. */
void patch_free(Patch *patch);

#endif
