/* schema.h: the objects of a database, as listed in sqlite_schema.
 *
 * Loading opens no other table, so a missing module, collation or function cannot make it fail. */
#ifndef DB_SCHEMA_H
#define DB_SCHEMA_H

#include "base/memory.h"

#include <sqlite3.h>
#include <stdint.h>

typedef enum { OBJECT_TABLE, OBJECT_VIEW, OBJECT_INDEX, OBJECT_TRIGGER } ObjectType;

typedef struct SchemaObject {
    ObjectType type;
    const char *name;
    const char *table; /* The table of an index or trigger; otherwise equal to `name`. */
    const char *sql;
    int64_t root_page;
    const char *module;               /* Set for a virtual table. */
    const char *module_arguments;     /* The part of `sql` after the module name. */
    const struct SchemaObject *owner; /* Set for a shadow table: see db/shadow.h. */
    bool is_internal;                 /* Created by SQLite, for example sqlite_sequence. */
} SchemaObject;

typedef struct {
    SchemaObject *objects; /* In creation order, without automatic indexes. */
    size_t count;
    SchemaObject **by_name;
    const SchemaObject **virtual_tables;
    size_t virtual_table_count;
} Schema;

/* Loads the main database's schema into `arena`. Fails as connection_get_error() does. */
[[nodiscard]] bool schema_load(Schema *out, Arena *arena, sqlite3 *db, Error *err);

/* Fills `by_name`, `virtual_tables` and each `owner`, for `objects` that the caller has filled. */
void schema_build_index(Schema *schema, Arena *arena);

/* Sets `module` and `module_arguments` if `object->sql` creates a virtual table. */
void schema_parse_virtual_table(SchemaObject *object, Arena *arena);

/* Ignores the ASCII case of `name`, as SQLite does. Returns nullptr if there is no such object. */
const SchemaObject *schema_find(const Schema *schema, ObjectType type, const char *name);

/* False for SQLite's internal objects and for shadow tables. */
bool schema_is_user_object(const SchemaObject *object);
bool schema_is_user_table(const SchemaObject *object);

/* True if neither table is virtual, or if both have the same module and arguments. */
bool schema_has_same_module(const SchemaObject *a, const SchemaObject *b);

/* Returns "table", "view", "index" or "trigger". */
const char *schema_get_type_name(ObjectType type);

#endif
