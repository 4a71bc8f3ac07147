/* text_index.h: merge external-content and contentless full-text indexes, which store no rows to
 * compare. Checked by: tests/test_fts_merge.c and tests/test_fts_merge_model.c. */
#ifndef MERGE_TEXT_INDEX_H
#define MERGE_TEXT_INDEX_H

#include "merger.h"

typedef struct TextIndexPlan TextIndexPlan;

/* Finds the indexes that cannot be copied from theirs, because each side changed the index or its
 * source. Call it before any row is written or any view is dropped. The caller frees *out, even on
 * failure. */
[[nodiscard]] bool text_index_create_plan(TextIndexPlan **out, Merger *merger, Error *err);

/* Returns true if `plan` handles `table`, so table_merge_all() must skip it. */
bool text_index_is_planned(const TextIndexPlan *plan, const MergeTable *table);

/* Writes the documents of each index in `plan`. Call it after the other tables and views are
 * merged, when `merger->id_maps` is complete. Fails with ERR_CONFLICT if an index cannot read its
 * content table, or if SQLite rejects a write. */
[[nodiscard]] bool text_index_apply_plan(TextIndexPlan *plan, Merger *merger, Error *err);

/* `plan` may be null. */
void text_index_free_plan(TextIndexPlan *plan);

/* `diff` is from the merged rows to the replayed branch. Adds a conflict to `report` for each
 * document that differs in an external-content or contentless index. */
[[nodiscard]] bool text_index_compare(MergeReport *report, Diff *diff, Error *err);

#endif
