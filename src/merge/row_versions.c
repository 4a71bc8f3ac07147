#include "row_versions.h"

static bool load_side(VersionLookup *lookup, size_t side, sqlite3 *db, const char *table,
                      Error *err)
{
    Arena *arena = &lookup->merger->arena;
    TableInfo *table_info = &lookup->table_infos[side];
    if (lookup->key_cells[side])
        return true;
    if (!db || !table || !table_info_load(table_info, arena, db, table, err))
        return false;
    lookup->layouts[side] = row_layout_create(arena, db, table_info);
    lookup->cursors[side].layout = &lookup->layouts[side];
    lookup->key_cells[side] = arena_allocate(arena, (table_info->column_count + 1) * sizeof(Value));
    return true;
}

/* Copies the key of `merged` to `cells`. Returns false if `table_info` has a different key. A key
 * column whose name `merged` lacks was renamed, and is matched by its position in the key. */
static bool copy_key(Value *cells, const TableInfo *table_info, RowVersion merged)
{
    const TableInfo *merged_table_info = merged.layout->table_info;
    if (table_info->key_count != merged_table_info->key_count)
        return false;
    for (size_t i = 0; i < table_info->key_count; i++) {
        int name_match = table_info_find_column(
            merged_table_info, table_info->columns[table_info->key[i].column].name);
        size_t column =
            name_match == NO_COLUMN ? merged_table_info->key[i].column : (size_t)name_match;
        size_t cell = merged.layout->cell_indexes[column];
        if (cell >= merged.layout->cell_count)
            return false;
        cells[table_info->key[i].column] = merged.row->cells[cell];
    }
    return table_info->key_count > 0;
}

void version_lookup_fill(VersionLookup *lookup, RowConflict *conflict, RowVersion merged)
{
    const Merger *merger = lookup->merger;
    const struct {
        sqlite3 *db;
        const char *table;
        RowVersion *version;
    } sides[] = {
        [REPORT_BASE] = {merger->theirs.before, conflict->table, &conflict->base},
        [REPORT_OURS] = {merger->input->ours_before,
                         merger_get_original_names(merger, conflict->table).ours, &conflict->ours},
        [REPORT_THEIRS] = {merger->theirs.after, conflict->table, &conflict->theirs},
    };
    Error ignored; /* A failed lookup only omits that version from `conflict`. */
    for (size_t i = 0; i < COUNT_OF(sides); i++) {
        Cursor *cursor = &lookup->cursors[i];
        if (load_side(lookup, i, sides[i].db, sides[i].table, &ignored) &&
            copy_key(lookup->key_cells[i], &lookup->table_infos[i], merged) &&
            cursor_seek_key(cursor, lookup->key_cells[i], &ignored) && cursor->row)
            *sides[i].version = (RowVersion){cursor->layout, cursor->row};
    }
}

void version_lookup_close(VersionLookup *lookup)
{
    for (size_t i = 0; i < REPORT_SIDE_COUNT; i++)
        cursor_close(&lookup->cursors[i]);
}
