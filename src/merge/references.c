#include "references.h"

#include "parent_check.h"

#include "db/connection.h"
#include "diff/sequence.h"
#include "sql/lexer.h"

#include <stdlib.h>

/* A longer chain of foreign keys is treated as a cycle. */
constexpr int MAX_CHAIN_LENGTH = 16;

/* Depending on its affinity, a child column stores an id as INTEGER, REAL or TEXT. */
static bool parse_id(int64_t *out, const Value *value)
{
    char id_string[ID_STRING_SIZE] = "", *end;
    if (value->type == SQLITE_INTEGER) {
        *out = value->integer;
        return true;
    }
    if (value->type == SQLITE_FLOAT && value->real > -0x1p62 && value->real < 0x1p62) {
        *out = (int64_t)value->real;
        return (double)*out == value->real;
    }
    if (value->type == SQLITE_TEXT && value->length < sizeof id_string)
        sqlite3_snprintf(sizeof id_string, id_string, "%.*s", (int)value->length, value->bytes);
    *out = strtoll(id_string, &end, 10);
    return end != id_string && !*end;
}

/* The state of the search for ids that both sides added to one table. */
typedef struct {
    Merger *merger;
    TableDiff changes;
    TableInfo our_table_info;
    RowLayout our_layout;
    Cursor our_rows;
    KeyReferenceList references; /* The foreign keys that reference this table. */
    int64_t max_id;
} CollisionCheck;

static bool has_new_children(bool *out, CollisionCheck *check, const Diff *diff, const Row *row,
                             Error *err)
{
    bool ok = true;
    *out = false;
    for (size_t i = 0; ok && !*out && i < check->references.count; i++)
        ok = parent_check_has_new_children(out, diff, &check->references.items[i],
                                           (RowVersion){&check->changes.after, row}, err);
    return ok;
}

/* A generated child column cannot be set to the new id. */
static bool has_generated_reference(bool *out, CollisionCheck *check, Error *err)
{
    Merger *merger = check->merger;
    bool ok = true;
    for (size_t i = 0; ok && !*out && i < check->references.count; i++) {
        const KeyReference *reference = &check->references.items[i];
        TableInfo child;
        ok = table_info_load(&child, &merger->arena, merger->theirs.after, reference->child, err);
        for (size_t j = 0; ok && j < reference->child_columns.count; j++)
            for (size_t k = 0; k < child.name_count; k++)
                *out |= identifier_is_equal(reference->parent, check->changes.name) &&
                        identifier_is_equal(child.names[k], reference->child_columns.items[j]) &&
                        table_info_find_column(&child, child.names[k]) == NO_COLUMN;
    }
    return ok;
}

static bool load_max_id(CollisionCheck *check, Error *err)
{
    const RowLayout *sides[] = {&check->our_layout, &check->changes.after};
    bool ok = true;
    for (size_t i = 0; ok && i < COUNT_OF(sides); i++) {
        const TableInfo *table_info = sides[i]->table_info;
        Sequences sequences = {};
        int64_t max_id = 0;
        ok = connection_query_integer(&max_id, sides[i]->db, err,
                                      "SELECT max(\"%w\") FROM main.\"%w\"", table_info->rowid,
                                      table_info->table) &&
             sequences_load(&sequences, &check->merger->arena, sides[i]->db, err);
        max_id = MAX_OF(max_id, sequences_get_value(&sequences, table_info->table));
        check->max_id = MAX_OF(check->max_id, max_id);
        free(sequences.items);
    }
    return ok;
}

/* An id that is copied from another table cannot be renumbered independently. That applies to a
 * one-to-one child, and possibly to a virtual table, which declares no foreign keys. */
static bool is_dependent_id(bool *out, CollisionCheck *check, int64_t id, Error *err)
{
    Merger *merger = check->merger;
    const TableInfo *table_info = check->changes.after.table_info;
    KeyReferenceList references = {};
    bool ok = parent_check_load_foreign_keys(&references, merger, table_info->table, nullptr, err);
    *out = false;
    for (size_t i = 0; i < references.count; i++)
        for (size_t j = 0; j < references.items[i].child_columns.count; j++)
            *out |=
                identifier_is_equal(references.items[i].child_columns.items[j], table_info->rowid);
    for (size_t i = 0; table_info->is_virtual && i < merger->id_maps.count; i++)
        *out |= id_map_get(merger->id_maps.items[i], id) != id;
    key_references_free(&references);
    return ok;
}

static bool choose_new_id(CollisionCheck *check, int64_t id, Error *err)
{
    Merger *merger = check->merger;
    const char *table = check->changes.name;
    IdMap *map = merger_get_id_map(merger, table, false);
    bool is_dependent = false;
    if (((!map || check->our_table_info.is_virtual) &&
         !is_dependent_id(&is_dependent, check, id, err)) ||
        (!map && !has_generated_reference(&is_dependent, check, err)) ||
        (!map && !is_dependent && !load_max_id(check, err)))
        return false;
    if (is_dependent || check->max_id == INT64_MAX)
        return true;
    map = merger_get_id_map(merger, table, true);
    map->is_renumbering = true;
    id_map_set(map, id, ++check->max_id);
    report_add_renumbering(merger->report, table, id, check->max_id);
    merger->report->both_touched_count++;
    merger->report->resolved_count++;
    return true;
}

/* `keep` would reparent the children of their row to our row, and `apply` the reverse. */
static bool check_collision(CollisionCheck *check, const Row *row, Error *err)
{
    Merger *merger = check->merger;
    Resolution resolution = merger->input->resolution;
    bool has_children;
    if (!cursor_seek_rowid(&check->our_rows, row->rowid, err))
        return false;
    if (!check->our_rows.row)
        return true;
    merger->report->has_id_collision = true;
    if (resolution == RESOLVE_RENUMBER)
        return choose_new_id(check, row->rowid, err);
    if (!has_new_children(&has_children, check,
                          resolution == RESOLVE_APPLY ? &merger->ours : &merger->theirs, row, err))
        return false;
    if (has_children && resolution == RESOLVE_KEEP && row->rowid > 0)
        *number_map_get_or_insert(&merger->report->referenced_ids, (uint64_t)row->rowid) = true;
    if (has_children)
        *number_map_get_or_insert(
            &merger->referenced_collisions,
            report_hash_row(check->changes.name, (RowVersion){&check->changes.after, row})) = true;
    return true;
}

static bool check_added_row(void *context, const Row *base, const Row *theirs, Error *err)
{
    return base || check_collision(context, theirs, err);
}

static bool check_collisions(Merger *merger, const MergeTable *table, Error *err)
{
    CollisionCheck check = {.merger = merger, .our_rows.layout = &check.our_layout};
    TableInfo *table_info = &check.our_table_info;
    if (!table->ours || merger->input->resolution == RESOLVE_NONE)
        return true;
    if (!table_diff_open(&check.changes, &merger->theirs, (ObjectPair){table->base, table->theirs},
                         err))
        return false;
    if (check.changes.storage != ROWS_STORED || !check.changes.after.table_info->rowid_is_key)
        return true;
    if (!table_info_load(table_info, &merger->arena, merger->db, table->name, err))
        return false;
    table_info->is_virtual = table->ours->module != nullptr;
    check.our_layout = row_layout_create(&merger->arena, merger->db, table_info);
    bool ok =
        !(table_info->rowid_is_key || table_info->is_virtual) ||
        (parent_check_load_foreign_keys(&check.references, merger, nullptr, table->name, err) &&
         table_diff_visit_rows(&check.changes, check_added_row, &check, err));
    cursor_close(&check.our_rows);
    key_references_free(&check.references);
    return ok;
}

bool references_check(Merger *merger, Error *err)
{
    const Diff *theirs = &merger->theirs;
    /* Virtual tables are checked last, because their ids may be copied from an ordinary table. */
    for (int selects_virtual = 0; selects_virtual < 2 && merger->ours.tables.count;
         selects_virtual++) {
        for (size_t i = 0; i < theirs->tables.count; i++) {
            ObjectPair pair = theirs->tables.items[i];
            if (!pair.after || (pair.after->module != nullptr) != selects_virtual ||
                !merger_is_selected(merger, pair.after->name))
                continue;
            MergeTable table = merger_find_table(merger, pair.after->name);
            table.base = pair.before;
            if (!parent_check_table(merger, &table, err) || !check_collisions(merger, &table, err))
                return merger_report_failure(merger, "table", table.name, err);
        }
    }
    return true;
}

/* Sets *out to the map of the renumbered id that `table`.`column` references, directly or through
 * other foreign keys, or to null. */
static bool find_renumbering(const IdMap **out, Merger *merger, const char *table,
                             const char *column, int depth, Error *err)
{
    sqlite3 *db = merger->theirs.after;
    const IdMap *map = merger_get_id_map(merger, table, false);
    TableInfo table_info = {};
    KeyReferenceList references = {};
    if (map && map->is_renumbering && !table_info_load(&table_info, &merger->arena, db, table, err))
        return false;
    *out = table_info.rowid_is_key && identifier_is_equal(table_info.rowid, column) ? map : nullptr;
    bool ok = *out || depth == MAX_CHAIN_LENGTH ||
              parent_check_load_foreign_keys(&references, merger, table, nullptr, err);
    for (size_t i = 0; ok && i < references.count; i++) {
        const KeyReference *reference = &references.items[i];
        for (size_t j = 0;
             ok && !*out &&
             j < MIN_OF(reference->child_columns.count, reference->parent_columns.count);
             j++)
            if (identifier_is_equal(reference->child_columns.items[j], column))
                ok = find_renumbering(out, merger, reference->parent,
                                      reference->parent_columns.items[j], depth + 1, err);
    }
    key_references_free(&references);
    return ok;
}

bool renumbering_load(Renumbering *out, Merger *merger, const char *table, const RowLayout *layout,
                      Error *err)
{
    const TableInfo *table_info = layout->table_info;
    *out = (Renumbering){.table = table, .layout = layout};
    if (merger->input->resolution != RESOLVE_RENUMBER || merger->id_maps.count == 0)
        return true;
    const IdMap **maps = arena_allocate(&merger->arena, (layout->cell_count + 1) * sizeof(IdMap *));
    out->cell_id_strings =
        arena_allocate(&merger->arena, (layout->cell_count + 1) * ID_STRING_SIZE);
    if (table_info->is_virtual && (out->own_map = merger_get_id_map(merger, table, false))) {
        /* The first column of an R-tree is its rowid. */
        const char *module = merger_find_table(merger, table).theirs->module;
        if (sqlite3_strnicmp(module, "rtree", 5) == 0)
            maps[layout->cell_indexes[0]] = out->own_map;
        out->cell_maps = maps;
    }
    for (size_t i = 0; !table_info->is_virtual && i < table_info->column_count; i++) {
        const IdMap **map = &maps[layout->cell_indexes[i]];
        if (!find_renumbering(map, merger, table, table_info->columns[i].name, 0, err))
            return false;
        if (*map)
            out->cell_maps = maps;
        if (table_info->rowid_is_key && table_info->key[0].column == i)
            out->own_map = *map;
    }
    return true;
}

static bool is_renumbered(int64_t *new_id, const IdMap *map, const Value *value)
{
    int64_t id;
    return map && parse_id(&id, value) && (*new_id = id_map_get(map, id)) != id;
}

/* Preserves the type of `value`. `id_string` is the buffer for a TEXT value. */
static void set_id_value(Value *value, char *id_string, int64_t id)
{
    if (value->type == SQLITE_TEXT)
        *value =
            value_from_string(sqlite3_snprintf(ID_STRING_SIZE, id_string, "%lld", (long long)id));
    else if (value->type == SQLITE_FLOAT)
        value->real = (double)id;
    else
        value->integer = id;
}

void renumbering_apply(const Renumbering *renumbering, MergeReport *report, Row *row)
{
    if (!renumbering->cell_maps)
        return;
    RowVersion version = {renumbering->layout, row};
    uint64_t old_hash = report_hash_row(renumbering->table, version);
    int64_t rowid = id_map_get(renumbering->own_map, row->rowid), id;
    bool is_changed = rowid != row->rowid;
    row->rowid = rowid;
    for (size_t i = 0; i < renumbering->layout->cell_count; i++) {
        if (is_renumbered(&id, renumbering->cell_maps[i], &row->cells[i])) {
            set_id_value(&row->cells[i], renumbering->cell_id_strings[i], id);
            is_changed = true;
        }
    }
    if (!is_changed)
        return;
    if (report_hash_row(renumbering->table, version) != old_hash)
        *number_map_get_or_insert(&report->row_flags, old_hash) |=
            ROW_SKIPS_VERIFICATION | ROW_KEY_INVALIDATED;
    report_flag_row(report, renumbering->table, version,
                    ROW_SKIPS_VERIFICATION | ROW_SKIPS_REPLAY_CHECK);
    report_flag_table(report, renumbering->table, ROW_SKIPS_REPLAY_CHECK);
}
