#include "base/thread.h"

#include "../system.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <time.h>

struct Mutex {
    pthread_mutex_t handle;
};

struct ConditionVariable {
    pthread_cond_t handle;
};

bool thread_start(void *(*run)(void *), void *context, Error *err)
{
    pthread_t thread;
    int error_number = pthread_create(&thread, nullptr, run, context);

    if (error_number) {
        errno = error_number;
        return system_report_start_error("thread", err);
    }
    pthread_detach(thread);
    return true;
}

Mutex *mutex_new(void)
{
    Mutex *mutex = memory_allocate(sizeof *mutex);

    pthread_mutex_init(&mutex->handle, nullptr);
    return mutex;
}

void mutex_free(Mutex *mutex)
{
    if (mutex)
        pthread_mutex_destroy(&mutex->handle);
    free(mutex);
}

void mutex_lock(Mutex *mutex)
{
    pthread_mutex_lock(&mutex->handle);
}

void mutex_unlock(Mutex *mutex)
{
    pthread_mutex_unlock(&mutex->handle);
}

ConditionVariable *condition_new(void)
{
    ConditionVariable *condition = memory_allocate(sizeof *condition);
    pthread_condattr_t attributes;

    pthread_condattr_init(&attributes);
#ifndef __APPLE__
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
#endif
    pthread_cond_init(&condition->handle, &attributes);
    pthread_condattr_destroy(&attributes);
    return condition;
}

void condition_free(ConditionVariable *condition)
{
    if (condition)
        pthread_cond_destroy(&condition->handle);
    free(condition);
}

void condition_wait(ConditionVariable *condition, Mutex *mutex)
{
    pthread_cond_wait(&condition->handle, &mutex->handle);
}

static struct timespec convert_to_timespec(double seconds)
{
    time_t integer_part = (time_t)seconds;
    return (struct timespec){integer_part, (long)((seconds - (double)integer_part) * 1e9)};
}

bool condition_timed_wait(ConditionVariable *condition, Mutex *mutex, double timeout_seconds)
{
    double seconds = MIN_OF(MAX_OF(timeout_seconds, 0), MAX_CONDITION_WAIT_SECONDS);
#ifdef __APPLE__
    /* macOS has no pthread_condattr_setclock(). A relative timeout ignores the wall clock. */
    struct timespec timeout = convert_to_timespec(seconds);
    return pthread_cond_timedwait_relative_np(&condition->handle, &mutex->handle, &timeout) == 0;
#else
    struct timespec deadline = convert_to_timespec(platform_get_monotonic_seconds() + seconds);
    return pthread_cond_timedwait(&condition->handle, &mutex->handle, &deadline) == 0;
#endif
}

void condition_signal(ConditionVariable *condition)
{
    pthread_cond_signal(&condition->handle);
}

void condition_broadcast(ConditionVariable *condition)
{
    pthread_cond_broadcast(&condition->handle);
}
