#include "duplicates.h"

#include "db/connection.h"
#include "sql/lexer.h"

#include <string.h>

/* Appends the indexed expressions of `sql` to `expressions`, without ASC and DESC. Returns the
 * remainder of `sql`, which is empty or a WHERE clause. */
static const char *parse_index_expressions(Buffer *expressions, const char *sql)
{
    Lexer lexer = lexer_init(sql, strlen(sql));
    int depth = 0;
    for (Token token; (token = lexer_next(&lexer)).kind != TOKEN_END;) {
        depth -= token_is_symbol(token, ')');
        if (depth == 0 && token_is_symbol(token, ')'))
            break;
        if (depth > 0 && !token_is_keyword(token, "ASC") && !token_is_keyword(token, "DESC"))
            buffer_format(expressions, token.kind == TOKEN_SYMBOL ? "%.*s" : " %.*s ",
                          (int)token.length, token.text);
        depth += token_is_symbol(token, '(');
    }
    return lexer.position;
}

/* Selects the rows in index order, each followed by its rank among equal rows. A key that contains
 * NULL does not equal itself and gets rank 1, because a UNIQUE index treats NULLs as distinct. */
static bool prepare_ranked_rows(sqlite3_stmt **out, const RowLayout *layout, const char *index_sql,
                                Error *err)
{
    Buffer columns = {}, expressions = {};
    cursor_write_columns(&columns, layout->table_info);
    const char *filter = parse_index_expressions(&expressions, index_sql),
               *key = buffer_get_string(&expressions);
    bool ok = connection_prepare(
        out, layout->db, err,
        "SELECT %s, iif((%s) = (%s), row_number() OVER (PARTITION BY %s), 1)"
        " FROM main.\"%w\" NOT INDEXED %s",
        buffer_get_string(&columns), key, key, key, layout->table_info->table, filter);
    buffer_free(&columns);
    buffer_free(&expressions);
    return ok;
}

void duplicates_report(Merger *merger, const SchemaObject *index, const char *reason)
{
    Arena *arena = &merger->arena, first_row_arena = {};
    TableInfo table_info;
    Error ignored;
    sqlite3_stmt *rows = nullptr;
    if (!table_info_load(&table_info, arena, merger->db, index->table, &ignored))
        return;
    RowLayout layout = row_layout_create(arena, merger->db, &table_info);
    Row row = {.cells = arena_allocate(arena, (table_info.column_count + 1) * sizeof(Value))};
    Row first_row = {.cells = arena_allocate(arena, (table_info.column_count + 1) * sizeof(Value))};

    bool ok = prepare_ranked_rows(&rows, &layout, index->sql, &ignored);
    while (ok && connection_next_row(rows, &ok, &ignored) &&
           cursor_read_row(&row, rows, &layout, &ignored)) {
        if (sqlite3_column_int64(rows, (int)table_info.column_count + 1) > 1) {
            report_add_row_conflict(merger->report,
                                    &(RowConflict){.table = index->table,
                                                   .reason = reason,
                                                   .ours = {&layout, &row},
                                                   .blocker = {&layout, &first_row}});
            continue;
        }
        arena_free(&first_row_arena);
        first_row.rowid = row.rowid;
        for (size_t i = 0; i < table_info.column_count; i++)
            first_row.cells[i] = value_copy(&first_row_arena, &row.cells[i]);
    }
    sqlite3_finalize(rows);
    arena_free(&first_row_arena);
}
