/* llm.h: sends a chat request to a language model and streams its reply.
 *
 * Invariant: the API key is sent only to the base URL. It never appears in an error, and redirects
 * are not followed. Threads: requests may run concurrently. Checked by: tests/test_llm.c. */
#ifndef PLANNER_LLM_LLM_H
#define PLANNER_LLM_LLM_H

#include "base/buffer.h"
#include "base/memory.h"

typedef struct {
    const struct LlmProvider *provider;
    const char *label; /* PROVIDER:MODEL */
    const char *model;
    const char *url;
    const char *api_key; /* May be nullptr. */
} LlmConfig;

/* Parses `spec`, which is PROVIDER[:MODEL][@URL], and reads the API key and any omitted part from
 * the environment. Makes no connection. Strings are allocated in `arena`. Fails with
 * ERR_BAD_ARGUMENT for an unknown provider, an invalid URL, or a missing or invalid key. */
[[nodiscard]] bool llm_parse_spec(LlmConfig *out, Arena *arena, const char *spec, Error *err);

/* Calls llm_parse_spec() on LLM_PROVIDER. Zeroes *out if that is unset, empty or "heuristic". */
[[nodiscard]] bool llm_load_from_environment(LlmConfig *out, Arena *arena, Error *err);

typedef struct {
    const char *system_prompt;
    /* Alternating user and assistant messages. The first and the last are the user's. */
    const char **messages;
    size_t message_count;

    /* Each callback may be nullptr. After `on_retry`, the text restarts from the beginning. */
    void (*on_text)(void *context, const char *chunk);
    void (*on_retry)(void *context, const char *cause, double delay_seconds);
    bool (*is_cancelled)(void *context); /* Returning true aborts the request. */
    void *context;
} ChatRequest;

typedef enum {
    LLM_OK,
    LLM_UNREACHABLE,
    LLM_BUSY,             /* Still overloaded, rate-limited or interrupted after retries. */
    LLM_REJECTED,         /* Permanent: a wrong key, model or URL, or a quota or context limit. */
    LLM_INVALID_RESPONSE, /* The reply is incomplete, malformed or a refusal, or was cancelled. */
} LlmStatus;

/* Appends the complete reply to `reply` and returns LLM_OK. Any other status leaves `reply`
 * unchanged and sets `err` to ERR_UNAVAILABLE. */
[[nodiscard]] LlmStatus llm_send_chat(Buffer *reply, const LlmConfig *llm, const ChatRequest *chat,
                                      Error *err);

#endif
