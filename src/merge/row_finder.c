#include "row_finder.h"

#include "base/deadline.h"
#include "diff/pack.h"

#include <stdlib.h>

static bool are_rows_equal(const RowFinder *finder, const Row *a, const Row *b)
{
    for (size_t i = 0; a && b && i < finder->cell_count; i++)
        if (finder->is_shared[i] && !value_is_equal(&a->cells[i], &b->cells[i]))
            return false;
    return a && b;
}

static int64_t *get_map_entry(NumberMap *map, RowFinder *finder, const Row *row)
{
    finder->packed.length = 0;
    for (size_t i = 0; i < finder->cell_count; i++)
        if (finder->is_shared[i])
            pack_value(&finder->packed, &row->cells[i]);
    return number_map_get_or_insert(map, pack_hash(&finder->packed));
}

/* Skips each row that is equal in the base at the same rowid. */
static bool load_moved_rows(RowFinder *finder, Error *err)
{
    Cursor scan;
    bool ok = cursor_scan(&scan, finder->ours.layout, nullptr, err);
    while (ok && (ok = cursor_next(&scan, err) && deadline_check(err)) && scan.row) {
        ok = !finder->base.layout->table_info->rowid ||
             cursor_seek_rowid(&finder->base, scan.row->rowid, err);
        if (!ok || are_rows_equal(finder, finder->base.row, scan.row))
            continue;
        int64_t *first = get_map_entry(&finder->first_moved_row, finder, scan.row);
        LIST_PUSH(finder->moved_rows, (MovedRow){scan.row->rowid, *first});
        *first = (int64_t)finder->moved_rows.count;
    }
    cursor_close(&scan);
    finder->has_moved_rows = true;
    return ok;
}

static bool add_to_surplus(RowFinder *finder, const RowLayout *layout, int increment, Error *err)
{
    Cursor scan;
    bool ok = cursor_scan(&scan, layout, nullptr, err);
    while (ok && (ok = cursor_next(&scan, err) && deadline_check(err)) && scan.row)
        *get_map_entry(&finder->surplus, finder, scan.row) += increment;
    cursor_close(&scan);
    return ok;
}

/* Computes `finder->surplus` once. Rows that the merge has already deleted can only lower it. */
static bool load_surplus(RowFinder *finder, Error *err)
{
    if (finder->has_surplus)
        return true;
    finder->has_surplus = true;
    return add_to_surplus(finder, finder->ours.layout, 1, err) &&
           add_to_surplus(finder, finder->base.layout, -1, err);
}

/* Ignores the row at `rowid` if it equals a base row with another rowid: it was renumbered, not
 * changed. */
static bool seek_changed_row(RowFinder *finder, int64_t rowid, Error *err)
{
    Cursor *ours = &finder->ours;
    if (!cursor_seek_rowid(ours, rowid, err) || (ours->row && !load_surplus(finder, err)))
        return false;
    if (ours->row && *get_map_entry(&finder->surplus, finder, ours->row) <= 0)
        cursor_reset(ours);
    return true;
}

bool row_finder_find(const Row **out, bool *is_equal, RowFinder *finder, const Row *base_row,
                     Error *err)
{
    Cursor *ours = &finder->ours;
    bool ok = cursor_seek_rowid(ours, base_row->rowid, err);
    *is_equal = ok && are_rows_equal(finder, base_row, ours->row);
    if (ok && !*is_equal) {
        ok = finder->has_moved_rows || load_moved_rows(finder, err);
        /* Each match is unlinked from its list, so that two equal rows get distinct matches. */
        for (int64_t *first = get_map_entry(&finder->first_moved_row, finder, base_row);
             ok && *first && !*is_equal;) {
            MovedRow moved = finder->moved_rows.items[*first - 1];
            *first = moved.next;
            ok = cursor_seek_rowid(ours, moved.rowid, err);
            *is_equal = ok && are_rows_equal(finder, base_row, ours->row);
        }
        ok = ok && (*is_equal || seek_changed_row(finder, base_row->rowid, err));
    }
    *out = ours->row;
    return ok;
}

void row_finder_free(RowFinder *finder)
{
    cursor_close(&finder->ours);
    cursor_close(&finder->base);
    number_map_free(&finder->first_moved_row);
    number_map_free(&finder->surplus);
    free(finder->moved_rows.items);
    buffer_free(&finder->packed);
}
