/* What the authorizer allows and denies while a statement is prepared and stepped. */
#include "support/support.h"

#include "db/connection.h"
#include "safety/authorizer.h"

#include <string.h>

static Warnings warnings;
static Error err;

static bool close_connection(void *db)
{
    return sqlite3_close(db) == SQLITE_OK;
}

static sqlite3 *open_sample_database(ConnectionMode mode)
{
    sqlite3 *db = nullptr;

    fixture_exec("a.db", "CREATE TABLE item(id INTEGER PRIMARY KEY, name TEXT, \"a`\"\"b\");"
                         "INSERT INTO item(name) VALUES ('bolt'), ('nut');"
                         "CREATE VIEW old AS SELECT \"a string\" AS s;"
                         "CREATE VIRTUAL TABLE doc USING fts5(body);"
                         "CREATE VIRTUAL TABLE doc4 USING fts4(body);"
                         "INSERT INTO doc4 VALUES ('a'); INSERT INTO doc4 VALUES ('b');"
                         "CREATE VIRTUAL TABLE box USING rtree(id, a, b)");
    assert_true(connection_open(&db, scratch_get_path("a.db"), mode, nullptr, &err));
    scratch_defer(close_connection, db);
    return db;
}

static ErrorCode step_and_end(Authorizer *authorizer, bool is_prepared)
{
    bool ok = is_prepared;

    while (ok && connection_next_row(authorizer->stmt, &ok, &err))
        continue;
    if (is_prepared && !ok)
        authorizer_explain_error(authorizer, &err);
    authorizer_end(authorizer);
    return ok ? ERR_NONE : err.code;
}

static ErrorCode run_read(sqlite3 *db, const char *sql)
{
    Authorizer authorizer;

    warnings = (Warnings){};
    authorizer_begin(&authorizer, db, AUTHORIZER_READ, &warnings);
    return step_and_end(&authorizer,
                        authorizer_prepare_read(&authorizer, scratch_get_arena(), sql, &err));
}

static ErrorCode run_statement(sqlite3 *db, const Statement *statement)
{
    Authorizer authorizer;

    warnings = (Warnings){};
    authorizer_begin(&authorizer, db, AUTHORIZER_WRITE, &warnings);
    return step_and_end(&authorizer, authorizer_prepare(&authorizer, statement, &err));
}

static ErrorCode run_write(sqlite3 *db, const char *sql)
{
    Script script;

    assert_true(script_parse(&script, scratch_get_arena(), sql, &err));
    return run_statement(db, script.statements);
}

static void test_read_ordinary_query_succeeds_without_warning(void **)
{
    static const char *const reads[] = {
        "SELECT value FROM json_each('[4,5]')",
        "SELECT body FROM doc WHERE doc MATCH 'fox'",
        "SELECT body FROM doc4 WHERE doc4 MATCH 'a'",
        "SELECT id FROM box",
        "SELECT rtreecheck('box')",
        "SELECT name FROM pragma_table_info('box')",
        "/* why */ WITH n AS (SELECT count(*) c FROM item) SELECT c FROM n; -- done",
        "VALUES (7)",
        "EXPLAIN DELETE FROM item",
        "EXPLAIN QUERY PLAN SELECT * FROM item",
        "PRAGMA Table_Info(item)",
        "PRAGMA journal_mode",
        "PRAGMA integrity_check",
        "SELECT \"s\" FROM \"old\"",
        "SELECT \"a`\"\"b\"\"\" FROM (SELECT \"a`\"\"b\"`a``\"b\"` FROM item)",
    };
    sqlite3 *db = open_sample_database(ACCESS_READ);

    for (size_t i = 0; i < COUNT_OF(reads); i++) {
        if (run_read(db, reads[i]) != ERR_NONE)
            fail_msg("%s: %s", reads[i], err.message);
        assert_int_equal(warnings.count, 0);
    }
}

static void test_read_write_or_second_statement_is_blocked(void **)
{
    static const char *const statements[] = {
        "WITH k AS (SELECT 2 n) DELETE FROM item WHERE id IN (SELECT n FROM k)",
        "SELECT 1; DELETE FROM item",
        "SELECT 1; SELECT 2",
        "CREATE TEMP TABLE t(x)",
        "PRAGMA user_version=9",
        "PRAGMA foreign_keys=OFF",
        "PRAGMA query_only=0",
        "BEGIN",
        "VACUUM",
        "SELECT * FROM 'pragma_optimize'(65538)",
        "SELECT * FROM pragma_hard_heap_limit",
    };
    sqlite3 *db = open_sample_database(ACCESS_READ);

    for (size_t i = 0; i < COUNT_OF(statements); i++)
        if (run_read(db, statements[i]) != ERR_SQL_BLOCKED)
            fail_msg("%s: %s", statements[i], err.message);
}

static void test_read_function_that_writes_changes_nothing(void **)
{
    sqlite3 *db = open_sample_database(ACCESS_READ);

    assert_int_not_equal(run_read(db, "SELECT optimize(doc4) FROM doc4 LIMIT 1"), ERR_NONE);
    assert_rows("a.db", "SELECT count(*) FROM doc4_segdir", "2");
}

static void test_read_unknown_statement_returns_parse_error(void **)
{
    assert_int_equal(run_read(open_sample_database(ACCESS_READ), "SHOW TABLES"),
                     ERR_SQL_PARSE_ERROR);
}

static void test_prepare_misclassified_statement_is_blocked(void **)
{
    static const char *const statements[] = {
        "ATTACH 'o.db' AS o",         "ATTACH 'o' || '.db' AS o",   "VACUUM INTO 'o.db'",
        "PRAGMA writable_schema=ON",  "PRAGMA journal_mode=MEMORY", "SELECT load_extension('o')",
        "SELECT 1; DELETE FROM item",
    };
    sqlite3 *db = open_sample_database(ACCESS_WRITE);

    for (size_t i = 0; i < COUNT_OF(statements); i++) {
        Statement misclassified = {statements[i], strlen(statements[i]), .kind = STATEMENT_VACUUM};

        if (run_statement(db, &misclassified) != ERR_SQL_BLOCKED)
            fail_msg("%s: %s", statements[i], err.message);
    }
    assert_string_equal(scratch_list_directory("."), "a.db");
}

static void test_prepare_misclassified_commit_leaves_transaction_open(void **)
{
    sqlite3 *db = open_sample_database(ACCESS_WRITE);

    assert_true(connection_exec(db, &err, "BEGIN"));
    assert_int_equal(run_statement(db, &(Statement){"COMMIT", 6, .kind = STATEMENT_INSERT}),
                     ERR_NONE);
    assert_false(sqlite3_get_autocommit(db));
}

static void test_end_after_denial_removes_callback(void **)
{
    sqlite3 *db = open_sample_database(ACCESS_READ);

    assert_int_equal(run_read(db, "SELECT * FROM pragma_cache_size"), ERR_SQL_BLOCKED);
    assert_true(connection_exec(db, &err, "PRAGMA cache_size"));
}

static void test_end_after_denial_finalizes_statement(void **)
{
    sqlite3 *db = open_sample_database(ACCESS_READ);

    assert_int_equal(run_read(db, "SELECT * FROM pragma_cache_size"), ERR_SQL_BLOCKED);
    assert_null(sqlite3_next_stmt(db, nullptr));
}

static void test_write_mistyped_double_quoted_name_is_blocked(void **)
{
    static const char *const statements[] = {
        "DELETE FROM item WHERE \"nmae\" <> 'x'",
        "UPDATE item SET name = upper(\"nmae\") WHERE id = 1",
        "UPDATE item SET name = 'x' WHERE 1 IS DISTINCT FROM \"nmae\"",
        "INSERT INTO \"item\"(name) SELECT \"nmae\" FROM item",
        "INSERT INTO item(id) VALUES (1) ON CONFLICT DO UPDATE SET name = \"nmae\"",
    };
    sqlite3 *db = open_sample_database(ACCESS_WRITE);

    for (size_t i = 0; i < COUNT_OF(statements); i++) {
        assert_int_equal(run_write(db, statements[i]), ERR_SQL_BLOCKED);
        assert_non_null(strstr(err.hint, "name"));
    }
    assert_rows("a.db", "SELECT name FROM item", "bolt\nnut");
}

static void test_write_valid_double_quoted_names_succeeds_without_warning(void **)
{
    sqlite3 *db = open_sample_database(ACCESS_WRITE);
    assert_int_equal(run_write(db, "UPDATE \"item\" SET \"name\" = (SELECT \"s\" FROM old)"),
                     ERR_NONE);
    assert_int_equal(warnings.count, 0);
}

static void test_read_double_quoted_string_adds_warning(void **)
{
    assert_int_equal(run_read(open_sample_database(ACCESS_WRITE), "SELECT \"nmae\" FROM item"),
                     ERR_NONE);
    assert_int_equal(warnings.count, 1);
}

static void test_insert_double_quoted_value_succeeds_with_warning(void **)
{
    sqlite3 *db = open_sample_database(ACCESS_WRITE);

    assert_int_equal(run_write(db, "INSERT INTO item(name) VALUES (\"pin\")"), ERR_NONE);
    assert_int_equal(warnings.count, 1);
    assert_rows("a.db", "SELECT name FROM item WHERE id = 3", "pin");
}

static void test_read_mistyped_table_suggests_similar_name(void **)
{
    sqlite3 *db = open_sample_database(ACCESS_READ);

    assert_int_equal(run_read(db, "SELECT * FROM itme"), ERR_QUERY_ERROR);
    assert_non_null(strstr(err.hint, "item"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(test_read_ordinary_query_succeeds_without_warning),
        SCRATCH_TEST(test_read_write_or_second_statement_is_blocked),
        SCRATCH_TEST(test_read_function_that_writes_changes_nothing),
        SCRATCH_TEST(test_read_unknown_statement_returns_parse_error),
        SCRATCH_TEST(test_prepare_misclassified_statement_is_blocked),
        SCRATCH_TEST(test_prepare_misclassified_commit_leaves_transaction_open),
        SCRATCH_TEST(test_end_after_denial_removes_callback),
        SCRATCH_TEST(test_end_after_denial_finalizes_statement),
        SCRATCH_TEST(test_write_mistyped_double_quoted_name_is_blocked),
        SCRATCH_TEST(test_write_valid_double_quoted_names_succeeds_without_warning),
        SCRATCH_TEST(test_read_double_quoted_string_adds_warning),
        SCRATCH_TEST(test_insert_double_quoted_value_succeeds_with_warning),
        SCRATCH_TEST(test_read_mistyped_table_suggests_similar_name),
    };
    connection_init_libraries();
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
