/* client.h: runs tool calls in a child process, which can be terminated and replaced.
 *
 * The frontend stays responsive while a job runs, and survives a job that must be aborted
 * (worker/watchdog.h). The process starts with the first job, and exits when the frontend does.
 *
 * Use worker_run() to block until a job has finished. An event loop calls worker_begin(), and then
 * repeats: call worker_next_event() until it returns false, wait until worker_get_stream() is
 * readable, and call worker_read_output(). */
#ifndef WORKER_CLIENT_H
#define WORKER_CLIENT_H

#include "base/process.h"
#include "config/settings.h"
#include "dispatch/call.h"

/* The subcommand that runs worker_main(). */
#define WORKER_COMMAND "worker"

typedef enum {
    JOB_CALL_TOOL,      /* The payload is the tool's JSON reply. */
    JOB_DEFER_CALL,     /* Runs session_defer_call(). The payload is its JSON reply. */
    JOB_LIST_RESOURCES, /* The payload is the JSON members of the result. */
    JOB_READ_RESOURCE,  /* The payload is the content of the resource. */
    JOB_RECOVER,        /* Internal: follows a call whose process was terminated. */
} WorkerJobKind;

/* An empty string in a job is equivalent to null. */
typedef struct {
    WorkerJobKind kind;
    Call call;          /* `arguments` and `row_sink` are ignored. */
    JsonSpan arguments; /* Unparsed; empty for none. */
    const char *resource_uri;
    const char *cursor; /* JOB_LIST_RESOURCES */
    double max_seconds; /* Lowers the timeout of this job; 0 for no change. */
    /* Newline-terminated paths that are allowed in addition to those of the settings. It must
     * start with the value that the previous job had. */
    const char *added_paths;

    /* JOB_DEFER_CALL: the arguments of session_defer_call(). */
    PromptFailure prompt_failure;
    const char *rejection_json;

    /* JOB_RECOVER: the values for the audit entry of the terminated call. */
    ErrorCode failure_code;
    double elapsed_seconds;
} WorkerJob;

typedef struct {
    bool is_finished;  /* If false, `payload` is a progress message. */
    CallResult result; /* Set if `is_finished`. */
    JsonSpan payload;  /* Valid until the next call on the worker. */
} WorkerEvent;

typedef struct Worker Worker;

/* Starts no process. `settings` must outlive the worker. */
Worker *worker_new(const Settings *settings);

/* Waits for the process to exit, and removes the temporary directory of the settings. Returns false
 * if the exit status is not 0. */
bool worker_free(Worker *worker);

/* Reads the configuration file, and fails if it is invalid. Call it before the first job. */
[[nodiscard]] bool worker_load_config(Worker *worker, Error *err);

/* The alternative to worker_load_config() for workers that must agree: sets the last valid
 * configuration, which applies while the file is invalid. Call it between jobs. */
void worker_inherit_config(Worker *worker, JsonSpan config_json);

/* Runs `job` and appends its payload to `reply`. Cancels the job if `cancel_stream` becomes ready;
 * pass STREAM_NONE to disable that. */
CallResult worker_run(Buffer *reply, Worker *worker, const WorkerJob *job, Stream cancel_stream);

/* Starts `job`; no other may be running. It produces exactly one finished event, even if the
 * process dies, and its strings must remain valid until then. */
void worker_begin(Worker *worker, const WorkerJob *job);

/* Makes the running job finish soon: with an error, or with its result if it is already committing.
 * Idempotent. */
void worker_cancel(Worker *worker);

/* Returns STREAM_NONE while there is no process. */
Stream worker_get_stream(const Worker *worker);
void worker_read_output(Worker *worker);

/* Returns false if no event is available. Does not block. */
bool worker_next_event(WorkerEvent *out, Worker *worker);

/* The entry point of the worker process, to be called after connection_setup(). Reads its settings
 * from stdin. Returns the exit status. */
int worker_main(void);

#endif
