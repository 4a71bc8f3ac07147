#include "http/server.h"

#include "loader.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#ifndef _WIN32
#include <arpa/inet.h>
#endif

constexpr unsigned MAX_CONNECTIONS = 128;
constexpr unsigned UNAUTHENTICATED_TIMEOUT_SECONDS = 30;
constexpr size_t STREAM_BLOCK_BYTES = 65536;

#define CONTENT_SECURITY_POLICY                                                     \
    "default-src 'none'; script-src 'self'; style-src 'nonce-%s'; img-src 'self'; " \
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"

struct HttpServer {
    const HttpApplication *application;
    struct MHD_Daemon *daemon;
    atomic_uint port; /* Known only after the daemon's threads have started. */
};

static const char *get_request_field(void *connection, HttpFieldKind kind, const char *name)
{
    static const enum MHD_ValueKind value_kinds[] = {
        [HTTP_FIELD_HEADER] = MHD_HEADER_KIND,
        [HTTP_FIELD_COOKIE] = MHD_COOKIE_KIND,
        [HTTP_FIELD_QUERY] = MHD_GET_ARGUMENT_KIND,
    };

    return mhd.lookup_connection_value(connection, value_kinds[kind], name);
}

/* Forwards `body_stream`, buffered in the response's `body`, until it ends or the client
 * disconnects. */
static ssize_t read_body_stream(void *context, uint64_t /* position */, char *out, size_t capacity)
{
    HttpExchange *exchange = context;
    Stream source = exchange->response.body_stream;
    Buffer *pending = &exchange->response.body;
    bool is_ready[2];

    if (pending->length == 0) {
        stream_wait(is_ready, (Stream[]){source, exchange->connection.socket}, 2, WAIT_FOREVER);
        if (is_ready[1])
            return MHD_CONTENT_READER_END_WITH_ERROR;
        if (!stream_read(pending, source))
            return MHD_CONTENT_READER_END_OF_STREAM;
    }
    size_t length = MIN_OF(capacity, pending->length);
    memcpy(out, pending->data, length);
    pending->length -= length;
    memmove(pending->data, pending->data + length, pending->length);
    return (ssize_t)length;
}

static enum MHD_Result send_response(HttpExchange *exchange)
{
    const HttpResponse *response = &exchange->response;
    const struct {
        const char *name, *value;
    } headers[] = {
        {"Cross-Origin-Opener-Policy", "same-origin"},
        {"Cross-Origin-Resource-Policy", "same-origin"},
        {"X-Content-Type-Options", "nosniff"},
        {"Referrer-Policy", "same-origin"},
        {"Cache-Control", "no-store"},
        {"Content-Security-Policy",
         arena_format(&exchange->arena, CONTENT_SECURITY_POLICY, response->style_nonce)},
        {"Content-Type", response->content_type},
        {"Content-Disposition", response->content_disposition},
        {"Set-Cookie", response->set_cookie},
    };
    struct MHD_Response *message =
        response->body_stream == STREAM_NONE
            ? mhd.create_response_from_buffer(response->body.length, response->body.data,
                                              MHD_RESPMEM_PERSISTENT)
            : mhd.create_response_from_callback(MHD_SIZE_UNKNOWN, STREAM_BLOCK_BYTES,
                                                read_body_stream, exchange, nullptr);

    if (!message)
        exit_out_of_memory();
    for (size_t i = 0; i < COUNT_OF(headers); i++)
        if (headers[i].value)
            mhd.add_response_header(message, headers[i].name, headers[i].value);
    enum MHD_Result result =
        mhd.queue_response(exchange->connection.handle, response->status, message);
    mhd.destroy_response(message);
    return result;
}

static enum MHD_Result send_error(HttpExchange *exchange, const Error *err)
{
    http_set_error_response(exchange, err);
    return send_response(exchange);
}

static bool check_body_length(HttpExchange *exchange, unsigned long long length, Error *err)
{
    if (length <= exchange->route->max_body_bytes)
        return true;
    exchange->response.status = HTTP_CONTENT_TOO_LARGE;
    return error_set(err, ERR_LIMIT_EXCEEDED,
                     "Reduce the body size. Open a large database by path instead of uploading it.",
                     "request body of %llu bytes exceeds the limit of %zu bytes", length,
                     exchange->route->max_body_bytes);
}

/* libmicrohttpd cannot respond before the body ends, so chunks after an error are discarded. */
static void receive_chunk(HttpExchange *exchange, const char *chunk, size_t length)
{
    Error *err = &exchange->body_error;

    exchange->body_length += length;
    if (err->code != ERR_NONE || !check_body_length(exchange, exchange->body_length, err))
        return;
    if (exchange->route->receive)
        exchange->route->receive(exchange, chunk, length, err);
    else
        buffer_append(&exchange->body, chunk, length);
}

static bool accept_request(HttpExchange *exchange, const HttpApplication *application,
                           const char *method, const char *path, Error *err)
{
    const char *content_length = http_get_header(exchange, "Content-Length");

    if (!http_route_request(exchange, application, method, path, err))
        return false;
    /* No timeout: handlers enforce their own deadlines, and may wait indefinitely for a user. */
    mhd.set_connection_option(exchange->connection.handle, MHD_CONNECTION_OPTION_TIMEOUT, 0U);
    return !content_length ||
           check_body_length(exchange, strtoull(content_length, nullptr, 10), err);
}

static HttpExchange *create_exchange(const HttpServer *server, struct MHD_Connection *connection)
{
    Stream socket = stream_from_socket(
        mhd.get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd);

    return http_exchange_new(server->application->context,
                             (HttpConnection){.get_field = get_request_field,
                                              .handle = connection,
                                              .socket = socket,
                                              .server_port = server->port});
}

/* Called once for the headers, once for each chunk of the body, and once after the body. */
static enum MHD_Result handle_request(void *context, struct MHD_Connection *connection,
                                      const char *path, const char *method,
                                      const char * /* version */, const char *chunk,
                                      size_t *chunk_length, void **request_context)
{
    const HttpServer *server = context;
    HttpExchange *exchange = *request_context;
    Error err;

    if (!exchange) {
        *request_context = exchange = create_exchange(server, connection);
        return accept_request(exchange, server->application, method, path, &err)
                   ? MHD_YES
                   : send_error(exchange, &err);
    }
    if (*chunk_length > 0) {
        receive_chunk(exchange, chunk, *chunk_length);
        *chunk_length = 0;
        return MHD_YES;
    }
    err = exchange->body_error;
    return err.code == ERR_NONE && exchange->route->handle(exchange, &err)
               ? send_response(exchange)
               : send_error(exchange, &err);
}

static void finish_request(void *, struct MHD_Connection *, void **request_context,
                           enum MHD_RequestTerminationCode /* reason */)
{
    HttpExchange *exchange = *request_context;

    if (!exchange)
        return;
    if (exchange->route && exchange->route->cleanup)
        exchange->route->cleanup(exchange);
    http_exchange_free(exchange);
    *request_context = nullptr;
}

bool http_server_start(HttpServer **out, const HttpApplication *application, unsigned port,
                       Error *err)
{
    struct sockaddr_in address = {.sin_family = AF_INET,
                                  .sin_port = htons((uint16_t)port),
                                  .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};

    *out = nullptr;
    if (!http_load_library(err))
        return false;
    HttpServer *server = memory_allocate(sizeof *server);
    server->application = application;
    server->port = port;
    server->daemon = mhd.start_daemon(
        MHD_USE_THREAD_PER_CONNECTION | MHD_USE_INTERNAL_POLLING_THREAD | MHD_USE_AUTO,
        (uint16_t)port, nullptr, nullptr, handle_request, server, MHD_OPTION_SOCK_ADDR, &address,
        MHD_OPTION_NOTIFY_COMPLETED, finish_request, nullptr, MHD_OPTION_CONNECTION_LIMIT,
        MAX_CONNECTIONS, MHD_OPTION_CONNECTION_TIMEOUT, UNAUTHENTICATED_TIMEOUT_SECONDS,
        MHD_OPTION_END);
    if (!server->daemon) {
        free(server);
        return error_set(err, ERR_UNAVAILABLE,
                         "The port may be in use. Pass another --port, or 0 for any free port.",
                         "cannot listen on port %u", port);
    }
    server->port = mhd.get_daemon_info(server->daemon, MHD_DAEMON_INFO_BIND_PORT)->port;
    *out = server;
    return true;
}

unsigned http_server_get_port(const HttpServer *server)
{
    return server->port;
}

void http_server_stop(HttpServer *server)
{
    mhd.stop_daemon(server->daemon);
    free(server);
}
