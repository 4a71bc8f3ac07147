/* session.h: the state of one Model Context Protocol connection, for every revision from 2024-11-05
 * to 2026-07-28.
 *
 * A session does no I/O and holds no policy. Its owner passes it the client's messages, runs the
 * jobs that it returns on a worker, and passes it the worker's events. It emits messages through
 * the McpTransport that came with each input. Requests that need no database are answered
 * immediately; the others become jobs, one at a time and in order. Not thread-safe. */
#ifndef MCP_SESSION_H
#define MCP_SESSION_H

#include "worker/client.h"

constexpr size_t MCP_MAX_MESSAGE_BYTES = 64 << 20;
constexpr size_t MCP_MAX_BATCH_SIZE = 256;
constexpr size_t MCP_MAX_ELICITATIONS = 16;

/* A transport may truncate an oversized message, if it retains the first MCP_MAX_MESSAGE_BYTES and
 * this many bytes of the end, where the session looks for the id. */
constexpr size_t MCP_MESSAGE_TAIL_BYTES = 256;

/* The destination of all output that one input causes: responses, notifications and requests. */
typedef struct {
    /* Delivers one JSON-RPC message or batch, which contains no newline. It may append to
     * `message`, and must not call the session. */
    void (*send)(void *context, Buffer *message);
    /* Invoked once, when the input will cause no more output. Optional. */
    void (*finish)(void *context);
    void *context;
} McpTransport;

typedef struct McpSession McpSession;

/* `settings` must outlive the session. */
McpSession *mcp_session_new(const Settings *settings);

/* Fails the calls that await an elicitation response, and discards queued requests. No job may be
 * running. */
void mcp_session_free(McpSession *session);

/* Handles one message or batch. `input` may be malformed, and is not retained. */
void mcp_session_receive(McpSession *session, JsonSpan input, McpTransport transport);

/* Returns true while the job queue is full. The owner should stop reading input. */
bool mcp_session_is_full(const McpSession *session);

/* Returns the next job, or null if none is queued or one is still running. It remains valid until
 * its finished event has been passed to mcp_session_handle_event(). */
const WorkerJob *mcp_session_start_job(McpSession *session);

bool mcp_session_has_running_job(const McpSession *session);

/* Returns true if the client has cancelled the running job. The owner calls worker_cancel(). */
bool mcp_session_is_job_cancelled(const McpSession *session);

/* Handles an event of the running job. */
void mcp_session_handle_event(McpSession *session, const WorkerEvent *event);

#endif
