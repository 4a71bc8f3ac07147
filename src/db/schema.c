#include "db/schema.h"

#include "db/connection.h"
#include "db/shadow.h"
#include "sql/lexer.h"

#include <stdlib.h>
#include <string.h>

static const char *const type_names[] = {"table", "view", "index", "trigger"};

const char *schema_get_type_name(ObjectType type)
{
    return type_names[type];
}

bool schema_is_user_object(const SchemaObject *object)
{
    return !object->is_internal && !object->owner;
}

bool schema_is_user_table(const SchemaObject *object)
{
    return object->type == OBJECT_TABLE && schema_is_user_object(object);
}

bool schema_has_same_module(const SchemaObject *a, const SchemaObject *b)
{
    if (!a->module || !b->module)
        return a->module == b->module;
    return identifier_is_equal(a->module, b->module) &&
           strcmp(a->module_arguments, b->module_arguments) == 0;
}

static ObjectType parse_type(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(type_names); i++)
        if (strcmp(name, type_names[i]) == 0)
            return (ObjectType)i;
    return OBJECT_TABLE;
}

void schema_parse_virtual_table(SchemaObject *object, Arena *arena)
{
    Lexer lexer = lexer_init(object->sql, strlen(object->sql));

    if (!lexer_accept(&lexer, "CREATE") || !lexer_accept(&lexer, "VIRTUAL"))
        return;
    /* USING is reserved, so it cannot occur unquoted in the table's name. */
    while (lexer.position < lexer.end && !token_is_keyword(lexer_next(&lexer), "USING"))
        continue;
    object->module = token_get_name(arena, lexer_next(&lexer));
    object->module_arguments = lexer.position;
}

static int compare_objects(const void *left, const void *right)
{
    const SchemaObject *a = *(const SchemaObject *const *)left;
    const SchemaObject *b = *(const SchemaObject *const *)right;
    return a->type != b->type ? (int)a->type - (int)b->type : sqlite3_stricmp(a->name, b->name);
}

const SchemaObject *schema_find(const Schema *schema, ObjectType type, const char *name)
{
    const SchemaObject *key = &(SchemaObject){.type = type, .name = name};
    SchemaObject **found =
        bsearch(&key, schema->by_name, schema->count, sizeof(SchemaObject *), compare_objects);
    return found ? *found : nullptr;
}

static void assign_owners(Schema *schema, Arena *arena)
{
    schema->virtual_tables = arena_allocate(arena, (schema->count + 1) * sizeof(SchemaObject *));
    schema->virtual_table_count = 0;
    for (size_t i = 0; i < schema->count; i++)
        if (schema->objects[i].module)
            schema->virtual_tables[schema->virtual_table_count++] = &schema->objects[i];
    for (size_t i = 0; i < schema->count; i++) {
        SchemaObject *object = &schema->objects[i];
        if (object->type == OBJECT_TABLE && !object->module && !object->is_internal)
            object->owner = shadow_find_owner(schema, object->name);
    }
}

static SchemaObject read_object(Arena *arena, sqlite3_stmt *row)
{
    SchemaObject object = {
        .type = parse_type(connection_get_text(row, 0)),
        .name = arena_copy_string(arena, connection_get_text(row, 1)),
        .table = arena_copy_string(arena, connection_get_text(row, 2)),
        .root_page = sqlite3_column_int64(row, 3),
        .sql = arena_copy_string(arena, connection_get_text(row, 4)),
    };
    schema_parse_virtual_table(&object, arena);
    object.is_internal = sqlite3_strnicmp(object.name, "sqlite_", 7) == 0;
    return object;
}

void schema_build_index(Schema *schema, Arena *arena)
{
    schema->by_name = arena_allocate(arena, (schema->count + 1) * sizeof(SchemaObject *));
    for (size_t i = 0; i < schema->count; i++)
        schema->by_name[i] = &schema->objects[i];
    qsort(schema->by_name, schema->count, sizeof(SchemaObject *), compare_objects);
    assign_owners(schema, arena);
}

bool schema_load(Schema *out, Arena *arena, sqlite3 *db, Error *err)
{
    LIST(SchemaObject) objects = {};
    sqlite3_stmt *rows = nullptr;
    bool ok = connection_prepare(&rows, db, err,
                                 "SELECT type, name, tbl_name, rootpage, sql"
                                 " FROM main.sqlite_schema WHERE sql NOT NULL");
    while (ok && connection_next_row(rows, &ok, err))
        LIST_PUSH(objects, read_object(arena, rows));
    sqlite3_finalize(rows);

    *out = (Schema){.count = objects.count};
    out->objects = arena_move_array(arena, objects.items, objects.count * sizeof(SchemaObject));
    schema_build_index(out, arena);
    return ok;
}
