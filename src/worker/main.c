/* main.c: the worker process. The main thread runs jobs, a control thread receives cancellations,
 * and the watchdog reports progress and aborts a job that does not stop. */
#include "protocol.h"

#include "base/deadline.h"
#include "base/log.h"
#include "base/platform.h"
#include "base/string_utils.h"
#include "base/thread.h"
#include "config/settings_codec.h"
#include "dispatch/session.h"
#include "worker/watchdog.h"

#include <math.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

constexpr unsigned TICKS_PER_PROGRESS = 10;

typedef struct {
    Arena arena;
    Settings settings;
    Session *session;
    ReadBuffer input;
    Buffer reply;
    JobNumber job_number;
    size_t added_paths_length; /* The prefix of WorkerJob.added_paths that `settings` includes. */
} WorkerState;

/* Static, because the control thread runs until the process exits. */
static struct {
    _Atomic JobNumber cancelled_job;
    atomic_bool has_frontend_exited;
    Mutex *output_mutex; /* Guards `scratch` and the output stream. */
    Buffer scratch;
} shared;

static void send_frame(FrameKind kind, JsonSpan payload)
{
    mutex_lock(shared.output_mutex);
    frame_send(STREAM_OUTPUT, &shared.scratch, kind, payload);
    mutex_unlock(shared.output_mutex);
}

static void send_config(JsonSpan config_json)
{
    send_frame(FRAME_CONFIG, config_json);
}

static void remove_temporary_directory(const WorkerState *state)
{
    if (state->settings.temporary_dir)
        platform_remove(state->settings.temporary_dir);
}

static bool is_job_cancelled(void *context)
{
    const WorkerState *state = context;
    return shared.has_frontend_exited || shared.cancelled_job == state->job_number;
}

static void send_progress(void *, unsigned tick_count)
{
    if (tick_count % TICKS_PER_PROGRESS != 0)
        return;
    Progress progress = deadline_get_progress();
    const char *stage = progress.stage ? progress.stage : "working";
    char message[200];

    if (progress.stage && progress.total > 0)
        string_format(message, sizeof message, "%s: %.0f%%", stage,
                      100.0 * (double)MIN_OF(progress.done, progress.total) /
                          (double)progress.total);
    else
        string_format(message, sizeof message, "%s", stage);
    send_frame(FRAME_PROGRESS, (JsonSpan){message, strlen(message)});
}

[[noreturn]] static void abort_job(void *context)
{
    double timeout_seconds = deadline_get_timeout();

    if (shared.has_frontend_exited)
        remove_temporary_directory(context);
    else
        send_frame(FRAME_TIMEOUT,
                   (JsonSpan){(const char *)&timeout_seconds, sizeof timeout_seconds});
    _Exit(EXIT_JOB_ABORTED);
}

static void *receive_cancellations(void *unused)
{
    ReadBuffer input = {};
    JobNumber job_number;

    while (read_buffer_fill(&input, STREAM_CONTROL)) {
        for (const char *bytes; (bytes = read_buffer_consume(&input, sizeof job_number));) {
            memcpy(&job_number, bytes, sizeof job_number);
            shared.cancelled_job = job_number;
        }
        watchdog_check_cancellation();
    }
    read_buffer_free(&input);
    shared.has_frontend_exited = true;
    watchdog_check_cancellation();
    return unused;
}

static CallResult call_tool(Buffer *reply, Session *session, const WorkerJob *job)
{
    cJSON *arguments = nullptr;
    CallResult result = {};
    Error err;
    bool is_parsed = job->arguments.length == 0 ||
                     json_parse(&arguments, job->arguments.text, job->arguments.length, &err);
    Call call = job->call;

    call.arguments = arguments;
    hint_set_style(call.origin == ORIGIN_MCP ? HINT_STYLE_AGENT : HINT_STYLE_CONSOLE);
    if (job->kind == JOB_RECOVER) {
        session_audit_failure(session, &call, job->failure_code, job->elapsed_seconds);
        session_recover(session, &call);
    } else if (is_parsed && job->kind == JOB_DEFER_CALL) {
        result =
            session_defer_call(reply, session, &call, job->prompt_failure, job->rejection_json);
    } else if (is_parsed) {
        result = session_call(reply, session, &call);
    } else {
        error_add_context(&err, "arguments");
        result = call_fail(reply, &err);
        session_audit_failure(session, &call, err.code, 0);
    }
    cJSON_Delete(arguments);
    return result;
}

static CallResult execute_job(Buffer *reply, Session *session, const WorkerJob *job)
{
    Error err;

    if (job->kind != JOB_LIST_RESOURCES && job->kind != JOB_READ_RESOURCE)
        return call_tool(reply, session, job);
    bool ok = job->kind == JOB_LIST_RESOURCES
                  ? session_list_resources(reply, session, job->cursor, &err)
                  : session_read_resource(reply, session,
                                          job->resource_uri ? job->resource_uri : "", &err);
    return ok ? (CallResult){} : (CallResult){.error = err};
}

static void add_allowed_paths(WorkerState *state, const char *added_paths)
{
    Settings *settings = &state->settings;

    while (added_paths && added_paths[state->added_paths_length]) {
        const char *path = added_paths + state->added_paths_length;
        size_t length = strcspn(path, "\n"), old_size = settings->path_count * sizeof path;
        settings->paths = memcpy(arena_allocate(&state->arena, old_size + sizeof path),
                                 settings->paths, old_size);
        settings->paths[settings->path_count++] = arena_copy(&state->arena, path, length);
        state->added_paths_length += length + 1;
        session_release_idle(state->session); /* Invalidates the cached database lookup. */
    }
}

static void run_job(WorkerState *state, const WorkerJob *job)
{
    Settings *settings = &state->settings;

    add_allowed_paths(state, job->added_paths);
    Settings saved_settings = *settings;
    if (job->max_seconds > 0) {
        settings->timeout_seconds = MIN_OF(settings->timeout_seconds, job->max_seconds);
        settings->has_explicit_timeout = true;
    }
    state->job_number++;
    watchdog_arm((WatchdogCallbacks){.is_cancelled = is_job_cancelled,
                                     .on_tick = send_progress,
                                     .abort_process = abort_job,
                                     .context = state});
    CallResult result = execute_job(&state->reply, state->session, job);
    watchdog_disarm();
    *settings = saved_settings;

    mutex_lock(shared.output_mutex);
    frame_send_result(STREAM_OUTPUT, &shared.scratch, &result,
                      (JsonSpan){state->reply.data, state->reply.length});
    mutex_unlock(shared.output_mutex);
    buffer_reset(&state->reply);
}

/* Blocks. Returns false at the end of the input. */
static bool receive_frame(Frame *out, ReadBuffer *input)
{
    while (!frame_consume(out, input))
        if (!read_buffer_fill(input, STREAM_INPUT))
            return false;
    return true;
}

/* Returns when input arrives, or when no idle work remains. */
static void run_idle_work(Session *session)
{
    bool is_ready;

    if (stream_wait(&is_ready, &(Stream){STREAM_INPUT}, 1, SESSION_IDLE_MS / 1000.0))
        return;
    session_release_idle(session);
    for (double delay_seconds; isfinite(delay_seconds = session_scrub(session));)
        if (stream_wait(&is_ready, &(Stream){STREAM_INPUT}, 1, delay_seconds))
            return;
}

static void serve_jobs(WorkerState *state)
{
    Session *session = state->session = session_new(&state->settings);

    for (Frame frame; receive_frame(&frame, &state->input);) {
        if (frame.kind == FRAME_CONFIG) {
            session_inherit_config(session, frame.payload, send_config);
            session_release_idle(session);
            continue;
        }
        WorkerJob job = frame_decode_job(&frame);
        run_job(state, &job);
        read_buffer_compact(&state->input);
        run_idle_work(session);
    }
    session_release_idle(session);
    session_free(session);
}

static bool receive_settings(WorkerState *state, Error *err)
{
    Frame frame;

    return (receive_frame(&frame, &state->input) && frame.kind == FRAME_SETTINGS &&
            settings_deserialize(&state->settings, &state->arena, frame.payload.text,
                                 frame.payload.length)) ||
           error_set(err, ERR_UNAVAILABLE, "",
                     "no settings on stdin: a worker is started only by localdb itself");
}

int worker_main(void)
{
    WorkerState state = {};
    Error err;

    process_ignore_terminal_signals();
    shared.output_mutex = mutex_new();
    bool ok = receive_settings(&state, &err) && watchdog_start(&err) &&
              thread_start(receive_cancellations, nullptr, &err);
    if (ok) {
        serve_jobs(&state);
        remove_temporary_directory(&state);
    } else {
        log_write(LOG_ERROR, "%s", err.message);
    }
    read_buffer_free(&state.input);
    buffer_free(&state.reply);
    arena_free(&state.arena);
    return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}
