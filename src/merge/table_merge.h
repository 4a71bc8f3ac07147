/* table_merge.h: merge the definition and rows of each table that theirs changed. */
#ifndef MERGE_TABLE_MERGE_H
#define MERGE_TABLE_MERGE_H

#include "text_index.h"

/* Merges every selected table, except the indexes in `text_indexes`. Continues after a conflict
 * where possible, and fails with ERR_CONFLICT if the report has any. */
[[nodiscard]] bool table_merge_all(Merger *merger, const TextIndexPlan *text_indexes, Error *err);

#endif
