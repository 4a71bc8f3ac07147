/* The pipeline has no approval policy. The confirm stage calls execute: a call that needs approval
 * writes nothing, and its result says whether to prompt the user. */
#include "planner/pipeline.h"

#include "base/string_utils.h"
#include "llm/prompt.h"
#include "llm/reply.h"
#include "planner/offline.h"
#include "json/reader.h"

#include <string.h>

constexpr size_t MAX_PLAN_ATTEMPTS = 3;
constexpr size_t MAX_REQUEST_BYTES = 1 << 20;
constexpr size_t MAX_MESSAGE_BYTES = 500;

typedef struct {
    const AskOptions *options;
    Arena arena;
    ToolClient client;
    const LlmConfig *llm; /* Reset to nullptr by a fallback to the offline planner. */
    bool is_on_server;    /* Rules out the offline planner, which generates SQLite's dialect. */
    SchemaModel *schema;
    const char *system_prompt;
    const char *messages[2 * MAX_PLAN_ATTEMPTS];
    size_t message_count;

    AskStage stage;
    Plan plan;
    bool is_read_only;
    JsonSpan dry_run_reply;
    JsonSpan reply;    /* The tool reply of the current stage. */
    CallResult result; /* The result of the last tool call. */
    Buffer arguments;  /* The JSON members of the next tool call. */
} AskPipeline;

static void emit_event(const AskPipeline *pipeline, AskEvent event)
{
    event.stage = pipeline->stage;
    pipeline->options->on_event(pipeline->options->context, &event);
}

static void begin_stage(AskPipeline *pipeline, AskStage stage)
{
    pipeline->stage = stage;
    pipeline->reply = (JsonSpan){};
}

static bool complete_stage(const AskPipeline *pipeline, const char *text)
{
    emit_event(pipeline, (AskEvent){.status = EVENT_DONE, .text = text, .result = pipeline->reply});
    return true;
}

static void skip_stage(AskPipeline *pipeline, AskStage stage, const char *reason)
{
    begin_stage(pipeline, stage);
    emit_event(pipeline, (AskEvent){.status = EVENT_SKIPPED, .text = reason});
}

static void emit_note(const AskPipeline *pipeline, const char *text)
{
    emit_event(pipeline, (AskEvent){.status = EVENT_NOTE, .text = text});
}

static bool fail_stage(const AskPipeline *pipeline, const Error *err)
{
    emit_event(pipeline, (AskEvent){.status = EVENT_FAILED,
                                    .text = err->message,
                                    .result = pipeline->reply,
                                    .error = err});
    return false;
}

static bool call_tool(AskPipeline *pipeline, const char *tool, Error *err)
{
    pipeline->result =
        tool_client_call_with_result(&pipeline->reply, &pipeline->arena, &pipeline->client, tool,
                                     buffer_get_string(&pipeline->arguments));
    pipeline->arguments.length = 0;
    if (pipeline->result.error.code != ERR_NONE)
        *err = pipeline->result.error;
    return pipeline->result.error.code == ERR_NONE;
}

static void select_planner(AskPipeline *pipeline, const LlmConfig *llm)
{
    pipeline->llm = llm;
    pipeline->client.call.is_user_initiated = !llm;
    pipeline->client.call.client =
        llm ? arena_format(&pipeline->arena, "ask (%s)", llm->label) : "ask";
}

static bool run_understand_stage(AskPipeline *pipeline, Error *err)
{
    const char *request = pipeline->options->request;
    size_t length = strlen(request);

    begin_stage(pipeline, STAGE_UNDERSTAND);
    if (length > MAX_REQUEST_BYTES)
        return error_set(err, ERR_LIMIT_EXCEEDED, "Pass a long script to execute instead.",
                         "the request of %zu bytes exceeds the limit of %zu bytes", length,
                         MAX_REQUEST_BYTES);
    if (length == strspn(request, " \t\r\n") || !utf8_is_valid(request, length))
        return error_set(err, ERR_BAD_ARGUMENT, "Try: list the tables.",
                         "the request is empty or not valid UTF-8");
    pipeline->messages[pipeline->message_count++] = request;
    return complete_stage(
        pipeline, pipeline->llm ? arena_format(&pipeline->arena, "for %s", pipeline->llm->label)
                                : "for the offline planner");
}

/* A request that is SQL runs unchanged, without a model. The schema is needed to distinguish it
 * from English that parses as SQL. */
static bool bypass_llm_for_sql(AskPipeline *pipeline, Error *err)
{
    const char *request = pipeline->options->request;

    if (!pipeline->llm || !request_is_sql(nullptr, &pipeline->arena, request))
        return true;
    if (!pipeline->is_on_server &&
        !schema_model_load(&pipeline->schema, &pipeline->arena, &pipeline->client, err))
        return false;
    if (request_is_sql(pipeline->schema, &pipeline->arena, request))
        select_planner(pipeline, nullptr);
    return true;
}

static bool run_inspect_stage(AskPipeline *pipeline, Error *err)
{
    bool includes_rows = pipeline->options->sends_rows;

    begin_stage(pipeline, STAGE_INSPECT);
    pipeline->is_on_server = tool_client_uses_server(&pipeline->arena, &pipeline->client);
    if (!bypass_llm_for_sql(pipeline, err))
        return false;
    if (!pipeline->llm && pipeline->is_on_server) {
        skip_stage(pipeline, STAGE_INSPECT,
                   "a server takes SQL, or plain language through a model");
        return true;
    }
    if (!pipeline->llm)
        return (pipeline->schema ||
                schema_model_load(&pipeline->schema, &pipeline->arena, &pipeline->client, err)) &&
               complete_stage(pipeline, "read the schema");
    return prompt_build_system(&pipeline->system_prompt, &pipeline->arena, &pipeline->client,
                               includes_rows, err) &&
           complete_stage(pipeline, includes_rows
                                        ? "the model gets the schema and a few rows of each table"
                                        : "the model gets the schema, and no rows");
}

static void on_llm_text(void *pipeline, const char *chunk)
{
    emit_event(pipeline, (AskEvent){.status = EVENT_DRAFT, .text = chunk});
}

static void on_llm_retry(void *context, const char *cause, double delay_seconds)
{
    AskPipeline *pipeline = context;
    emit_note(pipeline,
              arena_format(&pipeline->arena, "%s; trying again in %.1f s", cause, delay_seconds));
}

static bool is_cancelled(void *context)
{
    const AskOptions *options = ((const AskPipeline *)context)->options;
    return options->is_cancelled && options->is_cancelled(options->context);
}

static bool plan_offline(AskPipeline *pipeline, Error *err)
{
    return offline_plan_request(&pipeline->plan, &pipeline->arena, pipeline->schema,
                                pipeline->options->request, err);
}

static bool fall_back_to_offline(AskPipeline *pipeline, Error *err)
{
    emit_note(pipeline, arena_format(&pipeline->arena, "%s; falling back to the offline planner",
                                     err->message));
    select_planner(pipeline, nullptr);
    return schema_model_load(&pipeline->schema, &pipeline->arena, &pipeline->client, err) &&
           plan_offline(pipeline, err);
}

static bool plan_with_llm(AskPipeline *pipeline, Error *err)
{
    ChatRequest chat = {.system_prompt = pipeline->system_prompt,
                        .messages = pipeline->messages,
                        .message_count = pipeline->message_count,
                        .on_text = on_llm_text,
                        .on_retry = on_llm_retry,
                        .is_cancelled = is_cancelled,
                        .context = pipeline};
    Buffer reply_buffer = {};
    LlmStatus status = llm_send_chat(&reply_buffer, pipeline->llm, &chat, err);
    const char *reply = arena_move_buffer(&pipeline->arena, &reply_buffer);
    if ((status == LLM_UNREACHABLE || status == LLM_BUSY) && !pipeline->is_on_server &&
        !is_cancelled(pipeline))
        return fall_back_to_offline(pipeline, err);
    if (status != LLM_OK)
        return false;
    pipeline->messages[pipeline->message_count++] = reply[0] ? reply : "(nothing)";
    return reply_parse_plan(&pipeline->plan, &pipeline->arena, reply, err);
}

static bool run_plan_stage(AskPipeline *pipeline, Error *err)
{
    begin_stage(pipeline, STAGE_PLAN);
    if (pipeline->is_on_server && !pipeline->llm)
        pipeline->plan = (Plan){.sql = pipeline->options->request};
    else if (!(pipeline->llm ? plan_with_llm(pipeline, err) : plan_offline(pipeline, err)))
        return false;
    pipeline->is_read_only =
        pipeline->is_on_server || plan_is_read_only(&pipeline->plan, &pipeline->arena);
    const char *kind = pipeline->is_read_only ? "a question" : "a change";
    emit_event(pipeline, (AskEvent){.status = EVENT_DONE, .text = kind, .plan = &pipeline->plan});
    return true;
}

static bool run_safety_check_stage(AskPipeline *pipeline, Error *err)
{
    begin_stage(pipeline, STAGE_SAFETY_CHECK);
    json_write_string(&pipeline->arguments, "sql", pipeline->plan.sql);
    pipeline->client.call.is_probe = pipeline->is_read_only;
    bool ok = call_tool(pipeline, "dry_run", err);
    pipeline->client.call.is_probe = false;
    if (!ok) {
        /* dry_run is blocked on a database with hidden columns. Skipping it is safe because the
         * query tool cannot write. */
        bool should_continue = pipeline->is_read_only && err->code == ERR_SQL_BLOCKED;
        if (should_continue)
            skip_stage(pipeline, STAGE_SAFETY_CHECK, "left to the query");
        return should_continue;
    }
    pipeline->dry_run_reply = pipeline->reply;
    if (!json_span_is_member_true(pipeline->dry_run_reply, "blocked"))
        return complete_stage(
            pipeline,
            arena_format(&pipeline->arena, "risk: %s%s",
                         json_span_decode_member(&pipeline->arena, pipeline->dry_run_reply, "risk"),
                         json_span_is_member_true(pipeline->dry_run_reply, "destructive")
                             ? ", destructive"
                             : ""));
    JsonSpan reason =
        json_span_get_first_element(json_span_get_member(pipeline->dry_run_reply, "reasons"));
    return error_set(err, ERR_SQL_BLOCKED, "Nothing was run.", "%s",
                     reason.length ? json_span_decode_string(&(size_t){}, &pipeline->arena, reason)
                                   : "");
}

static bool run_query(AskPipeline *pipeline, Error *err)
{
    static const char reason[] = "it only reads";

    skip_stage(pipeline, STAGE_PREVIEW, reason);
    skip_stage(pipeline, STAGE_CONFIRM, reason);
    begin_stage(pipeline, STAGE_EXECUTE);
    json_write_string(&pipeline->arguments, "sql", pipeline->plan.sql);
    json_write_integer(&pipeline->arguments, "limit", pipeline->options->row_limit);
    if (!call_tool(pipeline, "query", err))
        return false;
    long long row_count = json_span_get_integer(pipeline->reply, "rowCount");
    return complete_stage(pipeline,
                          arena_format(&pipeline->arena, "%s%lld row%s",
                                       json_span_is_member_true(pipeline->reply, "truncated")
                                           ? "only the first "
                                           : "",
                                       row_count, row_count == 1 ? "" : "s"));
}

static bool run_preview_stage(AskPipeline *pipeline, Error *err)
{
    begin_stage(pipeline, STAGE_PREVIEW);
    plan_write_members(&pipeline->arguments, &pipeline->plan);
    if (!call_tool(pipeline, "preview", err))
        return false;
    FOR_EACH_ELEMENT (check, json_span_get_member(pipeline->reply, "checks"))
        if (!json_span_is_member_true(check, "passed"))
            return error_set(err, ERR_CHECK_FAILED, "Nothing was changed.",
                             "this check did not pass: %s",
                             json_span_decode_member(&pipeline->arena, check, "sql"));
    return complete_stage(pipeline, "tried in a sandbox");
}

/* Runs the stages that write nothing, and can therefore be retried. */
static bool plan_and_preview(AskPipeline *pipeline, Error *err)
{
    pipeline->dry_run_reply = (JsonSpan){};
    return run_plan_stage(pipeline, err) && run_safety_check_stage(pipeline, err) &&
           (pipeline->is_read_only ? run_query(pipeline, err) : run_preview_stage(pipeline, err));
}

static bool can_retry_plan(const AskPipeline *pipeline, ErrorCode code)
{
    return pipeline->llm && pipeline->message_count < COUNT_OF(pipeline->messages) &&
           (code == ERR_SQL_PARSE_ERROR || code == ERR_QUERY_ERROR || code == ERR_SQL_BLOCKED ||
            code == ERR_CHECK_FAILED ||
            (code == ERR_BAD_ARGUMENT && pipeline->stage != STAGE_PLAN));
}

/* An error message may contain row values. It is sent to the model only if `sends_rows` is set, if
 * no row has been read yet, or for a failed check, whose message has only the check's SQL. */
static const char *build_retry_message(AskPipeline *pipeline, const Error *failure)
{
    bool can_include_message =
        pipeline->options->sends_rows || pipeline->stage <= STAGE_SAFETY_CHECK ||
        (failure->code == ERR_CHECK_FAILED && pipeline->result.error.code == ERR_NONE);
    JsonSpan warnings = json_span_get_member(pipeline->dry_run_reply, "warnings");

    return arena_format(
        &pipeline->arena, "That failed, and nothing was changed: %s\n%.*s\nTry again.",
        can_include_message ? failure->message : prompt_redact_error(&pipeline->arena, failure),
        (int)warnings.length, warnings.length ? warnings.text : "");
}

static bool plan_with_retries(AskPipeline *pipeline, Error *err)
{
    while (!plan_and_preview(pipeline, err)) {
        if (!can_retry_plan(pipeline, err->code))
            return false;
        fail_stage(pipeline, err);
        const char *retry_message = build_retry_message(pipeline, err);
        pipeline->messages[pipeline->message_count++] = retry_message;
        begin_stage(pipeline, STAGE_PLAN);
        emit_note(pipeline,
                  arena_format(&pipeline->arena, "%s; asking the model again", err->message));
    }
    return true;
}

static bool call_execute(AskPipeline *pipeline, const char *preview_id, Error *err)
{
    plan_write_members(&pipeline->arguments, &pipeline->plan);
    json_write_string(&pipeline->arguments, "previewId", preview_id);
    json_write_bool(&pipeline->arguments, "confirmDestructive",
                    pipeline->options->confirms_destructive);
    json_write_string_n(&pipeline->arguments, "message", pipeline->options->request,
                        utf8_get_prefix_length(pipeline->options->request,
                                               strlen(pipeline->options->request),
                                               MAX_MESSAGE_BYTES));
    return call_tool(pipeline, "execute", err);
}

static bool confirm_and_execute(AskPipeline *pipeline, Error *err)
{
    const AskOptions *options = pipeline->options;
    const char *preview_id =
        arena_copy_string(&pipeline->arena, pipeline->result.preview_id.string);
    bool ok = call_execute(pipeline, preview_id, err);
    JsonSpan first_reply = pipeline->reply;

    if (ok || err->code != ERR_CONFIRMATION_REQUIRED) {
        skip_stage(pipeline, STAGE_CONFIRM,
                   options->confirms_destructive ? "given beforehand" : "not needed");
        pipeline->stage = STAGE_EXECUTE;
        pipeline->reply = first_reply;
        return ok;
    }
    pipeline->stage = STAGE_CONFIRM;
    if (!options->prompt_for_approval)
        return false;
    begin_stage(pipeline, STAGE_CONFIRM);
    if (!pipeline->result.requires_prompt ||
        !options->prompt_for_approval(options->context, &pipeline->result, first_reply))
        return error_set(err, ERR_CONFIRMATION_REQUIRED, "", "not approved; nothing was changed");
    complete_stage(pipeline, "approved");
    begin_stage(pipeline, STAGE_EXECUTE);
    pipeline->client.call.approved_preview_id = preview_id;
    return call_execute(pipeline, preview_id, err);
}

/* The verify stage only reports: execute runs the checks in its transaction, and rolls back if one
 * fails. */
static bool run_write_stages(AskPipeline *pipeline, Error *err)
{
    size_t check_count = pipeline->plan.verify_count;

    if (!confirm_and_execute(pipeline, err))
        return false;
    const char *operation_id =
        json_span_decode_member(&pipeline->arena, pipeline->reply, "operationId");
    complete_stage(pipeline, arena_format(&pipeline->arena, "committed as %s", operation_id));
    if (check_count == 0) {
        skip_stage(pipeline, STAGE_VERIFY, "the plan has no checks");
        return true;
    }
    begin_stage(pipeline, STAGE_VERIFY);
    return complete_stage(pipeline,
                          arena_format(&pipeline->arena, "%zu check%s passed before the commit",
                                       check_count, check_count == 1 ? "" : "s"));
}

bool ask_run_pipeline(const AskOptions *options, Error *err)
{
    AskPipeline pipeline = {.options = options, .client = *options->client};

    pipeline.client.call.can_prompt = options->prompt_for_approval != nullptr;
    select_planner(&pipeline, options->llm);
    bool ok = run_understand_stage(&pipeline, err) && run_inspect_stage(&pipeline, err) &&
              plan_with_retries(&pipeline, err) &&
              (pipeline.is_read_only || run_write_stages(&pipeline, err));
    if (!ok)
        fail_stage(&pipeline, err);
    else if (pipeline.is_read_only)
        skip_stage(&pipeline, STAGE_VERIFY, "nothing was changed");
    begin_stage(&pipeline, STAGE_COMPLETE);
    ok = ok ? complete_stage(&pipeline, pipeline.is_read_only ? "answered" : "done")
            : fail_stage(&pipeline, err);
    buffer_free(&pipeline.arguments);
    arena_free(&pipeline.arena);
    return ok;
}
