/* pool.h: a fixed number of workers, shared by threads. Each process starts on first use. */
#ifndef WORKER_POOL_H
#define WORKER_POOL_H

#include "worker/client.h"

typedef struct Pool Pool;

/* `settings` must outlive the pool. Fails with BAD_FILE if the configuration file is invalid. The
 * caller passes `*out` to pool_free() in either case. */
[[nodiscard]] bool pool_new(Pool **out, const Settings *settings, Error *err);

/* Waits for an idle worker, runs `job` and appends the tool's JSON to `reply`. The job is cancelled
 * if `cancel_stream` becomes ready; pass STREAM_NONE to disable that. */
CallResult pool_run(Buffer *reply, Pool *pool, WorkerJob job, Stream cancel_stream);

/* Runs `job` in a new worker with `settings`, and then removes `settings->temporary_dir`. */
CallResult pool_run_in_new_worker(Buffer *reply, const Settings *settings, WorkerJob job);

/* Allows all later jobs to use `path`, which is absolute and contains no newline. */
void pool_add_allowed_path(Pool *pool, const char *path);
size_t pool_get_added_path_count(Pool *pool);

/* Accepts nullptr. No job may be running. */
void pool_free(Pool *pool);

#endif
