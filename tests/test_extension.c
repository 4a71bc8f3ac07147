/* Loading the extension tests/extension/sample.c, and the limits on what it can do. */
#include "base/paths.h"
#include "support/browser.h"
#include "support/config_fixture.h"
#include "support/dump_case.h"
#include "support/shell.h"
#include "support/write_case.h"

#include <string.h>

#define WITH_SAMPLE "`extensions`:[`sample.so`]"
#define HIDE_PIN WITH_SAMPLE ",`hide`:[`users.pin`]"
#define PROJECT(environments) "{`databases`:{`shop`:{`environments`:{" environments "}}}}"

static const char SCHEMA[] = "CREATE TABLE users(id INTEGER PRIMARY KEY, name, pin);"
                             "INSERT INTO users VALUES (1, 'ann', 'sesame'), (2, 'bo', 'abra')";

/* Creates a.db, and copies the extension to sample.so. */
static void create_files(void)
{
    size_t length;
    const char *library =
        scratch_read(&length, path_join(scratch_get_arena(),
                                        path_get_directory(scratch_get_arena(), LOCALDB_BINARY),
                                        "tests/sample.so"));

    scratch_write("sample.so", library, length);
    fixture_exec("a.db", SCHEMA);
}

static Server *start_server(const char *flags)
{
    create_files();
    return server_start(scratch_format("--extension sample.so %s a.db", flags));
}

static Server *start_configured_server(const char *members)
{
    create_files();
    return start_server_with_policy("", members);
}

static void assert_all_blocked(Server *server, const char *tool, const char *const *statements)
{
    for (; *statements; statements++) {
        scratch_set_case_label("%s", *statements);
        assert_error(server_call_sql(server, tool, *statements), "SQL_BLOCKED");
    }
}

static void test_flag_loads_function_collation_and_module(void **)
{
    assert_json(server_call_sql(start_server(""), "query",
                                "SELECT twice(id) FROM users LEFT JOIN opaque_rows "
                                "ORDER BY name COLLATE by_length"),
                "rows", "[[4],[2]]");
}

static void test_flag_without_library_suffix_loads_file(void **)
{
    create_files();
    assert_string_equal(
        shell_run_ok("localdb query a.db 'SELECT twice(4) n' --csv --extension sample"), "n\n8\n");
}

static void test_flag_repeated_loads_every_file(void **)
{
    create_files();
    assert_contains(shell_run("localdb history a.db --extension no.so --extension sample.so").err,
                    "no.so: no such file");
}

static void test_write_with_extension_round_trips(void **state)
{
    create_files();
    Server *server = case_start(state, "", "--extension sample.so");
    assert_write_round_trip(server, "UPDATE users SET pin = twice(id) WHERE id = 2",
                            "users +0 -0 ~1");
    assert_rows("a.db", "SELECT pin FROM users WHERE id = 2", "4");
}

static void test_branch_connection_has_extension(void **)
{
    Server *server = start_server("");
    case_fork(server, "b", "main");
    case_execute_on(server, "b", "INSERT INTO users(id) VALUES (twice(5))");
    assert_json(case_call(server, "query", "SELECT twice(max(id)) FROM users", ",`branch`:`b`"),
                "rows", "[[20]]");
}

static void test_entry_point_cannot_write_database(void **)
{
    assert_ok(server_call_sql(start_server(""), "execute", "INSERT INTO users(id) VALUES (3)"));
    assert_rows("a.db", "SELECT name FROM sqlite_schema", "users");
}

static void test_missing_file_fails_every_command_at_start(void **)
{
    static const char *const commands[] = {"mcp", "console", "list-tables", "install cursor"};
    create_files();
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        CommandResult result = shell_run("localdb %s a.db --extension absent.so", commands[i]);
        assert_int_not_equal(result.status, 0);
        assert_contains(result.err,
                        scratch_format("%s: no such file", scratch_get_path("absent.so")));
    }
}

static void test_invalid_file_in_configuration_fails_call(void **)
{
    scratch_write("text.so", "text", strlen("text"));
    const cJSON *result = call_sql_tool(start_configured_server("`extensions`:[`text.so`]"),
                                        "query", "shop", "SELECT 1");
    assert_error(result, "BAD_FILE");
    assert_not_contains(json_get_string_at(result, "error.message"), ".so.so");
}

static void test_configuration_applies_to_its_environment_only(void **)
{
    Server *server = start_configured_server(WITH_SAMPLE);
    fixture_exec("b.db", SCHEMA);
    assert_json(call_sql_tool(server, "query", "shop", "SELECT twice(1)"), "rows", "[[2]]");
    assert_error(call_sql_tool(server, "query", "b.db", "SELECT twice(1)"), "QUERY_ERROR");
}

static void test_configuration_change_unloads_extension(void **)
{
    Server *server = start_configured_server(WITH_SAMPLE);
    assert_ok(call_sql_tool(server, "query", "shop", "SELECT twice(1)"));
    write_policy_config("`maxRows`:5");
    assert_error(call_sql_tool(server, "query", "shop", "SELECT twice(1)"), "QUERY_ERROR");
}

static void test_install_writes_absolute_path(void **)
{
    create_files();
    assert_contains(shell_run_ok("localdb install cursor a.db --extension sample --print"),
                    scratch_format("\"--extension\", \"%s\"", scratch_get_path("sample")));
}

static void test_queued_approval_runs_with_servers_extension(void **)
{
    const cJSON *queued = server_call_sql(start_server("--confirm human"), "execute",
                                          "DELETE FROM users WHERE id = twice(1)");
    Browser browser = browser_start("a.db");
    const cJSON *approval =
        json_get_at(browser_fetch_json(&browser, "GET /api/approvals", ""), "approvals.0");

    browser_read_response(browser_send_json(
        &browser,
        scratch_format("POST /api/approvals/%s/apply", json_get_string_at(queued, "approvalId")),
        scratch_format("X-Approved-Preview: %s\r\n",
                       json_get_string_at(approval, "refusal.previewId")),
        ""));
    assert_rows("a.db", "SELECT id FROM users", "1");
}

static void test_file_and_direct_only_entries_are_blocked_in_query(void **)
{
    assert_all_blocked(start_server(""), "query",
                       (const char *[]){
                           "SELECT load_extension('sample.so')",
                           "SELECT direct_twice(1)",
                           "SELECT \"WRITEFILE\"(1)",
                           "SELECT * FROM direct_rows",
                           "SELECT 1 FROM (SELECT 1 value) JOIN direct_rows USING (value)",
                           "SELECT run_sql('SELECT writefile(1)')",
                           "SELECT run_sql('ATTACH '':memory:'' AS other')",
                           "SELECT run_sql('PRAGMA query_only=0')",
                           "SELECT run_sql('BEGIN')",
                           "SELECT run_sql('SAVEPOINT s')",
                           nullptr,
                       });
}

static void test_file_and_direct_only_entries_are_blocked_in_write(void **)
{
    assert_all_blocked(
        start_server(""), "execute",
        (const char *[]){
            "CREATE TABLE t(x DEFAULT (writefile(1))); INSERT INTO t DEFAULT VALUES",
            "CREATE VIRTUAL TABLE t USING csv(a)",
            "CREATE VIRTUAL TABLE t USING direct_table(a)",
            DUMP_SECTION(DUMP_SCHEMA_ROW("t", "CREATE VIRTUAL TABLE t USING csv(a)")),
            DUMP_SECTION(DUMP_SCHEMA_ROW("t", "CREATE VIRTUAL TABLE t USING direct_table(a)")),
            "CREATE VIRTUAL TABLE temp.t USING direct_rows",
            "CREATE VIRTUAL TABLE t USING opaque_table(file='../b')",
            "CREATE VIRTUAL TABLE t USING opaque_table(b.txt)",
            "INSERT INTO users(name) VALUES (run_sql('ROLLBACK'))",
            nullptr,
        });
}

static void test_module_with_plain_arguments_can_be_created(void **)
{
    assert_ok(server_call_sql(start_server(""), "execute",
                              "CREATE VIRTUAL TABLE t USING opaque_table(a float[2], ratio=0.5)"));
}

static void test_nested_write_in_query_changes_nothing(void **)
{
    assert_error(server_call_sql(start_server(""), "query", "SELECT run_sql('DELETE FROM users')"),
                 "QUERY_ERROR");
    assert_rows("a.db", "SELECT count(*) FROM users", "2");
}

static void test_nested_delete_in_execute_needs_approval(void **)
{
    assert_error(server_call_sql(start_server(""), "execute",
                                 "CREATE TABLE t(x); SELECT run_sql('DELETE FROM users')"),
                 "CONFIRMATION_REQUIRED");
}

static void test_hide_blocks_reads_through_extension(void **)
{
    assert_all_blocked(start_configured_server(HIDE_PIN), "query",
                       (const char *[]){
                           "SELECT run_sql('SELECT 1')",
                           "SELECT run_sql_deterministic('SELECT p' || 'in FROM users')",
                           "SELECT value FROM opaque_rows",
                           nullptr,
                       });
}

static void test_hide_allows_deterministic_function_and_innocuous_table(void **)
{
    assert_json(server_call_sql(start_configured_server(HIDE_PIN), "query",
                                "SELECT twice(id) FROM users LEFT JOIN innocuous_rows"),
                "rows", "[[2],[4]]");
}

static void test_hide_in_table_without_module_blocks_only_that_table(void **)
{
    fixture_exec("a.db", CASE_ITEMS "CREATE TABLE v_data(a);" DECLARE_VIRTUAL("v", "absent(a)"));
    Server *server = start_server_with_policy("", "`hide`:[`v.a`]");

    assert_ok(call_sql_tool(server, "query", "shop", "SELECT name FROM item"));
    assert_error(call_sql_tool(server, "query", "shop", "SELECT a FROM v_data"), "SQL_BLOCKED");
}

static void test_export_cannot_write_code_or_default_configuration(void **)
{
    static const char *const paths[] = {"sample.so", "sample", "libother.so.1", "other.DLL",
                                        "config/localdb/config.json"};
    create_files();
    write_config_file("{}");
    scratch_setenv("XDG_CONFIG_HOME", scratch_get_path("config"));
    Server *server = server_start("--extension sample --config c.json --files . a.db");
    for (size_t i = 0; i < COUNT_OF(paths); i++)
        assert_error(server_call(server, "export_file",
                                 "{`sql`:`SELECT 1`,`path`:`%s`,`format`:`csv`}", paths[i]),
                     "PATH_DENIED");
}

static const cJSON *save_settings(const char *config)
{
    create_files();
    write_policy_config(WITH_SAMPLE);
    Browser browser = browser_start("--config c.json");
    return browser_fetch_json(&browser, "PUT /api/settings",
                              scratch_format("{`config`:%s}", config));
}

static void test_console_cannot_add_extension(void **)
{
    assert_error(save_settings(PROJECT("`prod`:{`path`:`a.db`,`extensions`:[`sample.so`,`b.so`]}")),
                 "BAD_ARGUMENT");
}

static void test_console_cannot_copy_extension_to_new_environment(void **)
{
    assert_error(save_settings(PROJECT("`dev`:{`path`:`a.db`," WITH_SAMPLE "}")), "BAD_ARGUMENT");
}

static void test_console_cannot_move_extension_to_other_database(void **)
{
    assert_error(save_settings(PROJECT("`prod`:{`path`:`b.db`," WITH_SAMPLE "}")), "BAD_ARGUMENT");
}

static void test_console_saves_other_keys_beside_extension(void **)
{
    assert_ok(save_settings(PROJECT("`prod`:{`path`:`a.db`,`maxRows`:7," WITH_SAMPLE "}")));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(test_flag_loads_function_collation_and_module),
        SCRATCH_TEST(test_flag_without_library_suffix_loads_file),
        SCRATCH_TEST(test_flag_repeated_loads_every_file),
        IN_BOTH_JOURNAL_MODES(test_write_with_extension_round_trips),
        SCRATCH_TEST(test_branch_connection_has_extension),
        SCRATCH_TEST(test_entry_point_cannot_write_database),
        SCRATCH_TEST(test_missing_file_fails_every_command_at_start),
        SCRATCH_TEST(test_invalid_file_in_configuration_fails_call),
        SCRATCH_TEST(test_configuration_applies_to_its_environment_only),
        SCRATCH_TEST(test_configuration_change_unloads_extension),
        SCRATCH_TEST(test_install_writes_absolute_path),
        SCRATCH_TEST(test_queued_approval_runs_with_servers_extension),
        SCRATCH_TEST(test_file_and_direct_only_entries_are_blocked_in_query),
        SCRATCH_TEST(test_file_and_direct_only_entries_are_blocked_in_write),
        SCRATCH_TEST(test_module_with_plain_arguments_can_be_created),
        SCRATCH_TEST(test_nested_write_in_query_changes_nothing),
        SCRATCH_TEST(test_nested_delete_in_execute_needs_approval),
        SCRATCH_TEST(test_hide_in_table_without_module_blocks_only_that_table),
        SCRATCH_TEST(test_hide_blocks_reads_through_extension),
        SCRATCH_TEST(test_hide_allows_deterministic_function_and_innocuous_table),
        SCRATCH_TEST(test_export_cannot_write_code_or_default_configuration),
        SCRATCH_TEST(test_console_cannot_add_extension),
        SCRATCH_TEST(test_console_cannot_copy_extension_to_new_environment),
        SCRATCH_TEST(test_console_cannot_move_extension_to_other_database),
        SCRATCH_TEST(test_console_saves_other_keys_beside_extension),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
