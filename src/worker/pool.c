#include "worker/pool.h"

#include "base/thread.h"
#include "config/config.h"
#include "json/reader.h"

#include <stdlib.h>

/* The number of connections that a browser opens to one server. */
constexpr size_t POOL_SIZE = 6;

struct Pool {
    const Settings *settings;
    ConditionVariable *worker_released;
    Mutex *mutex;      /* Guards the remaining members, except for a worker that is in use. */
    ConfigFile config; /* The last valid configuration, which an idle worker may have missed. */
    Worker *workers[POOL_SIZE];
    bool is_in_use[POOL_SIZE];
    Buffer added_paths; /* In the format of WorkerJob.added_paths. */
    size_t added_path_count;
};

bool pool_new(Pool **out, const Settings *settings, Error *err)
{
    Pool *pool = *out = memory_allocate(sizeof *pool);

    pool->settings = settings;
    pool->mutex = mutex_new();
    pool->worker_released = condition_new();
    for (size_t i = 0; i < POOL_SIZE; i++)
        pool->workers[i] = worker_new(settings);
    config_file_refresh(&pool->config, settings);
    *err = pool->config.error;
    return err->code == ERR_NONE;
}

/* Returns the index of an idle worker, waiting for one if necessary. The caller holds the mutex. */
static size_t acquire_worker(Pool *pool)
{
    for (;;) {
        for (size_t i = 0; i < POOL_SIZE; i++) {
            if (!pool->is_in_use[i]) {
                pool->is_in_use[i] = true;
                return i;
            }
        }
        condition_wait(pool->worker_released, pool->mutex);
    }
}

CallResult pool_run(Buffer *reply, Pool *pool, WorkerJob job, Stream cancel_stream)
{
    mutex_lock(pool->mutex);
    size_t index = acquire_worker(pool);
    config_file_refresh(&pool->config, pool->settings);
    worker_inherit_config(pool->workers[index], json_span_from_buffer(&pool->config.source));
    char *added_paths = memory_copy_string(buffer_get_string(&pool->added_paths));
    mutex_unlock(pool->mutex);

    job.added_paths = added_paths;
    CallResult result = worker_run(reply, pool->workers[index], &job, cancel_stream);
    free(added_paths);

    mutex_lock(pool->mutex);
    pool->is_in_use[index] = false;
    condition_signal(pool->worker_released);
    mutex_unlock(pool->mutex);
    return result;
}

CallResult pool_run_in_new_worker(Buffer *reply, const Settings *settings, WorkerJob job)
{
    Error err;
    Worker *worker = worker_new(settings);
    CallResult result = worker_load_config(worker, &err)
                            ? worker_run(reply, worker, &job, STREAM_NONE)
                            : call_fail(reply, &err);

    worker_free(worker);
    return result;
}

void pool_add_allowed_path(Pool *pool, const char *path)
{
    mutex_lock(pool->mutex);
    buffer_format(&pool->added_paths, "%s\n", path);
    pool->added_path_count++;
    mutex_unlock(pool->mutex);
}

size_t pool_get_added_path_count(Pool *pool)
{
    mutex_lock(pool->mutex);
    size_t count = pool->added_path_count;
    mutex_unlock(pool->mutex);
    return count;
}

void pool_free(Pool *pool)
{
    if (!pool)
        return;
    for (size_t i = 0; i < POOL_SIZE; i++)
        worker_free(pool->workers[i]);
    config_file_free(&pool->config);
    buffer_free(&pool->added_paths);
    condition_free(pool->worker_released);
    mutex_free(pool->mutex);
    free(pool);
}
