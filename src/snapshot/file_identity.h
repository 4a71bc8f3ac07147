/* file_identity.h: the metadata used to detect that a database file was replaced. */
#ifndef SNAPSHOT_FILE_IDENTITY_H
#define SNAPSHOT_FILE_IDENTITY_H

#include "db/pages.h"

/* Omits the device number, which can change with each mount. */
typedef struct {
    uint64_t inode;   /* 0 if the identity is unknown. */
    int64_t birth_ns; /* 0 if the file system does not record it. */
    uint32_t change_counter;
    uint32_t schema_cookie;
    uint64_t is_wal;
} FileIdentity;

static_assert(sizeof(FileIdentity) == 32, "FileIdentity is stored, and must have no padding.");

/* Sets `change_counter` and `schema_cookie` from the header of `file`, unless it has no pages. */
[[nodiscard]] bool identity_read_counters(FileIdentity *identity, PageSource *file, Error *err);

#endif
