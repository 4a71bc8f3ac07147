#include "row_writer.h"

#include "db/connection.h"

static size_t find_cell(const char *const *cell_names, size_t cell_count, const char *name)
{
    size_t cell = 0;
    while (cell < cell_count && sqlite3_stricmp(cell_names[cell], name) != 0)
        cell++;
    return cell;
}

bool row_writer_open(RowWriter *out, Merger *merger, const MergeTable *table,
                     const char *const *cell_names, const bool *has_value, size_t cell_count,
                     Error *err)
{
    TableInfo *table_info = &out->table_info;
    out->merger = merger;
    if (!table_info_load(table_info, &merger->arena, merger->db, table->name, err))
        return false;
    table_info->is_virtual = table->theirs->module != nullptr;
    out->layout = row_layout_create(&merger->arena, merger->db, table_info);
    out->layout.cell_count = cell_count;
    out->is_bound = arena_allocate(&merger->arena, table_info->column_count + 1);
    for (size_t i = 0; i < table_info->column_count; i++) {
        const Column *column = &table_info->columns[i];
        size_t cell = out->layout.cell_indexes[i] = find_cell(cell_names, cell_count, column->name);
        /* A diff reads a missing column with a volatile default as NULL, so NULL is bound. */
        out->is_bound[i] = cell < cell_count
                               ? !has_value || has_value[cell]
                               : column_has_volatile_default(column) && !column->not_null;
    }
    out->binds_rowid = table_info->rowid &&
                       !(table_info->rowid_is_key && out->is_bound[table_info->key[0].column]);
    return true;
}

/* OR ABORT overrides a column's own ON CONFLICT clause, which could replace another row. */
static bool prepare_insert(sqlite3_stmt **out, const RowWriter *writer, const char *suffix,
                           Error *err)
{
    const TableInfo *table_info = &writer->table_info;
    Buffer names = {}, parameters = {};
    for (size_t i = 0; i <= table_info->column_count; i++) {
        bool is_rowid = i == table_info->column_count;
        if (is_rowid ? !writer->binds_rowid : !writer->is_bound[i])
            continue;
        buffer_append_string(&names, names.length ? "," : "");
        quote_append_identifier(&names, is_rowid ? table_info->rowid : table_info->columns[i].name);
        buffer_append_string(&parameters, parameters.length ? ",?" : "?");
    }
    bool ok = connection_prepare(
        out, writer->layout.db, err, "INSERT OR ABORT INTO main.\"%w\"(%s) VALUES (%s)%s",
        table_info->table, buffer_get_string(&names), buffer_get_string(&parameters), suffix);
    buffer_free(&names);
    buffer_free(&parameters);
    return ok;
}

/* Returns SQLite's result code. */
static int bind_and_step(const RowWriter *writer, sqlite3_stmt *statement, const Row *row,
                         bool preserves_rowid)
{
    int index = 0, code = SQLITE_OK;
    for (size_t i = 0; code == SQLITE_OK && i < writer->table_info.column_count; i++) {
        size_t cell = writer->layout.cell_indexes[i];
        if (writer->is_bound[i])
            code = cell < writer->layout.cell_count
                       ? value_bind(statement, ++index, &row->cells[cell])
                       : sqlite3_bind_null(statement, ++index);
    }
    if (code == SQLITE_OK && writer->binds_rowid)
        code = preserves_rowid ? sqlite3_bind_int64(statement, ++index, row->rowid)
                               : sqlite3_bind_null(statement, ++index);
    return code == SQLITE_OK ? sqlite3_step(statement) : code;
}

/* A no-op upsert with RETURNING yields the conflicting row for any kind of unique index. */
static bool prepare_find_blocker(RowWriter *writer, Error *err)
{
    const TableInfo *table_info = &writer->table_info;
    Buffer suffix = {};
    buffer_append_string(&suffix, " ON CONFLICT DO UPDATE SET ");
    quote_append_identifier(&suffix, table_info->columns[0].name);
    buffer_append_byte(&suffix, '=');
    quote_append_identifier(&suffix, table_info->columns[0].name);
    buffer_append_string(&suffix, " RETURNING ");
    cursor_write_columns(&suffix, table_info);
    bool ok = prepare_insert(&writer->find_blocker, writer, buffer_get_string(&suffix), err);
    buffer_free(&suffix);
    return ok;
}

static void report_rejected_row(RowWriter *writer, const Row *row, bool preserves_rowid,
                                bool is_duplicate, RowConflict conflict)
{
    Arena arena = {};
    Error ignored;
    RowLayout layout = row_layout_create(&arena, writer->layout.db, &writer->table_info);
    Row blocker = {.cells = arena_allocate(&arena, (layout.cell_count + 1) * sizeof(Value))};
    if (is_duplicate && (writer->find_blocker || prepare_find_blocker(writer, &ignored)) &&
        bind_and_step(writer, writer->find_blocker, row, preserves_rowid) == SQLITE_ROW &&
        cursor_read_row(&blocker, writer->find_blocker, &layout, &ignored))
        conflict.blocker = (RowVersion){&layout, &blocker};
    if (writer->versions)
        version_lookup_fill(writer->versions, &conflict, (RowVersion){&writer->layout, row});
    report_add_row_conflict(writer->merger->report, &conflict);
    sqlite3_reset(writer->find_blocker);
    arena_free(&arena);
}

bool row_writer_insert(RowWriter *writer, const Row *row, bool preserves_rowid,
                       RowConflict conflict, Error *err)
{
    for (size_t i = 0; i < writer->layout.cell_count; i++)
        if (!value_check_writable(&row->cells[i], err))
            return false;
    if (!writer->insert && !prepare_insert(&writer->insert, writer, "", err))
        return false;
    int code = bind_and_step(writer, writer->insert, row, preserves_rowid);
    bool ok = code == SQLITE_DONE || connection_get_error(writer->layout.db, err);
    sqlite3_reset(writer->insert);
    if (ok || err->code != ERR_QUERY_ERROR)
        return ok;
    conflict.reason = err->message;
    report_rejected_row(writer, row, preserves_rowid,
                        code == SQLITE_CONSTRAINT_UNIQUE || code == SQLITE_CONSTRAINT_PRIMARYKEY,
                        conflict);
    return true;
}

void row_writer_close(RowWriter *writer)
{
    sqlite3_finalize(writer->insert);
    sqlite3_finalize(writer->find_blocker);
    writer->insert = writer->find_blocker = nullptr;
}
