/* response.h: builds and sends the server's JSON-RPC messages. */
#ifndef MCP_RESPONSE_H
#define MCP_RESPONSE_H

#include "channel.h"
#include "revision.h"

typedef enum {
    RPC_PARSE_ERROR = -32700,
    RPC_INVALID_REQUEST = -32600,
    RPC_UNKNOWN_METHOD = -32601,
    RPC_INVALID_PARAMS = -32602,
    RPC_INTERNAL_ERROR = -32603,
    RPC_UNKNOWN_RESOURCE = -32002,
    RPC_UNSUPPORTED_VERSION = -32022,
} RpcCode;

typedef struct {
    const char *id; /* The request id as JSON; null if it could not be parsed. */
    Revision revision;
    McpChannel *channel;
} ResponseTarget;

/* These start a response. Append the members of its `result` or `error`, and pass it to
 * response_send(), which frees it. */
Buffer response_open(const ResponseTarget *target);
Buffer response_open_cacheable(const ResponseTarget *target); /* For lists and resources. */
Buffer response_open_input_required(const ResponseTarget *target);
Buffer response_open_error(const ResponseTarget *target, RpcCode code, const char *message);
void response_send(Buffer *response, const ResponseTarget *target);

/* Sends a tool's JSON `reply` as text content. */
void response_send_tool_result(const ResponseTarget *target, JsonSpan reply, bool is_error);

void response_send_error(const ResponseTarget *target, RpcCode code, const char *format, ...)
    PRINTF_LIKE(3, 4);

/* Sends `cause` as the error's `data`. */
void response_send_error_with_cause(const ResponseTarget *target, RpcCode code, const char *message,
                                    const Error *cause);

/* Starts a request from the server, or a notification if `id` is null. `id` is a plain string.
 * Append the members of its `params`, and pass it to server_message_send(), which frees it. */
Buffer server_message_open(const char *method, const char *id);
void server_message_send(Buffer *message, const ResponseTarget *target);

void response_write_server_info(Buffer *out, const char *key);

/* Writes a request id or progress token exactly as it was received. Writes nothing for null. */
void response_write_id(Buffer *out, const char *key, const char *json);

#endif
