/* Writes the documents of an index: all deletions, and then all insertions. */
#include "text_index_private.h"

#include "db/connection.h"

#include <string.h>

#define STAGING_TABLE "localdb: text being deleted"

static bool set_definition(IndexMerge *merge, const char *sql, Error *err)
{
    return connection_exec(merge->merger->db, err, "SAVEPOINT flush; RELEASE flush") &&
           merger_edit_schema_table(
               merge->merger, err,
               "UPDATE main.sqlite_schema SET sql = %Q WHERE type = 'table' AND name = %Q", sql,
               merge->index.name);
}

static bool delete_document(IndexMerge *merge, int64_t rowid, const Value *text, Error *err)
{
    sqlite3 *db = merge->merger->db;
    FtsIndex staging = merge->index;
    staging.name = STAGING_TABLE;
    return (merge->index.is_fts5 || fts_index_insert(&staging, db, rowid, text, err)) &&
           fts_index_delete(&merge->index, db, rowid, text, err);
}

static bool delete_spooled_document(void *context, const Row *text, Error *err)
{
    IndexMerge *merge = context;
    const DocumentMerge *document = &merge->documents.items[text->rowid];
    return !document->deletes_ours ||
           delete_document(merge, document->ours.rowid, text->cells, err);
}

static bool report_unreadable_document(IndexMerge *merge, const DocumentMerge *document)
{
    text_index_resolve_conflict(
        merge, document,
        "the text of this document is not stored, and cannot be reconstructed "
        "from the index",
        0);
    return true;
}

static bool delete_documents(IndexMerge *merge, Error *err)
{
    for (size_t i = 0; i < merge->documents.count; i++) {
        const DocumentMerge *document = &merge->documents.items[i];
        const Value *text = nullptr;
        if (!document->deletes_ours || document->ours_matches_source)
            continue;
        bool needs_text = !merge->index.is_contentless_delete;
        if ((needs_text && !fts_reader_reconstruct_text(&text, merge->ours.documents,
                                                        document->ours.rowid, err)) ||
            !(needs_text && !text ? report_unreadable_document(merge, document)
                                  : delete_document(merge, document->ours.rowid, text, err)))
            return false;
    }
    return spool_visit_rows(&merge->our_texts, merge->index.column_count, delete_spooled_document,
                            merge, err);
}

/* FTS4 reads the text of a deleted document from its content table, which is already merged. So
 * content= is temporarily redirected to a staging table; the last content= option takes precedence.
 */
static bool delete_fts4_documents(IndexMerge *merge, const char *sql, Error *err)
{
    Merger *merger = merge->merger;
    const char *redirected = arena_format(&merger->arena, "%.*s, content='" STAGING_TABLE "')",
                                          (int)(strrchr(sql, ')') - sql), sql);
    return connection_exec(merger->db, err, "CREATE TABLE main.\"%w\"(%s)", STAGING_TABLE,
                           merge->index.column_list + 1) &&
           set_definition(merge, redirected, err) && delete_documents(merge, err) &&
           set_definition(merge, sql, err) &&
           connection_exec(merger->db, err, "DROP TABLE main.\"%w\"", STAGING_TABLE);
}

static bool insert_document(IndexMerge *merge, const DocumentMerge *document, Error *err)
{
    FtsReader *theirs = merge->theirs.documents;
    const Value *text;
    bool is_copy = false;
    if (document->inserted_text == TEXT_FROM_RESULT
            ? !fts_reader_read_source(&text, merge->result.documents, document->result_rowid, err)
            : !fts_reader_matches_source(&is_copy, theirs, document->theirs.rowid, err) ||
                  !(is_copy ? fts_reader_read_source : fts_reader_reconstruct_text)(
                      &text, theirs, document->theirs.rowid, err))
        return false;
    return text ? fts_index_insert(&merge->index, merge->merger->db, document->result_rowid, text,
                                   err)
                : report_unreadable_document(merge, document);
}

/* FTS does not reject a second document with the same rowid, which corrupts the index. */
static bool check_rowids_unused(IndexMerge *merge, const NumberMap *deleted, Error *err)
{
    for (size_t i = 0; i < merge->documents.count; i++) {
        const DocumentMerge *document = &merge->documents.items[i];
        uint64_t size = FTS_ABSENT;
        if (document->inserted_text != TEXT_NONE &&
            !number_map_get(deleted, FTS_MAP_KEY(document->result_rowid)) &&
            !fts_reader_hash_size(&size, merge->ours.documents, document->result_rowid, err))
            return false;
        if (size != FTS_ABSENT && size != FTS_EMPTY)
            text_index_resolve_conflict(
                merge, document, "the index has another document under the rowid of this row", 0);
    }
    return true;
}

static bool write_documents(IndexMerge *merge, const char *sql, Error *err)
{
    NumberMap deleted = {};
    for (size_t i = 0; i < merge->documents.count; i++) {
        const DocumentMerge *document = &merge->documents.items[i];
        if (document->deletes_ours)
            *number_map_get_or_insert(&deleted, FTS_MAP_KEY(document->ours.rowid)) = 1;
        if (document->deletes_ours && !document->ours_matches_source)
            fts_reader_request_text(merge->ours.documents, document->ours.rowid);
        if (document->inserted_text == TEXT_FROM_THEIRS)
            fts_reader_request_text(merge->theirs.documents, document->theirs.rowid);
    }
    bool ok =
        check_rowids_unused(merge, &deleted, err) &&
        (deleted.count == 0 || (merge->index.is_fts5 ? delete_documents(merge, err)
                                                     : delete_fts4_documents(merge, sql, err)));
    for (size_t i = 0; ok && i < merge->documents.count; i++)
        if (merge->documents.items[i].inserted_text != TEXT_NONE)
            ok = insert_document(merge, &merge->documents.items[i], err);
    number_map_free(&deleted);
    return ok;
}

static bool read_setting(const char **out, IndexMerge *merge, sqlite3 *db, const char *key,
                         Error *err)
{
    sqlite3_stmt *select;
    bool ok =
        connection_prepare(&select, db, err, "SELECT quote(v) FROM main.\"%w_config\" WHERE k = %Q",
                           merge->index.name, key);
    *out = ok && connection_next_row(select, &ok, err)
               ? arena_copy_string(&merge->merger->arena, connection_get_text(select, 0))
               : "";
    sqlite3_finalize(select);
    return ok;
}

/* Only the FTS5 configuration command makes other connections reload the settings. No command
 * removes a setting, so that needs a DELETE as well. */
static bool merge_setting(IndexMerge *merge, const char *key, Error *err)
{
    Merger *merger = merge->merger;
    const char *name = merge->index.name, *base, *theirs, *ours;
    if (!read_setting(&base, merge, merger->theirs.before, key, err) ||
        !read_setting(&theirs, merge, merger->theirs.after, key, err) ||
        !read_setting(&ours, merge, merger->db, key, err))
        return false;
    if (strcmp(theirs, base) == 0 || strcmp(theirs, ours) == 0)
        return true;
    if (strcmp(ours, base) != 0) {
        merger_report_table_conflict(
            merger, &merge->table,
            arena_format(&merger->arena, "both sides changed the setting '%s'", key));
        return true;
    }
    return connection_exec(merger->db, err, "INSERT INTO main.\"%w\"(\"%w\", rank) VALUES (%Q, %s)",
                           name, name, key, *theirs ? theirs : ours) &&
           (*theirs || (connection_exec(merger->db, err,
                                        "DELETE FROM main.\"%w_config\" WHERE k = %Q", name, key) &&
                        merger_reload_schema(merger, err)));
}

bool text_index_write_documents(IndexMerge *merge, const char *sql, Error *err)
{
    static const char *const settings[] = {"automerge", "crisismerge", "deletemerge",
                                           "hashsize",  "insttoken",   "pgsz",
                                           "rank",      "usermerge",   "secure-delete"};
    bool has_settings = merge->index.is_fts5 && merge->origin == INDEX_SHARED && merge->is_selected;
    for (size_t i = 0; has_settings && i < COUNT_OF(settings); i++)
        if (!merge_setting(merge, settings[i], err))
            return false;
    return write_documents(merge, sql, err);
}
