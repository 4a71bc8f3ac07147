/* resources.h: the content of the MCP resources of one database. */
#ifndef TOOLS_RESOURCES_H
#define TOOLS_RESOURCES_H

#include "tools/tool.h"

/* Appends as many CREATE statements as fit in `req->max_bytes`, and then a comment with the offset
 * of the first omitted table, if any. */
[[nodiscard]] bool resources_append_schema(Buffer *out, Request *req, Error *err);

/* Appends the newest insights that fit in `req->max_bytes`. `req->repo` must not be null. */
[[nodiscard]] bool resources_append_memo(Buffer *out, Request *req, Error *err);

#endif
