/* merge_reply.h: the arguments and the reply that undo and merge share. */
#ifndef TOOLS_COMMON_MERGE_REPLY_H
#define TOOLS_COMMON_MERGE_REPLY_H

#include "write_reply.h"

#include "operation/merging.h"

#define RESOLVE_PARAM            \
    {.name = "resolve",          \
     .type = PARAM_STRING,       \
     .choices = resolve_choices, \
     .help = "One of a CONFLICT's choices."}
#define TABLES_PARAM            \
    {.name = "tables",          \
     .type = PARAM_STRING_LIST, \
     .omit_description = true,  \
     .help = "Only these tables or views, with their indexes and triggers."}
extern const char *const resolve_choices[];

/* Converts the arguments `resolve` and `tables`. The table names are valid during the request. */
MergeOptions merge_reply_get_options(Request *req, const Argument *resolve, const Argument *tables);

/* Returns an empty result for write_undo() or write_merge(), with its size limit set. */
MergeResult merge_reply_new_result(const Request *req);

/* As write_reply_finish(), and also writes the conflicts or renumbered rows. Frees `result`. */
bool merge_reply_finish(Buffer *out, Request *req, MergeResult *result, bool ok, const Error *err);

#endif
