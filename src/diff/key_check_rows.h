/* key_check_rows.h: pass the rows of impact_measure() to the foreign key check. */
#ifndef DIFF_KEY_CHECK_ROWS_H
#define DIFF_KEY_CHECK_ROWS_H

#include "diff/key_check.h"
#include "diff/table_diff.h"

/* Call before key_check_add_row() for the rows of `table`. */
[[nodiscard]] bool key_check_begin_table(KeyCheck *check, const TableDiff *table, ObjectPair pair,
                                         Error *err);
[[nodiscard]] bool key_check_add_row(KeyCheck *check, const Row *before, const Row *after,
                                     Error *err);

#endif
