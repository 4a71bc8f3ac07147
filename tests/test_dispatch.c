/* The approval decision, the typed result of a call, and the serialization of settings. */
#include "support/config_fixture.h"

#include "../src/dispatch/approval.h"
#include "cli/options.h"
#include "config/settings_codec.h"
#include "dispatch/session.h"

#include <string.h>

typedef struct {
    CallOrigin origin;
    ConfirmMode mode;
    bool can_prompt;
    bool is_production;
    bool expects_confirm_to_approve;
    ApprovalAction expected_action;
} DecisionCase;

static const DecisionCase DECISION_CASES[] = {
    {ORIGIN_MCP, CONFIRM_AUTO, false, false, true, APPROVAL_ACTION_FAIL},
    {ORIGIN_MCP, CONFIRM_AUTO, true, false, false, APPROVAL_ACTION_PROMPT},
    {ORIGIN_MCP, CONFIRM_AGENT, true, false, true, APPROVAL_ACTION_FAIL},
    {ORIGIN_MCP, CONFIRM_AGENT, true, true, false, APPROVAL_ACTION_PROMPT},
    {ORIGIN_MCP, CONFIRM_AGENT, false, true, false, APPROVAL_ACTION_ENQUEUE},
    {ORIGIN_MCP, CONFIRM_HUMAN, false, false, false, APPROVAL_ACTION_ENQUEUE},
    {ORIGIN_CLI, CONFIRM_AUTO, false, false, true, APPROVAL_ACTION_FAIL},
    {ORIGIN_CLI, CONFIRM_AUTO, true, false, true, APPROVAL_ACTION_PROMPT},
    {ORIGIN_CLI, CONFIRM_AGENT, true, false, true, APPROVAL_ACTION_FAIL},
    {ORIGIN_CLI, CONFIRM_AGENT, true, true, false, APPROVAL_ACTION_PROMPT},
    {ORIGIN_CLI, CONFIRM_HUMAN, true, false, false, APPROVAL_ACTION_PROMPT},
    {ORIGIN_CLI, CONFIRM_HUMAN, false, false, false, APPROVAL_ACTION_ENQUEUE},
    {ORIGIN_CONSOLE, CONFIRM_AGENT, true, false, false, APPROVAL_ACTION_PROMPT},
    {ORIGIN_APPROVAL_QUEUE, CONFIRM_AGENT, true, false, false, APPROVAL_ACTION_PROMPT},
    {ORIGIN_INTERNAL, CONFIRM_HUMAN, false, false, true, APPROVAL_ACTION_FAIL},
};

static ApprovalDecision decide_case(const DecisionCase *input, const Tool *tool, bool is_confirmed,
                                    const char *approved_preview_id)
{
    Call call = {.origin = input->origin,
                 .can_prompt = input->can_prompt,
                 .approved_preview_id = approved_preview_id};

    return approval_decide(&call, tool, is_confirmed, &(Settings){.confirm = input->mode},
                           &(Location){.policy.is_production = input->is_production});
}

static void test_approval_confirm_argument_counts_unless_human_is_required(void **)
{
    for (size_t i = 0; i < COUNT_OF(DECISION_CASES); i++) {
        const DecisionCase *input = &DECISION_CASES[i];
        assert_int_equal(decide_case(input, &(Tool){}, true, nullptr).is_approved,
                         input->expects_confirm_to_approve);
    }
}

static void test_approval_unconfirmed_call_gets_expected_action(void **)
{
    for (size_t i = 0; i < COUNT_OF(DECISION_CASES); i++) {
        const DecisionCase *input = &DECISION_CASES[i];
        ApprovalDecision decision = decide_case(input, &(Tool){}, false, nullptr);
        assert_false(decision.is_approved);
        assert_int_equal(decision.action, input->expected_action);
    }
}

static void test_approval_by_user_always_counts(void **)
{
    for (size_t i = 0; i < COUNT_OF(DECISION_CASES); i++) {
        const DecisionCase *input = &DECISION_CASES[i];
        assert_true(decide_case(input, &(Tool){}, false, "pv_1").is_approved);
    }
}

static void test_approval_irreversible_tool_is_approved_only_if_no_human_is_involved(void **)
{
    for (size_t i = 0; i < COUNT_OF(DECISION_CASES); i++) {
        const DecisionCase *input = &DECISION_CASES[i];
        assert_int_equal(
            decide_case(input, &(Tool){.is_irreversible = true}, false, nullptr).is_approved,
            input->expected_action == APPROVAL_ACTION_FAIL);
    }
}

static void test_approval_irreversible_tool_is_never_queued(void **)
{
    for (size_t i = 0; i < COUNT_OF(DECISION_CASES); i++) {
        const DecisionCase *input = &DECISION_CASES[i];
        assert_int_not_equal(
            decide_case(input, &(Tool){.is_irreversible = true}, false, nullptr).action,
            APPROVAL_ACTION_ENQUEUE);
    }
}

static void test_approval_temporary_database_is_never_queued(void **)
{
    ApprovalDecision decision =
        approval_decide(&(Call){.origin = ORIGIN_MCP}, &(Tool){}, false,
                        &(Settings){.confirm = CONFIRM_HUMAN}, &(Location){.is_temporary = true});

    assert_int_equal(decision.action, APPROVAL_ACTION_FAIL);
}

static Settings load_settings(void)
{
    char *argv[] = {"--config", "c.json", "a.db"};
    Settings settings;

    assert_true(
        options_load_settings(&settings, scratch_get_arena(), COUNT_OF(argv), argv, &(Error){}));
    return settings;
}

static void test_call_result_of_unapproved_write_matches_reply(void **)
{
    fixture_exec("a.db", "CREATE TABLE t(x)");
    write_policy_config("`isProduction`:true");
    Settings settings = load_settings();
    Session *session = session_new(&settings);
    Call call = {.tool = "execute",
                 .arguments = json_parse_or_fail(json_replace_backticks(
                     "{`database`:`shop`,`sql`:`INSERT INTO t VALUES (1)`}")),
                 .origin = ORIGIN_MCP,
                 .can_prompt = true};
    Buffer json = {};

    CallResult result = session_call(&json, session, &call);
    const cJSON *reply = json_parse_or_fail(buffer_get_string(&json));
    buffer_free(&json);
    session_free(session);
    assert_int_equal(result.error.code, ERR_CONFIRMATION_REQUIRED);
    assert_true(result.requires_prompt);
    assert_true(result.is_production);
    assert_json(reply, "production", "true");
    assert_string_equal(result.error.message, json_get_string_at(reply, "error.message"));
    assert_string_equal(result.error.hint, json_get_string_at(reply, "error.hint"));
    assert_string_equal(result.preview_id.string, json_get_string_at(reply, "previewId"));
}

static const char *serialize_settings(size_t *length, const Settings *settings)
{
    Buffer bytes = {};

    settings_serialize(&bytes, settings);
    const char *copy = arena_copy(scratch_get_arena(), bytes.data, *length = bytes.length);
    buffer_free(&bytes);
    return copy;
}

static void test_settings_codec_round_trip_preserves_fields(void **)
{
    const char *extensions[] = {"/one.so", "/not-utf8-\xff.so"};
    Settings original = load_settings(), decoded;
    size_t length;

    original.extensions = (StringSlice){extensions, COUNT_OF(extensions)};
    original.timeout_seconds = 0.1;
    const char *bytes = serialize_settings(&length, &original);
    assert_true(settings_deserialize(&decoded, scratch_get_arena(), bytes, length));
    assert_int_equal(decoded.path_count, 1);
    assert_string_equal(decoded.paths[0], original.paths[0]);
    assert_string_equal(decoded.data_dir, original.data_dir);
    assert_string_equal(decoded.temporary_dir, original.temporary_dir);
    assert_string_equal(decoded.config_path, original.config_path);
    assert_null(decoded.files_dir);
    assert_int_equal(decoded.extensions.count, 2);
    assert_string_equal(decoded.extensions.items[1], extensions[1]);
    assert_true(decoded.timeout_seconds == 0.1 && decoded.has_explicit_config);
}

static void test_settings_codec_wrong_length_is_rejected(void **)
{
    Settings original = load_settings(), decoded;
    size_t length;
    const char *bytes = serialize_settings(&length, &original);

    for (size_t truncated_length = 0; truncated_length < length; truncated_length++)
        assert_false(settings_deserialize(&decoded, scratch_get_arena(), bytes, truncated_length));
    assert_false(settings_deserialize(&decoded, scratch_get_arena(), bytes, length + 1));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(test_approval_confirm_argument_counts_unless_human_is_required),
        SCRATCH_TEST(test_approval_unconfirmed_call_gets_expected_action),
        SCRATCH_TEST(test_approval_by_user_always_counts),
        SCRATCH_TEST(test_approval_irreversible_tool_is_approved_only_if_no_human_is_involved),
        SCRATCH_TEST(test_approval_irreversible_tool_is_never_queued),
        SCRATCH_TEST(test_approval_temporary_database_is_never_queued),
        SCRATCH_TEST(test_call_result_of_unapproved_write_matches_reply),
        SCRATCH_TEST(test_settings_codec_round_trip_preserves_fields),
        SCRATCH_TEST(test_settings_codec_wrong_length_is_rejected),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
