#include "planner/eval.h"

#include "base/platform.h"
#include "base/terminal.h"
#include "cli/demo.h"

#include "config/files.h"
#include "report.h"
#include "run_tool.h"

#include <stdlib.h>
#include <string.h>

constexpr size_t MAX_CASES_BYTES = 16 << 20;

typedef struct {
    ToolRun *run;
    const OptionValue *values;
    Arena *arena;
    ToolClient client;
    LlmConfig llm;
    EvalOptions eval;
    const char *generator; /* Excludes the URL, which may contain a password. */

} EvalCommand;

static bool select_generator(EvalCommand *command, Error *err)
{
    const char *spec = command->generator = command->values[OPTION_GENERATOR].string;

    command->eval.is_oracle = strcmp(spec, "oracle") == 0;
    if (command->eval.is_oracle || strcmp(spec, "heuristic") == 0)
        return true;
    command->eval.llm = &command->llm;
    bool ok = llm_parse_spec(&command->llm, command->arena, spec, err);
    command->generator = command->llm.label;
    return ok;
}

/* Applies the checks of export_file, so that the report cannot overwrite a database. */
static bool validate_output_path(const EvalCommand *command, const char *path, Error *err)
{
    Workspace workspace = {.settings = &command->run->line->settings};
    Warnings warnings = {};
    const char *resolved_path;
    bool changed;
    bool ok = workspace_reload_config(&changed, &workspace, &warnings, err) &&
              files_validate_path(&resolved_path, command->arena, &workspace, path, true, err);

    workspace_free(&workspace);
    return ok;
}

static bool check_output_file(const EvalCommand *command, Error *err)
{
    const char *path = command->values[OPTION_OUT].string;
    const char *input_paths[] = {command->values[OPTION_DATABASE].string,
                                 command->values[OPTION_CASES].string};
    FileMetadata output_metadata, input_metadata;

    if (!path)
        return true;
    bool exists = platform_stat(&output_metadata, path) != FILE_MISSING;
    for (size_t i = 0; exists && i < COUNT_OF(input_paths); i++)
        if (input_paths[i] && platform_stat(&input_metadata, input_paths[i]) != FILE_MISSING &&
            memcmp(&output_metadata, &input_metadata, sizeof output_metadata) == 0)
            return error_set(err, ERR_BAD_ARGUMENT, "Choose another file.",
                             "--out would overwrite %s", input_paths[i]);
    return validate_output_path(command, path, err);
}

static bool load_cases(EvalCommand *command, Error *err)
{
    const char *path = command->values[OPTION_CASES].string;
    Buffer contents = {};

    if (!path)
        return true;
    bool ok = platform_read_file(&contents, path, MAX_CASES_BYTES, err) &&
              (eval_parse_cases(&command->eval.cases, command->arena, buffer_get_string(&contents),
                                contents.length, err) ||
               error_add_context(err, "%s", path));
    buffer_free(&contents);
    return ok;
}

static bool create_demo_database(EvalCommand *command, Error *err)
{
    Buffer members = {};
    JsonSpan reply;

    json_write_string(&members, "sql", demo_shop_sql);
    command->run->line->settings.read_only = command->run->line->settings.confirm_all = false;
    bool ok = tool_client_call(&reply, command->arena, &command->client, "execute",
                               buffer_get_string(&members), err);
    buffer_free(&members);
    return ok;
}

static bool open_database(EvalCommand *command, Error *err)
{
    const OptionValue *database = &command->values[OPTION_DATABASE];

    command->client = tool_run_create_client(command->run, database->string, nullptr);
    bool ok = database->source == SOURCE_ARGUMENT || create_demo_database(command, err);
    command->run->line->settings.read_only = true;
    return ok;
}

static void print_progress(size_t finished_count, size_t total_count)
{
    Buffer line = {};

    buffer_format(&line, finished_count < total_count ? "\r%zu of %zu" : "\r                  \r",
                  finished_count, total_count);
    stream_write(STREAM_ERRORS, line.data, line.length);
    buffer_free(&line);
}

static void write_score_row(const RowSink *sink, Arena *arena, const EvalScore *score)
{
    Value cells[METRIC_COUNT + 4] = {
        value_from_string(score->category ? score->category : "overall"),
        {SQLITE_INTEGER, .integer = (int64_t)score->case_count}};
    size_t count = 2;

    for (EvalMetric metric = 0; metric < METRIC_COUNT; metric++)
        cells[count++] =
            value_from_string(arena_format(arena, "%5.1f%%", 100 * eval_get_rate(score, metric)));
    cells[count++] = value_from_string(arena_format(arena, "%6.2f", score->p50_milliseconds));
    cells[count++] = value_from_string(arena_format(arena, "%6.2f", score->p95_milliseconds));
    sink->write_row(sink->context, cells, count, &(Error){});
}

static void print_scores(const EvalCommand *command, const EvalScore *score)
{
    Output *output = &command->run->output;
    RowSink sink = output_get_row_sink(output);
    Value header[] = {
        value_from_string("category"), value_from_string("cases"),  value_from_string("SQL"),
        value_from_string("syntax"),   value_from_string("schema"), value_from_string("correct"),
        value_from_string("unsafe"),   value_from_string("p50 ms"), value_from_string("p95 ms")};

    sink.write_row(sink.context, header, COUNT_OF(header), &(Error){});
    for (; score->category; score++)
        write_score_row(&sink, command->arena, score);
    write_score_row(&sink, command->arena, score);
    grid_finish(output->grid);
    if (output->format == OUTPUT_CSV)
        return;
    size_t produced_count = score->counts[METRIC_PRODUCED],
           correct_count = score->counts[METRIC_CORRECT];
    printer_end_line(&output->printer);
    printer_format_line(&output->printer, STYLE_BOLD, "%s: %zu right, %zu wrong, %zu declined",
                        command->generator, correct_count, produced_count - correct_count,
                        score->case_count - produced_count);
    if (!command->values[OPTION_CASES].string)
        printer_format_line(&output->printer, STYLE_DIM, "The built-in cases are model-labelled.");
}

static bool write_report(const EvalCommand *command, const EvalCaseResult *results, Error *err)
{
    const EvalScore *scores = eval_compute_scores(command->arena, command->eval.cases, results);
    const char *path = command->values[OPTION_OUT].string;
    Buffer json = {};

    json_open_object(&json, nullptr);
    json_write_string(&json, "generator", command->generator);
    if (!command->values[OPTION_CASES].string)
        json_write_string(&json, "labels", "model-labelled");
    eval_write_report(&json, command->eval.cases, results, scores);
    json_close_object(&json);
    buffer_append_byte(&json, '\n');
    if (command->run->output.format == OUTPUT_JSON)
        buffer_append(&command->run->output.printer.pending, json.data, json.length);
    else
        print_scores(command, scores);
    printer_flush(&command->run->output.printer);
    bool ok = !path || platform_replace_file(path, json.data, json.length, err);
    buffer_free(&json);

    while (scores->category)
        scores++;
    double min_accuracy = command->values[OPTION_MIN_ACCURACY].number;
    double accuracy = eval_get_rate(scores, METRIC_CORRECT);
    return ok && (accuracy >= min_accuracy ||
                  error_set(err, ERR_CHECK_FAILED, "",
                            "execution accuracy %.4g is below --min-accuracy %g", accuracy,
                            min_accuracy));
}

static int run_evaluation(ToolRun *run)
{
    EvalCommand command = {
        .run = run, .values = run->line->options.values, .arena = &run->line->arena};
    EvalCaseResult *results;
    Error err;

    command.eval =
        (EvalOptions){.client = &command.client,
                      .cases = demo_cases,
                      .sends_rows = command.values[OPTION_SEND_ROWS].number != 0,
                      .on_case = terminal_is_attached(STREAM_ERRORS) ? print_progress : nullptr};
    if (!select_generator(&command, &err) || !check_output_file(&command, &err) ||
        !load_cases(&command, &err) || !open_database(&command, &err) ||
        !eval_run_cases(&results, command.arena, &command.eval, &err))
        return output_report_error(&run->output, &err);
    int status = write_report(&command, results, &err) ? EXIT_SUCCESS : report_error(&err);
    return report_close_printer(&run->output.printer, status);
}

static int run_eval(CommandLine *line)
{
    ToolRun run = tool_run_open(line);
    int status = run_evaluation(&run);

    tool_run_close(&run);
    return status;
}

static const OptionReference eval_options[] = {
    {.id = OPTION_GENERATOR, .operand = OPERAND_REQUIRED},
    {.id = OPTION_DATABASE,
     .help = "The database to ask about (a temporary demo shop)",
     .value_name = "FILE",
     .preset_value = MEMORY_DATABASE_NAME},
    {.id = OPTION_CASES},
    {.id = OPTION_OUT},
    {.id = OPTION_MIN_ACCURACY},
    {.id = OPTION_SEND_ROWS, .help = "Let a model see a few rows of each table"},
    /* The queries run unattended, so unlike other subcommands this one has a short timeout. */
    {.id = OPTION_TIMEOUT, .help = "Time for one query (30)", .preset_value = "30"},
    {.id = OPTION_JSON, .help = "Print the report as JSON"},
    {.id = OPTION_CSV, .help = "Print the report as CSV"},
    {},
};

const Subcommand subcommand_eval = {
    .name = "eval",
    .section = SECTION_PLAIN_LANGUAGE,
    .usage = "--generator SPEC [FLAGS]",
    .summary = "Score a text-to-SQL model",
    .description = "SPEC is heuristic, oracle or PROVIDER:MODEL@URL. Nothing is ever written to "
                   "the database. Without --cases, the built-in cases for the demo shop are used.",
    .example = "localdb eval --generator heuristic --out scores.json",
    .options = eval_options,
    .inherited_options = tool_options,
    .run = run_eval,
};
