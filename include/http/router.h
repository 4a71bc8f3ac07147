/* router.h: selects the route of a request, and decides from its headers whether to serve it. */
#ifndef HTTP_ROUTER_H
#define HTTP_ROUTER_H

#include "http/exchange.h"

/* Fills `exchange->response`. If it fails, `err` is sent instead. */
typedef bool HttpHandler(HttpExchange *exchange, Error *err);

typedef struct HttpRoute {
    const char *method;
    const char *pattern; /* A path with at most one '*', which matches any substring. */
    HttpHandler *handle; /* Called after the last byte of the body. */
    size_t max_body_bytes;
    bool is_page; /* Serves static files and no data, so another site may link to it. */

    /* Optional. Consumes each chunk of the body, which is then not buffered. */
    bool (*receive)(HttpExchange *exchange, const char *chunk, size_t length, Error *err);
    /* Optional. Called once when the response has been sent or the client has disconnected, even
     * if `handle` was never called. */
    void (*cleanup)(HttpExchange *exchange);
} HttpRoute;

typedef struct {
    const HttpRoute *routes; /* Terminated by {}. The first match is used. */
    /* Called after the Host and Origin checks, even if `exchange->route` is nullptr. */
    HttpHandler *authenticate;
    const char *not_found_hint;
    void *context;
} HttpApplication;

/* Sets `exchange->route` and `exchange->wildcard`. Fails, in this order of precedence, with
 * PATH_DENIED and status 403 for a foreign Host or Origin, with the error of `authenticate`, or
 * with NOT_FOUND if no route matches `method` and `path`. */
[[nodiscard]] bool http_route_request(HttpExchange *exchange, const HttpApplication *application,
                                      const char *method, const char *path, Error *err);

#endif
