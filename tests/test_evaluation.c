/* Writes that evaluate a schema object which our SQLite cannot evaluate as the application does.
 * The modifier 'next eclipse' and the function future() simulate features of a newer SQLite. */
#include "support/write_case.h"

#include <sqlite3.h>
#include <string.h>

#define TABLE "CREATE TABLE t(id INTEGER PRIMARY KEY, a, b, note);"
#define ROWS "INSERT INTO t(id, a) VALUES (1, '2024-02-10'), (2, '2024-03-10');"
#define INSERT "INSERT INTO t(a) VALUES ('2025-01-01')"
#define UPDATE_NOTE "UPDATE t SET note = 'x' WHERE id = 1"
#define REWRITE_SCHEMA(from, to)                                                                   \
    "PRAGMA writable_schema=ON; UPDATE sqlite_schema SET sql = replace(sql, '" from "', '" to "')" \
    ";"

typedef struct {
    const char *schema; /* @ is a placeholder for an expression of the column `a`. */
    const char *label;
    const char *unrelated_write;
} ObjectCase;

static const ObjectCase OBJECTS[] = {
    {"CREATE TABLE t(id INTEGER PRIMARY KEY, a, b DEFAULT (@), note);",
     "the default of column 't.b'", "INSERT INTO t(a, b) VALUES (1, 2)"},
    {"CREATE TABLE t(id INTEGER PRIMARY KEY, a CHECK (@ > ''), note);", "a CHECK of column 't.a'",
     UPDATE_NOTE},
    {"CREATE TABLE t(id INTEGER PRIMARY KEY, a, note, CONSTRAINT valid CHECK (@ NOT NULL));",
     "CHECK 'valid' of table 't'", UPDATE_NOTE},
    {"CREATE TABLE t(id INTEGER PRIMARY KEY, a, b AS (@) STORED NOT NULL);",
     "generated column 't.b'", "DELETE FROM t WHERE id = 1"},
    {TABLE "CREATE INDEX i ON t(@ DESC);", "index 'i'", UPDATE_NOTE},
    {TABLE "CREATE INDEX i ON t(b) WHERE @ > '';", "index 'i'", UPDATE_NOTE},
    {TABLE "CREATE TRIGGER g AFTER INSERT ON t BEGIN SELECT 1; UPDATE t SET b = @; END;",
     "trigger 'g'", UPDATE_NOTE},
};

static const char *replace_substring(const char *string, const char *pattern,
                                     const char *replacement)
{
    const char *match = strstr(string, pattern);
    return match ? scratch_format("%.*s%s%s", (int)(match - string), string, replacement,
                                  match + strlen(pattern))
                 : string;
}

/* The rows are stored with an expression that works, which `expression` then replaces. */
static Server *start_with_object(void **state, const ObjectCase *object, const char *expression)
{
    scratch_set_case_label("%s with %s", object->label, expression);
    scratch_write("a.db", "", 0);
    if (strstr(object->schema, "DEFAULT"))
        expression = replace_substring(expression, "(a", "(''now''");
    const char *schema = replace_substring(object->schema, "@", "ltrim(7)");
    Server *server = case_start(
        state, scratch_format("%s" ROWS REWRITE_SCHEMA("ltrim(7)", "%s"), schema, expression),
        "--files .");
    case_set_header_version(3'099'000);
    return server;
}

static void assert_rejected(Server *server, const char *sql, const char *label)
{
    assert_json_contains(assert_sql_rejected(server, sql, "UNSUPPORTED_SCHEMA"), "error.message",
                         label);
}

static void assert_objects_reject_insert(void **state, const char *expression)
{
    for (size_t i = 0; i < COUNT_OF(OBJECTS); i++) {
        Server *server = start_with_object(state, &OBJECTS[i], expression);
        const cJSON *result = server_call_sql(server, "execute", INSERT);
        assert_error(result, "UNSUPPORTED_SCHEMA");
        assert_json_contains(result, "error.message", OBJECTS[i].label);
        assert_json_contains(result, "error.hint", "newer SQLite");
        assert_error(server_call_sql(server, "preview", INSERT), "UNSUPPORTED_SCHEMA");
        assert_rows("a.db", "SELECT id FROM t NOT INDEXED", "1\n2");
        assert_int_equal(server_stop(server), 0);
    }
}

static void test_write_unknown_modifier_is_rejected(void **state)
{
    assert_objects_reject_insert(state, "date(a, ''+1 day'', ''next eclipse'')");
}

static void test_write_computed_unknown_modifier_is_rejected(void **state)
{
    assert_objects_reject_insert(state, "\"DATETIME\" /**/ (a, ''next '' || ''eclipse'')");
}

static void test_write_unknown_time_value_is_rejected(void **state)
{
    assert_objects_reject_insert(state, "unixepoch(''microsec'')");
}

static void test_write_unknown_strftime_conversion_is_rejected(void **state)
{
    assert_objects_reject_insert(state, "strftime(''%Y %!'', ''2024-02-10'')");
}

static void test_write_unknown_printf_conversion_is_rejected(void **state)
{
    assert_objects_reject_insert(state, "printf(''n=%~'', 1)");
}

static void test_write_unknown_function_is_rejected(void **state)
{
    assert_objects_reject_insert(state, "future(a)");
}

static void test_write_unknown_json_valid_flag_is_rejected(void **state)
{
    assert_objects_reject_insert(state, "json_valid(a, 16)");
}

static void test_write_trigger_with_newer_argument_count_is_rejected(void **state)
{
    assert_rejected(start_with_object(state, &OBJECTS[6], "length(a, 2)"), INSERT, "trigger 'g'");
}

static void test_write_that_does_not_evaluate_object_commits(void **state)
{
    static const char *const expressions[] = {"date(a, ''next eclipse'')", "future(a)"};
    for (size_t i = 0; i < COUNT_OF(OBJECTS) * COUNT_OF(expressions); i++) {
        const ObjectCase *object = &OBJECTS[i % COUNT_OF(OBJECTS)];
        Server *server = start_with_object(state, object, expressions[i / COUNT_OF(OBJECTS)]);
        assert_ok(case_execute_confirmed(server, object->unrelated_write));
        assert_int_equal(server_stop(server), 0);
    }
}

static void test_write_trigger_with_false_condition_commits(void **state)
{
    Server *server = case_start(state,
                                TABLE "CREATE TRIGGER g AFTER INSERT ON t WHEN new.b BEGIN "
                                      "UPDATE t SET note = date(a, 'next eclipse'); END",
                                "");
    assert_ok(server_call_sql(server, "execute", INSERT));
}

static void test_write_supported_computed_modifier_stores_result(void **state)
{
    Server *server = case_start(state,
                                TABLE "CREATE TRIGGER g AFTER INSERT ON t BEGIN UPDATE t SET note "
                                      "= date(a, '+' || b || ' days') WHERE id = new.id; END",
                                "");
    assert_ok(server_call_sql(
        server, "execute", "INSERT INTO t(a, b) VALUES ('2024-02-28', 2), ('2024-02-28', NULL)"));
    assert_rows("a.db", "SELECT note FROM t", "2024-03-01\nNULL");
}

static void test_write_object_created_in_same_script_is_rejected(void **state)
{
    Server *server = case_start(state, TABLE ROWS, "");
    assert_rejected(server, "CREATE INDEX i ON t(date(a, 'next eclipse'))", "index 'i'");
    assert_rejected(server,
                    "CREATE TABLE n(x DEFAULT (date('now', 'next eclipse')));"
                    "INSERT INTO n DEFAULT VALUES",
                    "'n.x'");
}

static void test_write_computed_modifier_in_unplannable_partial_index_is_rejected(void **state)
{
    Server *server =
        case_start(state, TABLE "CREATE INDEX i ON t(id) WHERE date(a, b) > a AND 1", "");
    assert_ok(
        server_call_sql(server, "execute", "INSERT INTO t(a, b) VALUES ('2024-02-10', '1 day')"));
    assert_rejected(server, "UPDATE t SET b = 'next eclipse' WHERE id = 1", "index 'i'");
}

static void test_import_unknown_modifier_is_rejected(void **state)
{
    Server *server = start_with_object(state, &OBJECTS[0], "date(a, ''next eclipse'')");
    scratch_write("in.csv", "id,a\n9,x\n", 9);
    const cJSON *result =
        server_call(server, "import_file", "{`path`:`in.csv`,`table`:`t`,`mode`:`append`}");
    assert_error(result, "UNSUPPORTED_SCHEMA");
    assert_json_contains(result, "error.message", "'t.b'");
}

static void test_branch_write_unknown_modifier_is_rejected(void **state)
{
    Server *server = start_with_object(state, &OBJECTS[0], "date(a, ''next eclipse'')");
    case_fork(server, "work", "main");
    assert_error(case_call(server, "execute", INSERT, ",`branch`:`work`"), "UNSUPPORTED_SCHEMA");
}

static void test_undo_unknown_modifier_is_rejected(void **state)
{
    Server *server = case_start(state, TABLE ROWS, "");
    const cJSON *deletion = case_execute_confirmed(server, "DELETE FROM t WHERE id = 1");
    fixture_exec("a.db", "CREATE INDEX i ON t(date(a, 'next eclipse'))");
    const cJSON *result = case_undo(server, deletion, "");
    assert_error(result, "UNSUPPORTED_SCHEMA");
    assert_json_contains(result, "error.message", "index 'i'");
}

static void test_undo_unknown_function_names_index(void **state)
{
    Server *server = case_start(state, TABLE ROWS, "");
    const cJSON *deletion = case_execute_confirmed(server, "DELETE FROM t WHERE id = 1");
    fixture_exec("a.db", "CREATE INDEX i ON t(ltrim(a));" REWRITE_SCHEMA("ltrim", "future"));
    assert_json_contains(case_undo(server, deletion, ""), "", "index 'i'");
    assert_rows("a.db", "SELECT id FROM t NOT INDEXED", "2");
}

static void test_merge_new_index_with_unknown_modifier_is_rejected(void **state)
{
    Server *server = case_start(state, TABLE, "");
    case_fork(server, "work", "main");
    case_execute_on(server, "work", "CREATE INDEX i ON t(date(a, 'next eclipse'))");
    fixture_exec("a.db", ROWS);
    assert_error(case_merge(server, "work", ""), "UNSUPPORTED_SCHEMA");
}

/* Simulates an application whose upper() returns the result of our lower(). */
static Server *start_with_other_results(void **state, const char *schema)
{
    scratch_set_case_label("%s", schema);
    scratch_write("a.db", "", 0);
    return case_start(state,
                      scratch_format("%s; INSERT INTO t(id, a) VALUES (1, 'ab'), (2, 'cd');" //
                                     REWRITE_SCHEMA("lower(", "upper("),
                                     schema),
                      "");
}

static const char *const DIVERGENT_INDEXES[] = {
    TABLE "CREATE INDEX i ON t(lower(a))",
    TABLE "CREATE UNIQUE INDEX i ON t(b DESC, lower(a) COLLATE RTRIM DESC, id) -- comment\n",
    TABLE "CREATE INDEX i ON t(b) WHERE lower(t.a) IN ('ab', 'ef')",
    TABLE "CREATE INDEX i ON t(b) WHERE lower(a) = 'AB'",
    TABLE "CREATE INDEX i ON t(b) WHERE lower(a) <> a",
    ("CREATE TABLE t(id TEXT COLLATE NOCASE PRIMARY KEY, a, note) WITHOUT ROWID;"
     "CREATE INDEX i ON t(lower(a))"),
    "CREATE TABLE t(id INTEGER PRIMARY KEY, a, note, b AS (lower(a))); CREATE INDEX i ON t(b)",
    "CREATE TABLE t(id INTEGER PRIMARY KEY, a, note, b AS (lower(a)) UNIQUE)",
};

static void test_write_index_with_other_stored_values_is_rejected(void **state)
{
    for (size_t i = 0; i < COUNT_OF(DIVERGENT_INDEXES); i++) {
        Server *server = start_with_other_results(state, DIVERGENT_INDEXES[i]);
        assert_rejected(server, "INSERT INTO t(id, a) VALUES (500, 'ef')", "index '");
        assert_rejected(server, "UPDATE t SET a = 'gh' WHERE id = 1", "index '");
        assert_rejected(server, "REINDEX", "index '");
        assert_int_equal(server_stop(server), 0);
    }
}

static void test_update_to_same_value_that_rewrites_index_entry_is_rejected(void **state)
{
    Server *server = start_with_other_results(state, DIVERGENT_INDEXES[0]);
    assert_rejected(server, "UPDATE t SET a = a WHERE id = 1", "index 'i'");
}

static void test_write_beside_index_with_other_stored_values_commits(void **state)
{
    Server *server = start_with_other_results(state, DIVERGENT_INDEXES[0]);
    assert_ok(case_execute_confirmed(server, UPDATE_NOTE));
    assert_ok(
        case_execute_confirmed(server, "ALTER TABLE t RENAME a TO c; ALTER TABLE t RENAME TO u"));
    assert_ok(case_execute_confirmed(server, "DROP INDEX i; DELETE FROM u"));
}

static void test_update_stored_column_with_other_value_is_rejected(void **state)
{
    Server *server = start_with_other_results(
        state, "CREATE TABLE t(id INTEGER PRIMARY KEY, a, note, b AS (lower(a)) STORED)");
    assert_rejected(server, UPDATE_NOTE, "generated column 't.b'");
}

static void test_update_other_stored_value_outside_sample_is_rejected(void **state)
{
    Server *server = case_start(state,
                                scratch_format("%s UPDATE t SET v = 'ab' WHERE id = 500;"
                                               "CREATE INDEX i ON t(lower(v));" //
                                               REWRITE_SCHEMA("lower(", "upper("),
                                               case_format_numbers_sql("t", 1000)),
                                "");
    assert_rejected(server, "UPDATE t SET v = 'cd' WHERE id = 500", "index 'i'");
}

static void test_write_consistent_objects_with_affinity_commits(void **state)
{
    Server *server = case_start(
        state,
        "CREATE TABLE t(a, n TEXT COLLATE NOCASE, s TEXT AS (a * 1) STORED, r REAL AS (a) STORED,"
        " i INT AS (CAST(a AS TEXT)) STORED, v TEXT AS (a) UNIQUE);"
        "CREATE INDEX x ON t(CAST(n AS TEXT), n, +a, a IS NULL); CREATE INDEX y ON t((1)) WHERE a;"
        "CREATE INDEX z ON t(json_array(json(quote(1))), CAST(a AS INT)) WHERE n = 'X' AND a > 1;"
        "INSERT INTO t VALUES (9007199254740993, 'x'), (1.0 / 3, 'X'), ('07', NULL), (NULL, 5),"
        " (x'00', ''), ('text', 'x')",
        "");
    assert_ok(
        case_execute_confirmed(server, "UPDATE t SET n = n || 'y'; INSERT INTO t VALUES (2, 'z')"));
}

static Server *start_with_older_application(const char *schema)
{
    scratch_set_case_label("%s", schema);
    scratch_write("a.db", "", 0);
    fixture_exec("a.db", schema);
    case_set_header_version(3'040'001);
    return server_start("a.db");
}

static const struct {
    const char *schema;
    const char *portable_value;
    const char *dependent_value;
} OLDER_CASES[] = {
    {TABLE "CREATE INDEX i ON t(a || '')", "9.99", "0.1 + 0.2"},
    {TABLE "CREATE INDEX i ON t(CAST(a AS TEXT))", "1e14", "1e15"},
    {TABLE "CREATE INDEX i ON t(json_object('k', a))", "1.1", "1.0 / 3"},
    {TABLE "CREATE INDEX i ON t(json_array(a))", "0.1", "0.267533682707241"},
    {TABLE "CREATE INDEX i ON t(concat_ws('-', a, 'z'))", "'x'", "''"},
    {TABLE "CREATE INDEX i ON t(printf('%.2f', a))", "9.95", "2.675"},
    {TABLE "CREATE INDEX i ON t(round(a, 2))", "0.125", "1.005"},
    {TABLE "CREATE INDEX i ON t(b) WHERE length(a) < 5", "0.25", "0.1 + 0.2"},
    {TABLE "CREATE INDEX i ON t(date(a))", "'2024-02-29 23:59:59.999999'", "'2023-02-29'"},
    {TABLE "CREATE INDEX i ON t(strftime('%Y-%m', a))", "'2024-01-31 23:59:59.999999'",
     "'2024-04-31 10:00'"},
    {TABLE "CREATE INDEX i ON t(strftime('%s', a))", "'2024-01-05 23:59:59.9994'",
     "'2024-01-05 23:59:59.999999'"},
    {TABLE "CREATE INDEX i ON t(date(a, '+1 day'))", "'2024-01-05T10:00:00.9999Z'",
     "'2024-01-05T23:59:59.9999Z'"},
    {TABLE "CREATE INDEX i ON t(printf('%,d, %,.2f%%', 5000, a))", "999.5", "1000.5"},
    {"CREATE TABLE t(a, b TEXT AS (a) STORED)", "0.3", "0.1 + 0.2"},
    {"CREATE TABLE t(a, b AS (quote(a)), c AS (b)); CREATE INDEX i ON t(c)", "0.3", "0.1 + 0.2"},
};

/* The first write replaces the version in the header with ours. */
static void test_write_older_application_rejects_only_version_dependent_values(void **)
{
    for (size_t i = 0; i < COUNT_OF(OLDER_CASES); i++) {
        Server *server = start_with_older_application(OLDER_CASES[i].schema);
        const char *insert = "INSERT INTO t(a) VALUES (%s)";
        assert_ok(server_call_sql(server, "execute",
                                  replace_substring(insert, "%s", OLDER_CASES[i].portable_value)));
        assert_rejected(server, replace_substring(insert, "%s", OLDER_CASES[i].dependent_value),
                        "SQLite 3.40.1");
        assert_int_equal(server_stop(server), 0);
    }
}

static void test_write_hour_24_across_version_3_54_is_rejected(void **)
{
    fixture_exec("a.db", TABLE "CREATE INDEX i ON t(datetime(a))");
    case_set_header_version(sqlite3_libversion_number() < 3'054'000 ? 3'054'001 : 3'053'004);
    Server *server = server_start("a.db");
    assert_ok(
        server_call_sql(server, "execute", "INSERT INTO t(a) VALUES ('2023-02-24 23:24:00')"));
    assert_rejected(server, "INSERT INTO t(a) VALUES ('2023-02-01 24:00')", "index 'i'");
}

static void test_create_index_older_application_checks_existing_rows(void **)
{
    Server *server = start_with_older_application(TABLE "INSERT INTO t(a) VALUES (0.1 + 0.2)");
    assert_rejected(server, "CREATE INDEX i ON t(a || '')", "index 'i'");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_BOTH_JOURNAL_MODES(test_write_unknown_modifier_is_rejected),
        SCRATCH_TEST(test_write_computed_unknown_modifier_is_rejected),
        SCRATCH_TEST(test_write_unknown_time_value_is_rejected),
        SCRATCH_TEST(test_write_unknown_strftime_conversion_is_rejected),
        SCRATCH_TEST(test_write_unknown_printf_conversion_is_rejected),
        SCRATCH_TEST(test_write_unknown_function_is_rejected),
        SCRATCH_TEST(test_write_unknown_json_valid_flag_is_rejected),
        SCRATCH_TEST(test_write_trigger_with_newer_argument_count_is_rejected),
        SCRATCH_TEST(test_write_that_does_not_evaluate_object_commits),
        SCRATCH_TEST(test_write_trigger_with_false_condition_commits),
        SCRATCH_TEST(test_write_supported_computed_modifier_stores_result),
        SCRATCH_TEST(test_write_object_created_in_same_script_is_rejected),
        SCRATCH_TEST(test_write_computed_modifier_in_unplannable_partial_index_is_rejected),
        SCRATCH_TEST(test_import_unknown_modifier_is_rejected),
        SCRATCH_TEST(test_branch_write_unknown_modifier_is_rejected),
        SCRATCH_TEST(test_undo_unknown_modifier_is_rejected),
        SCRATCH_TEST(test_undo_unknown_function_names_index),
        SCRATCH_TEST(test_merge_new_index_with_unknown_modifier_is_rejected),
        IN_BOTH_JOURNAL_MODES(test_write_index_with_other_stored_values_is_rejected),
        SCRATCH_TEST(test_update_to_same_value_that_rewrites_index_entry_is_rejected),
        SCRATCH_TEST(test_write_beside_index_with_other_stored_values_commits),
        SCRATCH_TEST(test_update_stored_column_with_other_value_is_rejected),
        SCRATCH_TEST(test_update_other_stored_value_outside_sample_is_rejected),
        SCRATCH_TEST(test_write_consistent_objects_with_affinity_commits),
        SCRATCH_TEST(test_write_older_application_rejects_only_version_dependent_values),
        SCRATCH_TEST(test_write_hour_24_across_version_3_54_is_rejected),
        SCRATCH_TEST(test_create_index_older_application_checks_existing_rows),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
