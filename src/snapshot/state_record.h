/* state_record.h: reads and writes the catalog's `state` table. */
#ifndef SNAPSHOT_STATE_RECORD_H
#define SNAPSHOT_STATE_RECORD_H

#include "state_index.h"

/* The columns of `state`, except for the checksum that covers them. */
#define STATE_COLUMNS                                                               \
    "id, tag, parent, branch, operation, page_size, page_count, is_wal, file_tag, " \
    "first_chunk, chunk_count, manifest"

/* The pages of a base are in its file, and its chunks hold only their checksums. */
constexpr size_t CHECKSUMS_PER_CHUNK = 248;

/* Returns the size of a full chunk of `record`, which is not a base. */
size_t state_get_chunk_size(const StateRecord *record);

/* Returns an unsaved record with a copy of *info, the next id and a new tag. */
StateRecord state_make_record(const Store *store, const StateInfo *info);

/* Inserts or replaces the row of `record`. Requires a transaction. */
[[nodiscard]] bool state_save_record(Store *store, const StateRecord *record,
                                     const Buffer *manifest, Error *err);

/* Adds the new rows to store->index, or reloads all of them after a prune. */
[[nodiscard]] bool state_load_records(Store *store, Error *err);

#endif
