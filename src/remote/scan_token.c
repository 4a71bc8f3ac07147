/* scan_token.c: reads one token, and normalizes it for sending.
 *
 * psqlODBC does not recognize a dollar tag that contains `_` or a lower-case e'', and stops
 * processing backslash escapes at the first doubled quote. Every string is therefore sent in the
 * form that all lexers agree on: in ordinary quotes, with each inner quote doubled. */
#include "scanner.h"

#include "base/string_utils.h"
#include "sql/quote.h"

#include <sqlite3.h>
#include <string.h>

#define DIGITS "0123456789"

static const DenyRule DENY_ODBC_ESCAPE = {
    "is part of an ODBC escape sequence, which the driver would rewrite",
    "Use the engine's native syntax, such as CAST('2024-01-31' AS DATE)."};
static const DenyRule DENY_INVALID_CHAR = {"is not valid outside quotes in this engine's dialect",
                                           "Remove it, or use this engine's identifier quotes."};
static const DenyRule DENY_CONTROL_CHAR = {"is not allowed outside quotes", "Remove it."};
static const DenyRule DENY_NUMBER_SUFFIX = {
    "is a number directly followed by a word, which is ambiguous",
    "Put a space after the number, or quote the entire identifier."};
static const DenyRule DENY_UNICODE_ESCAPED_NAME = {
    "starts a Unicode-escaped identifier, which cannot be validated",
    "Write the identifier in double quotes, without escapes."};
static const DenyRule DENY_DOLLAR_NAME = {
    "would be parsed by the driver as the start of a dollar-quoted string",
    "Put the name in double quotes."};

static bool is_one_of(char c, const char *set)
{
    return c && strchr(set, c);
}

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

/* Every byte of a non-ASCII character counts as a letter, unless the character is whitespace. */
static bool is_letter(const char *position)
{
    return ((*position | 0x20) >= 'a' && (*position | 0x20) <= 'z') || *position == '_' ||
           ((unsigned char)*position >= 0x80 && !scanner_get_whitespace_length(position));
}

static const char *skip_name(const char *position, const char *extra_chars)
{
    while (is_letter(position) || is_digit(*position) || is_one_of(*position, extra_chars))
        position++;
    return position;
}

static Token consume_token(Scanner *scanner, TokenKind kind, const char *end)
{
    Token token = {kind, scanner->position, (size_t)(end - scanner->position)};

    scanner->position = end;
    return token;
}

/* Reads a string without escapes, from `body` to the first `terminator`. */
static Token read_raw_string(Scanner *scanner, const char *body, const char *terminator)
{
    size_t terminator_length = strlen(terminator);
    const char *end = body;
    Buffer literal = {};

    while (*end && (*end != *terminator || strncmp(end, terminator, terminator_length) != 0))
        end++;
    if (!*end)
        return consume_token(scanner, TOKEN_UNCLOSED, end);
    if ((*scanner->position | 0x20) == 'n')
        buffer_append_byte(&literal, 'N');
    quote_append(&literal, '\'', arena_copy(scanner->arena, body, (size_t)(end - body)));
    scanner->position = end + terminator_length;

    Token token = {TOKEN_STRING, arena_copy(scanner->arena, literal.data, literal.length),
                   literal.length};

    buffer_free(&literal);
    return token;
}

static Token read_q_string(Scanner *scanner, const char *delimiter)
{
    static const char pairs[] = "[]{}()<>";

    if (!*delimiter)
        return consume_token(scanner, TOKEN_UNCLOSED, delimiter);

    size_t length = utf8_get_character_length(delimiter, (size_t)(scanner->end - delimiter));
    const char *terminator =
        is_one_of(*delimiter, "[{(<") ? strchr(pairs, *delimiter) + 1 : delimiter;

    return read_raw_string(scanner, delimiter + length,
                           arena_format(scanner->arena, "%.*s'", (int)length, terminator));
}

static Token read_quoted(Scanner *scanner, TokenKind kind, const char *opening_quote,
                         bool has_escapes)
{
    const char *terminator = *opening_quote == '[' ? "]" : opening_quote;

    for (const char *position = opening_quote + 1; *position; position++) {
        if (position[1] && ((*position == *terminator && position[1] == *terminator) ||
                            (has_escapes && *position == '\\')))
            position++;
        else if (*position == *terminator)
            return consume_token(scanner, kind, position + 1);
    }
    return consume_token(scanner, TOKEN_UNCLOSED, scanner->end);
}

static Token normalize_escaped_quotes(Arena *arena, Token string)
{
    char *copy = arena_copy(arena, string.text, string.length);
    char quote = copy[string.length - 1];

    for (char *position = strchr(copy, '\\'); position; position = strchr(position + 2, '\\'))
        if (position[1] == quote)
            *position = quote;
    string.text = copy;
    return string;
}

static Token read_string(Scanner *scanner, const char *opening_quote, bool continues_string)
{
    const Dialect *dialect = scanner->scan->dialect;
    bool has_prefix = opening_quote > scanner->position;

    if (has_prefix && dialect->has_q_quotes && (opening_quote[-1] | 0x20) == 'q')
        return read_q_string(scanner, opening_quote + 1);
    if (!continues_string)
        scanner->string_has_escapes =
            dialect->has_backslash_escapes || (*scanner->position | 0x20) == 'e';

    Token string = read_quoted(scanner, TOKEN_STRING, opening_quote, scanner->string_has_escapes);

    scanner->can_continue_string = dialect->has_string_continuation;
    return scanner->string_has_escapes && string.kind == TOKEN_STRING
               ? normalize_escaped_quotes(scanner->arena, string)
               : string;
}

/* Returns the opening quote of the string at `position`, after any prefix; or nullptr. */
static const char *find_opening_quote(const Dialect *dialect, const char *position)
{
    const char *prefixes = dialect->string_prefixes;

    if (is_one_of(*position, dialect->string_quotes))
        return position;
    for (Token prefix;
         (prefix = scan_read_list_item(&prefixes, (char)(*position | 0x20))).length > 0;)
        if (sqlite3_strnicmp(position, prefix.text, (int)prefix.length) == 0 &&
            position[prefix.length] == '\'')
            return position + prefix.length;
    return nullptr;
}

static Token read_word(Scanner *scanner, const char *suffix)
{
    const Dialect *dialect = scanner->scan->dialect;
    Token word = consume_token(scanner, TOKEN_WORD, skip_name(suffix, dialect->name_chars));

    if (dialect->has_dollar_quotes && token_is_keyword(word, "U") &&
        strncmp(scanner->position, "&\"", 2) == 0)
        scan_reject(scanner->scan, &DENY_UNICODE_ESCAPED_NAME, word.text, 3);
    if (dialect->has_dollar_quotes && word.text[strspn(word.text, "_")] == '$')
        scan_reject(scanner->scan, &DENY_DOLLAR_NAME, word.text, word.length);
    return word;
}

static const char *skip_digits(const char *position)
{
    while (is_digit(*position) || (*position == '_' && is_digit(position[1])))
        position++;
    return position;
}

static const char *skip_number(const char *position)
{
    if (position[0] == '0' && (position[1] | 0x20) == 'x')
        return position + 2 + strspn(position + 2, DIGITS "abcdefABCDEF");
    if (position[0] == '0' && is_one_of(position[1], "bBoO") && is_digit(position[2]))
        return skip_digits(position + 2);
    position = skip_digits(position);
    if (*position == '.')
        position = skip_digits(position + 1);
    if ((*position | 0x20) == 'e' && is_digit(position[1 + is_one_of(position[1], "+-")]))
        position = skip_digits(position + 2);
    return position +
           (is_one_of(*position, "fFdD") && !is_letter(position + 1)); /* Oracle's 1.5f */
}

/* Engines disagree on how to tokenize `1e1into` or `0xDELETE`, so such input is rejected. */
static Token read_number(Scanner *scanner)
{
    const Dialect *dialect = scanner->scan->dialect;
    const char *end = skip_number(scanner->position);
    const char *after_digits = scanner->position + strspn(scanner->position, DIGITS);
    bool has_exponent = (*after_digits | 0x20) == 'e' && end > after_digits;

    if (dialect->allows_leading_digit && !has_exponent &&
        (is_letter(after_digits) || *after_digits == '$'))
        return read_word(scanner, after_digits);

    Token number = consume_token(scanner, TOKEN_NUMBER, skip_name(end, dialect->name_chars));

    if (scanner->position > end)
        scan_reject(scanner->scan, &DENY_NUMBER_SUFFIX, number.text, number.length);
    return number;
}

/* A colon also occurs in x::int, a[1:n], a[:n] and JSON_OBJECT('key':value). */
static bool is_named_placeholder(const Scanner *scanner, const char *gap)
{
    const TokenizedSql *scan = scanner->scan;
    size_t last_index = scan->lexemes.count - 1;
    TokenKind kind = scan_get_lexeme(scan, last_index)->token.kind;

    if (kind == TOKEN_STRING || kind == TOKEN_QUOTED ||
        (!*gap && scan_is_symbol(scan, last_index, ":")))
        return false;
    if (scan_is_symbol(scan, last_index, "["))
        return token_is_keyword(scan_get_lexeme(scan, last_index - 1)->token, "ARRAY") ||
               scan_is_symbol(scan, last_index - 1, "[,");
    if (kind == TOKEN_SYMBOL && !scan_is_symbol(scan, last_index, ")]"))
        return true;
    return *gap && scanner->bracket_depth == 0;
}

static Token read_symbol_or_placeholder(Scanner *scanner, const char *gap)
{
    const Dialect *dialect = scanner->scan->dialect;
    const char *position = scanner->position;
    bool is_dollar = *position == '$' && dialect->has_dollar_quotes;
    const char *name_end =
        is_dollar || *position == ':' ? skip_name(position + 1, "") : position + 1;

    if (*position == '?' || (is_dollar && is_digit(position[1])))
        return consume_token(scanner, TOKEN_PARAMETER, position + 1 + strspn(position + 1, DIGITS));
    if (is_dollar && *name_end == '$')
        return read_raw_string(
            scanner, name_end + 1,
            arena_copy(scanner->arena, position, (size_t)(name_end + 1 - position)));
    if (*position == ':' && name_end > position + 1 && is_named_placeholder(scanner, gap))
        return consume_token(scanner, TOKEN_PARAMETER, name_end);
    if (is_one_of(*position, "{}"))
        scan_reject(scanner->scan, &DENY_ODBC_ESCAPE, position, 1);
    if (is_one_of(*position, dialect->invalid_chars))
        scan_reject(scanner->scan, &DENY_INVALID_CHAR, position, 1);
    if (*position < ' ' || *position == 0x7F)
        scan_reject(scanner->scan, &DENY_CONTROL_CHAR, "a control character",
                    strlen("a control character"));
    return consume_token(scanner, TOKEN_SYMBOL, position + 1);
}

/* In MySQL's t.1st, the dot is not a decimal point and 1st is not a number. */
static bool is_in_dotted_name(const Scanner *scanner, const char *gap)
{
    const TokenizedSql *scan = scanner->scan;
    size_t last_index = scan->lexemes.count - 1;

    if (!scan->dialect->allows_leading_digit || *gap)
        return false;
    return *scanner->position == '.' ? scan_get_lexeme(scan, last_index)->token.kind == TOKEN_WORD
                                     : scan_is_symbol(scan, last_index, ".");
}

Token scanner_read_token(Scanner *scanner, const char *gap)
{
    const Dialect *dialect = scanner->scan->dialect;
    const char *position = scanner->position;
    const char *opening_quote = find_opening_quote(dialect, position);
    const char *last_prefix_char = position + (position[0] == '@' && position[1] == '@');
    bool continues_string = scanner->can_continue_string && *position == '\'';

    scanner->can_continue_string = false;
    if (!*position)
        return consume_token(scanner, TOKEN_END, position);
    if (opening_quote)
        return read_string(scanner, opening_quote, continues_string);
    if (is_one_of(*position, dialect->name_quotes))
        return read_quoted(scanner, TOKEN_QUOTED, position, false);
    if (is_digit(position[*position == '.']) && !is_in_dotted_name(scanner, gap))
        return read_number(scanner);
    if (is_letter(position) || is_digit(*position))
        return read_word(scanner, position);
    if (is_one_of(*position, dialect->name_start_chars) &&
        (is_letter(last_prefix_char + 1) || is_digit(last_prefix_char[1]) || *position != '@'))
        return read_word(scanner, last_prefix_char + 1);
    return read_symbol_or_placeholder(scanner, gap);
}
