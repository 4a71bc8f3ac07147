/* databases.c: opens and creates databases while the console runs. */
#include "databases.h"

#include "base/paths.h"
#include "base/platform.h"
#include "base/string_utils.h"
#include "calls.h"
#include "config/files.h"
#include "context.h"
#include "handlers.h"
#include "json/reader.h"

#include <ctype.h>
#include <string.h>

constexpr size_t MAX_NAME_LENGTH = 120;

static const char *const DATABASE_FILE_SUFFIXES[] = {"", "-wal", "-shm", "-journal"};

/* Uses a separate worker, because `path` must not be added to the pool's allowlist until this check
 * succeeds. */
static bool check_database(Arena *arena, const Console *console, const char *path, Error *err)
{
    const char *config_path =
        console->settings.has_explicit_config ? console->settings.config_path : nullptr;
    Settings settings =
        settings_derive_for_database(arena, console->environment_settings, path, config_path);
    Buffer arguments = {}, reply = {};

    json_open_object(&arguments, nullptr);
    json_write_string(&arguments, "database", path);
    json_close_object(&arguments);
    WorkerJob job = {.call = {.tool = "list_tables", .client = CONSOLE_CLIENT},
                     .arguments = json_span_from_buffer(&arguments)};
    *err = pool_run_in_new_worker(&reply, &settings, job).error;
    buffer_free(&arguments);
    buffer_free(&reply);
    return err->code == ERR_NONE;
}

/* Returns the name that list_databases gives `path`, or else `path`, which tools also accept. */
static const char *find_listed_name(Arena *arena, Pool *pool, const char *path)
{
    const char *resolved_path = path_resolve(arena, path);
    const ListedDatabase *entry;

    if (resolved_path && console_list_databases(&entry, arena, pool, &(Error){}))
        for (; entry->name; entry++)
            if (entry->path && strcmp(entry->path, resolved_path) == 0)
                return entry->name;
    return path;
}

static bool serve_database(HttpExchange *exchange, const char *path, Error *err)
{
    const Console *console = exchange->context;
    Buffer *out = &exchange->response.body;

    if (!check_database(&exchange->arena, console, path, err))
        return false;
    pool_add_allowed_path(console->pool, path);
    json_open_object(out, nullptr);
    json_write_string(out, "name", find_listed_name(&exchange->arena, console->pool, path));
    json_close_object(out);
    return true;
}

bool console_open_database(HttpExchange *exchange, Error *err)
{
    const char *requested_path;

    if (!http_get_body_string(&requested_path, exchange, "path", err))
        return false;
    const char *path = path_make_absolute(&exchange->arena, requested_path);
    if (!path || strchr(path, '\n') || platform_stat(nullptr, path) != FILE_REGULAR)
        return error_set(err, ERR_DATABASE_NOT_FOUND, "Pass the path of an SQLite file.",
                         "`path` '%s' is not a regular file", requested_path);
    return serve_database(exchange, path, err);
}

static bool is_valid_file_name(const char *name)
{
    size_t length = strlen(name);

    for (size_t i = 0; i < length; i++)
        if (iscntrl((unsigned char)name[i]) || strchr("/\\:", name[i]))
            return false;
    return length > 0 && length <= MAX_NAME_LENGTH && name[0] != '.' && utf8_is_valid(name, length);
}

/* A stale journal is also a conflict, since SQLite would replay it into the new file. */
static bool check_path_unused(Arena *arena, const char *path, Error *err)
{
    for (size_t i = 0; i < COUNT_OF(DATABASE_FILE_SUFFIXES); i++)
        if (platform_stat(nullptr, arena_format(arena, "%s%s", path, DATABASE_FILE_SUFFIXES[i])) !=
            FILE_MISSING)
            return error_set(err, ERR_CONFLICT, "Choose another name.", "%s%s already exists", path,
                             DATABASE_FILE_SUFFIXES[i]);
    return true;
}

bool console_add_database_file(HttpExchange *exchange, const char *name, const char *source_path,
                               Error *err)
{
    Console *console = exchange->context;
    Arena *arena = &exchange->arena;

    if (!console_check_writable(console, err))
        return false;
    if (!name || !is_valid_file_name(name))
        return error_set(err, ERR_BAD_ARGUMENT, "Pass a name such as shop.db.",
                         "`name` must be a file name of 1 to %zu bytes, with no directory and no "
                         "leading dot, not '%s'",
                         MAX_NAME_LENGTH, name ? name : "");
    const char *directory = path_join(arena, console->settings.data_dir, DATABASES_DIRECTORY);
    const char *path = arena_format(arena, "%s/%s%s", directory, name,
                                    files_has_database_suffix(name) ? "" : ".db");

    /* SQLite treats an empty file as an empty database. */
    mutex_lock(console->file_mutex);
    bool is_written = check_path_unused(arena, path, err) &&
                      platform_make_directory(directory, err) &&
                      (source_path ? platform_rename(source_path, path, err)
                                   : platform_make_private_file(path, err));
    mutex_unlock(console->file_mutex);
    bool ok = is_written && serve_database(exchange, path, err);
    for (size_t i = 0; is_written && !ok && i < COUNT_OF(DATABASE_FILE_SUFFIXES); i++)
        platform_remove(arena_format(arena, "%s%s", path, DATABASE_FILE_SUFFIXES[i]));
    return ok;
}

bool console_create_database(HttpExchange *exchange, Error *err)
{
    const char *name;
    return http_get_body_string(&name, exchange, "name", err) &&
           console_add_database_file(exchange, name, nullptr, err);
}
