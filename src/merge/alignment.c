/* Renames are applied with ALTER TABLE, in ours and in overlays on the base and theirs, so SQLite
 * rewrites each index, view, trigger and foreign key that references a name. */
#include "alignment.h"

#include "db/connection.h"
#include "db/vfs/overlay.h"
#include "diff/ddl_merge.h"
#include "sql/expression.h"
#include "sql/quote.h"

#include <stdlib.h>
#include <string.h>

typedef enum { SIDE_BASE, SIDE_OURS, SIDE_THEIRS, SIDE_COUNT } MergeSide;

/* The names of one table or column. A name is null on a side that lacks the object. */
typedef struct {
    const char *names[SIDE_COUNT];
    const char *result;
} ObjectIdentity;
typedef LIST(ObjectIdentity) ObjectIdentities;

typedef struct {
    Merger *merger;
    Alignment *alignment;
    sqlite3 *connections[SIDE_COUNT];
    const TouchedKeys *changes[SIDE_COUNT];
    Schema schemas[SIDE_COUNT];
    bool is_writable[SIDE_COUNT];
} Aligner;

static bool is_dropped(const ObjectIdentity *identity)
{
    const char *const *names = identity->names;
    return names[SIDE_BASE] && (!names[SIDE_OURS] || !names[SIDE_THEIRS]);
}

static bool is_renamed(const ObjectIdentity *identity, MergeSide side)
{
    const char *const *names = identity->names;
    return names[SIDE_BASE] && names[side] && strcmp(names[SIDE_BASE], names[side]) != 0;
}

/* Adds `name` unless it is the successor of a base object. Objects that both sides add with the
 * same name share one entry. */
static void add_new_object(ObjectIdentities *identities, MergeSide side, const char *name)
{
    ObjectIdentity *added = nullptr;
    for (size_t i = 0; i < identities->count; i++) {
        ObjectIdentity *identity = &identities->items[i];
        if (identity->names[side] == name)
            return;
        if (!identity->names[SIDE_BASE] && identifier_is_equal(identity->names[SIDE_OURS], name))
            added = identity;
    }
    if (!added) {
        LIST_PUSH(*identities, (ObjectIdentity){});
        added = &identities->items[identities->count - 1];
    }
    added->names[side] = name;
}

/* `table` is null for a conflict between table names. */
static void report_name_conflict(Merger *merger, const char *table, const ObjectIdentity *identity,
                                 const char *reason)
{
    report_add_definition_conflict(
        merger->report,
        &(DefinitionConflict){
            .type = table ? "column" : "table",
            .name = table ? arena_format(&merger->arena, "%s.%s", table, identity->result)
                          : identity->result,
            .reason = reason,
            .base = identity->names[SIDE_BASE],
            .ours = identity->names[SIDE_OURS],
            .theirs = identity->names[SIDE_THEIRS],
        });
}

/* Sets `identity->result`. If `is_selected` is false, the object retains its name in ours. */
static void choose_result_name(Merger *merger, const char *table, ObjectIdentity *identity,
                               bool is_selected)
{
    const char *const *names = identity->names;
    bool uses_their_name = is_selected && is_renamed(identity, SIDE_THEIRS);
    identity->result = uses_their_name || !names[SIDE_OURS] ? names[SIDE_THEIRS] : names[SIDE_OURS];
    if (!identity->result)
        identity->result = names[SIDE_BASE];
    if (uses_their_name && !names[SIDE_OURS])
        report_name_conflict(merger, table, identity,
                             "renamed on one side and dropped on the other");
    else if (uses_their_name && is_renamed(identity, SIDE_OURS) &&
             !identifier_is_equal(names[SIDE_OURS], names[SIDE_THEIRS]))
        report_name_conflict(merger, table, identity, "renamed differently on both sides");
}

/* Reports an object that both sides renamed to the base name of another object, as in a swap. A
 * swap is not idempotent, so an undo cannot treat the two renames as one. For a merge, the replay
 * check detects this. */
static void report_repeated_swaps(Merger *merger, const char *table,
                                  const ObjectIdentities *identities, const bool *is_selected)
{
    for (size_t i = 0; merger->input->is_undo && i < identities->count; i++) {
        const ObjectIdentity *identity = &identities->items[i];
        if (!is_selected[i] || !is_renamed(identity, SIDE_THEIRS) ||
            !identifier_is_equal(identity->names[SIDE_OURS], identity->result))
            continue;
        for (size_t j = 0; j < identities->count; j++)
            if (j != i && identities->items[j].names[SIDE_OURS] &&
                identifier_is_equal(identities->items[j].names[SIDE_BASE], identity->result))
                report_name_conflict(merger, table, identity,
                                     "the names have been exchanged again since the operation");
    }
}

/* If two objects have the same result name, appends DROPPED_SUFFIX to the one that is dropped or
 * not selected. Reports any remaining collision. */
static void resolve_name_collisions(Merger *merger, const char *table, ObjectIdentities *identities,
                                    const bool *is_selected)
{
    report_repeated_swaps(merger, table, identities, is_selected);
    for (size_t i = 0; i < identities->count; i++) {
        ObjectIdentity *identity = &identities->items[i];
        bool is_absent = is_selected[i] ? is_dropped(identity) : !identity->names[SIDE_OURS];
        for (size_t j = 0; is_absent && j < identities->count; j++) {
            if (j != i && identifier_is_equal(identity->result, identities->items[j].result)) {
                identity->result =
                    arena_format(&merger->arena, "%s" DROPPED_SUFFIX, identity->result);
                j = SIZE_MAX; /* Restarts the loop with the new name. */
            }
        }
    }
    for (size_t i = 0; i < identities->count; i++)
        for (size_t j = 0; j < i; j++)
            if (identifier_is_equal(identities->items[i].result, identities->items[j].result))
                report_name_conflict(merger, table, &identities->items[i],
                                     "each side gives this name to another object");
}

/* With writable_schema on, ALTER TABLE skips a view or trigger that does not compile. */
static bool make_writable(Aligner *aligner, MergeSide side, Error *err)
{
    Alignment *alignment = aligner->alignment;
    const MergeInput *input = aligner->merger->input;
    if (aligner->is_writable[side])
        return true;
    if (side != SIDE_OURS) {
        Patch *patch = side == SIDE_BASE ? &alignment->base_patch : &alignment->their_patch;
        sqlite3 **db = side == SIDE_BASE ? &alignment->base : &alignment->theirs;
        patch_init(patch, side == SIDE_BASE ? input->base.pages : input->theirs.pages);
        if (!overlay_open_writer(db, patch, err))
            return false;
        aligner->connections[side] = *db;
    }
    connection_set_option(aligner->connections[side], SQLITE_DBCONFIG_DEFENSIVE, false);
    connection_set_option(aligner->connections[side], SQLITE_DBCONFIG_WRITABLE_SCHEMA, true);
    return aligner->is_writable[side] = true;
}

static bool run_rename(Aligner *aligner, MergeSide side, Rename rename, Error *err)
{
    if (!make_writable(aligner, side, err))
        return false;
    sqlite3 *db = aligner->connections[side];
    if (side == SIDE_OURS)
        touched_record_rename(aligner->merger->touched, rename);
    if (!rename.column)
        return connection_exec(db, err, "ALTER TABLE main.\"%w\" RENAME TO \"%w\"", rename.table,
                               rename.new_name);
    /* Quote only if needed: SQLite copies the quoting into every definition. */
    Buffer new_name = {};
    quote_append_if_needed(&new_name, QUOTE_STYLE_SQLITE, rename.new_name);
    bool ok = connection_exec(db, err, "ALTER TABLE main.\"%w\" RENAME COLUMN \"%w\" TO %s",
                              rename.table, rename.column, buffer_get_string(&new_name));
    buffer_free(&new_name);
    return ok;
}

static bool needs_rename(const ObjectIdentity *identity, MergeSide side)
{
    return identity->names[side] && strcmp(identity->names[side], identity->result) != 0;
}

static bool is_rename_target(const ObjectIdentities *identities, MergeSide side, const char *name)
{
    for (size_t i = 0; i < identities->count; i++)
        if (needs_rename(&identities->items[i], side) &&
            identifier_is_equal(identities->items[i].result, name))
            return true;
    return false;
}

/* Renames the columns of `table`, or tables if `table` is null. Phase 0 assigns a temporary name to
 * each object whose name is the target of another rename. */
static bool apply_renames(Aligner *aligner, MergeSide side, const char *table,
                          const ObjectIdentities *identities, Error *err)
{
    for (int phase = 0; phase < 2; phase++) {
        for (size_t i = 0; i < identities->count; i++) {
            const ObjectIdentity *identity = &identities->items[i];
            if (!needs_rename(identity, side))
                continue;
            const char *from = identity->names[side], *to = identity->result;
            if (is_rename_target(identities, side, from))
                *(phase == 0 ? &to : &from) =
                    arena_format(&aligner->merger->arena, "localdb_renaming_%zu", i);
            else if (phase == 0)
                continue;
            if (!run_rename(aligner, side,
                            table ? (Rename){table, from, to} : (Rename){from, nullptr, to}, err))
                return merger_report_failure(aligner->merger, "table", table ? table : to, err);
        }
    }
    return true;
}

static bool list_column_identities(ObjectIdentities *columns, Aligner *aligner,
                                   const ObjectIdentity *table, Error *err)
{
    Arena *arena = &aligner->merger->arena;
    TableInfo table_infos[SIDE_COUNT];
    for (MergeSide side = 0; side < SIDE_COUNT; side++)
        if (!table_info_load(&table_infos[side], arena, aligner->connections[side],
                             table->names[side], err))
            return false;
    for (size_t i = 0; i < table_infos[SIDE_BASE].name_count; i++)
        LIST_PUSH(*columns, (ObjectIdentity){.names[SIDE_BASE] = table_infos[SIDE_BASE].names[i]});
    for (MergeSide side = SIDE_OURS; side < SIDE_COUNT; side++) {
        const char **successors = table_info_find_successors(
            arena, &table_infos[SIDE_BASE], &table_infos[side], &aligner->changes[side]->renames);
        for (size_t i = 0; i < table_infos[SIDE_BASE].name_count; i++)
            columns->items[i].names[side] = successors[i];
        for (size_t i = 0; i < table_infos[side].name_count; i++)
            add_new_object(columns, side, table_infos[side].names[i]);
    }
    return true;
}

static bool may_have_renamed_columns(const Aligner *aligner, const ObjectIdentity *table)
{
    const SchemaObject *versions[SIDE_COUNT];
    for (MergeSide side = 0; side < SIDE_COUNT; side++) {
        const char *name = table->names[side];
        versions[side] = name ? schema_find(&aligner->schemas[side], OBJECT_TABLE, name) : nullptr;
        if (!versions[side] || versions[side]->module)
            return false;
    }
    /* Dropping the last column and adding it again does not change the SQL definition. */
    bool may_differ = false;
    for (MergeSide side = SIDE_OURS; side < SIDE_COUNT; side++)
        may_differ |=
            strcmp(versions[SIDE_BASE]->sql, versions[side]->sql) != 0 ||
            touched_get_flags(aligner->changes[side], table->names[side]) & TOUCH_DROPPED_COLUMN;
    return may_differ;
}

static bool align_columns(Aligner *aligner, const ObjectIdentity *table, bool is_selected,
                          Error *err)
{
    Merger *merger = aligner->merger;
    ObjectIdentities columns = {};
    bool ok = list_column_identities(&columns, aligner, table, err);
    bool *selection = arena_allocate(&merger->arena, columns.count + 1);
    for (size_t i = 0; ok && i < columns.count; i++) {
        selection[i] = is_selected;
        choose_result_name(merger, table->result, &columns.items[i], is_selected);
    }
    if (ok)
        resolve_name_collisions(merger, table->result, &columns, selection);
    for (size_t i = 0; ok && i < columns.count; i++) {
        const char *const *names = columns.items[i].names;
        report_add_column_names(merger->report, (ColumnNames){table->result,
                                                              columns.items[i].result,
                                                              {names[SIDE_BASE], names[SIDE_OURS],
                                                               names[SIDE_THEIRS]}});
    }
    ok = ok && report_check_conflicts(merger->report, err);
    for (MergeSide side = 0; ok && side < SIDE_COUNT; side++)
        ok = apply_renames(aligner, side, table->names[side], &columns, err);
    free(columns.items);
    return ok;
}

static void list_table_identities(ObjectIdentities *tables, Aligner *aligner)
{
    const Schema *base = &aligner->schemas[SIDE_BASE];
    const SchemaObject **successors[SIDE_COUNT] = {};
    for (MergeSide side = SIDE_OURS; side < SIDE_COUNT; side++)
        successors[side] =
            diff_find_successors(&aligner->merger->arena, base, &aligner->schemas[side],
                                 &aligner->changes[side]->renames);
    for (size_t i = 0; i < base->count; i++) {
        ObjectIdentity table = {.names[SIDE_BASE] = base->objects[i].name};
        for (MergeSide side = SIDE_OURS; side < SIDE_COUNT; side++)
            table.names[side] = successors[side][i] ? successors[side][i]->name : nullptr;
        if (schema_is_user_table(&base->objects[i]))
            LIST_PUSH(*tables, table);
    }
    for (MergeSide side = SIDE_OURS; side < SIDE_COUNT; side++)
        for (size_t i = 0; i < aligner->schemas[side].count; i++)
            if (schema_is_user_table(&aligner->schemas[side].objects[i]))
                add_new_object(tables, side, aligner->schemas[side].objects[i].name);
}

/* Tables, views and indexes share a namespace. The side that renamed a table to `name` dropped any
 * object of `type` with that name, so it is also dropped from each side that did not modify it. */
static bool drop_object_with_name(Aligner *aligner, ObjectType type, const char *name, Error *err)
{
    const SchemaObject *base = schema_find(&aligner->schemas[SIDE_BASE], type, name);
    for (MergeSide side = 0; base && side < SIDE_COUNT; side++) {
        const SchemaObject *object = schema_find(&aligner->schemas[side], type, name);
        if (!object || !ddl_is_equivalent(object->sql, base->sql))
            continue;
        if (!make_writable(aligner, side, err) ||
            !connection_exec(aligner->connections[side], err, "DROP %s main.\"%w\"",
                             schema_get_type_name(type), name))
            return false;
    }
    return true;
}

/* If an undo reassigns a table name to another table, a newer definition that references the name
 * is ambiguous. For a merge, the replay check detects this. */
static void report_ambiguous_references(Aligner *aligner, const ObjectIdentities *tables)
{
    Merger *merger = aligner->merger;
    const Schema *ours = &aligner->schemas[SIDE_OURS];
    for (size_t i = 0; i < tables->count; i++) {
        const ObjectIdentity *table = &tables->items[i];
        const char *name = table->result;
        if (table->names[SIDE_BASE] || table->names[SIDE_OURS] ||
            !schema_find(ours, OBJECT_TABLE, name))
            continue;
        for (size_t j = 0; j < ours->count; j++) {
            const SchemaObject *object = &ours->objects[j];
            if (!identifier_is_equal(object->name, name) &&
                !schema_find(&aligner->schemas[SIDE_BASE], object->type, object->name) &&
                expression_has_name(lexer_init(object->sql, strlen(object->sql)), name))
                report_add_definition_conflict(
                    merger->report,
                    &(DefinitionConflict){
                        .type = schema_get_type_name(object->type),
                        .name = object->name,
                        .reason = arena_format(
                            &merger->arena,
                            "uses the name %s, which the undo gives to another table", name),
                        .ours = object->sql,
                    });
        }
    }
}

static bool align_tables(Aligner *aligner, ObjectIdentities *tables, Error *err)
{
    Merger *merger = aligner->merger;
    bool *is_selected = arena_allocate(&merger->arena, tables->count + 1);
    for (size_t i = 0; i < tables->count; i++) {
        const char *const *names = tables->items[i].names;
        is_selected[i] = table_filter_selects(
            &merger->input->filter, (const char *[]){names[SIDE_BASE], names[SIDE_THEIRS]}, 2);
        choose_result_name(merger, nullptr, &tables->items[i], is_selected[i]);
    }
    resolve_name_collisions(merger, nullptr, tables, is_selected);
    if (merger->input->is_undo)
        report_ambiguous_references(aligner, tables);

    bool ok = report_check_conflicts(merger->report, err);
    for (size_t i = 0; ok && i < tables->count; i++) {
        const ObjectIdentity *table = &tables->items[i];
        const char *const *names = table->names;
        LIST_PUSH(merger->original_names, (TableNames){names[SIDE_BASE], names[SIDE_OURS],
                                                       names[SIDE_THEIRS], table->result});
        ok = (!may_have_renamed_columns(aligner, table) ||
              align_columns(aligner, table, is_selected[i], err)) &&
             (!needs_rename(table, SIDE_BASE) ||
              (drop_object_with_name(aligner, OBJECT_VIEW, table->result, err) &&
               drop_object_with_name(aligner, OBJECT_INDEX, table->result, err)));
    }
    for (MergeSide side = 0; ok && side < SIDE_COUNT; side++)
        ok = apply_renames(aligner, side, nullptr, tables, err);
    return ok;
}

static bool is_virtual(const Aligner *aligner, const ObjectIdentity *table, MergeSide side)
{
    const char *name = table->names[side];
    return name && schema_find(&aligner->schemas[side], OBJECT_TABLE, name)->module;
}

/* Copies the touched keys of `side` to `out`, under the table names of the result. */
static void translate_changes(TouchedKeys *out, const Aligner *aligner,
                              const ObjectIdentities *tables, MergeSide side)
{
    const TouchedKeys *changes = aligner->changes[side];
    bool has_only_pure_renames = touched_has_only_pure_renames(changes);
    out->is_unbounded = changes->is_unbounded;
    out->has_schema_change = true;
    for (size_t i = 0; i < changes->tables.count; i++) {
        const TouchedTable *keys = changes->tables.items[i];
        const SchemaObject *table = schema_find(&aligner->schemas[side], OBJECT_TABLE, keys->name);
        if (table && !schema_is_user_object(table))
            touched_add_table(out, keys->name, keys);
    }
    for (size_t i = 0; i < tables->count; i++) {
        const ObjectIdentity *table = &tables->items[i];
        const char *base_name = table->names[SIDE_BASE], *name = table->names[side];
        if (!base_name || !name)
            continue;
        const TouchedTable *keys = touched_find(changes, name);
        bool was_renamed =
            (touched_get_flags(changes, base_name) | touched_get_flags(changes, name)) &
            TOUCH_RENAMED;
        if (is_virtual(aligner, table, side) ? was_renamed || needs_rename(table, side)
                                             : was_renamed && !has_only_pure_renames)
            touched_set_flags(out, table->result, TOUCH_ALL_ROWS | TOUCH_DROPPED);
        else if (keys && !was_renamed)
            touched_add_table(out, table->result, keys);
    }
    touched_sort_and_coalesce(out);
}

static bool align_names(Aligner *aligner, Error *err)
{
    Alignment *alignment = aligner->alignment;
    ObjectIdentities tables = {};
    bool ok = true;
    for (MergeSide side = 0; ok && side < SIDE_COUNT; side++)
        ok = schema_load(&aligner->schemas[side], &aligner->merger->arena,
                         aligner->connections[side], err);
    if (ok)
        list_table_identities(&tables, aligner);
    ok = ok && align_tables(aligner, &tables, err);
    if (ok) {
        translate_changes(&alignment->our_changes, aligner, &tables, SIDE_OURS);
        translate_changes(&alignment->their_changes, aligner, &tables, SIDE_THEIRS);
        aligner->changes[SIDE_OURS] = &alignment->our_changes;
        aligner->changes[SIDE_THEIRS] = &alignment->their_changes;
    }
    connection_set_option(aligner->connections[SIDE_OURS], SQLITE_DBCONFIG_WRITABLE_SCHEMA, false);
    free(tables.items);
    return ok;
}

bool alignment_open(Alignment *alignment, Merger *merger, Error *err)
{
    const MergeInput *input = merger->input;
    Aligner aligner = {
        .merger = merger,
        .alignment = alignment,
        .connections = {input->base.db, merger->db, input->theirs.db},
        .changes = {nullptr, input->our_changes, input->their_changes},
    };
    sqlite3 **connections = aligner.connections;
    bool has_renames =
        input->our_changes->renames.entries.count || input->their_changes->renames.entries.count;
    return (!has_renames || align_names(&aligner, err)) &&
           diff_open(&merger->theirs, connections[SIDE_BASE], connections[SIDE_THEIRS],
                     aligner.changes[SIDE_THEIRS], err) &&
           diff_open_from(&merger->ours, &merger->theirs, connections[SIDE_OURS],
                          aligner.changes[SIDE_OURS], err);
}

void alignment_close(Alignment *alignment)
{
    sqlite3_close(alignment->base);
    sqlite3_close(alignment->theirs);
    patch_free(&alignment->base_patch);
    patch_free(&alignment->their_patch);
    touched_free(&alignment->their_changes);
    touched_free(&alignment->our_changes);
}
