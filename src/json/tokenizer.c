#include "json/tokenizer.h"

#include "base/string_utils.h"

#include <ctype.h>
#include <string.h>

static bool is_digit(char character)
{
    return character >= '0' && character <= '9';
}

static bool is_number_character(char character)
{
    return is_digit(character) || character == '.' || character == '-' || character == '+' ||
           character == 'e' || character == 'E';
}

static bool is_one_of(const char *position, const char *end, const char *characters)
{
    for (; position < end && *characters; characters++)
        if (*position == *characters)
            return true;
    return false;
}

static bool has_prefix(const char *position, const char *end, const char *prefix)
{
    size_t length = strlen(prefix);
    return (size_t)(end - position) >= length && memcmp(position, prefix, length) == 0;
}

/* The find_*_end functions return the address after the construct that starts at `position`, or
 * nullptr if it is not terminated before `end`. */

static const char *find_string_end(const char *position, const char *end)
{
    while ((position = memchr(position + 1, '"', (size_t)(end - position - 1)))) {
        const char *backslashes = position;
        while (backslashes[-1] == '\\') /* The opening quote bounds this loop. */
            backslashes--;
        if ((position - backslashes) % 2 == 0)
            return position + 1;
    }
    return nullptr;
}

static const char *find_block_comment_end(const char *position, const char *end)
{
    for (position += 2; (position = memchr(position, '*', (size_t)(end - position))); position++)
        if (has_prefix(position, end, "*/"))
            return position + 2;
    return nullptr;
}

/* Does not classify numbers and literals: every member lookup in a query result skips its rows. */
static const char *find_container_end(const char *position, const char *end)
{
    size_t depth = 0;

    while (position && position < end) {
        if (*position == '{' || *position == '[')
            depth++;
        else if ((*position == '}' || *position == ']') && --depth == 0)
            return position + 1;
        position = *position == '"' ? find_string_end(position, end) : position + 1;
    }
    return nullptr;
}

static JsonToken make_token(JsonTokenKind kind, const char *start, const char *end)
{
    return (JsonToken){kind, {start, (size_t)(end - start)}};
}

static JsonToken scan_literal(JsonTokenKind kind, const char *literal, const char *start,
                              const char *end)
{
    return has_prefix(start, end, literal) ? make_token(kind, start, start + strlen(literal))
                                           : make_token(JSON_TOKEN_INVALID, start, start + 1);
}

static JsonToken scan_comment(JsonDialect dialect, const char *start, const char *end)
{
    if (dialect != JSON_DIALECT_STRICT && has_prefix(start, end, "/*")) {
        const char *comment_end = find_block_comment_end(start, end);
        return comment_end ? make_token(JSON_TOKEN_COMMENT, start, comment_end)
                           : make_token(JSON_TOKEN_UNTERMINATED_COMMENT, start, start + 2);
    }
    if ((dialect != JSON_DIALECT_STRICT && has_prefix(start, end, "//")) ||
        (dialect == JSON_DIALECT_HASH_COMMENTS && *start == '#')) {
        const char *position = start;
        while (position < end && !is_one_of(position, end, "\r\n"))
            position++;
        return make_token(JSON_TOKEN_COMMENT, start, position);
    }
    return make_token(JSON_TOKEN_INVALID, start, start + 1);
}

static JsonToken scan_token(JsonDialect dialect, const char *start, const char *end)
{
    const char *position = start;

    if (start == end)
        return make_token(JSON_TOKEN_END, start, end);
    switch (*start) {
    case '"':
        position = find_string_end(start, end);
        return position ? make_token(JSON_TOKEN_STRING, start, position)
                        : make_token(JSON_TOKEN_UNTERMINATED_STRING, start, end);
    case ',':
    case ':':
    case '[':
    case ']':
    case '{':
    case '}':
        return make_token((JsonTokenKind)*start, start, start + 1);
    case 't':
        return scan_literal(JSON_TOKEN_TRUE, "true", start, end);
    case 'f':
        return scan_literal(JSON_TOKEN_FALSE, "false", start, end);
    case 'n':
        return scan_literal(JSON_TOKEN_NULL, "null", start, end);
    case '/':
    case '#':
        return scan_comment(dialect, start, end);
    default:
        if (*start != '-' && !is_digit(*start))
            return make_token(JSON_TOKEN_INVALID, start, start + 1);
        while (position < end && is_number_character(*position))
            position++;
        return make_token(JSON_TOKEN_NUMBER, start, position);
    }
}

JsonToken json_next_token(JsonTokenizer *tokenizer)
{
    const char *start = json_skip_whitespace(tokenizer->position, tokenizer->end);
    JsonToken token = scan_token(tokenizer->dialect, start, tokenizer->end);

    tokenizer->position = start + token.span.length;
    return token;
}

static bool is_scalar_delimiter(char character)
{
    return character == ',' || character == ']' || character == '}' || character == ':' ||
           character == ' ' || character == '\n' || character == '\r' || character == '\t' ||
           character == '\0';
}

JsonSpan json_next_value(JsonTokenizer *tokenizer)
{
    const char *end = tokenizer->end;
    const char *start = json_skip_whitespace(tokenizer->position, end);
    const char *position = start;

    if (is_one_of(start, end, "\""))
        position = find_string_end(start, end);
    else if (is_one_of(start, end, "{["))
        position = find_container_end(start, end);
    else /* A malformed scalar such as 12x is one value, so that it is not parsed as 12. */
        while (position < end && !is_scalar_delimiter(*position))
            position++;
    if (!position || position == start)
        return (JsonSpan){};
    tokenizer->position = position;
    return (JsonSpan){start, (size_t)(position - start)};
}

/* The validation functions advance *position, and return a description of the error or nullptr. */

static bool accept_character(const char **position, const char *end, const char *characters)
{
    bool is_match = is_one_of(*position, end, characters);
    *position += is_match;
    return is_match;
}

static bool accept_digits(const char **position, const char *end)
{
    const char *start = *position;

    while (*position < end && is_digit(**position))
        ++*position;
    return *position > start;
}

static const char *validate_number(const char **position, const char *end)
{
    accept_character(position, end, "-");
    bool ok = accept_character(position, end, "0") || accept_digits(position, end);
    if (ok && accept_character(position, end, "."))
        ok = accept_digits(position, end);
    if (ok && accept_character(position, end, "eE")) {
        accept_character(position, end, "+-");
        ok = accept_digits(position, end);
    }
    if (ok && *position == end)
        return nullptr;
    *position += ok; /* Past the first surplus character. */
    return "a malformed number";
}

static const char *validate_escape(const char **position, const char *end)
{
    constexpr ptrdiff_t UNICODE_ESCAPE_LENGTH = sizeof "\\u0000" - 1;

    if (!has_prefix(*position, end, "\\u")) {
        ++*position;
        return accept_character(position, end, "\"\\/bfnrt") ? nullptr : "an invalid escape";
    }
    for (ptrdiff_t i = 2; i < UNICODE_ESCAPE_LENGTH; i++)
        if (i >= end - *position || !isxdigit((unsigned char)(*position)[i]))
            return "an invalid \\u escape";
    if (has_prefix(*position, end, "\\u0000"))
        return "a NUL character";
    *position += UNICODE_ESCAPE_LENGTH;
    return nullptr;
}

static const char *validate_string(const char **position, const char *end)
{
    for (++*position; *position < end;) {
        const char *next = *position;
        while (next < end && (signed char)*next >= 0x20 && *next != '\\') /* Plain ASCII. */
            next++;
        *position = next;
        if (next == end)
            break;
        if (*next == '\\') {
            const char *error = validate_escape(position, end);
            if (error)
                return error;
        } else if ((unsigned char)*next < 0x20) {
            return "an unescaped control character";
        } else {
            size_t size = utf8_get_character_length(next, (size_t)(end - next));
            if (size == 0)
                return "invalid UTF-8";
            *position += size;
        }
    }
    return nullptr;
}

const char *json_find_token_error(const char **position, JsonToken token)
{
    const char *end = token.span.text + token.span.length;

    *position = token.span.text;
    switch (token.kind) {
    case JSON_TOKEN_STRING:
        return validate_string(position, end);
    case JSON_TOKEN_UNTERMINATED_STRING: {
        const char *error = validate_string(position, end);
        return error ? error : "an unterminated string";
    }
    case JSON_TOKEN_NUMBER:
        return validate_number(position, end);
    case JSON_TOKEN_INVALID:
        return (unsigned char)**position < 0x20 ? "a control character" : nullptr;
    default:
        return nullptr;
    }
}
