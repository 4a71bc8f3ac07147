/* message.h: parses one JSON-RPC message from the client. */
#ifndef MCP_MESSAGE_H
#define MCP_MESSAGE_H

#include "base/memory.h"
#include "json/json.h"

typedef struct {
    Arena arena;
    cJSON *tree;
    const char *id;     /* As JSON. Null unless it is a string or a number. */
    const char *method; /* Null in a response. */
    const cJSON *params;
    JsonSpan arguments; /* `params.arguments`, which only the worker parses. */
} Message;

/* *out borrows from `json`. Fails with ERR_LIMIT_EXCEEDED if `json` is too large, or with the error
 * of json_parse(); `id` and `method` are then still set if they could be recovered. Call
 * message_free() in either case. */
[[nodiscard]] bool message_parse(Message *out, JsonSpan json, Error *err);
void message_free(Message *message);

/* Returns a request id or progress token as JSON, in the arena of `message`. Returns null unless
 * `value` is a string or a number. */
const char *message_serialize_id(Message *message, const cJSON *value);

#endif
