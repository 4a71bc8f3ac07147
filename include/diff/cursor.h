/* cursor.h: reads a table's rows into a cell layout that two versions of the table can share. */
#ifndef DIFF_CURSOR_H
#define DIFF_CURSOR_H

#include "diff/table_info.h"
#include "diff/touched.h"

typedef struct {
    int64_t rowid; /* 0 for a WITHOUT ROWID table. */
    Value *cells;
} Row;

/* A table on one connection, and the cell index of each of its columns. */
typedef struct {
    sqlite3 *db;
    const TableInfo *table_info; /* nullptr if the table does not exist. */
    size_t *cell_indexes;        /* Indexed by column. */
    size_t cell_count;
    const Value *default_values; /* By cell: the value if the table lacks that column. */
} RowLayout;

/* Returns the layout in which each column is the cell of the same index. */
RowLayout row_layout_create(Arena *arena, sqlite3 *db, const TableInfo *table_info);

typedef struct {
    const RowLayout *layout;
    sqlite3_stmt *stmt;
    Row current;
    const Row *row; /* The current row, or nullptr. Valid until the cursor moves. */
    const TouchedTable *scope;
    size_t range_index;
    int64_t next_rowid;
    bool is_in_range;
} Cursor;

/* Opens `cursor` before the first row of `layout`, in rowid order if there is a rowid. If `scope`
 * is not nullptr, only its rowid ranges are visited. A missing table has no rows. Call
 * cursor_close(), also after a failure. */
[[nodiscard]] bool cursor_scan(Cursor *cursor, const RowLayout *layout, const TouchedTable *scope,
                               Error *err);
[[nodiscard]] bool cursor_next(Cursor *cursor, Error *err);

/* Both take a cursor initialized as {.layout = ...}, which must be used with only one of them, and
 * set `cursor->row`. Only the key of `cells` is read; it is compared in the key's collation. */
[[nodiscard]] bool cursor_seek_key(Cursor *cursor, const Value *cells, Error *err);
[[nodiscard]] bool cursor_seek_rowid(Cursor *cursor, int64_t rowid, Error *err);

/* Resets the statement of `cursor`, so that the table can be written. */
void cursor_reset(Cursor *cursor);

/* Accepts a zeroed `cursor`. */
void cursor_close(Cursor *cursor);

/* Appends the rowid and the columns, as the result columns that cursor_read_row() reads. */
void cursor_write_columns(Buffer *sql, const TableInfo *table_info);
/* The cells borrow from `statement`. */
[[nodiscard]] bool cursor_read_row(Row *out, sqlite3_stmt *statement, const RowLayout *layout,
                                   Error *err);

/* Appends "a"=?1 AND "b"=?2 for the table's key. */
void cursor_write_key_match(Buffer *sql, const TableInfo *table_info);
[[nodiscard]] bool cursor_bind_key(sqlite3_stmt *stmt, const RowLayout *layout, const Value *cells,
                                   Error *err);

/* False if `layout` has no primary key, or if it is NULL in `cells`, which a rowid table allows. */
bool row_has_key(const RowLayout *layout, const Value *cells);

/* As row_has_key(), but also true for a virtual table, whose rowid identifies a row. */
bool row_has_identity(const RowLayout *layout, const Value *cells);

#endif
