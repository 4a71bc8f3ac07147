/* verify.h: verify the result of a merge before COMMIT.
 *
 * The four states are read by column name, without the rename log or any of the merge's logic, so a
 * wrong pairing of columns or rows in the merge is reported as a conflict. Checked by:
 * tests/test_verify.c. */
#ifndef MERGE_VERIFY_H
#define MERGE_VERIFY_H

#include "merge/report.h"

/* The name of one table in each state. A null or unknown name means that the table is absent. */
typedef struct {
    const char *base, *ours, *theirs, *result;
} TableNames;

typedef struct {
    sqlite3 *base, *ours, *theirs, *result;
    const TouchedKeys *their_changes;  /* From the base to theirs. */
    const TouchedKeys *result_changes; /* From ours to the result. */
    const TableNames *tables;          /* The tables that were merged. */
    size_t table_count;
} VerifyInput;

/* Checks that every cell that only one side changed has that side's value and type in
 * `input->result`, and that every definition that compiled on its side still compiles. Otherwise
 * appends to `report` and fails with ERR_CONFLICT. */
[[nodiscard]] bool verify_merge(MergeReport *report, const VerifyInput *input, Error *err);

#endif
