/* impact_row.h: the JSON form of a differing row, shared by samples and pages. */
#ifndef DIFF_IMPACT_ROW_H
#define DIFF_IMPACT_ROW_H

#include "diff/table_diff.h"

/* Writes the members `op`, `key`, `before` and `after`. `before` or `after` is null if that side
 * lacks the row. */
void impact_write_row(Buffer *out, const TableDiff *table, const Row *before, const Row *after);

#endif
