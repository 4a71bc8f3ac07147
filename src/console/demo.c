/* demo.c: finds the demo shop among the databases, or creates it if there are none. */
#include "demo.h"

#include "calls.h"
#include "json/reader.h"

constexpr int MAX_DEMO_CANDIDATES = 8;

static bool is_demo_database(Console *console, const char *name, const char *demo_sql)
{
    static const char sql[] =
        "SELECT count(*) = 4 FROM sqlite_schema WHERE type = 'table' AND instr(?, sql)";
    CallContext context = {.pool = console->pool, .cancel_stream = STREAM_NONE};
    ToolClient client = console_create_tool_client(&context, name, nullptr);
    Buffer params = {};
    JsonSpan rows;

    /* describe_table rules out most databases without adding a query to their audit log. */
    client.call.is_browsing = true;
    if (!tool_client_call(&rows, &console->arena, &client, "describe_table",
                          "\"table\":\"order_items\"", &(Error){}))
        return false;
    json_open_array(&params, nullptr);
    json_write_string(&params, nullptr, demo_sql);
    json_close_array(&params);
    bool ok = tool_client_query(&rows, &console->arena, &client, sql, buffer_get_string(&params),
                                &(Error){});
    buffer_free(&params);
    return ok && json_span_equals(rows, (JsonSpan){"[[1]]", 5});
}

/* Sets confirmDestructive for LOCALDB_REQUIRE_CONFIRM_ALL: the console owns this database. */
static bool create_demo(Console *console, const char *demo_sql, Error *err)
{
    Buffer arguments = {}, reply = {};

    console->demo_name = MEMORY_DATABASE_NAME;
    pool_add_allowed_path(console->pool, MEMORY_DATABASE_NAME);
    json_open_object(&arguments, nullptr);
    json_write_string(&arguments, "database", MEMORY_DATABASE_NAME);
    json_write_string(&arguments, "sql", demo_sql);
    json_write_string(&arguments, "message", "Create the demo shop");
    json_write_bool(&arguments, "confirmDestructive", true);
    json_close_object(&arguments);
    WorkerJob job = {.call = {.tool = "execute", .client = CONSOLE_CLIENT},
                     .arguments = json_span_from_buffer(&arguments)};
    *err = pool_run(&reply, console->pool, job, STREAM_NONE).error;
    bool ok = err->code == ERR_NONE || error_add_context(err, "cannot create the demo shop");
    buffer_free(&arguments);
    buffer_free(&reply);
    return ok;
}

bool console_init_demo(Console *console, const char *demo_sql, Error *err)
{
    const Settings *settings = &console->settings;
    const ListedDatabase *databases;

    if (!console_list_databases(&databases, &console->arena, console->pool, err))
        return false;
    for (int i = 0; i < MAX_DEMO_CANDIDATES && databases[i].name && !console->demo_name; i++)
        if (databases[i].path && is_demo_database(console, databases[i].name, demo_sql))
            console->demo_name = databases[i].name;
    bool needs_demo = !databases[0].name && !settings->has_explicit_paths && !settings->read_only;
    return !needs_demo || create_demo(console, demo_sql, err);
}
