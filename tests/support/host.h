/* host.h: test operations whose implementation differs between POSIX and Windows. */
#ifndef SUPPORT_HOST_H
#define SUPPORT_HOST_H

#include "base/process.h"

/* The names of the environment variables that hold the user's directories. */
typedef struct {
    const char *home, *data, *config, *temporary;
} HostVariables;
extern const HostVariables host_variables;

/* Unsets `name` if `value` is nullptr. */
bool host_set_variable(const char *name, const char *value);

/* Returns zeroed memory that is shared with every task of host_spawn_task(). */
void *host_map_shared_memory(size_t size);
bool host_unmap_shared_memory(void *memory, size_t size);

/* Runs `run(context)` concurrently, with database locks independent of the test's: in a child
 * process on POSIX, and on a thread on Windows. Returns a handle for host_join_task(). */
intptr_t host_spawn_task(void (*run)(void *), void *context);
/* Waits for `task`. Returns true if it succeeded. */
bool host_join_task(intptr_t task);

/* True if another process holds a lock on the database at `path`. */
bool host_is_locked(const char *path);
/* Kills the child of `parent` that holds a lock on the database at `path`. False if there is none.
 */
bool host_kill_child(const Process *parent, const char *path);

#endif
