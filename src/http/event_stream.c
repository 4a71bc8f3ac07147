#include "http/event_stream.h"

bool http_open_event_stream(Stream *out, HttpExchange *exchange, Error *err)
{
    if (!stream_create_pipe(&exchange->response.body_stream, out, err))
        return false;
    exchange->response.content_type = "text/event-stream";
    return true;
}

void http_send_event(Stream stream, const char *data)
{
    Buffer frame = {};

    buffer_format(&frame, "data: %s\n\n", data);
    (void)stream_write(stream, frame.data, frame.length);
    buffer_free(&frame);
}

bool http_is_event_stream_disconnected(Stream stream)
{
    bool is_ready;

    return stream_wait(&is_ready, &stream, 1, 0);
}
