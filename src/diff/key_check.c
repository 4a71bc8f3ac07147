/* A violation is a key that child rows reference and no parent has. It is new if more rows
 * reference it than before. Each changed key is probed; a foreign key is scanned in full only after
 * a definition change, or when probing would cost more. */
#include "key_check_rows.h"

#include "diff/foreign_key.h"

#include "db/connection.h"

#include <stdlib.h>

constexpr size_t MAX_PROBES = 10'000;
constexpr size_t MAX_PROBES_WITHOUT_INDEX = 4;

struct KeyCheck {
    Diff *diff;
    const Diff *undo;
    OrphanListener listener;
    KeyReferenceList references;
    LIST(KeyReference *) current_references;
};

static bool is_table_matching(const SchemaObject *object, const char *pattern)
{
    return object->type == OBJECT_TABLE && sqlite3_strlike(pattern, object->sql, 0) == 0;
}

bool key_check_start(KeyCheck **out, Diff *diff, bool was_enforced, Error *err)
{
    const Schema *schema = &diff->after_schema;
    bool ok = true;
    *out = nullptr;
    for (size_t i = 0; ok && diff->tables.count && i < schema->count; i++) {
        if (!is_table_matching(&schema->objects[i],
                               was_enforced ? "%references%deferred%" : "%references%"))
            continue;
        if (!*out)
            *out = memory_allocate(sizeof **out);
        (*out)->diff = diff;
        ok = key_references_load(&(*out)->references, &diff->arena, diff->after,
                                 schema->objects[i].name, err);
    }
    return ok;
}

/* Returns the cell index of each of `names`, or nullptr if one has no cell, like a generated
 * column. */
static int *find_cells(Arena *arena, const TableDiff *table, const char **names, size_t count)
{
    int *cells = arena_allocate(arena, (count + 1) * sizeof *cells);
    for (size_t i = 0; i < count; i++) {
        int column = table->after.table_info
                         ? table_info_find_column(table->after.table_info, names[i])
                         : NO_COLUMN;
        if (column == NO_COLUMN)
            return nullptr;
        cells[i] = (int)table->after.cell_indexes[column];
    }
    return cells;
}

bool key_check_begin_table(KeyCheck *check, const TableDiff *table, ObjectPair pair, Error *err)
{
    Arena *arena = &check->diff->arena;
    bool is_replaced = pair.before && (!table->preserves_rowids || !pair.after);
    check->current_references.count = 0;
    for (size_t i = 0; i < check->references.count; i++) {
        KeyReference *reference = &check->references.items[i];
        bool is_child = sqlite3_stricmp(reference->child, table->name) == 0;
        bool is_parent = sqlite3_stricmp(reference->parent, table->name) == 0;
        if (!is_child && !is_parent)
            continue;
        if (!key_reference_resolve_parent_columns(reference, arena, check->diff->after, err))
            return false;
        reference->child_cells = is_child ? find_cells(arena, table, reference->child_columns.items,
                                                       reference->child_columns.count)
                                          : nullptr;
        reference->parent_cells = is_parent
                                      ? find_cells(arena, table, reference->parent_columns.items,
                                                   reference->parent_columns.count)
                                      : nullptr;
        reference->needs_scan |= is_replaced || is_child != !!reference->child_cells ||
                                 is_parent != !!reference->parent_cells ||
                                 reference->child_columns.count != reference->parent_columns.count;
        LIST_PUSH(check->current_references, reference);
    }
    return true;
}

static bool run_probe(bool *found, sqlite3_stmt *stmt, const Row *row, const int *cells,
                      size_t count, Error *err)
{
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++)
        ok = value_bind(stmt, (int)i + 1, &row->cells[cells[i]]) == SQLITE_OK ||
             connection_get_error(sqlite3_db_handle(stmt), err);
    *found = ok && connection_next_row(stmt, &ok, err);
    sqlite3_reset(stmt);
    return ok;
}

/* Requests a scan if the key in `row` has an orphan, since only the scan can determine whether it
 * is new. */
static bool probe_key(KeyCheck *check, KeyReference *reference, const Row *row, const Row *other,
                      const int *cells, Error *err)
{
    size_t count = reference->child_columns.count;
    bool is_same = other != nullptr, has_parent, has_orphan = false;
    if (!row || !cells || reference->needs_scan)
        return true;
    for (size_t i = 0; i < count; i++) {
        if (row->cells[cells[i]].type == SQLITE_NULL)
            return true;
        is_same = is_same && value_is_equal(&row->cells[cells[i]], &other->cells[cells[i]]);
    }
    if (is_same)
        return true;
    if (!reference->orphan_probe && !key_reference_prepare_probes(reference, check->diff, err)) {
        reference->needs_scan = true;
        return err->code == ERR_QUERY_ERROR;
    }
    if (!run_probe(&has_parent, reference->parent_probe, row, cells, count, err) ||
        (!has_parent && !run_probe(&has_orphan, reference->orphan_probe, row, cells, count, err)))
        return false;
    bool lacks_index =
        sqlite3_stmt_status(reference->orphan_probe, SQLITE_STMTSTATUS_FULLSCAN_STEP, 0) > 0;
    reference->needs_scan = has_orphan || ++reference->probe_count >
                                              (lacks_index ? MAX_PROBES_WITHOUT_INDEX : MAX_PROBES);
    return true;
}

bool key_check_add_row(KeyCheck *check, const Row *before, const Row *after, Error *err)
{
    for (size_t i = 0; i < check->current_references.count; i++) {
        KeyReference *reference = check->current_references.items[i];
        if (!probe_key(check, reference, after, before, reference->child_cells, err) ||
            !probe_key(check, reference, before, after, reference->parent_cells, err))
            return false;
    }
    return true;
}

/* The parent of `old_reference` may have been renamed since. */
static bool is_same_reference(const KeyReference *reference, const KeyReference *old_reference,
                              const Schema *schema)
{
    bool is_same = reference->child_columns.count == old_reference->child_columns.count &&
                   (sqlite3_stricmp(reference->parent, old_reference->parent) == 0 ||
                    !schema_find(schema, OBJECT_TABLE, old_reference->parent));
    for (size_t i = 0; is_same && i < reference->child_columns.count; i++)
        is_same = sqlite3_stricmp(reference->child_columns.items[i],
                                  old_reference->child_columns.items[i]) == 0;
    return is_same;
}

/* Counts the rows that violated `reference` in the state that `source` leads to, if it had
 * `reference`. */
static bool count_source_orphans(NumberMap *counts, const KeyCheck *check, const Diff *source,
                                 const KeyReference *reference, Error *err)
{
    Arena *arena = &check->diff->arena;
    KeyReferenceList old_references = {};
    KeyReference *old_reference = nullptr;
    bool ok = key_references_load(&old_references, arena, source->after, reference->child, err);
    for (size_t i = 0; ok && !old_reference && i < old_references.count; i++)
        if (is_same_reference(reference, &old_references.items[i], &check->diff->after_schema))
            old_reference = &old_references.items[i];
    if (old_reference)
        ok = key_reference_resolve_parent_columns(old_reference, arena, source->after, err) &&
             key_reference_count_orphans(counts, source->after, &source->after_schema,
                                         old_reference, err);
    key_references_free(&old_references);
    return ok;
}

static bool set_orphan_error(const KeyReference *reference, sqlite3_stmt *orphans, int64_t count,
                             Error *err)
{
    return error_set(err, ERR_QUERY_ERROR,
                     "Nothing was changed. Add the parent rows, or change or delete the rows that "
                     "refer to them.",
                     "FOREIGN KEY constraint failed: %lld row%s of %s would refer to %s%s = %.80s, "
                     "which %s lacks",
                     (long long)count, count == 1 ? "" : "s", reference->child,
                     reference->child_columns.items[0],
                     reference->child_columns.count > 1 ? " (and more columns)" : "",
                     connection_get_text(orphans, 1), reference->parent);
}

static bool has_table(const Schema *schema, const char *name)
{
    return schema_find(schema, OBJECT_TABLE, name) != nullptr;
}

/* Returns the versions of `table` if it is new, renamed or redefined; otherwise an empty pair. */
static ObjectPair find_redefined(const Diff *diff, const char *table)
{
    for (size_t i = 0; i < diff->definitions.count; i++) {
        ObjectPair pair = diff->definitions.items[i];
        if (pair.after && pair.after->type == OBJECT_TABLE &&
            sqlite3_stricmp(pair.after->name, table) == 0)
            return pair;
    }
    return (ObjectPair){};
}

/* True if the parent table did not exist before, as when loading a dump. */
static bool had_no_parent(const Diff *diff, const KeyReference *reference,
                          const KeyReference *previous)
{
    return !has_table(&diff->before_schema, previous ? previous->parent : reference->parent) &&
           !has_table(&diff->before_schema, reference->parent) &&
           !find_redefined(diff, reference->parent).before &&
           (!has_table(&diff->after_schema, reference->parent) ||
            !has_table(&diff->before_schema, reference->child));
}

static bool count_old_orphans(NumberMap *counts, const KeyCheck *check,
                              const KeyReference *reference, KeyReference *previous, Error *err)
{
    Diff *diff = check->diff;
    const Diff *source = check->undo                                ? check->undo
                         : had_no_parent(diff, reference, previous) ? check->listener.source
                                                                    : nullptr;
    return (!previous ||
            (key_reference_resolve_parent_columns(previous, &diff->arena, diff->before, err) &&
             key_reference_count_orphans(counts, diff->before, &diff->before_schema, previous,
                                         err))) &&
           (!source || count_source_orphans(counts, check, source, reference, err));
}

static bool allows_orphans(const KeyCheck *check, const KeyReference *reference,
                           const KeyReference *previous)
{
    return !check->listener.source && had_no_parent(check->diff, reference, previous);
}

/* `orphans` is at the key whose rows are listed. */
static void list_orphans(const KeyCheck *check, const KeyReference *reference,
                         sqlite3_stmt *orphans, const Error *cause)
{
    Diff *diff = check->diff;
    TableInfo table_info;
    Error ignored;
    if (!check->listener.visit ||
        !table_info_load(&table_info, &diff->arena, diff->after, reference->child, &ignored))
        return;
    RowLayout layout = row_layout_create(&diff->arena, diff->after, &table_info);
    Row row = {.cells =
                   arena_allocate(&diff->arena, (table_info.column_count + 1) * sizeof(Value))};
    sqlite3_stmt *rows;
    bool ok = key_reference_prepare_children(&rows, reference, &layout, orphans, &ignored);
    while (ok && connection_next_row(rows, &ok, &ignored) &&
           cursor_read_row(&row, rows, &layout, &ignored))
        check->listener.visit(check->listener.context, &layout, &row, cause);
    sqlite3_finalize(rows);
}

/* If `previous` is nullptr, the foreign key is new, and so are all its violations. */
static bool scan_for_orphans(const KeyCheck *check, KeyReference *reference, KeyReference *previous,
                             Error *err)
{
    Diff *diff = check->diff;
    NumberMap old_counts = {};
    sqlite3_stmt *rows;
    /* A foreign key that does not match its parent cannot be checked, even by SQLite. */
    if (!key_reference_resolve_parent_columns(reference, &diff->arena, diff->after, err) ||
        !key_reference_prepare_orphans(&rows, diff->after, &diff->after_schema, reference, false,
                                       err))
        return err->code == ERR_QUERY_ERROR;
    bool ok = true;
    for (bool is_first = true; ok && connection_next_row(rows, &ok, err); is_first = false) {
        ok = !is_first || count_old_orphans(&old_counts, check, reference, previous, err);
        int64_t added_count = sqlite3_column_int64(rows, 0) -
                              number_map_get(&old_counts, key_reference_hash_orphan(rows));
        if (ok && added_count > 0) {
            ok = set_orphan_error(reference, rows, added_count, err);
            if (!allows_orphans(check, reference, previous))
                list_orphans(check, reference, rows, err);
        }
    }
    sqlite3_finalize(rows);
    number_map_free(&old_counts);
    return ok;
}

/* Returns the candidate from the same column, or else one to the same parent from a renamed column.
 */
static KeyReference *find_previous_reference(const KeyReferenceList *candidates, const Diff *diff,
                                             const KeyReference *reference)
{
    KeyReference *found = nullptr;
    for (size_t i = 0; i < candidates->count; i++) {
        KeyReference *other = &candidates->items[i];
        bool is_same_parent = sqlite3_stricmp(other->parent, reference->parent) == 0;
        bool is_same_column =
            sqlite3_stricmp(other->child_columns.items[0], reference->child_columns.items[0]) == 0;
        if (is_same_column && is_same_parent)
            return other;
        if (is_same_column ||
            (!found && is_same_parent &&
             !connection_has_column(diff->after, reference->child, other->child_columns.items[0])))
            found = other;
    }
    return found;
}

/* A definition change can violate a foreign key without changing a row. */
static bool has_different_parent(const Diff *diff, const KeyReference *reference,
                                 const KeyReference *previous)
{
    return !previous || sqlite3_stricmp(previous->parent, reference->parent) != 0 ||
           has_table(&diff->before_schema, reference->parent) !=
               has_table(&diff->after_schema, reference->parent);
}

static bool check_reference(const KeyCheck *check, KeyReference *reference, Warnings *warnings,
                            Error *err)
{
    Diff *diff = check->diff;
    ObjectPair child = find_redefined(diff, reference->child);
    KeyReferenceList candidates = {};
    if (!reference->needs_scan && !child.after && !has_different_parent(diff, reference, reference))
        return true;
    const char *previous_child = child.before ? child.before->name : reference->child;
    bool ok = key_references_load(&candidates, &diff->arena, diff->before, previous_child, err);
    KeyReference *previous = find_previous_reference(&candidates, diff, reference);
    if (ok && (reference->needs_scan || has_different_parent(diff, reference, previous)) &&
        !scan_for_orphans(check, reference, previous, err)) {
        ok = err->code == ERR_QUERY_ERROR && allows_orphans(check, reference, previous);
        if (ok)
            warnings_add(warnings, "Some rows of %s refer to rows that %s lacks.", reference->child,
                         reference->parent);
    }
    key_references_free(&candidates);
    return ok;
}

bool key_check_finish(KeyCheck *check, const Diff *undo, OrphanListener listener,
                      Warnings *warnings, Error *err)
{
    check->undo = undo;
    check->listener = listener;
    for (size_t i = 0; i < check->references.count; i++)
        if (!check_reference(check, &check->references.items[i], warnings, err))
            return false;
    return true;
}

void key_check_free(KeyCheck *check)
{
    if (!check)
        return;
    key_references_free(&check->references);
    free(check->current_references.items);
    free(check);
}
