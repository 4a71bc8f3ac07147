#include "sql/expression.h"

#include <ctype.h>
#include <string.h>

Lexer expression_read_group(Lexer *lexer)
{
    Lexer group = {lexer->position, lexer->position};
    int depth = 1;
    for (Token token; (token = lexer_next(lexer)).kind != TOKEN_END; group.end = lexer->position) {
        depth += token_is_symbol(token, '(') - token_is_symbol(token, ')');
        if (depth == 0)
            break;
    }
    return group;
}

/* Returns the span up to the next `separator` outside parentheses, and moves past it. */
static Lexer read_until(Lexer *lexer, char separator)
{
    Lexer span = {lexer->position, lexer->position};
    for (Token token;
         (token = lexer_next(lexer)).kind != TOKEN_END && !token_is_symbol(token, separator);
         span.end = lexer->position)
        if (token_is_symbol(token, '('))
            expression_read_group(lexer);
    return span;
}

static bool is_listed_token(Token token, const char *const *tokens)
{
    for (; *tokens; tokens++)
        if (token_is_keyword(token, *tokens) || token_is_symbol(token, **tokens))
            return true;
    return false;
}

Lexer expression_read_clause(Lexer *lexer, const char *const *terminators)
{
    const char *start = lexer->position;

    for (Lexer lookahead = *lexer;; *lexer = lookahead) {
        Token token = lexer_next(&lookahead);
        if (token.kind == TOKEN_END || is_listed_token(token, terminators))
            return (Lexer){start, lexer->position};
        if (token_is_symbol(token, '('))
            expression_read_group(&lookahead);
        else if (token_is_keyword(token, "DISTINCT"))
            lexer_accept(&lookahead, "FROM");
    }
}

bool expression_has_token(Lexer span, const char *const *tokens)
{
    for (Token token; (token = lexer_next(&span)).kind != TOKEN_END;)
        if (is_listed_token(token, tokens))
            return true;
    return false;
}

bool expression_next_item(Lexer *out, Lexer *list)
{
    *out = read_until(list, ',');
    return out->position < out->end;
}

bool expression_next_call(FunctionCall *out, Lexer *lexer)
{
    Token previous = {};
    for (Token token; (token = lexer_next(lexer)).kind != TOKEN_END; previous = token) {
        if (token_is_symbol(token, '(') &&
            (previous.kind == TOKEN_WORD || previous.kind == TOKEN_QUOTED)) {
            *out = (FunctionCall){previous,
                                  expression_read_group(&(Lexer){lexer->position, lexer->end})};
            return true;
        }
    }
    return false;
}

bool expression_has_name(Lexer span, const char *name)
{
    for (Token token; (token = lexer_next(&span)).kind != TOKEN_END;)
        if (token_is_identifier(token, name))
            return true;
    return false;
}

bool expression_may_call(const char *sql, bool (*is_match)(Token name))
{
    for (const char *parenthesis = sql; (parenthesis = strchr(parenthesis, '(')); parenthesis++) {
        const char *end = parenthesis;
        while (end > sql && (isspace((unsigned char)end[-1]) || strchr("\"`]", end[-1])))
            end--;
        const char *start = end;
        while (start > sql && isalpha((unsigned char)start[-1]))
            start--;
        if (is_match((Token){TOKEN_WORD, start, (size_t)(end - start)}))
            return true;
    }
    /* A comment can separate a name from its parenthesis. */
    return strstr(sql, "--") || strstr(sql, "/*");
}

typedef struct {
    SchemaExpressionList *out;
    Arena *arena;
} ExpressionCollector;

static const char *format_label(Arena *arena, const SchemaExpression *expression)
{
    const char *table = expression->table, *column = expression->name;
    if (!column)
        return arena_format(arena, "a CHECK of table '%s'", table);
    return arena_format(arena, "%s column '%s.%s'",
                        expression->kind == EXPRESSION_DEFAULT ? "the default of"
                        : expression->kind == EXPRESSION_CHECK ? "a CHECK of"
                                                               : "generated",
                        table, column);
}

static bool starts_table_constraint(Token token)
{
    return token_is_keyword(token, "CONSTRAINT") || token_is_keyword(token, "CHECK") ||
           token_is_keyword(token, "PRIMARY") || token_is_keyword(token, "UNIQUE") ||
           token_is_keyword(token, "FOREIGN");
}

/* `definition` is a column definition or a table constraint. */
static void collect_definition(ExpressionCollector *collector, const char *table, Lexer definition)
{
    Token first = lexer_next(&(Lexer){definition.position, definition.end}), constraint_name = {};
    for (Token token; (token = lexer_next(&definition)).kind != TOKEN_END;) {
        if (token_is_keyword(token, "CONSTRAINT"))
            constraint_name = lexer_next(&definition);
        bool is_default = token_is_keyword(token, "DEFAULT"),
             is_check = token_is_keyword(token, "CHECK");
        if (!(is_default || is_check || token_is_keyword(token, "AS")) ||
            !lexer_accept_symbol(&definition, '('))
            continue;
        SchemaExpression expression = {.table = table, .span = expression_read_group(&definition)};
        expression.kind = is_default                            ? EXPRESSION_DEFAULT
                          : is_check                            ? EXPRESSION_CHECK
                          : lexer_accept(&definition, "STORED") ? EXPRESSION_STORED_COLUMN
                                                                : EXPRESSION_VIRTUAL_COLUMN;
        if (!starts_table_constraint(first))
            expression.name = token_get_name(collector->arena, first);
        const char *check_name =
            is_check ? token_get_name(collector->arena, constraint_name) : nullptr;
        expression.label = check_name ? arena_format(collector->arena, "CHECK '%s' of table '%s'",
                                                     check_name, table)
                                      : format_label(collector->arena, &expression);
        LIST_PUSH(*collector->out, expression);
        constraint_name = (Token){};
    }
}

/* Returns "" if the statement is malformed. */
static const char *read_object_name(ExpressionCollector *collector, Lexer *statement)
{
    Lexer remaining = *statement;
    if (lexer_accept(&remaining, "IF") && lexer_accept(&remaining, "NOT") &&
        lexer_accept(&remaining, "EXISTS"))
        *statement = remaining;
    const char *name = lexer_read_object_name(statement, collector->arena);
    return name ? name : "";
}

static void collect_table(ExpressionCollector *collector, Lexer statement)
{
    const char *table = read_object_name(collector, &statement);
    if (!lexer_accept_symbol(&statement, '('))
        return;
    for (Lexer item, items = expression_read_group(&statement);
         expression_next_item(&item, &items);)
        collect_definition(collector, table, item);
}

static void collect_alter_table(ExpressionCollector *collector, Lexer statement)
{
    const char *table = read_object_name(collector, &statement);
    if (!lexer_accept(&statement, "ADD"))
        return;
    lexer_accept(&statement, "COLUMN");
    collect_definition(collector, table, statement);
}

/* `type` is "index", "trigger" or "view". */
static void collect_object(ExpressionCollector *collector, const char *type, Lexer statement)
{
    const char *name = read_object_name(collector, &statement), *table = name;
    if (strcmp(type, "view") != 0) {
        while (!lexer_accept(&statement, "ON") && lexer_next(&statement).kind != TOKEN_END)
            continue;
        table = read_object_name(collector, &statement);
    }
    LIST_PUSH(*collector->out,
              (SchemaExpression){
                  .kind = strcmp(type, "index") == 0 ? EXPRESSION_INDEX : EXPRESSION_BODY,
                  .table = table,
                  .name = name,
                  .label = arena_format(collector->arena, "%s '%s'", type, name),
                  .span = statement,
              });
}

/* `statement` ends at its first semicolon, and `remaining` is the SQL after that. */
static void collect_create(ExpressionCollector *collector, Lexer statement, Lexer *remaining)
{
    while (lexer_accept(&statement, "TEMP") || lexer_accept(&statement, "TEMPORARY") ||
           lexer_accept(&statement, "UNIQUE"))
        continue;
    if (lexer_accept(&statement, "TABLE")) {
        collect_table(collector, statement);
    } else if (lexer_accept(&statement, "INDEX")) {
        collect_object(collector, "index", statement);
    } else if (lexer_accept(&statement, "VIEW")) {
        collect_object(collector, "view", statement);
    } else if (lexer_accept(&statement, "TRIGGER")) {
        while (remaining->position < remaining->end && !lexer_accept(remaining, "END"))
            statement.end = read_until(remaining, ';').end;
        collect_object(collector, "trigger", statement);
    }
}

void expression_collect(SchemaExpressionList *out, Arena *arena, const char *sql)
{
    ExpressionCollector collector = {out, arena};
    for (Lexer remaining = lexer_init(sql, strlen(sql)); remaining.position < remaining.end;) {
        Lexer statement = read_until(&remaining, ';');
        if (lexer_accept(&statement, "CREATE"))
            collect_create(&collector, statement, &remaining);
        else if (lexer_accept(&statement, "ALTER") && lexer_accept(&statement, "TABLE"))
            collect_alter_table(&collector, statement);
    }
}
