/* A table that only theirs changed is copied exactly. One that both sides changed is merged cell by
 * cell, and its definition column by column. */
#include "table_merge.h"

#include "migration_check.h"
#include "row_merge.h"
#include "table_copy.h"

#include "db/connection.h"
#include "diff/ddl_merge.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    Merger *merger;
    const TableDiff *ours;             /* From the base to ours. */
    const TableInfo *their_table_info; /* Null if theirs drops the table. */
} LossCheck;

static const char *find_lost_column(const LossCheck *check, const Row *base, const Row *ours)
{
    const TableDiff *diff = check->ours;
    for (size_t i = 0; i < diff->cell_count; i++) {
        CellSource cell = diff->cells[i];
        if (cell.before == NO_COLUMN || cell.after == NO_COLUMN ||
            table_info_find_column(check->their_table_info, cell.name) != NO_COLUMN)
            continue;
        Value value;
        Error ignored;
        if (base)
            value = base->cells[i];
        else /* On failure, `value` is NULL. */
            (void)column_get_default(&value, &check->merger->arena,
                                     &diff->after.table_info->columns[cell.after], &ignored);
        if (!value_is_equal(&ours->cells[i], &value))
            return cell.name;
    }
    return nullptr;
}

static bool report_lost_row(void *context, const Row *base, const Row *ours, Error *)
{
    const LossCheck *check = context;
    const char *column =
        ours && check->their_table_info ? find_lost_column(check, base, ours) : nullptr;
    if (!ours || (check->their_table_info && !column))
        return true;
    check->merger->report->both_touched_count++;
    merger_resolve_conflict(
        check->merger,
        &(RowConflict){.table = check->ours->name,
                       .column = column,
                       .reason = column ? "the column would be dropped with this newer value"
                                        : "the table would be dropped with this newer row",
                       .base = {&check->ours->before, base},
                       .ours = {&check->ours->after, ours}},
        ALLOW_APPLY);
    return true;
}

static bool has_dropped_column(const TableInfo *base, const TableInfo *theirs)
{
    for (size_t i = 0; i < base->column_count; i++)
        if (table_info_find_column(theirs, base->columns[i].name) == NO_COLUMN)
            return true;
    return false;
}

/* Reports the data that ours has written into a table or column that theirs drops. */
static bool check_for_lost_data(Merger *merger, const MergeTable *table, Error *err)
{
    TableDiff ours;
    TableInfo their_table_info;
    LossCheck check = {merger, &ours, table->theirs ? &their_table_info : nullptr};
    if (!table_diff_open(&ours, &merger->ours, (ObjectPair){table->base, table->ours}, err) ||
        (table->theirs && !table_info_load(&their_table_info, &merger->arena, merger->theirs.after,
                                           table->name, err)))
        return false;
    return (table->theirs && !has_dropped_column(ours.before.table_info, &their_table_info)) ||
           table_diff_visit_rows(&ours, report_lost_row, &check, err);
}

/* Only RESOLVE_APPLY resolves a table conflict. The caller merges the table in either case. */
static void resolve_table_conflict(Merger *merger, const MergeTable *table, const char *reason)
{
    merger->report->has_resolvable_conflict = true;
    if (merger->input->resolution == RESOLVE_APPLY)
        merger->report->resolved_count++;
    else
        merger_report_table_conflict(merger, table, reason);
}

static bool merge_dropped_table(Merger *merger, const MergeTable *table, Error *err)
{
    if (!table->ours)
        return true;
    if (!ddl_is_equivalent(table->base->sql, table->ours->sql)) {
        merger_report_table_conflict(merger, table, "dropped on one side and altered on the other");
        return true;
    }
    /* An external-content index holds only derived data. */
    RowStorage storage = table_get_row_storage(&merger->ours.after_schema, table->ours);
    bool is_unchanged = storage == ROWS_INDEXED;
    if (!is_unchanged &&
        !merger_is_unchanged_by_ours(&is_unchanged, merger, table, storage != ROWS_STORED, err))
        return false;
    if (!is_unchanged && storage != ROWS_STORED)
        resolve_table_conflict(merger, table, "would be dropped with newer data");
    return (is_unchanged || storage != ROWS_STORED || check_for_lost_data(merger, table, err)) &&
           table_drop(merger, table, err);
}

static bool merge_table_dropped_by_ours(Merger *merger, const MergeTable *table, Error *err)
{
    bool is_unchanged;
    if (!merger_is_unchanged_by_theirs(&is_unchanged, merger, table, err))
        return false;
    if (!is_unchanged)
        merger_report_table_conflict(merger, table,
                                     table->ours ? "changed on one side and replaced on the other"
                                                 : "changed on one side and dropped on the other");
    return true;
}

static bool merge_rows(Merger *merger, const MergeTable *table, RowMergeMode mode, const char *sql,
                       Error *err)
{
    RowMerge rows;
    int64_t conflict_count = merger->report->conflict_count;
    bool ok = row_merge_apply_changes(&rows, merger, table, mode, err);
    /* A row that was skipped because of a conflict may violate the new definition. */
    if (mode != ROW_MERGE_REBUILD)
        ok = ok && row_merge_insert_rows(&rows, err);
    else if (merger->report->conflict_count == conflict_count)
        ok = ok && table_rebuild(merger, table, sql, err) && row_merge_insert_rows(&rows, err);
    row_merge_free(&rows);
    return ok;
}

/* Sets *is_defined to true if ours already has the definition `sql`, or if ADD COLUMN produced it.
 */
static bool try_add_columns(bool *is_defined, Merger *merger, const MergeTable *table,
                            const char *sql, Error *err)
{
    StringVector columns = {};
    bool ok = true;
    *is_defined = merger_is_same_definition(merger, table->ours->sql, sql) ||
                  ddl_find_added_columns(&columns, &merger->arena, table->ours->sql, sql);
    for (size_t i = 0; ok && *is_defined && i < columns.count; i++) {
        merger->touched->has_schema_change = true;
        ok = connection_exec(merger->db, err, "ALTER TABLE main.\"%w\" ADD COLUMN %s", table->name,
                             columns.items[i]);
    }
    free(columns.items);
    return ok;
}

/* Returns the merged SQL definition, or null if both sides changed one column or option
 * differently. */
static const char *merge_definition(Merger *merger, const MergeTable *table)
{
    const char *ours = table->ours->sql, *theirs = table->theirs->sql;
    if (!table->base)
        return ddl_is_equivalent(ours, theirs) ? ours : nullptr;
    if (strcmp(table->base->sql, theirs) == 0)
        return ours;
    if (ddl_is_equivalent(table->base->sql, ours))
        return theirs;
    if (ddl_is_equivalent(table->base->sql, theirs) || ddl_is_equivalent(ours, theirs))
        return ours;
    return ddl_merge_table(&merger->arena, table->base->sql, ours, theirs, merger->input->is_undo);
}

/* Sets *out to true if ours renamed `table` and a new table with the old name has the same first
 * row, as after a rebuild that retains a backup. */
static bool is_renamed_and_copied(bool *out, Merger *merger, const MergeTable *table, Error *err)
{
    TableNames names = merger_get_original_names(merger, table->name);
    TableInfo table_infos[2];
    RowLayout layouts[2];
    Cursor cursors[2] = {};
    *out = false;
    if (!names.base || !names.ours || sqlite3_stricmp(names.base, names.ours) == 0)
        return true;
    MergeTable copy = merger_find_table(merger, names.base);
    if (!copy.ours || copy.ours->module || copy.base)
        return true;

    bool ok = true;
    for (size_t i = 0; ok && i < COUNT_OF(cursors); i++) {
        ok = table_info_load(&table_infos[i], &merger->arena, merger->db,
                             i ? copy.name : table->name, err);
        layouts[i] = row_layout_create(&merger->arena, merger->db, &table_infos[i]);
        ok = ok && cursor_scan(&cursors[i], &layouts[i], nullptr, err) &&
             cursor_next(&cursors[i], err);
    }
    *out = ok && cursors[0].row && cursors[1].row &&
           table_info_count_common_columns(&table_infos[0], &table_infos[1]) > 0 &&
           report_have_equal_cells((RowVersion){&layouts[0], cursors[0].row},
                                   (RowVersion){&layouts[1], cursors[1].row});
    cursor_close(&cursors[0]);
    cursor_close(&cursors[1]);
    return ok;
}

/* Sets `*out` if an undo restores a column whose position is unknown: another program has either
 * dropped a column and added one, or renamed it, and its values do not show which. */
static bool is_column_position_unknown(bool *out, Merger *merger, const MergeTable *table,
                                       Error *err)
{
    TableInfo base, ours, theirs;
    *out = false;
    if (!merger->input->is_undo || !merger->input->our_changes->is_unbounded || !table->base ||
        strcmp(table->base->sql, table->ours->sql) == 0)
        return true;
    bool ok = table_info_load(&base, &merger->arena, merger->theirs.before, table->name, err) &&
              table_info_load(&ours, &merger->arena, merger->db, table->name, err) &&
              table_info_load(&theirs, &merger->arena, merger->theirs.after, table->name, err);
    if (!ok || !has_dropped_column(&ours, &base))
        return ok;
    bool is_after_replaced_column = false;
    for (size_t i = 0; i < theirs.column_count; i++) {
        const char *name = theirs.columns[i].name;
        if (table_info_find_column(&base, name) == NO_COLUMN)
            *out |= is_after_replaced_column;
        else if (table_info_find_column(&ours, name) == NO_COLUMN)
            is_after_replaced_column = true;
    }
    return ok;
}

static bool merge_ordinary_table(Merger *merger, const MergeTable *table, Error *err)
{
    const char *sql = merge_definition(merger, table);
    bool is_unchanged = false, is_defined;
    if (!sql) {
        merger_report_table_conflict(merger, table, "defined differently on both sides");
        return true;
    }
    bool is_copied, is_position_unknown;
    if (!is_renamed_and_copied(&is_copied, merger, table, err) ||
        !is_column_position_unknown(&is_position_unknown, merger, table, err))
        return false;
    if (is_position_unknown)
        resolve_table_conflict(merger, table,
                               "the position of the restored column is unknown, since another "
                               "program renamed or replaced a column");
    if (is_copied)
        resolve_table_conflict(merger, table,
                               "the other side renamed this table and copied its rows to the old "
                               "name, where the change would be missing");
    /* If theirs needs a full scan, one of ours is allowed too. Renumbering identifies rows by key,
     * so it excludes ROW_MERGE_EXACT. */
    bool may_scan =
        !table_diff_find_scope(&merger->theirs, (ObjectPair){table->base, table->theirs});
    if ((merger->report->renumbered_count == 0 &&
         !merger_is_unchanged_by_ours(&is_unchanged, merger, table, may_scan, err)) ||
        (!is_unchanged && !migration_check_table(merger, table, err)) ||
        !try_add_columns(&is_defined, merger, table, sql, err))
        return false;
    if (is_defined && sql == table->theirs->sql)
        merger_require_exact_sql(merger, table->ours, table->theirs);

    if (is_defined)
        return merge_rows(merger, table, is_unchanged ? ROW_MERGE_EXACT : ROW_MERGE_IN_PLACE, sql,
                          err);
    if (is_unchanged)
        return table_drop(merger, table, err) && table_copy_from_theirs(merger, table, err);
    return check_for_lost_data(merger, table, err) &&
           merge_rows(merger, table, ROW_MERGE_REBUILD, sql, err);
}

static bool merge_virtual_table(Merger *merger, const MergeTable *table, Error *err)
{
    bool has_rows =
        table_get_row_storage(&merger->theirs.after_schema, table->theirs) == ROWS_STORED;
    bool is_unchanged;
    if (table->base && ddl_is_equivalent(table->base->sql, table->ours->sql) &&
        strcmp(table->base->sql, table->theirs->sql) != 0)
        merger_require_exact_sql(merger, table->ours, table->theirs);
    if (!merger_is_unchanged_by_ours(&is_unchanged, merger, table, !has_rows, err))
        return false;
    if (is_unchanged)
        return table_copy_shadow_changes(merger, table, err);
    if (has_rows) {
        merger_add_merged_table(merger, table);
        return merge_rows(merger, table, ROW_MERGE_IN_PLACE, nullptr, err);
    }
    if (!merger_is_unchanged_by_theirs(&is_unchanged, merger, table, err))
        return false;
    if (!is_unchanged)
        merger_report_table_conflict(
            merger, table,
            "both sides changed this virtual table, and its rows cannot be written one by one");
    return true;
}

static bool merge_table(Merger *merger, const MergeTable *table, Error *err)
{
    assert(table->base || table->theirs);
    const SchemaObject *object = table->theirs ? table->theirs : table->base;
    if (!object->module)
        merger_add_merged_table(merger, table);
    if (!table->theirs)
        return merge_dropped_table(merger, table, err);
    if (!table->ours && !table->base)
        return table_copy_from_theirs(merger, table, err);
    if (table->base && (!table->ours || !schema_has_same_module(table->base, table->ours)))
        return merge_table_dropped_by_ours(merger, table, err);
    if (!schema_has_same_module(table->ours, table->theirs)) {
        merger_report_table_conflict(merger, table, "defined differently on both sides");
        return true;
    }
    return object->module ? merge_virtual_table(merger, table, err)
                          : merge_ordinary_table(merger, table, err);
}

/* A virtual table that theirs replaced has two pairs: one drops it, and one creates it. */
static MergeTable get_versions(const Merger *merger, ObjectPair pair)
{
    MergeTable table = merger_find_table(merger, diff_get_name(pair));
    if (!pair.before && table.base)
        table.ours = nullptr;
    table.base = pair.before;
    table.theirs = pair.after;
    return table;
}

bool table_merge_all(Merger *merger, const TextIndexPlan *text_indexes, Error *err)
{
    bool ok = true;
    /* Tables are dropped first, so that their names can be reused. */
    for (int exists_in_theirs = 0; ok && exists_in_theirs < 2; exists_in_theirs++) {
        for (size_t i = 0; ok && i < merger->theirs.tables.count; i++) {
            MergeTable table = get_versions(merger, merger->theirs.tables.items[i]);
            if ((table.theirs != nullptr) != exists_in_theirs ||
                !merger_is_selected(merger, table.name) ||
                text_index_is_planned(text_indexes, &table))
                continue;
            ok = merge_table(merger, &table, err) ||
                 merger_report_failure(merger, "table", table.name, err);
        }
    }
    return ok && report_check_conflicts(merger->report, err);
}
