#include "http/router.h"

#include "origin.h"

#include <string.h>

/* Sets `exchange->wildcard` if `pattern` has a '*' and matches `path`. */
static bool match_pattern(HttpExchange *exchange, const char *pattern, const char *path)
{
    size_t prefix_length = strcspn(pattern, "*"), path_length = strlen(path);
    if (!pattern[prefix_length])
        return strcmp(pattern, path) == 0;

    const char *suffix = pattern + prefix_length + 1;
    size_t suffix_length = strlen(suffix);
    if (path_length < prefix_length + suffix_length || strncmp(pattern, path, prefix_length) != 0 ||
        strcmp(suffix, path + path_length - suffix_length) != 0)
        return false;
    exchange->wildcard = arena_copy(&exchange->arena, path + prefix_length,
                                    path_length - prefix_length - suffix_length);
    return true;
}

bool http_route_request(HttpExchange *exchange, const HttpApplication *application,
                        const char *method, const char *path, Error *err)
{
    const HttpRoute *route = application->routes;

    while (route->method &&
           !(strcmp(route->method, method) == 0 && match_pattern(exchange, route->pattern, path)))
        route++;
    exchange->route = route->method ? route : nullptr;
    return http_check_host(exchange, err) && http_check_origin(exchange, route->is_page, err) &&
           application->authenticate(exchange, err) &&
           (exchange->route || error_set(err, ERR_NOT_FOUND, application->not_found_hint,
                                         "no route matches %s %s", method, path));
}
