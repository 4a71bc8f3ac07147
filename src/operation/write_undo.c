/* An undo is a merge whose base is the state after an operation, and whose "theirs" is the state
 * before it. */
#include "merge_plan.h"

#include "repository_private.h"

#include <stdlib.h>
#include <string.h>

static bool find_newest_operation(Operation *out, Arena *arena, Repository *repo,
                                  const char *branch_name, Error *err)
{
    Branch branch;
    int64_t id;
    if (!repository_find_branch(&branch, repo, branch_name, err) ||
        !history_find_previous(&id, repo->store, branch.id, 0, nullptr, err))
        return false;
    return id ? history_get(out, arena, repo->store, id, err)
              : error_set(err, ERR_NOT_FOUND,
                          "Only operations that localdb performed can be undone.",
                          "there is no operation on %s yet", branch.name);
}

PublicId write_get_newest_operation_id(Repository *repo, const char *branch)
{
    Arena arena = {};
    Operation operation;
    Error ignored;
    PublicId id = {};
    if (repository_lock_if_stored(repo, &ignored) &&
        find_newest_operation(&operation, &arena, repo, branch, &ignored))
        id = history_get_public_id(&operation);
    arena_free(&arena);
    return id;
}

static bool check_undoable(Store *store, Arena *arena, const Operation *operation,
                           const Branch *branch, const WriteOptions *write_options, Error *err)
{
    PublicId name = history_get_public_id(operation);
    Operation undo;
    if (branch->is_discarded)
        return error_set(
            err, ERR_NOT_FOUND, "{Call:history} for the operations that can be undone.",
            "%s was on the branch '%s', which has been discarded", name.string, branch->name);
    if (write_options->branch && strcmp(write_options->branch, branch->name) != 0) {
        error_set(err, ERR_NOT_FOUND, "", "%s is an operation of %s, not of %s", name.string,
                  branch->name, write_options->branch);
        return error_set_hint(err, "To undo it there, pass branch: \"%s\".", branch->name);
    }
    if (!operation->after) {
        if (!history_check_result_not_lost(store, operation, err))
            return false;
        error_set(err, ERR_CONFLICT, "",
                  "the result of operation %s is uncertain because of a crash", name.string);
        return error_set_hint(err,
                              "diff from %s shows all later changes, and "
                              "{tool:restore_snapshot} restores that state.",
                              state_get_public_id(store, operation->before).string);
    }
    if (!history_find_undo(&undo.id, store, operation->id, err))
        return false;
    if (undo.id && history_get(&undo, arena, store, undo.id, err)) {
        error_set(err, ERR_CONFLICT, "", "%s has already been undone", name.string);
        return error_set_hint(err, "To redo it, undo %s.", history_get_public_id(&undo).string);
    }
    return !undo.id;
}

/* Writing rows may need a collation or function that only the application defines; copying pages
 * does not. If the database has been written since `operation`, `err` retains the first failure. */
static bool undo_by_pages(MergeResult *out, const MergePlan *plan, const Operation *operation,
                          const WriteOptions *write_options, Error *err)
{
    Error first_failure = *err;
    if ((err->code != ERR_CONFLICT && err->code != ERR_QUERY_ERROR &&
         err->code != ERR_UNSUPPORTED_SCHEMA) ||
        plan->partial_tables.length || plan->follows_partial_operation ||
        plan->base == plan->theirs)
        return false;
    if (write_restore_as_undo(&out->outcome, plan->repo, operation, write_options, err)) {
        report_clear(&out->report);
        return true;
    }
    if (err->code == ERR_CONFLICT)
        *err = first_failure;
    return false;
}

static bool undo_operation(MergeResult *out, Repository *repo, const Operation *operation,
                           const MergeOptions *options, WriteOptions write_options, Error *err)
{
    MergeOptions undo_options = *options;
    undo_options.strategy = STRATEGY_ROWS;
    MergePlan plan = {.repo = repo,
                      .record = {.tool = "undo", .undoes = operation->id},
                      .base = operation->after,
                      .theirs = operation->before};
    OperationIds partial_undos = {};
    bool is_in_effect;
    bool ok = history_is_in_effect(&is_in_effect, repo->store, operation->id, err) &&
              history_list_partial_undos(&partial_undos, repo->store, operation->id, err);
    /* Preview only: a recorded undo would flag the operation as undone even after the restore is
     * itself undone. */
    if (ok && !is_in_effect) {
        warnings_add(write_options.warnings, "A restore has already reverted %s.",
                     history_get_public_id(operation).string);
        plan.theirs = plan.base;
        write_options.is_preview = true;
    }
    ok = ok && merge_plan_load(&plan, &partial_undos, &options->tables, err) &&
         (merge_plan_run_with_choices(out, &plan, &undo_options, &write_options, err) ||
          undo_by_pages(out, &plan, operation, &write_options, err));
    free(partial_undos.items);
    merge_plan_free(&plan);
    return ok;
}

bool write_undo(MergeResult *out, Repository *repo, const char *operation_id,
                const MergeOptions *options, const WriteOptions *write_options, Error *err)
{
    Arena arena = {};
    Operation operation = {};
    WriteOptions target_options = *write_options;
    bool ok = repository_lock_if_stored(repo, err) &&
              (operation_id
                   ? history_find(&operation, &arena, repo->store, operation_id, err)
                   : find_newest_operation(&operation, &arena, repo, write_options->branch, err)) &&
              branch_get(&out->target, repo->store, operation.branch, err);
    if (ok)
        out->undone_id = history_get_public_id(&operation);
    /* An operation is undone on its own branch, so `write_options->branch` is optional. */
    if (ok && !write_options->branch && operation.branch != BRANCH_MAIN)
        target_options.branch = out->target.name;
    ok = ok && check_undoable(repo->store, &arena, &operation, &out->target, write_options, err) &&
         undo_operation(out, repo, &operation, options, target_options, err);
    arena_free(&arena);
    return ok;
}
