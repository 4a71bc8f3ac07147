#include "lock_wait.h"

#include "store_private.h"

#include "base/deadline.h"
#include "base/log.h"
#include "base/platform.h"
#include "base/thread.h"

constexpr double HEARTBEAT_INTERVAL_SECONDS = 1;
constexpr int MAX_MISSED_HEARTBEATS = 10;

static struct {
    StaticMutex mutex; /* Guards the remaining members. */
    LIST(FileLock *) held_locks;
    bool is_thread_running;
} heartbeat;

/* Exits when no lock is held, so an idle process never wakes. */
static void *run_heartbeat(void *unused)
{
    for (bool is_running = true; is_running;) {
        platform_sleep(HEARTBEAT_INTERVAL_SECONDS);
        mutex_lock(heartbeat.mutex);
        for (size_t i = 0; i < heartbeat.held_locks.count; i++)
            platform_lock_update_time(heartbeat.held_locks.items[i]);
        is_running = heartbeat.is_thread_running = heartbeat.held_locks.count > 0;
        mutex_unlock(heartbeat.mutex);
    }
    return unused;
}

bool lock_try_acquire(Store *store)
{
    if (!platform_lock_try_acquire(store->lock))
        return false;
    store->is_locked = true;
    mutex_lock(mutex_get_static(&heartbeat.mutex));
    LIST_PUSH(heartbeat.held_locks, store->lock);
    if (!heartbeat.is_thread_running)
        heartbeat.is_thread_running = thread_start(run_heartbeat, nullptr, &(Error){});
    mutex_unlock(heartbeat.mutex);
    return true;
}

void lock_release(Store *store)
{
    mutex_lock(heartbeat.mutex);
    for (size_t i = 0; i < heartbeat.held_locks.count; i++)
        if (heartbeat.held_locks.items[i] == store->lock)
            heartbeat.held_locks.items[i] =
                heartbeat.held_locks.items[--heartbeat.held_locks.count];
    mutex_unlock(heartbeat.mutex);
    platform_lock_release(store->lock);
    store->is_locked = false;
}

/* Missed heartbeats are counted, not timed, so that a suspension of this process, or of the whole
 * system, counts as one. */
typedef struct {
    double next_check_seconds;
    int64_t modified_ns;
    int missed_count;
    bool has_logged;
} HolderMonitor;

static bool check_holder(HolderMonitor *monitor, const Store *store, Error *err)
{
    FileMetadata metadata;
    if (platform_get_monotonic_seconds() < monitor->next_check_seconds)
        return true;
    if (!monitor->has_logged)
        log_write(LOG_INFO, "waiting for another localdb process to release %s", store->lock_path);
    deadline_set_progress("waiting for another localdb process", 0, 0);
    platform_stat(&metadata, store->lock_path);
    *monitor = (HolderMonitor){
        .next_check_seconds = platform_get_monotonic_seconds() + HEARTBEAT_INTERVAL_SECONDS,
        .modified_ns = metadata.modified_ns,
        .missed_count =
            metadata.modified_ns == monitor->modified_ns ? monitor->missed_count + 1 : 1,
        .has_logged = true,
    };
    return monitor->missed_count < MAX_MISSED_HEARTBEATS ||
           error_set(err, ERR_DATABASE_BUSY,
                     "Nothing was changed. {agent:Ask the user to resume}{cli:Resume} or end that "
                     "process, which may be a suspended job, and try again.",
                     "another localdb process holds %s, and has not responded for %g seconds",
                     store->lock_path, MAX_MISSED_HEARTBEATS * HEARTBEAT_INTERVAL_SECONDS);
}

bool lock_wait_and_acquire(Store *store, Error *err)
{
    HolderMonitor monitor = {.next_check_seconds =
                                 platform_get_monotonic_seconds() + HEARTBEAT_INTERVAL_SECONDS};
    for (int64_t attempt_count = 0; !lock_try_acquire(store); attempt_count++) {
        if (deadline_is_expired_or_cancelled() || deadline_get_remaining_seconds() < 0.01)
            return error_set(err, ERR_DATABASE_BUSY, "Nothing was changed. Try again.",
                             "another localdb process is writing to this database");
        if (!check_holder(&monitor, store, err))
            return false;
        platform_sleep(attempt_count < 100 ? 0.0001 : 0.002);
    }
    if (monitor.has_logged)
        deadline_set_progress(nullptr, 0, 0);
    return true;
}
