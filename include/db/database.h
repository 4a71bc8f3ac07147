/* database.h: a user's database file, with a reader and a writer connection that open on demand. */
#ifndef DB_DATABASE_H
#define DB_DATABASE_H

#include "base/platform.h"

#include <sqlite3.h>

/* Two nonzero epochs are equal only if no other program committed between them. 0 is unknown. */
typedef uint64_t Epoch;

/* Initialize with {.path = ..., .is_read_only = ...}. */
typedef struct {
    const char *path;
    bool is_read_only; /* Never open the file for writing, not even for crash recovery. */
    sqlite3 *reader;
    sqlite3 *writer;
    FileMetadata metadata; /* As of the first open, or the last database_update_metadata(). */
    uint32_t writer_count; /* The number of times that `writer` has been opened. */
    Epoch last_epoch;
    bool is_only_writer; /* The WAL was empty on open, and no other program has committed since. */
} Database;

/* Closes the connections if the file no longer matches `database->metadata`. After a `cp` or `mv`
 * over the file, SQLite would continue to return the old rows. */
void database_refresh(Database *database);

/* Records the file's current metadata, unless the path now has a different inode. */
void database_update_metadata(Database *database);

/* Checkpoints the WAL if `is_only_writer`. Before a checkpoint, a `cp` of the file lacks our
 * commit, and a `cp` over the file is corrupted by the stale WAL. A WAL that an application writes
 * is not checkpointed: such a file cannot be copied anyway, and its frames are a cheap list of the
 * changed pages. */
void database_checkpoint_wal(Database *database);

/* Fails with DATABASE_BUSY if the path no longer refers to the open file. */
[[nodiscard]] bool database_check_not_replaced(Database *database, Error *err);

/* Set *out to a connection that is borrowed until `database` is refreshed or closed. They fail with
 * DATABASE_NOT_FOUND, or as connection_get_error() does. */
[[nodiscard]] bool database_get_reader(sqlite3 **out, Database *database, Error *err);
[[nodiscard]] bool database_get_writer(sqlite3 **out, Database *database, Error *err);

/* Like database_get_writer(), but creates a missing file and does not read the schema. */
[[nodiscard]] bool database_open_for_replacing(sqlite3 **out, Database *database, Error *err);

/* Sets *out to whether the journal mode is WAL. The writer must be open. */
[[nodiscard]] bool database_is_wal(bool *out, Database *database, Error *err);

/* Rolls back the hot journal that SQLite leaves after a failed disk write. Until that happens, on
 * the next read, the file is partially written. */
void database_finish_rollback(Database *database);

bool database_exists(const Database *database);

/* Returns 0 unless the writer is open. */
Epoch database_get_epoch(Database *database);

/* Returns the seconds until any further write must change the file's timestamp, given the
 * resolution of the file system. Negative once `metadata` is reliable for change detection. */
double database_get_seconds_until_stable(const FileMetadata *metadata);

/* Releases every descriptor, lock and side file, so that users can copy or replace the file. */
void database_release_idle(Database *database);

/* Closes `database` and deletes its file if the size is 0, as after a failed first write. */
void database_remove_if_empty(Database *database);

void database_close(Database *database);

#endif
