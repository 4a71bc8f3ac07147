/* server.h: an HTTP server on 127.0.0.1, with one thread for each connection.
 *
 * Invariant: no route receives a request that http_route_request() has rejected.
 * Checked by: tests/test_console.c and tests/fuzz/fuzz_request.c. */
#ifndef HTTP_SERVER_H
#define HTTP_SERVER_H

#include "http/router.h"

typedef struct HttpServer HttpServer;

/* Listens on `port`, or on any free port if it is 0. `application` must outlive the server. The
 * caller passes `*out` to http_server_stop(). Fails with UNAVAILABLE, and sets `*out` to nullptr,
 * if libmicrohttpd is missing or the port cannot be bound. */
[[nodiscard]] bool http_server_start(HttpServer **out, const HttpApplication *application,
                                     unsigned port, Error *err);

unsigned http_server_get_port(const HttpServer *server);

/* Closes all connections, waits for running handlers, and frees `server`. */
void http_server_stop(HttpServer *server);

#endif
