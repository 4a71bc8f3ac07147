/* Loading the output of the sqlite3 shell's .dump and of Python's iterdump(). */
#include "support/dump_case.h"
#include "support/shell.h"

#define FULL_TEXT_TABLE(module_call)                  \
    "CREATE VIRTUAL TABLE doc USING " module_call ";" \
    "INSERT INTO doc(rowid, body) VALUES (3, 'red fox'), (7, 'grey wolf');"
#define CONTENT_TABLE                                                \
    "CREATE TABLE post(id INTEGER PRIMARY KEY AUTOINCREMENT, body);" \
    "INSERT INTO post VALUES (3, 'red fox'), (7, 'grey wolf');"
#define SEARCH "SELECT rowid FROM doc WHERE doc MATCH 'wolf'"
#define SCHEMA_ROWS "SELECT type, name, tbl_name, sql FROM sqlite_schema ORDER BY name"

static Server *start_with_empty_database(void **state)
{
    return case_start(state, "", "");
}

static void test_dump_full_text_table_is_searchable(void **state)
{
    static const char *const sources[] = {
        FULL_TEXT_TABLE("fts3(body)"),
        FULL_TEXT_TABLE("fts4(body)"),
        FULL_TEXT_TABLE("fts4(body, matchinfo=fts3)"),
        FULL_TEXT_TABLE("fts4(body, content='')"),
        CONTENT_TABLE FULL_TEXT_TABLE("fts4(body, content=post)"),
        FULL_TEXT_TABLE("fts5(body)") "CREATE VIRTUAL TABLE term USING fts5vocab(doc, row);",
        /* VACUUM puts the shadow tables before their virtual tables in sqlite_schema. */
        FULL_TEXT_TABLE("fts5(body)") "CREATE VIRTUAL TABLE other USING fts5(a);"
                                      "VACUUM;",
        FULL_TEXT_TABLE("fts5(body, content='')"),
        FULL_TEXT_TABLE("fts5(body, content='', columnsize=0, detail=none)"),
        FULL_TEXT_TABLE("fts5(body, content='', contentless_delete=1)"),
        CONTENT_TABLE FULL_TEXT_TABLE("fts5(body, content=post, content_rowid=id)"),
    };
    Server *server = start_with_empty_database(state);

    for (size_t i = 0; i < COUNT_OF(sources); i++) {
        scratch_set_case_label("%s", sources[i]);
        const cJSON *result = server_call_sql(server, "execute", dump_create(sources[i]));

        assert_ok(result);
        assert_json(server_call_sql(server, "query", SEARCH), "rows", "[[7]]");
        assert_rows("a.db", SCHEMA_ROWS, fixture_query_rows("source.db", SCHEMA_ROWS));
        assert_rows("a.db", "PRAGMA integrity_check",
                    fixture_query_rows("source.db", "PRAGMA integrity_check"));
        assert_ok(case_restore(server, result));
    }
}

static void test_dump_rtree_previews_executes_and_restores(void **state)
{
    assert_write_round_trip(case_start(state, CASE_ITEMS, ""),
                            dump_create("CREATE VIRTUAL TABLE box USING rtree(id, low, high);"
                                        "INSERT INTO box VALUES (1, 0, 5), (2, 10, 15);"),
                            "box +2 -0 ~0");
    assert_rows("a.db", "SELECT id FROM box WHERE low > 6", "2");
}

static void test_dump_impact_lists_virtual_table_without_shadow_tables(void **state)
{
    assert_json(server_call_sql(start_with_empty_database(state), "preview",
                                dump_create(FULL_TEXT_TABLE("fts5(body)"))),
                "impact.schema",
                "[{`op`:`added`,`type`:`table`,`name`:`doc`,"
                "`after`:`CREATE VIRTUAL TABLE doc USING fts5(body)`}]");
}

static void test_dump_undo_removes_virtual_table(void **state)
{
    Server *server = case_start(state, CASE_ITEMS, "");
    const char *before = case_dump();
    const cJSON *result =
        server_call_sql(server, "execute", dump_create(FULL_TEXT_TABLE("fts5(body)")));

    assert_ok(case_undo(server, result, ""));
    assert_dump(before);
}

static void test_dump_on_branch_is_searchable(void **state)
{
    Server *server = case_start(state, CASE_ITEMS, "");

    case_fork(server, "b", "main");
    case_execute_on(server, "b", dump_create(FULL_TEXT_TABLE("fts5(body)")));
    assert_json(case_call(server, "query", SEARCH, ",`branch`:`b`"), "rows", "[[7]]");
}

static void test_dump_trigger_and_view_use_virtual_table(void **state)
{
    Server *server = start_with_empty_database(state);

    assert_ok(server_call_sql(
        server, "execute",
        dump_create(CONTENT_TABLE FULL_TEXT_TABLE(
            "fts5(body)") "CREATE VIEW hit AS " SEARCH ";"
                          "CREATE TRIGGER copy AFTER INSERT ON post BEGIN "
                          "INSERT INTO doc(rowid, body) VALUES (new.id, new.body); END")));
    assert_ok(server_call_sql(server, "execute", "INSERT INTO post(body) VALUES ('wolf')"));
    assert_rows("a.db", "SELECT * FROM hit", "7\n8");
}

static void test_dump_quoted_names_load(void **state)
{
    assert_ok(server_call_sql(start_with_empty_database(state), "execute",
                              dump_create("CREATE VIRTUAL TABLE \"it's \"\"%s\"\";\" USING fts5(a);"
                                          "CREATE VIRTUAL TABLE [12] USING /* v4 */ 'FTS4'(a);")));
    assert_rows("a.db", SCHEMA_ROWS, fixture_query_rows("source.db", SCHEMA_ROWS));
}

static void test_dump_statement_after_section_writes_virtual_table(void **state)
{
    assert_ok(server_call_sql(start_with_empty_database(state), "execute",
                              scratch_format("%sINSERT INTO \"doc\" VALUES('wolf');",
                                             dump_create(FULL_TEXT_TABLE("fts5(body)")))));
    assert_rows("a.db", SEARCH, "7\n8");
}

static void test_dump_replaces_virtual_table_dropped_by_same_script(void **state)
{
    Server *server = case_start(state, "CREATE VIRTUAL TABLE doc USING fts5(body)", "");

    assert_ok(case_execute_confirmed(
        server, scratch_format("DROP TABLE doc;%s", dump_create(FULL_TEXT_TABLE("fts5(body)")))));
    assert_rows("a.db", SEARCH, "7");
}

static void test_dump_virtual_table_is_visible_to_open_connection(void **state)
{
    Server *server = case_start(state, FULL_TEXT_TABLE("fts5(body)"), "");
    struct sqlite3 *application = fixture_open("a.db");

    case_exec(application, SEARCH);
    assert_ok(server_call_sql(
        server, "execute",
        DUMP_SECTION(DUMP_SCHEMA_ROW("v", "CREATE VIRTUAL TABLE v USING fts5vocab(doc, row)"))));
    case_exec(application, "SELECT * FROM v");
}

static void test_dump_missing_module_loads_with_warning(void **state)
{
    const cJSON *result = server_call_sql(
        start_with_empty_database(state), "execute",
        DUMP_HEADER "CREATE TABLE v_chunks(a);\nINSERT INTO v_chunks VALUES(1);\n" DUMP_SECTION(
            DUMP_SCHEMA_ROW("v", "CREATE VIRTUAL TABLE v using absent(a float[3])")) "COMMIT;\n");

    assert_json_contains(result, "warnings", "no such module: absent");
    assert_rows("a.db", "SELECT name, a FROM sqlite_schema, v_chunks WHERE rootpage = 0", "v|1");
}

static void test_dump_missing_fts5_tokenizer_loads_with_warning(void **state)
{
    const char *dump = dump_create(FULL_TEXT_TABLE("fts5(body, tokenize=ascii)"));

    assert_json_contains(server_call_sql(start_with_empty_database(state), "execute",
                                         dump_replace(dump, "ascii", "absent")),
                         "warnings", "no such tokenizer: absent");
    assert_rows("a.db", "SELECT count(*) FROM doc_content", "2");
}

static void test_dump_of_index_without_content_table_loads(void **state)
{
    assert_ok(server_call_sql(start_with_empty_database(state), "execute",
                              dump_create(FULL_TEXT_TABLE("fts4(body, content=post)"))));
    assert_rows("a.db", SEARCH, "7");
}

static void test_dump_system_tables_are_created(void **state)
{
    assert_ok(server_call_sql(start_with_empty_database(state), "execute",
                              DUMP_HEADER
                              "CREATE TABLE t(a);\nANALYZE sqlite_schema;\n"
                              "INSERT INTO sqlite_stat1 VALUES('t',NULL,'5');\n"
                              "ANALYZE sqlite_schema;\n"
                              "INSERT INTO sqlite_stat4 VALUES('t','i','1','0','0',X'01');\n"
                              "DELETE FROM sqlite_sequence;\nCOMMIT;\n"));
    assert_rows("a.db",
                "SELECT stat, idx4, (SELECT count(*) FROM sqlite_sequence) "
                "FROM sqlite_stat1, (SELECT idx AS idx4 FROM sqlite_stat4)",
                "5|i|0");
}

static void test_dump_sequence_table_after_virtual_table_is_created(void **state)
{
    assert_ok(server_call_sql(
        start_with_empty_database(state), "execute",
        DUMP_SECTION(DUMP_SCHEMA_ROW(
            "v", "CREATE VIRTUAL TABLE v USING absent") "CREATE TABLE IF NOT EXISTS "
                                                        "sqlite_sequence(name,seq);\n")));
    assert_rows("a.db", "SELECT name FROM sqlite_schema", "v\nsqlite_sequence");
}

static void test_dump_special_values_are_preserved(void **state)
{
    assert_ok(server_call_sql(
        start_with_empty_database(state), "execute",
        DUMP_HEADER "CREATE TABLE t(Inf,b,c);\n"
                    "INSERT INTO t(rowid,Inf,b,c) VALUES(4,Inf,-Inf,unistr('Inf\\u000a'));\n"
                    "COMMIT;\n"));
    assert_rows("a.db", "SELECT rowid, Inf = 9e999, b = -9e999, hex(c) FROM t", "4|1|1|496E660A");
}

static void test_dump_from_stdin_with_bom_and_crlf_loads(void **)
{
    Buffer file = {};

    buffer_append_string(&file, "\xEF\xBB\xBF");
    for (const char *c = dump_create(FULL_TEXT_TABLE("fts5(body)")); *c; c++) {
        if (*c == '\n')
            buffer_append_byte(&file, '\r');
        buffer_append_byte(&file, *c);
    }
    scratch_write("dump.sql", file.data, file.length);
    buffer_free(&file);
    shell_run_ok("localdb execute new.db --create <dump.sql");
    assert_rows("new.db", SEARCH, "7");
}

static void test_data_only_dump_child_before_parent_loads(void **state)
{
    assert_impact(
        server_call_sql(case_start(state, CASE_PARENT_CHILD, ""), "execute",
                        "INSERT INTO jar VALUES(13,3);\nINSERT INTO shelf VALUES(3,'x');\n"),
        "jar +1 -0 ~0, shelf +1 -0 ~0");
}

static void test_data_only_dump_orphan_row_is_rejected(void **state)
{
    assert_sql_rejected(case_start(state, CASE_PARENT_CHILD, ""),
                        "INSERT INTO jar VALUES(13,4);\nINSERT INTO shelf VALUES(3,'x');\n",
                        "QUERY_ERROR");
}

static void test_data_only_dump_sequence_has_one_row_per_table(void **state)
{
    Server *server = case_start(state, "CREATE TABLE t(id INTEGER PRIMARY KEY AUTOINCREMENT)", "");

    assert_ok(
        server_call_sql(server, "execute",
                        "INSERT INTO t VALUES(1);\nINSERT INTO sqlite_sequence VALUES('t',9);\n"));
    assert_rows("a.db", "SELECT * FROM sqlite_sequence", "t|9");
}

static void test_iterdump_child_before_parent_loads(void **state)
{
    assert_impact(server_call_sql(start_with_empty_database(state), "execute",
                                  "BEGIN TRANSACTION;\nCREATE TABLE child(p REFERENCES parent);\n"
                                  "INSERT INTO \"child\" VALUES(1);\n"
                                  "CREATE TABLE parent(id INTEGER PRIMARY KEY);\n"
                                  "INSERT INTO \"parent\" VALUES(1);\nCOMMIT;"),
                  "child +1 -0 ~0, parent +1 -0 ~0");
}

static void test_iterdump_virtual_table_rows_are_not_duplicated(void **state)
{
    const char *dump = dump_create(FULL_TEXT_TABLE("fts4(body)"));

    dump = dump_replace(dump, "INTO sqlite_schema", "INTO sqlite_master");
    dump = dump_replace(dump, "fts4(body)');\n",
                        "fts4(body)');\nINSERT INTO \"doc\" VALUES('red fox');\n"
                        "INSERT INTO \"doc\" VALUES('grey wolf');\n");
    assert_impact(server_call_sql(start_with_empty_database(state), "execute", dump),
                  "doc +2 -0 ~0");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_BOTH_JOURNAL_MODES(test_dump_full_text_table_is_searchable),
        IN_EVERY_MODE(test_dump_rtree_previews_executes_and_restores),
        SCRATCH_TEST(test_dump_impact_lists_virtual_table_without_shadow_tables),
        SCRATCH_TEST(test_dump_undo_removes_virtual_table),
        SCRATCH_TEST(test_dump_on_branch_is_searchable),
        SCRATCH_TEST(test_dump_trigger_and_view_use_virtual_table),
        SCRATCH_TEST(test_dump_quoted_names_load),
        SCRATCH_TEST(test_dump_statement_after_section_writes_virtual_table),
        SCRATCH_TEST(test_dump_replaces_virtual_table_dropped_by_same_script),
        SCRATCH_TEST(test_dump_virtual_table_is_visible_to_open_connection),
        SCRATCH_TEST(test_dump_missing_module_loads_with_warning),
        SCRATCH_TEST(test_dump_missing_fts5_tokenizer_loads_with_warning),
        SCRATCH_TEST(test_dump_of_index_without_content_table_loads),
        SCRATCH_TEST(test_dump_system_tables_are_created),
        SCRATCH_TEST(test_dump_sequence_table_after_virtual_table_is_created),
        SCRATCH_TEST(test_dump_special_values_are_preserved),
        SCRATCH_TEST(test_dump_from_stdin_with_bom_and_crlf_loads),
        SCRATCH_TEST(test_data_only_dump_child_before_parent_loads),
        SCRATCH_TEST(test_data_only_dump_orphan_row_is_rejected),
        SCRATCH_TEST(test_data_only_dump_sequence_has_one_row_per_table),
        SCRATCH_TEST(test_iterdump_child_before_parent_loads),
        SCRATCH_TEST(test_iterdump_virtual_table_rows_are_not_duplicated),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
