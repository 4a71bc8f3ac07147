#include "subcommand.h"

#include "db/extension.h"

OptionList subcommand_get_options(Arena *arena, const Subcommand *command)
{
    OptionList options = command->params;

    options_append(&options, arena, command->options, false);
    options_append(&options, arena, command->inherited_options, true);
    return options;
}

/* The first format flag applies, so that a conflict is reported in that format. */
static OutputFormat select_format(const ParsedOptions *parsed)
{
    for (size_t i = 0; i < parsed->occurrence_count; i++) {
        const Option *option = parsed->occurrences[i].option;
        if (option && (option->id == OPTION_JSON || option->id == OPTION_CSV))
            return option->id == OPTION_JSON ? OUTPUT_JSON : OUTPUT_CSV;
    }
    return OUTPUT_TEXT;
}

/* Every value is passed as a string, which the dispatcher converts to the parameter's type. */
static cJSON *build_tool_arguments(const ParsedOptions *parsed)
{
    cJSON *arguments = cJSON_CreateObject();

    for (size_t i = 0; i < parsed->occurrence_count; i++) {
        const OptionValue *value = &parsed->occurrences[i];
        const char *name = value->option->param_name;
        if (!name)
            continue;
        cJSON *item = cJSON_CreateString(value->string);
        cJSON *list = cJSON_GetObjectItemCaseSensitive(arguments, name);
        bool is_added =
            value->option->is_unique
                ? cJSON_AddItemToObject(arguments, name, item)
                : cJSON_AddItemToArray(list ? list : cJSON_AddArrayToObject(arguments, name), item);
        if (!is_added)
            exit_out_of_memory();
    }
    return arguments;
}

bool command_line_parse(CommandLine *line, const Subcommand *command, int argc, char **argv,
                        Error *err)
{
    OptionSyntax syntax = {.command_name = command->name,
                           .options = subcommand_get_options(&line->arena, command),
                           .allows_dash_operands = command->allows_dash_operands};
    const OptionValue *values = line->options.values;
    bool ok = options_parse(&line->options, &line->arena, &syntax, argc, argv, err);

    line->command = command;
    line->format = select_format(&line->options);
    if (!ok)
        return false;
    if (values[OPTION_JSON].string && values[OPTION_CSV].string)
        return error_set(err, ERR_BAD_ARGUMENT, "Pass only one of them.",
                         "--json and --csv are mutually exclusive");
    if (command->tool)
        line->arguments = build_tool_arguments(&line->options);
    return options_build_settings(&line->settings, &line->arena, &line->options, err) &&
           (command->allows_missing_extensions ||
            extension_check_files(line->settings.extensions, err));
}

void command_line_free(CommandLine *line)
{
    cJSON_Delete(line->arguments);
    arena_free(&line->arena);
}
