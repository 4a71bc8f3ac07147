#include "dependents.h"

#include "duplicates.h"

#include "db/connection.h"
#include "diff/ddl_merge.h"

#include <string.h>

static const char *get_sql(const SchemaObject *object)
{
    return object ? object->sql : nullptr;
}

static bool are_equivalent(const SchemaObject *a, const SchemaObject *b)
{
    return a && b ? ddl_is_equivalent(a->sql, b->sql) : a == b;
}

/* Returns the version of `object` for the result, or null if it is dropped. */
static const SchemaObject *choose_version(Merger *merger, const SchemaObject *object)
{
    const SchemaObject *base =
                           schema_find(&merger->theirs.before_schema, object->type, object->name),
                       *ours = schema_find(&merger->ours.after_schema, object->type, object->name),
                       *theirs =
                           schema_find(&merger->theirs.after_schema, object->type, object->name);
    if ((base && theirs && strcmp(base->sql, theirs->sql) == 0) || (!base && !theirs) ||
        !merger_is_selected(merger, (theirs ? theirs : base)->table))
        return ours;
    if (are_equivalent(base, ours))
        return theirs;
    if (!are_equivalent(base, theirs) && !are_equivalent(ours, theirs))
        report_add_definition_conflict(merger->report,
                                       &(DefinitionConflict){
                                           .type = schema_get_type_name(object->type),
                                           .name = object->name,
                                           .reason = "defined differently on both sides",
                                           .base = get_sql(base),
                                           .ours = get_sql(ours),
                                           .theirs = get_sql(theirs),
                                       });
    return ours;
}

/* An undo restores the creation order of theirs. A merge orders the objects of theirs after those
 * of ours. */
static void plan_dependents(Dependents *out, Merger *merger)
{
    const Schema *ours = &merger->ours.after_schema, *theirs = &merger->theirs.after_schema;
    const Schema *first = merger->input->is_undo ? theirs : ours;
    const Schema *schemas[] = {first, first == ours ? theirs : ours};
    for (size_t side = 0; side < COUNT_OF(schemas); side++) {
        for (size_t i = 0; i < schemas[side]->count; i++) {
            const SchemaObject *object = &schemas[side]->objects[i];
            if (object->type == OBJECT_TABLE ||
                (side == 1 && schema_find(first, object->type, object->name)))
                continue;
            const SchemaObject *version = choose_version(merger, object);
            if (version)
                LIST_PUSH(*out, version);
        }
    }
}

static bool is_in_ours(const Merger *merger, const SchemaObject *object)
{
    const SchemaObject *ours = schema_find(&merger->ours.after_schema, object->type, object->name);
    return merger_is_same_definition(merger, get_sql(ours), object->sql);
}

/* Triggers fire in an order that depends on their creation order, so if one trigger of a table is
 * recreated, all are. */
static bool is_retained(const Merger *merger, const Dependents *dependents,
                        const SchemaObject *ours)
{
    bool is_planned = false;
    for (size_t i = 0; i < dependents->count; i++) {
        const SchemaObject *object = dependents->items[i];
        bool is_same = object->type == ours->type && sqlite3_stricmp(object->name, ours->name) == 0;
        bool is_sibling = object->type == OBJECT_TRIGGER && ours->type == OBJECT_TRIGGER &&
                          sqlite3_stricmp(object->table, ours->table) == 0;
        if ((is_same || is_sibling) && !is_in_ours(merger, object))
            return false;
        is_planned |= is_same;
    }
    return is_planned;
}

bool dependents_plan_and_drop(Dependents *out, Merger *merger, Error *err)
{
    const Schema *ours = &merger->ours.after_schema;
    if (merger->theirs.definitions.count == 0)
        return true;
    plan_dependents(out, merger);
    for (size_t i = 0; i < ours->count; i++) {
        const SchemaObject *object = &ours->objects[i];
        if (object->type == OBJECT_TABLE || is_retained(merger, out, object))
            continue;
        merger->touched->has_schema_change = true;
        if (!connection_exec(merger->db, err, "DROP %s IF EXISTS main.\"%w\"",
                             schema_get_type_name(object->type), object->name))
            return merger_report_failure(merger, schema_get_type_name(object->type), object->name,
                                         err);
    }
    return true;
}

static bool create_dependent(Merger *merger, const SchemaObject *object, Error *err)
{
    if (merger_run_ddl(merger, object->sql, err))
        return true;
    if (err->code != ERR_QUERY_ERROR)
        return false;
    int64_t conflict_count = merger->report->conflict_count;
    if (sqlite3_extended_errcode(merger->db) == SQLITE_CONSTRAINT_UNIQUE)
        duplicates_report(merger, object, err->message);
    if (merger->report->conflict_count == conflict_count)
        report_add_definition_conflict(
            merger->report, &(DefinitionConflict){.type = schema_get_type_name(object->type),
                                                  .name = object->name,
                                                  .reason = err->message,
                                                  .theirs = object->sql});
    return report_check_conflicts(merger->report, err);
}

bool dependents_create(const Dependents *dependents, Merger *merger, Error *err)
{
    Schema schema;
    if (dependents->count && !schema_load(&schema, &merger->arena, merger->db, err))
        return false;
    /* Views are created first, because a trigger may be defined on a view. */
    for (int is_view = 1; is_view >= 0; is_view--) {
        for (size_t i = 0; i < dependents->count; i++) {
            const SchemaObject *object = dependents->items[i];
            const SchemaObject *existing = schema_find(&schema, object->type, object->name);
            if ((object->type == OBJECT_VIEW) != is_view)
                continue;
            if (!existing && !create_dependent(merger, object, err))
                return false;
            if (existing)
                merger_require_exact_sql(merger, existing, object);
        }
    }
    return true;
}
