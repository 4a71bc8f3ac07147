/* Which operations are in effect, after any sequence of undos, restores and merges. */
#include "support/direct.h"
#include "support/fault.h"
#include "support/history_case.h"

#include "base/platform.h"
#include "snapshot/prune.h"

#include <stdlib.h>

constexpr int OPERATION_COUNT = 40;
constexpr int MAX_BRANCHES = 4;

static const OperationDetails partial_details = {.tables = {.data = "item", .length = 4}};

static Store *create_store(void)
{
    platform_remove(".data");
    fixture_exec("a.db", "CREATE TABLE IF NOT EXISTS item(x)");
    return case_lock_store();
}

static bool is_in_effect(Store *store, int64_t id)
{
    bool result = false;
    Error err;
    assert_succeeds(history_is_in_effect(&result, store, id, &err));
    return result;
}

static StateId get_merge_base(Store *store, const Branch *branch)
{
    Branch parent;
    StateId base = 0;
    Error err;
    assert_succeeds(branch_get_merge_target(&parent, &base, store, branch, &err));
    return base;
}

static const char *list_partial_merges(Store *store, const Branch *branch)
{
    OperationIds ids = {};
    Error err;
    assert_succeeds(branch_list_partial_merges(&ids, store, branch, branch->forked_from, &err));
    return case_format_ids(&ids);
}

static const char *list_partial_undos(Store *store, int64_t id)
{
    OperationIds ids = {};
    Error err;
    assert_succeeds(history_list_partial_undos(&ids, store, id, &err));
    return case_format_ids(&ids);
}

/* Unlike EffectScan, the model compares no ids: it follows the links from a branch's head. */
typedef struct {
    Store *store;
    unsigned short seed[3];
    Operation operations[OPERATION_COUNT + 1]; /* By id. */
    int64_t operation_count;
    Branch branches[MAX_BRANCHES]; /* By id. */
    int64_t branch_count;
} HistoryModel;

typedef struct {
    bool is_in_effect[OPERATION_COUNT + 1];
    int64_t undone_by[OPERATION_COUNT + 1];
} ExpectedEffects;

static const Operation *find_operation_by_result(const HistoryModel *history, StateId state)
{
    for (int64_t id = 1; id <= history->operation_count; id++)
        if (history->operations[id].after == state)
            return &history->operations[id];
    return nullptr;
}

static ExpectedEffects evaluate_model(const HistoryModel *history, BranchId branch)
{
    ExpectedEffects expected = {};
    const Operation *operation = find_operation_by_result(history, history->branches[branch].head);
    while (operation) {
        bool is_applied = expected.is_in_effect[operation->id] = !expected.undone_by[operation->id];
        if (is_applied && operation->undoes && !operation->is_partial &&
            !expected.undone_by[operation->undoes])
            expected.undone_by[operation->undoes] = operation->id;
        bool is_restore = is_applied && operation->source && !operation->merged_branch;
        operation =
            find_operation_by_result(history, is_restore ? operation->source : operation->before);
    }
    return expected;
}

static int64_t get_random_below(HistoryModel *history, int64_t limit)
{
    return nrand48(history->seed) % limit;
}

static StateId get_random_state(HistoryModel *history)
{
    int64_t id = get_random_below(history, history->operation_count + 1);
    return id ? history->operations[id].after : 1;
}

static void add_random_branch(HistoryModel *history)
{
    StateId fork = get_random_state(history);
    history->branches[history->branch_count++] =
        case_add_branch(history->store, state_get_info(history->store, fork)->branch, fork);
}

static void add_random_operation(HistoryModel *history)
{
    Operation operation = {
        .branch = get_random_below(history, 2) ? BRANCH_MAIN
                                               : get_random_below(history, history->branch_count),
    };
    const Operation *target =
        &history->operations[get_random_below(history, history->operation_count + 1)];
    const Branch *branch = &history->branches[get_random_below(history, history->branch_count)];
    int64_t kind = get_random_below(history, 10);
    if (kind < 5 && target->id) {
        operation = (Operation){.branch = target->branch, .undoes = target->id};
    } else if (kind < 7) {
        operation.source = get_random_state(history);
    } else if (kind < 9 && branch->id) {
        operation = (Operation){
            .branch = branch->forked_from, .merged_branch = branch->id, .source = branch->head};
    }
    bool is_partial =
        (operation.undoes || operation.merged_branch) && !get_random_below(history, 3);
    operation =
        case_add_operation(history->store, operation, is_partial ? &partial_details : nullptr);
    history->operations[++history->operation_count] = operation;
    history->branches[operation.branch].head = operation.after;
}

static void check_operation(const HistoryModel *history, const Operation *operation)
{
    ExpectedEffects expected = evaluate_model(history, operation->branch);
    OperationIds partial_undos = {};
    int64_t undone_by = 0;
    Error err;
    for (int64_t id = history->operation_count; id > 0; id--)
        if (history->operations[id].undoes == operation->id && history->operations[id].is_partial &&
            expected.is_in_effect[id])
            LIST_PUSH(partial_undos, id);
    assert_string_equal(list_partial_undos(history->store, operation->id),
                        case_format_ids(&partial_undos));
    assert_int_equal(is_in_effect(history->store, operation->id),
                     expected.is_in_effect[operation->id]);
    assert_succeeds(history_find_undo(&undone_by, history->store, operation->id, &err));
    assert_int_equal(undone_by, expected.undone_by[operation->id]);
}

static void check_branch(const HistoryModel *history, const Branch *branch)
{
    ExpectedEffects expected = evaluate_model(history, branch->forked_from);
    OperationIds partial_merges = {};
    StateId base = 0;
    for (int64_t id = history->operation_count; id > 0 && !base; id--) {
        const Operation *merge = &history->operations[id];
        if (merge->merged_branch != branch->id || !expected.is_in_effect[id])
            continue;
        if (merge->is_partial)
            LIST_PUSH(partial_merges, id);
        else
            base = merge->source;
    }
    assert_string_equal(list_partial_merges(history->store, branch),
                        case_format_ids(&partial_merges));
    assert_int_equal(get_merge_base(history->store, branch), base ? base : branch->fork);
}

static void check_history(const HistoryModel *history)
{
    for (int64_t id = 1; id <= history->operation_count; id++)
        check_operation(history, &history->operations[id]);
    for (int64_t id = 1; id < history->branch_count; id++)
        check_branch(history, &history->branches[id]);
}

static HistoryModel create_model(long seed)
{
    scratch_set_case_label("seed %ld", seed);
    return (HistoryModel){.store = create_store(),
                          .seed = {1, (unsigned short)seed, (unsigned short)seed},
                          .branches = {{.head = 1}},
                          .branch_count = 1};
}

static void extend_history(HistoryModel *history)
{
    if (history->branch_count < MAX_BRANCHES && !get_random_below(history, 8))
        add_random_branch(history);
    add_random_operation(history);
}

/* Discards the newest branch, which has no child, so that pruning can delete its states. */
static void discard_newest_branch(HistoryModel *history)
{
    Store *store = history->store;
    Branch *branch = &history->branches[--history->branch_count];
    Error err;
    branch->is_discarded = true;
    assert_succeeds(store_begin_transaction(store, COMMIT_LAZY, &err) &&
                    store_end_transaction(store, branch_save(store, branch, &err), &err));
}

static void test_prune_of_random_history_preserves_merge_bases(void **)
{
    for (long seed = 0; seed < select_iteration_count(5000, 400); seed++) {
        HistoryModel history = create_model(seed);
        while (history.operation_count < OPERATION_COUNT)
            extend_history(&history);
        if (history.branch_count > 2)
            discard_newest_branch(&history);
        PrunePolicy policy = prune_get_age_policy(0);
        policy.min_operation_count = seed % 2 * get_random_below(&history, 10);
        int64_t pruned_count;
        Error err;
        assert_succeeds(prune_store(&pruned_count, history.store, &policy, &err));
        for (int64_t id = 1; id < history.branch_count; id++)
            check_branch(&history, &history.branches[id]);
        assert_true(scratch_release());
    }
}

static void test_effect_scan_on_random_history_matches_model(void **)
{
    for (long seed = 0; seed < select_iteration_count(5000, 100); seed++) {
        HistoryModel history = create_model(seed);
        while (history.operation_count < OPERATION_COUNT) {
            extend_history(&history);
            if (history.operation_count % 10 == 0)
                check_history(&history);
        }
        assert_true(scratch_release());
    }
}

static void test_is_in_effect_without_result_state_is_false(void **)
{
    Store *store = create_store();
    Operation operation = {.tool = "execute", .before = state_get_main_head(store)};
    Error err;
    assert_succeeds(
        store_begin_transaction(store, COMMIT_LAZY, &err) &&
        store_end_transaction(store, history_add(store, &operation, nullptr, nullptr, &err), &err));
    assert_false(is_in_effect(store, operation.id));
}

static void test_is_in_effect_after_partial_undo_is_true(void **)
{
    Store *store = create_store();
    Operation write = case_add_operation(store, (Operation){}, nullptr);
    case_add_operation(store, (Operation){.undoes = write.id}, &partial_details);
    assert_true(is_in_effect(store, write.id));
}

static void test_is_in_effect_after_restore_to_older_branch_is_false(void **)
{
    Store *store = create_store();
    Branch branch = case_add_branch(store, BRANCH_MAIN, state_get_main_head(store));
    Operation write = case_add_operation(store, (Operation){}, nullptr);
    Operation on_branch = case_add_operation(store, (Operation){.branch = branch.id}, nullptr);
    case_add_operation(store, (Operation){.source = on_branch.after}, nullptr);
    assert_false(is_in_effect(store, write.id));
}

/* Adds a write to `branch`, and merges it into main. */
static Operation add_merge(Store *store, const Branch *branch, const OperationDetails *details)
{
    StateId head = case_add_operation(store, (Operation){.branch = branch->id}, nullptr).after;
    return case_add_operation(store, (Operation){.merged_branch = branch->id, .source = head},
                              details);
}

static void test_merge_base_after_loss_of_partial_details_is_fork(void **)
{
    Store *store = create_store();
    Branch branch = case_add_branch(store, BRANCH_MAIN, state_get_main_head(store));
    add_merge(store, &branch, &partial_details);
    fixture_exec(case_list_store_files("catalog.db")[0], "DELETE FROM operation_details");
    assert_int_equal(get_merge_base(store, &branch), branch.fork);
}

static void test_prune_retains_partial_merges_in_effect(void **)
{
    Store *store = create_store();
    case_add_operation(store, (Operation){}, nullptr);
    Branch branch = case_add_branch(store, BRANCH_MAIN, state_get_main_head(store));
    Operation retained_merge = add_merge(store, &branch, &partial_details);
    case_add_operation(store, (Operation){.undoes = add_merge(store, &branch, &partial_details).id},
                       nullptr);
    PrunePolicy policy = prune_get_age_policy(0);
    int64_t pruned_count = 0;
    OperationDetails details;
    Error err;
    assert_succeeds(prune_store(&pruned_count, store, &policy, &err));

    assert_int_equal(pruned_count, 1);
    assert_string_equal(list_partial_merges(store, &branch),
                        scratch_format("%lld", (long long)retained_merge.id));
    assert_succeeds(history_get_details(&details, store, retained_merge.id, false, &err));
    assert_string_equal(buffer_get_string(&details.tables), "item");
    operation_details_free(&details);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(test_effect_scan_on_random_history_matches_model),
        SCRATCH_TEST(test_is_in_effect_without_result_state_is_false),
        SCRATCH_TEST(test_is_in_effect_after_partial_undo_is_true),
        SCRATCH_TEST(test_is_in_effect_after_restore_to_older_branch_is_false),
        SCRATCH_TEST(test_merge_base_after_loss_of_partial_details_is_fork),
        SCRATCH_TEST(test_prune_retains_partial_merges_in_effect),
        SCRATCH_TEST(test_prune_of_random_history_preserves_merge_bases),
    };
    fault_install(); /* Skips syncs, for speed. */
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
