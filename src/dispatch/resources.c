/* resources.c: the MCP resources: schema://NAME for each database, and memo://insights, which
 * combines the memos of all databases. */
#include "tools/resources.h"

#include "base/deadline.h"
#include "session_private.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

constexpr char SCHEMA_URI_PREFIX[] = "schema://";
constexpr char MEMO_URI[] = "memo://insights";
constexpr size_t SCHEMAS_PER_PAGE = 100;

static void write_resource(Buffer *out, const char *uri, const char *name, const char *description)
{
    json_open_object(out, nullptr);
    json_write_string(out, "uri", uri);
    json_write_string(out, "name", name);
    json_write_string(out, "description", description);
    json_write_string(out, "mimeType", RESOURCE_MIME_TYPE);
    json_close_object(out);
}

static void write_schema_resource(Buffer *out, const char *database)
{
    Buffer uri = {};

    buffer_append_string(&uri, SCHEMA_URI_PREFIX);
    for (const unsigned char *byte = (const unsigned char *)database; *byte; byte++)
        buffer_format(&uri, isalnum(*byte) || strchr("-._~", *byte) ? "%c" : "%%%02X", *byte);
    write_resource(out, buffer_get_string(&uri), database, "The database's CREATE statements.");
    buffer_free(&uri);
}

/* A cursor is the decimal index of the first database of its page. */
static bool parse_cursor(size_t *offset, const char *cursor, Error *err)
{
    constexpr size_t MAX_DIGIT_COUNT = 9;
    size_t digit_count = strspn(cursor, "0123456789");

    *offset = strtoul(cursor, nullptr, 10);
    return (digit_count > 0 && digit_count <= MAX_DIGIT_COUNT && !cursor[digit_count] &&
            *offset % SCHEMAS_PER_PAGE == 0) ||
           error_set(err, ERR_BAD_ARGUMENT, "Pass the nextCursor of the previous page.",
                     "`cursor` '%s' is invalid", cursor);
}

bool session_list_resources(Buffer *out, Session *session, const char *cursor, Error *err)
{
    LocationList list = {};
    size_t offset = 0;
    Error ignored;

    if (cursor && !parse_cursor(&offset, cursor, err))
        return false;
    deadline_start(session->settings->timeout_seconds);
    if (session_reload_config(session, &(Warnings){}, &ignored))
        list = workspace_list_databases(&session->arena, &session->workspace);
    deadline_stop();

    size_t end = offset + SCHEMAS_PER_PAGE;
    json_open_array(out, "resources");
    for (size_t i = offset; i < MIN_OF(list.count, end); i++)
        write_schema_resource(out, list.items[i].name);
    if (offset == 0)
        write_resource(out, MEMO_URI, "insights", "What append_insight has noted.");
    json_close_array(out);
    if (end < list.count)
        json_write_string(out, "nextCursor", arena_format(&session->arena, "%zu", end));
    arena_free(&session->arena);
    return true;
}

static bool append_content(Buffer *out, Session *session, const Location *location,
                           bool (*append)(Buffer *out, Request *req, Error *err), size_t max_bytes,
                           Error *err)
{
    Request req = session_create_request(session);

    req.max_bytes = max_bytes;
    database_cache_acquire(&session->databases, &req, location);
    bool ok = append(out, &req, err);
    database_cache_release(&req);
    return ok;
}

static bool read_schema(Buffer *out, Session *session, const char *encoded_name, Error *err)
{
    const char *name = string_percent_decode(&session->arena, encoded_name);
    Location location;

    return workspace_find_database(&location, &session->workspace, name, err) &&
           append_content(out, session, &location, resources_append_schema,
                          session->settings->max_bytes, err);
}

/* A memo may quote a value from a column that was hidden after the memo was written. */
static bool is_memo_readable(Session *session, const Location *location)
{
    return location->path &&
           workspace_check_policy(&session->arena, &session->workspace, location, &(Error){}) &&
           workspace_get_policy(&session->arena, &session->workspace, location)
                   .hidden_columns.count == 0;
}

static bool read_memos(Buffer *out, Session *session, Error *err)
{
    LocationList list = workspace_list_databases(&session->arena, &session->workspace);
    size_t start = out->length;
    size_t end = start + session->settings->max_bytes;
    bool ok = true;

    for (size_t i = 0; ok && i < list.count && out->length < end; i++) {
        if (!is_memo_readable(session, &list.items[i]))
            continue;
        size_t heading_offset = out->length;
        if (list.count > 1)
            buffer_format(out, "\n# %s\n", list.items[i].name);
        size_t memo_offset = out->length;
        ok = append_content(out, session, &list.items[i], resources_append_memo,
                            end - MIN_OF(memo_offset, end), err);
        if (out->length == memo_offset)
            out->length = heading_offset;
    }
    if (out->length == start)
        buffer_append_string(out, "No insights have been noted.\n");
    return ok;
}

bool session_read_resource(Buffer *out, Session *session, const char *uri, Error *err)
{
    bool ok = false;

    if (!session_reload_config(session, &(Warnings){}, err))
        return false;
    deadline_start(session->settings->timeout_seconds);
    if (strcmp(uri, MEMO_URI) == 0)
        ok = read_memos(out, session, err);
    else if (strncmp(uri, SCHEMA_URI_PREFIX, strlen(SCHEMA_URI_PREFIX)) == 0)
        ok = read_schema(out, session, uri + strlen(SCHEMA_URI_PREFIX), err);
    else
        err->code = ERR_NOT_FOUND;
    deadline_stop();
    arena_free(&session->arena);

    if (!ok && (err->code == ERR_NOT_FOUND || err->code == ERR_DATABASE_NOT_FOUND ||
                err->code == ERR_PATH_DENIED))
        error_set(err, ERR_NOT_FOUND, "List the resources for their URIs.",
                  "no resource has the URI '%s'", uri);
    return ok;
}
