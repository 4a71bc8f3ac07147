/* script_run() and script_verify(), called directly on a connection. */
#include "support/support.h"

#include "db/connection.h"
#include "operation/script_run.h"

#include <string.h>

typedef struct {
    const char *params;
    const char *verify;
    size_t max_bytes;
} RunOptions;

static sqlite3 *db;
static ScriptRun last_run;
static Warnings warnings;
static Error err;

static bool close_connection(void *connection)
{
    return sqlite3_close(connection) == SQLITE_OK;
}

static void open_database(const char *extra_sql)
{
    fixture_exec("a.db", "CREATE TABLE shelf(id INTEGER PRIMARY KEY, label TEXT UNIQUE);"
                         "CREATE TABLE jar(id INTEGER PRIMARY KEY,"
                         "                 shelf_id REFERENCES Shelf ON DELETE CASCADE);"
                         "INSERT INTO shelf VALUES (1, 'top'), (2, 'low');"
                         "INSERT INTO jar VALUES (10, 1), (11, 1), (12, 2)");
    fixture_exec("a.db", extra_sql);
    assert_true(connection_open(&db, scratch_get_path("a.db"), ACCESS_WRITE, nullptr, &err));
    scratch_defer(close_connection, db);
}

/* Runs `sql` in a transaction, as the write pipeline does. Returns {statements, checks}, with
 * error.code on failure, and sets `last_run` and `err`. */
static const cJSON *run_with_options(const char *sql, RunOptions options)
{
    Script script;

    assert_true(script_parse(&script, scratch_get_arena(), sql, &err));
    warnings = (Warnings){};
    last_run = (ScriptRun){
        .script = &script,
        .params =
            options.params ? json_parse_or_fail(json_replace_backticks(options.params)) : nullptr,
        .verify =
            options.verify ? json_parse_or_fail(json_replace_backticks(options.verify)) : nullptr,
        .max_rows = 200,
        .max_bytes = options.max_bytes ? options.max_bytes : 8000,
        .warnings = &warnings};
    assert_true(connection_exec(db, &err, "BEGIN IMMEDIATE"));

    bool ok = script_run(&last_run, db, &err) && script_verify(&last_run, db, &err) &&
              connection_exec(db, &err, "COMMIT");
    const char *error_member =
        ok ? "" : scratch_format(",\"error\":{\"code\":\"%s\"}", error_get_code_name(err.code));
    const char *result = scratch_format(
        "{\"statements\":%s,\"checks\":%s%s}", buffer_get_string(&last_run.statements),
        last_run.checks.length ? buffer_get_string(&last_run.checks) : "[]", error_member);

    sqlite3_exec(db, "ROLLBACK", nullptr, nullptr, nullptr);
    assert_true(last_run.statements.length + last_run.checks.length <= last_run.max_bytes);
    buffer_free(&last_run.statements);
    buffer_free(&last_run.checks);
    last_run.script = nullptr;
    return json_parse_or_fail(result);
}

static const cJSON *run_sql(const char *sql)
{
    return run_with_options(sql, (RunOptions){});
}

static void test_script_reports_changes_and_rowid_per_statement(void **)
{
    open_database("CREATE TABLE tag(name PRIMARY KEY) WITHOUT ROWID");

    const cJSON *result = run_sql(
        "INSERT INTO shelf VALUES (3, 'mid');"
        "INSERT INTO jar VALUES (3, last_insert_rowid());"
        "CREATE TABLE t(x);"
        "INSERT INTO tag VALUES ('a');"
        "INSERT OR IGNORE INTO shelf VALUES (1, 'x');"
        "INSERT INTO shelf VALUES (1, 'x') ON CONFLICT DO UPDATE SET label = 'y';"
        "INSERT INTO shelf VALUES (9007199254740993, 'z') ON CONFLICT DO UPDATE SET label = 1;"
        "DELETE FROM jar WHERE shelf_id = 1");

    assert_json(result, "statements",
                "[{`kind`:`insert`,`changes`:1,`lastInsertRowid`:3},"
                "{`kind`:`insert`,`changes`:1,`lastInsertRowid`:3},"
                "{`kind`:`create_table`,`changes`:0},"
                "{`kind`:`insert`,`changes`:1},"
                "{`kind`:`insert`,`changes`:0},"
                "{`kind`:`insert`,`changes`:1},"
                "{`kind`:`insert`,`changes`:1,`lastInsertRowid`:{`int`:`9007199254740993`}},"
                "{`kind`:`delete`,`changes`:2}]");
    assert_rows("a.db", "SELECT shelf_id FROM jar WHERE id = 3", "3");
}

static void test_statement_over_row_limit_runs_to_completion(void **)
{
    open_database("CREATE TABLE n(i)");

    const cJSON *result =
        run_sql("WITH c(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM c WHERE i < 500) "
                "INSERT INTO n SELECT i FROM c RETURNING i; SELECT max(i) FROM n");

    assert_json(result, "statements.0.changes", "500");
    assert_json(result, "statements.0.rowCount", "200");
    assert_json(result, "statements.0.totalRows", "500");
    assert_json(result, "statements.1.changes", "0");
    assert_json(result, "statements.1.rows", "[[500]]");
}

static void test_truncated_script_output_includes_last_result(void **)
{
    open_database("CREATE TABLE n(i)");

    const char *inserts = scratch_repeat("INSERT INTO n VALUES (1);", 3000);
    const cJSON *result = run_sql(scratch_format("%s SELECT count(*) FROM n", inserts));
    int listed_count = cJSON_GetArraySize(json_get_at(result, "statements")) - 2;

    assert_json(result, "statements.kind=select.statement", "3001");
    assert_json(result, "statements.kind=select.rows", "[[3000]]");
    assert_json(result, "statements.kind=omitted.changes",
                scratch_format("%d", 3000 - listed_count));
}

static void test_script_output_stays_within_max_bytes(void **)
{
    open_database("CREATE TABLE n(i)");
    assert_ok(run_sql(scratch_repeat("INSERT INTO n VALUES (1);", 3000)));
    for (size_t max_bytes = 300; max_bytes < 3000; max_bytes += 97)
        assert_ok(run_with_options(
            scratch_repeat("SELECT hex(zeroblob(900)), * FROM n; ANALYZE jar;", 9),
            (RunOptions){.verify = "[`SELECT 1`,`SELECT 2`]", .max_bytes = max_bytes}));
}

static void test_failed_statement_rolls_back_script(void **)
{
    static const char *const failing_statements[] = {
        "INSERT OR ROLLBACK INTO shelf VALUES (1, 'x')",
        "INSERT OR FAIL INTO shelf VALUES (5, 'x'), (1, 'y')",
        "UPDATE jar SET shelf_id = 2",
        "INSERT INTO jar VALUES (13, 99)",
        "DELETE FROM nowhere",
    };
    open_database("CREATE TRIGGER g UPDATE ON jar BEGIN SELECT RAISE(ROLLBACK, 'no'); END");

    for (size_t i = 0; i < COUNT_OF(failing_statements); i++) {
        assert_error(run_sql(scratch_format("BEGIN; DELETE FROM jar WHERE id = 10; COMMIT; %s;"
                                            "DELETE FROM jar",
                                            failing_statements[i])),
                     "QUERY_ERROR");
        assert_non_null(strstr(err.message, scratch_format("4 (%.15s", failing_statements[i])));
        assert_rows("a.db", "SELECT count(*) FROM jar UNION ALL SELECT count(*) FROM shelf",
                    "3\n2");
    }
}

static void test_missing_semicolon_is_parse_error(void **)
{
    open_database("");
    assert_error(run_sql("BEGIN DELETE FROM jar; COMMIT"), "SQL_PARSE_ERROR");
    assert_error(run_sql("PRAGMA defer_foreign_keys=OFF DELETE FROM jar"), "SQL_PARSE_ERROR");
}

#define REBUILD                                                           \
    "CREATE TABLE s2(id INTEGER PRIMARY KEY, label TEXT DEFAULT 'none');" \
    "INSERT INTO s2 SELECT * FROM shelf; DROP TABLE shelf; ALTER TABLE s2 RENAME TO shelf;"

static void test_rebuild_with_foreign_keys_off_preserves_child_rows(void **)
{
    open_database("CREATE VIEW v AS SELECT * FROM shelf");
    assert_ok(run_sql("PRAGMA foreign_keys=OFF; PRAGMA legacy_alter_table=ON; BEGIN;" REBUILD
                      "PRAGMA foreign_key_check; PRAGMA user_version=4; COMMIT"));
    assert_true(last_run.foreign_keys_relaxed);
    assert_rows("a.db", "SELECT count(*), user_version FROM jar, pragma_user_version", "3|4");
}

static void test_script_pragmas_are_reset_after_run(void **)
{
    open_database("");
    assert_ok(run_sql("PRAGMA foreign_keys=OFF; PRAGMA legacy_alter_table=ON;" REBUILD));
    const cJSON *after = run_sql("PRAGMA foreign_keys; PRAGMA legacy_alter_table");

    assert_json(after, "statements.0.rows", "[[1]]");
    assert_json(after, "statements.1.rows", "[[0]]");
}

static void test_rebuild_under_view_suggests_legacy_alter_table(void **)
{
    open_database("CREATE VIEW v AS SELECT * FROM shelf");
    assert_error(run_sql("PRAGMA foreign_keys=OFF;" REBUILD), "QUERY_ERROR");
    assert_non_null(strstr(err.hint, "legacy_alter_table"));
}

static void test_rebuild_that_would_cascade_is_blocked(void **)
{
    static const char *const scripts[] = {
        REBUILD,
        "PRAGMA defer_foreign_keys=ON;" REBUILD,
        "PRAGMA foreign_keys=OFF; PRAGMA foreign_keys=ON;" REBUILD,
        "ALTER TABLE shelf RENAME TO old; CREATE TABLE shelf(id); DROP TABLE old",
    };
    open_database("");

    for (size_t i = 0; i < COUNT_OF(scripts); i++) {
        assert_error(run_sql(scripts[i]), "SQL_BLOCKED");
        assert_non_null(strstr(err.hint, "foreign_keys=OFF"));
    }
    assert_rows("a.db", "SELECT count(*) FROM jar", "3");
}

static void test_rebuild_without_child_rows_succeeds(void **)
{
    open_database("");
    assert_ok(run_sql("DELETE FROM jar;" REBUILD));
}

static void test_deferred_violation_fails_after_deferral_is_disabled(void **)
{
    open_database("");
    assert_error(run_sql("PRAGMA defer_foreign_keys=ON; INSERT INTO jar VALUES (13, 9);"
                         "PRAGMA defer_foreign_keys=OFF"),
                 "QUERY_ERROR");
}

static void test_deferred_violation_repaired_in_script_commits(void **)
{
    open_database("");
    assert_ok(run_sql("PRAGMA defer_foreign_keys=ON; INSERT INTO jar VALUES (13, 9);"
                      "INSERT INTO shelf VALUES (9, 'new'); PRAGMA defer_foreign_keys=OFF"));
    assert_true(last_run.foreign_keys_relaxed);
    assert_json(run_sql("PRAGMA defer_foreign_keys"), "statements.0.rows", "[[0]]");
}

static void test_only_temp_objects_require_reconnect(void **)
{
    static const char *const scripts[] = {
        "CREATE TEMP TABLE a(x)",
        "CREATE TABLE temp.b AS SELECT 1",
        "CREATE TEMP VIEW c AS SELECT 1",
        "CREATE TEMP TRIGGER d INSERT ON main.jar BEGIN SELECT 1; END",
        "CREATE TRIGGER temp.e INSERT ON main.jar BEGIN SELECT 1; END",
        "CREATE VIRTUAL TABLE temp.f USING fts5(x)",
    };
    open_database("");
    assert_ok(run_sql("CREATE TABLE t(x); ALTER TABLE t RENAME TO u; ANALYZE; REINDEX;"
                      "ALTER TABLE jar ADD size NOT NULL DEFAULT 1 CHECK (size > 0)"));
    assert_false(last_run.requires_reconnect);
    for (size_t i = 0; i < COUNT_OF(scripts); i++) {
        assert_ok(run_sql(scripts[i]));
        assert_true(last_run.requires_reconnect);
    }
}

#define TWO_PARAMETERS "UPDATE shelf SET label = ? WHERE id = 1; DELETE FROM jar WHERE id = ?"

static void test_params_with_wrong_count_are_rejected(void **)
{

    open_database("");

    assert_error(run_sql(TWO_PARAMETERS), "BAD_ARGUMENT");
    assert_error(run_with_options(TWO_PARAMETERS, (RunOptions){.params = "[`a`]"}), "BAD_ARGUMENT");
    assert_error(run_with_options(TWO_PARAMETERS, (RunOptions){.params = "[`a`,10,3]"}),
                 "BAD_ARGUMENT");
}

static void test_params_bind_in_order_across_statements(void **)
{
    open_database("");
    assert_ok(run_with_options(TWO_PARAMETERS, (RunOptions){.params = "[`a`,10]"}));
    assert_rows("a.db", "SELECT label, count(*) FROM shelf, jar WHERE shelf.id = 1", "a|2");
}

static void test_vacuum_runs_outside_transaction(void **)
{
    Script script;
    ScriptRun vacuum = {.script = &script, .max_bytes = 1000, .warnings = &warnings};

    open_database("CREATE TABLE big AS SELECT zeroblob(99999); DROP TABLE big");
    assert_true(script_parse(&script, scratch_get_arena(), "VACUUM;", &err));
    assert_true(script_run(&vacuum, db, &err));
    buffer_free(&vacuum.statements);
    assert_rows("a.db", "PRAGMA freelist_count", "0");
}

static void test_verify_evaluates_every_query_after_change(void **)
{
    open_database("");

    const cJSON *result = run_with_options(
        "DELETE FROM jar",
        (RunOptions){.verify = "[`SELECT count(*) = 0 FROM jar`,`SELECT 1 FROM jar`,`SELECT NULL`,"
                               "`SELECT 'no'`,`SELECT 0.5`]"});

    assert_error(result, "CHECK_FAILED");
    assert_non_null(strstr(err.message, "SELECT 1 FROM jar"));
    for (int i = 0; i < 5; i++)
        assert_json(result, scratch_format("checks.%d.passed", i), i % 4 ? "false" : "true");
    assert_rows("a.db", "SELECT count(*) FROM jar", "3");
}

static void test_verify_query_with_parameter_is_rejected(void **)
{
    open_database("");
    assert_error(run_with_options("SELECT 1", (RunOptions){.verify = "[`SELECT ? IS NULL`]"}),
                 "BAD_ARGUMENT");
}

#define FULL_TEXT_TABLES                                                       \
    "CREATE VIRTUAL TABLE doc USING fts4(body); INSERT INTO doc VALUES ('a');" \
    "INSERT INTO doc VALUES ('b'); CREATE VIRTUAL TABLE doc5 USING fts5(body)"

static void test_verify_query_cannot_write(void **)
{
    open_database(FULL_TEXT_TABLES);
    assert_error(
        run_with_options("SELECT 1", (RunOptions){.verify = "[`DELETE FROM jar RETURNING 1`]"}),
        "SQL_BLOCKED");

    run_with_options("SELECT 1",
                     (RunOptions){.verify = "[`SELECT optimize(doc) NOTNULL FROM doc`]"});
    assert_rows("a.db", "SELECT count(*) FROM doc_segdir", "2");
}

static void test_verify_query_searches_uncommitted_documents(void **)
{
    open_database(FULL_TEXT_TABLES);
    assert_ok(run_with_options(
        "INSERT INTO doc VALUES ('fox'); INSERT INTO doc5 VALUES ('fox')",
        (RunOptions){.verify = "[`SELECT count(*) FROM doc WHERE doc MATCH 'fox'`,"
                               "`SELECT count(*) FROM doc5('fox')`,"
                               "`SELECT count(*) FROM doc5('f*') ORDER BY rank`]"}));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(test_script_reports_changes_and_rowid_per_statement),
        SCRATCH_TEST(test_statement_over_row_limit_runs_to_completion),
        SCRATCH_TEST(test_truncated_script_output_includes_last_result),
        SCRATCH_TEST(test_script_output_stays_within_max_bytes),
        SCRATCH_TEST(test_failed_statement_rolls_back_script),
        SCRATCH_TEST(test_missing_semicolon_is_parse_error),
        SCRATCH_TEST(test_rebuild_with_foreign_keys_off_preserves_child_rows),
        SCRATCH_TEST(test_script_pragmas_are_reset_after_run),
        SCRATCH_TEST(test_rebuild_under_view_suggests_legacy_alter_table),
        SCRATCH_TEST(test_rebuild_that_would_cascade_is_blocked),
        SCRATCH_TEST(test_rebuild_without_child_rows_succeeds),
        SCRATCH_TEST(test_deferred_violation_fails_after_deferral_is_disabled),
        SCRATCH_TEST(test_deferred_violation_repaired_in_script_commits),
        SCRATCH_TEST(test_only_temp_objects_require_reconnect),
        SCRATCH_TEST(test_params_with_wrong_count_are_rejected),
        SCRATCH_TEST(test_params_bind_in_order_across_statements),
        SCRATCH_TEST(test_vacuum_runs_outside_transaction),
        SCRATCH_TEST(test_verify_evaluates_every_query_after_change),
        SCRATCH_TEST(test_verify_query_with_parameter_is_rejected),
        SCRATCH_TEST(test_verify_query_cannot_write),
        SCRATCH_TEST(test_verify_query_searches_uncommitted_documents),
    };
    connection_init_libraries();
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
