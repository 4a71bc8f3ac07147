/* key_lookup.h: find a row by columns that need not be its primary key. */
#ifndef MERGE_KEY_LOOKUP_H
#define MERGE_KEY_LOOKUP_H

#include "diff/cursor.h"

/* Zero-initialize it. It points into itself, so it must not be copied once opened. */
typedef struct {
    TableInfo table_info; /* A copy whose key is the lookup columns. */
    RowLayout layout;
    Cursor cursor;
} KeyLookup;

/* Opens a lookup by `columns`. If `layout` lacks one of them, returns false, and *out matches no
 * row. The caller closes *out. */
bool key_lookup_open(KeyLookup *out, Arena *arena, const RowLayout *layout,
                     const StringVector *columns);

/* Returns the cell index of key column number `index`. */
size_t key_lookup_get_cell(const KeyLookup *lookup, size_t index);

/* Finds the row whose lookup columns equal those in `cells`, which has the layout of `lookup`. *out
 * is valid until the next call. It is null if no row matches, or if a required collation is
 * missing. */
[[nodiscard]] bool key_lookup_find(const Row **out, KeyLookup *lookup, const Value *cells,
                                   Error *err);

void key_lookup_close(KeyLookup *lookup);

#endif
