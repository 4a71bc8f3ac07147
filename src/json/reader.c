#include "json/reader.h"

#include <stdlib.h>
#include <string.h>

static bool is_literal(JsonSpan span, const char *literal)
{
    return json_span_equals(span, (JsonSpan){literal, strlen(literal)});
}

JsonSpan json_span_from_buffer(const Buffer *json)
{
    return (JsonSpan){json->data, json->length};
}

/* Consumes a punctuation token that is `opener` or `separator`, and the value after it. */
static bool read_value_after(JsonSpan *value, JsonSpan *remaining, JsonTokenKind opener,
                             JsonTokenKind separator)
{
    JsonTokenizer tokenizer =
        json_tokenizer_init(remaining->text, remaining->length, JSON_DIALECT_STRICT);
    JsonTokenKind kind = json_next_token(&tokenizer).kind;
    JsonSpan next =
        kind == opener || kind == separator ? json_next_value(&tokenizer) : (JsonSpan){};

    if (next.length == 0)
        return false;
    *value = next;
    *remaining = (JsonSpan){tokenizer.position, (size_t)(tokenizer.end - tokenizer.position)};
    return true;
}

bool json_span_next_element(JsonSpan *value, JsonSpan *remaining)
{
    return read_value_after(value, remaining, JSON_TOKEN_OPEN_ARRAY, JSON_TOKEN_COMMA);
}

bool json_span_next_member(JsonSpan *key, JsonSpan *value, JsonSpan *remaining)
{
    return read_value_after(key, remaining, JSON_TOKEN_OPEN_OBJECT, JSON_TOKEN_COMMA) &&
           read_value_after(value, remaining, JSON_TOKEN_COLON, JSON_TOKEN_COLON);
}

JsonSpan json_span_get_member(JsonSpan object, const char *key)
{
    FOR_EACH_MEMBER (name, value, object)
        if (json_span_equals_string(name, key))
            return value;
    return (JsonSpan){};
}

JsonSpan json_span_get_first_element(JsonSpan array)
{
    JsonSpan first;
    return json_span_next_element(&first, &array) ? first : (JsonSpan){};
}

long long json_span_get_integer(JsonSpan object, const char *key)
{
    JsonSpan member = json_span_get_member(object, key);
    return member.length ? strtoll(member.text, nullptr, 10) : 0;
}

bool json_span_is_member_true(JsonSpan object, const char *key)
{
    return is_literal(json_span_get_member(object, key), "true");
}

JsonSpan json_span_trim(JsonSpan span)
{
    if (span.length == 0)
        return span;
    const char *start = json_skip_whitespace(span.text, span.text + span.length);
    return (JsonSpan){start, span.length - (size_t)(start - span.text)};
}

bool json_span_starts_with(JsonSpan span, char character)
{
    span = json_span_trim(span);
    return span.length > 0 && span.text[0] == character;
}

bool json_span_equals(JsonSpan a, JsonSpan b)
{
    return a.length == b.length && (a.length == 0 || memcmp(a.text, b.text, a.length) == 0);
}

bool json_span_equals_string(JsonSpan span, const char *string)
{
    return span.length >= 2 && span.text[0] == '"' &&
           is_literal((JsonSpan){span.text + 1, span.length - 2}, string);
}

bool json_span_is_blank(JsonSpan span)
{
    static const char *const blank_literals[] = {"", "null", "false", "\"\"", "[]", "{}"};

    for (size_t i = 0; i < COUNT_OF(blank_literals); i++)
        if (is_literal(span, blank_literals[i]))
            return true;
    return false;
}

const char *json_span_decode_string(size_t *length, Arena *arena, JsonSpan literal)
{
    static const char escape_letters[] = "btnfr", control_characters[] = "\b\t\n\f\r";
    const char *closing_quote = literal.text + literal.length - 1;
    char *decoded = arena_allocate(arena, literal.length), *output = decoded;

    for (const char *input = literal.text + 1; input < closing_quote; input++) {
        if (*input != '\\') {
            *output++ = *input;
        } else if (*++input == 'u') {
            *output++ = (char)strtol((char[]){input[3], input[4], '\0'}, nullptr, 16);
            input += 4;
        } else {
            const char *letter = strchr(escape_letters, *input);
            *output++ = letter ? control_characters[letter - escape_letters] : *input;
        }
    }
    *length = (size_t)(output - decoded);
    return decoded;
}

const char *json_span_decode_member(Arena *arena, JsonSpan object, const char *key)
{
    JsonSpan member = json_span_get_member(object, key);
    return json_span_starts_with(member, '"') ? json_span_decode_string(&(size_t){}, arena, member)
                                              : nullptr;
}
