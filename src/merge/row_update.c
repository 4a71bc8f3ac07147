/* Deletes or updates one row of ours, for phase 1 of the row merge. */
#include "row_merge.h"

#include "db/connection.h"

#include <string.h>

/* Uses parameter ?1 for a rowid, or one parameter per key column from ?1. */
static void write_where_clause(Buffer *sql, const TableInfo *table_info)
{
    buffer_append_string(sql, " WHERE ");
    if (table_info->rowid) {
        quote_append_identifier(sql, table_info->rowid);
        buffer_append_string(sql, "=?1");
    } else {
        cursor_write_key_match(sql, table_info);
    }
}

/* A cursor owns the cells of `merge->our_row`, so the key is bound from `merge->base_row`. */
static bool bind_where_clause(RowMerge *merge, sqlite3_stmt *statement, Error *err)
{
    if (!merge->our_table_info.rowid)
        return cursor_bind_key(statement, &merge->our_layout, merge->base_row.cells, err);
    sqlite3_reset(statement);
    sqlite3_bind_int64(statement, 1, merge->our_row.rowid);
    return true;
}

bool row_merge_delete_row(RowMerge *merge, Error *err)
{
    bool ok = true;
    if (!merge->deletion) {
        Buffer where = {};
        write_where_clause(&where, &merge->our_table_info);
        ok = connection_prepare(&merge->deletion, merge->merger->db, err,
                                "DELETE FROM main.\"%w\"%s", merge->table->name,
                                buffer_get_string(&where));
        buffer_free(&where);
    }
    cursor_reset(&merge->our_rows_by_key);
    cursor_reset(&merge->our_rows_by_rowid);
    cursor_reset(&merge->finder.ours);
    ok = ok && bind_where_clause(merge, merge->deletion, err);
    if (ok)
        connection_next_row(merge->deletion, &ok, err);
    return ok;
}

/* Returns null if `column` of ours already has its merged value. */
static const Value *get_new_value(const RowMerge *merge, size_t column)
{
    size_t cell = merge->our_layout.cell_indexes[column];
    const Value *value = &merge->merged_row.cells[cell];
    return value_is_equal(&merge->our_row.cells[cell], value) ? nullptr : value;
}

static int get_parameter_index(const TableInfo *table_info, size_t column)
{
    return (int)(table_info->key_count + column + 2);
}

/* Sets only the columns that change, so an index on another column, which may need a missing
 * collation, is not opened. OR ABORT overrides a column's own ON CONFLICT clause. */
static bool prepare_update(RowMerge *merge, bool *has_changes, Error *err)
{
    const TableInfo *table_info = &merge->our_table_info;
    Buffer sql = {};
    bool ok = true;
    buffer_append_string(&sql, "UPDATE OR ABORT main.");
    quote_append_identifier(&sql, merge->table->name);
    for (size_t i = 0; i < table_info->column_count; i++) {
        if (!get_new_value(merge, i))
            continue;
        buffer_append_string(&sql, *has_changes ? "," : " SET ");
        quote_append_identifier(&sql, table_info->columns[i].name);
        buffer_format(&sql, "=?%d", get_parameter_index(table_info, i));
        *has_changes = true;
    }
    write_where_clause(&sql, table_info);
    if (*has_changes &&
        !(merge->update && strcmp(sqlite3_sql(merge->update), buffer_get_string(&sql)) == 0)) {
        sqlite3_finalize(merge->update);
        ok = connection_prepare(&merge->update, merge->merger->db, err, "%s",
                                buffer_get_string(&sql));
    }
    buffer_free(&sql);
    return ok;
}

/* Sets *is_updated to false on a constraint violation, which a change to a later row may remove. */
static bool try_update(bool *is_updated, RowMerge *merge, Error *err)
{
    const TableInfo *table_info = &merge->our_table_info;
    bool has_changes = false;
    if (!prepare_update(merge, &has_changes, err) ||
        (has_changes && !bind_where_clause(merge, merge->update, err)))
        return false;
    int code = has_changes ? SQLITE_OK : SQLITE_DONE;
    for (size_t i = 0; code == SQLITE_OK && i < table_info->column_count; i++)
        if (get_new_value(merge, i))
            code = value_bind(merge->update, get_parameter_index(table_info, i),
                              get_new_value(merge, i));
    if (code == SQLITE_OK)
        code = sqlite3_step(merge->update);
    *is_updated = code == SQLITE_DONE;
    bool ok = *is_updated || (code & 0xff) == SQLITE_CONSTRAINT ||
              connection_get_error(merge->merger->db, err);
    sqlite3_reset(merge->update);
    return ok;
}

bool row_merge_update_row(RowMerge *merge, Error *err)
{
    bool is_updated = false;
    /* A keyless row is matched by its cells, so after an in-place update it could match another
     * base row. */
    if (merge->mode != ROW_MERGE_REBUILD && !merge->our_table_info.is_virtual &&
        row_has_key(&merge->our_layout, merge->base_row.cells) &&
        !try_update(&is_updated, merge, err))
        return false;
    return is_updated ||
           (spool_add_row(&merge->changed_rows, &merge->merged_row, merge->cell_count, err) &&
            row_merge_delete_row(merge, err));
}
