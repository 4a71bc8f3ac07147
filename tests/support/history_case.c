#include "support/history_case.h"

#include "snapshot/capture.h"

#include <stdlib.h>

void case_fail_with_error(const Error *err, const char *file, int line)
{
    fail_msg("%s:%d: %s", file, line, err->message);
    abort();
}

Store *case_lock_store(void)
{
    Store *store = case_new_store();
    Error err;
    assert_succeeds(store_lock(store, &err));
    case_capture_file(store);
    return store;
}

StateId case_capture_file(Store *store)
{
    Database database = {.path = scratch_get_path("a.db")};
    StateId state;
    Error err;
    bool ok = capture_database(&state, store, &database, CAPTURE_NORMAL, &err);
    database_close(&database);
    assert_succeeds(ok);
    return state;
}

Branch case_add_branch(Store *store, BranchId parent, StateId fork)
{
    Branch branch = {.name = "b", .forked_from = parent, .fork = fork, .head = fork};
    Error err;
    assert_succeeds(store_begin_transaction(store, COMMIT_LAZY, &err) &&
                    store_end_transaction(store, branch_save(store, &branch, &err), &err));
    return branch;
}

Operation case_add_operation(Store *store, Operation operation, const OperationDetails *details)
{
    Branch branch;
    Error err;
    bool is_restore = operation.source && !operation.merged_branch;
    assert_succeeds(branch_get(&branch, store, operation.branch, &err));
    operation.before = branch.id ? branch.head : state_get_main_head(store);
    operation.tool = is_restore                ? "restore_snapshot"
                     : operation.undoes        ? "undo"
                     : operation.merged_branch ? "merge"
                                               : "execute";
    operation.summary = "{}";
    assert_succeeds(store_begin_transaction(store, COMMIT_LAZY, &err) &&
                    history_add(store, &operation, nullptr, details, &err));
    StateInfo state = {.parent = is_restore ? operation.source : operation.before,
                       .branch = branch.id,
                       .operation = operation.id};
    assert_succeeds(state_add(store, &state, nullptr, nullptr, &err));
    operation.after = branch.head = state.id;
    assert_succeeds(
        store_end_transaction(store, !branch.id || branch_save(store, &branch, &err), &err));
    return operation;
}

const char *case_format_ids(OperationIds *ids)
{
    Buffer output = {};
    for (size_t i = 0; i < ids->count; i++)
        buffer_format(&output, "%s%lld", i ? " " : "", (long long)ids->items[i]);
    free(ids->items);
    *ids = (OperationIds){};
    return arena_move_buffer(scratch_get_arena(), &output);
}
