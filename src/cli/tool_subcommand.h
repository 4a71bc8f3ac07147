/* tool_subcommand.h: derives a subcommand, with its options and help, from a tool's declaration. */
#ifndef CLI_TOOL_SUBCOMMAND_H
#define CLI_TOOL_SUBCOMMAND_H

#include "subcommand.h"

/* The result is allocated in `arena`. */
Subcommand tool_subcommand_build(Arena *arena, const Tool *tool);

#endif
