/* Loads the virtual tables of a dump.
 *
 * At its sqlite_schema row, a virtual table becomes a placeholder view, which reserves its name and
 * its position in the schema. Its shadow tables are then ordinary tables, so the authorizer needs
 * no exemption for them. At the end of the section each placeholder's row is replaced with the real
 * definition, the schema is reloaded, and the result is checked. The module's xCreate method never
 * runs, so a table loads whether or not its module is available. */
#include "dump_loader.h"

#include "db/connection.h"
#include "db/schema.h"
#include "dump_check.h"

#include <stdlib.h>
#include <string.h>

/* The rows of a child table can precede those of its parent. */
bool dump_loader_begin(DumpLoader *loader, ScriptRun *run, sqlite3 *db, Authorizer *authorizer,
                       Error *err)
{
    *loader = (DumpLoader){.run = run, .db = db, .authorizer = authorizer};
    if (!run->script->is_data_only_dump)
        return true;
    run->foreign_keys_relaxed = true;
    return connection_exec(db, err, "PRAGMA defer_foreign_keys=ON");
}

/* An older shell's --data-only inserts a sqlite_sequence row in addition to the one that SQLite
 * added for the same table, and SQLite would use only the first. */
bool dump_loader_finish(const DumpLoader *loader, Error *err)
{
    return !loader->run->script->is_data_only_dump ||
           !connection_has_table(loader->db, "sqlite_sequence") ||
           connection_exec(
               loader->db, err,
               "DELETE FROM main.sqlite_sequence WHERE rowid NOT IN (SELECT id FROM "
               "(SELECT rowid AS id, max(seq) FROM main.sqlite_sequence GROUP BY name))");
}

void dump_loader_free(DumpLoader *loader)
{
    free(loader->created_tables.items);
    free(loader->pending_tables.items);
}

static void track_created_tables(DumpLoader *loader, const Statement *statement)
{
    if (statement->kind == STATEMENT_CREATE_TABLE && statement->target &&
        !connection_has_table(loader->db, statement->target))
        LIST_PUSH(loader->created_tables, statement->target);
    /* A rename can give one of these names to a table that existed before the script. */
    if (statement->kind == STATEMENT_RENAME_TABLE)
        loader->created_tables.count = 0;
}

static bool is_created_table(const DumpLoader *loader, const char *name)
{
    for (size_t i = 0; i < loader->created_tables.count; i++)
        if (sqlite3_stricmp(loader->created_tables.items[i], name) == 0)
            return true;
    return false;
}

static void set_schema_writable(sqlite3 *db, bool is_writable)
{
    connection_set_option(db, SQLITE_DBCONFIG_DEFENSIVE, !is_writable);
    connection_set_option(db, SQLITE_DBCONFIG_WRITABLE_SCHEMA, is_writable);
}

/* The source database can have a system table that SQLite would not create here: a sqlite_sequence
 * whose AUTOINCREMENT tables were dropped, or the statistics of another build. */
static bool create_system_table(DumpLoader *loader, const Statement *statement, Error *err)
{
    sqlite3 *db = loader->db;
    const char *name = statement->target;
    const char *columns = strcmp(name, "sqlite_sequence") == 0 ? "name,seq"
                          : strcmp(name, "sqlite_stat1") == 0  ? "tbl,idx,stat"
                                                               : "tbl,idx,neq,nlt,ndlt,sample";

    set_schema_writable(db, true);
    bool ok = connection_exec(db, err, "CREATE TABLE IF NOT EXISTS main.%s(%s)", name, columns);
    set_schema_writable(db, false);
    return ok;
}

/* The definition is compiled but not run, which checks its syntax and its name. The view selects
 * from a missing table, whose name explains the error when the view is read. */
static bool create_placeholder(DumpLoader *loader, const Statement *row, Error *err)
{
    sqlite3_stmt *create = nullptr;
    bool ok = connection_prepare(&create, loader->db, err, "%s", row->definition);

    sqlite3_finalize(create);
    LIST_PUSH(loader->pending_tables, row);
    return ok && connection_exec(loader->db, err,
                                 "CREATE VIEW main.\"%w\" AS SELECT * FROM "
                                 "\"%w (until PRAGMA writable_schema=OFF)\"",
                                 row->target, row->target);
}

/* Changing schema_version makes every connection reload the schema, this one included. */
static bool replace_placeholders(const DumpLoader *loader, Error *err)
{
    sqlite3 *db = loader->db;
    int64_t version = 0;
    bool ok = connection_query_integer(&version, db, err, "PRAGMA main.schema_version");

    set_schema_writable(db, true);
    for (size_t i = 0; ok && i < loader->pending_tables.count; i++) {
        const Statement *row = loader->pending_tables.items[i];

        ok = connection_exec(db, err,
                             "UPDATE main.sqlite_schema SET type = 'table', sql = %Q "
                             "WHERE type = 'view' AND name = %Q",
                             row->definition, row->target);
    }
    ok = ok && connection_exec(db, err, "PRAGMA main.schema_version=%lld", (long long)version + 1);
    set_schema_writable(db, false);
    return ok;
}

static bool is_shadow_of(const SchemaObject *table, const char *owner_name)
{
    return table && table->owner && strcmp(table->owner->name, owner_name) == 0;
}

/* Dropping the virtual table `name` drops its shadow tables, so each must be one that the script
 * created. A trigger on one could alter the module's own writes. */
static bool check_shadow_tables(const DumpLoader *loader, const Schema *schema, const char *name,
                                Error *err)
{
    for (size_t i = 0; i < schema->count; i++) {
        const SchemaObject *object = &schema->objects[i];

        if (is_shadow_of(object, name) && !is_created_table(loader, object->name))
            return error_set(err, ERR_SQL_BLOCKED,
                             "Rename that table first, or load the dump into a new database.",
                             "the existing table '%s' would become one of its shadow tables",
                             object->name);
        if (object->type == OBJECT_TRIGGER &&
            is_shadow_of(schema_find(schema, OBJECT_TABLE, object->table), name))
            return error_set(err, ERR_SQL_BLOCKED, "Remove that trigger from the dump.",
                             "the trigger '%s' is on its shadow table '%s'", object->name,
                             object->table);
    }
    return true;
}

static bool finish_section(DumpLoader *loader, const Statement *, Error *err)
{
    if (loader->pending_tables.count == 0)
        return true;

    Arena arena = {};
    Schema schema;
    bool ok = replace_placeholders(loader, err) && dump_check_schema(loader->db, err) &&
              schema_load(&schema, &arena, loader->db, err);

    for (size_t i = 0; ok && i < loader->pending_tables.count; i++) {
        const char *name = loader->pending_tables.items[i]->target;

        ok = (check_shadow_tables(loader, &schema, name, err) &&
              dump_check_virtual_table(loader->db, &schema, loader->run->script, name,
                                       loader->run->warnings, err)) ||
             error_add_context(err, "virtual table '%s'", name);
    }
    loader->pending_tables.count = 0;
    arena_free(&arena);
    return ok;
}

typedef bool LoaderStep(DumpLoader *loader, const Statement *statement, Error *err);

/* The authorizer applies only to the caller's SQL. Restarting it also discards its cached schema.
 */
static bool run_without_authorizer(DumpLoader *loader, LoaderStep *step, const Statement *statement,
                                   Error *err)
{
    Authorizer *authorizer = loader->authorizer;
    Authorizer previous = *authorizer;

    authorizer_end(authorizer);
    bool ok = step(loader, statement, err);
    authorizer_begin(authorizer, loader->db, AUTHORIZER_WRITE, loader->run->warnings);
    authorizer->has_created_temp_object = previous.has_created_temp_object;
    authorizer->on_table = previous.on_table;
    authorizer->context = previous.context;
    return ok;
}

/* When these triggers were first authorized, the shadow tables were still ordinary tables. */
static bool check_trigger_bodies(const DumpLoader *loader, const Statement *section_end, Error *err)
{
    for (const Statement *statement = loader->run->script->statements; statement < section_end;
         statement++)
        if (statement->kind == STATEMENT_CREATE_TRIGGER &&
            !authorizer_check_trigger_body(loader->authorizer, statement, err))
            return error_add_context(err, "trigger '%s'", statement->target);
    return true;
}

bool dump_loader_handle_statement(DumpLoader *loader, const Statement *statement, Error *err)
{
    switch (statement->dump_role) {
    case DUMP_ROLE_NONE:
        if (loader->run->script->is_dump)
            track_created_tables(loader, statement);
        break;
    case DUMP_ROLE_SYSTEM_ROWS:
        return connection_has_table(loader->db, statement->target) ||
               run_without_authorizer(loader, create_system_table, statement, err);
    case DUMP_ROLE_SYSTEM_TABLE:
        return run_without_authorizer(loader, create_system_table, statement, err);
    case DUMP_ROLE_VIRTUAL_TABLE:
        return run_without_authorizer(loader, create_placeholder, statement, err);
    case DUMP_ROLE_REDUNDANT_ROW:
        warnings_add(loader->run->warnings,
                     "The dump's INSERT statements into virtual tables were skipped: their content "
                     "is loaded from their shadow tables.");
        break;
    case DUMP_ROLE_SECTION_START:
        break;
    case DUMP_ROLE_SECTION_END:
        return run_without_authorizer(loader, finish_section, statement, err) &&
               check_trigger_bodies(loader, statement, err);
    }
    return true;
}
