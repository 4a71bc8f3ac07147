/* SQLite accepts a foreign key whose parent table or parent key does not exist, and then rejects
 * writes to the child. */
#include "verify_private.h"

#include "diff/dependency_check.h"
#include "diff/foreign_key.h"

#include <stdlib.h>

typedef struct {
    const SchemaObject *child;
    const char *parent;
    const char *first_column;
    const char *cause;
} InvalidForeignKey;
typedef LIST(InvalidForeignKey) InvalidForeignKeys;

static bool add_invalid_keys(InvalidForeignKeys *out, Arena *arena, sqlite3 *db,
                             const Schema *schema, const SchemaObject *child, Error *err)
{
    KeyReferenceList references = {};
    Error mismatch;
    bool ok = key_references_load(&references, arena, db, child->name, err);
    bool has_mismatch =
        ok && references.count && dependency_has_key_mismatch(arena, db, child, &mismatch);
    for (size_t i = 0; ok && i < references.count; i++) {
        const KeyReference *reference = &references.items[i];
        InvalidForeignKey key = {child, reference->parent, reference->child_columns.items[0],
                                 nullptr};
        if (!schema_find(schema, OBJECT_TABLE, reference->parent))
            key.cause =
                arena_format(arena, "its parent table %s would not exist", reference->parent);
        else if (has_mismatch)
            key.cause = arena_copy_string(arena, mismatch.message);
        if (key.cause)
            LIST_PUSH(*out, key);
    }
    key_references_free(&references);
    return ok;
}

static bool list_invalid_keys(InvalidForeignKeys *out, Arena *arena, sqlite3 *db,
                              const Schema *schema, Error *err)
{
    for (size_t i = 0; i < schema->count; i++) {
        const SchemaObject *object = &schema->objects[i];
        if (object->type == OBJECT_TABLE && !object->module &&
            !add_invalid_keys(out, arena, db, schema, object, err))
            return false;
    }
    return true;
}

/* Two matching names out of three suffice, because a rename may have changed one. */
static bool contains_key(const InvalidForeignKeys *keys, const InvalidForeignKey *key)
{
    for (size_t i = 0; i < keys->count; i++) {
        const InvalidForeignKey *other = &keys->items[i];
        int match_count = (sqlite3_stricmp(other->child->name, key->child->name) == 0) +
                          (sqlite3_stricmp(other->parent, key->parent) == 0) +
                          (sqlite3_stricmp(other->first_column, key->first_column) == 0);
        if (match_count >= 2)
            return true;
    }
    return false;
}

bool verify_foreign_keys(Verifier *verifier, Error *err)
{
    Diff *result = &verifier->result, *theirs = &verifier->theirs;
    Arena *arena = &result->arena;
    InvalidForeignKeys keys = {}, old_keys = {};
    bool ok = list_invalid_keys(&keys, arena, result->after, &result->after_schema, err) &&
              (keys.count == 0 ||
               (list_invalid_keys(&old_keys, arena, result->before, &result->before_schema, err) &&
                list_invalid_keys(&old_keys, arena, theirs->after, &theirs->after_schema, err)));
    const SchemaObject *reported_child = nullptr;
    for (size_t i = 0; ok && i < keys.count; i++) {
        const InvalidForeignKey *key = &keys.items[i];
        if (key->child == reported_child || contains_key(&old_keys, key))
            continue;
        reported_child = key->child;
        report_add_definition_conflict(
            verifier->report,
            &(DefinitionConflict){
                .type = "table",
                .name = key->child->name,
                .reason = arena_format(arena, "a foreign key would no longer work: %s", key->cause),
                .ours = key->child->sql,
            });
    }
    free(keys.items);
    free(old_keys.items);
    return ok;
}
