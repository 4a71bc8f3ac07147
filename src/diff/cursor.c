#include "diff/cursor.h"

#include "db/connection.h"

#include <stdlib.h>

RowLayout row_layout_create(Arena *arena, sqlite3 *db, const TableInfo *table_info)
{
    RowLayout layout = {.db = db, .table_info = table_info, .cell_count = table_info->column_count};
    layout.cell_indexes =
        arena_allocate(arena, (table_info->column_count + 1) * sizeof *layout.cell_indexes);
    for (size_t i = 0; i < table_info->column_count; i++)
        layout.cell_indexes[i] = i;
    return layout;
}

void cursor_write_columns(Buffer *sql, const TableInfo *table_info)
{
    if (table_info->rowid)
        quote_append_identifier(sql, table_info->rowid);
    else
        buffer_append_byte(sql, '0');
    for (size_t i = 0; i < table_info->column_count; i++) {
        buffer_append_byte(sql, ',');
        quote_append_identifier(sql, table_info->columns[i].name);
    }
}

static void write_select(Buffer *sql, const TableInfo *table_info)
{
    buffer_append_string(sql, "SELECT ");
    cursor_write_columns(sql, table_info);
    buffer_append_string(sql, " FROM main.");
    quote_append_identifier(sql, table_info->table);
}

/* Each %w in `suffix` is replaced by the rowid alias. A null `suffix` selects by primary key. */
static bool prepare_select(Cursor *cursor, const char *suffix, Error *err)
{
    const RowLayout *layout = cursor->layout;
    const char *rowid = layout->table_info->rowid;
    Buffer prefix = {}, format = {};
    write_select(&prefix, layout->table_info);
    if (!suffix) {
        buffer_append_string(&prefix, " WHERE ");
        cursor_write_key_match(&prefix, layout->table_info);
    }
    buffer_format(&format, "%%s %s", suffix ? suffix : "");
    bool ok = connection_prepare(&cursor->stmt, layout->db, err, buffer_get_string(&format),
                                 buffer_get_string(&prefix), rowid, rowid);
    buffer_free(&prefix);
    buffer_free(&format);

    cursor->current.cells = memory_allocate((layout->cell_count + 1) * sizeof(Value));
    for (size_t i = 0; layout->default_values && i < layout->cell_count; i++)
        cursor->current.cells[i] = layout->default_values[i];
    return ok;
}

bool cursor_read_row(Row *out, sqlite3_stmt *statement, const RowLayout *layout, Error *err)
{
    out->rowid = sqlite3_column_int64(statement, 0);
    for (size_t i = 0; i < layout->table_info->column_count; i++)
        if (!value_from_column(&out->cells[layout->cell_indexes[i]], statement, (int)i + 1))
            return connection_get_error(layout->db, err);
    return true;
}

static bool step_cursor(Cursor *cursor, Error *err)
{
    bool ok;
    cursor->row = nullptr;
    if (connection_next_row(cursor->stmt, &ok, err) &&
        (ok = cursor_read_row(&cursor->current, cursor->stmt, cursor->layout, err)))
        cursor->row = &cursor->current;
    return ok;
}

bool cursor_scan(Cursor *cursor, const RowLayout *layout, const TouchedTable *scope, Error *err)
{
    *cursor = (Cursor){.layout = layout, .scope = scope};
    const TableInfo *table_info = layout->table_info;
    if (!table_info)
        return true;
    /* NOT INDEXED, since an index may need a collation that only its application has. */
    if (!scope)
        return prepare_select(
            cursor, table_info->rowid ? "NOT INDEXED ORDER BY \"%w\"" : "NOT INDEXED", err);
    if (scope->ranges.count)
        cursor->next_rowid = scope->ranges.items[0].first;
    /* An R-tree does a full scan for a range, so a virtual table is queried by single rowid. */
    return prepare_select(cursor,
                          table_info->is_virtual
                              ? "WHERE \"%w\" = ?1"
                              : "NOT INDEXED WHERE \"%w\" BETWEEN ?1 AND ?2 ORDER BY \"%w\"",
                          err);
}

static void enter_next_range(Cursor *cursor)
{
    const TouchedTable *scope = cursor->scope;
    int64_t first = cursor->next_rowid;
    int64_t end = scope->ranges.items[cursor->range_index].last;
    int64_t last = cursor->layout->table_info->is_virtual ? first : end;
    sqlite3_reset(cursor->stmt);
    sqlite3_bind_int64(cursor->stmt, 1, first);
    if (!cursor->layout->table_info->is_virtual)
        sqlite3_bind_int64(cursor->stmt, 2, last);
    cursor->is_in_range = true;
    if (last < end)
        cursor->next_rowid = last + 1;
    else if (++cursor->range_index < scope->ranges.count)
        cursor->next_rowid = scope->ranges.items[cursor->range_index].first;
}

bool cursor_next(Cursor *cursor, Error *err)
{
    if (!cursor->stmt)
        return true;
    if (!cursor->scope)
        return step_cursor(cursor, err);
    cursor->row = nullptr;
    while (!cursor->row &&
           (cursor->is_in_range || cursor->range_index < cursor->scope->ranges.count)) {
        if (!cursor->is_in_range)
            enter_next_range(cursor);
        if (!step_cursor(cursor, err))
            return false;
        cursor->is_in_range = cursor->row != nullptr;
    }
    return true;
}

void cursor_write_key_match(Buffer *sql, const TableInfo *table_info)
{
    for (size_t i = 0; i < table_info->key_count; i++) {
        buffer_append_string(sql, i ? " AND " : "");
        quote_append_identifier(sql, table_info->columns[table_info->key[i].column].name);
        buffer_format(sql, "=?%zu COLLATE ", i + 1);
        quote_append_identifier(sql, table_info->key[i].collation);
    }
}

bool cursor_bind_key(sqlite3_stmt *stmt, const RowLayout *layout, const Value *cells, Error *err)
{
    const TableInfo *table_info = layout->table_info;
    sqlite3_reset(stmt);
    for (size_t i = 0; i < table_info->key_count; i++)
        if (value_bind(stmt, (int)i + 1, &cells[layout->cell_indexes[table_info->key[i].column]]) !=
            SQLITE_OK)
            return connection_get_error(layout->db, err);
    return true;
}

bool cursor_seek_key(Cursor *cursor, const Value *cells, Error *err)
{
    return (cursor->stmt || prepare_select(cursor, nullptr, err)) &&
           cursor_bind_key(cursor->stmt, cursor->layout, cells, err) && step_cursor(cursor, err);
}

bool cursor_seek_rowid(Cursor *cursor, int64_t rowid, Error *err)
{
    if (!cursor->stmt && !prepare_select(cursor, "NOT INDEXED WHERE \"%w\" = ?1", err))
        return false;
    sqlite3_reset(cursor->stmt);
    sqlite3_bind_int64(cursor->stmt, 1, rowid);
    return step_cursor(cursor, err);
}

void cursor_reset(Cursor *cursor)
{
    sqlite3_reset(cursor->stmt);
    cursor->row = nullptr;
}

void cursor_close(Cursor *cursor)
{
    sqlite3_finalize(cursor->stmt);
    free(cursor->current.cells);
    *cursor = (Cursor){.layout = cursor->layout};
}

bool row_has_identity(const RowLayout *layout, const Value *cells)
{
    return layout->table_info->is_virtual || row_has_key(layout, cells);
}

bool row_has_key(const RowLayout *layout, const Value *cells)
{
    const TableInfo *table_info = layout->table_info;
    for (size_t i = 0; i < table_info->key_count; i++)
        if (cells[layout->cell_indexes[table_info->key[i].column]].type == SQLITE_NULL)
            return false;
    return table_info->key_count > 0;
}
