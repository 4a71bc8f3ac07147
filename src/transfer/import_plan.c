#include "import_plan.h"

#include "db/connection.h"
#include "db/shadow.h"
#include "db/table_schema.h"
#include <string.h>

static bool find_table(ImportPlan *plan, sqlite3 *db, Error *err)
{
    sqlite3_stmt *stmt;
    bool ok = connection_prepare(&stmt, db, err,
                                 "SELECT name, type FROM main.sqlite_schema "
                                 "WHERE name = %Q COLLATE NOCASE AND type <> 'trigger'",
                                 plan->table);
    if (ok && connection_next_row(stmt, &ok, err)) {
        plan->creates_table = false;
        plan->table = arena_copy_string(&plan->arena, connection_get_text(stmt, 0));
        if (strcmp(connection_get_text(stmt, 1), "table") != 0)
            ok = error_set(err, ERR_BAD_ARGUMENT, "Pass a new or existing table as `table`.",
                           "`table` must be a table, not the %s '%s'", connection_get_text(stmt, 1),
                           plan->table);
    }
    sqlite3_finalize(stmt);
    return ok;
}

static bool check_not_shadow_table(ImportPlan *plan, sqlite3 *db, Error *err)
{
    Schema schema;
    if (!schema_load(&schema, &plan->arena, db, err))
        return false;
    const SchemaObject *table = schema_find(&schema, OBJECT_TABLE, plan->table);
    const SchemaObject *owner = table ? table->owner : shadow_find_owner(&schema, plan->table);
    return !owner || shadow_reject_write(owner, plan->table, err);
}

/* Loads the columns, except the hidden columns of a virtual table, and for an upsert the indexes.
 */
static bool load_table_schema(TableSchema *out, ImportPlan *plan, sqlite3 *db, bool is_upsert,
                              Error *err)
{
    unsigned parts =
        TABLE_PART_COLUMNS | (is_upsert ? TABLE_PART_INDEXES | TABLE_PART_INDEX_COLUMNS : 0);
    if (!table_schema_load_parts(out, &plan->arena, db, plan->table, parts, err))
        return false;
    size_t visible_count = 0;
    for (size_t i = 0; i < out->columns.count; i++)
        if (out->columns.items[i].kind != TABLE_COLUMN_HIDDEN)
            out->columns.items[visible_count++] = out->columns.items[i];
    out->columns.count = visible_count;
    return true;
}

static const TableColumnInfo *find_column_by_name(const TableSchema *table, const ImportPlan *plan,
                                                  const char *name, Error *err)
{
    NameSuggestions suggestions = {.requested_name = name};
    for (size_t i = 0; i < table->columns.count; i++)
        if (sqlite3_stricmp(table->columns.items[i].name, name) == 0)
            return &table->columns.items[i];
    for (size_t i = 0; i < table->columns.count; i++)
        suggestions_add_candidate(&suggestions, table->columns.items[i].name);
    error_set(err, ERR_BAD_FILE,
              "Add the column to the table, rename it in the file, or import into a new table. If "
              "the file has no header, pass {param:headerLine} 0.",
              "column '%s' of the file does not exist in table %s", name, plan->table);
    suggestions_prepend_hint(&suggestions, err);
    return nullptr;
}

/* Returns true for the empty, unnamed column that a trailing delimiter produces. */
static bool is_trailing_padding(const ImportSource *source, const FileStats *stats,
                                size_t cell_index)
{
    return source->columns[cell_index].is_unnamed && stats->columns[cell_index].non_null_count == 0;
}

static bool match_columns(ImportPlan *plan, const TableSchema *table, const ImportSource *source,
                          const FileStats *stats, Warnings *warnings, Error *err)
{
    bool matches_by_position = source->options->has_no_header;
    if (matches_by_position && source->column_count != table->columns.count)
        return error_set(err, ERR_BAD_FILE, "Add a header line with the column names.",
                         "the file has %zu columns, and the table %s has %zu", source->column_count,
                         plan->table, table->columns.count);
    for (size_t i = 0; i < source->column_count; i++) {
        if (is_trailing_padding(source, stats, i))
            continue;
        const TableColumnInfo *column =
            matches_by_position ? &table->columns.items[i]
                                : find_column_by_name(table, plan, source->columns[i].name, err);
        if (!column)
            return false;
        if (column->kind != TABLE_COLUMN_ORDINARY)
            warnings_add(warnings, "%s is a generated column, so its values were ignored.",
                         column->name);
        else
            plan->targets[plan->target_count++] =
                (TargetColumn){.cell_index = i, .name = column->name, .type = column->type};
    }
    return true;
}

static TargetColumn *find_target(const ImportPlan *plan, const char *name)
{
    for (size_t i = 0; i < plan->target_count; i++)
        if (strcmp(plan->targets[i].name, name) == 0)
            return &plan->targets[i];
    return nullptr;
}

/* If every column of `key` is a target, flags those targets as the key and returns true. */
static bool select_key(ImportPlan *plan, const StringVector *key)
{
    for (size_t i = 0; i < key->count; i++)
        if (!key->items[i] || !find_target(plan, key->items[i]))
            return false;
    for (size_t i = 0; i < key->count; i++)
        find_target(plan, key->items[i])->is_key = true;
    return key->count > 0;
}

/* Chooses the primary key if the file has all its columns, or else the newest such unique index. */
static bool choose_upsert_key(ImportPlan *plan, const TableSchema *table, Error *err)
{
    if (select_key(plan, &table->primary_key))
        return true;
    for (size_t i = table->indexes.count; i > 0; i--) {
        const TableIndex *index = &table->indexes.items[i - 1];
        if (index->is_unique && !index->is_partial && select_key(plan, &index->columns))
            return true;
    }
    return error_set(
        err, ERR_BAD_ARGUMENT,
        "Add the key columns to the file, create a unique index, or set {param:mode} to append.",
        "{param:mode} upsert requires a primary or unique key of table %s, but the file contains "
        "no complete key",
        plan->table);
}

static bool plan_existing_table(ImportPlan *plan, sqlite3 *db, const ImportSource *source,
                                const FileStats *stats, Warnings *warnings, Error *err)
{
    TableSchema table;
    bool is_upsert = source->options->mode == IMPORT_UPSERT;
    plan->is_self_referencing = table_schema_has_foreign_key_to(db, plan->table, plan->table);
    bool ok = load_table_schema(&table, plan, db, is_upsert, err) &&
              match_columns(plan, &table, source, stats, warnings, err) &&
              (!is_upsert || stats->row_count == 0 || choose_upsert_key(plan, &table, err));
    table_schema_free(&table);
    return ok;
}

static bool plan_new_table(ImportPlan *plan, const ImportSource *source, const FileStats *stats,
                           Error *err)
{
    if (source->options->mode == IMPORT_UPSERT)
        return error_set(
            err, ERR_NOT_FOUND, "Create the table with a key first, or set {param:mode} to append.",
            "{param:mode} upsert requires an existing table, but `table` '%s' does not exist",
            plan->table);
    for (size_t i = 0; i < source->column_count; i++)
        if (!is_trailing_padding(source, stats, i))
            plan->targets[plan->target_count++] =
                (TargetColumn){.cell_index = i, .name = source->columns[i].name};
    return plan->target_count > 0 ||
           error_set(err, ERR_BAD_FILE, "Create the table first.",
                     "the file defines no columns for new table '%s'", plan->table);
}

bool import_plan_build(ImportPlan *plan, sqlite3 *db, const ImportSource *source,
                       const FileStats *stats, Warnings *warnings, Error *err)
{
    plan->table = source->options->table;
    plan->creates_table = true;
    plan->targets = arena_allocate(&plan->arena, source->column_count * sizeof(TargetColumn));
    if (!*plan->table || sqlite3_strnicmp(plan->table, "sqlite_", (int)strlen("sqlite_")) == 0)
        return error_set(err, ERR_BAD_ARGUMENT, "Pass a different `table`.",
                         "`table` '%s' must not be empty or start with sqlite_", plan->table);
    return (!db || (find_table(plan, db, err) && check_not_shadow_table(plan, db, err))) &&
           (plan->creates_table ? plan_new_table(plan, source, stats, err)
                                : plan_existing_table(plan, db, source, stats, warnings, err)) &&
           import_plan_choose_types(plan, source, stats, warnings, err);
}
