/* Writes to a file that other processes use, or whose schema needs modules, collations or functions
 * that only its application defines. */
#include "support/write_case.h"

#include "base/platform.h"

#include <sqlite3.h>

static void test_external_writer_does_not_block_query_or_preview(void **state)
{
    Server *server = case_start(state, CASE_ITEMS, "--timeout 1");

    case_exec(fixture_open("a.db"), "BEGIN IMMEDIATE; INSERT INTO item VALUES (4, 'pin')");
    assert_json(server_call_sql(server, "query", "SELECT count(*) FROM item"), "rows", "[[3]]");
    assert_impact(server_call_sql(server, "preview", "DELETE FROM item"), "item +0 -3 ~0");
}

static void test_external_writer_blocks_execute_and_restore_until_commit(void **state)
{
    Server *server = case_start(state, CASE_ITEMS, "--timeout 1");
    sqlite3 *application = fixture_open("a.db");

    case_exec(application, "BEGIN IMMEDIATE; INSERT INTO item VALUES (4, 'pin')");
    assert_error(case_execute_confirmed(server, "DELETE FROM item"), "DATABASE_BUSY");
    case_exec(application, "COMMIT");

    const cJSON *operation = case_execute_confirmed(server, "DELETE FROM item");

    assert_impact(operation, "item +0 -4 ~0");
    case_exec(application, "BEGIN IMMEDIATE");
    assert_error(case_restore(server, operation), "DATABASE_BUSY");
    case_exec(application, "COMMIT");
    assert_impact(case_restore(server, operation), "item +4 -0 ~0");
}

static void test_write_preserves_isolation_of_external_reader(void **state)
{
    Server *server = case_start(state, CASE_ITEMS, "--timeout 1");
    sqlite3 *application = fixture_open("a.db");

    case_exec(application, "BEGIN; SELECT * FROM item");

    const cJSON *result = case_execute_confirmed(server, "DELETE FROM item WHERE id = 1");

    case_exec(application,
              "CREATE TEMP TABLE seen AS SELECT * FROM item; DELETE FROM seen WHERE 1");
    assert_int_equal(sqlite3_changes(application), 3);
    case_exec(application, "COMMIT");
    assert_json(result, "error.code", case_is_wal(state) ? "absent" : "`DATABASE_BUSY`");
    assert_rows("a.db", "SELECT count(*) FROM item", case_is_wal(state) ? "2" : "3");
    assert_write_round_trip(server, "DELETE FROM item WHERE id = 2", "item +0 -1 ~0");
}

static void test_tool_call_releases_all_locks(void **state)
{
    static const char *const calls[][2] = {
        {"execute", "BEGIN; INSERT INTO n VALUES (0, 0); INSERT INTO n VALUES (1, 1); COMMIT"},
        {"query", "SELECT * FROM n"},
        {"preview", "UPDATE n SET v = 0 RETURNING *"},
        {"execute", "DELETE FROM n"},
        {"execute", "UPDATE n SET v = 0 WHERE 1"},
        {"execute", "INSERT INTO n(v) VALUES (0)"},
        {"dry_run", "DELETE FROM n"},
    };
    Server *server = case_start(state, case_format_numbers_sql("n", 500), "");
    sqlite3 *application = fixture_open("a.db");

    sqlite3_busy_timeout(application, 0);
    case_exec(application, "SELECT * FROM n");
    for (size_t i = 0; i < COUNT_OF(calls); i++) {
        server_call_sql(server, calls[i][0], calls[i][1]);
        case_exec(application, "BEGIN EXCLUSIVE; INSERT INTO n(v) VALUES (1); COMMIT");
        assert_rows("a.db", "PRAGMA wal_checkpoint(TRUNCATE)",
                    case_is_wal(state) ? "0|0|0" : "0|-1|-1");
    }
    assert_write_round_trip(server, "DELETE FROM n WHERE id = 1", "n +0 -1 ~0");
}

static void test_two_servers_share_history(void **state)
{
    Server *first_server = case_start(state, CASE_ITEMS, "");
    Server *second_server = server_start("a.db");
    const cJSON *first_deletion =
        case_execute_confirmed(first_server, "DELETE FROM item WHERE id = 1");
    const cJSON *second_deletion =
        case_execute_confirmed(second_server, "DELETE FROM item WHERE id = 2");

    assert_impact(case_execute_confirmed(first_server, "DELETE FROM item"), "item +0 -1 ~0");
    assert_impact(case_restore(first_server, second_deletion), "item +2 -0 ~0");
    assert_impact(case_restore(second_server, first_deletion), "item +1 -0 ~0");
}

static void test_write_leaves_no_extra_tables_files_or_journal_mode(void **state)
{
    Server *server = case_start(state, CASE_ITEMS, "");

    assert_write_round_trip(server, "DELETE FROM item WHERE id = 1", "item +0 -1 ~0");
    assert_int_equal(server_stop(server), 0);
    assert_rows("a.db", "SELECT name FROM sqlite_schema", "item");
    assert_rows("a.db", "PRAGMA journal_mode", case_is_wal(state) ? "wal" : "delete");
    assert_string_equal(scratch_list_directory("."), "a.db");
}

static void test_write_after_file_replacement_uses_new_file(void **state)
{
    Server *server = case_start(state, CASE_ITEMS, "");
    Error err;

    fixture_exec("b.db", CASE_ITEMS "INSERT INTO item VALUES (4, 'pin')");
    assert_ok(case_execute_confirmed(server, "DELETE FROM item WHERE id = 1"));
    assert_true(platform_rename("b.db", "a.db", &err));
    assert_write_round_trip(server, "DELETE FROM item", "item +0 -4 ~0");
}

static void test_rejected_write_creates_no_database(void **)
{
    Server *server = server_start(".");
    const char *sql = "CREATE TABLE t(x); INSERT INTO t VALUES (1)";

    assert_error(case_call(server, "execute", sql, ",`database`:`a.db`"), "DATABASE_NOT_FOUND");
    assert_error(case_call(server, "preview", sql, ",`database`:`a.db`"), "DATABASE_NOT_FOUND");
    assert_error(case_call(server, "execute", "SELEC", ",`database`:`a.db`,`create`:true"),
                 "SQL_PARSE_ERROR");
    assert_string_equal(scratch_list_directory("."), "");
}

static void test_execute_with_create_creates_missing_database(void **)
{
    Server *server = server_start(".");
    const char *sql = "CREATE TABLE t(x); INSERT INTO t VALUES (1)";
    const cJSON *operation = case_call(server, "execute", sql, ",`database`:`a.db`,`create`:true");

    assert_impact(operation, "t +1 -0 ~0");
    assert_ok(case_call(server, "execute", "INSERT INTO t VALUES (2)", ",`create`:true"));
    assert_rows("a.db", "SELECT x FROM t", "1\n2");
    assert_impact(case_restore(server, operation), "t +0 -2 ~0");
    assert_rows("a.db", "SELECT count(*) FROM sqlite_schema", "0");
}

static Server *start_in_subdirectory(void)
{
    Error err;

    assert_true(platform_make_directory("served", &err));
    scratch_write("served/notes.db", "plain text", 10);
    return server_start("served");
}

static void test_create_outside_allowed_paths_is_denied(void **)
{
    assert_error(case_call(start_in_subdirectory(), "execute", "CREATE TABLE t(x)",
                           ",`database`:`../out.db`,`create`:true"),
                 "PATH_DENIED");
    assert_string_equal(scratch_list_directory("."), "served");
}

static void test_create_over_non_database_file_is_rejected(void **)
{
    assert_error(case_call(start_in_subdirectory(), "execute", "CREATE TABLE t(x)",
                           ",`database`:`notes.db`,`create`:true"),
                 "NOT_A_DATABASE");
    assert_string_equal(scratch_read(nullptr, "served/notes.db"), "plain text");
}

static void test_memory_database_supports_restore(void **)
{
    Server *server = server_start(":memory:");

    assert_ok(server_call_sql(server, "execute", CASE_ITEMS));
    assert_impact(case_restore(server, case_execute_confirmed(server, "DROP TABLE item")),
                  "item +3 -0 ~0");
    assert_json(server_call_sql(server, "query", "SELECT count(*) FROM item"), "rows", "[[3]]");
    assert_string_equal(scratch_list_directory("."), "");
}

static void test_missing_module_fails_only_writes_that_need_it(void **state)
{
    Server *server = case_start(state, CASE_ITEMS DECLARE_VIRTUAL("emb", "vec0(v float[2])"), "");

    assert_write_round_trip(server, "DELETE FROM item WHERE id = 1", "item +0 -1 ~0");
    assert_write_round_trip(server, "PRAGMA foreign_keys=OFF; CREATE TABLE t(x)", "");
    assert_json_contains(assert_sql_rejected(server, "DELETE FROM emb", "QUERY_ERROR"),
                         "error.message", "vec0");
}

static void test_missing_collation_fails_only_writes_that_need_it(void **state)
{
    Server *server = case_start(
        state,
        CASE_ITEMS "CREATE TABLE deck(name TEXT COLLATE NOCASE, n INT);"
                   "CREATE INDEX deck_name ON deck(name); INSERT INTO deck VALUES ('a', 1);"
                   "PRAGMA writable_schema=ON;"
                   "UPDATE sqlite_schema SET sql = replace(sql, 'NOCASE', 'appcase')",
        "");

    assert_json_contains(assert_sql_rejected(server, "DELETE FROM deck WHERE n = 1", "QUERY_ERROR"),
                         "error.message", "appcase");
    assert_write_round_trip(server, "DELETE FROM item WHERE id = 1", "item +0 -1 ~0");
    assert_write_round_trip(server, "INSERT INTO item(name) SELECT n FROM deck", "item +1 -0 ~0");
    assert_write_round_trip(server, "DROP TABLE deck", "deck +0 -1 ~0");
}

static void test_missing_function_fails_only_writes_that_fire_its_trigger(void **state)
{
    Server *server = case_start(state,
                                CASE_ITEMS "CREATE TRIGGER keyed AFTER UPDATE ON item BEGIN "
                                           "SELECT app_sort(new.name); END",
                                "");
    const cJSON *failure =
        assert_sql_rejected(server, "UPDATE item SET name = 'rod' WHERE id = 1", "QUERY_ERROR");

    assert_json_contains(failure, "error.message", "app_sort");
    assert_json_contains(failure, "error.message", "keyed");
    assert_write_round_trip(server, "DELETE FROM item WHERE id = 1; CREATE TABLE t(x)",
                            "item +0 -1 ~0");
}

static void test_file_copied_after_write_contains_change(void **state)
{
    Server *server = case_start(state, CASE_ITEMS, "");
    size_t length = 0;

    assert_ok(case_execute_confirmed(server, "DELETE FROM item WHERE id = 1"));

    const char *bytes = scratch_read(&length, "a.db");

    scratch_write("copy.db", bytes, length);
    assert_rows("copy.db", "SELECT count(*) FROM item", "2");
}

static void test_file_overwritten_after_write_has_only_new_contents(void **state)
{
    Server *server = case_start(state, CASE_ITEMS, "");
    size_t length = 0;

    fixture_exec("other.db", "CREATE TABLE other(x); INSERT INTO other VALUES (7)");

    const char *bytes = scratch_read(&length, "other.db");

    assert_ok(case_execute_confirmed(server, "DELETE FROM item WHERE id = 1"));
    scratch_write("a.db", bytes, length);
    assert_json(server_call_sql(server, "query", "SELECT x FROM other"), "rows", "[[7]]");
    assert_int_equal(server_stop(server), 0);
    assert_rows("a.db", "SELECT x FROM other", "7");
}

/* With SQLITE_FCNTL_CHUNK_SIZE, the file size and the size in each WAL commit frame exceed the size
 * of the database. */
static void test_restore_of_wal_database_with_chunk_size_is_valid(void **)
{
    sqlite3 *application = fixture_open("a.db");
    const char *snapshot_ids[2];

    sqlite3_file_control(application, "main", SQLITE_FCNTL_CHUNK_SIZE, &(int){1 << 20});
    assert_int_equal(sqlite3_exec(application,
                                  "CREATE TABLE t(x); PRAGMA journal_mode=WAL;"
                                  "INSERT INTO t VALUES (0)",
                                  nullptr, nullptr, nullptr),
                     SQLITE_OK);
    Server *server = server_start("a.db");
    for (size_t i = 0; i < COUNT_OF(snapshot_ids); i++)
        snapshot_ids[i] = json_get_string_at(
            server_call_sql(server, "execute", "INSERT INTO t VALUES (1)"), "snapshotId");
    for (size_t i = 0; i < COUNT_OF(snapshot_ids); i++) {
        assert_ok(server_call(server, "restore_snapshot",
                              "{`snapshotId`:`%s`,`confirmDestructive`:true}", snapshot_ids[i]));
        assert_rows("a.db", "PRAGMA integrity_check", "ok");
        assert_int_equal(fixture_query_integer("a.db", "SELECT count(*) FROM t"), i + 1);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_EVERY_MODE(test_external_writer_does_not_block_query_or_preview),
        IN_EVERY_MODE(test_external_writer_blocks_execute_and_restore_until_commit),
        IN_BOTH_JOURNAL_MODES(test_write_preserves_isolation_of_external_reader),
        IN_EVERY_MODE(test_tool_call_releases_all_locks),
        IN_BOTH_JOURNAL_MODES(test_two_servers_share_history),
        IN_BOTH_JOURNAL_MODES(test_write_leaves_no_extra_tables_files_or_journal_mode),
        SCRATCH_TEST(test_write_after_file_replacement_uses_new_file),
        SCRATCH_TEST(test_rejected_write_creates_no_database),
        SCRATCH_TEST(test_execute_with_create_creates_missing_database),
        SCRATCH_TEST(test_create_outside_allowed_paths_is_denied),
        SCRATCH_TEST(test_create_over_non_database_file_is_rejected),
        SCRATCH_TEST(test_memory_database_supports_restore),
        IN_EVERY_MODE(test_missing_module_fails_only_writes_that_need_it),
        IN_EVERY_MODE(test_missing_collation_fails_only_writes_that_need_it),
        IN_BOTH_JOURNAL_MODES(test_missing_function_fails_only_writes_that_fire_its_trigger),
        IN_BOTH_JOURNAL_MODES(test_file_copied_after_write_contains_change),
        IN_BOTH_JOURNAL_MODES(test_file_overwritten_after_write_has_only_new_contents),
        SCRATCH_TEST(test_restore_of_wal_database_with_chunk_size_is_valid),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
