#include "dump_syntax.h"

#include <string.h>

static Lexer start_lexer(const char *sql)
{
    return lexer_init(sql, strlen(sql));
}

static bool is_at_end(Lexer lexer)
{
    return lexer_next(&lexer).kind == TOKEN_END;
}

/* Consumes the tokens of `pattern` if `lexer` starts with all of them. */
static bool accept_tokens(Lexer *lexer, const char *pattern)
{
    Lexer expected = start_lexer(pattern);

    if (!lexer_starts_with(*lexer, expected))
        return false;
    while (lexer_next(&expected).kind != TOKEN_END)
        lexer_next(lexer);
    return true;
}

bool dump_match_statement(const Statement *statement, const char *pattern)
{
    Lexer lexer = lexer_init(statement->sql, statement->length);

    return accept_tokens(&lexer, pattern) && is_at_end(lexer);
}

/* Reads a string literal and then the tokens of `suffix`. */
static bool read_string(const char **out, Lexer *lexer, Arena *arena, const char *suffix)
{
    Token token = lexer_next(lexer);

    *out = token_get_name(arena, token);
    return token.kind == TOKEN_STRING && accept_tokens(lexer, suffix);
}

/* Returns false if the module's argument list is unterminated. */
static bool skip_module_arguments(Lexer *lexer)
{
    for (int depth = lexer_accept_symbol(lexer, '('); depth > 0;) {
        Token token = lexer_next(lexer);

        if (token.kind == TOKEN_END)
            return false;
        depth += token_is_symbol(token, '(') - token_is_symbol(token, ')');
    }
    return true;
}

/* SQLite stores a definition with this exact prefix, and without IF NOT EXISTS or a schema name. */
static bool parse_definition(SchemaRow *row, Arena *arena)
{
    static const char prefix[] = "CREATE VIRTUAL TABLE ";

    if (strncmp(row->definition, prefix, sizeof prefix - 1) != 0)
        return false;

    Lexer lexer = start_lexer(row->definition + sizeof prefix - 1);
    const char *name = token_get_name(arena, lexer_next(&lexer));

    if (!name || strcmp(name, row->name) != 0 || !lexer_accept(&lexer, "USING"))
        return false;
    row->module = token_get_name(arena, lexer_next(&lexer));
    return row->module && skip_module_arguments(&lexer) && is_at_end(lexer);
}

bool dump_parse_schema_row(SchemaRow *out, Lexer *lexer, Arena *arena)
{
    const char *table_name = nullptr;

    return (accept_tokens(lexer, "INSERT INTO sqlite_schema") ||
            accept_tokens(lexer, "INSERT INTO sqlite_master")) &&
           accept_tokens(lexer, "(type,name,tbl_name,rootpage,sql)VALUES('table',") &&
           read_string(&out->name, lexer, arena, ",") &&
           read_string(&table_name, lexer, arena, ",0,") &&
           read_string(&out->definition, lexer, arena, ")") && strcmp(out->name, table_name) == 0 &&
           parse_definition(out, arena);
}

void dump_skip_to_values(Lexer *lexer)
{
    while (lexer->position < lexer->end && !token_is_keyword(lexer_next(lexer), "VALUES"))
        continue;
}

/* No column is in scope inside the first row of VALUES, so Inf can have no other meaning there. */
void dump_rewrite_infinities(Statement *statement, Arena *arena)
{
    Lexer lexer = lexer_init(statement->sql, statement->length);
    const char *copied_end = statement->sql;
    Buffer rewritten = {};
    Token token;
    int depth = 0;

    dump_skip_to_values(&lexer);
    do {
        token = lexer_next(&lexer);
        depth += token_is_symbol(token, '(') - token_is_symbol(token, ')');
        if (token_is_keyword(token, "Inf")) {
            buffer_append(&rewritten, copied_end, (size_t)(token.text - copied_end));
            buffer_append_string(&rewritten, "9e999");
            copied_end = lexer.position;
        }
    } while (token.kind != TOKEN_END && depth > 0);
    if (rewritten.length == 0)
        return;
    buffer_append(&rewritten, copied_end, (size_t)(lexer.end - copied_end));
    statement->length = rewritten.length;
    statement->sql = arena_move_buffer(arena, &rewritten);
}
