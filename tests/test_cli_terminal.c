/* The CLI on a pseudo-terminal: prompts, color, wrapping and signals. */
#include "support/pty_process.h"
#include "support/shell.h"

#include <signal.h>
#include <string.h>

#define DELETE "localdb execute t.db 'DELETE FROM parent WHERE id < 3'"
#define PROMPT "[y/N]"
#define CONTROL_C "\003"
#define CONTROL_D "\004"

constexpr int SIGINT_STATUS = 128 + SIGINT;

static void create_parent_and_child(void)
{
    fixture_exec("t.db", "CREATE TABLE parent(id INTEGER PRIMARY KEY);"
                         "CREATE TABLE child(p REFERENCES parent ON DELETE CASCADE);"
                         "INSERT INTO parent VALUES (1), (3); INSERT INTO child VALUES (1), (1)");
}

static int answer_and_wait(Pty *pty, const char *prompt, const char *input)
{
    pty_wait_for_output(pty, prompt);
    pty_send_input(pty, input);
    return pty_wait_for_exit(pty);
}

static const char *run_on_terminal(unsigned short column_count, const char *command)
{
    Pty *pty = pty_start_command(column_count, command);
    assert_int_equal(pty_wait_for_exit(pty), 0);
    return pty_get_output(pty);
}

static void test_prompt_answer_other_than_yes_rejects_write(void **)
{
    static const char *const answers[] = {"\n", "n\n", "yes, but\n", CONTROL_D};
    create_parent_and_child();
    for (size_t i = 0; i < COUNT_OF(answers); i++)
        assert_int_equal(answer_and_wait(pty_start_command(80, DELETE), PROMPT, answers[i]), 1);
    assert_int_equal(answer_and_wait(pty_start_command(80, DELETE), PROMPT, CONTROL_C),
                     SIGINT_STATUS);
    assert_rows("t.db", "SELECT count(*) FROM child", "2");
}

static void test_prompt_answer_yes_commits_displayed_cascade(void **)
{
    create_parent_and_child();
    Pty *pty = pty_start_command(80, DELETE " --confirm human --confirm-destructive");
    assert_contains(pty_wait_for_output(pty, PROMPT), "2 rows removed");
    assert_int_equal(answer_and_wait(pty, "", "Y\n"), 0);
    assert_rows("t.db", "SELECT count(*) FROM child", "0");
}

static void test_prompt_approval_fails_if_impact_changed(void **)
{
    create_parent_and_child();
    Pty *pty = pty_start_command(80, DELETE);
    pty_wait_for_output(pty, PROMPT);
    fixture_exec("t.db", "INSERT INTO parent VALUES (2)"); /* Fails if the prompt holds a lock. */
    assert_int_equal(answer_and_wait(pty, "", "y\n"), 1);
    assert_contains(pty_get_output(pty), "IMPACT_CHANGED");
    assert_rows("t.db", "SELECT count(*) FROM parent", "3");
}

/* Returns the reply of the write. */
static const cJSON *create_database_with_insert(void)
{
    create_parent_and_child();
    return json_parse_or_fail(
        shell_run_ok("localdb execute t.db 'INSERT INTO parent VALUES (7)' --json"));
}

static void test_undo_on_terminal_prompts_for_approval(void **)
{
    create_database_with_insert();
    assert_int_equal(answer_and_wait(pty_start_command(80, "localdb undo t.db"), PROMPT, "y\n"), 0);
    assert_rows("t.db", "SELECT id FROM parent", "1\n3");
}

static void test_restore_on_terminal_prompts_for_approval(void **)
{
    const cJSON *reply = create_database_with_insert();
    fixture_exec("t.db", "INSERT INTO parent VALUES (8)");
    const char *command =
        scratch_format("localdb restore-snapshot t.db %s", json_get_string_at(reply, "snapshotId"));
    assert_int_equal(answer_and_wait(pty_start_command(80, command), PROMPT, "y\n"), 0);
    assert_rows("t.db", "SELECT id FROM parent", "1\n3");
}

static void test_branch_discard_on_terminal_prompts_for_approval(void **)
{
    create_parent_and_child();
    shell_run_ok("localdb branch t.db create b && " DELETE " --branch b");
    assert_int_equal(
        answer_and_wait(pty_start_command(80, "localdb branch t.db discard b"), PROMPT, "y\n"), 0);
    assert_json(json_parse_or_fail(shell_run_ok("localdb branch t.db --json")), "branches", "[]");
}

static void test_color_is_enabled_only_on_capable_terminal(void **)
{
#define PREVIEW "localdb preview t.db 'DELETE FROM parent'"
    create_parent_and_child();
    assert_contains(run_on_terminal(80, PREVIEW), "\033[31m- [1] id=1\033[m");
    assert_not_contains(run_on_terminal(80, "env NO_COLOR=1 " PREVIEW), "\033");
    assert_not_contains(run_on_terminal(80, "env TERM=dumb " PREVIEW), "\033");
    assert_not_contains(shell_run_ok(PREVIEW), "\033");
}

static void test_wide_cells_wrap_without_truncation(void **)
{
    assert_string_equal(
        run_on_terminal(
            16, "env NO_COLOR=1 localdb query :memory: \"SELECT 1 AS n, "
                "'one two three four' AS t UNION SELECT 2, '一二三四五六七八'\" 2>/dev/null"),
        "n  t\n"
        "-  -------------\n"
        "1  one two \n"
        "   three four\n"
        "2  一二三四五六\n"
        "   七八\n");
}

static void test_missing_sql_on_terminal_exits_with_2(void **)
{
    assert_int_equal(pty_wait_for_exit(pty_start_command(80, "localdb query :memory:")), 2);
}

static void test_ctrl_c_during_progress_rolls_back_write(void **)
{
    /* Exceeds SQLite's page cache, so pages are written to the database file before COMMIT. */
    const char *cache_spill_sql =
        "INSERT INTO parent VALUES (9); CREATE TABLE big AS WITH s(i) AS (SELECT 1 "
        "UNION ALL SELECT i FROM s LIMIT 100) SELECT zeroblob(1000000) FROM s";
    static const char *const slow_queries[] = {
        "WITH s(i) AS (SELECT 1 UNION ALL SELECT i FROM s) SELECT count(*) FROM s",
        "SELECT instr(printf('%.*c', 9000000, 'a'), printf('%.*c', 4000000, 'a') || 'b')",
    };
    create_parent_and_child();
    shell_run_ok("localdb execute t.db 'INSERT INTO parent VALUES (4)'");
    for (size_t i = 0; i < COUNT_OF(slow_queries); i++) {
        Pty *pty = pty_start_command(80, scratch_format("localdb execute t.db \"%s; %s\"",
                                                        cache_spill_sql, slow_queries[i]));
        assert_int_equal(answer_and_wait(pty, " 1s", CONTROL_C), SIGINT_STATUS);
        assert_string_equal(scratch_list_directory("."), "t.db");
        assert_rows("t.db", "SELECT max(id) FROM parent", "4");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(test_prompt_answer_other_than_yes_rejects_write),
        SCRATCH_TEST(test_prompt_answer_yes_commits_displayed_cascade),
        SCRATCH_TEST(test_prompt_approval_fails_if_impact_changed),
        SCRATCH_TEST(test_undo_on_terminal_prompts_for_approval),
        SCRATCH_TEST(test_restore_on_terminal_prompts_for_approval),
        SCRATCH_TEST(test_branch_discard_on_terminal_prompts_for_approval),
        SCRATCH_TEST(test_color_is_enabled_only_on_capable_terminal),
        SCRATCH_TEST(test_wide_cells_wrap_without_truncation),
        SCRATCH_TEST(test_missing_sql_on_terminal_exits_with_2),
        SCRATCH_TEST(test_ctrl_c_during_progress_rolls_back_write),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
