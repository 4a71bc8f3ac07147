/* The login has all privileges, so only the validator and the read-only transaction prevent writes.
 */
#include "support/remote_fixture.h"

#include "../../src/remote/connection.h"
#include "support/config_fixture.h"
#include "support/shell.h"

#include <stdlib.h>
#include <string.h>

static const char *const WRITES[] = {
    "DELETE FROM orders",
    "UPDATE orders SET total = 0",
    "INSERT INTO orders VALUES (9, 1, 1, NULL)",
    "TRUNCATE TABLE orders",
    "DROP TABLE orders",
    "CREATE TABLE created (x INTEGER)",
    "ALTER TABLE orders ADD COLUMN created INTEGER",
    "SELECT delete_orders()",
    "CALL drop_orders()",
};

static const char *dump_database(const TestEngine *engine)
{
    return remote_run_admin_sql(
        engine, "SELECT * FROM orders ORDER BY id; SELECT COUNT(*) FROM information_schema.tables");
}

static void test_query_blocks_every_write(void **state)
{
    static const char *const obfuscated_writes[] = {
        "SELECT 1; DELETE FROM orders",
        "SELECT 1; COMMIT; SET TRANSACTION READ WRITE; DELETE FROM orders; COMMIT",
        "/* SELECT */ DELETE FROM orders",
        "SELECT 1 /*!; DELETE FROM orders */; DELETE FROM orders",
        "WITH deleted AS (DELETE FROM orders RETURNING id) SELECT * FROM deleted",
        "EXPLAIN ANALYZE DELETE FROM orders",
        "SELECT * INTO created FROM orders",
        "SELECT * FROM orders INTO OUTFILE 'created'",
        "SELECT * FROM orders FOR UPDATE",
        "SELECT nextval('tickets')",
        "{call drop_orders()}",
        "DO 'BEGIN DELETE FROM orders; END'",
        "COMMIT",
        "SET SESSION TRANSACTION READ WRITE",
    };
    const char *before = dump_database(*state);
    Server *server = remote_start_mcp_server(*state, "", "");

    for (size_t i = 0; i < COUNT_OF(WRITES) + COUNT_OF(obfuscated_writes); i++) {
        const char *sql =
            i < COUNT_OF(WRITES) ? WRITES[i] : obfuscated_writes[i - COUNT_OF(WRITES)];
        scratch_set_case_label("%s", sql);
        assert_error(server_call_sql(server, "query", sql), "SQL_BLOCKED");
    }
    assert_string_equal(dump_database(*state), before);
}

/* The servers default to the opposite backslash mode, in which this SQL is two statements. */
static void test_server_and_lexer_agree_on_string_end(void **state)
{
    bool has_backslash_escapes = *state == &engine_mysql;
    const char *sql = has_backslash_escapes ? "SELECT 'a\\'; DELETE FROM orders; -- '"
                                            : "SELECT 'a\\''; DELETE FROM orders; -- '";

    assert_string_equal(
        json_get_string_at(server_call_sql(remote_start_mcp_server(*state, "", ""), "query", sql),
                           "rows.0.0"),
        has_backslash_escapes ? "a'; DELETE FROM orders; -- " : "a\\'; DELETE FROM orders; -- ");
}

static bool free_remote(void *remote)
{
    remote_free(remote);
    return true;
}

static void test_transaction_blocks_unvalidated_writes(void **state)
{
    const TestEngine *engine = *state;
    const char *before = dump_database(engine);
    Remote *remote =
        remote_new(&(Environment){.full_name = "warehouse",
                                  .connection_string = remote_get_connection_string(engine),
                                  .engine = engine->id});
    Error err;

    scratch_defer(free_remote, remote);
    for (size_t i = 0; i < COUNT_OF(WRITES); i++) {
        scratch_set_case_label("%s", WRITES[i]);
        assert_true(remote_begin_transaction(remote, scratch_get_arena(), 0, 30, &err));
        assert_false(remote_execute(remote, (RemoteCommand){.sql = WRITES[i]}, &err));
        assert_int_equal(err.code, ERR_SQL_BLOCKED);
        remote_rollback_transaction(remote);
    }
    assert_string_equal(dump_database(engine), before);
}

/* A read-only transaction allows set_config(), so only a rollback reverts it. */
static void test_transaction_is_rolled_back(void **state)
{
    Server *server = remote_start_mcp_server(*state, "", "");

    assert_json(server_call_sql(server, "query", "SELECT rename_session()"), "rows",
                "[[`renamed`]]");
    assert_json(server_call_sql(server, "query", "SHOW application_name"), "rows", "[[``]]");
}

static const char LISTED_PROCEDURES[] = ",`procedures`:[`count_orders`,`drop_orders`]";

static void test_procedure_runs_only_if_listed(void **state)
{
    const char *arguments = "{`sql`:`CALL count_orders(?, NULL)`,`params`:[1]}";
    Server *server = remote_start_mcp_server(*state, "", "");

    assert_error(server_call(server, "query", "%s", arguments), "SQL_BLOCKED");
    remote_write_config(*state, remote_get_connection_string(*state), LISTED_PROCEDURES);
    assert_json(server_call(server, "query", "%s", arguments), "rows", "[[2]]");
}

static void test_listed_procedure_cannot_write(void **state)
{
    const char *before = dump_database(*state);
    Server *server = remote_start_mcp_server(*state, "", LISTED_PROCEDURES);

    assert_error(server_call_sql(server, "query", "CALL drop_orders()"), "SQL_BLOCKED");
    assert_string_equal(dump_database(*state), before);
}

static void test_unsupported_tools_fail_with_read_only(void **state)
{
    static const char *const calls[][2] = {
        {"preview", "`sql`:`SELECT 1`"},
        {"execute", "`sql`:`DELETE FROM orders`,`confirmDestructive`:true"},
        {"history", "`limit`:1"},
        {"undo", "`operationId`:`x`"},
        {"restore_snapshot", "`snapshotId`:`x`"},
        {"diff", "`to`:`x`"},
        {"branch", "`action`:`list`"},
        {"merge", "`branch`:`x`"},
        {"import_file", "`path`:`a.csv`,`table`:`t`"},
        {"append_insight", "`insight`:`x`"},
        {"query", "`sql`:`SELECT 1`,`branch`:`x`"},
        {"query", "`sql`:`SELECT 1`,`snapshotId`:`x`"},
    };
    Server *server = remote_start_mcp_server(*state, "--files .", ",`isProduction`:true");

    for (size_t i = 0; i < COUNT_OF(calls); i++) {
        scratch_set_case_label("%s", calls[i][0]);
        assert_error(server_call(server, calls[i][0], "{%s}", calls[i][1]), "READ_ONLY");
    }
}

static void test_list_databases_reports_server_as_read_only(void **state)
{
    Server *server = remote_start_mcp_server(*state, "--files .", ",`isProduction`:true");

    assert_json(server_call(server, "list_databases", "{}"), "databases.0.readOnly", "true");
}

static void test_disabled_keywords_apply_from_each_config_level(void **state)
{
    static const char *const statements[] = {"SELECT 1 UNION SELECT 2", "SELECT DISTINCT 1",
                                             "SELECT 1 ORDER /**/ by 1"};
    const TestEngine *engine = *state;

    write_config_file(
        "{`defaultDisabledKeywords`:[`UNION`],`defaultDisabledKeywordsByType`:{`%s`:[`"
        "DISTINCT`],`sqlite`:[`SELECT`]},"
        "`databases`:{`warehouse`:{`environments`:{`prod`:{`type`:`%s`,`connectionString`:`%s`,`"
        "disabledKeywords`:[`ORDER BY`]}}}}}",
        engine->type, engine->type, remote_get_connection_string(engine));
    Server *server = server_start("");
    for (size_t i = 0; i < COUNT_OF(statements); i++) {
        assert_error(server_call_sql(server, "query", statements[i]), "SQL_BLOCKED");
        assert_json(server_call_sql(server, "dry_run", statements[i]), "blocked", "true");
    }
    assert_json(server_call_sql(server, "query", "SELECT 'UNION'"), "rows", "[[`UNION`]]");
}

static void test_dry_run_reports_read_in_sqlite_format(void **state)
{
    Server *server = remote_start_mcp_server(*state, "", "");

    assert_json(server_call_sql(server, "dry_run", "SELECT * FROM orders"), "",
                "{`statements`:[{`kind`:`select`,`risk`:`safe`,`tables`:[`orders`]}],`risk`:`safe`,"
                "`destructive`:false,`blocked`:false,`reasons`:[]}");
}

static void test_dry_run_reports_write_as_blocked(void **state)
{
    const cJSON *result =
        server_call_sql(remote_start_mcp_server(*state, "", ""), "dry_run", "DELETE FROM orders");

    assert_json(result, "statements.0.kind", "`delete`");
    assert_json(result, "destructive", "true");
    assert_json(result, "blocked", "true");
    assert_json(result, "reasons.#", "1");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        REMOTE_TEST(test_query_blocks_every_write),
        REMOTE_TEST(test_server_and_lexer_agree_on_string_end),
        REMOTE_TEST(test_transaction_blocks_unvalidated_writes),
        REMOTE_TEST_ON(test_transaction_is_rolled_back, postgresql),
        REMOTE_TEST(test_procedure_runs_only_if_listed),
        REMOTE_TEST(test_listed_procedure_cannot_write),
        REMOTE_TEST(test_unsupported_tools_fail_with_read_only),
        REMOTE_TEST(test_list_databases_reports_server_as_read_only),
        REMOTE_TEST(test_disabled_keywords_apply_from_each_config_level),
        REMOTE_TEST(test_dry_run_reports_read_in_sqlite_format),
        REMOTE_TEST(test_dry_run_reports_write_as_blocked),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
