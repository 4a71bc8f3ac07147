/* Prepares and runs one statement at a time.
 *
 * SQLite can end a transaction by itself, on OR ROLLBACK, RAISE(ROLLBACK), an interrupt or a full
 * disk, and the next statement would then autocommit. Three measures prevent that: execution stops
 * at the first error, the transaction is checked after each statement, and a commit hook rejects
 * any commit that still occurs. */
#include "operation/script_run.h"

#include "base/deadline.h"
#include "changes.h"
#include "db/connection.h"
#include "db/error_hint.h"
#include "db/params.h"
#include "db/rows.h"
#include "dump_loader.h"
#include "listing.h"
#include "rebuild_check.h"
#include "safety/authorizer.h"

#include <assert.h>
#include <string.h>

typedef struct {
    ScriptRun *run;
    sqlite3 *db;
    Authorizer authorizer;
    DumpLoader dump_loader;
    Params params;
    ScriptListing listing;
    Buffer rows;
    const Statement *statement; /* The current statement. */
    bool has_inserted_into_target;
} ScriptRunner;

static bool is_option_enabled(sqlite3 *db, int option)
{
    int is_enabled = 0;

    sqlite3_db_config(db, option, -1, &is_enabled);
    return is_enabled != 0;
}

static int reject_commit(void *)
{
    return 1;
}

static void record_upsert_insert(void *context, int action, const char * /* database */,
                                 const char *table, sqlite3_int64 /* rowid */)
{
    ScriptRunner *runner = context;

    if (runner->statement->is_upsert && action == SQLITE_INSERT)
        runner->has_inserted_into_target |= sqlite3_stricmp(table, runner->statement->target) == 0;
}

/* sqlite3_last_insert_rowid() is stale if the statement inserted no rowid: it ignored or updated
 * its rows, or its table is WITHOUT ROWID. */
static bool has_inserted_rowid(const ScriptRunner *runner)
{
    const Statement *statement = runner->statement;

    if (statement->is_upsert)
        return runner->has_inserted_into_target;
    return statement->kind == STATEMENT_INSERT &&
           sqlite3_table_column_metadata(runner->db, nullptr, statement->target, "_rowid_", nullptr,
                                         nullptr, nullptr, nullptr, nullptr) == SQLITE_OK;
}

static StatementResult get_statement_result(const ScriptRunner *runner)
{
    StatementKind kind = runner->statement->kind;
    StatementResult result = {.rowid = sqlite3_last_insert_rowid(runner->db)};

    if (kind == STATEMENT_INSERT || kind == STATEMENT_UPDATE || kind == STATEMENT_DELETE)
        result.changes = sqlite3_changes64(runner->db);
    result.has_rowid = result.changes > 0 && has_inserted_rowid(runner);
    return result;
}

static bool step_to_end(ScriptRunner *runner, Error *err)
{
    sqlite3_stmt *stmt = runner->authorizer.stmt;
    size_t row_budget =
        runner->statement->returns_rows ? script_listing_get_row_budget(&runner->listing) : 0;
    RowLimits limits = {
        .max_rows = runner->run->max_rows, .max_bytes = row_budget, .run_to_end = true};
    bool ok = true;

    runner->rows.length = 0;
    runner->has_inserted_into_target = false;
    if (row_budget > 0)
        ok = rows_write(&runner->rows, row_source_from_statement(stmt), &limits,
                        runner->run->warnings, err);
    else
        while (connection_next_row(stmt, &ok, err))
            continue;
    if (!ok && runner->authorizer.is_denied)
        return authorizer_explain_error(&runner->authorizer, err);
    return ok || error_hint_add(runner->db, runner->statement->sql, runner->statement->length, err);
}

/* Inside a transaction SQLite ignores PRAGMA foreign_keys, though not its C equivalent. */
static void apply_setting(ScriptRunner *runner)
{
    const Statement *statement = runner->statement;

    if (statement->pragma_setting == PRAGMA_SETTING_FOREIGN_KEYS)
        connection_set_option(runner->db, SQLITE_DBCONFIG_ENABLE_FKEY, statement->is_setting_on);
    if (statement->pragma_setting == (statement->is_setting_on ? PRAGMA_SETTING_DEFER_FOREIGN_KEYS
                                                               : PRAGMA_SETTING_FOREIGN_KEYS))
        runner->run->foreign_keys_relaxed = true;
}

static void warn_if_not_cascading(const ScriptRunner *runner)
{
    if (statement_get_risk(runner->statement, runner->run->baseline) >= RISK_MODERATE &&
        !is_option_enabled(runner->db, SQLITE_DBCONFIG_ENABLE_FKEY))
        warnings_add(runner->run->warnings, "The script disabled foreign keys, so its changes did "
                                            "not cascade. New violations are still rejected.");
}

static bool check_rebuild(const ScriptRunner *runner, Error *err)
{
    return !runner->statement->is_rebuild ||
           !is_option_enabled(runner->db, SQLITE_DBCONFIG_ENABLE_FKEY) ||
           rebuild_check_drop(runner->db, runner->statement->target, err);
}

static bool check_still_in_transaction(const ScriptRunner *runner, Error *err)
{
    return runner->statement->kind == STATEMENT_VACUUM || !sqlite3_get_autocommit(runner->db) ||
           error_set(err, ERR_QUERY_ERROR, "Nothing was changed. Check its ON CONFLICT clauses.",
                     "the statement rolled the transaction back");
}

static bool run_statement(ScriptRunner *runner, Error *err)
{
    Authorizer *authorizer = &runner->authorizer;

    if (!deadline_check(err) ||
        !dump_loader_handle_statement(&runner->dump_loader, runner->statement, err))
        return false;
    if (statement_is_emulated(runner->statement)) {
        script_listing_add(&runner->listing, runner->statement, &(StatementResult){}, &(Buffer){});
        return true;
    }
    if (!check_rebuild(runner, err) || !authorizer_prepare(authorizer, runner->statement, err) ||
        !params_bind(&runner->params, authorizer->stmt, err) || !step_to_end(runner, err) ||
        !check_still_in_transaction(runner, err))
        return false;
    apply_setting(runner);
    warn_if_not_cascading(runner);

    StatementResult result = get_statement_result(runner);

    script_listing_add(&runner->listing, runner->statement, &result, &runner->rows);
    return true;
}

static bool is_unsupported_alter_table(const Statement *statement, const Error *err)
{
    return sqlite3_strnicmp(statement->sql, "ALTER", (int)strlen("ALTER")) == 0 &&
           (err->code == ERR_SQL_PARSE_ERROR ||
            sqlite3_strlike("constraint may not be dropped%", err->message, 0) == 0 ||
            sqlite3_strlike("cannot add a %", err->message, 0) == 0 ||
            sqlite3_strlike("cannot drop %column%", err->message, 0) == 0);
}

/* Adds a hint to the errors of schema migrations whose SQLite message suggests no fix. */
static void add_migration_hint(const Statement *statement, Error *err)
{
    if (strstr(err->message, "foreign key mismatch"))
        error_set_hint(err,
                       "A foreign key in the schema does not reference a unique key of its parent "
                       "table. Correct it, or start the script with PRAGMA foreign_keys=OFF.");
    else if (strstr(err->message, "Cannot add a NOT NULL column"))
        error_set_hint(err, "Give the column a DEFAULT for the existing rows.");
    else if (statement->kind == STATEMENT_ALTER_TABLE && strstr(err->message, "constraint failed"))
        error_set_hint(err, "Existing rows violate the new constraint. Update or delete them "
                            "earlier in the script.");
    else if (is_unsupported_alter_table(statement, err))
        error_set_hint(
            err, "SQLite's ALTER TABLE has RENAME, ADD or DROP of one plain column, ALTER COLUMN c "
                 "SET or DROP NOT NULL, ADD CHECK, and DROP CONSTRAINT of a named CHECK. For "
                 "more, rebuild in one script: PRAGMA foreign_keys=OFF; create the new "
                 "table under another name; copy the rows; drop the old table; rename "
                 "the new one; recreate its indexes and triggers.");
    else if (statement->kind == STATEMENT_RENAME_TABLE && strstr(err->message, "error in "))
        error_set_hint(err, "Drop that view or trigger first and create it again afterwards, or "
                            "put PRAGMA legacy_alter_table=ON before the rename.");
}

static bool run_statements(ScriptRunner *runner, Error *err)
{
    const Script *script = runner->run->script;

    for (size_t i = 0; i < script->count; i++) {
        runner->statement = &script->statements[i];
        deadline_set_progress("Running statements", i, script->count);
        if (runner->run->touched)
            script_changes_record(runner->run->touched, runner->db, runner->statement);
        if (!run_statement(runner, err)) {
            add_migration_hint(runner->statement, err);
            if (script->is_data_only_dump && runner->authorizer.is_denied)
                error_set_hint(err, "A --data-only dump cannot restore a virtual table. Load a "
                                    "full .dump of it, or omit the rows of its shadow tables.");
            return script_add_error_context(script, i, err);
        }
    }
    if (runner->run->touched)
        script_changes_finish(runner->run->touched);
    return params_check_all_used(&runner->params, err);
}

static void record_used_table(void *used_tables, const char *table)
{
    touched_set_flags(used_tables, table, 0);
}

static bool run_with_hooks(ScriptRunner *runner, Error *err)
{
    sqlite3 *db = runner->db;
    bool is_vacuum = runner->run->script->statements[0].kind == STATEMENT_VACUUM;
    bool had_foreign_keys = is_option_enabled(db, SQLITE_DBCONFIG_ENABLE_FKEY);
    bool had_legacy_alter = is_option_enabled(db, SQLITE_DBCONFIG_LEGACY_ALTER_TABLE);

    assert(is_vacuum || !sqlite3_get_autocommit(db));
    sqlite3_set_last_insert_rowid(db, 0); /* As on the new connection of a preview. */
    sqlite3_commit_hook(db, is_vacuum ? nullptr : reject_commit, nullptr);
    sqlite3_update_hook(db, record_upsert_insert, runner);
    authorizer_begin(&runner->authorizer, db, AUTHORIZER_WRITE, runner->run->warnings);
    runner->authorizer.on_table = runner->run->used_tables ? record_used_table : nullptr;
    runner->authorizer.context = runner->run->used_tables;

    bool ok = dump_loader_begin(&runner->dump_loader, runner->run, db, &runner->authorizer, err) &&
              run_statements(runner, err);

    authorizer_end(&runner->authorizer);
    sqlite3_update_hook(db, nullptr, nullptr);
    ok = ok && dump_loader_finish(&runner->dump_loader, err);
    dump_loader_free(&runner->dump_loader);
    sqlite3_commit_hook(db, nullptr, nullptr);
    connection_set_option(db, SQLITE_DBCONFIG_ENABLE_FKEY, had_foreign_keys);
    connection_set_option(db, SQLITE_DBCONFIG_LEGACY_ALTER_TABLE, had_legacy_alter);
    return ok;
}

static void add_script_warnings(const ScriptRun *run)
{
    if (run->script->transaction_count > 1)
        warnings_add(run->warnings, "The script's %zu transactions ran as one.",
                     run->script->transaction_count);
    if (run->requires_reconnect)
        warnings_add(run->warnings, "TEMP objects last only for this call.");
}

bool script_run(ScriptRun *run, sqlite3 *db, Error *err)
{
    ScriptRunner runner = {.run = run, .db = db};
    Arena arena = {};

    script_listing_begin(&runner.listing, run);

    bool ok = script_check_allowed(run->script, err) &&
              baseline_load(&run->baseline, db, run->script, err) &&
              params_load(&runner.params, &arena, run->params, err) && run_with_hooks(&runner, err);

    run->requires_reconnect = runner.authorizer.has_created_temp_object;
    script_listing_end(&runner.listing, run->warnings);
    if (ok)
        add_script_warnings(run);
    buffer_free(&runner.rows);
    arena_free(&arena);
    return ok;
}
