/* Pairs the objects of two schemas: tables through the rename log, and all others by name. */
#include "diff/diff.h"

#include "diff/table_info.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

const SchemaObject *diff_get_object(ObjectPair pair)
{
    assert(pair.after || pair.before);
    return pair.after ? pair.after : pair.before;
}

const char *diff_get_name(ObjectPair pair)
{
    return diff_get_object(pair)->name;
}

bool diff_is_rename(ObjectPair pair)
{
    return pair.before && pair.after && strcmp(pair.before->name, pair.after->name) != 0;
}

const SchemaObject **diff_find_successors(Arena *arena, const Schema *before, const Schema *after,
                                          const RenameLog *renames)
{
    const SchemaObject **successors = arena_allocate(arena, (before->count + 1) * sizeof(void *));
    bool *is_claimed = arena_allocate(arena, after->count + 1);
    for (NameMatch match = 0; match < MATCH_COUNT; match++) {
        for (size_t i = 0; i < before->count; i++) {
            const SchemaObject *object = &before->objects[i];
            if (successors[i] || !schema_is_user_object(object))
                continue;
            const char *name = object->type == OBJECT_TABLE
                                   ? rename_log_find_table(renames, object->name, match)
                                   : object->name;
            const SchemaObject *found = name ? schema_find(after, object->type, name) : nullptr;
            if (found && schema_is_user_object(found) && !is_claimed[found - after->objects]) {
                is_claimed[found - after->objects] = true;
                successors[i] = found;
            }
        }
    }
    return successors;
}

static bool has_touched_shadow(const Diff *diff, const SchemaObject *table)
{
    for (size_t i = 0; table->module && i < diff->touched->tables.count; i++) {
        const SchemaObject *shadow =
            schema_find(&diff->after_schema, OBJECT_TABLE, diff->touched->tables.items[i]->name);
        if (shadow && shadow->owner == table)
            return true;
    }
    return false;
}

static void add_pair(Diff *diff, ObjectPair pair)
{
    const SchemaObject *object = diff_get_object(pair);
    bool is_redefined =
        !pair.before || !pair.after || strcmp(pair.before->sql, pair.after->sql) != 0;
    if (is_redefined)
        LIST_PUSH(diff->definitions, pair);
    if (object->type == OBJECT_TABLE &&
        (is_redefined || diff->touched->is_unbounded ||
         touched_find(diff->touched, diff_get_name(pair)) || has_touched_shadow(diff, pair.after)))
        LIST_PUSH(diff->tables, pair);
}

static void pair_objects(Diff *diff)
{
    const Schema *before = &diff->before_schema, *after = &diff->after_schema;
    const SchemaObject **successors =
        diff_find_successors(&diff->arena, before, after, &diff->touched->renames);
    bool *is_paired = arena_allocate(&diff->arena, after->count + 1);
    for (size_t i = 0; i < before->count; i++) {
        ObjectPair pair = {.before = &before->objects[i], .after = successors[i]};
        if (!schema_is_user_object(pair.before))
            continue;
        /* A virtual table cannot be altered, so different module arguments mean a different table.
         */
        if (pair.after && !schema_has_same_module(pair.before, pair.after))
            pair.after = nullptr;
        if (pair.after)
            is_paired[pair.after - after->objects] = true;
        add_pair(diff, pair);
    }
    for (size_t i = 0; i < after->count; i++)
        if (!is_paired[i] && schema_is_user_object(&after->objects[i]))
            add_pair(diff, (ObjectPair){.after = &after->objects[i]});
}

static bool load_after_and_pair(Diff *diff, Error *err)
{
    diff->after_schema = diff->before_schema;
    if ((diff->touched->has_schema_change || diff->touched->is_unbounded) &&
        !schema_load(&diff->after_schema, &diff->arena, diff->after, err))
        return false;
    pair_objects(diff);
    return true;
}

bool diff_open(Diff *diff, sqlite3 *before, sqlite3 *after, const TouchedKeys *touched, Error *err)
{
    *diff = (Diff){.before = before, .after = after, .touched = touched};
    return schema_load(&diff->before_schema, &diff->arena, before, err) &&
           load_after_and_pair(diff, err);
}

bool diff_open_from(Diff *diff, const Diff *other, sqlite3 *after, const TouchedKeys *touched,
                    Error *err)
{
    *diff = (Diff){.before = other->before,
                   .before_schema = other->before_schema,
                   .after = after,
                   .touched = touched};
    return load_after_and_pair(diff, err);
}

bool diff_list_renames(RenameLog *out, Diff *diff, Error *err)
{
    const RenameLog *log = &diff->touched->renames;
    LIST(Rename) renames = {};
    bool ok = true;
    for (size_t i = 0; ok && diff->touched->has_schema_change && i < diff->tables.count; i++) {
        ObjectPair pair = diff->tables.items[i];
        TableInfo before, after;
        if (diff_is_rename(pair))
            LIST_PUSH(renames, (Rename){.table = pair.before->name, .new_name = pair.after->name});
        if (!pair.before || !pair.after || pair.after->module ||
            (log->entries.count == 0 && strcmp(pair.before->sql, pair.after->sql) == 0))
            continue;
        ok = table_info_load(&before, &diff->arena, diff->before, pair.before->name, err) &&
             table_info_load(&after, &diff->arena, diff->after, pair.after->name, err);
        const char **successors =
            ok ? table_info_find_successors(&diff->arena, &before, &after, log) : nullptr;
        for (size_t j = 0; ok && j < before.name_count; j++)
            if (!successors[j] || strcmp(successors[j], before.names[j]) != 0)
                LIST_PUSH(renames, (Rename){before.table, before.names[j], successors[j]});
    }
    rename_log_add_simultaneous(out, renames.items, renames.count);
    free(renames.items);
    return ok;
}

void diff_close(Diff *diff)
{
    free(diff->tables.items);
    free(diff->definitions.items);
    arena_free(&diff->arena);
    *diff = (Diff){};
}
