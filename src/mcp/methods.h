/* methods.h: the handlers of MCP requests, and the session state that they use. */
#ifndef MCP_METHODS_H
#define MCP_METHODS_H

#include "message.h"
#include "task.h"

typedef struct {
    Revision revision;
    bool can_elicit;
    char name[128]; /* Empty if the client sent none. */
} McpClientInfo;

struct McpSession {
    const Settings *settings;
    uint64_t id;          /* Random, and never 0. */
    McpClientInfo client; /* From `initialize`; its revision is REVISION_NONE until then. */
    Task *running_task;   /* Or null. */
    TaskList queued_tasks;
    TaskList elicitations; /* Tasks that await the user's approval. */
};

/* Responds to the request `message` on `channel`, or queues a task for it. */
void methods_dispatch(McpSession *session, Message *message, McpChannel *channel);

#endif
