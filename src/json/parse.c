/* cJSON checks the grammar and builds the tree. A tokenizer pass before it rejects the lexical
 * errors that cJSON accepts, and records each number literal. A tree walk after it rejects
 * duplicate keys and stores each literal in its node's `valuestring`, which cJSON frees but does
 * not use for numbers. */
#include "json/json.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    const char *start;
    const char *end;
    LIST(JsonSpan) number_literals; /* In document order. */
    size_t next_number_index;
    StringVector sorted_keys; /* Reused for each object. */
} JsonParser;

static bool report_syntax_error(const JsonParser *parser, const char *position,
                                const char *description, Error *err)
{
    return error_set(err, ERR_BAD_ARGUMENT,
                     "Send valid JSON in UTF-8. Pass a string with NULs or invalid UTF-8 as "
                     "{\"textHex\":\"...\"} in params.",
                     "the JSON has %s at byte %zu", description,
                     (size_t)(position - parser->start));
}

static bool validate_tokens(JsonParser *parser, Error *err)
{
    JsonTokenizer tokenizer = {parser->start, parser->end, JSON_DIALECT_STRICT};
    long depth = 0;
    long value_count = 0;

    for (;;) {
        JsonToken token = json_next_token(&tokenizer);
        switch (token.kind) {
        case JSON_TOKEN_END:
            return true;
        case JSON_TOKEN_COLON:
            break;
        case JSON_TOKEN_CLOSE_ARRAY:
        case JSON_TOKEN_CLOSE_OBJECT:
            depth--;
            break;
        case JSON_TOKEN_OPEN_ARRAY:
        case JSON_TOKEN_OPEN_OBJECT:
            if (++depth > JSON_MAX_DEPTH)
                return error_set(err, ERR_LIMIT_EXCEEDED, "Send deeply nested data as a string.",
                                 "the JSON exceeds the nesting limit of %d", JSON_MAX_DEPTH);
            [[fallthrough]];
        case JSON_TOKEN_COMMA:
            if (++value_count > JSON_MAX_VALUES)
                return error_set(err, ERR_LIMIT_EXCEEDED, "Split the data over several calls.",
                                 "the JSON has more than %d values", JSON_MAX_VALUES);
            break;
        case JSON_TOKEN_NUMBER:
            LIST_PUSH(parser->number_literals, token.span);
            [[fallthrough]];
        default:
            const char *position;
            const char *description = json_find_token_error(&position, token);
            if (description)
                return report_syntax_error(parser, position, description, err);
        }
    }
}

static int compare_keys(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static bool check_unique_keys(JsonParser *parser, const cJSON *object, Error *err)
{
    StringVector *keys = &parser->sorted_keys;
    const cJSON *member;

    keys->count = 0;
    cJSON_ArrayForEach (member, object)
        LIST_PUSH(*keys, member->string);
    if (keys->count > 1)
        qsort(keys->items, keys->count, sizeof *keys->items, compare_keys);
    for (size_t i = 1; i < keys->count; i++)
        if (strcmp(keys->items[i - 1], keys->items[i]) == 0)
            return error_set(err, ERR_BAD_ARGUMENT, "Remove the duplicate key.",
                             "the JSON has a duplicate key '%s'", keys->items[i]);
    return true;
}

static bool postprocess_node(JsonParser *parser, cJSON *node, Error *err)
{
    if (cJSON_IsNumber(node) && parser->next_number_index < parser->number_literals.count) {
        JsonSpan literal = parser->number_literals.items[parser->next_number_index++];
        node->valuestring =
            memcpy(memory_allocate(literal.length + 1), literal.text, literal.length);
    }
    for (cJSON *child = node->child; child; child = child->next)
        if (!postprocess_node(parser, child, err))
            return false;
    return !cJSON_IsObject(node) || check_unique_keys(parser, node, err);
}

static bool build_tree(cJSON **out, JsonParser *parser, Error *err)
{
    const char *position = parser->start;

    errno = 0;
    *out = cJSON_ParseWithLengthOpts(parser->start, (size_t)(parser->end - parser->start),
                                     &position, false);
    if (!*out && errno == ENOMEM) /* cJSON reports this like a syntax error. */
        exit_out_of_memory();
    if (!*out)
        return report_syntax_error(parser, position, "a syntax error", err);
    position = json_skip_whitespace(position, parser->end);
    if (position < parser->end)
        return report_syntax_error(parser, position, "trailing content", err);
    return postprocess_node(parser, *out, err);
}

bool json_parse(cJSON **out, const char *json, size_t length, Error *err)
{
    const char *start = length > 0 ? json : "";
    JsonParser parser = {.start = start, .end = start + length};

    *out = nullptr;
    bool ok = validate_tokens(&parser, err) && build_tree(out, &parser, err);
    if (!ok) {
        cJSON_Delete(*out);
        *out = nullptr;
    }
    free(parser.number_literals.items);
    free(parser.sorted_keys.items);
    return ok;
}

const char *json_get_number_literal(const cJSON *number)
{
    return number->valuestring;
}

const cJSON *json_get_member(const cJSON *object, const char *key)
{
    const cJSON *member = cJSON_GetObjectItemCaseSensitive(object, key);
    return cJSON_IsNull(member) ? nullptr : member;
}

const char *json_get_string(const cJSON *object, const char *key)
{
    return cJSON_GetStringValue(json_get_member(object, key));
}
