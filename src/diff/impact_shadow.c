/* Compares the shadow tables of a virtual table. Its module need not be loaded. */
#include "impact_virtual.h"

#include <string.h>

static const SchemaObject *find_shadow(Arena *arena, const Schema *schema,
                                       const SchemaObject *owner, const char *suffix)
{
    const SchemaObject *shadow =
        owner ? schema_find(schema, OBJECT_TABLE, arena_format(arena, "%s_%s", owner->name, suffix))
              : nullptr;
    return shadow && shadow->owner == owner ? shadow : nullptr;
}

ObjectPair virtual_find_shadow(Diff *diff, ObjectPair pair, const char *suffix)
{
    return (ObjectPair){find_shadow(&diff->arena, &diff->before_schema, pair.before, suffix),
                        find_shadow(&diff->arena, &diff->after_schema, pair.after, suffix)};
}

bool virtual_diff_shadow(Diff *diff, ObjectPair pair, ObjectPair shadow, RowVisitor *visit,
                         void *context, Error *err)
{
    TableDiff table;
    if (!shadow.before && !shadow.after)
        return true;
    if (!table_diff_open(&table, diff, shadow, err))
        return false;
    /* Dropping or renaming the owner raises no event for its shadow tables. */
    if (touched_get_flags(diff->touched, diff_get_name(pair)))
        table.scope = nullptr;
    return table_diff_visit_rows(&table, visit, context, err);
}

typedef struct {
    bool ignores_added;
    bool is_found;
} DifferenceSearch;

/* Stops the iteration at the first relevant row, by returning false without setting an error. */
static bool stop_at_difference(void *context, const Row *before, const Row *, Error *)
{
    DifferenceSearch *search = context;
    search->is_found = before || !search->ignores_added;
    return !search->is_found;
}

bool virtual_compare_storage(bool *out, Diff *diff, ObjectPair pair, bool ignores_added, Error *err)
{
    DifferenceSearch search = {.ignores_added = ignores_added};
    const Schema *schemas[] = {&diff->before_schema, &diff->after_schema};
    const SchemaObject *owners[] = {pair.before, pair.after};
    bool ok = true;
    for (size_t side = 0; side < COUNT_OF(schemas); side++) {
        for (size_t i = 0; ok && owners[side] && i < schemas[side]->count; i++) {
            const SchemaObject *table = &schemas[side]->objects[i];
            if (table->type != OBJECT_TABLE || table->owner != owners[side])
                continue;
            ObjectPair shadow =
                virtual_find_shadow(diff, pair, table->name + strlen(table->owner->name) + 1);
            if (side == 0 || !shadow.before)
                ok = virtual_diff_shadow(diff, pair, shadow, stop_at_difference, &search, err);
        }
    }
    *out = search.is_found;
    return ok || search.is_found;
}

bool virtual_visit_key(int64_t rowid, Value key, bool exists_before, bool exists_after,
                       RowVisitor *visit, void *context, Error *err)
{
    if (key.type == SQLITE_NULL)
        key = (Value){.type = SQLITE_INTEGER, .integer = rowid};
    Row row = {.rowid = rowid, .cells = &key};
    return visit(context, exists_before ? &row : nullptr, exists_after ? &row : nullptr, err);
}
