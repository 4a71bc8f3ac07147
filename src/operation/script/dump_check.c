#include "dump_check.h"

#include "db/connection.h"
#include "db/extension.h"
#include "db/shadow.h"
#include "diff/fts_check.h"
#include "diff/fts_reader.h"
#include "diff/table_info.h"
#include "sql/lexer.h"

#include <stdlib.h>
#include <string.h>

static bool report_invalid_dump(const char *reason, Error *err)
{
    return error_set(err, ERR_QUERY_ERROR,
                     "Nothing was changed. Use an unedited dump that includes every shadow table, "
                     "of a database that passes PRAGMA integrity_check. An index with content= may "
                     "need `.dump --preserve-rowids`.",
                     "the dump is not valid: %s", reason);
}

/* Reports the last error on `db` as an invalid dump. Leaves `err` unchanged for a timeout, an I/O
 * error or a limit. Returns false. */
static bool report_sqlite_failure(sqlite3 *db, Error *err)
{
    int code = sqlite3_errcode(db) & 0xff;

    return (code == SQLITE_ERROR || code == SQLITE_CORRUPT) &&
           report_invalid_dump(sqlite3_errmsg(db), err);
}

bool dump_check_schema(sqlite3 *db, Error *err)
{
    return connection_exec(db, err, "SELECT 1 FROM main.sqlite_schema LIMIT 1") ||
           report_sqlite_failure(db, err);
}

static bool has_module(const SchemaObject *table, const char *module)
{
    return sqlite3_stricmp(table->module, module) == 0;
}

/* FTS4's integrity check passes without some tables that every write needs. Sets *has_own_content
 * to false for a table with the content= option. */
static bool check_fts4_shadow_tables(bool *has_own_content, const Schema *schema,
                                     const SchemaObject *table, Error *err)
{
    static const char *const suffixes[] = {"content", "docsize", "segdir", "segments", "stat"};
    Arena arena = {};
    bool ok = true;

    for (size_t i = 0; ok && i < COUNT_OF(suffixes); i++) {
        const char *name = arena_format(&arena, "%s_%s", table->name, suffixes[i]);
        bool is_used = shadow_find_owner(schema, name) == table;

        if (strcmp(suffixes[i], "content") == 0)
            *has_own_content = is_used;
        if (is_used && !schema_find(schema, OBJECT_TABLE, name))
            ok = report_invalid_dump(arena_format(&arena, "no such table: %s", name), err);
    }
    arena_free(&arena);
    return ok;
}

/* integrity_check skips a table whose module is missing, and does not name a missing FTS5
 * tokenizer. A query reports both. */
static bool connect_table(sqlite3 *db, const SchemaObject *table, Error *err)
{
    return connection_exec(db, err,
                           has_module(table, "fts5") ? "SELECT 1 FROM main.\"%w\"('\"\"') LIMIT 1"
                                                     : "SELECT 1 FROM main.\"%w\" LIMIT 0",
                           table->name);
}

static bool is_missing_extension(const char *message)
{
    return strstr(message, "no such module") || strstr(message, "no such tokenizer") ||
           strstr(message, "unknown tokenizer");
}

/* The arguments of an existing table are trusted if its module is loaded later. */
static bool check_missing_module_arguments(const SchemaObject *table, Error *err)
{
    return shadow_is_module_known(table->module) ||
           !extension_can_name_path(table->module_arguments) ||
           error_set(err, ERR_SQL_BLOCKED,
                     "Remove the table from the dump, and have the application create it.",
                     "the arguments of the missing module %s could name a file", table->module);
}

static bool warn_unchecked(Warnings *warnings, const char *name, const char *reason)
{
    warnings_add(warnings, "The virtual table '%s' was loaded without an integrity check (%s).",
                 name, reason);
    return true;
}

/* FTS4 compares its index with the content, and reports "unable to validate" for a valid table
 * that is contentless or whose content table is not in the dump. */
static bool run_integrity_check(sqlite3 *db, const char *name, bool has_own_content,
                                Warnings *warnings, Error *err)
{
    sqlite3_stmt *results = nullptr;
    bool ok = connection_prepare(&results, db, err, "PRAGMA main.integrity_check(%Q)", name);

    if (ok && connection_next_row(results, &ok, err)) {
        const char *result = connection_get_text(results, 0);

        if (!has_own_content && sqlite3_strglob("unable to validate *", result) == 0)
            warn_unchecked(warnings, name, "its content cannot be read");
        else if (strcmp(result, "ok") != 0)
            ok = report_invalid_dump(result, err);
    } else if (!ok) {
        report_sqlite_failure(db, err);
    }
    sqlite3_finalize(results);
    return ok;
}

/* True if a statement on `table` has the token `name` before any VALUES, or anywhere if
 * `includes_values`. */
static bool has_statement_with_name(const Script *script, const char *table, const char *name,
                                    bool includes_values)
{
    Arena arena = {};
    bool is_found = false;

    for (size_t i = 0; !is_found && i < script->count; i++) {
        const Statement *statement = &script->statements[i];
        Lexer lexer = lexer_init(statement->sql, statement->length);

        if (statement->kind != STATEMENT_INSERT || statement->dump_role != DUMP_ROLE_NONE ||
            !statement->target || sqlite3_stricmp(statement->target, table) != 0)
            continue;
        for (Token token; !is_found && (token = lexer_next(&lexer)).kind != TOKEN_END &&
                          (includes_values || !token_is_keyword(token, "VALUES"));) {
            const char *token_string = token_get_name(&arena, token);

            is_found = token_string && sqlite3_stricmp(token_string, name) == 0;
        }
    }
    arena_free(&arena);
    return is_found;
}

/* Sets *out to a table whose rowids `index` can refer to and the dump omits, or to null. */
static bool find_renumbered_table(const char **out, Arena *arena, sqlite3 *db, const Schema *schema,
                                  const Script *script, const FtsIndex *index, Error *err)
{
    const char *source = fts_index_find_source(index, schema);
    bool is_view = source && schema_find(schema, OBJECT_VIEW, source);

    *out = nullptr;
    for (size_t i = 0; source && !*out && i < schema->count; i++) {
        const SchemaObject *table = &schema->objects[i];
        TableInfo table_info;

        if (table->type != OBJECT_TABLE || !fts_source_reads(schema, source, table->name))
            continue;
        if (!table_info_load(&table_info, arena, db, table->name, err))
            return false;
        if (table_info.rowid && !table_info.rowid_is_key &&
            (is_view ? fts_source_reads(schema, source, table_info.rowid)
                     : table_info_find_column(&table_info, index->content_rowid) == NO_COLUMN) &&
            !has_statement_with_name(script, table->name, table_info.rowid, false))
            *out = table->name;
    }
    return true;
}

static bool reject_renumbered(const char *table, int64_t rowid, Error *err)
{
    return error_set(err, ERR_SQL_BLOCKED,
                     "Nothing was changed. Dump again with `.dump --preserve-rowids`. Or, if every "
                     "row belongs in an index with content=, end the script with its 'rebuild' "
                     "command.",
                     "the dump omits the rowids of '%s', and document %lld of the full-text index "
                     "does not match the row that now has its rowid",
                     table, (long long)rowid);
}

/* A plain dump numbers the rows of a table without an INTEGER PRIMARY KEY from 1, while the index
 * keeps the old rowids. FTS5's integrity check does not read external content. */
static bool check_document_rowids(sqlite3 *db, const Schema *schema, const Script *script,
                                  const SchemaObject *table, Error *err)
{
    Arena arena = {};
    FtsIndex index;
    FtsReader *reader = nullptr;
    RowidList rowids = {};
    const char *renumbered = nullptr;
    bool ok = !fts_index_parse(&index, &arena, table) ||
              (index.content && !fts_check_readable(db, table->name, &(Error){})) ||
              has_statement_with_name(script, table->name, "rebuild", true) ||
              find_renumbered_table(&renumbered, &arena, db, schema, script, &index, err);

    if (ok && renumbered)
        ok = fts_reader_open(&reader, db, schema, table, err) &&
             fts_reader_list_documents(&rowids, reader, nullptr, err);
    for (size_t i = 0; ok && i < rowids.count; i++) {
        bool matches;

        ok = fts_reader_matches_source(&matches, reader, rowids.items[i], err) &&
             (matches || reject_renumbered(renumbered, rowids.items[i], err));
    }
    free(rowids.items);
    fts_reader_close(reader);
    arena_free(&arena);
    return ok;
}

bool dump_check_virtual_table(sqlite3 *db, const Schema *schema, const Script *script,
                              const char *name, Warnings *warnings, Error *err)
{
    const SchemaObject *table = schema_find(schema, OBJECT_TABLE, name);
    bool has_own_content = true;

    if (!extension_check_new_table(table, err) ||
        (has_module(table, "fts4") &&
         !check_fts4_shadow_tables(&has_own_content, schema, table, err)))
        return false;
    if (connect_table(db, table, err))
        return run_integrity_check(db, name, has_own_content, warnings, err) &&
               check_document_rowids(db, schema, script, table, err);
    if (!is_missing_extension(sqlite3_errmsg(db)))
        return report_sqlite_failure(db, err);
    return check_missing_module_arguments(table, err) &&
           warn_unchecked(warnings, name, sqlite3_errmsg(db));
}
