/* Plans a request such as "insert 20 sample customers" as one INSERT of generated rows.
 *
 * Foreign key values come from a SELECT that pairs the generated rows with parent keys. If a
 * combination of foreign keys must be unique, the SELECT excludes the combinations in use. */
#include "parser.h"
#include "sample_values.h"

#include <stdlib.h>
#include <string.h>

constexpr int MAX_SAMPLE_ROWS = 1000;
constexpr size_t MAX_SERIAL_ATTEMPTS = 8;

typedef struct {
    ParseState *state;
    const ModelTable *table;
    size_t count;
    const char *column_list;            /* The columns of the INSERT. */
    const char *select_list;            /* The expression for each of them. */
    const ModelColumn **sample_columns; /* The columns that receive generated values. */
    size_t sample_column_count;
    /* SQL fragments for the `key_count` foreign keys that are in a unique key. */
    const char *key_aliases, *parent_subqueries, *used_key_predicate;
    size_t key_count;
} InsertBuilder;

/* Returns true if `column` is in a composite unique key that a generated value already makes
 * unique. */
static bool shares_key_with_sample_column(const ModelColumn *column)
{
    const ModelTable *table = column->table;
    for (size_t i = 0; i < table->column_count && !column->is_unique; i++) {
        const ModelColumn *other = &table->columns[i];
        if (!other->foreign_key && !other->is_unique &&
            other->in_primary_key == column->in_primary_key && other->in_unique_key)
            return true;
    }
    return false;
}

static bool count_rows(size_t *out, ParseState *state, const char *from_clause)
{
    ResultCells cells;
    if (!parser_run_query(&cells, state,
                          arena_format(state->arena, "SELECT count(*) FROM %s", from_clause)))
        return false;
    *out = strtoul(cells.cells[0], nullptr, 10);
    return true;
}

static const char *add_unique_foreign_key(InsertBuilder *insert, const ModelColumn *column)
{
    Arena *arena = insert->state->arena;
    const ModelColumn *parent_column = column->foreign_key->parent_column;
    const char *name = arena_format(arena, "key%zu", ++insert->key_count);
    const char *parent =
        arena_format(arena, "(SELECT %s AS %s FROM %s WHERE %s IS NOT NULL)", parent_column->sql,
                     name, parent_column->table->sql, parent_column->sql);
    insert->key_aliases = append_item(arena, insert->key_aliases, ", ", name);
    insert->parent_subqueries = append_item(arena, insert->parent_subqueries, ", ", parent);
    insert->used_key_predicate = append_item(arena, insert->used_key_predicate, " AND ",
                                             arena_format(arena, "%s = %s", column->sql, name));
    return name;
}

static const char *build_foreign_key_value(InsertBuilder *insert, const ModelColumn *column)
{
    ParseState *state = insert->state;
    const ModelColumn *parent_column = column->foreign_key->parent_column;
    size_t count = 0;
    const char *rows = parent_column ? arena_format(state->arena, "%s WHERE %s IS NOT NULL",
                                                    parent_column->table->sql, parent_column->sql)
                                     : "";
    if (parent_column && !count_rows(&count, state, rows))
        return nullptr;
    if (count == 0 || parent_column->table == column->table) {
        if (column->is_not_null || column->in_primary_key)
            parser_fail(state, "foreign key %s requires an existing row in table %s", column->name,
                        column->foreign_key->parent_name);
        return "NULL";
    }
    if (column->in_unique_key && !shares_key_with_sample_column(column))
        return add_unique_foreign_key(insert, column);
    return arena_format(state->arena,
                        "(SELECT id FROM (SELECT %s AS id, row_number() OVER () AS place FROM %s "
                        "LIMIT %d) WHERE place = 1 + made.column1 * 7919 %% %zu)",
                        parent_column->sql, rows, MAX_SAMPLE_ROWS,
                        MIN_OF(count, (size_t)MAX_SAMPLE_ROWS));
}

static void add_column(InsertBuilder *insert, const ModelColumn *column)
{
    Arena *arena = insert->state->arena;
    const char *value;
    bool is_rowid = column == insert->table->id_column && strcmp(column->type, "integer") == 0;
    if (column->is_generated ||
        (column->kind == KIND_BLOB && !column->is_not_null && !column->foreign_key))
        return;
    if (column->foreign_key) {
        value = build_foreign_key_value(insert, column);
    } else if (is_rowid || (column->kind == KIND_NUMBER && column->in_unique_key)) {
        value = arena_format(arena, "(SELECT coalesce(max(%s), 0) FROM %s) + made.column1",
                             column->sql, insert->table->sql);
    } else {
        insert->sample_columns[insert->sample_column_count++] = column;
        value = arena_format(arena, "made.column%zu", insert->sample_column_count + 1);
    }
    insert->column_list = append_item(arena, insert->column_list, ", ", column->quoted_name);
    insert->select_list = append_item(arena, insert->select_list, ", ", value ? value : "");
}

/* Returns a VALUES subquery whose first column is the row number. */
static const char *build_values_clause(const InsertBuilder *insert, size_t first_serial)
{
    Arena *arena = insert->state->arena;
    ColumnDomain *domains = arena_allocate(arena, insert->sample_column_count * sizeof *domains);

    Buffer rows = {};
    for (size_t i = 0; i < insert->sample_column_count; i++)
        domains[i] = column_get_domain(arena, insert->sample_columns[i]);
    for (size_t row = 0; row < insert->count; row++) {
        buffer_format(&rows, "%s\n  (%zu", row ? "," : "(VALUES", row + 1);
        for (size_t i = 0; i < insert->sample_column_count; i++)
            buffer_format(&rows, ", %s",
                          generate_sample_value(arena, insert->sample_columns[i], &domains[i],
                                                first_serial + row,
                                                insert->sample_columns[i]->in_unique_key));
        buffer_append_byte(&rows, ')');
    }
    const char *sql = arena_format(arena, "%s) AS made", buffer_get_string(&rows));
    buffer_free(&rows);
    return sql;
}

/* After deletions, serials above `row_count` may be in use. Retries with higher serials until no
 * unique column conflicts. */
static const char *build_unique_values_clause(const InsertBuilder *insert, size_t row_count)
{
    ParseState *state = insert->state;
    const char *conflict_predicate = "";
    for (size_t i = 0; i < insert->sample_column_count; i++)
        if (insert->sample_columns[i]->in_unique_key &&
            column_get_domain(state->arena, insert->sample_columns[i]).allowed_value_count == 0)
            conflict_predicate = append_item(
                state->arena, conflict_predicate, " OR ",
                arena_format(state->arena, "made.column%zu IN (SELECT %s FROM %s)", i + 2,
                             insert->sample_columns[i]->sql, insert->table->sql));
    for (size_t attempt = 0, serial = row_count + 1; attempt < MAX_SERIAL_ATTEMPTS; attempt++) {
        const char *rows = build_values_clause(insert, serial);
        size_t conflict_count = 0;
        if (conflict_predicate[0] &&
            !count_rows(&conflict_count, state,
                        arena_format(state->arena, "%s WHERE %s", rows, conflict_predicate)))
            return nullptr;
        if (conflict_count == 0)
            return rows;
        serial = serial * 2 + insert->count;
    }
    parser_fail(state, "cannot generate unused values for the unique columns of table %s",
                insert->table->name);
    return nullptr;
}

static const char *join_unused_keys(const InsertBuilder *insert, const char *rows)
{
    ParseState *state = insert->state;
    size_t count;
    const char *unused_keys =
        arena_format(state->arena,
                     "(SELECT %s, row_number() OVER () AS place FROM %s WHERE NOT EXISTS (SELECT 1 "
                     "FROM %s WHERE %s) LIMIT %zu)",
                     insert->key_aliases, insert->parent_subqueries, insert->table->sql,
                     insert->used_key_predicate, insert->count);
    if (count_rows(&count, state, unused_keys) && count < insert->count)
        parser_fail(state, "the unique keys of table %s allow only %zu more rows",
                    insert->table->name, count);
    return arena_format(state->arena, "%s JOIN %s ON place = made.column1", rows, unused_keys);
}

static bool plan_insert(Plan *out, ParseState *state, size_t count)
{
    const ModelTable *table = state->subject;
    InsertBuilder insert = {state,
                            table,
                            count,
                            "",
                            "",
                            .key_aliases = "",
                            .parent_subqueries = "",
                            .used_key_predicate = ""};
    size_t row_count;
    insert.sample_columns = (const ModelColumn **)arena_allocate(
        state->arena, table->column_count * sizeof(ModelColumn *));
    for (size_t i = 0; i < table->column_count; i++)
        add_column(&insert, &table->columns[i]);
    if (!insert.column_list[0])
        return parser_fail(state, "table %s has no insertable column", table->name);

    const char *rows = count_rows(&row_count, state, table->sql)
                           ? build_unique_values_clause(&insert, row_count)
                           : nullptr;
    if (rows && insert.key_count > 0)
        rows = join_unused_keys(&insert, rows);
    if (!rows || state->has_failed)
        return false;
    out->sql = arena_format(state->arena, "INSERT INTO %s (%s)\nSELECT %s\nFROM %s", table->sql,
                            insert.column_list, insert.select_list, rows);
    plan_add_check(out, state->arena,
                   arena_format(state->arena, "SELECT count(*) >= %zu FROM %s", row_count + count,
                                table->sql));
    return true;
}

static bool parse_sample_count(size_t *count, ParseState *state)
{
    bool is_sample = false;
    if (!token_is_positive_integer(state->cursor))
        return parser_fail(state,
                           "the row count is missing, as in 'insert 10 sample rows into TABLE'");
    *count = strtoul(state->cursor++->normalized, nullptr, 10);
    while (parser_accept(state, "sample|fake|random|test|dummy|example|realistic|new|more"))
        is_sample = true;
    return parser_accept(state, "rows|row|records|record|entries") || is_sample ||
           token_is_plural(state->cursor) || parser_fail_unexpected(state);
}

bool plan_sample_rows(Plan *out, ParseState *state)
{
    size_t count = 0;
    bool is_table_first = parser_accept(state, "fill|populate|seed");
    if (!is_table_first && !parser_accept(state, "insert|add|generate|create"))
        return false;
    if (!is_table_first && !parse_sample_count(&count, state))
        return false;
    parser_accept(state, "into|to|in|for");
    parser_accept(state, "the");
    if (!(state->subject = parse_table(state)))
        return parser_fail_unexpected(state);
    if (is_table_first && !(parser_accept(state, "with") && parse_sample_count(&count, state)))
        return parser_fail_unexpected(state);
    if (state->cursor->kind != REQUEST_TOKEN_END)
        return parser_fail_unexpected(state);
    if (state->subject->is_view)
        return parser_fail(state, "%s is a view, not a table", state->subject->name);
    if (count > MAX_SAMPLE_ROWS)
        return parser_fail(state, "sample row count %zu exceeds the limit of %d", count,
                           MAX_SAMPLE_ROWS);
    return plan_insert(out, state, count);
}
