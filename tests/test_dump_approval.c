/* A script needs no approval if the database has no existing data that it could destroy. */
#include "support/config_fixture.h"
#include "support/dump_case.h"

#define SEQUENCE_DUMP                                                      \
    DUMP_HEADER "CREATE TABLE t(id INTEGER PRIMARY KEY AUTOINCREMENT);\n"  \
                "INSERT INTO t VALUES(1);\nDELETE FROM sqlite_sequence;\n" \
                "INSERT INTO sqlite_sequence VALUES('t',1);\nCOMMIT;\n"
#define SEED_SCRIPT                                                              \
    "DROP TABLE IF EXISTS t; CREATE TABLE t(a, b); INSERT INTO t VALUES (1, 1);" \
    "UPDATE t SET a = 2; DELETE FROM t; ALTER TABLE t DROP b;"
#define NEW_FILE ",`database`:`new.db`,`create`:true"

static void assert_low_risk(const cJSON *result)
{
    assert_ok(result);
    assert_json(result, "risk", "`low`");
    assert_json(result, "destructive", "false");
    assert_json(result, "warnings", "absent");
}

static void test_dump_into_new_file_is_low_risk(void **)
{
    assert_low_risk(case_call(server_start("."), "execute", SEQUENCE_DUMP, NEW_FILE));
}

static void test_drop_and_delete_in_new_file_are_low_risk(void **)
{
    assert_low_risk(case_call(server_start("."), "execute", SEED_SCRIPT, NEW_FILE));
}

static void test_drop_and_delete_in_empty_database_are_low_risk(void **state)
{
    Server *server = case_start(state, "", "");

    assert_low_risk(server_call_sql(server, "dry_run", SEED_SCRIPT));
    assert_low_risk(server_call_sql(server, "preview", SEED_SCRIPT));
    assert_low_risk(server_call_sql(server, "execute", SEED_SCRIPT));
}

static void test_dump_beside_tables_without_sequences_is_low_risk(void **state)
{
    Server *server = case_start(state, CASE_ITEMS, "");

    assert_low_risk(server_call_sql(server, "dry_run", SEQUENCE_DUMP));
    assert_low_risk(server_call_sql(server, "execute", SEQUENCE_DUMP));
}

static void test_dry_run_of_virtual_table_dump_is_low_risk(void **state)
{
    assert_low_risk(server_call_sql(case_start(state, "", ""), "dry_run",
                                    dump_create("CREATE VIRTUAL TABLE doc USING fts5(body)")));
}

static void test_dry_run_of_blocked_statement_in_empty_database_is_critical(void **state)
{
    assert_json(server_call_sql(case_start(state, "", ""), "dry_run", "DETACH other"), "risk",
                "`critical`");
}

static void test_dump_that_resets_existing_sequence_needs_approval(void **state)
{
    Server *server = case_start(
        state, "CREATE TABLE u(id INTEGER PRIMARY KEY AUTOINCREMENT); INSERT INTO u VALUES (5)",
        "");

    assert_json(server_call_sql(server, "dry_run", SEQUENCE_DUMP), "destructive", "true");
    assert_error(server_call_sql(server, "execute", SEQUENCE_DUMP), "CONFIRMATION_REQUIRED");
}

static void test_drop_of_existing_table_needs_approval(void **state)
{
    assert_error(
        server_call_sql(case_start(state, "CREATE TABLE t(a)", ""), "execute", SEED_SCRIPT),
        "CONFIRMATION_REQUIRED");
}

static void test_dump_with_confirm_all_needs_approval(void **)
{
    scratch_setenv("LOCALDB_REQUIRE_CONFIRM_ALL", "true");
    assert_error(case_call(server_start("."), "execute", SEQUENCE_DUMP, NEW_FILE),
                 "CONFIRMATION_REQUIRED");
    assert_string_equal(scratch_list_directory("."), "");
}

static void test_dump_into_empty_production_database_needs_approval(void **)
{
    fixture_exec("a.db", "");
    assert_error(call_sql_tool(start_server_with_policy("", "`isProduction`:true"), "execute",
                               "shop", SEQUENCE_DUMP),
                 "CONFIRMATION_REQUIRED");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(test_dump_into_new_file_is_low_risk),
        SCRATCH_TEST(test_drop_and_delete_in_new_file_are_low_risk),
        SCRATCH_TEST(test_drop_and_delete_in_empty_database_are_low_risk),
        SCRATCH_TEST(test_dump_beside_tables_without_sequences_is_low_risk),
        SCRATCH_TEST(test_dry_run_of_virtual_table_dump_is_low_risk),
        SCRATCH_TEST(test_dry_run_of_blocked_statement_in_empty_database_is_critical),
        SCRATCH_TEST(test_dump_that_resets_existing_sequence_needs_approval),
        SCRATCH_TEST(test_drop_of_existing_table_needs_approval),
        SCRATCH_TEST(test_dump_with_confirm_all_needs_approval),
        SCRATCH_TEST(test_dump_into_empty_production_database_needs_approval),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
