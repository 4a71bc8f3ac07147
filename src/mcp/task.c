#include "task.h"

#include "dispatch/session.h"

#include <stdlib.h>
#include <string.h>

static JsonSpan copy_span(Task *task, JsonSpan span)
{
    return (JsonSpan){arena_copy(&task->arena, span.text, span.length), span.length};
}

void task_set_unapproved_event(Task *task, const WorkerEvent *event)
{
    WorkerEvent *copy = arena_allocate(&task->arena, sizeof *copy);

    *copy = *event;
    copy->payload = copy_span(task, event->payload);
    task->unapproved_event = copy;
}

Task *task_new(const ResponseTarget *target, const WorkerJob *job, const char *progress_token)
{
    Task *task = memory_allocate(sizeof *task);

    task->target = *target;
    task->target.id = arena_copy_string(&task->arena, target->id);
    task->job = *job;
    task->job.call.tool = arena_copy_string(&task->arena, job->call.tool);
    task->job.call.client = arena_copy_string(&task->arena, job->call.client);
    task->job.resource_uri = arena_copy_string(&task->arena, job->resource_uri);
    task->job.cursor = arena_copy_string(&task->arena, job->cursor);
    task->job.arguments = copy_span(task, job->arguments);
    task->progress_token = arena_copy_string(&task->arena, progress_token);
    channel_retain(target->channel);
    return task;
}

void task_free(Task *task)
{
    if (!task)
        return;
    channel_release(task->target.channel);
    arena_free(&task->arena);
    free(task);
}

/* `progress` must increase, but each stage of a job restarts at 0, so it counts notifications. */
static void send_progress(Task *task, JsonSpan message)
{
    Buffer notification = server_message_open("notifications/progress", nullptr);

    response_write_id(&notification, "progressToken", task->progress_token);
    json_write_integer(&notification, "progress", ++task->progress_count);
    if (task->target.revision >= REVISION_2025_03_26)
        json_write_string_n(&notification, "message", message.text, message.length);
    server_message_send(&notification, &task->target);
}

static void send_unknown_resource(const Task *task, const Error *err)
{
    const ResponseTarget *target = &task->target;
    RpcCode code =
        target->revision == REVISION_STATELESS ? RPC_INVALID_PARAMS : RPC_UNKNOWN_RESOURCE;
    Buffer response = response_open_error(target, code, "Unknown resource");

    json_open_object(&response, "data");
    json_write_string(&response, "uri", task->job.resource_uri);
    json_write_string(&response, "code", error_get_code_name(err->code));
    json_write_string(&response, "message", err->message);
    json_write_string(&response, "hint", err->hint);
    json_close_object(&response);
    response_send(&response, target);
}

static void send_resource_error(const Task *task, const Error *err)
{
    if (task->job.kind == JOB_READ_RESOURCE && err->code == ERR_NOT_FOUND)
        send_unknown_resource(task, err);
    else if (task->job.kind == JOB_LIST_RESOURCES && err->code == ERR_BAD_ARGUMENT)
        response_send_error_with_cause(&task->target, RPC_INVALID_PARAMS, "Invalid cursor", err);
    else
        response_send_error_with_cause(&task->target, RPC_INTERNAL_ERROR, "Cannot read resource",
                                       err);
}

static void send_resources(const Task *task, JsonSpan payload)
{
    Buffer response = response_open_cacheable(&task->target);

    if (task->job.kind == JOB_LIST_RESOURCES) {
        json_write_raw(&response, nullptr, payload.text, payload.length);
    } else {
        json_open_array(&response, "contents");
        json_open_object(&response, nullptr);
        json_write_string(&response, "uri", task->job.resource_uri);
        json_write_string(&response, "mimeType", RESOURCE_MIME_TYPE);
        json_write_string_n(&response, "text", payload.text, payload.length);
        json_close_object(&response);
        json_close_array(&response);
    }
    response_send(&response, &task->target);
}

void task_send_event(Task *task, const WorkerEvent *event)
{
    if (task->is_cancelled || (!event->is_finished && !task->progress_token))
        return;
    if (!event->is_finished)
        send_progress(task, event->payload);
    else if (task->job.kind == JOB_CALL_TOOL || task->job.kind == JOB_DEFER_CALL)
        response_send_tool_result(&task->target, event->payload,
                                  event->result.error.code != ERR_NONE);
    else if (event->result.error.code != ERR_NONE)
        send_resource_error(task, &event->result.error);
    else
        send_resources(task, event->payload);
}

static size_t get_length(const char *string)
{
    return string ? strlen(string) : 0;
}

/* The client controls these fields, and each can be as long as a message. */
static size_t get_size_bytes(const Task *task)
{
    return task->job.arguments.length + get_length(task->job.call.tool) +
           get_length(task->job.resource_uri) + get_length(task->target.id) +
           get_length(task->job.cursor) + get_length(task->progress_token);
}

void task_list_append(TaskList *list, Task *task)
{
    task->next = nullptr;
    *(list->last ? &list->last->next : &list->first) = task;
    list->last = task;
    list->count++;
    list->size_bytes += get_size_bytes(task);
}

Task *task_list_remove(TaskList *list, Task *task)
{
    Task *previous = nullptr;

    if (!task)
        return nullptr;
    for (Task *other = list->first; other != task; other = other->next)
        previous = other;
    *(previous ? &previous->next : &list->first) = task->next;
    if (list->last == task)
        list->last = previous;
    list->count--;
    list->size_bytes -= get_size_bytes(task);
    return task;
}

Task *task_list_find(const TaskList *list, const char *id)
{
    Task *task = list->first;

    while (task && strcmp(task->target.id, id) != 0)
        task = task->next;
    return task;
}
