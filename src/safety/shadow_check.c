#include "shadow_check.h"

#include "db/connection.h"
#include "db/shadow.h"
#include "sql/lexer.h"

#include <stdlib.h>
#include <string.h>

struct ShadowCheck {
    sqlite3 *db;
    Arena arena;
    Schema schema; /* Reloaded only when the set of shadow tables can have changed. */
    bool is_schema_current;
    bool has_false_positive;
    bool has_disabled_defensive;
    const Statement *statement;
};

ShadowCheck *shadow_check_new(sqlite3 *db)
{
    ShadowCheck *check = memory_allocate(sizeof *check);

    check->db = db;
    return check;
}

static bool refresh_schema(ShadowCheck *check, Error *err)
{
    const Schema *schema = &check->schema;

    if (check->is_schema_current)
        return true;
    arena_free(&check->arena);
    check->is_schema_current = schema_load(&check->schema, &check->arena, check->db, err);
    check->has_false_positive = false;
    for (size_t i = 0; i < schema->count; i++)
        check->has_false_positive |= shadow_is_false_positive(schema, schema->objects[i].name);
    return check->is_schema_current;
}

static bool is_defensive(sqlite3 *db)
{
    int is_enabled = 0;

    sqlite3_db_config(db, SQLITE_DBCONFIG_DEFENSIVE, -1, &is_enabled);
    return is_enabled;
}

/* Defensive mode would reject writes to an ordinary table. Everything else that it prevents is also
 * denied by the authorizer. It stays off while the statement runs, since that can recompile it. */
static void allow_false_positives(ShadowCheck *check)
{
    const Statement *statement = check->statement;
    const char *name = statement->new_name ? statement->new_name : statement->target;

    check->has_false_positive |= name && shadow_is_false_positive(&check->schema, name);
    if (check->has_false_positive && is_defensive(check->db)) {
        connection_set_option(check->db, SQLITE_DBCONFIG_DEFENSIVE, false);
        check->has_disabled_defensive = true;
    }
}

static bool check_existing_table(const ShadowCheck *check, const char *name, Error *err)
{
    const SchemaObject *table = name ? schema_find(&check->schema, OBJECT_TABLE, name) : nullptr;

    return !table || !table->owner || shadow_reject_write(table->owner, table->name, err);
}

static bool check_new_name(const ShadowCheck *check, const char *name, Error *err)
{
    const SchemaObject *owner = name ? shadow_find_owner(&check->schema, name) : nullptr;

    return !owner || shadow_reject_write(owner, name, err);
}

/* `table` is a virtual table as it would be after the statement. */
static bool check_no_table_becomes_shadow(const ShadowCheck *check, SchemaObject table, Error *err)
{
    const Schema new_schema = {.virtual_tables = (const SchemaObject *[]){&table},
                               .virtual_table_count = 1};

    for (size_t i = 0; i < check->schema.count; i++) {
        const SchemaObject *other = &check->schema.objects[i];
        if (other->type == OBJECT_TABLE && !other->module && schema_is_user_object(other) &&
            shadow_find_owner(&new_schema, other->name))
            return error_set(err, ERR_SQL_BLOCKED, "Give the virtual table another name.",
                             "the existing table %s would be treated as a shadow table of %s",
                             other->name, table.name);
    }
    return true;
}

static bool check_new_virtual_table(ShadowCheck *check, const char *name, const char *module,
                                    Error *err)
{
    const char *sql = arena_copy(&check->arena, check->statement->sql, check->statement->length);

    check->is_schema_current = false;
    return check_no_table_becomes_shadow(
        check, (SchemaObject){.name = name, .module = module, .module_arguments = sql}, err);
}

/* Returns the table that is written by the clause that starts at `token`, or nullptr. */
static const char *read_write_target(Arena *arena, Token token, Lexer lexer)
{
    if (token_is_keyword(token, "UPDATE") && lexer_accept(&lexer, "OR"))
        lexer_next(&lexer);
    bool is_write = token_is_keyword(token, "UPDATE") || token_is_keyword(token, "INTO") ||
                    (token_is_keyword(token, "DELETE") && lexer_accept(&lexer, "FROM"));
    return is_write ? lexer_read_object_name(&lexer, arena) : nullptr;
}

/* The authorizer is not called for the body until the trigger fires, possibly in another program.
 */
static bool check_trigger_body(const ShadowCheck *check, Error *err)
{
    Lexer lexer = lexer_init(check->statement->sql, check->statement->length);
    Arena arena = {};
    bool ok = true;

    for (Token token; ok && (token = lexer_next(&lexer)).kind != TOKEN_END;)
        ok = check_existing_table(check, read_write_target(&arena, token, lexer), err);
    arena_free(&arena);
    return ok;
}

bool shadow_check_begin_statement(ShadowCheck *check, const Statement *statement, Error *err)
{
    check->statement = statement;
    if (!refresh_schema(check, err))
        return false;
    allow_false_positives(check);
    if (statement->kind == STATEMENT_CREATE_TRIGGER)
        return check_trigger_body(check, err);
    if (statement->kind != STATEMENT_RENAME_TABLE || !statement->target || !statement->new_name)
        return true;

    const SchemaObject *table = schema_find(&check->schema, OBJECT_TABLE, statement->target);
    if (!table || !table->module)
        return check_new_name(check, statement->new_name, err);

    SchemaObject renamed = *table;
    renamed.name = statement->new_name;
    check->is_schema_current = false;
    return check_no_table_becomes_shadow(check, renamed, err);
}

/* Connecting an R-tree compiles writes to its shadow tables in the middle of the caller's
 * statement. Those have no trigger, and are not the statement's target. */
static bool is_direct_write(const ShadowCheck *check, const char *table, const char *trigger)
{
    const char *target = check->statement->target;

    return trigger || identifier_is_equal(table, target);
}

bool shadow_check_event(ShadowCheck *check, int action, const char *first, const char *second,
                        const char *database, const char *trigger, Error *err)
{
    if (action == SQLITE_ALTER_TABLE)
        database = first;
    if (action == SQLITE_CREATE_TEMP_TRIGGER)
        return check_existing_table(check, second, err);
    if (!database || strcmp(database, "main") != 0)
        return true;

    switch (action) {
    case SQLITE_INSERT:
    case SQLITE_UPDATE:
    case SQLITE_DELETE:
        return !is_direct_write(check, first, trigger) || check_existing_table(check, first, err);
    case SQLITE_DROP_TABLE:
        return check_existing_table(check, first, err);
    case SQLITE_ALTER_TABLE:
    case SQLITE_CREATE_INDEX:
    case SQLITE_DROP_INDEX:
    case SQLITE_CREATE_TRIGGER:
        return check_existing_table(check, second, err);
    case SQLITE_CREATE_TABLE:
        return check_new_name(check, first, err);
    case SQLITE_CREATE_VTABLE:
        return check_new_virtual_table(check, first, second, err);
    case SQLITE_DROP_VTABLE:
        check->is_schema_current = false;
        return true;
    default:
        return true;
    }
}

void shadow_check_recompile(const ShadowCheck *check)
{
    sqlite3_stmt *stmt = nullptr;

    if (check->schema.virtual_table_count == 0 || !is_defensive(check->db))
        return;
    connection_set_option(check->db, SQLITE_DBCONFIG_DEFENSIVE, false);
    sqlite3_prepare_v2(check->db, check->statement->sql, (int)check->statement->length, &stmt,
                       nullptr);
    sqlite3_finalize(stmt);
    connection_set_option(check->db, SQLITE_DBCONFIG_DEFENSIVE, true);
}

static bool has_shadow_tables(const Schema *schema, const char *name)
{
    for (size_t i = 0; i < schema->count; i++)
        if (schema->objects[i].owner && identifier_is_equal(schema->objects[i].owner->name, name))
            return true;
    return false;
}

/* SQLite emits the VRename opcode only for a module that implements xRename. */
bool shadow_check_rename(const ShadowCheck *check, sqlite3_stmt *stmt, Error *err)
{
    enum { OPCODE_COLUMN = 1 };
    const Statement *statement = check->statement;
    sqlite3_stmt *program = nullptr;
    bool calls_module = false;

    if (statement->kind != STATEMENT_RENAME_TABLE ||
        !has_shadow_tables(&check->schema, statement->target))
        return true;
    bool ok = connection_prepare(&program, check->db, err, "EXPLAIN %s", sqlite3_sql(stmt));
    while (ok && !calls_module && connection_next_row(program, &ok, err))
        calls_module = strcmp(connection_get_text(program, OPCODE_COLUMN), "VRename") == 0;
    sqlite3_finalize(program);
    return ok && (calls_module ||
                  error_set(err, ERR_SQL_BLOCKED,
                            "Create a new virtual table, copy the rows, and drop the old one.",
                            "the module of virtual table %s does not support renaming, so the "
                            "table would become unreadable",
                            statement->target));
}

void shadow_check_free(ShadowCheck *check)
{
    if (!check)
        return;
    if (check->has_disabled_defensive)
        connection_set_option(check->db, SQLITE_DBCONFIG_DEFENSIVE, true);
    arena_free(&check->arena);
    free(check);
}
