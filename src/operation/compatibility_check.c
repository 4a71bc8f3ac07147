#include "compatibility_check.h"

#include "application_version.h"

#include "db/argument_monitor.h"
#include "db/connection.h"
#include "db/dependents.h"
#include "diff/computed_check.h"
#include "sql/feature.h"

#include <stdlib.h>
#include <string.h>

static int get_application_version(void *repo)
{
    return repository_get_application_version(repo);
}

/* Tokenizes `sql` once, and a second time only if it defines anything. */
static void analyze_script(SchemaExpressionList *expressions, bool *has_reindex, Arena *arena,
                           const char *sql)
{
    Lexer lexer = lexer_init(sql, strlen(sql));
    bool has_definition = false, starts_statement = true;
    for (Token token; (token = lexer_next(&lexer)).kind != TOKEN_END;
         starts_statement = token_is_symbol(token, ';')) {
        has_definition |= starts_statement &&
                          (token_is_keyword(token, "CREATE") || token_is_keyword(token, "ALTER"));
        *has_reindex |= starts_statement && token_is_keyword(token, "REINDEX");
    }
    if (has_definition)
        expression_collect(expressions, arena, sql);
}

/* Sets *object_name to the object of `db` that has the newest feature. */
static bool find_newest_feature(SqlFeature *out, const char **object_name, Arena *arena,
                                sqlite3 *db, Error *err)
{
    sqlite3_stmt *rows;
    bool ok = connection_prepare(&rows, db, err,
                                 "SELECT name, sql FROM main.sqlite_schema WHERE sql NOT NULL");
    *out = (SqlFeature){};
    while (ok && connection_next_row(rows, &ok, err)) {
        SqlFeature feature = feature_find_newest(arena, connection_get_text(rows, 1));
        if (feature.version > out->version) {
            *out = feature;
            *object_name = arena_copy_string(arena, connection_get_text(rows, 0));
        }
    }
    sqlite3_finalize(rows);
    return ok;
}

/* One definition that the application cannot parse makes the whole file unreadable to it. Such a
 * change requires approval but is not rejected, because the last writer may not be the application.
 */
static bool check_new_features(WriteContext *context, Arena *arena, sqlite3 *before, sqlite3 *after,
                               Error *err)
{
    int version =
        context->touched.has_schema_change ? repository_get_application_version(context->repo) : 0;
    SqlFeature feature_after, feature_before;
    const char *name = nullptr, *unused;
    if (!version || version >= sqlite3_libversion_number())
        return true;
    if (!find_newest_feature(&feature_after, &name, arena, after, err))
        return false;
    if (feature_after.version <= version)
        return true;
    if (!find_newest_feature(&feature_before, &unused, arena, before, err))
        return false;
    if (feature_after.version <= feature_before.version)
        return true;
    context->edit->is_destructive = true;
    context->edit->risk = MAX_OF(context->edit->risk, RISK_HIGH);
    warnings_add(context->options->warnings,
                 "The definition of '%s' has %s, which needs SQLite 3.%d. The application last "
                 "wrote the file with SQLite 3.%d.%d, which would fail on that object or on the "
                 "whole database, or compute NULL.",
                 name, feature_after.name, feature_after.version / 1000 % 1000,
                 version / 1000 % 1000, version % 1000);
    return true;
}

bool compatibility_check_edit(ApplyFunction *apply, WriteContext *context, sqlite3 *before,
                              sqlite3 *after, Error *err)
{
    const char *script = context->edit->record.sql;
    Arena arena = {};
    SchemaExpressionList new_expressions = {};
    ArgumentMonitor *monitor;
    ComputedCheck check = {.before = before,
                           .after = after,
                           .touched = &context->touched,
                           .new_expressions = script ? &new_expressions : nullptr,
                           .get_application_version = get_application_version,
                           .context = context->repo};
    if (script)
        analyze_script(&new_expressions, &check.has_reindex, &arena, script);
    if (!context->options->is_preview && !context->options->branch)
        repository_save_application_version(context->repo);

    bool ok = argument_monitor_start(&monitor, after, &new_expressions, err) &&
              apply(context, before, after, err);
    context->edit->requires_reconnect |= monitor != nullptr;
    /* Unless the application's SQLite is newer, the missing function is defined by the application
     * or by an extension. */
    if (!ok && dependents_is_function_error(err) &&
        repository_get_application_version(context->repo) > sqlite3_libversion_number())
        err->code = ERR_UNSUPPORTED_SCHEMA;
    if (!ok && connection_is_missing_index_entry(err))
        computed_explain_missing_entry(before, err);
    ok = argument_monitor_stop(monitor, err) && ok && computed_check_write(&check, err) &&
         check_new_features(context, &arena, before, after, err);
    free(new_expressions.items);
    arena_free(&arena);
    return ok;
}
