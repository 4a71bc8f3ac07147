#include "http/exchange.h"

#include "base/hex.h"

#include <stdlib.h>
#include <string.h>

HttpExchange *http_exchange_new(void *context, HttpConnection connection)
{
    HttpExchange *exchange = memory_allocate(sizeof *exchange);
    HttpResponse *response = &exchange->response;

    exchange->context = context;
    exchange->connection = connection;
    response->status = HTTP_OK;
    response->content_type = "application/json";
    response->body_stream = STREAM_NONE;
    hex_generate_random(response->style_nonce, sizeof response->style_nonce);
    return exchange;
}

void http_exchange_free(HttpExchange *exchange)
{
    stream_close(&exchange->response.body_stream);
    buffer_free(&exchange->response.body);
    cJSON_Delete(exchange->json);
    buffer_free(&exchange->body);
    arena_free(&exchange->arena);
    free(exchange);
}

static const char *get_field(const HttpExchange *exchange, HttpFieldKind kind, const char *name)
{
    return exchange->connection.get_field(exchange->connection.handle, kind, name);
}

const char *http_get_header(const HttpExchange *exchange, const char *name)
{
    return get_field(exchange, HTTP_FIELD_HEADER, name);
}

const char *http_get_cookie(const HttpExchange *exchange, const char *name)
{
    return get_field(exchange, HTTP_FIELD_COOKIE, name);
}

const char *http_get_query_parameter(const HttpExchange *exchange, const char *name)
{
    return get_field(exchange, HTTP_FIELD_QUERY, name);
}

bool http_has_header_value(const HttpExchange *exchange, const char *name, const char *value)
{
    const char *actual = http_get_header(exchange, name);

    return actual && strcmp(actual, value) == 0;
}

bool http_is_navigation(const HttpExchange *exchange)
{
    return http_has_header_value(exchange, "Sec-Fetch-Dest", "document");
}

bool http_parse_json_body(HttpExchange *exchange, Error *err)
{
    return exchange->json || json_parse(&exchange->json, buffer_get_string(&exchange->body),
                                        exchange->body.length, err);
}

bool http_get_body_string(const char **out, HttpExchange *exchange, const char *key, Error *err)
{
    if (!http_parse_json_body(exchange, err))
        return false;
    *out = json_get_string(exchange->json, key);
    return *out || error_set(err, ERR_BAD_ARGUMENT, "Send a JSON object with that string member.",
                             "`%s` is missing from the request body, or is not a string", key);
}

void http_set_error_response(HttpExchange *exchange, const Error *err)
{
    HttpResponse *response = &exchange->response;

    if (response->status == HTTP_OK)
        response->status = err->code == ERR_NOT_FOUND ? HTTP_NOT_FOUND : HTTP_BAD_REQUEST;
    response->set_cookie = nullptr;
    response->body.length = 0;
    stream_close(&response->body_stream);
    if (http_is_navigation(exchange)) {
        response->content_type = "text/plain; charset=utf-8";
        buffer_format(&response->body, "localdb: %s.\n\n%s\n", err->message, err->hint);
    } else {
        response->content_type = "application/json";
        json_write_error_response(&response->body, err);
    }
}
