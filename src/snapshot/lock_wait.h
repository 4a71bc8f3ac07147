/* lock_wait.h: acquires and releases a store's lock, and detects a holder that has stopped.
 *
 * While a process holds a lock, a thread updates the lock file's modification time every second.
 * This heartbeat continues during a long copy, sync or statement, and ends if the process is
 * suspended. */
#ifndef SNAPSHOT_LOCK_WAIT_H
#define SNAPSHOT_LOCK_WAIT_H

#include "snapshot/store.h"

/* Sets store->is_locked and returns true if store->lock, which must be open, is free. */
[[nodiscard]] bool lock_try_acquire(Store *store);

/* Like lock_try_acquire(), but waits. Fails with ERR_DATABASE_BUSY at the deadline of the call, or
 * after ten seconds without a heartbeat. */
[[nodiscard]] bool lock_wait_and_acquire(Store *store, Error *err);

void lock_release(Store *store);

#endif
