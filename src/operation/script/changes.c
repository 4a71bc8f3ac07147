#include "changes.h"

#include "sql/lexer.h"

/* Parses ALTER TABLE [schema.]table, followed by RENAME [COLUMN] [column] TO name or by
 * DROP [COLUMN] column. *schema is null if the statement has none. */
static Rename parse_rename(const char **schema, Arena *arena, const Statement *statement)
{
    Lexer lexer = lexer_init(statement->sql, statement->length);
    lexer_accept(&lexer, "ALTER");
    lexer_accept(&lexer, "TABLE");
    Rename rename = {.table = token_get_name(arena, lexer_next(&lexer))};
    *schema = nullptr;
    if (lexer_accept_symbol(&lexer, '.')) {
        *schema = rename.table;
        rename.table = token_get_name(arena, lexer_next(&lexer));
    }
    if (lexer_accept(&lexer, "DROP")) {
        lexer_accept(&lexer, "COLUMN");
        rename.column = token_get_name(arena, lexer_next(&lexer));
        return rename;
    }
    lexer_accept(&lexer, "RENAME");
    if (!lexer_accept(&lexer, "TO")) {
        lexer_accept(&lexer, "COLUMN");
        rename.column = token_get_name(arena, lexer_next(&lexer));
        if (!rename.column || !lexer_accept(&lexer, "TO"))
            return (Rename){};
    }
    rename.new_name = token_get_name(arena, lexer_next(&lexer));
    return rename;
}

static bool is_temporary_table(sqlite3 *db, const char *schema, const char *table)
{
    return schema ? sqlite3_stricmp(schema, "main") != 0
                  : sqlite3_table_column_metadata(db, "temp", table, nullptr, nullptr, nullptr,
                                                  nullptr, nullptr, nullptr) == SQLITE_OK;
}

/* Ignores a statement that parse_rename() cannot parse, which SQLite will reject. */
static void record_rename(TouchedKeys *touched, sqlite3 *db, const Statement *statement)
{
    Arena arena = {};
    const char *schema;
    Rename rename = parse_rename(&schema, &arena, statement);
    if (rename.table && (rename.column || rename.new_name) &&
        !is_temporary_table(db, schema, rename.table))
        touched_record_rename(touched, rename);
    arena_free(&arena);
}

void script_changes_record(TouchedKeys *touched, sqlite3 *db, const Statement *statement)
{
    StatementKind kind = statement->kind;
    touched->has_schema_change |= statement_kind_is_ddl(kind) || kind == STATEMENT_ANALYZE ||
                                  statement->pragma_setting == PRAGMA_SETTING_USER_VERSION;
    if (kind == STATEMENT_RENAME_TABLE || kind == STATEMENT_RENAME_COLUMN ||
        kind == STATEMENT_DROP_COLUMN)
        record_rename(touched, db, statement);
    if (kind == STATEMENT_ANALYZE) {
        touched_set_flags(touched, "sqlite_stat1", TOUCH_ALL_ROWS);
        touched_set_flags(touched, "sqlite_stat4", TOUCH_ALL_ROWS);
    }
    if (kind != STATEMENT_DROP_TABLE && kind != STATEMENT_DROP_COLUMN)
        return;
    if (statement->target)
        touched_set_flags(touched, statement->target,
                          kind == STATEMENT_DROP_TABLE ? TOUCH_DROPPED
                                                       : TOUCH_ALL_ROWS | TOUCH_DROPPED_COLUMN);
    else
        touched->is_unbounded = true;
}

/* FTS3 creates its stat table on first use, with no DDL statement in the script. */
void script_changes_finish(TouchedKeys *touched)
{
    for (size_t i = 0; i < touched->tables.count; i++)
        touched->has_schema_change |=
            sqlite3_strglob("*_stat", touched->tables.items[i]->name) == 0 &&
            touched->tables.items[i]->flags & TOUCH_ALL_ROWS;
}
