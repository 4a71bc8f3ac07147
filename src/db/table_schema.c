/* table_schema.c: the PRAGMAs run as statements, because a user's table can shadow the pragma_*()
 * table-valued function of the same name. */
#include "db/table_schema.h"

#include "db/connection.h"
#include "sql/lexer.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    Arena *arena;
    sqlite3 *db;
    unsigned parts;
} TableLoader;

static bool prepare_pragma(sqlite3_stmt **out, sqlite3 *db, const char *pragma,
                           const char *argument, Error *err)
{
    return connection_prepare(out, db, err, "PRAGMA main.%s(%Q)", pragma, argument);
}

/* Returns "" for NULL. */
static const char *copy_text(Arena *arena, sqlite3_stmt *row, int column)
{
    return arena_copy_string(arena, connection_get_text(row, column));
}

/* Returns nullptr for NULL. */
static const char *copy_nullable_text(Arena *arena, sqlite3_stmt *row, int column)
{
    return arena_copy_string(arena, (const char *)sqlite3_column_text(row, column));
}

/* A column that is named twice in the key leaves a gap in the positions. */
static void collect_primary_key(TableSchema *out)
{
    int max_position = 0;
    for (size_t i = 0; i < out->columns.count; i++)
        max_position = MAX_OF(max_position, out->columns.items[i].key_position);
    for (int position = 1; position <= max_position; position++)
        for (size_t i = 0; i < out->columns.count; i++)
            if (out->columns.items[i].key_position == position)
                LIST_PUSH(out->primary_key, out->columns.items[i].name);
}

static bool load_columns(TableSchema *out, const TableLoader *loader, const char *table, Error *err)
{
    enum { NAME = 1, TYPE, NOT_NULL, DEFAULT_SQL, KEY_POSITION, KIND };
    sqlite3_stmt *rows;
    bool ok = prepare_pragma(&rows, loader->db, "table_xinfo", table, err);
    while (ok && connection_next_row(rows, &ok, err))
        LIST_PUSH(out->columns,
                  (TableColumnInfo){
                      .name = copy_text(loader->arena, rows, NAME),
                      .type = copy_text(loader->arena, rows, TYPE),
                      .default_sql = copy_nullable_text(loader->arena, rows, DEFAULT_SQL),
                      .kind = (TableColumnKind)sqlite3_column_int(rows, KIND),
                      .not_null = sqlite3_column_int(rows, NOT_NULL) != 0,
                      .key_position = sqlite3_column_int(rows, KEY_POSITION),
                  });
    sqlite3_finalize(rows);
    collect_primary_key(out);
    return ok;
}

bool table_schema_load_index_columns(IndexColumns *out, Arena *arena, sqlite3 *db,
                                     const char *index, Error *err)
{
    enum { COLUMN_NUMBER = 1, NAME, COLLATION = 4, IS_KEY };
    LIST(IndexColumn) columns = {};
    sqlite3_stmt *rows;
    bool ok = prepare_pragma(&rows, db, "index_xinfo", index, err);
    while (ok && connection_next_row(rows, &ok, err))
        LIST_PUSH(columns, (IndexColumn){
                               .name = copy_nullable_text(arena, rows, NAME),
                               .collation = copy_text(arena, rows, COLLATION),
                               .is_rowid = sqlite3_column_int(rows, COLUMN_NUMBER) == -1,
                               .is_key = sqlite3_column_int(rows, IS_KEY) != 0,
                           });
    sqlite3_finalize(rows);
    out->count = columns.count;
    out->items = arena_move_array(arena, columns.items, columns.count * sizeof *columns.items);
    return ok;
}

/* SQLite lists indexes and foreign keys from the last declared to the first. */
#define PUSH_FRONT(list, Type)                                                      \
    do {                                                                            \
        LIST_PUSH(list, (Type){});                                                  \
        memmove((list).items + 1, (list).items, ((list).count - 1) * sizeof(Type)); \
        (list).items[0] = (Type){};                                                 \
    } while (0)

static bool load_index(TableIndex *out, const TableLoader *loader, sqlite3_stmt *row, Error *err)
{
    enum { NAME = 1, IS_UNIQUE, ORIGIN, IS_PARTIAL };
    out->name = copy_text(loader->arena, row, NAME);
    out->is_unique = sqlite3_column_int(row, IS_UNIQUE) != 0;
    out->is_primary_key = strcmp(connection_get_text(row, ORIGIN), "pk") == 0;
    out->is_partial = sqlite3_column_int(row, IS_PARTIAL) != 0;

    IndexColumns columns = {};
    bool ok = !(loader->parts & TABLE_PART_INDEX_COLUMNS) ||
              table_schema_load_index_columns(&columns, loader->arena, loader->db, out->name, err);
    for (size_t i = 0; i < columns.count && columns.items[i].is_key; i++)
        LIST_PUSH(out->columns, columns.items[i].name);
    return ok;
}

static bool load_indexes(TableSchema *out, const TableLoader *loader, const char *table, Error *err)
{
    sqlite3_stmt *rows;
    bool ok = prepare_pragma(&rows, loader->db, "index_list", table, err);
    while (ok && connection_next_row(rows, &ok, err)) {
        PUSH_FRONT(out->indexes, TableIndex);
        ok = load_index(out->indexes.items, loader, rows, err);
    }
    sqlite3_finalize(rows);
    return ok;
}

/* The columns of PRAGMA foreign_key_list. */
enum { KEY_SEQUENCE = 1, KEY_PARENT, KEY_FROM, KEY_TO, KEY_ON_UPDATE, KEY_ON_DELETE };

static const char *copy_action(Arena *arena, sqlite3_stmt *row, int column)
{
    bool is_default = strcmp(connection_get_text(row, column), "NO ACTION") == 0;
    return is_default ? nullptr : copy_text(arena, row, column);
}

/* The result is empty if `table` is missing or unreadable. */
static StringVector load_primary_key(const TableLoader *loader, const char *table)
{
    TableSchema parent = {};
    load_columns(&parent, loader, table, &(Error){});
    free(parent.columns.items);
    return parent.primary_key;
}

static bool load_foreign_keys(TableSchema *out, const TableLoader *loader, const char *table,
                              Error *err)
{
    Arena *arena = loader->arena;
    sqlite3_stmt *rows;
    bool ok = prepare_pragma(&rows, loader->db, "foreign_key_list", table, err);
    while (ok && connection_next_row(rows, &ok, err)) {
        bool starts_key = out->foreign_keys.count == 0 || !sqlite3_column_int(rows, KEY_SEQUENCE);
        if (starts_key) {
            PUSH_FRONT(out->foreign_keys, TableForeignKey);
            *out->foreign_keys.items = (TableForeignKey){
                .table = copy_text(arena, rows, KEY_PARENT),
                .on_update = copy_action(arena, rows, KEY_ON_UPDATE),
                .on_delete = copy_action(arena, rows, KEY_ON_DELETE),
            };
        }
        TableForeignKey *key = out->foreign_keys.items;
        LIST_PUSH(key->columns, copy_text(arena, rows, KEY_FROM));
        if (sqlite3_column_type(rows, KEY_TO) != SQLITE_NULL)
            LIST_PUSH(key->references, copy_text(arena, rows, KEY_TO));
        else if (starts_key && loader->parts & TABLE_PART_IMPLICIT_REFERENCES)
            key->references = load_primary_key(loader, key->table);
    }
    sqlite3_finalize(rows);
    return ok;
}

bool table_schema_load_parts(TableSchema *out, Arena *arena, sqlite3 *db, const char *table,
                             unsigned parts, Error *err)
{
    TableLoader loader = {arena, db, parts};
    *out = (TableSchema){};
    return (!(parts & TABLE_PART_COLUMNS) || load_columns(out, &loader, table, err)) &&
           (!(parts & TABLE_PART_INDEXES) || load_indexes(out, &loader, table, err)) &&
           (!(parts & TABLE_PART_FOREIGN_KEYS) || load_foreign_keys(out, &loader, table, err));
}

bool table_schema_load(TableSchema *out, Arena *arena, sqlite3 *db, const Schema *schema,
                       const char *table, Error *err)
{
    constexpr unsigned ALL_PARTS = ~0U;
    bool ok = table_schema_load_parts(out, arena, db, table, ALL_PARTS, err);
    for (size_t i = 0; i < out->indexes.count; i++) {
        const SchemaObject *index = schema_find(schema, OBJECT_INDEX, out->indexes.items[i].name);
        out->indexes.items[i].sql = index ? index->sql : nullptr;
    }
    return ok;
}

void table_schema_free(TableSchema *schema)
{
    for (size_t i = 0; i < schema->indexes.count; i++)
        free((void *)schema->indexes.items[i].columns.items);
    for (size_t i = 0; i < schema->foreign_keys.count; i++) {
        free((void *)schema->foreign_keys.items[i].columns.items);
        free((void *)schema->foreign_keys.items[i].references.items);
    }
    free(schema->columns.items);
    free(schema->indexes.items);
    free(schema->foreign_keys.items);
    free((void *)schema->primary_key.items);
    free((void *)schema->checks.items);
    free(schema->triggers.items);
}

typedef LIST(TableReference) TableReferenceList;

static bool append_references(TableReferenceList *out, Arena *arena, sqlite3 *db, const char *child,
                              Error *err)
{
    sqlite3_stmt *rows;
    bool ok = prepare_pragma(&rows, db, "foreign_key_list", child, err);
    while (ok && connection_next_row(rows, &ok, err))
        if (sqlite3_column_int(rows, KEY_SEQUENCE) == 0)
            LIST_PUSH(*out, (TableReference){arena_copy_string(arena, child),
                                             copy_text(arena, rows, KEY_FROM),
                                             copy_text(arena, rows, KEY_PARENT)});
    sqlite3_finalize(rows);
    return ok;
}

static bool append_all_references(TableReferenceList *out, Arena *arena, sqlite3 *db, Error *err)
{
    sqlite3_stmt *tables;
    bool ok = connection_prepare(&tables, db, err,
                                 "SELECT name FROM main.sqlite_schema"
                                 " WHERE type = 'table' AND sql LIKE '%%REFERENCES%%'");
    while (ok && connection_next_row(tables, &ok, err))
        ok = append_references(out, arena, db, connection_get_text(tables, 0), err);
    sqlite3_finalize(tables);
    return ok;
}

bool table_schema_list_references(TableReferences *out, Arena *arena, sqlite3 *db,
                                  const char *child, Error *err)
{
    TableReferenceList list = {};
    bool ok = child ? append_references(&list, arena, db, child, err)
                    : append_all_references(&list, arena, db, err);
    out->count = list.count;
    out->items = arena_move_array(arena, list.items, list.count * sizeof *list.items);
    return ok;
}

bool table_schema_has_foreign_key_to(sqlite3 *db, const char *child, const char *parent)
{
    sqlite3_stmt *rows;
    bool is_found = false;
    if (!prepare_pragma(&rows, db, "foreign_key_list", child, &(Error){}))
        return false;
    while (!is_found && sqlite3_step(rows) == SQLITE_ROW)
        is_found = identifier_is_equal(connection_get_text(rows, KEY_PARENT), parent);
    sqlite3_finalize(rows);
    return is_found;
}
