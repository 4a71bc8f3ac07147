#include "tool_subcommand.h"

#include "db/value_display.h"
#include "name.h"
#include "run_tool.h"

#include <ctype.h>
#include <string.h>

static bool is_database_param(const Tool *tool, const Param *param)
{
    return tool->scope != SCOPE_SERVER && strcmp(param->name, "database") == 0;
}

static OperandKind get_operand_kind(const Tool *tool, const Param *param)
{
    if (is_database_param(tool, param) || (param->required && !param->cli_default))
        return OPERAND_REQUIRED;
    return param->required || param->is_positional ? OPERAND_OPTIONAL : OPERAND_NONE;
}

static const char *format_value_name(Arena *arena, const Param *param, OperandKind operand)
{
    if (param->choices)
        return nullptr;
    if (operand == OPERAND_NONE)
        return param->type == PARAM_INTEGER      ? "N"
               : param->type == PARAM_SQL_VALUES ? "JSON"
                                                 : "TEXT";
    char *name = name_convert_case(arena, param->name, '_');
    for (char *letter = name; *letter; letter++)
        *letter = (char)toupper((unsigned char)*letter);
    return name;
}

static const char *format_help(Arena *arena, const Tool *tool, const Param *param)
{
    const char *help = param->help ? param->help : "";

    if (is_database_param(tool, param))
        return "The database file.";
    if (strcmp(param->name, "confirmDestructive") == 0)
        return arena_format(arena, "%s.", option_table[OPTION_CONFIRM_DESTRUCTIVE].help);
    if (strcmp(param->name, "sql") == 0)
        return arena_format(arena, "%s With -%s, it is read from stdin.", help,
                            param->required ? " or nothing" : "");
    if (param->type == PARAM_STRING_LIST)
        return arena_format(arena, "%s Repeat the flag for each.", help);
    return param->cli_default ? arena_format(arena, "%s By default, %s.", help, param->cli_default)
                              : help;
}

static Option convert_param(Arena *arena, const Tool *tool, const Param *param)
{
    bool is_database = is_database_param(tool, param);
    OperandKind operand = get_operand_kind(tool, param);

    return (Option){
        .id = is_database ? OPTION_DATABASE : OPTION_NONE,
        .flag = arena_format(arena, "--%s", name_convert_case(arena, param->name, '-')),
        .type = is_database                    ? OPTION_TYPE_PATH
                : param->type == PARAM_BOOLEAN ? OPTION_TYPE_BOOLEAN
                                               : OPTION_TYPE_STRING,
        .choices = param->choices,
        .is_unique = param->type != PARAM_STRING_LIST,
        .value_name = format_value_name(arena, param, operand),
        .help = format_help(arena, tool, param),
        .operand = operand,
        .preset_value = param->cli_default,
        .param_name = param->name,
        .reads_stdin = strcmp(param->name, "sql") == 0,
    };
}

/* Returns the options in three groups: the database, the other operands, and the flags. */
static OptionList convert_params(Arena *arena, const Tool *tool)
{
    OptionList options = {.items = arena_allocate(arena, TOOL_MAX_PARAMS * sizeof(Option))};
    const Param *param;

    for (int group = 0; group < 3; group++) {
        for (size_t i = 0; (param = tool_get_param(tool, i)); i++) {
            bool is_operand = get_operand_kind(tool, param) != OPERAND_NONE;
            if (group == (is_database_param(tool, param) ? 0 : is_operand ? 1 : 2))
                options.items[options.count++] = convert_param(arena, tool, param);
        }
    }
    return options;
}

static const char *format_usage(Arena *arena, const Tool *tool, OptionList params)
{
    Buffer usage = {};

    for (size_t i = 0; i < params.count && params.items[i].operand != OPERAND_NONE; i++)
        buffer_format(&usage, params.items[i].operand == OPERAND_OPTIONAL ? "[%s] " : "%s ",
                      option_get_value_name(arena, &params.items[i]));
    buffer_append_string(&usage, tool->scope == SCOPE_SERVER ? "[PATH...] [FLAGS]" : "[FLAGS]");
    return arena_move_buffer(arena, &usage);
}

/* Converts the JSON arguments in `tool->example` to a shell command. */
static const char *format_example(Arena *arena, const Subcommand *command)
{
    const Tool *tool = command->tool;
    JsonSpan example = {tool->example, strlen(tool->example)};
    Printer printer = {}; /* Never flushed: only its buffer is used. */

    printer_format(&printer, STYLE_PLAIN, "localdb %s %s", command->name,
                   tool->scope == SCOPE_SERVER ? "." : "shop.db");
    for (size_t i = 0; i < command->params.count; i++) {
        const Option *option = &command->params.items[i];
        const Param *param =
            tool_get_param(tool, (size_t)tool_find_param(tool, option->param_name));
        JsonSpan value = json_span_get_member(example, option->param_name);
        if (json_span_is_blank(value))
            continue;
        if (option->operand == OPERAND_NONE)
            printer_format(&printer, STYLE_PLAIN, " %s", option->flag);
        if (!option_requires_value(option))
            continue;
        printer_write_spaces(&printer, 1);
        printer_write_shell_argument(&printer, param->type == PARAM_SQL_VALUES
                                                   ? arena_copy(arena, value.text, value.length)
                                                   : value_format_json(arena, value));
    }
    return arena_move_buffer(arena, &printer.pending);
}

Subcommand tool_subcommand_build(Arena *arena, const Tool *tool)
{
    /* A tool without a `database` parameter accepts the paths to search, as a server does. */
    static const OptionReference path_options[] = {{.id = OPTION_PATH, .operand = OPERAND_REPEATED},
                                                   {}};
    Subcommand command = {
        .name = name_convert_case(arena, tool->name, '-'),
        .section = tool->effect == EFFECT_READS ? SECTION_READ_TOOLS : SECTION_WRITE_TOOLS,
        .summary = arena_copy(arena, tool->summary, strcspn(tool->summary, ".")),
        .description = tool->summary,
        .tool = tool,
        .params = convert_params(arena, tool),
        .options = tool->scope == SCOPE_SERVER ? path_options : nullptr,
        .inherited_options = tool_options,
        .allows_dash_operands = true,
        .run = run_tool_command,
    };

    command.usage = format_usage(arena, tool, command.params);
    command.example = format_example(arena, &command);
    return command;
}
