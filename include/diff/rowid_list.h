/* rowid_list.h: a growable array of rowids, used as a sorted set. */
#ifndef DIFF_ROWID_LIST_H
#define DIFF_ROWID_LIST_H

#include "base/memory.h"

#include <stdint.h>

/* Zero-initialize it; the caller frees `items`. */
typedef LIST(int64_t) RowidList;

/* Sorts `rowids` and removes duplicates. */
void rowid_list_sort_unique(RowidList *rowids);

/* `rowids` must be sorted. */
bool rowid_list_contains(const RowidList *rowids, int64_t rowid);

#endif
