/* Diffs virtual tables by key only: the documents of a full-text index, and the vectors of
 * sqlite-vec. */
#include "impact_virtual.h"

#include "diff/fts_reader.h"

#include <stdlib.h>

static bool is_vec0(const SchemaObject *table)
{
    return table->module && sqlite3_stricmp(table->module, "vec0") == 0;
}

bool virtual_has_key_reader(ObjectPair pair)
{
    Arena arena = {};
    FtsIndex index;
    bool is_index = fts_index_parse(&index, &arena, diff_get_object(pair));
    arena_free(&arena);
    return is_index ? index.content || !index.has_docsize : is_vec0(diff_get_object(pair));
}

TableDiff virtual_get_key_layout(void)
{
    static Column column = {.name = "rowid"};
    static KeyPart key = {.column = 0};
    static size_t cell = 0;
    static const TableInfo table_info = {
        .columns = &column, .column_count = 1, .key = &key, .key_count = 1, .is_virtual = true};
    RowLayout layout = {.table_info = &table_info, .cell_indexes = &cell, .cell_count = 1};
    return (TableDiff){.name = "", .storage = ROWS_UNREADABLE, .before = layout, .after = layout};
}

/* If the token counts are equal, a document is assumed to have changed if its source row has. */
static bool diff_document(FtsReader *before, FtsReader *after, int64_t rowid, RowVisitor *visit,
                          void *context, Error *err)
{
    uint64_t old_hash, new_hash;
    if (!fts_reader_hash_size(&old_hash, before, rowid, err) ||
        !fts_reader_hash_size(&new_hash, after, rowid, err))
        return false;
    bool exists_before = old_hash != FTS_ABSENT, exists_after = new_hash != FTS_ABSENT;
    if (old_hash == new_hash && fts_reader_get_index(after)->has_docsize &&
        (!fts_reader_hash_source(&old_hash, before, rowid, err) ||
         !fts_reader_hash_source(&new_hash, after, rowid, err)))
        return false;
    return old_hash == new_hash ||
           virtual_visit_key(rowid, (Value){.type = SQLITE_NULL}, exists_before, exists_after,
                             visit, context, err);
}

bool virtual_diff_keys(Diff *diff, ObjectPair pair, RowVisitor *visit, void *context, Error *err)
{
    if (is_vec0(diff_get_object(pair)))
        return vec0_diff_keys(diff, pair, visit, context, err);
    const TouchedTable *scope = fts_find_scope(diff, pair);
    FtsReader *before = nullptr, *after = nullptr;
    RowidList rowids = {};
    bool differs;
    bool ok = virtual_compare_storage(&differs, diff, pair, false, err) &&
              (!differs ||
               (fts_reader_open(&before, diff->before, &diff->before_schema, pair.before, err) &&
                fts_reader_open(&after, diff->after, &diff->after_schema, pair.after, err) &&
                fts_reader_list_documents(&rowids, before, scope, err) &&
                fts_reader_list_documents(&rowids, after, scope, err)));
    rowid_list_sort_unique(&rowids);
    for (size_t i = 0; ok && i < rowids.count; i++)
        ok = diff_document(before, after, rowids.items[i], visit, context, err);
    free(rowids.items);
    fts_reader_close(before);
    fts_reader_close(after);
    return ok;
}
