#include "support/mock_llm.h"

#include "base/process.h"
#include "base/string_utils.h"
#include "planner/llm/provider.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

constexpr size_t MAX_EXCHANGES = 32;
constexpr size_t TOKEN_BYTES = 9;
constexpr size_t CHUNK_BYTES = 7;

struct MockLlm {
    const char *provider;
    const char *url;
    Stream listener;
    pthread_t thread;
    atomic_bool is_serving;
    const char *responses[MAX_EXCHANGES];
    atomic_size_t response_count;
    Buffer requests[MAX_EXCHANGES];
    atomic_size_t request_count;
};

static bool is_request_complete(Buffer *request)
{
    static const char LENGTH_HEADER[] = "Content-Length: ";
    const char *head = buffer_get_string(request), *body = strstr(head, "\r\n\r\n");
    const char *length_header = strstr(head, LENGTH_HEADER);
    return body &&
           (!length_header ||
            strlen(body + 4) >= strtoul(length_header + strlen(LENGTH_HEADER), nullptr, 10));
}

static void handle_connection(MockLlm *mock, Stream client)
{
    size_t index = mock->request_count;

    if (index == MAX_EXCHANGES || mock->response_count == 0)
        return;
    while (stream_read(&mock->requests[index], client) &&
           !is_request_complete(&mock->requests[index]))
        continue;
    mock->request_count++;
    const char *response = mock->responses[MIN_OF(index, mock->response_count - 1)];
    stream_write(client, response, strlen(response));
}

static void *serve_connections(void *context)
{
    MockLlm *mock = context;

    for (bool is_ready; mock->is_serving;) {
        if (!stream_wait(&is_ready, &mock->listener, 1, 0.02))
            continue;
        Stream client = accept(mock->listener, nullptr, nullptr);
        handle_connection(mock, client);
        stream_close(&client);
    }
    return nullptr;
}

static bool stop_server(void *context)
{
    MockLlm *mock = context;

    if (atomic_exchange(&mock->is_serving, false))
        pthread_join(mock->thread, nullptr);
    stream_close(&mock->listener);
    for (size_t i = 0; i < MAX_EXCHANGES; i++)
        buffer_free(&mock->requests[i]);
    return true;
}

static void set_provider_variables(const MockLlm *mock)
{
    for (const LlmProvider *provider = llm_providers; provider->name; provider++) {
        scratch_setenv(scratch_format("%s_BASE_URL", provider->variable_prefix), mock->url);
        scratch_setenv(scratch_format("%s_MODEL", provider->variable_prefix), "mock");
        scratch_setenv(scratch_format("%s_API_KEY", provider->variable_prefix), MOCK_KEY);
        scratch_setenv(scratch_format("%s_API_KEY_VARIABLE", provider->variable_prefix), nullptr);
    }
    scratch_setenv("LLM_PROVIDER", mock->provider);
    scratch_setenv("no_proxy", "*");
}

MockLlm *mock_start_unreachable(const char *provider)
{
    MockLlm *mock = arena_allocate(scratch_get_arena(), sizeof *mock);
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t size = sizeof address;

    mock->provider = provider;
    mock->listener = socket(AF_INET, SOCK_STREAM, 0);
    scratch_defer(stop_server, mock);
    assert_int_equal(fcntl(mock->listener, F_SETFD, FD_CLOEXEC), 0);
    assert_int_equal(bind(mock->listener, (struct sockaddr *)&address, size), 0);
    assert_int_equal(getsockname(mock->listener, (struct sockaddr *)&address, &size), 0);
    mock->url = scratch_format("http://127.0.0.1:%d", ntohs(address.sin_port));
    set_provider_variables(mock);
    return mock;
}

MockLlm *mock_start(const char *provider)
{
    MockLlm *mock = mock_start_unreachable(provider);

    process_init();
    assert_int_equal(listen(mock->listener, 4), 0);
    mock->is_serving = true;
    assert_int_equal(pthread_create(&mock->thread, nullptr, serve_connections, mock), 0);
    return mock;
}

const char *mock_get_url(const MockLlm *mock)
{
    return mock->url;
}

/* The chunks are small enough to split lines, escape sequences and UTF-8 characters. */
void mock_add_response(MockLlm *mock, int status, const char *headers, const char *body)
{
    Buffer out = {};

    buffer_format(&out, "HTTP/1.1 %d Mock\r\nTransfer-Encoding: chunked\r\n%s\r\n", status,
                  headers);
    for (size_t remaining = strlen(body), size; remaining > 0; remaining -= size, body += size) {
        size = MIN_OF(remaining, CHUNK_BYTES);
        buffer_format(&out, "%zx\r\n%.*s\r\n", size, (int)size, body);
    }
    buffer_append_string(&out, "0\r\n\r\n");
    assert_true(mock->response_count < MAX_EXCHANGES);
    mock->responses[mock->response_count] = arena_move_buffer(scratch_get_arena(), &out);
    mock->response_count++;
}

/* `%` is the placeholder for the text in `token`, and for the stop reason in `end`. */
static const struct {
    const char *provider, *start, *token, *end;
} STREAM_TEMPLATES[] = {
    {"ollama", "", "{`model`:`mock`,`message`:{`role`:`assistant`,`content`:%},`done`:false}\n",
     "{`model`:`mock`,`message`:{`role`:`assistant`,`content`:``},`done_reason`:%,`done`:true}\n"},
    {"anthropic",
     "event: message_start\ndata: {`type`:`message_start`,`message`:{`id`:`msg_1`,"
     "`role`:`assistant`,`content`:[],`stop_reason`:null}}\n\n"
     "event: content_block_start\ndata: {`type`:`content_block_start`,`index`:0,"
     "`content_block`:{`type`:`text`,`text`:``}}\n\nevent: ping\ndata: {`type`: `ping`}\n\n",
     "event: content_block_delta\ndata: {`type`:`content_block_delta`,`index`:0,"
     "`delta`:{`type`:`text_delta`,`text`:%}}\n\n",
     "event: content_block_stop\ndata: {`type`:`content_block_stop`,`index`:0}\n\n"
     "event: message_delta\ndata: {`type`:`message_delta`,`delta`:{`stop_reason`:%}}\n\n"
     "event: message_stop\ndata: {`type`:`message_stop`}\n\n"},
    {"openai",
     ": keep-alive\r\n\r\ndata: {`choices`:[{`index`:0,"
     "`delta`:{`role`:`assistant`,`content`:null},`finish_reason`:null}]}\r\n\r\n",
     "data: {`choices`:[{`index`:0,`delta`:{`content`:%},`finish_reason`:null}]}\r\n\r\n",
     "data: {`choices`:[{`index`:0,`delta`:{},`finish_reason`:%}]}\r\n\r\ndata: [DONE]\r\n\r\n"},
};

static void append_template(Buffer *out, const char *template, const char *value)
{
    const char *json = json_replace_backticks(template), *placeholder = strchr(json, '%');
    Buffer quoted = {};

    json_write_string(&quoted, nullptr, value);
    buffer_format(out, "%.*s%s%s", (int)(placeholder - json), json,
                  arena_move_buffer(scratch_get_arena(), &quoted), placeholder + 1);
}

const char *mock_format_stream(const char *provider, const char *reply, const char *stop_reason)
{
    Buffer out = {};
    size_t index = 0;

    while (strcmp(STREAM_TEMPLATES[index].provider, provider) != 0)
        index++;
    buffer_append_string(&out, json_replace_backticks(STREAM_TEMPLATES[index].start));
    for (size_t size; *reply; reply += size) {
        size = utf8_get_prefix_length(reply, strlen(reply), TOKEN_BYTES);
        append_template(&out, STREAM_TEMPLATES[index].token,
                        scratch_format("%.*s", (int)size, reply));
    }
    if (stop_reason)
        append_template(&out, STREAM_TEMPLATES[index].end, stop_reason);
    return arena_move_buffer(scratch_get_arena(), &out);
}

void mock_add_reply(MockLlm *mock, const char *reply)
{
    const char *stop_reason = strcmp(mock->provider, "anthropic") == 0 ? "end_turn" : "stop";
    mock_add_response(mock, 200, "", mock_format_stream(mock->provider, reply, stop_reason));
}

size_t mock_get_request_count(MockLlm *mock)
{
    return mock->request_count;
}

const char *mock_get_request(MockLlm *mock, size_t index)
{
    assert_true(index < mock->request_count);
    return buffer_get_string(&mock->requests[index]);
}

const cJSON *mock_get_request_body(MockLlm *mock, size_t index)
{
    return json_parse_or_fail(strstr(mock_get_request(mock, index), "\r\n\r\n"));
}
