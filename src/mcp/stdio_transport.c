/* stdio_transport.c: a single thread waits on both stdin and the worker. */
#include "mcp/stdio_transport.h"

#include "base/log.h"
#include "base/read_buffer.h"
#include "mcp/session.h"

#include <stdlib.h>

/* A write error is ignored: a client that has exited also closes stdin. */
static void send_line(void *, Buffer *message)
{
    buffer_append_byte(message, '\n');
    (void)stream_write(STREAM_OUTPUT, message->data, message->length);
}

/* Returns false at the end of the input. */
static bool read_lines(McpSession *session, ReadBuffer *input)
{
    bool is_open = read_buffer_fill(input, STREAM_INPUT);
    JsonSpan line;

    if (!is_open)
        buffer_append_byte(&input->bytes, '\n'); /* The last line may be unterminated. */
    while ((line.text = read_buffer_consume_line(&line.length, input)))
        if (json_span_trim(line).length > 0)
            mcp_session_receive(session, line, (McpTransport){.send = send_line});
    read_buffer_truncate_line(input, MCP_MAX_MESSAGE_BYTES, MCP_MESSAGE_TAIL_BYTES);
    return is_open;
}

/* Returns when the queue is empty, or the running job has no event available. */
static void advance_jobs(McpSession *session, Worker *worker)
{
    WorkerEvent event;

    if (mcp_session_is_job_cancelled(session))
        worker_cancel(worker);
    for (;;) {
        while (worker_next_event(&event, worker))
            mcp_session_handle_event(session, &event);
        const WorkerJob *job = mcp_session_start_job(session);
        if (!job)
            return;
        worker_begin(worker, job);
    }
}

static void run_event_loop(McpSession *session, Worker *worker)
{
    enum { CLIENT, WORKER, WAITED_STREAM_COUNT };
    ReadBuffer input = {};
    bool is_open = true;

    while (is_open || mcp_session_has_running_job(session)) {
        Stream streams[] = {
            [CLIENT] = is_open && !mcp_session_is_full(session) ? STREAM_INPUT : STREAM_NONE,
            [WORKER] = worker_get_stream(worker),
        };
        bool ready[WAITED_STREAM_COUNT];

        stream_wait(ready, streams, WAITED_STREAM_COUNT, WAIT_FOREVER);
        if (ready[CLIENT])
            is_open = read_lines(session, &input);
        if (ready[WORKER])
            worker_read_output(worker);
        advance_jobs(session, worker);
        read_buffer_compact(&input);
    }
    read_buffer_free(&input);
}

int mcp_serve_stdio(const Settings *settings)
{
    Worker *worker = worker_new(settings);
    Error err;
    bool ok = worker_load_config(worker, &err);

    if (ok) {
        McpSession *session = mcp_session_new(settings);
        run_event_loop(session, worker);
        mcp_session_free(session);
    } else {
        log_write(LOG_ERROR, "%s. %s", err.message, err.hint);
    }
    return worker_free(worker) && ok ? EXIT_SUCCESS : EXIT_FAILURE;
}
