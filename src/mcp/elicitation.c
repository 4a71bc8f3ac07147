#include "elicitation.h"

#include "base/hex.h"
#include "base/platform.h"
#include "dispatch/approval_prompt.h"
#include "json/reader.h"

#include <string.h>

constexpr double REQUEST_STATE_LIFETIME_SECONDS = 15 * 60;
/* Clients truncate or drop a large message, which would hide part of the SQL. */
constexpr size_t MAX_PROMPT_BYTES = 32 << 10;
constexpr size_t PROMPT_COLUMN_COUNT = 80;
constexpr char INPUT_REQUEST_KEY[] = "approval";

static const char FORM_SCHEMA[] =
    "{\"type\":\"object\",\"properties\":{\"confirm\":{\"type\":\"boolean\","
    "\"title\":\"Apply this change\",\"default\":false}},\"required\":[\"confirm\"]}";

static const char UNANSWERED_HINT[] =
    "The user was prompted and gave no answer, so nothing was changed. Check with them before "
    "calling again.";

static bool is_stateless(const Task *task)
{
    return task->target.revision == REVISION_STATELESS;
}

/* Responds with the original error and impact, but with a new hint and no preview id. Frees `task`.
 */
static void reject_expired_task(Task *task)
{
    const WorkerEvent *event = task->unapproved_event;
    Buffer reply = {};
    Error err = event->result.error;

    error_set_hint(&err, "%s", UNANSWERED_HINT);
    json_open_object(&reply, nullptr);
    json_write_error(&reply, "error", &err);
    json_copy_members(&reply, call_get_agent_reply(event->payload), "error", "previewId");
    json_close_object(&reply);
    response_send_tool_result(&task->target, json_span_from_buffer(&reply), true);
    buffer_free(&reply);
    task_free(task);
}

static void send_cancellation(const Task *task)
{
    Buffer notification = server_message_open("notifications/cancelled", nullptr);

    json_write_string(&notification, "requestId", task->elicitation_id);
    server_message_send(&notification, &task->target);
}

static void expire_oldest(TaskList *elicitations)
{
    Task *task = task_list_remove(elicitations, elicitations->first);

    if (is_stateless(task)) {
        task_free(task);
    } else {
        send_cancellation(task);
        reject_expired_task(task);
    }
}

void elicitation_expire_all(TaskList *elicitations)
{
    while (elicitations->first)
        expire_oldest(elicitations);
}

/* Returns the description of the change, in the arena of `task`. */
static const char *format_prompt(Task *task)
{
    const WorkerEvent *event = task->unapproved_event;
    Printer printer = {.stream = STREAM_NONE, .column_count = PROMPT_COLUMN_COUNT};
    cJSON *arguments = nullptr;
    Call call = task->job.call;

    /* The worker has parsed the same text. */
    (void)json_parse(&arguments, task->job.arguments.text, task->job.arguments.length, &(Error){});
    call.arguments = arguments;
    approval_prompt_write(&printer, &call, &event->result, event->payload);
    cJSON_Delete(arguments);
    return arena_move_buffer(&task->arena, &printer.pending);
}

static void write_form(Buffer *out, const char *prompt)
{
    json_write_string(out, "message", prompt);
    json_write_raw(out, "requestedSchema", FORM_SCHEMA, strlen(FORM_SCHEMA));
}

static void send_elicitation_request(const Task *task, const char *prompt)
{
    Buffer request = server_message_open("elicitation/create", task->elicitation_id);

    write_form(&request, prompt);
    server_message_send(&request, &task->target);
}

/* This result ends the request, so the task is detached from it. */
static void send_input_required(Task *task, const char *prompt)
{
    Buffer response = response_open_input_required(&task->target);

    json_write_string(&response, "requestState", task->elicitation_id);
    json_open_object(&response, "inputRequests");
    json_open_object(&response, INPUT_REQUEST_KEY);
    json_write_string(&response, "method", "elicitation/create");
    json_open_object(&response, "params");
    write_form(&response, prompt);
    buffer_append_string(&response, "}}}");
    response_send(&response, &task->target);

    channel_release(task->target.channel);
    task->target = (ResponseTarget){.id = "", .revision = REVISION_STATELESS};
}

static void defer_call(Task *task, PromptFailure failure)
{
    task->job.kind = JOB_DEFER_CALL;
    task->job.prompt_failure = failure;
    task->job.rejection_json = task->unapproved_event->payload.text;
}

Task *elicitation_begin(TaskList *elicitations, Task *task, const WorkerEvent *event)
{
    task_set_unapproved_event(task, event);
    const char *prompt = format_prompt(task);
    if (strlen(prompt) > MAX_PROMPT_BYTES) {
        defer_call(task, PROMPT_FAILURE_TOO_LARGE);
        return task;
    }
    if (elicitations->count == MCP_MAX_ELICITATIONS)
        expire_oldest(elicitations);
    hex_generate_random(task->elicitation_id, sizeof task->elicitation_id);
    task->elicitation_time = platform_get_monotonic_seconds();
    if (is_stateless(task))
        send_input_required(task, prompt);
    else
        send_elicitation_request(task, prompt);
    task_list_append(elicitations, task);
    return nullptr;
}

static Task *remove_elicitation(TaskList *elicitations, const char *id, bool stateless)
{
    for (Task *task = elicitations->first; id && task; task = task->next)
        if (is_stateless(task) == stateless && strcmp(task->elicitation_id, id) == 0)
            return task_list_remove(elicitations, task);
    return nullptr;
}

/* Some clients accept every form automatically, with no content, so `action` is not sufficient. */
static void apply_answer(Task *task, const cJSON *answer)
{
    const char *action = json_get_string(answer, "action");
    const cJSON *confirm = json_get_member(json_get_member(answer, "content"), "confirm");

    if (!action)
        defer_call(task, PROMPT_FAILURE_CLIENT_ERROR);
    else if (strcmp(action, "accept") == 0 && cJSON_IsTrue(confirm))
        task->job.call.approved_preview_id = task->unapproved_event->result.preview_id.string;
    else
        defer_call(task, strcmp(action, "cancel") == 0 ? PROMPT_FAILURE_UNANSWERED
                                                       : PROMPT_FAILURE_DECLINED);
}

Task *elicitation_handle_response(TaskList *elicitations, const cJSON *response)
{
    Task *task = remove_elicitation(elicitations, json_get_string(response, "id"), false);

    if (task)
        apply_answer(task, json_get_member(response, "result"));
    return task;
}

/* Ignores member order. `original` passed validation, so it has few members, and the quadratic
 * comparison is cheap. */
static bool has_same_arguments(Task *original, JsonSpan arguments)
{
    long count_difference = 0;

    FOR_EACH_MEMBER (key, value, original->job.arguments) {
        const char *name = arena_copy(&original->arena, key.text + 1, key.length - 2);
        if (!json_span_equals(value, json_span_get_member(arguments, name)))
            return false;
        count_difference--;
    }
    FOR_EACH_MEMBER (key, value, arguments)
        count_difference++;
    return count_difference == 0;
}

/* Without a valid `requestState` and an answer, the task runs as a new call and prompts again. */
void elicitation_handle_retry(TaskList *elicitations, Task *task, const cJSON *params)
{
    Task *original =
        remove_elicitation(elicitations, json_get_string(params, "requestState"), true);
    const cJSON *answer =
        json_get_member(json_get_member(params, "inputResponses"), INPUT_REQUEST_KEY);

    if (original && answer &&
        platform_get_monotonic_seconds() - original->elicitation_time <
            REQUEST_STATE_LIFETIME_SECONDS &&
        strcmp(original->job.call.tool, task->job.call.tool) == 0 &&
        has_same_arguments(original, task->job.arguments)) {
        task_set_unapproved_event(task, original->unapproved_event);
        apply_answer(task, answer);
    }
    task_free(original);
}

void elicitation_cancel(TaskList *elicitations, const char *request_id)
{
    Task *task = task_list_remove(elicitations, task_list_find(elicitations, request_id));

    if (task)
        send_cancellation(task);
    task_free(task);
}
