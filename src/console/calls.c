/* calls.c: tool calls on behalf of the page. */
#include "calls.h"

#include "context.h"
#include "dispatch/approval_prompt.h"
#include "handlers.h"
#include "tools/tool.h"
#include "json/reader.h"

void console_write_request(Buffer *out, const Call *call)
{
    constexpr size_t COLUMN_COUNT = 80;
    Printer printer = {.stream = STREAM_NONE, .column_count = COLUMN_COUNT};

    approval_prompt_write_request(&printer, call);
    json_write_string(out, "request", buffer_get_string(&printer.pending));
    buffer_free(&printer.pending);
}

void console_add_request(Buffer *reply, const WorkerJob *job, const CallResult *result)
{
    cJSON *arguments = nullptr;
    Call call = job->call;

    if (!result->requires_prompt && result->error.code != ERR_IMPACT_CHANGED)
        return;
    /* The worker has parsed the same text. */
    (void)json_parse(&arguments, job->arguments.text, job->arguments.length, &(Error){});
    call.arguments = arguments;
    reply->length--; /* Reopens the object. */
    console_write_request(reply, &call);
    json_close_object(reply);
    cJSON_Delete(arguments);
}

/* A write is not cancelled when the client disconnects. */
static CallResult run_job(Buffer *reply, const CallContext *context, Call call, JsonSpan arguments)
{
    const Tool *tool = tool_find(call.tool);
    bool is_cancellable = tool && !tool_modifies_database(tool);

    call.origin = ORIGIN_CONSOLE;
    call.can_prompt = true;
    WorkerJob job = {.call = call, .arguments = arguments, .max_seconds = context->max_seconds};
    CallResult result =
        pool_run(reply, context->pool, job, is_cancellable ? context->cancel_stream : STREAM_NONE);
    console_add_request(reply, &job, &result);
    return result;
}

static CallResult send_call(Buffer *reply, const ToolClient *client, const Call *call)
{
    Buffer arguments = {};

    json_write_tree(&arguments, nullptr, call->arguments);
    CallResult result = run_job(reply, client->context, *call, json_span_from_buffer(&arguments));
    buffer_free(&arguments);
    return result;
}

ToolClient console_create_tool_client(CallContext *context, const char *database,
                                      const char *branch)
{
    return (ToolClient){.database = database,
                        .branch = branch,
                        .call.client = CONSOLE_CLIENT,
                        .send = send_call,
                        .context = context};
}

bool console_list_databases(const ListedDatabase **out, Arena *arena, Pool *pool, Error *err)
{
    CallContext context = {.pool = pool, .cancel_stream = STREAM_NONE};
    ToolClient client = console_create_tool_client(&context, nullptr, nullptr);
    LIST(ListedDatabase) databases = {};
    JsonSpan reply;

    client.call.is_browsing = true;
    bool ok = tool_client_call(&reply, arena, &client, "list_databases", "", err);
    if (ok)
        FOR_EACH_ELEMENT (entry, json_span_get_member(reply, "databases"))
            LIST_PUSH(databases, (ListedDatabase){json_span_decode_member(arena, entry, "name"),
                                                  json_span_decode_member(arena, entry, "path")});
    LIST_PUSH(databases, (ListedDatabase){});
    *out = arena_move_array(arena, databases.items, databases.count * sizeof *databases.items);
    return ok;
}

bool console_call_tool(HttpExchange *exchange, Error *err)
{
    const Console *console = exchange->context;

    if (!exchange->wildcard[0])
        return error_set(err, ERR_NOT_FOUND, "Request /api/tool/NAME.",
                         "the path /api/tool/ has no tool name");
    run_job(&exchange->response.body,
            &(CallContext){.pool = console->pool, .cancel_stream = exchange->connection.socket},
            (Call){.tool = exchange->wildcard,
                   .client = CONSOLE_CLIENT,
                   .is_browsing = true,
                   .approved_preview_id = http_get_header(exchange, "X-Approved-Preview")},
            json_span_from_buffer(&exchange->body));
    return true;
}
