#include "db/connection.h"

#include "base/deadline.h"
#include "base/platform.h"
#include <stdarg.h>

constexpr double LOCK_WAIT_SECONDS = 5;

/* SQLite's default handler backs off to 100 ms, and so rarely acquires the lock from an application
 * that writes continuously. */
int connection_wait_for_lock(void *, int attempt_count)
{
    static double retry_deadline;
    if (attempt_count == 0)
        retry_deadline = platform_get_monotonic_seconds() +
                         MIN_OF(LOCK_WAIT_SECONDS, deadline_get_remaining_seconds() * 0.9);
    if (deadline_is_expired_or_cancelled() || platform_get_monotonic_seconds() >= retry_deadline)
        return 0;
    platform_sleep(attempt_count < 50 ? 0.0001 : 0.001);
    return 1;
}

void connection_set_option(sqlite3 *db, int option, bool is_enabled)
{
    sqlite3_db_config(db, option, (int)is_enabled, nullptr);
}

void connection_ignore_schema_errors(sqlite3 *db)
{
    connection_set_option(db, SQLITE_DBCONFIG_WRITABLE_SCHEMA, true);
}

static bool fail_out_of_memory(Error *err)
{
    return error_set(err, ERR_LIMIT_EXCEEDED, "Try a smaller request.",
                     "cannot format the SQL: out of memory");
}

bool connection_exec(sqlite3 *db, Error *err, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *sql = sqlite3_vmprintf(format, arguments);
    va_end(arguments);
    if (!sql)
        return fail_out_of_memory(err);
    bool ok = sqlite3_exec(db, sql, nullptr, nullptr, nullptr) == SQLITE_OK ||
              connection_get_error(db, err);
    sqlite3_free(sql);
    return ok;
}

static bool prepare_formatted(sqlite3_stmt **out, sqlite3 *db, Error *err, const char *format,
                              va_list arguments)
{
    *out = nullptr;
    char *sql = sqlite3_vmprintf(format, arguments);
    if (!sql)
        return fail_out_of_memory(err);
    bool ok =
        sqlite3_prepare_v2(db, sql, -1, out, nullptr) == SQLITE_OK || connection_get_error(db, err);
    sqlite3_free(sql);
    return ok;
}

bool connection_prepare(sqlite3_stmt **out, sqlite3 *db, Error *err, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    bool ok = prepare_formatted(out, db, err, format, arguments);
    va_end(arguments);
    return ok;
}

bool connection_query_integer(int64_t *out, sqlite3 *db, Error *err, const char *format, ...)
{
    sqlite3_stmt *stmt;
    va_list arguments;
    va_start(arguments, format);
    bool ok = prepare_formatted(&stmt, db, err, format, arguments);
    va_end(arguments);
    *out = ok && connection_next_row(stmt, &ok, err) ? sqlite3_column_int64(stmt, 0) : 0;
    sqlite3_finalize(stmt);
    return ok;
}

bool connection_next_row(sqlite3_stmt *stmt, bool *ok, Error *err)
{
    int code = sqlite3_step(stmt);
    *ok = code == SQLITE_ROW || code == SQLITE_DONE ||
          connection_get_error(sqlite3_db_handle(stmt), err);
    return code == SQLITE_ROW;
}

const char *connection_get_text(sqlite3_stmt *stmt, int column)
{
    const char *value = (const char *)sqlite3_column_text(stmt, column);
    return value ? value : "";
}

bool connection_has_table(sqlite3 *db, const char *name)
{
    return sqlite3_table_column_metadata(db, "main", name, nullptr, nullptr, nullptr, nullptr,
                                         nullptr, nullptr) != SQLITE_ERROR;
}

bool connection_copy(sqlite3 *destination, sqlite3 *source, Error *err)
{
    sqlite3_backup *backup = sqlite3_backup_init(destination, "main", source, "main");
    if (!backup)
        return connection_get_error(destination, err);
    int code = sqlite3_backup_step(backup, -1);
    sqlite3_backup_finish(backup);
    return code == SQLITE_DONE || connection_get_error(destination, err);
}

bool connection_has_column(sqlite3 *db, const char *table, const char *column)
{
    return sqlite3_table_column_metadata(db, "main", table, column, nullptr, nullptr, nullptr,
                                         nullptr, nullptr) == SQLITE_OK;
}
