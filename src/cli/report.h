/* report.h: errors, warnings and approval prompts, on stderr. */
#ifndef CLI_REPORT_H
#define CLI_REPORT_H

#include "base/printer.h"
#include "dispatch/call.h"

constexpr int EXIT_USAGE = 2;

/* Prints `err`. Returns EXIT_USAGE for ERR_BAD_ARGUMENT, and otherwise EXIT_FAILURE. */
int report_error(const Error *err);

/* Reports that a signal cancelled the call. Returns EXIT_FAILURE. */
int report_interruption(void);

/* Closes `printer` and returns `status`. After a write error, reports it and returns EXIT_FAILURE.
 */
int report_close_printer(Printer *printer, int status);

void report_warning(const char *message);

/* Prints the `warnings` of `reply`. */
void report_warnings(JsonSpan reply);

/* Describes `call`, which returned `result` and `reply`, and prompts. Returns true only if the user
 * answers "y" or "yes", in any case. */
bool report_ask_approval(const Call *call, const CallResult *result, JsonSpan reply);

#endif
