#include "hidden_column_set.h"

HiddenColumnSet hidden_set_init(sqlite3 *db, Arena *arena, const Schema *schema)
{
    return (HiddenColumnSet){
        .db = db,
        .arena = arena,
        .schema = schema,
        .objects = arena_allocate(arena, (schema->count + 1) * sizeof(HiddenObject)),
    };
}

const SchemaObject *hidden_set_find_object(const HiddenColumnSet *set, const char *name)
{
    const SchemaObject *table = name ? schema_find(set->schema, OBJECT_TABLE, name) : nullptr;
    return table || !name ? table : schema_find(set->schema, OBJECT_VIEW, name);
}

HiddenObject *hidden_set_get_state(const HiddenColumnSet *set, const SchemaObject *object)
{
    return &set->objects[object - set->schema->objects];
}

void hidden_set_append(HiddenColumnSet *set, HiddenColumn item)
{
    const SchemaObject *object = hidden_set_find_object(set, item.table);
    HiddenColumn *copy = arena_allocate(set->arena, sizeof *copy);

    *copy = item;
    if (object) {
        copy->next_in_table = hidden_set_get_state(set, object)->columns;
        hidden_set_get_state(set, object)->columns = copy;
    } else {
        copy->next_in_table = set->builtin_tables;
        set->builtin_tables = copy;
    }
    *(set->last ? &set->last->next : &set->first) = copy;
    set->last = copy;
}

const HiddenColumn *hidden_set_list_columns(const HiddenColumnSet *set, const char *name)
{
    const SchemaObject *object = hidden_set_find_object(set, name);
    const HiddenColumn *item = set->builtin_tables;

    if (object)
        return hidden_set_get_state(set, object)->columns;
    /* A built-in table is hidden entirely, so callers stop at the returned item. */
    while (item && !identifier_is_equal(item->table, name))
        item = item->next_in_table;
    return item;
}

void hidden_set_derive(HiddenColumnSet *set, const char *table, const char *column,
                       const HiddenColumn *source)
{
    if (!source)
        return;
    for (const HiddenColumn *item = hidden_set_list_columns(set, table); item;
         item = item->next_in_table)
        if (column ? identifier_is_equal(item->column, column) : !item->column)
            return;
    hidden_set_append(set,
                      (HiddenColumn){.table = table, .column = column, .origin = source->origin});
}

void hidden_set_derive_rows(HiddenColumnSet *set, const SchemaObject *object,
                            const HiddenColumn *source)
{
    HiddenObject *state = hidden_set_get_state(set, object);

    if (!source || state->row_condition)
        return;
    state->row_condition = source;
    hidden_set_append(set, (HiddenColumn){.table = object->name, .origin = source->origin});
}

const HiddenColumn *hidden_set_find(const HiddenColumnSet *set, const char *table,
                                    const char *column)
{
    const HiddenColumn *item = hidden_set_list_columns(set, table);

    while (item && item->column && !identifier_is_equal(item->column, column))
        item = item->next_in_table;
    return item && !schema_find(set->schema, OBJECT_VIEW, table) ? item : nullptr;
}

const HiddenColumn *hidden_set_find_in_refs(const HiddenColumnSet *set, const char *name,
                                            const IdentifierRefs *refs)
{
    const HiddenColumn *item = hidden_set_list_columns(set, name);

    while (item && item->column && !identifier_refs_contains(refs, item->column, REF_ANY) &&
           !(item->is_key && refs->has_rowid))
        item = item->next_in_table;
    return item;
}

const HiddenColumn *hidden_set_find_in_sql(const HiddenColumnSet *set, const char *table, Lexer sql)
{
    IdentifierRefs refs = identifier_refs_collect(set->arena, nullptr, sql);
    const HiddenColumn *found = hidden_set_find_in_refs(set, table, &refs);

    identifier_refs_free(&refs);
    return found;
}

const HiddenColumn *hidden_set_find_source(const HiddenColumnSet *set, Lexer span, Lexer scope)
{
    IdentifierRefs refs = identifier_refs_collect(set->arena, nullptr, span);
    IdentifierRefs tables = identifier_refs_collect(set->arena, nullptr, scope);
    const HiddenColumn *found = nullptr;

    identifier_refs_remove_role(&refs, REF_LITERAL);
    for (size_t i = 0; !found && i < tables.list.count; i++) {
        const char *name = tables.list.items[i].name;
        found = refs.has_star || refs.has_natural ? hidden_set_list_columns(set, name)
                                                  : hidden_set_find_in_refs(set, name, &refs);
    }
    identifier_refs_free(&tables);
    identifier_refs_free(&refs);
    return found;
}
