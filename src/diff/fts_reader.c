#include "diff/pack.h"
#include "fts_reader_private.h"

#include "db/connection.h"

#include <stdlib.h>

/* Confirming one document seeks each token in each segment, which costs about as much as scanning
 * SCANNED_PER_CONFIRMED documents. */
constexpr int64_t SCANNED_PER_CONFIRMED = 500;
constexpr int64_t MIN_CONFIRMED_BEFORE_SCAN = 32;

/* Leaves `reader->select_source` null if the source or one of its columns does not exist. For an
 * external-content index, SQLite reports that only on the first step. */
static bool prepare_source(FtsReader *reader, const Schema *schema, Error *err)
{
    const FtsIndex *index = &reader->index;
    const char *source = fts_index_find_source(index, schema);
    const Value *unused;
    Buffer columns = {};
    if (!source)
        return true;
    for (size_t i = 0; i < index->column_count; i++) {
        buffer_append_string(&columns, i ? ",CAST(t." : "CAST(t.");
        quote_append_identifier(&columns, index->columns[i]);
        buffer_append_string(&columns, " AS TEXT)");
    }
    bool ok =
        connection_prepare(&reader->select_source, reader->db, err,
                           "SELECT %s FROM main.\"%w\" t WHERE t.rowid = ?",
                           buffer_get_string(&columns), index->content ? index->name : source) &&
        fts_reader_read_source(&unused, reader, 0, err);
    buffer_free(&columns);
    if (!ok) {
        sqlite3_finalize(reader->select_source);
        reader->select_source = nullptr;
    }
    return ok || err->code == ERR_QUERY_ERROR;
}

bool fts_reader_open(FtsReader **out, sqlite3 *db, const Schema *schema, const SchemaObject *table,
                     Error *err)
{
    FtsReader *reader = memory_allocate(sizeof *reader);
    FtsIndex *index = &reader->index;
    *out = nullptr;
    if (!fts_index_parse(index, &reader->arena, table)) {
        fts_reader_close(reader);
        return true;
    }
    *out = reader;
    reader->db = db;
    return fts_index_load_columns(index, &reader->arena, db, err) &&
           prepare_source(reader, schema, err) &&
           (!index->has_docsize ||
            (fts_index_count_documents(&reader->document_count, index, db, err) &&
             connection_prepare(&reader->select_size, db, err,
                                "SELECT %s FROM main.\"%w_docsize\" WHERE rowid = ?",
                                index->is_fts5 ? "sz" : "size", index->name)));
}

void fts_reader_close(FtsReader *reader)
{
    if (!reader)
        return;
    sqlite3_finalize(reader->select_size);
    sqlite3_finalize(reader->select_source);
    sqlite3_finalize(reader->scratch_size);
    sqlite3_finalize(reader->scratch_tokens);
    sqlite3_close(reader->scratch);
    number_map_free(&reader->token_hashes);
    number_map_free(&reader->requested);
    number_map_free(&reader->collected);
    arena_free(&reader->text_arena);
    arena_free(&reader->arena);
    free(reader);
}

const FtsIndex *fts_reader_get_index(const FtsReader *reader)
{
    return &reader->index;
}

const TouchedTable *fts_find_scope(const Diff *diff, ObjectPair pair)
{
    static const TouchedTable no_rows = {};
    if (diff->touched->is_unbounded || !pair.before || !pair.after ||
        touched_get_flags(diff->touched, pair.after->name))
        return nullptr;
    Buffer name = {};
    buffer_format(&name, "%s_docsize", pair.after->name);
    const TouchedTable *rows = touched_find(diff->touched, buffer_get_string(&name));
    buffer_free(&name);
    return !rows ? &no_rows : rows->flags & TOUCH_ALL_ROWS ? nullptr : rows;
}

static bool list_scanned_documents(RowidList *out, FtsReader *reader, Error *err)
{
    if (!reader->is_scanned && !fts_scan_tokens(reader, err))
        return false;
    for (size_t i = 0; i < reader->token_hashes.capacity; i++)
        if (reader->token_hashes.slots[i].key)
            LIST_PUSH(*out, (int64_t)FTS_MAP_KEY(reader->token_hashes.slots[i].key));
    return true;
}

bool fts_reader_list_documents(RowidList *out, FtsReader *reader, const TouchedTable *scope,
                               Error *err)
{
    if (!reader || !reader->index.has_docsize)
        return !reader || !reader->index.is_fts5 || list_scanned_documents(out, reader, err);
    sqlite3_stmt *rows;
    bool ok = connection_prepare(
        &rows, reader->db, err, "SELECT rowid FROM main.\"%w_docsize\" WHERE rowid BETWEEN ? AND ?",
        reader->index.name);
    for (size_t i = 0; ok && i < (scope ? scope->ranges.count : 1); i++) {
        sqlite3_bind_int64(rows, 1, scope ? scope->ranges.items[i].first : INT64_MIN);
        sqlite3_bind_int64(rows, 2, scope ? scope->ranges.items[i].last : INT64_MAX);
        while (connection_next_row(rows, &ok, err))
            LIST_PUSH(*out, sqlite3_column_int64(rows, 0));
        sqlite3_reset(rows);
    }
    sqlite3_finalize(rows);
    return ok;
}

bool fts_select_row(const Value **out, FtsReader *reader, sqlite3_stmt *select, int64_t rowid,
                    Error *err)
{
    bool ok = true;
    int count = sqlite3_column_count(select);
    Value *row = nullptr;
    sqlite3_bind_int64(select, 1, rowid);
    if (connection_next_row(select, &ok, err))
        row = arena_allocate(&reader->text_arena, (size_t)count * sizeof *row);
    for (int i = 0; ok && row && i < count; i++) {
        ok = value_from_column(&row[i], select, i) ||
             connection_get_error(sqlite3_db_handle(select), err);
        if (ok)
            row[i] = value_copy(&reader->text_arena, &row[i]);
    }
    sqlite3_reset(select);
    *out = row;
    return ok;
}

bool fts_reader_read_source(const Value **out, FtsReader *reader, int64_t rowid, Error *err)
{
    *out = nullptr;
    if (!reader || !reader->select_source)
        return true;
    arena_free(&reader->text_arena);
    return fts_select_row(out, reader, reader->select_source, rowid, err);
}

/* Returns 0 if `values` is null, and otherwise a hash that differs from every FTS_ constant. */
static uint64_t hash_values(const Value *values, size_t count)
{
    Buffer packed = {};
    for (size_t i = 0; values && i < count; i++)
        pack_value(&packed, &values[i]);
    uint64_t hash = values ? pack_hash(&packed) | 4 : 0;
    buffer_free(&packed);
    return hash;
}

bool fts_reader_hash_source(uint64_t *out, FtsReader *reader, int64_t rowid, Error *err)
{
    const Value *text;
    bool ok = fts_reader_read_source(&text, reader, rowid, err);
    *out = ok && text ? hash_values(text, reader->index.column_count) : 0;
    return ok;
}

/* `select` is `select_size` or `scratch_size`. *out is 0 if there is no docsize row or table. */
static bool hash_size(uint64_t *out, FtsReader *reader, sqlite3_stmt *select, int64_t rowid,
                      Error *err)
{
    Value size;
    bool ok = true;
    *out = 0;
    if (!reader->index.has_docsize)
        return true;
    sqlite3_bind_int64(select, 1, rowid);
    if (connection_next_row(select, &ok, err) &&
        (ok = value_from_column(&size, select, 0) ||
              connection_get_error(sqlite3_db_handle(select), err)))
        *out = hash_values(&size, 1);
    sqlite3_reset(select);
    return ok;
}

bool fts_reader_hash_size(uint64_t *out, FtsReader *reader, int64_t rowid, Error *err)
{
    return reader && reader->index.has_docsize
               ? hash_size(out, reader, reader->select_size, rowid, err)
               : fts_reader_get_fingerprint(out, reader, rowid, err);
}

/* Adds the document to `token_hashes` if its source row is confirmed as its text. */
static bool confirm_source(FtsReader *reader, int64_t rowid, uint64_t size_hash, Error *err)
{
    const Value *text;
    uint64_t token_hash, scratch_size_hash;
    bool is_confirmed = false;
    if (!fts_reader_read_source(&text, reader, rowid, err))
        return false;
    if (text &&
        (!fts_tokenize(&token_hash, reader, text, err) ||
         !hash_size(&scratch_size_hash, reader, reader->scratch_size, FTS_SCRATCH_ROWID, err) ||
         (scratch_size_hash == size_hash &&
          !fts_confirm_text(&is_confirmed, reader, rowid, text, err))))
        return false;
    if (is_confirmed)
        *number_map_get_or_insert(&reader->token_hashes, FTS_MAP_KEY(rowid)) =
            (int64_t)(reader->index.is_fts5 ? token_hash
                                            : hash_values(text, reader->index.column_count)) |
            1;
    return true;
}

void fts_reader_expect_documents(FtsReader *reader, size_t count)
{
    if (reader)
        reader->expected_count = count;
}

static bool is_scan_cheaper(const FtsReader *reader)
{
    int64_t confirmed = (int64_t)MAX_OF(reader->token_hashes.count, reader->expected_count);
    return reader->index.is_fts5 && confirmed > MIN_CONFIRMED_BEFORE_SCAN &&
           confirmed * SCANNED_PER_CONFIRMED > reader->document_count;
}

bool fts_reader_get_fingerprint(uint64_t *out, FtsReader *reader, int64_t rowid, Error *err)
{
    uint64_t size_hash, token_hash = 1, key = FTS_MAP_KEY(rowid);
    const Value *text;
    *out = FTS_ABSENT;
    if (!reader)
        return true;
    if (!hash_size(&size_hash, reader, reader->select_size, rowid, err))
        return false;
    if (reader->index.has_docsize && !size_hash)
        return true;

    const NumberMap *hashes = &reader->token_hashes;
    if (size_hash && !reader->is_scanned && !number_map_get(hashes, key) &&
        !is_scan_cheaper(reader) && !confirm_source(reader, rowid, size_hash, err))
        return false;
    if (!reader->is_scanned && !number_map_get(hashes, key)) {
        *out = FTS_UNKNOWN;
        if (!reader->index.is_fts5)
            return true;
        if (!fts_scan_tokens(reader, err))
            return false;
    }
    if (size_hash || number_map_get(hashes, key)) {
        *out = (size_hash + ((uint64_t)number_map_get(hashes, key) & ~UINT64_C(1))) | 4;
        return true;
    }
    bool ok = fts_reader_read_source(&text, reader, rowid, err) &&
              (!text || fts_tokenize(&token_hash, reader, text, err));
    *out = token_hash ? FTS_ABSENT : FTS_EMPTY;
    return ok;
}

bool fts_reader_hash_document(uint64_t *out, FtsReader *reader, int64_t rowid, Error *err)
{
    uint64_t source_hash;
    if (!fts_reader_get_fingerprint(out, reader, rowid, err))
        return false;
    if (*out != FTS_UNKNOWN)
        return true;
    bool ok = fts_reader_hash_source(&source_hash, reader, rowid, err) &&
              fts_reader_hash_size(out, reader, rowid, err);
    *out = (*out * 3 + source_hash) | 4;
    return ok;
}

typedef bool DocumentHash(uint64_t *out, FtsReader *reader, int64_t rowid, Error *err);

bool fts_list_changed_documents(RowidList *out, FtsReader *before, FtsReader *after,
                                const TouchedTable *scope, Error *err)
{
    /* In order of increasing cost. */
    static DocumentHash *const hashes[] = {fts_reader_hash_size, fts_reader_hash_source,
                                           fts_reader_hash_document};
    size_t count = 0;
    bool ok = fts_reader_list_documents(out, before, scope, err) &&
              fts_reader_list_documents(out, after, scope, err);
    rowid_list_sort_unique(out);
    fts_reader_expect_documents(before, out->count);
    fts_reader_expect_documents(after, out->count);
    for (size_t i = 0; ok && i < out->count; i++) {
        uint64_t old_hash = 0, new_hash = 0;
        for (size_t j = 0; ok && old_hash == new_hash && j < COUNT_OF(hashes); j++)
            ok = hashes[j](&old_hash, before, out->items[i], err) &&
                 hashes[j](&new_hash, after, out->items[i], err);
        if (old_hash != new_hash)
            out->items[count++] = out->items[i];
    }
    out->count = count;
    return ok;
}

bool fts_text_matches(bool *out, FtsReader *reader, int64_t rowid, const Value *text, Error *err)
{
    uint64_t size_hash, scratch_size_hash, token_hash;
    bool ok = hash_size(&size_hash, reader, reader->select_size, rowid, err) &&
              fts_tokenize(&token_hash, reader, text, err) &&
              hash_size(&scratch_size_hash, reader, reader->scratch_size, FTS_SCRATCH_ROWID, err);
    *out = ok && size_hash == scratch_size_hash &&
           token_hash == (uint64_t)number_map_get(&reader->token_hashes, FTS_MAP_KEY(rowid));
    return ok;
}

bool fts_reader_matches_source(bool *out, FtsReader *reader, int64_t rowid, Error *err)
{
    uint64_t fingerprint;
    const Value *text;
    *out = false;
    if (!fts_reader_get_fingerprint(&fingerprint, reader, rowid, err))
        return false;
    if (fingerprint == FTS_ABSENT || fingerprint == FTS_UNKNOWN)
        return true;
    *out = !reader->is_scanned;
    return *out || (fts_reader_read_source(&text, reader, rowid, err) &&
                    (!text || fts_text_matches(out, reader, rowid, text, err)));
}
