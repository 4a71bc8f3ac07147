/* Timeouts, cancellation and the lifecycle of the worker process, with the real binary. */
#include "support/support.h"

#include "support/host.h"

/* Both hold a read lock. The loop checks the deadline; the single function call does not. */
#define ENDLESS_LOOP                                                                  \
    "{`sql`:`WITH RECURSIVE c(n) AS (SELECT x FROM t UNION ALL SELECT n + 1 FROM c) " \
    "SELECT count(*) FROM c`}"
#define ENDLESS_FUNCTION \
    "{`sql`:`SELECT instr(hex(zeroblob(4000000)), hex(zeroblob(2000000)) || x) FROM t`}"

static Server *start_server(const char *flags)
{
    fixture_exec("a.db", "CREATE TABLE t AS SELECT 7 AS x");
    return server_start(scratch_format("%s a.db", flags));
}

static const cJSON *receive_response(Server *server)
{
    const cJSON *message = server_receive(server);

    while (json_get_member(message, "method"))
        message = server_receive(server);
    return message;
}

static void assert_next_call_is_served(Server *server)
{
    server_send_call(server, "`next`", "query", "{`sql`:`SELECT x FROM t`}", "");
    const cJSON *response = receive_response(server);
    assert_json(response, "id", "`next`");
    assert_json(server_parse_tool_result(response), "rows", "[[7]]");
}

/* Returns the first progress notification, which shows that the call is running. */
static const cJSON *begin_long_call(Server *server, const char *arguments)
{
    server_send_call(server, "1", "query", arguments, "`_meta`:{`progressToken`:9007199254740993}");
    const cJSON *notification = server_receive(server);
    assert_json(notification, "method", "`notifications/progress`");
    return notification;
}

static void send_cancellation(Server *server, const char *id)
{
    server_send(server,
                "{`jsonrpc`:`2.0`,`method`:`notifications/cancelled`,`params`:{`requestId`:%s}}",
                id);
}

static void test_timeout_stops_loop_and_single_function_call(void **)
{
    Server *server = start_server("--timeout 0.5");

    assert_error(server_call(server, "query", ENDLESS_LOOP), "QUERY_TIMEOUT");
    assert_error(server_call(server, "query", ENDLESS_FUNCTION), "QUERY_TIMEOUT");
    assert_next_call_is_served(server);
}

static void test_long_call_reports_increasing_progress(void **)
{
    Server *server = start_server("--timeout 1000");
    const cJSON *notification = begin_long_call(server, ENDLESS_LOOP);

    assert_json(notification, "params.progressToken", "9007199254740993");
    assert_json(notification, "params.progress", "1");
    assert_json(server_receive(server), "params.progress", "2");
    send_cancellation(server, "1");
}

static void test_frontend_responds_during_long_call(void **)
{
    Server *server = start_server("--timeout 1000");

    begin_long_call(server, ENDLESS_LOOP);
    server_send(server, "{`jsonrpc`:`2.0`,`id`:2,`method`:`ping`}");
    assert_json(receive_response(server), "id", "2");
    server_send(server, "{`jsonrpc`:`2.0`,`id`:3,`method`:`tools/list`}");
    assert_json(receive_response(server), "id", "3");
    send_cancellation(server, "1");
}

static void test_cancelled_running_or_queued_call_gets_no_response(void **)
{
    static const char *const endless_calls[] = {ENDLESS_LOOP, ENDLESS_FUNCTION};
    Server *server = start_server("--timeout 1000");

    for (size_t i = 0; i < COUNT_OF(endless_calls); i++) {
        begin_long_call(server, endless_calls[i]);
        server_send_call(server, "2", "query", endless_calls[i], "");
        send_cancellation(server, "2");
        send_cancellation(server, "1");
        assert_next_call_is_served(server);
    }
}

static void test_killed_worker_is_reported_and_replaced(void **)
{
    Server *server = start_server("--timeout 1000");

    begin_long_call(server, ENDLESS_LOOP);
    assert_true(host_kill_child(server_get_process(server), "a.db"));
    assert_error(server_parse_tool_result(receive_response(server)), "UNAVAILABLE");
    assert_next_call_is_served(server);
}

static void test_worker_exits_when_frontend_is_killed(void **)
{
    Server *server = start_server("--timeout 1000");

    begin_long_call(server, ENDLESS_FUNCTION);
    assert_true(host_is_locked("a.db"));
    process_kill(server_get_process(server));
    assert_int_equal(server_stop(server), 128 + 9);
    fixture_exec("a.db", "BEGIN EXCLUSIVE; COMMIT"); /* Waits for the worker's lock. */
}

static void test_idle_worker_closes_database(void **)
{
    Server *server = start_server("");

    fixture_exec("a.db", "PRAGMA journal_mode = WAL");
    assert_next_call_is_served(server);
    /* Leaving WAL mode requires that all other connections are closed. */
    wait_until(!host_is_locked("a.db"));
    assert_rows("a.db", "PRAGMA journal_mode = DELETE", "delete");
}

static void test_memory_database_survives_worker_restart(void **)
{
    Server *server = server_start("--timeout 2 :memory:");

    assert_ok(server_call_sql(server, "execute", "CREATE TABLE t AS SELECT 7 AS x"));
    assert_error(server_call(server, "query", ENDLESS_FUNCTION), "QUERY_TIMEOUT");
    assert_next_call_is_served(server);
}

static void test_memory_database_is_removed_at_frontend_exit(void **)
{
    Server *server = server_start(":memory:");

    assert_ok(server_call_sql(server, "execute", "CREATE TABLE t AS SELECT 7 AS x"));
    assert_string_not_equal(scratch_list_directory(".tmp"), "");
    assert_int_equal(server_stop(server), 0);
    assert_string_equal(scratch_list_directory(".tmp"), "");
}

/* The first statement spills to the file, so terminating the worker leaves a hot journal. */
static void test_aborted_write_is_rolled_back(void **)
{
    Server *server = start_server("--timeout 3");

    assert_error(server_call_sql(server, "execute",
                                 "INSERT INTO t VALUES (zeroblob(40000000)); INSERT INTO t VALUES "
                                 "(instr(hex(zeroblob(4000000)), hex(zeroblob(2000000)) || 7))"),
                 "QUERY_TIMEOUT");
    assert_string_equal(scratch_list_directory("."), "a.db");
    assert_next_call_is_served(server);
    assert_ok(server_call_sql(server, "execute", "INSERT INTO t VALUES (8)"));
    assert_rows("a.db", "SELECT x FROM t; PRAGMA integrity_check", "7\n8\nok");
}

static void test_worker_without_settings_on_stdin_fails(void **)
{
    assert_int_equal(server_stop(server_spawn("worker")), 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(test_timeout_stops_loop_and_single_function_call),
        SCRATCH_TEST(test_long_call_reports_increasing_progress),
        SCRATCH_TEST(test_frontend_responds_during_long_call),
        SCRATCH_TEST(test_cancelled_running_or_queued_call_gets_no_response),
        SCRATCH_TEST(test_killed_worker_is_reported_and_replaced),
        SCRATCH_TEST(test_worker_exits_when_frontend_is_killed),
        SCRATCH_TEST(test_idle_worker_closes_database),
        SCRATCH_TEST(test_memory_database_survives_worker_restart),
        SCRATCH_TEST(test_memory_database_is_removed_at_frontend_exit),
        SCRATCH_TEST(test_aborted_write_is_rolled_back),
        SCRATCH_TEST(test_worker_without_settings_on_stdin_fails),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
