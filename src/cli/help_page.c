#include "help_page.h"

const char *help_format_option(Arena *arena, const Option *option)
{
    return option->default_value
               ? arena_format(arena, "%s (%s)", option->help, option->default_value)
               : option->help;
}

bool help_is_listed_flag(const Option *option)
{
    return option->flag && option->help && !(option->param_name && option->operand != OPERAND_NONE);
}

static void add_block(HelpPage *page, HelpBlockKind kind, const char *content)
{
    LIST_PUSH(*page, (HelpBlock){.kind = kind, .content = content});
}

static const char *format_label(Arena *arena, const Option *option)
{
    if (!help_is_listed_flag(option))
        return option_get_value_name(arena, option);
    return option_requires_value(option)
               ? arena_format(arena, "%s %s", option->flag, option_get_value_name(arena, option))
               : option->flag;
}

/* `heading` is added before the first entry, unless it is nullptr. */
static void add_options(HelpPage *page, Arena *arena, const char *heading, OptionList options)
{
    for (const Option *option = options.items; option < options.items + options.count; option++) {
        if (!option->help || option->is_inherited)
            continue;
        if (heading)
            add_block(page, BLOCK_HEADING, heading);
        heading = nullptr;
        LIST_PUSH(*page, (HelpBlock){BLOCK_ENTRY, format_label(arena, option),
                                     help_format_option(arena, option)});
    }
}

static void add_variables(HelpPage *page, Arena *arena, const OptionId *ids)
{
    add_block(page, BLOCK_HEADING, "Environment");
    for (; *ids != OPTION_NONE; ids++) {
        const Option *option = &option_table[*ids];
        const char *help = option->flag ? arena_format(arena, "As %s", option->flag)
                                        : help_format_option(arena, option);
        LIST_PUSH(*page, (HelpBlock){BLOCK_ENTRY, option->variable, help});
    }
}

void help_page_add_tool_flags(HelpPage *page, Arena *arena)
{
    OptionList options = {};

    options_append(&options, arena, tool_options, false);
    add_options(page, arena, nullptr, options);
}

HelpPage help_page_build(Arena *arena, const Subcommand *command, bool includes_tool_flags)
{
    HelpPage page = {};

    if (!command->tool)
        add_block(&page, BLOCK_PARAGRAPH, arena_format(arena, "%s.", command->summary));
    add_block(&page, BLOCK_PARAGRAPH, command->description);
    add_options(&page, arena, command->tool ? "Arguments" : "Flags",
                subcommand_get_options(arena, command));
    if (command->tool && includes_tool_flags) {
        add_block(&page, BLOCK_HEADING, TOOL_FLAGS_HEADING);
        help_page_add_tool_flags(&page, arena);
    }
    if (command->variables)
        add_variables(&page, arena, command->variables);
    add_block(&page, BLOCK_HEADING, "Example");
    add_block(&page, BLOCK_EXAMPLE, command->example);
    return page;
}
