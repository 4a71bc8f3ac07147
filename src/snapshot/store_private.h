/* store_private.h: the definition of Store.
 *
 * The files of this module, from the lowest layer to the highest:
 *   checksum, state_index, file_identity, store_files, content_overlap, lock_wait
 *   catalog, public_id, state_record, transaction, space_reserve
 *   state_file, lock_metadata, state_read, replacement
 *   details, history, state_path, branch, effect, merge_base, lineage, notes
 *   state_write, base_writer, catalog_recovery, prune_boundary, prune_in_place, retained_data,
 * scrub store, capture, prune, integrity_check, store_list */
#ifndef SNAPSHOT_STORE_PRIVATE_H
#define SNAPSHOT_STORE_PRIVATE_H

#include "lock_metadata.h"
#include "state_index.h"

constexpr int FORMAT_VERSION = 2;

typedef struct {
    const char *sql;
    sqlite3_stmt *stmt;
} CachedStatement;

struct Store {
    Arena arena;
    const char *data_directory;
    const char *database_path;
    const char *directory;
    const char *catalog_path;
    const char *wal_path;
    const char *lock_path;

    sqlite3 *catalog;
    uint64_t catalog_inode; /* 0 for the empty in-memory catalog of a store that does not exist. */
    int64_t format_version;
    LIST(CachedStatement) statements;
    int wal_frame_count;
    StateIndex index;

    FileLock *lock;
    bool is_locked;
    bool is_directory_clean;  /* The directory has no temporary or unreferenced state file. */
    bool is_verified;         /* Under the lock: there is no sign that main's head is corrupt. */
    bool has_seen_corruption; /* Since the last store_release(). */
    bool must_verify;         /* Ignore the fingerprint when the lock is next acquired. */
    bool may_skip_checkpoint; /* Until store_release(): lock even if the checkpoint fails. */
    /* Until store_release(): remove the state files if a migration has no disk space. */
    bool may_remove_state_files;
    bool has_removed_state_files;
    unsigned recovery_count;
    LockMetadata lock_metadata;

    /* Both are reset by store_take_warnings(). */
    Warnings warnings;
    int64_t unreported_quarantine_ms; /* The time in the name of the first new quarantine, or 0. */

    Epoch epoch; /* The database's epoch when it last equalled `epoch_state`. */
    StateId epoch_state;
};

#endif
