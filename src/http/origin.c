#include "origin.h"

#include <string.h>

static bool reject_header(HttpExchange *exchange, const char *name, Error *err)
{
    const char *value = http_get_header(exchange, name);

    exchange->response.status = HTTP_FORBIDDEN;
    return error_set(err, ERR_PATH_DENIED, "Open the URL that localdb printed at startup.",
                     "the %s header '%.100s' is not allowed", name, value ? value : "");
}

static bool has_host(HttpExchange *exchange, const char *host_name)
{
    return http_has_header_value(
        exchange, "Host",
        arena_format(&exchange->arena, "%s:%u", host_name, exchange->connection.server_port));
}

bool http_check_host(HttpExchange *exchange, Error *err)
{
    return has_host(exchange, "127.0.0.1") || has_host(exchange, "localhost") ||
           reject_header(exchange, "Host", err);
}

bool http_check_origin(HttpExchange *exchange, bool allows_links, Error *err)
{
    const char *origin = http_get_header(exchange, "Origin");
    const char *site = http_get_header(exchange, "Sec-Fetch-Site");
    const char *server_origin =
        arena_format(&exchange->arena, "http://%s", http_get_header(exchange, "Host"));

    if (origin && strcmp(origin, server_origin) != 0)
        return reject_header(exchange, "Origin", err);
    return !site || strcmp(site, "same-origin") == 0 || strcmp(site, "none") == 0 ||
           (allows_links && http_is_navigation(exchange)) ||
           reject_header(exchange, "Sec-Fetch-Site", err);
}
