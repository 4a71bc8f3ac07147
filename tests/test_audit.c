/* The audit log has one line for every call, whatever its outcome, and contains no row data. */
#include "support/config_fixture.h"
#include "support/write_case.h"

#include "base/platform.h"

#include <string.h>
#include <utime.h>

/* Returns, as one JSON array, the lines of the files in `directory` whose names start with
 * `prefix`. */
static const cJSON *read_lines(const char *directory, const char *prefix)
{
    const char **names;
    const char *joined = "";
    assert_true(platform_list_directory(&names, scratch_get_arena(), directory, &(Error){}));
    for (; *names; names++)
        if (strncmp(*names, prefix, strlen(prefix)) == 0)
            joined = scratch_format(
                "%s%s", joined, scratch_read(nullptr, scratch_format("%s/%s", directory, *names)));
    char *array = (char *)scratch_format("[%s", joined);
    for (char *newline = array; (newline = strchr(newline, '\n'));)
        *newline = newline[1] ? ',' : ']';
    return json_parse_or_fail(array);
}

/* Makes one call for each outcome but a timeout, and returns the log. */
static const cJSON *log_sample_calls(void **state)
{
    Server *server = case_start(state, CASE_ITEMS, "");
    assert_ok(case_call(server, "query", "SELECT name FROM item\nWHERE name <> ?",
                        ",`params`:[`hunter2`]"));
    assert_ok(case_execute_confirmed(server, "DELETE FROM item WHERE id < 3"));
    assert_error(server_call_sql(server, "execute", "DROP TABLE item"), "CONFIRMATION_REQUIRED");
    assert_error(
        server_call(server, "query", "{`sql`:`SELECT 1`,`database`:`Server=db;Password=hunter2`}"),
        "DATABASE_NOT_FOUND");
    assert_error(server_call(server, "query", "{`sql`:`a\\u0000b`}"), "BAD_ARGUMENT");
    assert_int_equal(server_stop(server), 0);
    return read_lines(".data", "audit.log");
}

static void test_audit_each_call_writes_one_line(void **state)
{
    const char *outcomes[] = {"ok", "ok", "CONFIRMATION_REQUIRED", "DATABASE_NOT_FOUND",
                              "BAD_ARGUMENT"};
    const cJSON *lines = log_sample_calls(state);

    assert_int_equal(cJSON_GetArraySize(lines), COUNT_OF(outcomes));
    for (size_t i = 0; i < COUNT_OF(outcomes); i++)
        assert_string_equal(json_get_string_at(lines, scratch_format("%zu.outcome", i)),
                            outcomes[i]);
}

static void test_audit_query_line_has_sql_database_and_row_count(void **state)
{
    const cJSON *lines = log_sample_calls(state);

    assert_string_equal(json_get_string_at(lines, "0.sql"),
                        "SELECT name FROM item\nWHERE name <> ?");
    assert_string_equal(json_get_string_at(lines, "0.database"), scratch_get_path("a.db"));
    assert_json(lines, "0.rows", "3");
}

static void test_audit_write_line_identifies_operation(void **state)
{
    const cJSON *result =
        case_execute_confirmed(case_start(state, CASE_ITEMS, ""), "DELETE FROM item WHERE id < 3");
    const cJSON *lines = read_lines(".data", "audit.log");

    assert_string_equal(json_get_string_at(lines, "0.operationId"),
                        json_get_string_at(result, "operationId"));
    assert_json(lines, "0.rows", "2");
    assert_json(lines, "0.tool", "`execute`");
    assert_json_contains(lines, "0.time", "Z");
    assert_non_null(json_get_string_at(lines, "0.client"));
}

static void test_audit_omits_secrets_and_row_data(void **state)
{
    const char *log = json_to_string(log_sample_calls(state));

    assert_null(strstr(log, "hunter2"));
    assert_null(strstr(log, "washer"));
}

static void test_audit_file_is_private(void **state)
{
    assert_ok(server_call_sql(case_start(state, CASE_ITEMS, ""), "query", "SELECT 1"));
    assert_true(platform_is_private(".data/audit.log"));
}

static void test_audit_aborted_call_is_recorded(void **state)
{
    assert_error(server_call_sql(case_start(state, CASE_ITEMS, "--timeout 1"), "query",
                                 "SELECT instr(hex(zeroblob(9e6)), hex(zeroblob(4e6)) || 'x')"),
                 "QUERY_TIMEOUT");
    const cJSON *lines = read_lines(".data", "audit.log");
    assert_json(lines, "#", "1");
    assert_json(lines, "0.outcome", "`QUERY_TIMEOUT`");
    assert_string_equal(json_get_string_at(lines, "0.database"), scratch_get_path("a.db"));
    assert_true(json_get_at(lines, "0.durationMs")->valuedouble >= 1000);
}

static void test_audit_concurrent_rotation_loses_no_line(void **)
{
    constexpr int SERVER_COUNT = 3;
    constexpr int CALL_COUNT = 150;
    Server *servers[SERVER_COUNT];
    fixture_exec("a.db", CASE_ITEMS);
    write_config_file("{`audit`:{`logPath`:`logs/calls.log`,`maxFileSizeMB`:0.01}}");
    for (int i = 0; i < SERVER_COUNT; i++)
        servers[i] = server_start("--config c.json a.db");
    for (int call = 0; call < CALL_COUNT; call++)
        for (int i = 0; i < SERVER_COUNT; i++)
            server_send_call(servers[i], scratch_format("%d", call + 10), "query",
                             scratch_format("{`sql`:`SELECT %d`}", i * CALL_COUNT + call), "");
    for (int call = 0; call < SERVER_COUNT * CALL_COUNT; call++)
        assert_ok(server_parse_tool_result(server_receive(servers[call % SERVER_COUNT])));

    const cJSON *lines = read_lines("logs", "calls.log");
    assert_int_equal(cJSON_GetArraySize(lines), SERVER_COUNT * CALL_COUNT);
    for (int call = 0; call < SERVER_COUNT * CALL_COUNT; call++)
        assert_non_null(json_get_at(lines, scratch_format("sql=SELECT %d", call)));
    assert_in_range(cJSON_GetArraySize(read_lines("logs", "calls.log.1")),
                    SERVER_COUNT * CALL_COUNT * 3 / 4, SERVER_COUNT * CALL_COUNT);
}

static void write_old_file(const char *path, int age_days)
{
    time_t modified = (time_t)(platform_get_unix_ms() / 1000 - (int64_t)age_days * 86400);
    scratch_write(path, "{}\n", 3);
    assert_int_equal(utime(path, &(struct utimbuf){modified, modified}), 0);
}

static void test_audit_retention_removes_only_expired_logs(void **)
{
    fixture_exec("a.db", CASE_ITEMS);
    write_config_file("{`audit`:{`logPath`:`calls.log`,`maxRetentionDays`:7}}");
    write_old_file("calls.log", 9);
    write_old_file("calls.log.1", 8);
    write_old_file("calls.log.2", 6);
    write_old_file("calls.log.mine", 90);
    assert_ok(server_call_sql(server_start("--config c.json a.db"), "query", "SELECT 1"));
    assert_string_equal(scratch_list_directory("."),
                        "a.db c.json calls.log calls.log.2 calls.log.lock calls.log.mine");
    assert_null(strstr(scratch_read(nullptr, "calls.log"), "{}"));
}

static void test_audit_disabled_creates_no_file(void **)
{
    fixture_exec("a.db", CASE_ITEMS);
    write_config_file("{`audit`:{`enabled`:false}}");
    assert_ok(server_call_sql(server_start("--config c.json a.db"), "query", "SELECT 1"));
    assert_int_equal(platform_stat(nullptr, ".data"), FILE_MISSING);
}

static void test_audit_unwritable_log_does_not_fail_call(void **)
{
    fixture_exec("a.db", CASE_ITEMS);
    write_config_file("{`audit`:{`logPath`:`c.json/calls.log`}}");
    assert_ok(server_call_sql(server_start("--config c.json a.db"), "query", "SELECT 1"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE_IN_MODE(test_audit_each_call_writes_one_line, "rollback", 0),
        CASE_IN_MODE(test_audit_query_line_has_sql_database_and_row_count, "rollback", 0),
        CASE_IN_MODE(test_audit_write_line_identifies_operation, "rollback", 0),
        CASE_IN_MODE(test_audit_omits_secrets_and_row_data, "rollback", 0),
        CASE_IN_MODE(test_audit_file_is_private, "rollback", 0),
        CASE_IN_MODE(test_audit_aborted_call_is_recorded, "rollback", 0),
        SCRATCH_TEST(test_audit_concurrent_rotation_loses_no_line),
        SCRATCH_TEST(test_audit_retention_removes_only_expired_logs),
        SCRATCH_TEST(test_audit_disabled_creates_no_file),
        SCRATCH_TEST(test_audit_unwritable_log_does_not_fail_call),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
