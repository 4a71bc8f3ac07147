/* export.c: the complete result of a query, as a download. */
#include "base/paths.h"
#include "base/platform.h"
#include "calls.h"
#include "context.h"
#include "handlers.h"

#include <string.h>

/* The console chooses `path`, so the call is not confined to --files. */
static bool export_to_file(HttpExchange *exchange, const char *path, const char *sql, Error *err)
{
    const Console *console = exchange->context;
    CallContext context = {.pool = console->pool, .cancel_stream = exchange->connection.socket};
    ToolClient client =
        console_create_tool_client(&context, json_get_string(exchange->json, "database"),
                                   json_get_string(exchange->json, "branch"));
    Buffer members = {};
    JsonSpan reply;

    client.call.is_user_initiated = true;
    json_write_string(&members, "sql", sql);
    json_write_string(&members, "path", path);
    bool ok = tool_client_call(&reply, &exchange->arena, &client, "export_file",
                               buffer_get_string(&members), err);
    buffer_free(&members);
    return ok;
}

bool console_export_rows(HttpExchange *exchange, Error *err)
{
    Arena *arena = &exchange->arena;
    HttpResponse *response = &exchange->response;
    const char *sql, *format;

    if (!http_get_body_string(&sql, exchange, "sql", err) ||
        !http_get_body_string(&format, exchange, "format", err))
        return false;
    bool is_csv = strcmp(format, "csv") == 0;
    if (!is_csv && strcmp(format, "json") != 0)
        return error_set(err, ERR_BAD_ARGUMENT, "Use csv or json.", "unknown `format` '%s'",
                         format);

    const char *directory = arena_format(
        arena, "%s/localdb-%s", path_get_temporary_directory(arena), secret_generate().hex);
    const char *path = arena_format(arena, "%s/result.%s", directory, format);
    bool ok = platform_make_directory(directory, err) && export_to_file(exchange, path, sql, err) &&
              stream_open(&response->body_stream, path, err);
    platform_remove(directory);
    if (ok) {
        response->content_type = is_csv ? "text/csv; charset=utf-8" : "application/json";
        response->content_disposition =
            arena_format(arena, "attachment; filename=\"result.%s\"", format);
    }
    return ok;
}
