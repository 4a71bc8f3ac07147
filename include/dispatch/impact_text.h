/* impact_text.h: formats the `impact` of a reply in the style of git diff.
 *
 * Temporary strings are allocated in `arena`. */
#ifndef DISPATCH_IMPACT_TEXT_H
#define DISPATCH_IMPACT_TEXT_H

#include "base/memory.h"
#include "base/printer.h"
#include "json/json.h"

void render_impact(Printer *printer, Arena *arena, JsonSpan impact);

/* Like render_impact(), with `indent` spaces before each heading. */
void render_indented_impact(Printer *printer, Arena *arena, JsonSpan impact, size_t indent);

void render_changed_rows(Printer *printer, Arena *arena, JsonSpan samples);

/* Formats an object as `name='Ann'  age=7`, and an array (a key) as `7, 'a'`. */
const char *impact_format_cells(Arena *arena, JsonSpan cells);

#endif
