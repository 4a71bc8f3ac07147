/* approve.c: lists, shows, applies or rejects the calls in the approval queue. */
#include "subcommand.h"

#include "base/platform.h"
#include "base/terminal.h"
#include "dispatch/approval_prompt.h"
#include "dispatch/approval_queue.h"
#include "monitor.h"
#include "render/grid.h"
#include "render/render.h"
#include "report.h"
#include "json/reader.h"

#include <stdlib.h>
#include <string.h>

typedef enum { ACTION_APPLY, ACTION_SHOW, ACTION_REJECT } ApproveAction;

typedef struct {
    Arena arena;
    Printer printer;
    const Settings *settings;
    const char *id;
    ApproveAction action;
} ApproveCommand;

static JsonSpan create_span(const char *string)
{
    return (JsonSpan){string, strlen(string)};
}

static Value create_string_cell(const char *string)
{
    return value_from_string(string ? string : "");
}

static const char *format_time_remaining(Arena *arena, const PendingApproval *approval)
{
    long long minutes = (approval->expires_ms - platform_get_unix_ms()) / 60000;
    return minutes >= 120 ? arena_format(arena, "%lld h", (minutes + 30) / 60)
                          : arena_format(arena, "%lld min", minutes);
}

static void add_approval_row(ApproveCommand *command, Grid *grid, const char *id)
{
    PendingApproval approval;
    Error err;
    bool ok = approval_queue_load(&approval, command->settings->data_dir, id, &err);
    const char *description = ok ? approval.result.error.message : err.message;
    Value cells[] = {
        create_string_cell(id), create_string_cell(approval.client),
        create_string_cell(ok ? format_time_remaining(&command->arena, &approval) : nullptr),
        create_string_cell(description)};
    grid_add_row(grid, cells, COUNT_OF(cells));
    pending_approval_free(&approval);
}

static void list_approvals(ApproveCommand *command)
{
    const char **ids = approval_queue_list(&command->arena, command->settings->data_dir);
    if (!*ids) {
        printer_format_line(&command->printer, STYLE_PLAIN, "No change is waiting for approval.");
        return;
    }
    Grid *grid = grid_new(&command->printer, 0);
    Value header[] = {create_string_cell("id"), create_string_cell("client"),
                      create_string_cell("expires in"), create_string_cell("change")};
    grid_add_row(grid, header, COUNT_OF(header));
    for (; *ids; ids++)
        add_approval_row(command, grid, *ids);
    grid_finish(grid);
    printer_format_line(&command->printer, STYLE_DIM,
                        "localdb approve ID shows one, and asks whether to apply it.");
}

static CallResult run_approved_call(Buffer *reply, const Settings *settings,
                                    const PendingApproval *approval, PublicId preview_id)
{
    Call call = pending_approval_create_call(approval, preview_id.string);
    Session *session = session_new(settings);
    reply->length = 0;
    CallResult result = monitor_run_call(reply, session, &call, (AbortHandler){});
    session_free(session);
    return result;
}

static void warn_if_pending(const ApproveCommand *command)
{
    PendingApproval approval;

    if (approval_queue_load(&approval, command->settings->data_dir, command->id, &(Error){}))
        report_warning("The change is still pending. Pass --reject to remove it.");
    pending_approval_free(&approval);
}

static bool apply_approval(ApproveCommand *command, const PendingApproval *approval, Error *err)
{
    Settings settings = pending_approval_get_settings(&command->arena, command->settings, approval);
    Call call = pending_approval_create_call(approval, nullptr);
    Buffer reply = {};
    JsonSpan reply_json = create_span(approval->reply_json);
    CallResult result = approval->result;
    ErrorCode code = result.error.code;

    do {
        if (!report_ask_approval(&call, &result, reply_json)) {
            buffer_free(&reply);
            return error_set(err, code, "The change is still pending. Pass --reject to remove it.",
                             "not approved; nothing was changed");
        }
        result = run_approved_call(&reply, &settings, approval, result.preview_id);
        code = result.error.code;
        reply_json = json_span_from_buffer(&reply);
    } while (code == ERR_IMPACT_CHANGED);

    if (code == ERR_NONE)
        render_reply(&command->printer, reply_json);
    else
        *err = result.error;
    printer_flush(&command->printer);
    report_warnings(reply_json);
    if (code != ERR_NONE)
        warn_if_pending(command);
    buffer_free(&reply);
    return code == ERR_NONE;
}

static bool run_action(ApproveCommand *command, Error *err)
{
    PendingApproval approval = {};
    if (command->action != ACTION_SHOW && !terminal_is_attached(STREAM_INPUT))
        return error_set(err, ERR_CONFIRMATION_REQUIRED,
                         "Run it in a terminal, or pass --show to only print the change.",
                         "applying or rejecting a pending change requires a terminal on stdin");
    if (command->action == ACTION_REJECT) {
        if (!approval_queue_reject(command->settings->data_dir, command->id, err))
            return false;
        printer_format_line(&command->printer, STYLE_PLAIN, "Rejected %s. Nothing was changed.",
                            command->id);
        return true;
    }
    bool ok = approval_queue_load(&approval, command->settings->data_dir, command->id, err);
    if (ok && command->action == ACTION_SHOW) {
        Call call = pending_approval_create_call(&approval, nullptr);
        approval_prompt_write(&command->printer, &call, &approval.result,
                              create_span(approval.reply_json));
    }
    ok = ok && (command->action == ACTION_SHOW || apply_approval(command, &approval, err));
    pending_approval_free(&approval);
    return ok;
}

/* The last of --show and --reject applies. */
static ApproveAction select_action(const ParsedOptions *parsed)
{
    ApproveAction action = ACTION_APPLY;

    for (size_t i = 0; i < parsed->occurrence_count; i++) {
        OptionId id = parsed->occurrences[i].option->id;
        if (id == OPTION_SHOW || id == OPTION_REJECT)
            action = id == OPTION_SHOW ? ACTION_SHOW : ACTION_REJECT;
    }
    return action;
}

static int run_approve(CommandLine *line)
{
    hint_set_style(HINT_STYLE_CLI);
    ApproveCommand command = {
        .printer = printer_open(STREAM_OUTPUT),
        .settings = &line->settings,
        .id = line->options.values[OPTION_APPROVAL_ID].string,
        .action = select_action(&line->options),
    };
    Error err;
    bool ok = true;

    if (command.id)
        ok = run_action(&command, &err);
    else if (command.action == ACTION_APPLY)
        list_approvals(&command);
    else
        ok = error_set(&err, ERR_BAD_ARGUMENT, "See localdb approve --help.",
                       "--show and --reject require an ID");
    printer_flush(&command.printer);
    int status = report_close_printer(&command.printer, ok ? EXIT_SUCCESS : report_error(&err));
    arena_free(&command.arena);
    return status;
}

static const OptionReference approve_options[] = {
    {.id = OPTION_APPROVAL_ID, .operand = OPERAND_OPTIONAL},
    {.id = OPTION_SHOW},
    {.id = OPTION_REJECT},
    {},
};

const Subcommand subcommand_approve = {
    .name = "approve",
    .section = SECTION_SETUP,
    .usage = "[ID] [--show | --reject]",
    .summary = "Apply or reject a change that awaits approval",
    .description = "With no ID, lists the changes that agents have left waiting. With one, shows "
                   "it with its impact and asks whether to apply it, which takes a terminal.",
    .example = "localdb approve 3f9c2a71d0",
    .options = approve_options,
    .run = run_approve,
};
