/* No tool returns the values of a hidden column, and all other columns remain readable. */
#include "support/config_fixture.h"

#include <string.h>

#define HIDE_PIN "`hide`:[`Users.PIN`]"

static const char SCHEMA[] =
    "CREATE TABLE users(id INTEGER PRIMARY KEY, name TEXT, age DECIMAL(3, 0), pin TEXT UNIQUE,"
    "  twice AS (initial || initial), initial AS (substr(\"pin\", 1, 1)) STORED,"
    "  shout TEXT GENERATED ALWAYS AS (upper(CAST(name AS TEXT))));"
    "CREATE INDEX by_age ON users(age, lower(pin));"
    "CREATE INDEX by_name ON users(name COLLATE NOCASE, twice);"
    "CREATE TABLE guesses(id, pin); INSERT INTO guesses VALUES (1, 'open');"
    "CREATE TABLE old_pins(value);"
    "CREATE VIEW renamed(id, code) AS SELECT id, pin FROM users;"
    "CREATE VIEW nested AS SELECT * FROM renamed;"
    "CREATE VIEW joined AS SELECT 1 FROM users NOT INDEXED JOIN guesses USING (pin);"
    "CREATE VIEW names AS SELECT name FROM users NOT INDEXED;"
    "CREATE VIRTUAL TABLE outer5 USING fts5(name, pin, content='users', content_rowid='id');"
    "CREATE VIRTUAL TABLE outer4 USING fts4(content=\"users\");"
    "CREATE VIRTUAL TABLE of_view USING fts5(code, content=nested, content_rowid=id);"
    "CREATE VIRTUAL TABLE words USING fts5vocab(outer5, row);"
    "CREATE VIRTUAL TABLE fed USING fts5(body);"
    "CREATE VIRTUAL TABLE sizes USING dbstat;"
    "CREATE VIRTUAL TABLE harmless USING fts5(name, content=users, content_rowid=id);"
    "CREATE TRIGGER feed AFTER INSERT ON users BEGIN INSERT INTO fed VALUES (new.pin);"
    "  INSERT INTO old_pins VALUES (new.pin); END;"
    "INSERT INTO users(name, age, pin) VALUES ('ann', 30, 'sesame'), ('bob', 30, 'abra');"
    "INSERT INTO outer5(outer5) VALUES ('rebuild'); INSERT INTO harmless(harmless) VALUES "
    "('rebuild');"
    "ANALYZE";

static Server *start_server(const char *schema, const char *members)
{
    fixture_exec("a.db", schema);
    return start_server_with_policy("", members);
}

static const cJSON *run_query(Server *server, const char *sql)
{
    return call_sql_tool(server, "query", "shop", sql);
}

static void assert_all_blocked(Server *server, const char *const *statements, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const cJSON *result = run_query(server, statements[i]);
        assert_error(result, "SQL_BLOCKED");
        assert_null(strstr(json_to_string(result), "sesame"));
    }
}

static const char *const DATA_EXPOSING_QUERIES[] = {
    "SELECT pin FROM users",
    "SELECT * FROM main.'users'",
    "SELECT name FROM users NOT INDEXED WHERE pin LIKE 's%'",
    "SELECT name FROM users NOT INDEXED ORDER BY pin",
    "SELECT count(*) FROM users NOT INDEXED GROUP BY [pin]",
    "SELECT rank() OVER (ORDER BY pin) FROM users NOT INDEXED",
    "WITH u(a) AS (SELECT pin FROM users NOT INDEXED) SELECT a FROM u",
    "SELECT (1, 'sesame') IN renamed",
    "SELECT code FROM nested",
    "SELECT count(*) FROM users NOT INDEXED JOIN guesses USING (id, 'pin')",
    "SELECT count(*) FROM users NOT INDEXED NATURAL JOIN (SELECT 'sesame' pin)",
    "SELECT count(*) FROM users NOT INDEXED JOIN (SELECT 's' initial) USING (initial)",
    "SELECT * FROM joined",
    "SELECT initial FROM users NOT INDEXED",
    "SELECT twice FROM users NOT INDEXED",
    "SELECT name FROM outer5 WHERE outer5 MATCH 'sesame'",
    "SELECT count(*) FROM (SELECT 1 FROM outer5('sesame'))",
    "SELECT count(*) FROM outer5 JOIN (SELECT 'sesame' outer5) USING (outer5)",
    "SELECT * FROM outer4",
    "SELECT * FROM of_view",
    "SELECT block FROM outer5_data",
    "SELECT term FROM words",
    "SELECT body FROM fed",
    "SELECT c0 FROM fed_content",
    "SELECT value FROM old_pins",
    "SELECT id FROM users INDEXED BY sqlite_autoindex_users_1",
    "SELECT shout FROM users INDEXED BY by_age WHERE age = 30",
    "SELECT shout FROM users INDEXED BY by_name",
    "SELECT stat FROM sqlite_stat1",
    "SELECT payload FROM dbstat",
    "SELECT payload FROM sizes",
    "; PRAGMA main.integrity_check",
    "SELECT * FROM pragma_foreign_key_check",
};

static void test_query_revealing_hidden_column_is_blocked(void **)
{
    Server *server = start_server(SCHEMA, "");
    for (size_t i = 0; i < COUNT_OF(DATA_EXPOSING_QUERIES); i++)
        assert_ok(run_query(server, DATA_EXPOSING_QUERIES[i]));
    write_policy_config(HIDE_PIN);
    assert_all_blocked(server, DATA_EXPOSING_QUERIES, COUNT_OF(DATA_EXPOSING_QUERIES));
}

static void test_query_error_omits_hidden_value(void **)
{
    const char *sql = "SELECT json_extract('{}', pin) FROM users";
    Server *server =
        start_server("CREATE TABLE users(pin); INSERT INTO users VALUES ('sesame')", "");
    assert_json_contains(run_query(server, sql), "error.message", "sesame");
    write_policy_config(HIDE_PIN);
    assert_all_blocked(server, &sql, 1);
}

static void test_query_other_columns_returns_rows(void **)
{
    static const char *const cases[][2] = {
        {"SELECT id, name, age, shout FROM users ORDER BY id LIMIT 1", "[[1,`ann`,30,`ANN`]]"},
        {"SELECT count(*) FROM users", "[[2]]"},
        {"SELECT id FROM users NOT INDEXED", "[[1],[2]]"},
        {"SELECT * FROM names", "[[`ann`],[`bob`]]"},
        {"SELECT g.pin, shout FROM guesses g JOIN users USING (id)", "[[`open`,`ANN`]]"},
        {"SELECT name FROM harmless('bob')", "[[`bob`]]"},
        {"SELECT count(*) FROM sqlite_schema WHERE name = 'outer5'", "[[1]]"},
        {"PRAGMA user_version;", "[[0]]"},
    };
    Server *server = start_server(SCHEMA, HIDE_PIN);
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_json(run_query(server, cases[i][0]), "rows", cases[i][1]);
}

static void test_query_explain_of_hidden_index_succeeds(void **)
{
    assert_ok(
        run_query(start_server(SCHEMA, HIDE_PIN), "EXPLAIN QUERY PLAN SELECT name FROM users"));
}

static void test_schema_tools_with_hidden_column_succeed(void **)
{
    Server *server = start_server(SCHEMA, HIDE_PIN);
    assert_ok(server_call(server, "list_tables", "{}"));
    assert_ok(server_call(server, "schema_snapshot", "{}"));
    assert_ok(server_call(server, "describe_table", "{`table`:`users`}"));
}

static void test_check_after_each_tool_releases_locks(void **)
{
    Server *server = start_server(SCHEMA, HIDE_PIN);
    assert_ok(run_query(server, "SELECT g.pin, shout FROM guesses g JOIN users USING (id)"));
    assert_ok(run_query(server, "EXPLAIN QUERY PLAN SELECT name FROM users"));
    assert_all_blocked(server, DATA_EXPOSING_QUERIES, COUNT_OF(DATA_EXPOSING_QUERIES));
    assert_ok(server_call(server, "list_tables", "{}"));
    assert_ok(server_call(server, "schema_snapshot", "{}"));
    assert_ok(server_call(server, "describe_table", "{`table`:`users`}"));
    fixture_exec("a.db", "BEGIN EXCLUSIVE; COMMIT");
}

static void test_query_bound_parameter_does_not_select_hidden_index(void **)
{
    Server *server = start_server("CREATE TABLE users(id, name, pin);"
                                  "CREATE INDEX i ON users(name COLLATE NOCASE, pin);"
                                  "INSERT INTO users VALUES (1, 'ann', 'z'), (2, 'ann', 'a')",
                                  HIDE_PIN);
    assert_json(server_call(server, "query",
                            "{`sql`:`SELECT id FROM users WHERE name LIKE ?`,`params`:[`an%%`]}"),
                "rows", "[[1],[2]]");
}

static Server *start_with_hidden_key(void)
{
    return start_server("CREATE TABLE t(ssn INTEGER PRIMARY KEY AUTOINCREMENT, x);"
                        "INSERT INTO t VALUES (123, 'a'); CREATE TABLE \"a.b\"(c);"
                        "CREATE VIRTUAL TABLE f USING fts5(x, content=t);"
                        "CREATE VIRTUAL TABLE own USING fts5(open, shut)",
                        "`hide`:[`t.ssn`,`a.b.*`,`own.shut`]");
}

static void test_query_alias_of_hidden_key_is_blocked(void **)
{
    static const char *const statements[] = {
        "SELECT rowid FROM t",      "SELECT x FROM t WHERE _rowid_ > 5", "SELECT max(oid) FROM t",
        "SELECT rowid FROM f('a')", "SELECT seq FROM sqlite_sequence",
    };
    assert_all_blocked(start_with_hidden_key(), statements, COUNT_OF(statements));
}

static void test_query_entirely_hidden_table_is_blocked(void **)
{
    static const char *const statements[] = {
        "SELECT count(*) FROM \"a.b\"",
        "SELECT open FROM own('k')",
        "SELECT * FROM own_content",
    };
    assert_all_blocked(start_with_hidden_key(), statements, COUNT_OF(statements));
}

static void test_query_other_column_than_hidden_key_returns_rows(void **)
{
    assert_json(run_query(start_with_hidden_key(), "SELECT x FROM t"), "rows", "[[`a`]]");
}

static void test_query_after_hidden_column_is_renamed_is_blocked(void **)
{
    Server *server = start_server("CREATE TABLE users(name, pin)", HIDE_PIN);
    assert_ok(run_query(server, "SELECT name FROM users"));
    fixture_exec("a.db", "ALTER TABLE users RENAME pin TO pins");
    const cJSON *result = run_query(server, "SELECT pins FROM users");
    assert_error(result, "SQL_BLOCKED");
    assert_json_contains(result, "error.hint", "users.pins");
}

static void test_query_with_view_column_in_hide_is_blocked(void **)
{
    Server *server =
        start_server("CREATE TABLE users(name, pins); CREATE VIEW v AS SELECT * FROM users",
                     "`hide`:[`v.pins`]");
    assert_error(run_query(server, "SELECT pins FROM users"), "SQL_BLOCKED");
}

static void test_tools_on_state_from_before_hide_are_blocked(void **)
{
    Server *server = start_server("CREATE TABLE users(name, pin)", "");
    const char *snapshot = json_get_string_at(
        server_call_sql(server, "execute", "INSERT INTO users VALUES ('ann', 'sesame')"),
        "snapshotId");
    assert_ok(server_call(server, "branch", "{`action`:`create`,`name`:`b`}"));
    write_policy_config(HIDE_PIN);

    const char *calls[][2] = {
        {"query", "{`sql`:`SELECT name FROM users`,`branch`:`b`}"},
        {"query", scratch_format("{`sql`:`SELECT name FROM users`,`snapshotId`:`%s`}", snapshot)},
        {"preview", "{`sql`:`DELETE FROM users`}"},
        {"history", "{}"},
        {"diff", scratch_format("{`from`:`%s`,`to`:`main`}", snapshot)},
    };
    for (size_t i = 0; i < COUNT_OF(calls); i++)
        assert_error(server_call(server, calls[i][0], "%s", calls[i][1]), "SQL_BLOCKED");
}

static void test_execute_after_hide_is_added_returns_read_only(void **)
{
    Server *server = start_server("CREATE TABLE users(name, pin)", "");
    assert_ok(server_call_sql(server, "execute", "INSERT INTO users VALUES ('ann', 'sesame')"));
    write_policy_config(HIDE_PIN);
    assert_error(server_call_sql(server, "execute", "DELETE FROM users"), "READ_ONLY");
}

static void test_memo_after_hide_is_added_omits_insights(void **)
{
    Server *server = start_server("CREATE TABLE users(name, pin)", "");
    assert_ok(server_call(server, "append_insight", "{`insight`:`It is sesame.`}"));
    write_policy_config(HIDE_PIN);
    const cJSON *memo = server_request(server, "resources/read", "{`uri`:`memo://insights`}");
    assert_null(strstr(json_get_string_at(memo, "result.contents.0.text"), "sesame"));
}

static void test_query_with_table_named_like_pragma_function_is_blocked(void **)
{
    Server *server = start_server("CREATE TABLE users(id, pin); CREATE INDEX i ON users(pin, id);"
                                  "CREATE TABLE pragma_index_info(name)",
                                  HIDE_PIN);
    assert_error(run_query(server, "SELECT id FROM users INDEXED BY i"), "SQL_BLOCKED");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(test_query_revealing_hidden_column_is_blocked),
        SCRATCH_TEST(test_query_error_omits_hidden_value),
        SCRATCH_TEST(test_query_other_columns_returns_rows),
        SCRATCH_TEST(test_query_explain_of_hidden_index_succeeds),
        SCRATCH_TEST(test_schema_tools_with_hidden_column_succeed),
        SCRATCH_TEST(test_check_after_each_tool_releases_locks),
        SCRATCH_TEST(test_query_bound_parameter_does_not_select_hidden_index),
        SCRATCH_TEST(test_query_alias_of_hidden_key_is_blocked),
        SCRATCH_TEST(test_query_entirely_hidden_table_is_blocked),
        SCRATCH_TEST(test_query_other_column_than_hidden_key_returns_rows),
        SCRATCH_TEST(test_query_after_hidden_column_is_renamed_is_blocked),
        SCRATCH_TEST(test_query_with_view_column_in_hide_is_blocked),
        SCRATCH_TEST(test_tools_on_state_from_before_hide_are_blocked),
        SCRATCH_TEST(test_execute_after_hide_is_added_returns_read_only),
        SCRATCH_TEST(test_memo_after_hide_is_added_omits_insights),
        SCRATCH_TEST(test_query_with_table_named_like_pragma_function_is_blocked),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
