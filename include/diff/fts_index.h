/* fts_index.h: the definition of an FTS4 or FTS5 table that does not store its own content. */
#ifndef DIFF_FTS_INDEX_H
#define DIFF_FTS_INDEX_H

#include "db/schema.h"
#include "db/value.h"

typedef struct {
    const char *name;
    bool is_fts5;
    bool has_docsize;
    bool has_offsets; /* False under detail=column and detail=none. */
    bool is_contentless_delete;
    bool is_contentless_unindexed;
    bool uses_porter;
    bool uses_trigram;
    const char *content;       /* The table or view in content=; null if contentless. */
    const char *content_rowid; /* Never null. */
    const char *language_id;   /* The FTS4 column in languageid=, or null. */
    /* The module arguments that determine tokenization, each followed by a comma. */
    const char *token_arguments;
    bool declares_columns; /* If false, FTS4 uses the columns of `content`. */

    /* Set by fts_index_load_columns(). A document's text has one value for each column. */
    const char **columns; /* `language_id` is the last. */
    size_t column_count;
    const char *column_list; /* Quoted names, each preceded by a comma. */
} FtsIndex;

/* Returns false if `table` is null, is not a full-text table, or stores its own content. *out
 * borrows from `table` and allocates in `arena`. */
bool fts_index_parse(FtsIndex *out, Arena *arena, const SchemaObject *table);

[[nodiscard]] bool fts_index_load_columns(FtsIndex *index, Arena *arena, sqlite3 *db, Error *err);

/* Returns the table or view that the documents are derived from: `index->content` or, for a
 * contentless index, the only table whose triggers write it. Returns null if there is none. */
const char *fts_index_find_source(const FtsIndex *index, const Schema *schema);

/* Sets *out to the document count that `index` stores for ranking, or to 0 if it stores none. */
[[nodiscard]] bool fts_index_count_documents(int64_t *out, const FtsIndex *index, sqlite3 *db,
                                             Error *err);

/* Decodes the varint at the start of the blob `bytes`, and advances `bytes` past it. */
int64_t fts_index_read_varint(const FtsIndex *index, Value *bytes);

[[nodiscard]] bool fts_index_insert(const FtsIndex *index, sqlite3 *db, int64_t rowid,
                                    const Value *text, Error *err);

/* Deletes document `rowid`. `text` must produce exactly the document's tokens. It is ignored by
 * FTS4, which reads the content row, and under contentless_delete. */
[[nodiscard]] bool fts_index_delete(const FtsIndex *index, sqlite3 *db, int64_t rowid,
                                    const Value *text, Error *err);

#endif
