#include "planner/tool_client.h"

#include "json/reader.h"

#include <string.h>

static bool build_arguments(cJSON **out, const ToolClient *client, const char *members, Error *err)
{
    Buffer json = {};

    json_open_object(&json, nullptr);
    buffer_append_string(&json, members);
    if (client->database)
        json_write_string(&json, "database", client->database);
    if (client->branch)
        json_write_string(&json, "branch", client->branch);
    json_close_object(&json);
    bool ok = json_parse(out, json.data, json.length, err);
    buffer_free(&json);
    return ok;
}

CallResult tool_client_call_with_result(JsonSpan *reply, Arena *arena, const ToolClient *client,
                                        const char *tool, const char *members)
{
    cJSON *arguments = nullptr;
    Buffer json = {};
    Call call = client->call;
    CallResult result = {};

    *reply = (JsonSpan){};
    if (!build_arguments(&arguments, client, members, &result.error))
        return result;
    call.tool = tool;
    call.arguments = arguments;
    result = client->send(&json, client, &call);
    *reply = (JsonSpan){arena_copy(arena, buffer_get_string(&json), json.length), json.length};
    buffer_free(&json);
    cJSON_Delete(arguments);
    return result;
}

bool tool_client_call(JsonSpan *reply, Arena *arena, const ToolClient *client, const char *tool,
                      const char *members, Error *err)
{
    CallResult result = tool_client_call_with_result(reply, arena, client, tool, members);

    if (result.error.code != ERR_NONE)
        *err = result.error;
    return result.error.code == ERR_NONE;
}

bool tool_client_uses_server(Arena *arena, const ToolClient *client)
{
    ToolClient main_branch_client = *client;
    JsonSpan reply;

    main_branch_client.branch = nullptr;
    /* An error response has no `databases`; the next call reports the error. */
    (void)tool_client_call(&reply, arena, &main_branch_client, "list_databases", "", &(Error){});
    JsonSpan type = json_span_get_member(
        json_span_get_first_element(json_span_get_member(reply, "databases")), "type");
    return type.length > 0 && !json_span_equals_string(type, engine_names[ENGINE_SQLITE]);
}

bool tool_client_query(JsonSpan *rows, Arena *arena, const ToolClient *client, const char *sql,
                       const char *params, Error *err)
{
    Buffer members = {};
    JsonSpan reply;

    json_write_string(&members, "sql", sql);
    if (params)
        json_write_raw(&members, "params", params, strlen(params));
    bool ok = tool_client_call(&reply, arena, client, "query", buffer_get_string(&members), err);
    *rows = json_span_get_member(reply, "rows");
    buffer_free(&members);
    return ok;
}
