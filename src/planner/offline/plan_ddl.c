/* Plans CREATE TABLE, ALTER TABLE and DROP TABLE. Existing tables and columns must be named in
 * full. */
#include "parser.h"

#include <ctype.h>
#include <string.h>

#define CONSTRAINT_PHRASES "unique|required|not null|primary key"

static bool is_valid_identifier(const RequestToken *token)
{
    if (token->kind != REQUEST_TOKEN_WORD)
        return token->kind == REQUEST_TOKEN_QUOTED && token->text[0];
    for (const unsigned char *c = (const unsigned char *)token->text; *c; c++)
        if (!isalnum(*c) && *c != '_' && *c < 0x80)
            return false;
    return !token_is_connective(token) &&
           !tokens_match(token, CONSTRAINT_PHRASES
                         "|as|default|references|optional|if|table|column|columns|some");
}

static const char *parse_new_identifier(ParseState *state)
{
    if (is_valid_identifier(state->cursor))
        return state->cursor++->text;
    parser_fail_unexpected(state);
    return nullptr;
}

static const char *infer_type_from_name(const char *words)
{
    const char *last = words_get_last(words);
    if (word_is_in_list(last, "id|age|count|quantity|year|stock|pages|active") ||
        strncmp(words, "is ", 3) == 0 || strncmp(words, "has ", 4) == 0)
        return "INTEGER";
    return word_is_in_list(last, "price|amount|total|cost|salary|balance|rating|score|weight|rate|"
                                 "latitude|longitude|discount")
               ? "REAL"
               : "TEXT";
}

static const char *parse_type(ParseState *state)
{
    static const char *const types[][2] = {
        {"TEXT", "text|string|varchar"},
        {"INTEGER", "integer|int"},
        {"REAL", "real|float"},
        {"NUMERIC", "number|numeric|decimal"},
        {"BOOLEAN", "boolean|bool"},
        {"DATE", "date"},
        {"DATETIME", "datetime|timestamp"},
        {"BLOB", "blob"},
    };
    const RequestToken *start = state->cursor;
    parser_accept(state, "as|as a|as an|of type|with type|:");
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (parser_accept(state, types[i][1]))
            return types[i][0];
    state->cursor = start;
    return nullptr;
}

typedef struct {
    const char *name, *type, *constraints;
    bool is_primary_key;
} ColumnDefinition;

/* Converts "first name" to first_name, and "due date" to due_date. */
static const char *parse_new_column_name(ParseState *state)
{
    const RequestToken *first = state->cursor;
    const char *name = parse_new_identifier(state);
    if (!name || first->kind == REQUEST_TOKEN_QUOTED ||
        !parser_peek(state, "name|id|date|code|number|at|price|count|address|time|year|type") ||
        (parser_peek(state, "date|number") && strchr(name, '_')))
        return name;
    return arena_format(state->arena, "%s_%s", name, state->cursor++->text);
}

static void parse_type_and_constraints(ColumnDefinition *definition, ParseState *state)
{
    bool is_parenthesized = parser_accept(state, "(");
    if (!definition->type)
        definition->type = parse_type(state);
    for (;;) {
        const char *constraint = parser_accept(state, "unique")              ? " UNIQUE"
                                 : parser_accept(state, "required|not null") ? " NOT NULL"
                                 : parser_accept(state, "primary key")       ? " PRIMARY KEY"
                                                                             : nullptr;
        if (constraint) {
            definition->is_primary_key |= strcmp(constraint, " PRIMARY KEY") == 0;
        } else if (parser_peek(state, "default") && state->cursor[1].kind == REQUEST_TOKEN_NUMBER) {
            constraint = arena_format(state->arena, " DEFAULT %s", state->cursor[1].normalized);
            state->cursor += 2;
        } else if (parser_peek(state, "default") && state->cursor[1].kind == REQUEST_TOKEN_QUOTED) {
            constraint = arena_format(state->arena, " DEFAULT %s",
                                      quote_copy(state->arena, '\'', state->cursor[1].text));
            state->cursor += 2;
        } else if (!is_parenthesized || !parser_accept(state, ",")) {
            break;
        }
        definition->constraints = arena_format(state->arena, "%s%s", definition->constraints,
                                               constraint ? constraint : "");
    }
    if (is_parenthesized && !parser_accept(state, ")"))
        parser_fail_unexpected(state);
}

/* A column named customer_id references the table customers, if it exists. */
static const ModelTable *infer_parent_table(const ParseState *state, const char *words)
{
    if (!words_have_suffix(words, " id"))
        return nullptr;
    const char *table_name =
        words_normalize(state->arena, arena_copy(state->arena, words, strlen(words) - 3));
    for (size_t i = 0; i < state->schema->table_count; i++)
        if (state->schema->tables[i].id_column &&
            words_are_same_noun(table_name, state->schema->tables[i].normalized))
            return &state->schema->tables[i];
    return nullptr;
}

static const char *format_column_definition(const ColumnDefinition *definition,
                                            const ParseState *state)
{
    const char *words = words_split_identifier(state->arena, definition->name);
    const ModelTable *parent =
        definition->is_primary_key ? nullptr : infer_parent_table(state, words);
    const char *type =
        parent && parent->id_column->kind == KIND_TEXT ? "TEXT" : infer_type_from_name(words);
    const char *sql =
        arena_format(state->arena, "%s %s%s", quote_copy(state->arena, '"', definition->name),
                     definition->type ? definition->type : type, definition->constraints);
    return parent ? arena_format(state->arena, "%s REFERENCES %s(%s)", sql, parent->sql,
                                 parent->id_column->quoted_name)
                  : sql;
}

static void add_table_check(Plan *plan, const ParseState *state, const char *table,
                            bool should_exist)
{
    plan_add_check(plan, state->arena,
                   arena_format(state->arena,
                                "SELECT %sEXISTS (SELECT 1 FROM sqlite_schema WHERE type = "
                                "'table' AND name = %s)",
                                should_exist ? "" : "NOT ", quote_copy(state->arena, '\'', table)));
}

static void add_column_check(Plan *plan, const ParseState *state, const char *column,
                             bool should_exist)
{
    plan_add_check(plan, state->arena,
                   arena_format(state->arena,
                                "SELECT %sEXISTS (SELECT 1 FROM pragma_table_xinfo(%s) "
                                "WHERE name = %s)",
                                should_exist ? "" : "NOT ",
                                quote_copy(state->arena, '\'', state->subject->name),
                                quote_copy(state->arena, '\'', column)));
}

static bool expect_end(ParseState *state)
{
    return !state->has_failed &&
           (state->cursor->kind == REQUEST_TOKEN_END || parser_fail_unexpected(state));
}

/* If no column is declared as the primary key, `id` becomes the primary key, and is added if
 * absent. */
static const char *parse_column_definitions(ParseState *state)
{
    ColumnDefinition definitions[MAX_REQUEST_TOKENS], *id_definition = nullptr;
    size_t count = 0;
    bool has_primary_key = false;
    do {
        ColumnDefinition *definition = &definitions[count++];
        parser_accept(state, "a|an");
        *definition = (ColumnDefinition){.name = parse_new_column_name(state), .constraints = ""};
        if (!definition->name)
            return nullptr;
        parse_type_and_constraints(definition, state);
        has_primary_key |= definition->is_primary_key;
        id_definition = strcmp(words_normalize(state->arena, definition->name), "id") == 0
                            ? definition
                            : id_definition;
    } while (parser_accept(state, ",|and|, and"));

    const char *sql = has_primary_key || id_definition ? "" : "\"id\" INTEGER PRIMARY KEY";
    if (id_definition && !has_primary_key)
        id_definition->constraints =
            arena_format(state->arena, " PRIMARY KEY%s", id_definition->constraints);
    for (size_t i = 0; i < count; i++)
        sql =
            append_item(state->arena, sql, ", ", format_column_definition(&definitions[i], state));
    return sql;
}

static bool plan_create_table(Plan *out, ParseState *state)
{
    bool is_table = parser_accept(state, "table|table called|table named|table for|table of");
    const char *name = parse_new_identifier(state);
    if (!name || !(is_table || parser_accept(state, "table")))
        return parser_fail_unexpected(state);
    if (schema_model_find_table(state->schema, name))
        return parser_fail(state, "table %s already exists", name);
    parser_accept(state, "with|having|that has");
    parser_accept(state, "columns|fields|the columns|the fields");
    parser_accept(state, ":");
    bool is_parenthesized = parser_accept(state, "(");
    const char *definitions = parse_column_definitions(state);
    parser_accept(state, is_parenthesized ? ")" : "columns|fields");
    if (!definitions || !expect_end(state))
        return false;
    out->sql = arena_format(state->arena, "CREATE TABLE %s (%s)",
                            quote_copy(state->arena, '"', name), definitions);
    add_table_check(out, state, name, true);
    return true;
}

static bool parse_target_table(ParseState *state)
{
    parser_accept(state, "the");
    parser_accept(state, "table");
    state->subject = state->current_table = parse_table(state);
    if (!state->subject)
        return parser_fail_unexpected(state);
    return !state->subject->is_view ||
           parser_fail(state, "%s is a view, not a table", state->subject->name);
}

static bool plan_add_column(Plan *out, ParseState *state)
{
    ColumnDefinition definition = {.constraints = ""};
    if (tokens_match(state->cursor + 1, "column|field") &&
        tokens_match(state->cursor + 2, "to") == 0)
        definition.type = parse_type(state);
    parser_accept(state, "column|field|column called|column named|field called|field named");
    if (!(definition.name = parse_new_column_name(state)))
        return false;
    parser_accept(state, "column|field");
    parse_type_and_constraints(&definition, state);
    parser_accept(state, "column|field");
    if (!parser_accept(state, "to") || !parse_target_table(state))
        return parser_fail_unexpected(state);
    parse_type_and_constraints(&definition, state);
    if (model_table_find_column(state->subject, definition.name))
        return parser_fail(state, "table %s already has a column %s", state->subject->name,
                           definition.name);
    out->sql = arena_format(state->arena, "ALTER TABLE %s ADD COLUMN %s", state->subject->sql,
                            format_column_definition(&definition, state));
    add_column_check(out, state, definition.name, true);
    return expect_end(state);
}

/* The column precedes its table in the request, so its name is resolved later. */
static const char *parse_normalized_column_name(ParseState *state)
{
    const char *normalized_name = "";
    parser_accept(state, "column|field");
    while (state->cursor->kind != REQUEST_TOKEN_END &&
           !parser_peek(state, "column|field|from|in|of|on|to"))
        normalized_name =
            append_item(state->arena, normalized_name, "", state->cursor++->normalized);
    parser_accept(state, "column|field");
    return normalized_name;
}

static const ModelColumn *parse_table_and_find_column(ParseState *state,
                                                      const char *normalized_name)
{
    const ModelColumn *found = nullptr;
    if (!parser_accept(state, "from|in|of|on") || !parse_target_table(state)) {
        parser_fail(state, "the column's table is missing: add 'from TABLE'");
        return nullptr;
    }
    for (size_t i = 0; i < state->subject->column_count; i++) {
        const ModelColumn *column = &state->subject->columns[i];
        if (strcmp(column->normalized, normalized_name) == 0 && found)
            parser_fail_ambiguous(state, normalized_name, found, column);
        found = strcmp(column->normalized, normalized_name) == 0 ? column : found;
    }
    if (!found)
        parser_fail(state, "table %s has no column '%s'", state->subject->name, normalized_name);
    return found;
}

static bool plan_drop_column(Plan *out, ParseState *state)
{
    const ModelColumn *column =
        parse_table_and_find_column(state, parse_normalized_column_name(state));
    if (!column || !expect_end(state))
        return false;
    out->sql = arena_format(state->arena, "ALTER TABLE %s DROP COLUMN %s", state->subject->sql,
                            column->quoted_name);
    add_column_check(out, state, column->name, false);
    return true;
}

static bool plan_rename_column(Plan *out, ParseState *state)
{
    const char *normalized_name = parse_normalized_column_name(state);
    const char *name = parser_accept(state, "to") ? parse_new_column_name(state) : nullptr;
    const ModelColumn *column = parse_table_and_find_column(state, normalized_name);
    if (!name && parser_accept(state, "to"))
        name = parse_new_column_name(state);
    if (!column || !name || !expect_end(state))
        return parser_fail_unexpected(state);
    out->sql =
        arena_format(state->arena, "ALTER TABLE %s RENAME COLUMN %s TO %s", state->subject->sql,
                     column->quoted_name, quote_copy(state->arena, '"', name));
    add_column_check(out, state, name, true);
    return true;
}

static bool plan_rename(Plan *out, ParseState *state)
{
    size_t length;
    if (!parser_peek(state, "table") && !(match_table_name(&length, state, state->cursor) &&
                                          tokens_match(state->cursor + length, "to|table to") &&
                                          !tokens_match(state->cursor + length + 2, "in|of|on")))
        return plan_rename_column(out, state);
    const char *name = parse_target_table(state) && parser_accept(state, "to")
                           ? parse_new_identifier(state)
                           : nullptr;
    if (!name || !expect_end(state))
        return parser_fail_unexpected(state);
    out->sql = arena_format(state->arena, "ALTER TABLE %s RENAME TO %s", state->subject->sql,
                            quote_copy(state->arena, '"', name));
    add_table_check(out, state, name, true);
    return true;
}

static bool plan_drop_table(Plan *out, ParseState *state)
{
    if (!parse_target_table(state) || !expect_end(state))
        return false;
    out->sql = arena_format(state->arena, "DROP TABLE %s", state->subject->sql);
    add_table_check(out, state, state->subject->name, false);
    return true;
}

/* Returns true if one of `nouns` occurs in the next four tokens, before any connective. */
static bool has_noun_ahead(const ParseState *state, const char *nouns)
{
    for (const RequestToken *token = state->cursor;
         token->kind != REQUEST_TOKEN_END && token < state->cursor + 4; token++) {
        if (tokens_match(token, nouns))
            return true;
        if (token_is_connective(token))
            break;
    }
    return false;
}

bool plan_ddl_statement(Plan *out, ParseState *state)
{
    const RequestToken *verb = state->cursor;
    if (!parser_accept(state, "create|make|add|drop|delete|remove|rename"))
        return false;
    parser_accept(state, "a|an|the|a new|new");
    bool is_column = has_noun_ahead(state, "column|field"),
         is_table = !is_column && has_noun_ahead(state, "table");
    if (tokens_match(verb, "rename"))
        return plan_rename(out, state);
    if (tokens_match(verb, "create|make|add"))
        return is_table ? plan_create_table(out, state) : is_column && plan_add_column(out, state);
    if (is_column || is_table)
        return is_column ? plan_drop_column(out, state) : plan_drop_table(out, state);
    return tokens_match(verb, "drop") &&
           parser_fail(state, "'drop' is ambiguous: use 'drop table', 'drop column' or 'delete'");
}
