/* auth.h: authentication, which denies access to other users of this machine.
 *
 * The one-time token in the printed URL is exchanged for a cookie and an API key. A browser sends
 * the cookie to every port of this host, so any local server that the user visits receives it. The
 * cookie alone therefore grants only the page's static files. Data also requires the API key, which
 * the page stores in localStorage, where other ports cannot read it. */
#ifndef CONSOLE_AUTH_H
#define CONSOLE_AUTH_H

#include "http/exchange.h"

/* Fails with PATH_DENIED and status 401. If the request consumes the token, sets the response's
 * `set_cookie`. */
[[nodiscard]] bool auth_check_request(HttpExchange *exchange, Error *err);

/* Appends the <meta> tags that deliver the API key, if this request consumed the token. */
void auth_write_sign_in_tags(HttpExchange *exchange);

#endif
