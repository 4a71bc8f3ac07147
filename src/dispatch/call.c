#include "dispatch/call.h"

#include "json/reader.h"

#include <string.h>

bool call_is_approval_argument(const char *name)
{
    return strcmp(name, "confirmDestructive") == 0 || strcmp(name, "previewId") == 0;
}

cJSON *call_resolve_arguments(const cJSON *arguments, JsonSpan reply)
{
    Arena arena = {};
    cJSON *copy = arguments ? cJSON_Duplicate(arguments, true) : cJSON_CreateObject();
    size_t length;

    FOR_EACH_MEMBER (key, value, json_span_get_member(reply, "resolvedArguments")) {
        const char *name = json_span_decode_string(&length, &arena, key);
        cJSON_DeleteItemFromObjectCaseSensitive(copy, name);
        cJSON_AddStringToObject(copy, name, json_span_decode_string(&length, &arena, value));
    }
    arena_free(&arena);
    return copy;
}

JsonSpan call_get_agent_reply(JsonSpan reply)
{
    JsonSpan agent_reply = json_span_get_member(reply, CALL_AGENT_REPLY_KEY);
    return agent_reply.length > 0 ? agent_reply : reply;
}

CallResult call_fail(Buffer *reply, const Error *err)
{
    json_write_error_response(reply, err);
    return (CallResult){.error = *err};
}
