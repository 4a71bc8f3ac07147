/* elicitation.h: prompts the user for approval through MCP elicitation.
 *
 * The task is stored under a random, single-use id. Before 2026-07-28 that is the id of the
 * server's request, and the call stays open. From 2026-07-28 it is the `requestState` of a result
 * that ends the call, and the client repeats the call. No lock is held meanwhile, and other calls
 * are served.
 *
 * Invariant: only the action "accept" with `confirm` true is an approval, and it applies only to
 * the change that was shown. Some clients answer without showing the form, and the server cannot
 * detect that, so any other answer defers the call to the approval queue. */
#ifndef MCP_ELICITATION_H
#define MCP_ELICITATION_H

#include "task.h"

/* Takes ownership of `task`, whose job finished with `event`, sends the prompt and returns null.
 * Expires the oldest elicitation if MCP_MAX_ELICITATIONS are pending. If the prompt is too large
 * for a form, returns `task` instead, with a job that defers the call. */
Task *elicitation_begin(TaskList *elicitations, Task *task, const WorkerEvent *event);

/* Handles a response from the client. Returns the task that it answers, with a job that applies or
 * defers the call, or null. */
Task *elicitation_handle_response(TaskList *elicitations, const cJSON *response);

/* Handles a stateless call. If `params` includes a valid answer, makes the job of `task` apply or
 * defer the call. */
void elicitation_handle_retry(TaskList *elicitations, Task *task, const cJSON *params);

/* Cancels the elicitation of the open call `request_id`, if there is one. */
void elicitation_cancel(TaskList *elicitations, const char *request_id);

/* Frees all tasks, and fails those whose calls are open. */
void elicitation_expire_all(TaskList *elicitations);

#endif
