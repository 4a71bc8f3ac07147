#include "message.h"

#include "mcp/session.h"

#include <string.h>

static JsonSpan serialize_value(Message *message, const cJSON *value)
{
    Buffer json = {};

    json_write_tree(&json, nullptr, value);
    JsonSpan copy = {arena_copy(&message->arena, json.data, json.length), json.length};
    buffer_free(&json);
    return copy;
}

const char *message_serialize_id(Message *message, const cJSON *value)
{
    return cJSON_IsString(value) || cJSON_IsNumber(value) ? serialize_value(message, value).text
                                                          : nullptr;
}

/* Parses `json` with its arguments replaced by null. They make up most of a large message, and are
 * written by a model, so a syntax error in them must be reported as a tool error that the model
 * sees. */
static bool parse_envelope(Message *message, JsonSpan json, Error *err)
{
    JsonSpan arguments = json_span_get_member(json_span_get_member(json, "params"), "arguments");
    Buffer envelope = {};

    if (!json_span_starts_with(arguments, '{'))
        return json_parse(&message->tree, json.text, json.length, err);
    size_t start = (size_t)(arguments.text - json.text);
    size_t end = start + arguments.length;
    buffer_append(&envelope, json.text, start);
    buffer_append_string(&envelope, "null");
    buffer_append(&envelope, json.text + end, json.length - end);
    bool ok = json_parse(&message->tree, envelope.data, envelope.length, err);
    buffer_free(&envelope);
    message->arguments = arguments;
    return ok;
}

static cJSON *parse_or_null(JsonSpan json)
{
    cJSON *tree = nullptr;
    Error ignored;

    (void)json_parse(&tree, json.text, json.length, &ignored); /* Leaves `tree` null. */
    return tree;
}

/* Many clients write the id last. Members that end at the final brace belong to the envelope. */
static cJSON *parse_trailing_members(JsonSpan json)
{
    char tail[MCP_MESSAGE_TAIL_BYTES];
    size_t length = MIN_OF(json.length, sizeof tail);
    cJSON *members = nullptr;

    memcpy(tail, json.text + json.length - length, length);
    for (size_t i = 0; i < length && !members; i++) {
        if (tail[i] != ',')
            continue;
        tail[i] = '{';
        members = parse_or_null((JsonSpan){tail + i, length - i});
    }
    return members;
}

/* Without the id, the client could not match the error to its request, and would keep waiting. */
static void recover_id_and_method(Message *message, JsonSpan json)
{
    JsonSpan head = {json.text, MIN_OF(json.length, MCP_MAX_MESSAGE_BYTES)};
    cJSON *id = parse_or_null(json_span_get_member(head, "id"));
    cJSON *method = parse_or_null(json_span_get_member(head, "method"));
    cJSON *trailing = parse_trailing_members(json);

    message->method =
        arena_copy_string(&message->arena, method ? cJSON_GetStringValue(method)
                                                  : json_get_string(trailing, "method"));
    if (message->method)
        message->id = message_serialize_id(message, id ? id : json_get_member(trailing, "id"));
    cJSON_Delete(id);
    cJSON_Delete(method);
    cJSON_Delete(trailing);
}

static bool check_size(JsonSpan json, Error *err)
{
    return json.length <= MCP_MAX_MESSAGE_BYTES ||
           error_set(err, ERR_LIMIT_EXCEEDED, "Split the work over several calls.",
                     "the message exceeds the limit of %zu MB", MCP_MAX_MESSAGE_BYTES >> 20);
}

bool message_parse(Message *out, JsonSpan json, Error *err)
{
    *out = (Message){};
    if (!check_size(json, err) || !parse_envelope(out, json, err)) {
        recover_id_and_method(out, json);
        return false;
    }
    out->id = message_serialize_id(out, json_get_member(out->tree, "id"));
    out->method = json_get_string(out->tree, "method");
    out->params = json_get_member(out->tree, "params");

    /* The arguments are still in the tree if they are not an object, or if their key contains
     * escapes. */
    const cJSON *arguments = json_get_member(out->params, "arguments");
    if (arguments)
        out->arguments = serialize_value(out, arguments);
    return true;
}

void message_free(Message *message)
{
    cJSON_Delete(message->tree);
    arena_free(&message->arena);
}
