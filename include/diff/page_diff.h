/* page_diff.h: prove from the pages that differ between two states that a table is unchanged,
 * without reading its rows. Page contents are treated as untrusted.
 * Checked by: tests/test_page_diff.c. */
#ifndef DIFF_PAGE_DIFF_H
#define DIFF_PAGE_DIFF_H

#include "base/number_map.h"
#include "db/pages.h"
#include "diff/rowid_list.h"

/* Initialize `before`, `after` and `candidates`; free with page_diff_free(). */
typedef struct {
    PageSource *before;
    PageSource *after;
    const PageList *candidates; /* A superset of the pages that differ; null if unknown. */

    /* Private; filled on first use. */
    bool is_loaded;
    bool has_unattributed_page; /* An overflow page of `before` has changed. */
    NumberMap changed_pages;
    RowidList rowids; /* Sorted. One from each changed page of a rowid table. */
} PageDiff;

/* Sets *out to true only if the b-tree at `root_page`, with its overflow pages, is byte-identical
 * in `diff->before` and `diff->after`. Reads one root-to-leaf path for each changed page of any
 * rowid table, or every interior page of a WITHOUT ROWID table. */
[[nodiscard]] bool page_diff_is_tree_unchanged(bool *out, PageDiff *diff, int64_t root_page,
                                               Error *err);

void page_diff_free(PageDiff *diff);

#endif
