/* run_tool.c: tools run in the CLI's own process, which avoids starting a worker. As a result, a
 * call that does not stop can only be aborted by terminating the process. */
#include "run_tool.h"

#include "base/platform.h"
#include "base/terminal.h"

#include "monitor.h"
#include "recover.h"
#include "report.h"

#include <stdlib.h>

/* The session ends with the call, so that no file is open while a prompt waits for input. */
static CallResult call_tool_in_new_session(ToolRun *run, const Call *call)
{
    Session *session = session_new(&run->line->settings);
    RunningCall running = {&run->line->settings, session, call, &run->output};

    run->reply.length = 0;
    CallResult result =
        monitor_run_call(&run->reply, session, call, (AbortHandler){recover_abort_call, &running});
    session_free(session);
    return result;
}

static CallResult call_tool_with_prompt(ToolRun *run)
{
    const CommandLine *line = run->line;
    /* --max-bytes limits the size of a complete reply, so it disables streaming. */
    bool has_byte_limit = line->options.values[OPTION_MAX_BYTES].source == SOURCE_ARGUMENT;
    RowSink sink = output_get_row_sink(&run->output);
    Call call = {
        .tool = line->command->tool->name,
        .arguments = line->arguments,
        .client = "cli",
        .origin = ORIGIN_CLI,
        .is_user_initiated = true,
        .can_prompt = terminal_is_attached(STREAM_INPUT),
        .row_sink = has_byte_limit ? nullptr : &sink,
    };
    CallResult result = call_tool_in_new_session(run, &call);

    if (!result.requires_prompt || terminal_get_deferred_signal())
        return result;
    JsonSpan reply = json_span_from_buffer(&run->reply);
    call.arguments = run->prompted_arguments = call_resolve_arguments(line->arguments, reply);
    call.approved_preview_id = result.preview_id.string;
    run->was_declined = !report_ask_approval(&call, &result, reply);
    run->output.has_shown_impact = terminal_is_attached(STREAM_OUTPUT) && !run->was_declined;
    return run->was_declined ? result : call_tool_in_new_session(run, &call);
}

static int print_failure(ToolRun *run, const Error *failure)
{
    ErrorCode code = failure->code;
    Error err = *failure;
    bool is_json = run->line->format == OUTPUT_JSON;

    if (is_json || !run->was_declined)
        output_write_error_reply(&run->output, json_span_from_buffer(&run->reply));
    printer_flush(&run->output.printer);
    if (run->was_declined)
        error_set(&err, code, "", "not approved; nothing was changed");
    else if (!is_json)
        report_warnings(json_span_from_buffer(&run->reply));
    return code == ERR_QUERY_TIMEOUT && terminal_get_deferred_signal() ? report_interruption()
                                                                       : report_error(&err);
}

static int print_result(ToolRun *run, const CallResult *result)
{
    /* The call was stopped by a write error on stdout. Closing the printer sets the exit status. */
    if (run->output.printer.write_errno) {
        grid_finish(run->output.grid);
        return EXIT_SUCCESS;
    }
    if (result->error.code != ERR_NONE)
        return print_failure(run, &result->error);
    output_write_result(&run->output, json_span_from_buffer(&run->reply));
    if (printer_flush(&run->output.printer) && run->line->format != OUTPUT_JSON)
        report_warnings(json_span_from_buffer(&run->reply));
    return EXIT_SUCCESS;
}

ToolRun tool_run_open(CommandLine *line)
{
    /* With --json, the reply is the one that an agent would get. */
    hint_set_style(line->format == OUTPUT_JSON ? HINT_STYLE_AGENT : HINT_STYLE_CLI);
    return (ToolRun){.line = line,
                     .output = {.printer = printer_open(STREAM_OUTPUT), .format = line->format}};
}

void tool_run_close(ToolRun *run)
{
    platform_remove(run->line->settings.temporary_dir);
    buffer_free(&run->reply);
    cJSON_Delete(run->prompted_arguments);
}

int run_tool_command(CommandLine *line)
{
    ToolRun run = tool_run_open(line);
    CallResult result = call_tool_with_prompt(&run);

    /* Before printing, which can block on a pager until the process is killed. */
    platform_remove(line->settings.temporary_dir);
    int status = report_close_printer(&run.output.printer, print_result(&run, &result));
    buffer_free(&run.reply);
    cJSON_Delete(run.prompted_arguments);
    /* If the signal arrived during a commit, the write succeeded, and the exit status must report
     * that. */
    if (terminal_get_deferred_signal() && status != EXIT_SUCCESS)
        terminal_reraise_signal(terminal_get_deferred_signal());
    return status;
}

static CallResult send_call(Buffer *reply, const ToolClient *client, const Call *call)
{
    ToolRun *run = client->context;
    CallResult result = call_tool_in_new_session(run, call);
    bool has_written =
        result.error.code == ERR_NONE && tool_find(call->tool)->effect != EFFECT_READS;

    if (terminal_get_deferred_signal() && !has_written) {
        platform_remove(run->line->settings.temporary_dir);
        report_interruption();
        terminal_reraise_signal(terminal_get_deferred_signal());
    }
    if (result.requires_prompt) {
        cJSON_Delete(run->prompted_arguments);
        run->prompted_arguments = cJSON_Duplicate(call->arguments, true);
        run->prompted_tool = tool_find(call->tool)->name;
    }
    buffer_append(reply, run->reply.data, run->reply.length);
    return result;
}

bool tool_run_ask_approval(const ToolRun *run, const CallResult *result, JsonSpan reply)
{
    Call call = {.tool = run->prompted_tool,
                 .arguments = run->prompted_arguments,
                 .client = run->line->command->name};

    return report_ask_approval(&call, result, reply);
}

ToolClient tool_run_create_client(ToolRun *run, const char *database, const char *branch)
{
    return (ToolClient){
        .database = database,
        .branch = branch,
        .call = {.client = run->line->command->name, .origin = ORIGIN_CLI},
        .send = send_call,
        .context = run,
    };
}
