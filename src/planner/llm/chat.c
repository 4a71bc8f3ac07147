#include "planner/llm/llm.h"

#include "base/platform.h"
#include "http_client.h"
#include "planner/llm/decoder.h"

#include <sodium.h>
#include <string.h>

constexpr int MAX_ATTEMPTS = 4;
constexpr size_t MAX_ERROR_BYTES = 64 << 10;
constexpr double MAX_RETRY_DELAY_SECONDS = 60;
constexpr double INITIAL_RETRY_DELAY_SECONDS = 0.5;
constexpr double CANCEL_POLL_SECONDS = 0.05;

constexpr size_t MIN_CONTEXT_TOKENS = 8192;
constexpr size_t RESERVED_REPLY_TOKENS = 4096;
constexpr size_t ESTIMATED_BYTES_PER_TOKEN = 2;

/* Providers send these with HTTP 429, as for a rate limit, but a retry cannot succeed. */
static const char *const QUOTA_ERROR_CODES[] = {
    "\"insufficient_quota\"",
    "\"credit_balance_exhausted\"",
    "\"organization_spend_limit_exceeded\"",
    "\"project_spend_limit_exceeded\"",
    "\"organization_usage_limit_exceeded\"",
    "\"enforced_spend_limit_reached\"",
    "\"billing_error\"",
    nullptr,
};

/* Only OpenAI has an error code for a prompt that exceeds the context window. */
static const char *const CONTEXT_ERROR_FRAGMENTS[] = {
    "\"context_length_exceeded\"",        "prompt is too long",     "exceeds the context length",
    "exceeds the available context size", "maximum context length", nullptr,
};

/* An error within a stream has no HTTP status, so its type identifies a client error. */
static const char *const CLIENT_ERROR_TYPES[] = {
    "\"invalid_request_error\"",
    "\"authentication_error\"",
    "\"permission_error\"",
    "\"not_found_error\"",
    nullptr,
};

typedef struct {
    const LlmConfig *llm;
    const ChatRequest *chat;
    HttpClientResponse response;
    StreamDecoder decoder; /* Its `error` also receives the body of an HTTP error response. */
} ChatAttempt;

static void write_message(Buffer *out, const char *role, const char *content)
{
    json_open_object(out, nullptr);
    json_write_string(out, "role", role);
    json_write_string(out, "content", content);
    json_close_object(out);
}

/* Returns a power of two, because Ollama reloads the model whenever `num_ctx` changes. */
static size_t estimate_context_tokens(const ChatRequest *chat)
{
    size_t byte_count = strlen(chat->system_prompt), token_count = MIN_CONTEXT_TOKENS;

    for (size_t i = 0; i < chat->message_count; i++)
        byte_count += strlen(chat->messages[i]);
    while (token_count < byte_count / ESTIMATED_BYTES_PER_TOKEN + RESERVED_REPLY_TOKENS)
        token_count *= 2;
    return token_count;
}

static void write_request(Buffer *out, const LlmConfig *llm, const ChatRequest *chat)
{
    const LlmProvider *provider = llm->provider;

    json_open_object(out, nullptr);
    json_write_string(out, "model", llm->model);
    json_write_raw(out, nullptr, provider->request_members, strlen(provider->request_members));
    if (provider->has_context_option) {
        json_open_object(out, "options");
        json_write_integer(out, "temperature", 0);
        json_write_integer(out, "num_ctx", (int64_t)estimate_context_tokens(chat));
        json_close_object(out);
    }
    if (provider->has_system_member)
        json_write_string(out, "system", chat->system_prompt);
    json_open_array(out, "messages");
    if (!provider->has_system_member)
        write_message(out, "system", chat->system_prompt);
    for (size_t i = 0; i < chat->message_count; i++)
        write_message(out, i % 2 ? "assistant" : "user", chat->messages[i]);
    json_close_array(out);
    json_close_object(out);
}

static void emit_new_text(ChatAttempt *attempt, size_t offset)
{
    Buffer *text = &attempt->decoder.text;
    if (attempt->chat->on_text && text->length > offset)
        attempt->chat->on_text(attempt->chat->context, buffer_get_string(text) + offset);
}

static bool on_response_body(void *context, long status, const char *bytes, size_t length)
{
    ChatAttempt *attempt = context;
    StreamDecoder *decoder = &attempt->decoder;
    size_t previous_length = decoder->text.length;

    if (status != 200) {
        buffer_append(&decoder->error, bytes, length);
        return decoder->error.length < MAX_ERROR_BYTES;
    }
    decoder_feed(decoder, bytes, length);
    emit_new_text(attempt, previous_length);
    return decoder->state == DECODER_READING;
}

static bool is_cancelled(void *context)
{
    const ChatRequest *chat = ((const ChatAttempt *)context)->chat;
    return chat->is_cancelled && chat->is_cancelled(chat->context);
}

static bool post_request(ChatAttempt *attempt, const Buffer *body, Error *err)
{
    const LlmConfig *llm = attempt->llm;
    Buffer key_header = {};
    const char *headers[5] = {"Content-Type: application/json", "Expect:"};
    size_t header_count = 2;

    if (llm->api_key) {
        buffer_format(&key_header, "%s%s", llm->provider->key_header, llm->api_key);
        headers[header_count++] = buffer_get_string(&key_header);
    }
    headers[header_count] = llm->provider->extra_header;
    bool ok = http_client_post(
        &attempt->response,
        &(HttpClientRequest){llm->url, headers, body, on_response_body, is_cancelled, attempt},
        err);
    buffer_free(&key_header);
    return ok;
}

static void append_redacted(Buffer *out, const char *message, const char *api_key)
{
    for (const char *found; api_key && (found = strstr(message, api_key));
         message = found + strlen(api_key))
        buffer_format(out, "%.*s[key]", (int)(found - message), message);
    buffer_append_string(out, message);
}

/* Appends the provider's error message, with `api_key` redacted. Gemini wraps its error object in
 * an array. */
static void append_provider_message(Buffer *out, const Buffer *error_body, const char *api_key)
{
    cJSON *body = nullptr;

    if (error_body->length > 0)
        (void)json_parse(&body, error_body->data, error_body->length, &(Error){});
    const cJSON *error = json_get_member(body && cJSON_IsArray(body) ? body->child : body, "error");
    const char *message =
        cJSON_IsString(error) ? cJSON_GetStringValue(error) : json_get_string(error, "message");
    if (message) {
        buffer_append_string(out, ": ");
        append_redacted(out, message, api_key);
    }
    cJSON_Delete(body);
}

static bool error_body_contains(ChatAttempt *attempt, const char *const *fragments)
{
    for (; *fragments; fragments++)
        if (strstr(buffer_get_string(&attempt->decoder.error), *fragments))
            return true;
    return false;
}

/* Returns nullptr if the error is transient, by the rules of OpenAI's and Anthropic's SDKs. */
static const char *get_permanent_error_hint(ChatAttempt *attempt)
{
    long status = attempt->response.status;

    if (status == 402 || error_body_contains(attempt, QUOTA_ERROR_CODES))
        return "The quota is exhausted: see the provider's billing page.";
    if (status == 413 || error_body_contains(attempt, CONTEXT_ERROR_FRAGMENTS))
        return "The schema and request exceed the model's context window: use a model with a "
               "larger one.";
    if (status / 100 == 3)
        return "Redirects are not followed: correct the base URL.";
    bool is_transient = status == 200
                            ? !error_body_contains(attempt, CLIENT_ERROR_TYPES)
                            : status == 408 || status == 409 || status == 429 || status >= 500 ||
                                  attempt->response.retry_directive == RETRY_REQUESTED;
    return is_transient ? nullptr : "Check the API key, the model name and the base URL.";
}

/* Handles an HTTP error status, or an error within a stream whose status was 200. */
static LlmStatus classify_error(ChatAttempt *attempt, Error *err)
{
    long status = attempt->response.status;
    const char *permanent_hint = get_permanent_error_hint(attempt);
    Buffer message = {};

    if (status == 200)
        buffer_append_string(&message, "the response stream was interrupted");
    else
        buffer_format(&message, "HTTP %ld", status);
    append_provider_message(&message, &attempt->decoder.error, attempt->llm->api_key);
    error_set(err, ERR_UNAVAILABLE, permanent_hint ? permanent_hint : "Try again later.", "%s",
              buffer_get_string(&message));
    buffer_free(&message);
    return permanent_hint ? LLM_REJECTED : LLM_BUSY;
}

static LlmStatus run_attempt(ChatAttempt *attempt, const Buffer *body, Error *err)
{
    StreamDecoder *decoder = &attempt->decoder;
    bool is_transfer_complete = post_request(attempt, body, err);
    size_t previous_length = decoder->text.length;

    if (is_cancelled(attempt)) {
        error_set(err, ERR_UNAVAILABLE, "Repeat the request.", "the request was cancelled");
        return LLM_INVALID_RESPONSE;
    }
    if (attempt->response.status == 0)
        return LLM_UNREACHABLE;
    if (is_transfer_complete)
        decoder_finish(decoder);
    emit_new_text(attempt, previous_length);
    if (decoder->state == DECODER_COMPLETE)
        return LLM_OK;
    if (decoder->state != DECODER_INVALID)
        return classify_error(attempt, err);
    Buffer message = {};
    append_redacted(&message, buffer_get_string(&decoder->error), attempt->llm->api_key);
    error_set(err, ERR_UNAVAILABLE, "Simplify the request, or use another model.", "%s",
              buffer_get_string(&message));
    buffer_free(&message);
    return LLM_INVALID_RESPONSE;
}

/* Uses exponential backoff with up to 25% jitter. Returns false if the delay is too long or the
 * request is cancelled. */
static bool wait_before_retry(ChatAttempt *attempt, int attempt_count, Error *err)
{
    const ChatRequest *chat = attempt->chat;
    double backoff = INITIAL_RETRY_DELAY_SECONDS * (1 << (attempt_count - 1)) *
                     (1 + randombytes_uniform(250) / 1e3);
    double delay_seconds = MAX_OF(attempt->response.retry_after_seconds, backoff);

    if (delay_seconds > MAX_RETRY_DELAY_SECONDS)
        return error_set_hint(err, "The provider requires a delay of %.0f seconds before a retry.",
                              delay_seconds);
    if (chat->on_retry)
        chat->on_retry(chat->context, err->message, delay_seconds);
    for (double deadline = platform_get_monotonic_seconds() + delay_seconds;
         platform_get_monotonic_seconds() < deadline;) {
        if (is_cancelled(attempt))
            return false;
        platform_sleep(CANCEL_POLL_SECONDS);
    }
    return true;
}

LlmStatus llm_send_chat(Buffer *reply, const LlmConfig *llm, const ChatRequest *chat, Error *err)
{
    Buffer body = {};
    LlmStatus status;
    bool should_retry;
    int attempt_count = 0;

    write_request(&body, llm, chat);
    do {
        ChatAttempt attempt = {.llm = llm, .chat = chat, .decoder.provider = llm->provider};
        status = run_attempt(&attempt, &body, err);
        if (status == LLM_OK)
            buffer_append_string(reply, buffer_get_string(&attempt.decoder.text));
        else
            error_add_context(err, "%s", llm->label);
        decoder_free(&attempt.decoder);
        should_retry = status == LLM_BUSY && attempt.response.retry_directive != RETRY_FORBIDDEN &&
                       ++attempt_count < MAX_ATTEMPTS &&
                       wait_before_retry(&attempt, attempt_count, err);
    } while (should_retry);
    buffer_free(&body);
    return status;
}
