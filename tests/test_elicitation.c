/* Approval through MCP elicitation, in the stateful and stateless revisions, with the real binary.
 */
#include "support/shell.h"

#include "mcp/session.h"

#include <string.h>

#define DELETE_TWO "{`sql`:`DELETE FROM t WHERE x < 3`,`confirmDestructive`:true}"
#define ACCEPT "{`action`:`accept`,`content`:{`confirm`:true}}"
#define CAN_ELICIT "{`elicitation`:{}}"

static const char *const NON_APPROVING_ANSWERS[] = {
    "{`action`:`decline`,`content`:{`confirm`:true}}",
    "{`action`:`cancel`}",
    "{`action`:`accept`}",
    "{`action`:`accept`,`content`:{}}",
    "{`action`:`accept`,`content`:{`confirm`:false}}",
    "{`action`:`accept`,`content`:{`confirm`:`false`}}",
};

static Server *start_server(const char *flags, const char *revision, const char *capabilities)
{
    fixture_exec("a.db", "DROP TABLE IF EXISTS t; CREATE TABLE t(x INTEGER PRIMARY KEY);"
                         "INSERT INTO t VALUES (1), (2), (3)");
    Server *server = server_spawn(scratch_format("mcp %s a.db", flags));
    if (revision)
        assert_ok(server_initialize(server, revision, capabilities));
    return server;
}

#define assert_remaining_rows(rows) assert_rows("a.db", "SELECT group_concat(x) FROM t", rows)

/* Returns the id of the elicitation request, as JSON. */
static const char *trigger_elicitation(Server *server)
{
    server_send_call(server, "1", "execute", DELETE_TWO, "");
    const cJSON *request = server_receive(server);
    assert_json(request, "method", "`elicitation/create`");
    assert_json_contains(request, "params.message", "2");
    assert_json(request, "params.requestedSchema.required", "[`confirm`]");
    return json_to_string(json_get_at(request, "id"));
}

static void send_answer(Server *server, const char *id, const char *result)
{
    server_send(server, "{`jsonrpc`:`2.0`,`id`:%s,`result`:%s}", id, result);
}

static const cJSON *receive_tool_result(Server *server)
{
    return server_parse_tool_result(server_receive(server));
}

static void test_elicitation_pending_does_not_block_other_calls(void **)
{
    Server *server = start_server("", "2025-06-18", CAN_ELICIT);
    const char *id = trigger_elicitation(server);

    assert_json(server_call_sql(server, "query", "SELECT count(*) FROM t"), "rows", "[[3]]");
    assert_ok(server_call_sql(server, "execute", "INSERT INTO t VALUES (4)"));
    fixture_exec("a.db", "INSERT INTO t VALUES (5)");
    send_answer(server, id, ACCEPT);
    assert_json(receive_tool_result(server), "impact.tables.0.removed", "2");
    assert_remaining_rows("3,4,5");
}

static void test_elicitation_answer_without_confirm_true_is_rejected(void **)
{
    Server *server = start_server("", "2025-11-25", "{`elicitation`:{`form`:{},`url`:{}}}");

    for (size_t i = 0; i < COUNT_OF(NON_APPROVING_ANSWERS); i++) {
        const char *id = trigger_elicitation(server);
        send_answer(server, id, NON_APPROVING_ANSWERS[i]);
        const cJSON *result = receive_tool_result(server);
        assert_error(result, "CONFIRMATION_REQUIRED");
        assert_json(result, "impact.tables.0.removed", "2");
        send_answer(server, id, ACCEPT); /* The id is single-use, so this is ignored. */
    }
    assert_json(server_call_sql(server, "query", "SELECT count(*) FROM t"), "rows", "[[3]]");
    assert_remaining_rows("1,2,3");
}

static void test_elicitation_error_response_is_rejected(void **)
{
    Server *server = start_server("", "2025-11-25", CAN_ELICIT);

    server_send(server, "{`jsonrpc`:`2.0`,`id`:%s,`error`:{`code`:-32601,`message`:`no`}}",
                trigger_elicitation(server));
    assert_error(receive_tool_result(server), "CONFIRMATION_REQUIRED");
    assert_remaining_rows("1,2,3");
}

static void test_elicitation_accepted_after_impact_changed_fails(void **)
{
    Server *server = start_server("", "2025-11-25", CAN_ELICIT);
    const char *id = trigger_elicitation(server);

    fixture_exec("a.db", "INSERT INTO t VALUES (0)");
    send_answer(server, id, ACCEPT);
    assert_error(receive_tool_result(server), "IMPACT_CHANGED");
    assert_remaining_rows("0,1,2,3");
}

static void test_elicitation_of_cancelled_call_is_cancelled(void **)
{
    Server *server = start_server("", "2025-11-25", CAN_ELICIT);
    const char *id = trigger_elicitation(server);

    server_send(server,
                "{`jsonrpc`:`2.0`,`method`:`notifications/cancelled`,`params`:{`requestId`:1}}");
    assert_json(server_receive(server), "params.requestId", id);
    send_answer(server, id, ACCEPT);
    assert_json(server_call_sql(server, "query", "SELECT count(*) FROM t"), "rows", "[[3]]");
}

static void test_elicitation_over_limit_expires_oldest(void **)
{
    Server *server = start_server("", "2025-11-25", CAN_ELICIT);
    const char *oldest = trigger_elicitation(server);

    for (size_t i = 1; i < MCP_MAX_ELICITATIONS; i++)
        trigger_elicitation(server);
    server_send_call(server, "2", "execute", DELETE_TWO, "");
    assert_json(server_receive(server), "params.requestId", oldest);
    assert_error(receive_tool_result(server), "CONFIRMATION_REQUIRED");
    assert_json(server_receive(server), "method", "`elicitation/create`");
    assert_remaining_rows("1,2,3");
}

static void test_elicitation_pending_at_end_of_input_fails(void **)
{
    Server *server = start_server("", "2025-11-25", CAN_ELICIT);

    for (size_t i = 0; i < MCP_MAX_ELICITATIONS; i++)
        trigger_elicitation(server);
    server_close_input(server);
    for (size_t i = 0; i < MCP_MAX_ELICITATIONS; i++) {
        assert_json(server_receive(server), "method", "`notifications/cancelled`");
        assert_error(receive_tool_result(server), "CONFIRMATION_REQUIRED");
    }
    assert_remaining_rows("1,2,3");
}

static void test_confirm_mode_applies_without_elicitation(void **)
{
    static const struct {
        const char *flags, *revision, *capabilities, *expected_rows;
    } cases[] = {
        {"", "2025-11-25", "{}", "3"},
        {"", "2025-11-25", "{`elicitation`:{`url`:{}}}", "3"},
        {"", "2025-03-26", CAN_ELICIT, "3"},
        {"--confirm agent", "2025-11-25", CAN_ELICIT, "3"},
        {"--confirm human", "2025-11-25", "{}", "1,2,3"},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Server *server = start_server(cases[i].flags, cases[i].revision, cases[i].capabilities);
        assert_error(server_call_sql(server, "execute", "DELETE FROM t WHERE x < 3"),
                     "CONFIRMATION_REQUIRED");
        server_call(server, "execute", DELETE_TWO);
        assert_remaining_rows(cases[i].expected_rows);
    }
}

/* `request_state` is null for the initial call. */
static const cJSON *call_stateless(Server *server, const char *arguments, const char *request_state,
                                   const char *response)
{
    const char *retry =
        request_state ? scratch_format("`requestState`:`%s`,`inputResponses`:{`approval`:%s},",
                                       request_state, response)
                      : "";

    server_send_call(server, "1", "execute", arguments,
                     scratch_format("%s" MODERN_META(CAN_ELICIT), retry));
    return server_receive(server);
}

static const char *get_request_state(const cJSON *response)
{
    assert_json(response, "result.resultType", "`input_required`");
    assert_json(response, "result.inputRequests.approval.method", "`elicitation/create`");
    return json_get_string_at(response, "result.requestState");
}

static void test_stateless_retry_with_reordered_arguments_is_approved(void **)
{
    Server *server = start_server("--confirm human", nullptr, nullptr);
    const char *request_state =
        get_request_state(call_stateless(server, DELETE_TWO, nullptr, nullptr));
    const char *reordered = "{`confirmDestructive`: true, `sql`: `DELETE FROM t WHERE x < 3`}";

    assert_ok(server_parse_tool_result(call_stateless(server, reordered, request_state, ACCEPT)));
    assert_remaining_rows("3");
}

static void test_stateless_reused_request_state_prompts_again(void **)
{
    Server *server = start_server("--confirm human", nullptr, nullptr);
    const char *request_state =
        get_request_state(call_stateless(server, DELETE_TWO, nullptr, nullptr));

    assert_ok(server_parse_tool_result(call_stateless(server, DELETE_TWO, request_state, ACCEPT)));
    fixture_exec("a.db", "INSERT INTO t VALUES (1), (2)");
    get_request_state(call_stateless(server, DELETE_TWO, request_state, ACCEPT));
    assert_remaining_rows("1,2,3");
}

static void test_stateless_mismatched_request_state_prompts_again(void **)
{
    Server *server = start_server("", nullptr, nullptr);
    const char *request_state =
        get_request_state(call_stateless(server, DELETE_TWO, "unknown", ACCEPT));

    get_request_state(call_stateless(server, "{`sql`:`DELETE FROM t`}", request_state, ACCEPT));
    assert_remaining_rows("1,2,3");
}

static void test_stateless_answer_without_confirm_true_is_rejected(void **)
{
    Server *server = start_server("", nullptr, nullptr);

    for (size_t i = 0; i < COUNT_OF(NON_APPROVING_ANSWERS); i++) {
        const char *request_state =
            get_request_state(call_stateless(server, DELETE_TWO, nullptr, nullptr));
        assert_error(server_parse_tool_result(call_stateless(server, DELETE_TWO, request_state,
                                                             NON_APPROVING_ANSWERS[i])),
                     "CONFIRMATION_REQUIRED");
    }
    assert_remaining_rows("1,2,3");
}

static void test_elicitation_form_describes_call_and_impact(void **)
{
    static const char *const expected_parts[] = {"removes 2 rows", "| DELETE FROM t WHERE x < ?",
                                                 "params: [3]", "message: Clean up", "- [2] x=2"};
    Server *server = start_server("", "2025-11-25", CAN_ELICIT);

    server_send_call(server, "1", "execute",
                     "{`sql`:`DELETE FROM t WHERE x < ?`,`params`:[3],`message`:`Clean up`}", "");
    const char *prompt = json_get_string_at(server_receive(server), "params.message");
    for (size_t i = 0; i < COUNT_OF(expected_parts); i++)
        assert_contains(prompt, expected_parts[i]);
}

static void assert_queued(const cJSON *result)
{
    const char *id = json_get_string_at(result, "approvalId");

    assert_error(result, "CONFIRMATION_REQUIRED");
    assert_json_contains(result, "error.hint", scratch_format("localdb approve %s", id));
#ifndef _WIN32 /* shell_run_ok() needs a POSIX shell. */
    assert_contains(shell_run_ok("localdb approve %s --show", id), "DELETE FROM t WHERE x < 3");
#endif
}

static void test_elicitation_not_approved_is_queued(void **)
{
    Server *server = start_server("", "2025-11-25", CAN_ELICIT);

    for (size_t i = 0; i < COUNT_OF(NON_APPROVING_ANSWERS); i++) {
        send_answer(server, trigger_elicitation(server), NON_APPROVING_ANSWERS[i]);
        assert_queued(receive_tool_result(server));
    }
}

static void test_stateless_declined_call_is_queued(void **)
{
    Server *server = start_server("", nullptr, nullptr);
    const char *request_state =
        get_request_state(call_stateless(server, DELETE_TWO, nullptr, nullptr));

    assert_queued(server_parse_tool_result(
        call_stateless(server, DELETE_TWO, request_state, "{`action`:`decline`}")));
}

static void test_elicitation_too_large_for_form_is_queued(void **)
{
    Server *server = start_server("", "2025-11-25", CAN_ELICIT);

    assert_queued(
        server_call_sql(server, "execute",
                        scratch_format("DELETE FROM t WHERE x = '%s';\nDELETE FROM t WHERE x < 3",
                                       scratch_repeat("a", 40000))));
}

static void test_elicitation_accepted_removes_queued_copy(void **)
{
    Server *server = start_server("", "2025-11-25", CAN_ELICIT);

    send_answer(server, trigger_elicitation(server), "{`action`:`cancel`}");
    assert_queued(receive_tool_result(server));
    send_answer(server, trigger_elicitation(server), ACCEPT);
    assert_ok(receive_tool_result(server));
    assert_string_equal(scratch_list_directory(".data/approvals"), "");
}

/* Returns the elicitation request for a change whose impact exceeds the server's --max-bytes. */
static const cJSON *request_large_change(Server **server)
{
    const char *sql = "";

    *server = start_server("--max-bytes 2000", "2025-11-25", CAN_ELICIT);
    for (int i = 10; i < 40; i++) {
        fixture_exec(
            "a.db", scratch_format("CREATE TABLE t%d(x); INSERT INTO t%d VALUES ('v%d')", i, i, i));
        sql = scratch_format("%sDELETE FROM t%d;", sql, i);
    }
    server_send_call(*server, "1", "execute", scratch_format("{`sql`:`%s`}", sql), "");
    return server_receive(*server);
}

static void test_elicitation_shows_impact_beyond_agent_byte_limit(void **)
{
    Server *server;

    assert_json_contains(request_large_change(&server), "params.message", "'v39'");
}

static void test_elicitation_declined_reply_stays_within_agent_byte_limit(void **)
{
    Server *server;
    const char *id = json_to_string(json_get_at(request_large_change(&server), "id"));

    send_answer(server, id, "{`action`:`decline`}");
    assert_in_range(strlen(json_to_string(receive_tool_result(server))), 1, 2000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(test_elicitation_pending_does_not_block_other_calls),
        SCRATCH_TEST(test_elicitation_answer_without_confirm_true_is_rejected),
        SCRATCH_TEST(test_elicitation_error_response_is_rejected),
        SCRATCH_TEST(test_elicitation_accepted_after_impact_changed_fails),
        SCRATCH_TEST(test_elicitation_of_cancelled_call_is_cancelled),
        SCRATCH_TEST(test_elicitation_over_limit_expires_oldest),
        SCRATCH_TEST(test_elicitation_pending_at_end_of_input_fails),
        SCRATCH_TEST(test_confirm_mode_applies_without_elicitation),
        SCRATCH_TEST(test_stateless_retry_with_reordered_arguments_is_approved),
        SCRATCH_TEST(test_stateless_reused_request_state_prompts_again),
        SCRATCH_TEST(test_stateless_mismatched_request_state_prompts_again),
        SCRATCH_TEST(test_stateless_answer_without_confirm_true_is_rejected),
        SCRATCH_TEST(test_elicitation_form_describes_call_and_impact),
        SCRATCH_TEST(test_elicitation_not_approved_is_queued),
        SCRATCH_TEST(test_stateless_declined_call_is_queued),
        SCRATCH_TEST(test_elicitation_too_large_for_form_is_queued),
        SCRATCH_TEST(test_elicitation_accepted_removes_queued_copy),
        SCRATCH_TEST(test_elicitation_shows_impact_beyond_agent_byte_limit),
        SCRATCH_TEST(test_elicitation_declined_reply_stays_within_agent_byte_limit),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
