/* script_tool.h: the parameters and the implementation that preview and execute share. */
#ifndef TOOLS_COMMON_SCRIPT_TOOL_H
#define TOOLS_COMMON_SCRIPT_TOOL_H

#include "write_reply.h"

enum { SCRIPT_ARG_SQL, SCRIPT_ARG_PARAMS, SCRIPT_ARG_VERIFY, SCRIPT_ARG_COUNT };

/* The first SCRIPT_ARG_COUNT elements of the tool's `params`. */
#define SCRIPT_PARAMS                                                         \
    [SCRIPT_ARG_SQL] = {.name = "sql",                                        \
                        .type = PARAM_STRING,                                 \
                        .required = true,                                     \
                        .omit_description = true,                             \
                        .help = "One statement or a script."},                \
    [SCRIPT_ARG_PARAMS] = {.name = "params",                                  \
                           .type = PARAM_SQL_VALUES,                          \
                           .omit_description = true,                          \
                           .help = "JSON array for ?, or object for :name."}, \
    [SCRIPT_ARG_VERIFY] = {.name = "verify",                                  \
                           .type = PARAM_STRING_LIST,                         \
                           .help = "SELECTs that must give true afterwards."}

/* Runs the script in `args` with `options` and writes the reply, as Tool.run does. Fails as
 * script_parse() and write_script(). */
[[nodiscard]] bool script_tool_run(Buffer *out, Request *req, const Argument *args,
                                   const WriteOptions *options, Error *err);

#endif
