/* Finds the documents that a merge may change, and loads their versions. All data that depends on
 * the rows of ours is loaded here, because merging the tables overwrites them. */
#include "text_index_private.h"

#include <stdlib.h>

/* Appends the rowids whose source rows differ between `before` and `after`. */
static bool list_changed_rows(RowidList *out, SourceReader *before, SourceReader *after,
                              const TouchedTable *scope, Error *err)
{
    NumberMap old_rows = {}, new_rows = {};
    bool ok = source_hash_rows(&old_rows, before, scope, err) &&
              source_hash_rows(&new_rows, after, scope, err);
    source_list_differences(out, &old_rows, &new_rows);
    number_map_free(&old_rows);
    number_map_free(&new_rows);
    return ok;
}

/* For a view, rows that ours changed are candidates too: theirs may have changed a row that is
 * visible only in the view of ours. */
static bool list_candidate_rows(IndexMerge *merge, Error *err)
{
    Merger *merger = merge->merger;
    if (!merge->source.name)
        return true;
    if (!merge->source.is_view) {
        MergeTable table = merger_find_table(merger, merge->source.name);
        const TouchedTable *scope =
            table_diff_find_scope(&merger->theirs, (ObjectPair){table.base, table.theirs});
        return (scope && scope->ranges.count == 0 && scope->keys.length == 0) ||
               list_changed_rows(&merge->candidates, &merge->base.rows, &merge->theirs.rows, scope,
                                 err);
    }
    NumberMap base_rows = {}, their_rows = {};
    bool ok = source_hash_rows(&base_rows, &merge->base.rows, nullptr, err) &&
              source_hash_rows(&their_rows, &merge->theirs.rows, nullptr, err) &&
              source_hash_rows(&merge->our_rows, &merge->ours.rows, nullptr, err);
    source_list_differences(&merge->candidates, &base_rows, &their_rows);
    source_list_differences(&merge->candidates, &base_rows, &merge->our_rows);
    number_map_free(&base_rows);
    number_map_free(&their_rows);
    return ok;
}

/* Loads the version in `state` of the row `rowid` of `origin`. */
static bool load_row(DocumentVersion *out, IndexState *state, IndexState *origin, int64_t rowid,
                     Error *err)
{
    SourceKeyMatch match = KEY_UNUSABLE;
    *out = (DocumentVersion){.has_rowid = true, .rowid = rowid};
    if ((state != origin &&
         !source_find_by_key(&match, &out->rowid, &state->rows, &origin->rows, rowid, err)) ||
        !source_hash_row(&out->row, &state->rows, out->rowid, err))
        return false;
    if (match == KEY_NOT_FOUND && out->row.all)
        *out = (DocumentVersion){};
    return true;
}

static bool load_rows(DocumentMerge *out, IndexMerge *merge, IndexState *origin, int64_t rowid,
                      Error *err)
{
    *out = (DocumentMerge){.result_rowid = rowid};
    return load_row(&out->base, &merge->base, origin, rowid, err) &&
           load_row(&out->theirs, &merge->theirs, origin, rowid, err) &&
           load_row(&out->ours, &merge->ours, origin, rowid, err);
}

/* With a separate primary key, `rowid` may identify one row in the base and a new row in theirs. */
static bool add_candidate(IndexMerge *merge, int64_t rowid, Error *err)
{
    DocumentMerge base_document, their_document;
    if (!load_rows(&base_document, merge, &merge->base, rowid, err))
        return false;
    bool has_other_row = merge->source.has_implicit_rowid && merge->source.table_info.key_count &&
                         (base_document.base.row.all ? !base_document.theirs.has_rowid ||
                                                           base_document.theirs.rowid != rowid
                                                     : base_document.theirs.row.all != 0);
    if (base_document.base.row.all || !has_other_row)
        LIST_PUSH(merge->documents, base_document);
    if (!has_other_row)
        return true;
    if (!load_rows(&their_document, merge, &merge->theirs, rowid, err))
        return false;
    if (their_document.theirs.row.all && !their_document.base.row.all)
        LIST_PUSH(merge->documents, their_document);
    return true;
}

static bool add_candidates(IndexMerge *merge, Error *err)
{
    rowid_list_sort_unique(&merge->candidates);
    for (size_t i = 0; i < merge->candidates.count; i++)
        if (!add_candidate(merge, merge->candidates.items[i], err))
            return false;
    return true;
}

static bool load_document(DocumentVersion *version, IndexState *state, Error *err)
{
    return !version->has_rowid ||
           fts_reader_hash_document(&version->document, state->documents, version->rowid, err);
}

static bool load_our_document(IndexMerge *merge, size_t index, Error *err)
{
    DocumentMerge *document = &merge->documents.items[index];
    FtsReader *reader = merge->ours.documents;
    int64_t rowid = document->ours.rowid;
    const Value *text;
    if (!load_document(&document->ours, &merge->ours, err) ||
        (document->ours.document != FTS_ABSENT &&
         !fts_reader_matches_source(&document->ours_matches_source, reader, rowid, err)))
        return false;
    return !document->ours_matches_source ||
           (fts_reader_read_source(&text, reader, rowid, err) &&
            spool_add_row(&merge->our_texts, &(Row){(int64_t)index, (Value *)text},
                          fts_reader_get_index(reader)->column_count, err));
}

static bool has_same_rowid_on_all_sides(const DocumentMerge *document)
{
    return document->base.has_rowid && document->theirs.has_rowid && document->ours.has_rowid &&
           document->base.rowid == document->theirs.rowid &&
           document->base.rowid == document->ours.rowid;
}

static bool is_row_unchanged_by_ours(const DocumentMerge *document)
{
    return document->base.row.all == document->ours.row.all;
}

/* Returns true if our version of `document` remains valid for any result of the row merge. */
static bool is_unaffected(const IndexMerge *merge, const DocumentMerge *document)
{
    RowHashes base = document->base.row, theirs = document->theirs.row;
    if (document->is_changed_by_theirs || !has_same_rowid_on_all_sides(document))
        return false;
    return (merge->origin == INDEX_SHARED && is_row_unchanged_by_ours(document)) ||
           (!merge->source.is_view && base.text == theirs.text &&
            base.condition == theirs.condition && document->ours.row.all &&
            merge->merger->input->resolution != RESOLVE_APPLY);
}

/* If ours has the row and token counts of the base, and both sides' documents match their rows, the
 * base's tokens cannot affect the result. They are assumed to equal those of ours, and are not
 * read. */
static bool load_base_document(IndexMerge *merge, DocumentMerge *document, Error *err)
{
    bool is_base_assumed_equal = merge->origin == INDEX_SHARED && document->ours_matches_source &&
                                 is_row_unchanged_by_ours(document);
    uint64_t base_size, our_size;
    if (is_base_assumed_equal && document->theirs.document != FTS_ABSENT &&
        !fts_reader_matches_source(&is_base_assumed_equal, merge->theirs.documents,
                                   document->theirs.rowid, err))
        return false;
    if (is_base_assumed_equal &&
        (!fts_reader_hash_size(&base_size, merge->base.documents, document->base.rowid, err) ||
         !fts_reader_hash_size(&our_size, merge->ours.documents, document->ours.rowid, err)))
        return false;
    document->base.document = is_base_assumed_equal ? document->ours.document : FTS_ABSENT;
    return (is_base_assumed_equal && base_size == our_size) ||
           load_document(&document->base, &merge->base, err);
}

static bool load_affected_documents(IndexMerge *merge, Error *err)
{
    size_t count = 0;
    for (size_t i = 0; i < merge->documents.count; i++)
        if (!is_unaffected(merge, &merge->documents.items[i]))
            merge->documents.items[count++] = merge->documents.items[i];
    merge->documents.count = count;
    fts_reader_expect_documents(merge->ours.documents, count);
    for (size_t i = 0; i < count; i++) {
        DocumentMerge *document = &merge->documents.items[i];
        if (!load_document(&document->theirs, &merge->theirs, err) ||
            !load_our_document(merge, i, err) || !load_base_document(merge, document, err))
            return false;
    }
    return true;
}

static bool can_copy_index(bool *out, IndexMerge *merge, Error *err)
{
    *out = merge->is_selected && !merge->source.is_view &&
           (!merge->source.name || merger_is_selected(merge->merger, merge->source.name));
    for (size_t i = 0; *out && i < merge->documents.count; i++)
        *out = has_same_rowid_on_all_sides(&merge->documents.items[i]) &&
               is_row_unchanged_by_ours(&merge->documents.items[i]);
    return !*out || merger_is_unchanged_by_ours(out, merge->merger, &merge->table, false, err);
}

bool text_index_load_shared(bool *can_copy, IndexMerge *merge, Error *err)
{
    Merger *merger = merge->merger;
    ObjectPair pair = {merge->table.base, merge->table.theirs};
    RowidList changed = {};
    bool is_unchanged = false;
    bool ok = merger_is_unchanged_by_theirs(&is_unchanged, merger, &merge->table, err) &&
              (is_unchanged ||
               fts_list_changed_documents(&changed, merge->base.documents, merge->theirs.documents,
                                          fts_find_scope(&merger->theirs, pair), err));
    for (size_t i = 0; i < changed.count; i++)
        LIST_PUSH(merge->candidates, changed.items[i]);
    ok = ok && list_candidate_rows(merge, err) && add_candidates(merge, err) &&
         can_copy_index(can_copy, merge, err);
    for (size_t i = 0; i < merge->documents.count; i++) {
        DocumentMerge *document = &merge->documents.items[i];
        RowHashes base = document->base.row, theirs = document->theirs.row;
        /* Without a docsize table, `changed` omits the documents that have no tokens. */
        document->is_changed_by_theirs =
            (!is_unchanged && !merge->index.has_docsize &&
             (base.text != theirs.text || base.condition != theirs.condition)) ||
            (document->base.has_rowid && rowid_list_contains(&changed, document->base.rowid)) ||
            (document->theirs.has_rowid && rowid_list_contains(&changed, document->theirs.rowid));
    }
    free(changed.items);
    if (!ok || *can_copy)
        return ok;
    if (is_unchanged || ((merge->index.is_fts5 || merge->index.has_docsize) &&
                         !merge->index.is_contentless_unindexed))
        return load_affected_documents(merge, err);
    merger_report_table_conflict(merger, &merge->table,
                                 "both sides changed this index or its content, and its documents "
                                 "cannot be read");
    return true;
}

/* Records the membership of row `rowid` under `row.condition`. If the first indexed row with that
 * condition does not match its document, the text of a new document is unknown. */
static bool record_row_membership(void *context, int64_t rowid, RowHashes row, Error *err)
{
    IndexMerge *merge = context;
    int64_t *membership = number_map_get_or_insert(&merge->memberships, row.condition);
    uint64_t size;
    bool matches = true;
    if (!fts_reader_hash_size(&size, merge->ours.documents, rowid, err) ||
        (size > FTS_EMPTY && !(*membership & MEMBERSHIP_INDEXED) &&
         !fts_reader_matches_source(&matches, merge->ours.documents, rowid, err)))
        return false;
    if (size == FTS_UNKNOWN || !matches)
        *membership |= MEMBERSHIP_UNKNOWN;
    if (size != FTS_EMPTY)
        *membership |= size == FTS_ABSENT ? MEMBERSHIP_EXCLUDED : MEMBERSHIP_INDEXED;
    return true;
}

static bool load_memberships(IndexMerge *merge, Error *err)
{
    return merge->documents.count == 0 ||
           source_visit_rows(&merge->ours.rows, nullptr, record_row_membership, merge, err);
}

bool text_index_load_ours(IndexMerge *merge, Error *err)
{
    bool ok = list_candidate_rows(merge, err) && add_candidates(merge, err) &&
              load_affected_documents(merge, err);
    bool needs_memberships = false;
    for (size_t i = 0; i < merge->documents.count; i++) {
        const DocumentMerge *document = &merge->documents.items[i];
        needs_memberships |= document->theirs.row.all &&
                             (document->theirs.row.condition != document->base.row.condition ||
                              document->theirs.row.condition != document->ours.row.condition);
    }
    return ok && (!needs_memberships || load_memberships(merge, err));
}

bool text_index_load_theirs(IndexMerge *merge, Error *err)
{
    bool ok =
        list_changed_rows(&merge->candidates, &merge->ours.rows, &merge->result.rows, nullptr, err);
    rowid_list_sort_unique(&merge->candidates);
    for (size_t i = 0; ok && i < merge->candidates.count; i++) {
        int64_t rowid = merge->candidates.items[i];
        LIST_PUSH(merge->documents, (DocumentMerge){.result_rowid = rowid});
        ok = load_row(&merge->documents.items[i].ours, &merge->ours, &merge->ours, rowid, err) &&
             load_our_document(merge, i, err);
    }
    return ok && load_memberships(merge, err);
}
