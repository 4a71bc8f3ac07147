#include "text_index_source.h"

#include "db/connection.h"
#include "diff/cursor.h"
#include "diff/pack.h"
#include "sql/lexer.h"

#include <stdlib.h>
#include <string.h>

static bool has_column(sqlite3 *db, const char *table, const char *column)
{
    sqlite3_stmt *select;
    Error ignored;
    bool exists = connection_prepare(&select, db, &ignored, "SELECT t.\"%w\" FROM main.\"%w\" t",
                                     column, table);
    sqlite3_finalize(select);
    return exists;
}

/* Sets `column->is_text` and `column->is_condition` from the SQL of `trigger`, which writes the
 * index. */
static void classify_column(SourceColumn *column, Arena *arena, const char *trigger)
{
    Lexer lexer = lexer_init(trigger, strlen(trigger));
    bool is_in_header = true, is_on_insert = false, is_in_condition = false;
    for (Token token; (token = lexer_next(&lexer)).kind != TOKEN_END;) {
        is_on_insert |= is_in_header && token_is_keyword(token, "INSERT");
        is_in_header &= !token_is_keyword(token, "BEGIN");
        if (token_is_keyword(token, "WHEN") || token_is_keyword(token, "WHERE"))
            is_in_condition = true;
        else if (token_is_keyword(token, "BEGIN") || token_is_symbol(token, ';'))
            is_in_condition = false;
        if (token.kind == TOKEN_STRING ||
            sqlite3_stricmp(token_get_name(arena, token), column->name) != 0)
            continue;
        column->is_condition |= is_in_condition && is_on_insert;
        column->is_text |= !is_in_condition && !is_in_header;
    }
}

static void add_column(Source *source, Arena *arena, const FtsIndex *index, const Schema *schema,
                       const char *name)
{
    SourceColumn column = {.name = arena_copy_string(arena, name)};
    for (size_t i = 0; i < index->column_count; i++)
        column.is_text |= sqlite3_stricmp(index->columns[i], name) == 0;
    for (size_t i = 0; i < schema->count; i++) {
        const SchemaObject *trigger = &schema->objects[i];
        if (trigger->type == OBJECT_TRIGGER && lexer_has_name(trigger->sql, index->name)) {
            source->has_triggers = true;
            classify_column(&column, arena, trigger->sql);
        }
    }
    source->has_conditions |= column.is_condition;
    source->columns[source->column_count++] = column;
}

bool source_load(Source *out, Arena *arena, const FtsIndex *index, const Schema *schema,
                 sqlite3 *const *states, size_t state_count, Error *err)
{
    *out = (Source){.name = fts_index_find_source(index, schema), .key = index->content_rowid};
    sqlite3_stmt *select;
    if (!out->name || !has_column(states[0], out->name, out->key)) {
        out->name = nullptr;
        return true;
    }
    out->is_view = schema_find(schema, OBJECT_VIEW, out->name);
    if (!out->is_view && !table_info_load(&out->table_info, arena, states[0], out->name, err))
        return false;
    const TableInfo *table_info = &out->table_info;
    const char *alias = table_info->rowid_is_key && table_info->key_count
                            ? table_info->columns[table_info->key[0].column].name
                            : nullptr;
    out->key_is_rowid =
        table_info->rowid && (table_info_find_column(table_info, out->key) == NO_COLUMN ||
                              sqlite3_stricmp(out->key, alias) == 0);
    out->has_implicit_rowid = out->key_is_rowid && !table_info->rowid_is_key;

    if (!connection_prepare(&select, states[0], err, "SELECT * FROM main.\"%w\"", out->name))
        return false;
    int count = sqlite3_column_count(select);
    out->columns = arena_allocate(arena, (size_t)count * sizeof *out->columns);
    for (int i = 0; i < count; i++) {
        const char *name = sqlite3_column_name(select, i);
        bool is_common = name && sqlite3_stricmp(name, out->key_is_rowid ? alias : out->key) != 0;
        for (size_t j = 1; is_common && j < state_count; j++)
            is_common = has_column(states[j], out->name, name) ||
                        !has_column(states[j], out->name, out->key);
        if (is_common)
            add_column(out, arena, index, schema, name);
    }
    sqlite3_finalize(select);
    return true;
}

static bool prepare_reader(SourceReader *reader, Error *err)
{
    const Source *source = reader->source;
    if (reader->is_prepared || !source->name)
        return true;
    reader->is_prepared = true;
    if (!has_column(reader->db, source->name, source->key))
        return true;
    Buffer sql = {};
    buffer_append_string(&sql, "SELECT ");
    quote_append_identifier(&sql, source->key);
    for (size_t i = 0; i < source->column_count; i++) {
        buffer_append_byte(&sql, ',');
        if (has_column(reader->db, source->name, source->columns[i].name))
            quote_append_identifier(&sql, source->columns[i].name);
        else
            buffer_append_string(&sql, "NULL");
    }
    buffer_append_string(&sql, " FROM main.");
    quote_append_identifier(&sql, source->name);
    reader->select_sql = memory_copy_string(buffer_get_string(&sql));
    buffer_free(&sql);
    return connection_prepare(&reader->select_row, reader->db, err, "%s WHERE \"%w\" = ?",
                              reader->select_sql, source->key);
}

void source_reader_close(SourceReader *reader)
{
    sqlite3_finalize(reader->select_row);
    free(reader->select_sql);
    *reader = (SourceReader){.source = reader->source, .db = reader->db};
}

static bool hash_current_row(RowHashes *out, const Source *source, sqlite3_stmt *row, Error *err)
{
    Buffer packed = {};
    bool ok = true;
    *out = (RowHashes){1, 1, 1};
    for (size_t i = 0; ok && i < source->column_count; i++) {
        Value value;
        ok = value_from_column(&value, row, (int)i + 1) ||
             connection_get_error(sqlite3_db_handle(row), err);
        packed.length = 0;
        pack_number(&packed, i);
        if (ok)
            pack_value(&packed, &value);
        uint64_t hash = pack_hash(&packed) << 1; /* Even, so that each sum is odd and never 0. */
        out->all += hash;
        out->text += source->columns[i].is_text ? hash : 0;
        out->condition += source->columns[i].is_condition ? hash : 0;
    }
    buffer_free(&packed);
    return ok;
}

bool source_hash_row(RowHashes *out, SourceReader *reader, int64_t rowid, Error *err)
{
    bool ok = prepare_reader(reader, err);
    *out = (RowHashes){};
    if (!ok || !reader->select_row)
        return ok;
    sqlite3_bind_int64(reader->select_row, 1, rowid);
    if (connection_next_row(reader->select_row, &ok, err))
        ok = hash_current_row(out, reader->source, reader->select_row, err);
    sqlite3_reset(reader->select_row);
    return ok;
}

bool source_visit_rows(SourceReader *reader, const TouchedTable *scope, SourceVisitor *visit,
                       void *context, Error *err)
{
    const char *rowid = reader->source->table_info.rowid;
    sqlite3_stmt *rows = nullptr;
    RowHashes row;
    bool ok = prepare_reader(reader, err);
    if (!ok || !reader->select_sql)
        return ok;
    if (!rowid)
        scope = nullptr;
    ok = connection_prepare(&rows, reader->db, err, scope ? "%s WHERE %s BETWEEN ? AND ?" : "%s",
                            reader->select_sql, rowid);
    for (size_t i = 0; ok && i < (scope ? scope->ranges.count : 1); i++) {
        if (scope) {
            sqlite3_bind_int64(rows, 1, scope->ranges.items[i].first);
            sqlite3_bind_int64(rows, 2, scope->ranges.items[i].last);
        }
        while (ok && connection_next_row(rows, &ok, err))
            ok = hash_current_row(&row, reader->source, rows, err) &&
                 visit(context, sqlite3_column_int64(rows, 0), row, err);
        sqlite3_reset(rows);
    }
    sqlite3_finalize(rows);
    return ok;
}

static bool store_row_hash(void *hashes, int64_t rowid, RowHashes row, Error *)
{
    *number_map_get_or_insert(hashes, FTS_MAP_KEY(rowid)) = (int64_t)row.all;
    return true;
}

bool source_hash_rows(NumberMap *out, SourceReader *reader, const TouchedTable *scope, Error *err)
{
    return source_visit_rows(reader, scope, store_row_hash, out, err);
}

void source_list_differences(RowidList *out, const NumberMap *a, const NumberMap *b)
{
    const NumberMap *maps[] = {a, b};
    for (size_t side = 0; side < COUNT_OF(maps); side++) {
        for (size_t i = 0; i < maps[side]->capacity; i++) {
            NumberSlot slot = maps[side]->slots[i];
            if (slot.key && slot.value != number_map_get(maps[1 - side], slot.key))
                LIST_PUSH(*out, (int64_t)FTS_MAP_KEY(slot.key));
        }
    }
}

bool source_find_by_key(SourceKeyMatch *match, int64_t *out, SourceReader *to, SourceReader *from,
                        int64_t rowid, Error *err)
{
    const Source *source = from->source;
    const TableInfo *table_info = &source->table_info;
    *match = KEY_UNUSABLE;
    if (!source->has_implicit_rowid || table_info->key_count == 0)
        return true;
    Buffer columns = {}, key_condition = {};
    sqlite3_stmt *key = nullptr, *select_rowid = nullptr;
    for (size_t i = 0; i < table_info->key_count; i++) {
        buffer_append_string(&columns, i ? ",t." : "t.");
        quote_append_identifier(&columns, table_info->columns[table_info->key[i].column].name);
    }
    cursor_write_key_match(&key_condition, table_info);
    bool ok =
        connection_prepare(&key, from->db, err, "SELECT %s FROM main.\"%w\" t WHERE %s = %lld",
                           buffer_get_string(&columns), source->name, table_info->rowid,
                           (long long)rowid) &&
        connection_prepare(&select_rowid, to->db, err, "SELECT %s FROM main.\"%w\" WHERE %s",
                           table_info->rowid, source->name, buffer_get_string(&key_condition));
    bool is_usable = ok && connection_next_row(key, &ok, err);
    for (int i = 0; is_usable && i < (int)table_info->key_count; i++) {
        is_usable = sqlite3_column_type(key, i) != SQLITE_NULL;
        sqlite3_bind_value(select_rowid, i + 1, sqlite3_column_value(key, i));
    }
    if (is_usable)
        *match = connection_next_row(select_rowid, &ok, err) ? KEY_FOUND : KEY_NOT_FOUND;
    if (*match == KEY_FOUND)
        *out = sqlite3_column_int64(select_rowid, 0);
    sqlite3_finalize(key);
    sqlite3_finalize(select_rowid);
    buffer_free(&columns);
    buffer_free(&key_condition);
    /* One state may lack the table or a key column. */
    return ok || err->code == ERR_QUERY_ERROR;
}
