/* fts_reader.h: read the documents of an external-content or contentless index in one state.
 *
 * Such an index stores tokens but no text. A document's text is assumed to be its row in the source
 * table (fts_index_find_source), and is confirmed against the index by token counts and phrase
 * queries, at a cost proportional to the document. If that fails, an FTS5 index is scanned once,
 * which is exact. FTS4 cannot be scanned.
 *
 * Results are cached: do not query a document after writing it. A null reader is an empty index.
 * Checked by: tests/test_fts_merge.c, tests/test_fts_impact.c. */
#ifndef DIFF_FTS_READER_H
#define DIFF_FTS_READER_H

#include "diff/diff.h"
#include "diff/fts_index.h"
#include "diff/rowid_list.h"

typedef struct FtsReader FtsReader;

/* Converts between a rowid and a NumberMap key, in either direction. 0 is a common rowid, but not a
 * valid key. */
#define FTS_MAP_KEY(rowid) ((uint64_t)(rowid) ^ 0x8a5cd789635d2dffU)

/* Reserved fingerprints. Any other value is a hash of the document's tokens and their positions. */
enum {
    FTS_ABSENT,
    FTS_UNKNOWN, /* An FTS4 document that could not be confirmed. */
    /* Under columnsize=0: the source row has no tokens, so its membership is not recorded. */
    FTS_EMPTY,
};

/* Sets *out to null if fts_index_parse() rejects `table`. The caller closes *out, even on failure.
 */
[[nodiscard]] bool fts_reader_open(FtsReader **out, sqlite3 *db, const Schema *schema,
                                   const SchemaObject *table, Error *err);
void fts_reader_close(FtsReader *reader);

const FtsIndex *fts_reader_get_index(const FtsReader *reader);

/* Returns the rowids of the documents of `pair` that may differ in `diff`, or null if any may. */
const TouchedTable *fts_find_scope(const Diff *diff, ObjectPair pair);

/* Appends to `out` the rowids of the documents in `scope`. Without a docsize table, it scans an
 * FTS5 index and appends every rowid, and appends none for FTS4. */
[[nodiscard]] bool fts_reader_list_documents(RowidList *out, FtsReader *reader,
                                             const TouchedTable *scope, Error *err);

/* Fills `out`, sorted, with the rowids within `scope` whose documents or indexed source
 * columns differ. */
[[nodiscard]] bool fts_list_changed_documents(RowidList *out, FtsReader *before, FtsReader *after,
                                              const TouchedTable *scope, Error *err);

/* Sets *out to a hash of the document's token counts, or to FTS_ABSENT. Without a docsize table,
 * *out is the fingerprint. */
[[nodiscard]] bool fts_reader_hash_size(uint64_t *out, FtsReader *reader, int64_t rowid,
                                        Error *err);

/* A hint that about `count` fingerprints will be read, so that the reader can choose a full scan in
 * advance. */
void fts_reader_expect_documents(FtsReader *reader, size_t count);

[[nodiscard]] bool fts_reader_get_fingerprint(uint64_t *out, FtsReader *reader, int64_t rowid,
                                              Error *err);

/* As fts_reader_get_fingerprint(), but replaces FTS_UNKNOWN with a hash of the token counts and the
 * source row. */
[[nodiscard]] bool fts_reader_hash_document(uint64_t *out, FtsReader *reader, int64_t rowid,
                                            Error *err);

/* Sets *out to the indexed columns of source row `rowid`, as TEXT, or to null if there is no such
 * row. *out is valid until the next call on `reader`. */
[[nodiscard]] bool fts_reader_read_source(const Value **out, FtsReader *reader, int64_t rowid,
                                          Error *err);

/* Sets *out to a hash of the indexed columns of source row `rowid`, or to 0 if there is no such
 * row. */
[[nodiscard]] bool fts_reader_hash_source(uint64_t *out, FtsReader *reader, int64_t rowid,
                                          Error *err);

/* Sets *out to true if document `rowid` exists and has exactly the tokens of its source row. */
[[nodiscard]] bool fts_reader_matches_source(bool *out, FtsReader *reader, int64_t rowid,
                                             Error *err);

/* Registers `rowid` for a later fts_reader_reconstruct_text(), so that one scan collects the tokens
 * of all registered documents. */
void fts_reader_request_text(FtsReader *reader, int64_t rowid);

/* Sets *out to column values that produce exactly the tokens of document `rowid`, or to null if
 * reconstruction fails. *out is valid until the next call on `reader`. */
[[nodiscard]] bool fts_reader_reconstruct_text(const Value **out, FtsReader *reader, int64_t rowid,
                                               Error *err);

#endif
