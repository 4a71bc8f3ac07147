/* The portable part of thread.h. The rest is in posix/ and windows/. */
#include "base/thread.h"

#include <stdatomic.h>

Mutex *mutex_get_static(StaticMutex *slot)
{
    Mutex *existing = *slot;
    if (existing)
        return existing;

    Mutex *created = mutex_new();
    if (atomic_compare_exchange_strong(slot, &existing, created))
        return created;
    mutex_free(created);
    return existing;
}
