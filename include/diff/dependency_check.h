/* dependency_check.h: finds views, triggers, indexes and foreign keys that DDL invalidates or drops
 * without an error from SQLite. */
#ifndef DIFF_DEPENDENCY_CHECK_H
#define DIFF_DEPENDENCY_CHECK_H

#include "base/string_utils.h"
#include "diff/diff.h"

/* Adds to `warnings` each view, trigger and foreign key that no longer compiles after `diff`, and
 * each index and trigger that a table rebuild dropped. */
void dependency_warn_of_invalid_objects(Diff *diff, Warnings *warnings);

/* ALTER TABLE redirects foreign keys to a renamed parent, even if another table then reuses its
 * name. Adds a warning for each such key in `diff`, and fails with ERR_SQL_BLOCKED if the renamed
 * table is also dropped. */
[[nodiscard]] bool dependency_check_foreign_keys(Diff *diff, Warnings *warnings, Error *err);

/* Returns true, with the cause in `err`, if the view `object` does not compile, or if a write to
 * the table of the trigger `object` does not. */
[[nodiscard]] bool dependency_is_object_invalid(Arena *arena, sqlite3 *db,
                                                const SchemaObject *object, Error *err);

/* Returns true, with the cause in `err`, if a foreign key of `table` references columns that are
 * not a primary or unique key of its parent. */
[[nodiscard]] bool dependency_has_key_mismatch(Arena *arena, sqlite3 *db, const SchemaObject *table,
                                               Error *err);

#endif
