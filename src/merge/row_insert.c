/* Phase 2 of the row merge: inserts the spooled rows into the table with its final definition.
 * Rowids are preserved, unless an implicit rowid is already in use. */
#include "row_merge.h"
#include "row_writer.h"

#include "db/connection.h"

typedef struct {
    RowMerge *merge;
    RowWriter changed, added; /* `added` omits the columns that only ours has. */
    Cursor by_key, by_rowid;
    Spool displaced_rows;
} Inserter;

static bool insert_row(RowWriter *writer, const Row *row, bool preserves_rowid, Error *err)
{
    return row_writer_insert(
        writer, row, preserves_rowid,
        (RowConflict){.table = writer->table_info.table, .theirs = {&writer->layout, row}}, err);
}

static bool insert_changed_row(void *context, const Row *row, Error *err)
{
    Inserter *inserter = context;
    return insert_row(&inserter->changed, row, inserter->merge->our_table_info.rowid != nullptr,
                      err);
}

static bool insert_displaced_row(void *context, const Row *row, Error *err)
{
    Inserter *inserter = context;
    Merger *merger = inserter->merge->merger;
    bool ok = insert_row(&inserter->added, row, false, err);
    id_map_set(merger_get_id_map(merger, inserter->merge->table->name, true), row->rowid,
               sqlite3_last_insert_rowid(merger->db));
    return ok;
}

static bool are_rows_equal(const Inserter *inserter, const Row *ours, const Row *theirs)
{
    const RowLayout *layout = &inserter->added.layout;
    for (size_t i = 0; i < layout->table_info->column_count; i++) {
        size_t cell = layout->cell_indexes[i];
        if (inserter->merge->in_theirs[cell] &&
            !value_is_equal(&ours->cells[cell], &theirs->cells[cell]))
            return false;
    }
    return true;
}

static bool replace_row(Inserter *inserter, Cursor *ours, const Row *theirs, Error *err)
{
    const RowLayout *layout = &inserter->added.layout;
    const TableInfo *table_info = layout->table_info;
    Buffer match = {};
    sqlite3_stmt *deletion = nullptr;
    int64_t rowid = ours->row->rowid;
    cursor_reset(ours);
    cursor_write_key_match(&match, table_info);
    bool ok =
        table_info->is_virtual
            ? connection_prepare(&deletion, layout->db, err,
                                 "DELETE FROM main.\"%w\" WHERE \"%w\" = %lld", table_info->table,
                                 table_info->rowid, (long long)rowid)
            : connection_prepare(&deletion, layout->db, err, "DELETE FROM main.\"%w\" WHERE %s",
                                 table_info->table, buffer_get_string(&match)) &&
                  cursor_bind_key(deletion, layout, theirs->cells, err);
    if (ok)
        connection_next_row(deletion, &ok, err);
    sqlite3_finalize(deletion);
    buffer_free(&match);
    return ok && insert_row(&inserter->added, &(Row){rowid, theirs->cells}, true, err);
}

/* Returns true if SQLite assigns the ids, so rows that both sides added with one id are distinct
 * even if their cells are equal. That does not apply to an undo under AUTOINCREMENT, which never
 * reuses an id. */
static bool is_automatic_id(const Inserter *inserter)
{
    const RowLayout *layout = &inserter->added.layout;
    return (layout->table_info->rowid_is_key || layout->table_info->is_virtual) &&
           !(inserter->merge->merger->input->is_undo && id_reuse_is_autoincrement(layout));
}

static bool merge_same_key(Inserter *inserter, Cursor *ours, const Row *theirs, Error *err)
{
    Merger *merger = inserter->merge->merger;
    const RowLayout *layout = &inserter->added.layout;
    bool is_collision = is_automatic_id(inserter);
    RowConflict conflict = {
        .table = layout->table_info->table,
        .reason = is_collision ? "each side has a different new row under this id"
                               : "the same key was added on both sides",
        .ours = {layout, ours->row},
        .theirs = {layout, theirs},
    };
    merger->report->both_touched_count++;
    merger->report->has_id_collision |= is_collision;
    if (!is_collision && are_rows_equal(inserter, ours->row, theirs))
        return true;
    if (number_map_get(&merger->referenced_collisions,
                       report_hash_row(conflict.table, conflict.theirs))) {
        conflict.reason = "each side has a different new row under this id, and discarding one "
                          "would give the rows that refer to it another parent";
        merger->report->has_resolvable_conflict = true;
        report_add_row_conflict(merger->report, &conflict);
        return true;
    }

    Resolution resolution = merger_resolve_conflict(merger, &conflict, ALLOW_KEEP | ALLOW_APPLY);
    if (resolution != RESOLVE_NONE && is_collision)
        report_flag_table(merger->report, conflict.table, ROW_SKIPS_REPLAY_CHECK);
    merger->report->has_replaced_row |= resolution == RESOLVE_APPLY;
    if (resolution == RESOLVE_KEEP && is_collision)
        report_flag_row(merger->report, conflict.table, conflict.theirs, ROW_KEY_INVALIDATED);
    if (ours->row->rowid != theirs->rowid)
        id_map_set(merger_get_id_map(merger, conflict.table, true), theirs->rowid,
                   ours->row->rowid);
    return resolution != RESOLVE_APPLY || replace_row(inserter, ours, theirs, err);
}

static bool is_rejected(const RowMerge *merge, const Row *row)
{
    return merge->rejected_keys.count &&
           number_map_get(
               &merge->rejected_keys,
               report_hash_row(merge->table->name, (RowVersion){&merge->changes.after, row}));
}

static bool insert_added_row(void *context, const Row *row, Error *err)
{
    Inserter *inserter = context;
    RowWriter *writer = &inserter->added;
    bool preserves_rowid = writer->binds_rowid && inserter->merge->changes.after.table_info->rowid;
    if (is_rejected(inserter->merge, row))
        return true;
    if (inserter->merge->mode == ROW_MERGE_EXACT)
        return insert_row(writer, row, preserves_rowid, err);

    if (row_has_key(&writer->layout, row->cells)) {
        if (!cursor_seek_key(&inserter->by_key, row->cells, err))
            return false;
        if (inserter->by_key.row)
            return merge_same_key(inserter, &inserter->by_key, row, err);
    }
    if (preserves_rowid && !cursor_seek_rowid(&inserter->by_rowid, row->rowid, err))
        return false;
    if (!preserves_rowid || !inserter->by_rowid.row)
        return insert_row(writer, row, preserves_rowid, err);
    if (writer->table_info.is_virtual)
        return merge_same_key(inserter, &inserter->by_rowid, row, err);
    return spool_add_row(&inserter->displaced_rows, row, inserter->merge->cell_count, err);
}

static bool insert_spooled_rows(Inserter *inserter, RowWriter *writer, Spool *rows,
                                const bool *has_value, SpoolVisitor *insert, Error *err)
{
    RowMerge *merge = inserter->merge;
    return spool_is_empty(rows) ||
           (row_writer_open(writer, merge->merger, merge->table, merge->cell_names, has_value,
                            merge->cell_count, err) &&
            spool_visit_rows(rows, merge->cell_count, insert, inserter, err));
}

bool row_merge_insert_rows(RowMerge *merge, Error *err)
{
    VersionLookup versions = {.merger = merge->merger};
    Inserter inserter = {.merge = merge,
                         .changed.versions = &versions,
                         .by_key.layout = &inserter.added.layout,
                         .by_rowid.layout = &inserter.added.layout};
    bool ok = insert_spooled_rows(&inserter, &inserter.changed, &merge->changed_rows, nullptr,
                                  insert_changed_row, err) &&
              insert_spooled_rows(&inserter, &inserter.added, &merge->added_rows, merge->in_theirs,
                                  insert_added_row, err);
    cursor_close(&inserter.by_key);
    cursor_close(&inserter.by_rowid);
    ok = ok && spool_visit_rows(&inserter.displaced_rows, merge->cell_count, insert_displaced_row,
                                &inserter, err);
    version_lookup_close(&versions);
    row_writer_close(&inserter.changed);
    row_writer_close(&inserter.added);
    spool_free(&inserter.displaced_rows);
    return ok;
}
