/* Enforcement of an environment's policy, for every name that resolves to its file. */
#include "support/config_fixture.h"

#include <unistd.h>

#define INSERT "{`database`:`shop`,`sql`:`INSERT INTO t VALUES (4)`,`confirmDestructive`:true%s}"

static const char ENDLESS_QUERY[] =
    "WITH n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT i FROM n";

static Server *start_server(const char *flags, const char *members)
{
    fixture_exec("a.db", "CREATE TABLE IF NOT EXISTS t AS VALUES (1), (2), (3)");
    return start_server_with_policy(flags, members);
}

static void test_read_only_policy_rejects_write_tools(void **)
{
    static const char *const calls[][2] = {
        {"execute", "`sql`:`INSERT INTO t VALUES (4)`"}, {"undo", "`operationId`:`x`"},
        {"restore_snapshot", "`snapshotId`:`x`"},        {"merge", "`branch`:`b`"},
        {"branch", "`action`:`create`,`name`:`b`"},      {"append_insight", "`insight`:`x`"},
    };
    Server *server = start_server("", "`readOnly`:true");
    for (size_t i = 0; i < COUNT_OF(calls); i++)
        assert_error(server_call(server, calls[i][0], "{`database`:`shop`,%s}", calls[i][1]),
                     "READ_ONLY");
}

static void test_read_only_policy_allows_preview(void **)
{
    assert_ok(
        call_sql_tool(start_server("", "`readOnly`:true"), "preview", "shop", "DELETE FROM t"));
}

static void test_read_only_policy_does_not_affect_other_file(void **)
{
    Server *server = start_server("", "`readOnly`:true");
    fixture_exec("b.db", "CREATE TABLE t(x)");
    assert_ok(call_sql_tool(server, "execute", "b.db", "INSERT INTO t VALUES (4)"));
}

static void test_policy_applies_to_every_alias_of_file(void **)
{
    Server *server = start_server("", "");
    assert_int_equal(symlink("a.db", "soft.db"), 0);
    assert_int_equal(link("a.db", "hard.db"), 0);
    write_config_file("{`databases`:{`shop`:{`environments`:{`loose`:{`path`:`a.db`,`maxRows`:2},"
                      "`strict`:{`path`:`soft.db`,`readOnly`:true,`maxRows`:1}}}}}");
    const char *names[] = {"shop/loose", "shop/strict", "a.db",
                           "soft.db",    "hard.db",     scratch_get_path("./a.db")};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        assert_error(call_sql_tool(server, "execute", names[i], "DELETE FROM t"), "READ_ONLY");
        assert_json(call_sql_tool(server, "query", names[i], "SELECT * FROM t"), "rows", "[[1]]");
    }
}

static void test_policy_applies_to_file_that_does_not_exist(void **)
{
    Server *server = start_server("", "");
    write_config_file(
        "{`databases`:{`shop`:{`environments`:{`later`:{`path`:`new.db`,`readOnly`:true}}}}}");
    assert_error(server_call(server, "execute",
                             "{`database`:`new.db`,`sql`:`CREATE TABLE u(x)`,`create`:true}"),
                 "READ_ONLY");
}

static void test_config_file_as_database_is_denied(void **)
{
    assert_error(call_sql_tool(start_server("", ""), "query", "c.json", "SELECT 1"), "PATH_DENIED");
}

static void test_policy_max_rows_overrides_default_and_caps_flag(void **)
{

    static const char *const cases[][2] = {
        {"", "300"}, {"--max-rows 2", "2"}, {"--max-rows 400", "300"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_json(call_sql_tool(start_server(cases[i][0], "`maxRows`:300"), "query", "shop",
                                  ENDLESS_QUERY),
                    "rowCount", cases[i][1]);
}

static void test_policy_timeout_caps_flag(void **)
{
    assert_error(call_sql_tool(start_server("--timeout 1000", "`commandTimeout`:0.05"), "query",
                               "shop", scratch_format("%s WHERE i < 0", ENDLESS_QUERY)),
                 "QUERY_TIMEOUT");
}

static void test_production_write_ignores_agent_confirmation(void **)
{
    Server *server = start_server("--confirm agent", "`isProduction`:true");
    const cJSON *reply = server_call(server, "execute", INSERT, "");
    assert_error(reply, "CONFIRMATION_REQUIRED");
    assert_error(
        server_call(server, "execute", INSERT,
                    scratch_format(",`previewId`:`%s`", json_get_string_at(reply, "previewId"))),
        "CONFIRMATION_REQUIRED");

    assert_rows("a.db", "SELECT count(*) FROM t", "3");
}

static void test_production_branch_needs_approval_only_to_merge(void **)
{
    Server *server = start_server("--confirm agent", "`isProduction`:true");
    assert_ok(server_call(server, "branch", "{`database`:`shop`,`action`:`create`,`name`:`b`}"));
    assert_ok(server_call(server, "execute", INSERT, ",`branch`:`b`"));
    assert_error(
        server_call(server, "merge", "{`database`:`shop`,`branch`:`b`,`confirmDestructive`:true}"),
        "CONFIRMATION_REQUIRED");
    assert_rows("a.db", "SELECT count(*) FROM t", "3");
}

static void test_production_vacuum_needs_approval(void **)
{
    Server *server = start_server("--confirm agent", "`isProduction`:true");
    assert_error(server_call(server, "execute",
                             "{`database`:`shop`,`sql`:`VACUUM`,`confirmDestructive`:true}"),
                 "CONFIRMATION_REQUIRED");
    assert_rows("a.db", "SELECT count(*) FROM t", "3");
}

static void test_production_write_prompts_under_confirm_agent(void **)
{
    start_server("", "`isProduction`:true");
    Server *server = server_spawn("mcp --config c.json --confirm agent");
    server_initialize(server, "2025-11-25", "{`elicitation`:{}}");
    server_send_call(server, "1", "execute", scratch_format(INSERT, ""), "");
    const cJSON *request = server_receive(server);
    assert_json(request, "method", "`elicitation/create`");
    server_send(server,
                "{`jsonrpc`:`2.0`,`id`:%s,`result`:{`action`:`accept`,`content`:{`confirm`:true}}}",
                json_to_string(json_get_at(request, "id")));
    assert_ok(server_parse_tool_result(server_receive(server)));
    assert_rows("a.db", "SELECT count(*) FROM t", "4");
}

static Server *start_with_keywords(void)
{
    Server *server = start_server("", "");
    write_config_file(
        "{`defaultDisabledKeywords`:[`union  all`],"
        "`defaultDisabledKeywordsByType`:{`sqlite`:[`randomblob`],`mysql`:[`SELECT`]},"
        "`databases`:{`shop`:{`environments`:{`prod`:{`path`:`a.db`,"
        "`disabledKeywords`:[`DISTINCT`]}}}}}");
    return server;
}

static void test_disabled_keyword_is_blocked_in_every_sql_argument(void **)
{
    static const char *const blocked[] = {
        "SELECT 1 UNION/**/\n aLL SELECT 2",
        "SELECT RandomBlob(1)",
        "SELECT [randomblob] (1)",
        "SELECT distinct 1",
    };
    Server *server = start_with_keywords();
    for (size_t i = 0; i < COUNT_OF(blocked); i++) {
        assert_error(call_sql_tool(server, "query", "shop", blocked[i]), "SQL_BLOCKED");
        assert_error(call_sql_tool(server, "preview", "shop", blocked[i]), "SQL_BLOCKED");
        assert_error(call_sql_tool(server, "execute", "shop", blocked[i]), "SQL_BLOCKED");
        assert_json(call_sql_tool(server, "dry_run", "shop", blocked[i]), "blocked", "true");
        assert_error(
            server_call(server, "execute", INSERT,
                        scratch_format(",`verify`:[`SELECT 1`,%s]", json_quote_string(blocked[i]))),
            "SQL_BLOCKED");
    }
}

static void test_unconfigured_file_gets_only_default_disabled_keywords(void **)
{
    Server *server = start_with_keywords();
    fixture_exec("b.db", "CREATE TABLE t(x)");
    assert_error(call_sql_tool(server, "query", "b.db", "SELECT 1 UNION ALL SELECT 2"),
                 "SQL_BLOCKED");
    assert_error(call_sql_tool(server, "query", "b.db", "SELECT RandomBlob(1)"), "SQL_BLOCKED");
    assert_ok(call_sql_tool(server, "query", "b.db", "SELECT distinct 1"));
}

static void test_disabled_keyword_matches_only_tokens(void **)
{
    static const char *const allowed[] = {
        "SELECT 'distinct', 1 AS \"distinct\", 2 AS distinct_count -- DISTINCT",
        "SELECT 1 UNION SELECT ALL 2 /* randomblob(1) */",
    };
    Server *server = start_with_keywords();
    for (size_t i = 0; i < COUNT_OF(allowed); i++) {
        assert_ok(call_sql_tool(server, "query", "shop", allowed[i]));
        assert_json(call_sql_tool(server, "dry_run", "shop", allowed[i]), "blocked", "false");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(test_read_only_policy_rejects_write_tools),
        SCRATCH_TEST(test_read_only_policy_allows_preview),
        SCRATCH_TEST(test_read_only_policy_does_not_affect_other_file),
        SCRATCH_TEST(test_policy_applies_to_every_alias_of_file),
        SCRATCH_TEST(test_policy_applies_to_file_that_does_not_exist),
        SCRATCH_TEST(test_config_file_as_database_is_denied),
        SCRATCH_TEST(test_policy_max_rows_overrides_default_and_caps_flag),
        SCRATCH_TEST(test_policy_timeout_caps_flag),
        SCRATCH_TEST(test_production_write_ignores_agent_confirmation),
        SCRATCH_TEST(test_production_branch_needs_approval_only_to_merge),
        SCRATCH_TEST(test_production_vacuum_needs_approval),
        SCRATCH_TEST(test_production_write_prompts_under_confirm_agent),
        SCRATCH_TEST(test_disabled_keyword_is_blocked_in_every_sql_argument),
        SCRATCH_TEST(test_unconfigured_file_gets_only_default_disabled_keywords),
        SCRATCH_TEST(test_disabled_keyword_matches_only_tokens),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
