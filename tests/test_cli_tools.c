/* Tool subcommands without a terminal. */
#include "support/shell.h"

#include "cli/demo.h"
#include "tools/tool.h"

#include <string.h>

#define SERIES(count) "WITH s(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM s LIMIT " #count ") "
/* A single SQL function call that runs for minutes without invoking the progress handler. */
#define UNINTERRUPTIBLE_CALL \
    "instr(printf('%%.*c', 9000000, 'a'), printf('%%.*c', 4000000, 'a') || 'b')"

static void create_table(void)
{
    fixture_exec("t.db", "CREATE TABLE t(id INTEGER PRIMARY KEY, v);"
                         "INSERT INTO t VALUES (1, 'one'), (2, 'two')");
}

static void test_tool_help_example_parses(void **)
{
    fixture_exec("shop.db", demo_shop_sql);
    for (const Tool *const *tool = tool_table; *tool; tool++) {
        scratch_set_case_label("%s", (*tool)->name);
        const char *example =
            strstr(shell_run_ok("localdb %s --help", (*tool)->name), "Example:\n");
        assert_non_null(example);
        CommandResult result = shell_run("%s", example + strlen("Example:\n"));
        /* Some examples refer to an id, branch or file that does not exist here. */
        if (result.status != 0 && !strstr(result.err, "BAD_FILE"))
            assert_contains(result.err, "localdb: NOT_FOUND");
    }
}

static void test_invalid_argument_is_named_by_its_flag(void **)
{
    create_table();
    assert_non_null(strstr(shell_run("localdb prune t.db --keep-days -1").err, "--keep-days must"));
}

static void test_unapproved_write_names_confirmation_flag(void **)
{
    create_table();
    assert_non_null(strstr(shell_run("localdb execute t.db 'DELETE FROM t' </dev/null").err,
                           "changed. Run it at a terminal, or pass --confirm-destructive."));
}

static void test_usage_error_exits_with_2_without_writing(void **)
{
    static const char *const invalid_arguments[] = {
        "query",
        "query t.db",
        "query t.db SELECT 1",
        "query t.db 'SELECT 1' --limit",
        "query t.db 'SELECT 1' --limit few",
        "query t.db 'SELECT 1' --limit 1 --limit 2",
        "query t.db 'SELECT 1' --timeout soon",
        "query t.db \"$(printf 'SELECT \\047\\351\\047')\"",
        "execute t.db 'INSERT INTO t(v) VALUES (3)' --branch ''",
        "execute t.db 'INSERT INTO t(v) VALUES (3)' --brnch b",
        "undo t.db ''",
        "branch t.db destroy b",
    };
    create_table();
    for (size_t i = 0; i < COUNT_OF(invalid_arguments); i++) {
        scratch_set_case_label("%s", invalid_arguments[i]);
        CommandResult result = shell_run("localdb %s", invalid_arguments[i]);
        assert_int_equal(result.status, 2);
        assert_string_equal(result.out, "");
    }
    assert_rows("t.db", "SELECT count(*) FROM t", "2");
}

static void test_misspelled_command_or_flag_suggests_closest_name(void **)
{
    assert_contains(shell_run("localdb list-tabels t.db").err, "'list-tables'");
    assert_contains(shell_run("localdb prune t.db --keepdays 1").err, "'--keep-days'");
}

static void test_json_result_equals_mcp_result(void **)
{
    const char *sql =
        "SELECT 1.0 AS a, 9007199254740993, x'00ff', CAST(x'e9' AS TEXT), NULL FROM t";
    create_table();
    const cJSON *server_reply = server_call_sql(server_start("t.db"), "query", sql);
    const cJSON *cli_reply =
        json_parse_or_fail(shell_run_ok("localdb query t.db \"%s\" --json", sql));
    for (const cJSON *member = server_reply->child; member->next; member = member->next)
        assert_json(cli_reply, member->string, json_to_string(member));
}

static void test_json_failure_prints_error_object(void **)
{
    create_table();
    CommandResult result =
        shell_run("localdb query --json t.db 'SELECT abs(-9223372036854775806 - id) FROM t'");
    assert_int_equal(result.status, 1);
    assert_error(json_parse_or_fail(result.out), "QUERY_ERROR");
    assert_json(json_parse_or_fail(result.out), "rows", "absent");
    assert_error(json_parse_or_fail(shell_run("localdb query t.db --nonsense --json").out),
                 "BAD_ARGUMENT");
    assert_error(json_parse_or_fail(shell_run("localdb query no.db 'SELECT 1' --json").out),
                 "DATABASE_NOT_FOUND");
}

static void test_json_error_after_flushed_rows_is_valid_json(void **)
{
    CommandResult result = shell_run("localdb query :memory: --json '" SERIES(
        50000) "SELECT abs(-9223372036854735808 - i) FROM s'");
    assert_int_equal(result.status, 1);
    assert_error(json_parse_or_fail(result.out), "QUERY_ERROR");
    assert_json(json_parse_or_fail(result.out), "rows.#", "39999");
    assert_string_equal(scratch_list_directory(".tmp"), "");
}

#define LARGE_QUERY "localdb query :memory: '" SERIES(400000) "SELECT i FROM s'"

static void test_query_without_limit_prints_all_rows(void **)
{
    const char *query = LARGE_QUERY;
    assert_string_equal(shell_run_ok("%s --csv | tail -n 1", query), "400000\n");
    assert_string_equal(shell_run_ok("%s | tail -n 1", query), "400000\n");
    assert_contains(shell_run_ok("%s --json | tail -c 100", query),
                    "[400000]],\"rowCount\":400000");
}

static void test_query_with_limit_flag_truncates_rows(void **)
{
    const char *query = LARGE_QUERY;
    assert_string_equal(shell_run_ok("%s --csv --limit=2 --offset 5", query), "i\n6\n7\n");
    assert_json(json_parse_or_fail(shell_run_ok("%s --json --max-rows 3", query)), "nextOffset",
                "3");
    assert_true(strlen(shell_run_ok("%s --json --max-bytes 600", query)) <= 601);
}

static void test_csv_from_stream_equals_csv_from_reply(void **)
{
    const char *sql =
        "\"SELECT NULL AS n, '' AS e, 'a,' || char(10, 0) AS t, x'00ff' AS b, 2.0 AS r,"
        " 9007199254740993 AS i\"";
    create_table();
    shell_run_ok("localdb query t.db %s --csv >streamed", sql);
    shell_run_ok("localdb preview t.db %s --csv | cmp - streamed", sql);
    assert_contains(scratch_read(nullptr, "streamed"), "n,e,t,b,r,i\n,\"\",\"a,\n");
}

static void test_csv_prints_main_table_of_reply(void **)
{
    create_table();
    assert_string_equal(shell_run_ok("localdb list-tables t.db --csv"),
                        "name,type,rowCount\nt,table,2\n");
    assert_string_equal(shell_run_ok("localdb list-tables t.db --match zzz --csv"), "");
    assert_string_equal(shell_run_ok("localdb preview t.db 'DELETE FROM t' --csv"),
                        "table,added,removed,changed\nt,0,2,0\n");
    assert_string_equal(shell_run_ok("localdb prune t.db --csv"), "forgotten\n0\n");
}

static void test_sql_from_stdin_accepts_bom_and_crlf(void **)
{
    static const char script[] = "\xEF\xBB\xBF-- two\r\nINSERT INTO t(v) VALUES ('a');\r\n"
                                 "INSERT INTO t(v)\r\nVALUES ('b');\r\n";
    create_table();
    scratch_write("script.sql", script, strlen(script));
    shell_run_ok("localdb execute t.db <script.sql && localdb execute t.db - <script.sql");
    assert_rows("t.db", "SELECT group_concat(v, '') FROM t", "onetwoabab");
}

static void test_sql_argument_starting_with_comment_is_not_a_flag(void **)
{
    create_table();
    assert_string_equal(
        shell_run_ok("localdb query t.db '-- note\nSELECT ? AS x' --params '[7]' --csv"), "x\n7\n");
}

static void test_sql_from_stdin_with_nul_exits_with_2(void **)
{
    create_table();
    assert_int_equal(
        shell_run("printf 'UPDATE t SET v = 0\\0 WHERE id = 1' | localdb execute t.db").status, 2);
}

#define DELETE_ROW "localdb execute t.db 'DELETE FROM t WHERE id = 1'"

static void test_destructive_write_without_terminal_fails_without_prompt(void **)
{
    create_table();
    CommandResult result = shell_run("echo y | " DELETE_ROW);
    assert_int_equal(result.status, 1);
    assert_contains(result.err, "--confirm-destructive");
    assert_not_contains(result.err, "[y/N]");
    assert_rows("t.db", "SELECT count(*) FROM t", "2");
}

static void test_confirm_destructive_does_not_override_other_checks(void **)
{
    static const char *const flags[] = {
        "--confirm-destructive=false",
        "--confirm-destructive --confirm human",
        "--confirm-destructive --read-only",
        "--confirm-destructive --verify 'SELECT 1' --verify 'SELECT 0'",
    };
    create_table();
    for (size_t i = 0; i < COUNT_OF(flags); i++)
        assert_int_equal(shell_run(DELETE_ROW " %s", flags[i]).status, 1);
    assert_rows("t.db", "SELECT count(*) FROM t", "2");
}

static void test_confirm_destructive_commits_destructive_write(void **)
{
    create_table();
    shell_run_ok(DELETE_ROW " --confirm-destructive");
    assert_rows("t.db", "SELECT id FROM t", "2");
}

static void create_branch_with_update(void)
{
    create_table();
    shell_run_ok(
        "localdb branch t.db create b && localdb execute t.db 'UPDATE t SET v = 5 WHERE id = 1'"
        " --branch b --message Why");
}

static void test_branch_list_prints_created_branch(void **)
{
    create_branch_with_update();
    assert_contains(shell_run_ok("localdb branch t.db"), "\nb ");
}

static void test_diff_prints_changed_rows(void **)
{
    create_branch_with_update();
    assert_string_equal(shell_run_ok("localdb diff t.db b"),
                        "t: 1 row changed\n- [1] v='one'\n+ [1] v=5\n");
    assert_string_equal(shell_run_ok("localdb diff t.db b --table t --cursor 0"),
                        "- [1] v='one'\n+ [1] v=5\n");
    assert_contains(shell_run_ok("localdb diff t.db --from b"), "+ [1] v='one'");
}

static void test_history_prints_message_and_sql(void **)
{
    create_branch_with_update();
    assert_contains(shell_run_ok("localdb history t.db --branch b"), "    Why\n    UPDATE t");
}

static void create_conflicting_branch(void)
{
    create_branch_with_update();
    fixture_exec("t.db", "UPDATE t SET v = 6 WHERE id = 1");
}

static void test_merge_conflict_prints_both_sides(void **)
{
    create_conflicting_branch();
    CommandResult result = shell_run("localdb merge t.db b");
    assert_int_equal(result.status, 1);
    assert_contains(result.out, "present   id=1  v=6\n  incoming  id=1  v=5\n");
}

static void test_undo_defaults_to_newest_operation_only_in_cli(void **)
{
    create_conflicting_branch();
    shell_run_ok("localdb merge t.db b --resolve apply");
    assert_rows("t.db", "SELECT v FROM t WHERE id = 1", "5");
    assert_error(server_call(server_start("t.db"), "undo", "{`operationId`:`newest`}"),
                 "NOT_FOUND");
    shell_run_ok("localdb undo t.db");
    assert_rows("t.db", "SELECT v FROM t WHERE id = 1", "6");
}

static void test_history_records_cli_as_client(void **)
{
    create_table();
    shell_run_ok("localdb execute t.db 'INSERT INTO t(v) VALUES (3)'");
    assert_json(json_parse_or_fail(shell_run_ok("localdb history t.db --json")),
                "operations.0.client", "`cli`");
}

static void test_table_aligns_by_display_width_in_c_locale(void **)
{
    assert_string_equal(
        shell_run_ok("LC_ALL=C localdb query :memory: \"SELECT '日本語' AS a, 1.5 AS n "
                     "UNION ALL SELECT 'e' || char(769), NULL\""),
        "a          n\n"
        "------  ----\n"
        "日本語   1.5\n"
        "e\xCC\x81       NULL\n");
}

static void test_output_escapes_control_characters(void **)
{
    static const char *const commands[] = {
        "query t.db 'SELECT * FROM t'", "list-tables t.db", "schema-snapshot t.db --ddl",
        "preview t.db 'DELETE FROM t'", "history t.db",     "query t.db 'SELECT \033 \xC2\x9B'",
    };
    shell_run_ok("localdb execute t.db --create --message '\033[2J' \"CREATE TABLE t([\033c]);"
                 "CREATE TABLE [\033]([\r]); INSERT INTO t VALUES (char(0, 27, 13, 155, 8238))\"");
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        const char *output = shell_run("localdb %s 2>&1", commands[i]).out;
        assert_contains(output, "\\x1b");
        assert_null(strpbrk(output, "\033\r\x9B\xAE"));
    }
    assert_contains(shell_run_ok("localdb %s", commands[3]), "'\\x00\\x1b\\r\\u009b\\u202e'");
}

#define UNBOUNDED_QUERY "localdb query :memory: '" SERIES(-1) "SELECT i FROM s' --csv"

static void test_query_to_closed_pipe_exits_with_0(void **)
{
    CommandResult result = shell_run("(" UNBOUNDED_QUERY "; echo $? >&2) | head -n 2");
    assert_string_equal(result.out, "i\n1\n");
    assert_string_equal(result.err, "0\n");
}

static void test_query_write_error_fails_with_bad_file(void **)
{
    CommandResult result = shell_run("ulimit -f 64; " UNBOUNDED_QUERY " >big.csv");
    assert_int_equal(result.status, 1);
    assert_contains(result.err, "BAD_FILE");
}

static void test_timeout_rolls_back_uninterruptible_write(void **)
{
    create_table();
    CommandResult result =
        shell_run("localdb execute t.db --json --timeout 2 \"INSERT INTO t(v) " SERIES(
            100) "SELECT zeroblob(1000000) FROM s; SELECT " UNINTERRUPTIBLE_CALL "\"");
    assert_int_equal(result.status, 1);
    assert_error(json_parse_or_fail(result.out), "QUERY_TIMEOUT");
    assert_string_equal(scratch_list_directory("."), "t.db");
    assert_rows("t.db", "SELECT count(*) FROM t", "2");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(test_tool_help_example_parses),
        SCRATCH_TEST(test_invalid_argument_is_named_by_its_flag),
        SCRATCH_TEST(test_unapproved_write_names_confirmation_flag),
        SCRATCH_TEST(test_usage_error_exits_with_2_without_writing),
        SCRATCH_TEST(test_misspelled_command_or_flag_suggests_closest_name),
        SCRATCH_TEST(test_json_result_equals_mcp_result),
        SCRATCH_TEST(test_json_failure_prints_error_object),
        SCRATCH_TEST(test_json_error_after_flushed_rows_is_valid_json),
        SCRATCH_TEST(test_query_without_limit_prints_all_rows),
        SCRATCH_TEST(test_query_with_limit_flag_truncates_rows),
        SCRATCH_TEST(test_csv_from_stream_equals_csv_from_reply),
        SCRATCH_TEST(test_csv_prints_main_table_of_reply),
        SCRATCH_TEST(test_sql_from_stdin_accepts_bom_and_crlf),
        SCRATCH_TEST(test_sql_argument_starting_with_comment_is_not_a_flag),
        SCRATCH_TEST(test_sql_from_stdin_with_nul_exits_with_2),
        SCRATCH_TEST(test_destructive_write_without_terminal_fails_without_prompt),
        SCRATCH_TEST(test_confirm_destructive_does_not_override_other_checks),
        SCRATCH_TEST(test_confirm_destructive_commits_destructive_write),
        SCRATCH_TEST(test_branch_list_prints_created_branch),
        SCRATCH_TEST(test_diff_prints_changed_rows),
        SCRATCH_TEST(test_history_prints_message_and_sql),
        SCRATCH_TEST(test_merge_conflict_prints_both_sides),
        SCRATCH_TEST(test_undo_defaults_to_newest_operation_only_in_cli),
        SCRATCH_TEST(test_history_records_cli_as_client),
        SCRATCH_TEST(test_table_aligns_by_display_width_in_c_locale),
        SCRATCH_TEST(test_output_escapes_control_characters),
        SCRATCH_TEST(test_query_to_closed_pipe_exits_with_0),
        SCRATCH_TEST(test_query_write_error_fails_with_bad_file),
        SCRATCH_TEST(test_timeout_rolls_back_uninterruptible_write),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
