/* sandbox.h: two private connections to one state: `before` is unmodified, and `after` is writable.
 *
 * Invariant: no write through `after` modifies the state, its file, its journal or its WAL.
 * Checked by: tests/test_differential.c. */
#ifndef SANDBOX_SANDBOX_H
#define SANDBOX_SANDBOX_H

#include "db/live_page_source.h"

/* Initialize with {}, and do not move it. Call sandbox_close(), also after a failed open. */
typedef struct {
    sqlite3 *before;
    sqlite3 *after;
    Patch patch; /* With an overlay, the pages that `after` has committed. */

    LivePageSource live;
    double detach_time; /* When to call live_detach(), in monotonic seconds; 0 for never. */
} Sandbox;

/* Opens overlays on `state`, which must outlive `sandbox`. */
[[nodiscard]] bool sandbox_open_state(Sandbox *sandbox, PageSource *state, Error *err);

/* Clones the file into memory if its size is at most `clone_max_bytes`, and otherwise opens
 * overlays on it. Fails as live_open() does. */
[[nodiscard]] bool sandbox_open_file(Sandbox *sandbox, Database *database, uint64_t clone_max_bytes,
                                     Error *err);

void sandbox_close(Sandbox *sandbox);

#endif
