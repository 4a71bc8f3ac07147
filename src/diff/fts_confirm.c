/* Uses MATCH queries to confirm that a document has the tokens of a text with equal token counts.
 */
#include "fts_reader_private.h"

#include "base/deadline.h"
#include "db/connection.h"

#include <stdlib.h>
#include <string.h>

/* A phrase query holds one page per token and segment in memory, so a long text is queried in
 * overlapping windows of about this size. */
constexpr size_t WINDOW_BYTES = 1000;
constexpr size_t OVERLAP_BYTES = 100;

typedef struct {
    FtsReader *reader;
    int64_t rowid;
    int64_t language_id;
    bool is_confirmed;
} DocumentCheck;

static bool find_document(int64_t *out, const DocumentCheck *check, sqlite3 *db, int64_t rowid,
                          const char *column, const char *query, Error *err)
{
    const FtsIndex *index = &check->reader->index;
    return connection_query_integer(
        out, db, err,
        index->language_id
            ? "SELECT 1 FROM main.\"%w\" WHERE \"%w\" MATCH %Q AND rowid = %lld AND \"%w\" = %lld"
            : "SELECT 1 FROM main.\"%w\" WHERE \"%w\" MATCH %Q AND rowid = %lld",
        index->name, column, query, (long long)rowid, index->language_id,
        (long long)check->language_id);
}

/* A phrase without tokens, or in an unindexed column, never matches. So a miss counts only if the
 * phrase matches the scratch document. */
static bool confirm_phrase(DocumentCheck *check, const char *column, const char *bytes,
                           size_t length, Error *err)
{
    FtsReader *reader = check->reader;
    Buffer phrase_text = {}, query = {};
    int64_t is_found = 0, is_expected = 0;
    for (size_t i = 0; i < length; i++) {
        bool is_syntax = !bytes[i] || (!reader->index.is_fts5 && strchr("\"*^", bytes[i]));
        buffer_append_byte(&phrase_text, (char)(is_syntax ? ' ' : bytes[i]));
    }
    quote_append(&query, '"', buffer_get_string(&phrase_text));
    buffer_free(&phrase_text);
    const char *phrase = buffer_get_string(&query);
    bool ok = find_document(&is_found, check, reader->db, check->rowid, column, phrase, err) &&
              (is_found || find_document(&is_expected, check, reader->scratch, FTS_SCRATCH_ROWID,
                                         column, phrase, err));
    check->is_confirmed = ok && (is_found || !is_expected);
    buffer_free(&query);
    return ok || err->code == ERR_QUERY_ERROR;
}

/* Returns the index of the first space or control character at or after `start`, or `text->length`.
 */
static size_t find_separator(const Value *text, size_t start)
{
    while (start < text->length && (uint8_t)text->bytes[start] > ' ')
        start++;
    return MIN_OF(start, text->length);
}

static bool confirm_column(DocumentCheck *check, const char *column, Value text, Error *err)
{
    for (size_t start = 0, end = 0; check->is_confirmed && end < text.length;
         start = find_separator(&text, start + WINDOW_BYTES - OVERLAP_BYTES)) {
        end = find_separator(&text, start + WINDOW_BYTES);
        if (!confirm_phrase(check, column, text.bytes + start, end - start, err))
            return false;
    }
    return true;
}

/* An index without offsets rejects phrases of several tokens. */
static bool confirm_terms(DocumentCheck *check, Error *err)
{
    sqlite3_stmt *tokens = check->reader->scratch_tokens;
    bool ok = true;
    while (ok && check->is_confirmed && connection_next_row(tokens, &ok, err)) {
        const char *term = connection_get_text(tokens, 1), *column = connection_get_text(tokens, 2);
        ok = confirm_phrase(check, *column ? column : check->reader->index.name, term, strlen(term),
                            err);
    }
    sqlite3_reset(tokens);
    return ok;
}

bool fts_confirm_text(bool *out, FtsReader *reader, int64_t rowid, const Value *text, Error *err)
{
    const FtsIndex *index = &reader->index;
    size_t column_count = index->column_count - (index->language_id != nullptr);
    DocumentCheck check = {.reader = reader, .rowid = rowid, .is_confirmed = true};
    if (index->language_id && text[column_count].type == SQLITE_TEXT)
        check.language_id = strtoll(text[column_count].bytes, nullptr, 10);
    deadline_pause(); /* As in fts_scan_tokens(), which this replaces. */
    bool ok = index->has_offsets || confirm_terms(&check, err);
    for (size_t i = 0; ok && index->has_offsets && i < column_count; i++)
        ok = text[i].type == SQLITE_NULL || confirm_column(&check, index->columns[i], text[i], err);
    deadline_resume();
    *out = ok && check.is_confirmed;
    return ok;
}
