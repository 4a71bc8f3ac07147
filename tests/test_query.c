/* Tests the query tool through the binary: values, parameters, limits and read-only enforcement. */
#include "support/support.h"

#include <sqlite3.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define ITEMS_SQL                                           \
    "CREATE TABLE item(id INTEGER PRIMARY KEY, name TEXT);" \
    "INSERT INTO item VALUES (1,'bolt'),(2,'nut'),(3,'washer');"
#define NUMBERS_SQL                                                              \
    "CREATE TABLE n(i INT);"                                                     \
    "WITH RECURSIVE c(i) AS (SELECT 1 UNION ALL SELECT i+1 FROM c WHERE i<500) " \
    "INSERT INTO n SELECT i FROM c;"

static Server *start_with_sql(const char *flags, const char *sql)
{
    fixture_exec("t.db", sql);
    return server_start(scratch_format("%s t.db", flags));
}

static const cJSON *run_query(Server *server, const char *sql)
{
    return server_call_sql(server, "query", sql);
}

static const cJSON *run_query_with_params(Server *server, const char *sql, const char *params)
{
    return server_call(server, "query", "{`sql`:%s,`params`:%s}", json_quote_string(sql), params);
}

/* Pairs of SQL expressions and their JSON encoding. */
static const char *const VALUE_CASES[][2] = {
    {"9007199254740992, -9007199254740992", "9007199254740992,-9007199254740992"},
    {"9007199254740993", "{`int`:`9007199254740993`}"},
    {"-9223372036854775808, 9223372036854775807",
     "{`int`:`-9223372036854775808`},{`int`:`9223372036854775807`}"},
    {"9e999, -9e999, NULL", "{`real`:`Inf`},{`real`:`-Inf`},null"},
    {"8.3, 0.1+0.2, 1.0, 1", "8.3,0.30000000000000004,1.0,1"},
    {"x'00ff10', x'', '', x'7b7d'", "{`blob`:`00ff10`},{`blob`:``},``,{`blob`:`7b7d`}"},
    {"'fine', CAST(x'636166e9' AS TEXT)", "`fine`,{`textHex`:`636166e9`}"},
    {"'é猫🙂', char(10, 34)", "`é猫🙂`,`\\n\\\"`"},
};
static void test_query_encodes_values_exactly(void **)
{
    Server *server = start_with_sql("", ITEMS_SQL);
    for (size_t i = 0; i < COUNT_OF(VALUE_CASES); i++)
        assert_json(run_query(server, scratch_format("SELECT %s", VALUE_CASES[i][0])), "rows.0",
                    scratch_format("[%s]", VALUE_CASES[i][1]));
}

static void test_query_encoded_values_round_trip_as_params(void **)
{
    Server *server = start_with_sql("", ITEMS_SQL);
    for (size_t i = 0; i < COUNT_OF(VALUE_CASES); i++) {
        const char *row = scratch_format("[%s]", VALUE_CASES[i][1]);
        size_t count = (size_t)cJSON_GetArraySize(json_parse_or_fail(json_replace_backticks(row)));
        const char *sql = scratch_format("SELECT ?%s", scratch_repeat(",?", count - 1));
        assert_json(run_query_with_params(server, sql, row), "rows.0", row);
    }
}

static void test_query_text_with_nul_is_not_truncated(void **)
{
    Server *server = start_with_sql("", ITEMS_SQL);
    server_send(server,
                "{`jsonrpc`:`2.0`,`id`:`nul`,`method`:`tools/call`,`params`:{`name`:`query`,"
                "`arguments`:{`sql`:`SELECT CAST(x'610062' AS TEXT)`}}}");
    assert_non_null(strstr(server_receive_line(server), "a\\\\u0000b"));
}

static void test_query_utf16_database_returns_utf8(void **)
{
    Server *server =
        start_with_sql("", "PRAGMA encoding='UTF-16be'; CREATE TABLE w AS SELECT 'é猫🙂' v");
    assert_json(run_query_with_params(server, "SELECT v FROM w WHERE v=?", "[`é猫🙂`]"), "rows",
                "[[`é猫🙂`]]");
}

static void test_query_duplicate_column_names_are_preserved(void **)
{
    const cJSON *result =
        run_query(start_with_sql("", ITEMS_SQL),
                  "SELECT a.id, b.id FROM item a, item b WHERE a.id=1 AND b.id=3");
    assert_json(result, "columns", "[`id`,`id`]");
    assert_json(result, "rows", "[[1,3]]");
}

static void test_query_binds_positional_numbered_and_named_params(void **)
{
    Server *server = start_with_sql("", ITEMS_SQL);
    assert_json(run_query_with_params(server, "SELECT ?2, ?1, ?2", "[1,2]"), "rows", "[[2,1,2]]");
    assert_json(run_query_with_params(server, "SELECT $2, $1", "[1,2]"), "rows", "[[2,1]]");
    assert_json(run_query_with_params(server, "SELECT ?, ?2", "[1,2]"), "rows", "[[1,2]]");
    assert_json(run_query_with_params(server, "SELECT :a, @b, $a", "{`a`:1,`@b`:true}"), "rows",
                "[[1,1,1]]");
    assert_json(run_query_with_params(server, "SELECT typeof(?), ?", "`[1.0,9007199254740993]`"),
                "rows", "[[`real`,{`int`:`9007199254740993`}]]");
}

static void test_query_mismatched_or_invalid_params_are_rejected(void **)
{
    static const char *const cases[][2] = {
        {"SELECT ?", "null"},
        {"SELECT ?, ?", "[1]"},
        {"SELECT ?", "[1,2]"},
        {"SELECT ?1, ?3", "[1,2,3]"},
        {"SELECT :a", "[1]"},
        {"SELECT ?", "{`a`:1}"},
        {"SELECT :a", "{`b`:1}"},
        {"SELECT :a", "{`a`:1,`b`:2}"},
        {"SELECT ?", "[[1]]"},
        {"SELECT ?", "[{`a`:1}]"},
        {"SELECT ?", "[9223372036854775808]"},
        {"SELECT ?", "[{`int`:`1.5`}]"},
        {"SELECT ?", "[{`real`:`NaN`}]"},
        {"SELECT ?", "[{`blob`:`abc`}]"},
        {"SELECT ?", "[{`blob`:`zz`}]"},
        {"SELECT ?", "[{`text`:`ab`,`cutFrom`:9}]"},
        {"SELECT ?", "[{`blob`:`ab`,`cutFrom`:9}]"},
        {"SELECT ?", "`[1`"},
        {"SELECT ?", "7"},
    };
    Server *server = start_with_sql("", ITEMS_SQL);
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_error(run_query_with_params(server, cases[i][0], cases[i][1]), "BAD_ARGUMENT");
}

static void test_query_read_statements_succeed_on_new_connection(void **)
{
    static const char *const cases[][2] = {
        {"WITH n AS (SELECT count(*) c FROM item) SELECT c FROM n", "[[3]]"},
        {"/* why */ SELECT 1; -- done", "[[1]]"},
        {"VALUES (7)", "[[7]]"},
        {"PRAGMA table_info(item)", "[[0,`id`,`INTEGER`,0,null,1],[1,`name`,`TEXT`,0,null,0]]"},
        {"SELECT replace(name,'b','c') AS \"update\", 'x; DROP TABLE item' FROM item WHERE id=1",
         "[[`colt`,`x; DROP TABLE item`]]"},
        {"SELECT value FROM json_each('[4,5]')", "[[4],[5]]"},
        {"SELECT body FROM doc WHERE doc MATCH 'fox'", "[[`red fox`]]"},
        {"SELECT id FROM box", "[[1]]"},
        {"SELECT name FROM pragma_table_info('box')", "[[`id`],[`a`],[`b`]]"},
        {"SELECT * FROM item WHERE 0", "[]"},
    };
    fixture_exec("t.db", ITEMS_SQL "CREATE VIRTUAL TABLE doc USING fts5(body);"
                                   "INSERT INTO doc VALUES ('red fox');"
                                   "CREATE VIRTUAL TABLE box USING rtree(id,a,b);"
                                   "INSERT INTO box VALUES (1,0,1)");
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_json(run_query(server_start("t.db"), cases[i][0]), "rows", cases[i][1]);
    assert_json_contains(run_query(server_start("t.db"), "EXPLAIN QUERY PLAN SELECT * FROM item"),
                         "rows", "SCAN item");
}

static void test_query_statements_with_side_effects_are_blocked(void **)
{
    static const char *const statements[] = {
        "WITH k AS (SELECT 2 n) DELETE FROM item WHERE id IN (SELECT n FROM k)",
        "SELECT 1; DELETE FROM item",
        "VACUUM INTO 'copy.db'",
        "ATTACH 'copy.db' AS o",
        "PRAGMA user_version=9",
        "CREATE TEMP TABLE item(x)",
        "BEGIN",
    };
    Server *server = start_with_sql("", ITEMS_SQL);
    for (size_t i = 0; i < COUNT_OF(statements); i++)
        assert_error(run_query(server, statements[i]), "SQL_BLOCKED");
    assert_json(run_query(server, "SELECT count(*) FROM item"), "rows", "[[3]]");
    assert_rows("t.db", "PRAGMA user_version", "0");
    assert_string_equal(scratch_list_directory("."), "t.db");
}

static void test_query_above_row_limit_sets_truncated(void **)
{
    Server *server = start_with_sql("--max-rows 100", NUMBERS_SQL);
    const cJSON *result = run_query(server, "SELECT i FROM n");
    assert_json(result, "rows.#", "100");
    assert_json(result, "truncated", "true");
    assert_json(result, "nextOffset", "100");
}

static void test_query_at_row_limit_is_not_truncated(void **)
{
    Server *server = start_with_sql("--max-rows 100", NUMBERS_SQL);
    const cJSON *result = run_query(server, "SELECT i FROM n WHERE i<=100");
    assert_json(result, "rowCount", "100");
    assert_json(result, "truncated", "false");
    assert_json(result, "nextOffset", "absent");
}

static void test_query_with_inner_limit_obeys_row_limit(void **)
{
    Server *server = start_with_sql("--max-rows 100", NUMBERS_SQL);
    const cJSON *result =
        run_query(server, "-- top\nWITH w AS (SELECT i FROM n LIMIT 400) SELECT i FROM w -- end");
    assert_json(result, "rowCount", "100");
    assert_json(result, "truncated", "true");
}

static void test_query_limit_is_clamped_to_row_limit(void **)
{
    Server *server = start_with_sql("--max-rows 100", NUMBERS_SQL);
    assert_json(server_call(server, "query", "{`sql`:`SELECT i FROM n`,`limit`:400}"), "rowCount",
                "100");
}

static void test_query_offset_skips_rows(void **)
{
    Server *server = start_with_sql("--max-rows 100", NUMBERS_SQL);
    const cJSON *result =
        server_call(server, "query", "{`sql`:`SELECT i FROM n`,`limit`:2,`offset`:497}");
    assert_json(result, "rows", "[[498],[499]]");
    assert_json(result, "nextOffset", "499");
    assert_json(server_call(server, "query", "{`sql`:`SELECT i FROM n`,`offset`:900}"), "rows",
                "[]");
}

static void test_query_pages_cover_all_rows_within_byte_limit(void **)
{
    Server *server = start_with_sql("--max-bytes 2000", NUMBERS_SQL);
    int row_count = 0;
    for (bool has_more = true; has_more;) {
        const cJSON *result = server_call(
            server, "query",
            "{`sql`:`SELECT i, replace(hex(zeroblob(i*i%%700)),'00',char(1,34,233)) FROM n "
            "WHERE i<=150`,`offset`:%d}",
            row_count);
        assert_in_range(strlen(json_to_string(result)), 1, 2000);
        assert_json(result, "rows.0.0", scratch_format("%d", row_count + 1));
        row_count += cJSON_GetArraySize(json_get_at(result, "rows"));
        has_more = cJSON_IsTrue(json_get_at(result, "truncated"));
        assert_json(result, "nextOffset", has_more ? scratch_format("%d", row_count) : "absent");
    }
    assert_int_equal(row_count, 150);
}

static void test_query_truncates_only_oversized_cells(void **)
{
    Server *server = start_with_sql("", NUMBERS_SQL);
    const cJSON *result =
        run_query(server, "SELECT group_concat(hex(zeroblob(5000))), 'kept' FROM n");
    assert_json(result, "rows.0.0.cutFrom", "5000499");
    assert_json(result, "rows.0.1", "`kept`");
    assert_json(result, "warnings.#", "1");
    assert_in_range(strlen(json_to_string(result)), 1, 24000);
    assert_json(run_query(server, "SELECT zeroblob(50000)"), "rows.0.0.cutFrom", "50000");
}

static void test_query_large_cell_that_fits_page_is_not_truncated(void **)
{
    const cJSON *result =
        run_query(start_with_sql("", NUMBERS_SQL), "SELECT hex(zeroblob(7000)) FROM n");
    assert_int_equal(strlen(json_get_string_at(result, "rows.0.0")), 14000);
    assert_json(result, "nextOffset", "1");
}

static void test_query_truncates_text_at_character_boundary(void **)
{
    const cJSON *result = run_query(start_with_sql("", NUMBERS_SQL),
                                    "SELECT 'a' || replace(hex(zeroblob(20000)), '0', '猫')");
    assert_int_equal(strlen(json_get_string_at(result, "rows.0.0.text")) % strlen("猫"), 1);
}

static void test_query_long_column_name_fits_byte_limit(void **)
{
    Server *server = start_with_sql("--max-bytes 2000", ITEMS_SQL);
    const cJSON *result =
        run_query(server, scratch_format("SELECT length('%s')", scratch_repeat("x", 9000)));
    assert_json(result, "rows", "[[9000]]");
}

static void test_query_too_many_columns_exceeds_byte_limit(void **)
{
    Server *server = start_with_sql("--max-bytes 2000", ITEMS_SQL);
    assert_error(
        run_query(server, scratch_format("SELECT 1%s FROM item", scratch_repeat(",id", 900))),
        "LIMIT_EXCEEDED");
}

static void test_query_after_timeout_or_memory_limit_succeeds(void **)
{
    static const char *const cases[][2] = {
        {"WITH RECURSIVE c(i) AS (SELECT 1 UNION ALL SELECT i FROM c WHERE i<9) "
         "SELECT count(*) FROM c",
         "QUERY_TIMEOUT"},
        {"SELECT length(randomblob(9e8))", "LIMIT_EXCEEDED"},
    };
    Server *server = start_with_sql("--timeout 1", ITEMS_SQL);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_error(run_query(server, cases[i][0]), cases[i][1]);
        assert_json(run_query(server, "SELECT 1"), "rows", "[[1]]");
    }
}

static void test_query_misspelled_name_suggests_closest(void **)
{
    Server *server = start_with_sql("", ITEMS_SQL);
    assert_json_contains(run_query(server, "SELECT * FROM items"), "error.hint", "'item'");
    assert_json_contains(run_query(server, "SELECT i.nmae FROM item i"), "error.hint", "'name'");
    assert_json_contains(run_query(server, "SELECT zzz FROM item"), "error.hint", "id, name");
    assert_json_contains(run_query(server, "SELECT lenght(name) FROM item"), "error.hint",
                         "'length'");
    assert_json_contains(run_query_with_params(server, "SELECT :name", "{`nmae`:1}"), "error.hint",
                         "'nmae'");
}

static void test_query_syntax_error_is_rejected(void **)
{
    assert_error(run_query(start_with_sql("", ITEMS_SQL), "SELECT FROM"), "SQL_PARSE_ERROR");
}

static void test_query_missing_collation_function_or_module_names_dependent(void **)
{
    Server *server = start_with_sql(
        "", "CREATE TABLE deck(name TEXT COLLATE NOCASE, n INT);"
            "INSERT INTO deck VALUES ('a',1);"
            "CREATE TABLE tag(name TEXT COLLATE NOCASE PRIMARY KEY) WITHOUT ROWID;"
            "CREATE VIEW sorted AS SELECT app_sort(name) FROM deck;"
            "PRAGMA writable_schema=ON;"
            "UPDATE sqlite_schema SET sql=replace(sql,'NOCASE','appcase');"
            "INSERT INTO sqlite_schema VALUES"
            " ('table','emb','emb',0,'CREATE VIRTUAL TABLE emb USING vec0(v float[2])')");
    static const char *const cases[][3] = {
        {"SELECT n FROM deck ORDER BY name", "appcase", "'deck'"},
        {"SELECT * FROM tag", "appcase", "'tag'"},
        {"SELECT * FROM sorted", "app_sort", "'sorted'"},
        {"SELECT * FROM emb", "vec0", "'emb'"},
    };
    assert_json(run_query(server, "SELECT n FROM deck"), "rows", "[[1]]");
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const cJSON *result = run_query(server, cases[i][0]);
        assert_error(result, "QUERY_ERROR");
        assert_json_contains(result, "error.message", cases[i][1]);
        assert_json_contains(result, "error.message", cases[i][2]);
    }
}

/* Returns a connection that holds the write lock, with an uncommitted fourth row. */
static sqlite3 *begin_concurrent_write(void)
{
    fixture_exec("t.db", "PRAGMA journal_mode=WAL;" ITEMS_SQL);
    sqlite3 *writer = fixture_open("t.db");
    assert_int_equal(sqlite3_exec(writer, "BEGIN IMMEDIATE; INSERT INTO item VALUES (4,'pin')",
                                  nullptr, nullptr, nullptr),
                     SQLITE_OK);
    return writer;
}

static void test_read_during_concurrent_write_returns_committed_rows(void **)
{
    begin_concurrent_write();
    Server *server = server_start("t.db");
    assert_json(server_call(server, "list_tables", "{}"), "tables.0.rowCount", "3");
    assert_json(run_query(server, "SELECT count(*) FROM item"), "rows", "[[3]]");
}

static void test_read_tools_release_read_transaction(void **)
{
    sqlite3 *writer = begin_concurrent_write();
    Server *server = server_start("--max-rows 1 t.db");
    assert_ok(server_call(server, "list_tables", "{}"));
    assert_json(run_query(server, "SELECT * FROM item"), "truncated", "true");
    assert_error(server_call(server, "describe_table", "{`table`:`none`}"), "NOT_FOUND");

    assert_int_equal(sqlite3_exec(writer, "COMMIT", nullptr, nullptr, nullptr), SQLITE_OK);
    assert_rows("t.db", "PRAGMA wal_checkpoint(TRUNCATE)", "0|0|0");
    assert_json(run_query(server, "SELECT count(*) FROM item"), "rows", "[[4]]");
}

static bool make_writable(void *path)
{
    return chmod(path, 0700) == 0;
}

/* Root bypasses file permissions, so for root the query succeeds. */
static void test_query_in_read_only_directory_reports_wal_error(void **)
{
    assert_int_equal(mkdir("fixed", 0700), 0);
    fixture_exec("fixed/t.db", "PRAGMA journal_mode=WAL;" ITEMS_SQL);
    assert_int_equal(chmod("fixed/t.db", 0400) | chmod("fixed", 0500), 0);
    scratch_defer(make_writable, "fixed");

    const cJSON *result = run_query(server_start("fixed/t.db"), "SELECT count(*) FROM item");
    if (geteuid() == 0)
        assert_json(result, "rows", "[[3]]");
    else
        assert_json_contains(result, "error.message", "WAL");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(test_query_encodes_values_exactly),
        SCRATCH_TEST(test_query_encoded_values_round_trip_as_params),
        SCRATCH_TEST(test_query_text_with_nul_is_not_truncated),
        SCRATCH_TEST(test_query_utf16_database_returns_utf8),
        SCRATCH_TEST(test_query_duplicate_column_names_are_preserved),
        SCRATCH_TEST(test_query_binds_positional_numbered_and_named_params),
        SCRATCH_TEST(test_query_mismatched_or_invalid_params_are_rejected),
        SCRATCH_TEST(test_query_read_statements_succeed_on_new_connection),
        SCRATCH_TEST(test_query_statements_with_side_effects_are_blocked),
        SCRATCH_TEST(test_query_above_row_limit_sets_truncated),
        SCRATCH_TEST(test_query_at_row_limit_is_not_truncated),
        SCRATCH_TEST(test_query_with_inner_limit_obeys_row_limit),
        SCRATCH_TEST(test_query_limit_is_clamped_to_row_limit),
        SCRATCH_TEST(test_query_offset_skips_rows),
        SCRATCH_TEST(test_query_pages_cover_all_rows_within_byte_limit),
        SCRATCH_TEST(test_query_truncates_only_oversized_cells),
        SCRATCH_TEST(test_query_large_cell_that_fits_page_is_not_truncated),
        SCRATCH_TEST(test_query_truncates_text_at_character_boundary),
        SCRATCH_TEST(test_query_long_column_name_fits_byte_limit),
        SCRATCH_TEST(test_query_too_many_columns_exceeds_byte_limit),
        SCRATCH_TEST(test_query_after_timeout_or_memory_limit_succeeds),
        SCRATCH_TEST(test_query_misspelled_name_suggests_closest),
        SCRATCH_TEST(test_query_syntax_error_is_rejected),
        SCRATCH_TEST(test_query_missing_collation_function_or_module_names_dependent),
        SCRATCH_TEST(test_read_during_concurrent_write_returns_committed_rows),
        SCRATCH_TEST(test_read_tools_release_read_transaction),
        SCRATCH_TEST(test_query_in_read_only_directory_reports_wal_error),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
