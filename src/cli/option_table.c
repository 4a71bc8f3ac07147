/* option_table.c: every flag, operand and variable of the CLI, except the tools' parameters. */
#include "cli/options.h"

#include <string.h>

constexpr double MAX_EXACT_INTEGER = 0x1p53;

static const char *const confirm_modes[] = {
    [CONFIRM_AUTO] = "auto", [CONFIRM_AGENT] = "agent", [CONFIRM_HUMAN] = "human", nullptr};

static const char *const claude_code_scopes[] = {"user", "project", "local", nullptr};

#define OPTION(option_id, ...) [option_id] = {.id = option_id, __VA_ARGS__}

const Option option_table[OPTION_COUNT] = {
    /* Settings */
    OPTION(OPTION_PATH, .type = OPTION_TYPE_PATH, .value_name = "PATH"),
    OPTION(OPTION_DATABASE, .flag = "--database", .type = OPTION_TYPE_PATH, .is_unique = true,
           .value_name = "DATABASE"),
    OPTION(OPTION_READ_ONLY, .flag = "--read-only", .type = OPTION_TYPE_BOOLEAN,
           .help = "Offer no tool that writes"),
    OPTION(OPTION_CONFIRM, .flag = "--confirm", .type = OPTION_TYPE_CHOICE,
           .choices = confirm_modes, .default_value = "auto",
           .help = "Who approves a destructive change"),
    OPTION(OPTION_MAX_ROWS, .flag = "--max-rows", .variable = "LOCALDB_MAX_PREVIEW_ROWS",
           .type = OPTION_TYPE_INTEGER, .min = 1, .max = 1e9, .default_value = "200",
           .value_name = "N", .help = "Maximum rows in a result"),
    OPTION(OPTION_MAX_BYTES, .flag = "--max-bytes", .type = OPTION_TYPE_INTEGER, .min = 500,
           .max = 1e9, .default_value = "24000", .value_name = "N",
           .help = "Maximum bytes in a result"),
    OPTION(OPTION_TIMEOUT, .flag = "--timeout", .type = OPTION_TYPE_NUMBER, .min = 0.001,
           .max = 1e6, .default_value = "30", .value_name = "SECONDS",
           .help = "Timeout for one call"),
    OPTION(OPTION_FILES, .flag = "--files", .type = OPTION_TYPE_PATH, .value_name = "DIR",
           .help = "Offer import_file and export_file, in DIR only"),
    OPTION(OPTION_CONFIG, .flag = "--config", .variable = "LOCALDB_CONFIG",
           .type = OPTION_TYPE_PATH, .value_name = "FILE",
           .help = "Named databases and their policies"),
    OPTION(OPTION_EXTENSION, .flag = "--extension", .type = OPTION_TYPE_PATH, .value_name = "FILE",
           .help = "Load a trusted SQLite extension; repeatable"),
    OPTION(OPTION_DATABASE_ROOT, .variable = "LOCALDB_DB_ROOT", .type = OPTION_TYPE_PATH,
           .help = "The directory to serve when no PATH is given"),
    OPTION(OPTION_DATA_DIR, .variable = "LOCALDB_DATA_DIR", .type = OPTION_TYPE_PATH,
           .help = "Where snapshots and history are stored"),
    OPTION(OPTION_CONFIRM_ALL, .variable = "LOCALDB_REQUIRE_CONFIRM_ALL",
           .type = OPTION_TYPE_BOOLEAN, .default_value = "false",
           .help = "Whether every write needs approval"),
    OPTION(OPTION_CLONE_MEGABYTES, .variable = "LOCALDB_SANDBOX_MAX_MB", .type = OPTION_TYPE_NUMBER,
           .max = 1e6, .default_value = "4", .help = "Largest database previewed in a memory copy"),
    OPTION(OPTION_SAMPLE_ROWS, .variable = "LOCALDB_SANDBOX_SAMPLE_ROWS",
           .type = OPTION_TYPE_INTEGER, .max = 1e4, .default_value = "10",
           .help = "Sample rows for each table in an impact"),
    /* Read by base/log.c, so any value is accepted here. */
    OPTION(OPTION_LOG_LEVEL, .variable = "LOG_LEVEL", .type = OPTION_TYPE_PATH,
           .default_value = "info", .help = "debug, info, warn or error, to stderr"),

    /* Output formats */
    OPTION(OPTION_JSON, .flag = "--json", .type = OPTION_TYPE_SWITCH,
           .help = "Print the tool's own JSON, for a failure too."),
    OPTION(OPTION_CSV, .flag = "--csv", .type = OPTION_TYPE_SWITCH,
           .help = "Print the rows of the result as CSV."),

    /* console */
    OPTION(OPTION_PORT, .flag = "--port", .type = OPTION_TYPE_INTEGER, .max = 65535,
           .value_name = "N", .help = "Listen on this port of 127.0.0.1 (0: any that is free)"),

    /* approve */
    OPTION(OPTION_APPROVAL_ID, .value_name = "ID"),
    OPTION(OPTION_SHOW, .flag = "--show", .type = OPTION_TYPE_SWITCH,
           .help = "Show the change without applying it"),
    OPTION(OPTION_REJECT, .flag = "--reject", .type = OPTION_TYPE_SWITCH,
           .help = "Remove the change from the queue"),

    /* install */
    OPTION(OPTION_CLIENT, .value_name = "CLIENT"),
    OPTION(OPTION_PRINT, .flag = "--print", .type = OPTION_TYPE_SWITCH,
           .help = "Only show the entry"),
    OPTION(OPTION_NAME, .flag = "--name", .default_value = "localdb", .value_name = "NAME",
           .help = "The name of the entry"),
    OPTION(OPTION_INTO, .flag = "--into", .type = OPTION_TYPE_PATH, .value_name = "FILE",
           .help = "Edit this file instead of the client's default one"),
    OPTION(OPTION_SCOPE, .flag = "--scope", .type = OPTION_TYPE_CHOICE,
           .choices = claude_code_scopes, .default_value = "user",
           .help = "The scope of a claude-code entry"),

    /* demo */
    OPTION(OPTION_NEW_FILE, .type = OPTION_TYPE_PATH, .value_name = "NEW_FILE"),

    /* ask. The planner reads the variables; these rows document them. */
    OPTION(OPTION_REQUEST, .flag = "--request", .is_unique = true, .value_name = "REQUEST"),
    OPTION(OPTION_BRANCH, .flag = "--branch", .is_unique = true, .value_name = "NAME",
           .help = "Work on a branch"),
    OPTION(OPTION_CONFIRM_DESTRUCTIVE, .flag = "--confirm-destructive", .type = OPTION_TYPE_BOOLEAN,
           .is_unique = true, .help = "Approve a destructive change without a prompt"),
    OPTION(OPTION_LIMIT, .flag = "--limit", .type = OPTION_TYPE_INTEGER, .min = 1,
           .max = MAX_EXACT_INTEGER, .default_value = "200", .is_unique = true, .value_name = "N",
           .help = "Maximum rows in the result"),
    OPTION(OPTION_SEND_ROWS, .flag = "--send-rows", .type = OPTION_TYPE_BOOLEAN, .is_unique = true,
           .help = "Let a model see a few rows, and values in errors"),
    OPTION(OPTION_LLM_PROVIDER, .variable = "LLM_PROVIDER",
           .help = "heuristic (the default: offline), ollama, anthropic or openai"),
    OPTION(OPTION_LLM_VARIABLES, .variable = "X_MODEL, X_BASE_URL, X_API_KEY, X_API_KEY_VARIABLE",
           .help = "For X in OLLAMA, ANTHROPIC and OPENAI"),

    /* eval */
    OPTION(OPTION_GENERATOR, .flag = "--generator", .is_unique = true, .value_name = "SPEC",
           .help = "The SQL generator to score"),
    OPTION(OPTION_CASES, .flag = "--cases", .type = OPTION_TYPE_PATH, .is_unique = true,
           .value_name = "FILE", .help = "JSON Lines of question, sql and an optional category"),
    OPTION(OPTION_OUT, .flag = "--out", .type = OPTION_TYPE_PATH, .is_unique = true,
           .value_name = "FILE", .help = "Write the result of every case there, as JSON"),
    OPTION(OPTION_MIN_ACCURACY, .flag = "--min-accuracy", .type = OPTION_TYPE_NUMBER, .max = 1,
           .is_unique = true, .value_name = "X",
           .help = "Exit with 1 below this execution accuracy, from 0 to 1",
           .hint = "For 60%, write 0.6."),
};

const OptionReference server_options[] = {
    {.id = OPTION_PATH, .operand = OPERAND_REPEATED},
    {.id = OPTION_READ_ONLY},
    {.id = OPTION_CONFIRM},
    {.id = OPTION_MAX_ROWS},
    {.id = OPTION_MAX_BYTES},
    {.id = OPTION_TIMEOUT},
    {.id = OPTION_FILES},
    {.id = OPTION_CONFIG},
    {.id = OPTION_EXTENSION},
    {},
};

/* The server's limits protect a model's context window. A CLI user has a pager and Ctrl-C, so the
 * presets raise them to their maximum. */
const OptionReference tool_options[] = {
    {.id = OPTION_JSON},
    {.id = OPTION_CSV},
    {.id = OPTION_MAX_ROWS, .help = "Maximum rows in a result.", .preset_value = "1e9"},
    {.id = OPTION_MAX_BYTES, .help = "Maximum bytes of JSON in a result.", .preset_value = "1e9"},
    {.id = OPTION_TIMEOUT, .help = "Roll back and fail after this timeout.", .preset_value = "1e6"},
    {.id = OPTION_READ_ONLY, .help = "Reject every write."},
    {.id = OPTION_CONFIRM,
     .help = "With human, only an answer at a terminal approves.",
     .value_name = "MODE"},
    {.id = OPTION_CONFIG, .help = "Named databases and their policies."},
    {.id = OPTION_EXTENSION, .help = "Load a trusted SQLite extension. Repeatable."},
    {},
};

const OptionId server_variables[] = {
    OPTION_CONFIG,      OPTION_DATABASE_ROOT, OPTION_DATA_DIR,
    OPTION_CONFIRM_ALL, OPTION_MAX_ROWS,      OPTION_CLONE_MEGABYTES,
    OPTION_SAMPLE_ROWS, OPTION_LOG_LEVEL,     OPTION_NONE,
};

const Option *options_find_flag(OptionList list, const char *flag)
{
    for (size_t i = 0; i < list.count; i++)
        if (list.items[i].flag && strcmp(list.items[i].flag, flag) == 0)
            return &list.items[i];
    return nullptr;
}

static Option resolve_reference(const OptionReference *reference, bool is_inherited)
{
    Option option = option_table[reference->id];

    if (reference->help) {
        option.help = reference->help;
        option.default_value = nullptr; /* Omits it from the help. Parsing uses the table's. */
    }
    if (reference->value_name)
        option.value_name = reference->value_name;

    option.preset_value = reference->preset_value;
    option.operand = reference->operand;
    option.is_inherited = is_inherited;
    return option;
}

void options_append(OptionList *list, Arena *arena, const OptionReference *references,
                    bool is_inherited)
{
    size_t reference_count = 0;

    while (references && references[reference_count].id != OPTION_NONE)
        reference_count++;
    Option *items = arena_allocate(arena, (list->count + reference_count + 1) * sizeof *items);
    for (size_t i = 0; i < list->count; i++)
        items[i] = list->items[i];
    list->items = items;
    for (size_t i = 0; i < reference_count; i++) {
        Option option = resolve_reference(&references[i], is_inherited);
        if (!option.flag || !options_find_flag(*list, option.flag))
            items[list->count++] = option;
    }
}

bool option_requires_value(const Option *option)
{
    return option->type != OPTION_TYPE_SWITCH && option->type != OPTION_TYPE_BOOLEAN;
}

const char *option_get_value_name(Arena *arena, const Option *option)
{
    if (option->value_name)
        return option->value_name;
    const char *joined = option->choices[0];
    for (const char *const *choice = option->choices + 1; *choice; choice++)
        joined = arena_format(arena, "%s|%s", joined, *choice);
    return joined;
}
