/* capture.h: keeps the head state of main equal to the database file. Every function requires the
 * store's lock.
 *
 * Invariant: a page is excluded from comparison only if it is proven unchanged, and a new state
 * depends only on stored bytes that have been verified. */
#ifndef SNAPSHOT_CAPTURE_H
#define SNAPSHOT_CAPTURE_H

#include "db/live_page_source.h"
#include "snapshot/store.h"

typedef enum {
    CAPTURE_NORMAL,
    /* Before the database's write lock is acquired. Does only the work that would block the
     * application for longer under that lock, so the resulting state may be out of date. */
    CAPTURE_BEFORE_LOCK,
    /* The write connection is the destination of a backup: it holds the write lock, and must not
     * run SQL. */
    CAPTURE_IN_BACKUP,
} CaptureMode;

/* Stores the changes in `database` since the last capture, and sets *out to the head state of main.
 * If that state is corrupt, stores a new base. Fails with ERR_SNAPSHOT_FAILED if the store cannot
 * be written. */
[[nodiscard]] bool capture_database(StateId *out, Store *store, Database *database,
                                    CaptureMode mode, Error *err);

/* Records that the head state of main equals `database` as of this process's `commit`.
 * capture_database() must have run under the same write lock as that commit. */
void capture_record_commit(Store *store, const Database *database, WalPosition commit);

/* Makes the next capture examine the file. Call it when the result of a commit is unknown. */
void capture_invalidate_cache(Store *store);

/* Saves a change token, which lets the next capture skip the comparison of every page. Call it
 * before the connections of `database` close. */
void capture_save_change_token(Store *store, Database *database);

#endif
