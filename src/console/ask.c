/* ask.c: each request runs the planner on its own thread and streams its events. If the client
 * disconnects, a read is cancelled and a prompt is declined. */
#include "ask.h"

#include "calls.h"
#include "context.h"
#include "handlers.h"
#include "http/event_stream.h"
#include "planner/pipeline.h"

#include <stdlib.h>

typedef enum { PROMPT_NONE, PROMPT_PENDING, PROMPT_APPROVED, PROMPT_DECLINED } PromptState;

typedef struct AskTask {
    const Console *console;
    Arena arena;
    const char *request;
    Stream event_stream;
    CallContext call_context;
    ToolClient pool_client;
    LlmConfig llm; /* Zeroed for the offline planner. */

    /* The registry's mutex guards the remaining members. */
    struct AskTask *next;
    const HttpExchange *exchange; /* Only compared; nullptr once the client has disconnected. */
    Secret prompt_id;
    PromptState prompt_state;
} AskTask;

struct AskRegistry {
    Mutex *mutex;
    ConditionVariable *changed; /* A prompt was answered, or a task was detached or removed. */
    AskTask *tasks;
};

AskRegistry *ask_registry_new(void)
{
    AskRegistry *registry = memory_allocate(sizeof *registry);

    registry->mutex = mutex_new();
    registry->changed = condition_new();
    return registry;
}

void ask_registry_free(AskRegistry *registry)
{
    mutex_lock(registry->mutex);
    while (registry->tasks)
        condition_wait(registry->changed, registry->mutex);
    mutex_unlock(registry->mutex);
    condition_free(registry->changed);
    mutex_free(registry->mutex);
    free(registry);
}

static AskTask *create_task(const HttpExchange *exchange, const char *request)
{
    const Console *console = exchange->context;
    const cJSON *max_seconds = json_get_member(exchange->json, "maxSeconds");
    AskRegistry *registry = console->asks;
    AskTask *task = memory_allocate(sizeof *task);
    Arena *arena = &task->arena;

    task->console = console;
    task->exchange = exchange;
    task->request = arena_copy_string(arena, request);
    task->event_stream = STREAM_NONE;
    task->call_context =
        (CallContext){.pool = console->pool,
                      .max_seconds = cJSON_IsNumber(max_seconds) ? max_seconds->valuedouble : 0};
    task->pool_client = console_create_tool_client(
        &task->call_context, arena_copy_string(arena, json_get_string(exchange->json, "database")),
        arena_copy_string(arena, json_get_string(exchange->json, "branch")));

    mutex_lock(registry->mutex);
    task->next = registry->tasks;
    registry->tasks = task;
    mutex_unlock(registry->mutex);
    return task;
}

static void free_task(AskTask *task)
{
    AskRegistry *registry = task->console->asks;
    AskTask **link = &registry->tasks;

    stream_close(&task->event_stream);
    arena_free(&task->arena);
    mutex_lock(registry->mutex);
    while (*link != task)
        link = &(*link)->next;
    *link = task->next;
    free(task);
    condition_broadcast(registry->changed);
    mutex_unlock(registry->mutex);
}

static void send_planner_event(void *context, const AskEvent *event)
{
    const AskTask *task = context;
    Buffer json = {};

    ask_write_event(&json, event);
    http_send_event(task->event_stream, buffer_get_string(&json));
    buffer_free(&json);
}

static void send_prompt_event(const AskTask *task, JsonSpan rejection)
{
    Buffer json = {};

    json_open_object(&json, nullptr);
    json_write_string(&json, "stage", ask_get_stage_name(STAGE_CONFIRM));
    json_write_string(&json, "status", "question");
    json_write_string(&json, "questionId", task->prompt_id.hex);
    json_write_raw(&json, "result", rejection.text, rejection.length);
    json_close_object(&json);
    http_send_event(task->event_stream, buffer_get_string(&json));
    buffer_free(&json);
}

static bool prompt_for_approval(void *context, const CallResult *, JsonSpan rejection)
{
    AskTask *task = context;
    AskRegistry *registry = task->console->asks;

    mutex_lock(registry->mutex);
    task->prompt_id = secret_generate();
    task->prompt_state = PROMPT_PENDING;
    mutex_unlock(registry->mutex);

    send_prompt_event(task, rejection); /* Can block, so the mutex is not held. */

    mutex_lock(registry->mutex);
    while (task->prompt_state == PROMPT_PENDING && task->exchange)
        condition_wait(registry->changed, registry->mutex);
    bool is_approved = task->prompt_state == PROMPT_APPROVED;
    task->prompt_state = PROMPT_NONE;
    mutex_unlock(registry->mutex);
    return is_approved;
}

static bool is_client_disconnected(void *context)
{
    const AskTask *task = context;

    return http_is_event_stream_disconnected(task->event_stream);
}

static CallResult send_call_if_connected(Buffer *reply, const ToolClient *client, const Call *call)
{
    AskTask *task = client->context;
    Error err;

    if (is_client_disconnected(task)) {
        error_set(&err, ERR_UNAVAILABLE, "Send the request again.", "the client has disconnected");
        return call_fail(reply, &err);
    }
    return task->pool_client.send(reply, &task->pool_client, call);
}

static void *run_task(void *context)
{
    AskTask *task = context;
    ToolClient client = task->pool_client;
    AskOptions options = {
        .client = &client,
        .request = task->request,
        .llm = task->llm.provider ? &task->llm : nullptr,
        .row_limit = task->console->settings.max_rows,
        .on_event = send_planner_event,
        .prompt_for_approval = prompt_for_approval,
        .is_cancelled = is_client_disconnected,
        .context = task,
    };

    task->call_context.cancel_stream = task->event_stream;
    client.send = send_call_if_connected;
    client.context = task;
    (void)ask_run_pipeline(&options, &(Error){}); /* The last event carries the error. */
    free_task(task);
    return nullptr;
}

bool console_start_ask(HttpExchange *exchange, Error *err)
{
    const char *request;

    if (!http_get_body_string(&request, exchange, "request", err))
        return false;
    AskTask *task = create_task(exchange, request);
    bool ok = llm_load_from_environment(&task->llm, &task->arena, err) &&
              http_open_event_stream(&task->event_stream, exchange, err) &&
              thread_start(run_task, task, err);
    if (!ok)
        free_task(task);
    return ok;
}

void console_detach_ask(HttpExchange *exchange)
{
    const Console *console = exchange->context;
    AskRegistry *registry = console->asks;

    mutex_lock(registry->mutex);
    for (AskTask *task = registry->tasks; task; task = task->next)
        if (task->exchange == exchange)
            task->exchange = nullptr;
    condition_broadcast(registry->changed);
    mutex_unlock(registry->mutex);
}

/* Returns false if no pending prompt has `prompt_id`. */
static bool resolve_prompt(AskRegistry *registry, const char *prompt_id, PromptState state)
{
    mutex_lock(registry->mutex);
    AskTask *task = registry->tasks;
    while (task && !(task->exchange && task->prompt_state == PROMPT_PENDING &&
                     secret_equals(&task->prompt_id, prompt_id)))
        task = task->next;
    bool is_found = task != nullptr;
    if (is_found) {
        task->prompt_state = state;
        condition_broadcast(registry->changed);
    }
    mutex_unlock(registry->mutex);
    return is_found;
}

bool console_answer_prompt(HttpExchange *exchange, Error *err)
{
    const Console *console = exchange->context;
    const char *prompt_id;

    if (!http_get_body_string(&prompt_id, exchange, "questionId", err))
        return false;
    const cJSON *approve = json_get_member(exchange->json, "approve");
    if (!cJSON_IsBool(approve))
        return error_set(err, ERR_BAD_ARGUMENT, "Send true or false.",
                         "`approve` is missing from the request body, or is not a boolean");
    buffer_append_string(&exchange->response.body, "{}");
    return resolve_prompt(console->asks, prompt_id,
                          cJSON_IsTrue(approve) ? PROMPT_APPROVED : PROMPT_DECLINED) ||
           error_set(err, ERR_NOT_FOUND, "Send the request again.",
                     "no pending prompt has `questionId` '%s'", prompt_id);
}
