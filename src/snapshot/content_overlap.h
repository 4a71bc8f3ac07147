/* content_overlap.h: measures how much of one database is present in another, from hashes of their
 * schemas and of the first rows of each table. */
#ifndef SNAPSHOT_CONTENT_OVERLAP_H
#define SNAPSHOT_CONTENT_OVERLAP_H

#include "db/pages.h"

typedef struct {
    bool is_same_schema;
    size_t added_table_count, removed_table_count, shared_table_count; /* By name. */
    /* Both have a table and column of the same name. With `with_rows`, also true if two tables of
     * any name have the same columns and one of them is empty. */
    bool shares_column;

    /* These describe the first rows of each table, and are set only with `with_rows`. */
    bool had_rows;
    bool shares_row_prefix; /* A row's first two values occur in both, in any table. */
    /* The mean, over the non-empty tables of `before`, of the fraction of unchanged rows. */
    double retained_fraction;
} ContentOverlap;

/* Compares `before` with `after`. A table or schema that SQLite cannot read is skipped. */
[[nodiscard]] bool content_measure_overlap(ContentOverlap *out, PageSource *before,
                                           PageSource *after, bool with_rows, Error *err);

#endif
