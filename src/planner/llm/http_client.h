/* http_client.h: sends a POST request with libcurl. Redirects are returned and never followed.
 * A request to a loopback host ignores the proxy environment variables. */
#ifndef PLANNER_LLM_HTTP_CLIENT_H
#define PLANNER_LLM_HTTP_CLIENT_H

#include "base/buffer.h"

typedef struct {
    const char *url;
    const char *const *headers; /* Terminated by nullptr. */
    const Buffer *body;
    /* Receives each chunk of the response body. Returning false ends the transfer successfully. */
    bool (*on_body)(void *context, long status, const char *bytes, size_t length);
    bool (*is_cancelled)(void *context); /* Polled about once per second. */
    void *context;
} HttpClientRequest;

typedef enum { RETRY_UNSPECIFIED, RETRY_REQUESTED, RETRY_FORBIDDEN } RetryDirective;

typedef struct {
    long status;                    /* 0 if no response was received. */
    double retry_after_seconds;     /* From retry-after-ms or Retry-After; otherwise 0. */
    RetryDirective retry_directive; /* From x-should-retry. */
} HttpClientResponse;

/* Fails with ERR_UNAVAILABLE if libcurl cannot be loaded or the transfer fails. *out is set in
 * either case. */
[[nodiscard]] bool http_client_post(HttpClientResponse *out, const HttpClientRequest *request,
                                    Error *err);

/* `host` is a URL's host, with brackets if it is IPv6. The unspecified addresses count as loopback,
 * since a connection to them stays on this machine. */
bool http_client_is_loopback_host(const char *host);

#endif
