/* migration_check.h: prevent an undo from mixing values from before and after a data migration.
 *
 * A side has migrated a column if it renamed or retyped the column, or rebuilt its table, and
 * changed the value in every row (for example, dollars to cents). A value that the other side wrote
 * to that column has not been converted. For a merge, the replay check detects this.
 *
 * For rows that an undo reinserts, a later UPDATE of every row also counts as a migration. */
#ifndef MERGE_MIGRATION_CHECK_H
#define MERGE_MIGRATION_CHECK_H

#include "merger.h"

/* Adds a conflict for each row of `table` with an unconverted value. Call it before `table` is
 * written. */
[[nodiscard]] bool migration_check_table(Merger *merger, const MergeTable *table, Error *err);

#endif
