/* merge.h: the three-way merge behind undo and merge. It applies the changes from `base` to
 * `theirs` onto ours.
 *
 * Stored rows are copied: no SQL is executed again, and no trigger or cascade fires, so the caller
 * must check foreign keys afterwards. Checked by: tests/test_undo.c, tests/test_merge.c and
 * tests/test_serial_oracle.c. */
#ifndef MERGE_MERGE_H
#define MERGE_MERGE_H

#include "diff/diff.h"
#include "diff/page_diff.h"
#include "merge/report.h"

typedef enum { RESOLVE_NONE, RESOLVE_KEEP, RESOLVE_APPLY, RESOLVE_RENUMBER } Resolution;

/* Selects tables and views, with their indexes and triggers. A zeroed filter selects all. */
typedef struct {
    StringVector included; /* An empty vector includes every table. */
    StringVector excluded;
} TableFilter;

/* Returns true if `filter` selects the table. `names` holds its name in each of several states; an
 * element may be null. */
bool table_filter_selects(const TableFilter *filter, const char *const *names, size_t name_count);

typedef struct {
    sqlite3 *db;
    PageSource *pages;
} MergeState;

/* Sets *out to true if the id of `version` identifies the same row in ours. `version` is a row of
 * the base if `is_in_base`, and otherwise of theirs; `table` is the table's name in that state. */
typedef bool SharedRowTest(bool *out, void *context, const char *table, RowVersion version,
                           bool is_in_base, Error *err);

typedef struct {
    MergeState base, theirs;
    const TouchedKeys *their_changes; /* From the base to theirs, with the renames. */
    const TouchedKeys *our_changes;   /* From the base to ours, with the renames. */
    PageDiff *our_pages;              /* From the base to ours. */
    /* A separate connection to ours before the merge. If null, the result is not verified. */
    sqlite3 *ours_before;
    /* The report_hash_row() of each base row whose key identifies a different row in ours. May be
     * null. */
    const NumberMap *invalidated_keys;
    SharedRowTest *is_shared_row; /* If null, every row is considered shared. */
    void *lineage;                /* The `context` argument of `is_shared_row`. */
    TableFilter filter;
    Resolution resolution;
    bool is_undo;
} MergeInput;

/* Sets *out to true if the rows of `table` are known to be equal on both sides of `diff`, or if
 * neither side has the table. `pages` may be null. Never scans the full table. */
[[nodiscard]] bool merge_is_table_unchanged(bool *out, Diff *diff, const char *table,
                                            PageDiff *pages, Error *err);

/* Merges `input` into `db`, the connection to ours. `db` must be in a transaction, which the caller
 * rolls back on failure, with its writes tracked in `touched`. Appends to `report`, and fails with
 * ERR_CONFLICT if `report` has conflicts. */
[[nodiscard]] bool merge_apply(MergeReport *report, const MergeInput *input, sqlite3 *db,
                               TouchedKeys *touched, Error *err);

#endif
