#include "planner/pipeline.h"

#include "base/terminal.h"

#include "name.h"
#include "render/render.h"
#include "render/tabulate.h"
#include "report.h"
#include "run_tool.h"
#include "json/reader.h"

#include <stdlib.h>
#include <string.h>

constexpr int STAGE_WIDTH = 14;

static const char INDENT[] = "    ";

typedef struct {
    ToolRun *run;
    Printer *printer;
    Arena arena;
    Buffer partial_line;
    bool is_streaming;
    JsonSpan warnings; /* The most recently printed warnings. */
} AskView;

static void flush_partial_line(AskView *view)
{
    if (view->partial_line.length > 0)
        printer_write_lines(view->printer, STYLE_DIM, INDENT,
                            buffer_get_string(&view->partial_line));
    view->partial_line.length = 0;
}

static void print_heading(AskView *view, AskStage stage, Style style, const char *caption)
{
    const char *stage_name = name_convert_case(&view->arena, ask_get_stage_name(stage), ' ');

    printer_format(view->printer, style == STYLE_PLAIN ? STYLE_BOLD : style, "%d %-*s", stage + 1,
                   STAGE_WIDTH, stage_name);
    printer_format_line(view->printer, style, "%s", caption);
}

/* Streamed model output only indicates progress, so it is printed only to a terminal. */
static void print_model_output(AskView *view, const char *chunk)
{
    if (!terminal_is_attached(STREAM_OUTPUT))
        return;
    if (!view->is_streaming)
        print_heading(view, STAGE_PLAN, STYLE_DIM, "drafting");
    view->is_streaming = true;
    for (; *chunk; chunk++) {
        if (*chunk == '\n')
            flush_partial_line(view);
        else
            buffer_append_byte(&view->partial_line, *chunk);
    }
}

static void print_rows(Printer *printer, JsonSpan table)
{
    if (!tabulate_is_table(table))
        return;
    printer_end_line(printer);
    render_reply(printer, table);
    printer_end_line(printer);
}

static void print_result(AskView *view, const AskEvent *event)
{
    Printer *printer = view->printer;

    if (event->plan) {
        printer_write_lines(printer, STYLE_CYAN, INDENT, event->plan->sql);
    } else if (event->stage == STAGE_PREVIEW) {
        printer_end_line(printer);
        render_impact(printer, &view->arena, json_span_get_member(event->result, "impact"));
        printer_end_line(printer);
    } else if (event->stage == STAGE_EXECUTE) {
        print_rows(printer, event->result);
        FOR_EACH_ELEMENT (statement, json_span_get_member(event->result, "statements"))
            print_rows(printer, statement);
    }
}

/* Omits an error's message, which follows in a note if the model retries, or else on stderr. */
static const char *format_caption(Arena *arena, const AskEvent *event)
{
    if (event->error)
        return event->stage == STAGE_COMPLETE ? "stopped" : error_get_code_name(event->error->code);
    return event->status == EVENT_SKIPPED ? arena_format(arena, "skipped: %s", event->text)
                                          : event->text;
}

/* Skips duplicates: a preview and its execution usually return the same warnings. */
static void print_warnings(AskView *view, JsonSpan result)
{
    JsonSpan warnings = json_span_get_member(result, "warnings");

    if (warnings.length == 0 || json_span_equals(warnings, view->warnings))
        return;
    report_warnings(result);
    view->warnings =
        (JsonSpan){arena_copy(&view->arena, warnings.text, warnings.length), warnings.length};
}

static void print_event_as_text(AskView *view, const AskEvent *event)
{
    static const Style styles[] = {[EVENT_DONE] = STYLE_PLAIN,
                                   [EVENT_SKIPPED] = STYLE_DIM,
                                   [EVENT_FAILED] = STYLE_RED,
                                   [EVENT_NOTE] = STYLE_YELLOW};

    if (event->status == EVENT_DRAFT) {
        print_model_output(view, event->text);
        return;
    }
    flush_partial_line(view);
    view->is_streaming = false;
    print_heading(view, event->stage, styles[event->status], format_caption(&view->arena, event));
    if (event->status == EVENT_DONE)
        print_result(view, event);
}

static void print_event(void *context, const AskEvent *event)
{
    AskView *view = context;
    Output *output = &view->run->output;
    bool is_done = event->status == EVENT_DONE;

    if (output->format == OUTPUT_JSON) {
        ask_write_event(&output->printer.pending, event);
        printer_end_line(&output->printer);
    } else if (output->format == OUTPUT_TEXT) {
        print_event_as_text(view, event);
    } else if (event->stage == STAGE_EXECUTE && is_done) {
        output_write_result(output, event->result);
    }
    printer_flush(&output->printer);
    if (output->format == OUTPUT_CSV && event->status == EVENT_NOTE)
        report_warning(event->text);
    if (output->format != OUTPUT_JSON && is_done && event->stage >= STAGE_PREVIEW)
        print_warnings(view, event->result);
}

static bool prompt_for_approval(void *context, const CallResult *result, JsonSpan reply)
{
    return tool_run_ask_approval(((AskView *)context)->run, result, reply);
}

/* A request that the planner declines is not a usage error, so the exit status is always 1. */
static int report_failure(const Error *err)
{
    report_error(err);
    return EXIT_FAILURE;
}

static int run_request(ToolRun *run)
{
    const OptionValue *values = run->line->options.values;
    const char *branch = values[OPTION_BRANCH].string;
    ToolClient client =
        tool_run_create_client(run, values[OPTION_DATABASE].string,
                               branch && strcmp(branch, "main") != 0 ? branch : nullptr);
    AskView view = {.run = run, .printer = &run->output.printer};
    LlmConfig llm;
    Error err;

    if (!llm_load_from_environment(&llm, &run->line->arena, &err))
        return output_report_error(&run->output, &err);
    AskOptions options = {
        .client = &client,
        .request = values[OPTION_REQUEST].string,
        .llm = llm.provider ? &llm : nullptr,
        .sends_rows = values[OPTION_SEND_ROWS].number != 0,
        .confirms_destructive = values[OPTION_CONFIRM_DESTRUCTIVE].number != 0,
        .row_limit = (int64_t)values[OPTION_LIMIT].number,
        .on_event = print_event,
        .prompt_for_approval = terminal_is_attached(STREAM_INPUT) ? prompt_for_approval : nullptr,
        .context = &view,
    };
    int status = ask_run_pipeline(&options, &err) ? EXIT_SUCCESS : report_failure(&err);
    buffer_free(&view.partial_line);
    arena_free(&view.arena);
    return report_close_printer(view.printer, status);
}

static int run_ask(CommandLine *line)
{
    ToolRun run = tool_run_open(line);
    int status = run_request(&run);

    tool_run_close(&run);
    return status;
}

static const OptionReference ask_options[] = {
    {.id = OPTION_DATABASE, .operand = OPERAND_REQUIRED},
    {.id = OPTION_REQUEST, .operand = OPERAND_REQUIRED},
    {.id = OPTION_BRANCH},
    {.id = OPTION_CONFIRM_DESTRUCTIVE},
    {.id = OPTION_LIMIT},
    {.id = OPTION_SEND_ROWS},
    {.id = OPTION_JSON, .help = "Print one event a line"},
    {.id = OPTION_CSV, .help = "Print only the result"},
    {},
};

const Subcommand subcommand_ask = {
    .name = "ask",
    .section = SECTION_PLAIN_LANGUAGE,
    .usage = "DATABASE REQUEST [FLAGS]",
    .summary = "Ask a question, or make a change",
    .description = "Shows each stage as it goes. A change is previewed first, and can be undone. "
                   "--read-only, --timeout, --confirm, --config and --extension are as for a tool.",
    .example = "localdb ask shop.db 'how many customers are in Lisbon'",
    .options = ask_options,
    .inherited_options = tool_options,
    .variables = (const OptionId[]){OPTION_LLM_PROVIDER, OPTION_LLM_VARIABLES, OPTION_NONE},
    .allows_dash_operands = true,
    .run = run_ask,
};
