#include "schema_json.h"

#include "sql/ddl_clause.h"
#include "json/json.h"

static void write_strings(Buffer *out, const char *key, const StringVector *strings)
{
    json_open_array(out, key);
    for (size_t i = 0; i < strings->count; i++)
        json_write_string(out, nullptr, strings->items[i] ? strings->items[i] : "");
    json_close_array(out);
}

/* Writes the JSON values in `elements` as an array, unless there are none. Frees `elements`. */
static void flush_array(Buffer *out, const char *key, Buffer *elements)
{
    if (elements->length > 0) {
        json_open_array(out, key);
        json_write_raw(out, nullptr, elements->data, elements->length);
        json_close_array(out);
    }
    buffer_free(elements);
}

static void write_columns(Buffer *out, const TableSchema *table)
{
    Buffer names = {}, types = {}, not_null = {}, generated = {};
    int64_t index = 0;

    for (size_t i = 0; i < table->columns.count; i++) {
        const TableColumnInfo *column = &table->columns.items[i];
        if (column->kind == TABLE_COLUMN_HIDDEN)
            continue;
        json_write_string(&names, nullptr, column->name);
        json_write_string(&types, nullptr, column->type ? column->type : "");
        if (column->not_null)
            json_write_integer(&not_null, nullptr, index);
        if (column->kind != TABLE_COLUMN_ORDINARY)
            json_write_integer(&generated, nullptr, index);
        index++;
    }
    flush_array(out, "columns", &names);
    flush_array(out, "columnTypes", &types);
    flush_array(out, "notNull", &not_null);
    flush_array(out, "generated", &generated);
}

static void write_unique_keys(Buffer *out, Arena *arena, const TableSchema *table)
{
    Buffer constraints = {}, indexes = {};

    for (size_t i = 0; i < table->indexes.count; i++) {
        const TableIndex *index = &table->indexes.items[i];
        if (!index->sql && !index->is_primary_key)
            write_strings(&constraints, nullptr, &index->columns);
        else if (index->sql && index->is_unique)
            json_write_string(&indexes, nullptr, ddl_get_from_first_paren(arena, index->sql));
    }
    flush_array(out, "uniqueKeys", &constraints);
    flush_array(out, "uniqueIndexes", &indexes);
}

static void write_foreign_keys(Buffer *out, const TableSchema *table)
{
    Buffer keys = {};

    for (size_t i = 0; i < table->foreign_keys.count; i++) {
        const TableForeignKey *key = &table->foreign_keys.items[i];
        json_open_object(&keys, nullptr);
        write_strings(&keys, "columns", &key->columns);
        json_write_string(&keys, "table", key->table);
        write_strings(&keys, "references", &key->references);
        json_close_object(&keys);
    }
    flush_array(out, "foreignKeys", &keys);
}

void schema_json_write(Buffer *out, Arena *arena, const TableSchema *table)
{
    write_columns(out, table);
    write_strings(out, "primaryKey", &table->primary_key);
    write_unique_keys(out, arena, table);
    write_foreign_keys(out, table);
    if (table->checks.count > 0)
        write_strings(out, "checks", &table->checks);
}
