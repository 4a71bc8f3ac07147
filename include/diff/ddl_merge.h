/* ddl_merge.h: compares CREATE statements, and merges versions of a CREATE TABLE. */
#ifndef DIFF_DDL_MERGE_H
#define DIFF_DDL_MERGE_H

#include "base/memory.h"

/* True if `a` and `b` differ only in whitespace, comments, quoting and case. */
bool ddl_is_equivalent(const char *a, const char *b);

/* Merges three versions of a CREATE TABLE that use the same names, column by column and constraint
 * by constraint. Columns keep the order of ours, or with `prefers_their_order` that of theirs.
 * Returns nullptr if both sides changed one element differently. */
const char *ddl_merge_table(Arena *arena, const char *base, const char *ours, const char *theirs,
                            bool prefers_their_order);

/* True if ALTER TABLE ADD COLUMN can turn a non-empty table `from` into `to`. Appends the column
 * definitions, allocated in `arena`, to `columns`; the caller frees `columns->items`. */
bool ddl_find_added_columns(StringVector *columns, Arena *arena, const char *from, const char *to);

/* Returns the content= option of the full-text table `sql`, or "" if it has none. */
const char *ddl_get_content_table(Arena *arena, const char *sql);

#endif
