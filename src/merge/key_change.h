/* key_change.h: detect an UPDATE of a primary key, which a diff reports as one removed row and one
 * added row. */
#ifndef MERGE_KEY_CHANGE_H
#define MERGE_KEY_CHANGE_H

#include "diff/table_diff.h"

typedef enum {
    KEY_NOT_CHANGED,
    KEY_CHANGED,
    KEY_MAYBE_CHANGED, /* The removed row has no unambiguous match among the added rows. */
} KeyChange;

/* Initialize as {.changes = ..., .flags = ...}. The rows are indexed on first use. */
typedef struct {
    const TableDiff *changes;
    unsigned flags; /* The TOUCH_ flags of the table. */

    bool is_loaded;
    Buffer added_rows;        /* Cells, in the format of pack_value(). */
    NumberMap added_offsets;  /* Maps a fingerprint to its offset plus 1, or to -1 if ambiguous. */
    NumberMap removed_counts; /* Maps a fingerprint to a row count. */
    LIST(uint64_t) fingerprints;
    Buffer packed;
    Row added_row;
} KeyChangeFinder;

/* Searches for the added row that is `removed_row` with a new key. *added_row is null unless *out
 * is KEY_CHANGED; `finder` owns it until the next call. */
[[nodiscard]] bool key_change_find(KeyChange *out, const Row **added_row, KeyChangeFinder *finder,
                                   const Row *removed_row, Error *err);

void key_change_free(KeyChangeFinder *finder);

#endif
