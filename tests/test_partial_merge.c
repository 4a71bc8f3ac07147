/* `tables` limits an undo or a merge, and a later call applies only the remaining tables. */
#include "support/merge_case.h"

#define COUNTERS                                                                       \
    "CREATE TABLE a(id INTEGER PRIMARY KEY, n); CREATE TABLE b(n); CREATE TABLE c(n);" \
    "INSERT INTO a VALUES (1, 0);"
#define CHANGE_BOTH "UPDATE a SET n = n + 1 WHERE id = 1; INSERT INTO b VALUES (1)"
#define ONLY_A ",`tables`:[`a`]"
#define ONLY_B ",`tables`:[`b`]"

static const char select_state[] = "SELECT (SELECT n FROM a), (SELECT count(*) FROM b)";

static void test_undo_with_tables_leaves_other_tables(void **state)
{
    Server *server = case_start(state, COUNTERS, "");

    assert_impact(case_undo(server, case_execute_on(server, "main", CHANGE_BOTH), ONLY_A),
                  "a +0 -0 ~1");
    assert_rows("a.db", select_state, "0|1");
}

static void test_undo_after_partial_undo_reverts_remainder(void **state)
{
    Server *server = case_start(state, COUNTERS, "");
    const cJSON *operation = case_execute_on(server, "main", CHANGE_BOTH);
    assert_ok(case_undo(server, operation, ONLY_A));

    assert_impact(case_undo(server, operation, ""), "b +0 -1 ~0");
}

static void test_partial_undos_that_cover_every_table_mark_operation_undone(void **state)
{
    Server *server = case_start(state, COUNTERS, "");
    const cJSON *operation = case_execute_on(server, "main", CHANGE_BOTH);

    assert_ok(case_undo(server, operation, ONLY_A));
    assert_json(server_call(server, "history", "{}"), "operations.1.undoneBy", "absent");
    const cJSON *last_undo = case_undo(server, operation, ONLY_B);
    assert_json(server_call(server, "history", "{}"), "operations.2.undoneBy",
                json_to_string(json_get_at(last_undo, "operationId")));
}

static void test_merge_after_partial_merge_applies_remainder_and_newer_changes(void **state)
{
    Server *server = case_start(state, COUNTERS, "");
    const char *branch = case_diverge(server, CHANGE_BOTH, "INSERT INTO c VALUES (1)");
    assert_impact(case_merge(server, branch, ONLY_B), "b +1 -0 ~0");
    case_execute_on(server, branch, "INSERT INTO b VALUES (2)");

    assert_ok(case_merge(server, branch, BY_ROWS));
    assert_rows("a.db", select_state, "1|2");
    assert_impact(case_merge(server, branch, ""), "");
}

static void test_merge_after_partial_merge_of_finished_table_needs_no_strategy(void **state)
{
    Server *server = case_start(state, COUNTERS, "");
    const char *branch = case_diverge(server, CHANGE_BOTH, "INSERT INTO c VALUES (1)");
    assert_ok(case_merge(server, branch, ONLY_A));

    assert_impact(case_merge(server, branch, ""), "b +1 -0 ~0");
}

static void test_merge_with_tables_omits_renames_and_indexes_of_other_tables(void **state)
{
    Server *server = case_start(state, COUNTERS, "");
    const char *branch = case_diverge(server,
                                      "ALTER TABLE a RENAME TO x; CREATE INDEX x_n ON x(n);"
                                      "ALTER TABLE b RENAME TO y; CREATE INDEX y_n ON y(n)",
                                      "");

    assert_ok(case_merge(server, branch, ",`tables`:[`x`]"));
    assert_rows("a.db", "SELECT name FROM sqlite_schema ORDER BY 1", "b\nc\nx\nx_n");
    assert_ok(case_merge(server, branch, ""));
    assert_rows("a.db", "SELECT name FROM sqlite_schema ORDER BY 1", "c\nx\nx_n\ny\ny_n");
}

static void test_undo_with_tables_that_would_orphan_rows_conflicts(void **state)
{
    Server *server = case_start(state, CASE_PARENT_CHILD, "");

    assert_undo_conflict(server, case_execute_on(server, "main", "DELETE FROM shelf WHERE id = 1"),
                         ",`tables`:[`jar`]");
}

static void test_unknown_name_in_tables_is_rejected(void **state)
{
    Server *server = case_start(state, COUNTERS, "");

    assert_error(case_undo(server, case_execute_on(server, "main", CHANGE_BOTH), ",`tables`:[`z`]"),
                 "NOT_FOUND");
}

static void test_strategy_replay_with_tables_is_rejected(void **state)
{
    Server *server = case_start(state, COUNTERS, "");

    assert_error(case_merge(server, case_diverge(server, CHANGE_BOTH, ""), BY_REPLAY ONLY_A),
                 "BAD_ARGUMENT");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(test_undo_with_tables_leaves_other_tables),
        SCRATCH_TEST(test_undo_after_partial_undo_reverts_remainder),
        SCRATCH_TEST(test_partial_undos_that_cover_every_table_mark_operation_undone),
        SCRATCH_TEST(test_merge_after_partial_merge_applies_remainder_and_newer_changes),
        SCRATCH_TEST(test_merge_after_partial_merge_of_finished_table_needs_no_strategy),
        SCRATCH_TEST(test_merge_with_tables_omits_renames_and_indexes_of_other_tables),
        SCRATCH_TEST(test_undo_with_tables_that_would_orphan_rows_conflicts),
        SCRATCH_TEST(test_unknown_name_in_tables_is_rejected),
        SCRATCH_TEST(test_strategy_replay_with_tables_is_rejected),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
