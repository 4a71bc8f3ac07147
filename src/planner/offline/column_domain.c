#include "column_domain.h"

#include "sql/lexer.h"

#include <math.h>
#include <sqlite3.h>
#include <stdlib.h>
#include <string.h>

static bool parse_signed_number(double *out, Lexer *lexer)
{
    bool is_negative = lexer_accept_symbol(lexer, '-');
    Token token = lexer_next(lexer);
    if (token.kind == TOKEN_NUMBER)
        *out = strtod(token.text, nullptr) * (is_negative ? -1 : 1);
    return token.kind == TOKEN_NUMBER;
}

static void parse_allowed_values(ColumnDomain *domain, Arena *arena, Lexer *lexer)
{
    do {
        Token token = lexer_next(lexer);
        if (token.kind != TOKEN_STRING && token.kind != TOKEN_NUMBER)
            return;
        if (domain->allowed_value_count < MAX_ALLOWED_VALUES)
            domain->allowed_values[domain->allowed_value_count++] =
                arena_copy(arena, token.text, token.length);
    } while (lexer_accept_symbol(lexer, ','));
}

/* `lexer` is positioned after the column name. */
static void parse_constraint(ColumnDomain *domain, Arena *arena, Lexer lexer)
{
    if (lexer_accept(&lexer, "IN") && lexer_accept_symbol(&lexer, '(')) {
        parse_allowed_values(domain, arena, &lexer);
    } else if (lexer_accept(&lexer, "BETWEEN")) {
        if (parse_signed_number(&domain->low, &lexer) && lexer_accept(&lexer, "AND"))
            parse_signed_number(&domain->high, &lexer);
    } else if (lexer_accept_symbol(&lexer, '>')) {
        domain->excludes_low = !lexer_accept_symbol(&lexer, '=');
        parse_signed_number(&domain->low, &lexer);
    } else if (lexer_accept_symbol(&lexer, '<')) {
        domain->excludes_high = !lexer_accept_symbol(&lexer, '=');
        parse_signed_number(&domain->high, &lexer);
    }
}

ColumnDomain column_get_domain(Arena *arena, const ModelColumn *column)
{
    ColumnDomain domain = {.low = -INFINITY, .high = INFINITY};
    for (size_t i = 0; i < column->table->check_count; i++) {
        const char *check = column->table->checks[i];
        Lexer lexer = lexer_init(check, strlen(check));

        for (Token token; (token = lexer_next(&lexer)).kind != TOKEN_END;)
            if ((token.kind == TOKEN_WORD || token.kind == TOKEN_QUOTED) &&
                sqlite3_stricmp(token_get_name(arena, token), column->name) == 0)
                parse_constraint(&domain, arena, lexer);
    }
    return domain;
}
