/* client.c: starts the worker process, sends it jobs, and turns its termination into a result. */
#include "protocol.h"

#include "base/deadline.h"
#include "base/log.h"
#include "base/platform.h"
#include "config/config.h"
#include "config/settings_codec.h"
#include "json/reader.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

struct Worker {
    const Settings *settings;
    Process process; /* `id` is 0 while there is no process. */
    ReadBuffer output;
    Buffer scratch;
    Buffer config_json; /* The last valid configuration. */

    bool is_busy;
    WorkerJob job;
    JobNumber job_number;
    bool is_cancelled;
    double start_time;
    double timeout_seconds; /* From the last FRAME_TIMEOUT. */
    Error failure;          /* Set if the process died during the job, or could not be started. */
    Buffer failure_reply;
};

Worker *worker_new(const Settings *settings)
{
    Worker *worker = memory_allocate(sizeof *worker);

    worker->settings = settings;
    return worker;
}

static void store_config(Worker *worker, JsonSpan config_json)
{
    buffer_reset(&worker->config_json);
    buffer_append(&worker->config_json, config_json.text, config_json.length);
}

/* A write error is ignored: the death of the process is detected on its output stream. */
static void send_buffer(Worker *worker, FrameKind kind, const Buffer *payload)
{
    frame_send(worker->process.input, &worker->scratch, kind, json_span_from_buffer(payload));
}

void worker_inherit_config(Worker *worker, JsonSpan config_json)
{
    if (json_span_equals(config_json, json_span_from_buffer(&worker->config_json)))
        return;
    store_config(worker, config_json);
    if (worker->process.id)
        send_buffer(worker, FRAME_CONFIG, &worker->config_json);
}

bool worker_load_config(Worker *worker, Error *err)
{
    ConfigFile file = {};

    config_file_refresh(&file, worker->settings);
    store_config(worker, json_span_from_buffer(&file.source));
    *err = file.error;
    config_file_free(&file);
    return err->code == ERR_NONE;
}

static bool start_process(Worker *worker, Error *err)
{
    static const char *const argv[] = {"localdb", WORKER_COMMAND, nullptr};
    Buffer settings = {};

    if (!process_start(&worker->process, nullptr, argv, err))
        return false;
    read_buffer_free(&worker->output);
    worker->job_number = 0;
    settings_serialize(&settings, worker->settings);
    send_buffer(worker, FRAME_SETTINGS, &settings);
    send_buffer(worker, FRAME_CONFIG, &worker->config_json);
    buffer_free(&settings);
    return true;
}

static int reap_process(Worker *worker)
{
    int status = process_wait(&worker->process);

    if (status != 0)
        log_write(status == EXIT_JOB_ABORTED ? LOG_INFO : LOG_WARN,
                  "the worker exited with status %d", status);
    return status;
}

static void send_job(Worker *worker)
{
    /* If the process died while idle, it never received the job, so retrying is safe. */
    if (worker->process.id &&
        !frame_send_job(worker->process.input, &worker->scratch, &worker->job))
        reap_process(worker);
    if (!worker->process.id && start_process(worker, &worker->failure))
        frame_send_job(worker->process.input, &worker->scratch, &worker->job);
    worker->job_number++;
}

void worker_begin(Worker *worker, const WorkerJob *job)
{
    assert(!worker->is_busy);
    worker->is_busy = true;
    worker->is_cancelled = false;
    worker->job = *job;
    worker->start_time = platform_get_monotonic_seconds();
    send_job(worker);
}

static bool is_recovering(const Worker *worker)
{
    return worker->job.kind == JOB_RECOVER && worker->process.id;
}

void worker_cancel(Worker *worker)
{
    if (worker->process.id && !worker->is_cancelled && !is_recovering(worker))
        (void)stream_write(worker->process.control, &worker->job_number, sizeof(JobNumber));
    worker->is_cancelled = true;
}

Stream worker_get_stream(const Worker *worker)
{
    return worker->process.id ? worker->process.output : STREAM_NONE;
}

static void set_exit_error(const Worker *worker, int status, Error *err)
{
    if (status == EXIT_JOB_ABORTED)
        deadline_report_timeout(worker->timeout_seconds, err);
    else if (status == EXIT_OUT_OF_MEMORY)
        error_set(err, ERR_LIMIT_EXCEEDED,
                  "Process less data per call. If this was a write, check history before retrying.",
                  "the call ran out of memory");
    else
        error_set(err, ERR_UNAVAILABLE,
                  "The next call starts a new process. Writes are atomic: check history to see "
                  "whether this one was committed before retrying.",
                  "the worker process exited unexpectedly with status %d", status);
}

void worker_read_output(Worker *worker)
{
    if (read_buffer_fill(&worker->output, worker->process.output))
        return;
    int status = reap_process(worker);
    if (!worker->is_busy || worker->failure.code != ERR_NONE)
        return;
    set_exit_error(worker, status, &worker->failure);
    /* The failure is reported only after a new process has rolled back and audited the call. */
    if (worker->job.kind == JOB_CALL_TOOL) {
        worker->job.kind = JOB_RECOVER;
        worker->job.failure_code = worker->failure.code;
        worker->job.elapsed_seconds = platform_get_monotonic_seconds() - worker->start_time;
        send_job(worker);
    }
}

/* Consumes frames up to the next FRAME_PROGRESS or FRAME_RESULT. */
static bool consume_event_frame(Frame *out, Worker *worker)
{
    while (frame_consume(out, &worker->output)) {
        if (out->kind == FRAME_CONFIG)
            store_config(worker, out->payload);
        else if (out->kind == FRAME_TIMEOUT)
            memcpy(&worker->timeout_seconds, out->payload.text, sizeof worker->timeout_seconds);
        else
            return true;
    }
    return false;
}

bool worker_next_event(WorkerEvent *out, Worker *worker)
{
    Frame frame = {};

    if (!worker->is_busy)
        return false;
    while (is_recovering(worker) && frame.kind != FRAME_RESULT)
        if (!consume_event_frame(&frame, worker))
            return false;
    if (worker->failure.code != ERR_NONE) {
        buffer_reset(&worker->failure_reply);
        out->is_finished = true;
        out->result = call_fail(&worker->failure_reply, &worker->failure);
        out->payload = json_span_from_buffer(&worker->failure_reply);
        worker->failure.code = ERR_NONE;
    } else if (consume_event_frame(&frame, worker)) {
        *out = frame_decode_event(&frame);
    } else {
        return false;
    }
    worker->is_busy = !out->is_finished;
    return true;
}

CallResult worker_run(Buffer *reply, Worker *worker, const WorkerJob *job, Stream cancel_stream)
{
    enum { OUTPUT, CANCEL, WAITED_STREAM_COUNT };
    WorkerEvent event = {};

    worker_begin(worker, job);
    while (!event.is_finished) {
        if (worker_next_event(&event, worker))
            continue;
        Stream streams[] = {[OUTPUT] = worker_get_stream(worker),
                            [CANCEL] = worker->is_cancelled ? STREAM_NONE : cancel_stream};
        bool ready[WAITED_STREAM_COUNT];
        stream_wait(ready, streams, WAITED_STREAM_COUNT, WAIT_FOREVER);
        if (ready[CANCEL])
            worker_cancel(worker);
        if (ready[OUTPUT])
            worker_read_output(worker);
    }
    buffer_append(reply, event.payload.text, event.payload.length);
    return event.result;
}

bool worker_free(Worker *worker)
{
    bool ok = !worker->process.id || reap_process(worker) == 0;

    if (worker->settings->temporary_dir)
        platform_remove(worker->settings->temporary_dir);
    read_buffer_free(&worker->output);
    buffer_free(&worker->scratch);
    buffer_free(&worker->config_json);
    buffer_free(&worker->failure_reply);
    free(worker);
    return ok;
}
