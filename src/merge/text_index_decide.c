/* Chooses the deletion and insertion for each document of an index, after the source rows are
 * merged. */
#include "text_index_private.h"

#include "diff/fts_check.h"

#include <stdlib.h>

static const char UNKNOWN_MEMBERSHIP[] =
    "it is not known whether the merged row belongs in this index";
static const char UNKNOWN_TEXT[] =
    "the document is not a copy of its row, so the document of the merged row is not known";

static bool is_indexed(const DocumentVersion *version)
{
    return version->document != FTS_ABSENT;
}

static bool is_rowid_changed(const DocumentMerge *document)
{
    return document->ours.rowid != document->result_rowid;
}

static void replace_our_document(DocumentMerge *document, TextOrigin text)
{
    document->deletes_ours = is_indexed(&document->ours);
    document->inserted_text = text;
}

static void use_their_document(DocumentMerge *document)
{
    if (document->theirs.document != document->ours.document || is_rowid_changed(document))
        replace_our_document(document,
                             is_indexed(&document->theirs) ? TEXT_FROM_THEIRS : TEXT_NONE);
}

static void use_result_row(DocumentMerge *document, RowHashes result)
{
    if (!is_indexed(&document->ours) || result.text != document->ours.row.text ||
        is_rowid_changed(document))
        replace_our_document(document, TEXT_FROM_RESULT);
}

static void use_our_document(IndexMerge *merge, DocumentMerge *document, RowHashes result)
{
    if (!is_indexed(&document->ours) || !result.all || !is_rowid_changed(document))
        return;
    if (document->ours_matches_source)
        replace_our_document(document, TEXT_FROM_RESULT);
    else
        text_index_resolve_conflict(merge, document, UNKNOWN_TEXT, 0);
}

static bool is_changed_by_theirs(const DocumentMerge *document)
{
    return document->is_changed_by_theirs && document->theirs.document != document->base.document;
}

static bool is_changed_by_ours(const DocumentMerge *document)
{
    return document->ours.document != document->base.document;
}

/* Returns one MEMBERSHIP_ value, for a merged row that exists. */
static int merge_membership(const DocumentMerge *document, RowHashes result)
{
    const DocumentVersion *theirs = &document->theirs, *ours = &document->ours;
    bool matches_theirs = result.condition == theirs->row.condition;
    bool matches_ours = result.condition == ours->row.condition;
    bool prefers_theirs =
        matches_theirs && (!matches_ours || is_indexed(theirs) != is_indexed(&document->base));
    const DocumentVersion *chosen_version = prefers_theirs ? theirs : ours;
    if (!matches_theirs && !matches_ours)
        return MEMBERSHIP_UNKNOWN;
    return is_indexed(chosen_version) ? MEMBERSHIP_INDEXED : MEMBERSHIP_EXCLUDED;
}

static bool is_copy_of_row(bool *out, IndexState *state, const DocumentVersion *version, Error *err)
{
    return !*out || !is_indexed(version) ||
           fts_reader_matches_source(out, state->documents, version->rowid, err);
}

/* The merged row combines changes of both sides. */
static bool decide_combined_row(IndexMerge *merge, DocumentMerge *document, RowHashes result,
                                Error *err)
{
    const DocumentVersion *theirs = &document->theirs, *ours = &document->ours;
    int membership = result.all ? merge_membership(document, result) : MEMBERSHIP_EXCLUDED;
    bool matches_source_rows = !is_indexed(ours) || document->ours_matches_source;
    if (membership != MEMBERSHIP_INDEXED) {
        if (membership == MEMBERSHIP_EXCLUDED)
            replace_our_document(document, TEXT_NONE);
        else
            text_index_resolve_conflict(merge, document, UNKNOWN_MEMBERSHIP, 0);
        return true;
    }
    if (!is_copy_of_row(&matches_source_rows, &merge->theirs, theirs, err) ||
        !is_copy_of_row(&matches_source_rows, &merge->base, &document->base, err))
        return false;

    /* A side's change to the row has no effect if that side still has the document of the base. */
    if (matches_source_rows)
        use_result_row(document, result);
    else if (is_indexed(ours) && (result.text == ours->row.text
                                      ? !is_changed_by_theirs(document) || !is_indexed(theirs) ||
                                            theirs->document == ours->document
                                      : !is_changed_by_theirs(document) && is_indexed(theirs)))
        use_our_document(merge, document, result);
    else if (is_indexed(theirs) && !is_changed_by_ours(document) &&
             (result.text == theirs->row.text || is_indexed(ours)))
        use_their_document(document);
    else
        text_index_resolve_conflict(merge, document, UNKNOWN_TEXT, 0);
    return true;
}

static bool decide_shared_document(IndexMerge *merge, DocumentMerge *document, RowHashes result,
                                   Error *err)
{
    uint64_t base = document->base.row.all, theirs = document->theirs.row.all;
    uint64_t ours = document->ours.row.all;
    const Source *source = &merge->source;
    if (!merge->is_selected && result.all == ours)
        return true;
    /* The row merge matches a keyless row by its cells, at any rowid in ours. */
    if (source->has_implicit_rowid && source->table_info.key_count == 0 && base && theirs != base &&
        ours != base) {
        text_index_resolve_conflict(
            merge, document, "both sides changed or renumbered this row, which has no key", 0);
    } else if (result.all == ours && theirs == ours) {
        bool differs =
            is_changed_by_theirs(document) && document->theirs.document != document->ours.document;
        if (differs &&
            (!is_changed_by_ours(document) ||
             text_index_resolve_conflict(merge, document, "both sides changed this document",
                                         ALLOW_KEEP | ALLOW_APPLY) == RESOLVE_APPLY))
            use_their_document(document);
        else
            use_our_document(merge, document, result);
    } else if (result.all == ours && (theirs != base || !is_changed_by_theirs(document))) {
        use_our_document(merge, document, result);
    } else if (result.all == theirs &&
               (ours != base ? theirs != base : !is_changed_by_ours(document))) {
        use_their_document(document);
    } else {
        return decide_combined_row(merge, document, result, err);
    }
    return true;
}

/* Only one side has the index, so the document is derived from its row. A new row is indexed if
 * every row with the same values in the trigger conditions is indexed. */
static void decide_one_sided_document(IndexMerge *merge, DocumentMerge *document, RowHashes result)
{
    const DocumentVersion *ours = &document->ours;
    int64_t membership = is_indexed(ours) ? MEMBERSHIP_INDEXED : MEMBERSHIP_EXCLUDED;
    if (result.all == ours->row.all && !is_rowid_changed(document))
        return;
    if (!result.all)
        membership = MEMBERSHIP_EXCLUDED;
    else if (result.condition != ours->row.condition)
        membership = number_map_get(&merge->memberships, result.condition);
    if (membership != MEMBERSHIP_INDEXED && membership != MEMBERSHIP_EXCLUDED) {
        Resolution resolution = text_index_resolve_conflict(merge, document, UNKNOWN_MEMBERSHIP,
                                                            ALLOW_KEEP | ALLOW_APPLY);
        membership = resolution == RESOLVE_APPLY ? MEMBERSHIP_INDEXED : MEMBERSHIP_EXCLUDED;
    }

    if (membership == MEMBERSHIP_EXCLUDED)
        replace_our_document(document, TEXT_NONE);
    else if (!is_indexed(ours) || document->ours_matches_source)
        use_result_row(document, result);
    else if (result.text != ours->row.text || is_rowid_changed(document))
        text_index_resolve_conflict(merge, document, UNKNOWN_TEXT, 0);
}

/* Returns the result rowid of the row that theirs added as `document`. A view exposes the ids of
 * one of its tables, but which is unknown, so the map of any of them applies if ours uses the id.
 */
static int64_t map_added_rowid(const IndexMerge *merge, const DocumentMerge *document)
{
    const Merger *merger = merge->merger;
    const Source *source = &merge->source;
    int64_t rowid = document->theirs.rowid;
    for (size_t i = 0; i < merger->id_maps.count; i++) {
        const IdMap *map = merger->id_maps.items[i];
        if (id_map_get(map, rowid) != rowid &&
            (!source->name ? map->is_renumbering && is_changed_by_ours(document)
             : source->is_view
                 ? document->ours.row.all != document->base.row.all &&
                       fts_source_reads(&merger->theirs.after_schema, source->name, map->table)
                 : source->key_is_rowid && sqlite3_stricmp(map->table, source->name) == 0))
            return id_map_get(map, rowid);
    }
    return rowid;
}

/* Sets `result_rowid` of document number `index`. A renumbered row of theirs is appended as a
 * separate document. */
static bool find_result_rowid(IndexMerge *merge, size_t index, Error *err)
{
    DocumentMerge *document = &merge->documents.items[index];
    SourceKeyMatch match = KEY_UNUSABLE;
    if (document->base.row.all &&
        !source_find_by_key(&match, &document->result_rowid, &merge->result.rows, &merge->base.rows,
                            document->base.rowid, err))
        return false;
    document->has_no_result_row = match == KEY_NOT_FOUND;
    if (match != KEY_UNUSABLE || !(document->theirs.row.all || is_indexed(&document->theirs)))
        return true;

    int64_t rowid = map_added_rowid(merge, document);
    if (!merge->source.name && rowid != document->theirs.rowid) {
        text_index_resolve_conflict(merge, document,
                                    "the row of this document may have been renumbered", 0);
    } else if (!document->ours.has_rowid || document->ours.rowid == rowid) {
        document->result_rowid = rowid;
    } else {
        DocumentMerge added = {
            .theirs = document->theirs, .is_changed_by_theirs = true, .result_rowid = rowid};
        document->theirs = (DocumentVersion){};
        document->result_rowid = document->ours.rowid;
        LIST_PUSH(merge->documents, added);
    }
    return true;
}

/* Two changes can alter a row of a view in combination, even if neither does alone. */
static bool check_view_rows(IndexMerge *merge, Error *err)
{
    NumberMap result_rows = {};
    RowidList changed = {};
    bool ok = source_hash_rows(&result_rows, &merge->result.rows, nullptr, err);
    source_list_differences(&changed, &merge->our_rows, &result_rows);
    rowid_list_sort_unique(&changed);
    for (size_t i = 0; i < merge->documents.count; i++)
        LIST_PUSH(merge->candidates, merge->documents.items[i].result_rowid);
    rowid_list_sort_unique(&merge->candidates);
    for (size_t i = 0; ok && i < changed.count; i++)
        if (!rowid_list_contains(&merge->candidates, changed.items[i]))
            text_index_resolve_conflict(merge, &(DocumentMerge){.result_rowid = changed.items[i]},
                                        UNKNOWN_MEMBERSHIP, 0);
    number_map_free(&result_rows);
    free(changed.items);
    return ok;
}

static bool has_empty_version(const DocumentMerge *document)
{
    return document->base.document == FTS_EMPTY || document->theirs.document == FTS_EMPTY ||
           document->ours.document == FTS_EMPTY;
}

bool text_index_decide_documents(IndexMerge *merge, Error *err)
{
    bool is_copied = merge->origin == INDEX_ONLY_IN_THEIRS;
    for (size_t i = 0, count = merge->documents.count; !is_copied && i < count; i++)
        if (!find_result_rowid(merge, i, err))
            return false;
    for (size_t i = 0; i < merge->documents.count; i++) {
        DocumentMerge *document = &merge->documents.items[i];
        RowHashes result = {};
        if (!document->has_no_result_row &&
            !source_hash_row(&result, &merge->result.rows, document->result_rowid, err))
            return false;
        if (merge->source.has_conditions && has_empty_version(document))
            text_index_resolve_conflict(
                merge, document,
                "under columnsize=0 the index does not record whether it has a "
                "row without tokens",
                0);
        else if (merge->origin != INDEX_SHARED)
            decide_one_sided_document(merge, document, result);
        else if (!decide_shared_document(merge, document, result, err))
            return false;
    }
    return is_copied || !merge->source.is_view || check_view_rows(merge, err);
}
