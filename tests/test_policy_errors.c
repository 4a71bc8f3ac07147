/* A policy that cannot take effect closes the database that it may be intended for. */
#include "support/config_fixture.h"
#include "support/shell.h"

#include <string.h>

#define SERVER_MEMBERS "`type`:`mysql`,`connectionString`:`Server=${LOCALDB_NO_SUCH_HOST}`"

static void write_environment(const char *members)
{
    write_config_file("{`databases`:{`shop`:{`environments`:{`prod`:{%s}}}}}", members);
}

static void create_databases(void)
{
    fixture_exec("live.db", "CREATE TABLE t AS SELECT 'sesame' x");
    fixture_exec("other.db", "CREATE TABLE t(x)");
}

static Server *start_server(void)
{
    create_databases();
    write_environment("`path`:`live.db`");
    return server_start("--config c.json .");
}

static const cJSON *query_table(Server *server, const char *database)
{
    return server_call(server, "query", "{`database`:`%s`,`sql`:`SELECT x FROM t`}", database);
}

static const char *const INEFFECTIVE_POLICIES[] = {
    "`path`:`live.db `,`isProduction`:true",
    "`path`:` live.db`,`readOnly`:true",
    "`path`:`live.db`,`disabledKeywords`:[`DROP.`]",
    "`path`:`live.db`,`disabledKeywords`:[`.DROP`]",
    "`path`:`live.db`,`disabledKeywords`:[`DROP.TABLE`]",
    "`path`:`live.db`,`disabledKeywords`:[`DROP;`]",
    "`path`:`live.db`,`disabledKeywords`:[`DROP@`]",
    "`path`:`live.db`,`disabledKeywords`:[`1DROP`]",
    "`path`:`live.db`,`disabledKeywords`:[`DROP DELETE`]",
    "`path`:`live.db`,`disabledKeywords`:[`DORP`]",
    "`path`:`live.db`,`disabledKeywords`:[`udpate`]",
    "`path`:`live.db`,`disabledKeywords`:[`DROP_VIEW`]",
    "`path`:`live.db`,`disabledKeywords`:[`DROP INDEX TABLE`]",
    "`path`:`live.db`,`disabledKeywords`:[`DELETE USERS`]",
    "`path`:`live.db`,`hide`:[`x`]",
    "`path`:`live.db`,`procedures`:[`p`]",
    "`path`:`lvie.db`,`isProduction`:true",
    "`path`:`Live.sqlite`,`readOnly`:true",
    "`path`:`live.db\\u00a0`,`readOnly`:true",
    "`path`:`$HOME/live.db`,`hide`:[`t.x`]",
    "`path`:`file:live.db?mode=ro`,`maxRows`:1",
    "`path`:`live.db/`,`hide`:[`t.x`]",
    "`path`:`live.db/.`,`hide`:[`t.x`]",
    "`path`:`live.db/main`,`hide`:[`t.x`]",
    "`path`:`li*.db`,`readOnly`:true",
    "`path`:`live.db-wal`,`readOnly`:true",
};

static void test_ineffective_policy_closes_intended_file_until_corrected(void **)
{
    Server *server = start_server();
    for (size_t i = 0; i < COUNT_OF(INEFFECTIVE_POLICIES); i++) {
        scratch_set_case_label("%s", INEFFECTIVE_POLICIES[i]);
        write_environment(INEFFECTIVE_POLICIES[i]);
        assert_error(query_table(server, "live.db"), "BAD_FILE");
        assert_non_null(json_get_at(query_table(server, "shop"), "error"));
        write_environment("`path`:`live.db`");
        assert_ok(query_table(server, "live.db"));
    }
}

static void test_ineffective_policy_leaves_other_file_open(void **)
{
    Server *server = start_server();
    for (size_t i = 0; i < COUNT_OF(INEFFECTIVE_POLICIES); i++) {
        scratch_set_case_label("%s", INEFFECTIVE_POLICIES[i]);
        write_environment(INEFFECTIVE_POLICIES[i]);
        assert_ok(query_table(server, "other.db"));
    }
}

static void test_ineffective_policy_fails_cli_commands(void **)
{
    create_databases();
    for (size_t i = 0; i < COUNT_OF(INEFFECTIVE_POLICIES); i++) {
        scratch_set_case_label("%s", INEFFECTIVE_POLICIES[i]);
        write_environment(INEFFECTIVE_POLICIES[i]);
        assert_contains(
            shell_run("localdb query live.db 'SELECT x FROM t' --config c.json --json 2>&1").out,
            "BAD_FILE");
        assert_int_equal(shell_run("localdb doctor live.db --config c.json").status, 1);
    }
}

static void test_policy_on_directory_closes_its_files(void **)
{
    Server *server = start_server();
    write_environment("`path`:`.`,`readOnly`:true");
    assert_error(query_table(server, "other.db"), "BAD_FILE");
}

static void test_valid_phrases_are_accepted(void **)
{
    Server *server = start_server();
    write_environment(
        "`path`:`live.db`,`disabledKeywords`:[` DROP  TABLE "
        "`,`@@version`,`sys.objects`,`temp.t`,`LIMIT "
        "1`,`xp_cmdshell`,`later`,`deleted`,`create_time`,`DROP x`,`DELETE CASCADE`]");
    assert_json(query_table(server, "shop"), "warnings", "absent");
}

static void test_hide_added_to_server_closes_environment(void **)
{
    Server *server = start_server();
    write_environment(SERVER_MEMBERS);
    assert_error(query_table(server, "shop"), "UNAVAILABLE");
    write_environment(SERVER_MEMBERS ",`hide`:[`t.x`]");
    assert_error(query_table(server, "shop"), "BAD_FILE");
}

static void test_valid_edit_beside_ineffective_policy_applies(void **)
{
    Server *server = start_server();
    write_config_file("{`databases`:{`shop`:{`environments`:{`far`:{" SERVER_MEMBERS
                      ",`hide`:[`t.x`]},`prod`:{`path`:`live.db`,`hide`:[`t.x`]}}}}}");
    assert_error(query_table(server, "live.db"), "SQL_BLOCKED");
}

static void test_unparsable_edit_closes_every_database(void **)
{
    static const char *const edits[] = {"`path`:`live.db` `hide`:[`t.x`]",
                                        "`path`:`live.db`,`hidden`:[`t.x`]",
                                        "`path`:`live.db`,`hide`:`t.x`"};
    Server *server = start_server();
    for (size_t i = 0; i < COUNT_OF(edits); i++) {
        write_environment("`path`:`live.db`");
        assert_ok(query_table(server, "shop"));
        write_environment(edits[i]);
        assert_error(query_table(server, "shop"), "BAD_FILE");
        assert_error(query_table(server, "other.db"), "BAD_FILE");
    }
}

static void test_unparsable_edit_before_first_call_closes_database(void **)
{
    Server *server = start_server();
    write_config_file("{");
    assert_error(query_table(server, "live.db"), "BAD_FILE");
}

static void test_resources_of_closed_database_are_withheld(void **)
{
    Server *server = start_server();
    assert_ok(server_call(server, "append_insight", "{`database`:`shop`,`insight`:`sesame`}"));
    write_environment("`path`:`live.db`,`hide`:`t.x`");
    assert_not_contains(
        json_to_string(server_request(server, "resources/read", "{`uri`:`memo://insights`}")),
        "sesame");
    assert_json(server_request(server, "resources/read", "{`uri`:`schema://shop`}"), "result",
                "absent");
}

static const cJSON *create_configured_file(Server *server, const char *path)
{
    write_environment(scratch_format("`path`:`%s`,`disabledKeywords`:[`DROP`]", path));
    return server_call(server, "execute",
                       "{`database`:`shop`,`sql`:`CREATE TABLE u(x)`,`create`:true}");
}

static void test_create_of_missing_configured_file_succeeds(void **)
{
    assert_ok(create_configured_file(start_server(), "future.db"));
}

static void test_create_of_misspelled_configured_file_fails(void **)
{
    assert_error(create_configured_file(start_server(), "liv.db"), "BAD_FILE");
}

static void test_similar_file_with_own_environment_stays_open(void **)
{
    Server *server = start_server();
    write_config_file("{`databases`:{`shop`:{`environments`:{`test`:{`path`:`live.db`},`prod`:{`"
                      "path`:`live2.db`,`readOnly`:true}}}}}");
    assert_ok(query_table(server, "live.db"));
}

static const cJSON *query_numbered_sibling(const char *policy)
{
    Server *server = start_server();
    fixture_exec("app2.db", "CREATE TABLE t(x)");
    write_environment(scratch_format("`path`:`app3.db`,%s", policy));
    return query_table(server, "app2.db");
}

static void test_unbound_limit_leaves_numbered_sibling_open(void **)
{
    assert_ok(query_numbered_sibling("`maxRows`:1"));
}

static void test_unbound_hide_closes_numbered_sibling(void **)
{
    assert_error(query_numbered_sibling("`hide`:[`t.x`]"), "BAD_FILE");
}

static void test_unmatched_hide_entry_blocks_schema_tools(void **)
{
    Server *server = start_server();
    write_environment("`path`:`live.db`,`hide`:[`t.y`]");
    assert_error(server_call(server, "list_tables", "{`database`:`shop`}"), "SQL_BLOCKED");
}

static void test_list_databases_reports_closed_databases(void **)
{
    static const char *const cases[][2] = {
        {"`path`:`live.db`,`hide`:[`t.y`]", "t.y"},
        {"`path`:`liv.db`,`readOnly`:true", "liv.db"},
        {"`path`:`live.db `,`readOnly`:true", "space"},
        {"`path`:`live.db`,,", "line 1"},
    };
    Server *server = start_server();
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        write_environment(cases[i][0]);
        assert_json_contains(server_call(server, "list_databases", "{}"),
                             "databases.name=shop/prod.closed", cases[i][1]);
    }
}

static void test_list_databases_warns_about_unknown_keyword(void **)
{
    Server *server = start_server();
    write_environment("`path`:`live.db`,`disabledKeywords`:[`DROP`,`DELET`]");
    assert_json_contains(server_call(server, "list_databases", "{}"), "warnings.0", "DELET");
}

static void test_list_databases_accepts_known_keywords(void **)
{
    Server *server = start_server();
    write_environment("`path`:`live.db`,`disabledKeywords`:[`DELETE FROM "
                      "main.t`,`x`,`randomblob`,`PRAGMA user_version`,`sqlite_master`,`LIMIT 1`]");
    assert_json(server_call(server, "list_databases", "{}"), "warnings", "absent");
}

static void test_doctor_reports_unmatched_hide_entry(void **)
{
    create_databases();
    write_environment("`path`:`live.db`,`hide`:[`t.y`]");
    CommandResult result = shell_run("localdb doctor --config c.json");
    assert_int_equal(result.status, 1);
    assert_contains(result.out, "t.y");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(test_ineffective_policy_closes_intended_file_until_corrected),
        SCRATCH_TEST(test_ineffective_policy_leaves_other_file_open),
        SCRATCH_TEST(test_ineffective_policy_fails_cli_commands),
        SCRATCH_TEST(test_policy_on_directory_closes_its_files),
        SCRATCH_TEST(test_valid_phrases_are_accepted),
        SCRATCH_TEST(test_hide_added_to_server_closes_environment),
        SCRATCH_TEST(test_valid_edit_beside_ineffective_policy_applies),
        SCRATCH_TEST(test_unparsable_edit_closes_every_database),
        SCRATCH_TEST(test_unparsable_edit_before_first_call_closes_database),
        SCRATCH_TEST(test_resources_of_closed_database_are_withheld),
        SCRATCH_TEST(test_create_of_missing_configured_file_succeeds),
        SCRATCH_TEST(test_create_of_misspelled_configured_file_fails),
        SCRATCH_TEST(test_similar_file_with_own_environment_stays_open),
        SCRATCH_TEST(test_unbound_limit_leaves_numbered_sibling_open),
        SCRATCH_TEST(test_unbound_hide_closes_numbered_sibling),
        SCRATCH_TEST(test_unmatched_hide_entry_blocks_schema_tools),
        SCRATCH_TEST(test_list_databases_reports_closed_databases),
        SCRATCH_TEST(test_list_databases_warns_about_unknown_keyword),
        SCRATCH_TEST(test_list_databases_accepts_known_keywords),
        SCRATCH_TEST(test_doctor_reports_unmatched_hide_entry),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
