/* approvals.c: lists, applies and rejects the calls in the approval queue. */
#include "dispatch/approval_queue.h"

#include "calls.h"
#include "context.h"
#include "handlers.h"
#include "json/reader.h"

#include <string.h>

static void write_approval(Buffer *out, const PendingApproval *approval)
{
    Call call = pending_approval_create_call(approval, nullptr);

    json_open_object(out, nullptr);
    json_write_string(out, "id", approval->id);
    json_write_string(out, "database", approval->database);
    json_write_string(out, "client", approval->client);
    json_write_string(out, "tool", approval->tool);
    json_write_tree(out, "arguments", approval->arguments);
    console_write_request(out, &call);
    json_write_time(out, "expires", approval->expires_ms);
    json_write_raw(out, "refusal", approval->reply_json, strlen(approval->reply_json));
    json_close_object(out);
}

bool console_list_approvals(HttpExchange *exchange, Error *)
{
    const Console *console = exchange->context;
    Buffer *out = &exchange->response.body;
    const char *data_dir = console->settings.data_dir;

    json_open_object(out, nullptr);
    json_open_array(out, "approvals");
    for (const char **id = approval_queue_list(&exchange->arena, data_dir); *id; id++) {
        PendingApproval approval;
        if (approval_queue_load(&approval, data_dir, *id, &(Error){}))
            write_approval(out, &approval);
        pending_approval_free(&approval);
    }
    json_close_array(out);
    json_close_object(out);
    return true;
}

static void apply_approval(HttpExchange *exchange, const PendingApproval *approval,
                           const char *preview_id)
{
    const Console *console = exchange->context;
    Buffer *reply = &exchange->response.body, arguments = {};
    Settings settings =
        pending_approval_get_settings(&exchange->arena, console->environment_settings, approval);

    json_write_tree(&arguments, nullptr, approval->call_arguments);
    WorkerJob job = {.call = pending_approval_create_call(approval, preview_id),
                     .arguments = json_span_from_buffer(&arguments)};
    CallResult result = pool_run_in_new_worker(reply, &settings, job);
    console_add_request(reply, &job, &result);
    buffer_free(&arguments);
}

bool console_apply_approval(HttpExchange *exchange, Error *err)
{
    const Console *console = exchange->context;
    const Settings *settings = &console->settings;
    const char *preview_id = http_get_header(exchange, "X-Approved-Preview");
    PendingApproval approval;

    if (!console_check_writable(console, err))
        return false;
    if (!preview_id || !preview_id[0])
        return error_set(err, ERR_BAD_ARGUMENT,
                         "Set it to the previewId of the impact that the user reviewed.",
                         "the X-Approved-Preview header is missing or empty");
    bool ok = approval_queue_load(&approval, settings->data_dir, exchange->wildcard, err);
    if (ok)
        apply_approval(exchange, &approval, preview_id);
    pending_approval_free(&approval);
    return ok;
}

bool console_reject_approval(HttpExchange *exchange, Error *err)
{
    const Console *console = exchange->context;

    buffer_append_string(&exchange->response.body, "{}");
    return approval_queue_reject(console->settings.data_dir, exchange->wildcard, err);
}
