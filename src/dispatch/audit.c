/* audit.c: each line is a single write to a file in append mode, so lines from different processes
 * never interleave. A file that is full, or was last written on an earlier day, is renamed to
 * LOG.TIME under a lock. Each file therefore covers at most one day, and is deleted as a unit when
 * it expires. A line that races with a rename is written to the renamed file. */
#include "audit.h"

#include "base/log.h"
#include "base/paths.h"
#include "base/string_utils.h"
#include "dispatch/audit_file.h"

#include <math.h>
#include <string.h>

constexpr size_t MAX_SQL_BYTES = 4000;
constexpr size_t MAX_NAME_BYTES = 400;

static void write_truncated(Buffer *out, const char *key, const char *string, size_t max_bytes)
{
    if (string)
        json_write_string_n(out, key, string,
                            utf8_get_prefix_length(string, strlen(string), max_bytes));
}

static void write_arguments(Buffer *out, const cJSON *arguments)
{
    static const char *const names[] = {"branch", "table", "path", "action", "name", "snapshotId"};
    const char *sql = json_get_string(arguments, "sql");
    for (size_t i = 0; i < COUNT_OF(names); i++)
        write_truncated(out, names[i], json_get_string(arguments, names[i]), MAX_NAME_BYTES);
    write_truncated(out, "undoes", json_get_string(arguments, "operationId"), MAX_NAME_BYTES);
    write_truncated(out, "sql", sql, MAX_SQL_BYTES);
    if (sql && strlen(sql) > MAX_SQL_BYTES)
        json_write_integer(out, "sqlCutFrom", (int64_t)strlen(sql));
}

/* An unresolved `database` argument may be a connection string that includes a password. */
static const char *get_redacted_database(const cJSON *arguments)
{
    const char *name = json_get_string(arguments, "database");
    return name && strpbrk(name, "=@") ? "(withheld)" : name;
}

static const char *get_outcome(const AuditEntry *entry)
{
    if (entry->code != ERR_NONE)
        return error_get_code_name(entry->code);
    return entry->report && entry->report->is_sql_blocked ? error_get_code_name(ERR_SQL_BLOCKED)
                                                          : "ok";
}

static void write_line(Buffer *out, const AuditEntry *entry, int64_t now_ms)
{
    const Call *call = entry->call;
    const char *database =
        entry->database ? entry->database : get_redacted_database(call->arguments);
    out->length = 0;
    json_open_object(out, nullptr);
    json_write_time(out, "time", now_ms);
    write_truncated(out, "client", call->client, MAX_NAME_BYTES);
    write_truncated(out, "database", database, MAX_SQL_BYTES);
    write_truncated(out, "tool", call->tool, MAX_NAME_BYTES);
    write_arguments(out, call->arguments);
    json_write_string(out, "outcome", get_outcome(entry));
    if (call->approved_preview_id)
        json_write_bool(out, "approvedByPerson", true);
    if (entry->report && entry->report->row_count >= 0)
        json_write_integer(out, "rows", entry->report->row_count);
    if (entry->report && *entry->report->operation_id.string)
        json_write_string(out, "operationId", entry->report->operation_id.string);
    json_write_real(out, "durationMs", round(entry->elapsed_seconds * 1e5) / 1e2);
    json_close_object(out);
    buffer_append_byte(out, '\n');
}

bool audit_is_rotated_name(const char *name, const char *log_name)
{
    size_t length = strlen(log_name);
    if (strncmp(name, log_name, length) != 0 || name[length] != '.')
        return false;
    const char *timestamp = name + length + 1;
    return *timestamp && !timestamp[strspn(timestamp, "0123456789")];
}

static void remove_expired_files(Arena *arena, const char *directory, const AuditSettings *settings,
                                 int64_t now_ms)
{
    const char **names;
    Error ignored;
    if (!platform_list_directory(&names, arena, directory, &ignored))
        return;
    for (; *names; names++) {
        const char *path = path_join(arena, directory, *names);
        FileMetadata metadata;
        if (audit_is_rotated_name(*names, path_get_basename(settings->log_path)) &&
            platform_stat(&metadata, path) == FILE_REGULAR &&
            now_ms - metadata.modified_ns / 1'000'000 > settings->retention_days * DAY_MS)
            platform_remove(path);
    }
}

static bool needs_rotation(const FileMetadata *metadata, const AuditSettings *settings,
                           size_t line_length, int64_t now_ms)
{
    return metadata->size > 0 &&
           ((double)(metadata->size + line_length) > settings->max_megabytes * 1024 * 1024 ||
            metadata->modified_ns / 1'000'000 / DAY_MS < now_ms / DAY_MS);
}

/* If another process holds the lock, it is about to rename the file, so this one skips rotation. */
static bool rotate_log(Arena *arena, const AuditSettings *settings, size_t line_length,
                       int64_t now_ms, Error *err)
{
    FileLock *lock;
    FileMetadata metadata;
    bool ok = platform_lock_open(&lock, arena_format(arena, "%s.lock", settings->log_path), err);
    if (ok && platform_lock_try_acquire(lock) &&
        platform_stat(&metadata, settings->log_path) == FILE_REGULAR &&
        needs_rotation(&metadata, settings, line_length, now_ms)) {
        const char *name;
        do
            name = arena_format(arena, "%s.%lld", settings->log_path, (long long)now_ms++);
        while (platform_stat(nullptr, name) != FILE_MISSING);
        ok = platform_rename(settings->log_path, name, err);
    }
    platform_lock_close(lock);
    return ok;
}

static bool reopen_log(AuditLog *log, const AuditSettings *settings, bool must_rotate,
                       int64_t now_ms, Error *err)
{
    Arena arena = {};
    const char *path = settings->log_path;
    const char *directory = path_get_directory(&arena, path);
    platform_append_close(log->file);
    log->file = nullptr;
    bool ok = platform_make_directory(directory, err) &&
              (!must_rotate || rotate_log(&arena, settings, log->line.length, now_ms, err)) &&
              platform_append_open(&log->file, &log->file_metadata, path, err);
    remove_expired_files(&arena, directory, settings, now_ms);
    arena_free(&arena);
    return ok;
}

static bool is_exempt(const AuditEntry *entry)
{
    const Call *call = entry->call;
    const Tool *tool = call->is_browsing ? tool_find(call->tool) : nullptr;
    return (call->is_probe && entry->code == ERR_SQL_BLOCKED) ||
           (tool && tool->is_listing && tool->is_listing(call->arguments));
}

void audit_record(AuditLog *log, const AuditSettings *settings, const AuditEntry *entry)
{
    if (!settings->enabled || is_exempt(entry))
        return;
    int64_t now_ms = platform_get_unix_ms();
    FileMetadata metadata;
    Error err;
    write_line(&log->line, entry, now_ms);
    bool must_rotate = platform_stat(&metadata, settings->log_path) == FILE_REGULAR &&
                       needs_rotation(&metadata, settings, log->line.length, now_ms);
    bool is_open = log->file && metadata.inode == log->file_metadata.inode &&
                   metadata.device == log->file_metadata.device;
    bool ok = ((is_open && !must_rotate) || reopen_log(log, settings, must_rotate, now_ms, &err)) &&
              platform_append(log->file, log->line.data, log->line.length, &err);
    if (!ok && !log->has_warned)
        log_write(LOG_ERROR, "calls are not being audited: %s", err.message);
    log->has_warned = !ok;
}

/* `database_member` is the text of the `database` member, as write_line() writes it. */
static bool file_has_sql(const char *path, const char *database_member)
{
    constexpr size_t MAX_FILE_BYTES = 256 << 20;
    Buffer contents = {};
    bool has_sql = !platform_read_file(&contents, path, MAX_FILE_BYTES, &(Error){});
    buffer_append_byte(&contents, '\0');
    /* A crash can leave NUL bytes in the file, so it is split at those as well. */
    for (char *line = contents.data; !has_sql && line < contents.data + contents.length;) {
        size_t length = strcspn(line, "\n");
        line[length] = '\0';
        has_sql = strstr(line, database_member) && strstr(line, "\"sql\":");
        line += length + 1;
    }
    buffer_free(&contents);
    return has_sql;
}

bool audit_has_sql(const AuditSettings *settings, const char *database)
{
    Arena arena = {};
    Buffer member = {};
    const char *directory = path_get_directory(&arena, settings->log_path);
    const char *log_name = path_get_basename(settings->log_path);
    const char **names;
    bool has_sql = false;
    write_truncated(&member, "database", database, MAX_SQL_BYTES);
    if (platform_list_directory(&names, &arena, directory, &(Error){}))
        for (; !has_sql && *names; names++)
            has_sql =
                (strcmp(*names, log_name) == 0 || audit_is_rotated_name(*names, log_name)) &&
                file_has_sql(path_join(&arena, directory, *names), buffer_get_string(&member));
    buffer_free(&member);
    arena_free(&arena);
    return has_sql;
}

void audit_close(AuditLog *log)
{
    platform_append_close(log->file);
    buffer_free(&log->line);
}
