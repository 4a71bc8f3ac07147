/* channel.h: the reference-counted output path of one input message or batch. */
#ifndef MCP_CHANNEL_H
#define MCP_CHANNEL_H

#include "mcp/session.h"

typedef struct {
    McpTransport transport;
    size_t reference_count;
    bool is_batch;
    Buffer batch_responses; /* An unterminated JSON array. */
} McpChannel;

/* The result has one reference. */
McpChannel *channel_new(McpTransport transport, bool is_batch);
void channel_retain(McpChannel *channel);

/* Accepts null. Releasing the last reference sends the responses of a batch as one array, and calls
 * the transport's finish(). */
void channel_release(McpChannel *channel);

/* These free `message`. A response is deferred if the channel is a batch. */
void channel_send(McpChannel *channel, Buffer *message);
void channel_send_response(McpChannel *channel, Buffer *message);

#endif
