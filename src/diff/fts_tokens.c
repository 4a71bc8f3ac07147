/* Tokenizes a text in a scratch database, and scans the tokens of an FTS5 index. A token hash is
 * the sum over a document's tokens, so it does not depend on their order, and it is always even. */
#include "diff/pack.h"
#include "fts_reader_private.h"

#include "base/deadline.h"
#include "db/connection.h"

#include <string.h>

#define VOCABULARY "temp.\"localdb vocabulary\""

static bool prepare_tokens(sqlite3_stmt **out, sqlite3 *db, const char *index, Error *err)
{
    return connection_exec(
               db, err, "CREATE VIRTUAL TABLE " VOCABULARY " USING fts5vocab(main, %Q, instance)",
               index) &&
           connection_prepare(out, db, err, "SELECT doc, term, col, \"offset\" FROM " VOCABULARY);
}

static uint64_t hash_token(Buffer *packed, sqlite3_stmt *token)
{
    const char *term = connection_get_text(token, 1), *column = connection_get_text(token, 2);
    packed->length = 0;
    pack_bytes(packed, term, (size_t)sqlite3_column_bytes(token, 1));
    pack_bytes(packed, column, strlen(column));
    pack_number(packed, (uint64_t)sqlite3_column_int64(token, 3));
    return pack_hash(packed) << 1;
}

bool fts_open_scratch(FtsReader *reader, Error *err)
{
    const FtsIndex *index = &reader->index;
    if (reader->scratch)
        return true;
    Buffer columns = {};
    size_t column_count = index->column_count - (index->language_id != nullptr);
    for (size_t i = 0; !index->declares_columns && i < column_count; i++) {
        quote_append_identifier(&columns, index->columns[i]);
        buffer_append_byte(&columns, ',');
    }
    bool ok = connection_open(&reader->scratch, ":memory:", ACCESS_WRITE, nullptr, err) &&
              connection_exec(reader->scratch, err,
                              "CREATE VIRTUAL TABLE \"%w\" USING %s(%s%scontent='');"
                              "CREATE TEMP TABLE token(doc, term, col, position);"
                              "CREATE INDEX temp.token_order ON token(doc, position)",
                              index->name, index->is_fts5 ? "fts5" : "fts4",
                              buffer_get_string(&columns), index->token_arguments) &&
              connection_prepare(&reader->scratch_size, reader->scratch, err,
                                 "SELECT %s FROM main.\"%w_docsize\" WHERE rowid = ?",
                                 index->is_fts5 ? "sz" : "size", index->name) &&
              (!index->is_fts5 ||
               prepare_tokens(&reader->scratch_tokens, reader->scratch, index->name, err)) &&
              connection_exec(reader->scratch, err, "BEGIN");
    buffer_free(&columns);
    return ok;
}

bool fts_tokenize(uint64_t *token_hash, FtsReader *reader, const Value *text, Error *err)
{
    Buffer packed = {};
    bool ok = fts_open_scratch(reader, err) &&
              connection_exec(reader->scratch, err, "ROLLBACK; BEGIN") &&
              fts_index_insert(&reader->index, reader->scratch, FTS_SCRATCH_ROWID, text, err);
    *token_hash = 0;
    while (ok && reader->scratch_tokens && connection_next_row(reader->scratch_tokens, &ok, err))
        *token_hash += hash_token(&packed, reader->scratch_tokens);
    sqlite3_reset(reader->scratch_tokens);
    buffer_free(&packed);
    return ok;
}

static bool copy_token(sqlite3_stmt *insert, sqlite3_stmt *token, Error *err)
{
    bool ok = true;
    for (int i = 0; i < sqlite3_column_count(token); i++)
        sqlite3_bind_value(insert, i + 1, sqlite3_column_value(token, i));
    connection_next_row(insert, &ok, err);
    sqlite3_reset(insert);
    return ok;
}

static bool read_tokens(FtsReader *reader, sqlite3_stmt *tokens, Error *err)
{
    Buffer packed = {};
    sqlite3_stmt *insert = nullptr;
    bool ok = fts_open_scratch(reader, err) &&
              connection_exec(reader->scratch, err, "ROLLBACK; BEGIN; DELETE FROM temp.token") &&
              connection_prepare(&insert, reader->scratch, err,
                                 "INSERT INTO temp.token VALUES (?, ?, ?, ?)");
    number_map_free(&reader->token_hashes);
    while (ok && connection_next_row(tokens, &ok, err)) {
        uint64_t key = FTS_MAP_KEY(sqlite3_column_int64(tokens, 0));
        int64_t *sum = number_map_get_or_insert(&reader->token_hashes, key);
        *sum = (int64_t)((uint64_t)*sum + hash_token(&packed, tokens));
        ok = !number_map_get(&reader->requested, key) || copy_token(insert, tokens, err);
    }
    sqlite3_finalize(insert);
    buffer_free(&packed);
    return ok && connection_exec(reader->scratch, err, "COMMIT; BEGIN");
}

/* fts5vocab is not eponymous, and query_only also forbids a table in the temp schema. */
bool fts_scan_tokens(FtsReader *reader, Error *err)
{
    sqlite3_stmt *tokens = nullptr;
    int64_t is_query_only;
    Error cleanup_error;
    if (!connection_query_integer(&is_query_only, reader->db, err, "PRAGMA query_only"))
        return false;
    deadline_pause();
    bool ok = connection_exec(reader->db, err, "PRAGMA query_only=0") &&
              prepare_tokens(&tokens, reader->db, reader->index.name, err) &&
              read_tokens(reader, tokens, err);
    sqlite3_finalize(tokens);
    ok &= connection_exec(reader->db, ok ? err : &cleanup_error, "DROP TABLE " VOCABULARY);
    ok &= connection_exec(reader->db, ok ? err : &cleanup_error, "PRAGMA query_only=%d",
                          (int)is_query_only);
    deadline_resume();
    reader->is_scanned = ok;
    number_map_free(&reader->collected);
    reader->collected = reader->requested;
    reader->requested = (NumberMap){};
    return ok;
}
