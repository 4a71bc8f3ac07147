/* A minimal MCP client. The lines marked with arrows are real requests and responses. */
#include "cli/demo.h"

#include "../report.h"
#include "../subcommand.h"
#include "base/platform.h"
#include "base/read_buffer.h"
#include "json/json.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    Process server;
    ReadBuffer read_buffer;
    Arena arena;
    int request_count;
    cJSON *result; /* The result of the last call. */
} DemoSession;

#define BUG_HINT "This is a bug in localdb; please report it."
#define COUNT_ROWS_ARGUMENTS                                              \
    "{\"sql\":\"SELECT (SELECT count(*) FROM orders) AS orders, (SELECT " \
    "count(*) FROM order_items) AS items\"}"
#define DELETE_ORDERS_MEMBER "\"sql\":\"DELETE FROM orders WHERE status = 'cancelled'\""

static const char REQUEST_META[] = "{\"io.modelcontextprotocol/protocolVersion\":\"2026-07-28\","
                                   "\"io.modelcontextprotocol/clientCapabilities\":{},"
                                   "\"io.modelcontextprotocol/clientInfo\":"
                                   "{\"name\":\"localdb demo\",\"version\":\"1\"}}";

static const char *send_request(DemoSession *demo, size_t *length, const char *tool,
                                const char *arguments)
{
    const char *line = nullptr;
    const char *request =
        arena_format(&demo->arena,
                     "{\"jsonrpc\":\"2.0\",\"id\":%d,\"method\":\"tools/call\","
                     "\"params\":{\"name\":\"%s\",\"arguments\":%s,\"_meta\":%s}}\n",
                     ++demo->request_count, tool, arguments, REQUEST_META);
    bool is_open = stream_write(demo->server.input, request, strlen(request));

    while (is_open && !(line = read_buffer_consume_line(length, &demo->read_buffer)))
        is_open = read_buffer_fill(&demo->read_buffer, demo->server.output);
    return line;
}

static bool check_error_code(const DemoSession *demo, const char *tool, ErrorCode expected,
                             Error *err)
{
    const cJSON *error = json_get_member(demo->result, "error");
    const char *code = error ? json_get_string(error, "code") : error_get_code_name(ERR_NONE);

    if (strcmp(code, error_get_code_name(expected)) == 0)
        return true;
    if (!error)
        return error_set(err, ERR_CHECK_FAILED, BUG_HINT, "%s succeeded, but was expected to fail",
                         tool);
    return error_set(err, ERR_CHECK_FAILED, json_get_string(error, "hint"), "%s failed: %s", tool,
                     json_get_string(error, "message"));
}

static bool call_tool(DemoSession *demo, const char *tool, const char *arguments,
                      ErrorCode expected, Error *err)
{
    size_t length = 0;
    const char *line = send_request(demo, &length, tool, arguments);
    cJSON *response = nullptr;

    cJSON_Delete(demo->result);
    demo->result = nullptr;
    if (line && !json_parse(&response, line, length, err))
        return false;
    const cJSON *content = json_get_member(json_get_member(response, "result"), "content");
    const char *result_json = json_get_string(cJSON_GetArrayItem(content, 0), "text");
    bool ok = result_json ? json_parse(&demo->result, result_json, strlen(result_json), err)
                          : error_set(err, ERR_UNAVAILABLE, BUG_HINT, "%s returned no result: %s",
                                      tool, line ? line : "the server exited");
    cJSON_Delete(response);
    return ok && check_error_code(demo, tool, expected, err);
}

static const char *serialize_json(DemoSession *demo, const cJSON *json)
{
    Buffer buffer = {};

    json_write_tree(&buffer, nullptr, json);
    return arena_move_buffer(&demo->arena, &buffer);
}

static const char *serialize_result_member(DemoSession *demo, const char *key)
{
    return serialize_json(demo, json_get_member(demo->result, key));
}

static void print_result(DemoSession *demo)
{
    const cJSON *error = json_get_member(demo->result, "error");
    const cJSON *item;

    if (error)
        printf("  <- %s: %s\n", json_get_string(error, "code"), json_get_string(error, "message"));
    else if (json_get_member(demo->result, "columns"))
        printf("  <- %s\n", serialize_result_member(demo, "columns"));
    else
        printf("  <- done: operationId %s, snapshotId %s\n",
               serialize_result_member(demo, "operationId"),
               serialize_result_member(demo, "snapshotId"));
    cJSON_ArrayForEach (item, json_get_member(demo->result, "rows"))
        printf("     %s\n", serialize_json(demo, item));
    cJSON_ArrayForEach (item, json_get_member(json_get_member(demo->result, "impact"), "tables"))
        printf("     %-12s %3s added  %3s removed  %3s changed\n", json_get_string(item, "table"),
               serialize_json(demo, json_get_member(item, "added")),
               serialize_json(demo, json_get_member(item, "removed")),
               serialize_json(demo, json_get_member(item, "changed")));
}

static bool call_and_print(DemoSession *demo, const char *tool, const char *arguments,
                           ErrorCode expected, Error *err)
{
    printf("  -> %s %s\n", tool, arguments);
    if (!call_tool(demo, tool, arguments, expected, err))
        return false;
    print_result(demo);
    return true;
}

static bool create_shop_database(DemoSession *demo, Error *err)
{
    Buffer arguments = {};

    json_open_object(&arguments, nullptr);
    json_write_string(&arguments, "sql", demo_shop_sql);
    json_write_bool(&arguments, "create", true);
    json_write_bool(&arguments, "confirmDestructive", true); /* For LOCALDB_REQUIRE_CONFIRM_ALL. */
    json_close_object(&arguments);
    puts("A sample shop is created through a real MCP server.");
    bool ok = call_tool(demo, "execute", buffer_get_string(&arguments), ERR_NONE, err);
    if (ok)
        print_result(demo);
    buffer_free(&arguments);
    return ok;
}

static bool run_query_step(DemoSession *demo, Error *err)
{
    puts("\n1. The agent reads.");
    return call_and_print(
        demo, "query",
        "{\"sql\":\"SELECT status, count(*) AS orders FROM orders GROUP BY status\"}", ERR_NONE,
        err);
}

static bool run_delete_step(DemoSession *demo, Error *err)
{
    puts("\n2. It tries a delete. That is refused, with the true impact: a cascade comes with it.");
    if (!call_and_print(demo, "execute", "{" DELETE_ORDERS_MEMBER "}", ERR_CONFIRMATION_REQUIRED,
                        err))
        return false;
    puts("\n3. The user approves exactly that change. A snapshot is taken, and it commits.");
    return call_and_print(
        demo, "execute",
        arena_format(&demo->arena, "{%s,\"previewId\":%s,\"confirmDestructive\":true}",
                     DELETE_ORDERS_MEMBER, serialize_result_member(demo, "previewId")),
        ERR_NONE, err);
}

static bool run_undo_step(DemoSession *demo, Error *err)
{
    const char *arguments =
        arena_format(&demo->arena, "{\"operationId\":%s,\"confirmDestructive\":true}",
                     serialize_result_member(demo, "operationId"));

    puts("\n4. It was a mistake. undo brings every row back, and would keep later writes.");
    return call_and_print(demo, "undo", arguments, ERR_NONE, err);
}

static bool run_steps(DemoSession *demo, Error *err)
{
    if (!create_shop_database(demo, err) ||
        !call_tool(demo, "query", COUNT_ROWS_ARGUMENTS, ERR_NONE, err))
        return false;
    const char *initial_counts = serialize_result_member(demo, "rows");
    if (!run_query_step(demo, err) || !run_delete_step(demo, err) || !run_undo_step(demo, err) ||
        !call_and_print(demo, "query", COUNT_ROWS_ARGUMENTS, ERR_NONE, err))
        return false;
    return strcmp(initial_counts, serialize_result_member(demo, "rows")) == 0 ||
           error_set(err, ERR_CHECK_FAILED, BUG_HINT,
                     "the row counts after the undo differ from the initial counts, %s",
                     initial_counts);
}

/* Creates the database at `path`, or a temporary one if `path` is nullptr. */
static bool run_session(const char *path, Error *err)
{
    const char *command[] = {"localdb", "mcp", "--", path ? path : ":memory:", nullptr};
    DemoSession demo = {};

    if (path && platform_stat(nullptr, path) != FILE_MISSING)
        return error_set(err, ERR_BAD_ARGUMENT, "Pass the path of a new file, or no path.",
                         "NEW_FILE '%s' already exists", path);
    if (!process_start(&demo.server, nullptr, command, err))
        return false;
    bool ok = run_steps(&demo, err);
    int status = process_wait(&demo.server);
    if (ok && status != 0)
        ok = error_set(err, ERR_UNAVAILABLE, BUG_HINT, "the server exited with status %d", status);
    if (ok)
        puts("\nRehearse a migration on a branch, then merge it. restore_snapshot is the last "
             "resort:\nit discards every later write.\n"
             "\nTo give an agent a database: localdb install CLIENT PATH\nTo watch what it does:   "
             "     localdb console PATH");
    cJSON_Delete(demo.result);
    read_buffer_free(&demo.read_buffer);
    arena_free(&demo.arena);
    return ok;
}

static int run_demo(CommandLine *line)
{
    Error err;

    return run_session(line->options.values[OPTION_NEW_FILE].string, &err) ? EXIT_SUCCESS
                                                                           : report_error(&err);
}

static const OptionReference demo_options[] = {{.id = OPTION_NEW_FILE, .operand = OPERAND_OPTIONAL},
                                               {}};

const Subcommand subcommand_demo = {
    .name = "demo",
    .section = SECTION_SETUP,
    .usage = "[NEW_FILE]",
    .summary = "Play a short exchange with a sample shop",
    .description = "The shop is saved in NEW_FILE, if one is specified.",
    .example = "localdb demo shop.db",
    .options = demo_options,
    .run = run_demo,
};
