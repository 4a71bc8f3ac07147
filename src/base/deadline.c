/* A call leaves PHASE_RUNNING exactly once, by compare-and-swap, to expired, cancelled or
 * uncancellable. A call that the watchdog observes as expired or cancelled can therefore never
 * commit. */
#include "base/deadline.h"

#include "base/platform.h"
#include "base/thread.h"

#include <stdatomic.h>

typedef enum {
    PHASE_IDLE,
    PHASE_RUNNING,
    PHASE_EXPIRED,
    PHASE_CANCELLED,
    PHASE_UNCANCELLABLE
} CallPhase;

constexpr double NO_DEADLINE = 1e12;
constexpr double INTERRUPT_GRACE_SECONDS = 2;

static struct {
    _Atomic CallPhase phase;
    _Atomic double deadline;
    _Atomic double timeout_seconds;
    const char *_Atomic stage;
    _Atomic uint64_t done;
    _Atomic uint64_t total;
    void (*_Atomic interrupt_handler)(void);
    _Atomic bool is_interrupting;
    _Atomic double first_interrupt_time;

    /* Accessed only by the thread that runs the call. */
    double remaining_at_pause;
    unsigned pause_depth;
} state;

static void transition_from_running(CallPhase next)
{
    CallPhase expected = PHASE_RUNNING;
    atomic_compare_exchange_strong(&state.phase, &expected, next);
}

void deadline_start(double timeout_seconds)
{
    state.timeout_seconds = timeout_seconds;
    state.pause_depth = 0;
    state.stage = nullptr;
    state.first_interrupt_time = 0;
    state.deadline = platform_get_monotonic_seconds() + timeout_seconds;
    state.phase = PHASE_RUNNING;
}

void deadline_set_timeout(double timeout_seconds)
{
    state.deadline = state.deadline - state.timeout_seconds + timeout_seconds;
    state.timeout_seconds = timeout_seconds;
}

double deadline_get_timeout(void)
{
    return state.timeout_seconds;
}

void deadline_stop(void)
{
    state.phase = PHASE_IDLE;
}

void deadline_cancel(void)
{
    transition_from_running(PHASE_CANCELLED);
}

bool deadline_is_expired_or_cancelled(void)
{
    if (state.phase == PHASE_RUNNING && platform_get_monotonic_seconds() > state.deadline)
        transition_from_running(PHASE_EXPIRED);
    CallPhase phase = state.phase;
    return phase == PHASE_EXPIRED || phase == PHASE_CANCELLED;
}

bool deadline_report_timeout(double timeout_seconds, Error *err)
{
    return error_set(err, ERR_QUERY_TIMEOUT,
                     "Restrict the query with WHERE, LIMIT or an index, or {agent:have the user "
                     "}raise --timeout or the database's commandTimeout.",
                     "the call exceeded its timeout of %g seconds; nothing was changed",
                     timeout_seconds);
}

bool deadline_check(Error *err)
{
    if (!deadline_is_expired_or_cancelled())
        return true;
    if (state.phase == PHASE_CANCELLED)
        return error_set(err, ERR_QUERY_TIMEOUT, "Repeat the call if it is still required.",
                         "cancelled; nothing was changed");
    return deadline_report_timeout(state.timeout_seconds, err);
}

double deadline_get_remaining_seconds(void)
{
    if (deadline_is_expired_or_cancelled())
        return 0;
    if (state.phase != PHASE_RUNNING || state.pause_depth > 0)
        return 1e6;
    double remaining = state.deadline - platform_get_monotonic_seconds();
    return MAX_OF(remaining, 0);
}

void deadline_pause(void)
{
    if (state.pause_depth == 0) {
        state.remaining_at_pause = deadline_get_remaining_seconds();
        state.deadline = NO_DEADLINE;
    }
    state.pause_depth++;
}

void deadline_resume(void)
{
    if (--state.pause_depth == 0)
        state.deadline = platform_get_monotonic_seconds() + state.remaining_at_pause;
}

bool deadline_disable_cancellation(Error *err)
{
    if (!deadline_is_expired_or_cancelled())
        transition_from_running(PHASE_UNCANCELLABLE);
    return deadline_check(err);
}

void deadline_set_interrupt_handler(void (*handler)(void))
{
    state.interrupt_handler = handler;
}

static void *call_interrupt_handler(void *unused)
{
    void (*handler)(void) = state.interrupt_handler;
    if (handler)
        handler();
    state.is_interrupting = false;
    return unused;
}

/* The handler runs on a separate thread, since it may block on the network indefinitely. */
bool deadline_run_interrupt_handler(void)
{
    if (!state.interrupt_handler)
        return false;
    if (state.first_interrupt_time == 0)
        state.first_interrupt_time = platform_get_monotonic_seconds();
    if (!atomic_exchange(&state.is_interrupting, true) &&
        !thread_start(call_interrupt_handler, nullptr, &(Error){}))
        state.is_interrupting = false;
    return platform_get_monotonic_seconds() - state.first_interrupt_time < INTERRUPT_GRACE_SECONDS;
}

void deadline_set_progress(const char *stage, uint64_t done, uint64_t total)
{
    atomic_store_explicit(&state.done, done, memory_order_relaxed);
    atomic_store_explicit(&state.total, total, memory_order_relaxed);
    atomic_store_explicit(&state.stage, stage, memory_order_relaxed);
}

Progress deadline_get_progress(void)
{
    return (Progress){.stage = state.stage, .done = state.done, .total = state.total};
}
