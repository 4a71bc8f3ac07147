/* scan.c: lookups in the tokens of a scanned statement. */
#include "scan.h"

#include "safety/keywords.h"

#include <stdlib.h>
#include <string.h>

const Lexeme *scan_get_lexeme(const TokenizedSql *scan, size_t index)
{
    static const Lexeme end = {.token = {TOKEN_END, "", 0}, .gap = ""};

    return index < scan->lexemes.count ? &scan->lexemes.items[index] : &end;
}

bool scan_is_symbol(const TokenizedSql *scan, size_t index, const char *symbols)
{
    Token token = scan_get_lexeme(scan, index)->token;

    return token.kind == TOKEN_SYMBOL && strchr(symbols, *token.text);
}

bool scan_is_after_dot(const TokenizedSql *scan, size_t index)
{
    return scan_is_symbol(scan, index - 1, ".") && !*scan_get_lexeme(scan, index)->gap;
}

Token scan_read_list_item(const char **list, char initial)
{
    const char *position = initial == SCAN_ANY_LETTER ? *list : strchr(*list, initial);

    while (position && position > *list && position[-1] != ',')
        position = *position ? strchr(position + 1, initial) : nullptr;
    if (!position)
        return (Token){.text = ""};

    Token item = {TOKEN_WORD, position, strcspn(position, ",")};

    *list = position + item.length + (position[item.length] == ',');
    return item;
}

Token scan_match_phrase(const TokenizedSql *scan, size_t index, const char *phrases)
{
    const Lexeme *first = scan_get_lexeme(scan, index);
    Token phrase = {.text = ""};

    if (first->token.kind != TOKEN_WORD && first->token.kind != TOKEN_SYMBOL)
        return phrase;

    Lexer lexer = lexer_init(scan->canonical_sql.data + first->canonical_offset,
                             scan->canonical_sql.length - first->canonical_offset);
    char initial = *first->token.text;

    if (initial >= 'a' && initial <= 'z')
        initial = (char)(initial & ~0x20);
    while ((phrase = scan_read_list_item(&phrases, initial)).length > 0)
        if (lexer_starts_with(lexer, lexer_init(phrase.text, phrase.length)))
            break;
    return phrase;
}

bool scan_has_phrase(const TokenizedSql *scan, size_t index, const char *phrases)
{
    return scan_match_phrase(scan, index, phrases).length > 0;
}

bool scan_is_query_start(const TokenizedSql *scan, size_t index)
{
    while (scan_is_symbol(scan, index, "("))
        index++;
    return scan_has_phrase(scan, index, scan->dialect->query_prefixes);
}

size_t scan_skip_name(const TokenizedSql *scan, size_t index)
{
    size_t end = index;

    while (scan_get_lexeme(scan, index)->name) {
        end = ++index;
        while (scan_is_symbol(scan, index, ".")) /* SQL Server's database..table */
            index++;
        if (index == end)
            break;
    }
    return end;
}

size_t scan_skip_parentheses(const TokenizedSql *scan, size_t index)
{
    size_t depth = scan_get_lexeme(scan, index)->depth;

    do
        index++;
    while (scan_get_lexeme(scan, index)->depth > depth);
    return index + 1;
}

void scan_reject(TokenizedSql *scan, const DenyRule *deny_rule, const char *subject, size_t length)
{
    if (scan->rejection.code == ERR_NONE)
        dialect_reject(deny_rule, subject, length, &scan->rejection);
}

void scan_free(TokenizedSql *scan)
{
    free(scan->lexemes.items);
    buffer_free(&scan->canonical_sql);
}
