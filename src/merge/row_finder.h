/* row_finder.h: find a keyless row of the base in ours.
 *
 * All cells must match. The old rowid is tried first, and then the full table, because VACUUM and
 * earlier merges renumber such rows. */
#ifndef MERGE_ROW_FINDER_H
#define MERGE_ROW_FINDER_H

#include "diff/cursor.h"

/* A node in a linked list of rows of ours with the same hash. */
typedef struct {
    int64_t rowid;
    int64_t next; /* A 1-based index into `moved_rows`; 0 ends the list. */
} MovedRow;

/* Initialize `base.layout`, `ours.layout`, `is_shared` and `cell_count`. The two layouts must have
 * the same cells, and ours must have a rowid. */
typedef struct {
    Cursor base, ours;
    const bool *is_shared; /* Per cell: both layouts have the column. */
    size_t cell_count;

    bool has_moved_rows;
    LIST(MovedRow) moved_rows;
    NumberMap first_moved_row; /* Maps a row hash to the head of its list. */
    bool has_surplus;
    NumberMap surplus; /* Maps a row hash to its count in ours minus its count in the base. */
    Buffer packed;
} RowFinder;

/* Sets *out to a row of ours that equals `base_row`, and *is_equal to true. If there is none, *out
 * is the changed row with the same rowid, or null. It is valid until the next call. */
[[nodiscard]] bool row_finder_find(const Row **out, bool *is_equal, RowFinder *finder,
                                   const Row *base_row, Error *err);

void row_finder_free(RowFinder *finder);

#endif
