/* history.h: the log of operations.
 *
 * An operation record is written once, before its commit, and is never updated. Its status is
 * derived from other records: it committed if a state refers to it, and later undos and restores
 * determine whether it is still in effect.
 *
 * A function that reads a record with an invalid checksum fails with ERR_SNAPSHOT_CORRUPT, unless
 * its comment says otherwise. */
#ifndef SNAPSHOT_HISTORY_H
#define SNAPSHOT_HISTORY_H

#include "snapshot/store.h"

typedef struct {
    int64_t id;
    uint32_t tag; /* The random part of its public id. */
    BranchId branch;
    int64_t time_ms;
    int64_t duration_us; /* From the start of the tool call until just before the commit. */
    const char *tool;
    const char *client; /* `client`, `sql`, `message` and `preview_id` may be null. */
    const char *sql;
    const char *message;
    const char *preview_id;
    const char *risk;
    const char *summary; /* The impact as JSON, without rows. */
    StateId before;
    StateId source;         /* For a restore or merge, the state that was restored or merged. */
    int64_t undoes;         /* For an undo, the id of the operation that it reverts. */
    BranchId merged_branch; /* For a merge, the source branch. */

    /* Derived when the record is read. */
    StateId after;   /* 0 if a crash left the result uncertain. */
    bool is_partial; /* It was added with a non-empty `details->tables`, even if that is lost. */
} Operation;

/* Data that the store does not interpret. Initialize with {}. */
typedef struct {
    bool is_recorded; /* Set on reading: false if the row is missing or corrupt. */
    Buffer renames;   /* The tables and columns that the operation renamed. */
    Buffer scripts;   /* The SQL and parameters that replay it. */
    Buffer tables;    /* The tables that a partial undo or merge was limited to; else empty. */
} OperationDetails;

/* Initialize with {}. The caller frees `items`. */
typedef LIST(int64_t) OperationIds;

/* Inserts `operation`, and sets its `id`, `tag`, `time_ms` and `is_partial`. `touched` holds the
 * keys of the rows that it wrote, or is null if they are unknown. A null `details` inserts no
 * details row. Requires a transaction. */
[[nodiscard]] bool history_add(Store *store, Operation *operation, const Buffer *touched,
                               const OperationDetails *details, Error *err);

/* Deletes operation `id`, which must be known not to have committed. Requires a transaction. */
[[nodiscard]] bool history_delete_uncommitted(Store *store, int64_t id, Error *err);

/* Reads operation `id`; out->id is 0 if there is none. The strings are allocated in `arena`, or are
 * left null if `arena` is null. */
[[nodiscard]] bool history_get(Operation *out, Arena *arena, Store *store, int64_t id, Error *err);

/* Like history_get(), but fails with ERR_NOT_FOUND if `public_id` is unknown or was pruned. */
[[nodiscard]] bool history_find(Operation *out, Arena *arena, Store *store, const char *public_id,
                                Error *err);

PublicId history_get_public_id(const Operation *operation);

/* Overwrites *out, which the caller frees even on failure. `scripts` is neither read nor verified
 * unless `with_scripts` is true. */
[[nodiscard]] bool history_get_details(OperationDetails *out, Store *store, int64_t id,
                                       bool with_scripts, Error *err);
void operation_details_free(OperationDetails *details);

/* Replaces the contents of *out with the `touched` of history_add(). *is_known is false if that was
 * null or is corrupt, or if there is no operation `id`. */
[[nodiscard]] bool history_get_touched(Buffer *out, bool *is_known, Store *store, int64_t id,
                                       Error *err);

/* Sets *out to the newest operation on `branch` with an id less than `below_id` (0 for no bound),
 * or to 0. If `table` is not null, only operations that changed it match. */
[[nodiscard]] bool history_find_previous(int64_t *out, Store *store, BranchId branch,
                                         int64_t below_id, const char *table, Error *err);

/* Sets *out to the newest merge of `branch` with an id less than `below_id` (0 for no bound), or
 * to 0. */
[[nodiscard]] bool history_find_previous_merge(int64_t *out, Store *store, BranchId branch,
                                               int64_t below_id, Error *err);

/* Sets *out to the operation on `branch` whose `before` is `state`, or to 0. */
[[nodiscard]] bool history_find_by_snapshot(int64_t *out, Store *store, BranchId branch,
                                            StateId state, Error *err);

/* Sets *out to the operation on main whose commit is in progress or was interrupted by a crash, or
 * to 0. */
[[nodiscard]] bool history_find_incomplete(int64_t *out, Store *store, Error *err);

/* Sets *out to true if operation `id` committed, no restore in effect returned to a state without
 * it, and no full undo in effect reverts it. The cost is linear in the number of later undos and
 * restores. */
[[nodiscard]] bool history_is_in_effect(bool *out, Store *store, int64_t id, Error *err);

/* Sets *out to the newest full undo in effect that reverts operation `id`, or to 0. */
[[nodiscard]] bool history_find_undo(int64_t *out, Store *store, int64_t id, Error *err);

/* Replaces the contents of *out with the partial undos of operation `id` that are in effect, newest
 * first. */
[[nodiscard]] bool history_list_partial_undos(OperationIds *out, Store *store, int64_t id,
                                              Error *err);

/* Sets *out to true if the head state of main belongs to a different database than state `since`,
 * which may be on any branch. A restore returns to the database of the restored state. A
 * replacement is detected during capture, so capture the file first. */
[[nodiscard]] bool history_was_replaced_since(bool *out, Store *store, StateId since, Error *err);

/* True if another program wrote to the file between `operation` and the previous operation. */
bool history_has_external_write_before(const Store *store, const Operation *operation);

/* For an `operation` whose `after` is 0: fails with ERR_SNAPSHOT_CORRUPT if the cause could be
 * corruption of the store rather than a crash. */
[[nodiscard]] bool history_check_result_not_lost(Store *store, const Operation *operation,
                                                 Error *err);

/* Counts the operations whose record, touched keys or details are corrupt. */
[[nodiscard]] bool history_count_corrupt(int64_t *out, Store *store, Error *err);

/* Sets *out to true if an operation was executed with `preview_id`. */
[[nodiscard]] bool history_has_preview(bool *out, Store *store, const char *preview_id, Error *err);

/* Sets *out to true if an operation was executed after `after_ms` and no later than `until_ms`,
 * with a preview id that matches the GLOB `pattern`. */
[[nodiscard]] bool history_has_preview_between(bool *out, Store *store, const char *pattern,
                                               int64_t after_ms, int64_t until_ms, Error *err);

/* One edge between a state and its parent. */
typedef struct {
    StateId from, to;
    /* The operation whose keys and renames describe this step exactly. 0 if another program wrote,
     * pruning changed the state's parent, or the step leads from a restore's source to its
     * result. */
    int64_t operation;
    bool is_reversed;   /* `to` is the parent of `from`. */
    bool changes_pages; /* If false, the two states are identical. */
} StateStep;

typedef LIST(StateStep) StatePath;

/* Replaces the contents of *out with the steps from `from` to `to` through their common ancestor,
 * in order. Without a common ancestor there is one step, with `operation` 0 and `changes_pages`
 * true. Initialize *out with {}; the caller frees its `items`. */
[[nodiscard]] bool history_list_path(StatePath *out, Store *store, StateId from, StateId to,
                                     Error *err);

#endif
