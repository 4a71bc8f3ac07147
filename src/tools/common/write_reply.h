/* write_reply.h: the parameters, options and reply that the write tools share. */
#ifndef TOOLS_COMMON_WRITE_REPLY_H
#define TOOLS_COMMON_WRITE_REPLY_H

#include "operation/write.h"
#include "tools/tool.h"

#define CONFIRM_PARAM \
    {.name = "confirmDestructive", .type = PARAM_BOOLEAN, .help = "True once the user approves."}
#define PREVIEW_PARAM          \
    {.name = "preview",        \
     .type = PARAM_BOOLEAN,    \
     .omit_description = true, \
     .help = "Only report the impact, and change nothing."}
#define PREVIEW_ID_PARAM \
    {.name = "previewId", .type = PARAM_STRING, .help = "Requires the previewed impact."}
#define MESSAGE_PARAM {.name = "message", .type = PARAM_STRING, .help = "Why, for history."}
#define CREATE_PARAM \
    {.name = "create", .type = PARAM_BOOLEAN, .help = "Create the database if missing."}

/* Returns the options that derive from `req`. The tool adds those from its arguments. */
WriteOptions write_reply_new_options(const Request *req);

/* Returns the size limit of the reply, or of the error details if `ok` is false. */
size_t write_reply_get_byte_budget(const Request *req, bool ok);

/* Writes the tool-specific JSON `members` (may be nullptr), then `result` within the remaining size
 * limit: to `reply` if `ok`, or else to `req->details`. Frees `result` and returns `ok`. */
bool write_reply_finish(Buffer *reply, const Buffer *members, Request *req, WriteResult *result,
                        bool ok);

#endif
