/* change_poll.c: version tokens that the page polls, computed from file metadata only. */
#include "base/paths.h"
#include "config/config.h"
#include "context.h"
#include "dispatch/approval_queue.h"
#include "handlers.h"
#include "snapshot/store.h"

static void append_file_metadata(Buffer *state, const char *path)
{
    FileMetadata metadata;

    /* Empty files are ignored, because a reader creates and removes an empty WAL. */
    if (path && platform_stat(&metadata, path) == FILE_REGULAR && metadata.size > 0)
        buffer_format(state, "%s %llu %lld\n", path, (unsigned long long)metadata.size,
                      (long long)metadata.modified_ns);
}

static void append_store_metadata(Buffer *state, Arena *arena, const char *data_dir)
{
    const char *directory = path_join(arena, data_dir, STORES_DIRECTORY);
    const char **names;

    if (!platform_list_directory(&names, arena, directory, &(Error){}))
        return;
    for (; *names; names++) {
        const char *catalog_path =
            arena_format(arena, "%s/%s/%s", directory, *names, STORE_CATALOG_FILE_NAME);
        append_file_metadata(state, catalog_path);
        append_file_metadata(state, arena_format(arena, "%s-wal", catalog_path));
    }
}

static const char *compute_audit_version(HttpExchange *exchange)
{
    const Console *console = exchange->context;
    ConfigFile file = {};
    Buffer state = {};

    config_file_refresh(&file, &console->settings);
    if (file.is_loaded)
        append_file_metadata(&state, file.config.audit.log_path);
    const char *version = console_compute_fingerprint(&exchange->arena, console, &state);
    config_file_free(&file);
    buffer_free(&state);
    return version;
}

bool console_get_change_version(HttpExchange *exchange, Error *)
{
    const Console *console = exchange->context;
    Buffer *out = &exchange->response.body;
    const Settings *settings = &console->settings;
    Arena *arena = &exchange->arena;
    Buffer state = {};

    buffer_format(&state, "%zu\n", pool_get_added_path_count(console->pool));
    append_file_metadata(&state, settings->config_path);
    append_store_metadata(&state, arena, settings->data_dir);
    append_store_metadata(&state, arena, settings->temporary_dir);
    for (const char **id = approval_queue_list(arena, settings->data_dir); *id; id++)
        append_file_metadata(&state, approval_queue_get_path(arena, settings->data_dir, *id));

    json_open_object(out, nullptr);
    json_write_string(out, "version",
                      console_compute_fingerprint(&exchange->arena, console, &state));
    json_write_string(out, "audit", compute_audit_version(exchange));
    json_write_bool(out, "readOnly", settings->read_only);
    json_write_string(out, "demo", console->demo_name);
    json_close_object(out);
    buffer_free(&state);
    return true;
}
