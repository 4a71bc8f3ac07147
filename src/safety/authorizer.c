/* authorizer.c: the authorizer callback, and statement preparation under it.
 *
 * The callback allows row and schema events even in AUTHORIZER_READ mode, because connecting a
 * virtual table such as json_each or an R-tree raises them; PRAGMA query_only is what prevents a
 * write. A caller's own SAVEPOINT is blocked by the classifier. */
#include "safety/authorizer.h"

#include "db/connection.h"
#include "db/error_hint.h"
#include "db/extension.h"
#include "deny_rules.h"
#include "double_quote_check.h"
#include "shadow_check.h"

#include <string.h>

static const char read_filter_key[] = "localdb.nested_read_filter";

static const DenyRule DENY_NESTED_TRANSACTION = {
    "an extension function cannot begin or end a transaction or a savepoint",
    "Run the statements directly. A call is already one transaction.",
};

/* Call it after setting authorizer->denial. */
static int deny_event(Authorizer *authorizer)
{
    authorizer->is_denied = true;
    return SQLITE_DENY;
}

/* Returns SQLITE_OK if `rule` is nullptr. Otherwise denies the event, naming `subject`. */
static int apply_rule(Authorizer *authorizer, const DenyRule *rule, const char *subject)
{
    if (!rule)
        return SQLITE_OK;
    deny_rule_report(rule, &authorizer->denial);
    error_add_context(&authorizer->denial, "%.63s", subject);
    return deny_event(authorizer);
}

static int authorize_pragma(Authorizer *authorizer, const char *name, const char *argument)
{
    PragmaDecision decision = deny_rules_check_pragma(name, argument);

    if (authorizer->mode == AUTHORIZER_READ && decision.setting != PRAGMA_SETTING_NONE)
        return apply_rule(authorizer, &DENY_WRITE_IN_READ, name);
    /* Turning it off would discard the pending violations. It resets when the transaction ends. */
    if (decision.setting == PRAGMA_SETTING_DEFER_FOREIGN_KEYS && !decision.is_on)
        return SQLITE_IGNORE;
    return apply_rule(authorizer, decision.deny_rule, name);
}

static int authorize_table(Authorizer *authorizer, const char *table)
{
    if (authorizer->on_table)
        authorizer->on_table(authorizer->context, table);
    return apply_rule(authorizer, deny_rules_find_table(token_from_word(table)), table);
}

/* True for SQL that SQLite issues itself while it runs the caller's statement. */
static bool is_nested(const Authorizer *authorizer)
{
    return sqlite3_stmt_busy(authorizer->stmt);
}

static int authorize_read(Authorizer *authorizer, const char *table, const char *column)
{
    const NestedReadFilter *filter = authorizer->read_filter;

    if (authorizer->on_read)
        authorizer->on_read(authorizer->context, table, column);
    if (filter && is_nested(authorizer) &&
        !filter->check_read(filter->context, table, column, &authorizer->denial))
        return deny_event(authorizer);
    return authorize_table(authorizer, table);
}

static int authorize_function(Authorizer *authorizer, const char *name)
{
    if (authorizer->on_function)
        authorizer->on_function(authorizer->context, name);
    if (!extension_check_function(name, &authorizer->denial))
        return deny_event(authorizer);
    return apply_rule(authorizer, deny_rules_find_function(token_from_word(name)), name);
}

/* VACUUM runs its own transaction, and FTS4's optimize() a savepoint named fts3. */
static int authorize_nested_transaction(Authorizer *authorizer, const char *verb,
                                        const char *savepoint)
{
    bool is_internal = authorizer->is_vacuum || (savepoint && strcmp(savepoint, "fts3") == 0);

    return apply_rule(authorizer, is_internal ? nullptr : &DENY_NESTED_TRANSACTION, verb);
}

static int authorize_event(void *context, int action, const char *first, const char *second,
                           const char *database, const char *trigger)
{
    Authorizer *authorizer = context;

    if (authorizer->shadow_check && !is_nested(authorizer) &&
        !shadow_check_event(authorizer->shadow_check, action, first, second, database, trigger,
                            &authorizer->denial))
        return deny_event(authorizer);
    switch (action) {
    case SQLITE_INSERT: /* Creating anything inserts into its database's schema table. */
        authorizer->has_created_temp_object |= database && strcmp(database, "temp") == 0;
        return authorize_table(authorizer, first);
    case SQLITE_READ:
        return authorize_read(authorizer, first, second);
    case SQLITE_UPDATE:
    case SQLITE_DELETE:
        return authorize_table(authorizer, first);
    case SQLITE_CREATE_VTABLE:
        return apply_rule(authorizer, deny_rules_find_table(token_from_word(second)), second);
    case SQLITE_FUNCTION:
        return authorize_function(authorizer, second);
    case SQLITE_PRAGMA:
        return authorize_pragma(authorizer, first, second);
    case SQLITE_ATTACH: /* VACUUM builds its copy in an anonymous temporary database. */
        if (authorizer->is_vacuum && is_nested(authorizer) && first && *first == '\0')
            return SQLITE_OK;
        return apply_rule(authorizer, &DENY_ATTACH, "ATTACH");
    case SQLITE_DETACH:
        return apply_rule(authorizer, &DENY_ATTACH, "DETACH");
    case SQLITE_TRANSACTION: /* A caller's BEGIN or COMMIT compiles to a no-op. */
        return is_nested(authorizer) ? authorize_nested_transaction(authorizer, first, nullptr)
                                     : SQLITE_IGNORE;
    case SQLITE_SAVEPOINT:
        return is_nested(authorizer) ? authorize_nested_transaction(authorizer, "SAVEPOINT", second)
                                     : SQLITE_OK;
    default:
        return SQLITE_OK;
    }
}

void authorizer_begin(Authorizer *authorizer, sqlite3 *db, AuthorizerMode mode, Warnings *warnings)
{
    *authorizer = (Authorizer){.db = db,
                               .mode = mode,
                               .warnings = warnings,
                               .read_filter = sqlite3_get_clientdata(db, read_filter_key)};
    sqlite3_set_authorizer(db, authorize_event, authorizer);
}

void authorizer_set_nested_read_filter(sqlite3 *db, NestedReadFilter *filter)
{
    if (sqlite3_set_clientdata(db, read_filter_key, filter, nullptr) != SQLITE_OK)
        exit_out_of_memory();
}

bool authorizer_explain_error(const Authorizer *authorizer, Error *err)
{
    if (authorizer->is_denied)
        *err = authorizer->denial;
    return false;
}

static bool explain_prepare_error(const Authorizer *authorizer, const Statement *statement,
                                  Error *err)
{
    connection_get_error(authorizer->db, err);
    if (!authorizer->is_denied && authorizer->shadow_check && err->code == ERR_QUERY_ERROR)
        shadow_check_recompile(authorizer->shadow_check);
    if (authorizer->is_denied)
        return authorizer_explain_error(authorizer, err);
    if (statement->kind == STATEMENT_OTHER && err->code == ERR_SQL_PARSE_ERROR)
        return error_set_hint(err, "Write SQLite's dialect, without shell commands. To see the "
                                   "schema, {call:list_tables} or {tool:describe_table}.");
    return error_hint_add(authorizer->db, statement->sql, statement->length, err);
}

static bool compile_statement(Authorizer *authorizer, const Statement *statement, Error *err)
{
    const char *tail = nullptr;

    if (sqlite3_prepare_v2(authorizer->db, statement->sql, (int)statement->length,
                           &authorizer->stmt, &tail) != SQLITE_OK)
        return explain_prepare_error(authorizer, statement, err);
    /* A statement that was not classified, or that SQLite splits differently, has not been checked.
     */
    if (!authorizer->stmt || tail != statement->sql + statement->length ||
        statement->kind == STATEMENT_OTHER)
        return error_set(err, ERR_SQL_BLOCKED, "Rewrite it as plain SQLite statements.",
                         "the SQL is not exactly one statement of a supported kind");
    return true;
}

/* Removes the callback temporarily, so that the schema query is not reported to `on_table` or
 * `on_read`. */
static bool begin_shadow_check(Authorizer *authorizer, const Statement *statement, Error *err)
{
    if (!authorizer->shadow_check && !statement_is_read_only(statement))
        authorizer->shadow_check = shadow_check_new(authorizer->db);
    if (!authorizer->shadow_check)
        return true;

    sqlite3_set_authorizer(authorizer->db, nullptr, nullptr);
    bool ok = shadow_check_begin_statement(authorizer->shadow_check, statement, err);
    sqlite3_set_authorizer(authorizer->db, authorize_event, authorizer);
    return ok;
}

static bool check_extension_module(const Statement *statement, Error *err)
{
    if (statement->kind != STATEMENT_CREATE_TABLE || !extension_is_set_selected())
        return true;

    Arena arena = {};
    SchemaObject table = {.sql = arena_copy(&arena, statement->sql, statement->length)};
    schema_parse_virtual_table(&table, &arena);
    bool ok = !table.module || extension_check_new_table(&table, err);
    arena_free(&arena);
    return ok;
}

bool authorizer_check_trigger_body(Authorizer *authorizer, const Statement *statement, Error *err)
{
    return begin_shadow_check(authorizer, statement, err);
}

bool authorizer_prepare(Authorizer *authorizer, const Statement *statement, Error *err)
{
    sqlite3_finalize(authorizer->stmt);
    authorizer->stmt = nullptr;
    authorizer->is_denied = false;
    authorizer->is_vacuum = statement->kind == STATEMENT_VACUUM;
    if (statement->deny_rule)
        return deny_rule_report(statement->deny_rule, err);
    return check_extension_module(statement, err) &&
           begin_shadow_check(authorizer, statement, err) &&
           compile_statement(authorizer, statement, err) &&
           (!authorizer->shadow_check ||
            shadow_check_rename(authorizer->shadow_check, authorizer->stmt, err)) &&
           double_quote_check_statement(authorizer->db, statement, authorizer->warnings, err);
}

/* STATEMENT_OTHER is passed to SQLite, which reports the syntax error. */
static bool may_be_read(const Statement *statement)
{
    return statement_is_read_only(statement) || statement->kind == STATEMENT_OTHER;
}

bool authorizer_prepare_read(Authorizer *authorizer, Arena *arena, const char *sql, Error *err)
{
    Script script;

    if (!script_parse(&script, arena, sql, err) || !script_check_allowed(&script, err))
        return false;
    for (size_t i = 0; i < script.count; i++) {
        if (!may_be_read(&script.statements[i])) {
            deny_rule_report(&DENY_WRITE_IN_READ, err);
            return script_add_error_context(&script, i, err);
        }
    }
    if (script.count > 1)
        return deny_rule_report(&DENY_MULTIPLE_STATEMENTS, err);
    return authorizer_prepare(authorizer, &script.statements[0], err);
}

void authorizer_end(Authorizer *authorizer)
{
    sqlite3_finalize(authorizer->stmt);
    authorizer->stmt = nullptr;
    shadow_check_free(authorizer->shadow_check);
    authorizer->shadow_check = nullptr;
    sqlite3_set_authorizer(authorizer->db, nullptr, nullptr);
}
