/* Runs the caller's checks on the result of the script. */
#include "operation/script_run.h"

#include "db/connection.h"
#include "db/params.h"
#include "safety/authorizer.h"

#include <string.h>

constexpr size_t MAX_SQL_BYTES = 200;
constexpr size_t MAX_VALUE_BYTES = 100;

typedef struct {
    ScriptRun *run;
    Authorizer authorizer;
    Arena arena;
    size_t check_number; /* The 1-based number of the current check. */
    Error first_failure;
} CheckRunner;

/* As in a WHERE clause: NULL is false, and TEXT is converted to its numeric prefix. */
static bool is_first_column_true(sqlite3_stmt *stmt)
{
    return sqlite3_column_double(stmt, 0) != 0.0;
}

static void record_failure(CheckRunner *runner, const char *sql, const char *result)
{
    if (runner->first_failure.code == ERR_NONE)
        error_set(&runner->first_failure, ERR_CHECK_FAILED,
                  "Nothing was changed. A check passes when its first value is true: correct the "
                  "SQL or the check.",
                  "check %zu (%.*s) did not pass: it returned %s", runner->check_number,
                  (int)utf8_get_prefix_length(sql, strlen(sql), MAX_SQL_BYTES), sql, result);
}

/* `value` is JSON, or null if the check returned no row. */
static void write_check_result(ScriptRun *run, const char *sql, const char *value, bool passed)
{
    Buffer *out = &run->checks;
    size_t start = out->length;

    json_open_object(out, nullptr);
    json_write_string_n(out, "sql", sql, utf8_get_prefix_length(sql, strlen(sql), MAX_SQL_BYTES));
    json_write_bool(out, "passed", passed);
    if (value)
        json_write_raw(out, "value", value, strlen(value));
    json_close_object(out);
    if (out->length + run->statements.length >= run->max_bytes) {
        out->length = start;
        warnings_add(
            run->warnings,
            "Every check ran, but some are omitted to stay within the response size limit.");
    }
}

static bool evaluate_check(CheckRunner *runner, const char *sql, Error *err)
{
    sqlite3_stmt *stmt = runner->authorizer.stmt;
    Buffer value_json = {};
    Value value;
    bool ok = true;
    bool has_row = connection_next_row(stmt, &ok, err);

    if (!ok)
        return authorizer_explain_error(&runner->authorizer, err);
    if (has_row && value_from_column(&value, stmt, 0))
        value_write_json(&value_json, nullptr, &value, MAX_VALUE_BYTES);

    const char *json = value_json.length > 0 ? buffer_get_string(&value_json) : nullptr;
    bool passed = has_row && is_first_column_true(stmt);

    write_check_result(runner->run, sql, json, passed);
    if (!passed)
        record_failure(runner, sql, json ? json : "no row");
    buffer_free(&value_json);
    return true;
}

static bool run_check(CheckRunner *runner, const char *sql, Error *err)
{
    Params no_params = {};

    if (!sql)
        return error_set(err, ERR_BAD_ARGUMENT,
                         "Pass {param:verify} as an array of SELECT statements.",
                         "an element of {param:verify} is not a string");
    if (!authorizer_prepare_read(&runner->authorizer, &runner->arena, sql, err))
        return false;
    if (!params_bind(&no_params, runner->authorizer.stmt, err))
        return error_set_hint(
            err, "{param:params} does not apply to checks: write the value in the check's SQL.");
    return evaluate_check(runner, sql, err);
}

static bool run_checks(ScriptRun *run, sqlite3 *db, Error *err)
{
    CheckRunner runner = {.run = run};
    bool ok = true;

    authorizer_begin(&runner.authorizer, db, AUTHORIZER_READ, run->warnings);
    for (const cJSON *check = run->verify->child; ok && check; check = check->next) {
        runner.check_number++;
        ok = run_check(&runner, cJSON_GetStringValue(check), err) ||
             error_add_context(err, "check %zu", runner.check_number);
    }
    authorizer_end(&runner.authorizer);
    arena_free(&runner.arena);
    if (ok && runner.first_failure.code != ERR_NONE) {
        *err = runner.first_failure;
        return false;
    }
    return ok;
}

/* Some SELECT statements write, such as FTS4's optimize(), which only query_only detects. */
static bool run_checks_read_only(ScriptRun *run, sqlite3 *db, Error *err)
{
    bool ok = connection_exec(db, err, "PRAGMA query_only=1") && run_checks(run, db, err);
    Error ignored;

    if (connection_exec(db, ok ? err : &ignored, "PRAGMA query_only=0"))
        return ok;
    run->requires_reconnect = true;
    return false;
}

bool script_verify(ScriptRun *run, sqlite3 *db, Error *err)
{
    run->checks.length = 0;
    json_open_array(&run->checks, nullptr);

    bool ok = !run->verify || !run->verify->child || run_checks_read_only(run, db, err);

    json_close_array(&run->checks);
    return ok;
}
