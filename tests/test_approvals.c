/* The approval queue: calls that need human approval, from a client that cannot prompt. */
#include "support/config_fixture.h"
#include "support/pty_process.h"
#include "support/shell.h"
#include "support/write_case.h"

#include "base/platform.h"
#include "dispatch/approval_queue.h"

#include <sqlite3.h>
#include <string.h>
#include <utime.h>

static const char PROMPT[] = "[y/N]";
static const char DELETE_TWO[] = "DELETE FROM item WHERE id < 3";

static Server *start_server(void **state)
{
    return case_start(state, CASE_ITEMS, "--confirm human");
}

/* Returns the approval id. */
static const char *enqueue_change(Server *server, const char *sql)
{
    const cJSON *reply = case_call(server, "execute", sql, ",`confirmDestructive`:true");
    assert_error(reply, "CONFIRMATION_REQUIRED");
    const char *id = json_get_string_at(reply, "approvalId");
    assert_json_contains(reply, "error.hint", scratch_format("localdb approve %s", id));
    assert_json_contains(reply, "expires", "Z");
    return id;
}

/* Returns the exit status of `localdb approve`. */
static int answer_prompt(const char *id, const char *expected_output, const char *input)
{
    Pty *pty = pty_start_localdb("approve", id, nullptr);
    assert_non_null(strstr(pty_wait_for_output(pty, PROMPT), expected_output));
    pty_send_input(pty, input);
    return pty_wait_for_exit(pty);
}

static void assert_approve_fails(const char *id, const char *expected_output)
{
    Pty *pty = pty_start_localdb("approve", id, nullptr);
    pty_wait_for_output(pty, expected_output);
    assert_int_equal(pty_wait_for_exit(pty), 1);
}

static void assert_item_count(const char *expected)
{
    assert_rows("a.db", "SELECT count(*) FROM item", expected);
}

static void test_queue_repeated_call_gets_same_id(void **state)
{
    Server *server = start_server(state);
    assert_string_equal(enqueue_change(server, DELETE_TWO), enqueue_change(server, DELETE_TWO));
}

static void test_approve_without_id_lists_entries(void **state)
{
    const char *id = enqueue_change(start_server(state), DELETE_TWO);
    Pty *pty = pty_start_localdb("approve", nullptr);

    pty_wait_for_output(pty, id);
    assert_int_equal(pty_wait_for_exit(pty), 0);
}

static void test_approve_declined_leaves_entry_pending(void **state)
{
    const char *id = enqueue_change(start_server(state), DELETE_TWO);

    assert_int_equal(answer_prompt(id, "removes 2 rows", "\n"), 1);
    assert_item_count("3");
    assert_string_equal(scratch_list_directory(".data/approvals"), id);
}

static void test_approve_accepted_applies_change_once(void **state)
{
    Server *server = start_server(state);
    const char *id = enqueue_change(server, DELETE_TWO);

    assert_int_equal(answer_prompt(id, DELETE_TWO, "y\n"), 0);
    assert_item_count("1");
    assert_json(server_call(server, "history", "{}"), "operations.0.impact.tables.0.removed", "2");
    assert_approve_fails(id, "NOT_FOUND");
}

static void test_approve_changed_impact_prompts_again(void **state)
{
    Server *server = start_server(state);
    for (int accepts = 0; accepts < 2; accepts++) {
        Pty *pty = pty_start_localdb(
            "approve", enqueue_change(server, "DELETE FROM item WHERE id > 1"), nullptr);
        pty_wait_for_output(pty, PROMPT);
        fixture_exec("a.db", "INSERT INTO item(name) VALUES ('pin')");
        pty_send_input(pty, "y\n");
        assert_non_null(strstr(pty_wait_for_output(pty, PROMPT),
                               scratch_format("removes %d rows", 3 + accepts)));
        assert_item_count(accepts ? "5" : "4");
        pty_send_input(pty, accepts ? "y\n" : "n\n");
        assert_int_equal(pty_wait_for_exit(pty), !accepts);
        assert_item_count(accepts ? "1" : "4");
    }
}

static void test_queue_entry_cannot_be_approved_over_mcp(void **state)
{
    Server *server = start_server(state);
    const cJSON *reply = server_call_sql(server, "execute", "DROP TABLE item");

    assert_error(case_call(server, "execute", "DROP TABLE item",
                           scratch_format(",`confirmDestructive`:true,`previewId`:`%s`",
                                          json_get_string_at(reply, "previewId"))),
                 "CONFIRMATION_REQUIRED");
    assert_json(server_request(server, "tools/call", "{`name`:`approve`}"), "error.code", "-32602");
    assert_item_count("3");
}

static void test_approve_without_terminal_fails(void **state)
{
    const char *id = enqueue_change(start_server(state), "DROP TABLE item");

    assert_int_equal(server_stop(server_spawn(scratch_format("approve %s", id))), 1);
    assert_item_count("3");
}

static void test_approve_reject_removes_entry(void **state)
{
    const char *id = enqueue_change(start_server(state), "DROP TABLE item");

    assert_int_equal(pty_wait_for_exit(pty_start_localdb("approve", id, "--reject", nullptr)), 0);
    assert_string_equal(scratch_list_directory(".data/approvals"), "");
    assert_item_count("3");
}

static void test_approve_record_with_unknown_tool_fails(void **state)
{
    const char *id = enqueue_change(start_server(state), "DELETE FROM item");
    const char *path = scratch_format(".data/approvals/%s", id);
    char *record = arena_copy_string(scratch_get_arena(), scratch_read(nullptr, path));

    strstr(record, "\"execute\"")[1] = 'X';
    scratch_write(path, record, strlen(record));
    assert_approve_fails(id, "BAD_FILE");
}

static void test_approve_expired_entry_fails(void **state)
{
    const char *id = enqueue_change(start_server(state), "DELETE FROM item");
    time_t modified = (time_t)(platform_get_unix_ms() / 1000) - (time_t)25 * 3600;

    assert_int_equal(
        utime(scratch_format(".data/approvals/%s", id), &(struct utimbuf){modified, modified}), 0);
    assert_approve_fails(id, "NOT_FOUND");
    assert_item_count("3");
}

static const char *enqueue_production_insert(void **state)
{
    write_policy_config("`isProduction`:true");
    return enqueue_change(case_start(state, CASE_ITEMS, "--confirm agent --config c.json"),
                          "INSERT INTO item VALUES (4, 'pin')");
}

static void test_queue_on_production_includes_non_destructive_write(void **state)
{
    assert_int_equal(answer_prompt(enqueue_production_insert(state), "adds 1 row", "y\n"), 0);
    assert_item_count("4");
}

static void test_approve_enforces_policy_added_after_enqueue(void **state)
{
    const char *id = enqueue_production_insert(state);

    write_policy_config("`isProduction`:true,`readOnly`:true");
    assert_int_equal(answer_prompt(id, "adds 1 row", "y\n"), 1);
    assert_item_count("3");
}

static void test_approve_import_of_changed_file_prompts_again(void **state)
{
    assert_true(platform_make_directory("in", &(Error){}));
    scratch_write("in/f.csv", "id,name\n7,pin\n", 14);
    Server *server = case_start(state, CASE_ITEMS, "--confirm human --files in");
    const cJSON *reply =
        server_call(server, "import_file", "{`path`:`f.csv`,`table`:`item`,`mode`:`replace`}");
    Pty *pty = pty_start_localdb("approve", json_get_string_at(reply, "approvalId"), nullptr);

    pty_wait_for_output(pty, PROMPT);
    scratch_write("in/f.csv", "id,name\n7,rod\n", 14);
    pty_send_input(pty, "y\n");
    const char *prompt = pty_wait_for_output(pty, PROMPT);
    assert_contains(prompt, "rod");
    assert_not_contains(prompt, "pv_");
    assert_item_count("3");
    pty_send_input(pty, "y\n");
    assert_int_equal(pty_wait_for_exit(pty), 0);
    assert_rows("a.db", "SELECT * FROM item", "7|rod");
}

static void test_queue_is_unused_when_agent_may_approve(void **state)
{
    Server *server = case_start(state, CASE_ITEMS, "");

    assert_json(server_call_sql(server, "execute", "DELETE FROM item"), "approvalId", "absent");
    assert_int_equal(platform_stat(nullptr, ".data/approvals"), FILE_MISSING);
}

static void test_approve_on_locked_database_leaves_entry_pending(void **state)
{
    const char *id = enqueue_change(start_server(state), DELETE_TWO);
    sqlite3 *db = fixture_open("a.db");

    assert_int_equal(sqlite3_exec(db, "BEGIN IMMEDIATE", nullptr, nullptr, nullptr), SQLITE_OK);
    assert_int_equal(answer_prompt(id, DELETE_TWO, "y\n"), 1);
    assert_int_equal(sqlite3_exec(db, "ROLLBACK", nullptr, nullptr, nullptr), SQLITE_OK);
    assert_int_equal(answer_prompt(id, DELETE_TWO, "y\n"), 0);
    assert_item_count("1");
}

static void test_approve_entry_locked_by_other_process_is_not_applied(void **state)
{
    const char *id = enqueue_change(start_server(state), DELETE_TWO);
    FileLock *lock;

    assert_true(approval_queue_lock(&lock, ".data", id, &(Error){}));
    int status = answer_prompt(id, DELETE_TWO, "y\n");
    platform_lock_close(lock);
    assert_int_equal(status, 1);
    assert_item_count("3");
}

/* Restoring the entry leaves what a process that is killed after its commit leaves. */
static void test_approve_entry_that_committed_is_not_applied_again(void **state)
{
    const char *id = enqueue_change(start_server(state), DELETE_TWO);
    const char *path = scratch_format(".data/approvals/%s", id);
    const char *record = scratch_read(nullptr, path);

    assert_int_equal(answer_prompt(id, DELETE_TWO, "y\n"), 0);
    fixture_exec("a.db", "INSERT INTO item VALUES (1, 'bolt'), (2, 'nut')");
    scratch_write(path, record, strlen(record));
    assert_int_equal(answer_prompt(id, DELETE_TWO, "y\n"), 1);
    assert_item_count("3");
    assert_string_equal(scratch_list_directory(".data/approvals"), "");
}

static void test_queue_undo_without_id_stores_newest_operation(void **state)
{
    Server *server = start_server(state);
    const char *operation_id = json_get_string_at(
        server_call_sql(server, "execute", "INSERT INTO item VALUES (4, 'pin')"), "operationId");

    assert_int_equal(shell_run("localdb undo a.db --confirm human").status, 1);
    assert_ok(server_call_sql(server, "execute", "INSERT INTO item VALUES (5, 'rod')"));
    assert_int_equal(answer_prompt(scratch_list_directory(".data/approvals"), operation_id, "y\n"),
                     0);
    assert_rows("a.db", "SELECT group_concat(id) FROM item", "1,2,3,5");
}

static void test_queue_import_of_user_stores_absolute_path(void **state)
{
    start_server(state);
    assert_true(platform_make_directory("in", &(Error){}));
    scratch_write("in/f.csv", "id,name\n7,pin\n", 14);
    shell_run("cd in && localdb import-file ../a.db f.csv --table item --mode replace "
              "--confirm human");
    assert_int_equal(answer_prompt(scratch_list_directory(".data/approvals"), "f.csv", "y\n"), 0);
    assert_rows("a.db", "SELECT * FROM item", "7|pin");
}

static void test_unapproved_first_write_logs_no_warning(void **state)
{
    start_server(state);
    /* Offset 96 of the header holds the version of the SQLite that last wrote the file. */
    FILE *file = scratch_fopen("a.db", "r+b");
    assert_int_equal(fseek(file, 96, SEEK_SET), 0);
    assert_int_equal(fwrite("\x00\x2e\x63\x01", 1, 4, file), 4);
    assert_int_equal(fclose(file), 0);
    CommandResult result = shell_run("localdb execute a.db 'DELETE FROM item'");

    assert_contains(result.err, "CONFIRMATION_REQUIRED");
    assert_not_contains(result.err, "application-version");
}

static const char INSERT_PIN[] = "INSERT INTO item(name) VALUES ('pin')";

static Server *start_production_server(void **state, const char *flags)
{
    write_policy_config("`isProduction`:true");
    return case_start(state, CASE_ITEMS, scratch_format("--config c.json %s", flags));
}

static Pty *open_insert_prompt(void)
{
    Pty *pty = pty_start_localdb("execute", "a.db", INSERT_PIN, "--config", "c.json", nullptr);
    pty_wait_for_output(pty, PROMPT);
    return pty;
}

static void test_prompt_accepted_after_queued_duplicate_committed_fails(void **state)
{
    const char *id = enqueue_change(start_production_server(state, ""), INSERT_PIN);
    Pty *pty = open_insert_prompt();

    assert_int_equal(answer_prompt(id, "adds 1 row", "y\n"), 0);
    pty_send_input(pty, "y\n");
    pty_wait_for_output(pty, "NOT_FOUND");
    assert_int_equal(pty_wait_for_exit(pty), 1);
    assert_item_count("4");
}

static void test_approve_change_queued_again_after_commit_succeeds(void **state)
{
    Server *server = start_production_server(state, "");

    for (int i = 0; i < 2; i++)
        assert_int_equal(answer_prompt(enqueue_change(server, INSERT_PIN), "adds 1 row", "y\n"), 0);
    assert_item_count("5");
}

static void test_prompt_accepted_removes_entry_with_other_message(void **state)
{
    Server *server = start_production_server(state, "");
    assert_error(case_call(server, "execute", INSERT_PIN, ",`message`:`a`"),
                 "CONFIRMATION_REQUIRED");
    Pty *pty = open_insert_prompt();

    pty_send_input(pty, "y\n");
    assert_int_equal(pty_wait_for_exit(pty), 0);
    assert_string_equal(scratch_list_directory(".data/approvals"), "");
}

static void test_approve_removes_only_duplicate_entries(void **state)
{
    Server *server = start_production_server(state, "");
    const char *other_id = enqueue_change(server, DELETE_TWO);
    assert_error(case_call(server, "execute", scratch_format("%s;", INSERT_PIN), ",`message`:`a`"),
                 "CONFIRMATION_REQUIRED");

    assert_int_equal(answer_prompt(enqueue_change(server, INSERT_PIN), "adds 1 row", "y\n"), 0);
    assert_string_equal(scratch_list_directory(".data/approvals"), other_id);
}

static void test_approve_on_production_names_production(void **state)
{
    assert_int_equal(answer_prompt(enqueue_production_insert(state), "production database", "n\n"),
                     1);
}

static void test_approve_shows_impact_beyond_agent_byte_limit(void **state)
{
    Server *server = case_start(state, CASE_ITEMS, "--confirm human --max-bytes 2000");
    const char *sql = "";

    for (int i = 10; i < 40; i++) {
        fixture_exec(
            "a.db", scratch_format("CREATE TABLE t%d(x); INSERT INTO t%d VALUES ('v%d')", i, i, i));
        sql = scratch_format("%sDELETE FROM t%d;", sql, i);
    }
    assert_int_equal(answer_prompt(enqueue_change(server, sql), "'v39'", "n\n"), 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_BOTH_JOURNAL_MODES(test_queue_repeated_call_gets_same_id),
        CASE_IN_MODE(test_approve_without_id_lists_entries, "rollback", 0),
        CASE_IN_MODE(test_approve_declined_leaves_entry_pending, "rollback", 0),
        IN_BOTH_JOURNAL_MODES(test_approve_accepted_applies_change_once),
        IN_BOTH_JOURNAL_MODES(test_approve_changed_impact_prompts_again),
        CASE_IN_MODE(test_queue_entry_cannot_be_approved_over_mcp, "rollback", 0),
        CASE_IN_MODE(test_approve_without_terminal_fails, "rollback", 0),
        CASE_IN_MODE(test_approve_reject_removes_entry, "rollback", 0),
        CASE_IN_MODE(test_approve_record_with_unknown_tool_fails, "rollback", 0),
        CASE_IN_MODE(test_approve_expired_entry_fails, "rollback", 0),
        CASE_IN_MODE(test_queue_on_production_includes_non_destructive_write, "rollback", 0),
        CASE_IN_MODE(test_approve_enforces_policy_added_after_enqueue, "rollback", 0),
        CASE_IN_MODE(test_approve_import_of_changed_file_prompts_again, "rollback", 0),
        CASE_IN_MODE(test_queue_is_unused_when_agent_may_approve, "rollback", 0),
        CASE_IN_MODE(test_approve_on_locked_database_leaves_entry_pending, "rollback", 0),
        CASE_IN_MODE(test_approve_entry_locked_by_other_process_is_not_applied, "rollback", 0),
        CASE_IN_MODE(test_approve_entry_that_committed_is_not_applied_again, "rollback", 0),
        CASE_IN_MODE(test_queue_undo_without_id_stores_newest_operation, "rollback", 0),
        CASE_IN_MODE(test_queue_import_of_user_stores_absolute_path, "rollback", 0),
        CASE_IN_MODE(test_unapproved_first_write_logs_no_warning, "rollback", 0),
        CASE_IN_MODE(test_prompt_accepted_after_queued_duplicate_committed_fails, "rollback", 0),
        CASE_IN_MODE(test_approve_change_queued_again_after_commit_succeeds, "rollback", 0),
        CASE_IN_MODE(test_prompt_accepted_removes_entry_with_other_message, "rollback", 0),
        CASE_IN_MODE(test_approve_removes_only_duplicate_entries, "rollback", 0),
        CASE_IN_MODE(test_approve_on_production_names_production, "rollback", 0),
        CASE_IN_MODE(test_approve_shows_impact_beyond_agent_byte_limit, "rollback", 0),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
