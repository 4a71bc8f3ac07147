/* text_index_source.h: hash the source rows of a full-text index's documents. */
#ifndef MERGE_TEXT_INDEX_SOURCE_H
#define MERGE_TEXT_INDEX_SOURCE_H

#include "diff/fts_reader.h"
#include "diff/table_info.h"

typedef struct {
    const char *name;
    bool is_text;      /* The column is indexed, or is read by a trigger that writes the index. */
    bool is_condition; /* An INSERT trigger tests the column, so it may determine membership. */
} SourceColumn;

typedef struct {
    const char *name; /* Null if the index has no source table or view. */
    const char *key;  /* The column that holds a document's rowid. */
    bool is_view;
    bool key_is_rowid;
    bool has_implicit_rowid; /* `key` is an implicit rowid, so rows can be renumbered. */
    bool has_triggers;
    bool has_conditions;
    TableInfo table_info;
    SourceColumn *columns; /* The columns common to all states, except `key`. */
    size_t column_count;
} Source;

/* Hashes of all columns, of the `is_text` columns and of the `is_condition` columns. All are 0 if
 * there is no row. */
typedef struct {
    uint64_t all, text, condition;
} RowHashes;

/* Initialize as {.source = ..., .db = ...}. A missing table reads as empty, and a missing column as
 * NULL. */
typedef struct {
    const Source *source;
    sqlite3 *db;
    bool is_prepared;
    char *select_sql; /* Null if the source cannot be read. */
    sqlite3_stmt *select_row;
} SourceReader;

/* Loads the source of `index`. `schema` is the schema of `states[0]`. *out is allocated in `arena`.
 */
[[nodiscard]] bool source_load(Source *out, Arena *arena, const FtsIndex *index,
                               const Schema *schema, sqlite3 *const *states, size_t state_count,
                               Error *err);

void source_reader_close(SourceReader *reader);

[[nodiscard]] bool source_hash_row(RowHashes *out, SourceReader *reader, int64_t rowid, Error *err);

typedef bool SourceVisitor(void *context, int64_t rowid, RowHashes row, Error *err);

/* Calls `visit` for each row whose table rowid is in `scope`, or for every row if `scope` is null.
 */
[[nodiscard]] bool source_visit_rows(SourceReader *reader, const TouchedTable *scope,
                                     SourceVisitor *visit, void *context, Error *err);

/* Fills `out` with the hash of each row in `scope`, for source_list_differences(). The caller frees
 * `out`. */
[[nodiscard]] bool source_hash_rows(NumberMap *out, SourceReader *reader, const TouchedTable *scope,
                                    Error *err);

/* Appends to `out` the rowids whose hashes differ between `a` and `b`. */
void source_list_differences(RowidList *out, const NumberMap *a, const NumberMap *b);

typedef enum { KEY_UNUSABLE, KEY_NOT_FOUND, KEY_FOUND } SourceKeyMatch;

/* Sets *out to the rowid in `to` of the row that has the primary key of row `rowid` in `from`.
 * *match is KEY_UNUSABLE if the source has no key besides the rowid, or if `from` lacks that row.
 */
[[nodiscard]] bool source_find_by_key(SourceKeyMatch *match, int64_t *out, SourceReader *to,
                                      SourceReader *from, int64_t rowid, Error *err);

#endif
