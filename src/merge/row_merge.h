/* row_merge.h: the three-way merge of one table's rows, in two phases.
 *
 * Phase 1 merges each row that theirs changed, and updates it in place if possible. Otherwise it
 * deletes the row, and phase 2 inserts the new version. This lets two rows swap a UNIQUE value, and
 * lets the table be rebuilt between the phases. */
#ifndef MERGE_ROW_MERGE_H
#define MERGE_ROW_MERGE_H

#include "id_reuse.h"
#include "key_change.h"
#include "references.h"
#include "row_finder.h"
#include "spool.h"

typedef enum {
    ROW_MERGE_IN_PLACE, /* Ours already has the definition of the result. */
    ROW_MERGE_REBUILD,  /* The table is rebuilt with that definition between the phases. */
    ROW_MERGE_EXACT,    /* As IN_PLACE, and ours is unchanged, so rows are identified by rowid. */
} RowMergeMode;

/* All versions of a row use the same cell indexes: those of `changes`, then the columns that only
 * ours has. The struct points into itself, so it must not be copied. */
typedef struct {
    Merger *merger;
    const MergeTable *table;
    RowMergeMode mode;
    TableDiff changes; /* From the base to theirs. */
    TableInfo our_table_info;
    RowLayout our_layout;

    size_t cell_count;
    const char **cell_names;
    bool *in_base, *in_ours, *in_theirs; /* Per cell: that side has the column. */
    Value *defaults;                     /* Per cell: the value on a side that lacks the column. */
    Row base_row, our_row, their_row, merged_row;

    Renumbering renumbering;
    IdReuse our_reuse, their_reuse;
    Cursor our_rows_by_key, our_rows_by_rowid;
    RowFinder finder;
    KeyChangeFinder key_changes;
    NumberMap rejected_keys; /* The report_hash_row() of each added row that `keep` excludes. */
    sqlite3_stmt *deletion, *update;
    Spool changed_rows; /* Merged rows that phase 1 deleted from ours. */
    Spool added_rows;   /* Rows of theirs that ours lacks. */
} RowMerge;

/* Phase 1 (row_merge.c). Initializes *merge, which the caller frees even on failure. Row conflicts
 * are added to the report, and are not a failure. */
[[nodiscard]] bool row_merge_apply_changes(RowMerge *merge, Merger *merger, const MergeTable *table,
                                           RowMergeMode mode, Error *err);
void row_merge_free(RowMerge *merge);

/* Delete `merge->our_row`, or update it to `merge->merged_row` (row_update.c). */
[[nodiscard]] bool row_merge_delete_row(RowMerge *merge, Error *err);
[[nodiscard]] bool row_merge_update_row(RowMerge *merge, Error *err);

/* Phase 2 (row_insert.c). Inserts `merge->changed_rows` and `merge->added_rows`. */
[[nodiscard]] bool row_merge_insert_rows(RowMerge *merge, Error *err);

#endif
