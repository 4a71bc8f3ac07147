#include "diff/rowid_list.h"

#include <stdlib.h>

static int compare_rowids(const void *left, const void *right)
{
    int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;
    return (a > b) - (a < b);
}

void rowid_list_sort_unique(RowidList *rowids)
{
    size_t last_index = 0;
    if (rowids->count == 0)
        return;
    qsort(rowids->items, rowids->count, sizeof *rowids->items, compare_rowids);
    for (size_t i = 1; i < rowids->count; i++)
        if (rowids->items[i] != rowids->items[last_index])
            rowids->items[++last_index] = rowids->items[i];
    rowids->count = last_index + 1;
}

bool rowid_list_contains(const RowidList *rowids, int64_t rowid)
{
    return rowids->count &&
           bsearch(&rowid, rowids->items, rowids->count, sizeof rowid, compare_rowids);
}
