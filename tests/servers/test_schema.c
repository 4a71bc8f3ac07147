#include "support/remote_fixture.h"

#include "support/shell.h"

#include <string.h>

static void test_list_tables_returns_matching_tables_and_views(void **state)
{
    const TestEngine *engine = *state;
    Server *server = remote_start_mcp_server(engine, "", "");
    const cJSON *list = server_call(server, "list_tables", "{`match`:`*orders`}");

    assert_json(list, "dialect", json_quote_string(engine->type));
    assert_json(list, "tables.name=orders.type", "`table`");
    assert_json(list, "tables.name=large_orders.type", "`view`");
    assert_json(list, "tables.name=large_orders.rowCount", "null");
    assert_json(list, "tables.name=customers", "absent");
}

static void test_list_tables_counts_small_table_exactly(void **state)
{
    Server *server = remote_start_mcp_server(*state, "", "");
    const cJSON *list = server_call(server, "list_tables", "{`match`:`customers`}");
    assert_json(list, "tables.0.rowCount", "3");
    assert_json(list, "tables.0.estimated", "absent");
}

static void test_list_tables_sql_name_is_valid_in_query(void **state)
{
    Server *server = remote_start_mcp_server(*state, "", "");
    const char *sql_name = json_get_string_at(server_call(server, "list_tables", "{`match`:`odd`}"),
                                              "tables.0.sqlName");
    assert_json(server_call_sql(server, "query", scratch_format("SELECT * FROM %s", sql_name)),
                "columns", "[`select`,`Two Words`]");
}

static void test_describe_table_estimates_large_row_count(void **state)
{
    remote_run_admin_sql(*state, "CREATE TABLE large AS SELECT n FROM ten_million LIMIT 150000");
    const cJSON *description =
        server_call(remote_start_mcp_server(*state, "", ""), "describe_table", "{`table`:`large`}");
    remote_run_admin_sql(*state, "DROP TABLE large");

    assert_json(description, "estimated", "true");
    assert_in_range(cJSON_GetNumberValue(json_get_at(description, "rowCount")), 100000, 200000);
}

static void test_describe_table_returns_full_schema(void **state)
{
    Server *server = remote_start_mcp_server(*state, "", "");
    const cJSON *orders = server_call(server, "describe_table", "{`table`:`ORDERS`}");

    assert_json(orders, "rowCount", "3");
    assert_json(orders, "columns.#", "4");
    assert_json(orders, "columns.0.primaryKey", "1");
    assert_json(orders, "columns.1.notNull", "true");
    assert_json_contains(orders, "columns.2.type", "(10,2)");
    assert_json(orders, "indexes.name=orders_by_day.columns", "[`placed`,`customer_id`]");
    assert_json(orders, "indexes.name=orders_by_day.unique", "false");
    assert_json(orders, "foreignKeys",
                "[{`columns`:[`customer_id`],`table`:`customers`,`references`:[`id`],`onDelete`:`"
                "CASCADE`}]");
    assert_json_contains(orders, "triggers.name=orders_checked.sql", "BEFORE INSERT");
    assert_json_contains(orders, "sql", ">= 0");
}

static void test_describe_table_reports_composite_keys(void **state)
{
    Server *server = remote_start_mcp_server(*state, "", "");
    const cJSON *lines = server_call(server, "describe_table", "{`table`:`order_lines`}");

    assert_json(lines, "columns.name=position.primaryKey", "2");
    assert_json(lines, "referencedBy", "[`returns`]");
    assert_json(server_call(server, "describe_table", "{`table`:`returns`}"),
                "foreignKeys.0.references", "[`order_id`,`position`]");
}

static void test_describe_table_returns_view_sql(void **state)
{
    Server *server = remote_start_mcp_server(*state, "", "");

    assert_json_contains(server_call(server, "describe_table", "{`table`:`large_orders`}"), "sql",
                         "> 100");
}

static void test_describe_table_accepts_name_that_needs_quotes(void **state)
{
    Server *server = remote_start_mcp_server(*state, "", "");

    assert_json(server_call(server, "describe_table", "{`table`:`Odd Näme`}"), "columns.1.name",
                "`Two Words`");
}

static void test_describe_table_does_not_evaluate_name_as_sql(void **state)
{
    Server *server = remote_start_mcp_server(*state, "", "");
    const cJSON *result = server_call(server, "describe_table", "{`table`:`ordres' OR ''='`}");
    assert_error(result, "NOT_FOUND");
}

static void test_describe_table_suggests_similar_name(void **state)
{
    Server *server = remote_start_mcp_server(*state, "", "");

    assert_json_contains(server_call(server, "describe_table", "{`table`:`ordres`}"), "error.hint",
                         "orders");
}

static void test_describe_table_accepts_schema_qualified_name(void **state)
{
    Server *server = remote_start_mcp_server(*state, "", "");

    assert_json(server_call(server, "describe_table", "{`table`:`archive.orders`}"), "columns.#",
                "1");
    assert_json(server_call(server, "describe_table", "{`table`:`public.orders`}"), "columns.#",
                "4");
}

static void test_schema_snapshot_reports_constraints_and_triggers(void **state)
{
    Server *server = remote_start_mcp_server(*state, "", "");
    const cJSON *snapshot = server_call(server, "schema_snapshot", "{}");

    assert_json_contains(snapshot, "tables.name=customers.columns.2", " UNIQUE");
    assert_json_contains(snapshot, "tables.name=customers.columns.3", "DEFAULT 'basic'");
    assert_json_contains(snapshot, "tables.name=orders.columns.1", "(id) ON DELETE CASCADE");
    assert_json_contains(snapshot, "tables.name=orders.constraints.0", "CHECK(");
    assert_json(snapshot, "tables.name=orders.triggers", "[`orders_checked BEFORE INSERT`]");
    assert_json(snapshot, "tables.name=order_lines.constraints",
                "[`PRIMARY KEY(order_id, position)`]");
}

static void test_schema_snapshot_with_ddl_returns_create_statements(void **state)
{
    Server *server = remote_start_mcp_server(*state, "", "");
    const cJSON *ddl = server_call(server, "schema_snapshot", "{`ddl`:true}");

    assert_json_contains(ddl, "tables.name=orders.sql", "CREATE INDEX");
    assert_json_contains(ddl, "tables.name=large_orders.sql", "CREATE VIEW");
}

static void test_schema_resource_includes_triggers(void **state)
{
    Server *server = remote_start_mcp_server(*state, "", "");

    assert_json_contains(
        server_request(server, "resources/read", "{`uri`:`schema://warehouse%2Fprod`}"),
        "result.contents.0.text", "CREATE TRIGGER");
}

static void test_schema_snapshot_paginates_large_schema(void **state)
{
    constexpr int TABLE_COUNT = 130;
    const char *create_sql = "", *drop_sql = "DROP TABLE many_0";
    int listed_count = 0;

    for (int i = 0; i < TABLE_COUNT; i++) {
        create_sql =
            scratch_format("%sCREATE TABLE many_%d (of_many_%d INTEGER);\n", create_sql, i, i);
        drop_sql = i > 0 ? scratch_format("%s, many_%d", drop_sql, i) : drop_sql;
    }
    remote_run_admin_sql(*state, create_sql);
    Server *server = remote_start_mcp_server(*state, "--max-bytes 14000", "");
    for (const cJSON *offset = json_parse_or_fail("0"), *table; offset;) {
        const cJSON *page = server_call(server, "schema_snapshot", "{`match`:`many_`,`offset`:%s}",
                                        json_to_string(offset));
        cJSON_ArrayForEach (table, json_get_at(page, "tables")) {
            assert_contains(json_get_string_at(table, "columns.0"),
                            scratch_format("of_%s ", json_get_string_at(table, "name")));
            listed_count++;
        }
        offset = json_get_at(page, "nextOffset");
    }
    remote_run_admin_sql(*state, drop_sql);
    assert_int_equal(listed_count, TABLE_COUNT);
}

static void test_read_only_login_sees_only_granted_schema(void **state)
{
    const TestEngine *engine = *state;

    remote_write_config(engine,
                        scratch_format("%s://reader:reader-password@127.0.0.1:%s/shop",
                                       engine->type, remote_get_port(engine)),
                        "");
    Server *server = server_start("");
    assert_json(server_call(server, "describe_table", "{`table`:`orders`}"), "foreignKeys.0.table",
                "`customers`");
    assert_json(server_call(server, "list_tables", "{`match`:`archive`}"), "tables", "[]");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        REMOTE_TEST(test_list_tables_returns_matching_tables_and_views),
        REMOTE_TEST(test_list_tables_counts_small_table_exactly),
        REMOTE_TEST(test_list_tables_sql_name_is_valid_in_query),
        REMOTE_TEST(test_describe_table_estimates_large_row_count),
        REMOTE_TEST(test_describe_table_returns_full_schema),
        REMOTE_TEST(test_describe_table_reports_composite_keys),
        REMOTE_TEST(test_describe_table_returns_view_sql),
        REMOTE_TEST(test_describe_table_accepts_name_that_needs_quotes),
        REMOTE_TEST(test_describe_table_does_not_evaluate_name_as_sql),
        REMOTE_TEST(test_describe_table_suggests_similar_name),
        REMOTE_TEST_ON(test_describe_table_accepts_schema_qualified_name, postgresql),
        REMOTE_TEST(test_schema_snapshot_reports_constraints_and_triggers),
        REMOTE_TEST(test_schema_snapshot_with_ddl_returns_create_statements),
        REMOTE_TEST(test_schema_resource_includes_triggers),
        REMOTE_TEST(test_schema_snapshot_paginates_large_schema),
        REMOTE_TEST(test_read_only_login_sees_only_granted_schema),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
