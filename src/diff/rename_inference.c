/* Candidates come from the schema: a renamed table retains its root page, and a renamed column its
 * position. A sample of rows, looked up by key in the other state, then confirms one candidate.
 * NULL, a column's default and an integer id are ignored, because a new object would match them
 * too. */
#include "diff/rename_inference.h"

#include "db/connection.h"
#include "db/schema.h"
#include "diff/cursor.h"

#include <stdlib.h>
#include <string.h>

constexpr int SAMPLE_ROW_COUNT = 50;

typedef struct {
    Arena arena;
    sqlite3 *before, *after;
    Schema before_schema, after_schema;
    LIST(Rename) renames;
} RenameInference;

/* Two tables that may be versions of the same table. */
typedef struct {
    TableInfo before, after;
    Value *before_defaults, *after_defaults; /* Per column. */
} TableInfoPair;

typedef enum { SAMPLE_ALL_VALUES, SAMPLE_WITHOUT_DEFAULTS } SampleMode;

/* For one column of `before`: per column of `after`, the number of sampled rows with an equal
 * value. */
typedef struct {
    int value_count;
    int found_count; /* Sampled rows that `after` still has. */
    int *match_counts;
    const Value *ignored_values; /* Per column of `after`: a value to ignore. May be null. */
} ColumnSample;

bool schemas_are_identical(bool *out, sqlite3 *before, sqlite3 *after, Error *err)
{
    static const char sql[] = "SELECT rootpage || sql FROM main.sqlite_schema WHERE sql NOT NULL";
    sqlite3_stmt *before_rows = nullptr, *after_rows = nullptr;
    bool ok = connection_prepare(&before_rows, before, err, sql) &&
              connection_prepare(&after_rows, after, err, sql);
    for (bool has_row = *out = ok; ok && *out && has_row;) {
        has_row = connection_next_row(before_rows, &ok, err);
        *out = ok && has_row == connection_next_row(after_rows, &ok, err) &&
               strcmp(connection_get_text(before_rows, 0), connection_get_text(after_rows, 0)) == 0;
    }
    sqlite3_finalize(before_rows);
    sqlite3_finalize(after_rows);
    return ok;
}

static bool load_defaults(Value **out, Arena *arena, const TableInfo *table_info, Error *err)
{
    *out = arena_allocate(arena, (table_info->column_count + 1) * sizeof(Value));
    for (size_t i = 0; i < table_info->column_count; i++)
        if (!column_get_default(&(*out)[i], arena, &table_info->columns[i], err))
            return false;
    return true;
}

/* A rebuild may reorder or replace the key. If `after` has every key column of `before` by name,
 * its rows are looked up by those columns. */
static void copy_key_by_column_names(TableInfo *after, Arena *arena, const TableInfo *before)
{
    KeyPart *key = arena_allocate(arena, (before->key_count + 1) * sizeof *key);
    bool is_same_key = before->key_count == after->key_count;
    for (size_t i = 0; i < before->key_count; i++) {
        int column = table_info_find_column(after, before->columns[before->key[i].column].name);
        if (column == NO_COLUMN)
            return;
        key[i] = (KeyPart){(size_t)column, "BINARY"};
        is_same_key = is_same_key && after->key[i].column == key[i].column;
    }
    if (is_same_key || before->key_count == 0)
        return;
    after->key = key;
    after->key_count = before->key_count;
    after->rowid_is_key = false;
}

static bool load_table_infos(TableInfoPair *out, RenameInference *inference,
                             const SchemaObject *before, const SchemaObject *after, Error *err)
{
    Arena *arena = &inference->arena;
    if (!table_info_load(&out->before, arena, inference->before, before->name, err) ||
        !table_info_load(&out->after, arena, inference->after, after->name, err))
        return false;
    /* ALTER TABLE preserves the root page and the key, but may reuse the name of a key column. */
    if (before->root_page != after->root_page)
        copy_key_by_column_names(&out->after, arena, &out->before);
    return load_defaults(&out->before_defaults, arena, &out->before, err) &&
           load_defaults(&out->after_defaults, arena, &out->after, err);
}

/* Selects `column` and the row's key or rowid, from rows in which `column` is neither NULL nor ?1.
 */
static bool prepare_sample(sqlite3_stmt **out, sqlite3 *db, const TableInfo *table_info,
                           size_t column, bool by_key, Error *err)
{
    Buffer key = {};
    for (size_t i = 0; i < (by_key ? table_info->key_count : 1); i++) {
        buffer_append_byte(&key, ',');
        quote_append_identifier(&key, by_key ? table_info->columns[table_info->key[i].column].name
                                             : table_info->rowid);
    }
    const char *name = table_info->columns[column].name;
    bool ok = connection_prepare(
        out, db, err,
        "SELECT \"%w\"%s FROM main.\"%w\" NOT INDEXED WHERE \"%w\" NOT NULL"
        " AND \"%w\" IS NOT ?1 COLLATE BINARY LIMIT %d",
        name, buffer_get_string(&key), table_info->table, name, name, SAMPLE_ROW_COUNT);
    buffer_free(&key);
    return ok;
}

static bool count_matches(ColumnSample *sample, sqlite3_stmt *row, Cursor *after, Value *key_cells,
                          Error *err)
{
    const TableInfo *table_info = after->layout->table_info;
    Value value;
    bool ok = value_from_column(&value, row, 0);
    for (size_t i = 0; ok && key_cells && i < table_info->key_count; i++)
        ok = value_from_column(&key_cells[table_info->key[i].column], row, (int)i + 1);
    if (!ok)
        return connection_get_error(sqlite3_db_handle(row), err);
    if (key_cells ? !cursor_seek_key(after, key_cells, err)
                  : !cursor_seek_rowid(after, sqlite3_column_int64(row, 1), err))
        return false;
    sample->value_count++;
    sample->found_count += after->row != nullptr;
    for (size_t i = 0; after->row && i < table_info->column_count; i++)
        sample->match_counts[i] +=
            value_is_equal(&value, &after->row->cells[i]) &&
            !(sample->ignored_values && value_is_equal(&value, &sample->ignored_values[i]));
    return true;
}

/* The sample is empty if the table needs a missing collation. */
static bool sample_column(ColumnSample *out, RenameInference *inference,
                          const TableInfoPair *table_infos, size_t column, SampleMode mode,
                          Error *err)
{
    const TableInfo *before = &table_infos->before, *after = &table_infos->after;
    Arena *arena = &inference->arena;
    bool by_key = before->key_count && before->key_count == after->key_count;
    *out = (ColumnSample){.match_counts =
                              arena_allocate(arena, (after->column_count + 1) * sizeof(int))};
    if (!by_key && !(before->rowid && after->rowid))
        return true;

    RowLayout layout = row_layout_create(arena, inference->after, after);
    Cursor cursor = {.layout = &layout};
    Value *key_cells =
        by_key ? arena_allocate(arena, after->column_count * sizeof(Value)) : nullptr;
    sqlite3_stmt *rows;
    bool ok = prepare_sample(&rows, inference->before, before, column, by_key, err);
    if (ok && mode == SAMPLE_WITHOUT_DEFAULTS) {
        out->ignored_values = table_infos->after_defaults;
        ok = value_bind(rows, 1, &table_infos->before_defaults[column]) == SQLITE_OK ||
             connection_get_error(inference->before, err);
    }
    while (ok && connection_next_row(rows, &ok, err))
        ok = count_matches(out, rows, &cursor, key_cells, err);
    sqlite3_finalize(rows);
    cursor_close(&cursor);
    return ok || err->code == ERR_QUERY_ERROR;
}

static bool matches_sample(const ColumnSample *sample, int column)
{
    return column != NO_COLUMN && 2 * sample->match_counts[column] > sample->found_count;
}

/* Two versions of a table whose columns differ from `first_differing_index` onward. */
typedef struct {
    TableInfoPair table_infos;
    size_t first_differing_index;
    ColumnSample *samples; /* Per column of `before`. */
    bool *is_matched;      /* Per column of `after`. */
} ColumnInference;

/* Returns the unmatched column of `after` whose values match `sample`, preferring position `index`.
 * Returns NO_COLUMN if there is none, or if there are several. */
static int find_column_by_values(const ColumnInference *columns, size_t index,
                                 const ColumnSample *sample)
{
    int found = NO_COLUMN, found_count = 0;
    for (size_t i = columns->first_differing_index; i < columns->table_infos.after.column_count;
         i++) {
        if (columns->is_matched[i] || !matches_sample(sample, (int)i))
            continue;
        if (i == index)
            return (int)i;
        found = (int)i;
        found_count++;
    }
    return found_count == 1 ? found : NO_COLUMN;
}

/* RENAME followed by ADD COLUMN moves a name to a later position. If the old position has an
 * unmatched column, and the sample does not exclude it, either column may be the original. */
static bool is_ambiguous(const ColumnInference *columns, size_t index, int name_match)
{
    const ColumnSample *sample = &columns->samples[index];
    return name_match > (int)index && !columns->is_matched[index] &&
           (matches_sample(sample, (int)index) || !matches_sample(sample, name_match));
}

static bool infer_column_rename(RenameInference *inference, ColumnInference *columns, size_t index,
                                Error *err)
{
    const TableInfo *before = &columns->table_infos.before, *after = &columns->table_infos.after;
    Rename rename = {.table = before->table, .column = before->columns[index].name};
    int name_match = table_info_find_column(after, rename.column), successor = NO_COLUMN;
    if (!matches_sample(&columns->samples[index], name_match)) {
        ColumnSample non_default_sample;
        if (!sample_column(&non_default_sample, inference, &columns->table_infos, index,
                           SAMPLE_WITHOUT_DEFAULTS, err))
            return false;
        successor = find_column_by_values(columns, index, &non_default_sample);
    }
    if (successor != NO_COLUMN) {
        columns->is_matched[successor] = true;
        rename.new_name = after->columns[successor].name;
    }
    if (successor != NO_COLUMN || is_ambiguous(columns, index, name_match))
        LIST_PUSH(inference->renames, rename);
    return true;
}

static bool is_equal_ignoring_case(const char *a, const char *b)
{
    return a && b ? sqlite3_stricmp(a, b) == 0 : a == b;
}

/* ALTER TABLE can change a column's type or default only by dropping it and adding it again. So if
 * the table was not rebuilt, such a column is new, unless its sampled values match. */
static bool infer_replaced_columns(RenameInference *inference, const ColumnInference *columns,
                                   Error *err)
{
    const TableInfoPair *table_infos = &columns->table_infos;
    for (size_t i = 0; i < columns->first_differing_index; i++) {
        const Column *before = &table_infos->before.columns[i],
                     *after = &table_infos->after.columns[i];
        ColumnSample sample;
        if (is_equal_ignoring_case(before->type, after->type) &&
            is_equal_ignoring_case(before->default_sql, after->default_sql))
            continue;
        if (!sample_column(&sample, inference, table_infos, i, SAMPLE_ALL_VALUES, err))
            return false;
        if (sample.match_counts[i] == 0)
            LIST_PUSH(inference->renames,
                      (Rename){.table = table_infos->before.table, .column = before->name});
    }
    return true;
}

static bool infer_column_renames(RenameInference *inference, const SchemaObject *before_table,
                                 const SchemaObject *after_table, Error *err)
{
    ColumnInference columns = {};
    const TableInfo *before = &columns.table_infos.before, *after = &columns.table_infos.after;
    if (before_table->module || after_table->module ||
        strcmp(before_table->sql, after_table->sql) == 0)
        return true;
    if (!load_table_infos(&columns.table_infos, inference, before_table, after_table, err))
        return false;
    columns.first_differing_index = table_info_count_common_columns(before, after);
    if (before_table->root_page == after_table->root_page &&
        !infer_replaced_columns(inference, &columns, err))
        return false;
    columns.samples =
        arena_allocate(&inference->arena, (before->column_count + 1) * sizeof(ColumnSample));
    columns.is_matched = arena_allocate(&inference->arena, after->column_count + 1);

    for (size_t i = columns.first_differing_index; i < before->column_count; i++) {
        int name_match = table_info_find_column(after, before->columns[i].name);
        if (!sample_column(&columns.samples[i], inference, &columns.table_infos, i,
                           SAMPLE_ALL_VALUES, err))
            return false;
        if (matches_sample(&columns.samples[i], name_match))
            columns.is_matched[name_match] = true;
    }
    for (size_t i = columns.first_differing_index; i < before->column_count; i++)
        if (!infer_column_rename(inference, &columns, i, err))
            return false;
    return true;
}

/* A virtual table has no root page, so that of its first shadow table is returned. */
static int64_t get_root_page(const Schema *schema, const SchemaObject *table)
{
    for (size_t i = 0; table->module && i < schema->count; i++)
        if (schema->objects[i].owner == table)
            return schema->objects[i].root_page;
    return table->root_page;
}

/* Returns `table` or, if it is virtual, a shadow table with one row for each of its rows. Returns
 * null if there is none. */
static const SchemaObject *find_sampled_table(Arena *arena, const Schema *schema,
                                              const SchemaObject *table)
{
    static const char *const suffixes[] = {"content", "rowid", "docsize", "rowids"};
    const SchemaObject *found = table->module ? nullptr : table;
    for (size_t i = 0; !found && i < COUNT_OF(suffixes); i++)
        found = schema_find(schema, OBJECT_TABLE,
                            arena_format(arena, "%s_%s", table->name, suffixes[i]));
    return found;
}

/* Sets *out to true if `after` has most of the sampled values of `before`, and to false if the
 * sample is empty. */
static bool has_matching_rows(bool *out, RenameInference *inference, const SchemaObject *before,
                              const SchemaObject *after, bool has_same_root, Error *err)
{
    TableInfoPair table_infos;
    int value_count = 0, match_count = 0;
    *out = false;
    if ((before->module || after->module) &&
        !(has_same_root && schema_has_same_module(before, after)))
        return true;
    before = find_sampled_table(&inference->arena, &inference->before_schema, before);
    after = find_sampled_table(&inference->arena, &inference->after_schema, after);
    if (!before || !after)
        return true;
    if (!load_table_infos(&table_infos, inference, before, after, err))
        return false;
    for (size_t i = 0; i < table_infos.before.column_count; i++) {
        ColumnSample sample;
        if (table_infos.before.rowid_is_key && table_infos.before.key[0].column == i)
            continue;
        if (!sample_column(&sample, inference, &table_infos, i, SAMPLE_WITHOUT_DEFAULTS, err))
            return false;
        int column = table_info_find_column(&table_infos.after, table_infos.before.columns[i].name);
        if (column == NO_COLUMN && has_same_root && i < table_infos.after.column_count)
            column = (int)i;
        value_count += sample.value_count;
        match_count += column == NO_COLUMN ? 0 : sample.match_counts[column];
    }
    *out = 2 * match_count > value_count;
    return true;
}

/* Sets *out to the successor of `table`: the table with the same name, unless exactly one other
 * table has its rows. */
static bool find_successor(const SchemaObject **out, RenameInference *inference,
                           const SchemaObject *table, Error *err)
{
    const Schema *schema = &inference->after_schema;
    const SchemaObject *name_match = *out = schema_find(schema, OBJECT_TABLE, table->name);
    int64_t root_page = get_root_page(&inference->before_schema, table);
    bool has_rows = name_match && get_root_page(schema, name_match) == root_page;
    size_t candidate_count = 0;
    if (name_match && !has_rows &&
        !has_matching_rows(&has_rows, inference, table, name_match, false, err))
        return false;
    for (size_t i = 0; !has_rows && i < schema->count; i++) {
        const SchemaObject *other = &schema->objects[i];
        if (!schema_is_user_table(other) || other == name_match)
            continue;
        bool has_same_root = get_root_page(schema, other) == root_page, is_candidate = false;
        bool is_new = !schema_find(&inference->before_schema, OBJECT_TABLE, other->name);
        if ((has_same_root || (is_new && !name_match)) &&
            !has_matching_rows(&is_candidate, inference, table, other, has_same_root, err))
            return false;
        if (is_candidate)
            *out = has_same_root || ++candidate_count == 1 ? other : name_match;
        has_rows = is_candidate && has_same_root;
    }
    return true;
}

bool renames_infer(RenameLog *log, sqlite3 *before, sqlite3 *after, Error *err)
{
    RenameInference inference = {.before = before, .after = after};
    bool ok = schema_load(&inference.before_schema, &inference.arena, before, err) &&
              schema_load(&inference.after_schema, &inference.arena, after, err);
    for (size_t i = 0; ok && i < inference.before_schema.count; i++) {
        const SchemaObject *table = &inference.before_schema.objects[i], *successor = nullptr;
        ok = !schema_is_user_table(table) || find_successor(&successor, &inference, table, err);
        if (!ok || !successor)
            continue;
        if (strcmp(table->name, successor->name) != 0)
            LIST_PUSH(inference.renames,
                      (Rename){.table = table->name, .new_name = successor->name});
        ok = infer_column_renames(&inference, table, successor, err);
    }
    rename_log_add_simultaneous(log, inference.renames.items, inference.renames.count);
    free(inference.renames.items);
    arena_free(&inference.arena);
    return ok;
}
