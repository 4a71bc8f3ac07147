#include "channel.h"

#include <stdlib.h>

McpChannel *channel_new(McpTransport transport, bool is_batch)
{
    McpChannel *channel = memory_allocate(sizeof *channel);

    *channel = (McpChannel){.transport = transport, .reference_count = 1, .is_batch = is_batch};
    return channel;
}

void channel_retain(McpChannel *channel)
{
    channel->reference_count++;
}

void channel_release(McpChannel *channel)
{
    if (!channel || --channel->reference_count > 0)
        return;
    if (channel->batch_responses.length > 0) {
        json_close_array(&channel->batch_responses);
        channel_send(channel, &channel->batch_responses);
    }
    if (channel->transport.finish)
        channel->transport.finish(channel->transport.context);
    free(channel);
}

void channel_send(McpChannel *channel, Buffer *message)
{
    channel->transport.send(channel->transport.context, message);
    buffer_free(message);
}

void channel_send_response(McpChannel *channel, Buffer *message)
{
    if (!channel->is_batch) {
        channel_send(channel, message);
        return;
    }
    if (channel->batch_responses.length == 0)
        json_open_array(&channel->batch_responses, nullptr);
    json_write_raw(&channel->batch_responses, nullptr, message->data, message->length);
    buffer_free(message);
}
