/* parent_check.h: find the child rows whose foreign key would reference a different parent row
 * after a merge. */
#ifndef MERGE_PARENT_CHECK_H
#define MERGE_PARENT_CHECK_H

#include "merger.h"

#include "diff/foreign_key.h"

/* Appends to `out` the foreign keys of ours and theirs from table `child` to table `parent`. A null
 * name matches any table. The caller frees `out` with key_references_free(). */
[[nodiscard]] bool parent_check_load_foreign_keys(KeyReferenceList *out, Merger *merger,
                                                  const char *child, const char *parent,
                                                  Error *err);

/* Sets *out to true if more rows reference `parent` through `reference` in `diff->after` than in
 * `diff->before`. */
[[nodiscard]] bool parent_check_has_new_children(bool *out, const Diff *diff,
                                                 const KeyReference *reference, RowVersion parent,
                                                 Error *err);

/* Adds a conflict for each row that theirs wrote in `table` whose parent is a different row in
 * ours, and for each row of `table` that theirs replaced and that newer rows of ours reference. */
[[nodiscard]] bool parent_check_table(Merger *merger, const MergeTable *table, Error *err);

#endif
