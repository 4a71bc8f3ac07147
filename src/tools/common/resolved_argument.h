/* resolved_argument.h: pins an argument whose meaning depends on the time or directory of a call.
 */
#ifndef TOOLS_COMMON_RESOLVED_ARGUMENT_H
#define TOOLS_COMMON_RESOLVED_ARGUMENT_H

#include "tools/tool.h"

/* If `err` requires approval of a user's own call, adds `resolvedArguments` to the error's details:
 * the argument `name` must be `value` when the call is repeated. Call it at most once. */
void resolved_argument_report(Request *req, const char *name, const char *value, const Error *err);

#endif
