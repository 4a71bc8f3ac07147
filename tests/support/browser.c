/* The client uses HTTP/1.0, so a response is never chunked and ends when the connection closes. */
#include "support/browser.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

constexpr double READ_TIMEOUT_SECONDS = 60;

static const char KEY_TAG[] = "<meta name=\"key\" content=\"";

static bool stop_console(void *server)
{
    return kill((pid_t)server_get_process(server)->id, SIGTERM) == 0;
}

Browser browser_start_signed_out(const char *arguments)
{
    static const char url_prefix[] = "http://127.0.0.1:";
    Server *server = server_spawn(scratch_format("console --port 0 %s", arguments));
    char *sign_in_path;

    scratch_defer(stop_console, server);
    const char *url = server_receive_line(server);
    assert_non_null(url);
    assert_memory_equal(url, url_prefix, sizeof url_prefix - 1);
    unsigned port = (unsigned)strtoul(url + sizeof url_prefix - 1, &sign_in_path, 10);
    return (Browser){port, scratch_format("%s", sign_in_path),
                     scratch_format("Host: 127.0.0.1:%u\r\n", port), "", ""};
}

const BrowserRequest *browser_sign_in(Browser *browser)
{
    const BrowserRequest *request = browser_read_response(
        browser_send_json(browser, scratch_format("GET %s", browser->sign_in_path), "", ""));
    const char *cookie = strstr(request->headers, "Set-Cookie: ");
    const char *key = strstr(request->body, KEY_TAG);

    if (key)
        browser->key_header = scratch_format("X-Console-Key: %.48s\r\n", key + strlen(KEY_TAG));
    if (cookie)
        browser->cookie_header =
            scratch_format("%.*s\r\n", (int)strcspn(cookie + 4, ";"), cookie + 4);
    return request;
}

Browser browser_start(const char *arguments)
{
    Browser browser = browser_start_signed_out(arguments);

    assert_int_equal(browser_sign_in(&browser)->status, 200);
    return browser;
}

static bool release_request(void *resource)
{
    BrowserRequest *request = resource;

    stream_close(&request->socket);
    read_buffer_free(&request->input);
    return true;
}

BrowserRequest *browser_send(const Browser *browser, const char *request_line, const char *headers,
                             const void *body, size_t length)
{
    BrowserRequest *request = arena_allocate(scratch_get_arena(), sizeof *request);
    struct sockaddr_in address = {.sin_family = AF_INET,
                                  .sin_port = htons((uint16_t)browser->port),
                                  .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    const char *header_block = scratch_format(
        "%s HTTP/1.0\r\n%s%s%s%sContent-Length: %zu\r\n\r\n", request_line, browser->host_header,
        browser->cookie_header, browser->key_header, headers, length);

    request->socket = socket(AF_INET, SOCK_STREAM, 0);
    scratch_defer(release_request, request);
    fcntl(request->socket, F_SETFD, FD_CLOEXEC);
    assert_int_equal(connect(request->socket, (struct sockaddr *)&address, sizeof address), 0);
    assert_true(stream_write(request->socket, header_block, strlen(header_block)));
    assert_true(!body || stream_write(request->socket, body, length));
    return request;
}

static bool read_chunk(BrowserRequest *request)
{
    bool is_ready;

    assert_true(stream_wait(&is_ready, &request->socket, 1, READ_TIMEOUT_SECONDS));
    return read_buffer_fill(&request->input, request->socket);
}

const BrowserRequest *browser_read_response(BrowserRequest *request)
{
    while (read_chunk(request))
        continue;
    const char *response = buffer_get_string(&request->input.bytes);
    const char *header_end = strstr(response, "\r\n\r\n");
    assert_non_null(header_end);
    request->status = strtol(response + strlen("HTTP/1.1 "), nullptr, 10);
    request->headers = scratch_format("%.*s", (int)(header_end - response), response);
    request->body = header_end + 4;
    return request;
}

const cJSON *browser_wait_for_event(BrowserRequest *request, const char *substring)
{
    for (;;) {
        size_t length;
        const char *line = read_buffer_consume_line(&length, &request->input);
        if (!line)
            assert_true(read_chunk(request));
        else if (strncmp(line, "data: ", 6) == 0 && strstr(line, json_replace_backticks(substring)))
            return json_parse_or_fail(line + 6);
    }
}

BrowserRequest *browser_send_json(const Browser *browser, const char *request_line,
                                  const char *headers, const char *body)
{
    body = json_replace_backticks(body);
    return browser_send(browser, request_line, headers, body, strlen(body));
}

const cJSON *browser_fetch_json(const Browser *browser, const char *request_line, const char *body)
{
    return json_parse_or_fail(
        browser_read_response(browser_send_json(browser, request_line, "", body))->body);
}
