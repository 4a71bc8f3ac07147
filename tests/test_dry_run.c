#include "support/support.h"

#include <string.h>

static const char MIXED_SCRIPT[] = "SELECT * FROM box; DELETE FROM shelf; DROP INDEX by_shelf;"
                                   "PRAGMA user_version=9; PRAGMA foreign_keys=OFF";

static Server *start_with_fixture(void)
{
    fixture_exec("a.db", "CREATE TABLE Shelf(id INTEGER PRIMARY KEY, label);"
                         "CREATE TABLE jar(id, shelf_id REFERENCES shelf ON DELETE CASCADE);"
                         "CREATE INDEX by_shelf ON jar(shelf_id);"
                         "CREATE TABLE log(what); CREATE VIEW jars AS SELECT id FROM jar;"
                         "CREATE TRIGGER g DELETE ON jar BEGIN INSERT INTO log VALUES (1); END;"
                         "CREATE VIRTUAL TABLE box USING rtree(id, a, b);"
                         "INSERT INTO shelf VALUES (1, 'top')");
    return server_start("a.db");
}

static void test_dry_run_classifies_each_statement(void **)
{
    const cJSON *result = server_call_sql(start_with_fixture(), "dry_run", MIXED_SCRIPT);

    assert_json(result, "statements.0", "{`kind`:`select`,`risk`:`safe`,`tables`:[`box`]}");
    assert_json(result, "statements.1",
                "{`kind`:`delete`,`risk`:`high`,`tables`:[`Shelf`,`jar`,`log`]}");
    assert_json(result, "statements.2.tables", "[`jar`]");
    assert_json(result, "risk", "`high`");
    assert_json(result, "destructive", "true");
    assert_json(result, "blocked", "false");
    assert_json(result, "reasons.#", "2");
}

static void test_dry_run_executes_no_statement(void **)
{
    Server *server = start_with_fixture();

    assert_ok(server_call_sql(server, "dry_run", MIXED_SCRIPT));
    assert_rows("a.db", "SELECT count(*), user_version FROM shelf, pragma_user_version", "1|0");
    assert_json(server_call_sql(server, "query", "PRAGMA foreign_keys"), "rows", "[[1]]");
}

static void test_dry_run_blocked_sql_is_reported_as_result(void **)
{
    static const char *const scripts[] = {
        "VACUUM INTO 'copy.db'", "CREATE TABLE t(x); ATTACH 'copy.db' AS o",
        "PRAGMA writable_schema=ON", "DELETE FROM shelf WHERE \"lable\" <> 'x'"};
    Server *server = start_with_fixture();

    for (size_t i = 0; i < COUNT_OF(scripts); i++) {
        const cJSON *result = server_call_sql(server, "dry_run", scripts[i]);

        assert_json(result, "blocked", "true");
        assert_json(result, "risk", "`critical`");
        assert_non_null(json_get_at(result, "reasons.0"));
    }
    assert_string_equal(scratch_list_directory("."), "a.db");
}

static void test_dry_run_resolves_objects_created_earlier_in_script(void **)
{
    const cJSON *result = server_call_sql(start_with_fixture(), "dry_run",
                                          "CREATE TABLE t(x); CREATE INDEX i ON t(x);"
                                          "INSERT INTO t SELECT id FROM jars;"
                                          "ALTER TABLE log ADD c; DELETE FROM log WHERE \"c\"");

    assert_json(result, "statements.1.tables", "[`t`]");
    assert_json(result, "statements.2.tables", "[`t`,`jars`]");
    assert_json(result, "blocked", "false");
    assert_json(result, "warnings", "absent");
}

static void test_dry_run_syntax_error_is_rejected(void **)
{
    Server *server = start_with_fixture();

    assert_error(server_call_sql(server, "dry_run", "SELECT 1; SELEC 2"), "SQL_PARSE_ERROR");
    assert_error(server_call_sql(server, "dry_run", "DELETE FROM jar /* WHERE 0"),
                 "SQL_PARSE_ERROR");
}

static void test_dry_run_unknown_table_warns_with_suggestion(void **)
{
    assert_json_contains(server_call_sql(start_with_fixture(), "dry_run", "DELETE FROM shlef"),
                         "warnings.0", "Shelf");
}

static void test_dry_run_truncated_reply_covers_last_statement(void **)
{
    const char *inserts = scratch_repeat("INSERT INTO log VALUES (1);", 5000);
    const cJSON *result =
        server_call_sql(start_with_fixture(), "dry_run", scratch_format("%s DETACH o", inserts));

    assert_json(result, "blocked", "true");
    assert_json_contains(result, "reasons.0", "5001");
    assert_true(strlen(json_to_string(result)) <= 24000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(test_dry_run_classifies_each_statement),
        SCRATCH_TEST(test_dry_run_executes_no_statement),
        SCRATCH_TEST(test_dry_run_blocked_sql_is_reported_as_result),
        SCRATCH_TEST(test_dry_run_resolves_objects_created_earlier_in_script),
        SCRATCH_TEST(test_dry_run_syntax_error_is_rejected),
        SCRATCH_TEST(test_dry_run_unknown_table_warns_with_suggestion),
        SCRATCH_TEST(test_dry_run_truncated_reply_covers_last_statement),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
