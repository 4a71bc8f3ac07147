#include "id_reuse.h"

#include "key_lookup.h"

#include "db/connection.h"
#include "db/table_schema.h"
#include "sql/lexer.h"

#include <string.h>

bool id_reuse_is_autoincrement(const RowLayout *layout)
{
    const TableInfo *table_info = layout->table_info;
    int is_autoincrement = 0;
    if (table_info->rowid_is_key && !table_info->is_virtual)
        sqlite3_table_column_metadata(layout->db, "main", table_info->table, table_info->rowid,
                                      nullptr, nullptr, nullptr, nullptr, &is_autoincrement);
    return is_autoincrement;
}

static bool may_have_replaced_rows(const Diff *diff, const char *table)
{
    constexpr unsigned INSERTED_AND_DELETED = TOUCH_INSERTED | TOUCH_DELETED;
    ObjectPair pair = {schema_find(&diff->before_schema, OBJECT_TABLE, table),
                       schema_find(&diff->after_schema, OBJECT_TABLE, table)};
    const TouchedTable *scope = table_diff_find_scope(diff, pair);
    return !scope || (scope->flags & INSERTED_AND_DELETED) == INSERTED_AND_DELETED;
}

IdReuse id_reuse_init(Arena *arena, const Diff *diff, const RowLayout *base, const RowLayout *side)
{
    IdReuse reuse = {.arena = arena, .schema = &diff->after_schema, .base = base, .side = side};
    const TableInfo *table_info = side->table_info;
    if (!base->table_info || !table_info)
        return reuse;
    if (base->table_info->rowid_is_key && table_info->rowid_is_key &&
        may_have_replaced_rows(diff, table_info->table)) {
        reuse.may_be_reseeded = id_reuse_is_autoincrement(side);
        reuse.is_possible = !reuse.may_be_reseeded;
    }
    reuse.is_compared = arena_allocate(arena, side->cell_count + 1);
    for (size_t i = 0; i < table_info->column_count; i++)
        reuse.is_compared[side->cell_indexes[i]] =
            table_info_find_column(base->table_info, table_info->columns[i].name) != NO_COLUMN &&
            !(table_info->rowid_is_key && table_info->key_count && table_info->key[0].column == i);
    return reuse;
}

static void flag_unique_column(IdReuse *reuse, const char *name)
{
    int column = name ? table_info_find_column(reuse->side->table_info, name) : NO_COLUMN;
    if (column != NO_COLUMN)
        reuse->is_unique[reuse->side->cell_indexes[column]] = true;
}

/* PRAGMA index_info does not name the columns within an expression, such as lower(email). */
static void flag_expression_columns(IdReuse *reuse, const char *index_sql)
{
    Lexer lexer = lexer_init(index_sql, strlen(index_sql));
    int depth = 0;
    for (Token token;
         (token = lexer_next(&lexer)).kind != TOKEN_END && !token_is_keyword(token, "WHERE");) {
        depth += token_is_symbol(token, '(') - token_is_symbol(token, ')');
        if (depth > 0 && token.kind != TOKEN_STRING)
            flag_unique_column(reuse, token_get_name(reuse->arena, token));
    }
}

static void add_unique_key(IdReuse *reuse, const char *const *columns, size_t column_count)
{
    StringVector *key = &reuse->unique_keys[reuse->unique_key_count++];
    key->items = arena_allocate(reuse->arena, (column_count + 1) * sizeof *columns);
    while (key->count < column_count)
        key->items[key->count++] = *columns++;
}

static bool load_unique_cells(IdReuse *reuse, Error *err)
{
    TableSchema table_schema;
    reuse->is_unique = arena_allocate(reuse->arena, reuse->side->cell_count + 1);
    bool ok = table_schema_load(&table_schema, reuse->arena, reuse->side->db, reuse->schema,
                                reuse->side->table_info->table, err);
    reuse->unique_keys =
        arena_allocate(reuse->arena, (table_schema.indexes.count + 1) * sizeof(StringVector));
    if (reuse->side->table_info->rowid_is_key)
        add_unique_key(reuse, &reuse->side->table_info->rowid, 1);
    for (size_t i = 0; ok && i < table_schema.indexes.count; i++) {
        const TableIndex *index = &table_schema.indexes.items[i];
        if (index->is_unique && !(index->sql && lexer_has_name(index->sql, "WHERE")))
            add_unique_key(reuse, index->columns.items, index->columns.count);
        for (size_t j = 0; index->is_unique && j < index->columns.count; j++) {
            flag_unique_column(reuse, index->columns.items[j]);
            if (!index->columns.items[j] && index->sql)
                flag_expression_columns(reuse, index->sql);
        }
    }
    table_schema_free(&table_schema);
    return ok;
}

/* Sets `*out` to the number of cells selected by `is_counted` that differ between the base and the
 * side in the base's first or last row. It is -1 if that row is `rowid`, or if the side lacks it.
 */
static bool count_changes_in_boundary_row(int *out, const IdReuse *reuse, bool is_last_row,
                                          int64_t rowid, const bool *is_counted, Error *err)
{
    const TableInfo *table_info = reuse->base->table_info;
    Cursor base = {.layout = reuse->base}, side = {.layout = reuse->side};
    int64_t id;
    bool ok = connection_query_integer(
                  &id, reuse->base->db, err, "SELECT %s(\"%w\") FROM main.\"%w\"",
                  is_last_row ? "max" : "min", table_info->rowid, table_info->table) &&
              cursor_seek_rowid(&base, id, err) && cursor_seek_rowid(&side, id, err);
    *out = ok && (is_last_row ? id > rowid : id < rowid) && base.row && side.row ? 0 : -1;
    for (size_t i = 0; *out >= 0 && i < reuse->side->cell_count; i++)
        *out += reuse->is_compared[i] && is_counted[i] &&
                !value_is_equal(&base.row->cells[i], &side.row->cells[i]);
    cursor_close(&base);
    cursor_close(&side);
    return ok;
}

static size_t count_equal_cells(const RowLayout *layout, const Row *a, const Row *b)
{
    size_t count = 0;
    for (size_t i = 0; i < layout->table_info->column_count; i++)
        count +=
            value_is_equal(&a->cells[layout->cell_indexes[i]], &b->cells[layout->cell_indexes[i]]);
    return count;
}

static bool has_different_key(const IdReuse *reuse, const StringVector *key, const Row *base_row,
                              const Row *side_row)
{
    bool is_different = false;
    for (size_t i = 0; i < key->count; i++) {
        const char *name = key->items[i];
        int column = name && table_info_find_column(reuse->base->table_info, name) != NO_COLUMN
                         ? table_info_find_column(reuse->side->table_info, name)
                         : NO_COLUMN;
        if (column == NO_COLUMN)
            return false;
        size_t cell = reuse->side->cell_indexes[column];
        if (base_row->cells[cell].type == SQLITE_NULL)
            return false;
        is_different |= !value_is_equal(&base_row->cells[cell], &side_row->cells[cell]);
    }
    return is_different;
}

/* Sets *out to true if a unique value of `base_row` now belongs to a row that is at least as
 * similar to it as `side_row` is, or if the value is missing and the table appears to have been
 * reseeded. */
static bool has_row_moved(bool *out, IdReuse *reuse, const Row *base_row, const Row *side_row,
                          Error *err)
{
    bool ok = reuse->is_unique || load_unique_cells(reuse, err), is_value_missing = false;
    for (size_t i = 0; ok && !*out && i < reuse->unique_key_count; i++) {
        KeyLookup lookup;
        const Row *matching_row = nullptr;
        if (!has_different_key(reuse, &reuse->unique_keys[i], base_row, side_row))
            continue;
        key_lookup_open(&lookup, reuse->arena, reuse->side, &reuse->unique_keys[i]);
        ok = key_lookup_find(&matching_row, &lookup, base_row->cells, err);
        is_value_missing |= !matching_row;
        /* With a non-binary collation, `matching_row` may be `side_row` itself. */
        *out = matching_row &&
               !report_have_equal_cells((RowVersion){reuse->side, matching_row},
                                        (RowVersion){reuse->side, side_row}) &&
               count_equal_cells(reuse->side, base_row, matching_row) >=
                   count_equal_cells(reuse->side, base_row, side_row);
        key_lookup_close(&lookup);
    }
    if (!ok || *out || !is_value_missing || !reuse->may_be_reseeded)
        return ok;
    int first_row_changes = 0, last_row_changes = 0;
    ok = count_changes_in_boundary_row(&first_row_changes, reuse, false, base_row->rowid,
                                       reuse->is_unique, err) &&
         count_changes_in_boundary_row(&last_row_changes, reuse, true, base_row->rowid,
                                       reuse->is_unique, err);
    *out = first_row_changes && last_row_changes && MAX_OF(first_row_changes, last_row_changes) > 0;
    return ok;
}

static bool is_reused_id(bool *out, IdReuse *reuse, const Row *base_row, const Row *side_row,
                         const Row *other_row, Error *err)
{
    size_t other_side_change_count = 0, compared_count = 0, differing_count = 0;
    bool has_different_unique_value = false;
    for (size_t i = 0; i < reuse->side->cell_count; i++) {
        const Value *base = &base_row->cells[i];
        if (other_row && !value_is_equal(base, &other_row->cells[i])) {
            other_side_change_count++;
            continue;
        }
        compared_count += reuse->is_compared[i];
        if (!reuse->is_compared[i] || value_is_equal(base, &side_row->cells[i]))
            continue;
        if (!reuse->is_unique && !load_unique_cells(reuse, err))
            return false;
        differing_count++;
        has_different_unique_value |= reuse->is_unique[i] && base->type != SQLITE_NULL;
    }
    if (!has_different_unique_value &&
        (2 * differing_count <= compared_count || (!other_row && differing_count < 2)))
        return true;

    /* In a table with few columns, one edited cell is already a majority, so the last row is
     * checked too. SQLite reuses an id only after every higher id is deleted: if the base's last
     * row is unchanged, no lower id was reused. */
    int change_count = -1;
    bool is_certain = (has_different_unique_value && !reuse->trusts_higher_row) ||
                      (other_row && 2 * differing_count > compared_count + other_side_change_count);
    bool ok = is_certain || count_changes_in_boundary_row(&change_count, reuse, true,
                                                          base_row->rowid, reuse->is_compared, err);
    *out = change_count != 0;
    return ok;
}

bool id_reuse_is_different_row(bool *out, IdReuse *reuse, const Row *base_row, const Row *side_row,
                               const Row *other_row, Error *err)
{
    *out = false;
    return (!reuse->is_possible || is_reused_id(out, reuse, base_row, side_row, other_row, err)) &&
           (*out || !reuse->is_compared || reuse->side->table_info->is_virtual ||
            has_row_moved(out, reuse, base_row, side_row, err));
}

bool id_reuse_is_key_invalidated(bool *out, Merger *merger, RowVersion expected, RowVersion ours,
                                 bool is_in_base, Error *err)
{
    const MergeInput *input = merger->input;
    const TableInfo *table_info = expected.layout->table_info;
    bool is_shared =
        !input->invalidated_keys ||
        !number_map_get(input->invalidated_keys, report_hash_row(table_info->table, expected));
    bool ok = true;
    if (is_shared && ours.row && table_info->rowid_is_key && input->is_shared_row &&
        !report_have_equal_cells(expected, ours)) {
        TableNames names = merger_get_original_names(merger, table_info->table);
        const char *table = is_in_base ? names.base : names.theirs;
        ok = input->is_shared_row(&is_shared, input->lineage, table ? table : table_info->table,
                                  expected, is_in_base, err);
    }
    *out = !is_shared;
    merger->report->has_ambiguous_id |= *out;
    return ok;
}
