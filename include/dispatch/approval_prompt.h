/* approval_prompt.h: the description of a change that a user reviews, in every frontend.
 *
 * Invariant: text from the caller or the database cannot forge a line. Control characters are
 * escaped, each line of SQL has a prefix, and so has the remainder of a wrapped line. Only
 * `message`, SQL comments and white space are shortened. */
#ifndef DISPATCH_APPROVAL_PROMPT_H
#define DISPATCH_APPROVAL_PROMPT_H

#include "base/printer.h"
#include "dispatch/call.h"

/* Writes the summary in `result`, the request `call`, and the impact and warnings in `reply`. */
void approval_prompt_write(Printer *printer, const Call *call, const CallResult *result,
                           JsonSpan reply);

/* These write one part of the description. */
void approval_prompt_write_summary(Printer *printer, const CallResult *result);
void approval_prompt_write_request(Printer *printer, const Call *call);

#endif
