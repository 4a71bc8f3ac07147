#include "diff/fts_index.h"

#include "db/connection.h"
#include "db/table_schema.h"
#include "sql/lexer.h"

#include <stdlib.h>
#include <string.h>

/* FTS5 accepts any prefix of an option's name, and resolves it to the first option that matches:
 * test the options in its order. */
static bool is_option(const FtsIndex *index, Token key, const char *option)
{
    return index->is_fts5 ? sqlite3_strnicmp(key.text, option, (int)key.length) == 0
                          : token_is_keyword(key, option);
}

/* Returns true if option `key` affects tokenization. `value` is the SQL after the equals sign. */
static bool parse_option(FtsIndex *index, Arena *arena, Token key, Lexer value)
{
    Token first_token = lexer_next(&value);
    const char *option_value = token_get_name(arena, first_token);
    if (!option_value)
        option_value = arena_copy(arena, first_token.text, first_token.length);

    if (is_option(index, key, "tokenize")) {
        index->uses_porter = sqlite3_strlike("%porter%", option_value, 0) == 0;
        index->uses_trigram = sqlite3_strlike("%trigram%", option_value, 0) == 0;
        return true;
    }
    if (is_option(index, key, "detail")) {
        index->has_offsets = sqlite3_strlike("f%", option_value, 0) == 0;
        return true;
    }
    if (is_option(index, key, "languageid") && !index->is_fts5) {
        index->language_id = option_value;
        return true;
    }
    if (is_option(index, key, "content"))
        index->content = option_value;
    else if (is_option(index, key, "contentless_delete"))
        index->is_contentless_delete = strcmp(option_value, "1") == 0;
    else if (is_option(index, key, "contentless_unindexed"))
        index->is_contentless_unindexed = strcmp(option_value, "1") == 0;
    else if (is_option(index, key, "content_rowid"))
        index->content_rowid = option_value;
    else if (is_option(index, key, "columnsize") || is_option(index, key, "matchinfo"))
        index->has_docsize = strcmp(option_value, "1") == 0;
    else
        return !is_option(index, key, "prefix");
    return false;
}

/* Advances `lexer` past one module argument and its separator, and returns the argument. */
static Lexer read_argument(Lexer *lexer)
{
    Lexer argument = {lexer->position, lexer->position};
    int depth = 0;
    for (Token token; (token = lexer_next(lexer)).kind != TOKEN_END;
         argument.end = lexer->position) {
        depth += token_is_symbol(token, '(') - token_is_symbol(token, ')');
        if (depth < 0 || (depth == 0 && token_is_symbol(token, ',')))
            break;
    }
    return argument;
}

bool fts_index_parse(FtsIndex *out, Arena *arena, const SchemaObject *table)
{
    *out = (FtsIndex){.has_docsize = true, .has_offsets = true, .content_rowid = "rowid"};
    if (!table || !table->module)
        return false;
    out->name = table->name;
    out->is_fts5 = sqlite3_stricmp(table->module, "fts5") == 0;
    Lexer lexer = lexer_init(table->module_arguments, strlen(table->module_arguments));
    if ((!out->is_fts5 && sqlite3_stricmp(table->module, "fts4") != 0) ||
        !lexer_accept_symbol(&lexer, '('))
        return false;

    Buffer token_arguments = {};
    while (lexer.position < lexer.end) {
        Lexer argument = read_argument(&lexer), remainder = argument;
        Token key = lexer_next(&remainder);
        bool has_value = lexer_accept_symbol(&remainder, '=');
        if (key.kind == TOKEN_END || (has_value && !parse_option(out, arena, key, remainder)))
            continue;
        out->declares_columns |= !has_value && !token_is_keyword(key, "tokenize");
        buffer_append(&token_arguments, argument.position,
                      (size_t)(argument.end - argument.position));
        buffer_append_byte(&token_arguments, ',');
    }
    out->token_arguments = arena_move_buffer(arena, &token_arguments);
    bool has_content_option = out->content;
    if (has_content_option && !*out->content)
        out->content = nullptr;
    return has_content_option;
}

bool fts_index_load_columns(FtsIndex *index, Arena *arena, sqlite3 *db, Error *err)
{
    StringVector names = {};
    Buffer column_list = {};
    TableSchema schema;
    bool ok = table_schema_load_parts(&schema, arena, db, index->name, TABLE_PART_COLUMNS, err);
    for (size_t i = 0; i < schema.columns.count; i++)
        if (schema.columns.items[i].kind == TABLE_COLUMN_ORDINARY)
            LIST_PUSH(names, schema.columns.items[i].name);
    table_schema_free(&schema);
    if (index->language_id)
        LIST_PUSH(names, index->language_id);

    index->column_count = names.count;
    index->columns = arena_allocate(arena, (names.count + 1) * sizeof *index->columns);
    for (size_t i = 0; i < names.count; i++) {
        index->columns[i] = names.items[i];
        buffer_append_byte(&column_list, ',');
        quote_append_identifier(&column_list, names.items[i]);
    }
    index->column_list = arena_move_buffer(arena, &column_list);
    free(names.items);
    return ok;
}

const char *fts_index_find_source(const FtsIndex *index, const Schema *schema)
{
    const char *source = index->content;
    for (size_t i = 0; !index->content && i < schema->count; i++) {
        const SchemaObject *trigger = &schema->objects[i];
        if (trigger->type != OBJECT_TRIGGER || !lexer_has_name(trigger->sql, index->name))
            continue;
        if (source && sqlite3_stricmp(source, trigger->table) != 0)
            return nullptr;
        source = trigger->table;
    }
    return source;
}

/* FTS5 stores the most significant group of 7 bits first, and FTS4 the least significant. */
int64_t fts_index_read_varint(const FtsIndex *index, Value *bytes)
{
    uint64_t number = 0;
    for (int shift = 0; bytes->length && shift < 63; shift += 7) {
        uint64_t byte = (uint8_t)*bytes->bytes++;
        bytes->length--;
        number = index->is_fts5 ? number << 7 | (byte & 0x7f) : number | (byte & 0x7f) << shift;
        if (byte < 0x80)
            break;
    }
    return (int64_t)number;
}

bool fts_index_count_documents(int64_t *out, const FtsIndex *index, sqlite3 *db, Error *err)
{
    sqlite3_stmt *totals;
    Value blob = {};
    bool ok = connection_prepare(&totals, db, err,
                                 index->is_fts5 ? "SELECT block FROM main.\"%w_data\" WHERE id = 1"
                                                : "SELECT value FROM main.\"%w_stat\" WHERE id = 0",
                                 index->name);
    if (ok && connection_next_row(totals, &ok, err))
        ok = value_from_column(&blob, totals, 0) || connection_get_error(db, err);
    *out = blob.type == SQLITE_BLOB ? fts_index_read_varint(index, &blob) : 0;
    sqlite3_finalize(totals);
    return ok;
}

/* Inserts the document, or with `is_deletion` runs the FTS5 command 'delete' for it. */
static bool write_document(const FtsIndex *index, sqlite3 *db, bool is_deletion, int64_t rowid,
                           const Value *text, Error *err)
{
    Buffer parameters = {};
    sqlite3_stmt *insert;
    for (size_t i = 0; i < index->column_count; i++)
        buffer_append_string(&parameters, ",?");
    bool ok =
        is_deletion
            ? connection_prepare(&insert, db, err,
                                 "INSERT INTO main.\"%w\"(\"%w\",rowid%s) VALUES ('delete',%lld%s)",
                                 index->name, index->name, index->column_list, (long long)rowid,
                                 buffer_get_string(&parameters))
            : connection_prepare(
                  &insert, db, err, "INSERT INTO main.\"%w\"(rowid%s) VALUES (%lld%s)", index->name,
                  index->column_list, (long long)rowid, buffer_get_string(&parameters));
    for (size_t i = 0; ok && i < index->column_count; i++)
        ok = value_bind(insert, (int)i + 1, &text[i]) == SQLITE_OK || connection_get_error(db, err);
    if (ok)
        connection_next_row(insert, &ok, err);
    sqlite3_finalize(insert);
    buffer_free(&parameters);
    return ok;
}

bool fts_index_insert(const FtsIndex *index, sqlite3 *db, int64_t rowid, const Value *text,
                      Error *err)
{
    return write_document(index, db, false, rowid, text, err);
}

bool fts_index_delete(const FtsIndex *index, sqlite3 *db, int64_t rowid, const Value *text,
                      Error *err)
{
    return index->is_fts5 && !index->is_contentless_delete
               ? write_document(index, db, true, rowid, text, err)
               : connection_exec(db, err, "DELETE FROM main.\"%w\" WHERE rowid = %lld", index->name,
                                 (long long)rowid);
}
