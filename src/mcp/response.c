#include "response.h"

#include "base/string_utils.h"
#include "base/version.h"

#include <string.h>

void response_write_id(Buffer *out, const char *key, const char *json)
{
    if (json)
        json_write_raw(out, key, json, strlen(json));
}

void response_write_server_info(Buffer *out, const char *key)
{
    json_open_object(out, key);
    json_write_string(out, "name", "localdb");
    json_write_string(out, "version", LOCALDB_VERSION);
    json_close_object(out);
}

static Buffer open_envelope(const char *id)
{
    Buffer message = {};

    buffer_append_string(&message, "{\"jsonrpc\":\"2.0\"");
    response_write_id(&message, "id", id);
    return message;
}

/* Clients of earlier revisions reject the members that the stateless revision requires. */
static Buffer open_result(const ResponseTarget *target, const char *type)
{
    Buffer response = open_envelope(target->id);

    json_open_object(&response, "result");
    if (target->revision == REVISION_STATELESS) {
        json_write_string(&response, "resultType", type);
        json_open_object(&response, "_meta");
        response_write_server_info(&response, META_KEY("serverInfo"));
        json_close_object(&response);
    }
    return response;
}

Buffer response_open(const ResponseTarget *target)
{
    return open_result(target, "complete");
}

Buffer response_open_input_required(const ResponseTarget *target)
{
    return open_result(target, "input_required");
}

Buffer response_open_cacheable(const ResponseTarget *target)
{
    Buffer response = response_open(target);

    if (target->revision == REVISION_STATELESS) {
        json_write_integer(&response, "ttlMs", 0);
        json_write_string(&response, "cacheScope", "private");
    }
    return response;
}

void response_send(Buffer *response, const ResponseTarget *target)
{
    buffer_append_string(response, "}}");
    channel_send_response(target->channel, response);
}

void response_send_tool_result(const ResponseTarget *target, JsonSpan reply, bool is_error)
{
    Buffer response = response_open(target);

    json_open_array(&response, "content");
    json_open_object(&response, nullptr);
    json_write_string(&response, "type", "text");
    json_write_string_n(&response, "text", reply.text, reply.length);
    json_close_object(&response);
    json_close_array(&response);
    if (is_error)
        json_write_bool(&response, "isError", true);
    response_send(&response, target);
}

Buffer response_open_error(const ResponseTarget *target, RpcCode code, const char *message)
{
    /* JSON-RPC requires null for an unreadable id. From 2025-11-25, MCP omits it instead. */
    bool requires_id = target->revision != REVISION_NONE && target->revision < REVISION_2025_11_25;
    Buffer response = open_envelope(!target->id && requires_id ? "null" : target->id);

    json_open_object(&response, "error");
    json_write_integer(&response, "code", code);
    json_write_string(&response, "message", message);
    return response;
}

void response_send_error_with_cause(const ResponseTarget *target, RpcCode code, const char *message,
                                    const Error *cause)
{
    Buffer response = response_open_error(target, code, message);

    json_write_error(&response, "data", cause);
    response_send(&response, target);
}

void response_send_error(const ResponseTarget *target, RpcCode code, const char *format, ...)
{
    char message[512];
    va_list arguments;

    va_start(arguments, format);
    string_vformat(message, sizeof message, format, arguments);
    va_end(arguments);
    Buffer response = response_open_error(target, code, message);
    response_send(&response, target);
}

Buffer server_message_open(const char *method, const char *id)
{
    Buffer message = open_envelope(nullptr);

    if (id)
        json_write_string(&message, "id", id);
    json_write_string(&message, "method", method);
    json_open_object(&message, "params");
    return message;
}

void server_message_send(Buffer *message, const ResponseTarget *target)
{
    buffer_append_string(message, "}}");
    channel_send(target->channel, message);
}
