/* main.c: selects the subcommand, parses its arguments and runs it. */
#include "base/version.h"
#include "db/connection.h"
#include "db/engine.h"
#include "help.h"
#include "name.h"
#include "recover.h"
#include "report.h"
#include "tool_subcommand.h"
#include "worker/client.h"

#include <stdlib.h>
#include <string.h>

/* The subcommands that are not tools, in the order of the help. */
static const Subcommand *const subcommands[] = {
    &subcommand_mcp,    &subcommand_console, &subcommand_approve, &subcommand_install,
    &subcommand_doctor, &subcommand_demo,    &subcommand_ask,     &subcommand_eval,
};

static SubcommandList list_subcommands(Arena *arena)
{
    LIST(Subcommand) commands = {};

    for (size_t i = 0; i < COUNT_OF(subcommands); i++)
        LIST_PUSH(commands, *subcommands[i]);
    for (const Tool *const *tool = tool_table; *tool; tool++)
        LIST_PUSH(commands, tool_subcommand_build(arena, *tool));
    return (SubcommandList){
        arena_move_array(arena, commands.items, commands.count * sizeof(Subcommand)),
        commands.count};
}

/* A tool is found by its MCP name too: "list_tables" as well as "list-tables". */
static bool find_subcommand(Subcommand *out, Arena *arena, const char *name, Error *err)
{
    for (size_t i = 0; i < COUNT_OF(subcommands); i++) {
        if (strcmp(name, subcommands[i]->name) == 0) {
            *out = *subcommands[i];
            return true;
        }
    }
    for (const Tool *const *tool = tool_table; *tool; tool++) {
        if (strcmp(name, (*tool)->name) == 0 ||
            strcmp(name, name_convert_case(arena, (*tool)->name, '-')) == 0) {
            *out = tool_subcommand_build(arena, *tool);
            return true;
        }
    }
    SubcommandList commands = list_subcommands(arena);
    NameSuggestions suggestions = {.requested_name = name};
    for (size_t i = 0; i < commands.count; i++)
        suggestions_add_candidate(&suggestions, commands.items[i].name);
    error_set(err, ERR_BAD_ARGUMENT, "See localdb --help.", "unknown command '%s'", name);
    suggestions_prepend_hint(&suggestions, err);
    return false;
}

static int print_subcommand_help(Arena *arena, const char *name)
{
    Subcommand command;
    Error err;

    return find_subcommand(&command, arena, name, &err) ? help_print_subcommand(&command)
                                                        : report_error(&err);
}

static int run_subcommand(Arena *arena, const char *name, int argc, char **argv)
{
    Subcommand command;
    CommandLine line = {};
    Error err;
    int status;

    if (find_subcommand(&command, arena, name, &err) &&
        command_line_parse(&line, &command, argc, argv, &err)) {
        status = command.run(&line);
    } else {
        Output output = {.printer = printer_open(STREAM_OUTPUT), .format = line.format};
        status = output_report_error(&output, &err);
    }
    command_line_free(&line);
    return status;
}

static bool has_flag(int argc, char **argv, const char *flag)
{
    for (int i = 1; i < argc && strcmp(argv[i], "--") != 0; i++)
        if (strcmp(argv[i], flag) == 0)
            return true;
    return false;
}

static int print_version(void)
{
    Printer printer = printer_open(STREAM_OUTPUT);

    printer_format_line(&printer, STYLE_PLAIN, "localdb %s (SQLite %s)", LOCALDB_VERSION,
                        sqlite3_libversion());
    return report_close_printer(&printer, EXIT_SUCCESS);
}

static int report_unsupported_sqlite(void)
{
    Error err;

    error_set(&err, ERR_UNAVAILABLE,
              "Upgrade the shared library, or build localdb without SQLITE_ORIGIN=system.",
              "the loaded SQLite is %s; %s or newer is required", sqlite3_libversion(),
              ENGINE_MIN_VERSION);
    return report_error(&err);
}

static int run_program(Arena *arena, int argc, char **argv)
{
    bool has_help_flag = has_flag(argc, argv, "--help") || has_flag(argc, argv, "-h");

    if (argc < 2 || (has_help_flag && argv[1][0] == '-'))
        return help_print_overview(list_subcommands(arena), !has_help_flag);
    if (has_flag(argc, argv, "--version"))
        return print_version();
    const char *name = argv[1];
    if (strcmp(name, "help") == 0)
        return argc > 2 ? print_subcommand_help(arena, argv[2])
                        : help_print_overview(list_subcommands(arena), false);
    if (sqlite3_libversion_number() < ENGINE_MIN_VERSION_NUMBER)
        return report_unsupported_sqlite();
    if (has_help_flag)
        return print_subcommand_help(arena, name);
    connection_init_libraries();

    /* Internal commands, which have no options and no help. */
    if (strcmp(name, WORKER_COMMAND) == 0)
        return worker_main();
    if (strcmp(name, RECOVER_COMMAND) == 0)
        return recover_main(argc - 2, argv + 2);
    if (strcmp(name, "manual") == 0)
        return manual_print_page(list_subcommands(arena));
    if (strcmp(name, "complete") == 0)
        return complete_print_candidates(list_subcommands(arena), argc - 2, argv + 2);
    return run_subcommand(arena, name, argc - 2, argv + 2);
}

int main(int argc, char **argv)
{
    Arena arena = {};

    process_init();
    int status = run_program(&arena, argc, argv);
    arena_free(&arena);
    return status;
}
