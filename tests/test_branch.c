/* Branches: every tool works on a branch, and only a merge changes the database file. */
#include "support/write_case.h"

#include <string.h>

#define ITEM_IDS "SELECT group_concat(id) FROM item"

#define LOG_VALUES "SELECT group_concat(x, '') FROM (SELECT x FROM log ORDER BY x)"

#define assert_ids(server, branch, ids)                                                         \
    assert_json(case_call(server, "query", ITEM_IDS, scratch_format(",`branch`:`%s`", branch)), \
                "rows.0.0", json_quote_string(ids))

static const cJSON *list_branches(Server *server)
{
    return server_call(server, "branch", "{`action`:`list`}");
}

static const cJSON *discard_branch(Server *server, const char *name, bool is_confirmed)
{
    return server_call(server, "branch", "{`action`:`discard`,`name`:`%s`,`confirmDestructive`:%s}",
                       name, is_confirmed ? "true" : "false");
}

/* Forks "b" and changes its schema and rows. Returns the result of execute. */
static const cJSON *create_migrated_branch(Server *server)
{
    case_fork(server, "b", "main");
    return case_call(server, "execute",
                     "DROP TABLE jar; ALTER TABLE item ADD size; DELETE FROM item WHERE id = 1",
                     ",`branch`:`b`");
}

static void assert_file_bytes(const char *expected, size_t expected_length)
{
    size_t length;
    const char *actual = scratch_read(&length, "a.db");
    assert_int_equal(length, expected_length);
    assert_memory_equal(actual, expected, length);
    assert_rows("a.db", ITEM_IDS, "1,2,3");
}

static void test_branch_change_is_visible_only_on_branch(void **state)
{
    Server *server = case_start(state, CASE_ITEMS CASE_PARENT_CHILD, "");
    size_t length;
    const char *bytes = scratch_read(&length, "a.db");

    assert_impact(create_migrated_branch(server), "item +0 -1 ~0, jar +0 -3 ~0");
    assert_ids(server, "b", "2,3");
    assert_ids(server, "main", "1,2,3");
    assert_json(server_call(server, "list_tables", "{`branch`:`b`}"), "tables.#", "2");
    assert_json(server_call(server, "describe_table", "{`table`:`item`,`branch`:`b`}"),
                "columns.2.name", "`size`");
    assert_json_contains(server_call(server, "schema_snapshot", "{`branch`:`b`}"), "", "size");
    assert_ok(case_call(server, "dry_run", "UPDATE item SET size = 1", ",`branch`:`b`"));
    assert_impact(case_call(server, "preview", "UPDATE item SET size = 1", ",`branch`:`b`"),
                  "item +0 -0 ~2");
    assert_impact(server_call(server, "diff", "{`to`:`b`}"), "item +0 -1 ~0, jar +0 -3 ~0");
    assert_json(server_call(server, "history", "{`branch`:`b`}"), "operations.#", "1");
    assert_json(server_call(server, "history", "{}"), "operations.#", "0");
    assert_file_bytes(bytes, length);
}

static void test_branch_undo_and_restore_change_only_branch(void **state)
{
    Server *server = case_start(state, CASE_ITEMS CASE_PARENT_CHILD, "");
    size_t length;
    const char *bytes = scratch_read(&length, "a.db");
    const cJSON *migration = create_migrated_branch(server);
    const cJSON *insertion =
        case_execute_on(server, "b", "INSERT INTO item VALUES (4, 'pin', NULL)");

    case_execute_on(server, "b", "VACUUM");
    assert_ok(server_call(server, "undo", "{`operationId`:`%s`,`branch`:`b`}",
                          json_get_string_at(migration, "operationId")));
    assert_ids(server, "b", "1,2,3,4");
    assert_ok(server_call(server, "restore_snapshot", "{`snapshotId`:`%s`,`branch`:`b`}",
                          json_get_string_at(insertion, "snapshotId")));
    assert_ids(server, "b", "2,3");
    assert_file_bytes(bytes, length);
}

static void test_branch_persists_across_servers_and_external_writes(void **state)
{
    Server *server = case_start(state, CASE_ITEMS, "");
    case_fork(server, "b", "main");
    fixture_exec("a.db", "DELETE FROM item WHERE id = 1; VACUUM");

    Server *second_server = server_start("a.db");
    case_execute_on(second_server, "b", "INSERT INTO item VALUES (4, 'pin')");
    case_execute_on(server, "b", "INSERT INTO item VALUES (5, 'rod')");
    assert_ids(second_server, "b", "1,2,3,4,5");
    assert_int_equal(server_stop(server), 0);
    assert_int_equal(server_stop(second_server), 0);
    assert_ok(case_merge(server_start("a.db"), "b", ""));
    assert_rows("a.db", ITEM_IDS, "2,3,4,5");
}

static void test_branch_list_reports_parent_age_and_unmerged_counts(void **state)
{
    Server *server = case_start(state, CASE_ITEMS, "");
    assert_json(list_branches(server), "branches", "[]");
    case_fork(server, "b", "main");
    case_execute_on(server, "b",
                    "DELETE FROM item WHERE id < 3; UPDATE item SET name = ''; CREATE TABLE t(x)");
    case_fork(server, "c", "b");

    const cJSON *listing = list_branches(server);
    assert_json(listing, "branches.name=c.parent", "`b`");
    assert_json(listing, "branches.name=b.parent", "`main`");
    assert_json(listing, "branches.name=b.unmerged",
                "{`added`:0,`removed`:2,`changed`:1,`schema`:1}");
    assert_true(cJSON_IsNumber(json_get_at(listing, "branches.name=b.ageSeconds")));
    assert_ok(case_merge(server, "b", ""));
    assert_json(list_branches(server), "branches.name=b.unmerged.removed", "0");
}

static void test_merge_of_nested_branch_into_parent_needs_no_approval(void **state)
{
    Server *server = case_start(state, CASE_ITEMS, "");
    case_fork(server, "b", "main");
    case_fork(server, "c", "b");
    case_execute_on(server, "b", "INSERT INTO item VALUES (4, 'pin')");
    case_execute_on(server, "c", "DELETE FROM item WHERE id = 1");

    assert_json(server_call(server, "merge", "{`branch`:`c`}"), "into", "`b`");
    assert_ids(server, "b", "2,3,4");
    assert_rows("a.db", ITEM_IDS, "1,2,3");
    assert_ok(case_merge(server, "b", ""));
    assert_rows("a.db", ITEM_IDS, "2,3,4");
}

static void test_merge_of_child_includes_changes_of_discarded_parent(void **state)
{

    Server *server = case_start(state, "CREATE TABLE log(x)", "");
    case_fork(server, "b", "main");
    case_execute_on(server, "b", "INSERT INTO log VALUES ('b')");
    case_fork(server, "c", "b");
    case_execute_on(server, "c", "INSERT INTO log VALUES ('c')");
    assert_ok(discard_branch(server, "b", true));
    assert_json(case_merge(server, "c", ""), "into", "`main`");
    assert_rows("a.db", LOG_VALUES, "bc");
}

static void test_merge_of_child_omits_changes_merged_through_discarded_parent(void **state)
{
    Server *server =
        case_start(state, "CREATE TABLE log(x); INSERT INTO log VALUES ('b'), ('c')", "");
    case_fork(server, "d", "main");
    case_execute_on(server, "d", "INSERT INTO log VALUES ('d')");
    case_fork(server, "e", "d");
    case_execute_on(server, "e", "INSERT INTO log VALUES ('e')");
    assert_ok(case_merge(server, "e", ""));
    assert_ok(case_merge(server, "d", ""));
    assert_ok(discard_branch(server, "d", false));
    case_execute_on(server, "e", "INSERT INTO log VALUES ('f')");
    assert_ok(case_merge(server, "e", ""));
    assert_rows("a.db", LOG_VALUES, "bcdef");
}

static void test_merge_of_snapshot_fork_applies_only_its_own_changes(void **state)
{
    Server *server = case_start(state, CASE_ITEMS, "");
    const cJSON *operation = case_execute_on(server, "main", "DELETE FROM item WHERE id = 1");
    case_fork(server, "old", json_get_string_at(operation, "snapshotId"));
    case_execute_on(server, "old", "INSERT INTO item VALUES (4, 'pin')");

    assert_ids(server, "old", "1,2,3,4");
    assert_ok(case_merge(server, "old", ""));
    assert_rows("a.db", ITEM_IDS, "2,3,4");
}

static void test_discard_needs_approval_only_with_unmerged_changes(void **state)
{
    Server *server = case_start(state, CASE_ITEMS, "");
    case_fork(server, "b", "main");
    assert_ok(discard_branch(server, "b", false));
    case_fork(server, "b", "main");
    case_execute_on(server, "b", "INSERT INTO item VALUES (4, 'pin')");

    const cJSON *rejection = discard_branch(server, "b", false);
    assert_error(rejection, "CONFIRMATION_REQUIRED");
    assert_impact(rejection, "item +1 -0 ~0");
}

static void test_discarded_branch_is_not_found(void **state)
{
    Server *server = case_start(state, CASE_ITEMS, "");
    case_fork(server, "b", "main");
    const cJSON *operation = case_execute_on(server, "b", "INSERT INTO item VALUES (4, 'pin')");

    assert_ok(discard_branch(server, "b", true));
    assert_error(case_call(server, "query", ITEM_IDS, ",`branch`:`b`"), "NOT_FOUND");
    assert_error(case_undo(server, operation, ""), "NOT_FOUND");
}

static void test_discarded_branch_is_recoverable_from_snapshot(void **state)
{
    Server *server = case_start(state, CASE_ITEMS, "");
    case_fork(server, "b", "main");
    case_execute_on(server, "b", "INSERT INTO item VALUES (4, 'pin')");

    case_fork(server, "again", json_get_string_at(discard_branch(server, "b", true), "snapshotId"));
    assert_impact(case_merge(server, "again", ""), "item +1 -0 ~0");
    assert_ok(discard_branch(server, "again", false));
}

static void test_branch_with_invalid_argument_is_rejected(void **state)
{
    static const char *const cases[][2] = {
        {"`action`:`create`", "BAD_ARGUMENT"},
        {"`action`:`create`,`name`:`b`", "BAD_ARGUMENT"},
        {"`action`:`create`,`name`:`Main`", "BAD_ARGUMENT"},
        {"`action`:`create`,`name`:``", "BAD_ARGUMENT"},
        {"`action`:`create`,`name`:`a b`", "BAD_ARGUMENT"},
        {"`action`:`create`,`name`:`c`,`from`:`nope`", "NOT_FOUND"},
        {"`action`:`discard`,`name`:`main`", "BAD_ARGUMENT"},
        {"`action`:`discard`,`name`:`nope`", "NOT_FOUND"},
    };
    Server *server = case_start(state, CASE_ITEMS, "");
    case_fork(server, "b", "main");

    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_error(server_call(server, "branch", "{%s}", cases[i][0]), cases[i][1]);
    assert_error(
        server_call(server, "branch", "{`action`:`create`,`name`:`%s`}", scratch_repeat("x", 65)),
        "BAD_ARGUMENT");
    assert_error(case_call(server, "execute", "DELETE FROM item", ",`branch`:`bb`"), "NOT_FOUND");
    assert_error(
        case_undo(server, case_execute_on(server, "main", "DELETE FROM item"), ",`branch`:`b`"),
        "NOT_FOUND");
    assert_json(list_branches(server), "branches.#", "1");
}

static void test_branch_list_is_truncated_to_max_bytes(void **state)
{
    Server *server = case_start(state, CASE_ITEMS, "--max-bytes 1200");
    for (int i = 0; i < 12; i++)
        case_fork(server, scratch_format("b%d", i), "main");

    const cJSON *listing = list_branches(server);
    assert_json(listing, "branches.0.name", "`b11`");
    assert_json(listing, "warnings.#", "1");
    assert_in_range(strlen(json_to_string(listing)), 1, 1200);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_EVERY_MODE(test_branch_change_is_visible_only_on_branch),
        IN_EVERY_MODE(test_branch_undo_and_restore_change_only_branch),
        IN_BOTH_JOURNAL_MODES(test_branch_persists_across_servers_and_external_writes),
        SCRATCH_TEST(test_branch_list_reports_parent_age_and_unmerged_counts),
        SCRATCH_TEST(test_merge_of_nested_branch_into_parent_needs_no_approval),
        SCRATCH_TEST(test_merge_of_child_includes_changes_of_discarded_parent),
        SCRATCH_TEST(test_merge_of_child_omits_changes_merged_through_discarded_parent),
        SCRATCH_TEST(test_merge_of_snapshot_fork_applies_only_its_own_changes),
        SCRATCH_TEST(test_discard_needs_approval_only_with_unmerged_changes),
        SCRATCH_TEST(test_discarded_branch_is_not_found),
        SCRATCH_TEST(test_discarded_branch_is_recoverable_from_snapshot),
        SCRATCH_TEST(test_branch_with_invalid_argument_is_rejected),
        SCRATCH_TEST(test_branch_list_is_truncated_to_max_bytes),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
