/* Reports conflicts for documents that cannot be merged, or that differ after a replay. */
#include "text_index_private.h"

#include <stdlib.h>

/* A document is reported as a row whose only cell is its rowid. */
typedef struct {
    Value key;
    Row row;
} DocumentRow;

static RowVersion make_version(DocumentRow *storage, int64_t rowid, bool is_present)
{
    static Column column = {.name = "rowid"};
    static KeyPart key = {.column = 0};
    static size_t cell = 0;
    static const TableInfo table_info = {
        .columns = &column, .column_count = 1, .key = &key, .key_count = 1};
    static const RowLayout layout = {
        .table_info = &table_info, .cell_indexes = &cell, .cell_count = 1};
    storage->key = (Value){.type = SQLITE_INTEGER, .integer = rowid};
    storage->row = (Row){rowid, &storage->key};
    return (RowVersion){&layout, is_present ? &storage->row : nullptr};
}

Resolution text_index_resolve_conflict(IndexMerge *merge, const DocumentMerge *document,
                                       const char *reason, unsigned allowed)
{
    const DocumentVersion *base = &document->base, *theirs = &document->theirs;
    DocumentRow rows[3];
    bool is_in_ours = document->ours.document != FTS_ABSENT;
    /* The reported key comes from a version, so if no side has a document, ours is a placeholder.
     */
    bool is_absent_on_all_sides =
        base->document == FTS_ABSENT && theirs->document == FTS_ABSENT && !is_in_ours;
    RowConflict conflict = {
        .table = merge->index.name,
        .reason = reason,
        .base = make_version(&rows[0], base->rowid, base->document != FTS_ABSENT),
        .theirs = make_version(&rows[1], theirs->rowid, theirs->document != FTS_ABSENT),
        .ours = make_version(&rows[2], is_in_ours ? document->ours.rowid : document->result_rowid,
                             is_in_ours || is_absent_on_all_sides),
    };
    return merger_resolve_conflict(merge->merger, &conflict, allowed);
}

/* Skips a document whose source rows differ: the comparison of the source table handles those,
 * including expected differences. */
static bool compare_document(MergeReport *report, const char *table, IndexState *merged,
                             IndexState *replayed, int64_t rowid, Error *err)
{
    RowHashes merged_row, replayed_row;
    uint64_t merged_size, replayed_size;
    DocumentRow row;
    if (!source_hash_row(&merged_row, &merged->rows, rowid, err) ||
        !source_hash_row(&replayed_row, &replayed->rows, rowid, err) ||
        !fts_reader_hash_size(&merged_size, merged->documents, rowid, err) ||
        !fts_reader_hash_size(&replayed_size, replayed->documents, rowid, err))
        return false;
    if (merged_row.all == replayed_row.all &&
        !(report_get_row_flags(report, table, make_version(&row, rowid, true)) &
          ROW_SKIPS_REPLAY_CHECK))
        report_add_row_conflict(
            report, &(RowConflict){
                        .table = table,
                        .reason = "running the branch again gives another document in this index",
                        .merged = make_version(&row, rowid, merged_size != FTS_ABSENT),
                        .replayed = make_version(&row, rowid, replayed_size != FTS_ABSENT),
                    });
    return true;
}

static bool compare_index(MergeReport *report, Diff *diff, ObjectPair pair, Error *err)
{
    Source source;
    IndexState merged = {.rows = {.source = &source, .db = diff->before}},
               replayed = {.rows = {.source = &source, .db = diff->after}};
    RowidList changed = {};
    bool ok =
        fts_reader_open(&merged.documents, diff->before, &diff->before_schema, pair.before, err) &&
        fts_reader_open(&replayed.documents, diff->after, &diff->after_schema, pair.after, err) &&
        source_load(&source, &diff->arena, fts_reader_get_index(merged.documents),
                    &diff->before_schema, (sqlite3 *[]){diff->before, diff->after}, 2, err) &&
        fts_list_changed_documents(&changed, merged.documents, replayed.documents,
                                   fts_find_scope(diff, pair), err);
    for (size_t i = 0; ok && i < changed.count; i++)
        ok = compare_document(report, diff_get_name(pair), &merged, &replayed, changed.items[i],
                              err);
    free(changed.items);
    index_state_close(&merged);
    index_state_close(&replayed);
    return ok;
}

bool text_index_compare(MergeReport *report, Diff *diff, Error *err)
{
    for (size_t i = 0; i < diff->tables.count; i++) {
        ObjectPair pair = diff->tables.items[i];
        FtsIndex index;
        if (pair.before && fts_index_parse(&index, &diff->arena, pair.after) &&
            !compare_index(report, diff, pair, err))
            return false;
    }
    return true;
}
