#include "merge_plan.h"

#include "repository_private.h"

#include "db/connection.h"
#include "diff/pack.h"
#include "diff/sequence.h"

#include <stdlib.h>

static StringVector copy_names(MergePlan *plan, const StringVector *names)
{
    StringVector copy = {.items =
                             arena_allocate(&plan->arena, (names->count + 1) * sizeof(char *))};
    while (copy.count < names->count) {
        copy.items[copy.count] = names->items[copy.count];
        copy.count++;
    }
    return copy;
}

static bool is_included(const StringVector *included, const char *name)
{
    return table_filter_selects(&(TableFilter){.included = *included}, &name, 1);
}

static bool check_table_name(const Diff *diff, const char *name, Error *err)
{
    const Schema *sides[] = {&diff->before_schema, &diff->after_schema};
    NameSuggestions suggestions = {.requested_name = name};
    for (size_t side = 0; side < COUNT_OF(sides); side++) {
        for (size_t i = 0; i < sides[side]->count; i++) {
            const SchemaObject *object = &sides[side]->objects[i];
            if (!schema_is_user_object(object) || object->type == OBJECT_INDEX ||
                object->type == OBJECT_TRIGGER)
                continue;
            if (sqlite3_stricmp(object->name, name) == 0)
                return true;
            suggestions_add_candidate(&suggestions, object->name);
        }
    }
    error_set(
        err, ERR_NOT_FOUND, "Nothing was changed. Omit {param:tables} to include every table.",
        "{param:tables} contains '%s', which is not a table or view before or after the change",
        name);
    return suggestions_prepend_hint(&suggestions, err);
}

/* Copies `tables` to `out`, and adds the old or new name of each renamed table. */
static bool resolve_table_names(StringVector *out, MergePlan *plan, const Diff *diff,
                                const StringVector *tables, Error *err)
{
    for (size_t i = 0; i < tables->count; i++) {
        if (!check_table_name(diff, tables->items[i], err))
            return false;
        LIST_PUSH(*out, tables->items[i]);
    }
    for (size_t i = 0; i < diff->tables.count; i++) {
        ObjectPair pair = diff->tables.items[i];
        if (diff_is_rename(pair) &&
            is_included(tables, pair.before->name) != is_included(tables, pair.after->name))
            LIST_PUSH(*out, arena_copy_string(&plan->arena, is_included(tables, pair.before->name)
                                                                ? pair.after->name
                                                                : pair.before->name));
    }
    return true;
}

/* Sets *out to true if `filter` omits a change that no earlier partial operation has applied. */
static bool omits_changes(bool *out, const Diff *diff, const TableFilter *filter, Error *err)
{
    TableFilter remaining = {.excluded = filter->excluded};
    *out = false;
    for (size_t i = 0; i < diff->tables.count + diff->definitions.count; i++) {
        const char *table = diff_get_object(i < diff->tables.count
                                                ? diff->tables.items[i]
                                                : diff->definitions.items[i - diff->tables.count])
                                ->table;
        *out |=
            table_filter_selects(&remaining, &table, 1) && !is_included(&filter->included, table);
    }
    for (const char *const *pragma = header_pragmas; *pragma; pragma++) {
        int64_t before, after;
        if (!connection_query_integer(&before, diff->before, err, "PRAGMA %s", *pragma) ||
            !connection_query_integer(&after, diff->after, err, "PRAGMA %s", *pragma))
            return false;
        *out |= before != after;
    }
    return true;
}

static bool load_partial_tables(StringVector *out, MergePlan *plan, Operation *operation,
                                int64_t id, Error *err)
{
    Store *store = plan->repo->store;
    OperationDetails details = {};
    bool ok = history_get(operation, &plan->arena, store, id, err) &&
              history_get_details(&details, store, id, false, err);
    Unpacker unpacker = {.position = details.tables.data, .remaining_bytes = details.tables.length};
    for (const char *name;
         unpacker.remaining_bytes && (name = unpack_string(&unpacker, &plan->arena));)
        LIST_PUSH(*out, name);
    operation_details_free(&details);
    return ok && (out->count > 0 || error_set(err, ERR_SNAPSHOT_CORRUPT,
                                              "Nothing was changed. Use {tool:restore_snapshot}.",
                                              "the stored `tables` list of operation %s is corrupt",
                                              history_get_public_id(operation).string));
}

/* Appends the tables of partial operation `id` to `handled_tables`, and adds a pass for their
 * changes since that operation. */
static bool add_partial_operation(MergePlan *plan, StringVector *handled_tables, int64_t id,
                                  const StringVector *included, Error *err)
{
    Operation operation;
    StringVector tables = {}, selected = {};
    bool ok = load_partial_tables(&tables, plan, &operation, id, err);
    bool is_finished = ok && (operation.undoes || operation.source == plan->theirs);
    for (size_t i = 0; i < tables.count; i++) {
        if (handled_tables->count && is_included(handled_tables, tables.items[i]))
            continue;
        if (is_finished)
            LIST_PUSH(plan->finished_tables, tables.items[i]);
        else if (is_included(included, tables.items[i]))
            LIST_PUSH(selected, tables.items[i]);
    }
    if (selected.count)
        LIST_PUSH(plan->passes,
                  (MergePass){operation.source, {.included = copy_names(plan, &selected)}});
    for (size_t i = 0; i < tables.count; i++)
        LIST_PUSH(*handled_tables, tables.items[i]);
    free(tables.items);
    free(selected.items);
    return ok;
}

bool merge_plan_load(MergePlan *plan, const OperationIds *partial_operations,
                     const StringVector *tables, Error *err)
{
    StateComparison change = {};
    StringVector included = {}, handled_tables = {};
    bool is_partial = false;
    bool ok = tables->count == 0 ||
              (state_comparison_open(&change, plan->repo->store, plan->base, plan->theirs, err) &&
               resolve_table_names(&included, plan, &change.diff, tables, err));
    plan->follows_partial_operation = partial_operations->count > 0;
    for (size_t i = 0; ok && i < partial_operations->count; i++)
        ok = add_partial_operation(plan, &handled_tables, partial_operations->items[i], &included,
                                   err);
    if (ok && included.count)
        ok = omits_changes(&is_partial, &change.diff,
                           &(TableFilter){included, plan->finished_tables}, err);
    for (size_t i = 0; is_partial && i < included.count; i++)
        pack_string(&plan->partial_tables, included.items[i]);

    LIST_PUSH(
        plan->passes,
        (MergePass){plan->base, {copy_names(plan, &included), copy_names(plan, &handled_tables)}});
    free(included.items);
    free(handled_tables.items);
    state_comparison_close(&change);
    return ok;
}

void merge_plan_free(MergePlan *plan)
{
    free(plan->passes.items);
    free(plan->finished_tables.items);
    buffer_free(&plan->partial_tables);
    number_map_free(&plan->invalidated_keys);
    arena_free(&plan->arena);
}
