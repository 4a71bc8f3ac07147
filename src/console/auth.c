#include "auth.h"

#include "context.h"
#include "http/router.h"

/* Cookies are not scoped by port, so the name includes it to distinguish two consoles. */
static const char *format_cookie_name(HttpExchange *exchange)
{
    return arena_format(&exchange->arena, "localdb_%u", exchange->connection.server_port);
}

static bool consume_token(HttpExchange *exchange)
{
    Console *console = exchange->context;

    if (!secret_equals(&console->token, http_get_query_parameter(exchange, "token")) ||
        atomic_exchange(&console->is_token_used, true))
        return false;
    exchange->response.set_cookie =
        arena_format(&exchange->arena, "%s=%s; Path=/; HttpOnly; SameSite=Strict",
                     format_cookie_name(exchange), console->cookie.hex);
    return true;
}

bool auth_check_request(HttpExchange *exchange, Error *err)
{
    const Console *console = exchange->context;
    bool is_page = exchange->route && exchange->route->is_page;
    bool is_index = is_page && !exchange->wildcard[0];

    if (is_index && consume_token(exchange))
        return true;
    if (secret_equals(&console->cookie, http_get_cookie(exchange, format_cookie_name(exchange))) &&
        (is_page || secret_equals(&console->api_key, http_get_header(exchange, "X-Console-Key"))))
        return true;
    exchange->response.status = HTTP_UNAUTHORIZED;
    return error_set(err, ERR_PATH_DENIED,
                     "Open the URL that localdb console printed. Its token is valid once; restart "
                     "the console for a new one.",
                     "this browser is not signed in to the console");
}

void auth_write_sign_in_tags(HttpExchange *exchange)
{
    const Console *console = exchange->context;
    Buffer *html = &exchange->response.body;

    if (!exchange->response.set_cookie)
        return;
    buffer_format(html, "<meta name=\"key\" content=\"%s\">\n", console->api_key.hex);
    /* After a cross-site navigation, a reload would omit the SameSite=Strict cookie. */
    if (http_has_header_value(exchange, "Sec-Fetch-Site", "cross-site"))
        buffer_append_string(html, "<meta http-equiv=\"refresh\" content=\"0; url=/\">\n");
}
