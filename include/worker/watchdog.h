/* watchdog.h: a thread that supervises the call that runs in this process.
 *
 * A single SQL function can run for minutes without checking the deadline, and only terminating the
 * process stops it. That is safe: an expired or cancelled call can no longer commit
 * (base/deadline.h), so it leaves the same state as a crash. */
#ifndef WORKER_WATCHDOG_H
#define WORKER_WATCHDOG_H

#include "base/error.h"

constexpr double WATCHDOG_TICK_SECONDS = 0.05;

/* Callbacks are serialized by the watchdog's mutex, and must not call the functions below. */
typedef struct {
    /* Polled on every tick. If it returns true, the call is cancelled. */
    bool (*is_cancelled)(void *context);
    /* `tick_count` starts at 1 for each call. */
    void (*on_tick)(void *context, unsigned tick_count);
    /* Invoked about half a second after the call expired or was cancelled, if it is still running.
     * Must terminate the process. If null, the call is allowed to finish. */
    void (*abort_process)(void *context);
    void *context;
} WatchdogCallbacks;

/* Starts the thread, unless it is running. Fails with ERR_UNAVAILABLE. */
[[nodiscard]] bool watchdog_start(Error *err);

/* Supervises one call. No callback runs after watchdog_disarm() has returned. */
void watchdog_arm(WatchdogCallbacks callbacks);
void watchdog_disarm(void);

/* Polls `is_cancelled` now instead of on the next tick. Thread-safe. */
void watchdog_check_cancellation(void);

#endif
