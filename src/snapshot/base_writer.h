/* base_writer.h: writes a base: a complete state, stored as a plain SQLite file. */
#ifndef SNAPSHOT_BASE_WRITER_H
#define SNAPSHOT_BASE_WRITER_H

#include "state_index.h"

#include <sqlite3.h>

typedef struct {
    PageSource pages; /* Reads the pages copied so far. Must be the first member. */
    sqlite3_file *file;
    LIST(uint64_t) checksums;
} BaseWriter;

/* Creates the temporary file. The caller closes `writer`, even on failure. */
[[nodiscard]] bool base_writer_open(BaseWriter *writer, Store *store, Error *err);

/* Appends the next pages of `source`, up to `max_bytes` rounded up to a batch of pages. */
[[nodiscard]] bool base_writer_copy_pages(BaseWriter *writer, PageSource *source,
                                          uint64_t max_bytes, Error *err);

/* Makes the copy equal to `source`. Of the pages already copied, only `candidates` (null for all)
 * are compared. */
[[nodiscard]] bool base_writer_update_changed_pages(BaseWriter *writer, PageSource *source,
                                                    const PageList *candidates, Error *err);

/* Syncs and renames the file, and saves `record` as a base. Requires a transaction. */
[[nodiscard]] bool base_writer_commit(BaseWriter *writer, Store *store, StateRecord *record,
                                      Error *err);

/* Removes the file, unless it was committed. */
void base_writer_close(BaseWriter *writer, Store *store);

#endif
