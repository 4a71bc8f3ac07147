/* scan_statement.c: the main loop of the lexer. Collects the tokens, folds names, and inserts
 * whitespace where a driver could join two tokens. */
#include "scanner.h"

#include "base/string_utils.h"
#include "sql/quote.h"

#include <sqlite3.h>
#include <string.h>

static const DenyRule DENY_FULLWIDTH_PUNCTUATION = {
    "contains full-width punctuation, which is ambiguous",
    "Use the ASCII character, or put the name in double quotes."};

static const DenyRule DENY_AMBIGUOUS_NAME = {
    "is an identifier that the server could tokenize differently",
    "Remove line breaks from the identifier, and separate adjacent identifiers with a space."};

static unsigned decode_code_point(const char *character, size_t length)
{
    unsigned code = (unsigned char)*character & (length == 1 ? 0x7FU : 0xFFU >> (length + 1));

    for (size_t i = 1; i < length; i++)
        code = code << 6 | ((unsigned char)character[i] & 0x3FU);
    return code;
}

/* The server looks up names under a collation, which may ignore case, width, accents and trailing
 * spaces. */
static const char *fold_name(Arena *arena, const char *name)
{
    size_t remaining_length = strlen(name);
    char *folded_name = arena_allocate(arena, remaining_length + 1);
    size_t length = 0;

    for (size_t size; remaining_length > 0; name += size, remaining_length -= size) {
        size = utf8_get_character_length(name, remaining_length);

        unsigned code = decode_code_point(name, size);

        if (code >= 0xFF01 && code <= 0xFF5E)
            code -= 0xFF01 - '!';
        if (code < 0x80)
            folded_name[length++] = (char)(code >= 'A' && code <= 'Z' ? code | 0x20 : code);
        else if (code < 0x250 || (code >= 0x1E00 && code <= 0x1EFF))
            folded_name[length++] = SCAN_ANY_LETTER;
        else if (code < 0x300 || code > 0x36F) /* Skips combining accents. */
            folded_name[length++] = *name;
    }
    while (length > 0 && folded_name[length - 1] == ' ')
        folded_name[--length] = '\0';
    return folded_name;
}

/* SQL Server ends a word at any character that it does not classify as a letter, such as a currency
 * sign, and the remainder could start a statement. Such a word is sent in square brackets. */
static bool has_ambiguous_boundary(const char *word)
{
    for (const char *position = word + strspn(word, "@#"); *position; position++)
        if ((unsigned char)*position >= 0x80 || strchr("@#$", *position))
            return true;
    return false;
}

static void read_name(Lexeme *lexeme, Scanner *scanner)
{
    const Dialect *dialect = scanner->scan->dialect;
    Token *token = &lexeme->token;

    lexeme->name = token_get_name(scanner->arena, *token);
    lexeme->folded_name = fold_name(scanner->arena, lexeme->name);
    if (dialect->ambiguous_name_glob &&
        sqlite3_strglob(dialect->ambiguous_name_glob, lexeme->name) == 0)
        scan_reject(scanner->scan, &DENY_AMBIGUOUS_NAME, token->text, token->length);
    if (token->kind != TOKEN_WORD)
        return;
    if (dialect->has_fullwidth_punctuation &&
        strpbrk(lexeme->folded_name, "!\"%&'()*+,-./:;<=>?@[]^|"))
        scan_reject(scanner->scan, &DENY_FULLWIDTH_PUNCTUATION, token->text, token->length);
    if (dialect->has_optional_semicolons && has_ambiguous_boundary(lexeme->name)) {
        token->text = arena_format(scanner->arena, "[%s]", lexeme->name);
        token->length += 2;
    }
}

static bool is_value(Token token)
{
    return token.kind == TOKEN_STRING || token.kind == TOKEN_PARAMETER;
}

/* Returns `gap`, or a space where a driver could join adjacent tokens: psqlODBC reads an E'' string
 * in DATE'...' and rewrites @@identity, and MariaDB's driver reads a comment in 1--1. */
static const char *get_safe_gap(Token previous, const char *gap, Token token)
{
    if (previous.kind == TOKEN_END)
        return "";
    if (is_value(previous) && is_value(token))
        return " "; /* A newline would continue a string. */
    if (*gap)
        return gap;
    if (token.kind == TOKEN_SYMBOL)
        return token_is_symbol(previous, '-') && *token.text == '-' ? " " : "";
    if (token_is_symbol(previous, '@'))
        return token.kind == TOKEN_WORD ? " " : "";
    return previous.kind != TOKEN_SYMBOL || (*previous.text == '&' && is_value(token)) ? " " : "";
}

static void append_canonical_token(Buffer *canonical_sql, const Lexeme *lexeme)
{
    Token token = lexeme->token;

    if (token.kind == TOKEN_QUOTED)
        quote_append_identifier(canonical_sql, lexeme->name);
    else if (token.kind == TOKEN_WORD)
        buffer_append_string(canonical_sql, lexeme->name);
    else if (token.kind == TOKEN_STRING)
        buffer_append_string(canonical_sql, "''");
    else if (token.kind == TOKEN_SYMBOL && strchr("[`", *token.text))
        buffer_append_byte(canonical_sql, ']'); /* In SQLite, both start a quoted name. */
    else
        buffer_append(canonical_sql, token.text, token.length);
    buffer_append_byte(canonical_sql, ' ');
}

static void add_lexeme(Scanner *scanner, const char *gap, Token token, bool continues_string)
{
    TokenizedSql *scan = scanner->scan;
    Token previous = scan_get_lexeme(scan, scan->lexemes.count - 1)->token;
    Lexeme lexeme = {.token = token,
                     .gap = continues_string ? "\n" : get_safe_gap(previous, gap, token),
                     .canonical_offset = scan->canonical_sql.length};

    if (token.kind == TOKEN_WORD || token.kind == TOKEN_QUOTED)
        read_name(&lexeme, scanner);
    scanner->parenthesis_depth -= scanner->parenthesis_depth > 0 && token_is_symbol(token, ')');
    lexeme.depth = scanner->parenthesis_depth;
    scanner->parenthesis_depth += token_is_symbol(token, '(');
    scanner->bracket_depth -= scanner->bracket_depth > 0 && token_is_symbol(token, ']');
    scanner->bracket_depth += token_is_symbol(token, '[');
    append_canonical_token(&scan->canonical_sql, &lexeme);
    LIST_PUSH(scan->lexemes, lexeme);
}

/* True for GO or a slash that is alone on the last line. */
static bool is_batch_terminator(const Scanner *scanner, const char *gap, Token token)
{
    const TokenizedSql *scan = scanner->scan;
    const char *terminator = scan->dialect->batch_terminator;

    return terminator &&
           (token_is_keyword(token, terminator) || token_is_symbol(token, *terminator)) &&
           strchr(gap, '\n') && !scanner->position[strspn(scanner->position, " \t\r\n")] &&
           !scan_is_symbol(scan, scan->lexemes.count - 1, ",.");
}

bool scan_statement(TokenizedSql *out, Arena *arena, const Dialect *dialect, const char *sql,
                    Error *err)
{
    Scanner scanner = {.scan = out, .arena = arena, .position = sql, .end = sql + strlen(sql)};
    bool is_terminated = false;

    *out = (TokenizedSql){.dialect = dialect};
    for (;;) {
        const char *gap = scanner_read_gap(&scanner);

        if (!gap)
            return error_set(err, ERR_SQL_PARSE_ERROR, "Close it with */.",
                             "`sql` has an unterminated comment");

        bool continues_string = scanner.can_continue_string && *scanner.position == '\'';
        Token token = scanner_read_token(&scanner, gap);

        if (token.kind == TOKEN_UNCLOSED)
            return error_set(
                err, ERR_SQL_PARSE_ERROR,
                "Close it, or pass the value in {param:params}, where it needs no escapes.",
                "`sql` has an unterminated string or quoted identifier");
        if (token_is_symbol(token, ';') || is_batch_terminator(&scanner, gap, token)) {
            is_terminated = out->lexemes.count > 0;
        } else if (token.kind == TOKEN_END || is_terminated) {
            out->second_statement = token;
            return true;
        } else {
            add_lexeme(&scanner, gap, token, continues_string);
        }
    }
}
