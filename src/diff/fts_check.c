#include "diff/fts_check.h"

#include "db/connection.h"
#include "db/table_schema.h"
#include "diff/fts_reader.h"
#include "diff/table_info.h"
#include "sql/lexer.h"

#include <stdlib.h>
#include <string.h>

bool fts_source_reads(const Schema *schema, const char *source, const char *name)
{
    StringVector pending = {};
    bool *is_visited = memory_allocate(schema->count + 1);
    bool is_found = sqlite3_stricmp(source, name) == 0;
    const SchemaObject *root = schema_find(schema, OBJECT_VIEW, source);
    if (root)
        LIST_PUSH(pending, root->sql);
    while (!is_found && pending.count) {
        const char *sql = pending.items[--pending.count];
        is_found = lexer_has_name(sql, name);
        for (size_t i = 0; i < schema->count; i++) {
            const SchemaObject *view = &schema->objects[i];
            if (view->type == OBJECT_VIEW && !is_visited[i] && lexer_has_name(sql, view->name)) {
                is_visited[i] = true;
                LIST_PUSH(pending, view->sql);
            }
        }
    }
    free(is_visited);
    free(pending.items);
    return is_found;
}

bool fts_check_readable(sqlite3 *db, const char *index, Error *err)
{
    int64_t unused;
    return connection_query_integer(&unused, db, err, "SELECT * FROM main.\"%w\" WHERE rowid = 0",
                                    index);
}

/* Returns false if every column that `index` reads from table `name` has an unchanged position. If
 * the source is a view, all columns of the table are checked. */
static bool may_move_columns(Diff *diff, const FtsIndex *index, const char *name)
{
    TableInfo before, after;
    Error ignored;
    if (!table_info_load(&before, &diff->arena, diff->before, name, &ignored) ||
        !table_info_load(&after, &diff->arena, diff->after, name, &ignored))
        return true;
    for (size_t i = 0; i < before.column_count; i++) {
        const char *column = before.columns[i].name;
        bool is_read = sqlite3_stricmp(name, index->content) != 0 || !index->declares_columns ||
                       sqlite3_stricmp(column, index->content_rowid) == 0 ||
                       lexer_has_name(index->token_arguments, column);
        if (is_read && table_info_find_column(&after, column) != (int)i)
            return true;
    }
    return false;
}

/* Returns true if DDL, which fires no trigger, may have changed the rows that `index` reads. */
static bool may_replace_content(Diff *diff, const FtsIndex *index, const char *source)
{
    for (size_t i = 0; i < diff->after_schema.count; i++) {
        const SchemaObject *object = &diff->after_schema.objects[i];
        const SchemaObject *previous =
            schema_find(&diff->before_schema, object->type, object->name);
        bool is_replaced = touched_get_flags(diff->touched, object->name) &
                           (TOUCH_DROPPED | TOUCH_RENAMED | TOUCH_DROPPED_COLUMN);
        if ((object->type != OBJECT_TABLE && object->type != OBJECT_VIEW) ||
            (previous && !is_replaced && strcmp(previous->sql, object->sql) == 0) ||
            !fts_source_reads(&diff->after_schema, source, object->name))
            continue;
        /* ALTER TABLE RENAME updates the triggers of a contentless index. */
        if (index->content ? is_replaced || !previous || object->type == OBJECT_VIEW ||
                                 may_move_columns(diff, index, object->name)
                           : touched_get_flags(diff->touched, object->name) & TOUCH_DROPPED)
            return true;
    }
    return false;
}

/* A document that a trigger transforms never matches its row, so it is stale only if the row
 * changed and the document did not. `before` is null for a new index. */
static bool is_newly_stale(bool *out, FtsReader *before, FtsReader *after, int64_t rowid,
                           Error *err)
{
    uint64_t old_row, new_row, old_document, new_document;
    bool matches, matched_before;
    *out = false;
    if (!fts_reader_hash_source(&old_row, before, rowid, err) ||
        !fts_reader_hash_source(&new_row, after, rowid, err))
        return false;
    if (old_row == new_row && new_row)
        return true;
    if (!new_row) {
        bool ok = fts_reader_hash_size(&old_document, before, rowid, err);
        *out = old_row || (old_document == FTS_ABSENT && fts_reader_get_index(after)->content);
        return ok;
    }
    if (!fts_reader_matches_source(&matches, after, rowid, err))
        return false;
    if (matches || !before)
        return true;
    if (!fts_reader_matches_source(&matched_before, before, rowid, err) ||
        !fts_reader_get_fingerprint(&old_document, before, rowid, err) ||
        !fts_reader_get_fingerprint(&new_document, after, rowid, err))
        return false;
    *out = matched_before || old_document == new_document;
    return true;
}

/* An FTS4 index without a docsize table cannot list its documents, so its content rows are listed
 * instead. */
static bool list_content_rows(RowidList *out, sqlite3 *db, const char *index, Error *err)
{
    sqlite3_stmt *rows;
    bool ok = connection_prepare(&rows, db, err, "SELECT rowid FROM main.\"%w\"", index);
    while (ok && connection_next_row(rows, &ok, err))
        LIST_PUSH(*out, sqlite3_column_int64(rows, 0));
    sqlite3_finalize(rows);
    return ok;
}

static bool reject_stale_document(const FtsIndex *index, const char *source, int64_t rowid,
                                  Error *err)
{
    error_set(err, ERR_SQL_BLOCKED, "",
              "the script leaves the full-text index %s pointing at the wrong rows: document %lld "
              "no longer matches the row of %s with that %s",
              index->name, (long long)rowid, source, index->content_rowid);
    return error_set_hint(
        err,
        "Nothing was changed. Copy %s and the indexed columns unchanged, as in "
        "INSERT INTO new(%s, ...) SELECT %s, ...; or refill %s at the end of the "
        "script%s.",
        index->content_rowid, index->content_rowid, index->content_rowid, index->name,
        index->content ? ", with its 'rebuild' command if every row belongs in it" : "");
}

static bool check_documents(Diff *diff, const FtsIndex *index, const char *source, ObjectPair pair,
                            Error *err)
{
    FtsReader *before = nullptr, *after = nullptr;
    RowidList rowids = {};
    bool is_listable = index->is_fts5 || index->has_docsize, is_stale = false;
    bool ok = fts_reader_open(&before, diff->before, &diff->before_schema, pair.before, err) &&
              fts_reader_open(&after, diff->after, &diff->after_schema, pair.after, err) &&
              fts_reader_list_documents(&rowids, after, nullptr, err);
    if (ok && !is_listable && before && index->content &&
        !touched_find(diff->touched, arena_format(&diff->arena, "%s_segdir", index->name)))
        ok = list_content_rows(&rowids, diff->before, pair.before->name, err);
    for (size_t i = 0; ok && i < rowids.count; i++)
        ok = is_newly_stale(&is_stale, before, after, rowids.items[i], err) &&
             (!is_stale || reject_stale_document(index, source, rowids.items[i], err));
    free(rowids.items);
    fts_reader_close(before);
    fts_reader_close(after);
    return ok;
}

static bool reject_unreadable_content(const FtsIndex *index, Error *err)
{
    error_set(err, ERR_SQL_BLOCKED, "",
              "the script leaves the full-text index %s unable to read its content table %s: %s",
              index->name, index->content, err->message);
    return error_set_hint(err,
                          "Nothing was changed. In the same script, drop %s and the triggers that "
                          "write it. If it is still needed, create it again with the new names, "
                          "and fill it with its 'rebuild' command.",
                          index->name);
}

static bool check_index(Diff *diff, const FtsIndex *index, const SchemaObject *table, Error *err)
{
    ObjectPair pair = {schema_find(&diff->before_schema, OBJECT_TABLE, table->name), table};
    Error ignored;
    for (size_t i = 0; i < diff->definitions.count; i++)
        if (diff->definitions.items[i].after == table)
            pair = diff->definitions.items[i];
    bool is_new = !pair.before || touched_get_flags(diff->touched, table->name) & TOUCH_DROPPED;
    if (is_new)
        pair.before = nullptr;
    const char *source = fts_index_find_source(index, &diff->after_schema);
    if (!source)
        return true;
    bool was_readable = !is_new && (!index->content ||
                                    fts_check_readable(diff->before, pair.before->name, &ignored));
    if (index->content && !fts_check_readable(diff->after, table->name, err))
        return err->code == ERR_QUERY_ERROR &&
               (!was_readable || reject_unreadable_content(index, err));
    if (is_new ? !(touched_get_flags(diff->touched, source) & (TOUCH_DROPPED | TOUCH_RENAMED))
               : !was_readable || !may_replace_content(diff, index, source))
        return true;
    return check_documents(diff, index, source, pair, err);
}

bool fts_check_content(Diff *diff, Error *err)
{
    const Schema *schema = &diff->after_schema;
    bool has_ddl = diff->touched->has_schema_change || diff->touched->is_unbounded;
    for (size_t i = 0; has_ddl && i < schema->virtual_table_count; i++) {
        FtsIndex index;
        if (fts_index_parse(&index, &diff->arena, schema->virtual_tables[i]) &&
            !check_index(diff, &index, schema->virtual_tables[i], err))
            return false;
    }
    return true;
}

/* Returns true if `sql` contains "new.`column`". */
static bool reads_new_column(const char *sql, const char *column)
{
    Lexer lexer = lexer_init(sql, strlen(sql));
    for (Token token; (token = lexer_next(&lexer)).kind != TOKEN_END;)
        if (token_is_identifier(token, "new") && lexer_accept_symbol(&lexer, '.') &&
            token_is_identifier(lexer_next(&lexer), column))
            return true;
    return false;
}

static bool refers_to_rowid(const Schema *schema, const FtsIndex *index, const char *source)
{
    static const char *const aliases[] = {"rowid", "_rowid_", "oid"};
    bool is_view = schema_find(schema, OBJECT_VIEW, source);
    for (size_t i = 0; i < COUNT_OF(aliases); i++) {
        if (is_view ? fts_source_reads(schema, source, aliases[i])
                    : index->content && sqlite3_stricmp(index->content_rowid, aliases[i]) == 0)
            return true;
        for (size_t j = 0; !index->content && j < schema->count; j++) {
            const SchemaObject *trigger = &schema->objects[j];
            if (trigger->type == OBJECT_TRIGGER && lexer_has_name(trigger->sql, index->name) &&
                reads_new_column(trigger->sql, aliases[i]))
                return true;
        }
    }
    return false;
}

/* VACUUM numbers the rows from 1 if the table has neither an INTEGER PRIMARY KEY nor any index: see
 * xferOptimization() in SQLite. */
static bool check_rowids_preserved(sqlite3 *db, Arena *arena, const FtsIndex *index,
                                   const char *table, Error *err)
{
    TableInfo table_info;
    TableSchema schema;
    int64_t is_renumbered = 0, document_count;
    bool ok = table_schema_load_parts(&schema, arena, db, table, TABLE_PART_INDEXES, err);
    bool has_index = schema.indexes.count > 0;
    table_schema_free(&schema);
    if (!ok || !fts_index_count_documents(&document_count, index, db, err) ||
        !table_info_load(&table_info, arena, db, table, err) ||
        (document_count && !has_index && table_info.rowid && !table_info.rowid_is_key &&
         !connection_query_integer(&is_renumbered, db, err,
                                   "SELECT min(%s) <> 1 OR max(%s) <> count(*) FROM main.\"%w\"",
                                   table_info.rowid, table_info.rowid, table)))
        return false;
    if (!is_renumbered)
        return true;
    error_set(err, ERR_SQL_BLOCKED, "",
              "VACUUM would renumber the rowids of %s, and leave the full-text index %s pointing "
              "at the wrong rows",
              table, index->name);
    return error_set_hint(err,
                          "Nothing was changed. VACUUM keeps the rowids of a table that has an "
                          "index or an INTEGER PRIMARY KEY: first create any index on %s.",
                          table);
}

bool fts_check_vacuum(sqlite3 *db, Error *err)
{
    Arena arena = {};
    Schema schema;
    bool ok = schema_load(&schema, &arena, db, err);
    for (size_t i = 0; ok && i < schema.virtual_table_count; i++) {
        FtsIndex index;
        const char *source = fts_index_parse(&index, &arena, schema.virtual_tables[i])
                                 ? fts_index_find_source(&index, &schema)
                                 : nullptr;
        if (!source || !refers_to_rowid(&schema, &index, source))
            continue;
        for (size_t j = 0; ok && j < schema.count; j++) {
            const SchemaObject *table = &schema.objects[j];
            if (table->type == OBJECT_TABLE && !table->module &&
                fts_source_reads(&schema, source, table->name))
                ok = check_rowids_preserved(db, &arena, &index, table->name, err);
        }
    }
    arena_free(&arena);
    return ok;
}
