/* render.h: formats a tool's reply as text. The layout is derived from the JSON structure, so a new
 * tool needs no code here. Only impacts, conflicts and history have dedicated formats. */
#ifndef CLI_RENDER_RENDER_H
#define CLI_RENDER_RENDER_H

#include "change.h"

/* Prints every member of `reply` except `error` and `warnings`. */
void render_reply(Printer *printer, JsonSpan reply);

/* Like render_reply(), but omits `impact`, which the approval prompt has already printed. */
void render_reply_without_impact(Printer *printer, JsonSpan reply);

#endif
