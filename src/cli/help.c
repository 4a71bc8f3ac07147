/* help.c: formats --help for a terminal. */
#include "help.h"

#include "help_page.h"
#include "report.h"

#include <stdlib.h>
#include <string.h>

constexpr size_t PAGE_WIDTH = 80;
constexpr size_t LABEL_MARGIN = 2; /* Spaces before and after a label. */
constexpr size_t TOOL_HELP_COLUMN = 26;
constexpr size_t MAX_HELP_COLUMN = 32;

/* The cursor is at column `indent`, where continuation lines start too. */
static void print_wrapped(Printer *printer, size_t indent, const char *string)
{
    for (size_t column = indent; *string; string += strspn(string, " ")) {
        size_t length = strcspn(string, " ");
        if (column > indent && column + 1 + length > PAGE_WIDTH) {
            printer_end_line(printer);
            printer_write_spaces(printer, column = indent);
        }
        printer_format(printer, STYLE_PLAIN, "%s%.*s", column > indent ? " " : "", (int)length,
                       string);
        column += length + (column > indent);
        string += length;
    }
    printer_end_line(printer);
}

static void print_entry(Printer *printer, size_t help_column, const char *label, const char *help)
{
    size_t column = LABEL_MARGIN + strlen(label);

    printer_format(printer, STYLE_PLAIN, "%*s", (int)column, label);
    if (column + LABEL_MARGIN > help_column) {
        printer_end_line(printer);
        column = 0;
    }
    printer_write_spaces(printer, help_column - column);
    print_wrapped(printer, help_column, help);
}

static void print_heading(Printer *printer, const char *heading)
{
    printer_end_line(printer);
    printer_format_line(printer, STYLE_BOLD, "%s:", heading);
}

/* Fits the consecutive entries from index `first`, ignoring labels that need a line of their own.
 */
static size_t compute_help_column(const HelpPage *page, size_t first)
{
    size_t help_column = 0;

    for (size_t i = first; i < page->count && page->items[i].kind == BLOCK_ENTRY; i++) {
        size_t column = strlen(page->items[i].label) + 2 * LABEL_MARGIN;
        if (column <= MAX_HELP_COLUMN)
            help_column = MAX_OF(help_column, column);
    }
    return help_column;
}

int help_print_subcommand(const Subcommand *command)
{
    Printer printer = printer_open(STREAM_OUTPUT);
    Arena arena = {};
    HelpPage page = help_page_build(&arena, command, true);
    size_t help_column = 0;

    printer_format(&printer, STYLE_BOLD, "Usage:");
    printer_format_line(&printer, STYLE_PLAIN, " localdb %s %s", command->name, command->usage);
    for (size_t i = 0; i < page.count; i++) {
        const HelpBlock *block = &page.items[i];
        switch (block->kind) {
        case BLOCK_PARAGRAPH:
            printer_end_line(&printer);
            print_wrapped(&printer, 0, block->content);
            break;
        case BLOCK_HEADING:
            print_heading(&printer, block->content);
            help_column = command->tool ? TOOL_HELP_COLUMN : compute_help_column(&page, i + 1);
            break;
        case BLOCK_ENTRY:
            print_entry(&printer, help_column, block->label, block->content);
            break;
        case BLOCK_EXAMPLE:
            printer_write_lines(&printer, STYLE_PLAIN, "  ", block->content);
            break;
        }
    }
    free(page.items);
    arena_free(&arena);
    return report_close_printer(&printer, EXIT_SUCCESS);
}

int help_print_overview(SubcommandList commands, bool is_usage_error)
{
    static const char *const headings[SECTION_COUNT] = {
        [SECTION_SETUP] = "Set up and serve",
        [SECTION_PLAIN_LANGUAGE] = "Plain language",
        [SECTION_READ_TOOLS] = "Look",
        [SECTION_WRITE_TOOLS] = "Change",
    };
    Printer printer = printer_open(is_usage_error ? STREAM_ERRORS : STREAM_OUTPUT);

    printer_write_lines(&printer, STYLE_PLAIN, "",
                        "localdb " PROGRAM_SUMMARY ".\n"
                        "\n"
                        "Usage: localdb COMMAND [DATABASE] [ARGUMENTS] [FLAGS]\n"
                        "       localdb COMMAND --help\n"
                        "       localdb --version\n");
    for (HelpSection section = 0; section < SECTION_COUNT; section++) {
        print_heading(&printer, headings[section]);
        for (size_t i = 0; i < commands.count; i++)
            if (commands.items[i].section == section)
                print_entry(&printer, TOOL_HELP_COLUMN, commands.items[i].name,
                            commands.items[i].summary);
    }
    print_heading(&printer, "Example");
    printer_write_lines(&printer, STYLE_PLAIN, "  ",
                        "localdb demo shop.db\n"
                        "localdb query shop.db 'SELECT * FROM products LIMIT 3'");
    return report_close_printer(&printer, is_usage_error ? EXIT_USAGE : EXIT_SUCCESS);
}
