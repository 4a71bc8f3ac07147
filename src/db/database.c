#include "db/database.h"

#include "db/connection.h"

#include "db/vfs/file.h"
#include "db/vfs/intercept.h"

#include <string.h>

bool database_exists(const Database *database)
{
    return platform_stat(nullptr, database->path) != FILE_MISSING;
}

void database_update_metadata(Database *database)
{
    FileMetadata current;
    platform_stat(&current, database->path);
    if (current.inode == database->metadata.inode || !database->metadata.inode)
        database->metadata = current;
}

static bool is_side_file_empty(const Database *database, const char *suffix)
{
    Arena arena = {};
    FileMetadata metadata;
    platform_stat(&metadata, arena_format(&arena, "%s%s", database->path, suffix));
    arena_free(&arena);
    return metadata.size == 0;
}

void database_checkpoint_wal(Database *database)
{
    if (!database->is_only_writer)
        return;
    sqlite3_wal_checkpoint_v2(database->writer, "main", SQLITE_CHECKPOINT_PASSIVE, nullptr,
                              nullptr);
    database_update_metadata(database);
}

bool database_check_not_replaced(Database *database, Error *err)
{
    FileMetadata current;
    platform_stat(&current, database->path);
    return current.inode == database->metadata.inode ||
           error_set(err, ERR_DATABASE_BUSY, "Nothing was changed. Try again.",
                     "%s was replaced during the call", database->path);
}

static bool open_connection(sqlite3 **out, Database *database, ConnectionMode mode, Error *err)
{
    bool is_first = !database->reader && !database->writer;
    if (is_first && platform_stat(&database->metadata, database->path) == FILE_MISSING &&
        mode != ACCESS_CREATE)
        return error_set(err, ERR_DATABASE_NOT_FOUND,
                         "Check the path with {tool:list_databases}. {tool:execute} with "
                         "{json:create: true}{cli:--create} creates a new database, and "
                         "{tool:restore_snapshot} restores a deleted one.",
                         "there is no file at %s", database->path);
    if (is_first)
        database->is_only_writer = is_side_file_empty(database, "-wal");
    intercept_raise_temp_limit(database->metadata.size);
    return connection_open(out, database->path, mode, nullptr, err) ||
           error_add_context(err, "%s", database->path);
}

static bool open_writer(Database *database, ConnectionMode mode, Error *err)
{
    database->writer_count++;
    return open_connection(&database->writer, database, mode, err);
}

static bool close_after_failure(Database *database, Error *err)
{
    database_close(database);
    return error_add_context(err, "%s", database->path);
}

bool database_get_writer(sqlite3 **out, Database *database, Error *err)
{
    if (!database->writer) {
        if (!open_writer(database, ACCESS_WRITE, err))
            return false;
        /* The default varies by build. This also reads the schema, so an invalid file fails here.
         */
        if (!connection_exec(database->writer, err, "PRAGMA synchronous=FULL"))
            return close_after_failure(database, err);
    }
    *out = database->writer;
    return true;
}

bool database_open_for_replacing(sqlite3 **out, Database *database, Error *err)
{
    Arena arena = {};
    const char *path = database->path;
    const char *directory = arena_copy(&arena, path, (size_t)MAX_OF(strrchr(path, '/') - path, 1));
    database_close(database);
    bool ok = platform_make_directory(directory, err) && open_writer(database, ACCESS_CREATE, err);
    arena_free(&arena);
    database_update_metadata(database);
    *out = database->writer;
    return ok;
}

/* Validates the file, which SQLite does not read until the first statement. */
static bool probe_reader(Database *database, Error *err)
{
    if (connection_exec(database->reader, err, "PRAGMA schema_version"))
        return true;
    if (sqlite3_extended_errcode(database->reader) != SQLITE_READONLY_ROLLBACK ||
        database->is_read_only)
        return close_after_failure(database, err);
    /* A crash left a hot journal, which any read through a writer rolls back. */
    sqlite3 *writer = nullptr;
    return database_get_writer(&writer, database, err) &&
           connection_exec(writer, err, "PRAGMA schema_version");
}

/* Reopens the descriptor that database_release_idle() closed. The metadata has shown that the file
 * is unchanged, so only a new hot journal needs a check. */
static bool reopen_reader_file(Database *database, Error *err)
{
    sqlite3_file *file = file_from_connection(database->reader);
    if (file->pMethods)
        return true;
    if (intercept_get_vfs()->xOpen(
            intercept_get_vfs(), sqlite3_db_filename(database->reader, "main"), file,
            SQLITE_OPEN_MAIN_DB | SQLITE_OPEN_READONLY, nullptr) == SQLITE_OK)
        return is_side_file_empty(database, "-journal") || probe_reader(database, err);
    sqlite3_close_v2(database->reader);
    database->reader = nullptr;
    return true; /* The caller opens a new connection, which reports the error. */
}

bool database_get_reader(sqlite3 **out, Database *database, Error *err)
{
    if (database->reader && !reopen_reader_file(database, err))
        return false;
    bool ok = database->reader || (open_connection(&database->reader, database, ACCESS_READ, err) &&
                                   probe_reader(database, err));
    *out = database->reader;
    return ok;
}

bool database_is_wal(bool *out, Database *database, Error *err)
{
    sqlite3_stmt *mode;
    bool ok = connection_prepare(&mode, database->writer, err, "PRAGMA main.journal_mode");
    *out = ok && connection_next_row(mode, &ok, err) &&
           strcmp(connection_get_text(mode, 0), "wal") == 0;
    sqlite3_finalize(mode);
    return ok;
}

void database_finish_rollback(Database *database)
{
    if (database->writer)
        sqlite3_exec(database->writer, "PRAGMA schema_version", nullptr, nullptr, nullptr);
}

Epoch database_get_epoch(Database *database)
{
    int64_t version = 0;
    Error ignored;
    bool is_known = database->writer && connection_query_integer(&version, database->writer,
                                                                 &ignored, "PRAGMA data_version");
    Epoch epoch = is_known ? (Epoch)database->writer_count << 32 | (uint32_t)version : 0;
    if (epoch >> 32 == database->last_epoch >> 32 && epoch != database->last_epoch)
        database->is_only_writer = false;
    return database->last_epoch = epoch;
}

/* Our last commits may still be in the WAL, which SQLite would apply to the new file at the same
 * path. Checkpoint them into the old file, unless another program already uses the WAL. */
static void checkpoint_moved_file(Database *database)
{
    Epoch previous_epoch = database->last_epoch;
    if (previous_epoch && database_get_epoch(database) == previous_epoch)
        sqlite3_wal_checkpoint_v2(database->writer, "main", SQLITE_CHECKPOINT_TRUNCATE, nullptr,
                                  nullptr);
}

double database_get_seconds_until_stable(const FileMetadata *metadata)
{
    /* A round timestamp suggests a coarse resolution: 2 s on FAT, and 10 ms on exFAT. */
    int64_t changed_ns = metadata->changed_ns;
    int64_t resolution_ns = changed_ns % 1'000'000'000 == 0 ? 2'000'000'000
                            : changed_ns % 10'000'000 == 0  ? 10'000'000
                                                            : 100;
    return (double)(changed_ns + resolution_ns - platform_get_file_clock_ns()) / 1e9;
}

void database_refresh(Database *database)
{
    if (!database->reader && !database->writer)
        return;
    FileMetadata current;
    platform_stat(&current, database->path);
    if (memcmp(&current, &database->metadata, sizeof current) == 0)
        return;
    if (database->metadata.inode && current.inode != database->metadata.inode)
        checkpoint_moved_file(database);
    database_close(database);
}

/* Parsing the schema again would dominate the next call. In rollback mode an idle connection holds
 * only its descriptor, so only that is closed; database_refresh() detects whether the cached schema
 * and pages are still valid. */
void database_release_idle(Database *database)
{
    sqlite3_file *journal = nullptr;
    if (database->reader)
        sqlite3_file_control(database->reader, "main", SQLITE_FCNTL_JOURNAL_POINTER, &journal);
    if (!journal || journal->pMethods || database->writer ||
        database_get_seconds_until_stable(&database->metadata) >= 0) {
        database_close(database);
        return;
    }
    sqlite3_file *file = file_from_connection(database->reader);
    if (file->pMethods)
        file->pMethods->xClose(file);
    file->pMethods = nullptr;
}

void database_close(Database *database)
{
    /* The writer closes last, because only it can checkpoint and delete the WAL. */
    sqlite3_close_v2(database->reader);
    sqlite3_close_v2(database->writer);
    database->reader = database->writer = nullptr;
}

void database_remove_if_empty(Database *database)
{
    FileMetadata current;
    database_close(database);
    if (platform_stat(&current, database->path) == FILE_REGULAR && current.size == 0)
        platform_remove(database->path);
}
