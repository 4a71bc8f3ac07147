/* fts_reader_private.h: shared by the files that implement diff/fts_reader.h. */
#ifndef DIFF_FTS_READER_PRIVATE_H
#define DIFF_FTS_READER_PRIVATE_H

#include "diff/fts_reader.h"

/* The scratch database has an index of the same name and tokenization, with one document. */
constexpr int64_t FTS_SCRATCH_ROWID = 1;

struct FtsReader {
    Arena arena;
    Arena text_arena; /* Holds the last text that was returned. */
    FtsIndex index;
    sqlite3 *db;
    sqlite3_stmt *select_size;
    sqlite3_stmt *select_source; /* Null if no table has the indexed columns. */

    /* The token hash of each confirmed document, with bit 0 set. After a scan, that of every
     * document with tokens. */
    NumberMap token_hashes;
    bool is_scanned;
    int64_t document_count;
    size_t expected_count;

    NumberMap requested; /* The documents whose tokens the next scan collects. */
    NumberMap collected;

    sqlite3 *scratch; /* Opened on first use. */
    sqlite3_stmt *scratch_size;
    sqlite3_stmt *scratch_tokens; /* FTS5 only. The columns are doc, term, col and offset. */
};

/* Binds `rowid` to `select`, and copies the result row into `reader->text_arena`. *out is null if
 * there is no row (fts_reader.c). */
[[nodiscard]] bool fts_select_row(const Value **out, FtsReader *reader, sqlite3_stmt *select,
                                  int64_t rowid, Error *err);
/* Sets *out to true if `text` produces exactly the tokens of document `rowid`. */
[[nodiscard]] bool fts_text_matches(bool *out, FtsReader *reader, int64_t rowid, const Value *text,
                                    Error *err);

/* Opens `reader->scratch` if it is not open (fts_tokens.c). */
[[nodiscard]] bool fts_open_scratch(FtsReader *reader, Error *err);
/* Stores `text` as the scratch document. For FTS5, sets *token_hash to the hash of its tokens. */
[[nodiscard]] bool fts_tokenize(uint64_t *token_hash, FtsReader *reader, const Value *text,
                                Error *err);
/* Fills `token_hashes`, and copies the `requested` documents to temp.token in `scratch`. */
[[nodiscard]] bool fts_scan_tokens(FtsReader *reader, Error *err);

/* Sets *out to true if each query that matches the scratch document `text` also matches document
 * `rowid` (fts_confirm.c). */
[[nodiscard]] bool fts_confirm_text(bool *out, FtsReader *reader, int64_t rowid, const Value *text,
                                    Error *err);

#endif
