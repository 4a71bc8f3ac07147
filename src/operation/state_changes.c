#include "state_changes.h"

#include "diff/rename_inference.h"
#include "operation/state_connection.h"
#include "snapshot/history.h"

#include <stdlib.h>

typedef enum { STEP_SAME_SCHEMA, STEP_CHANGES_SCHEMA, STEP_UNKNOWN } StateStepKind;

static bool add_keys(StateStepKind *kind, TouchedKeys *touched, Store *store, StateStep step,
                     Error *err)
{
    Buffer keys = {};
    bool is_known = false, had_schema = touched->has_schema_change,
         had_everything = touched->is_unbounded;
    touched->has_schema_change = touched->is_unbounded = false;
    bool ok = !step.operation || history_get_touched(&keys, &is_known, store, step.operation, err);
    touched->is_unbounded |= !is_known || !touched_unpack(touched, keys.data, keys.length);
    /* Dropping a column and adding it again may change no page, but still creates a new column. */
    touched->is_unbounded &= step.changes_pages;
    *kind = touched->is_unbounded        ? STEP_UNKNOWN
            : touched->has_schema_change ? STEP_CHANGES_SCHEMA
                                         : STEP_SAME_SCHEMA;
    touched->has_schema_change |= had_schema;
    touched->is_unbounded |= had_everything;
    buffer_free(&keys);
    return ok;
}

/* An intermediate state that is corrupt, or that the linked SQLite cannot parse, contributes no
 * renames. Its objects are then paired by name, which is always a valid mapping. */
static bool infer_renames(RenameLog *out, Store *store, StateId older, StateId newer, Error *err)
{
    StateConnection before = {}, after = {};
    bool is_identical = true;
    bool ok = state_connection_open(&before, store, older, err) &&
              state_connection_open(&after, store, newer, err) &&
              schemas_are_identical(&is_identical, before.db, after.db, err) &&
              (is_identical || renames_infer(out, before.db, after.db, err));
    state_connection_close(&before);
    state_connection_close(&after);
    return ok || (err->code != ERR_QUERY_TIMEOUT && err->code != ERR_LIMIT_EXCEEDED &&
                  err->code != ERR_SNAPSHOT_FAILED && err->code != ERR_UNAVAILABLE);
}

/* A step that changed the schema. `log_length` is the length of the rename log before it. */
typedef struct {
    int64_t operation;
    int64_t undoes;       /* 0 unless it is a full undo. */
    StateId merged_state; /* 0 unless it is a full merge. */
    bool is_reversed;
    size_t log_length;
} LoggedStep;
typedef LIST(LoggedStep) LoggedSteps;

static bool load_renames(RenameLog *out, LoggedStep *logged, Store *store, StateStep step,
                         Error *err)
{
    OperationDetails details = {};
    Operation operation = {};
    bool ok = !step.operation ||
              (history_get_details(&details, store, step.operation, false, err) &&
               history_get(&operation, &out->arena, store, step.operation, err)) ||
              err->code == ERR_SNAPSHOT_CORRUPT;
    logged->merged_state = operation.merged_branch && !operation.is_partial ? operation.source : 0;
    logged->undoes = operation.is_partial ? 0 : operation.undoes;
    if (ok && !(details.is_recorded && rename_log_unpack(out, &details.renames))) {
        rename_log_free(out);
        ok = step.is_reversed ? infer_renames(out, store, step.to, step.from, err)
                              : infer_renames(out, store, step.from, step.to, err);
    }
    operation_details_free(&details);
    return ok;
}

static bool is_undo_pair(const LoggedStep *first, const LoggedStep *second)
{
    return first->operation && second->operation && first->is_reversed == second->is_reversed &&
           (first->is_reversed ? first->undoes == second->operation
                               : second->undoes == first->operation);
}

/* A column that is dropped and later reappears is the same column if an undo of the drop restored
 * it, or if a merge of the state `start` did. An undo that directly follows its operation cancels
 * all of that operation's entries. */
static bool add_renames(RenameLog *log, LoggedSteps *stack, Store *store, StateId start,
                        StateStep step, Error *err)
{
    RenameLog renames = {};
    LoggedStep logged = {.operation = step.operation,
                         .is_reversed = step.is_reversed,
                         .log_length = log->entries.count};
    bool ok = load_renames(&renames, &logged, store, step, err);
    if (stack->count && is_undo_pair(&stack->items[stack->count - 1], &logged)) {
        log->entries.count = stack->items[--stack->count].log_length;
    } else if (step.operation || renames.entries.count) {
        rename_log_append(log, &renames, step.is_reversed);
        LIST_PUSH(*stack, logged);
        for (size_t i = 0; i + 1 < stack->count; i++)
            if (is_undo_pair(&stack->items[i], &logged))
                rename_log_cancel_drops(log, stack->items[i].log_length,
                                        stack->items[i + 1].log_length);
        if (logged.merged_state == start)
            rename_log_cancel_drops(log, 0, log->entries.count);
    }
    rename_log_free(&renames);
    return ok;
}

bool state_changes_load(TouchedKeys *out, Store *store, OpenState from, OpenState to, Error *err)
{
    StatePath path = {};
    LoggedSteps stack = {};
    out->is_unbounded = !from.id;
    bool ok = !from.id || history_list_path(&path, store, from.id, to.id, err);
    StateStepKind *kinds = memory_allocate((path.count + 1) * sizeof *kinds);
    bool has_direction[2] = {}, has_recorded_ddl = false;
    for (size_t i = 0; ok && i < path.count; i++) {
        if (!path.items[i].changes_pages && !path.items[i].operation)
            continue;
        ok = add_keys(&kinds[i], out, store, path.items[i], err);
        has_direction[path.items[i].is_reversed] = true;
        has_recorded_ddl |= kinds[i] == STEP_CHANGES_SCHEMA;
    }
    if (has_direction[false] && has_direction[true])
        touched_allow_moved_rows(out);
    touched_sort_and_coalesce(out);

    /* Most external changes leave the schema unchanged, and then no intermediate state is opened.
     */
    bool is_identical = !has_recorded_ddl;
    if (ok && path.count && is_identical && out->is_unbounded)
        ok = schemas_are_identical(&is_identical, from.db, to.db, err);
    for (size_t i = 0; ok && !is_identical && i < path.count; i++)
        if (kinds[i] != STEP_SAME_SCHEMA)
            ok = add_renames(&out->renames, &stack, store, from.id, path.items[i], err);
    free(stack.items);
    free(kinds);
    free(path.items);
    return ok;
}
