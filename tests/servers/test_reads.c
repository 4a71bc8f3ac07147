#include "support/remote_fixture.h"

#include "support/mock_llm.h"
#include "support/shell.h"

#include <stdlib.h>
#include <string.h>

static const char *query_rows(Server *server, const char *sql, const char *params)
{
    const cJSON *result =
        server_call(server, "query", "{`sql`:%s,`params`:%s}", json_quote_string(sql), params);
    assert_ok(result);
    return json_to_string(json_get_at(result, "rows"));
}

#define assert_query(server, sql, params, expected_rows) \
    assert_string_equal(query_rows(server, sql, params), json_replace_backticks(expected_rows))

static void test_query_preserves_values(void **state)
{
    Server *server = remote_start_mcp_server(*state, "", "");

    assert_query(server, "SELECT * FROM exact", "[]",
                 "[[`-12345678901234567890.12345678901234567891`,{`int`:`9223372036854775807`},"
                 "`0001-01-01`,`2024-02-29 23:59:59.123456`,`01:02:03.000004`,{`blob`:`00ff10`},"
                 "`é猫🙂\\r\\n`,0.30000000000000004,16777216.0,1]]");
    assert_query(server,
                 "SELECT NULL, '', -0.50, 18446744073709551615, SUM(id), 'é猫🙂' FROM orders", "[]",
                 "[[null,``,`-0.50`,{`int`:`18446744073709551615`},6,`é猫🙂`]]");
}

static void test_query_preserves_unicode_and_duplicate_column_names(void **state)
{
    Server *server = remote_start_mcp_server(*state, "", "");

    assert_json(server_call_sql(server, "query", "SELECT 1 AS é猫, 2 AS a, 3 AS a"), "columns",
                "[`é猫`,`a`,`a`]");
}

static void test_query_runs_values_statement(void **state)
{
    Server *server = remote_start_mcp_server(*state, "", "");

    assert_query(server, "VALUES (1, 'a'), (2, 'b')", "[]", "[[1,`a`],[2,`b`]]");
}

static void test_query_preserves_values_that_psqlodbc_alters(void **state)
{
    assert_query(
        remote_start_mcp_server(*state, "", ""),
        "SELECT timestamptz '2024-07-01 12:00+00', 'infinity'::timestamp, date '0044-03-15 BC',"
        " 'NaN'::numeric, 'NaN'::float8, '-Infinity'::float8, 0.1::real, 1234.56::money,"
        " 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'::uuid, ARRAY[1, 2], 'a\\'",
        "[]",
        "[[`2024-07-01 14:00:00+02`,`infinity`,`0044-03-15 BC`,`NaN`,`NaN`,{`real`:`-Inf`},0.1,"
        "`$1,234.56`,`a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11`,`{1,2}`,`a\\\\`]]");
}

/* A real parameter has the type of a literal, so it can be rounded and compared with a decimal
 * exactly. */
static void test_real_parameter_has_literal_type(void **state)
{
    Server *server = remote_start_mcp_server(*state, "", "");

    assert_query(server, "SELECT ROUND(12.50 * ?, 2), ?, 0.100000000000000001 = ?, ?",
                 "[1.1,12345678901234.566,0.1,{`real`:`Inf`}]",
                 "[[`13.75`,`12345678901234.566`,0,{`real`:`Inf`}]]");
}

static void test_untyped_parameter_requires_cast(void **state)
{
    Server *server = remote_start_mcp_server(*state, "", "");

    assert_json_contains(server_call(server, "query", "{`sql`:`SELECT ? IS NULL`,`params`:[`a`]}"),
                         "error.hint", "?::text");
    assert_query(server, "SELECT :a::text IS NULL", "{`a`:null}", "[[1]]");
}

static void test_query_without_columns_fails(void **state)
{
    Server *server = remote_start_mcp_server(*state, "", "");

    assert_error(server_call_sql(server, "query", "SELECT FROM orders"), "QUERY_ERROR");
}

static void test_analyze_is_not_affected_by_row_limit(void **state)
{
    Server *server = remote_start_mcp_server(*state, "--max-rows 1", "");
    const cJSON *analysis = server_call_sql(server, "query", "ANALYZE SELECT * FROM seq_1_to_50");

    assert_json(analysis, "columns.9", "`r_rows`");
    assert_json(analysis, "rows.0.9", "`50.00`");
}

static void test_infinite_parameter_is_rejected(void **state)
{
    Server *server = remote_start_mcp_server(*state, "", "");

    assert_error(server_call(server, "query", "{`sql`:`SELECT ?`,`params`:[{`real`:`Inf`}]}"),
                 "BAD_ARGUMENT");
}

static void test_query_preserves_mysql_specific_values(void **state)
{
    Server *server = remote_start_mcp_server(*state, "", "");

    assert_query(server, "SELECT no, COALESCE(no), MIN(no), yes, MIN(yes) FROM bits", "[]",
                 "[[0,0,0,1,1]]");
    assert_query(
        server,
        "SELECT CAST(18446744073709551615 AS UNSIGNED), CAST('0000-00-00' AS DATE),"
        " CAST('-838:59:59' AS TIME), 'a\\0b', 'it\\'s', \"text\"",
        "[]", "[[{`int`:`18446744073709551615`},`0000-00-00`,`-838:59:59`,`a␀b`,`it's`,`text`]]");
}

static const char LONG_VALUE_SQL[] = "SELECT REPEAT('é猫🙂', 20000)";

static void test_long_value_within_max_bytes_is_complete(void **state)
{
    Server *server = remote_start_mcp_server(*state, "--max-bytes 400000", "");

    assert_string_equal(
        json_get_string_at(server_call_sql(server, "query", LONG_VALUE_SQL), "rows.0.0"),
        scratch_repeat("é猫🙂", 20000));
}

static void test_long_value_above_max_bytes_reports_full_size(void **state)
{
    Server *server = remote_start_mcp_server(*state, "", "");

    assert_json(server_call_sql(server, "query", LONG_VALUE_SQL), "rows.0.0.cutFrom", "180000");
}

static void test_params_are_bound_as_values(void **state)
{
    Server *server = remote_start_mcp_server(*state, "", "");

    assert_query(server, "SELECT id FROM customers WHERE name = ?", "[`é猫🙂`]", "[[1]]");
    assert_query(server, "SELECT id FROM customers WHERE name = ?", "[`x' OR ''='`]", "[]");
    assert_query(server, "SELECT id FROM orders WHERE id >= :low AND id <= :low + 1 ORDER BY id",
                 "{`low`:2}", "[[2],[3]]");
    assert_query(server, "SELECT ?, ratio * 0 + ?, ?, ?, '?' FROM exact",
                 "[{`int`:`9007199254740993`},1.5,`\\\\'`,null]",
                 "[[{`int`:`9007199254740993`},1.5,`\\\\'`,null,`?`]]");
    assert_query(server,
                 "SELECT COUNT(*) FROM exact WHERE bytes = ? AND flag = ? AND day = ? AND big = ?",
                 "[{`blob`:`00ff10`},true,`0001-01-01`,9223372036854775807]", "[[1]]");
    assert_query(server, "SELECT OCTET_LENGTH(?), OCTET_LENGTH(?)",
                 scratch_format("[`%s`,{`blob`:`%s`}]", scratch_repeat("é", 9000),
                                scratch_repeat("00", 9000)),
                 "[[18000,9000]]");
}

static void test_invalid_params_fail_with_bad_argument(void **state)
{
    Server *server = remote_start_mcp_server(*state, "", "");

    assert_error(server_call_sql(server, "query", "SELECT ?"), "BAD_ARGUMENT");
    assert_error(server_call(server, "query", "{`sql`:`SELECT 1`,`params`:[1]}"), "BAD_ARGUMENT");
    assert_error(server_call(server, "query", "{`sql`:`SELECT ?`,`params`:[{`textHex`:`e9`}]}"),
                 "BAD_ARGUMENT");
}

/* The expected rows come from the engine's own client. */
static void test_pages_concatenate_to_complete_result(void **state)
{
    static const char *const limit_clauses[] = {"",
                                                "LIMIT 0",
                                                "LIMIT 4",
                                                "LIMIT 8",
                                                "LIMIT 7 OFFSET 3",
                                                "LIMIT 100 OFFSET 6",
                                                "LIMIT 5 OFFSET 50",
                                                "OFFSET 2 ROWS FETCH FIRST 6 ROWS ONLY"};
    static const char *const templates[] = {
        "SELECT a.id * 10 + b.id AS n FROM orders a, orders b ORDER BY n DESC %s",
        "(SELECT id AS n FROM orders ORDER BY id LIMIT 2) UNION ALL SELECT 10 * a.id + b.id FROM "
        "orders a, orders b ORDER BY n %s",
        "(SELECT a.id * 10 + b.id AS n FROM orders a, orders b ORDER BY n %s)",
        "WITH t AS (SELECT a.id * 10 + b.id AS n FROM orders a, orders b) SELECT n FROM t ORDER BY "
        "n %s"};
    Server *server = remote_start_mcp_server(*state, "--max-rows 4", "");

    for (size_t i = 0; i < COUNT_OF(templates) * COUNT_OF(limit_clauses); i++) {
        const char *template = templates[i / COUNT_OF(limit_clauses)],
                   *marker = strstr(template, "%s"), *actual_rows = "";
        const char *sql = scratch_format("%.*s%s%s", (int)(marker - template), template,
                                         limit_clauses[i % COUNT_OF(limit_clauses)], marker + 2);

        scratch_set_case_label("%s", sql);
        for (const cJSON *offset = json_parse_or_fail("0"), *row; offset;) {
            const cJSON *page = server_call(server, "query", "{`sql`:`%s`,`offset`:%s}", sql,
                                            json_to_string(offset));
            assert_ok(page);
            cJSON_ArrayForEach (row, json_get_at(page, "rows"))
                actual_rows = scratch_format("%s%s%s", actual_rows, *actual_rows ? "\n" : "",
                                             json_to_string(row->child));
            offset = json_get_at(page, "nextOffset");
        }
        assert_string_equal(actual_rows, remote_run_admin_sql(*state, sql));
    }
}

static long get_worker_peak_kilobytes(const Server *server)
{
    return strtol(shell_run_ok("awk '/VmHWM/ { print $2 }' /proc/$(pgrep -P %ld)/status",
                               server_get_process(server)->id),
                  nullptr, 10);
}

/* The complete result is about 1 GB. */
static void test_row_limit_bounds_worker_memory(void **state)
{
    static const char *const calls[] = {
        "`sql`:`SELECT * FROM ten_million`",
        "`sql`:`SELECT * FROM ten_million LIMIT 9000000`",
        "`sql`:`SELECT * FROM ten_million LIMIT ?`,`params`:[9000000]",
        "`sql`:`(SELECT * FROM ten_million LIMIT 9000000)`",
        "`sql`:`SELECT * FROM ten_million FETCH FIRST 9000000 ROWS ONLY`",
        "`sql`:`SELECT * FROM ten_million`,`offset`:1000000",
        "`sql`:`SELECT * FROM ten_million LIMIT 9000000 OFFSET 5`,`offset`:1000000",
    };
    Server *server = remote_start_mcp_server(*state, "", ",`maxRows`:50");

    assert_ok(server_call_sql(server, "query", "SELECT 1"));
    long before = get_worker_peak_kilobytes(server);
    for (size_t i = 0; i < COUNT_OF(calls); i++) {
        scratch_set_case_label("%s", calls[i]);
        const cJSON *page = server_call(server, "query", "{%s}", calls[i]);
        assert_json(page, "rowCount", "50");
        assert_json(page, "truncated", "true");
        assert_in_range(get_worker_peak_kilobytes(server), before, before + 30000);
    }
}

static void test_export_preserves_values(void **state)
{
    Server *server = remote_start_mcp_server(*state, "--files .", "");

    assert_ok(server_call(server, "export_file",
                          "{`path`:`a.csv`,`sql`:`SELECT name, -total AS owed, placed FROM orders o"
                          " JOIN customers c ON c.id = o.id ORDER BY o.id`}"));
    assert_string_equal(
        scratch_read(nullptr, "a.csv"),
        "name,owed,placed\né猫🙂,-12.50,2024-02-29\nSecond,-250.00,2024-03-01\n'=1+1,-0.05,\n");
    assert_ok(
        server_call(server, "export_file", "{`path`:`a.jsonl`,`sql`:`SELECT number FROM exact`}"));
    assert_string_equal(scratch_read(nullptr, "a.jsonl"),
                        "{\"number\":-12345678901234567890.12345678901234567891}\n");

    assert_string_equal(scratch_list_directory("."), "a.csv a.jsonl c.json");
}

static void test_export_is_complete_at_batch_boundary(void **state)
{
    Server *server = remote_start_mcp_server(*state, "--files .", "");

    /* 10000 is a multiple of the cursor's batch size. */
    for (int row_count = 10000; row_count <= 10001; row_count++) {
        assert_json(
            server_call(
                server, "export_file",
                "{`path`:`b.csv`,`overwrite`:true,`sql`:`SELECT n FROM ten_million LIMIT %d`}",
                row_count),
            "rowCount", scratch_format("%d", row_count));
        shell_run_ok("{ echo n; seq %d; } | cmp - b.csv", row_count);
    }
    assert_string_equal(scratch_list_directory("."), "b.csv c.json");
}

static void test_rejected_export_creates_no_file(void **state)
{
    Server *server = remote_start_mcp_server(*state, "--files .", "");

    assert_error(server_call(server, "export_file", "{`path`:`c.db`,`format`:`sqlite`}"),
                 "BAD_ARGUMENT");
    assert_error(server_call(server, "export_file", "{`path`:`c.csv`,`sql`:`DELETE FROM orders`}"),
                 "SQL_BLOCKED");
    assert_string_equal(scratch_list_directory("."), "c.json");
}

static void test_unknown_column_error_names_column(void **state)
{
    Server *server = remote_start_mcp_server(*state, "", "");
    const cJSON *result = server_call_sql(server, "query", "SELECT nmae FROM customers");

    assert_error(result, "QUERY_ERROR");
    assert_json_contains(result, "error.message", "nmae");
}

static void test_query_succeeds_after_syntax_errors(void **state)
{
    Server *server = remote_start_mcp_server(*state, "", "");

    assert_error(server_call_sql(server, "query", "SELECT 1 FROM WHERE"), "SQL_PARSE_ERROR");
    assert_error(server_call_sql(server, "query", "SELECT 'open"), "SQL_PARSE_ERROR");
    assert_query(server, "SELECT COUNT(*) FROM customers; -- done", "[]", "[[3]]");
}

static void test_explain_returns_plan(void **state)
{
    Server *server = remote_start_mcp_server(*state, "", "");

    assert_json(server_call_sql(server, "query", "EXPLAIN SELECT * FROM orders"), "rowCount", "1");
}

static void write_default_config(const TestEngine *engine)
{
    remote_write_config(engine, remote_get_connection_string(engine), "");
}

static void test_cli_query_prints_all_rows_as_csv(void **state)
{
    write_default_config(*state);
    assert_string_equal(shell_run_ok("localdb query warehouse 'SELECT id, total FROM orders WHERE "
                                     "id < 3 ORDER BY id' --csv"),
                        "id,total\n1,12.50\n2,250.00\n");
    assert_string_equal(
        shell_run_ok(
            "localdb query warehouse 'SELECT n FROM ten_million LIMIT 12345' --csv | tail -n 1"),
        "12345\n");
}

static void test_cli_describe_table_lists_indexes(void **state)
{
    write_default_config(*state);
    assert_contains(shell_run_ok("localdb describe-table warehouse orders"), "orders_by_day");
}

static void test_cli_doctor_reports_server_as_reachable(void **state)
{
    write_default_config(*state);
    assert_contains(shell_run_ok("localdb doctor"), "warehouse/prod is reachable");
}

static void test_cli_execute_fails_with_read_only(void **state)
{
    write_default_config(*state);
    assert_contains(shell_run("localdb execute warehouse 'DELETE FROM orders'").err, "READ_ONLY");
}

static void test_ask_runs_sql_input(void **state)
{
    write_default_config(*state);
    assert_contains(shell_run_ok("localdb ask warehouse 'SELECT name FROM customers WHERE id = 2'"),
                    "Second");
}

static void test_ask_without_model_does_not_use_offline_planner(void **state)
{
    write_default_config(*state);
    assert_contains(shell_run("localdb ask warehouse 'how many customers'").err, "SQL_BLOCKED");
}

static void test_ask_with_model_uses_server_dialect_and_schema(void **state)
{
    const TestEngine *engine = *state;
    MockLlm *mock = mock_start("ollama");

    write_default_config(engine);
    mock_add_reply(mock, "```sql\nSELECT email FROM customers WHERE id = 3\n```");
    assert_contains(shell_run_ok("localdb ask warehouse 'the third address'"), "three@example.com");
    assert_contains(mock_get_request(mock, 0), scratch_format("dialect is %s", engine->type));
    assert_contains(mock_get_request(mock, 0), "customer_id");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        REMOTE_TEST(test_query_preserves_values),
        REMOTE_TEST(test_query_preserves_unicode_and_duplicate_column_names),
        REMOTE_TEST(test_query_runs_values_statement),
        REMOTE_TEST_ON(test_query_preserves_values_that_psqlodbc_alters, postgresql),
        REMOTE_TEST_ON(test_real_parameter_has_literal_type, postgresql),
        REMOTE_TEST_ON(test_untyped_parameter_requires_cast, postgresql),
        REMOTE_TEST_ON(test_query_without_columns_fails, postgresql),
        REMOTE_TEST_ON(test_analyze_is_not_affected_by_row_limit, mysql),
        REMOTE_TEST_ON(test_infinite_parameter_is_rejected, mysql),
        REMOTE_TEST_ON(test_query_preserves_mysql_specific_values, mysql),
        REMOTE_TEST(test_long_value_within_max_bytes_is_complete),
        REMOTE_TEST(test_long_value_above_max_bytes_reports_full_size),
        REMOTE_TEST(test_params_are_bound_as_values),
        REMOTE_TEST(test_invalid_params_fail_with_bad_argument),
        REMOTE_TEST(test_pages_concatenate_to_complete_result),
        REMOTE_TEST(test_row_limit_bounds_worker_memory),
        REMOTE_TEST(test_export_preserves_values),
        REMOTE_TEST(test_export_is_complete_at_batch_boundary),
        REMOTE_TEST(test_rejected_export_creates_no_file),
        REMOTE_TEST(test_unknown_column_error_names_column),
        REMOTE_TEST(test_query_succeeds_after_syntax_errors),
        REMOTE_TEST(test_explain_returns_plan),
        REMOTE_TEST(test_cli_query_prints_all_rows_as_csv),
        REMOTE_TEST(test_cli_describe_table_lists_indexes),
        REMOTE_TEST(test_cli_doctor_reports_server_as_reachable),
        REMOTE_TEST(test_cli_execute_fails_with_read_only),
        REMOTE_TEST(test_ask_runs_sql_input),
        REMOTE_TEST(test_ask_without_model_does_not_use_offline_planner),
        REMOTE_TEST(test_ask_with_model_uses_server_dialect_and_schema),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
