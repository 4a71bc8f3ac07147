/* Tests list_tables, describe_table and schema_snapshot through the binary, and row count
 * estimation directly. */
#include "support/support.h"

#include "db/row_count.h"

#include <string.h>

static const char SHOP_SQL[] =
    "CREATE TABLE shelf(room TEXT, n INT, label TEXT NOT NULL UNIQUE DEFAULT 'none',"
    "  PRIMARY KEY(n, room)) WITHOUT ROWID;"
    "CREATE TABLE maker(id INTEGER PRIMARY KEY);"
    "CREATE TABLE jar(id INTEGER PRIMARY KEY, maker INT REFERENCES maker ON DELETE CASCADE,"
    "  room TEXT, n INT, \"group\" TEXT DEFAULT 'check(no)', -- check(nor this)\n"
    "  grams REAL CHECK (grams >\n (0)), FOREIGN KEY(n, room) REFERENCES shelf, UNIQUE(room, n));"
    "CREATE UNIQUE INDEX jar_group ON jar(lower(\"group\"), n) WHERE n > 0;"
    "CREATE TRIGGER weigh AFTER UPDATE OF grams ON jar BEGIN SELECT 1; END;"
    "CREATE VIEW heavy AS SELECT id FROM jar WHERE grams > 9 -- big\n;"
    "INSERT INTO jar(id) VALUES (1), (2);";

static Server *start_with_sql(const char *flags, const char *sql)
{
    fixture_exec("t.db", sql);
    return server_start(scratch_format("%s t.db", flags));
}

static const cJSON *describe_table(Server *server, const char *table)
{
    return server_call(server, "describe_table", "{`table`:%s}", json_quote_string(table));
}

static void test_describe_table_reports_keys_indexes_and_triggers(void **)
{
    Server *server = start_with_sql("", SHOP_SQL);
    const cJSON *description = describe_table(server, "JAR");
    assert_json(description, "name", "`jar`");
    assert_json(description, "rowCount", "2");
    assert_json(description, "columns.0", "{`name`:`id`,`type`:`INTEGER`,`primaryKey`:1}");
    assert_json(description, "foreignKeys",
                "[{`columns`:[`maker`],`table`:`maker`,`references`:[`id`],`onDelete`:`CASCADE`},"
                "{`columns`:[`n`,`room`],`table`:`shelf`,`references`:[`n`,`room`]}]");
    assert_json(description, "indexes.name=jar_group.columns", "[null,`n`]");
    assert_json(description, "indexes.name=jar_group.unique", "true");
    assert_json(description, "triggers.0.name", "`weigh`");
    assert_string_equal(
        json_get_string_at(description, "sql"),
        fixture_query_rows("t.db", "SELECT sql FROM sqlite_schema WHERE name='jar'"));
}

static void test_describe_table_reports_not_null_and_default(void **)
{
    const cJSON *shelf = describe_table(start_with_sql("", SHOP_SQL), "shelf");
    assert_json(shelf, "columns.2",
                "{`name`:`label`,`type`:`TEXT`,`notNull`:true,`default`:`'none'`}");
}

static void test_describe_table_reports_child_tables(void **)
{
    assert_json(describe_table(start_with_sql("", SHOP_SQL), "shelf"), "referencedBy", "[`jar`]");
}

static void test_describe_table_reports_view_columns(void **)
{
    assert_json(describe_table(start_with_sql("", SHOP_SQL), "heavy"), "columns.0.name", "`id`");
}

static void test_schema_snapshot_summarizes_definitions(void **)
{
    Server *server = start_with_sql("", SHOP_SQL);
    const cJSON *result = server_call(server, "schema_snapshot", "{}");
    assert_json(result, "tables.name=jar",
                "{`name`:`jar`,`rowCount`:2,`columns`:[`id INTEGER PRIMARY KEY`,"
                "`maker INT REFERENCES maker(id) ON DELETE CASCADE`,`room TEXT`,`n INT`,"
                "`\\\"group\\\" TEXT DEFAULT 'check(no)'`,`grams REAL`],"
                "`constraints`:[`UNIQUE(room, n)`,`FOREIGN KEY(n, room) REFERENCES shelf(n, room)`,"
                "`CHECK(grams > (0))`],"
                "`indexes`:[`UNIQUE jar_group(lower(\\\"group\\\"), n) WHERE n > 0`],"
                "`triggers`:[`weigh AFTER UPDATE OF grams`]}");
    assert_json(result, "tables.name=shelf.constraints",
                "[`PRIMARY KEY(n, room)`,`WITHOUT ROWID`]");
    assert_json(result, "tables.name=shelf.columns.2",
                "`label TEXT NOT NULL UNIQUE DEFAULT 'none'`");
    assert_json(result, "tables.name=heavy.type", "`view`");
}

static void test_schema_snapshot_match_filters_tables(void **)
{
    Server *server = start_with_sql("", SHOP_SQL);
    assert_json(server_call(server, "schema_snapshot", "{`match`:`HE`}"), "tables.#", "2");
    assert_json(server_call(server, "schema_snapshot", "{`match`:`he*`}"), "tables.#", "1");
    assert_json(server_call(server, "schema_snapshot", "{`match`:`j_r`}"), "tables", "[]");
}

static void assert_schema_matches_fixture(const char *path)
{
    static const char sql[] = "SELECT type, name FROM sqlite_schema ORDER BY name";
    assert_rows(path, sql, fixture_query_rows("t.db", sql));
}

static void test_schema_snapshot_ddl_recreates_schema(void **)
{
    const cJSON *result =
        server_call(start_with_sql("", SHOP_SQL), "schema_snapshot", "{`ddl`:true}");
    const cJSON *table = nullptr;
    cJSON_ArrayForEach (table, json_get_at(result, "tables"))
        fixture_exec("copy.db", json_get_string_at(table, "sql"));
    assert_schema_matches_fixture("copy.db");
}

static void test_schema_resource_recreates_schema(void **)
{
    const cJSON *resource =
        server_request(start_with_sql("", SHOP_SQL), "resources/read", "{`uri`:`schema://t.db`}");
    fixture_exec("copy.db", json_get_string_at(resource, "result.contents.0.text"));
    assert_schema_matches_fixture("copy.db");
}

static void test_describe_table_flags_generated_columns(void **)
{
    Server *server =
        start_with_sql("", "CREATE TABLE tile(w INT, twice INT AS (w*2), sq INT AS (w*w) STORED)");
    assert_json(describe_table(server, "tile"), "columns",
                "[{`name`:`w`,`type`:`INT`},{`name`:`twice`,`type`:`INT`,`generated`:`virtual`},"
                "{`name`:`sq`,`type`:`INT`,`generated`:`stored`}]");
}

static void test_list_tables_omits_only_internal_tables(void **)
{
    Server *server =
        start_with_sql("", "CREATE VIRTUAL TABLE doc USING fts5(body); INSERT INTO doc VALUES (1);"
                           "CREATE TABLE doc_notes(x INTEGER PRIMARY KEY AUTOINCREMENT);"
                           "CREATE TABLE sqlitefans(x); ANALYZE");
    assert_json(server_call(server, "list_tables", "{}"), "tables",
                "[{`name`:`doc`,`type`:`virtual`,`module`:`fts5`,`rowCount`:1},"
                "{`name`:`doc_notes`,`type`:`table`,`rowCount`:0},"
                "{`name`:`sqlitefans`,`type`:`table`,`rowCount`:0}]");
}

static void test_describe_table_accepts_listed_special_names(void **)
{
    Server *server =
        start_with_sql("", "CREATE TABLE \"[mail]/in\"(x); CREATE TABLE \"it's \"\"so\"\"\"(x);"
                           "CREATE TABLE \"transaction\"(\"group\" INT); CREATE TABLE \"a.b \"(x);"
                           "CREATE TABLE \"%s\"(x); CREATE TABLE \"\"(x);"
                           "CREATE TABLE pragma_table_xinfo(x)");
    const cJSON *tables = json_get_at(server_call(server, "list_tables", "{}"), "tables");
    const cJSON *table = nullptr;
    assert_json(tables, "#", "7");
    cJSON_ArrayForEach (table, tables) {
        const cJSON *description = describe_table(server, json_get_string_at(table, "name"));
        assert_json(table, "rowCount", "0");
        assert_string_equal(json_get_string_at(description, "name"),
                            json_get_string_at(table, "name"));
        assert_json(description, "columns.#", "1");
    }
}

static void test_describe_table_does_not_execute_sql_in_name(void **)
{
    Server *server = start_with_sql("", SHOP_SQL);
    assert_error(describe_table(server, "jar); DELETE FROM jar; --"), "NOT_FOUND");
    assert_rows("t.db", "SELECT count(*) FROM jar", "2");
}

static void test_describe_table_unknown_name_suggests_closest(void **)
{
    assert_json_contains(describe_table(start_with_sql("", SHOP_SQL), "shelves"), "error.hint",
                         "'shelf'");
}

static Server *start_with_unreadable_objects(void)
{
    return start_with_sql(
        "", "CREATE TABLE deck(name TEXT COLLATE NOCASE, n INT);"
            "CREATE INDEX deck_name ON deck(name); INSERT INTO deck VALUES ('a',1);"
            "CREATE VIEW stale AS SELECT * FROM gone; PRAGMA writable_schema=ON;"
            "UPDATE sqlite_schema SET sql=replace(sql,'NOCASE','appcase');"
            "INSERT INTO sqlite_schema VALUES"
            " ('table','emb','emb',0,'CREATE VIRTUAL TABLE emb USING vec0(v float[2])')");
}

static void test_table_list_with_unreadable_table_includes_others(void **)
{
    Server *server = start_with_unreadable_objects();
    static const char *const tools[] = {"list_tables", "schema_snapshot"};
    for (size_t i = 0; i < COUNT_OF(tools); i++) {
        const cJSON *result = server_call(server, tools[i], "{}");
        assert_json(result, "tables.#", "3");
        assert_json(result, "tables.name=deck.rowCount", "1");
        assert_json(result, "tables.name=emb.rowCount", "null");
        assert_json_contains(result, "tables.name=emb.note", "vec0");
    }
}

static void test_describe_table_unreadable_object_returns_partial_result(void **)
{
    Server *server = start_with_unreadable_objects();
    assert_json_contains(describe_table(server, "emb"), "note", "vec0");
    assert_json_contains(describe_table(server, "emb"), "sql", "float[2]");
    assert_json_contains(describe_table(server, "stale"), "note", "gone");
    assert_json(describe_table(server, "deck"), "indexes.0.columns", "[`name`]");
}

/* Requests every page by nextOffset, and asserts that the entries under `array_key` are named x000,
 * x001, and so on. */
static void assert_pages(Server *server, const char *tool, const char *arguments,
                         const char *array_key, int expected_count)
{
    int entry_count = 0;
    for (bool has_more = true; has_more;) {
        const cJSON *result = server_call(server, tool, "{%s`offset`:%d}", arguments, entry_count);
        const cJSON *entries = json_get_at(result, array_key);
        const cJSON *entry = nullptr;
        assert_in_range(strlen(json_to_string(result)), 1, 1500);
        assert_in_range(cJSON_GetArraySize(entries), 1, expected_count - 1);
        cJSON_ArrayForEach (entry, entries)
            assert_string_equal(json_get_string_at(entry, "name"),
                                scratch_format("x%03d", entry_count++));
        has_more = json_get_at(result, "truncated") != nullptr;
        assert_json(result, "nextOffset", has_more ? scratch_format("%d", entry_count) : "absent");
    }
    assert_int_equal(entry_count, expected_count);
}

static void test_schema_tools_paginate_within_byte_limit(void **)
{
    const char *columns = scratch_format("x000 DEFAULT '%s'", scratch_repeat("d", 3000));
    const char *tables = "";
    for (int i = 1; i < 150; i++) {
        columns = scratch_format("%s, x%03d TEXT UNIQUE", columns, i);
        tables = scratch_format("%sCREATE TABLE x%03d(a REFERENCES x000, b);", tables, i);
    }
    Server *server =
        start_with_sql("--max-bytes 1500",
                       scratch_format("BEGIN; CREATE TABLE x000(%s); %s COMMIT", columns, tables));
    assert_pages(server, "list_tables", "", "tables", 150);
    assert_pages(server, "schema_snapshot", "", "tables", 150);
    assert_pages(server, "schema_snapshot", "`ddl`:true,", "tables", 150);
    assert_pages(server, "describe_table", "`table`:`x000`,", "columns", 150);
}

static RowCount count_rows_with_budget(sqlite3 *db, const char *table, double budget_seconds)
{
    Schema schema;
    RowCounter counter;
    RowCount count;
    Error err;
    assert_true(schema_load(&schema, scratch_get_arena(), db, &err));
    assert_true(row_counter_init(&counter, db, &schema, budget_seconds, &err));
    assert_true(count_rows(&count, &counter, schema_find(&schema, OBJECT_TABLE, table), &err));
    return count;
}

static const char *const LARGE_TABLES[] = {"sparse", "keyed", "words"};

/* Each of LARGE_TABLES has 20,000 rows. */
static sqlite3 *open_large_database(void)
{
    fixture_exec("t.db",
                 "PRAGMA page_size=1024; CREATE TABLE sparse(id INTEGER PRIMARY KEY, v);"
                 "WITH RECURSIVE c(i) AS (SELECT 1 UNION ALL SELECT i+1 FROM c WHERE i<20000)"
                 " INSERT INTO sparse SELECT i*i*i, printf('%x', i*2654435761%4294967296) FROM c;"
                 "CREATE TABLE keyed(v PRIMARY KEY) WITHOUT ROWID;"
                 "INSERT INTO keyed SELECT v FROM sparse;"
                 "CREATE VIRTUAL TABLE words USING fts5(v); INSERT INTO words SELECT v FROM sparse;"
                 "CREATE TABLE small AS SELECT 1; PRAGMA journal_mode=WAL");
    return fixture_open("t.db");
}

static void test_row_count_without_time_budget_is_close_estimate(void **)
{
    sqlite3 *db = open_large_database();
    for (size_t i = 0; i < COUNT_OF(LARGE_TABLES); i++) {
        RowCount estimate = count_rows_with_budget(db, LARGE_TABLES[i], 0);
        assert_true(estimate.is_estimate);
        assert_in_range(estimate.count, 16000, 24000);
    }
}

static void test_row_count_within_time_budget_is_exact(void **)
{
    sqlite3 *db = open_large_database();
    for (size_t i = 0; i < COUNT_OF(LARGE_TABLES); i++) {
        RowCount exact = count_rows_with_budget(db, LARGE_TABLES[i], 1000);
        assert_false(exact.is_estimate);
        assert_int_equal(exact.count, 20000);
    }
}

static void test_row_count_of_small_table_is_always_exact(void **)
{
    assert_false(count_rows_with_budget(open_large_database(), "small", 0).is_estimate);
}

static void test_row_count_estimate_includes_wal_frames(void **)
{
    sqlite3 *db = open_large_database();

    /* Without a checkpoint, the main file still contains the deleted rows. */
    assert_int_equal(sqlite3_exec(db, "PRAGMA wal_autocheckpoint=0; DELETE FROM sparse", nullptr,
                                  nullptr, nullptr),
                     SQLITE_OK);
    assert_int_equal(count_rows_with_budget(db, "sparse", 0).count, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(test_describe_table_reports_keys_indexes_and_triggers),
        SCRATCH_TEST(test_describe_table_reports_not_null_and_default),
        SCRATCH_TEST(test_describe_table_reports_child_tables),
        SCRATCH_TEST(test_describe_table_reports_view_columns),
        SCRATCH_TEST(test_schema_snapshot_summarizes_definitions),
        SCRATCH_TEST(test_schema_snapshot_match_filters_tables),
        SCRATCH_TEST(test_schema_snapshot_ddl_recreates_schema),
        SCRATCH_TEST(test_schema_resource_recreates_schema),
        SCRATCH_TEST(test_describe_table_flags_generated_columns),
        SCRATCH_TEST(test_list_tables_omits_only_internal_tables),
        SCRATCH_TEST(test_describe_table_accepts_listed_special_names),
        SCRATCH_TEST(test_describe_table_does_not_execute_sql_in_name),
        SCRATCH_TEST(test_describe_table_unknown_name_suggests_closest),
        SCRATCH_TEST(test_table_list_with_unreadable_table_includes_others),
        SCRATCH_TEST(test_describe_table_unreadable_object_returns_partial_result),
        SCRATCH_TEST(test_schema_tools_paginate_within_byte_limit),
        SCRATCH_TEST(test_row_count_without_time_budget_is_close_estimate),
        SCRATCH_TEST(test_row_count_within_time_budget_is_exact),
        SCRATCH_TEST(test_row_count_of_small_table_is_always_exact),
        SCRATCH_TEST(test_row_count_estimate_includes_wal_frames),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
