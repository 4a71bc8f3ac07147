/* lock_metadata.h: a cache record in the lock file, which each holder of the lock writes for the
 * next.
 *
 * If it is lost, the next writer verifies the store, and the next capture compares every page and
 * detects a replacement by content alone. Every function requires the lock. */
#ifndef SNAPSHOT_LOCK_METADATA_H
#define SNAPSHOT_LOCK_METADATA_H

#include "db/live_page_source.h"
#include "file_identity.h"
#include "snapshot/store.h"

#include <stddef.h>

typedef struct {
    /* A checksum of the metadata of the store's files; 0 unless the head of main was verified. */
    uint64_t fingerprint;
    StateId token_state;
    uint64_t token_state_tag;
    ChangeToken change_token; /* The database file's token when it last equalled `token_state`. */
    uint64_t has_undeleted_files; /* A file was open in another process, and was not removed. */
    FileIdentity identity;        /* The database file's identity at the last capture or commit. */
    uint64_t scrubbed_page_count; /* In the current pass; 0 between passes. */
    int64_t scrub_time_ms;        /* The Unix time of the last slice. */
    StateId last_suspect_state;   /* States up to this id predate the last sign of corruption. */
    uint64_t checksum;
} LockMetadata;

static_assert(offsetof(LockMetadata, change_token) == 24 &&
                  offsetof(LockMetadata, checksum) == 160 && sizeof(LockMetadata) == 168,
              "LockMetadata is a stored format.");

/* Loads store->lock_metadata, or zeroes it if the record is missing or corrupt. */
void lock_metadata_read(Store *store);

/* Updates the fingerprint, and writes store->lock_metadata to the lock file. */
void lock_metadata_write(Store *store);

/* True if the store's files are unmodified since the last lock_metadata_write(). */
bool lock_metadata_is_fingerprint_valid(const Store *store);

#endif
