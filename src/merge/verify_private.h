/* verify_private.h: the checks of verify_merge(). Each adds its conflicts to `verifier->report`,
 * and fails only on a read error. */
#ifndef MERGE_VERIFY_PRIVATE_H
#define MERGE_VERIFY_PRIVATE_H

#include "diff/diff.h"
#include "merge/verify.h"

/* `theirs` is the diff from the base to theirs, and `result` the diff from ours to the result. */
typedef struct {
    MergeReport *report;
    Diff theirs, result;
} Verifier;

[[nodiscard]] bool verify_table_rows(Verifier *verifier, const TableNames *names, Error *err);
void verify_definitions(Verifier *verifier);
/* Reports each foreign key that is invalid in the result, unless it is also invalid in ours or
 * theirs. */
[[nodiscard]] bool verify_foreign_keys(Verifier *verifier, Error *err);

#endif
