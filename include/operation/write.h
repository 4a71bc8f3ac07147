/* write.h: the functions that change a database or its branches.
 *
 * Invariant: a change to the database file is atomic, and the store durably holds the previous
 * state before it commits. A preview changes neither the file nor history.
 *
 * A write fails with ERR_CONFIRMATION_REQUIRED if it needs an approval that its options lack, and
 * with ERR_IMPACT_CHANGED if it does not match a preview id in its options. */
#ifndef OPERATION_WRITE_H
#define OPERATION_WRITE_H

#include "diff/impact.h"
#include "operation/repository.h"
#include "operation/script_run.h"
#include "snapshot/store.h"

/* The strings may be null. */
typedef struct {
    const char *branch; /* Null for the database file. */
    bool is_preview;
    bool may_create;                 /* Create the database file if it does not exist. */
    bool is_approved;                /* The change is approved, whatever its impact. */
    const char *preview_id;          /* The change must match this preview, which is used once. */
    const char *approved_preview_id; /* The change is approved if it matches this preview. */
    /* From the rejection that `is_approved` answers. Unless `preview_id` is set, the impact must
     * match it. */
    const char *reported_preview_id;
    bool discards_later_writes; /* A restore's approval also covers other programs' later writes. */
    const char *client;         /* `client` and `message` are recorded in history. */
    const char *message;
    Warnings *warnings;
} WriteOptions;

/* Initialize with {}. A failed write leaves the fields that it had computed. The caller frees it
 * with write_result_free(). */
typedef struct {
    bool is_measured; /* `impact`, `risk`, `is_destructive` and `preview_id` are set. */
    Impact impact;
    Risk risk;
    bool is_destructive;
    PublicId preview_id;
    bool is_impact_unknown; /* One of the states needs a newer SQLite. */
    PublicId operation_id;  /* `operation_id` and `snapshot_id` are empty unless it committed. */
    PublicId snapshot_id;
} WriteResult;

void write_result_free(WriteResult *result);

/* Runs run->script, which was parsed from `sql`. See script_run() for `run`. */
[[nodiscard]] bool write_script(WriteResult *out, Repository *repo, const char *sql, ScriptRun *run,
                                const WriteOptions *options, Error *err);

/* Creates the branch `name` at `from`, which is "main", a branch name or a snapshot id. */
[[nodiscard]] bool write_create_branch(Repository *repo, const char *name, const char *from,
                                       Error *err);

/* Discards the branch `name`. out->impact is its unmerged changes, and out->snapshot_id its head.
 */
[[nodiscard]] bool write_discard_branch(WriteResult *out, Repository *repo, const char *name,
                                        const WriteOptions *options, Error *err);

/* Replaces the database file, or options->branch, with the state `snapshot_id`. Fails with
 * ERR_NOT_FOUND or ERR_SNAPSHOT_CORRUPT before it changes anything. */
[[nodiscard]] bool write_restore(WriteResult *out, Repository *repo, const char *snapshot_id,
                                 const WriteOptions *options, Error *err);

/* Undoes `operation` by restoring its snapshot. Requires the store's lock. Fails with ERR_CONFLICT
 * if the database was modified after `operation`. */
[[nodiscard]] bool write_restore_as_undo(WriteResult *out, Repository *repo,
                                         const Operation *operation, const WriteOptions *options,
                                         Error *err);

#endif
