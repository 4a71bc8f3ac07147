/* change.h: formats conflicts and history in the style of git diff and git log.
 *
 * Each function prints one member of a tool's reply, and allocates temporary strings in `arena`. */
#ifndef CLI_RENDER_CHANGE_H
#define CLI_RENDER_CHANGE_H

#include "dispatch/impact_text.h"

void render_conflicts(Printer *printer, Arena *arena, JsonSpan conflicts);
void render_operations(Printer *printer, Arena *arena, JsonSpan operations);

#endif
