/* Shadow tables are identified from the schema text, and callers cannot write them. */
#include "db/schema.h"
#include "support/config_fixture.h"
#include "support/write_case.h"

#include <sqlite3.h>
#include <string.h>

static const char VEC0_SCHEMA[] =
    "CREATE TABLE emb_rowids(rowid INTEGER PRIMARY KEY, chunk_offset);"
    "CREATE TABLE emb_vector_chunks00(rowid PRIMARY KEY, vectors);"
    "CREATE INDEX by_offset ON emb_rowids(chunk_offset); INSERT INTO emb_rowids VALUES (1, 0);"
    "CREATE TABLE emb_archive(x); CREATE TABLE source(x);"
    "CREATE TRIGGER copy AFTER INSERT ON source BEGIN DELETE FROM emb_rowids; END;" //
    DECLARE_VIRTUAL("emb", "vec0(e float[2])");

/* Returns "table:owner" for each shadow table, sorted by name. */
static const char *list_shadow_tables(const char *sql)
{
    Schema schema;
    const char *list = "";

    fixture_exec("a.db", sql);
    assert_true(schema_load(&schema, scratch_get_arena(), fixture_open("a.db"), &(Error){}));
    for (size_t i = 0; i < schema.count; i++)
        if (schema.by_name[i]->owner)
            list = scratch_format("%s%s%s:%s", list, *list ? " " : "", schema.by_name[i]->name,
                                  schema.by_name[i]->owner->name);
    return list;
}

static Server *start_server(const char *sql)
{
    fixture_exec("a.db", sql);
    return server_start("--files . a.db");
}

static void test_owner_of_vec0_tables_is_set_without_module(void **)
{
    assert_string_equal(list_shadow_tables(VEC0_SCHEMA), "emb_rowids:emb emb_vector_chunks00:emb");
}

static void test_owner_of_geopoly_tables_is_set(void **)
{
    assert_string_equal(list_shadow_tables("CREATE TABLE g_node(x); CREATE TABLE g_notes(x);" //
                                           DECLARE_VIRTUAL("g", "geopoly(a)")),
                        "g_node:g");
}

static void test_owner_with_unknown_module_is_longest_prefix(void **)
{
    assert_string_equal(
        list_shadow_tables("CREATE TABLE a_x(x); CREATE TABLE A_B_x(x); CREATE TABLE ab_x(x);"
                           "CREATE TABLE a_source(x); CREATE VIEW a_view AS SELECT 1;" //
                           DECLARE_VIRTUAL("a", "other(content=a_source)")             //
                           DECLARE_VIRTUAL("a_b", "other")),
        "A_B_x:a_b a_x:a");
}

static void test_owner_with_stateless_module_is_unset(void **)
{
    assert_string_equal(list_shadow_tables("CREATE TABLE v_data(x);" //
                                           DECLARE_VIRTUAL("v", "VirtualSpatialIndex()")),
                        "");
}

/* The oracle is the set of tables that the module creates. */
static void test_owner_matches_tables_created_by_module(void **)
{
    static const char *const modules[] = {
        "fts5(a)",
        "/* v5 */ \"FTS5\" -- (\n (a)",
        "fts5(a, content='')",
        "fts5(a, cont=source, col=0)",
        "fts5(content, columnsize = '1')",
        "fts5(a, b UNINDEXED, content='', contentless_unindexed=1)",
        "fts4(a)",
        "fts4(a, content=source, matchinfo=fts3)",
        "fts3(a, content=source)",
        "rtree_i32(id, x, y)",
    };
    for (size_t i = 0; i < COUNT_OF(modules); i++) {
        const char *path = scratch_format("%zu.db", i);
        Schema schema;
        scratch_set_case_label("%s", modules[i]);
        fixture_exec(path, scratch_format("CREATE VIRTUAL TABLE t USING %s", modules[i]));
        size_t created_count = (size_t)fixture_query_integer(
            path, "SELECT count(*) FROM sqlite_schema WHERE sql IS NOT NULL");
        fixture_exec(path, "CREATE TABLE IF NOT EXISTS t_content(x); CREATE TABLE t_archive(x);"
                           "CREATE TABLE IF NOT EXISTS t_docsize(x)");
        assert_true(schema_load(&schema, scratch_get_arena(), fixture_open(path), &(Error){}));
        for (size_t j = 1; j < schema.count; j++)
            assert_ptr_equal(schema.objects[j].owner, j < created_count ? schema.objects : nullptr);
    }
}

static void test_list_tables_omits_shadow_tables(void **)
{
    const cJSON *result = server_call(start_server(VEC0_SCHEMA), "list_tables", "{}");
    assert_json(result, "tables.#", "3");
    assert_json(result, "tables.name=emb_archive.type", "`table`");
}

static void test_write_to_shadow_table_is_blocked(void **)
{
    static const char *const statements[] = {
        "UPDATE emb_rowids SET chunk_offset = 1 WHERE rowid = 1",
        "WITH c AS (SELECT 1) UPDATE OR IGNORE main.'EMB_ROWIDS' AS r SET chunk_offset = 1",
        "REPLACE INTO [emb_vector_chunks00] VALUES (1, x'00')",
        "DELETE FROM emb_rowids",
        "DROP TABLE emb_vector_chunks00",
        "ALTER TABLE emb_rowids ADD COLUMN x",
        "ALTER TABLE emb_rowids RENAME TO mine",
        "ALTER TABLE emb_vector_chunks00 DROP COLUMN vectors",
        "ALTER TABLE emb_archive RENAME TO emb_chunks",
        "CREATE TABLE emb_chunks(x)",
        "CREATE UNIQUE INDEX i ON emb_rowids(chunk_offset)",
        "DROP INDEX by_offset",
        "CREATE TRIGGER t AFTER INSERT ON emb_rowids BEGIN SELECT 1; END",
        "CREATE TEMP TRIGGER t AFTER INSERT ON emb_rowids BEGIN SELECT 1; END",
        "CREATE TRIGGER t DELETE ON source BEGIN UPDATE OR FAIL emb_rowids SET rowid = 2; END",
        "INSERT INTO source VALUES (1)",
        "CREATE VIRTUAL TABLE r USING rtree(id, x, y); DELETE FROM r_node",
        "CREATE VIRTUAL TABLE f USING fts5(a); DROP TABLE f_data",
        "CREATE VIRTUAL TABLE f USING fts5(a); ALTER TABLE f_data RENAME TO mine",
        "CREATE VIRTUAL TABLE f USING fts5(a);CREATE TRIGGER t INSERT ON f_idx BEGIN SELECT 1;END",
    };
    Server *server = start_server(VEC0_SCHEMA);
    for (size_t i = 0; i < COUNT_OF(statements); i++) {
        scratch_set_case_label("%s", statements[i]);
        const cJSON *result = case_execute_confirmed(server, statements[i]);
        assert_error(result, "SQL_BLOCKED");
        assert_json_contains(result, "error.message", "belongs to the virtual table");
    }
}

static void test_rename_of_virtual_table_over_ordinary_table_is_blocked(void **)
{
    Server *server = start_server("CREATE VIRTUAL TABLE f USING fts3(a); CREATE TABLE g_stat(x)");
    assert_error(case_execute_confirmed(server, "ALTER TABLE f RENAME TO g"), "SQL_BLOCKED");
}

static void test_import_into_shadow_table_is_blocked(void **)
{
    scratch_write("r.csv", "chunk_offset\n5\n", strlen("chunk_offset\n5\n"));
    assert_error(server_call(start_server(VEC0_SCHEMA), "import_file",
                             "{`path`:`r.csv`,`table`:`emb_rowids`}"),
                 "SQL_BLOCKED");
}

static void test_write_through_virtual_table_succeeds(void **)
{
    Server *server = start_server("CREATE VIRTUAL TABLE r USING rtree(id, x, y);"
                                  "CREATE VIRTUAL TABLE f USING fts5(a); CREATE TABLE t(id);"
                                  "CREATE TRIGGER i AFTER INSERT ON t BEGIN"
                                  "  INSERT INTO r VALUES (new.id, 0, 1); END");
    assert_ok(case_execute_confirmed(server, "INSERT INTO t VALUES (4); INSERT INTO f VALUES ('x');"
                                             "ALTER TABLE f RENAME TO g; CREATE TABLE f_data(x)"));
    assert_rows("a.db", "SELECT id, a FROM r, g", "4|x");
}

static void test_external_content_table_with_shadow_name_is_writable(void **)
{
    Server *server =
        start_server("CREATE VIRTUAL TABLE docs USING fts5(a, content='docs_content')");
    assert_ok(case_execute_confirmed(server, "CREATE TABLE docs_content(a)"));
    assert_ok(case_execute_confirmed(server, "INSERT INTO docs_content VALUES ('x')"));
    assert_rows("a.db", "SELECT a FROM docs_content", "x");
}

static void test_hide_covers_shadow_tables_after_comment_in_definition(void **)
{
    fixture_exec("a.db", "CREATE VIRTUAL TABLE docs USING /* v5 */ fts5(title, body)");
    assert_error(call_sql_tool(start_server_with_policy("", "`hide`:[`docs.body`]"), "query",
                               "shop", "SELECT * FROM docs_content"),
                 "SQL_BLOCKED");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(test_owner_of_vec0_tables_is_set_without_module),
        SCRATCH_TEST(test_owner_of_geopoly_tables_is_set),
        SCRATCH_TEST(test_owner_with_unknown_module_is_longest_prefix),
        SCRATCH_TEST(test_owner_with_stateless_module_is_unset),
        SCRATCH_TEST(test_owner_matches_tables_created_by_module),
        SCRATCH_TEST(test_list_tables_omits_shadow_tables),
        SCRATCH_TEST(test_write_to_shadow_table_is_blocked),
        SCRATCH_TEST(test_rename_of_virtual_table_over_ordinary_table_is_blocked),
        SCRATCH_TEST(test_import_into_shadow_table_is_blocked),
        SCRATCH_TEST(test_write_through_virtual_table_succeeds),
        SCRATCH_TEST(test_external_content_table_with_shadow_name_is_writable),
        SCRATCH_TEST(test_hide_covers_shadow_tables_after_comment_in_definition),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
