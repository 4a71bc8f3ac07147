#include "planner/llm/provider.h"

#include "planner/llm/llm.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

const LlmProvider llm_providers[] = {
    {
        .name = "ollama",
        .variable_prefix = "OLLAMA",
        .default_url = "http://localhost:11434",
        .default_model = "llama3.2",
        .endpoint = "/api/chat",
        .key_header = "Authorization: Bearer ",
        /* By default, Ollama silently drops tokens that exceed the context window. */
        .request_members = "\"stream\":true,\"truncate\":false,\"shift\":false",
        .has_context_option = true,
        .text_path = "message.content",
        .stop_reason_path = "done_reason",
        .success_reasons = {"stop"},
        .end_member = "done",
        .end_value = "true",
    },
    {
        .name = "anthropic",
        .variable_prefix = "ANTHROPIC",
        .default_url = "https://api.anthropic.com",
        .default_model = "claude-opus-5-5",
        .requires_key = true,
        .endpoint = "/v1/messages",
        .key_header = "x-api-key: ",
        .extra_header = "anthropic-version: 2023-06-01",
        .request_members = "\"stream\":true,\"max_tokens\":8192",
        .has_system_member = true,
        .uses_server_sent_events = true,
        .text_path = "delta.text",
        .stop_reason_path = "delta.stop_reason",
        .success_reasons = {"end_turn"},
        .end_member = "type",
        .end_value = "\"message_stop\"",
    },
    {
        .name = "openai",
        .variable_prefix = "OPENAI",
        .default_url = "https://api.openai.com/v1",
        .default_model = "gpt-4.1",
        .requires_key = true,
        .endpoint = "/chat/completions",
        .key_header = "Authorization: Bearer ",
        .request_members = "\"stream\":true",
        .uses_server_sent_events = true,
        .text_path = "choices.0.delta.content",
        .refusal_path = "choices.0.delta.refusal",
        .stop_reason_path = "choices.0.finish_reason",
        /* Some compatible servers report the end-of-sequence token separately. */
        .success_reasons = {"stop", "eos", "eos_token"},
    },
    {},
};

static const char *get_environment_variable(const char *name, const char *fallback)
{
    const char *value = getenv(name);
    return value && value[0] ? value : fallback;
}

static const char *get_provider_variable(Arena *arena, const LlmProvider *provider,
                                         const char *name, const char *fallback)
{
    return get_environment_variable(arena_format(arena, "%s_%s", provider->variable_prefix, name),
                                    fallback);
}

static bool find_provider(const LlmProvider **out, const char *name, Error *err)
{
    for (*out = llm_providers; (*out)->name; (*out)++)
        if (strcmp((*out)->name, name) == 0)
            return true;
    return error_set(err, ERR_BAD_ARGUMENT, "Use heuristic, ollama, anthropic or openai.",
                     "unknown provider '%s'", name);
}

/* The error omits `base_url`, which may contain a password. */
static bool set_url(LlmConfig *llm, Arena *arena, const char *base_url, Error *err)
{
    size_t length = strlen(base_url);

    if (strncmp(base_url, "http://", 7) != 0 && strncmp(base_url, "https://", 8) != 0)
        return error_set(err, ERR_BAD_ARGUMENT, "Start it with http:// or https://.",
                         "the base URL for provider %s is not an HTTP or HTTPS URL",
                         llm->provider->name);
    while (base_url[length - 1] == '/')
        length--;
    llm->url = arena_format(arena, "%.*s%s", (int)length, base_url, llm->provider->endpoint);
    return true;
}

/* The errors omit the value of _API_KEY_VARIABLE, which may have been set to the key by mistake. */
static bool set_key(LlmConfig *llm, Arena *arena, bool is_required, Error *err)
{
    const char *prefix = llm->provider->variable_prefix;
    const char *key_variable =
        get_provider_variable(arena, llm->provider, "API_KEY_VARIABLE", nullptr);

    llm->api_key = key_variable ? get_environment_variable(key_variable, nullptr)
                                : get_provider_variable(arena, llm->provider, "API_KEY", nullptr);
    if (!llm->api_key && (key_variable || is_required))
        return error_set(err, ERR_BAD_ARGUMENT, "Set it, or use the heuristic planner.",
                         key_variable ? "the variable named by %s_API_KEY_VARIABLE is not set"
                                      : "%s_API_KEY is not set",
                         prefix);
    for (const char *character = llm->api_key; character && *character; character++)
        if (!isgraph((unsigned char)*character))
            return error_set(err, ERR_BAD_ARGUMENT, "Copy the key again.",
                             "the API key for provider %s contains whitespace, a control character "
                             "or a non-ASCII character",
                             llm->provider->name);
    return true;
}

bool llm_parse_spec(LlmConfig *out, Arena *arena, const char *spec, Error *err)
{
    size_t name_length = strcspn(spec, ":@");
    const char *model_start = spec + name_length + (spec[name_length] == ':');
    size_t model_length = strcspn(model_start, "@");

    *out = (LlmConfig){};
    if (!find_provider(&out->provider, arena_copy(arena, spec, name_length), err))
        return false;
    const LlmProvider *provider = out->provider;
    const char *base_url =
        model_start[model_length]
            ? model_start + model_length + 1
            : get_provider_variable(arena, provider, "BASE_URL", provider->default_url);
    out->model = model_length
                     ? arena_copy(arena, model_start, model_length)
                     : get_provider_variable(arena, provider, "MODEL", provider->default_model);
    out->label = arena_format(arena, "%s:%s", provider->name, out->model);
    return set_url(out, arena, base_url, err) &&
           set_key(out, arena, provider->requires_key && base_url == provider->default_url, err);
}

bool llm_load_from_environment(LlmConfig *out, Arena *arena, Error *err)
{
    const char *spec = getenv("LLM_PROVIDER");

    *out = (LlmConfig){};
    return !spec || !spec[0] || strcmp(spec, "heuristic") == 0 ||
           llm_parse_spec(out, arena, spec, err);
}
