/* thread.h: threads, mutexes and condition variables. */
#ifndef BASE_THREAD_H
#define BASE_THREAD_H

#include "base/error.h"

/* Calls `run(context)` on a new, detached thread. Fails with UNAVAILABLE. */
[[nodiscard]] bool thread_start(void *(*run)(void *), void *context, Error *err);

/* Not recursive. */
typedef struct Mutex Mutex;

/* The caller passes the result to mutex_free(). */
Mutex *mutex_new(void);
/* Accepts nullptr. `mutex` must be unlocked. */
void mutex_free(Mutex *mutex);
void mutex_lock(Mutex *mutex);
void mutex_unlock(Mutex *mutex);

/* A mutex with static storage duration that needs no initialization call:
 *
 *     static StaticMutex mutex;
 *     mutex_lock(mutex_get_static(&mutex)); */
typedef Mutex *_Atomic StaticMutex;

/* Returns the mutex in `slot`, creating it on first use. Thread-safe. It is never freed. */
Mutex *mutex_get_static(StaticMutex *slot);

typedef struct ConditionVariable ConditionVariable;

/* The caller passes the result to condition_free(). */
ConditionVariable *condition_new(void);
/* Accepts nullptr. No thread may be waiting on `condition`. */
void condition_free(ConditionVariable *condition);

/* Both waits release `mutex`, which the caller holds, and lock it again before they return. They
 * may wake spuriously, so call them in a loop that tests the predicate. */
void condition_wait(ConditionVariable *condition, Mutex *mutex);
/* Returns false if `timeout_seconds` elapsed first, measured on the monotonic clock. A negative
 * timeout counts as 0, and one longer than a day as a day. */
bool condition_timed_wait(ConditionVariable *condition, Mutex *mutex, double timeout_seconds);

/* Wakes at least one waiting thread. */
void condition_signal(ConditionVariable *condition);
/* Wakes all waiting threads. */
void condition_broadcast(ConditionVariable *condition);

#endif
