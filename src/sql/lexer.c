#include "sql/lexer.h"

#include <sqlite3.h>
#include <string.h>

static const char byte_order_mark[] = "\xEF\xBB\xBF";

/* Returns the byte at `offset` from the position, or NUL past the end. */
static unsigned char peek_byte(const Lexer *lexer, size_t offset)
{
    return (size_t)(lexer->end - lexer->position) > offset ? (unsigned char)lexer->position[offset]
                                                           : 0;
}

static bool is_space(unsigned char c)
{
    return c == ' ' || (c >= '\t' && c <= '\r');
}

static bool is_digit(unsigned char c)
{
    return c >= '0' && c <= '9';
}

static bool is_identifier_byte(unsigned char c)
{
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || is_digit(c) || c == '_' ||
           c == '$' || c >= 0x80;
}

static void skip_while(Lexer *lexer, bool (*matches)(unsigned char))
{
    while (matches(peek_byte(lexer, 0)))
        lexer->position++;
}

/* Moves past the next `byte`. If there is none, moves to the end and returns false. */
static bool skip_past(Lexer *lexer, char byte)
{
    const char *found = memchr(lexer->position, byte, (size_t)(lexer->end - lexer->position));

    lexer->position = found ? found + 1 : lexer->end;
    return found != nullptr;
}

/* Returns false, and leaves `lexer` unchanged, if the comment is unterminated. */
static bool skip_block_comment(Lexer *lexer)
{
    Lexer comment_body = {lexer->position + 2, lexer->end};

    while (skip_past(&comment_body, '*')) {
        if (peek_byte(&comment_body, 0) == '/') {
            lexer->position = comment_body.position + 1;
            return true;
        }
    }
    return false;
}

/* Returns false at an unterminated comment. */
static bool skip_space_and_comments(Lexer *lexer)
{
    for (;;) {
        unsigned char c = peek_byte(lexer, 0);

        if (is_space(c)) {
            lexer->position++;
        } else if (c == '-' && peek_byte(lexer, 1) == '-') {
            skip_past(lexer, '\n');
        } else if (c == '/' && peek_byte(lexer, 1) == '*') {
            if (!skip_block_comment(lexer))
                return false;
        } else if (c == 0xEF && peek_byte(lexer, 2) &&
                   memcmp(lexer->position, byte_order_mark, 3) == 0) {
            lexer->position += 3;
        } else {
            return true;
        }
    }
}

/* A doubled quote is an escaped quote. Returns false if the closing quote is missing. */
static bool scan_quoted(Lexer *lexer)
{
    char quote = *lexer->position;

    do {
        lexer->position++;
        if (!skip_past(lexer, quote))
            return false;
    } while (peek_byte(lexer, 0) == (unsigned char)quote);
    return true;
}

static bool is_digit_or_separator(unsigned char c)
{
    return is_digit(c) || c == '_';
}

/* As in SQLite, identifier bytes that follow a number are part of its token. */
static void scan_number(Lexer *lexer)
{
    skip_while(lexer, is_digit_or_separator);
    if (peek_byte(lexer, 0) == '.') {
        lexer->position++;
        skip_while(lexer, is_digit_or_separator);
    }
    if ((peek_byte(lexer, 0) | 0x20) == 'e' &&
        (peek_byte(lexer, 1) == '+' || peek_byte(lexer, 1) == '-') && is_digit(peek_byte(lexer, 2)))
        lexer->position += 2;
    skip_while(lexer, is_identifier_byte);
}

static bool is_suffix_byte(unsigned char c)
{
    return c != 0 && c != ')' && !is_space(c);
}

/* Includes the Tcl forms `$a::b` and `$a(...)`, whose parentheses may contain a quote or a
 * semicolon. */
static void scan_named_parameter(Lexer *lexer)
{
    bool has_name = false;

    lexer->position++;
    for (;;) {
        if (is_identifier_byte(peek_byte(lexer, 0))) {
            has_name = true;
            lexer->position++;
        } else if (peek_byte(lexer, 0) == ':' && peek_byte(lexer, 1) == ':') {
            lexer->position += 2;
        } else {
            break;
        }
    }
    if (has_name && peek_byte(lexer, 0) == '(') {
        skip_while(lexer, is_suffix_byte);
        lexer->position += peek_byte(lexer, 0) == ')';
    }
}

static TokenKind scan_unquoted(Lexer *lexer)
{
    unsigned char c = peek_byte(lexer, 0);

    if (is_digit(c) || (c == '.' && is_digit(peek_byte(lexer, 1)))) {
        scan_number(lexer);
        return TOKEN_NUMBER;
    }
    if ((c | 0x20) == 'x' && peek_byte(lexer, 1) == '\'') {
        lexer->position += 2;
        return skip_past(lexer, '\'') ? TOKEN_BLOB : TOKEN_UNCLOSED;
    }
    if (is_identifier_byte(c)) {
        skip_while(lexer, is_identifier_byte);
        return TOKEN_WORD;
    }
    lexer->position++;
    return TOKEN_SYMBOL;
}

static TokenKind scan_token(Lexer *lexer)
{
    if (lexer->position == lexer->end)
        return TOKEN_END;
    switch (*lexer->position) {
    case '\'':
        return scan_quoted(lexer) ? TOKEN_STRING : TOKEN_UNCLOSED;
    case '"':
    case '`':
        return scan_quoted(lexer) ? TOKEN_QUOTED : TOKEN_UNCLOSED;
    case '[':
        return skip_past(lexer, ']') ? TOKEN_QUOTED : TOKEN_UNCLOSED;
    case '?':
        lexer->position++;
        skip_while(lexer, is_digit);
        return TOKEN_PARAMETER;
    case '$':
    case '@':
    case ':':
    case '#':
        scan_named_parameter(lexer);
        return TOKEN_PARAMETER;
    default:
        return scan_unquoted(lexer);
    }
}

Lexer lexer_init(const char *sql, size_t length)
{
    return (Lexer){sql, sql + length};
}

Token lexer_next(Lexer *lexer)
{
    bool is_terminated = skip_space_and_comments(lexer);
    Token token = {.kind = TOKEN_UNCLOSED, .text = lexer->position};

    if (is_terminated)
        token.kind = scan_token(lexer);
    else
        lexer->position = lexer->end;
    token.length = (size_t)(lexer->position - token.text);
    return token;
}

bool lexer_accept(Lexer *lexer, const char *keyword)
{
    Lexer lookahead = *lexer;

    if (!token_is_keyword(lexer_next(&lookahead), keyword))
        return false;
    *lexer = lookahead;
    return true;
}

bool lexer_accept_symbol(Lexer *lexer, char symbol)
{
    Lexer lookahead = *lexer;

    if (!token_is_symbol(lexer_next(&lookahead), symbol))
        return false;
    *lexer = lookahead;
    return true;
}

static bool is_word_equal(const char *bytes, size_t length, const char *word)
{
    return length > 0 && (*bytes | 0x20) == (*word | 0x20) && strlen(word) == length &&
           sqlite3_strnicmp(bytes, word, (int)length) == 0;
}

/* Compares a quoted identifier or a string literal with `name`, without allocating. */
static bool is_unquoted_equal(Token token, const char *name)
{
    char quote = token.text[token.length - 1];
    size_t end = token.length - 1, i = 1;

    for (; i < end && *name; i += token.text[i] == quote ? 2 : 1, name++)
        if ((token.text[i] | 0x20) != (*name | 0x20) || sqlite3_strnicmp(token.text + i, name, 1))
            return false;
    return end > 1 && i == end && !*name;
}

Token token_from_word(const char *word)
{
    return (Token){TOKEN_WORD, word, strlen(word)};
}

bool token_is_keyword(Token token, const char *keyword)
{
    return token.kind == TOKEN_WORD && is_word_equal(token.text, token.length, keyword);
}

bool identifier_is_equal(const char *a, const char *b)
{
    return a && b && sqlite3_stricmp(a, b) == 0;
}

bool token_is_symbol(Token token, char symbol)
{
    return token.kind == TOKEN_SYMBOL && *token.text == symbol;
}

bool token_is_identifier(Token token, const char *name)
{
    return token.kind == TOKEN_QUOTED ? is_unquoted_equal(token, name)
                                      : token_is_keyword(token, name);
}

const char *token_get_name(Arena *arena, Token token)
{
    if (token.kind == TOKEN_WORD)
        return arena_copy(arena, token.text, token.length);
    if (token.kind != TOKEN_QUOTED && token.kind != TOKEN_STRING)
        return nullptr;

    char quote = token.text[token.length - 1];
    char *name = arena_allocate(arena, token.length);
    size_t length = 0;

    for (size_t i = 1; i + 1 < token.length; i += token.text[i] == quote ? 2 : 1)
        name[length++] = token.text[i];
    return name;
}

const char *lexer_read_object_name(Lexer *lexer, Arena *arena)
{
    Token name = lexer_next(lexer);

    if (lexer_accept_symbol(lexer, '.'))
        name = lexer_next(lexer);
    return token_get_name(arena, name);
}

bool lexer_has_name(const char *sql, const char *name)
{
    Lexer lexer = lexer_init(sql, strlen(sql));

    for (Token token; (token = lexer_next(&lexer)).kind != TOKEN_END;)
        if (token.kind == TOKEN_STRING ? is_unquoted_equal(token, name)
                                       : token_is_identifier(token, name))
            return true;
    return false;
}

static bool has_token_text(Token token, const char *bytes, size_t length)
{
    return token.length == length && sqlite3_strnicmp(token.text, bytes, (int)length) == 0;
}

/* Consumes one token. Quotes turn a keyword into an identifier, but a function can be called by
 * its quoted name. */
static bool match_next_token(Lexer *sql, Token expected)
{
    Token token = lexer_next(sql);
    if (token.kind != TOKEN_QUOTED)
        return has_token_text(expected, token.text, token.length);

    Lexer lookahead = *sql;
    return has_token_text(expected, token.text + 1, token.length - 2) &&
           lexer_accept_symbol(&lookahead, '(');
}

bool lexer_starts_with(Lexer sql, Lexer phrase)
{
    for (Token expected; (expected = lexer_next(&phrase)).kind != TOKEN_END;)
        if (!match_next_token(&sql, expected))
            return false;
    return true;
}

bool lexer_contains(Lexer sql, Lexer phrase)
{
    Token first = lexer_next(&phrase);
    while (sql.position < sql.end)
        if (match_next_token(&sql, first) && lexer_starts_with(sql, phrase))
            return true;
    return false;
}
