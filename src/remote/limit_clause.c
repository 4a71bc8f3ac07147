#include "limit_clause.h"

#include "scan.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    const TokenizedSql *scan;
    RemoteCommand query;
    size_t index;
    size_t value_index;
} LimitParser;

static bool accept_phrase(LimitParser *parser, const char *phrases)
{
    bool is_match = scan_has_phrase(parser->scan, parser->index, phrases);
    parser->index += is_match;
    return is_match;
}

static bool parse_number(uint64_t *out, LimitParser *parser)
{
    Token token = scan_get_lexeme(parser->scan, parser->index++)->token;

    if (token.kind != TOKEN_PARAMETER) {
        *out = strtoull(token.text, nullptr, 10);
        return token.length > 0 && strspn(token.text, "0123456789") == token.length;
    }
    const Value *value = &parser->query.values[parser->value_index++].value;
    *out = (uint64_t)value->integer;
    return value->type == SQLITE_INTEGER && value->integer >= 0;
}

static bool parse_clause(LimitClause *out, LimitParser *parser)
{
    if (accept_phrase(parser, "LIMIT")) {
        if (!scan_is_symbol(parser->scan, parser->index + 1, ","))
            return parse_number(&out->row_count, parser) &&
                   (!accept_phrase(parser, "OFFSET") || parse_number(&out->row_offset, parser));
        bool ok = parse_number(&out->row_offset, parser);
        parser->index++;
        return ok && parse_number(&out->row_count, parser);
    }
    if (accept_phrase(parser, "OFFSET") &&
        !(parse_number(&out->row_offset, parser) && accept_phrase(parser, "ROW,ROWS")))
        return false;
    return !accept_phrase(parser, "FETCH") ||
           (accept_phrase(parser, "FIRST,NEXT") && parse_number(&out->row_count, parser) &&
            accept_phrase(parser, "ROW,ROWS") && accept_phrase(parser, "ONLY"));
}

/* OFFSET is also a valid column name. */
static bool is_clause_start(const TokenizedSql *scan, size_t index)
{
    return !scan_is_after_dot(scan, index) &&
           (scan_has_phrase(scan, index, "LIMIT,FETCH,PROCEDURE") ||
            (scan_has_phrase(scan, index, "OFFSET") &&
             scan_has_phrase(scan, index + 2, "ROW,ROWS")));
}

/* Narrows [*first, *end) past parentheses that enclose the entire query, or everything after its
 * WITH clause, since they have no effect. */
static void strip_outer_parentheses(size_t *first, size_t *end, const TokenizedSql *scan)
{
    for (size_t i = *first; i < *end; i++) {
        bool can_enclose_query = i == *first || (scan_has_phrase(scan, *first, "WITH") &&
                                                 scan_is_symbol(scan, i - 1, ")"));
        if (!scan_is_symbol(scan, i, "("))
            continue;
        size_t group_end = scan_skip_parentheses(scan, i);
        if (can_enclose_query && group_end == *end) {
            *first = i + 1;
            --*end;
        } else {
            i = group_end - 1;
        }
    }
}

/* Returns the offset of the gap before token `index`. Validated SQL is exactly its tokens and gaps.
 */
static size_t get_byte_offset(const TokenizedSql *scan, size_t index)
{
    size_t length = 0;
    for (size_t i = 0; i < index; i++)
        length += strlen(scan_get_lexeme(scan, i)->gap) + scan_get_lexeme(scan, i)->token.length;
    return length;
}

static bool find_clause(LimitClause *out, const TokenizedSql *scan, RemoteCommand query)
{
    size_t first = 0, end = scan->lexemes.count;
    LimitParser parser = {scan, query, 0, 0};

    strip_outer_parentheses(&first, &end, scan);
    for (; parser.index < end; parser.index++) {
        const Lexeme *lexeme = scan_get_lexeme(scan, parser.index);
        if (parser.index >= first && lexeme->depth == scan_get_lexeme(scan, first)->depth &&
            is_clause_start(scan, parser.index))
            break;
        parser.value_index += lexeme->token.kind == TOKEN_PARAMETER;
    }
    *out = (LimitClause){get_byte_offset(scan, parser.index), get_byte_offset(scan, end),
                         parser.value_index, UINT64_MAX, 0};
    return parse_clause(out, &parser) && parser.index == end;
}

bool limit_clause_find(LimitClause *out, Arena *arena, RemoteCommand query)
{
    TokenizedSql scan = {};
    bool ok = scan_statement(&scan, arena, dialect_get(ENGINE_MYSQL), query.sql, &(Error){}) &&
              get_byte_offset(&scan, scan.lexemes.count) == strlen(query.sql) &&
              find_clause(out, &scan, query);
    scan_free(&scan);
    return ok;
}
