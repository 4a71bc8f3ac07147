/* complete.c: completion for all shells. The scripts in src/release/completions only forward the
 * arguments, so the candidates always match the installed version. */
#include "help.h"

#include "help_page.h"
#include "report.h"
#include "setup/clients.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    Printer printer;
    Arena arena;
    const char *prefix; /* The incomplete argument at the cursor. */
} Completion;

/* Prints `candidate` with the first sentence of `description`, if it starts with the prefix. */
static void add_candidate(Completion *completion, const char *candidate, const char *description)
{
    if (strncmp(candidate, completion->prefix, strlen(completion->prefix)) != 0)
        return;
    const char *sentence_end = strstr(description, ". ");
    size_t length = sentence_end ? (size_t)(sentence_end - description) : strlen(description);
    buffer_format(&completion->printer.pending, "%s\t%.*s\n", candidate, (int)length, description);
}

static void complete_value(Completion *completion, const Option *option)
{
    if (option->id == OPTION_CLIENT)
        for (const McpClientConfig *client = mcp_clients; client->name; client++)
            add_candidate(completion, client->name, client->title);
    for (const char *const *choice = option->choices; choice && *choice; choice++)
        add_candidate(completion, *choice, "");
}

static void complete_flag(Completion *completion, OptionList options)
{
    for (const Option *option = options.items; option < options.items + options.count; option++)
        if (help_is_listed_flag(option))
            add_candidate(completion, option->flag, help_format_option(&completion->arena, option));
    add_candidate(completion, "--help", "Explain this command");
}

static void complete_operand(Completion *completion, OptionList options, size_t operand_index)
{
    for (size_t i = 0; i < options.count; i++)
        if (options.items[i].operand != OPERAND_NONE && operand_index-- == 0)
            complete_value(completion, &options.items[i]);
}

/* `argv` has the arguments between the subcommand's name and the one at the cursor. */
static void complete_argument(Completion *completion, const Subcommand *command, int argc,
                              char **argv)
{
    OptionList options = subcommand_get_options(&completion->arena, command);
    size_t operand_count = 0;

    for (int i = 0; i < argc; i++) {
        const Option *option = options_find_flag(options, argv[i]);
        operand_count += argv[i][0] != '-';
        if (option && option_requires_value(option) && ++i == argc) {
            complete_value(completion, option);
            return;
        }
    }
    if (completion->prefix[0] == '-')
        complete_flag(completion, options);
    else
        complete_operand(completion, options, operand_count);
}

static void complete_subcommand(Completion *completion, SubcommandList commands)
{
    for (size_t i = 0; i < commands.count; i++)
        add_candidate(completion, commands.items[i].name, commands.items[i].summary);
    if (completion->prefix[0] == '-') {
        add_candidate(completion, "--help", "List the commands");
        add_candidate(completion, "--version", "Print the version");
    }
}

int complete_print_candidates(SubcommandList commands, int argc, char **argv)
{
    Completion completion = {.printer = printer_open(STREAM_OUTPUT),
                             .prefix = argc > 1 ? argv[argc - 1] : ""};

    if (argc <= 2 || (argc == 3 && strcmp(argv[1], "help") == 0))
        complete_subcommand(&completion, commands);
    for (size_t i = 0; argc > 2 && i < commands.count; i++)
        if (strcmp(commands.items[i].name, argv[1]) == 0)
            complete_argument(&completion, &commands.items[i], argc - 3, argv + 2);
    arena_free(&completion.arena);
    return report_close_printer(&completion.printer, EXIT_SUCCESS);
}
