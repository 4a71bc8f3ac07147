/* table_diff.h: two versions of one table in a common cell layout, and their differing rows.
 *
 * A column that one side lacks has its default there. So adding a column changes no row, and
 * dropping one changes only the rows that had a value in it. */
#ifndef DIFF_TABLE_DIFF_H
#define DIFF_TABLE_DIFF_H

#include "diff/cursor.h"
#include "diff/diff.h"

typedef enum {
    ROWS_STORED,
    ROWS_INDEXED,    /* A full-text index with external content. */
    ROWS_UNREADABLE, /* A contentless full-text table, compared by document sizes. */
    ROWS_NONE,       /* Any other virtual table. */
} RowStorage;

typedef struct {
    const char *name;
    int before; /* The column index on each side, or NO_COLUMN. */
    int after;
} CellSource;

typedef struct {
    const char *name;
    RowStorage storage;
    RowLayout before;
    RowLayout after;
    CellSource *cells;
    size_t cell_count;
    bool has_same_key;         /* Both sides declare a key, on the same cells. */
    const TouchedTable *scope; /* nullptr compares all rows. */
    bool preserves_rowids;     /* No other program or rebuild can have renumbered them. */
    int64_t retained_rows;     /* After a full comparison: rows on both sides. */
} TableDiff;

/* Opens the tables of `pair`, allocating from `diff->arena`. */
[[nodiscard]] bool table_diff_open(TableDiff *out, Diff *diff, ObjectPair pair, Error *err);

/* As table_diff_open(), but columns pair by name, and an implicit rowid is the key, so a row that
 * only moved differs. */
[[nodiscard]] bool table_diff_open_by_rowid(TableDiff *out, Diff *diff, ObjectPair pair,
                                            Error *err);

/* Returns the keys that can differ in `pair`, or nullptr if any can. */
const TouchedTable *table_diff_find_scope(const Diff *diff, ObjectPair pair);

RowStorage table_get_row_storage(const Schema *schema, const SchemaObject *table);

/* `before` is nullptr for an added row, and `after` for a removed row. Returning false stops the
 * scan. */
typedef bool RowVisitor(void *context, const Row *before, const Row *after, Error *err);
[[nodiscard]] bool table_diff_visit_rows(TableDiff *table, RowVisitor *visit, void *context,
                                         Error *err);

/* Sets `*out` if any row differs, stopping at the first. */
[[nodiscard]] bool table_diff_has_rows(bool *out, TableDiff *table, Error *err);

/* Writes the JSON array `key`: the primary key of `row`, or its rowid if there is none. */
void table_write_key(Buffer *out, const RowLayout *layout, const Row *row);

/* Writes the cells of `row` as the JSON object `key`, or null if `row` is nullptr. If `other` is
 * not nullptr, cells equal to it are omitted. Long values are truncated. */
void table_write_cells(Buffer *out, const char *key, const RowLayout *layout, const Row *row,
                       const Row *other);

#endif
