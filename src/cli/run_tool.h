/* run_tool.h: the state and helpers of the subcommands that call tools. */
#ifndef CLI_RUN_TOOL_H
#define CLI_RUN_TOOL_H

#include "planner/tool_client.h"
#include "subcommand.h"

typedef struct {
    CommandLine *line;
    Output output;
    Buffer reply;
    bool was_declined;
    /* The last call that required a prompt. The arguments are owned. */
    const char *prompted_tool;
    cJSON *prompted_arguments;
} ToolRun;

/* The result borrows `line`. Release it with tool_run_close(), after closing its output. */
ToolRun tool_run_open(CommandLine *line);

/* Frees `run`, and removes the files of ":memory:". */
void tool_run_close(ToolRun *run);

/* Returns a client whose calls run in this process. Ctrl-C during a call terminates the process. */
ToolClient tool_run_create_client(ToolRun *run, const char *database, const char *branch);

/* The Subcommand.run function of every tool. */
int run_tool_command(CommandLine *line);

/* Prompts for the last call of that client, which returned `result` and `reply`. Returns true if
 * the user approves. */
bool tool_run_ask_approval(const ToolRun *run, const CallResult *result, JsonSpan reply);

#endif
