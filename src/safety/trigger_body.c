#include "safety/trigger_body.h"

static StatementKind read_event(Lexer *lexer)
{
    for (Token token = lexer_next(lexer); token.kind != TOKEN_END; token = lexer_next(lexer)) {
        if (token_is_keyword(token, "INSERT"))
            return STATEMENT_INSERT;
        if (token_is_keyword(token, "UPDATE"))
            return STATEMENT_UPDATE;
        if (token_is_keyword(token, "DELETE"))
            return STATEMENT_DELETE;
    }
    return STATEMENT_OTHER;
}

static bool is_statement_start(Lexer lexer)
{
    static const char *const verbs[] = {"SELECT", "VALUES", "INSERT", "UPDATE", "DELETE", "WITH"};
    Token verb = lexer_next(&lexer);

    for (size_t i = 0; i < COUNT_OF(verbs); i++)
        if (token_is_keyword(verb, verbs[i]))
            return true;
    return token_is_keyword(verb, "REPLACE");
}

/* BEGIN is also a valid name of a table or column. The keyword is outside all parentheses, and a
 * statement follows it. */
static void skip_to_body(Lexer *lexer)
{
    int depth = 0;

    for (Token token = lexer_next(lexer); token.kind != TOKEN_END; token = lexer_next(lexer)) {
        depth += token_is_symbol(token, '(') - token_is_symbol(token, ')');
        if (depth == 0 && token_is_keyword(token, "BEGIN") && is_statement_start(*lexer))
            return;
    }
}

TriggerReader trigger_reader_init(const char *sql, size_t length)
{
    TriggerReader reader = {.body = lexer_init(sql, length)};

    reader.event = read_event(&reader.body);
    skip_to_body(&reader.body);
    return reader;
}

bool trigger_reader_next(TriggerReader *reader, Statement *out)
{
    const char *start = reader->body.position;
    Token token;

    do
        token = lexer_next(&reader->body);
    while (token.kind != TOKEN_END && !token_is_symbol(token, ';'));
    *out = (Statement){.sql = start, .length = (size_t)(reader->body.position - start)};
    return token.kind != TOKEN_END;
}
