/* classify.h: the passes of script_parse() over the statements that it has split. */
#ifndef SAFETY_CLASSIFY_H
#define SAFETY_CLASSIFY_H

#include "safety/script.h"

/* Sets `is_rebuild`, which depends on the statements around a DROP TABLE. */
void classify_rebuilds(Script *script);

/* Sets `is_dump` and each `dump_role`, and clears the `deny_rule` of emulated statements. */
void classify_dump(Script *script, Arena *arena);

#endif
