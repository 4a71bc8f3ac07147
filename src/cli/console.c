#include "console/console.h"

#include "cli/demo.h"
#include "report.h"
#include "subcommand.h"

#include <stdlib.h>

static int run_console(CommandLine *line)
{
    Settings environment_settings;
    ConsoleOptions options = {
        .port = (unsigned)line->options.values[OPTION_PORT].number,
        .settings = &line->settings,
        .environment_settings = &environment_settings,
        .demo_sql = demo_shop_sql,
    };
    Error err;
    bool ok = options_load_settings(&environment_settings, &line->arena, 0, nullptr, &err) &&
              console_serve(&options, &err);

    return ok ? EXIT_SUCCESS : report_error(&err);
}

static const OptionReference console_options[] = {{.id = OPTION_PORT}, {}};

const Subcommand subcommand_console = {
    .name = "console",
    .section = SECTION_SETUP,
    .usage = "[--port N] [FLAGS] [PATH...]",
    .summary = "See, approve and undo changes in a browser",
    .description = "Prints an address to open in a browser, which works once. PATHs and the other "
                   "flags are as for localdb mcp. With no database at all, it serves a demo shop.",
    .example = "localdb console shop.db",
    .options = console_options,
    .inherited_options = server_options,
    .run = run_console,
};
