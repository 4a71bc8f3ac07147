#include "snapshot/store_list.h"

#include "store_files.h"

#include "base/paths.h"
#include "base/platform.h"
#include "config/settings.h"
#include "db/connection.h"
#include "snapshot/store.h"

#include <string.h>

static const char *read_database_path(Arena *arena, const char *directory)
{
    sqlite3 *db = nullptr;
    sqlite3_stmt *stmt = nullptr;
    const char *path = nullptr;

    if (sqlite3_open_v2(path_join(arena, directory, STORE_CATALOG_FILE_NAME), &db,
                        SQLITE_OPEN_READONLY, nullptr) == SQLITE_OK &&
        sqlite3_busy_handler(db, connection_wait_for_lock, nullptr) == SQLITE_OK &&
        sqlite3_prepare_v2(db, "SELECT database_path FROM store", -1, &stmt, nullptr) ==
            SQLITE_OK &&
        sqlite3_step(stmt) == SQLITE_ROW)
        path = arena_copy_string(arena, connection_get_text(stmt, 0));
    sqlite3_finalize(stmt);
    sqlite3_close(db);
    return path;
}

/* The directory name contains a hash of the database path, which validates the path in the catalog.
 */
static StoreEntry read_entry(Arena *arena, const char *data_directory, const char *directory)
{
    const char *path = read_database_path(arena, directory);
    Store *store = store_new(data_directory, path ? path : "");
    bool is_path_valid =
        strcmp(path_get_basename(store_get_directory(store)), path_get_basename(directory)) == 0;
    store_free(store);
    return (StoreEntry){directory, is_path_valid ? path : nullptr};
}

/* A write that was rejected before its first snapshot can leave a directory with only a lock file.
 */
static bool has_data(Arena *arena, const char *directory)
{
    const char **names = nullptr;
    Error ignored;
    if (!platform_list_directory(&names, arena, directory, &ignored))
        return platform_stat(nullptr, directory) == FILE_DIRECTORY;
    return names[0] && (names[1] || strcmp(names[0], LOCK_FILE_NAME) != 0);
}

bool store_list_all(StoreEntry **entries, Arena *arena, const char *data_directory, Error *err)
{
    const char *stores_directory = path_join(arena, data_directory, STORES_DIRECTORY);
    const char **names = nullptr;
    size_t count = 0;

    if (platform_stat(nullptr, stores_directory) != FILE_MISSING &&
        !platform_list_directory(&names, arena, stores_directory, err))
        return false;
    while (names && names[count])
        count++;
    StoreEntry *next = *entries = arena_allocate(arena, (count + 1) * sizeof **entries);
    for (size_t i = 0; i < count; i++) {
        const char *directory = path_join(arena, stores_directory, names[i]);
        if (has_data(arena, directory))
            *next++ = read_entry(arena, data_directory, directory);
    }
    return true;
}
