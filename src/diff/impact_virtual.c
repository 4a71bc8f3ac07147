/* Computes the impact of a change to the shadow tables of a virtual table. */
#include "impact_virtual.h"

#include "db/connection.h"
#include "diff/fts_index.h"
#include "sql/lexer.h"

#include <string.h>

/* How a script writes to a virtual table directly, excluding triggers. In order of increasing risk.
 */
typedef enum { DIRECT_INSERT, DIRECT_COMMAND, DIRECT_REMOVAL } DirectWriteKind;

static bool is_token_named(Arena *arena, Token token, const char *name)
{
    return sqlite3_stricmp(token_get_name(arena, token), name) == 0;
}

/* `lexer` is positioned after "INTO `table`". An FTS command is a value for the column named
 * `table`. */
static DirectWriteKind classify_insert(Arena *arena, Lexer lexer, const char *table)
{
    bool has_command = false;
    Token token = {};
    if (lexer_accept(&lexer, "AS"))
        lexer_next(&lexer);
    if (lexer_accept_symbol(&lexer, '('))
        while ((token = lexer_next(&lexer)).kind != TOKEN_END && !token_is_symbol(token, ')'))
            has_command |= is_token_named(arena, token, table);
    if (!has_command)
        return DIRECT_INSERT;
    if (!lexer_accept(&lexer, "VALUES") || !lexer_accept_symbol(&lexer, '(') ||
        (token = lexer_next(&lexer)).kind != TOKEN_STRING ||
        is_token_named(arena, token, "delete") || is_token_named(arena, token, "delete-all"))
        return DIRECT_REMOVAL;
    if (lexer_accept_symbol(&lexer, ','))
        lexer_next(&lexer);
    bool is_one_literal = lexer_accept_symbol(&lexer, ')') && !lexer_accept_symbol(&lexer, ',') &&
                          !lexer_accept(&lexer, "UNION");
    return is_one_literal ? DIRECT_COMMAND : DIRECT_REMOVAL;
}

static DirectWriteKind classify_direct_writes(const VirtualChange *change)
{
    if (!change->sql || touched_get_flags(change->diff->touched, diff_get_name(change->pair)))
        return DIRECT_REMOVAL;
    Arena arena = {};
    Lexer lexer = lexer_init(change->sql, strlen(change->sql));
    DirectWriteKind kind = DIRECT_INSERT;
    for (Token token; (token = lexer_next(&lexer)).kind != TOKEN_END;) {
        Lexer lookahead = lexer;
        bool is_insert = token_is_keyword(token, "INTO"),
             is_update = token_is_keyword(token, "UPDATE");
        if (!is_insert && !is_update &&
            !(token_is_keyword(token, "DELETE") && lexer_accept(&lookahead, "FROM")))
            continue;
        if (is_update && lexer_accept(&lookahead, "OR"))
            lexer_next(&lookahead);
        const char *table = diff_get_name(change->pair);
        if (sqlite3_stricmp(lexer_read_object_name(&lookahead, &arena), table) != 0)
            continue;
        DirectWriteKind statement_kind =
            is_insert ? classify_insert(&arena, lookahead, table) : DIRECT_REMOVAL;
        kind = MAX_OF(kind, statement_kind);
    }
    arena_free(&arena);
    return kind;
}

/* Returns the row counts of table `source`, or the totals if it is a view. Returns null if it is
 * unchanged. */
static const int64_t *find_source_counts(const VirtualChange *change, const char *source)
{
    const Impact *impact = change->impact;
    if (schema_find(&change->diff->after_schema, OBJECT_VIEW, source))
        return impact->tables.count ? impact->totals : nullptr;
    for (size_t i = 0; i < impact->tables.count; i++)
        if (sqlite3_stricmp(impact->tables.items[i].table, source) == 0)
            return impact->tables.items[i].counts;
    return nullptr;
}

static bool count_documents(int64_t *out, FtsIndex index, sqlite3 *db, const SchemaObject *table,
                            Error *err)
{
    *out = 0;
    index.name = table ? table->name : nullptr;
    return !table || fts_index_count_documents(out, &index, db, err);
}

/* Without a docsize table, identifying documents needs a full index scan. The difference between
 * the document totals is used instead if it already shows a removal, or if only triggers can have
 * removed documents. */
static bool measure_index(VirtualChange *change, const FtsIndex *index, TableDiff *layout,
                          RowVisitor *visit, void *context, Error *err)
{
    Diff *diff = change->diff;
    int64_t *counts = change->table->counts, old_count, new_count;
    const char *source = fts_index_find_source(index, &diff->after_schema);
    const int64_t *source_counts = source ? find_source_counts(change, source) : nullptr;
    bool is_indirect =
        change->sql ? classify_direct_writes(change) != DIRECT_REMOVAL : source_counts != nullptr;
    if (!count_documents(&old_count, *index, diff->before, change->pair.before, err) ||
        !count_documents(&new_count, *index, diff->after, change->pair.after, err))
        return false;

    bool is_count_sufficient = is_indirect || new_count < old_count || old_count == 0;
    if (index->has_docsize || (index->is_fts5 && !is_count_sufficient)) {
        if (!virtual_diff_keys(diff, change->pair, visit, context, err))
            return false;
    } else {
        counts[ROW_ADDED] = MAX_OF(new_count - old_count, 0);
        counts[ROW_REMOVED] = MAX_OF(old_count - new_count, 0);
        change->table->may_remove_rows = !is_count_sufficient;
    }
    layout->retained_rows = old_count - counts[ROW_REMOVED];

    int64_t explained_removals = !is_indirect                    ? 0
                                 : change->sql && index->content ? INT64_MAX
                                 : source_counts
                                     ? source_counts[ROW_REMOVED] + source_counts[ROW_CHANGED]
                                     : 0;
    change->is_derived = (index->content || (is_indirect && source_counts)) &&
                         counts[ROW_REMOVED] <= explained_removals;
    return true;
}

static bool measure_vectors(VirtualChange *change, TableDiff *layout, RowVisitor *visit,
                            void *context, Error *err)
{
    const int64_t *counts = change->table->counts;
    const SchemaObject *keys = virtual_find_shadow(change->diff, change->pair, "rowids").before;
    bool ok =
        virtual_diff_keys(change->diff, change->pair, visit, context, err) &&
        (!keys || connection_query_integer(
                      &layout->retained_rows, change->diff->before, err,
                      "SELECT count(*) FROM (SELECT 1 FROM main.\"%w\" LIMIT %lld)", keys->name,
                      2 * (long long)(counts[ROW_REMOVED] + counts[ROW_CHANGED])));
    layout->retained_rows -= counts[ROW_REMOVED];
    return ok;
}

bool virtual_measure_change(VirtualChange *change, TableDiff *layout, RowVisitor *visit,
                            void *context, Error *err)
{
    Diff *diff = change->diff;
    ObjectPair pair = change->pair;
    TableImpact *table = change->table;
    FtsIndex index;
    bool differs, ok = virtual_compare_storage(&differs, diff, pair, false, err);
    if (!ok || !differs)
        return ok;

    bool is_index = fts_index_parse(&index, &diff->arena, diff_get_object(pair));
    if (virtual_has_key_reader(pair)) {
        ok = is_index ? measure_index(change, &index, layout, visit, context, err)
                      : measure_vectors(change, layout, visit, context, err);
        change->is_unreadable = !ok && err->code == ERR_QUERY_ERROR;
    } else if (pair.after && table_get_row_storage(&diff->after_schema, pair.after) == ROWS_NONE) {
        change->is_unreadable = true;
    }
    if (change->is_unreadable)
        ok = classify_direct_writes(change) == DIRECT_INSERT ||
             virtual_compare_storage(&table->may_remove_rows, diff, pair, true, err);
    /* The schema entry already shows a table that was created or dropped. */
    table->is_storage_changed =
        table->may_remove_rows ||
        (pair.before && pair.after &&
         table->counts[ROW_ADDED] + table->counts[ROW_REMOVED] + table->counts[ROW_CHANGED] == 0);
    return ok;
}
