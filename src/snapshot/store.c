/* Opens and locks a store, and migrates or recovers its catalog when necessary. */
#include "catalog.h"
#include "catalog_recovery.h"
#include "lineage.h"
#include "lock_metadata.h"
#include "lock_wait.h"
#include "state_file.h"
#include "state_record.h"
#include "store_files.h"
#include "store_private.h"

#include "base/deadline.h"
#include "base/paths.h"
#include "base/platform.h"
#include "config/settings.h"
#include "snapshot/branch.h"

#include <sodium.h>
#include <stdlib.h>
#include <string.h>

constexpr int CHECKPOINT_THRESHOLD_FRAMES = 1000;

/* Returns the database's file name, for readability, followed by a hash of its path, for
 * uniqueness. */
static const char *format_directory_name(Arena *arena, const char *database_path)
{
    unsigned char hash[crypto_generichash_BYTES_MIN];
    char hex[2 * 8 + 1];
    crypto_generichash(hash, sizeof hash, (const unsigned char *)database_path,
                       strlen(database_path), nullptr, 0);
    sodium_bin2hex(hex, sizeof hex, hash, 8);

    const char *slash = strrchr(database_path, '/');
    char *name = arena_format(arena, "%.40s-%s", slash ? slash + 1 : database_path, hex);
    for (char *c = name; *c; c++)
        if (!strchr("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.-", *c))
            *c = '_';
    return name;
}

Store *store_new(const char *data_directory, const char *database_path)
{
    Store *store = memory_allocate(sizeof *store);
    Arena *arena = &store->arena;
    store->data_directory = arena_copy_string(arena, data_directory);
    store->database_path = arena_copy_string(arena, database_path);
    store->directory = arena_format(arena, "%s/" STORES_DIRECTORY "/%s", data_directory,
                                    format_directory_name(arena, database_path));
    store->catalog_path = arena_format(arena, "%s/" STORE_CATALOG_FILE_NAME, store->directory);
    store->wal_path = arena_format(arena, "%s-wal", store->catalog_path);
    store->lock_path = path_join(arena, store->directory, LOCK_FILE_NAME);
    return store;
}

static void close_files(Store *store)
{
    catalog_close(store);
    platform_lock_close(store->lock);
    store->lock = nullptr;
    store->is_directory_clean = false;
}

void store_free(Store *store)
{
    store_release(store);
    close_files(store);
    free(store->statements.items);
    arena_free(&store->arena);
    free(store);
}

const char *store_get_directory(const Store *store)
{
    return store->directory;
}

bool store_exists(const Store *store)
{
    return platform_stat(nullptr, store->catalog_path) != FILE_MISSING;
}

void store_take_warnings(Warnings *out, Store *store)
{
    for (size_t i = 0; i < store->warnings.count; i++)
        warnings_add(out, "%s", store->warnings.messages[i]);
    store->warnings.count = 0;
    store->unreported_quarantine_ms = 0;
}

/* No state may be open. ROLLBACK can fail when memory is exhausted; the catalog is then closed. */
static void force_end_transaction(Store *store)
{
    catalog_roll_back(store);
    if (catalog_is_in_transaction(store))
        catalog_close(store);
}

/* True if the catalog is open, and its path still refers to the same file. */
static bool is_catalog_file_current(const Store *store)
{
    FileMetadata metadata;
    platform_stat(&metadata, store->catalog_path);
    return store->catalog && metadata.inode == store->catalog_inode;
}

static bool begin_read_transaction(Store *store, Error *err)
{
    if (!is_catalog_file_current(store))
        close_files(store);
    if ((store->catalog || catalog_open(store, false, err)) &&
        catalog_run(nullptr, store, err, "BEGIN", "") && state_load_records(store, err) &&
        (!catalog_is_outdated(store) || catalog_read_version(store, err)))
        return true;
    close_files(store);
    return false;
}

static bool open_lock(Store *store, Error *err)
{
    Arena arena = {};
    const char *stores_directory = path_join(&arena, store->data_directory, STORES_DIRECTORY);
    bool is_new = platform_stat(nullptr, store->directory) == FILE_MISSING;
    bool ok = (!is_new || (platform_make_directory(store->directory, err) &&
                           platform_sync_directory(stores_directory, err) &&
                           platform_sync_directory(store->data_directory, err))) &&
              platform_lock_open(&store->lock, store->lock_path, err);

    arena_free(&arena);
    return ok;
}

static bool load_catalog(Store *store, Error *err)
{
    if (!store->catalog_inode || !is_catalog_file_current(store))
        catalog_close(store);
    return (store->catalog || catalog_open(store, true, err)) && state_load_records(store, err);
}

/* Converts a format 1 catalog in one durable commit. */
static bool migrate_catalog(Store *store, Error *err)
{
    bool ok = store_begin_transaction(store, COMMIT_DURABLE, err) &&
              catalog_upgrade_schema(store, err) && lineage_migrate(store, err);
    return store_end_transaction(store, ok, err) && catalog_read_version(store, err);
}

/* Format 1 had no space reserve, so pruning on a full disk can migrate only after it removes the
 * state files. `err` has the reason why the migration failed. */
static bool remove_state_files_and_migrate(Store *store, Error *err)
{
    Branch branch;
    if (!store->may_remove_state_files || err->code != ERR_SNAPSHOT_FAILED ||
        !branch_get_next_older(&branch, store, 0, &(Error){}) || branch.id)
        return false;
    Arena arena = {};
    for (const char **name = store_list_files(&arena, store); *name; name++)
        if (is_state_file(*name))
            store->has_removed_state_files |=
                platform_remove(path_join(&arena, store->directory, *name));
    arena_free(&arena);
    return store->has_removed_state_files && migrate_catalog(store, err);
}

/* Reopens the catalog, because cached pages would hide corruption. Also checkpoints it, because the
 * next WAL recovery would discard every frame after a corrupt one. */
static bool reload_and_check(Store *store, Error *err)
{
    catalog_close(store);
    deadline_pause();
    bool ok = load_catalog(store, err) && catalog_check(store, err) &&
              (!catalog_is_outdated(store) || migrate_catalog(store, err) ||
               remove_state_files_and_migrate(store, err)) &&
              (store_checkpoint(store, err) ||
               (store->may_skip_checkpoint && err->code == ERR_SNAPSHOT_FAILED));
    deadline_resume();
    return ok;
}

/* The fingerprint becomes valid again once main has an intact head, but other states may still be
 * corrupt. */
static void mark_states_suspect(Store *store)
{
    store->lock_metadata.last_suspect_state = state_index_get_last_id(&store->index);
}

/* Call it after acquiring the lock. */
static bool prepare_for_writing(Store *store, Error *err)
{
    lock_metadata_read(store);
    bool ok = load_catalog(store, err);
    store->is_verified = ok && !store->must_verify && !catalog_is_outdated(store) &&
                         lock_metadata_is_fingerprint_valid(store);
    store->must_verify = false;
    if (ok && !store->is_verified)
        ok = reload_and_check(store, err);
    if (!ok && !(err->code == ERR_SNAPSHOT_CORRUPT && catalog_recover(store, err)))
        return false;
    if (!store->is_verified)
        mark_states_suspect(store);
    if (!store->is_directory_clean || !store->is_verified ||
        store->lock_metadata.has_undeleted_files)
        state_file_remove_unreferenced(store);
    store->is_directory_clean = true;
    if (store->wal_frame_count > CHECKPOINT_THRESHOLD_FRAMES)
        sqlite3_wal_checkpoint_v2(store->catalog, "main", SQLITE_CHECKPOINT_PASSIVE, nullptr,
                                  nullptr);
    return true;
}

bool store_lock(Store *store, Error *err)
{
    if (store->is_locked)
        return true;
    force_end_transaction(store);
    if (!is_catalog_file_current(store))
        close_files(store);
    if ((store->lock || open_lock(store, err)) && lock_wait_and_acquire(store, err) &&
        prepare_for_writing(store, err))
        return true;
    if (store->is_locked)
        lock_release(store);
    close_files(store);
    if (err->code == ERR_BAD_FILE)
        error_set(err, ERR_SNAPSHOT_FAILED,
                  "Nothing was changed. Set LOCALDB_DATA_DIR to a writable directory.",
                  "cannot store a snapshot: %s", err->message);
    return false;
}

bool store_try_lock(Store *store)
{
    Error ignored;
    if (!store->lock || !store->catalog_inode || !is_catalog_file_current(store) ||
        !lock_try_acquire(store))
        return false;
    if (prepare_for_writing(store, &ignored))
        return true;
    lock_release(store);
    return false;
}

/* A reader migrates the catalog only if the lock is free. If it is not, or the data directory is
 * read-only or full, the reader continues in format 1. */
static void try_migration(Store *store)
{
    Error ignored;
    force_end_transaction(store);
    if ((store->lock || open_lock(store, &ignored)) && store_try_lock(store))
        store_release(store);
    else
        close_files(store);
}

bool store_begin_read(Store *store, Error *err)
{
    if (store->is_locked || catalog_is_in_transaction(store))
        return true;
    bool ok = begin_read_transaction(store, err);
    if (ok && catalog_is_outdated(store)) {
        try_migration(store);
        ok = begin_read_transaction(store, err);
    }
    if (ok)
        return true;
    /* Acquiring the lock rebuilds a corrupt catalog. */
    store->must_verify = true;
    if (err->code != ERR_SNAPSHOT_CORRUPT || !store_lock(store, err))
        return false;
    store_release(store);
    return begin_read_transaction(store, err);
}

static void invalidate_fingerprint(Store *store)
{
    Error ignored;
    if ((!store->lock && !open_lock(store, &ignored)) || !lock_wait_and_acquire(store, &ignored))
        return;
    lock_metadata_read(store);
    store->lock_metadata = (LockMetadata){.identity = store->lock_metadata.identity};
    store->is_verified = false;
}

void store_release(Store *store)
{
    force_end_transaction(store);
    /* Corruption that a reader found must make the next writer, in any process, verify the store.
     */
    if (store->has_seen_corruption && !store->is_locked)
        invalidate_fingerprint(store);
    else if (store->has_seen_corruption)
        mark_states_suspect(store);
    store->has_seen_corruption = store->may_skip_checkpoint = false;
    store->may_remove_state_files = store->has_removed_state_files = false;
    if (!store->is_locked)
        return;
    lock_metadata_write(store);
    lock_release(store);
}
