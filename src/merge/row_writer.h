/* row_writer.h: insert rows into a table of ours, reporting constraint violations as conflicts. */
#ifndef MERGE_ROW_WRITER_H
#define MERGE_ROW_WRITER_H

#include "merger.h"
#include "row_versions.h"

/* Zero-initialize it. It points into itself, so it must not be copied once opened. */
typedef struct {
    Merger *merger;
    TableInfo table_info;
    RowLayout layout; /* A column that has no cell maps to the index `layout.cell_count`. */
    bool *is_bound;   /* Per column. An unbound column gets its default value. */
    bool binds_rowid;
    sqlite3_stmt *insert, *find_blocker;
    VersionLookup *versions; /* If set, adds each side's version to a conflict. */
} RowWriter;

/* `cell_names` holds the column name of each cell. Cell i is not written if `has_value[i]` is
 * false; a null `has_value` writes every cell. The caller closes *out, even on failure. */
[[nodiscard]] bool row_writer_open(RowWriter *out, Merger *merger, const MergeTable *table,
                                   const char *const *cell_names, const bool *has_value,
                                   size_t cell_count, Error *err);

/* Inserts `row`. If `preserves_rowid` is false, SQLite assigns the implicit rowid. If SQLite
 * rejects the row, adds `conflict` to the report with SQLite's message, and returns true. */
[[nodiscard]] bool row_writer_insert(RowWriter *writer, const Row *row, bool preserves_rowid,
                                     RowConflict conflict, Error *err);

void row_writer_close(RowWriter *writer);

#endif
