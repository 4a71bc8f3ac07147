#include "support/mock_llm.h"
#include "support/pty_process.h"
#include "support/shell.h"

#include <string.h>

#define SQL(text) "Here you are:\n```sql\n" text "\n```\n"
#define VERIFY(text) "```verify\n" text "\n```\n"
#define DELETE_ONE SQL("DELETE FROM people WHERE id = 1") VERIFY("SELECT count(*) = 1 FROM people")

static void create_people_table(void)
{
    scratch_setenv("LLM_PROVIDER", nullptr);
    fixture_exec("a.db", "CREATE TABLE people (id INTEGER PRIMARY KEY, name TEXT UNIQUE);"
                         "INSERT INTO people VALUES (1, 'Secretson'), (2, 'Privatova')");
}

static MockLlm *set_up_people_and_llm(const char *reply)
{
    create_people_table();
    MockLlm *mock = mock_start("anthropic");
    mock_add_reply(mock, reply);
    return mock;
}

/* Runs `localdb ask --json`, and returns its events, except drafts, as a JSON array. */
static const cJSON *run_ask(int expected_status, const char *arguments)
{
    CommandResult result = shell_run("localdb ask --json %s", arguments);
    const char *joined = "";

    assert_int_equal(result.status, expected_status);
    assert_not_contains(scratch_format("%s%s", result.out, result.err), MOCK_KEY);
    for (const char *line = result.out; *line; line = strchr(line, '\n') + 1) {
        const char *event = scratch_format("%.*s", (int)strcspn(line, "\n"), line);
        if (strcmp(json_get_string_at(json_parse_or_fail(event), "status"), "draft") != 0)
            joined = scratch_format("%s%s%s", joined, joined[0] ? "," : "", event);
    }
    return json_parse_or_fail(scratch_format("[%s]", joined));
}

/* Returns the stage names, each with its status unless that is "done": "plan safety_check:failed".
 */
static const char *format_stage_trace(const cJSON *events)
{
    const char *trace = "";

    for (const cJSON *event = events->child; event; event = event->next) {
        const char *status = json_get_string_at(event, "status");
        trace = scratch_format("%s %s%s", trace, json_get_string_at(event, "stage"),
                               strcmp(status, "done") == 0 ? "" : scratch_format(":%s", status));
    }
    return trace + 1;
}

#define assert_people_count(count) assert_rows("a.db", "SELECT count(*) FROM people", #count)

static void test_ask_query_skips_write_stages(void **)
{
    create_people_table();
    const cJSON *events = run_ask(0, "a.db 'how many people are there'");
    assert_string_equal(format_stage_trace(events),
                        "understand inspect plan safety_check preview:skipped "
                        "confirm:skipped execute verify:skipped complete");
    assert_json(events, "stage=execute.result.rows", "[[2]]");
}

static void test_ask_query_creates_no_store(void **)
{
    create_people_table();
    run_ask(0, "a.db 'how many people are there'");
    assert_int_not_equal(shell_run("test -e .data/stores").status, 0);
}

static void test_ask_row_limit_sets_truncated(void **)
{
    create_people_table();
    assert_json(run_ask(0, "a.db 'show people' --limit 1"), "stage=execute.result.truncated",
                "true");
}

static void test_ask_csv_flag_prints_rows(void **)
{
    create_people_table();
    assert_contains(shell_run_ok("localdb ask a.db 'show people' --csv"), "2,Privatova");
}

static void test_ask_declined_request_fails_plan_stage(void **)
{
    create_people_table();
    assert_contains(format_stage_trace(run_ask(1, "a.db 'flip the quux'")),
                    "plan:failed complete:failed");
}

static const cJSON *run_confirmed_delete(void)
{
    return run_ask(0, "a.db 'remove the first' --confirm-destructive");
}

static void test_ask_write_runs_all_stages(void **)
{
    set_up_people_and_llm(DELETE_ONE);
    const cJSON *events = run_confirmed_delete();
    assert_string_equal(format_stage_trace(events), "understand inspect plan safety_check preview "
                                                    "confirm:skipped execute verify complete");
    assert_json(events, "stage=execute.result.checks.0.passed", "true");
    assert_people_count(1);
}

static void test_ask_llm_request_contains_schema(void **)
{
    MockLlm *mock = set_up_people_and_llm(DELETE_ONE);
    run_confirmed_delete();
    assert_contains(mock_get_request(mock, 0), "CREATE TABLE people");
}

static void test_ask_write_records_model_in_history(void **)
{
    set_up_people_and_llm(DELETE_ONE);
    run_confirmed_delete();
    assert_contains(shell_run_ok("localdb history a.db --json"), "ask (anthropic:mock)");
}

static void test_ask_write_does_not_store_api_key(void **)
{
    set_up_people_and_llm(DELETE_ONE);
    run_confirmed_delete();
    assert_int_not_equal(shell_run("grep -rq " MOCK_KEY " .data").status, 0);
}

static void test_ask_write_can_be_undone(void **)
{
    set_up_people_and_llm(DELETE_ONE);
    run_confirmed_delete();
    shell_run_ok("localdb undo a.db");
    assert_people_count(2);
}

static void test_ask_write_prints_returning_rows(void **)
{
    set_up_people_and_llm(SQL("INSERT INTO people (name) VALUES ('x') RETURNING id * 1111"));
    assert_contains(shell_run_ok("localdb ask a.db x"), "3333");
}

static void test_ask_destructive_write_without_terminal_is_rejected(void **)
{
    set_up_people_and_llm(DELETE_ONE);
    assert_error(json_get_at(run_ask(1, "a.db x"), "stage=confirm"), "CONFIRMATION_REQUIRED");
    assert_int_equal(shell_run("echo y | localdb ask a.db x").status, 1);
    assert_people_count(2);
}

static void test_ask_confirm_human_ignores_confirm_destructive(void **)
{
    set_up_people_and_llm(DELETE_ONE);
    run_ask(1, "a.db x --confirm-destructive --confirm human");
    assert_people_count(2);
}

static void test_ask_read_only_mode_rejects_write(void **)
{
    set_up_people_and_llm(DELETE_ONE);
    assert_error(
        json_get_at(run_ask(1, "a.db x --confirm-destructive --read-only"), "stage=complete"),
        "READ_ONLY");
    assert_people_count(2);
}

static void test_ask_branch_flag_writes_only_to_branch(void **)
{
    set_up_people_and_llm(DELETE_ONE);
    shell_run_ok("localdb branch a.db create --name trial");
    run_ask(0, "a.db x --branch trial");
    assert_contains(shell_run_ok("localdb query a.db 'SELECT min(id) FROM people' --branch trial"),
                    "2");
    assert_people_count(2);
}

static void test_ask_production_database_ignores_confirm_destructive(void **)
{
    const char *config =
        json_replace_backticks("{`databases`:{`p`:{`environments`:{`live`:{`type`:`sqlite`,"
                               "`path`:`a.db`,`isProduction`:true}}}}}");

    set_up_people_and_llm(DELETE_ONE);
    scratch_write("config.json", config, strlen(config));
    assert_contains(
        format_stage_trace(run_ask(1, "p x --config config.json --confirm-destructive")),
        "confirm:failed");
    assert_people_count(2);
}

/* Runs `concurrent_sql` while the approval prompt is open, and then types `answer`.
 * `previewed_name` must be in the preview. Returns the exit status. */
static int answer_prompt(const char *previewed_name, const char *concurrent_sql, const char *answer)
{
    Pty *pty = pty_start_localdb("ask", "a.db", "x", nullptr);

    assert_contains(pty_wait_for_output(pty, "[y/N]"), previewed_name);
    fixture_exec("a.db", concurrent_sql);
    pty_send_input(pty, answer);
    return pty_wait_for_exit(pty);
}

static void test_ask_prompt_default_answer_rejects_write(void **)
{
    set_up_people_and_llm(DELETE_ONE);
    assert_int_equal(answer_prompt("Secretson", "SELECT 1", "\n"), 1);
    assert_people_count(2);
}

static void test_ask_prompt_approval_applies_only_to_previewed_impact(void **)
{
    set_up_people_and_llm(DELETE_ONE);
    assert_int_equal(
        answer_prompt("Secretson", "UPDATE people SET name = 'Other' WHERE id = 1", "y\n"), 1);
    assert_people_count(2);
    assert_int_equal(answer_prompt("Other", "SELECT 1", "y\n"), 0);
    assert_people_count(1);
}

static void test_ask_failed_plan_is_retried_with_error_message(void **)
{
    MockLlm *mock = set_up_people_and_llm(SQL("INSERT INTO people (nmae) VALUES ('x')"));
    mock_add_reply(mock, SQL("ATTACH 'b.db' AS b"));
    mock_add_reply(mock, SQL("INSERT INTO people (name) VALUES ('x')"));
    assert_contains(format_stage_trace(run_ask(0, "a.db x")),
                    "preview:failed plan:note plan safety_check:failed");
    assert_json_contains(mock_get_request_body(mock, 1), "messages.2.content", "nmae");
    assert_int_equal(mock_get_request_count(mock), 3);
    assert_people_count(3);
}

static void test_ask_failing_check_stops_after_three_attempts(void **)
{
    MockLlm *mock =
        set_up_people_and_llm(SQL("INSERT INTO people (name) VALUES ('y')") VERIFY("SELECT 0"));
    assert_error(json_get_at(run_ask(1, "a.db y"), "stage=complete"), "CHECK_FAILED");
    assert_int_equal(mock_get_request_count(mock), 3);
    assert_people_count(2);
}

static void test_ask_sql_request_bypasses_llm(void **)
{
    MockLlm *mock = set_up_people_and_llm(SQL("SELECT 7"));
    assert_json(run_ask(0, "a.db 'SELECT count(*) FROM people'"), "stage=execute.result.rows",
                "[[2]]");
    assert_int_equal(mock_get_request_count(mock), 0);
}

static void test_ask_english_with_sql_syntax_is_sent_to_llm(void **)
{
    set_up_people_and_llm(SQL("SELECT 7"));
    assert_json(run_ask(0, "a.db 'select name from people where name is Ada'"),
                "stage=execute.result.rows", "[[7]]");
}

static void test_ask_rows_reach_llm_only_with_send_rows(void **)
{
    static const char *const leaking_replies[] = {
        SQL("SELECT json_extract('{}', name) FROM people"),
        SQL("UPDATE people SET id = json_extract('{}', name) WHERE id = 1"),
        SQL("DELETE FROM people WHERE id = 2") VERIFY("SELECT name FROM people"),
    };

    create_people_table();
    for (size_t i = 0; i < COUNT_OF(leaking_replies); i++) {
        MockLlm *mock = mock_start("openai");
        mock_add_reply(mock, leaking_replies[i]);
        assert_json_contains(run_ask(1, "a.db x"), "", "Secretson");
        assert_not_contains(mock_get_request(mock, 2), "Secretson");
        assert_not_contains(mock_get_request(mock, 2), "Privatova");
        run_ask(1, "a.db x --send-rows");
        assert_contains(mock_get_request(mock, 3), "Privatova");
    }
}

static void write_config_with_policy(const char *policy)
{
    const char *config = json_replace_backticks(scratch_format(
        "{`databases`:{`p`:{`environments`:{`e`:{`type`:`sqlite`,`path`:`a.db`,%s}}}}}", policy));

    scratch_write("config.json", config, strlen(config));
}

#define HIDE_NAMES "`hide`:[`people.name`]"

static void set_up_people_with_hidden_names(void)
{
    create_people_table();
    write_config_with_policy(HIDE_NAMES);
    fixture_exec("a.db", "ALTER TABLE people ADD city TEXT; UPDATE people SET city = 'Oslo'");
}

static void test_ask_value_search_skips_hidden_columns(void **)
{
    set_up_people_with_hidden_names();
    assert_string_equal(
        shell_run_ok("localdb ask p 'count people in Oslo' --csv --config config.json"),
        "count(*)\n2\n");
}

static void test_ask_request_that_exposes_hidden_column_fails(void **)
{
    set_up_people_with_hidden_names();
    run_ask(1, "p 'count people with Secretson' --config config.json");
    run_ask(1, "p 'names of people' --config config.json");
    run_ask(1, "p 'delete all people' --confirm-destructive --config config.json");
    assert_people_count(2);
}

static void test_eval_database_with_hidden_columns_is_blocked(void **)
{
    static const char cases[] = "{\"question\":\"q\",\"sql\":\"SELECT 1\"}";

    set_up_people_with_hidden_names();
    scratch_write("c.jsonl", cases, strlen(cases));
    CommandResult result = shell_run("localdb eval --generator oracle --database p --cases c.jsonl "
                                     "--config config.json");
    assert_int_equal(result.status, 1);
    assert_contains(result.err, "SQL_BLOCKED");
}

static void test_ask_send_rows_omits_hidden_columns(void **)
{
    MockLlm *mock =
        set_up_people_and_llm(SQL("SELECT json_extract('{}', ifnull(name, 'x')) FROM people"));
    write_config_with_policy(HIDE_NAMES);
    run_ask(1, "p x --config config.json --send-rows");
    assert_contains(mock_get_request(mock, 2), "people");
    assert_not_contains(mock_get_request(mock, 2), "Secretson");
}

static void test_ask_reply_in_common_formats_yields_sql(void **)
{
    static const char *const replies[] = {
        "```SQLite\r\nSELECT 7\r\n```\r\nEnjoy.",
        "<think>" SQL("DROP TABLE people") "</think>\n```\nSELECT 7```",
    };

    create_people_table();
    for (size_t i = 0; i < COUNT_OF(replies); i++) {
        mock_add_reply(mock_start("ollama"), replies[i]);
        assert_json(run_ask(0, "a.db x"), "stage=plan.sql", "`SELECT 7`");
    }
}

static void test_ask_decline_beside_sql_block_yields_no_plan(void **)
{
    static const char *const replies[] = {
        "Sorry.\nCANNOT: it would be\n" SQL("SELECT 7"),
        "**CANNOT**: unsafe\n" SQL("SELECT 7"),
        SQL("SELECT 7") "CANNOT: do not run that",
    };

    create_people_table();
    for (size_t i = 0; i < COUNT_OF(replies); i++) {
        mock_add_reply(mock_start("ollama"), replies[i]);
        assert_json(run_ask(1, "a.db x"), "stage=plan.sql", "absent");
    }
}

static void test_ask_decline_keyword_inside_sql_is_not_a_decline(void **)
{
    create_people_table();
    mock_add_reply(mock_start("ollama"), SQL("SELECT 'CANNOT: x'"));
    assert_json(run_ask(0, "a.db x"), "stage=execute.result.rows", "[[`CANNOT: x`]]");
}

static void test_ask_backticks_inside_sql_do_not_close_block(void **)
{
    create_people_table();
    mock_add_reply(mock_start("ollama"), SQL("SELECT 7 -- ``` x\n+ 1") "```text\n8\n```");
    assert_json(run_ask(0, "a.db x"), "stage=execute.result.rows", "[[8]]");
}

static void test_ask_reply_without_single_sql_block_yields_no_plan(void **)
{
    static const char *const replies[] = {SQL("SELECT 1") "or\n" SQL("SELECT 2"),
                                          "CANNOT: there is no such thing"};

    create_people_table();
    for (size_t i = 0; i < COUNT_OF(replies); i++) {
        mock_add_reply(mock_start("ollama"), replies[i]);
        assert_json(run_ask(1, "a.db x"), "stage=plan.sql", "absent");
    }
}

static void test_ask_unreachable_provider_falls_back_to_offline_planner(void **)
{
    create_people_table();
    mock_start_unreachable("ollama");
    const cJSON *events = run_ask(0, "a.db 'how many people'");
    assert_json_contains(events, "status=note.text", "offline");
    assert_json(events, "stage=execute.result.rows", "[[2]]");
}

static void test_ask_rejected_api_key_does_not_fall_back(void **)
{
    create_people_table();
    mock_add_response(mock_start("openai"), 401, "", "{\"error\":{\"message\":\"" MOCK_KEY "\"}}");
    assert_error(json_get_at(run_ask(1, "a.db 'how many people'"), "stage=plan"), "UNAVAILABLE");
}

static void test_ask_terminal_output_omits_escape_sequences_from_llm(void **)
{
    set_up_people_and_llm("\x1b[2J" SQL("SELECT '\x1b[2J'"));
    Pty *pty = pty_start_localdb("ask", "a.db", "x", nullptr);
    assert_int_equal(pty_wait_for_exit(pty), 0);
    assert_contains(pty_get_output(pty), "Here you are");
    assert_not_contains(pty_get_output(pty), "\x1b");
}

static void test_ask_reply_without_closed_fence_is_not_run(void **)
{
#define UPDATE_SQL "UPDATE people SET name = 'x' WHERE id = 1"
    static const char *const replies[] = {
        UPDATE_SQL,
        "```sql\n" UPDATE_SQL,
        "```sql\n" UPDATE_SQL "\n``",
        SQL(UPDATE_SQL) "```verify\nSELECT 1",
        SQL(UPDATE_SQL " -- ```\nAND 0"),
    };

    create_people_table();
    for (size_t i = 0; i < COUNT_OF(replies); i++) {
        scratch_set_case_label("%s", replies[i]);
        mock_add_reply(mock_start("openai"), replies[i]);
        assert_error(json_get_at(run_ask(1, "a.db x"), "stage=complete"), "SQL_PARSE_ERROR");
        assert_rows("a.db", "SELECT count(*) FROM people WHERE name = 'x'", "0");
    }
}

static void test_ask_blocked_request_is_audited_once_as_blocked(void **)
{
    static const char *const cases[][2] = {
        {"`disabledKeywords`:[`DELETE`]", "delete all people"},
        {"`disabledKeywords`:[`DELETE`],`readOnly`:true", "DELETE FROM people"},
        {"`disabledKeywords`:[`UNION`]", "SELECT 1 UNION SELECT 2"},
        {"`disabledKeywords`:[`UNION`]," HIDE_NAMES, "SELECT 1 UNION SELECT 2"},
        {"`readOnly`:false", "ATTACH ':memory:' AS b"},
        {HIDE_NAMES, "names of people"},
        {HIDE_NAMES, "delete all people"},
    };

    create_people_table();
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        scratch_set_case_label("%s %s", cases[i][0], cases[i][1]);
        write_config_with_policy(cases[i][0]);
        shell_run_ok("rm -f .data/audit.log");
        assert_error(
            json_get_at(run_ask(1, scratch_format("p \"%s\" --config config.json", cases[i][1])),
                        "stage=complete"),
            "SQL_BLOCKED");
        assert_string_equal(shell_run("grep -c SQL_BLOCKED .data/audit.log").out, "1\n");
    }
}

static void test_ask_answered_question_is_not_audited_as_blocked(void **)
{
    set_up_people_with_hidden_names();
    run_ask(0, "p 'count people in Oslo' --config config.json");
    mock_add_reply(mock_start("openai"), SQL("SELECT city FROM people"));
    run_ask(0, "p x --send-rows --config config.json");
    assert_not_contains(scratch_read(nullptr, ".data/audit.log"), "SQL_BLOCKED");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(test_ask_query_skips_write_stages),
        SCRATCH_TEST(test_ask_query_creates_no_store),
        SCRATCH_TEST(test_ask_row_limit_sets_truncated),
        SCRATCH_TEST(test_ask_csv_flag_prints_rows),
        SCRATCH_TEST(test_ask_declined_request_fails_plan_stage),
        SCRATCH_TEST(test_ask_write_runs_all_stages),
        SCRATCH_TEST(test_ask_llm_request_contains_schema),
        SCRATCH_TEST(test_ask_write_records_model_in_history),
        SCRATCH_TEST(test_ask_write_does_not_store_api_key),
        SCRATCH_TEST(test_ask_write_can_be_undone),
        SCRATCH_TEST(test_ask_write_prints_returning_rows),
        SCRATCH_TEST(test_ask_destructive_write_without_terminal_is_rejected),
        SCRATCH_TEST(test_ask_confirm_human_ignores_confirm_destructive),
        SCRATCH_TEST(test_ask_read_only_mode_rejects_write),
        SCRATCH_TEST(test_ask_branch_flag_writes_only_to_branch),
        SCRATCH_TEST(test_ask_production_database_ignores_confirm_destructive),
        SCRATCH_TEST(test_ask_prompt_default_answer_rejects_write),
        SCRATCH_TEST(test_ask_prompt_approval_applies_only_to_previewed_impact),
        SCRATCH_TEST(test_ask_failed_plan_is_retried_with_error_message),
        SCRATCH_TEST(test_ask_failing_check_stops_after_three_attempts),
        SCRATCH_TEST(test_ask_sql_request_bypasses_llm),
        SCRATCH_TEST(test_ask_english_with_sql_syntax_is_sent_to_llm),
        SCRATCH_TEST(test_ask_rows_reach_llm_only_with_send_rows),
        SCRATCH_TEST(test_ask_value_search_skips_hidden_columns),
        SCRATCH_TEST(test_ask_request_that_exposes_hidden_column_fails),
        SCRATCH_TEST(test_eval_database_with_hidden_columns_is_blocked),
        SCRATCH_TEST(test_ask_send_rows_omits_hidden_columns),
        SCRATCH_TEST(test_ask_reply_in_common_formats_yields_sql),
        SCRATCH_TEST(test_ask_decline_beside_sql_block_yields_no_plan),
        SCRATCH_TEST(test_ask_decline_keyword_inside_sql_is_not_a_decline),
        SCRATCH_TEST(test_ask_backticks_inside_sql_do_not_close_block),
        SCRATCH_TEST(test_ask_reply_without_single_sql_block_yields_no_plan),
        SCRATCH_TEST(test_ask_unreachable_provider_falls_back_to_offline_planner),
        SCRATCH_TEST(test_ask_rejected_api_key_does_not_fall_back),
        SCRATCH_TEST(test_ask_terminal_output_omits_escape_sequences_from_llm),
        SCRATCH_TEST(test_ask_reply_without_closed_fence_is_not_run),
        SCRATCH_TEST(test_ask_blocked_request_is_audited_once_as_blocked),
        SCRATCH_TEST(test_ask_answered_question_is_not_audited_as_blocked),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
