/* Copying rows from a corrupt catalog is safe, because every row has a checksum, and a state with a
 * missing parent or chunk is detected as corrupt when it is read. */
#include "catalog_recovery.h"

#include "catalog.h"
#include "details.h"
#include "lineage.h"
#include "state_file.h"
#include "state_record.h"
#include "store_files.h"
#include "store_private.h"

#include "base/log.h"
#include "base/platform.h"
#include "db/connection.h"

#include <string.h>

static bool quarantine_files(Store *store, Arena *arena, const char *quarantine_directory,
                             Error *err)
{
    bool ok = platform_make_directory(quarantine_directory, err);
    for (const char **name = store_list_files(arena, store); ok && *name; name++)
        if (file_name_has_prefix(*name, CATALOG_FILE_PREFIX) || is_state_file(*name))
            ok = platform_rename(arena_format(arena, "%s/%s", store->directory, *name),
                                 arena_format(arena, "%s/%s", quarantine_directory, *name), err);
    return ok;
}

/* Copies the rows of `table` in `order` until one cannot be read. Fails only on a write error. */
static bool copy_rows(Store *store, sqlite3 *old_catalog, const char *table, const char *order,
                      Error *err)
{
    sqlite3_stmt *rows, *insert = nullptr;
    Buffer placeholders = {};
    Error ignored;
    if (!connection_prepare(&rows, old_catalog, &ignored, "SELECT * FROM %s ORDER BY id %s", table,
                            order))
        return true;
    for (int i = 0; i < sqlite3_column_count(rows); i++)
        buffer_append_string(&placeholders, i ? ", ?" : "?");
    bool has_same_columns = connection_prepare(&insert, store->catalog, &ignored,
                                               "INSERT OR IGNORE INTO %s VALUES (%s)", table,
                                               buffer_get_string(&placeholders));
    bool ok = true;
    while (has_same_columns && ok && sqlite3_step(rows) == SQLITE_ROW) {
        for (int i = 0; i < sqlite3_column_count(rows); i++)
            sqlite3_bind_value(insert, i + 1, sqlite3_column_value(rows, i));
        int code = sqlite3_step(insert);
        ok = code == SQLITE_DONE || code == SQLITE_MISMATCH || catalog_report_error(store, err);
        sqlite3_reset(insert);
    }
    sqlite3_finalize(insert);
    sqlite3_finalize(rows);
    buffer_free(&placeholders);
    return ok;
}

/* Each table is read from both ends, so that one corrupt page loses only its own rows. */
static bool copy_tables(Store *store, const char *path, Error *err)
{
    static const char *const tables[] = {"state",   "chunk",  "operation", "operation_details",
                                         "lineage", "branch", "note"};
    sqlite3 *old_catalog;
    bool is_open = sqlite3_open_v2(path, &old_catalog, SQLITE_OPEN_READONLY, nullptr) == SQLITE_OK;
    /* This option makes SQLite tolerate a truncated file or a malformed definition. */
    if (is_open)
        connection_set_option(old_catalog, SQLITE_DBCONFIG_WRITABLE_SCHEMA, true);
    bool ok = store_begin_transaction(store, COMMIT_DURABLE, err);
    for (size_t i = 0; is_open && ok && i < COUNT_OF(tables); i++)
        ok = copy_rows(store, old_catalog, tables[i], "ASC", err) &&
             copy_rows(store, old_catalog, tables[i], "DESC", err);
    sqlite3_close(old_catalog);
    /* A corrupt id near INT64_MAX would leave no ids for new rows. */
    ok = ok &&
         catalog_exec(
             store,
             "DELETE FROM state WHERE checksum IS NOT checksum(" STATE_COLUMNS ");"
             "DELETE FROM chunk WHERE id NOT BETWEEN 1 AND 1 << 48;"
             "DELETE FROM operation WHERE id NOT BETWEEN 1 AND 1 << 48;" DELETE_ORPHANED_DETAILS
             ";" DELETE_ORPHANED_LINKS,
             err);
    return store_end_transaction(store, ok, err);
}

/* An unreferenced file remains in quarantine, where the user can still open it. */
static void restore_referenced_files(Store *store, Arena *arena, const char *quarantine_directory)
{
    const StateIndex *index = &store->index;
    Error ignored;
    for (size_t i = 0; i < index->records_with_files.count; i++) {
        const char *path = state_file_get_path(
            arena, store, &index->records.items[index->records_with_files.items[i]]);
        (void)platform_rename(arena_format(arena, "%s%s", quarantine_directory, strrchr(path, '/')),
                              path, &ignored);
    }
}

bool catalog_recover(Store *store, Error *err)
{
    Arena arena = {};
    int64_t time_ms = platform_get_unix_ms();
    if (!store->unreported_quarantine_ms)
        store->unreported_quarantine_ms = time_ms;
    const char *quarantine_directory;
    do
        quarantine_directory = arena_format(&arena, "%s/" QUARANTINE_DIRECTORY_PREFIX "%lld",
                                            store->directory, (long long)time_ms++);
    while (platform_stat(nullptr, quarantine_directory) != FILE_MISSING);
    log_write(LOG_WARN, "%s; moving it to %s and recovering the readable rows", err->message,
              quarantine_directory);
    warnings_add(&store->warnings,
                 "The catalog is corrupt, so history, branches and notes may be missing. Only its "
                 "readable rows are recovered. The original remains until a later prune, in %s.",
                 quarantine_directory);
    catalog_close(store);
    bool ok =
        quarantine_files(store, &arena, quarantine_directory, err) &&
        catalog_open(store, true, err) &&
        copy_tables(store,
                    arena_format(&arena, "%s/" STORE_CATALOG_FILE_NAME, quarantine_directory), err);
    if (ok)
        restore_referenced_files(store, &arena, quarantine_directory);
    arena_free(&arena);
    store->recovery_count += ok;
    return ok && platform_sync_directory(store->directory, err);
}
