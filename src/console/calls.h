/* calls.h: tool calls that the console makes through its worker pool. */
#ifndef CONSOLE_CALLS_H
#define CONSOLE_CALLS_H

#include "planner/tool_client.h"
#include "worker/pool.h"

/* The client name in history and in the audit log. */
#define CONSOLE_CLIENT "console"

typedef struct {
    Pool *pool;
    Stream cancel_stream; /* A read is cancelled when this is ready; may be STREAM_NONE. */
    double max_seconds;   /* Lowers the timeout, unless it is 0. */
} CallContext;

typedef struct {
    const char *name;
    const char *path; /* nullptr unless the database is a file. */
} ListedDatabase;

/* `context`, `database` and `branch` are borrowed. The last two may be nullptr for the defaults. */
ToolClient console_create_tool_client(CallContext *context, const char *database,
                                      const char *branch);

/* Sets `*out` to the first page of list_databases, allocated in `arena` and terminated by {}. Fails
 * with the tool's error. */
[[nodiscard]] bool console_list_databases(const ListedDatabase **out, Arena *arena, Pool *pool,
                                          Error *err);

/* Writes the member `request`: the description of `call` that a user reviews. */
void console_write_request(Buffer *out, const Call *call);

/* Adds `request` to the JSON object `reply`, if `result` asks the user to review `job`. */
void console_add_request(Buffer *reply, const WorkerJob *job, const CallResult *result);

#endif
