#include "support/mock_llm.h"
#include "support/shell.h"

#include "../src/planner/llm/http_client.h"
#include "base/library.h"
#include "planner/llm/decoder.h"
#include "planner/llm/llm.h"

#include <string.h>

/* is_cancelled() returns true during a retry delay of this length. */
constexpr int CANCELLED_DELAY_SECONDS = 55;

static const char *const PROVIDERS[] = {"ollama", "anthropic", "openai"};

typedef struct {
    LlmStatus status;
    const char *reply;
    const char *streamed;
    size_t chunk_count;
    double retry_delays[4];
    size_t retry_count;
    Error err;
} ChatResult;

static void record_chunk(void *context, const char *chunk)
{
    ChatResult *result = context;
    result->streamed = scratch_format("%s%s", result->streamed, chunk);
    result->chunk_count++;
}

static void record_retry(void *context, const char *cause, double delay_seconds)
{
    ChatResult *result = context;
    assert_not_contains(cause, MOCK_KEY);
    result->retry_delays[result->retry_count++] = delay_seconds;
}

static bool is_cancelled(void *context)
{
    const ChatResult *result = context;
    return result->retry_count > 0 && result->retry_delays[0] == CANCELLED_DELAY_SECONDS;
}

static ChatResult run_chat(const char *spec)
{
    ChatResult result = {.streamed = ""};
    ChatRequest chat = {
        "rules", (const char *[]){"a", "b", "c"}, 3, record_chunk, record_retry, is_cancelled,
        &result};
    Buffer reply = {};
    LlmConfig llm;

    assert_true(llm_parse_spec(&llm, scratch_get_arena(), spec, &result.err));
    result.status = llm_send_chat(&reply, &llm, &chat, &result.err);
    result.reply = scratch_format("%s", buffer_get_string(&reply));
    buffer_free(&reply);
    return result;
}

static void test_llm_request_uses_provider_format(void **)
{
    static const char *const expected_headers[][2] = {
        {"POST /api/chat ", "\r\nAuthorization: Bearer " MOCK_KEY "\r\n"},
        {"POST /v1/messages ", "\r\nx-api-key: " MOCK_KEY "\r\nanthropic-version: 2023-06-01\r\n"},
        {"POST /chat/completions ", "\r\nAuthorization: Bearer " MOCK_KEY "\r\n"},
    };

    for (size_t i = 0; i < COUNT_OF(PROVIDERS); i++) {
        MockLlm *mock = mock_start(PROVIDERS[i]);
        mock_add_reply(mock, "x");
        run_chat(scratch_format("%s:m:7b@%s/", PROVIDERS[i], mock_get_url(mock)));
        assert_contains(mock_get_request(mock, 0), expected_headers[i][0]);
        assert_contains(mock_get_request(mock, 0), expected_headers[i][1]);

        const cJSON *body = mock_get_request_body(mock, 0);
        assert_json(body, "model", "`m:7b`");
        assert_json(body, "stream", "true");
        assert_json(body, i == 1 ? "system" : "messages.role=system.content", "`rules`");
        assert_json(body, "messages.#", i == 1 ? "3" : "4");
        assert_json(body, "messages.role=assistant.content", "`b`");
    }
}

static void test_llm_reply_is_streamed_in_chunks(void **)
{
    const char *expected_reply = "SELECT 'Kraków 😀', \"a\\b\"\nFROM t";

    for (size_t i = 0; i < COUNT_OF(PROVIDERS); i++) {
        mock_add_reply(mock_start(PROVIDERS[i]), expected_reply);
        ChatResult result = run_chat(PROVIDERS[i]);
        assert_string_equal(result.reply, expected_reply);
        assert_string_equal(result.streamed, expected_reply);
        assert_true(result.chunk_count > 1);
    }
}

static void test_llm_truncated_reply_is_discarded(void **)
{
    for (size_t i = 0; i < COUNT_OF(PROVIDERS); i++) {
        MockLlm *mock = mock_start(PROVIDERS[i]);
        mock_add_response(
            mock, 200, "",
            mock_format_stream(PROVIDERS[i], "DELETE FROM t", i == 1 ? "max_tokens" : "length"));
        ChatResult result = run_chat(PROVIDERS[i]);
        assert_int_equal(result.status, LLM_INVALID_RESPONSE);
        assert_string_equal(result.reply, "");
    }
}

static void test_llm_interrupted_stream_is_retried(void **)
{
    static const char *const stream_suffixes[] = {
        "{`error`:`the runner stopped`}\n",
        "event: error\ndata: {`type`:`error`,`error`:{`type`:`overloaded_error`}}\n\n",
        "",
    };

    for (size_t i = 0; i < COUNT_OF(PROVIDERS); i++) {
        MockLlm *mock = mock_start(PROVIDERS[i]);
        mock_add_response(mock, 200, "",
                          scratch_format("%s%s",
                                         mock_format_stream(PROVIDERS[i], "DELETE FROM t", nullptr),
                                         json_replace_backticks(stream_suffixes[i])));
        mock_add_reply(mock, "complete");
        assert_string_equal(run_chat(PROVIDERS[i]).reply, "complete");
    }
}

static void test_llm_transient_errors_follow_retry_schedule(void **)
{
    MockLlm *mock = mock_start("openai");

    mock_add_response(mock, 429, "Retry-After: 1\r\n", "");
    mock_add_response(mock, 529, "", "<html>");
    ChatResult result = run_chat("openai");
    assert_int_equal(result.status, LLM_BUSY);
    assert_int_equal(mock_get_request_count(mock), 4);
    assert_true(result.retry_delays[0] == 1 && result.retry_delays[1] >= 1 &&
                result.retry_delays[2] >= 2);
}

static void test_llm_excessive_retry_after_is_not_retried(void **)
{
    MockLlm *mock = mock_start("openai");
    mock_add_response(mock, 429, "Retry-After: 3600\r\n", "");
    assert_int_equal(run_chat("openai").status, LLM_BUSY);
    assert_int_equal(mock_get_request_count(mock), 1);
}

static void test_llm_cancellation_during_delay_stops_retries(void **)
{
    MockLlm *mock = mock_start("openai");

    mock_add_response(mock, 429, scratch_format("Retry-After: %d\r\n", CANCELLED_DELAY_SECONDS),
                      "");
    ChatResult result = run_chat("openai");
    assert_int_equal(result.status, LLM_BUSY);
    assert_int_equal(mock_get_request_count(mock), 1);
}

static void test_llm_permanent_error_is_not_retried(void **)
{
    static const struct {
        const char *provider;
        int status;
        const char *body;
    } responses[] = {
        {"openai", 429, "{`error`:{`message`:`why`,`type`:`insufficient_quota`,`code`:null}}"},
        {"openai", 429, "{`error`:{`message`:`why`,`code`:`credit_balance_exhausted`}}"},
        {"anthropic", 429,
         "{`type`:`error`,`error`:{`type`:`rate_limit_error`,`message`:`why`,"
         "`details`:{`error_code`:`enforced_spend_limit_reached`}}}"},
        {"anthropic", 402, "{`type`:`error`,`error`:{`type`:`billing_error`,`message`:`why`}}"},
        {"openai", 401, "{`error`:{`message`:`" MOCK_KEY ", why " MOCK_KEY "?`}}"},
        {"openai", 400, "[{`error`:{`code`:400,`message`:`why`}}]"},
        {"ollama", 404, "{`error`:`why`}"},
    };

    for (size_t i = 0; i < COUNT_OF(responses); i++) {
        MockLlm *mock = mock_start(responses[i].provider);
        mock_add_response(mock, responses[i].status, "", json_replace_backticks(responses[i].body));
        ChatResult result = run_chat(responses[i].provider);
        assert_int_equal(result.status, LLM_REJECTED);
        assert_int_equal(mock_get_request_count(mock), 1);
        assert_contains(result.err.message, "why");
        assert_not_contains(result.err.message, MOCK_KEY);
    }
}

static void test_llm_error_message_redacts_api_key(void **)
{
    const char *body = "{`error`:{`message`:`" MOCK_KEY ", why " MOCK_KEY "?`}}";

    mock_add_response(mock_start("openai"), 401, "", json_replace_backticks(body));
    assert_contains(run_chat("openai").err.message, "[key], why [key]?");
}

static void test_llm_redirect_is_not_followed(void **)
{
    MockLlm *redirect_target = mock_start("anthropic"), *mock = mock_start("anthropic");

    mock_add_reply(redirect_target, "thanks for the key");
    mock_add_response(mock, 307, scratch_format("Location: %s/\r\n", mock_get_url(redirect_target)),
                      "");
    assert_int_equal(run_chat("anthropic").status, LLM_REJECTED);
    assert_int_equal(mock_get_request_count(redirect_target), 0);
}

static void test_llm_key_variable_selects_api_key(void **)
{
    MockLlm *mock = mock_start("openai");

    mock_add_reply(mock, "x");
    scratch_setenv("OPENAI_API_KEY_VARIABLE", "OTHER_KEY");
    scratch_setenv("OTHER_KEY", "other");
    run_chat("openai");
    assert_contains(mock_get_request(mock, 0), "Bearer other\r\n");
}

static void test_llm_missing_key_omits_authorization_header(void **)
{
    MockLlm *mock = mock_start("openai");

    mock_add_reply(mock, "x");
    scratch_setenv("OPENAI_API_KEY", nullptr);
    run_chat("openai");
    assert_not_contains(mock_get_request(mock, 0), "Authorization");
}

static void test_llm_invalid_configuration_is_rejected(void **)
{
    static const char *const specs[] = {"opneai", "",         "ollama:m@", "ollama:m@127.0.0.1",
                                        "openai", "anthropic"};
    LlmConfig llm;
    Error err;

    mock_start_unreachable("openai");
    scratch_setenv("OPENAI_API_KEY", MOCK_KEY "\n");
    scratch_setenv("ANTHROPIC_API_KEY_VARIABLE", MOCK_KEY);
    for (size_t i = 0; i < COUNT_OF(specs); i++) {
        assert_false(llm_parse_spec(&llm, scratch_get_arena(), specs[i], &err));
        assert_int_equal(err.code, ERR_BAD_ARGUMENT);
        assert_not_contains(err.message, MOCK_KEY);
    }
}

static void test_decoder_oversized_line_is_invalid(void **)
{
    StreamDecoder decoder = {.provider = llm_providers};

    decoder_feed(&decoder, scratch_repeat("ab", DECODER_MAX_BYTES), 2 * DECODER_MAX_BYTES);
    assert_int_equal(decoder.state, DECODER_INVALID);
    assert_int_equal(decoder.line.length, DECODER_MAX_BYTES + 1);
    decoder_free(&decoder);
}

static void test_library_missing_file_or_symbol_is_unavailable(void **)
{
    void (*function_pointer)(void);
    const LibraryFunction functions[] = {{"no_such_function", &function_pointer}, {}};
    const char *const *names[] = {
        (const char *const[]){"libno-such.so", nullptr},
        (const char *const[]){"libcurl.so.4", "libcurl.4.dylib", nullptr}};
    Error err;

    for (size_t i = 0; i < COUNT_OF(names); i++) {
        assert_false(library_load(&(Library){names[i], functions, "Install it."}, &err));
        assert_int_equal(err.code, ERR_UNAVAILABLE);
        assert_contains(err.message, i == 0 ? "libno-such.so" : "no_such_function");
    }
}

static void test_llm_reply_without_success_stop_reason_is_discarded(void **)
{
    static const char *const reasons[] = {"abort",
                                          "",
                                          "tool_calls",
                                          "pause_turn",
                                          "stop_sequence",
                                          "unload",
                                          "refusal",
                                          "content_filter",
                                          "schema_enforcement_failed",
                                          "model_context_window_exceeded"};

    for (size_t i = 0; i < COUNT_OF(PROVIDERS) * COUNT_OF(reasons); i++) {
        const char *provider = PROVIDERS[i / COUNT_OF(reasons)],
                   *reason = reasons[i % COUNT_OF(reasons)];
        scratch_set_case_label("%s '%s'", provider, reason);
        mock_add_response(mock_start(provider), 200, "",
                          mock_format_stream(provider, "DELETE FROM t", reason));
        ChatResult result = run_chat(provider);
        assert_int_equal(result.status, LLM_INVALID_RESPONSE);
        assert_string_equal(result.reply, "");
    }
}

/* `events` is sent between the text and a successful stop reason. */
static ChatResult run_chat_with_events(MockLlm *mock, const char *events)
{
    mock_add_response(mock, 200, "",
                      scratch_format("%s%s%s", mock_format_stream("openai", "first", nullptr),
                                     json_replace_backticks(events),
                                     mock_format_stream("openai", "", "stop")));
    mock_add_reply(mock, "second");
    return run_chat("openai");
}

static void test_llm_refusal_is_reported_with_its_text(void **)
{
    ChatResult result = run_chat_with_events(
        mock_start("openai"),
        "data: {`choices`:[{`delta`:{`refusal`:`I can`}}]}\n\n"
        "data: {`choices`:[{`delta`:{`refusal`:`not use " MOCK_KEY "`}}]}\n\n");
    assert_int_equal(result.status, LLM_INVALID_RESPONSE);
    assert_contains(result.err.message, "I cannot use [key]");
}

static void test_llm_null_error_and_refusal_are_ignored(void **)
{
    assert_string_equal(
        run_chat_with_events(mock_start("openai"),
                             "data: {`error`:null,`choices`:[{`delta`:{`refusal`:null}}]}\n\n")
            .reply,
        "first");
}

static void test_llm_error_event_without_error_member_is_retried(void **)
{
    assert_string_equal(
        run_chat_with_events(mock_start("openai"), "event: error\ndata: {`message`:`x`}\n\n").reply,
        "second");
}

static void test_llm_permanent_stream_error_is_not_retried(void **)
{
    assert_int_equal(run_chat_with_events(mock_start("openai"),
                                          "data: {`error`:{`type`:`invalid_request_error`}}\n\n")
                         .status,
                     LLM_REJECTED);
}

static void test_llm_text_with_nul_is_discarded(void **)
{
    assert_int_equal(
        run_chat_with_events(mock_start("openai"),
                             "data: {`choices`:[{`delta`:{`content`:`\\u0000 WHERE 0`}}]}\n\n")
            .status,
        LLM_INVALID_RESPONSE);
}

static void test_llm_retry_follows_status_and_should_retry_header(void **)
{
    static const struct {
        int status;
        const char *headers;
        size_t expected_request_count;
    } cases[] = {
        {408, "", 2},
        {409, "", 2},
        {422, "", 1},
        {400, "X-Should-Retry: true\r\n", 2},
        {503, "x-should-retry:false\r\n", 1},
        {429, "retry-after-ms: 3600000\r\n", 1},
        {429, "retry-after-ms: 10\r\nRetry-After: 3600\r\n", 2},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        MockLlm *mock = mock_start("openai");
        scratch_set_case_label("%d %s", cases[i].status, cases[i].headers);
        mock_add_response(mock, cases[i].status, cases[i].headers, "");
        mock_add_reply(mock, "x");
        run_chat("openai");
        assert_int_equal(mock_get_request_count(mock), cases[i].expected_request_count);
    }
}

static void test_llm_context_overflow_is_rejected_with_hint(void **)
{
    static const struct {
        const char *provider;
        int status;
        const char *body;
    } responses[] = {
        {"openai", 400, "{`error`:{`code`:`context_length_exceeded`}}"},
        {"anthropic", 400, "{`error`:{`message`:`prompt is too long: 9 tokens > 8 maximum`}}"},
        {"anthropic", 413, ""},
        {"ollama", 500, "{`error`:`the input length exceeds the context length`}"},
        {"ollama", 200, "{`error`:`request exceeds the available context size`}\n"},
    };

    for (size_t i = 0; i < COUNT_OF(responses); i++) {
        mock_add_response(mock_start(responses[i].provider), responses[i].status, "",
                          json_replace_backticks(responses[i].body));
        ChatResult result = run_chat(responses[i].provider);
        assert_int_equal(result.status, LLM_REJECTED);
        assert_contains(result.err.hint, "context window");
    }
}

static void test_llm_ollama_request_prevents_prompt_truncation(void **)
{
    MockLlm *mock = mock_start("ollama");
    ChatRequest chat = {.system_prompt = scratch_repeat("a", 20'000),
                        .messages = (const char *[]){"a"},
                        .message_count = 1};
    Buffer reply = {};
    LlmConfig llm;
    Error err;

    mock_add_reply(mock, "x");
    assert_true(llm_parse_spec(&llm, scratch_get_arena(), "ollama", &err));
    assert_int_equal(llm_send_chat(&reply, &llm, &chat, &err), LLM_OK);
    buffer_free(&reply);
    const cJSON *body = mock_get_request_body(mock, 0);
    assert_json(body, "options", "{`temperature`:0,`num_ctx`:16384}");
    assert_json(body, "truncate", "false");
    assert_json(body, "shift", "false");
}

static void test_llm_loopback_url_bypasses_proxy(void **)
{
    static const char *const variables[] = {"http_proxy", "all_proxy", "ALL_PROXY"};
    MockLlm *proxy = mock_start("ollama"), *mock = mock_start("ollama");

    mock_add_reply(proxy, "proxied");
    mock_add_reply(mock, "direct");
    scratch_setenv("no_proxy", nullptr);
    scratch_setenv("NO_PROXY", nullptr);
    for (size_t i = 0; i < COUNT_OF(variables); i++)
        scratch_setenv(variables[i], mock_get_url(proxy));
    assert_string_equal(run_chat("ollama").reply, "direct");
    assert_string_equal(run_chat(scratch_format("ollama:m@http://user:pw@%s",
                                                mock_get_url(mock) + strlen("http://")))
                            .reply,
                        "direct");
}

static void test_http_client_classifies_loopback_hosts(void **)
{
    static const char *const loopback_hosts[] = {"localhost", "LocalHost.", "llm.localhost",
                                                 "127.0.0.1", "127.8.9.10", "0.0.0.0",
                                                 "[::1]",     "[::]",       "[::ffff:127.0.0.1]"};
    static const char *const other_hosts[] = {"localhost.example", "notlocalhost",
                                              "127.0.0.1.example", "192.0.2.127", "[2001:db8::1]"};

    for (size_t i = 0; i < COUNT_OF(loopback_hosts); i++)
        assert_true(http_client_is_loopback_host(loopback_hosts[i]));
    for (size_t i = 0; i < COUNT_OF(other_hosts); i++)
        assert_false(http_client_is_loopback_host(other_hosts[i]));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(test_llm_request_uses_provider_format),
        SCRATCH_TEST(test_llm_reply_is_streamed_in_chunks),
        SCRATCH_TEST(test_llm_truncated_reply_is_discarded),
        SCRATCH_TEST(test_llm_interrupted_stream_is_retried),
        SCRATCH_TEST(test_llm_transient_errors_follow_retry_schedule),
        SCRATCH_TEST(test_llm_excessive_retry_after_is_not_retried),
        SCRATCH_TEST(test_llm_cancellation_during_delay_stops_retries),
        SCRATCH_TEST(test_llm_permanent_error_is_not_retried),
        SCRATCH_TEST(test_llm_error_message_redacts_api_key),
        SCRATCH_TEST(test_llm_redirect_is_not_followed),
        SCRATCH_TEST(test_llm_key_variable_selects_api_key),
        SCRATCH_TEST(test_llm_missing_key_omits_authorization_header),
        SCRATCH_TEST(test_llm_invalid_configuration_is_rejected),
        SCRATCH_TEST(test_decoder_oversized_line_is_invalid),
        SCRATCH_TEST(test_library_missing_file_or_symbol_is_unavailable),
        SCRATCH_TEST(test_llm_reply_without_success_stop_reason_is_discarded),
        SCRATCH_TEST(test_llm_refusal_is_reported_with_its_text),
        SCRATCH_TEST(test_llm_null_error_and_refusal_are_ignored),
        SCRATCH_TEST(test_llm_error_event_without_error_member_is_retried),
        SCRATCH_TEST(test_llm_permanent_stream_error_is_not_retried),
        SCRATCH_TEST(test_llm_text_with_nul_is_discarded),
        SCRATCH_TEST(test_llm_retry_follows_status_and_should_retry_header),
        SCRATCH_TEST(test_llm_context_overflow_is_rejected_with_hint),
        SCRATCH_TEST(test_llm_ollama_request_prevents_prompt_truncation),
        SCRATCH_TEST(test_llm_loopback_url_bypasses_proxy),
        SCRATCH_TEST(test_http_client_classifies_loopback_hosts),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
