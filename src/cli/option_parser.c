/* option_parser.c: parses arguments and variables against an OptionList, and builds Settings.
 *
 * Precedence, from highest: argument, preset, variable, default. Overridden values are validated
 * too. */
#include "cli/options.h"

#include "base/process.h"
#include "base/string_utils.h"
#include "base/terminal.h"

#include <math.h>
#include <sqlite3.h>
#include <stdlib.h>
#include <string.h>

constexpr size_t MEGABYTE = 1 << 20;
constexpr size_t MAX_STDIN_BYTES = 64 * MEGABYTE;

typedef struct {
    ParsedOptions *parsed;
    Arena *arena;
    const OptionSyntax *syntax;
    const char *usage_hint;
    char **next_argument;
    char **end;
} OptionParser;

static int find_choice(const char *const *choices, const char *string)
{
    for (int i = 0; choices[i]; i++)
        if (sqlite3_stricmp(string, choices[i]) == 0)
            return i;
    return -1;
}

/* Sets `value->number`. Returns nullptr if the value is valid, or else what it must be. */
static const char *convert_value(OptionValue *value, Arena *arena)
{
    /* The odd indexes are true. */
    static const char *const booleans[] = {"false", "true", "0",  "1",    "no",
                                           "yes",   "off",  "on", nullptr};
    const Option *option = value->option;
    const char *string = value->string;
    char *end;

    switch (option->type) {
    case OPTION_TYPE_SWITCH:
    case OPTION_TYPE_BOOLEAN:
        value->number = find_choice(booleans, string) % 2;
        return value->number >= 0 ? nullptr : "true or false";
    case OPTION_TYPE_CHOICE:
        value->number = find_choice(option->choices, string);
        return value->number >= 0
                   ? nullptr
                   : arena_format(arena, "one of %s",
                                  option_get_value_name(arena, &option_table[option->id]));
    case OPTION_TYPE_INTEGER:
    case OPTION_TYPE_NUMBER:
        bool is_integer = option->type == OPTION_TYPE_INTEGER;
        value->number = strtod(string, &end);
        if (!*end && value->number >= option->min && value->number <= option->max &&
            (!is_integer || value->number == floor(value->number)))
            return nullptr;
        return arena_format(arena, "%s from %.16g to %.16g", is_integer ? "an integer" : "a number",
                            option->min, option->max);
    default:
        return nullptr;
    }
}

static const char *get_display_name(const OptionValue *value)
{
    const Option *option = value->option;

    if (value->source == SOURCE_VARIABLE)
        return option->variable;
    return option->operand != OPERAND_NONE && option->value_name ? option->value_name
                                                                 : option->flag;
}

/* Validates `value`, and makes it the effective value unless that has a higher precedence. An empty
 * string is an error, not an absent value: `--branch "$UNSET"` must not write to the real file. */
static bool store_value(OptionParser *parser, OptionValue *value, Error *err)
{
    const Option *option = value->option;
    const char *name = get_display_name(value);
    const char *hint = option->hint ? option->hint : parser->usage_hint;

    if (!value->string[0])
        return error_set(err, ERR_BAD_ARGUMENT, hint, "%s must not be empty", name);
    if (option->type == OPTION_TYPE_STRING && !utf8_is_valid(value->string, strlen(value->string)))
        return error_set(err, ERR_BAD_ARGUMENT, hint, "%s is not valid UTF-8", name);
    const char *expected = convert_value(value, parser->arena);
    if (expected)
        return error_set(err, ERR_BAD_ARGUMENT, hint, "%s must be %s, not '%s'", name, expected,
                         value->string);

    OptionValue *effective = &parser->parsed->values[option->id];
    if (value->source >= effective->source)
        *effective = *value;
    return true;
}

static OptionValue *find_occurrence(const ParsedOptions *parsed, const Option *option)
{
    for (size_t i = 0; i < parsed->occurrence_count; i++)
        if (parsed->occurrences[i].option == option)
            return &parsed->occurrences[i];
    return nullptr;
}

static OptionValue *add_occurrence(ParsedOptions *parsed, OptionValue value)
{
    OptionValue *occurrence = &parsed->occurrences[parsed->occurrence_count++];

    *occurrence = value;
    return occurrence;
}

static bool report_unknown_flag(const OptionParser *parser, const char *flag, Error *err)
{
    OptionList options = parser->syntax->options;
    NameSuggestions suggestions = {.requested_name = flag};

    for (size_t i = 0; i < options.count; i++)
        if (options.items[i].flag)
            suggestions_add_candidate(&suggestions, options.items[i].flag);
    error_set(err, ERR_BAD_ARGUMENT, parser->usage_hint, "unknown flag %s", flag);
    return suggestions_prepend_hint(&suggestions, err);
}

/* Parses "--flag", "--flag=value" or "--flag value". */
static bool parse_flag(OptionParser *parser, const char *argument, Error *err)
{
    size_t flag_length = strcspn(argument, "=");
    const char *flag = arena_copy(parser->arena, argument, flag_length);
    const Option *option = options_find_flag(parser->syntax->options, flag);
    OptionValue value = {.option = option,
                         .source = SOURCE_ARGUMENT,
                         .string = "true",
                         .has_inline_value = argument[flag_length] == '='};

    if (!option)
        return report_unknown_flag(parser, flag, err);
    if (value.has_inline_value && option->type == OPTION_TYPE_SWITCH)
        return error_set(err, ERR_BAD_ARGUMENT, parser->usage_hint, "%s accepts no value", flag);
    if (value.has_inline_value) {
        value.string = argument + flag_length + 1;
    } else if (option_requires_value(option)) {
        if (parser->next_argument == parser->end)
            return error_set(err, ERR_BAD_ARGUMENT, parser->usage_hint, "%s requires a value",
                             flag);
        value.string = *parser->next_argument++;
    }
    if (option->is_unique && find_occurrence(parser->parsed, option))
        return error_set(err, ERR_BAD_ARGUMENT, parser->usage_hint, "%s is specified twice", flag);
    return store_value(parser, add_occurrence(parser->parsed, value), err);
}

static bool is_flag(const OptionParser *parser, const char *argument)
{
    return argument[0] == '-' &&
           (!parser->syntax->allows_dash_operands ||
            (argument[1] && strcspn(argument, "=") <= strcspn(argument, " \t\n")));
}

/* Adds operands as occurrences without an option. Continues after the first error, because a later
 * flag may select the format in which to report it. */
static bool parse_arguments(OptionParser *parser, Error *err)
{
    bool ok = true, is_after_separator = false;
    Error ignored;

    while (parser->next_argument < parser->end) {
        const char *argument = *parser->next_argument++;
        if (is_after_separator || !is_flag(parser, argument))
            add_occurrence(parser->parsed,
                           (OptionValue){.source = SOURCE_ARGUMENT, .string = argument});
        else if (strcmp(argument, "--") == 0)
            is_after_separator = true;
        else
            ok = parse_flag(parser, argument, ok ? err : &ignored) && ok;
    }
    return ok;
}

static const Option *find_unassigned_operand(const OptionParser *parser)
{
    OptionList options = parser->syntax->options;

    for (const Option *option = options.items; option < options.items + options.count; option++)
        if (option->operand == OPERAND_REPEATED ||
            (option->operand != OPERAND_NONE && !find_occurrence(parser->parsed, option)))
            return option;
    return nullptr;
}

static bool assign_operands(OptionParser *parser, Error *err)
{
    for (size_t i = 0; i < parser->parsed->occurrence_count; i++) {
        OptionValue *value = &parser->parsed->occurrences[i];
        if (value->option)
            continue;
        value->option = find_unassigned_operand(parser);
        if (!value->option)
            return error_set(err, ERR_BAD_ARGUMENT, parser->usage_hint,
                             "unexpected argument '%.60s'; quote a value that contains spaces",
                             value->string);
        if (!store_value(parser, value, err))
            return false;
    }
    return true;
}

/* Replaces the string of `value` with stdin, without a byte order mark. */
static bool read_value_from_stdin(OptionParser *parser, OptionValue *value, Error *err)
{
    Buffer input = {};

    while (input.length <= MAX_STDIN_BYTES && stream_read(&input, STREAM_INPUT))
        continue;
    size_t length = input.length;
    const char *string = arena_move_buffer(parser->arena, &input);
    if (length > MAX_STDIN_BYTES)
        return error_set(err, ERR_LIMIT_EXCEEDED, "Split the script.",
                         "the SQL on stdin exceeds the limit of %zu MB",
                         MAX_STDIN_BYTES / MEGABYTE);
    if (strlen(string) != length)
        return error_set(err, ERR_BAD_ARGUMENT, "If the file is UTF-16, save it as UTF-8.",
                         "the SQL on stdin contains a NUL byte");
    value->string = string + utf8_get_bom_length(string, length);
    return store_value(parser, value, err);
}

/* Applies stdin or the preset to `option`, and checks that a required operand is present. */
static bool complete_option(OptionParser *parser, const Option *option, Error *err)
{
    ParsedOptions *parsed = parser->parsed;
    OptionValue *value = find_occurrence(parsed, option);
    bool is_required = option->operand == OPERAND_REQUIRED;

    if (!value && option->reads_stdin && is_required && !terminal_is_attached(STREAM_INPUT))
        value = add_occurrence(
            parsed, (OptionValue){.option = option, .source = SOURCE_ARGUMENT, .string = "-"});
    if (value)
        return !option->reads_stdin || strcmp(value->string, "-") != 0 ||
               read_value_from_stdin(parser, value, err);
    if (option->preset_value) {
        OptionValue preset = {
            .option = option, .source = SOURCE_PRESET, .string = option->preset_value};
        return store_value(parser, add_occurrence(parsed, preset), err);
    }
    return !is_required ||
           error_set(err, ERR_BAD_ARGUMENT, parser->usage_hint, "missing required argument %s",
                     option_get_value_name(parser->arena, option));
}

/* An empty variable is treated as unset. */
static bool parse_variables(OptionParser *parser, Error *err)
{
    parser->usage_hint = "See localdb mcp --help.";
    for (const OptionId *id = server_variables; *id != OPTION_NONE; id++) {
        const Option *option = &option_table[*id];
        OptionValue value = {
            .option = option, .source = SOURCE_VARIABLE, .string = getenv(option->variable)};
        if (value.string && value.string[0] && !store_value(parser, &value, err))
            return false;
    }
    return true;
}

bool options_parse(ParsedOptions *out, Arena *arena, const OptionSyntax *syntax, int argc,
                   char **argv, Error *err)
{
    OptionList options = syntax->options;
    OptionParser parser = {
        .parsed = out,
        .arena = arena,
        .syntax = syntax,
        .usage_hint = arena_format(arena, "See localdb %s --help.", syntax->command_name),
        .next_argument = argv,
        .end = argv + argc,
    };

    *out = (ParsedOptions){
        .occurrences = arena_allocate(arena, ((size_t)argc + options.count) * sizeof(OptionValue))};
    for (size_t id = 0; id < OPTION_COUNT; id++) {
        out->values[id] =
            (OptionValue){.option = &option_table[id], .string = option_table[id].default_value};
        if (out->values[id].string)
            convert_value(&out->values[id], arena);
    }
    bool ok = parse_arguments(&parser, err) && assign_operands(&parser, err);
    for (size_t i = 0; ok && i < options.count; i++)
        ok = complete_option(&parser, &options.items[i], err);
    return ok && parse_variables(&parser, err);
}

bool options_parse_server(ParsedOptions *out, Arena *arena, int argc, char **argv, Error *err)
{
    OptionSyntax syntax = {.command_name = "mcp"};

    options_append(&syntax.options, arena, server_options, false);
    return options_parse(out, arena, &syntax, argc, argv, err);
}

static StringSlice collect_strings(Arena *arena, const ParsedOptions *parsed, OptionId id)
{
    StringSlice strings = {
        .items = arena_allocate(arena, (parsed->occurrence_count + 1) * sizeof *strings.items)};

    for (size_t i = 0; i < parsed->occurrence_count; i++)
        if (parsed->occurrences[i].option->id == id)
            strings.items[strings.count++] = parsed->occurrences[i].string;
    return strings;
}

bool options_build_settings(Settings *out, Arena *arena, const ParsedOptions *parsed, Error *err)
{
    const OptionValue *values = parsed->values;
    bool has_database = values[OPTION_DATABASE].string != nullptr;
    StringSlice paths =
        collect_strings(arena, parsed, has_database ? OPTION_DATABASE : OPTION_PATH);

    *out = (Settings){
        .paths = paths.items,
        .path_count = paths.count,
        .has_explicit_paths = paths.count > 0,
        .data_dir = values[OPTION_DATA_DIR].string,
        .config_path = values[OPTION_CONFIG].string,
        .has_explicit_config = values[OPTION_CONFIG].string != nullptr,
        /* A DATABASE argument is either a path or a configured name. */
        .allows_configured_names = has_database || values[OPTION_CONFIG].string || paths.count == 0,
        .files_dir = values[OPTION_FILES].string,
        .extensions = collect_strings(arena, parsed, OPTION_EXTENSION),
        .read_only = values[OPTION_READ_ONLY].number != 0,
        .confirm_all = values[OPTION_CONFIRM_ALL].number != 0,
        .confirm = (ConfirmMode)values[OPTION_CONFIRM].number,
        .max_rows = (int64_t)values[OPTION_MAX_ROWS].number,
        .has_explicit_max_rows = values[OPTION_MAX_ROWS].source != SOURCE_DEFAULT,
        .max_bytes = (size_t)values[OPTION_MAX_BYTES].number,
        .has_explicit_max_bytes = values[OPTION_MAX_BYTES].source != SOURCE_DEFAULT,
        .timeout_seconds = values[OPTION_TIMEOUT].number,
        .has_explicit_timeout = values[OPTION_TIMEOUT].source != SOURCE_DEFAULT,
        .clone_max_bytes = (uint64_t)(values[OPTION_CLONE_MEGABYTES].number * MEGABYTE),
        .sample_rows = (size_t)values[OPTION_SAMPLE_ROWS].number,
    };
    return settings_resolve_paths(out, arena, values[OPTION_DATABASE_ROOT].string, err);
}

bool options_load_settings(Settings *out, Arena *arena, int argc, char **argv, Error *err)
{
    ParsedOptions parsed;

    return options_parse_server(&parsed, arena, argc, argv, err) &&
           options_build_settings(out, arena, &parsed, err);
}
