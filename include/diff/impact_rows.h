/* impact_rows.h: paginates the differing rows of one table.
 *
 * A cursor is "N", which skips N rows, or "N@ROWID", which skips N rows from ROWID on and has
 * constant cost. The second form is used if the table has a key and a rowid, or exists on one side
 * only. */
#ifndef DIFF_IMPACT_ROWS_H
#define DIFF_IMPACT_ROWS_H

#include "diff/diff.h"

typedef struct {
    const char *table;
    const char *cursor;
    int64_t max_rows;
    size_t max_bytes;
} RowPage;

/* Writes the JSON member `changes`, and `nextCursor` if rows remain. Fails with ERR_BAD_ARGUMENT if
 * `page->cursor` is invalid. */
[[nodiscard]] bool impact_write_rows(Buffer *out, Diff *diff, const RowPage *page, Error *err);

#endif
