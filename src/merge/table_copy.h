/* table_copy.h: drop, copy and rebuild tables of ours. dependents_create() recreates the indexes
 * and triggers of a dropped table. */
#ifndef MERGE_TABLE_COPY_H
#define MERGE_TABLE_COPY_H

#include "merger.h"

/* Drops `table->ours` and its shadow tables. A virtual table's module need not be loaded. */
[[nodiscard]] bool table_drop(Merger *merger, const MergeTable *table, Error *err);

/* Creates `table->theirs` in ours, with its rows, rowids and shadow tables. A virtual table's
 * module need not be loaded. */
[[nodiscard]] bool table_copy_from_theirs(Merger *merger, const MergeTable *table, Error *err);

/* Applies the changes of theirs to the shadow tables of the virtual table `table`, which must be
 * unchanged in ours. */
[[nodiscard]] bool table_copy_shadow_changes(Merger *merger, const MergeTable *table, Error *err);

/* Recreates `table->ours` with the definition `sql`, and copies its rows. Adds a conflict for each
 * row that violates `sql`. */
[[nodiscard]] bool table_rebuild(Merger *merger, const MergeTable *table, const char *sql,
                                 Error *err);

#endif
