/* A new state depends on stored pages, and verifying them on each write would read the whole
 * database. Instead, the process that releases the lock saves a fingerprint: a checksum of the
 * sizes and timestamps of the store's files. A mismatch means that another program modified them or
 * that a writer crashed, and the next writer then verifies the catalog and the head state. */
#include "lock_metadata.h"

#include "checksum.h"
#include "state_file.h"
#include "store_private.h"

#include "base/platform.h"

#include <string.h>

static uint64_t add_file_to_fingerprint(uint64_t fingerprint, const char *path,
                                        bool with_change_time)
{
    FileMetadata metadata;
    platform_stat(&metadata, path);
    metadata.changed_ns = (int64_t)fingerprint ^ (with_change_time ? metadata.changed_ns : 0);
    return checksum_bytes(&metadata, sizeof metadata);
}

static uint64_t compute_fingerprint(const Store *store)
{
    Arena arena = {};
    const StateIndex *index = &store->index;
    /* With FORMAT_VERSION as the seed, the fingerprint never matches in a running process of an
     * older release. That process then reopens the catalog before it writes, and rejects the
     * format. */
    uint64_t fingerprint = add_file_to_fingerprint(FORMAT_VERSION, store->catalog_path, true);
    /* When run as root, SQLite sets the WAL's owner on each open, which changes its ctime. */
    fingerprint = add_file_to_fingerprint(fingerprint, store->wal_path, false);
    for (size_t i = 0; i < index->records_with_files.count; i++)
        fingerprint = add_file_to_fingerprint(
            fingerprint,
            state_file_get_path(&arena, store,
                                &index->records.items[index->records_with_files.items[i]]),
            true);
    arena_free(&arena);
    return fingerprint;
}

static uint64_t compute_checksum(const LockMetadata *metadata)
{
    return checksum_bytes(metadata, offsetof(LockMetadata, checksum));
}

void lock_metadata_read(Store *store)
{
    LockMetadata *metadata = &store->lock_metadata;
    if (!platform_lock_read_metadata(store->lock, metadata, sizeof *metadata) ||
        metadata->checksum != compute_checksum(metadata))
        memset(metadata, 0, sizeof *metadata);
}

void lock_metadata_write(Store *store)
{
    LockMetadata *metadata = &store->lock_metadata;
    metadata->fingerprint = store->is_verified && store->catalog ? compute_fingerprint(store) : 0;
    metadata->checksum = compute_checksum(metadata);
    platform_lock_write_metadata(store->lock, metadata, sizeof *metadata);
}

bool lock_metadata_is_fingerprint_valid(const Store *store)
{
    return store->lock_metadata.fingerprint == compute_fingerprint(store);
}
