#include "support/remote_fixture.h"

#include "../../src/remote/connection.h"
#include "support/shell.h"

#include <signal.h>
#include <string.h>

static const char *get_session_id(Server *server, const TestEngine *engine)
{
    const cJSON *result = server_call_sql(server, "query", engine->session_id_sql);
    assert_ok(result);
    return json_to_string(json_get_at(result, "rows"));
}

static void test_connection_is_reused_after_success_and_error(void **state)
{
    const TestEngine *engine = *state;
    Server *server = remote_start_mcp_server(engine, "", "");
    const char *session_id = get_session_id(server, engine);

    assert_ok(server_call(server, "schema_snapshot", "{}"));
    assert_error(server_call_sql(server, "query", "SELECT nothing"), "QUERY_ERROR");
    assert_string_equal(get_session_id(server, engine), session_id);
}

static void test_truncated_query_leaves_no_open_transaction(void **state)
{
    const TestEngine *engine = *state;
    Server *server = remote_start_mcp_server(engine, "--max-rows 1", "");

    assert_json(server_call_sql(server, "query", "SELECT * FROM orders"), "truncated", "true");
    remote_wait_until_rows(engine, engine->transaction_count_sql, "0");
}

static void test_connection_recovers_after_server_outage(void **state)
{
    const TestEngine *engine = *state;
    Server *server = remote_start_mcp_server(engine, "", "");

    get_session_id(server, engine);
    remote_control_server(engine, "stop");
    const cJSON *result = server_call_sql(server, "query", "SELECT 1");
    remote_control_server(engine, "start");
    assert_error(result, "UNAVAILABLE");
    get_session_id(server, engine);
}

static void test_connection_after_server_restart_is_read_only(void **state)
{
    const TestEngine *engine = *state;
    Server *server = remote_start_mcp_server(engine, "", "");

    get_session_id(server, engine);

    remote_control_server(engine, "stop");
    remote_control_server(engine, "start");
    assert_error(server_call_sql(server, "query", "SELECT delete_orders()"), "SQL_BLOCKED");
    assert_json(server_call_sql(server, "query", "SELECT COUNT(*) FROM orders"), "rows", "[[3]]");
}

static void test_connection_recovers_after_loss_during_query(void **state)
{
    const TestEngine *engine = *state;
    Server *server = remote_start_mcp_server(engine, "", "");

    server_send_call(server, "`slow`", "query",
                     scratch_format("{`sql`:`SELECT %s`}", engine->sleep_call), "");
    remote_wait_until_rows(engine, engine->sleeping_count_sql, "1");
    remote_run_admin_sql(engine, engine->kill_sessions_sql);
    assert_json_contains(server_receive(server), "result.content.0.text", "UNAVAILABLE");
    get_session_id(server, engine);
}

static void test_list_tables_estimates_count_of_locked_table(void **state)
{
    const TestEngine *engine = *state;
    Remote *lock_holder =
        remote_new(&(Environment){.full_name = "holder",
                                  .connection_string = remote_get_connection_string(engine),
                                  .engine = engine->id});
    EngineProfile locking_profile = *lock_holder->profile;
    Error err;

    locking_profile.setup_sql = (const char *const[]){nullptr};
    locking_profile.begin_sql = engine->lock_table_sql;
    lock_holder->profile = &locking_profile;
    assert_true(remote_begin_transaction(lock_holder, scratch_get_arena(), 0, 60, &err));
    const cJSON *list = server_call(remote_start_mcp_server(engine, "", ""), "list_tables",
                                    "{`match`:`customers`}");
    remote_rollback_transaction(lock_holder);
    remote_free(lock_holder);
    assert_json(list, "tables.0.estimated", "true");
}

static void test_timeout_stops_statement_on_server(void **state)
{
    const TestEngine *engine = *state;
    Server *server = remote_start_mcp_server(engine, "", ",`commandTimeout`:2");
    const char *session_id = get_session_id(server, engine);

    assert_error(server_call_sql(server, "query", scratch_format("SELECT %s", engine->sleep_call)),
                 "QUERY_TIMEOUT");
    remote_wait_until_rows(engine, engine->sleeping_count_sql, "0");
    assert_string_equal(get_session_id(server, engine), session_id);
}

/* The export sleeps in its second batch of rows, so it is cancelled during a fetch. */
static void test_cancellation_stops_statement_on_server(void **state)
{
    const TestEngine *engine = *state;
    Server *server = remote_start_mcp_server(engine, "--timeout 500 --files .", "");
    const char *session_id = get_session_id(server, engine);
    const char *calls[][2] = {
        {"query", scratch_format("{`sql`:`SELECT %s`}", engine->sleep_call)},
        {"export_file",
         scratch_format(
             "{`path`:`a.csv`,`sql`:`SELECT CASE WHEN n = 7000 THEN %s END FROM ten_million`}",
             engine->sleep_call)},
    };

    for (size_t i = 0; i < COUNT_OF(calls); i++) {
        server_send_call(server, "`slow`", calls[i][0], calls[i][1], "");
        remote_wait_until_rows(engine, engine->sleeping_count_sql, "1");
        server_send(
            server,
            "{`jsonrpc`:`2.0`,`method`:`notifications/cancelled`,`params`:{`requestId`:`slow`}}");
        remote_wait_until_rows(engine, engine->sleeping_count_sql, "0");
        assert_string_equal(get_session_id(server, engine), session_id);
    }
    assert_string_equal(scratch_list_directory("."), "c.json");
}

static void test_cli_sigint_stops_statement_on_server(void **state)
{
    const TestEngine *engine = *state;

    remote_write_config(engine, remote_get_connection_string(engine), "");
    Server *command =
        server_spawn(scratch_format("query warehouse SELECT(%s)", engine->sleep_call));
    remote_wait_until_rows(engine, engine->sleeping_count_sql, "1");
    kill((pid_t)server_get_process(command)->id, SIGINT);
    assert_int_equal(server_stop(command), 128 + SIGINT);
    remote_wait_until_rows(engine, engine->sleeping_count_sql, "0");
}

static const char *run_failing_query(const TestEngine *engine, const char *connection_string,
                                     const char *expected_code)
{
    remote_write_config(engine, connection_string, "");
    CommandResult result = shell_run("LOG_LEVEL=debug localdb query warehouse 'SELECT 1' --json");
    assert_error(json_parse_or_fail(result.out), expected_code);
    return scratch_format("%s%s", result.out, result.err);
}

static void assert_no_password_in_logs(void)
{
    assert_int_equal(shell_run("grep -r -e hunter2 -e wörd .data \"$SERVERS/logs\"").status, 1);
}

static void test_connection_error_does_not_expose_password(void **state)
{
    const TestEngine *engine = *state;
    const char *host = scratch_format("Server=127.0.0.1;Port=%s", remote_get_port(engine));

    /* The server's error contains the name of the rejected user. */
    assert_not_contains(run_failing_query(engine,
                                          scratch_format("%s;Uid=hunter2;Pwd=hunter2", host),
                                          "UNAVAILABLE"),
                        "hunter2");
    assert_not_contains(
        run_failing_query(engine, scratch_format("%s;Pwd=a;hunter2=b", host), "BAD_FILE"),
        "hunter2");
    assert_not_contains(run_failing_query(engine, "Driver=absent;Pwd=hunter2", "UNAVAILABLE"),
                        "hunter2");
    assert_no_password_in_logs();
}

static void test_list_databases_omits_connection_string(void **state)
{
    Server *server = remote_start_mcp_server(*state, "", "");

    assert_not_contains(json_to_string(server_call(server, "list_databases", "{}")), "writer");
}

static void run_private_query(const TestEngine *engine)
{
    Server *server = remote_start_mcp_server(engine, "", "");

    assert_ok(server_call_sql(server, "query", "SELECT 'a private value'"));
    assert_int_equal(server_stop(server), 0);
}

static void test_query_is_audited_without_password(void **state)
{
    run_private_query(*state);
    assert_contains(
        scratch_read(nullptr, ".data/audit.log"),
        "\"database\":\"warehouse/prod\",\"tool\":\"query\",\"sql\":\"SELECT 'a private "
        "value'\",\"outcome\":\"ok\",\"rows\":1");
    assert_no_password_in_logs();
}

static void test_query_is_not_written_to_driver_log(void **state)
{
    run_private_query(*state);
    assert_int_equal(shell_run("grep -r private \"$SERVERS/logs\"").status, 1);
}

static void test_unset_variable_error_names_variable(void **state)
{
    const TestEngine *engine = *state;

    assert_contains(
        run_failing_query(engine, "Server=127.0.0.1;Password=${NOT_SET_AT_ALL}", "UNAVAILABLE"),
        "NOT_SET_AT_ALL");
}

static void test_missing_driver_error_names_package(void **state)
{
    const TestEngine *engine = *state;

    scratch_setenv("ODBCSYSINI", scratch_get_path(""));
    assert_contains(run_failing_query(engine, remote_get_connection_string(engine), "UNAVAILABLE"),
                    engine == &engine_mysql ? "odbc-mariadb" : "odbc-postgresql");
}

/* The test servers do not support TLS. */
static void test_required_tls_fails_without_server_support(void **state)
{
    static const char *const modes[] = {"Required", "VerifyCA", "Verify-Full"};

    for (size_t i = 0; i < COUNT_OF(modes); i++)
        run_failing_query(
            *state,
            scratch_format("%s;SSL Mode=%s", remote_get_connection_string(*state), modes[i]),
            "UNAVAILABLE");
}

/* Registers the driver of `engine` under another name, with the data source "source". */
static void register_renamed_driver(const TestEngine *engine)
{
    const char *drivers = scratch_format("[Renamed]\nDescription=x\nDriver=%s\n",
                                         engine == &engine_mysql ? "libmaodbc.so" : "psqlodbcw.so");
    const char *sources = "[other]\nDriver=Missing\n[source]\nDriver=Renamed\n";

    scratch_write("odbcinst.ini", drivers, strlen(drivers));
    scratch_write("odbc.ini", sources, strlen(sources));
    scratch_setenv("ODBCSYSINI", scratch_get_path(""));
}

static void test_required_tls_applies_to_renamed_driver_and_dsn(void **state)
{
    static const char *const options[] = {"Driver=Renamed", "DSN=source"};

    register_renamed_driver(*state);
    for (size_t i = 0; i < COUNT_OF(options); i++)
        assert_contains(run_failing_query(*state,
                                          scratch_format("%s;%s;SslMode=Required", options[i],
                                                         remote_get_connection_string(*state)),
                                          "UNAVAILABLE"),
                        "not support");
}

static void test_tls_option_of_another_engine_is_rejected_with_dsn(void **state)
{
    register_renamed_driver(*state);
    run_failing_query(
        *state, scratch_format("DSN=source;%s;Encrypt=true", remote_get_connection_string(*state)),
        "BAD_FILE");
}

static void test_ansi_driver_is_rejected(void **state)
{
    assert_contains(
        run_failing_query(
            *state,
            scratch_format("Driver={PostgreSQL "
                           "ANSI};Server=127.0.0.1:%s;Database=shop;Uid=reader;Pwd=reader-password",
                           remote_get_port(*state)),
            "UNAVAILABLE"),
        "Unicode");
}

/* Runs the code paths for SQL Server and Oracle, which have no test server, on PostgreSQL. */
static void test_utf16_and_decimal_bindings_preserve_values(void **state)
{
    EngineProfile utf16_profile = *profile_get(ENGINE_POSTGRESQL);
    Remote *remote =
        remote_new(&(Environment){.full_name = "warehouse",
                                  .connection_string = remote_get_connection_string(*state),
                                  .engine = utf16_profile.engine});
    const char *string = scratch_repeat("é猫🙂x", 3000);
    RemoteQuery query = {"SELECT ?::text, ? + 1",
                         json_parse_or_fail(scratch_format("[\"%s\",-9007199254740993]", string)),
                         &(Policy){}, 0, 0};
    RemoteRows rows;
    Value cell;
    Error err;
    bool ok;

    utf16_profile.requires_utf16 = utf16_profile.lacks_bigint = true;
    utf16_profile.pagination = PAGINATE_BY_CANCELLING;
    remote->profile = &utf16_profile;
    assert_true(remote_query(&rows, remote, scratch_get_arena(), &query, &err));
    assert_true(rows.source.next_row(rows.source.context, &ok, &err));
    assert_true(rows.source.get_cell(&cell, rows.source.context, 0, &err));
    assert_string_equal(scratch_format("%.*s", (int)cell.length, cell.bytes), string);
    assert_true(rows.source.get_cell(&cell, rows.source.context, 1, &err));
    assert_int_equal(cell.integer, -9007199254740992);
    remote_end_query(remote);
    remote_free(remote);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        REMOTE_TEST(test_connection_is_reused_after_success_and_error),
        REMOTE_TEST(test_truncated_query_leaves_no_open_transaction),
        REMOTE_TEST(test_connection_recovers_after_server_outage),
        REMOTE_TEST(test_connection_after_server_restart_is_read_only),
        REMOTE_TEST(test_connection_recovers_after_loss_during_query),
        REMOTE_TEST(test_list_tables_estimates_count_of_locked_table),
        REMOTE_TEST(test_timeout_stops_statement_on_server),
        REMOTE_TEST(test_cancellation_stops_statement_on_server),
        REMOTE_TEST(test_cli_sigint_stops_statement_on_server),
        REMOTE_TEST(test_connection_error_does_not_expose_password),
        REMOTE_TEST(test_list_databases_omits_connection_string),
        REMOTE_TEST(test_query_is_audited_without_password),
        REMOTE_TEST(test_query_is_not_written_to_driver_log),
        REMOTE_TEST(test_unset_variable_error_names_variable),
        REMOTE_TEST(test_missing_driver_error_names_package),
        REMOTE_TEST(test_required_tls_fails_without_server_support),
        REMOTE_TEST(test_required_tls_applies_to_renamed_driver_and_dsn),
        REMOTE_TEST(test_tls_option_of_another_engine_is_rejected_with_dsn),
        REMOTE_TEST_ON(test_ansi_driver_is_rejected, postgresql),
        REMOTE_TEST_ON(test_utf16_and_decimal_bindings_preserve_values, postgresql),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
