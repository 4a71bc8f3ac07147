#include "row_merge.h"

#include "db/connection.h"

static size_t find_or_add_cell(RowMerge *merge, const char *name)
{
    for (size_t i = 0; i < merge->cell_count; i++)
        if (sqlite3_stricmp(merge->cell_names[i], name) == 0)
            return i;
    merge->cell_names[merge->cell_count] = name;
    return merge->cell_count++;
}

static void allocate_cells(RowMerge *merge, Arena *arena)
{
    size_t capacity = merge->changes.cell_count + merge->our_table_info.column_count + 1;
    Row *rows[] = {&merge->base_row, &merge->our_row, &merge->their_row, &merge->merged_row};
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        rows[i]->cells = arena_allocate(arena, capacity * sizeof(Value));
    merge->defaults = arena_allocate(arena, capacity * sizeof(Value));
    merge->cell_names = arena_allocate(arena, capacity * sizeof(char *));
    merge->in_base = arena_allocate(arena, capacity);
    merge->in_ours = arena_allocate(arena, capacity);
    merge->in_theirs = arena_allocate(arena, capacity);
}

static bool assign_cells(RowMerge *merge, Error *err)
{
    Arena *arena = &merge->merger->arena;
    const TableDiff *changes = &merge->changes;
    const TableInfo *table_info = &merge->our_table_info;
    allocate_cells(merge, arena);
    for (size_t i = 0; i < changes->cell_count; i++) {
        merge->cell_names[merge->cell_count++] = changes->cells[i].name;
        merge->in_base[i] = changes->cells[i].before != NO_COLUMN;
        merge->in_theirs[i] = changes->cells[i].after != NO_COLUMN;
        merge->defaults[i] = changes->before.default_values[i];
    }
    merge->our_layout = row_layout_create(arena, merge->merger->db, table_info);
    for (size_t i = 0; i < table_info->column_count; i++) {
        size_t cell = merge->our_layout.cell_indexes[i] =
            find_or_add_cell(merge, table_info->columns[i].name);
        merge->in_ours[cell] = true;
        if (cell >= changes->cell_count &&
            !column_get_default(&merge->defaults[cell], arena, &table_info->columns[i], err))
            return false;
    }
    merge->our_layout.cell_count = merge->cell_count;
    return true;
}

/* A side that lacks a column has not changed it, so its cell is copied from the base. */
static void load_base_and_theirs(RowMerge *merge, const Row *base, const Row *theirs)
{
    for (size_t i = 0; i < merge->cell_count; i++) {
        merge->base_row.cells[i] = base && merge->in_base[i] ? base->cells[i] : merge->defaults[i];
        merge->their_row.cells[i] =
            theirs && merge->in_theirs[i] ? theirs->cells[i] : merge->base_row.cells[i];
    }
    merge->base_row.rowid = base ? base->rowid : 0;
    merge->their_row.rowid = theirs ? theirs->rowid : 0;
    if (theirs)
        renumbering_apply(&merge->renumbering, merge->merger->report, &merge->their_row);
}

static void load_ours(RowMerge *merge, const Row *ours)
{
    for (size_t i = 0; i < merge->cell_count; i++)
        merge->our_row.cells[i] = merge->in_ours[i] ? ours->cells[i] : merge->base_row.cells[i];
    merge->our_row.rowid = ours->rowid;
}

static bool is_changed_by_theirs(const RowMerge *merge, size_t cell)
{
    return !value_is_equal(&merge->base_row.cells[cell], &merge->their_row.cells[cell]);
}

static bool is_changed_by_ours(const RowMerge *merge, size_t cell)
{
    return !value_is_equal(&merge->base_row.cells[cell], &merge->our_row.cells[cell]);
}

static bool differs_between_sides(const RowMerge *merge, size_t cell)
{
    return !value_is_equal(&merge->our_row.cells[cell], &merge->their_row.cells[cell]);
}

static bool is_base_cell_changed_by_theirs(const RowMerge *merge, size_t cell)
{
    return merge->in_base[cell] && is_changed_by_theirs(merge, cell);
}

static bool is_base_cell_changed_by_ours(const RowMerge *merge, size_t cell)
{
    return merge->in_base[cell] && is_changed_by_ours(merge, cell);
}

static bool is_changed_in_dropped_column(const RowMerge *merge, size_t cell)
{
    return !merge->in_ours[cell] && is_base_cell_changed_by_theirs(merge, cell);
}

static bool is_changed_differently(const RowMerge *merge, size_t cell)
{
    return is_changed_by_theirs(merge, cell) && is_changed_by_ours(merge, cell) &&
           differs_between_sides(merge, cell);
}

static bool is_same_change_to_number(const RowMerge *merge, size_t cell)
{
    int type = merge->our_row.cells[cell].type;
    return (type == SQLITE_INTEGER || type == SQLITE_FLOAT) && is_changed_by_ours(merge, cell) &&
           !differs_between_sides(merge, cell);
}

typedef bool CellPredicate(const RowMerge *merge, size_t cell);

/* Returns the name of the first cell that satisfies `predicate`, or null. */
static const char *find_cell(const RowMerge *merge, CellPredicate *predicate)
{
    for (size_t i = 0; i < merge->cell_count; i++)
        if (predicate(merge, i))
            return merge->cell_names[i];
    return nullptr;
}

/* The versions of the current row, as the cursors return them. */
typedef struct {
    const Row *base, *ours, *theirs;
    bool is_different_row; /* On one side, the key or rowid identifies a different row. */
} RowVersions;

static Resolution resolve_conflict(RowMerge *merge, const RowVersions *rows, const char *column,
                                   const char *reason, unsigned allowed)
{
    return merger_resolve_conflict(merge->merger,
                                   &(RowConflict){.table = merge->table->name,
                                                  .column = column,
                                                  .reason = reason,
                                                  .base = {&merge->changes.before, rows->base},
                                                  .ours = {&merge->our_layout, rows->ours},
                                                  .theirs = {&merge->changes.after, rows->theirs}},
                                   allowed);
}

static bool should_apply(RowMerge *merge, const RowVersions *rows, const char *column,
                         const char *reason)
{
    return resolve_conflict(merge, rows, column, reason, ALLOW_KEEP | ALLOW_APPLY) == RESOLVE_APPLY;
}

static bool find_our_row(RowMerge *merge, RowVersions *rows, Error *err)
{
    const TableInfo *table_info = &merge->our_table_info;
    bool is_equal = true, ok = true;
    if (table_info->is_virtual) {
        ok = cursor_seek_rowid(&merge->our_rows_by_rowid, merge->base_row.rowid, err);
        rows->ours = merge->our_rows_by_rowid.row;
    } else if (row_has_key(&merge->our_layout, merge->base_row.cells)) {
        ok = cursor_seek_key(&merge->our_rows_by_key, merge->base_row.cells, err);
        rows->ours = merge->our_rows_by_key.row;
    } else if (table_info->rowid) {
        ok = row_finder_find(&rows->ours, &is_equal, &merge->finder, &merge->base_row, err);
    } else {
        return error_set(err, ERR_QUERY_ERROR, "", "no key or rowid identifies the rows of %s",
                         table_info->table);
    }
    if (ok && rows->ours)
        load_ours(merge, rows->ours);
    rows->is_different_row = !is_equal;
    return ok;
}

/* Sets *out to true if ours has a row with the key and cells of `added_row`. Overwrites
 * `merge->merged_row`. */
static bool is_added_by_ours(bool *out, RowMerge *merge, const Row *added_row, Error *err)
{
    Value *cells = merge->merged_row.cells;
    for (size_t i = 0; i < merge->cell_count; i++)
        cells[i] = merge->in_theirs[i] ? added_row->cells[i] : merge->defaults[i];
    *out = row_has_key(&merge->our_layout, cells);
    if (*out && !cursor_seek_key(&merge->our_rows_by_key, cells, err))
        return false;
    const Row *ours = merge->our_rows_by_key.row;
    *out = *out && ours;
    for (size_t i = 0; *out && i < merge->cell_count; i++)
        *out = !(merge->in_ours[i] && merge->in_theirs[i]) ||
               value_is_equal(&ours->cells[i], &cells[i]);
    return true;
}

/* Handles a row whose key theirs changed, and that ours deleted or changed in `column`.
 * `rows.theirs` is the row with the new key, or null if it is unknown. */
static bool merge_changed_key(RowMerge *merge, RowVersions rows, const char *column, Error *err)
{
    static const char *const reasons[2][2] = {
        {"deleted on one side, and the other may have changed its key",
         "changed on one side, and the other may have changed its key"},
        {"its key was changed on one side, and it was deleted on the other",
         "its key was changed on one side, and a cell on the other"},
    };
    bool is_same_change = false;
    if (!rows.ours && rows.theirs && !is_added_by_ours(&is_same_change, merge, rows.theirs, err))
        return false;
    if (is_same_change)
        return true;
    Resolution resolution = resolve_conflict(merge, &rows, column,
                                             reasons[rows.theirs != nullptr][rows.ours != nullptr],
                                             rows.theirs ? ALLOW_KEEP | ALLOW_APPLY : ALLOW_APPLY);
    if (resolution != RESOLVE_APPLY && rows.theirs)
        *number_map_get_or_insert(
            &merge->rejected_keys,
            report_hash_row(merge->table->name, (RowVersion){&merge->changes.after, rows.theirs})) =
            true;
    return resolution != RESOLVE_APPLY || !rows.ours || row_merge_delete_row(merge, err);
}

static bool merge_removed_row(RowMerge *merge, const RowVersions *rows, Error *err)
{
    /* In a merge, a value in a new column does not prevent the deletion. An undo must preserve
     * every later write. */
    CellPredicate *is_changed =
        merge->merger->input->is_undo ? is_changed_by_ours : is_base_cell_changed_by_ours;
    const char *column = rows->ours ? find_cell(merge, is_changed) : nullptr;
    if (!rows->ours || column) {
        RowVersions versions = *rows;
        KeyChange change;
        merge->merger->report->both_touched_count++;
        if (!key_change_find(&change, &versions.theirs, &merge->key_changes, rows->base, err))
            return false;
        if (change != KEY_NOT_CHANGED)
            return merge_changed_key(merge, versions, column, err);
    }
    if (!rows->ours || (column && !should_apply(merge, rows, column,
                                                "deleted on one side and changed on the other")))
        return true;
    return row_merge_delete_row(merge, err);
}

static bool merge_change_to_missing_row(RowMerge *merge, const RowVersions *rows, Error *err)
{
    const char *column = find_cell(merge, is_base_cell_changed_by_theirs);
    merge->merger->report->both_touched_count++;
    if (!column ||
        !should_apply(merge, rows, column, "changed on one side and deleted on the other"))
        return true;
    return spool_add_row(&merge->added_rows, &merge->their_row, merge->cell_count, err);
}

static bool detect_reused_id(RowMerge *merge, RowVersions *rows, Error *err)
{
    bool *is_different = &rows->is_different_row;
    return (*is_different ||
            id_reuse_is_different_row(is_different, &merge->our_reuse, &merge->base_row,
                                      &merge->our_row, &merge->their_row, err)) &&
           (*is_different ||
            id_reuse_is_different_row(is_different, &merge->their_reuse, &merge->base_row,
                                      &merge->their_row, nullptr, err));
}

/* Returns the resolution for cells that both sides changed, or RESOLVE_NONE to skip the row. */
static Resolution resolve_changed_row(RowMerge *merge, const RowVersions *rows)
{
    static const struct {
        CellPredicate *predicate;
        const char *reason;
    } conflicts[] = {
        {is_changed_in_dropped_column, "changed in a column that the other side dropped"},
        {is_changed_differently, "changed differently on both sides"},
        {is_same_change_to_number,
         "both sides changed this number in the same way, and each may be an increment"},
    };
    const char *column = nullptr, *reason = nullptr;
    for (size_t i = 0; !column && i < COUNT_OF(conflicts); i++)
        if ((column = find_cell(merge, conflicts[i].predicate)))
            reason = conflicts[i].reason;
    if (!reason && !find_cell(merge, differs_between_sides))
        return RESOLVE_NONE;
    if (!reason && rows->is_different_row)
        reason = "this may be another row: a UNIQUE value or most other cells differ";
    if (!reason)
        return RESOLVE_APPLY;
    Resolution resolution = resolve_conflict(merge, rows, column, reason, ALLOW_KEEP | ALLOW_APPLY);
    return resolution == RESOLVE_KEEP && rows->is_different_row ? RESOLVE_NONE : resolution;
}

static bool merge_changed_row(RowMerge *merge, RowVersions *rows, Error *err)
{
    if (!rows->ours)
        return merge_change_to_missing_row(merge, rows, err);
    if (find_cell(merge, is_changed_by_ours)) {
        merge->merger->report->both_touched_count++;
        if (!detect_reused_id(merge, rows, err))
            return false;
    }
    Resolution resolution = resolve_changed_row(merge, rows);
    if (resolution == RESOLVE_NONE)
        return true;
    for (size_t i = 0; i < merge->cell_count; i++) {
        bool uses_theirs = is_changed_by_theirs(merge, i) &&
                           (resolution == RESOLVE_APPLY || !is_changed_by_ours(merge, i));
        merge->merged_row.cells[i] = (uses_theirs ? &merge->their_row : &merge->our_row)->cells[i];
    }
    merge->merged_row.rowid = merge->our_row.rowid;
    if (rows->theirs->rowid != merge->our_row.rowid && !merge->our_table_info.rowid_is_key)
        id_map_set(merger_get_id_map(merge->merger, merge->table->name, true), rows->theirs->rowid,
                   merge->our_row.rowid);
    return row_merge_update_row(merge, err);
}

static bool merge_added_row(RowMerge *merge, const RowVersions *rows, Error *err)
{
    const char *column = find_cell(merge, is_changed_in_dropped_column);
    if (column &&
        !should_apply(merge, rows, column, "has a value in a column that the other side dropped"))
        return true;
    return spool_add_row(&merge->added_rows, &merge->their_row, merge->cell_count, err);
}

/* Checks the values that will be bound: the key of `merge->base_row`, and each cell that theirs
 * changed. */
static bool check_bound_cells(const RowMerge *merge, Error *err)
{
    const TableInfo *table_info = &merge->our_table_info;
    bool ok = true;
    for (size_t i = 0; ok && i < table_info->key_count; i++)
        ok = value_check_writable(
            &merge->base_row.cells[merge->our_layout.cell_indexes[table_info->key[i].column]], err);
    for (size_t i = 0; ok && i < merge->cell_count; i++)
        ok = !is_changed_by_theirs(merge, i) ||
             value_check_writable(&merge->their_row.cells[i], err);
    return ok;
}

static bool merge_row(void *context, const Row *base, const Row *theirs, Error *err)
{
    RowMerge *merge = context;
    RowVersions rows = {.base = base, .theirs = theirs};
    load_base_and_theirs(merge, base, theirs);
    if (!base)
        return merge_added_row(merge, &rows, err);
    if (theirs && !find_cell(merge, is_changed_by_theirs))
        return true;
    bool is_key_invalidated;
    if (!check_bound_cells(merge, err) || !find_our_row(merge, &rows, err) ||
        !id_reuse_is_key_invalidated(&is_key_invalidated, merge->merger,
                                     (RowVersion){&merge->changes.before, base},
                                     (RowVersion){&merge->our_layout, rows.ours}, true, err))
        return false;
    if (is_key_invalidated) {
        resolve_conflict(
            merge, &rows, nullptr,
            "an earlier merge, undo or restore gave this row another id or left it out",
            ALLOW_KEEP);
        return true;
    }
    return theirs ? merge_changed_row(merge, &rows, err) : merge_removed_row(merge, &rows, err);
}

static bool load_layouts(RowMerge *merge, Error *err)
{
    Merger *merger = merge->merger;
    const MergeTable *table = merge->table;
    TableInfo *table_info = &merge->our_table_info;
    bool is_exact = merge->mode == ROW_MERGE_EXACT;
    if (!(is_exact ? table_diff_open_by_rowid : table_diff_open)(
            &merge->changes, &merger->theirs, (ObjectPair){table->base, table->theirs}, err))
        return false;
    if (is_exact) {
        *table_info = *merge->changes.after.table_info;
        return assign_cells(merge, err);
    }
    if (!table_info_load(table_info, &merger->arena, merger->db, table->name, err))
        return false;
    table_info->is_virtual = table->ours->module != nullptr;
    table_info->rowid_is_key |= table_info->is_virtual;
    if (!assign_cells(merge, err))
        return false;
    const RowLayout *base = &merge->changes.before, *theirs = &merge->changes.after;
    merge->our_reuse = id_reuse_init(&merger->arena, &merger->ours, base, &merge->our_layout);
    merge->their_reuse = id_reuse_init(&merger->arena, &merger->theirs, base, theirs);
    return renumbering_load(&merge->renumbering, merger, table->name, theirs, err);
}

bool row_merge_apply_changes(RowMerge *merge, Merger *merger, const MergeTable *table,
                             RowMergeMode mode, Error *err)
{
    *merge = (RowMerge){.merger = merger,
                        .table = table,
                        .mode = mode,
                        .our_rows_by_key.layout = &merge->our_layout,
                        .our_rows_by_rowid.layout = &merge->our_layout};
    if (!load_layouts(merge, err))
        return false;
    bool *is_shared = arena_allocate(&merger->arena, merge->cell_count + 1);
    for (size_t i = 0; i < merge->cell_count; i++)
        is_shared[i] = merge->in_base[i] && merge->in_ours[i];
    merge->finder = (RowFinder){.base.layout = &merge->changes.before,
                                .ours.layout = &merge->our_layout,
                                .is_shared = is_shared,
                                .cell_count = merge->cell_count};
    merge->key_changes =
        (KeyChangeFinder){.changes = &merge->changes,
                          .flags = touched_get_flags(merger->theirs.touched, table->name)};

    bool ok = table_diff_visit_rows(&merge->changes, merge_row, merge, err);
    cursor_close(&merge->our_rows_by_key);
    cursor_close(&merge->our_rows_by_rowid);
    row_finder_free(&merge->finder);
    key_change_free(&merge->key_changes);
    sqlite3_finalize(merge->deletion);
    sqlite3_finalize(merge->update);
    return ok;
}

void row_merge_free(RowMerge *merge)
{
    spool_free(&merge->changed_rows);
    spool_free(&merge->added_rows);
    number_map_free(&merge->rejected_keys);
}
