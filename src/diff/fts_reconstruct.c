/* Reconstructs a text from the tokens of an FTS5 document. The text is returned only if it yields
 * the same tokens again. */
#include "fts_reader_private.h"

#include "db/connection.h"

#include <stdlib.h>
#include <string.h>

void fts_reader_request_text(FtsReader *reader, int64_t rowid)
{
    *number_map_get_or_insert(&reader->requested, FTS_MAP_KEY(rowid)) = 1;
}

static Value *allocate_null_text(FtsReader *reader)
{
    Value *text = arena_allocate(&reader->text_arena, reader->index.column_count * sizeof *text);
    for (size_t i = 0; i < reader->index.column_count; i++)
        text[i].type = SQLITE_NULL;
    return text;
}

/* Porter stemming is not idempotent: "agreed" yields "agre", which yields "agr". Replaces *term by
 * a word with that stem. */
static bool find_unstemmed_word(const char **term, FtsReader *reader, size_t column, Error *err)
{
    static const char *const suffixes[] = {"", "e", "al", "ed", "s", "eal", "ness", "ative"};
    Value *text = allocate_null_text(reader);
    uint64_t unused;
    bool ok = true, is_found = false;
    for (size_t i = 0; ok && !is_found && i < COUNT_OF(suffixes); i++) {
        text[column] =
            value_from_string(arena_format(&reader->text_arena, "%s%s", *term, suffixes[i]));
        ok = fts_tokenize(&unused, reader, text, err);
        is_found = ok && connection_next_row(reader->scratch_tokens, &ok, err) &&
                   strcmp(connection_get_text(reader->scratch_tokens, 1), *term) == 0;
        sqlite3_reset(reader->scratch_tokens);
    }
    if (is_found)
        *term = text[column].bytes;
    return ok;
}

/* Appends the terms of `column` to `out`, in order. Under detail=none, appends those of every
 * column. */
static bool read_terms(StringVector *out, FtsReader *reader, int64_t rowid, size_t column,
                       Error *err)
{
    sqlite3_stmt *rows;
    bool ok = connection_prepare(&rows, reader->scratch, err,
                                 "SELECT term FROM temp.token WHERE doc = %lld AND "
                                 "coalesce(col = %Q, 1) ORDER BY position, rowid",
                                 (long long)rowid, reader->index.columns[column]);
    while (ok && connection_next_row(rows, &ok, err))
        LIST_PUSH(*out, arena_copy_string(&reader->text_arena, connection_get_text(rows, 0)));
    sqlite3_finalize(rows);
    return ok;
}

/* Consecutive trigrams overlap in all but their last character. */
static void append_term(Buffer *text, const FtsIndex *index, const char *term)
{
    const char *last = term + strlen(term);
    while (last > term && ((uint8_t)*--last & 0xc0) == 0x80)
        continue;
    if (text->length && !index->uses_trigram)
        buffer_append_byte(text, '\n');
    buffer_append_string(text, text->length && index->uses_trigram ? last : term);
}

/* An index without offsets lists each term once, so terms repeat up to the column's token count.
 * `token_index` carries over between columns, which share their terms under detail=none. */
static bool reconstruct_column(Value *out, FtsReader *reader, int64_t rowid, size_t column,
                               Value *sizes, size_t *token_index, Error *err)
{
    const FtsIndex *index = &reader->index;
    StringVector terms = {};
    Buffer text = {};
    bool ok = read_terms(&terms, reader, rowid, column, err);
    size_t count = index->has_offsets ? terms.count : (size_t)fts_index_read_varint(index, sizes);
    for (size_t i = 0; ok && index->uses_porter && count && i < terms.count; i++)
        ok = find_unstemmed_word(&terms.items[i], reader, column, err);
    for (size_t i = 0; terms.count && i < count; i++)
        append_term(&text, index,
                    terms.items[index->has_offsets ? i : (*token_index)++ % terms.count]);
    *out = value_from_string(arena_move_buffer(&reader->text_arena, &text));
    free(terms.items);
    return ok;
}

bool fts_reader_reconstruct_text(const Value **out, FtsReader *reader, int64_t rowid, Error *err)
{
    const Value *size_row = nullptr;
    size_t token_index = 0;
    bool ok = true, matches = false;
    *out = nullptr;
    arena_free(&reader->text_arena);
    /* With neither offsets nor sizes, the token counts that ranking depends on are unknown. */
    if (!reader->index.is_fts5 || (!reader->index.has_offsets && !reader->index.has_docsize))
        return true;
    if (!number_map_get(&reader->collected, FTS_MAP_KEY(rowid))) {
        fts_reader_request_text(reader, rowid);
        ok = fts_scan_tokens(reader, err);
    }
    ok = ok && (reader->index.has_offsets ||
                fts_select_row(&size_row, reader, reader->select_size, rowid, err));
    Value sizes = size_row && size_row->type == SQLITE_BLOB ? *size_row : (Value){};
    Value *text = allocate_null_text(reader);
    for (size_t i = 0; ok && i < reader->index.column_count; i++)
        ok = reconstruct_column(&text[i], reader, rowid, i, &sizes, &token_index, err);
    ok = ok && fts_text_matches(&matches, reader, rowid, text, err);
    *out = matches ? text : nullptr;
    return ok;
}
