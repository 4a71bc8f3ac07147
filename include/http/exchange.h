/* exchange.h: one HTTP request and its response.
 *
 * An exchange is used only by the thread of its connection, so a handler may block. */
#ifndef HTTP_EXCHANGE_H
#define HTTP_EXCHANGE_H

#include "base/memory.h"
#include "base/process.h"
#include "json/json.h"

typedef enum {
    HTTP_OK = 200,
    HTTP_BAD_REQUEST = 400,
    HTTP_UNAUTHORIZED = 401,
    HTTP_FORBIDDEN = 403,
    HTTP_NOT_FOUND = 404,
    HTTP_CONTENT_TOO_LARGE = 413,
} HttpStatus;

typedef enum { HTTP_FIELD_HEADER, HTTP_FIELD_COOKIE, HTTP_FIELD_QUERY } HttpFieldKind;

/* The transport of a request. */
typedef struct {
    /* Returns the value of the field `name`, or nullptr if the request has none. */
    const char *(*get_field)(void *handle, HttpFieldKind kind, const char *name);
    void *handle;
    Stream socket; /* Only for stream_wait(): ready once the client has disconnected. */
    unsigned server_port;
} HttpConnection;

typedef struct {
    HttpStatus status;
    const char *content_type;
    const char *content_disposition; /* Optional. */
    const char *set_cookie;          /* Optional; not sent with an error response. */
    Buffer body;
    Stream body_stream;   /* Unless STREAM_NONE, sent instead of `body`; the exchange closes it. */
    char style_nonce[49]; /* The Content-Security-Policy allows <style> with this nonce. */
} HttpResponse;

typedef struct {
    void *context; /* HttpApplication.context. */
    HttpConnection connection;
    Arena arena; /* Freed with the exchange. */

    const struct HttpRoute *route; /* nullptr if no route matches. */
    const char *wildcard;          /* The part of the path that the route's '*' matched. */
    void *route_state;             /* For the route's callbacks; initially nullptr. */

    Buffer body;        /* Not filled if the route has a `receive` callback. */
    size_t body_length; /* Bytes received so far. */
    Error body_error;   /* Reported after the last byte of the body. */
    cJSON *json;        /* The parsed `body`, after http_parse_json_body(). */

    HttpResponse response;
} HttpExchange;

/* The response starts as an empty application/json body with status 200. The caller passes the
 * result to http_exchange_free(). */
HttpExchange *http_exchange_new(void *context, HttpConnection connection);
void http_exchange_free(HttpExchange *exchange);

/* Each returns nullptr if the request has no field `name`. The exchange owns the result. */
const char *http_get_header(const HttpExchange *exchange, const char *name);
const char *http_get_cookie(const HttpExchange *exchange, const char *name);
const char *http_get_query_parameter(const HttpExchange *exchange, const char *name);

/* Returns true if the header `name` is present and equals `value`. */
bool http_has_header_value(const HttpExchange *exchange, const char *name, const char *value);

/* Returns true if a browser will display the response as a top-level document. */
bool http_is_navigation(const HttpExchange *exchange);

/* Sets `exchange->json` unless it is already set. Fails as json_parse() does. */
[[nodiscard]] bool http_parse_json_body(HttpExchange *exchange, Error *err);

/* Parses the body and sets `*out` to its string member `key`, which the exchange owns. Fails as
 * json_parse() does, or with BAD_ARGUMENT if there is no such string. */
[[nodiscard]] bool http_get_body_string(const char **out, HttpExchange *exchange, const char *key,
                                        Error *err);

/* Replaces the response body with `err`: plain text for a navigation, otherwise JSON. A status of
 * 200 becomes 404 for NOT_FOUND and 400 for any other code. */
void http_set_error_response(HttpExchange *exchange, const Error *err);

#endif
