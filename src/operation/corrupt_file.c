#include "corrupt_file.h"

#include "repository_private.h"

#include "db/connection.h"
#include "db/vfs/file.h"

#include <stdlib.h>

static bool copy_file(const char *to_path, const char *from_path, Error *err)
{
    sqlite3_file *from = nullptr, *to = nullptr;
    uint64_t size = 0;
    if (platform_stat(nullptr, from_path) == FILE_MISSING)
        return true;
    uint8_t *batch = memory_resize(nullptr, PAGE_BATCH_BYTES);
    bool ok = file_open(&from, from_path, false, err) && file_get_size(&size, from, err) &&
              platform_make_private_file(to_path, err) && file_open(&to, to_path, true, err);
    for (uint64_t offset = 0; ok && offset < size; offset += PAGE_BATCH_BYTES) {
        size_t length = (size_t)MIN_OF(size - offset, PAGE_BATCH_BYTES);
        ok = file_read(from, batch, length, offset, err) &&
             file_write(to, batch, length, offset, err);
    }
    ok = ok && file_sync(to, err);
    file_close(from);
    file_close(to);
    free(batch);
    return ok;
}

static bool reset_database(Database *database, Error *err)
{
    sqlite3 *db;
    if (!database_open_for_replacing(&db, database, err))
        return false;
    connection_set_option(db, SQLITE_DBCONFIG_RESET_DATABASE, true);
    bool ok = connection_exec(db, err, "VACUUM");
    database_close(database);
    return ok;
}

bool corrupt_file_back_up_and_reset(Repository *repo, Warnings *warnings, Error *err)
{
    Arena arena = {};
    const char *path = repo->database.path, *directory = store_get_directory(repo->store);
    const char *copy_path = arena_format(&arena, "%s/" STORE_UNREADABLE_FILE_PREFIX "%lld.db",
                                         directory, (long long)platform_get_unix_ms());
    /* Closing a descriptor drops the process's locks on its file, so open the files directly only
     * after every connection is closed. */
    database_close(&repo->database);
    bool ok = copy_file(copy_path, path, err) &&
              copy_file(arena_format(&arena, "%s-wal", copy_path),
                        arena_format(&arena, "%s-wal", path), err) &&
              platform_sync_directory(directory, err) && reset_database(&repo->database, err);
    if (ok)
        warnings_add(warnings, "The file was corrupt. A copy is in %s.", copy_path);
    arena_free(&arena);
    return ok;
}
