#include "parent_check.h"

#include "id_reuse.h"
#include "key_lookup.h"
#include "row_versions.h"

#include "db/connection.h"
#include "diff/pack.h"

#include <string.h>

static bool may_have_foreign_key(const SchemaObject *object, const char *child, const char *pattern)
{
    return object->type == OBJECT_TABLE && !object->module &&
           (!child || sqlite3_stricmp(object->name, child) == 0) &&
           sqlite3_strlike(pattern, object->sql, 0) == 0;
}

bool parent_check_load_foreign_keys(KeyReferenceList *out, Merger *merger, const char *child,
                                    const char *parent, Error *err)
{
    const Diff *sides[] = {&merger->theirs, &merger->ours};
    /* Quotes in a name are doubled in the SQL, so such a `parent` is omitted from the pattern. */
    const char *pattern = parent && !strpbrk(parent, "\"'`")
                              ? arena_format(&merger->arena, "%%references%%%s%%", parent)
                              : "%references%";
    bool ok = true;
    for (size_t side = 0; side < COUNT_OF(sides); side++) {
        const Schema *schema = &sides[side]->after_schema;
        size_t first_index = out->count;
        for (size_t i = 0; ok && i < schema->count; i++) {
            const SchemaObject *object = &schema->objects[i];
            if (!may_have_foreign_key(object, child, pattern))
                continue;
            const SchemaObject *theirs = merger_find_table(merger, object->name).theirs;
            if (side == 0 || !theirs || strcmp(theirs->sql, object->sql) != 0)
                ok =
                    key_references_load(out, &merger->arena, sides[side]->after, object->name, err);
        }
        for (size_t i = first_index; ok && i < out->count; i++)
            ok = key_reference_resolve_parent_columns(&out->items[i], &merger->arena,
                                                      sides[side]->after, err);
    }
    return ok;
}

/* A column without affinity may store a number as TEXT. *out is 0 if `db` lacks the table or a
 * column. */
static bool count_children(int64_t *out, sqlite3 *db, const KeyReference *reference,
                           RowVersion parent, Error *err)
{
    Buffer match = {};
    sqlite3_stmt *statement;
    for (size_t i = 0; i < reference->child_columns.count; i++) {
        buffer_append_string(&match, i ? " AND c." : "c.");
        quote_append_identifier(&match, reference->child_columns.items[i]);
        buffer_format(&match, " IN (?%zu, CAST(?%zu AS TEXT))", i + 1, i + 1);
    }
    bool ok = connection_prepare(&statement, db, err, "SELECT count(*) FROM main.\"%w\" c WHERE %s",
                                 reference->child, buffer_get_string(&match));
    for (size_t i = 0; ok && i < reference->parent_columns.count; i++) {
        int column =
            table_info_find_column(parent.layout->table_info, reference->parent_columns.items[i]);
        if (column != NO_COLUMN)
            value_bind(statement, (int)i + 1,
                       &parent.row->cells[parent.layout->cell_indexes[column]]);
    }
    *out = ok && connection_next_row(statement, &ok, err) ? sqlite3_column_int64(statement, 0) : 0;
    sqlite3_finalize(statement);
    buffer_free(&match);
    return ok || err->code == ERR_QUERY_ERROR;
}

bool parent_check_has_new_children(bool *out, const Diff *diff, const KeyReference *reference,
                                   RowVersion parent, Error *err)
{
    int64_t base_count = 0, count = 0;
    bool ok = sqlite3_stricmp(reference->parent, parent.layout->table_info->table) != 0 ||
              (count_children(&count, diff->after, reference, parent, err) &&
               (count == 0 || count_children(&base_count, diff->before, reference, parent, err)));
    *out = count > base_count;
    return ok;
}

/* The parent table of one foreign key, in the base and on one side. */
typedef struct {
    TableDiff rows;
    KeyLookup base, side;
    IdReuse reuse;
    Value *key_cells;
    bool is_open;
    bool has_added_rows;
    NumberMap added_rows; /* The hash_non_key_cells() of each row that the side added. */
} ParentTable;

static bool open_parent_table(ParentTable *out, Merger *merger, Diff *diff, ObjectPair pair,
                              const KeyReference *reference, Error *err)
{
    Arena *arena = &merger->arena;
    if (!pair.after || pair.after->module ||
        reference->parent_columns.count != reference->child_columns.count)
        return true;
    if (!table_diff_open(&out->rows, diff, pair, err))
        return false;
    out->is_open = key_lookup_open(&out->side, arena, &out->rows.after, &reference->parent_columns);
    key_lookup_open(&out->base, arena, &out->rows.before, &reference->parent_columns);
    out->reuse = id_reuse_init(arena, diff, &out->rows.before, &out->rows.after);
    out->key_cells = arena_allocate(arena, (out->rows.cell_count + 1) * sizeof(Value));
    return true;
}

static void close_parent_table(ParentTable *parent)
{
    key_lookup_close(&parent->base);
    key_lookup_close(&parent->side);
    number_map_free(&parent->added_rows);
}

static bool is_non_key_cell(const ParentTable *parent, size_t cell)
{
    const RowLayout *layout = &parent->rows.after;
    for (size_t i = 0; i < layout->table_info->key_count; i++)
        if (layout->cell_indexes[layout->table_info->key[i].column] == cell)
            return false;
    return parent->reuse.is_compared[cell];
}

static uint64_t hash_non_key_cells(const ParentTable *parent, const Row *row)
{
    Buffer packed = {};
    for (size_t i = 0; i < parent->rows.cell_count; i++)
        if (is_non_key_cell(parent, i))
            pack_value(&packed, &row->cells[i]);
    uint64_t hash = pack_hash(&packed);
    buffer_free(&packed);
    return hash;
}

static bool record_added_row(void *context, const Row *base, const Row *side, Error *)
{
    ParentTable *parent = context;
    if (!base)
        *number_map_get_or_insert(&parent->added_rows, hash_non_key_cells(parent, side)) = true;
    return true;
}

/* In addition to id_reuse_is_different_row(), a natural key identifies a different row if most
 * non-key cells differ and the side has the old cells under a new key. */
static bool is_different_parent(bool *out, ParentTable *parent, const Row *base, const Row *side,
                                Error *err)
{
    size_t compared_count = 0, differing_count = 0;
    if (!id_reuse_is_different_row(out, &parent->reuse, base, side, nullptr, err))
        return false;
    if (*out || !parent->rows.has_same_key || parent->rows.after.table_info->rowid_is_key)
        return true;
    for (size_t i = 0; i < parent->rows.cell_count; i++) {
        compared_count += is_non_key_cell(parent, i);
        differing_count +=
            is_non_key_cell(parent, i) && !value_is_equal(&base->cells[i], &side->cells[i]);
    }
    if (2 * differing_count <= compared_count)
        return true;
    TableDiff rows = parent->rows; /* The caller may be iterating over the original. */
    bool ok = parent->has_added_rows || table_diff_visit_rows(&rows, record_added_row, parent, err);
    parent->has_added_rows = true;
    *out = number_map_get(&parent->added_rows, hash_non_key_cells(parent, base));
    return ok;
}

/* One foreign key of a table whose rows theirs wrote. */
typedef struct {
    Merger *merger;
    const KeyReference *reference;
    TableDiff child;
    KeyLookup child_key;
    VersionLookup versions;
    ParentTable ours;
    ParentTable theirs; /* Open only if the filter excludes the parent table. */
} ChildCheck;

static bool find_parent(const Row **out, ChildCheck *check, ParentTable *parent, KeyLookup *lookup,
                        const Row *child, Error *err)
{
    for (size_t i = 0; parent->is_open && i < check->reference->parent_columns.count; i++)
        parent->key_cells[key_lookup_get_cell(&parent->side, i)] =
            child->cells[key_lookup_get_cell(&check->child_key, i)];
    return key_lookup_find(out, lookup, parent->key_cells, err);
}

static bool has_same_parent_key(const ChildCheck *check, const Row *base, const Row *theirs)
{
    for (size_t i = 0; base && i < check->reference->child_columns.count; i++) {
        size_t cell = key_lookup_get_cell(&check->child_key, i);
        if (!value_is_equal(&base->cells[cell], &theirs->cells[cell]))
            return false;
    }
    return base != nullptr;
}

/* Returns `version` in the layout of `parent`, with missing cells copied from `fallback`. The row
 * is valid until the next find_parent(). */
static Row convert_row(ParentTable *parent, RowVersion version, const Row *fallback)
{
    for (size_t i = 0; i < parent->rows.cell_count; i++) {
        int column = table_info_find_column(version.layout->table_info, parent->rows.cells[i].name);
        parent->key_cells[i] = column == NO_COLUMN
                                   ? fallback->cells[i]
                                   : version.row->cells[version.layout->cell_indexes[column]];
    }
    return (Row){version.row->rowid, parent->key_cells};
}

/* As is_different_parent(), but ignores differences that an ordinary UPDATE of a UNIQUE value also
 * causes. */
static bool is_provably_different_parent(bool *out, ParentTable *parent, const Row *base,
                                         const Row *side, Error *err)
{
    bool may_be_reseeded = parent->reuse.may_be_reseeded;
    parent->reuse.may_be_reseeded = false;
    parent->reuse.trusts_higher_row = true;
    bool ok = is_different_parent(out, parent, base, side, err);
    parent->reuse.may_be_reseeded = may_be_reseeded;
    return ok;
}

static bool check_child_row(void *context, const Row *base, const Row *theirs, Error *err)
{
    ChildCheck *check = context;
    ParentTable *ours = &check->ours;
    RowVersion expected = {.layout = &ours->rows.before}, actual = {.layout = &ours->rows.after};
    bool is_different = false;
    bool ok = !theirs || (find_parent(&actual.row, check, ours, &ours->side, theirs, err) &&
                          find_parent(&expected.row, check, ours, &ours->base, theirs, err));
    bool is_in_base = expected.row != nullptr;
    if (ok && actual.row && !is_in_base) {
        expected.layout = &check->theirs.rows.after;
        ok = find_parent(&expected.row, check, &check->theirs, &check->theirs.side, theirs, err);
    }
    if (!ok || !actual.row || !expected.row)
        return ok;

    Row old_row = is_in_base ? *expected.row : convert_row(ours, expected, actual.row);
    bool is_certain = false;
    ok = id_reuse_is_key_invalidated(&is_certain, check->merger, expected, actual, is_in_base,
                                     err) &&
         (is_certain || is_provably_different_parent(&is_certain, ours, &old_row, actual.row, err));
    /* If the child already had this parent key in the base, the parent is more likely the same row.
     */
    ours->reuse.trusts_higher_row = has_same_parent_key(check, base, theirs);
    ok = ok && (is_certain || is_different_parent(&is_different, ours, &old_row, actual.row, err));
    if (!ok || !(is_certain || is_different))
        return ok;
    check->merger->report->has_ambiguous_id = true;
    RowConflict conflict = {
        .table = check->child.name,
        .column = check->reference->child_columns.items[0],
        .reason = is_certain ? "the id of its parent now belongs to another row"
                             : "its parent has another UNIQUE value, and may be another row",
        .base = {&check->child.before, base},
        .theirs = {&check->child.after, theirs},
        .blocker = actual,
    };
    if (base)
        version_lookup_fill(&check->versions, &conflict, conflict.theirs);
    merger_resolve_conflict(check->merger, &conflict, is_certain ? 0 : ALLOW_APPLY);
    return true;
}

static bool check_child_rows(Merger *merger, const MergeTable *table, const KeyReference *reference,
                             Error *err)
{
    MergeTable parent = merger_find_table(merger, reference->parent);
    ChildCheck check = {.merger = merger, .reference = reference, .versions.merger = merger};
    bool is_unchanged = false;
    bool ok = merger->input->invalidated_keys ||
              merge_is_table_unchanged(&is_unchanged, &merger->ours, reference->parent,
                                       merger->input->our_pages, err);
    if (!ok || is_unchanged)
        return ok;
    ok = open_parent_table(&check.ours, merger, &merger->ours,
                           (ObjectPair){parent.base, parent.ours}, reference, err) &&
         (merger_is_selected(merger, reference->parent) ||
          open_parent_table(&check.theirs, merger, &merger->theirs,
                            (ObjectPair){parent.base, parent.theirs}, reference, err)) &&
         table_diff_open(&check.child, &merger->theirs, (ObjectPair){table->base, table->theirs},
                         err);
    if (ok && check.ours.is_open &&
        key_lookup_open(&check.child_key, &merger->arena, &check.child.after,
                        &reference->child_columns))
        ok = table_diff_visit_rows(&check.child, check_child_row, &check, err);
    version_lookup_close(&check.versions);
    close_parent_table(&check.ours);
    close_parent_table(&check.theirs);
    return ok;
}

/* One foreign key to a table whose rows theirs wrote. */
typedef struct {
    Merger *merger;
    const KeyReference *reference;
    ParentTable theirs;
} ReplacementCheck;

static bool check_parent_row(void *context, const Row *base, const Row *, Error *err)
{
    ReplacementCheck *check = context;
    ParentTable *parent = &check->theirs;
    Merger *merger = check->merger;
    RowVersion old_row = {&parent->rows.before, base};
    const Row *successor = nullptr;
    bool is_different = false, has_new_children = false;
    bool ok =
        !base || (key_lookup_find(&successor, &parent->side, base->cells, err) &&
                  (!successor || id_reuse_is_different_row(&is_different, &parent->reuse, base,
                                                           successor, nullptr, err)) &&
                  (!is_different || parent_check_has_new_children(&has_new_children, &merger->ours,
                                                                  check->reference, old_row, err)));
    if (has_new_children)
        report_add_row_conflict(
            merger->report,
            &(RowConflict){
                .table = parent->rows.name,
                .reason = arena_format(&merger->arena,
                                       "the id would belong to another row, and newer rows of %s "
                                       "refer to it",
                                       check->reference->child),
                .base = old_row,
                .ours = old_row,
                .theirs = {&parent->rows.after, successor},
            });
    return ok;
}

static bool check_replaced_parents(Merger *merger, const MergeTable *table,
                                   const KeyReference *reference, Error *err)
{
    ReplacementCheck check = {.merger = merger, .reference = reference};
    bool is_unchanged = true;
    bool ok = sqlite3_stricmp(reference->parent, table->name) != 0 ||
              merge_is_table_unchanged(&is_unchanged, &merger->ours, reference->child,
                                       merger->input->our_pages, err);
    if (!ok || is_unchanged)
        return ok;
    ok = open_parent_table(&check.theirs, merger, &merger->theirs,
                           (ObjectPair){table->base, table->theirs}, reference, err) &&
         (!check.theirs.is_open ||
          table_diff_visit_rows(&check.theirs.rows, check_parent_row, &check, err));
    close_parent_table(&check.theirs);
    return ok;
}

bool parent_check_table(Merger *merger, const MergeTable *table, Error *err)
{
    KeyReferenceList outgoing_keys = {}, incoming_keys = {};
    bool ok = parent_check_load_foreign_keys(&outgoing_keys, merger, table->name, nullptr, err) &&
              (!table->base || !table->ours ||
               parent_check_load_foreign_keys(&incoming_keys, merger, nullptr, table->name, err));
    for (size_t i = 0; ok && i < outgoing_keys.count; i++)
        ok = check_child_rows(merger, table, &outgoing_keys.items[i], err);
    for (size_t i = 0; ok && i < incoming_keys.count; i++)
        ok = check_replaced_parents(merger, table, &incoming_keys.items[i], err);
    key_references_free(&outgoing_keys);
    key_references_free(&incoming_keys);
    return ok;
}
