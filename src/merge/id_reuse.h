/* id_reuse.h: detect that a key of the base now identifies a different row.
 *
 * Without AUTOINCREMENT, SQLite reuses the id of a deleted last row for the next INSERT, which a
 * diff reports as an update. A rebuild or an UPDATE can also reassign any key. */
#ifndef MERGE_ID_REUSE_H
#define MERGE_ID_REUSE_H

#include "merger.h"

typedef struct {
    bool is_possible; /* Ids are reusable, and the side may have deleted and inserted rows. */
    bool
        may_be_reseeded; /* As `is_possible`, but under AUTOINCREMENT: the sequence may be reset. */
    bool
        trusts_higher_row; /* An unchanged row with a higher id overrides a changed UNIQUE value. */

    Arena *arena;
    const Schema *schema;
    const RowLayout *base, *side;
    bool *is_compared; /* Per cell: both layouts have it, and it is not the id. */
    bool *is_unique;   /* Per cell; null until first use. */
    StringVector
        *unique_keys; /* The columns of the primary key and of each non-partial UNIQUE index. */
    size_t unique_key_count;
} IdReuse;

/* `diff` is from the base to one side. The layouts `base` and `side` must have the same cells. The
 * result borrows all arguments and allocates in `arena`. */
IdReuse id_reuse_init(Arena *arena, const Diff *diff, const RowLayout *base, const RowLayout *side);

bool id_reuse_is_autoincrement(const RowLayout *layout);

/* Sets *out to true if `side_row` is a different row from `base_row`: a UNIQUE value differs, or
 * most cells do. Cells in which `other_row`, the other side's version, differs from `base_row` are
 * ignored. If `other_row` is null, at least two cells must differ. */
[[nodiscard]] bool id_reuse_is_different_row(bool *out, IdReuse *reuse, const Row *base_row,
                                             const Row *side_row, const Row *other_row, Error *err);

/* Sets *out to true unless the history confirms that `ours` and `expected` are the same row.
 * `expected` is a row of the base if `is_in_base`, and otherwise of theirs. */
[[nodiscard]] bool id_reuse_is_key_invalidated(bool *out, Merger *merger, RowVersion expected,
                                               RowVersion ours, bool is_in_base, Error *err);

#endif
