/* repository.h: a user's database, together with its store of snapshots, history and branches.
 *
 * Invariant: no transaction, cursor or lock outlives repository_end_call(). */
#ifndef OPERATION_REPOSITORY_H
#define OPERATION_REPOSITORY_H

#include "base/string_utils.h"
#include "config/settings.h"
#include "snapshot/branch.h"

#include <sqlite3.h>

typedef struct Repository Repository;

/* Accesses no file, and the database need not exist. `path` is absolute, with symlinks resolved.
 * The store is located under `data_directory`. `settings` must outlive the result, and may change
 * between tool calls. The caller frees the result with repository_free(). */
Repository *repository_new(const char *path, const char *data_directory, const Settings *settings);

/* Accepts null. */
void repository_free(Repository *repo);

/* Call these before and after each tool call. repository_begin_call() detects a file that was
 * replaced since the previous call. */
void repository_begin_call(Repository *repo);
void repository_end_call(Repository *repo);

/* Closes the database file. If the store was locked since the last release, verifies one slice of
 * it, and prunes and checkpoints it. Call it after an idle timeout. */
void repository_release_idle(Repository *repo);

/* Continues the verification of stored pages that repository_release_idle() began, if a slice is
 * due. Returns the seconds until the next slice, or INFINITY if there is none. */
double repository_scrub(Repository *repo);

/* If `err` is ERR_UNSUPPORTED_SCHEMA, adds the application's SQLite version to it, or replaces it
 * with ERR_NOT_A_DATABASE if the file is corrupt. Leaves any other error unchanged. */
void repository_explain_error(Repository *repo, Error *err);

/* Sets *out to a read-only connection to `snapshot_id`, or else to the head of `branch`, or to the
 * database file if both are null. *out is borrowed until repository_end_call() or the next call of
 * this function; finalize its statements before then. */
[[nodiscard]] bool repository_get_reader(sqlite3 **out, Repository *repo, const char *branch,
                                         const char *snapshot_id, Error *err);

/* The result is borrowed. Call store_begin_read() or repository_lock() before using it. */
Store *repository_get_store(Repository *repo);

/* Holds the store's lock until repository_end_call(). */
[[nodiscard]] bool repository_lock(Repository *repo, Error *err);

/* Like repository_lock(), but opens a missing store for reading instead of creating it. */
[[nodiscard]] bool repository_lock_if_stored(Repository *repo, Error *err);

/* Fails with ERR_NOT_FOUND if there is no branch `name`. A null `name` selects main, with `head` 0,
 * because the head of main is known only after a capture. */
[[nodiscard]] bool repository_find_branch(Branch *out, Repository *repo, const char *name,
                                          Error *err);

/* Resolves `name`, which is "main", a branch name or a snapshot id, to its current state. For
 * "main" it locks the store and captures the file. Fails with ERR_NOT_FOUND for an unknown name. */
[[nodiscard]] bool repository_resolve_state(StateId *out, Repository *repo, const char *name,
                                            Error *err);

/* The numbers of rows and of schema definitions that differ. */
typedef struct {
    int64_t added;
    int64_t removed;
    int64_t changed;
    int64_t definitions;
} ChangeCount;

/* Counts the differences between the states `from` and `to`. States are immutable, so a complete
 * result is cached. */
[[nodiscard]] bool repository_count_changes(ChangeCount *out, Repository *repo, StateId from,
                                            StateId to, Warnings *warnings, Error *err);

/* Opens the store for reading. If a crash interrupted the last operation, first captures the file,
 * which determines whether that operation can have committed. */
[[nodiscard]] bool repository_open_history(Repository *repo, Error *err);

/* Appends `insight` to the memo. */
[[nodiscard]] bool repository_add_insight(Repository *repo, const char *insight, Error *err);

/* Appends the memo to *out as numbered lines, oldest first. Does not create the store. */
[[nodiscard]] bool repository_read_memo(Buffer *out, Repository *repo, Error *err);

#endif
