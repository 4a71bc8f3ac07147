/* session.c: splits batches, routes messages by their JSON-RPC kind, and schedules tasks. */
#include "elicitation.h"
#include "methods.h"

#include "base/log.h"
#include "json/reader.h"

#include <sodium.h>
#include <stdlib.h>
#include <string.h>

constexpr size_t MAX_QUEUED_TASKS = 1024;

McpSession *mcp_session_new(const Settings *settings)
{
    McpSession *session = memory_allocate(sizeof *session);

    session->settings = settings;
    randombytes_buf(&session->id, sizeof session->id);
    session->id |= 1;
    return session;
}

void mcp_session_free(McpSession *session)
{
    elicitation_expire_all(&session->elicitations);
    while (session->queued_tasks.first)
        task_free(task_list_remove(&session->queued_tasks, session->queued_tasks.first));
    free(session);
}

static void cancel_request(McpSession *session, Message *message)
{
    const char *id = message_serialize_id(message, json_get_member(message->params, "requestId"));
    Task *running = session->running_task;

    if (!id)
        return;
    if (running && strcmp(running->target.id, id) == 0)
        running->is_cancelled = true;
    task_free(task_list_remove(&session->queued_tasks, task_list_find(&session->queued_tasks, id)));
    elicitation_cancel(&session->elicitations, id);
}

static void route_message(McpSession *session, Message *message, McpChannel *channel)
{
    const cJSON *tree = message->tree;
    const char *version = json_get_string(tree, "jsonrpc");
    bool is_json_rpc = version && strcmp(version, "2.0") == 0;
    bool has_id = cJSON_GetObjectItemCaseSensitive(tree, "id") != nullptr;

    log_write(LOG_DEBUG, "received %s", message->method ? message->method : "a response");
    if (is_json_rpc && message->method && message->id) {
        methods_dispatch(session, message, channel);
    } else if (is_json_rpc && message->method && !has_id) {
        if (strcmp(message->method, "notifications/cancelled") == 0)
            cancel_request(session, message);
    } else if (!message->method &&
               (json_get_member(tree, "result") || json_get_member(tree, "error"))) {
        Task *answered_task = elicitation_handle_response(&session->elicitations, tree);
        if (answered_task)
            task_list_append(&session->queued_tasks, answered_task);
    } else {
        response_send_error(
            &(ResponseTarget){message->id, session->client.revision, channel}, RPC_INVALID_REQUEST,
            "a request is an object with jsonrpc \"2.0\", a method, and an id that is "
            "a string or an integer");
    }
}

/* An oversized tools/call gets a tool error instead of a protocol error, so the model sees it. */
static void reject_message(const McpSession *session, const Message *message, McpChannel *channel,
                           const Error *err)
{
    Revision revision = session->client.revision;
    ResponseTarget target = {message->id, revision == REVISION_NONE ? REVISION_STATELESS : revision,
                             channel};
    bool is_too_large = err->code == ERR_LIMIT_EXCEEDED;

    if (is_too_large && message->id && strcmp(message->method, "tools/call") == 0) {
        Buffer reply = {};
        json_write_error_response(&reply, err);
        response_send_tool_result(&target, json_span_from_buffer(&reply), true);
        buffer_free(&reply);
    } else {
        response_send_error_with_cause(
            &target, is_too_large ? RPC_INVALID_REQUEST : RPC_PARSE_ERROR, err->message, err);
    }
}

static void handle_message(McpSession *session, JsonSpan json, McpChannel *channel)
{
    Message message;
    Error err;

    if (message_parse(&message, json, &err))
        route_message(session, &message, channel);
    else
        reject_message(session, &message, channel, &err);
    message_free(&message);
}

/* Returns the number of elements, or 0 if `input` is not a batch in the client's revision. */
static size_t count_batch_messages(const McpSession *session, JsonSpan input)
{
    Revision revision = session->client.revision;
    JsonSpan element;
    size_t count = 0;

    if (!json_span_starts_with(input, '[') || revision == REVISION_NONE ||
        revision > REVISION_2025_03_26 || input.length > MCP_MAX_MESSAGE_BYTES)
        return 0;
    while (json_span_next_element(&element, &input))
        count++;
    bool is_terminated = json_span_starts_with(input, ']') &&
                         json_span_trim((JsonSpan){input.text + 1, input.length - 1}).length == 0;
    return is_terminated ? count : 0;
}

void mcp_session_receive(McpSession *session, JsonSpan input, McpTransport transport)
{
    size_t batch_size = count_batch_messages(session, input);
    McpChannel *channel =
        channel_new(transport, batch_size > 0 && batch_size <= MCP_MAX_BATCH_SIZE);

    if (batch_size == 0)
        handle_message(session, input, channel);
    else if (batch_size > MCP_MAX_BATCH_SIZE)
        response_send_error(&(ResponseTarget){nullptr, session->client.revision, channel},
                            RPC_INVALID_REQUEST, "a batch of %zu messages exceeds the limit of %zu",
                            batch_size, MCP_MAX_BATCH_SIZE);
    else
        FOR_EACH_ELEMENT (element, input)
            handle_message(session, element, channel);
    channel_release(channel);
}

bool mcp_session_is_full(const McpSession *session)
{
    return session->queued_tasks.count >= MAX_QUEUED_TASKS ||
           session->queued_tasks.size_bytes >= MCP_MAX_MESSAGE_BYTES;
}

const WorkerJob *mcp_session_start_job(McpSession *session)
{
    if (session->running_task || !session->queued_tasks.first)
        return nullptr;
    session->running_task = task_list_remove(&session->queued_tasks, session->queued_tasks.first);
    return &session->running_task->job;
}

bool mcp_session_has_running_job(const McpSession *session)
{
    return session->running_task != nullptr;
}

bool mcp_session_is_job_cancelled(const McpSession *session)
{
    return session->running_task && session->running_task->is_cancelled;
}

void mcp_session_handle_event(McpSession *session, const WorkerEvent *event)
{
    Task *task = session->running_task;

    if (event->is_finished)
        session->running_task = nullptr;
    if (event->is_finished && event->result.requires_prompt && !task->is_cancelled) {
        Task *deferred_task = elicitation_begin(&session->elicitations, task, event);
        if (deferred_task)
            task_list_append(&session->queued_tasks, deferred_task);
        return;
    }
    task_send_event(task, event);
    if (event->is_finished)
        task_free(task);
}
