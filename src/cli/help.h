/* help.h: the documentation that is generated from the subcommands and their options. Each function
 * writes to stdout and returns the exit status. */
#ifndef CLI_HELP_H
#define CLI_HELP_H

#include "subcommand.h"

/* Lists `commands`. With `is_usage_error`, writes to stderr and returns EXIT_USAGE. */
int help_print_overview(SubcommandList commands, bool is_usage_error);

int help_print_subcommand(const Subcommand *command);

/* Prints localdb(1) as roff. */
int manual_print_page(SubcommandList commands);

/* `argv` is "--" followed by the shell's arguments up to the cursor. Prints the candidates for the
 * last one as lines of "candidate TAB description", or nothing where a path is expected. */
int complete_print_candidates(SubcommandList commands, int argc, char **argv);

#endif
