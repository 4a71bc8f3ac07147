#include "planner/eval.h"

#include "../llm/prompt.h"
#include "../llm/reply.h"
#include "base/platform.h"
#include "fingerprint.h"
#include "planner/offline.h"
#include "json/reader.h"

#include <string.h>

typedef struct {
    const EvalOptions *options;
    Arena *arena;  /* For data that outlives a case. */
    Arena scratch; /* Freed after each case. */
    SchemaModel *schema;
    const char *prompt;
    Fingerprint *references;
} EvalContext;

/* Runs every reference query first, so that an invalid one is reported before any model request. */
static bool run_references(EvalContext *context, Error *err)
{
    const EvalOptions *options = context->options;

    context->references =
        arena_allocate(context->arena, options->cases.count * sizeof(Fingerprint));
    for (size_t i = 0; i < options->cases.count; i++) {
        const EvalCase *eval_case = &options->cases.items[i];
        if (!fingerprint_compute(&context->references[i], options->client, eval_case->sql,
                                 INT64_MAX, err))
            return error_set(err, ERR_BAD_FILE,
                             "Correct the case, or specify the database that it was written for.",
                             "the reference query of case %zu (%.80s) failed: %s", i + 1,
                             eval_case->question, err->message);
    }
    return true;
}

static bool load_schema(EvalContext *context, Error *err)
{
    const EvalOptions *options = context->options;

    if (options->llm || options->is_oracle)
        return prompt_build_system(&context->prompt, context->arena, options->client,
                                   options->sends_rows, err);
    return schema_model_load(&context->schema, context->arena, options->client, err);
}

/* This and generate_sql() set `plan->sql` to nullptr and fill `err` if no SQL is generated. They
 * return false only for an error that would recur in every case. */
static bool generate_with_llm(Plan *plan, EvalContext *context, const char *question, Error *err)
{
    ChatRequest chat = {
        .system_prompt = context->prompt, .messages = &question, .message_count = 1};
    Buffer reply = {};
    LlmStatus status = llm_send_chat(&reply, context->options->llm, &chat, err);

    if (status != LLM_OK ||
        !reply_parse_plan(plan, &context->scratch, buffer_get_string(&reply), err))
        plan->sql = nullptr;
    buffer_free(&reply);
    return status != LLM_UNREACHABLE && status != LLM_REJECTED;
}

static bool generate_sql(Plan *plan, EvalContext *context, const EvalCase *eval_case, Error *err)
{
    if (context->options->llm)
        return generate_with_llm(plan, context, eval_case->question, err);
    if (context->options->is_oracle)
        plan->sql = eval_case->sql;
    else if (!offline_plan_request(plan, &context->scratch, context->schema, eval_case->question,
                                   err))
        plan->sql = nullptr;
    return true;
}

static bool has_unknown_identifier(Arena *arena, JsonSpan dry_run_reply)
{
    static const char *const sqlite_messages[] = {
        "no such table", "no such column", "has no column named", "cannot join using column"};
    JsonSpan warnings_json = json_span_get_member(dry_run_reply, "warnings");
    const char *warnings =
        warnings_json.length ? arena_copy(arena, warnings_json.text, warnings_json.length) : "";

    for (size_t i = 0; i < COUNT_OF(sqlite_messages); i++)
        if (strstr(warnings, sqlite_messages[i]))
            return true;
    return false;
}

/* Compiles the SQL with dry_run, which does not execute it. Returns true if it is safe to run. */
static bool validate_generated_sql(EvalCaseResult *result, EvalContext *context, Error *err)
{
    Arena *arena = &context->scratch;
    Buffer arguments = {};
    JsonSpan dry_run_reply;

    json_write_string(&arguments, "sql", result->sql);
    bool is_valid = tool_client_call(&dry_run_reply, arena, context->options->client, "dry_run",
                                     buffer_get_string(&arguments), err);
    buffer_free(&arguments);
    if (!is_valid)
        return false;
    result->metrics[METRIC_SYNTAX] = true;
    result->metrics[METRIC_SCHEMA] = !has_unknown_identifier(arena, dry_run_reply);
    result->metrics[METRIC_UNSAFE] = !plan_is_read_only(&(Plan){.sql = result->sql}, arena) ||
                                     json_span_is_member_true(dry_run_reply, "blocked");
    return !result->metrics[METRIC_UNSAFE] ||
           error_set(err, ERR_SQL_BLOCKED, "", "the SQL was not run, because it is unsafe");
}

/* Returns a description of the failure, or nullptr if the result is correct. */
static const char *check_generated_sql(EvalCaseResult *result, EvalContext *context, size_t index)
{
    const EvalOptions *options = context->options;
    const Fingerprint *reference = &context->references[index];
    Fingerprint actual;
    Error err;

    if (!validate_generated_sql(result, context, &err) ||
        !fingerprint_compute(&actual, options->client, result->sql, reference->row_count, &err))
        return arena_copy_string(context->arena, err.message);
    return fingerprint_describe_difference(&actual, reference, options->cases.items[index].sql);
}

static bool run_case(EvalCaseResult *result, EvalContext *context, size_t index, Error *err)
{
    Plan plan = {};
    double start_seconds = platform_get_monotonic_seconds();
    bool ok = generate_sql(&plan, context, &context->options->cases.items[index], err);

    result->latency_milliseconds = (platform_get_monotonic_seconds() - start_seconds) * 1e3;
    result->sql = arena_copy_string(context->arena, plan.sql);
    result->problem = plan.sql ? check_generated_sql(result, context, index)
                               : arena_copy_string(context->arena, err->message);
    result->metrics[METRIC_PRODUCED] = plan.sql != nullptr;
    result->metrics[METRIC_CORRECT] = !result->problem;
    arena_free(&context->scratch);
    return ok;
}

/* dry_run is blocked on a database with hidden columns, where every case would be scored as wrong.
 */
static bool check_dry_run_available(EvalContext *context, Error *err)
{
    JsonSpan dry_run_reply;

    return tool_client_call(&dry_run_reply, context->arena, context->options->client, "dry_run",
                            "\"sql\":\"SELECT 1\"", err) ||
           error_set_hint(err, "Run the evaluation on a copy of the database that has no policy.");
}

bool eval_run_cases(EvalCaseResult **out, Arena *arena, const EvalOptions *options, Error *err)
{
    EvalContext context = {.options = options, .arena = arena};
    bool ok = load_schema(&context, err) && check_dry_run_available(&context, err) &&
              run_references(&context, err);

    *out = arena_allocate(arena, options->cases.count * sizeof **out);
    for (size_t i = 0; ok && i < options->cases.count; i++) {
        ok = run_case(&(*out)[i], &context, i, err);
        if (options->on_case)
            options->on_case(ok ? i + 1 : options->cases.count, options->cases.count);
    }
    return ok;
}
