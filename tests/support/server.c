#include "support/support.h"

#include "base/read_buffer.h"

#include <string.h>

constexpr int OUTPUT_TIMEOUT_SECONDS = 60;
constexpr size_t MAX_ARGUMENTS = 32;

struct Server {
    Process process;
    ReadBuffer read_buffer;
    int request_count;
};

static bool wait_for_output(Server *server)
{
    bool ready;

    if (stream_wait(&ready, &server->process.output, 1, OUTPUT_TIMEOUT_SECONDS))
        return true;
    process_kill(&server->process);
    return false;
}

int server_stop(Server *server)
{
    server_close_input(server);
    while (wait_for_output(server) &&
           read_buffer_fill(&server->read_buffer, server->process.output))
        continue;
    return process_wait(&server->process);
}

/* A sanitizer error in the server or its worker appears as a nonzero exit status. */
static bool release_server(void *resource)
{
    Server *server = resource;
    int status = server->process.id ? server_stop(server) : 0;

    read_buffer_free(&server->read_buffer);
    if (status != 0)
        print_error("the server exited with status %d\n", status);
    return status == 0;
}

Server *server_spawn(const char *arguments)
{
    Server *server = arena_allocate(scratch_get_arena(), sizeof *server);
    const char *argv[MAX_ARGUMENTS] = {"localdb"};
    char *copy = arena_copy_string(scratch_get_arena(), arguments);
    Error err;

    for (size_t i = 1; (argv[i] = strtok(i == 1 ? copy : nullptr, " ")); i++)
        assert_true(i + 1 < MAX_ARGUMENTS);
    if (!process_start(&server->process, LOCALDB_BINARY, argv, &err))
        fail_msg("%s", err.message);
    scratch_defer(release_server, server);
    return server;
}

const cJSON *server_initialize(Server *server, const char *revision, const char *capabilities)
{
    const char *params = scratch_format(
        "{`protocolVersion`:`%s`,`capabilities`:%s,`clientInfo`:{`name`:`tests`,`version`:`1`}}",
        revision, capabilities);
    const cJSON *response = server_request(server, "initialize", params);

    server_send(server, "{`jsonrpc`:`2.0`,`method`:`notifications/initialized`}");
    return response;
}

Server *server_start(const char *arguments)
{
    Server *server = server_spawn(scratch_format("mcp %s", arguments));

    assert_ok(server_initialize(server, "2025-11-25", "{}"));
    return server;
}

void server_send_bytes(Server *server, const void *bytes, size_t length)
{
    assert_true(stream_write(server->process.input, bytes, length));
}

static const char *format_json(const char *format, va_list arguments)
{
    Buffer formatted = {};

    buffer_vformat(&formatted, format, arguments);
    const char *json = json_replace_backticks(buffer_get_string(&formatted));
    buffer_free(&formatted);
    return json;
}

void server_send(Server *server, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    const char *line = format_json(format, arguments);
    va_end(arguments);
    server_send_bytes(server, line, strlen(line));
    server_send_bytes(server, "\n", 1);
}

const char *server_receive_line(Server *server)
{
    const char *line;
    size_t length;

    while (!(line = read_buffer_consume_line(&length, &server->read_buffer))) {
        if (!wait_for_output(server))
            fail_msg("the server produced no output for %d seconds", OUTPUT_TIMEOUT_SECONDS);
        if (!read_buffer_fill(&server->read_buffer, server->process.output))
            return nullptr;
    }
    return arena_copy(scratch_get_arena(), line, length);
}

const cJSON *server_receive(Server *server)
{
    const char *line = server_receive_line(server);
    return line ? json_parse_or_fail(line) : nullptr;
}

const cJSON *server_request(Server *server, const char *method, const char *params)
{
    const char *id = scratch_format("`r%d`", server->request_count++);

    server_send(server, "{`jsonrpc`:`2.0`,`id`:%s,`method`:`%s`,`params`:%s}", id, method, params);
    const cJSON *response = server_receive(server);
    assert_json(response, "id", id);
    return response;
}

void server_send_call(Server *server, const char *id, const char *tool, const char *arguments,
                      const char *extra_params)
{
    server_send(server,
                "{`jsonrpc`:`2.0`,`method`:`tools/call`,`params`:{`name`:`%s`,`arguments`:%s%s%s},"
                "`id`:%s}",
                tool, arguments, extra_params[0] ? "," : "", extra_params, id);
}

const cJSON *server_parse_tool_result(const cJSON *response)
{
    const cJSON *result = json_parse_or_fail(json_get_string_at(response, "result.content.0.text"));

    assert_json(response, "result.isError", json_get_member(result, "error") ? "true" : "absent");
    const char *hint = json_get_string(json_get_member(result, "error"), "hint");
    /* Fails if the hint has a reference of base/hint.h that was not expanded. */
    char expanded[sizeof(Error)];
    hint_expand(expanded, sizeof expanded, hint ? hint : "");
    assert_string_equal(expanded, hint ? hint : "");
    return result;
}

const cJSON *server_call(Server *server, const char *tool, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    const char *json = format_json(format, arguments);
    va_end(arguments);
    const char *params = scratch_format("{`name`:`%s`,`arguments`:%s}", tool, json);
    return server_parse_tool_result(server_request(server, "tools/call", params));
}

const cJSON *server_call_sql(Server *server, const char *tool, const char *sql)
{
    return server_call(server, tool, "{`sql`:%s}", json_quote_string(sql));
}

void server_close_input(Server *server)
{
    stream_close(&server->process.input);
}

const Process *server_get_process(const Server *server)
{
    return &server->process;
}
