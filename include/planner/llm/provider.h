/* provider.h: the table of differences between the HTTP APIs of model providers. */
#ifndef PLANNER_LLM_PROVIDER_H
#define PLANNER_LLM_PROVIDER_H

typedef struct LlmProvider {
    const char *name;
    /* Precedes _BASE_URL, _MODEL, _API_KEY and _API_KEY_VARIABLE in environment variable names. */
    const char *variable_prefix;
    const char *default_url;
    const char *default_model;
    bool requires_key; /* Applies only to `default_url`. */

    const char *endpoint;
    const char *key_header;      /* The API key is appended to it. */
    const char *extra_header;    /* May be nullptr. */
    const char *request_members; /* JSON members to send besides `model` and `messages`. */
    bool has_context_option;     /* The request must set `options.num_ctx`, the context window. */
    bool has_system_member;      /* If false, the system prompt is the first message. */

    bool uses_server_sent_events; /* If false, the response is JSON Lines. */
    /* Paths into a response object: keys and array indexes, separated by dots. */
    const char *text_path;
    const char *refusal_path; /* May be nullptr. */
    const char *stop_reason_path;
    /* The only stop reasons of a complete reply. Unused elements are nullptr. */
    const char *success_reasons[3];
    /* The last object has the member `end_member`, whose JSON value is `end_value`. */
    const char *end_member;
    const char *end_value;
} LlmProvider;

extern const LlmProvider llm_providers[]; /* Terminated by a zeroed entry. */

#endif
