/* Scripts that use the syntax of a dump for a blocked or invalid change are rejected. */
#include "support/config_fixture.h"
#include "support/dump_case.h"

#define FTS5_TABLE "CREATE VIRTUAL TABLE doc USING fts5(body); INSERT INTO doc VALUES ('red fox');"
#define ROW_OF_V(definition) DUMP_SCHEMA_ROW("v", definition)
#define VALID_ROW ROW_OF_V("CREATE VIRTUAL TABLE v USING absent(a)")

static void assert_all_rejected(Server *server, const char *const *scripts, size_t script_count,
                                const char *code)
{
    for (size_t i = 0; i < script_count; i++) {
        scratch_set_case_label("%s", scripts[i]);
        assert_sql_rejected(server, scripts[i], code);
    }
}

static void test_schema_row_in_other_form_is_blocked(void **state)
{
    const char *const scripts[] = {
        VALID_ROW,
        "PRAGMA writable_schema=ON;" VALID_ROW,
        DUMP_SECTION("CREATE TABLE t(a);"),
        DUMP_SECTION(VALID_ROW) VALID_ROW,
        DUMP_SECTION(ROW_OF_V("CREATE TABLE v(a)")),
        DUMP_SECTION(ROW_OF_V("CREATE VIRTUAL TABLE item USING absent")),
        DUMP_SECTION(ROW_OF_V("CREATE VIRTUAL TABLE temp.v USING absent")),
        DUMP_SECTION(ROW_OF_V("CREATE VIRTUAL TABLE v USING absent(a); DROP TABLE item")),
        DUMP_SECTION(ROW_OF_V("CREATE VIRTUAL TABLE v USING absent(a")),
        dump_replace(DUMP_SECTION(VALID_ROW), ",0,", ",2,"),
        dump_replace(DUMP_SECTION(VALID_ROW), "'v','v'", "'v','item'"),
        dump_replace(DUMP_SECTION(VALID_ROW), "'table'", "'index'"),
        dump_replace(DUMP_SECTION(VALID_ROW), "');", "'),('table','w','w',2,'');"),
        dump_replace(DUMP_SECTION(VALID_ROW), "INSERT", "REPLACE"),
    };

    assert_all_rejected(case_start(state, CASE_ITEMS, ""), scripts, COUNT_OF(scripts),
                        "SQL_BLOCKED");
}

static void test_section_with_other_statement_is_blocked(void **state)
{
    static const char *const scripts[] = {
        DUMP_SECTION(VALID_ROW "UPDATE sqlite_schema SET sql = '';"),
        DUMP_SECTION(VALID_ROW "DELETE FROM sqlite_master;"),
        DUMP_SECTION(VALID_ROW "DROP VIEW v;"),
        DUMP_SECTION(VALID_ROW "ALTER TABLE item RENAME TO v_data;"),
        DUMP_SECTION(VALID_ROW "PRAGMA schema_version=1;"),
    };

    assert_all_rejected(case_start(state, CASE_ITEMS, ""), scripts, COUNT_OF(scripts),
                        "SQL_BLOCKED");
}

static void test_section_with_syntax_error_is_parse_error(void **state)
{
    assert_sql_rejected(case_start(state, CASE_ITEMS, ""),
                        DUMP_SECTION(VALID_ROW "CRATE TABLE t(a);"), "SQL_PARSE_ERROR");
}

static void test_schema_row_with_denied_module_is_blocked(void **state)
{
    static const char *const scripts[] = {
        DUMP_SECTION(ROW_OF_V("CREATE VIRTUAL TABLE v USING sqlite_dbpage")),
        DUMP_SECTION(ROW_OF_V("CREATE VIRTUAL TABLE v USING ''sqlite_stmt''")),
    };

    assert_all_rejected(case_start(state, CASE_ITEMS, ""), scripts, COUNT_OF(scripts),
                        "SQL_BLOCKED");
}

static void test_missing_module_with_path_argument_is_blocked(void **state)
{
    assert_sql_rejected(
        case_start(state, CASE_ITEMS, ""),
        DUMP_SECTION(ROW_OF_V("CREATE VIRTUAL TABLE v USING absent(file=''../x'')")),
        "SQL_BLOCKED");
}

static void test_shadow_table_write_outside_its_section_is_blocked(void **state)
{
    static const char *const scripts[] = {
        DUMP_SECTION(VALID_ROW "INSERT INTO doc_content VALUES(9,'x');"),
        DUMP_SECTION(VALID_ROW "CREATE TABLE v_data(a);") "INSERT INTO v_data VALUES(1);",
        "INSERT INTO doc VALUES('x');\nINSERT INTO doc_content VALUES(9,'x');\n",
    };

    assert_all_rejected(case_start(state, FTS5_TABLE, ""), scripts, COUNT_OF(scripts),
                        "SQL_BLOCKED");
}

static void test_trigger_that_involves_loaded_shadow_table_is_blocked(void **state)
{
    static const char *const scripts[] = {
        DUMP_SECTION(VALID_ROW "CREATE TABLE v_data(a);"
                               "CREATE TRIGGER t INSERT ON item BEGIN DELETE FROM v_data; END;"),
        DUMP_SECTION(VALID_ROW "CREATE TABLE v_data(a);"
                               "CREATE TRIGGER t INSERT ON v_data BEGIN SELECT 1; END;"),
    };

    assert_all_rejected(case_start(state, CASE_ITEMS, ""), scripts, COUNT_OF(scripts),
                        "SQL_BLOCKED");
}

static void test_existing_table_as_shadow_table_is_blocked(void **state)
{
    static const char *const scripts[] = {
        DUMP_SECTION(VALID_ROW),
        DUMP_SECTION(VALID_ROW "CREATE TABLE IF NOT EXISTS v_data(a);"),
        "CREATE TEMP TABLE v_data(a);" DUMP_SECTION(VALID_ROW),
        "DROP TABLE v_data; CREATE TABLE v_data(a); DROP TABLE v_data;"
        "ALTER TABLE item RENAME TO v_data;" DUMP_SECTION(VALID_ROW),
    };

    assert_all_rejected(case_start(state, CASE_ITEMS "CREATE TABLE v_data(a)", ""), scripts,
                        COUNT_OF(scripts), "SQL_BLOCKED");
}

static void test_schema_row_with_unavailable_name_is_rejected(void **state)
{
    static const char *const scripts[] = {
        DUMP_SECTION(DUMP_SCHEMA_ROW("ITEM", "CREATE VIRTUAL TABLE ITEM USING absent")),
        DUMP_SECTION(DUMP_SCHEMA_ROW("sqlite_x", "CREATE VIRTUAL TABLE sqlite_x USING absent")),
        DUMP_SECTION(VALID_ROW VALID_ROW),
        DUMP_SECTION(VALID_ROW "CREATE TABLE v(a);"),
    };

    assert_all_rejected(case_start(state, CASE_ITEMS, ""), scripts, COUNT_OF(scripts),
                        "QUERY_ERROR");
}

static void test_dump_that_would_be_malformed_is_rejected(void **state)
{
    const char *fts5 = dump_create(FTS5_TABLE);
    const char *fts4 = dump_create("CREATE VIRTUAL TABLE doc USING fts4(body)");
    const char *rtree = dump_create("CREATE VIRTUAL TABLE box USING rtree(id, low, high);"
                                    "INSERT INTO box VALUES (1, 0, 5)");
    const char *const scripts[] = {
        DUMP_SECTION(ROW_OF_V("CREATE VIRTUAL TABLE v USING fts5(a)")),
        DUMP_SECTION(VALID_ROW "CREATE TRIGGER t INSTEAD OF INSERT ON v BEGIN SELECT 1; END;"),
        dump_replace(fts5, "'red fox'", "'other text'"),
        dump_replace(fts5, "fts5(body)", "fts5(body, title)"),
        dump_replace(fts4, "'doc_docsize'", "other"),
        dump_replace(fts4, "'doc_content'", "other"),
        dump_replace(rtree, "\"box_rowid\" VALUES(1,", "\"box_rowid\" VALUES(2,"),
    };

    assert_all_rejected(case_start(state, CASE_ITEMS, ""), scripts, COUNT_OF(scripts),
                        "QUERY_ERROR");
}

static void test_rejected_dump_leaves_connection_defensive(void **state)
{
    Server *server = case_start(state, CASE_ITEMS, "");

    assert_sql_rejected(server, DUMP_SECTION(ROW_OF_V("CREATE VIRTUAL TABLE v USING fts5(a)")),
                        "QUERY_ERROR");
    assert_sql_rejected(server, "CREATE TABLE sqlite_x(a)", "QUERY_ERROR");
}

static void test_rejected_dump_creates_no_file(void **)
{
    const char *dump = dump_replace(dump_create(FTS5_TABLE), "'red fox'", "'other text'");

    assert_error(
        case_call(server_start("."), "execute", dump, ",`database`:`new.db`,`create`:true"),
        "QUERY_ERROR");
    assert_string_equal(scratch_list_directory("."), "source.db");
}

static void test_dump_ending_in_rollback_is_reported_as_incomplete(void **state)
{
    const char *dump =
        dump_replace(dump_create(FTS5_TABLE), "COMMIT;", "ROLLBACK; -- due to errors");

    assert_json_contains(
        assert_sql_rejected(case_start(state, CASE_ITEMS, ""), dump, "SQL_BLOCKED"),
        "error.message", "incomplete");
}

#define CITIES                                        \
    "CREATE TABLE city(code TEXT PRIMARY KEY, name);" \
    "INSERT INTO city VALUES ('a', 'Rome'), ('b', 'London'), ('c', 'Oslo');"
#define DELETE_FIRST_CITY "DELETE FROM city WHERE code = 'a';"
#define CITY_INDEX "CREATE VIRTUAL TABLE doc USING fts5(name, content=city);"
#define REBUILD "INSERT INTO doc(doc) VALUES ('rebuild');"
#define FIND_LONDON "SELECT name FROM doc('London')"

static void test_dump_that_renumbers_indexed_rows_is_blocked(void **state)
{
    static const char *const sources[] = {
        CITIES DELETE_FIRST_CITY CITY_INDEX REBUILD,
        CITIES DELETE_FIRST_CITY CITY_INDEX "INSERT INTO doc(rowid, name) VALUES (2, 'London');",
        CITIES DELETE_FIRST_CITY
        "CREATE VIEW v AS SELECT rowid AS id, name FROM city;"
        "CREATE VIRTUAL TABLE doc USING fts5(name, content=v, content_rowid=id);" REBUILD,
        CITIES DELETE_FIRST_CITY "CREATE VIRTUAL TABLE doc USING fts5(name, content='');"
                                 "CREATE TRIGGER g AFTER INSERT ON city BEGIN "
                                 "INSERT INTO doc(rowid, name) VALUES (new.rowid, new.name); END;"
                                 "INSERT INTO city VALUES ('d', 'Bern');",
    };
    Server *server = case_start(state, CASE_ITEMS, "");

    for (size_t i = 0; i < COUNT_OF(sources); i++) {
        scratch_set_case_label("%s", sources[i]);
        assert_json_contains(assert_sql_rejected(server, dump_create(sources[i]), "SQL_BLOCKED"),
                             "error.hint", "--preserve-rowids");
    }
}

static void test_dump_without_rowid_gaps_loads_index(void **state)
{
    assert_ok(case_execute_confirmed(case_start(state, CASE_ITEMS, ""),
                                     dump_create(CITIES CITY_INDEX REBUILD)));
    assert_rows("a.db", FIND_LONDON, "London");
}

static void test_dump_that_renumbers_rows_and_rebuilds_loads_index(void **state)
{
    const char *dump = dump_create(CITIES DELETE_FIRST_CITY CITY_INDEX REBUILD);

    assert_ok(case_execute_confirmed(case_start(state, CASE_ITEMS, ""),
                                     scratch_format("%s" REBUILD, dump)));
    assert_rows("a.db", FIND_LONDON, "London");
}

static void test_disabled_keyword_in_schema_row_is_blocked(void **)
{
    fixture_exec("a.db", CASE_ITEMS);
    Server *server = start_server_with_policy("", "`disabledKeywords`:[`CREATE VIRTUAL`]");

    assert_error(call_sql_tool(server, "execute", "shop", DUMP_SECTION(VALID_ROW)), "SQL_BLOCKED");
    assert_json(call_sql_tool(server, "dry_run", "shop", DUMP_SECTION(VALID_ROW)), "blocked",
                "true");
}

static void test_dump_into_database_with_hidden_columns_is_rejected(void **)
{
    fixture_exec("a.db", CASE_ITEMS);
    Server *server = start_server_with_policy("", "`hide`:[`item.name`]");

    assert_error(call_sql_tool(server, "execute", "shop", DUMP_SECTION(VALID_ROW)), "READ_ONLY");
    assert_error(call_sql_tool(server, "preview", "shop", DUMP_SECTION(VALID_ROW)), "SQL_BLOCKED");
    assert_error(call_sql_tool(server, "query", "shop", DUMP_SECTION(VALID_ROW)), "SQL_BLOCKED");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(test_schema_row_in_other_form_is_blocked),
        SCRATCH_TEST(test_section_with_other_statement_is_blocked),
        SCRATCH_TEST(test_section_with_syntax_error_is_parse_error),
        SCRATCH_TEST(test_schema_row_with_denied_module_is_blocked),
        SCRATCH_TEST(test_missing_module_with_path_argument_is_blocked),
        SCRATCH_TEST(test_shadow_table_write_outside_its_section_is_blocked),
        SCRATCH_TEST(test_trigger_that_involves_loaded_shadow_table_is_blocked),
        SCRATCH_TEST(test_existing_table_as_shadow_table_is_blocked),
        SCRATCH_TEST(test_schema_row_with_unavailable_name_is_rejected),
        SCRATCH_TEST(test_dump_that_would_be_malformed_is_rejected),
        SCRATCH_TEST(test_rejected_dump_leaves_connection_defensive),
        SCRATCH_TEST(test_rejected_dump_creates_no_file),
        SCRATCH_TEST(test_dump_ending_in_rollback_is_reported_as_incomplete),
        SCRATCH_TEST(test_dump_that_renumbers_indexed_rows_is_blocked),
        SCRATCH_TEST(test_dump_without_rowid_gaps_loads_index),
        SCRATCH_TEST(test_dump_that_renumbers_rows_and_rebuilds_loads_index),
        SCRATCH_TEST(test_disabled_keyword_in_schema_row_is_blocked),
        SCRATCH_TEST(test_dump_into_database_with_hidden_columns_is_rejected),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
