#include "mcp/stdio_transport.h"
#include "subcommand.h"

static int run_mcp(CommandLine *line)
{
    return mcp_serve_stdio(&line->settings);
}

const Subcommand subcommand_mcp = {
    .name = "mcp",
    .section = SECTION_SETUP,
    .usage = "[FLAGS] [PATH...]",
    .summary = "Serve MCP on stdin and stdout",
    .description =
        "A PATH is a database file, a directory of them, or :memory: for a temporary one.",
    .example = "localdb mcp --timeout 10 ~/data/shop.db",
    .options = server_options,
    .variables = server_variables,
    .run = run_mcp,
};
