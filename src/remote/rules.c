/* rules.c: the denylist, single-statement and procedure checks. */
#include "rules.h"

#include <sqlite3.h>
#include <string.h>

static const DenyRule DENY_QUESTION_OPERATOR = {
    "is an operator here, but ODBC treats every ? as a placeholder",
    "Use jsonb_exists(a, b) for ?, jsonb_exists_any for ?|, jsonb_exists_all for ?& and "
    "jsonb_path_exists for @?. Write a placeholder as $1."};
static const DenyRule DENY_DYNAMIC_CALL = {
    "is allowed only with a procedure's name and its arguments",
    "Call an allowed procedure by name, or send the query directly."};

static bool reject_token(const DenyRule *deny_rule, Token token, Error *rejection)
{
    return dialect_reject(deny_rule, token.text, token.length, rejection);
}

/* Matches one dot-separated part of `pattern`. Returns the end of that part, or nullptr on a
 * mismatch. */
static const char *match_part(const char *pattern, const char *folded_name)
{
    if (!folded_name)
        return nullptr;
    for (; !strchr("*.,", *pattern); pattern++, folded_name++)
        if (*folded_name != *pattern && (*folded_name != SCAN_ANY_LETTER || *pattern < 'a'))
            return nullptr;
    if (*pattern == '*')
        return pattern + 1;
    return *folded_name ? nullptr : pattern;
}

static bool has_name(const TokenizedSql *scan, size_t index, const char *patterns)
{
    const char *folded_name = scan_get_lexeme(scan, index)->folded_name;

    for (Token pattern;
         folded_name && (pattern = scan_read_list_item(&patterns, *folded_name)).length > 0;) {
        const char *end = match_part(pattern.text, folded_name);

        if (end && *end == '.' && scan_is_symbol(scan, index + 1, "."))
            end = match_part(end + 1, scan_get_lexeme(scan, index + 2)->folded_name);
        if (end == pattern.text + pattern.length)
            return true;
    }
    return false;
}

/* In a dialect with optional semicolons, a keyword is never assumed to be an identifier. */
static bool is_used_as_name(const TokenizedSql *scan, size_t index)
{
    return !scan->dialect->has_optional_semicolons && scan_get_lexeme(scan, index)->name &&
           (scan_is_after_dot(scan, index) || scan_is_symbol(scan, index + 1, ",)="));
}

/* Returns what `rule` matches at `index`, or a token of length 0. */
static Token match_rule(const TokenizedSql *scan, size_t index, const DialectRule *rule,
                        bool is_called)
{
    if (rule->match == MATCH_PHRASE && !is_used_as_name(scan, index))
        return scan_match_phrase(scan, index, rule->patterns);
    if ((rule->match == MATCH_NAME || (rule->match == MATCH_CALL && is_called)) &&
        has_name(scan, index, rule->patterns))
        return scan_get_lexeme(scan, index)->token;
    return (Token){};
}

/* A placeholder is never adjacent to another value, or part of a longer operator. */
static bool is_question_operator(const TokenizedSql *scan, size_t index)
{
    const Lexeme *marker = scan_get_lexeme(scan, index);
    const Lexeme *next = scan_get_lexeme(scan, index + 1);
    TokenKind previous = scan_get_lexeme(scan, index - 1)->token.kind;

    if (marker->token.kind != TOKEN_PARAMETER || *marker->token.text != '?')
        return false;
    return previous == TOKEN_STRING || previous == TOKEN_QUOTED ||
           (previous == TOKEN_WORD && scan_is_symbol(scan, index - 2, ".:")) ||
           next->token.kind == TOKEN_STRING || next->token.kind == TOKEN_PARAMETER ||
           (!*marker->gap && scan_is_symbol(scan, index - 1, "@") &&
            !scan_is_symbol(scan, index - 2, "@<")) ||
           (!*next->gap && scan_is_symbol(scan, index + 1, "|&#") &&
            !scan_is_symbol(scan, index + 2, "|&>"));
}

bool rules_check_denylist(const TokenizedSql *scan, size_t start_index, Error *rejection)
{
    const Dialect *dialect = scan->dialect;
    size_t procedure_end =
        scan_has_phrase(scan, 0, dialect->call_prefixes) ? scan_skip_name(scan, 1) : 0;

    for (size_t i = start_index; i < scan->lexemes.count; i++) {
        bool is_called = i + 1 == procedure_end || scan_is_symbol(scan, i + 1, "(") ||
                         (dialect->has_attribute_calls && scan_is_symbol(scan, i - 1, "."));

        if (dialect->has_question_operators && is_question_operator(scan, i))
            return reject_token(&DENY_QUESTION_OPERATOR, scan_get_lexeme(scan, i)->token,
                                rejection);
        for (const DialectRule *rule = dialect->rules; rule->patterns; rule++) {
            Token match = match_rule(scan, i, rule, is_called);

            if (match.length > 0 && rule->deny_rule)
                return reject_token(rule->deny_rule, match, rejection);
            if (match.length > 0)
                break;
        }
    }
    return true;
}

/* True if the parenthesized query at `index` belongs to the preceding statement. `top_end` is the
 * index past the last TOP clause. */
static bool is_subquery(const TokenizedSql *scan, size_t index, size_t top_end)
{
    static const char subquery_predecessors[] =
        "SELECT,DISTINCT,ALL,TOP,PERCENT,TIES,FROM,JOIN,APPLY,ON,WHERE,AND,OR,NOT,IN,EXISTS,ANY,"
        "SOME,BETWEEN,LIKE,ESCAPE,CASE,WHEN,THEN,ELSE,BY,HAVING,UNION,EXCEPT,INTERSECT,AS,OFFSET,"
        "NEXT,FIRST,ZONE";
    const Lexeme *previous = scan_get_lexeme(scan, index - 1);

    if (index == top_end || scan_has_phrase(scan, index - 1, subquery_predecessors))
        return true;
    if (previous->name)
        return scan_is_symbol(scan, index + 1, "("); /* As in ISNULL((SELECT ...), 0). */
    return previous->token.kind == TOKEN_SYMBOL && *previous->token.text != ')';
}

/* Returns the index of a second statement that has no semicolon before it, or the token count.
 * Detects only those that start with a keyword that queries also use; the denylist covers the
 * others. */
static size_t find_second_statement(const TokenizedSql *scan)
{
    bool expects_main_query = token_is_keyword(scan_get_lexeme(scan, 0)->token, "WITH");
    size_t case_depth = 0;
    size_t top_end = 0;

    for (size_t i = 1; i < scan->lexemes.count; i++) {
        Token token = scan_get_lexeme(scan, i)->token;

        if (scan_get_lexeme(scan, i)->depth > 0)
            continue;
        if (token_is_keyword(token, "TOP"))
            top_end = scan_is_symbol(scan, i + 1, "(") ? scan_skip_parentheses(scan, i + 1) : i + 2;
        case_depth += token_is_keyword(token, "CASE");
        if (token_is_keyword(token, "END") && case_depth-- == 0)
            return i;
        if (token_is_keyword(token, "WITH") || !scan_is_query_start(scan, i))
            continue;
        if (token.kind == TOKEN_WORD ? scan_has_phrase(scan, i - 1, "UNION,ALL,EXCEPT,INTERSECT")
                                     : is_subquery(scan, i, top_end))
            continue;
        if (!expects_main_query)
            return i;
        expects_main_query = false;
    }
    return scan->lexemes.count;
}

bool rules_check_single_statement(const TokenizedSql *scan, Error *rejection)
{
    Token second = scan->second_statement;

    if (second.kind == TOKEN_END && scan->dialect->has_optional_semicolons)
        second = scan_get_lexeme(scan, find_second_statement(scan))->token;
    return second.kind == TOKEN_END || reject_token(&DENY_SECOND_STATEMENT, second, rejection);
}

static char fold_case(char c, const Lexeme *lexeme, NameCase name_case)
{
    bool is_letter = (c | 0x20) >= 'a' && (c | 0x20) <= 'z';

    if (!is_letter || lexeme->token.kind == TOKEN_QUOTED)
        return c;
    return (char)(name_case == CASE_UPPER ? c & ~0x20 : c | 0x20);
}

static bool is_same_part(const Lexeme *a, const Lexeme *b, NameCase name_case, bool is_last)
{
    size_t i = 0;

    if (!a->name || !b->name)
        return !a->name && !b->name;
    if (name_case == CASE_IGNORED || (name_case == CASE_IGNORED_IN_LAST_PART && is_last))
        return sqlite3_stricmp(a->name, b->name) == 0;
    if (name_case == CASE_IGNORED_IN_LAST_PART)
        return strcmp(a->name, b->name) == 0;
    while (a->name[i] && fold_case(a->name[i], a, name_case) == fold_case(b->name[i], b, name_case))
        i++;
    return !a->name[i] && !b->name[i];
}

/* `procedure` is tokenized in the engine's dialect, so it may be quoted. */
static bool is_call_of(const TokenizedSql *scan, size_t token_count, Arena *arena,
                       const char *procedure)
{
    TokenizedSql procedure_scan;
    Error ignored_error;
    bool is_same =
        scan_statement(&procedure_scan, arena, scan->dialect, procedure, &ignored_error) &&
        procedure_scan.lexemes.count == token_count &&
        scan_skip_name(&procedure_scan, 0) == token_count;

    for (size_t i = 0; is_same && i < token_count; i++)
        is_same = is_same_part(scan_get_lexeme(scan, 1 + i), scan_get_lexeme(&procedure_scan, i),
                               scan->dialect->name_case, i + 1 == token_count);
    scan_free(&procedure_scan);
    return is_same;
}

static bool is_direct_call(const TokenizedSql *scan, size_t name_end)
{
    if (name_end == 1 || *scan_get_lexeme(scan, 1)->name == '@')
        return false;
    if (scan->dialect->has_optional_semicolons)
        return !scan_is_symbol(scan, name_end, ".(=");
    if (scan_is_symbol(scan, name_end, "("))
        return scan_skip_parentheses(scan, name_end) >= scan->lexemes.count;
    return name_end == scan->lexemes.count;
}

bool rules_check_call(const TokenizedSql *scan, Arena *arena, StringSlice procedures,
                      Error *rejection)
{
    size_t name_end = scan_skip_name(scan, 1);

    if (!is_direct_call(scan, name_end))
        return reject_token(&DENY_DYNAMIC_CALL, scan_get_lexeme(scan, 0)->token, rejection);
    for (size_t i = 0; i < procedures.count; i++)
        if (is_call_of(scan, name_end - 1, arena, procedures.items[i]))
            return true;
    return error_set(rejection, ERR_SQL_BLOCKED,
                     "Only the user can add it to `procedures`. A listed procedure must be called "
                     "with exactly the qualifiers that it has there.",
                     "the procedure %s is not listed in `procedures`",
                     scan_get_lexeme(scan, name_end - 1)->name);
}
