/* session.c: the steps of a call: find the tool, validate the arguments, resolve the database,
 * decide on approval, run under the policy, write the reply, and audit. */
#include "session_private.h"

#include "approval.h"
#include "approval_attempt.h"
#include "base/deadline.h"
#include "confirmation_binding.h"
#include "dispatch/approval_queue.h"
#include "policy.h"
#include "response.h"
#include "retained_records.h"
#include "json/reader.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    Session *session;
    const Call *call;
    Request request;
    ReplyWriter reply;
    bool is_production;
    bool is_approved_write; /* A human or `confirmDestructive` approved the call. */
    ApprovalAction approval_action;
    ApprovalAttempt attempt;
} DispatchContext;

Session *session_new(const Settings *settings)
{
    Session *session = memory_allocate(sizeof *session);
    session->settings = settings;
    session->workspace.settings = settings;
    return session;
}

void session_free(Session *session)
{
    if (!session)
        return;
    database_cache_free(&session->databases);
    audit_close(&session->audit_log);
    workspace_free(&session->workspace);
    free(session);
}

void session_release_idle(Session *session)
{
    workspace_invalidate_cache(&session->workspace);
    database_cache_release_idle(&session->databases);
}

double session_scrub(Session *session)
{
    return database_cache_scrub(&session->databases);
}

void session_inherit_config(Session *session, JsonSpan config_json,
                            void (*on_change)(JsonSpan config_json))
{
    config_file_inherit(&session->workspace.config_file, session->settings, config_json.text,
                        config_json.length);
    session->on_config_change = on_change;
}

bool session_reload_config(Session *session, Warnings *warnings, Error *err)
{
    const Buffer *source = &session->workspace.config_file.source;
    bool has_changed;
    bool ok = workspace_reload_config(&has_changed, &session->workspace, warnings, err);

    if (has_changed && source->length > 0 && session->on_config_change)
        session->on_config_change((JsonSpan){source->data, source->length});
    return ok;
}

Request session_create_request(Session *session)
{
    return (Request){
        .settings = session->settings, .workspace = &session->workspace, .arena = &session->arena};
}

static const Tool *find_callable_tool(const Call *call, const Settings *settings, Error *err)
{
    const Tool *tool = tool_find(call->tool);

    if (!tool || (tool->is_hidden_from_mcp && !call->is_user_initiated)) {
        error_set(err, ERR_NOT_FOUND, "List the tools for their names.", "no tool is named '%s'",
                  call->tool);
        return nullptr;
    }
    /* Under --read-only a user may still write an output file, whose path they chose. */
    if (tool_is_enabled(tool, settings) ||
        (call->is_user_initiated && !tool_modifies_database(tool)))
        return tool;
    error_set(err, ERR_READ_ONLY, "Only the user can allow writes, by removing --read-only.",
              "%s writes, and this server is read-only", tool->name);
    return nullptr;
}

/* Returns a name that does not depend on the alias that the call used. */
static const char *get_canonical_name(const Location *location)
{
    return location->path ? location->path : location->environment->full_name;
}

static bool run_bound_tool(DispatchContext *context, ConfirmationBinding *binding, Request *req,
                           Error *err)
{
    Buffer *out = context->reply.out;
    size_t start = out->length;

    if (policy_run_tool(out, binding->tool, req, binding->arguments, err))
        return true;
    if (!binding_needs_second_run(binding, req, err->code))
        return false;
    uint64_t first_digest = req->report->impact_digest;
    out->length = start;
    req->details->length = 0;
    *req->report = (ToolReport){.row_count = -1};
    bool ok = policy_run_tool(out, binding->tool, req, binding->arguments, err);
    binding->is_nondeterministic = req->report->impact_digest != first_digest;
    return ok;
}

static bool run_on_location(DispatchContext *context, const Tool *tool, const Arguments *arguments,
                            const Location *location, Error *err)
{
    Session *session = context->session;
    Request req = context->request;
    bool is_confirmed = arguments_get(arguments, tool, "confirmDestructive").boolean;
    ApprovalDecision approval =
        approval_decide(context->call, tool, is_confirmed, session->settings, location);

    session->database_name = arena_copy_string(req.arena, get_canonical_name(location));
    context->is_production = location->policy.is_production;
    context->approval_action = approval.action;
    req.branch = arguments->branch;
    req.is_approved = approval.is_approved;
    context->is_approved_write = approval.is_approved && tool->effect != EFFECT_READS &&
                                 !arguments_get(arguments, tool, "preview").boolean;
    if (context->call->origin != ORIGIN_MCP || approval.action == APPROVAL_ACTION_FAIL)
        req.approver_impact = nullptr;
    database_cache_acquire(&session->databases, &req, location);
    session->databases.effective_settings.confirm_all = approval.applies_to_all_writes;

    ConfirmationBinding binding = {.call = context->call,
                                   .tool = tool,
                                   .arguments = arguments,
                                   .accepts_confirmation = approval.accepts_confirmation};
    binding_load(&binding, &req);

    bool ok = (!context->call->approval_id ||
               approval_attempt_begin(&context->attempt, session->settings->data_dir, context->call,
                                      req.repo, err)) &&
              run_bound_tool(context, &binding, &req, err);
    binding_update(&binding, &req, ok ? ERR_NONE : err->code);
    if (!ok && err->code == ERR_CONFIRMATION_REQUIRED)
        error_set(err, err->code, approval.hint, "%s", err->message);
    if (!ok && context->is_production &&
        (err->code == ERR_CONFIRMATION_REQUIRED || err->code == ERR_IMPACT_CHANGED))
        json_write_bool(req.details, "production", true);
    if (ok && tool->erases_history)
        retained_records_report(&req);
    if (!ok && req.repo)
        repository_explain_error(req.repo, err);
    database_cache_release(&req);
    return ok;
}

static bool run_on_database(DispatchContext *context, const Tool *tool, const Arguments *arguments,
                            Error *err)
{
    Workspace *workspace = &context->session->workspace;
    Location location;
    bool ok = workspace_find_database(&location, workspace, arguments->database, err) &&
              run_on_location(context, tool, arguments, &location, err);

    if (!ok && err->code == ERR_DATABASE_NOT_FOUND && arguments->database)
        workspace_suggest_names(workspace, arguments->database, err);
    return ok;
}

static bool run_tool(DispatchContext *context, Error *err)
{
    ReplyWriter *reply = &context->reply;
    Arguments arguments = {};
    const Tool *tool = find_callable_tool(context->call, context->session->settings, err);
    bool ok = tool && arguments_validate(&arguments, tool, context->call->arguments, err) &&
              (tool->scope == SCOPE_SERVER
                   ? tool->run(reply->out, &context->request, arguments.values, err)
                   : run_on_database(context, tool, &arguments, err));

    arguments_free(&arguments);
    /* Only a read can fail at this point: a committed write must be reported as a success. */
    if (ok && tool->effect == EFFECT_READS && reply_is_too_large(reply))
        return error_set(err, ERR_LIMIT_EXCEEDED,
                         "Request less data, or {agent:have the user }raise --max-bytes.",
                         "the result exceeds the limit of %zu bytes", reply->max_bytes);
    return ok;
}

static void write_approval_id(Buffer *details, const char *id)
{
    json_write_string(details, "approvalId", id);
    json_write_time(details, "expires", platform_get_unix_ms() + APPROVAL_LIFETIME_MS);
}

/* Appends the reply for `err` without the agent's size limit. `agent_reply` may be empty. */
static void write_approver_reply(Buffer *out, const Request *req, Error err, JsonSpan agent_reply)
{
    Buffer object = {}, details = {};
    ReplyWriter writer = reply_open(out, SIZE_MAX);

    json_open_object(&object, nullptr);
    json_write_raw(&object, nullptr, req->details->data, req->details->length);
    json_close_object(&object);
    json_write_raw(&details, nullptr, req->approver_impact->data, req->approver_impact->length);
    json_copy_members(&details, json_span_from_buffer(&object), details.length ? "impact" : "", "");
    json_write_raw(&details, CALL_AGENT_REPLY_KEY, agent_reply.text, agent_reply.length);
    reply_set_error(&writer, &err, &details);
    reply_close(&writer, req->warnings);
    buffer_free(&object);
    buffer_free(&details);
}

/* Replaces the agent's reply, which starts at `reply_offset`, with the approver's. */
static void expand_reply(Buffer *reply, size_t reply_offset, const Request *req, const Error *err)
{
    size_t length = reply->length - reply_offset;
    JsonSpan agent_reply = {arena_copy(req->arena, reply->data + reply_offset, length), length};

    reply->length = reply_offset;
    write_approver_reply(reply, req, *err, agent_reply);
}

/* Stores the untruncated reply for the user, and then replaces the hint with one for the agent. If
 * the call cannot be stored, replaces *err with the cause. */
static void enqueue_pending_approval(const DispatchContext *context, Error *err)
{
    const Request *req = &context->request;
    const char *id;
    Buffer full_reply = {};

    write_approver_reply(&full_reply, req, *err, (JsonSpan){});
    if (approval_queue_add(&id, req->arena, req->settings, context->session->database_name,
                           context->call, err->message, buffer_get_string(&full_reply), err)) {
        write_approval_id(req->details, id);
        error_set_hint(
            err,
            "Nothing was changed: it awaits human approval. Tell the user: \"To apply or "
            "reject this, run `localdb approve %s` in a terminal.\" No call can approve "
            "it, so do not retry; history shows it once applied.",
            id);
    }
    buffer_free(&full_reply);
}

static void update_approval_queue(DispatchContext *context, ErrorCode code, size_t reply_offset)
{
    const Session *session = context->session;
    const Call *call = context->call;

    if (call->approval_id)
        approval_attempt_finish(&context->attempt, session->settings->data_dir, code,
                                buffer_get_string(context->reply.out) + reply_offset);
    if (code == ERR_NONE && context->is_approved_write)
        approval_queue_remove_call(session->settings->data_dir, session->database_name, call);
}

static void finish_call(Session *session, AuditEntry entry)
{
    entry.database = session->database_name;
    audit_record(&session->audit_log, &session->workspace.config_file.config.audit, &entry);
    session->database_name = nullptr;
    arena_free(&session->arena);
}

CallResult session_call(Buffer *reply, Session *session, const Call *call)
{
    double start_time = platform_get_monotonic_seconds();
    size_t reply_offset = reply->length;
    Warnings warnings = {};
    Buffer details = {}, approver_impact = {};
    ToolReport report = {.row_count = -1};
    CallResult result = {};
    Error *err = &result.error;
    DispatchContext context = {.session = session,
                               .call = call,
                               .request = session_create_request(session),
                               .reply = reply_open(reply, session->settings->max_bytes)};
    Request *req = &context.request;

    req->client = call->client;
    req->is_user_initiated = call->is_user_initiated;
    req->is_schema_model_request = call->is_schema_model_request;
    req->row_sink = call->row_sink;
    req->approved_preview_id = call->approved_preview_id;
    req->warnings = &warnings;
    req->details = &details;
    req->approver_impact = &approver_impact;
    req->report = &report;
    req->max_bytes = reply_get_byte_budget(&context.reply);

    deadline_start(session->settings->timeout_seconds);
    bool ok = session_reload_config(session, &warnings, err) && run_tool(&context, err);
    deadline_stop();

    if (ok) {
        *err = (Error){}; /* The tool may have recovered from an error. */
    } else {
        bool needs_approval = err->code == ERR_CONFIRMATION_REQUIRED;
        if (needs_approval && context.approval_action == APPROVAL_ACTION_ENQUEUE)
            enqueue_pending_approval(&context, err);
        result.requires_prompt = needs_approval && *report.preview_id.string &&
                                 context.approval_action == APPROVAL_ACTION_PROMPT;
        Error agent_error = *err; /* A prompt shows the message without truncation. */
        reply_set_error(&context.reply, result.requires_prompt ? &agent_error : err, &details);
    }
    reply_close(&context.reply, &warnings);
    if (result.requires_prompt && approver_impact.length > 0)
        expand_reply(reply, reply_offset, req, err);
    buffer_free(&approver_impact);
    buffer_free(&details);
    update_approval_queue(&context, err->code, reply_offset);
    result.is_production = context.is_production;
    result.preview_id = report.preview_id;

    finish_call(session,
                (AuditEntry){.call = call,
                             .code = err->code,
                             .report = &report,
                             .elapsed_seconds = platform_get_monotonic_seconds() - start_time});
    return result;
}

static bool find_location(Location *out, Session *session, const char *database)
{
    Error ignored;
    return session_reload_config(session, &(Warnings){}, &ignored) &&
           workspace_find_database(out, &session->workspace, database, &ignored);
}

static const char *const PROMPT_FAILURE_HINTS[] = {
    [PROMPT_FAILURE_DECLINED] = "The user declined, or the client did so without asking. Do not "
                                "retry or make the same change another way.",
    [PROMPT_FAILURE_UNANSWERED] = "The prompt was not answered. Check with the user.",
    [PROMPT_FAILURE_CLIENT_ERROR] = "The client failed to show the prompt. Do not retry.",
    [PROMPT_FAILURE_TOO_LARGE] = "The call is too large for the client's prompt; smaller calls "
                                 "can be approved there.",
};

CallResult session_defer_call(Buffer *reply, Session *session, const Call *call,
                              PromptFailure failure, const char *rejection_json)
{
    Arena *arena = &session->arena;
    JsonSpan rejection = call_get_agent_reply((JsonSpan){rejection_json, strlen(rejection_json)});
    const char *message =
        json_span_decode_member(arena, json_span_get_member(rejection, "error"), "message");
    CallResult result = {};
    Location location;
    const char *id;
    /* Another process could not open a temporary database to apply the change. */
    bool is_queued =
        find_location(&location, session, json_get_string(call->arguments, "database")) &&
        !location.is_temporary &&
        approval_queue_add(&id, arena, session->settings, get_canonical_name(&location), call,
                           message, rejection_json, &(Error){});

    error_set(&result.error, ERR_CONFIRMATION_REQUIRED, "", "%s", message);
    error_set_hint(&result.error, "Nothing was changed. %s%s", PROMPT_FAILURE_HINTS[failure],
                   is_queued ? arena_format(arena,
                                            " Tell the user: \"To apply or reject this, run "
                                            "`localdb approve %s` in a terminal.\"",
                                            id)
                             : "");
    json_open_object(reply, nullptr);
    json_write_error(reply, "error", &result.error);
    json_copy_members(reply, rejection, "error", "previewId");
    if (is_queued)
        write_approval_id(reply, id);
    json_close_object(reply);
    arena_free(arena);
    return result;
}

void session_audit_failure(Session *session, const Call *call, ErrorCode code,
                           double elapsed_seconds)
{
    Location location;

    if (find_location(&location, session, json_get_string(call->arguments, "database")))
        session->database_name = get_canonical_name(&location);
    finish_call(session,
                (AuditEntry){.call = call, .code = code, .elapsed_seconds = elapsed_seconds});
}

void session_audit_aborted_call(const Session *session, const Call *call, double elapsed_seconds)
{
    AuditLog log = {}; /* The session's own log belongs to the thread that runs the call. */
    AuditEntry entry = {.call = call,
                        .database = session->database_name,
                        .code = ERR_QUERY_TIMEOUT,
                        .elapsed_seconds = elapsed_seconds};

    audit_record(&log, &session->workspace.config_file.config.audit, &entry);
    audit_close(&log);
}

void session_recover(Session *session, const Call *call)
{
    Arguments arguments = {.database = json_get_string(call->arguments, "database")};
    Request req = session_create_request(session);
    Location location;
    struct sqlite3 *reader;
    Error ignored;
    const Tool *tool = call->tool ? find_callable_tool(call, session->settings, &ignored) : nullptr;
    bool is_valid =
        !call->tool || (tool && arguments_validate(&arguments, tool, call->arguments, &ignored));

    req.is_user_initiated = call->is_user_initiated;
    if (is_valid && find_location(&location, session, arguments.database)) {
        database_cache_acquire(&session->databases, &req, &location);
        if (req.repo) /* Opening a reader rolls back a hot journal. */
            (void)repository_get_reader(&reader, req.repo, nullptr, nullptr, &ignored);
        database_cache_release(&req);
        if (tool && tool->cleanup)
            tool->cleanup(&req, arguments.values);
    }
    arguments_free(&arguments);
    arena_free(&session->arena);
}
