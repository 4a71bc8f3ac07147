/* browser.h: a `localdb console` process, and a minimal HTTP client for it. */
#ifndef SUPPORT_BROWSER_H
#define SUPPORT_BROWSER_H

#include "support/support.h"

#include "base/read_buffer.h"

typedef struct {
    unsigned port;
    const char *sign_in_path; /* The path and query of the printed URL. */
    /* Complete header lines that are sent with every request; "" to omit one. */
    const char *host_header;
    const char *cookie_header;
    const char *key_header;
} Browser;

typedef struct {
    Stream socket;
    ReadBuffer input;
    /* Set by browser_read_response(). */
    long status;
    const char *headers;
    const char *body;
} BrowserRequest;

/* Both run `localdb console --port 0 ARGUMENTS` until the test ends. */
Browser browser_start_signed_out(const char *arguments);
Browser browser_start(const char *arguments);

/* Requests `sign_in_path`, and stores the cookie and API key if the response has them. */
const BrowserRequest *browser_sign_in(Browser *browser);

/* Sends a request without waiting for the response. `request_line` is a method and a path, such as
 * "GET /", and `headers` is complete lines. If `body` is nullptr, `length` is only declared. */
BrowserRequest *browser_send(const Browser *browser, const char *request_line, const char *headers,
                             const void *body, size_t length);

/* Reads until the server closes the connection. Returns `request`. */
const BrowserRequest *browser_read_response(BrowserRequest *request);

/* In `substring` and `body` below, a backtick represents a double quote. */

/* Returns the next server-sent event that contains `substring`. */
const cJSON *browser_wait_for_event(BrowserRequest *request, const char *substring);
BrowserRequest *browser_send_json(const Browser *browser, const char *request_line,
                                  const char *headers, const char *body);
/* Returns the parsed response body. */
const cJSON *browser_fetch_json(const Browser *browser, const char *request_line, const char *body);

#endif
