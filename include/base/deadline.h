/* deadline.h: the deadline, cancellation state and progress of the running tool call.
 *
 * A process runs one call at a time, so this state is global. Long-running code polls it and stops
 * cooperatively; a watchdog thread may terminate a process whose call remains expired or cancelled.
 * Nothing expires outside deadline_start() and deadline_stop(). */
#ifndef BASE_DEADLINE_H
#define BASE_DEADLINE_H

#include "base/error.h"

#include <stdint.h>

void deadline_start(double timeout_seconds);
void deadline_stop(void);

/* Replaces the running call's timeout. `timeout_seconds` is measured from the start of the call. */
void deadline_set_timeout(double timeout_seconds);

/* Cheap enough for inner loops. Thread-safe. */
bool deadline_is_expired_or_cancelled(void);

/* Fails with QUERY_TIMEOUT if the call is expired or cancelled. */
[[nodiscard]] bool deadline_check(Error *err);

/* Fills `err` with the QUERY_TIMEOUT of a call that exceeded `timeout_seconds`. Returns false. */
bool deadline_report_timeout(double timeout_seconds, Error *err);

/* Returns 0 if the call is expired or cancelled, and a large number if no deadline applies. */
double deadline_get_remaining_seconds(void);

/* Suspend the timeout during work proportional to the database size, such as the first snapshot.
 * The call can still be cancelled. Pauses nest. */
void deadline_pause(void);
void deadline_resume(void);

/* Call immediately before a commit. Fails like deadline_check(). On success the call can no longer
 * expire or be cancelled, so the caller always receives the result of the commit. */
[[nodiscard]] bool deadline_disable_cancellation(Error *err);

/* Code that blocks on a remote server cannot poll. For the duration of the wait it registers
 * `handler`, which aborts the wait from another thread, and afterwards it passes nullptr. */
void deadline_set_interrupt_handler(void (*handler)(void));

/* For a watchdog whose call is expired or cancelled: runs the registered handler on a new thread.
 * Returns true if the watchdog should not terminate the process yet, because a handler is
 * registered and was first run less than 2 seconds ago. */
bool deadline_run_interrupt_handler(void);

/* Records that `done` of `total` units of `stage`, a static string, are complete. Cheap enough for
 * inner loops. */
void deadline_set_progress(const char *stage, uint64_t done, uint64_t total);

typedef struct {
    const char *stage; /* nullptr before the call's first deadline_set_progress(). */
    uint64_t done;
    uint64_t total;
} Progress;

/* The next three functions are thread-safe. */

Progress deadline_get_progress(void);
/* Has no effect if no call is running, or after deadline_disable_cancellation(). */
void deadline_cancel(void);
/* Returns the running call's timeout in seconds. */
double deadline_get_timeout(void);

#endif
