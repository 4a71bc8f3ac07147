/* Triggers and AUTOINCREMENT values that make a change destructive. */
#include "support/support.h"

#include "support/write_case.h"

#define SCHEMA_SQL                                                                         \
    "CREATE TABLE cfg(x, begin); CREATE TABLE t(id INTEGER PRIMARY KEY AUTOINCREMENT, v);" \
    "CREATE TABLE unused(id INTEGER PRIMARY KEY AUTOINCREMENT);"                           \
    "INSERT INTO t VALUES (1, 1), (9, 9); DELETE FROM t WHERE id = 9;"                     \
    "CREATE VIEW v AS SELECT * FROM t;"                                                    \
    "CREATE TRIGGER clear INSTEAD OF INSERT ON v BEGIN DELETE FROM t; END;"
#define TRIGGER(body) "CREATE TRIGGER z AFTER INSERT ON cfg BEGIN " body "; END"

static Server *start_server(void)
{
    fixture_exec("a.db", SCHEMA_SQL);
    return server_start("a.db");
}

static void test_preview_classifies_triggers_and_sequences(void **)
{
    static const struct {
        const char *sql;
        bool is_destructive;
    } cases[] = {
        {TRIGGER("DELETE FROM t"), true},
        {TRIGGER("SELECT CASE WHEN 1 THEN 2 END; UPDATE t SET v = 0"), true},
        {TRIGGER("UPDATE t SET v = (SELECT x FROM cfg WHERE x) /* WHERE */"), true},
        {TRIGGER("INSERT INTO v VALUES (1, 1)"), true},
        {"CREATE TRIGGER IF NOT EXISTS z INSTEAD OF DELETE ON v BEGIN DELETE FROM t; END", true},
        {"CREATE TRIGGER z AFTER UPDATE OF begin ON cfg WHEN new.begin BEGIN DELETE FROM t; END",
         true},
        {"CREATE VIRTUAL TABLE f USING fts5(x, content='');" TRIGGER(
             "INSERT INTO f(f) VALUES ('delete-all')"),
         true},
        {TRIGGER("DELETE FROM t WHERE id = new.x"), false},
        {TRIGGER("INSERT INTO cfg(x) SELECT 'DELETE FROM t;' WHERE 0"), false},
        {TRIGGER("INSERT INTO t VALUES (1, 1) ON CONFLICT DO UPDATE SET v = 2"), false},
        {"CREATE TRIGGER IF NOT EXISTS clear INSTEAD OF INSERT ON v BEGIN DELETE FROM t; END",
         false},
        {"ALTER TABLE t RENAME TO renamed", false},
        {"ALTER TABLE unused RENAME TO renamed; INSERT INTO t(v) VALUES (2)", false},
        {"UPDATE sqlite_sequence SET seq = 1 WHERE name = 't'", true},
        {"UPDATE sqlite_sequence SET seq = 1000 WHERE name = 't'", true},
        {"INSERT INTO sqlite_sequence VALUES ('unused', 9223372036854775807)", true},
        {"INSERT INTO t VALUES (1000, 1)", false},
    };
    Server *server = start_server();
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        scratch_set_case_label("%s", cases[i].sql);
        assert_json(server_call_sql(server, "preview", cases[i].sql), "destructive",
                    cases[i].is_destructive ? "true" : "false");
    }
}

static void test_dry_run_reports_unfiltered_trigger(void **)
{
    assert_json(server_call_sql(start_server(), "dry_run", TRIGGER("DELETE FROM t")), "destructive",
                "true");
}

static void test_merge_is_classified_as_its_sql_is(void **)
{
    static const struct {
        const char *sql;
        bool is_destructive;
    } cases[] = {
        {TRIGGER("DELETE FROM t"), true},
        {"DROP TRIGGER clear; CREATE TRIGGER clear INSTEAD OF INSERT ON v BEGIN DELETE FROM cfg; "
         "END",
         true},
        {"UPDATE sqlite_sequence SET seq = 1 WHERE name = 't'", true},
        {"UPDATE sqlite_sequence SET seq = 1000 WHERE name = 't'", true},
        {"ALTER TABLE t RENAME TO renamed; UPDATE sqlite_sequence SET seq = 1", true},
        {"ALTER TABLE t RENAME TO renamed", false},
        {"INSERT INTO t VALUES (20, 1), (21, 1); DELETE FROM t WHERE id = 21", false},
    };
    Server *server = start_server();
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *branch = scratch_format("b%zu", i);
        scratch_set_case_label("%s", cases[i].sql);
        case_fork(server, branch, "main");
        case_execute_on(server, branch, cases[i].sql);
        assert_json(case_merge(server, branch, ",`preview`:true"), "destructive",
                    cases[i].is_destructive ? "true" : "false");
    }
}

static void test_undo_that_recreates_unfiltered_trigger_needs_approval(void **)
{
    Server *server = start_server();
    const cJSON *drop = case_execute_confirmed(server, "DROP TRIGGER clear");
    assert_error(server_call(server, "undo", "{`operationId`:`%s`}",
                             json_get_string_at(drop, "operationId")),
                 "CONFIRMATION_REQUIRED");
}

static void test_restore_that_recreates_unfiltered_trigger_needs_approval(void **)
{
    Server *server = start_server();
    const cJSON *drop = case_execute_confirmed(server, "DROP TRIGGER clear");
    assert_error(server_call(server, "restore_snapshot", "{`snapshotId`:`%s`}",
                             json_get_string_at(drop, "snapshotId")),
                 "CONFIRMATION_REQUIRED");
}

static void test_unfiltered_trigger_in_empty_database_needs_no_approval(void **)
{
    fixture_exec("a.db", "PRAGMA user_version = 1");
    assert_json(server_call_sql(server_start("a.db"), "execute", SCHEMA_SQL), "destructive",
                "false");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(test_preview_classifies_triggers_and_sequences),
        SCRATCH_TEST(test_dry_run_reports_unfiltered_trigger),
        SCRATCH_TEST(test_merge_is_classified_as_its_sql_is),
        SCRATCH_TEST(test_undo_that_recreates_unfiltered_trigger_needs_approval),
        SCRATCH_TEST(test_restore_that_recreates_unfiltered_trigger_needs_approval),
        SCRATCH_TEST(test_unfiltered_trigger_in_empty_database_needs_no_approval),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
