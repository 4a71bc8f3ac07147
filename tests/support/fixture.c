#include "support/support.h"

#include <sqlite3.h>
#include <stdlib.h>

static sqlite3 *open_database(const char *path, int flags)
{
    sqlite3 *db = nullptr;

    if (sqlite3_open_v2(path, &db, SQLITE_OPEN_READWRITE | flags, nullptr) != SQLITE_OK)
        fail_msg("cannot open %s: %s", path, sqlite3_errmsg(db));
    sqlite3_busy_timeout(db, 10000);
    return db;
}

static int append_row(void *rows, int column_count, char **values, char ** /* names */)
{
    for (int i = 0; i < column_count; i++)
        buffer_format(rows, "%s%c", values[i] ? values[i] : "NULL",
                      i + 1 < column_count ? '|' : '\n');
    return 0;
}

static const char *execute_sql(const char *path, int flags, const char *sql)
{
    sqlite3 *db = open_database(path, flags);
    Buffer rows = {};
    bool ok = sqlite3_exec(db, sql, append_row, &rows, nullptr) == SQLITE_OK;
    const char *output = ok ? arena_copy(scratch_get_arena(), rows.data, MAX_OF(rows.length, 1) - 1)
                            : scratch_format("%s", sqlite3_errmsg(db));

    buffer_free(&rows);
    sqlite3_close(db);
    if (!ok)
        fail_msg("%s (database %s, SQL: %.400s)", output, path, sql);
    return output;
}

void fixture_exec(const char *path, const char *sql)
{
    execute_sql(path, SQLITE_OPEN_CREATE, sql);
}

const char *fixture_query_rows(const char *path, const char *sql)
{
    return execute_sql(path, 0, sql);
}

int64_t fixture_query_integer(const char *path, const char *sql)
{
    const char *rows = fixture_query_rows(path, sql);
    char *end;
    int64_t number = strtoll(rows, &end, 10);

    if (end == rows || *end)
        fail_msg("expected one integer, but got '%s' from: %s", rows, sql);
    return number;
}

static bool close_database(void *db)
{
    return sqlite3_close_v2(db) == SQLITE_OK;
}

sqlite3 *fixture_open(const char *path)
{
    sqlite3 *db = open_database(path, SQLITE_OPEN_CREATE);

    scratch_defer(close_database, db);
    return db;
}

static void append_file(Buffer *out, const char *path)
{
    size_t length;
    const char *bytes = scratch_read(&length, path);

    buffer_append(out, bytes, length);
}

void fixture_copy_wal(const char *path, WalFixture *fixture)
{
    const char *wal_path = scratch_format("%s-wal", path);

    if (!fixture->file.data) {
        fixture_exec(path,
                     scratch_format("%s; PRAGMA journal_mode=WAL", fixture->checkpointed_sql));
        sqlite3 *db = open_database(path, 0);
        assert_int_equal(sqlite3_exec(db, fixture->wal_sql, nullptr, nullptr, nullptr), SQLITE_OK);
        append_file(&fixture->file, path);
        append_file(&fixture->wal, wal_path);
        sqlite3_close(db);
    }
    scratch_write(path, fixture->file.data, fixture->file.length);
    scratch_write(wal_path, fixture->wal.data, fixture->wal.length);
}
