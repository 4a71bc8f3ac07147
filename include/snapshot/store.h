/* store.h: the states, history and branches of one database, in one directory.
 *
 * Invariant: reading a stored state returns the bytes that were stored, or fails with
 * ERR_SNAPSHOT_CORRUPT. Any other failure to read or write the store is ERR_SNAPSHOT_FAILED.
 * Several processes share a store: a writer holds its lock, and a reader sees a consistent view.
 * The format is described in docs/internals/storage.md. */
#ifndef SNAPSHOT_STORE_H
#define SNAPSHOT_STORE_H

#include "base/buffer.h"
#include "base/memory.h"
#include "base/string_utils.h"

#include <stdint.h>

/* Every write to a store modifies this file or its WAL. */
#define STORE_CATALOG_FILE_NAME "catalog.db"

/* Starts the name of a copy of an unreadable database file. A Unix time in ms follows, by which
 * pruning removes the copy. */
#define STORE_UNREADABLE_FILE_PREFIX "unreadable-"

typedef struct Store Store;
typedef int64_t StateId; /* 0 means no state. */
typedef int64_t BranchId;

constexpr BranchId BRANCH_MAIN = 0;

/* An id in the form shown to users. A random tag follows the number, so that an id from another
 * database, or from a deleted store, matches nothing. */
typedef struct {
    char string[40];
} PublicId;

/* Accesses no file. Copies both paths. The caller frees the result with store_free(). */
Store *store_new(const char *data_directory, const char *database_path);
void store_free(Store *store);

/* Valid until store_free(). */
const char *store_get_directory(const Store *store);
bool store_exists(const Store *store);

/* Moves to *out the warnings about corruption that `store` has recovered from since the last call.
 * Until then, pruning retains a catalog that the recovery quarantined. */
void store_take_warnings(Warnings *out, Store *store);

/* All other access must occur between one of these two calls and store_release().
 * store_begin_read() treats a missing store as empty, and store_lock() creates it. store_lock() may
 * follow store_begin_read() once every state is closed, and fails with ERR_DATABASE_BUSY if another
 * process holds the lock until the deadline, or is suspended while it holds it. */
[[nodiscard]] bool store_begin_read(Store *store, Error *err);
[[nodiscard]] bool store_lock(Store *store, Error *err);
void store_release(Store *store);

/* Acquires the lock only if `store` is open and the lock is free. */
[[nodiscard]] bool store_try_lock(Store *store);

/* A durable commit is synced to disk, together with all earlier commits. */
typedef enum { COMMIT_LAZY, COMMIT_DURABLE } Durability;

/* Requires the lock. Call store_end_transaction() even on failure. */
[[nodiscard]] bool store_begin_transaction(Store *store, Durability durability, Error *err);

/* Commits if `should_commit` is true. Otherwise rolls back, leaves `err` unchanged and returns
 * false. */
[[nodiscard]] bool store_end_transaction(Store *store, bool should_commit, Error *err);

/* Checkpoints the catalog's WAL, unless another process is reading it. Requires the lock. */
[[nodiscard]] bool store_checkpoint(Store *store, Error *err);

/* Adds `note` in a durable transaction. Requires the lock. */
[[nodiscard]] bool store_add_note(Store *store, const char *note, Error *err);

/* Appends the notes to *out as numbered lines, oldest first. */
[[nodiscard]] bool store_write_notes(Buffer *out, Store *store, Error *err);

#endif
