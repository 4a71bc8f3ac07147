/* text_index_private.h: shared by the files that implement text_index.h. */
#ifndef MERGE_TEXT_INDEX_PRIVATE_H
#define MERGE_TEXT_INDEX_PRIVATE_H

#include "spool.h"
#include "text_index.h"
#include "text_index_source.h"

/* The index and its source in one state. */
typedef struct {
    SourceReader rows;
    FtsReader *documents; /* Null if the state does not have the index. */
} IndexState;

/* One document and its source row in one state. All zeros if it has neither. */
typedef struct {
    bool has_rowid;
    int64_t rowid;
    RowHashes row;
    uint64_t document; /* From fts_reader_hash_document(). */
} DocumentVersion;

typedef enum { TEXT_NONE, TEXT_FROM_THEIRS, TEXT_FROM_RESULT } TextOrigin;

typedef struct {
    DocumentVersion base, theirs, ours;
    bool is_changed_by_theirs; /* Theirs changed the document, not only its source row. */
    bool ours_matches_source;  /* If true, the document's text is in `our_texts`. */

    int64_t result_rowid;
    bool has_no_result_row; /* Another row may have `result_rowid`. */
    bool deletes_ours;
    TextOrigin inserted_text;
} DocumentMerge;

typedef enum {
    INDEX_SHARED,
    INDEX_ONLY_IN_OURS,
    /* Copied from theirs, and then merged like INDEX_ONLY_IN_OURS, with theirs in
       `IndexMerge.ours`. */
    INDEX_ONLY_IN_THEIRS,
    INDEX_DROPPED, /* Dropped by ours, so the changes of theirs are ignored. */
} IndexOrigin;

typedef struct {
    Merger *merger;
    MergeTable table;
    IndexOrigin origin;
    bool is_selected;
    FtsIndex index;
    Source source;
    IndexState base, theirs, ours, result;

    LIST(DocumentMerge) documents;
    Spool our_texts;      /* Each row's rowid is an index into `documents`. */
    RowidList candidates; /* Sorted. Every rowid that was examined. */
    NumberMap our_rows;   /* For a view: source_hash_rows() before the merge. */
    /* For an index that only one side has: maps a `RowHashes.condition` to MEMBERSHIP_ bits. */
    NumberMap memberships;
} IndexMerge;

enum { MEMBERSHIP_EXCLUDED = 1 << 0, MEMBERSHIP_INDEXED = 1 << 1, MEMBERSHIP_UNKNOWN = 1 << 2 };

static inline void index_state_close(IndexState *state)
{
    source_reader_close(&state->rows);
    fts_reader_close(state->documents);
    state->documents = nullptr;
}

/* These fill `merge->documents` (text_index_load.c). Call the first two before any row is written,
 * and text_index_load_theirs() afterwards. text_index_load_shared() sets *can_copy instead if the
 * index can be copied from theirs. */
[[nodiscard]] bool text_index_load_shared(bool *can_copy, IndexMerge *merge, Error *err);
[[nodiscard]] bool text_index_load_ours(IndexMerge *merge, Error *err);
[[nodiscard]] bool text_index_load_theirs(IndexMerge *merge, Error *err);

/* Sets `deletes_ours` and `inserts` in each of `merge->documents`, or adds a conflict
 * (text_index_decide.c). */
[[nodiscard]] bool text_index_decide_documents(IndexMerge *merge, Error *err);

/* Executes the deletions and insertions (text_index_write.c). `sql` is the definition of the index
 * in the result. */
[[nodiscard]] bool text_index_write_documents(IndexMerge *merge, const char *sql, Error *err);

/* Calls merger_resolve_conflict() for `document`, with `reason` and `allowed`
 * (text_index_report.c). */
Resolution text_index_resolve_conflict(IndexMerge *merge, const DocumentMerge *document,
                                       const char *reason, unsigned allowed);

#endif
