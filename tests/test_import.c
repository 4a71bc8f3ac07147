#include "support/support.h"

#include <string.h>

static const char EXPECTED_ROWS[] = "1|'Müller'|1234.5\n2|'Bo'|NULL";
static const char SELECT_QUOTED_ROWS[] = "SELECT quote(id), quote(name), quote(price) FROM t";
static const char SELECT_COLUMNS[] =
    "SELECT group_concat(name || ' ' || type) FROM pragma_table_info('t')";
static const char CONFIRMED_REPLACE[] = ",`mode`:`replace`,`confirmDestructive`:true";

static Server *start_with_schema(const char *schema)
{
    fixture_exec("a.db", scratch_format("PRAGMA user_version=1; %s", schema));
    return server_start("--files . a.db");
}

/* Writes `content` to the file `name` and imports it into table t. `options` holds additional JSON
 * members, each preceded by a comma. */
static const cJSON *import_content(Server *server, const char *name, const char *content,
                                   const char *options)
{
    scratch_set_case_label("%.200s", content);
    scratch_write(name, content, strlen(content));
    return server_call(server, "import_file", "{`path`:`%s`,`table`:`t`%s}", name, options);
}

static void test_import_dialect_variants_yield_same_rows(void **)
{
    static const char *const files[][2] = {
        {"f.csv", "id,name,price\n1,Müller,1234.5\n2,Bo,\n"},
        {"f.CSV", "\xEF\xBB\xBFid,name,price\r\n1,Müller,1234.5\r\n2,Bo,"},
        {"f.csv", "id,name,price\r1,Müller,1234.5\r\r  \r2,Bo,\r,,\r"},
        {"f.csv", "id;name;price\n1;Müller;1.234,5\n2;Bo;\n"},
        {"f.csv", "sep=;\nid;name;price\n1;Müller;1\xC2\xA0"
                  "234,5\n2;Bo;\n"},
        {"f.csv", "id,name,price,\n1,Müller,\"1,234.5\",\n2,Bo,,\n"},
        {"f.csv", "ID , Name , PRICE \n1, \"Müller\", 1234.5\n2, Bo, \n"},
        {"f.csv", "\"id\",\"name\",\"price\"\n\"1\",\"Müller\",\"1234.5\"\n\"2\",\"Bo\",\"\"\n"},
        {"f.csv", "id\xC2\xA0,name,price\xC2\xA0\n1,Müller,1234.5\xC2\xA0\n2,Bo,\n"},
        {"f.csv", "Prices\nid,name,price\n1,Müller,1234.5\n2,Bo,\n"},
        {"f.csv", "Prices,,\nDay,Monday,\n,,\nid,name,price\n1,Müller,1234.5\n2,Bo,\n"},
        {"f.tsv", "id\tname\tprice\n1\tMüller\t1234.5\n2\tBo\t\n"},
        {"f.json",
         "[{\"id\":1,\"name\":\"M\\u00fcller\",\"price\":1234.5},\n{\"name\":\"Bo\",\"id\":2}]"},
        {"f.jsonl",
         "{\"id\":1,\"name\":\"Müller\"  ,\"price\":12345e-1}\r\n\r\n{\"ID\":2,\"name\":\"Bo\"}"},
    };
    Server *server = start_with_schema("");
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        assert_json(import_content(server, files[i][0], files[i][1], ""), "impact.tables.0.added",
                    "2");
        assert_rows("a.db", SELECT_QUOTED_ROWS, EXPECTED_ROWS);
        fixture_exec("a.db", "DROP TABLE t");
    }
}

static void test_import_lossy_numbers_stay_text(void **)
{
    assert_ok(import_content(start_with_schema(""), "f.csv",
                             "a,b,c,d,e,f,load [kW]\n00420,12e3,1.10,9223372036854775808,+1,1,-7\n"
                             "1,1,1.5,1,1,0.30000000000000004,9223372036854775807\n",
                             ""));
    assert_rows("a.db", SELECT_COLUMNS,
                "a TEXT,b TEXT,c TEXT,d TEXT,e TEXT,f REAL,load [kW] INTEGER");
    assert_rows("a.db", "SELECT a, b, c, d, e FROM t LIMIT 1",
                "00420|12e3|1.10|9223372036854775808|+1");
}

static void test_import_duplicate_or_empty_header_generates_name(void **)
{
    assert_ok(import_content(start_with_schema(""), "f.csv", "a,b,a,\n1,2,x,y\n1,2,x,y\n", ""));
    assert_rows("a.db", SELECT_COLUMNS, "a INTEGER,b INTEGER,a_3 TEXT,column_4 TEXT");
}

static void test_import_ambiguous_file_names_line_and_resolving_option(void **)
{
    static const struct {
        const char *content, *line, *option, *value, *rows;
    } cases[] = {
        {"a;b\nx;1.234\n", "line 2", "decimal", "`comma`", "x|1234"},
        {"a,b\nx,\"1,234\"\n", "line 2", "decimal", "`comma`", "x|1.234"},
        {"a;b\n1.5;2,5\n", "line 2", "decimal", "`point`", "1.5|2,5"},
        {"a,b;c\nx,y;z\n", "line 1", "delimiter", "`;`", "x,y|z"},
        {"1,2\n3,4\n", "line 1", "headerLine", "0", "1|2\n3|4"},
        {"Title\na,b\nx,y\n", "line 2", "headerLine", "2", "x|y"},
        {"a,b\nx,caf\xE9\n", "line 2", "encoding", "`windows-1252`", "x|café"},
    };
    Server *server = start_with_schema("");
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const cJSON *result = import_content(server, "f.csv", cases[i].content, "");
        assert_error(result, "BAD_FILE");
        assert_json_contains(result, "error.message", cases[i].line);
        assert_json_contains(result, "error.hint", cases[i].option);
        assert_ok(import_content(server, "f.csv", cases[i].content,
                                 scratch_format(",`%s`:%s", cases[i].option, cases[i].value)));
        assert_rows("a.db", "SELECT * FROM t", cases[i].rows);
        fixture_exec("a.db", "DROP TABLE t");
    }
}

static void test_import_invalid_row_fails_atomically_with_line_number(void **)
{
    static const char *const files[][2] = {
        {"f.csv", "a,b\n1,\"x\ny\"\n2\n"},
        {"f.csv", "a,b\n1,x\n\n2,y,z\n"},
        {"f.csv", "a,b\n1,x\n2,y\n3,\"z\n4,w"},
        {"f.csv", "a,b\n1,x\n2,y\n1,z\n"},
        {"f.csv", "a,b\n1,x\n2,y\n3,\"z\"z\n"},
        {"f.json", "[\n{\"a\":1},\n{\"a\":2},\n]"},
        {"f.jsonl", "{\"a\":1}\n{\"a\":2}\n\n{\"a\":NaN}\n"},
    };
    Server *server = start_with_schema("CREATE TABLE t(a INTEGER PRIMARY KEY, b)");
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        assert_json_contains(import_content(server, files[i][0], files[i][1], ""), "error.message",
                             "line 4");
        assert_rows("a.db", "SELECT count(*) FROM t", "0");
    }
}

static void test_import_unknown_column_is_rejected(void **)
{
    assert_error(
        import_content(start_with_schema("CREATE TABLE t(a, b)"), "f.csv", "a,c\n1,2\n", ""),
        "BAD_FILE");
}

static void test_import_empty_file_is_rejected(void **)
{
    assert_error(import_content(start_with_schema("CREATE TABLE t(a, b)"), "f.csv", "", ""),
                 "BAD_FILE");
}

static void test_import_code_fence_error_names_line(void **)
{
    Server *server = start_with_schema("CREATE TABLE t(a, b)");
    assert_json_contains(import_content(server, "f.csv", "```csv\na,b\n1,2\n```\n", ""),
                         "error.message", "line 1 ");
}

static void test_import_json_wrapper_object_is_rejected(void **)
{
    Server *server = start_with_schema("CREATE TABLE t(a, b)");
    assert_error(import_content(server, "f.json", "{\"a\":[{\"b\":1}]}", ""), "BAD_FILE");
}

static void test_upsert_updates_only_columns_in_file(void **)
{
    Server *server =
        start_with_schema("CREATE TABLE t(id INTEGER PRIMARY KEY, sku UNIQUE, name NOT NULL, "
                          "price REAL DEFAULT 9); INSERT INTO t VALUES (1, 'a', 'nut', 1)");
    assert_ok(import_content(server, "f.csv", "SKU;price\na;1,10\n", ",`mode`:`upsert`"));
    assert_ok(import_content(server, "f.jsonl",
                             "{\"id\":1,\"name\":\"Nut\"}\n{\"id\":2,\"name\":\"bolt\"}\n"
                             "{\"id\":3,\"name\":\"pin\",\"price\":null}",
                             ",`mode`:`upsert`"));
    assert_rows("a.db", "SELECT * FROM t", "1|a|Nut|1.1\n2|NULL|bolt|9.0\n3|NULL|pin|NULL");
}

static void test_upsert_matches_by_newest_usable_unique_index(void **)
{
    Server *server = start_with_schema(
        "CREATE TABLE t(id INTEGER PRIMARY KEY, a UNIQUE, b, c, d);"
        "CREATE UNIQUE INDEX usable ON t(b); CREATE INDEX not_unique ON t(c);"
        "CREATE UNIQUE INDEX partial ON t(c) WHERE c > 9; CREATE UNIQUE INDEX computed ON t(c, -a);"
        "CREATE UNIQUE INDEX incomplete ON t(c, d); INSERT INTO t VALUES (1, 1, 1, 1, 1)");
    assert_ok(import_content(server, "f.csv", "a,b,c\n2,1,2\n", ",`mode`:`upsert`"));
    assert_rows("a.db", "SELECT * FROM t", "1|2|1|2|1");
}

static void test_upsert_without_key_column_is_rejected(void **)
{
    Server *server = start_with_schema("CREATE TABLE t(id INTEGER PRIMARY KEY, sku UNIQUE, name)");
    assert_error(import_content(server, "f.csv", "name\nx\n", ",`mode`:`upsert`"), "BAD_ARGUMENT");
}

static Server *start_with_foreign_keys(void)
{
    return start_with_schema("CREATE TABLE t(id INTEGER PRIMARY KEY, boss REFERENCES t);"
                             "CREATE TABLE c(t REFERENCES t ON DELETE CASCADE);"
                             "INSERT INTO t VALUES (1, NULL), (2, 1); INSERT INTO c VALUES (1)");
}

static void test_replace_without_confirmation_is_rejected(void **)
{
    assert_error(import_content(start_with_foreign_keys(), "f.csv", "id,boss\n1,3\n3,\n",
                                ",`mode`:`replace`"),
                 "CONFIRMATION_REQUIRED");
}

static void test_import_foreign_key_violation_is_rejected(void **)
{
    Server *server = start_with_foreign_keys();
    assert_error(import_content(server, "f.csv", "id,boss\n3,\n", CONFIRMED_REPLACE),
                 "QUERY_ERROR");
    assert_error(import_content(server, "f.csv", "id,boss\n7,8\n", ""), "QUERY_ERROR");
    assert_rows("a.db", "SELECT * FROM t, c", "1|NULL|1\n2|1|1");
}

static void test_replace_does_not_cascade_to_child_rows(void **)
{
    assert_ok(import_content(start_with_foreign_keys(), "f.csv", "id,boss\n1,3\n3,\n",
                             CONFIRMED_REPLACE));
    assert_rows("a.db", "SELECT * FROM t, c", "1|3|1\n3|NULL|1");
}

static const char *build_large_csv(const char *row)
{
    return scratch_format("a,b\n%s", scratch_repeat(row, 1000));
}

static void test_import_preview_id_matches_only_same_content(void **)
{
    Server *server = start_with_schema("");
    const char *content = build_large_csv("1,x\n");
    const cJSON *preview = import_content(server, "f.csv", content, ",`preview`:true");
    const char *options =
        scratch_format(",`previewId`:`%s`", json_get_string_at(preview, "previewId"));
    assert_json(preview, "impact.tables.0.added", "1000");
    assert_error(import_content(server, "f.csv", build_large_csv("2,x\n"), options),
                 "IMPACT_CHANGED");
    assert_ok(import_content(server, "f.csv", content, options));
    assert_rows("a.db", "SELECT sum(a) FROM t", "1000");
}

static void test_undo_of_import_drops_created_table(void **)
{
    Server *server = start_with_schema("");
    const cJSON *imported = import_content(server, "f.csv", build_large_csv("1,x\n"), "");
    assert_ok(server_call(server, "undo", "{`operationId`:`%s`,`confirmDestructive`:true}",
                          json_get_string_at(imported, "operationId")));
    assert_rows("a.db", "SELECT count(*) FROM sqlite_schema", "0");
}

static void test_import_on_branch_changes_main_only_after_merge(void **)
{
    Server *server = start_with_schema("");
    assert_ok(server_call(server, "branch", "{`action`:`create`,`name`:`b`}"));
    assert_ok(import_content(server, "f.csv", "a\n5\n", ",`branch`:`b`"));
    assert_rows("a.db", "SELECT count(*) FROM sqlite_schema", "0");
    assert_ok(server_call(server, "merge", "{`branch`:`b`}"));
    assert_rows("a.db", "SELECT a FROM t", "5");
}

static void test_import_into_missing_database_requires_create(void **)
{
    Server *server = server_start("--files . a.db");
    assert_error(import_content(server, "f.csv", "a\n5\n", ""), "DATABASE_NOT_FOUND");
    assert_string_equal(scratch_list_directory("."), "f.csv");
    assert_ok(import_content(server, "f.csv", "a\n5\n", ",`create`:true"));
    assert_rows("a.db", "SELECT a FROM t", "5");
}

static void test_import_of_invalid_file_creates_no_database(void **)
{
    Server *server = server_start("--files . a.db");
    assert_error(import_content(server, "f.csv", "a;b\nx;1.234\n", ",`create`:true"), "BAD_FILE");
    assert_string_equal(scratch_list_directory("."), "f.csv");
}

static void test_import_replace_with_delete_disabled_is_blocked(void **)
{
    static const char config[] = "{\"defaultDisabledKeywords\":[\"DELETE\"]}";
    scratch_write("c.json", config, strlen(config));
    scratch_setenv("LOCALDB_CONFIG", scratch_get_path("c.json"));
    Server *server = start_with_schema("CREATE TABLE t(a)");
    assert_ok(import_content(server, "f.csv", "a\n5\n", ""));
    assert_error(import_content(server, "f.csv", "a\n6\n", CONFIRMED_REPLACE), "SQL_BLOCKED");
}

static void test_import_lossy_decimal_comma_stays_text_with_warning(void **)
{
    Server *server = start_with_schema("");
    const cJSON *reply = import_content(server, "f.csv", "a;b\nx;1,50\ny;2,25\n", "");
    assert_non_null(strstr(json_get_string_at(reply, "warnings.0"), "'1,50'"));
    assert_rows("a.db", "SELECT b FROM t", "1,50\n2,25");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(test_import_dialect_variants_yield_same_rows),
        SCRATCH_TEST(test_import_lossy_numbers_stay_text),
        SCRATCH_TEST(test_import_duplicate_or_empty_header_generates_name),
        SCRATCH_TEST(test_import_ambiguous_file_names_line_and_resolving_option),
        SCRATCH_TEST(test_import_invalid_row_fails_atomically_with_line_number),
        SCRATCH_TEST(test_import_unknown_column_is_rejected),
        SCRATCH_TEST(test_import_empty_file_is_rejected),
        SCRATCH_TEST(test_import_code_fence_error_names_line),
        SCRATCH_TEST(test_import_json_wrapper_object_is_rejected),
        SCRATCH_TEST(test_upsert_updates_only_columns_in_file),
        SCRATCH_TEST(test_upsert_matches_by_newest_usable_unique_index),
        SCRATCH_TEST(test_upsert_without_key_column_is_rejected),
        SCRATCH_TEST(test_replace_without_confirmation_is_rejected),
        SCRATCH_TEST(test_import_foreign_key_violation_is_rejected),
        SCRATCH_TEST(test_replace_does_not_cascade_to_child_rows),
        SCRATCH_TEST(test_import_preview_id_matches_only_same_content),
        SCRATCH_TEST(test_undo_of_import_drops_created_table),
        SCRATCH_TEST(test_import_on_branch_changes_main_only_after_merge),
        SCRATCH_TEST(test_import_into_missing_database_requires_create),
        SCRATCH_TEST(test_import_of_invalid_file_creates_no_database),
        SCRATCH_TEST(test_import_replace_with_delete_disabled_is_blocked),
        SCRATCH_TEST(test_import_lossy_decimal_comma_stays_text_with_warning),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
