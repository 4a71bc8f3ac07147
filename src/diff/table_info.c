#include "diff/table_info.h"

#include "db/connection.h"
#include "db/table_schema.h"

#include <stdlib.h>
#include <string.h>

int table_info_find_column(const TableInfo *table_info, const char *name)
{
    for (size_t i = 0; i < table_info->column_count; i++)
        if (sqlite3_stricmp(table_info->columns[i].name, name) == 0)
            return (int)i;
    return NO_COLUMN;
}

size_t table_info_count_common_columns(const TableInfo *a, const TableInfo *b)
{
    size_t count = 0;
    while (count < MIN_OF(a->column_count, b->column_count) &&
           sqlite3_stricmp(a->columns[count].name, b->columns[count].name) == 0)
        count++;
    return count;
}

const char **table_info_find_successors(Arena *arena, const TableInfo *before,
                                        const TableInfo *after, const RenameLog *renames)
{
    const char **successors = arena_allocate(arena, (before->name_count + 1) * sizeof(char *));
    bool *is_claimed = arena_allocate(arena, after->name_count + 1);
    for (NameMatch match = 0; match < MATCH_COUNT; match++) {
        for (size_t i = 0; i < before->name_count; i++) {
            const char *name = rename_log_find_column(renames, before->table, after->table,
                                                      before->names[i], match);
            for (size_t step = 0; name && !successors[i] && step < after->name_count; step++) {
                size_t j = (i + step) % after->name_count; /* Most columns keep their position. */
                if (!is_claimed[j] && sqlite3_stricmp(after->names[j], name) == 0) {
                    is_claimed[j] = true;
                    successors[i] = after->names[j];
                }
            }
        }
    }
    return successors;
}

void table_info_use_rowid_as_key(TableInfo *table_info, Arena *arena)
{
    Column *columns = arena_allocate(arena, (table_info->column_count + 1) * sizeof *columns);
    memcpy(columns, table_info->columns, table_info->column_count * sizeof *columns);
    columns[table_info->column_count] = (Column){.name = table_info->rowid, .type = "INTEGER"};
    table_info->columns = columns;
    table_info->key = arena_allocate(arena, sizeof *table_info->key);
    table_info->key[0] = (KeyPart){table_info->column_count++, "BINARY"};
    table_info->key_count = 1;
    table_info->rowid_is_key = true;
}

/* Returns the first rowid alias that is not a column name in `schema`, or nullptr. */
static const char *find_rowid_alias(const TableSchema *schema)
{
    static const char *const aliases[] = {"rowid", "_rowid_", "oid"};
    for (size_t i = 0; i < COUNT_OF(aliases); i++) {
        size_t j = 0;
        while (j < schema->columns.count &&
               sqlite3_stricmp(aliases[i], schema->columns.items[j].name) != 0)
            j++;
        if (j == schema->columns.count)
            return aliases[i];
    }
    return nullptr;
}

/* Sets `*key_column` to the index of any primary key column. */
static bool load_columns(TableInfo *table_info, int *key_column, Arena *arena, sqlite3 *db,
                         Error *err)
{
    TableSchema schema;
    bool ok =
        table_schema_load_parts(&schema, arena, db, table_info->table, TABLE_PART_COLUMNS, err);
    bool is_after_docid = false;
    table_info->columns = arena_allocate(arena, (schema.columns.count + 1) * sizeof(Column));
    table_info->names = arena_allocate(arena, (schema.columns.count + 1) * sizeof(char *));
    for (size_t i = 0; i < schema.columns.count; i++) {
        const TableColumnInfo *column = &schema.columns.items[i];
        if (column->key_position)
            *key_column = (int)table_info->column_count;
        if (column->kind != TABLE_COLUMN_HIDDEN)
            table_info->names[table_info->name_count++] = column->name;
        /* FTS4's hidden language column follows docid, and is "__langid" if it is not stored. */
        if (column->kind == TABLE_COLUMN_ORDINARY ||
            (is_after_docid && strcmp(column->name, "__langid") != 0))
            table_info->columns[table_info->column_count++] =
                (Column){column->name, column->type, column->default_sql, column->not_null};
        is_after_docid = column->kind == TABLE_COLUMN_HIDDEN && strcmp(column->name, "docid") == 0;
    }
    table_info->rowid = find_rowid_alias(&schema);
    table_schema_free(&schema);
    return ok;
}

static bool find_key_index(const char **out, Arena *arena, sqlite3 *db, const char *table,
                           Error *err)
{
    TableSchema schema;
    bool ok = table_schema_load_parts(&schema, arena, db, table, TABLE_PART_INDEXES, err);
    for (size_t i = 0; i < schema.indexes.count; i++)
        if (schema.indexes.items[i].is_primary_key)
            *out = schema.indexes.items[i].name;
    table_schema_free(&schema);
    return ok;
}

static bool load_key(TableInfo *table_info, Arena *arena, sqlite3 *db, const char *index,
                     Error *err)
{
    IndexColumns columns;
    bool has_rowid = false;
    if (!table_schema_load_index_columns(&columns, arena, db, index, err))
        return false;
    for (size_t i = 0; i < columns.count; i++) {
        const IndexColumn *part = &columns.items[i];
        int column = part->name ? table_info_find_column(table_info, part->name) : NO_COLUMN;
        has_rowid |= part->is_rowid;
        if (part->is_key && column != NO_COLUMN && table_info->key_count < table_info->column_count)
            table_info->key[table_info->key_count++] = (KeyPart){(size_t)column, part->collation};
    }
    if (!has_rowid)
        table_info->rowid = nullptr;
    return true;
}

bool table_info_load(TableInfo *out, Arena *arena, sqlite3 *db, const char *table, Error *err)
{
    int key_column = NO_COLUMN;
    const char *key_index = nullptr;
    *out = (TableInfo){.table = table};
    if (!load_columns(out, &key_column, arena, db, err))
        return false;
    out->key = arena_allocate(arena, (out->column_count + 1) * sizeof(KeyPart));
    if (key_column == NO_COLUMN)
        return true;
    if (!find_key_index(&key_index, arena, db, table, err))
        return false;
    if (key_index)
        return load_key(out, arena, db, key_index, err);
    /* The only primary key that needs no index is the rowid itself. */
    out->key[out->key_count++] = (KeyPart){(size_t)key_column, "BINARY"};
    out->rowid = out->columns[key_column].name;
    out->rowid_is_key = true;
    return true;
}

bool column_has_volatile_default(const Column *column)
{
    const char *sql = column->default_sql ? column->default_sql : "";
    bool is_call = sqlite3_strlike("%(%", sql, 0) == 0 && sql[0] != '\'';
    return is_call || sqlite3_strlike("current\\_%", sql, '\\') == 0;
}

/* Inserts into a scratch table, so that the column's affinity applies. SQLite reports a default
 * expression without its parentheses, and a bare word is a string only without them, so both are
 * tried. */
bool column_get_default(Value *out, Arena *arena, const Column *column, Error *err)
{
    *out = (Value){.type = SQLITE_NULL};
    if (!column->default_sql || column_has_volatile_default(column))
        return true;
    sqlite3 *db;
    sqlite3_stmt *row = nullptr;
    const char *type = column->type, *sql = column->default_sql;
    if (!*type)
        type = "BLOB";
    bool ok = connection_open(&db, ":memory:", ACCESS_WRITE, nullptr, err) &&
              (connection_exec(db, err, "CREATE TABLE t(c \"%w\" DEFAULT (%s\n))", type, sql) ||
               connection_exec(db, err, "CREATE TABLE t(c \"%w\" DEFAULT %s\n)", type, sql)) &&
              connection_exec(db, err, "INSERT INTO t DEFAULT VALUES") &&
              connection_prepare(&row, db, err, "SELECT c FROM t") &&
              connection_next_row(row, &ok, err) &&
              (value_from_column(out, row, 0) || connection_get_error(db, err));
    if (ok)
        *out = value_copy(arena, out);
    sqlite3_finalize(row);
    sqlite3_close(db);
    return ok;
}
