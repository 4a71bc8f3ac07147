/* origin.h: the Host and Origin checks. Both fail with PATH_DENIED and set status 403. */
#ifndef HTTP_ORIGIN_H
#define HTTP_ORIGIN_H

#include "http/exchange.h"

/* Requires Host to be 127.0.0.1 or localhost with the server's port, which prevents DNS
 * rebinding. */
[[nodiscard]] bool http_check_host(HttpExchange *exchange, Error *err);

/* Rejects a request from another origin. That includes another port of this host, which is the same
 * site and therefore sends the server's cookies. If `allows_links` is set, a navigation without a
 * foreign Origin header passes. Call it after http_check_host(). */
[[nodiscard]] bool http_check_origin(HttpExchange *exchange, bool allows_links, Error *err);

#endif
