/* subcommand.h: the declaration of a subcommand, and its parsed command line.
 *
 * To add one, define a Subcommand in its own file, declare it below, and list it in main.c. */
#ifndef CLI_SUBCOMMAND_H
#define CLI_SUBCOMMAND_H

#include "cli/options.h"
#include "render/output.h"
#include "tools/tool.h"

/* The section of `localdb --help` that lists a subcommand. */
typedef enum {
    SECTION_SETUP,
    SECTION_PLAIN_LANGUAGE,
    SECTION_READ_TOOLS,
    SECTION_WRITE_TOOLS,
    SECTION_COUNT,
} HelpSection;

typedef struct CommandLine CommandLine;

typedef struct {
    const char *name;
    HelpSection section;
    const char *usage;   /* The synopsis after the name. */
    const char *summary; /* One line, without a period. */
    const char *description;
    const char *example; /* A complete shell command. */

    const Tool *tool;                         /* nullptr unless it is a tool subcommand. */
    OptionList params;                        /* The options generated from `tool`. */
    const OptionReference *options;           /* Terminated by {}; or nullptr. */
    const OptionReference *inherited_options; /* server_options, tool_options or nullptr. */
    const OptionId *variables; /* To list in help. Terminated by OPTION_NONE; or nullptr. */
    bool allows_dash_operands; /* See OptionSyntax. */
    bool allows_missing_extensions;

    int (*run)(CommandLine *line); /* Returns the exit status. */
} Subcommand;

typedef struct {
    Subcommand *items;
    size_t count;
} SubcommandList;

struct CommandLine {
    Arena arena;
    const Subcommand *command;
    ParsedOptions options;
    Settings settings;
    OutputFormat format;
    cJSON *arguments; /* Owned: the arguments for `command->tool`; or nullptr. */
};

extern const Subcommand subcommand_mcp, subcommand_console, subcommand_approve, subcommand_install,
    subcommand_doctor, subcommand_demo, subcommand_ask, subcommand_eval;

/* Returns every option that `command` accepts, in `arena`. */
OptionList subcommand_get_options(Arena *arena, const Subcommand *command);

/* Parses the `argc` arguments after the name of `command` into `*line`, which must be zeroed. Fails
 * as options_parse() does, or if an --extension file does not exist. `line->format` is set on
 * failure too. Call command_line_free() in either case. */
[[nodiscard]] bool command_line_parse(CommandLine *line, const Subcommand *command, int argc,
                                      char **argv, Error *err);
void command_line_free(CommandLine *line);

#endif
