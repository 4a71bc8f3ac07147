#include "computed_object.h"

#include "db/connection.h"
#include "db/table_schema.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    ComputedSchema *schema;
    sqlite3 *db;
    SchemaExpressionList expressions; /* From every loaded table. */
} SchemaLoader;

static bool is_generated_column(const SchemaExpression *expression)
{
    return expression->name && (expression->kind == EXPRESSION_STORED_COLUMN ||
                                expression->kind == EXPRESSION_VIRTUAL_COLUMN);
}

static bool reads_column(const SchemaExpression *reader, const SchemaExpression *column)
{
    return sqlite3_stricmp(reader->table, column->table) == 0 &&
           expression_has_name(reader->span, column->name);
}

static bool reads_generated_column(const SchemaLoader *loader, const SchemaExpression *reader)
{
    for (size_t i = 0; i < loader->expressions.count; i++)
        if (is_generated_column(&loader->expressions.items[i]) &&
            reads_column(reader, &loader->expressions.items[i]))
            return true;
    return false;
}

static Lexer strip_sort_order(Lexer term)
{
    Lexer stripped = {term.position, term.position};
    for (Token token; (token = lexer_next(&term)).kind != TOKEN_END;)
        if (!token_is_keyword(token, "ASC") && !token_is_keyword(token, "DESC"))
            stripped.end = term.position;
    return stripped;
}

/* Returns true if each of `keys` is a column name with an optional collation, and `remainder` has
 * no WHERE clause. */
static bool has_only_column_keys(Lexer keys, Lexer remainder)
{
    for (Lexer term; expression_next_item(&term, &keys);) {
        term = strip_sort_order(term);
        TokenKind kind = lexer_next(&term).kind;
        if (lexer_accept(&term, "COLLATE"))
            lexer_next(&term);
        if ((kind != TOKEN_WORD && kind != TOKEN_QUOTED) || lexer_next(&term).kind != TOKEN_END)
            return false;
    }
    return lexer_next(&remainder).kind == TOKEN_END;
}

static bool add_index(SchemaLoader *loader, const SchemaExpression *index, Error *err)
{
    Arena *arena = &loader->schema->arena;
    ComputedObject object = {.definition = *index,
                             .predicate = index->span,
                             .reads_generated_column = reads_generated_column(loader, index)};
    lexer_accept_symbol(&object.predicate, '(');
    Lexer keys = expression_read_group(&object.predicate), term;
    if (!object.reads_generated_column && has_only_column_keys(keys, object.predicate))
        return true;
    if (!lexer_accept(&object.predicate, "WHERE"))
        object.predicate = (Lexer){};

    IndexColumns columns;
    bool ok = table_schema_load_index_columns(&columns, arena, loader->db, index->name, err);
    for (size_t i = 0; ok && i < columns.count && expression_next_item(&term, &keys); i++)
        LIST_PUSH(object.terms, (ComputedTerm){strip_sort_order(term), columns.items[i].collation});
    LIST_PUSH(loader->schema->objects, object);
    return ok;
}

static void add_column(SchemaLoader *loader, const SchemaExpression *column)
{
    ComputedObject object = {.definition = *column,
                             .reads_generated_column = reads_generated_column(loader, column)};
    if (computed_find_object(loader->schema, &object))
        return;
    LIST_PUSH(object.terms, (ComputedTerm){column->span, "BINARY"});
    LIST_PUSH(loader->schema->objects, object);
}

/* The list grows during the loop, so this follows chains of virtual columns. */
static void add_virtual_columns(SchemaLoader *loader)
{
    const SchemaExpressionList *columns = &loader->expressions;
    for (size_t i = 0; i < loader->schema->objects.count; i++)
        for (size_t j = 0; j < columns->count; j++)
            if (is_generated_column(&columns->items[j]) &&
                reads_column(&loader->schema->objects.items[i].definition, &columns->items[j]))
                add_column(loader, &columns->items[j]);
}

/* The index of a UNIQUE constraint has no SQL, and matters only if it has a generated column. */
static bool collect_constraint_index(SchemaLoader *loader, const char *name, const char *table,
                                     Error *err)
{
    bool has_generated_column = false;
    for (size_t i = 0; i < loader->expressions.count; i++)
        has_generated_column |= is_generated_column(&loader->expressions.items[i]) &&
                                sqlite3_stricmp(loader->expressions.items[i].table, table) == 0;
    if (!has_generated_column)
        return true;
    Arena *arena = &loader->schema->arena;
    IndexColumns columns;
    if (!table_schema_load_index_columns(&columns, arena, loader->db, name, err))
        return false;
    Buffer sql = {};
    buffer_format(&sql, "CREATE INDEX %s ON %s", quote_copy(arena, '"', name),
                  quote_copy(arena, '"', table));
    for (size_t i = 0; i < columns.count && columns.items[i].is_key; i++) {
        buffer_append_byte(&sql, i ? ',' : '(');
        quote_append_identifier(&sql, columns.items[i].name);
    }
    buffer_append_byte(&sql, ')');
    expression_collect(&loader->expressions, arena, arena_move_buffer(arena, &sql));
    return true;
}

/* A table precedes its indexes in sqlite_schema. */
static bool collect_expressions(SchemaLoader *loader, const TouchedKeys *touched, Error *err)
{
    enum { COLUMN_TABLE, COLUMN_NAME, COLUMN_SQL };
    Arena *arena = &loader->schema->arena;
    sqlite3_stmt *rows;
    bool ok = connection_prepare(&rows, loader->db, err,
                                 "SELECT tbl_name, name, sql FROM main.sqlite_schema");
    while (ok && connection_next_row(rows, &ok, err)) {
        const char *table = connection_get_text(rows, COLUMN_TABLE);
        if (touched && !touched_find(touched, table))
            continue;
        const char *sql = connection_get_text(rows, COLUMN_SQL);
        if (*sql)
            expression_collect(&loader->expressions, arena, arena_copy_string(arena, sql));
        else
            ok = collect_constraint_index(loader, connection_get_text(rows, COLUMN_NAME), table,
                                          err);
    }
    sqlite3_finalize(rows);
    return ok;
}

bool computed_load_schema(ComputedSchema *out, sqlite3 *db, const TouchedKeys *touched, Error *err)
{
    SchemaLoader loader = {.schema = out, .db = db};
    bool ok = collect_expressions(&loader, touched, err);
    for (size_t i = 0; ok && i < loader.expressions.count; i++) {
        const SchemaExpression *expression = &loader.expressions.items[i];
        if (expression->kind == EXPRESSION_INDEX)
            ok = add_index(&loader, expression, err);
        else if (expression->kind == EXPRESSION_STORED_COLUMN && expression->name)
            add_column(&loader, expression);
    }
    add_virtual_columns(&loader);
    free(loader.expressions.items);
    return ok;
}

const ComputedObject *computed_find_object(const ComputedSchema *schema,
                                           const ComputedObject *object)
{
    const SchemaExpression *expected = &object->definition;
    size_t length = (size_t)(expected->span.end - expected->span.position);
    for (size_t i = 0; i < schema->objects.count; i++) {
        const SchemaExpression *other = &schema->objects.items[i].definition;
        if (other->kind == expected->kind && strcmp(other->name, expected->name) == 0 &&
            strcmp(other->table, expected->table) == 0 &&
            (size_t)(other->span.end - other->span.position) == length &&
            memcmp(other->span.position, expected->span.position, length) == 0)
            return &schema->objects.items[i];
    }
    return nullptr;
}

void computed_free_schema(ComputedSchema *schema)
{
    for (size_t i = 0; i < schema->objects.count; i++)
        free(schema->objects.items[i].terms.items);
    free(schema->objects.items);
    arena_free(&schema->arena);
    *schema = (ComputedSchema){};
}
