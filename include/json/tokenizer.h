/* tokenizer.h: splits JSON text into tokens. The parser, the span reader, the editor, the
 * configuration reader and the importer all use it.
 *
 * Tokenizing only finds where each token ends, so it accepts any bytes and never fails.
 * json_find_token_error() checks a token's content. The input need not be NUL-terminated. */
#ifndef JSON_TOKENIZER_H
#define JSON_TOKENIZER_H

#include <stddef.h>

/* A borrowed range of JSON text. */
typedef struct {
    const char *text;
    size_t length;
} JsonSpan;

typedef enum {
    JSON_DIALECT_STRICT,
    JSON_DIALECT_COMMENTS,      /* Adds C's line and block comments. */
    JSON_DIALECT_HASH_COMMENTS, /* Also adds line comments that start with '#'. */
} JsonDialect;

/* A punctuation token's kind equals its character. */
typedef enum {
    JSON_TOKEN_END,                 /* Empty, at the end of the input. */
    JSON_TOKEN_STRING,              /* Includes its quotes. It may span lines. */
    JSON_TOKEN_UNTERMINATED_STRING, /* Extends to the end of the input. */
    JSON_TOKEN_NUMBER,              /* A digit or '-', then any of "0123456789+-.eE". */
    JSON_TOKEN_TRUE,
    JSON_TOKEN_FALSE,
    JSON_TOKEN_NULL,
    JSON_TOKEN_COMMENT,              /* A line comment excludes its line break. */
    JSON_TOKEN_UNTERMINATED_COMMENT, /* Only the two bytes that open the block comment. */
    JSON_TOKEN_INVALID,              /* One byte that starts no token. */
    JSON_TOKEN_COMMA = ',',
    JSON_TOKEN_COLON = ':',
    JSON_TOKEN_OPEN_ARRAY = '[',
    JSON_TOKEN_CLOSE_ARRAY = ']',
    JSON_TOKEN_OPEN_OBJECT = '{',
    JSON_TOKEN_CLOSE_OBJECT = '}',
} JsonTokenKind;

typedef struct {
    JsonTokenKind kind;
    JsonSpan span;
} JsonToken;

/* Borrows its input. Copy it to look ahead. */
typedef struct {
    const char *position;
    const char *end;
    JsonDialect dialect;
} JsonTokenizer;

/* `json` may be nullptr if `length` is 0. */
static inline JsonTokenizer json_tokenizer_init(const char *json, size_t length,
                                                JsonDialect dialect)
{
    const char *start = length > 0 ? json : "";
    return (JsonTokenizer){start, start + length, dialect};
}

/* Returns the first byte from `position` that is not JSON whitespace, or `end`. */
static inline const char *json_skip_whitespace(const char *position, const char *end)
{
    while (position < end &&
           (*position == ' ' || *position == '\n' || *position == '\r' || *position == '\t'))
        position++;
    return position;
}

/* Skips whitespace and returns the next token. */
JsonToken json_next_token(JsonTokenizer *tokenizer);

/* Skips whitespace and returns the next value, with all that is nested in it, by matching only
 * quotes and brackets. The input must have no comments. Returns an empty span, and does not
 * advance, if there is no value or the input ends inside it. */
JsonSpan json_next_value(JsonTokenizer *tokenizer);

/* Returns nullptr if `token` has no lexical error. Otherwise returns a static noun phrase, such as
 * "an invalid escape", and sets *position to where the error was detected. An escaped NUL is an
 * error, since cJSON would truncate the string there. An invalid token is an error only if it is a
 * control character; the parser rejects the others. */
const char *json_find_token_error(const char **position, JsonToken token);

#endif
