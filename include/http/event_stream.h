/* event_stream.h: server-sent events. Any one thread writes them to a pipe that the response reads,
 * and may continue after the exchange has been freed. */
#ifndef HTTP_EVENT_STREAM_H
#define HTTP_EVENT_STREAM_H

#include "http/exchange.h"

/* Makes the response of `exchange` an event stream. The caller ends the response with
 * stream_close(out). Fails as stream_create_pipe() does. */
[[nodiscard]] bool http_open_event_stream(Stream *out, HttpExchange *exchange, Error *err);

/* Sends one event. `data` must not contain a newline. Does nothing once `stream` is
 * disconnected. */
void http_send_event(Stream stream, const char *data);

/* Returns true once the exchange has been freed, which also makes `stream` ready for
 * stream_wait(). */
bool http_is_event_stream_disconnected(Stream stream);

#endif
