/* upload.c: streams a request body to a temporary file, and adds that as a database. */
#include "base/platform.h"
#include "context.h"
#include "databases.h"
#include "handlers.h"

#include <string.h>

constexpr size_t MIN_PAGE_SIZE = 512;
static const char SQLITE_MAGIC[] = "SQLite format 3";

typedef struct {
    const char *path;
    AppendFile *file;
    char magic[sizeof SQLITE_MAGIC]; /* The first bytes of the body. */
    size_t magic_length;
} Upload;

/* The file is outside the databases directory, so it is not served while it is incomplete. */
static bool begin_upload(HttpExchange *exchange, Error *err)
{
    const Console *console = exchange->context;
    const char *directory = console->settings.data_dir;
    Upload *upload = exchange->route_state = arena_allocate(&exchange->arena, sizeof *upload);

    upload->path = arena_format(&exchange->arena, "%s/" UPLOAD_FILE_PREFIX "%s.part", directory,
                                secret_generate().hex);
    return console_check_writable(console, err) && platform_make_directory(directory, err) &&
           platform_append_open(&upload->file, &(FileMetadata){}, upload->path, err);
}

bool console_receive_upload(HttpExchange *exchange, const char *chunk, size_t length, Error *err)
{
    if (!exchange->route_state && !begin_upload(exchange, err))
        return false;
    Upload *upload = exchange->route_state;
    size_t copy_length = MIN_OF(length, sizeof upload->magic - upload->magic_length);

    memcpy(upload->magic + upload->magic_length, chunk, copy_length);
    upload->magic_length += copy_length;
    return platform_append(upload->file, chunk, length, err);
}

void console_discard_upload(HttpExchange *exchange)
{
    const Upload *upload = exchange->route_state;

    if (!upload)
        return;
    platform_append_close(upload->file);
    platform_remove(upload->path);
    exchange->route_state = nullptr;
}

bool console_finish_upload(HttpExchange *exchange, Error *err)
{
    Upload *upload = exchange->route_state;
    bool ok = upload && exchange->body_length % MIN_PAGE_SIZE == 0 &&
              memcmp(upload->magic, SQLITE_MAGIC, sizeof SQLITE_MAGIC) == 0;

    if (ok) {
        platform_append_close(upload->file);
        upload->file = nullptr;
        ok = console_add_database_file(exchange, http_get_query_parameter(exchange, "name"),
                                       upload->path, err);
    } else {
        error_set(err, ERR_NOT_A_DATABASE, "For CSV or JSON, use localdb import-file.",
                  "the upload of %zu bytes is not a complete SQLite database",
                  exchange->body_length);
    }
    console_discard_upload(exchange);
    return ok;
}
