/* options.h: the table of all flags, operands and environment variables, and their parser.
 *
 * Invariant: parsing, --help, the man page and shell completion all read the same OptionList, so
 * they cannot disagree. A tool's parameters are converted to Options too, and the tool validates
 * their values as it does for any caller. Checked by: tests/test_cli_options.c. */
#ifndef CLI_OPTIONS_H
#define CLI_OPTIONS_H

#include "config/settings.h"

typedef enum {
    OPTION_NONE, /* Terminates lists. Also the id of a tool parameter, which is not in the table. */

    OPTION_PATH,
    OPTION_DATABASE,
    OPTION_READ_ONLY,
    OPTION_CONFIRM,
    OPTION_MAX_ROWS,
    OPTION_MAX_BYTES,
    OPTION_TIMEOUT,
    OPTION_FILES,
    OPTION_CONFIG,
    OPTION_EXTENSION,
    OPTION_DATABASE_ROOT,
    OPTION_DATA_DIR,
    OPTION_CONFIRM_ALL,
    OPTION_CLONE_MEGABYTES,
    OPTION_SAMPLE_ROWS,
    OPTION_LOG_LEVEL,

    OPTION_JSON,
    OPTION_CSV,

    OPTION_PORT,

    OPTION_APPROVAL_ID,
    OPTION_SHOW,
    OPTION_REJECT,

    OPTION_CLIENT,
    OPTION_PRINT,
    OPTION_NAME,
    OPTION_INTO,
    OPTION_SCOPE,

    OPTION_NEW_FILE,

    OPTION_REQUEST,
    OPTION_BRANCH,
    OPTION_CONFIRM_DESTRUCTIVE,
    OPTION_LIMIT,
    OPTION_SEND_ROWS,
    OPTION_LLM_PROVIDER,
    OPTION_LLM_VARIABLES,

    OPTION_GENERATOR,
    OPTION_CASES,
    OPTION_OUT,
    OPTION_MIN_ACCURACY,

    OPTION_COUNT,
} OptionId;

typedef enum {
    OPTION_TYPE_STRING,  /* Non-empty UTF-8. */
    OPTION_TYPE_PATH,    /* Non-empty, in any encoding. */
    OPTION_TYPE_SWITCH,  /* Accepts no value. */
    OPTION_TYPE_BOOLEAN, /* "--flag" or "--flag=false". Never consumes the next argument. */
    OPTION_TYPE_CHOICE,  /* One of `choices`, in any case. */
    OPTION_TYPE_INTEGER,
    OPTION_TYPE_NUMBER,
} OptionType;

/* Operands (arguments that are not flags) are assigned, in list order, to the options that accept
 * one and were not set by their flag. */
typedef enum { OPERAND_NONE, OPERAND_OPTIONAL, OPERAND_REQUIRED, OPERAND_REPEATED } OperandKind;

typedef struct {
    OptionId id;
    const char *flag;     /* With its dashes; or nullptr. */
    const char *variable; /* The environment variable; or nullptr. */
    OptionType type;
    const char *const *choices; /* Terminated by nullptr. */
    double min, max;            /* The inclusive range of an integer or a number. */
    const char *default_value;
    bool is_unique;         /* Repeating the flag is an error. Otherwise the last value applies. */
    const char *value_name; /* For help; nullptr to show `choices`. */
    const char *help;       /* nullptr if help does not list the option. */
    const char *hint;       /* Replaces the usual hint for an invalid value; or nullptr. */

    /* The following depend on the subcommand, and are unset in the table. */
    OperandKind operand;
    const char *preset_value; /* Applies if the option is absent, and overrides the variable. */
    const char *param_name;   /* The tool parameter that it sets; or nullptr. */
    bool reads_stdin;         /* If the value is "-", or a required operand is piped in. */
    bool is_inherited;        /* Shared with other subcommands, and documented there. */
} Option;

/* Indexed by OptionId. */
extern const Option option_table[OPTION_COUNT];

/* A subcommand's reference to a row of the table. Non-null fields override those of the row. */
typedef struct {
    OptionId id;
    const char *help;
    const char *value_name;
    const char *preset_value;
    OperandKind operand;
} OptionReference;

/* The options of `localdb mcp`, and those of every tool subcommand. Terminated by {}. */
extern const OptionReference server_options[];
extern const OptionReference tool_options[];

/* The variables that configure a server. Terminated by OPTION_NONE. */
extern const OptionId server_variables[];

typedef struct {
    Option *items;
    size_t count;
} OptionList;

/* Appends the options in `references`, which may be nullptr, except those whose flag is already in
 * `list`. Allocates in `arena`. */
void options_append(OptionList *list, Arena *arena, const OptionReference *references,
                    bool is_inherited);

/* Returns the option whose flag is `flag`, or nullptr. */
const Option *options_find_flag(OptionList list, const char *flag);

/* Returns true if "--flag", without "=value", consumes the next argument. */
bool option_requires_value(const Option *option);

/* Returns `value_name`, or `choices` joined as "a|b" in `arena`. */
const char *option_get_value_name(Arena *arena, const Option *option);

typedef enum { SOURCE_DEFAULT, SOURCE_VARIABLE, SOURCE_PRESET, SOURCE_ARGUMENT } OptionSource;

typedef struct {
    const Option *option;
    OptionSource source;
    const char *string;    /* nullptr if the option is absent and has no default. */
    double number;         /* For a switch or a boolean, 0 or 1. For a choice, its index. */
    bool has_inline_value; /* It was written as "--flag=value". */
} OptionValue;

typedef struct {
    OptionValue values[OPTION_COUNT]; /* The effective value of each row of the table. */
    OptionValue *occurrences;         /* The arguments in their order, followed by the presets. */
    size_t occurrence_count;
} ParsedOptions;

typedef struct {
    const char *command_name; /* For hints. */
    OptionList options;
    /* "-" and arguments such as "-- comment\nSELECT 1" are operands, not unknown flags. */
    bool allows_dash_operands;
} OptionSyntax;

/* Parses the `argc` arguments after the subcommand's name, then the server's variables. `*out`
 * borrows from `arena`, `syntax` and `argv`. Fails with ERR_BAD_ARGUMENT, or ERR_LIMIT_EXCEEDED for
 * oversized stdin. On failure `*out` still has every valid flag, so the output format is known. */
[[nodiscard]] bool options_parse(ParsedOptions *out, Arena *arena, const OptionSyntax *syntax,
                                 int argc, char **argv, Error *err);

/* Parses the arguments of `localdb mcp`, as options_parse() does. */
[[nodiscard]] bool options_parse_server(ParsedOptions *out, Arena *arena, int argc, char **argv,
                                        Error *err);

/* Converts `parsed` to settings, allocated in `arena`. Fails as settings_resolve_paths() does. */
[[nodiscard]] bool options_build_settings(Settings *out, Arena *arena, const ParsedOptions *parsed,
                                          Error *err);

/* Calls options_parse_server() and options_build_settings(). */
[[nodiscard]] bool options_load_settings(Settings *out, Arena *arena, int argc, char **argv,
                                         Error *err);

#endif
