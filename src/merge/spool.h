/* spool.h: an append-only buffer of rows that are read back once, in order. Beyond a few megabytes,
 * rows spill to an unlinked temporary file. Zero-initialize it. */
#ifndef MERGE_SPOOL_H
#define MERGE_SPOOL_H

#include "diff/cursor.h"

typedef struct {
    Buffer pending; /* Packed rows that have not been written to `file`. */
    sqlite3_file *file;
    LIST(size_t) batch_sizes;
    uint64_t file_bytes;
} Spool;

/* Appends a copy of `row`. Fails on an I/O error, or if value_check_writable() rejects a cell. */
[[nodiscard]] bool spool_add_row(Spool *spool, const Row *row, size_t cell_count, Error *err);

bool spool_is_empty(const Spool *spool);

typedef bool SpoolVisitor(void *context, const Row *row, Error *err);

/* Calls `visit` for each row, until it fails. `row` is valid only during that call. */
[[nodiscard]] bool spool_visit_rows(Spool *spool, size_t cell_count, SpoolVisitor *visit,
                                    void *context, Error *err);

void spool_free(Spool *spool);

#endif
