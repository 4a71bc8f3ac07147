/* help_page.h: a subcommand's help as a sequence of blocks, for --help and the man page. */
#ifndef CLI_HELP_PAGE_H
#define CLI_HELP_PAGE_H

#include "subcommand.h"

#define PROGRAM_SUMMARY "lets an AI agent work on a SQLite file without being able to ruin it"
#define TOOL_FLAGS_HEADING "Flags of every tool"

typedef enum { BLOCK_PARAGRAPH, BLOCK_HEADING, BLOCK_ENTRY, BLOCK_EXAMPLE } HelpBlockKind;

typedef struct {
    HelpBlockKind kind;
    const char *label; /* For BLOCK_ENTRY: "SQL", "--limit N" or "--format csv|json". */
    const char *content;
} HelpBlock;

/* The caller frees `items`. The strings are allocated in the `arena` parameter, or are static. */
typedef LIST(HelpBlock) HelpPage;

/* With `includes_tool_flags`, the page of a tool lists the flags that all tools share. */
HelpPage help_page_build(Arena *arena, const Subcommand *command, bool includes_tool_flags);

/* Appends an entry for each flag that all tools share. */
void help_page_add_tool_flags(HelpPage *page, Arena *arena);

/* Returns the help of `option`, followed by its default value in parentheses if it has one. */
const char *help_format_option(Arena *arena, const Option *option);

/* Returns true if help documents `option` by its flag, not as an operand. */
bool help_is_listed_flag(const Option *option);

#endif
