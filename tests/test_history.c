/* Tests the history tool, and diff and query on stored states. */
#include "support/write_case.h"

#include <string.h>

static const cJSON *call_history(Server *server, const char *arguments)
{
    return server_call(server, "history", "{%s}", arguments);
}

static const char *format_json_at(const cJSON *result, const char *key)
{
    return json_to_string(json_get_at(result, key));
}

static const char RENAME_ITEM_SQL[] = "UPDATE item SET name = 'rod' WHERE id = 1";

static void test_history_of_new_database_is_empty(void **state)
{
    assert_json(call_history(case_start(state, CASE_ITEMS, ""), ""), "operations", "[]");
}

static void test_history_omits_previews_and_failed_writes(void **state)
{
    Server *server = case_start(state, CASE_ITEMS, "");
    assert_ok(server_call_sql(server, "execute", RENAME_ITEM_SQL));
    assert_ok(server_call_sql(server, "preview", RENAME_ITEM_SQL));
    assert_error(server_call_sql(server, "execute", "INSERT INTO item VALUES (1, '')"),
                 "QUERY_ERROR");
    assert_json(call_history(server, ""), "operations.#", "1");
}

static void test_history_entry_contains_operation_metadata(void **state)
{
    Server *server = case_start(state, CASE_ITEMS, "");
    const cJSON *executed =
        case_call(server, "execute", RENAME_ITEM_SQL, ",`message`:`Call it a rod`");

    const cJSON *entry = json_get_at(call_history(server, ""), "operations.0");
    assert_json(entry, "operationId", format_json_at(executed, "operationId"));
    assert_json(entry, "snapshotId", format_json_at(executed, "snapshotId"));
    assert_json(entry, "sql", json_quote_string(RENAME_ITEM_SQL));
    assert_json(entry, "message", "`Call it a rod`");
    assert_json(entry, "branch", "`main`");
    assert_true(cJSON_GetNumberValue(json_get_at(entry, "durationMs")) > 0);
    assert_true(strlen(json_get_string_at(entry, "client")) > 0);
    assert_rows("a.db",
                scratch_format("SELECT abs(julianday('%s') - julianday()) < 0.01",
                               json_get_string_at(entry, "time")),
                "1");
    assert_impact(entry, "item +0 -0 ~1");
}

static const cJSON *get_operation(Server *server, const cJSON *executed)
{
    return call_history(
        server, scratch_format("`operationId`:%s", format_json_at(executed, "operationId")));
}

static void test_history_with_operation_id_includes_samples(void **state)
{
    Server *server = case_start(state, CASE_ITEMS, "");
    const cJSON *result =
        get_operation(server, server_call_sql(server, "execute", RENAME_ITEM_SQL));
    assert_json(result, "operations.0.impact.tables.0.samples.0.before.name", "`bolt`");
}

static void test_history_unknown_operation_id_is_not_found(void **state)
{
    Server *server = case_start(state, CASE_ITEMS, "");
    assert_ok(server_call_sql(server, "execute", RENAME_ITEM_SQL));
    assert_error(call_history(server, "`operationId`:`op_7_123456`"), "NOT_FOUND");
}

static void test_history_links_undo_merge_and_restore(void **state)
{
    Server *server = case_start(state, CASE_ITEMS, "");
    case_fork(server, "b", "main");
    case_execute_on(server, "b", "DELETE FROM item");
    const cJSON *merged = case_merge(server, "b", ""), *undone = case_undo(server, merged, "");
    assert_json(call_history(server, ""), "operations.1.undoneBy",
                format_json_at(undone, "operationId"));
    assert_ok(case_restore(server, undone));

    const cJSON *listing = call_history(server, "");
    assert_json(listing, "operations.0.restored", format_json_at(undone, "snapshotId"));
    assert_json(listing, "operations.1.undoes", format_json_at(merged, "operationId"));
    assert_json(listing, "operations.2.undoneBy", "absent");
    assert_json(listing, "operations.2.merged", "`b`");
}

static void test_undo_after_restore_to_before_undo_succeeds(void **state)
{
    Server *server = case_start(state, CASE_ITEMS, "");
    const cJSON *deleted = case_execute_on(server, "main", "DELETE FROM item WHERE id = 1");
    assert_ok(case_restore(server, case_undo(server, deleted, "")));

    assert_impact(case_undo(server, deleted, ""), "item +1 -0 ~0");
}

static void test_undone_by_after_restore_to_before_redo_names_undo(void **state)
{
    Server *server = case_start(state, CASE_ITEMS, "");
    const cJSON *deleted = case_execute_on(server, "main", "DELETE FROM item WHERE id = 1");
    const cJSON *undone = case_undo(server, deleted, "");
    assert_ok(case_restore(server, case_undo(server, undone, "")));

    assert_json(call_history(server, ""), "operations.3.undoneBy",
                format_json_at(undone, "operationId"));
}

static void test_undone_by_after_undo_of_restore_names_undo(void **state)
{
    Server *server = case_start(state, CASE_ITEMS, "");
    const cJSON *deleted = case_execute_on(server, "main", "DELETE FROM item WHERE id = 1");
    const cJSON *undone = case_undo(server, deleted, "");
    assert_ok(case_undo(server, case_restore(server, undone), ""));

    assert_json(call_history(server, ""), "operations.3.undoneBy",
                format_json_at(undone, "operationId"));
}

static void test_history_flags_only_external_writes(void **state)
{
    static const char insert[] = "INSERT INTO item(name) VALUES ('pin')";
    Server *server = case_start(state, CASE_ITEMS, ""), *other = server_start("a.db");
    case_execute_on(server, "main", insert);
    case_execute_on(other, "main", insert);
    fixture_exec("a.db", insert);
    case_fork(server, "b", "main");
    case_execute_on(server, "main", insert);
    assert_int_equal(server_stop(server), 0);
    fixture_exec("a.db", "PRAGMA wal_checkpoint(TRUNCATE)");
    case_execute_on(server_start("a.db"), "main", insert);

    const cJSON *listing = call_history(other, "");
    assert_json(listing, "operations.#", "4");
    for (int i = 0; i < 4; i++)
        assert_json(listing, scratch_format("operations.%d.externalWriteBefore", i),
                    i == 1 ? "true" : "absent");
}

constexpr int LONG_OPERATION_COUNT = 9;

/* Executes long INSERTs with a reply limit of 1,200 bytes. Every third inserts into item, the
 * others into t. */
static Server *start_with_long_operations(void **state, const cJSON *executed[LONG_OPERATION_COUNT])
{
    Server *server = case_start(state, CASE_ITEMS "CREATE TABLE t(x)", "--max-bytes 1200");
    for (int i = 0; i < LONG_OPERATION_COUNT; i++)
        executed[i] =
            case_execute_on(server, "main",
                            scratch_format("INSERT INTO %s VALUES ('%s')",
                                           i % 3 ? "t" : "item(name)", scratch_repeat("x", 900)));
    return server;
}

static void test_history_pages_cover_all_operations_within_byte_limit(void **state)
{
    const cJSON *executed[LONG_OPERATION_COUNT];
    Server *server = start_with_long_operations(state, executed);

    int remaining_count = LONG_OPERATION_COUNT;
    for (const char *arguments = ""; remaining_count > 0;) {
        const cJSON *page = call_history(server, arguments), *entry;
        assert_in_range(strlen(json_to_string(page)), 1, 1200);
        assert_non_null(json_get_at(page, "operations.0"));
        cJSON_ArrayForEach (entry, json_get_at(page, "operations"))
            assert_json(entry, "operationId",
                        format_json_at(executed[--remaining_count], "operationId"));
        assert_int_equal(json_get_at(page, "nextBefore") != nullptr, remaining_count > 0);
        arguments = scratch_format("`before`:%s", format_json_at(page, "nextBefore"));
    }
}

static void test_history_filters_by_table(void **state)
{
    const cJSON *executed[LONG_OPERATION_COUNT];
    const cJSON *page =
        call_history(start_with_long_operations(state, executed), "`table`:`ITEM`,`limit`:1");
    assert_json(page, "operations.#", "1");
    assert_json(page, "operations.0.operationId", format_json_at(executed[6], "operationId"));
}

static void test_history_with_operation_id_fits_byte_limit(void **state)
{
    const cJSON *executed[LONG_OPERATION_COUNT];
    Server *server = start_with_long_operations(state, executed);
    assert_in_range(strlen(json_to_string(get_operation(server, executed[0]))), 1, 1200);
}

/* After `*snapshot_id`: main deletes an item, branch b forks and updates another, and an external
 * connection inserts into t. */
static Server *start_with_diverged_branch(void **state, const char **snapshot_id)
{
    Server *server = case_start(state, CASE_ITEMS "CREATE TABLE t(x)", "");
    *snapshot_id = json_get_string_at(
        case_execute_on(server, "main", "DELETE FROM item WHERE id = 1"), "snapshotId");
    case_fork(server, "b", "main");
    case_execute_on(server, "b", "UPDATE item SET name = 'rod' WHERE id = 2");
    fixture_exec("a.db", "INSERT INTO t VALUES (1)");
    return server;
}

static void test_diff_compares_main_branches_and_snapshots(void **state)
{
    const char *snapshot_id;
    Server *server = start_with_diverged_branch(state, &snapshot_id);
    assert_impact(server_call(server, "diff", "{`to`:`b`}"), "item +0 -0 ~1");
    assert_impact(server_call(server, "diff", "{`from`:`main`,`to`:`b`}"),
                  "item +0 -0 ~1, t +0 -1 ~0");
    assert_impact(server_call(server, "diff", "{`from`:`%s`,`to`:`b`}", snapshot_id),
                  "item +0 -1 ~1");
    assert_impact(server_call(server, "diff", "{`from`:`%s`}", snapshot_id),
                  "item +0 -1 ~0, t +1 -0 ~0");
    assert_impact(server_call(server, "diff", "{`from`:`%s`,`table`:`t`}", snapshot_id),
                  "t +1 -0 ~0");
    assert_impact(server_call(server, "diff", "{`from`:`b`,`to`:`b`}"), "");
}

static void test_diff_invalid_arguments_are_rejected(void **state)
{
    const char *snapshot_id;
    Server *server = start_with_diverged_branch(state, &snapshot_id);
    assert_error(server_call(server, "diff", "{}"), "BAD_ARGUMENT");
    assert_error(server_call(server, "diff", "{`to`:`nope`}"), "NOT_FOUND");
    assert_error(server_call(server, "diff", "{`to`:`b`,`table`:`nope`}"), "NOT_FOUND");
}

static void test_query_with_snapshot_id_reads_earlier_state(void **state)
{
    const char *snapshot_id;
    Server *server = start_with_diverged_branch(state, &snapshot_id);
    assert_json(case_call(server, "query", "SELECT count(*) FROM item",
                          scratch_format(",`snapshotId`:`%s`", snapshot_id)),
                "rows", "[[3]]");
}

/* Returns the initial of `op` and the `key` of every changed row. Pages are requested by nextCursor
 * if `by_cursor`, or else by the number of rows to skip. */
static const char *collect_diff_rows(Server *server, const char *range_arguments, int limit,
                                     bool by_cursor)
{
    const char *listing = "", *cursor = "`0`";

    for (int skipped = limit; strcmp(cursor, "absent") != 0; skipped += limit) {
        const cJSON *row,
            *page = server_call(server, "diff", "{%s,`table`:`t`,`limit`:%d,`cursor`:%s}",
                                range_arguments, limit, cursor);
        assert_ok(page);
        assert_in_range(cJSON_GetArraySize(json_get_at(page, "changes")), 1, limit);
        cJSON_ArrayForEach (row, json_get_at(page, "changes"))
            listing = scratch_format("%s%c%s", listing, json_get_string_at(row, "op")[0],
                                     format_json_at(row, "key"));
        cursor = by_cursor || !json_get_at(page, "nextCursor") ? format_json_at(page, "nextCursor")
                                                               : scratch_format("%d", skipped);
    }
    return listing;
}

static void test_diff_pages_contain_each_row_once(void **state)
{
#define INSERT_ROWS_SQL \
    "; INSERT INTO t(k, v) VALUES (-5, 0), (1, 0), (2, 0), (3, 0), (4, 0), (9, 0)"
#define MIXED_CHANGES_SQL                                                                         \
    "UPDATE t SET v = 1 WHERE k IN (-5, 3); DELETE FROM t WHERE k = 1; UPDATE t SET k = 7 WHERE " \
    "k = 4"
    static const char *const cases[][3] = {
        {"CREATE TABLE t(k INTEGER PRIMARY KEY, v)" INSERT_ROWS_SQL, MIXED_CHANGES_SQL,
         "c[-5]r[1]c[3]r[4]a[7]"},
        {"CREATE TABLE t(k INT PRIMARY KEY, v)" INSERT_ROWS_SQL, MIXED_CHANGES_SQL,
         "c[-5]r[1]c[3]r[4]a[7]"},
        {"CREATE TABLE t(k PRIMARY KEY, v) WITHOUT ROWID" INSERT_ROWS_SQL,
         "DELETE FROM t WHERE k < 3", "r[-5]r[1]r[2]"},
        {"CREATE TABLE t(k, v)" INSERT_ROWS_SQL, "DELETE FROM t WHERE k > 2", "r[4]r[5]r[6]"},
        {"CREATE TABLE t(k, v)" INSERT_ROWS_SQL, "DROP TABLE t", "r[1]r[2]r[3]r[4]r[5]r[6]"},
        {"CREATE VIRTUAL TABLE t USING fts5(k); INSERT INTO t VALUES ('a'), ('b')",
         "DROP TABLE t; CREATE TABLE t(k); INSERT INTO t VALUES (1), (2)", "r[1]r[2]a[1]a[2]"},
    };
    Server *server = case_start(state, CASE_ITEMS, "");

    for (size_t i = 0; i < 2 * COUNT_OF(cases); i++) {
        const char *const *test_case = cases[i / 2];
        scratch_set_case_label("%s, then %s", test_case[0], test_case[1]);
        fixture_exec("a.db", scratch_format("DROP TABLE IF EXISTS t; %s", test_case[0]));
        const cJSON *executed = case_execute_confirmed(
            server, i % 2 ? test_case[1] : "UPDATE item SET name = name || 'x'");
        const char *to = format_json_at(call_history(server, ""), "operations.0.afterSnapshotId");
        if (i % 2 == 0) { /* An external write is found by a full table comparison. */
            fixture_exec("a.db", test_case[1]);
            to = "`main`";
        }
        const char *range_arguments =
            scratch_format("`from`:%s,`to`:%s", format_json_at(executed, "snapshotId"), to);
        for (int limit = 1; limit <= 3; limit++) {
            assert_string_equal(collect_diff_rows(server, range_arguments, limit, true),
                                test_case[2]);
            assert_string_equal(collect_diff_rows(server, range_arguments, limit, false),
                                test_case[2]);
        }
    }
}

static Server *start_with_500_changed_rows(void **state)
{
    Server *server = case_start(state, case_format_numbers_sql("t", 500), "--max-bytes 4000");
    case_fork(server, "b", "main");
    case_execute_on(server, "b", "UPDATE t SET v = -v");
    return server;
}

static void test_diff_page_contains_full_rows_and_next_cursor(void **state)
{
    const cJSON *page = server_call(start_with_500_changed_rows(state), "diff",
                                    "{`to`:`b`,`table`:`T`,`cursor`:6}");
    assert_json(
        page, "changes.0",
        "{`op`:`changed`,`key`:[7],`before`:{`v`:7},`after`:{`v`:-7},`row`:{`id`:7,`v`:-7}}");
    assert_json(page, "nextCursor",
                scratch_format("`0@%d`", 7 + cJSON_GetArraySize(json_get_at(page, "changes"))));
}

static void test_diff_cursor_past_last_row_returns_no_changes(void **state)
{
    assert_json(server_call(start_with_500_changed_rows(state), "diff",
                            "{`to`:`b`,`table`:`t`,`cursor`:500}"),
                "changes", "[]");
}

static void test_diff_invalid_cursor_is_rejected(void **state)
{
    Server *server = start_with_500_changed_rows(state);
    assert_error(server_call(server, "diff", "{`to`:`b`,`cursor`:0}"), "BAD_ARGUMENT");
    static const char *const invalid_cursors[] = {"-1", "x",     "1@",
                                                  "@1", "1@2@3", "99999999999999999999"};
    for (size_t i = 0; i < COUNT_OF(invalid_cursors); i++)
        assert_error(
            server_call(server, "diff", "{`to`:`b`,`table`:`t`,`cursor`:`%s`}", invalid_cursors[i]),
            "BAD_ARGUMENT");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(test_history_of_new_database_is_empty),
        SCRATCH_TEST(test_history_omits_previews_and_failed_writes),
        SCRATCH_TEST(test_history_entry_contains_operation_metadata),
        SCRATCH_TEST(test_history_with_operation_id_includes_samples),
        SCRATCH_TEST(test_history_unknown_operation_id_is_not_found),
        SCRATCH_TEST(test_history_links_undo_merge_and_restore),
        SCRATCH_TEST(test_undo_after_restore_to_before_undo_succeeds),
        SCRATCH_TEST(test_undone_by_after_restore_to_before_redo_names_undo),
        SCRATCH_TEST(test_undone_by_after_undo_of_restore_names_undo),
        IN_BOTH_JOURNAL_MODES(test_history_flags_only_external_writes),
        SCRATCH_TEST(test_history_pages_cover_all_operations_within_byte_limit),
        SCRATCH_TEST(test_history_filters_by_table),
        SCRATCH_TEST(test_history_with_operation_id_fits_byte_limit),
        IN_BOTH_JOURNAL_MODES(test_diff_compares_main_branches_and_snapshots),
        SCRATCH_TEST(test_diff_invalid_arguments_are_rejected),
        IN_BOTH_JOURNAL_MODES(test_query_with_snapshot_id_reads_earlier_state),
        SCRATCH_TEST(test_diff_pages_contain_each_row_once),
        SCRATCH_TEST(test_diff_page_contains_full_rows_and_next_cursor),
        SCRATCH_TEST(test_diff_cursor_past_last_row_returns_no_changes),
        SCRATCH_TEST(test_diff_invalid_cursor_is_rejected),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
