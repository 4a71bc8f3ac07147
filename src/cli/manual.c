/* manual.c: formats localdb(1) with the man macros. */
#include "help.h"

#include "base/version.h"
#include "help_page.h"
#include "report.h"

#include <stdlib.h>
#include <string.h>

static const char PAGE_HEADER[] =
    ".TH LOCALDB 1 " LOCALDB_DATE " \"localdb " LOCALDB_VERSION "\"\n"
    ".nh\n"
    ".ad l\n"
    ".SH NAME\n"
    "localdb \\- " PROGRAM_SUMMARY "\n"
    ".SH SYNOPSIS\n"
    ".B localdb\n"
    "COMMAND [DATABASE] [ARGUMENTS] [FLAGS]\n"
    ".SH DESCRIPTION\n"
    ".B localdb mcp\n"
    "serves the Model Context Protocol.\n"
    "Reads cannot write, a preview shows the true impact of any SQL,\n"
    "destructive changes need approval, and every write can be undone.\n"
    "Each of its tools is also a command, with the same snapshots and history.\n"
    ".SH COMMANDS\n";

static const char PAGE_FOOTER[] =
    ".SH EXIT STATUS\n"
    "0 on success, 2 for a mistake in the command line, and 1 for most\n"
    "other failures.\n"
    ".SH SEE ALSO\n"
    ".BR sqlite3 (1)\n";

static void print_character(Printer *printer, const char *character, size_t length)
{
    static const char special_characters[] = "\\-'`\"^~";
    static const char *const escapes[] = {"\\e",   "\\-",   "\\(aq", "\\(ga",
                                          "\\(dq", "\\(ha", "\\(ti"};
    const char *match = strchr(special_characters, *character);
    if (match)
        printer_format(printer, STYLE_PLAIN, "%s", escapes[match - special_characters]);
    else
        printer_write(printer, STYLE_PLAIN, character, length);
}

/* Prints `request`, then `string` escaped so that roff renders it literally and examples can be
 * pasted. */
static void print_escaped_line(Printer *printer, const char *request, const char *string)
{
    printer_format(printer, STYLE_PLAIN, "%s%s", request, string[0] == '.' ? "\\&" : "");
    for (size_t length; *string; string += length) {
        length = utf8_get_character_length(string, strlen(string));
        print_character(printer, string, length);
    }
    printer_end_line(printer);
}

static void print_request(Printer *printer, const char *request)
{
    printer_format_line(printer, STYLE_PLAIN, "%s", request);
}

static void print_block(Printer *printer, const HelpBlock *block)
{
    switch (block->kind) {
    case BLOCK_PARAGRAPH:
        print_escaped_line(printer, "", block->content);
        break;
    case BLOCK_HEADING:
        print_request(printer, ".PP");
        print_escaped_line(printer, ".I ", block->content);
        break;
    case BLOCK_ENTRY:
        print_request(printer, ".TP");
        print_escaped_line(printer, ".B ", block->label);
        if (block->content[0])
            print_escaped_line(printer, "", block->content);
        break;
    case BLOCK_EXAMPLE:
        print_request(printer, ".IP");
        print_escaped_line(printer, "", block->content);
        break;
    }
}

/* Prints `page` and frees it. */
static void print_subsection(Printer *printer, const char *title, HelpPage page)
{
    print_escaped_line(printer, ".SS ", title);
    for (size_t i = 0; i < page.count; i++)
        print_block(printer, &page.items[i]);
    free(page.items);
}

static void print_subcommands(Printer *printer, Arena *arena, SubcommandList commands,
                              bool prints_tools)
{
    for (size_t i = 0; i < commands.count; i++) {
        const Subcommand *command = &commands.items[i];
        if ((command->tool != nullptr) == prints_tools)
            print_subsection(printer,
                             arena_format(arena, "localdb %s %s", command->name, command->usage),
                             help_page_build(arena, command, false));
    }
}

int manual_print_page(SubcommandList commands)
{
    Printer printer = printer_open(STREAM_OUTPUT);
    Arena arena = {};
    HelpPage tool_flags = {};

    printer_write_lines(&printer, STYLE_PLAIN, "", PAGE_HEADER);
    print_subcommands(&printer, &arena, commands, false);
    print_request(&printer, ".SH TOOLS");
    help_page_add_tool_flags(&tool_flags, &arena);
    print_subsection(&printer, TOOL_FLAGS_HEADING, tool_flags);
    print_subcommands(&printer, &arena, commands, true);
    printer_write_lines(&printer, STYLE_PLAIN, "", PAGE_FOOTER);
    arena_free(&arena);
    return report_close_printer(&printer, EXIT_SUCCESS);
}
