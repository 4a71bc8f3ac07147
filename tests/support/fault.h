/* fault.h: injects a fault into the Nth file operation or allocation of SQLite.
 *
 * localdb writes all of its data through SQLite's VFS, so one shim intercepts every write. The shim
 * skips syncs, which makes tests fast, and can record the writes that a power loss would discard.
 */
#ifndef SUPPORT_FAULT_H
#define SUPPORT_FAULT_H

#include <stdint.h>

typedef enum {
    FAULT_IO,         /* One write, sync, truncation, creation or deletion fails. */
    FAULT_DISK_FULL,  /* From that operation on, every write that would extend a file fails. */
    FAULT_ALLOCATION, /* One of SQLite's allocations fails. */
    FAULT_KILL,       /* The process exits, as it also does when malloc() fails. */
    FAULT_POWER_LOSS, /* It exits, and each unsynced write is randomly persisted, lost or torn. */
} FaultKind;

constexpr int FAULT_EXIT_STATUS = 99;

/* Call it once, before any other use of SQLite. */
void fault_install(void);

/* Starts recording unsynced writes. The records are never freed, so use it in a child process. */
void fault_record_writes(void);

/* Schedules a fault of `kind` for the `nth` operation from now, counted from 1; 0 for none. */
void fault_arm(FaultKind kind, long nth);

/* Returns true if the fault was triggered. */
bool fault_disarm(void);

/* Reverts a subset of the unsynced writes, selected by `seed`, and exits with FAULT_EXIT_STATUS. */
[[noreturn]] void fault_simulate_power_loss(uint64_t seed);

#endif
