/* arguments.h: validates the arguments of a call against the tool's parameters. */
#ifndef DISPATCH_ARGUMENTS_H
#define DISPATCH_ARGUMENTS_H

#include "tools/tool.h"

typedef struct {
    Argument values[TOOL_MAX_PARAMS]; /* Indexed as by tool_get_param(). */
    cJSON *parsed[TOOL_MAX_PARAMS];   /* Owned: values that arrived as JSON inside a string. */
    const char *database;
    const char *branch; /* Null for main. */
} Arguments;

/* Fills *out, which must be zeroed and borrows from `json`. Fails with ERR_BAD_ARGUMENT. Call
 * arguments_free() in either case. */
[[nodiscard]] bool arguments_validate(Arguments *out, const Tool *tool, const cJSON *json,
                                      Error *err);
void arguments_free(Arguments *arguments);

/* Returns the argument for the parameter `name`; all zeros if `tool` has no such parameter. */
Argument arguments_get(const Arguments *arguments, const Tool *tool, const char *name);

#endif
