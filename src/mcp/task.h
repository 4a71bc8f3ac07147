/* task.h: a request that is not answered immediately: it waits for the worker or for the user. */
#ifndef MCP_TASK_H
#define MCP_TASK_H

#include "response.h"

typedef struct Task {
    struct Task *next;
    Arena arena; /* Owns all strings of the task. */
    ResponseTarget target;
    WorkerJob job;
    bool is_cancelled;

    const char *progress_token; /* As JSON, or null. */
    int64_t progress_count;

    /* Set while the task awaits the user's approval. */
    char elicitation_id[33];
    double elicitation_time;
    const WorkerEvent *unapproved_event; /* The result that required the prompt. */
} Task;

/* Copies all strings, and retains the channel of `target`. */
Task *task_new(const ResponseTarget *target, const WorkerJob *job, const char *progress_token);
void task_free(Task *task); /* Accepts null. */

/* Stores a copy of `event` and its payload. */
void task_set_unapproved_event(Task *task, const WorkerEvent *event);

/* Sends the worker's progress or result to the client, unless the task is cancelled. */
void task_send_event(Task *task, const WorkerEvent *event);

/* A FIFO queue. Initialize with {}. */
typedef struct {
    Task *first;
    Task *last;
    size_t count;
    size_t size_bytes;
} TaskList;

void task_list_append(TaskList *list, Task *task);

/* Unlinks and returns `task`, which may be null. */
Task *task_list_remove(TaskList *list, Task *task);

/* Returns the task whose request id is the JSON `id`, or null. */
Task *task_list_find(const TaskList *list, const char *id);

#endif
