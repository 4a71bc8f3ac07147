/* watchdog.c: the thread waits indefinitely only after it has found no call armed, and is signalled
 * only in that state. A burst of short calls therefore wakes it once per tick, not once per call.
 */
#include "worker/watchdog.h"

#include "base/deadline.h"
#include "base/platform.h"
#include "base/thread.h"

/* The time that an expired call has to stop by itself, which preserves the process and its caches.
 */
constexpr unsigned GRACE_TICKS = 9;

/* Never freed, because the thread runs until the process exits. */
static struct {
    ConditionVariable *armed;
    Mutex *mutex; /* Guards the remaining members. */
    bool is_started;
    bool is_parked; /* The thread is waiting without a timeout. */
    bool is_armed;
    WatchdogCallbacks callbacks;
    double next_tick_time;
    unsigned tick_count;
    unsigned expired_tick_count;
} watchdog;

static void cancel_if_requested(void)
{
    if (watchdog.is_armed && watchdog.callbacks.is_cancelled(watchdog.callbacks.context))
        deadline_cancel();
}

static void run_tick(void)
{
    const WatchdogCallbacks *callbacks = &watchdog.callbacks;

    cancel_if_requested();
    if (deadline_is_expired_or_cancelled() && !deadline_run_interrupt_handler() &&
        ++watchdog.expired_tick_count > GRACE_TICKS && callbacks->abort_process)
        callbacks->abort_process(callbacks->context);
    callbacks->on_tick(callbacks->context, ++watchdog.tick_count);
    watchdog.next_tick_time = platform_get_monotonic_seconds() + WATCHDOG_TICK_SECONDS;
}

static void *run_thread(void *unused)
{
    mutex_lock(watchdog.mutex);
    for (;;) {
        double remaining_seconds = watchdog.next_tick_time - platform_get_monotonic_seconds();
        watchdog.is_parked = remaining_seconds <= 0 && !watchdog.is_armed;
        if (watchdog.is_parked)
            condition_wait(watchdog.armed, watchdog.mutex);
        else if (remaining_seconds > 0)
            (void)condition_timed_wait(watchdog.armed, watchdog.mutex, remaining_seconds);
        else
            run_tick();
    }
    return unused;
}

bool watchdog_start(Error *err)
{
    if (!watchdog.mutex) {
        watchdog.mutex = mutex_new();
        watchdog.armed = condition_new();
    }
    if (!watchdog.is_started)
        watchdog.is_started = thread_start(run_thread, nullptr, err);
    return watchdog.is_started;
}

void watchdog_arm(WatchdogCallbacks callbacks)
{
    mutex_lock(watchdog.mutex);
    watchdog.is_armed = true;
    watchdog.callbacks = callbacks;
    watchdog.next_tick_time = platform_get_monotonic_seconds() + WATCHDOG_TICK_SECONDS;
    watchdog.tick_count = watchdog.expired_tick_count = 0;
    bool is_parked = watchdog.is_parked;
    mutex_unlock(watchdog.mutex);
    if (is_parked)
        condition_signal(watchdog.armed);
}

void watchdog_disarm(void)
{
    mutex_lock(watchdog.mutex);
    watchdog.is_armed = false;
    mutex_unlock(watchdog.mutex);
}

void watchdog_check_cancellation(void)
{
    mutex_lock(watchdog.mutex);
    cancel_if_requested();
    mutex_unlock(watchdog.mutex);
}
