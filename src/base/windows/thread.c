#include "base/thread.h"

#include "win32.h"

#include <math.h>
#include <process.h>
#include <stdlib.h>

/* Both Windows types are valid when zeroed, and need no destruction. */
struct Mutex {
    SRWLOCK lock;
};

struct ConditionVariable {
    CONDITION_VARIABLE handle;
};

typedef struct {
    void *(*run)(void *);
    void *context;
} ThreadEntry;

static unsigned __stdcall run_thread(void *context)
{
    ThreadEntry entry = *(ThreadEntry *)context;

    free(context);
    entry.run(entry.context);
    return 0;
}

bool thread_start(void *(*run)(void *), void *context, Error *err)
{
    ThreadEntry *entry = memory_allocate(sizeof *entry);

    *entry = (ThreadEntry){run, context};
    uintptr_t handle = _beginthreadex(nullptr, 0, run_thread, entry, 0, nullptr);
    if (handle)
        return win32_close_handle(true, (HANDLE)handle); /* NOLINT(performance-no-int-to-ptr) */
    system_report_start_error("thread", err);
    free(entry);
    return false;
}

Mutex *mutex_new(void)
{
    return memory_allocate(sizeof(Mutex));
}

void mutex_free(Mutex *mutex)
{
    free(mutex);
}

void mutex_lock(Mutex *mutex)
{
    AcquireSRWLockExclusive(&mutex->lock);
}

void mutex_unlock(Mutex *mutex)
{
    ReleaseSRWLockExclusive(&mutex->lock);
}

ConditionVariable *condition_new(void)
{
    return memory_allocate(sizeof(ConditionVariable));
}

void condition_free(ConditionVariable *condition)
{
    free(condition);
}

void condition_wait(ConditionVariable *condition, Mutex *mutex)
{
    SleepConditionVariableSRW(&condition->handle, &mutex->lock, INFINITE, 0);
}

bool condition_timed_wait(ConditionVariable *condition, Mutex *mutex, double timeout_seconds)
{
    double seconds = MIN_OF(MAX_OF(timeout_seconds, 0), MAX_CONDITION_WAIT_SECONDS);
    return SleepConditionVariableSRW(&condition->handle, &mutex->lock, (DWORD)ceil(seconds * 1000),
                                     0);
}

void condition_signal(ConditionVariable *condition)
{
    WakeConditionVariable(&condition->handle);
}

void condition_broadcast(ConditionVariable *condition)
{
    WakeAllConditionVariable(&condition->handle);
}
