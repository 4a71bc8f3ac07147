/* A virtual table is created and dropped by editing sqlite_schema, and its shadow tables are copied
 * as ordinary tables. Its module is never called, so the stored data is copied exactly. */
#include "table_copy.h"

#include "row_merge.h"
#include "row_writer.h"

#include "base/deadline.h"
#include "db/connection.h"

typedef bool TableAction(Merger *merger, const MergeTable *table, Error *err);

static bool visit_shadow_tables(Merger *merger, const Schema *schema, const SchemaObject *owner,
                                TableAction *action, Error *err)
{
    for (size_t i = 0; i < schema->count; i++) {
        if (schema->objects[i].type != OBJECT_TABLE || schema->objects[i].owner != owner)
            continue;
        MergeTable shadow = merger_find_table(merger, schema->objects[i].name);
        if (!action(merger, &shadow, err))
            return false;
    }
    return true;
}

bool table_drop(Merger *merger, const MergeTable *table, Error *err)
{
    touched_set_flags(merger->touched, table->name, TOUCH_DROPPED);
    if (!table->ours->module)
        return connection_exec(merger->db, err, "DROP TABLE main.\"%w\"", table->name);
    return merger_edit_schema_table(
               merger, err, "DELETE FROM main.sqlite_schema WHERE type = 'table' AND name = %Q",
               table->ours->name) &&
           visit_shadow_tables(merger, &merger->ours.after_schema, table->ours, table_drop, err);
}

/* Copies every row of `source` into `table`, matching columns by name. */
static bool copy_rows(Merger *merger, const MergeTable *table, const RowLayout *source,
                      const Renumbering *renumbering, Error *err)
{
    const TableInfo *table_info = source->table_info;
    const char **names =
        arena_allocate(&merger->arena, (table_info->column_count + 1) * sizeof *names);
    for (size_t i = 0; i < table_info->column_count; i++)
        names[i] = table_info->columns[i].name;
    RowWriter writer = {};
    Cursor rows = {};
    RowConflict conflict = {.table = table->name};
    *(source->db == merger->db ? &conflict.ours : &conflict.theirs) =
        (RowVersion){source, &rows.current};

    bool ok =
        row_writer_open(&writer, merger, table, names, nullptr, table_info->column_count, err) &&
        cursor_scan(&rows, source, nullptr, err);
    while (ok && (ok = cursor_next(&rows, err) && deadline_check(err)) && rows.row) {
        renumbering_apply(renumbering, merger->report, &rows.current);
        ok = row_writer_insert(&writer, rows.row, table_info->rowid != nullptr, conflict, err);
    }
    cursor_close(&rows);
    row_writer_close(&writer);
    return ok;
}

bool table_copy_from_theirs(Merger *merger, const MergeTable *table, Error *err)
{
    Arena *arena = &merger->arena;
    touched_set_flags(merger->touched, table->name, TOUCH_ALL_ROWS);
    if (table->theirs->module) {
        const char *name = table->theirs->name;
        return merger_edit_schema_table(
                   merger, err, "INSERT INTO main.sqlite_schema VALUES ('table', %Q, %Q, 0, %Q)",
                   name, name, table->theirs->sql) &&
               visit_shadow_tables(merger, &merger->theirs.after_schema, table->theirs,
                                   table_copy_from_theirs, err);
    }
    TableInfo table_info;
    Renumbering renumbering;
    if (!table_info_load(&table_info, arena, merger->theirs.after, table->name, err))
        return false;
    RowLayout source = row_layout_create(arena, merger->theirs.after, &table_info);
    if (table->theirs->owner)
        merger_add_merged_table(merger, table);
    return merger_run_ddl(merger, table->theirs->sql, err) &&
           renumbering_load(&renumbering, merger, table->name, &source, err) &&
           copy_rows(merger, table, &source, &renumbering, err);
}

static bool copy_changed_rows(Merger *merger, const MergeTable *shadow, Error *err)
{
    if (!shadow->ours)
        return table_copy_from_theirs(merger, shadow, err);
    RowMerge rows;
    bool ok = row_merge_apply_changes(&rows, merger, shadow, ROW_MERGE_EXACT, err) &&
              row_merge_insert_rows(&rows, err);
    row_merge_free(&rows);
    merger_add_merged_table(merger, shadow);
    merger_require_exact_sql(merger, shadow->ours, shadow->theirs);
    return ok;
}

/* FTS3 creates some of its shadow tables on first use. */
static bool drop_if_absent_in_theirs(Merger *merger, const MergeTable *shadow, Error *err)
{
    return shadow->theirs || table_drop(merger, shadow, err);
}

bool table_copy_shadow_changes(Merger *merger, const MergeTable *table, Error *err)
{
    return visit_shadow_tables(merger, &merger->ours.after_schema, table->ours,
                               drop_if_absent_in_theirs, err) &&
           visit_shadow_tables(merger, &merger->theirs.after_schema, table->theirs,
                               copy_changed_rows, err) &&
           merger_reload_schema(merger, err);
}

/* With legacy_alter_table, renaming the old table does not rewrite references to it. The new table
 * therefore has exactly the definition `sql`, and views and foreign keys resolve to it. */
bool table_rebuild(Merger *merger, const MergeTable *table, const char *sql, Error *err)
{
    static const char temporary_name[] = "localdb: table being rebuilt";
    sqlite3 *db = merger->db;
    TableInfo table_info;
    touched_set_flags(merger->touched, table->name, TOUCH_ALL_ROWS);
    connection_set_option(db, SQLITE_DBCONFIG_LEGACY_ALTER_TABLE, true);
    bool ok = connection_exec(db, err, "ALTER TABLE main.\"%w\" RENAME TO \"%w\"", table->name,
                              temporary_name);
    connection_set_option(db, SQLITE_DBCONFIG_LEGACY_ALTER_TABLE, false);
    if (!ok || !merger_run_ddl(merger, sql, err) ||
        !table_info_load(&table_info, &merger->arena, db, temporary_name, err))
        return false;
    RowLayout source = row_layout_create(&merger->arena, db, &table_info);
    return copy_rows(merger, table, &source, &(Renumbering){}, err) &&
           connection_exec(db, err, "DROP TABLE main.\"%w\"", temporary_name);
}
