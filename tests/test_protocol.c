/* The real binary, as a JSON-RPC peer in each revision of MCP. */
#include "support/support.h"

#include "mcp/session.h"

#include <string.h>

#define SELECT_ONE "{`sql`:`SELECT x FROM t`}"

static const char *const STATEFUL_REVISIONS[] = {"2024-11-05", "2025-03-26", "2025-06-18",
                                                 "2025-11-25"};

static Server *spawn_server(void)
{
    fixture_exec("a.db", "CREATE TABLE IF NOT EXISTS t AS SELECT 7 AS x");
    return server_spawn("mcp a.db");
}

static Server *start_server(const char *revision)
{
    Server *server = spawn_server();

    assert_json(server_initialize(server, revision, "{}"), "result.protocolVersion",
                json_quote_string(revision));
    return server;
}

static const cJSON *exchange_line(Server *server, const char *line)
{
    server_send(server, "%s", line);
    return server_receive(server);
}

static void assert_serving(Server *server)
{
    assert_json(server_call(server, "query", SELECT_ONE), "rows", "[[7]]");
}

static void test_stateful_revisions_serve_their_methods(void **)
{
    for (size_t i = 0; i < COUNT_OF(STATEFUL_REVISIONS); i++) {
        Server *server = start_server(STATEFUL_REVISIONS[i]);
        const cJSON *list = server_request(server, "tools/list", "{}");
        assert_json(list, "result.tools.name=query.inputSchema.type", "`object`");
        assert_json(list, "result.ttlMs", "absent");
        assert_json(server_request(server, "ping", "{}"), "result", "{}");
        assert_json(server_request(server, "prompts/list", "{}"), "error.code", "-32601");
        assert_json(server_request(server, "server/discover", "{}"), "error.code", "-32601");
        assert_serving(server);
    }
}

static void test_initialize_unsupported_version_gets_latest_stateful(void **)
{
    Server *server = spawn_server();

    assert_json(server_initialize(server, "2031-01-01", "{}"), "result.protocolVersion",
                "`2025-11-25`");
    assert_json(server_initialize(server, "2026-07-28", "{}"), "result.protocolVersion",
                "`2025-11-25`");
}

static void test_stateless_lists_have_cache_metadata(void **)
{
    static const char *const cacheable_methods[] = {"tools/list", "resources/list",
                                                    "resources/templates/list", "server/discover"};
    Server *server = spawn_server();

    for (size_t i = 0; i < COUNT_OF(cacheable_methods); i++) {
        const cJSON *response =
            server_request(server, cacheable_methods[i], "{" MODERN_META("{}") "}");
        assert_json(response, "result.resultType", "`complete`");
        assert_json(response, "result.ttlMs", "0");
        assert_json(response, "result.cacheScope", "`private`");
        assert_json_contains(response, "result._meta", "serverInfo`:{`name`:`localdb`");
    }
}

static void test_discover_lists_supported_versions(void **)
{
    assert_json(server_request(spawn_server(), "server/discover", "{" MODERN_META("{}") "}"),
                "result.supportedVersions",
                "[`2026-07-28`,`2025-11-25`,`2025-06-18`,`2025-03-26`,`2024-11-05`]");
}

static void test_stateless_call_needs_no_initialize(void **)
{
    Server *server = spawn_server();

    server_send_call(server, "1", "query", SELECT_ONE, MODERN_META("{}"));
    const cJSON *response = server_receive(server);
    assert_json(response, "result.resultType", "`complete`");
    assert_json(server_parse_tool_result(response), "rows", "[[7]]");
}

static void test_uninitialized_session_allows_only_ping_without_meta(void **)
{
    Server *server = spawn_server();

    /* A stateless request must not initialize the session. */
    assert_ok(server_request(server, "tools/list", "{" MODERN_META("{}") "}"));
    assert_json(server_request(server, "tools/list", "{}"), "error.code", "-32602");
    assert_json(server_request(server, "ping", "{}"), "result", "{}");
}

static void test_revision_is_determined_per_request(void **)
{
    Server *server = start_server("2025-06-18");

    assert_json(server_request(server, "tools/list", "{" MODERN_META("{}") "}"), "result.ttlMs",
                "0");
    assert_json(server_request(server, "ping", "{" MODERN_META("{}") "}"), "error.code", "-32601");
    assert_json(server_request(server, "ping", "{`_meta`:{`progressToken`:1}}"), "result", "{}");
}

static void test_stateless_request_without_capabilities_is_rejected(void **)
{
    assert_json(
        server_request(start_server("2025-06-18"), "tools/list", "{" MODERN_META("null") "}"),
        "error.code", "-32602");
}

static void test_stateless_unsupported_version_is_rejected(void **)
{
    Server *server = start_server("2025-06-18");
    const cJSON *response = server_request(
        server, "tools/list", "{`_meta`:{`io.modelcontextprotocol/protocolVersion`:`2031-01-01`}}");
    assert_json(response, "error.code", "-32022");
    assert_json(response, "error.data.requested", "`2031-01-01`");
    assert_json(response, "error.data.supported.#", "5");
}

static void test_subscription_is_acknowledged_as_empty(void **)
{
    const cJSON *notification = exchange_line(
        spawn_server(),
        "{`jsonrpc`:`2.0`,`id`:`s`,`method`:`subscriptions/listen`,"
        "`params`:{`notifications`:{`toolsListChanged`:true}," MODERN_META("{}") "}}");

    assert_json(notification, "params",
                "{`notifications`:{},`_meta`:{`io.modelcontextprotocol/subscriptionId`:`s`}}");
}

static void test_request_id_is_echoed_unchanged(void **)
{
    static const char *const ids[] = {"0",  "-1",  "9007199254740993", "1000000000000000",
                                      "``", "`7`", "`a\\`\\n\xc3\xa9`"};
    Server *server = start_server("2025-11-25");

    for (size_t i = 0; i < COUNT_OF(ids); i++) {
        server_send_call(server, ids[i], "query", SELECT_ONE, "");
        assert_json(server_receive(server), "id", ids[i]);
    }
}

static void test_malformed_message_gets_rpc_error_code(void **)
{
    static const struct {
        const char *line, *code, *id;
    } cases[] = {
        {"hello", "-32700", "absent"},
        {"{`jsonrpc`:`2.0`,`id`:1,`method`:`ping`} x", "-32700", "1"},
        {"{`jsonrpc`:`2.0`,`id`:2,`method`:`ping`,`params`:{`a`:`", "-32700", "2"},
        {"7", "-32600", "absent"},
        {"[]", "-32600", "absent"},
        {"[{`jsonrpc`:`2.0`,`id`:1,`method`:`ping`}]", "-32600", "absent"},
        {"{`id`:3,`method`:`ping`}", "-32600", "3"},
        {"{`jsonrpc`:`2.0`,`id`:null,`method`:`ping`}", "-32600", "absent"},
        {"{`jsonrpc`:`2.0`,`id`:4,`Method`:`ping`}", "-32600", "4"},
        {"{`jsonrpc`:`2.0`,`id`:5,`method`:`nothing`}", "-32601", "5"},
        {"{`jsonrpc`:`2.0`,`id`:6,`method`:`ping`,`params`:[1]}", "-32602", "6"},
        {"{`jsonrpc`:`2.0`,`id`:7,`method`:`tools/call`}", "-32602", "7"},
        {"{`jsonrpc`:`2.0`,`id`:8,`method`:`tools/call`,`params`:{`name`:`no`}}", "-32602", "8"},
        {"{`jsonrpc`:`2.0`,`id`:9,`method`:`tools/call`,`params`:{`name`:`query`,`arguments`:[]}}",
         "-32602", "9"},
    };
    Server *server = start_server("2025-11-25");

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const cJSON *response = exchange_line(server, cases[i].line);
        assert_json(response, "error.code", cases[i].code);
        assert_json(response, "id", cases[i].id);
    }
    assert_serving(server);
}

static void test_notification_or_unmatched_response_gets_no_reply(void **)
{
    Server *server = start_server("2025-11-25");

    server_send(server, "\r\n \n{`jsonrpc`:`2.0`,`method`:`notifications/unheard_of`}\r");
    server_send(server, "{`jsonrpc`:`2.0`,`method`:`tools/call`,`params`:{`name`:`list_tables`}}");
    server_send(server, "{`jsonrpc`:`2.0`,`method`:`notifications/cancelled`}");
    server_send(server, "{`jsonrpc`:`2.0`,`id`:`nobody`,`result`:{}}");
    assert_serving(server);
}

static void test_malformed_arguments_get_tool_error(void **)
{
    Server *server = start_server("2025-11-25");

    assert_error(server_call(server, "query", "{`sql`:`SELECT 1\\u0000 x`}"), "BAD_ARGUMENT");
    assert_error(server_call(server, "query", "{`sql`:`SELECT 'caf\xe9'`}"), "BAD_ARGUMENT");
    assert_error(server_call(server, "query", "{`sql`:`SELECT '\\ud800'`}"), "BAD_ARGUMENT");
    assert_error(server_call(server, "query", "{`sql`:`SELECT 1`,`sql`:`SELECT 2`}"),
                 "BAD_ARGUMENT");
    assert_error(server_call(server, "query", "{`sql`:`SELECT 1`,`params`:%s%s}",
                             scratch_repeat("[", 100000), scratch_repeat("]", 100000)),
                 "LIMIT_EXCEEDED");
}

static void test_arguments_with_escapes_are_parsed(void **)
{
    Server *server = start_server("2025-11-25");

    assert_json(server_call_sql(server, "query", "SELECT '}\"]\\' -- \\"), "rows",
                "[[`}\\`]\\\\`]]");
    assert_json(server_parse_tool_result(server_request(
                    server, "tools/call", "{`name`:`query`,`\\u0061rguments`:" SELECT_ONE "}")),
                "rows", "[[7]]");
}

static void test_16_mb_message_is_served(void **)
{
    const cJSON *result =
        server_call(start_server("2025-11-25"), "query", "{`sql`:`/*%s*/ SELECT 7`}",
                    scratch_repeat("line\\n", (16 << 20) / 5));

    assert_json(result, "rows", "[[7]]");
}

static void test_oversized_call_is_rejected_with_its_id(void **)
{
    static const char *const envelopes[][2] = {
        {"{`jsonrpc`:`2.0`,`id`:5,`method`:`tools/call`,`params`:{`arguments`:{`sql`:`", "`}}}"},
        {"{`method`:`tools/call`,`params`:{`arguments`:{`sql`:`",
         "`,`id`:6}},`jsonrpc`:`2.0`,`id`:5}"},
    };
    const char *megabyte = scratch_repeat("x", 1 << 20);
    Server *server = start_server("2025-11-25");

    for (size_t i = 0; i < COUNT_OF(envelopes); i++) {
        server_send_bytes(server, json_replace_backticks(envelopes[i][0]), strlen(envelopes[i][0]));
        for (size_t sent_bytes = 0; sent_bytes <= MCP_MAX_MESSAGE_BYTES; sent_bytes += 1 << 20)
            server_send_bytes(server, megabyte, 1 << 20);
        const cJSON *response = exchange_line(server, envelopes[i][1]);
        assert_json(response, "id", "5");
        assert_error(server_parse_tool_result(response), "LIMIT_EXCEEDED");
    }
    assert_serving(server);
}

static void test_batch_gets_one_response_array(void **)
{
    const char *notification = "{`jsonrpc`:`2.0`,`method`:`notifications/initialized`}";
    Server *server = start_server("2025-03-26");

    server_send(server, "[%s]", notification);
    server_send(server,
                "[{`jsonrpc`:`2.0`,`id`:1,`method`:`tools/call`,"
                "`params`:{`name`:`query`,`arguments`:" SELECT_ONE "}}, %s, 7,"
                "{`jsonrpc`:`2.0`,`id`:2,`method`:`ping`},"
                "{`jsonrpc`:`2.0`,`id`:3,`method`:`initialize`}]",
                notification);
    const cJSON *replies = server_receive(server);
    assert_json(replies, "#", "4");
    assert_json(replies, "0.error.code", "-32600");
    assert_json(server_parse_tool_result(json_get_at(replies, "id=1")), "rows", "[[7]]");
    assert_json(replies, "id=2.result", "{}");
    assert_json(replies, "id=3.error.code", "-32600");
}

static void test_empty_malformed_or_oversized_batch_is_rejected(void **)
{
    Server *server = start_server("2025-03-26");

    assert_json(exchange_line(server, "[]"), "error.code", "-32600");
    assert_json(exchange_line(server, "[{},"), "error.code", "-32700");
    server_send(server, "[%s{}]", scratch_repeat("{},", MCP_MAX_BATCH_SIZE));
    assert_json(server_receive(server), "error.code", "-32600");
}

static void test_schema_resource_has_create_statements(void **)
{
    Server *server = start_server("2025-11-25");
    const char *uri = json_get_string_at(server_request(server, "resources/list", "{}"),
                                         "result.resources.0.uri");
    const cJSON *response = server_request(server, "resources/read",
                                           scratch_format("{`uri`:%s}", json_quote_string(uri)));

    assert_json(response, "result.contents.0.uri", json_quote_string(uri));
    assert_json_contains(response, "result.contents.0.text", "CREATE TABLE t");
}

static void test_unknown_resource_gets_code_of_revision(void **)
{
    Server *server = start_server("2025-11-25");

    assert_json(server_request(server, "resources/read", "{`uri`:`no://such`}"), "error.code",
                "-32002");
    assert_json(server_request(server, "resources/read", "{`uri`:``," MODERN_META("{}") "}"),
                "error.code", "-32602");
}

static void test_unknown_resource_error_has_uri(void **)
{
    assert_json(server_request(start_server("2025-11-25"), "resources/read", "{`uri`:`no://such`}"),
                "error.data.uri", "`no://such`");
}

static void test_stateless_initialize_is_unknown_method(void **)
{
    assert_json(server_request(spawn_server(), "initialize", "{" MODERN_META("{}") "}"),
                "error.code", "-32601");
}

static void test_unreadable_id_is_null_before_2025_11_25(void **)
{
    static const char *const revisions[] = {"2024-11-05", "2025-03-26", "2025-06-18"};
    static const char *const lines[] = {"hello", "7", "[]", "{`id`:null,`method`:`ping`}"};

    for (size_t i = 0; i < COUNT_OF(revisions); i++) {
        Server *server = start_server(revisions[i]);
        for (size_t j = 0; j < COUNT_OF(lines); j++)
            assert_json(exchange_line(server, lines[j]), "id", "null");
    }
}

static void test_resource_list_over_page_size_is_paginated(void **)
{
    for (int i = 0; i < 102; i++)
        fixture_exec(scratch_format("d%03d.db", i), "PRAGMA synchronous=OFF; CREATE TABLE t(x)");
    Server *server = server_spawn("mcp .");
    assert_ok(server_initialize(server, "2025-11-25", "{}"));
    const cJSON *first_page = server_request(server, "resources/list", "{}");
    const cJSON *last_page = server_request(
        server, "resources/list",
        scratch_format("{`cursor`:`%s`}", json_get_string_at(first_page, "result.nextCursor")));

    assert_json_contains(first_page, "result.resources.99.uri", "d099");
    assert_json_contains(last_page, "result.resources.0.uri", "d100");
    assert_json(last_page, "result.resources.2", "absent");
    assert_json(last_page, "result.nextCursor", "absent");
}

static void test_resource_list_with_invalid_cursor_is_rejected(void **)
{
    static const char *const params[] = {"{`cursor`:`x`}", "{`cursor`:`-100`}", "{`cursor`:100}"};
    Server *server = start_server("2025-11-25");

    for (size_t i = 0; i < COUNT_OF(params); i++)
        assert_json(server_request(server, "resources/list", params[i]), "error.code", "-32602");
}

static void test_end_of_input_answers_queued_requests_in_order(void **)
{
    constexpr int CALL_COUNT = 200;
    const char *last_request =
        json_replace_backticks("{`jsonrpc`:`2.0`,`id`:`last`,`method`:`resources/list`}");
    Server *server = start_server("2025-11-25");

    for (int i = 0; i < CALL_COUNT; i++)
        server_send_call(server, scratch_format("%d", i), "query", SELECT_ONE, "");
    server_send_bytes(server, last_request, strlen(last_request));
    server_close_input(server);
    for (int i = 0; i < CALL_COUNT; i++)
        assert_json(server_receive(server), "id", scratch_format("%d", i));
    assert_json(server_receive(server), "id", "`last`");
    assert_null(server_receive(server));
}

static void test_startup_creates_no_file(void **)
{
    Server *server = server_start("missing.db :memory:");

    assert_ok(server_request(server, "tools/list", "{}"));
    assert_string_equal(scratch_list_directory("."), "");
    assert_string_equal(scratch_list_directory(".tmp"), "");
}

typedef struct {
    const cJSON *last_message;
    int finish_count;
} RecordedOutput;

static void record_message(void *context, Buffer *message)
{
    RecordedOutput *output = context;
    output->last_message = json_parse_or_fail(buffer_get_string(message));
}

static void record_finish(void *context)
{
    RecordedOutput *output = context;
    output->finish_count++;
}

static void receive_input(McpSession *session, RecordedOutput *output, const char *input)
{
    const char *json = json_replace_backticks(input);
    mcp_session_receive(session, (JsonSpan){json, strlen(json)},
                        (McpTransport){record_message, record_finish, output});
}

static void test_session_routes_each_response_to_transport_of_request(void **)
{
    Settings settings = {};
    McpSession *session = mcp_session_new(&settings);
    RecordedOutput call = {}, ping = {};

    receive_input(
        session, &call,
        "{`jsonrpc`:`2.0`,`id`:1,`method`:`tools/call`,`params`:{`name`:`query`," MODERN_META(
            "{}") "}}");
    receive_input(session, &ping, "{`jsonrpc`:`2.0`,`id`:2,`method`:`ping`}");
    assert_int_equal(call.finish_count, 0);
    assert_string_equal(mcp_session_start_job(session)->call.tool, "query");
    mcp_session_handle_event(session, &(WorkerEvent){.is_finished = true, .payload = {"{}", 2}});
    assert_json(call.last_message, "id", "1");
    assert_json(ping.last_message, "id", "2");
    assert_true(call.finish_count == 1 && ping.finish_count == 1);
    mcp_session_free(session);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(test_stateful_revisions_serve_their_methods),
        SCRATCH_TEST(test_initialize_unsupported_version_gets_latest_stateful),
        SCRATCH_TEST(test_stateless_lists_have_cache_metadata),
        SCRATCH_TEST(test_discover_lists_supported_versions),
        SCRATCH_TEST(test_stateless_call_needs_no_initialize),
        SCRATCH_TEST(test_uninitialized_session_allows_only_ping_without_meta),
        SCRATCH_TEST(test_revision_is_determined_per_request),
        SCRATCH_TEST(test_stateless_request_without_capabilities_is_rejected),
        SCRATCH_TEST(test_stateless_unsupported_version_is_rejected),
        SCRATCH_TEST(test_subscription_is_acknowledged_as_empty),
        SCRATCH_TEST(test_request_id_is_echoed_unchanged),
        SCRATCH_TEST(test_malformed_message_gets_rpc_error_code),
        SCRATCH_TEST(test_notification_or_unmatched_response_gets_no_reply),
        SCRATCH_TEST(test_malformed_arguments_get_tool_error),
        SCRATCH_TEST(test_arguments_with_escapes_are_parsed),
        SCRATCH_TEST(test_16_mb_message_is_served),
        SCRATCH_TEST(test_oversized_call_is_rejected_with_its_id),
        SCRATCH_TEST(test_batch_gets_one_response_array),
        SCRATCH_TEST(test_empty_malformed_or_oversized_batch_is_rejected),
        SCRATCH_TEST(test_schema_resource_has_create_statements),
        SCRATCH_TEST(test_unknown_resource_gets_code_of_revision),
        SCRATCH_TEST(test_end_of_input_answers_queued_requests_in_order),
        SCRATCH_TEST(test_startup_creates_no_file),
        SCRATCH_TEST(test_session_routes_each_response_to_transport_of_request),
        SCRATCH_TEST(test_unknown_resource_error_has_uri),
        SCRATCH_TEST(test_stateless_initialize_is_unknown_method),
        SCRATCH_TEST(test_unreadable_id_is_null_before_2025_11_25),
        SCRATCH_TEST(test_resource_list_over_page_size_is_paginated),
        SCRATCH_TEST(test_resource_list_with_invalid_cursor_is_rejected),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
