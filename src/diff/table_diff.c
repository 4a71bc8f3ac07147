#include "diff/table_diff.h"

#include "diff/ddl_merge.h"

#include <string.h>

constexpr size_t SAMPLE_CELL_BYTES = 160;
constexpr size_t SAMPLE_ROW_BYTES = 1500;

static const SchemaObject *find_shadow(const Schema *schema, const SchemaObject *table,
                                       const char *suffix)
{
    Buffer name = {};
    buffer_format(&name, "%s_%s", table->name, suffix);
    const SchemaObject *shadow = schema_find(schema, OBJECT_TABLE, buffer_get_string(&name));
    buffer_free(&name);
    return shadow && shadow->owner && strcmp(shadow->owner->name, table->name) == 0 ? shadow
                                                                                    : nullptr;
}

/* Returns `table`, or its shadow table that has a row with the same rowid for each of its rows. */
static const SchemaObject *find_row_table(const Schema *schema, const SchemaObject *table)
{
    static const char *const suffixes[] = {"content", "rowid", "docsize"};
    const SchemaObject *row_table = table->module ? nullptr : table;
    for (size_t i = 0; i < COUNT_OF(suffixes) && !row_table; i++)
        row_table = find_shadow(schema, table, suffixes[i]);
    return row_table;
}

RowStorage table_get_row_storage(const Schema *schema, const SchemaObject *table)
{
    if (!table->module || find_shadow(schema, table, "content") ||
        find_shadow(schema, table, "rowid"))
        return ROWS_STORED;
    if (!find_shadow(schema, table, "data") && !find_shadow(schema, table, "segdir"))
        return ROWS_NONE;
    Arena arena = {};
    bool has_content = *ddl_get_content_table(&arena, table->sql);
    arena_free(&arena);
    return has_content ? ROWS_INDEXED : ROWS_UNREADABLE;
}

static bool load_side(RowLayout *side, Arena *arena, sqlite3 *db, const Schema *schema,
                      const SchemaObject *table, const TableInfo *cached_info, Error *err)
{
    *side = (RowLayout){.db = db};
    RowStorage storage = table ? table_get_row_storage(schema, table) : ROWS_NONE;
    if (storage == ROWS_UNREADABLE)
        table = find_row_table(schema, table);
    else if (storage != ROWS_STORED)
        table = nullptr;
    if (!table)
        return true;
    TableInfo *table_info = arena_allocate(arena, sizeof *table_info);
    if (cached_info && cached_info->column_count)
        *table_info = *cached_info;
    else if (!table_info_load(table_info, arena, db, table->name, err))
        return false;
    table_info->is_virtual = table->module != nullptr;
    table_info->rowid_is_key |= table_info->is_virtual;
    *side = row_layout_create(arena, db, table_info);
    return true;
}

/* Returns the column of `before` that became `after->columns[index]`, or NO_COLUMN. `successors`
 * is nullptr if nothing was renamed. */
static int find_old_column(const TableInfo *before, const TableInfo *after, size_t index,
                           const char **successors)
{
    const char *name = after->columns[index].name;
    if (!successors && index < before->column_count &&
        strcmp(before->columns[index].name, name) == 0)
        return (int)index;
    if (!successors)
        return table_info_find_column(before, name);
    for (size_t i = 0; i < before->name_count; i++)
        if (successors[i] && strcmp(successors[i], name) == 0)
            return table_info_find_column(before, before->names[i]);
    return NO_COLUMN;
}

static void align_cells(TableDiff *table, Arena *arena, const RenameLog *renames)
{
    static const TableInfo no_columns = {};
    const TableInfo *before = table->before.table_info ? table->before.table_info : &no_columns;
    const TableInfo *after = table->after.table_info ? table->after.table_info : &no_columns;
    const char **successors = renames->entries.count && !after->is_virtual
                                  ? table_info_find_successors(arena, before, after, renames)
                                  : nullptr;
    table->cells = arena_allocate(arena, (before->column_count + after->column_count + 1) *
                                             sizeof(CellSource));
    for (size_t i = 0; i < before->column_count; i++)
        table->cells[table->cell_count++] =
            (CellSource){before->columns[i].name, (int)i, NO_COLUMN};
    for (size_t i = 0; i < after->column_count; i++) {
        int old_column = find_old_column(before, after, i, successors);
        size_t cell = old_column == NO_COLUMN ? table->cell_count++ : (size_t)old_column;
        table->after.cell_indexes[i] = cell;
        table->cells[cell] = (CellSource){after->columns[i].name, old_column, (int)i};
    }
    table->before.cell_count = table->after.cell_count = table->cell_count;
}

static bool load_default_values(TableDiff *table, Arena *arena, Error *err)
{
    Value *default_values = arena_allocate(arena, (table->cell_count + 1) * sizeof *default_values);
    table->before.default_values = table->after.default_values = default_values;
    for (size_t i = 0; i < table->cell_count; i++) {
        CellSource cell = table->cells[i];
        default_values[i].type = SQLITE_NULL;
        if (!table->before.table_info || !table->after.table_info ||
            (cell.before != NO_COLUMN && cell.after != NO_COLUMN))
            continue;
        const Column *column = cell.after == NO_COLUMN
                                   ? &table->before.table_info->columns[cell.before]
                                   : &table->after.table_info->columns[cell.after];
        if (!column_get_default(&default_values[i], arena, column, err))
            return false;
    }
    return true;
}

static bool has_same_key(const RowLayout *before, const RowLayout *after)
{
    if (!before->table_info || !after->table_info ||
        before->table_info->key_count != after->table_info->key_count)
        return false;
    for (size_t i = 0; i < before->table_info->key_count; i++)
        if (before->cell_indexes[before->table_info->key[i].column] !=
            after->cell_indexes[after->table_info->key[i].column])
            return false;
    return before->table_info->key_count > 0;
}

/* Returns the TOUCH flags of both names of the table, and of the virtual table that owns it. */
static unsigned get_flags(const Diff *diff, ObjectPair pair)
{
    const SchemaObject *sides[] = {pair.before, pair.after};
    unsigned flags = 0;
    for (size_t i = 0; i < COUNT_OF(sides); i++) {
        if (sides[i])
            flags |= touched_get_flags(diff->touched, sides[i]->name);
        if (sides[i] && sides[i]->owner)
            flags |= touched_get_flags(diff->touched, sides[i]->owner->name);
    }
    return flags;
}

const TouchedTable *table_diff_find_scope(const Diff *diff, ObjectPair pair)
{
    static const TouchedTable no_rows = {};
    const TouchedKeys *touched = diff->touched;
    if (touched->is_unbounded || !pair.before || !pair.after)
        return nullptr;
    if (diff_is_rename(pair))
        return !pair.after->module && !pair.after->owner && touched_has_only_pure_renames(touched)
                   ? &no_rows
                   : nullptr;
    const SchemaObject *row_table = find_row_table(&diff->after_schema, pair.after);
    const TouchedTable *rows = row_table ? touched_find(touched, row_table->name) : nullptr;
    unsigned flags = get_flags(diff, pair) | (rows ? rows->flags : 0);
    if (flags & (TOUCH_ALL_ROWS | TOUCH_DROPPED | TOUCH_RENAMED))
        return nullptr;
    return rows ? rows : &no_rows;
}

/* Uses one rowid alias on both sides, since a column added on one side may shadow another alias. */
static void use_rowid_as_key(TableDiff *table, Arena *arena)
{
    RowLayout *sides[] = {&table->before, &table->after};
    const char *rowid = table->after.table_info ? table->after.table_info->rowid : nullptr;
    for (size_t i = 0; i < COUNT_OF(sides); i++) {
        if (!rowid || !sides[i]->table_info || !sides[i]->table_info->rowid ||
            sides[i]->table_info->rowid_is_key)
            continue;
        TableInfo *table_info = arena_allocate(arena, sizeof *table_info);
        *table_info = *sides[i]->table_info;
        table_info->rowid = rowid;
        table_info_use_rowid_as_key(table_info, arena);
        *sides[i] = row_layout_create(arena, sides[i]->db, table_info);
    }
}

static bool open_table_diff(TableDiff *out, Diff *diff, ObjectPair pair, bool by_rowid, Error *err)
{
    Arena *arena = &diff->arena;
    *out = (TableDiff){
        .name = diff_get_name(pair),
        .storage = pair.after ? table_get_row_storage(&diff->after_schema, pair.after)
                              : table_get_row_storage(&diff->before_schema, pair.before),
        .scope = table_diff_find_scope(diff, pair),
        .preserves_rowids =
            !diff->touched->is_unbounded && !(get_flags(diff, pair) & TOUCH_DROPPED),
    };
    /* The preupdate hook has already loaded the table's old columns. */
    const TableInfo *cached_info =
        out->scope && !pair.before->module ? out->scope->table_info : nullptr;
    if (!load_side(&out->before, arena, diff->before, &diff->before_schema, pair.before,
                   cached_info, err))
        return false;
    if (out->before.table_info && pair.after && strcmp(pair.before->sql, pair.after->sql) == 0)
        out->after = row_layout_create(arena, diff->after, out->before.table_info);
    else if (!load_side(&out->after, arena, diff->after, &diff->after_schema, pair.after, nullptr,
                        err))
        return false;
    if (by_rowid)
        use_rowid_as_key(out, arena);
    align_cells(out, arena, by_rowid ? &(RenameLog){} : &diff->touched->renames);
    out->has_same_key = has_same_key(&out->before, &out->after);
    return load_default_values(out, arena, err);
}

bool table_diff_open(TableDiff *out, Diff *diff, ObjectPair pair, Error *err)
{
    return open_table_diff(out, diff, pair, false, err);
}

bool table_diff_open_by_rowid(TableDiff *out, Diff *diff, ObjectPair pair, Error *err)
{
    return open_table_diff(out, diff, pair, true, err);
}

static bool stop_at_first_row(void *has_row, const Row *, const Row *, Error *)
{
    *(bool *)has_row = true;
    return false;
}

bool table_diff_has_rows(bool *out, TableDiff *table, Error *err)
{
    *out = false;
    return table_diff_visit_rows(table, stop_at_first_row, out, err) || *out;
}

void table_write_key(Buffer *out, const RowLayout *layout, const Row *row)
{
    const TableInfo *table_info = layout->table_info;
    json_open_array(out, "key");
    for (size_t i = 0; i < table_info->key_count; i++)
        value_write_json(out, nullptr, &row->cells[layout->cell_indexes[table_info->key[i].column]],
                         SAMPLE_CELL_BYTES);
    if (table_info->key_count == 0)
        value_write_json(out, nullptr, &(Value){.type = SQLITE_INTEGER, .integer = row->rowid},
                         SAMPLE_CELL_BYTES);
    json_close_array(out);
}

void table_write_cells(Buffer *out, const char *key, const RowLayout *layout, const Row *row,
                       const Row *other)
{
    if (!row) {
        json_write_null(out, key);
        return;
    }
    size_t start = out->length;
    int64_t omitted_count = 0;
    json_open_object(out, key);
    for (size_t i = 0; i < layout->table_info->column_count; i++) {
        size_t cell = layout->cell_indexes[i];
        if (other && value_is_equal(&row->cells[cell], &other->cells[cell]))
            continue;
        if (out->length - start < SAMPLE_ROW_BYTES)
            value_write_json(out, layout->table_info->columns[i].name, &row->cells[cell],
                             SAMPLE_CELL_BYTES);
        else
            omitted_count++;
    }
    if (omitted_count)
        json_write_integer(out, "(more columns)", omitted_count);
    json_close_object(out);
}
