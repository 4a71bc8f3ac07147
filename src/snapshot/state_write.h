/* state_write.h: stores the pages of a state. Both functions require a transaction. */
#ifndef SNAPSHOT_STATE_WRITE_H
#define SNAPSHOT_STATE_WRITE_H

#include "state_index.h"

/* Inserts `data` as the next chunk of `record`, and updates its `first_chunk` and `chunk_count`. */
[[nodiscard]] bool state_add_chunk(Store *store, StateRecord *record, const Buffer *data,
                                   Error *err);

/* Stores those `candidates` (null for all pages) in which `pages` differs from the parent of
 * `record`. Appends their entries to `manifest` and updates `record`, but does not save it. */
[[nodiscard]] bool state_store_pages(Store *store, StateRecord *record, Buffer *manifest,
                                     PageSource *pages, const PageList *candidates, Error *err);

#endif
