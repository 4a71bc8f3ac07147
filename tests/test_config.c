/* Parsing and reloading the configuration file, and resolving the names that it defines. */
#include "support/config_fixture.h"

#include "config/config.h"

#include <stdio.h>
#include <string.h>

#define ENVIRONMENT(members) "{`databases`:{`a`:{`environments`:{\n`e`:{" members "}}}}}"
#define SERVER "`type`:`mysql`,`connectionString`:`Server=${LOCALDB_NO_SUCH_HOST};Password=hunter2`"
#define UNINTERRUPTIBLE_SQL \
    "SELECT instr(printf('%.*c', 4000000, 'a'), printf('%.*c', 2000000, 'a') || 'b')"

static bool release_config(void *config)
{
    config_free(config);
    return true;
}

/* Returns nullptr on failure. */
static const Config *parse_config(const char *backtick_json, Error *err)
{
    static const Settings settings = {.config_path = "/etc/x/c.json", .data_dir = "/data"};
    Config *config = arena_allocate(scratch_get_arena(), sizeof *config);
    const char *source = json_replace_backticks(backtick_json);

    scratch_set_case_label("%s", source);
    scratch_defer(release_config, config);
    return config_parse(config, &settings, source, strlen(source), err) ? config : nullptr;
}

static void test_config_parse_reads_every_key(void **)
{
    Error err;
    scratch_setenv("HOME", "/home/u");
    const Config *config = parse_config(
        "{`defaultDisabledKeywords`:[`DROP`],`defaultDisabledKeywordsByType`:{`mysql`:[`LOAD "
        "DATA`]},"
        "`audit`:{`enabled`:false,`logPath`:`logs/a.log`,`maxFileSizeMB`:0.5,`maxRetentionDays`:7},"
        "`databases`:{`shop`:{`environments`:{`test`:{`type`:`sqlite`,`path`:`~/t.db`},"
        "`prod`:{`path`:`p.db`,`isProduction`:true,`readOnly`:true,`maxRows`:100,"
        "`commandTimeout`:2.5,`disabledKeywords`:[`A`,`B C`],`hide`:[`u.p`]},`w`:{" SERVER "}},"
        "`displayName`:`Caf\\u00e9 \\`1\\``,`defaultEnvironment`:`test`}}}",
        &err);
    assert_non_null(config);
    assert_string_equal(config->disabled_keywords.items[0], "DROP");
    assert_string_equal(config->disabled_by_engine[ENGINE_MYSQL].items[0], "LOAD DATA");
    assert_string_equal(config->audit.log_path, "/etc/x/logs/a.log");
    assert_true(!config->audit.enabled && config->audit.max_megabytes == 0.5);
    assert_int_equal(config->audit.retention_days, 7);
    assert_string_equal(config_find_environment(config, "shop")->path, "/home/u/t.db");
    assert_string_equal(config_find_environment(config, "shop")->display_name, "Caf\xC3\xA9 \"1\"");
    assert_int_equal(config_find_environment(config, "shop/w")->engine, ENGINE_MYSQL);
    assert_null(config_find_environment(config, "prod"));

    const Policy *prod = &config_find_environment(config, "shop/prod")->policy;
    assert_string_equal(config_find_environment(config, "shop/prod")->path, "/etc/x/p.db");
    assert_true(prod->is_production && prod->read_only);
    assert_true(prod->max_rows == 100 && prod->timeout_seconds == 2.5);
    assert_string_equal(prod->disabled_keywords.items[1], "B C");
    assert_string_equal(prod->hidden_columns.items[0], "u.p");
}

static void test_config_parse_empty_object_enables_audit_log(void **)
{
    Error err;
    AuditSettings audit = parse_config("{}", &err)->audit;
    assert_true(audit.enabled && audit.max_megabytes == 10 && audit.retention_days == 30);
    assert_string_equal(audit.log_path, "/data/audit.log");
}

static void test_config_parse_accepts_comments_bom_and_trailing_commas(void **)
{
    static const char *const sources[] = {
        "\xEF\xBB\xBF" ENVIRONMENT("`path`:`/a//#/*b*/`"),
        "// `x`\r\n" ENVIRONMENT("`path`:`/a//#/*b*/`\r\n") "\r\n// end",
        "# one\r" ENVIRONMENT("/* } */`path`/**/:\t`/a//#/*b*/` // ,\n"),
        ENVIRONMENT("`hide`:[`t.c`, /* `t.d` */ ],`path`:`/a//#/*b*/`,"),
    };
    for (size_t i = 0; i < COUNT_OF(sources); i++) {
        Error err;
        const Config *config = parse_config(sources[i], &err);
        assert_non_null(config);
        assert_string_equal(config_find_environment(config, "a")->path, "/a//#/*b*/");
    }
}

static void test_config_parse_error_reports_position_without_secrets(void **)
{
    static const char *const cases[][2] = {
        {"", "line 1, column 1:"},
        {"[]", "line 1, column 1:"},
        {"{} {}", "line 1, column 4:"},
        {"{,}", "line 1, column 2:"},
        {"\xEF\xBB\xBF{'audit':{}}", "line 1, column 2:"},
        {"{\r\n\r\n /* \xC3\xA9 */ `audit` {}}", "line 3, column 18:"},
        {"{}\n/* x", "line 2, column 1:"},
        {"{`audit`:{},\n`audit`:{}}", "line 2, column 1:"},
        {"{`audit`:{`maxRetentionDays`:0}}", "line 1, column 30:"},
        {"{`defaultDisabledKeywordsByType`:{`mssql`:[]}}", "line 1, column 35:"},
        {"{`databases`:{`a`:{}}}", "line 1, column 15:"},
        {"{`databases`:{`a/b`:{`environments`:{`e`:{`path`:`a`}}}}}", "line 1, column 15:"},
        {"{`databases`:{`a`:{\n`defaultEnvironment`:`f`,`environments`:{`e`:{`path`:`a`}}}}}",
         "line 2, column 1:"},
        {ENVIRONMENT(""), "line 2, column 1:"},
        {ENVIRONMENT("`path`:`a` `readOnly`:true"), "line 2, column 17:"},
        {ENVIRONMENT("`readOnly`:`true`"), "line 2, column 17:"},
        {ENVIRONMENT("`readOnly`:null"), "line 2, column 17:"},
        {ENVIRONMENT("`maxRows`:1.5"), "line 2, column 16:"},
        {ENVIRONMENT("`path`:`C:\\temp\\new.db`"), "line 2, column 13:"},
        {ENVIRONMENT("`path`:`caf\xE9`"), "line 2, column 13:"},
        {ENVIRONMENT("`hide`:`t.c`"), "line 2, column 13:"},
        {ENVIRONMENT("`hide`:[`t.c`,`password`]"), "line 2, column 20:"},
        {ENVIRONMENT("`disabledKeywords`:[`DROP, DELETE`]"), "line 2, column 26:"},
        {ENVIRONMENT("`type`:`Password=hunter2`"), "line 2, column 13:"},
        {ENVIRONMENT("`Password=hunter2`:1"), "line 2, column 6:"},
        {ENVIRONMENT("`connectionString`:`Password=hunter2`"), "line 2, column 1:"},
        {ENVIRONMENT(SERVER ",`hide`:[`t.c`]"), "line 2, column 1:"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Error err;
        assert_null(parse_config(cases[i][0], &err));
        assert_int_equal(err.code, ERR_BAD_FILE);
        assert_memory_equal(err.message, cases[i][1], strlen(cases[i][1]));
        assert_null(strstr(scratch_format("%s%s", err.message, err.hint), "hunter2"));
    }
}

static void test_config_parse_unknown_key_suggests_closest_key(void **)
{
    Error err;
    assert_null(parse_config(ENVIRONMENT("`path`:`a`,`isProdution`:true"), &err));
    assert_true(strstr(err.hint, "isProduction") < strstr(err.hint, "connectionString"));
}

static void test_config_parse_truncated_file_fails(void **)
{
    static const char source[] = "// x\n" ENVIRONMENT("`path`:`a`,`readOnly`:true,");
    for (size_t length = 0; length < strlen(source); length++)
        assert_null(parse_config(arena_copy(scratch_get_arena(), source, length), &(Error){}));
}

static void test_startup_invalid_config_exits_with_1(void **)
{
    assert_int_equal(server_stop(server_spawn("mcp")), 0);
    assert_int_equal(server_stop(server_spawn("mcp --config c.json")), 1);
    assert_int_equal(server_stop(server_spawn("mcp --config .")), 1);
    write_config_file("{`database`:{}}");
    assert_int_equal(server_stop(server_spawn("mcp --config c.json")), 1);
    assert_int_equal(server_stop(server_spawn("list-databases --config c.json")), 1);
    scratch_setenv("LOCALDB_CONFIG", "c.json");
    assert_int_equal(server_stop(server_spawn("mcp")), 1);
    write_config_file("{}%s", scratch_repeat(" ", CONFIG_MAX_BYTES));
    assert_int_equal(server_stop(server_spawn("mcp")), 1);
}

static void create_shop_project(void)
{
    fixture_exec("test.db", "CREATE TABLE t AS SELECT 'test' x");
    fixture_exec("live.db", "CREATE TABLE t AS SELECT 'live' x");
    write_config_file(
        "{`databases`:{`shop`:{`displayName`:`Shop`,`defaultEnvironment`:`test`,"
        "`environments`:{`test`:{`path`:`%s`},`prod`:{`path`:`%s`,`isProduction`:true},"
        "`far`:{" SERVER "}}}}}",
        scratch_get_path("test.db"), scratch_get_path("live.db"));
}

static Server *start_shop_server(void)
{
    create_shop_project();
    return server_start("--config c.json");
}

static void test_configured_name_resolves_to_its_environment(void **)
{
    Server *server = start_shop_server();
    assert_json(server_call_sql(server, "query", "SELECT x FROM t"), "rows", "[[`test`]]");
    assert_json(call_sql_tool(server, "query", "shop", "SELECT x FROM t"), "rows", "[[`test`]]");
    assert_json(call_sql_tool(server, "query", "shop/prod", "SELECT x FROM t"), "rows.0.0",
                "`live`");
}

static void test_unknown_environment_is_not_created_as_file(void **)
{
    assert_error(server_call(start_shop_server(), "execute",
                             "{`database`:`shop/prd`,`sql`:`CREATE TABLE u(x)`,`create`:true}"),
                 "DATABASE_NOT_FOUND");
}

static void test_list_databases_describes_environments(void **)
{
    const cJSON *list = server_call(start_shop_server(), "list_databases", "{}");
    assert_json(list, "databases.#", "3");
    assert_json(list, "databases.name=shop/test.default", "true");
    assert_json(list, "databases.name=shop/test.production", "absent");
    assert_json(list, "databases.name=shop/prod.production", "true");
    assert_json(list, "databases.name=shop/prod.displayName", "`Shop`");
    assert_json(list, "databases.name=shop/far.type", "`mysql`");
}

static void test_server_environment_replies_omit_password(void **)
{
    Server *server = start_shop_server();
    const cJSON *list = server_call(server, "list_databases", "{}");
    const cJSON *failure = call_sql_tool(server, "query", "shop/far", "SELECT 1");
    assert_error(failure, "UNAVAILABLE");
    assert_null(
        strstr(scratch_format("%s%s", json_to_string(list), json_to_string(failure)), "hunter2"));
}

static void test_environments_are_exposed_as_resources(void **)
{
    Server *server = start_shop_server();
    assert_json(server_request(server, "resources/list", "{}"), "result.resources.#", "4");
    assert_json_contains(server_request(server, "resources/read", "{`uri`:`schema://shop%2Fprod`}"),
                         "result.contents.0.text", "CREATE TABLE");
}

static void create_default_config(void)
{
    create_shop_project();
    assert_true(platform_make_directory(scratch_get_path(".config/localdb"), &(Error){}));
    assert_int_equal(rename("c.json", ".config/localdb/config.json"), 0);
}

static void test_default_config_without_paths_serves_its_environments(void **)
{
    create_default_config();
    assert_json(server_call(server_start(""), "list_databases", "{}"), "databases.#", "3");
}

static void test_default_config_with_explicit_paths_adds_no_database(void **)
{
    create_default_config();
    assert_error(call_sql_tool(server_start("live.db"), "query", "shop", "SELECT 1"),
                 "DATABASE_NOT_FOUND");
}

static void test_default_config_policy_applies_to_explicit_paths(void **)
{
    create_default_config();
    assert_error(server_call_sql(server_start("live.db"), "execute", "INSERT INTO t VALUES (1)"),
                 "CONFIRMATION_REQUIRED");
}

static void test_default_config_names_resolve_in_tool_commands(void **)
{
    create_default_config();
    Server *command = server_spawn("query shop/prod SELECT*FROM(t) --json");
    assert_json(server_receive(command), "rows", "[[`live`]]");
}

static void test_project_without_default_requires_full_name(void **)
{
    write_config_file(
        "{`databases`:{`a`:{`environments`:{`x`:{`path`:`x.db`},`y`:{`path`:`y.db`}}}}}");
    Server *server = server_start("--config c.json");
    assert_error(call_sql_tool(server, "query", "a", "SELECT 1"), "BAD_ARGUMENT");
    assert_error(server_call_sql(server, "query", "SELECT 1"), "BAD_ARGUMENT");
}

static const cJSON *insert_row(Server *server)
{
    return call_sql_tool(server, "execute", "a.db", "INSERT INTO t VALUES (1)");
}

static void assert_rejected_with_warning(Server *server, const char *code)
{
    const cJSON *result = insert_row(server);
    assert_error(result, code);
    assert_json_contains(result, "warnings.0", "c.json");
}

static void test_config_change_applies_to_next_call(void **)
{
    fixture_exec("a.db", "CREATE TABLE t(x)");
    Server *server = start_server_with_policy("", "");
    for (int iteration = 0; iteration < 5; iteration++) {
        write_policy_config("`readOnly`:false");
        assert_ok(insert_row(server));
        write_policy_config("`readOnly`:true ");
        assert_error(insert_row(server), "READ_ONLY");
    }
    assert_rows("a.db", "SELECT count(*) FROM t", "5");
}

static void test_invalid_config_closes_database_until_fixed(void **)
{
    fixture_exec("a.db", "CREATE TABLE t(x)");
    Server *server = start_server_with_policy("", "`readOnly`:true");
    assert_error(insert_row(server), "READ_ONLY");
    write_policy_config("`readonly`:false");
    assert_rejected_with_warning(server, "BAD_FILE");
    write_config_file("%s", "");
    assert_rejected_with_warning(server, "BAD_FILE");
    assert_int_equal(remove("c.json"), 0);
    assert_rejected_with_warning(server, "BAD_FILE");
    write_config_file("{}");
    assert_json(insert_row(server), "warnings", "absent");
    assert_rows("a.db", "SELECT count(*) FROM t", "1");
}

static void test_new_worker_with_removed_config_inherits_last_valid_config(void **)
{
    fixture_exec("a.db", "CREATE TABLE t(x)");
    Server *server = start_server_with_policy("", "`readOnly`:true");
    assert_int_equal(remove("c.json"), 0);
    assert_rejected_with_warning(server, "READ_ONLY"); /* This call starts the first worker. */

    write_policy_config("`readOnly`:true,`commandTimeout`:0.25,`maxRows`:1");
    const cJSON *timed_out = call_sql_tool(server, "query", "shop", UNINTERRUPTIBLE_SQL);
    assert_error(timed_out, "QUERY_TIMEOUT");
    assert_json_contains(timed_out, "error.message", "0.25");
    assert_int_equal(remove("c.json"), 0);
    assert_rejected_with_warning(server, "READ_ONLY");
    assert_json(call_sql_tool(server, "query", "shop", "VALUES (1), (2)"), "rows", "[[1]]");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(test_config_parse_reads_every_key),
        SCRATCH_TEST(test_config_parse_empty_object_enables_audit_log),
        SCRATCH_TEST(test_config_parse_accepts_comments_bom_and_trailing_commas),
        SCRATCH_TEST(test_config_parse_error_reports_position_without_secrets),
        SCRATCH_TEST(test_config_parse_unknown_key_suggests_closest_key),
        SCRATCH_TEST(test_config_parse_truncated_file_fails),
        SCRATCH_TEST(test_startup_invalid_config_exits_with_1),
        SCRATCH_TEST(test_configured_name_resolves_to_its_environment),
        SCRATCH_TEST(test_unknown_environment_is_not_created_as_file),
        SCRATCH_TEST(test_list_databases_describes_environments),
        SCRATCH_TEST(test_server_environment_replies_omit_password),
        SCRATCH_TEST(test_environments_are_exposed_as_resources),
        SCRATCH_TEST(test_default_config_without_paths_serves_its_environments),
        SCRATCH_TEST(test_default_config_with_explicit_paths_adds_no_database),
        SCRATCH_TEST(test_default_config_policy_applies_to_explicit_paths),
        SCRATCH_TEST(test_default_config_names_resolve_in_tool_commands),
        SCRATCH_TEST(test_project_without_default_requires_full_name),
        SCRATCH_TEST(test_config_change_applies_to_next_call),
        SCRATCH_TEST(test_invalid_config_closes_database_until_fixed),
        SCRATCH_TEST(test_new_worker_with_removed_config_inherits_last_valid_config),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
