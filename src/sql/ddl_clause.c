#include "sql/ddl_clause.h"

#include "sql/expression.h"

#include <string.h>

static const char *copy_collapsed(Arena *arena, const char *start, const char *end)
{
    Lexer lexer = lexer_init(start, (size_t)(end - start));
    char *line = arena_allocate(arena, (size_t)(end - start) + 1);
    size_t length = 0;
    const char *previous_end = start;
    for (Token token; (token = lexer_next(&lexer)).kind != TOKEN_END;
         previous_end = lexer.position) {
        if (length > 0 && token.text > previous_end)
            line[length++] = ' ';
        memcpy(line + length, token.text, token.length);
        length += token.length;
    }
    return line;
}

/* Advances `lexer` past the first "(" and returns its position, or the end if there is none. */
static const char *skip_past_open_paren(Lexer *lexer)
{
    for (Token token; (token = lexer_next(lexer)).kind != TOKEN_END;)
        if (token_is_symbol(token, '('))
            return token.text;
    return lexer->end;
}

const char *ddl_read_next_check(Lexer *lexer, Arena *arena)
{
    for (Token token; (token = lexer_next(lexer)).kind != TOKEN_END;) {
        if (token_is_keyword(token, "CHECK") && lexer_accept_symbol(lexer, '(')) {
            Lexer condition = expression_read_group(lexer);
            return copy_collapsed(arena, condition.position, condition.end);
        }
    }
    return nullptr;
}

const char *ddl_get_from_first_paren(Arena *arena, const char *sql)
{
    Lexer lexer = lexer_init(sql, strlen(sql));
    const char *paren = skip_past_open_paren(&lexer);
    return copy_collapsed(arena, paren, lexer.end);
}

const char *ddl_get_table_options(Arena *arena, const char *sql)
{
    Lexer lexer = lexer_init(sql, strlen(sql));
    skip_past_open_paren(&lexer);
    expression_read_group(&lexer);
    return copy_collapsed(arena, lexer.position, lexer.end);
}

/* SQLite normalizes the stored statement to begin with "CREATE TRIGGER name". */
const char *ddl_get_trigger_event(Arena *arena, const char *sql)
{
    Lexer lexer = lexer_init(sql, strlen(sql));
    lexer_accept(&lexer, "CREATE");
    lexer_accept(&lexer, "TRIGGER");
    lexer_read_object_name(&lexer, arena);

    const char *start = lexer.position;
    const char *end = start;
    for (Token token;
         (token = lexer_next(&lexer)).kind != TOKEN_END && !token_is_keyword(token, "ON");)
        end = lexer.position;
    return copy_collapsed(arena, start, end);
}
