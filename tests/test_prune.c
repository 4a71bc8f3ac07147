/* Tests that pruning bounds the history and leaves the retained states intact. */
#include "support/store_case.h"
#include "support/write_case.h"

#include "snapshot/prune.h"

constexpr int64_t DAY_MS = 86'400'000;

constexpr int OPERATION_COUNT = 16;

typedef struct {
    Server *server;
    const cJSON *executed[OPERATION_COUNT];
} HistoryFixture;

/* Operation i sets the counter to i + 1, so its snapshot holds i. */
static void increment_counter(HistoryFixture *fixture, int start_index, int end_index)
{
    for (int i = start_index; i < end_index; i++) {
        fixture->executed[i] =
            server_call_sql(fixture->server, "execute",
                            scratch_format("UPDATE counter SET n = %d WHERE id = 1", i + 1));
        assert_ok(fixture->executed[i]);
    }
}

static HistoryFixture start_with_history(void **state, int operation_count)
{
    HistoryFixture fixture = {
        .server = case_start(state,
                             CASE_ITEMS "CREATE TABLE counter(id INTEGER PRIMARY KEY, n);"
                                        "INSERT INTO counter VALUES (1, 0)",
                             "")};
    increment_counter(&fixture, 0, operation_count);
    return fixture;
}

static int64_t prune_after(int64_t elapsed_ms, uint64_t max_bytes)
{
    Store *store = case_new_store();
    int64_t pruned_count;
    Error err;
    assert_true(store_lock(store, &err));
    PrunePolicy policy = prune_get_default_policy(store);
    policy.now_ms += elapsed_ms;
    if (max_bytes)
        policy.max_bytes = max_bytes;
    if (!prune_store(&pruned_count, store, &policy, &err))
        fail_msg("%s", err.message);
    store_release(store);
    return pruned_count;
}

static const cJSON *query_counter_before(const HistoryFixture *fixture, const cJSON *executed)
{
    return server_call(fixture->server, "query",
                       "{`sql`:`SELECT n FROM counter`,`snapshotId`:`%s`}",
                       json_get_string_at(executed, "snapshotId"));
}

static void assert_snapshots_retained_from(const HistoryFixture *fixture, int first_index)
{
    for (int i = 0; i < OPERATION_COUNT; i++) {
        const cJSON *result = query_counter_before(fixture, fixture->executed[i]);
        if (i >= first_index) {
            assert_json(result, "rows", scratch_format("[[%d]]", i));
        } else {
            assert_error(result, "NOT_FOUND");
            assert_json_contains(result, "error.message", "pruned");
        }
    }
}

static HistoryFixture start_with_pruned_history(void **state)
{
    HistoryFixture fixture = start_with_history(state, OPERATION_COUNT);
    assert_int_equal(prune_after(31 * DAY_MS, 0), OPERATION_COUNT - 10);
    return fixture;
}

static void test_prune_by_age_removes_expired_except_newest_ten(void **state)
{
    HistoryFixture fixture = start_with_history(state, OPERATION_COUNT);
    assert_int_equal(prune_after(29 * DAY_MS, 0), 0);
    assert_int_equal(prune_after(31 * DAY_MS, 0), OPERATION_COUNT - 10);
    assert_int_equal(prune_after(900 * DAY_MS, 0), 0);

    assert_snapshots_retained_from(&fixture, OPERATION_COUNT - 10);
    assert_json(server_call(fixture.server, "history", "{}"), "operations.#", "10");
    assert_null(case_list_store_files("base-")[1]);
}

static void test_history_after_prune_reports_no_external_write(void **state)
{
    HistoryFixture fixture = start_with_pruned_history(state);
    assert_json(server_call(fixture.server, "history", "{}"), "operations.9.externalWriteBefore",
                "absent");
}

static void test_undo_of_pruned_operation_reports_pruning(void **state)
{
    HistoryFixture fixture = start_with_pruned_history(state);
    assert_json_contains(server_call(fixture.server, "undo", "{`operationId`:`%s`}",
                                     json_get_string_at(fixture.executed[0], "operationId")),
                         "error.message", "pruned");
}

static void test_restore_of_oldest_retained_snapshot_succeeds(void **state)
{
    HistoryFixture fixture = start_with_pruned_history(state);
    assert_ok(case_restore(fixture.server, fixture.executed[OPERATION_COUNT - 10]));
    assert_rows("a.db", "SELECT n FROM counter", "6");
}

static void test_prune_by_size_retains_last_day(void **state)
{
    HistoryFixture fixture = start_with_history(state, OPERATION_COUNT);
    assert_int_equal(prune_after(DAY_MS - 60000, 1), 0);
    assert_int_equal(prune_after(2 * DAY_MS, UINT64_C(4096) * (OPERATION_COUNT - 3)), 3);
    assert_snapshots_retained_from(&fixture, 3);
}

static void test_prune_retains_only_states_that_branch_depends_on(void **state)
{
    HistoryFixture fixture = start_with_history(state, 2);
    assert_ok(server_call(fixture.server, "branch", "{`action`:`create`,`name`:`b`}"));
    const cJSON *branch_delete =
        case_call(fixture.server, "execute", "DELETE FROM item WHERE id = 1", ",`branch`:`b`");
    assert_ok(case_call(fixture.server, "execute", "INSERT INTO item VALUES (9, 'pin')",
                        ",`branch`:`b`"));
    increment_counter(&fixture, 2, OPERATION_COUNT);
    assert_int_equal(prune_after(31 * DAY_MS, 0), OPERATION_COUNT - 10);

    assert_error(query_counter_before(&fixture, fixture.executed[4]), "NOT_FOUND");
    assert_json(query_counter_before(&fixture, fixture.executed[6]), "rows", "[[6]]");
    assert_json(query_counter_before(&fixture, branch_delete), "rows", "[[2]]");
    assert_impact(server_call(fixture.server, "undo", "{`operationId`:`%s`}",
                              json_get_string_at(branch_delete, "operationId")),
                  "item +1 -0 ~0");
    assert_impact(server_call(fixture.server, "merge", "{`branch`:`b`}"), "item +1 -0 ~0");
    assert_rows("a.db", "SELECT count(*), (SELECT n FROM counter) FROM item", "4|16");
}

static void test_prune_of_restore_source_keeps_restored_state(void **state)
{
    HistoryFixture fixture = start_with_history(state, 12);
    const cJSON *restored = case_restore(fixture.server, fixture.executed[1]);
    const cJSON *inserted =
        server_call_sql(fixture.server, "execute", "INSERT INTO item VALUES (9, 'pin')");
    assert_int_equal(prune_after(31 * DAY_MS, 0), 4);

    assert_json(query_counter_before(&fixture, restored), "rows", "[[12]]");
    assert_json(query_counter_before(&fixture, inserted), "rows", "[[1]]");
    assert_ok(server_call(fixture.server, "undo", "{`operationId`:`%s`}",
                          json_get_string_at(restored, "operationId")));
    assert_rows("a.db", "SELECT count(*), (SELECT n FROM counter) FROM item", "4|12");
}

/* Merges branch "b", which inserts item 9, and returns the reply. */
static const cJSON *merge_new_branch(Server *server)
{
    case_fork(server, "b", "main");
    case_execute_on(server, "b", "INSERT INTO item VALUES (9, 'pin')");
    return case_merge(server, "b", "");
}

static void test_prune_with_merged_branch_removes_later_operations(void **state)
{
    HistoryFixture fixture = start_with_history(state, 0);
    assert_ok(merge_new_branch(fixture.server));
    increment_counter(&fixture, 0, OPERATION_COUNT);
    assert_int_equal(prune_after(31 * DAY_MS, 0), OPERATION_COUNT - 10);
    assert_error(query_counter_before(&fixture, fixture.executed[1]), "NOT_FOUND");
}

static void test_merge_after_prune_applies_only_new_changes(void **state)
{
    HistoryFixture fixture = start_with_history(state, 0);
    assert_ok(merge_new_branch(fixture.server));
    case_execute_on(fixture.server, "main", "DELETE FROM item WHERE id = 9");
    case_execute_on(fixture.server, "b", "INSERT INTO item VALUES (10, 'clip')");
    increment_counter(&fixture, 0, OPERATION_COUNT);
    assert_int_equal(prune_after(31 * DAY_MS, 0), OPERATION_COUNT - 9);
    assert_ok(case_merge(fixture.server, "b", ""));
    assert_rows("a.db", "SELECT group_concat(id), (SELECT n FROM counter) FROM item",
                "1,2,3,10|16");
}

static void test_merge_after_prune_reapplies_undone_merge(void **state)
{
    HistoryFixture fixture = start_with_history(state, 0);
    assert_ok(case_undo(fixture.server, merge_new_branch(fixture.server), ""));
    increment_counter(&fixture, 0, OPERATION_COUNT);
    assert_int_equal(prune_after(31 * DAY_MS, 0), OPERATION_COUNT - 10);
    assert_impact(case_merge(fixture.server, "b", ""), "item +1 -0 ~0");
}

static void test_prune_erases_data_from_store_files(void **state)
{
    HistoryFixture fixture = start_with_history(state, 0);
    assert_ok(case_call(fixture.server, "execute",
                        "INSERT INTO item SELECT 7, replace(hex(zeroblob(5000)), '00', ?)",
                        ",`params`:[`secret`]"));
    assert_ok(case_execute_confirmed(fixture.server, "DELETE FROM item WHERE id = 7"));
    increment_counter(&fixture, 0, 10);
    assert_int_equal(server_stop(fixture.server), 0);

    assert_true(case_store_contains("secretsecret"));
    assert_int_equal(prune_after(31 * DAY_MS, 0), 2);
    assert_false(case_store_contains("secretsecret"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_BOTH_JOURNAL_MODES(test_prune_by_age_removes_expired_except_newest_ten),
        IN_BOTH_JOURNAL_MODES(test_history_after_prune_reports_no_external_write),
        IN_BOTH_JOURNAL_MODES(test_undo_of_pruned_operation_reports_pruning),
        IN_BOTH_JOURNAL_MODES(test_restore_of_oldest_retained_snapshot_succeeds),
        IN_BOTH_JOURNAL_MODES(test_prune_by_size_retains_last_day),
        IN_BOTH_JOURNAL_MODES(test_prune_retains_only_states_that_branch_depends_on),
        IN_BOTH_JOURNAL_MODES(test_prune_of_restore_source_keeps_restored_state),
        IN_BOTH_JOURNAL_MODES(test_prune_with_merged_branch_removes_later_operations),
        IN_BOTH_JOURNAL_MODES(test_merge_after_prune_applies_only_new_changes),
        IN_BOTH_JOURNAL_MODES(test_merge_after_prune_reapplies_undone_merge),
        IN_BOTH_JOURNAL_MODES(test_prune_erases_data_from_store_files),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
