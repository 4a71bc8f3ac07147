/* A confirmation is bound to the rejection or the conflicts that it answers. */
#include "support/support.h"

#include "support/browser.h"
#include "support/shell.h"
#include "support/write_case.h"

#define CONFIRMED ",`confirmDestructive`:true"
#define DISCARDS ",`discardLaterWrites`:true"
#define DELETE_SQL "DELETE FROM item WHERE id > 1"
#define ADD_ITEM "INSERT INTO item(name) VALUES ('app')"
#define assert_item_count(count) assert_rows("a.db", "SELECT count(*) FROM item", count)

static Server *start_server(const char *flags)
{
    fixture_exec("a.db", CASE_ITEMS);
    return server_start(scratch_format("%s a.db", flags));
}

/* Adds two rows, and returns the snapshot before them. */
static const char *insert_two_items(Server *server)
{
    return json_get_string_at(
        server_call_sql(server, "execute", "INSERT INTO item VALUES (4, 'a'), (5, 'b')"),
        "snapshotId");
}

static const cJSON *call_restore(Server *server, const char *snapshot_id, const char *arguments)
{
    return server_call(server, "restore_snapshot", "{`snapshotId`:`%s`%s}", snapshot_id, arguments);
}

static const char *format_preview_id(const cJSON *reply)
{
    return scratch_format(",`previewId`:`%s`", json_get_string_at(reply, "previewId"));
}

static const cJSON *call_merge(Server *server, const char *arguments)
{
    return server_call(server, "merge", "{`branch`:`b`%s}", arguments);
}

/* Branch `b` renames every item, and the application renames the first. */
static Server *start_with_conflict(void)
{
    Server *server = start_server("");
    case_fork(server, "b", "main");
    case_execute_on(server, "b", "UPDATE item SET name = 'branch' WHERE id > 0");
    fixture_exec("a.db", "UPDATE item SET name = 'app' WHERE id = 1");
    return server;
}

static void test_restore_chain_needs_approval_at_each_step(void **)
{
    Server *server = start_server("--confirm human");
    const cJSON *created = server_call_sql(server, "execute", "CREATE TABLE extra(x)");
    assert_error(call_restore(server, json_get_string_at(created, "snapshotId"), CONFIRMED),
                 "CONFIRMATION_REQUIRED");
    assert_error(call_restore(server, insert_two_items(server), CONFIRMED),
                 "CONFIRMATION_REQUIRED");
    assert_item_count("5");
}

static void test_restore_that_lowers_sequence_needs_approval(void **)
{
    Server *server = start_server("");
    fixture_exec("a.db", "CREATE TABLE ticket(id INTEGER PRIMARY KEY AUTOINCREMENT);"
                         "INSERT INTO ticket VALUES (1)");
    const cJSON *issued = case_execute_confirmed(
        server, "INSERT INTO ticket VALUES (501); DELETE FROM ticket WHERE id > 1");
    const cJSON *reply = call_restore(server, json_get_string_at(issued, "snapshotId"), "");
    assert_error(reply, "CONFIRMATION_REQUIRED");
    assert_json(reply, "impact.schema.0.type", "`sequence`");
}

static void test_restore_preview_changes_nothing(void **)
{
    Server *server = start_server("");
    const cJSON *reply = call_restore(server, insert_two_items(server), ",`preview`:true");
    assert_impact(reply, "item +0 -2 ~0");
    assert_json(reply, "destructive", "true");
    assert_item_count("5");
}

static void test_restore_with_outdated_preview_id_is_impact_changed(void **)
{
    Server *server = start_server("");
    const char *snapshot_id = insert_two_items(server);
    const char *preview_id =
        format_preview_id(call_restore(server, snapshot_id, ",`preview`:true"));
    fixture_exec("a.db", ADD_ITEM);
    assert_error(call_restore(server, snapshot_id, scratch_format(CONFIRMED "%s", preview_id)),
                 "IMPACT_CHANGED");
}

static void test_restore_on_branch_with_outdated_preview_id_is_impact_changed(void **)
{
    Server *server = start_server("");
    case_fork(server, "b", "main");
    const char *snapshot_id =
        json_get_string_at(case_execute_on(server, "b", ADD_ITEM), "snapshotId");
    const char *preview_id =
        format_preview_id(call_restore(server, snapshot_id, ",`branch`:`b`,`preview`:true"));
    case_execute_on(server, "b", ADD_ITEM);
    assert_error(call_restore(server, snapshot_id, scratch_format(",`branch`:`b`%s", preview_id)),
                 "IMPACT_CHANGED");
}

static void test_confirmation_after_new_rows_succeeds_only_when_repeated(void **)
{
    Server *server = start_server("");
    const char *snapshot_id = insert_two_items(server);
    assert_error(call_restore(server, snapshot_id, ""), "CONFIRMATION_REQUIRED");
    for (int removed_count = 3; removed_count <= 4; removed_count++) {
        fixture_exec("a.db", ADD_ITEM);
        const cJSON *reply = call_restore(server, snapshot_id, CONFIRMED);
        assert_error(reply, "IMPACT_CHANGED");
        assert_impact(reply, scratch_format("item +0 -%d ~0", removed_count));
    }
    assert_ok(call_restore(server, snapshot_id, CONFIRMED));
    assert_item_count("3");
}

static void test_confirmation_in_new_server_with_reformatted_sql_is_bound(void **)
{
    assert_error(server_call_sql(start_server(""), "execute", DELETE_SQL), "CONFIRMATION_REQUIRED");
    fixture_exec("a.db", ADD_ITEM);
    assert_error(case_execute_confirmed(server_start("a.db"), " " DELETE_SQL "; -- confirmed"),
                 "IMPACT_CHANGED");
}

static void test_confirmation_is_not_rebound_by_another_client(void **)
{
    Server *server = start_server("");
    assert_error(server_call_sql(server, "execute", DELETE_SQL), "CONFIRMATION_REQUIRED");
    fixture_exec("a.db", ADD_ITEM);
    assert_int_not_equal(shell_run("localdb execute a.db '" DELETE_SQL "'").status, 0);
    assert_error(case_execute_confirmed(server, DELETE_SQL), "IMPACT_CHANGED");
}

static void test_confirmation_after_commit_is_not_bound(void **)
{
    Server *server = start_server("");
    assert_error(server_call_sql(server, "execute", DELETE_SQL), "CONFIRMATION_REQUIRED");
    assert_ok(case_execute_confirmed(server, DELETE_SQL));
    fixture_exec("a.db", ADD_ITEM);
    assert_ok(case_execute_confirmed(server, DELETE_SQL));
}

static void test_confirmation_of_random_sql_succeeds_when_repeated(void **)
{
    static const char sql[] = "DELETE FROM number WHERE random() > 0";
    Server *server = start_server("");
    fixture_exec("a.db", case_format_numbers_sql("number", 200));
    assert_error(server_call_sql(server, "execute", sql), "CONFIRMATION_REQUIRED");
    assert_error(case_execute_confirmed(server, sql), "IMPACT_CHANGED");
    assert_ok(case_execute_confirmed(server, sql));
}

static const cJSON *run_cli(const char *arguments)
{
    return json_parse_or_fail(shell_run("localdb %s --json", arguments).out);
}

static void reject_in_cli_and_add_item(void)
{
    fixture_exec("a.db", CASE_ITEMS);
    assert_error(run_cli("execute a.db '" DELETE_SQL "'"), "CONFIRMATION_REQUIRED");
    fixture_exec("a.db", ADD_ITEM);
}

static void test_cli_confirmation_in_second_process_is_bound(void **)
{
    reject_in_cli_and_add_item();
    assert_error(run_cli("execute a.db '" DELETE_SQL "' --confirm-destructive"), "IMPACT_CHANGED");
    assert_ok(run_cli("execute a.db '" DELETE_SQL "' --confirm-destructive"));
}

static void test_cli_confirmation_after_old_rejection_is_not_bound(void **)
{
    reject_in_cli_and_add_item();
    shell_run_ok("touch -t 202001010000 .data/rejections/*");
    assert_ok(run_cli("execute a.db '" DELETE_SQL "' --confirm-destructive"));
}

static void test_cli_rejection_creates_no_store(void **)
{
    reject_in_cli_and_add_item();
    assert_string_equal(scratch_list_directory(".data"), "audit.log rejections");
}

static void test_cli_confirmation_of_newest_undo_excludes_later_operation(void **)
{
    Server *server = start_server("");
    insert_two_items(server);
    assert_error(run_cli("undo a.db"), "CONFIRMATION_REQUIRED");
    assert_ok(server_call_sql(server, "execute", ADD_ITEM));
    assert_error(run_cli("undo a.db --confirm-destructive"), "IMPACT_CHANGED");
}

static void test_discard_later_writes_covers_other_programs(void **)
{
    Server *server = start_server("");
    const char *snapshot_id = insert_two_items(server);
    const cJSON *rejection = call_restore(server, snapshot_id, DISCARDS);
    assert_json_contains(rejection, "error.message", "other programs write");
    fixture_exec("a.db", ADD_ITEM);
    assert_impact(
        call_restore(server, snapshot_id,
                     scratch_format(CONFIRMED DISCARDS "%s", format_preview_id(rejection))),
        "item +0 -3 ~0");
}

static void test_discard_later_writes_can_be_added_to_confirmation(void **)
{
    Server *server = start_server("");
    const char *snapshot_id = insert_two_items(server);
    assert_error(call_restore(server, snapshot_id, ""), "CONFIRMATION_REQUIRED");
    fixture_exec("a.db", ADD_ITEM);
    assert_ok(call_restore(server, snapshot_id, CONFIRMED DISCARDS));
}

static void test_discard_later_writes_excludes_later_operations(void **)
{
    Server *server = start_server("");
    const char *snapshot_id = insert_two_items(server);
    assert_error(call_restore(server, snapshot_id, DISCARDS), "CONFIRMATION_REQUIRED");
    assert_ok(server_call_sql(server, "execute", ADD_ITEM));
    assert_error(call_restore(server, snapshot_id, CONFIRMED DISCARDS), "IMPACT_CHANGED");
}

static const cJSON *post_restore(const Browser *browser, const char *snapshot_id,
                                 const char *arguments, const cJSON *approved)
{
    const char *header = approved ? scratch_format("X-Approved-Preview: %s\r\n",
                                                   json_get_string_at(approved, "previewId"))
                                  : "";
    return json_parse_or_fail(
        browser_read_response(
            browser_send_json(browser, "POST /api/tool/restore_snapshot", header,
                              scratch_format("{`snapshotId`:`%s`%s}", snapshot_id, arguments)))
            ->body);
}

static void test_human_approval_covers_later_writes_only_if_prompt_said_so(void **)
{
    const char *snapshot_id = insert_two_items(start_server(""));
    Browser browser = browser_start("a.db");
    const cJSON *reply = post_restore(&browser, snapshot_id, "", nullptr);
    fixture_exec("a.db", ADD_ITEM);
    reply = post_restore(&browser, snapshot_id, DISCARDS, reply);
    assert_error(reply, "IMPACT_CHANGED");
    fixture_exec("a.db", ADD_ITEM);
    assert_ok(post_restore(&browser, snapshot_id, DISCARDS, reply));
}

static void test_resolve_after_new_conflicts_succeeds_only_when_repeated(void **)
{
    Server *server = start_with_conflict();
    assert_json(call_merge(server, ""), "conflictCount", "1");
    fixture_exec("a.db", "UPDATE item SET name = 'app' WHERE id > 1");
    const cJSON *reply = call_merge(server, ",`resolve`:`apply`");
    assert_error(reply, "IMPACT_CHANGED");
    assert_json(reply, "conflicts.#", "3");
    assert_json_contains(reply, "choices", "apply");
    assert_rows("a.db", "SELECT DISTINCT name FROM item", "app");
    assert_ok(call_merge(server, ",`resolve`:`apply`"));
}

static void test_resolve_after_new_conflicting_value_is_impact_changed(void **)
{
    Server *server = start_with_conflict();
    assert_error(call_merge(server, ",`preview`:true"), "CONFLICT");
    fixture_exec("a.db", "UPDATE item SET name = 'newer' WHERE id = 1");
    assert_error(call_merge(server, ",`resolve`:`apply`"), "IMPACT_CHANGED");
}

static void test_resolve_after_unrelated_write_succeeds(void **)
{
    Server *server = start_with_conflict();
    assert_error(call_merge(server, ""), "CONFLICT");
    fixture_exec("a.db", "CREATE TABLE other(x); INSERT INTO other VALUES (1)");
    assert_ok(call_merge(server, ",`resolve`:`apply`"));
}

static void test_resolve_after_conflicts_vanish_shows_impact(void **)
{
    Server *server = start_with_conflict();
    assert_error(call_merge(server, ""), "CONFLICT");
    fixture_exec("a.db", "UPDATE item SET name = 'bolt' WHERE id = 1");
    const cJSON *reply = call_merge(server, ",`resolve`:`keep`");
    assert_error(reply, "IMPACT_CHANGED");
    assert_impact(reply, "item +0 -0 ~3");
    assert_ok(call_merge(server, ",`resolve`:`keep`"));
}

static void test_strategy_after_new_conflicts_is_impact_changed(void **)
{
    Server *server = start_server("");
    case_fork(server, "b", "main");
    case_execute_on(server, "b", "UPDATE item SET name = upper(name) WHERE id > 0");
    fixture_exec("a.db", ADD_ITEM);
    assert_error(call_merge(server, ""), "CONFLICT");
    fixture_exec("a.db", ADD_ITEM);
    assert_error(call_merge(server, ",`strategy`:`replay`"), "IMPACT_CHANGED");
    assert_ok(call_merge(server, ",`strategy`:`replay`"));
}

static void test_undo_resolve_after_new_conflicts_is_impact_changed(void **)
{
    Server *server = start_server("");
    const cJSON *update =
        server_call_sql(server, "execute", "UPDATE item SET name = 'x' WHERE id > 0");
    fixture_exec("a.db", "UPDATE item SET name = 'app' WHERE id = 1");
    assert_error(case_undo(server, update, ""), "CONFLICT");
    fixture_exec("a.db", "UPDATE item SET name = 'app' WHERE id = 2");
    assert_error(case_undo(server, update, ",`resolve`:`apply`"), "IMPACT_CHANGED");
    assert_ok(case_undo(server, update, ",`resolve`:`apply`"));
}

static void test_console_resolve_after_new_conflicts_is_impact_changed(void **)
{
    start_with_conflict();
    Browser browser = browser_start("a.db");
    assert_error(browser_fetch_json(&browser, "POST /api/tool/merge", "{`branch`:`b`}"),
                 "CONFLICT");
    fixture_exec("a.db", "UPDATE item SET name = 'app' WHERE id = 2");
    assert_error(
        browser_fetch_json(&browser, "POST /api/tool/merge", "{`branch`:`b`,`resolve`:`apply`}"),
        "IMPACT_CHANGED");
}

static void reject_delete_and_add_item(Server *server)
{
    assert_error(server_call_sql(server, "execute", DELETE_SQL), "CONFIRMATION_REQUIRED");
    fixture_exec("a.db", ADD_ITEM);
}

static void test_reworded_confirmation_after_new_row_succeeds_only_when_repeated(void **)
{
    static const char sql[] = "BEGIN; delete from ITEM where id >= 2; COMMIT";
    Server *server = start_server("");
    reject_delete_and_add_item(server);
    assert_error(case_execute_confirmed(server, sql), "IMPACT_CHANGED");
    assert_ok(case_execute_confirmed(server, sql));
}

static void test_reworded_confirmation_with_same_impact_answers_rejection(void **)
{
    Server *server = start_server("");
    assert_error(server_call_sql(server, "execute", DELETE_SQL), "CONFIRMATION_REQUIRED");
    assert_ok(case_execute_confirmed(server, "delete from item where id >= 2"));
    assert_ok(case_execute_confirmed(server, "DELETE FROM item"));
}

static void test_unrelated_confirmations_need_one_extra_call(void **)
{
    Server *server = start_server("");
    reject_delete_and_add_item(server);
    assert_error(case_execute_confirmed(server, "DELETE FROM item WHERE id = 1"), "IMPACT_CHANGED");
    assert_ok(case_execute_confirmed(server, "DELETE FROM item WHERE id = 1"));
    assert_ok(case_execute_confirmed(server, "DELETE FROM item WHERE id = 2"));
}

static void test_non_destructive_write_leaves_rejection_unanswered(void **)
{
    Server *server = start_server("");
    assert_error(server_call_sql(server, "execute", DELETE_SQL), "CONFIRMATION_REQUIRED");
    assert_ok(case_execute_confirmed(server, ADD_ITEM));
    assert_error(case_execute_confirmed(server, "delete from item where id > 1"), "IMPACT_CHANGED");
}

static void test_resolve_with_added_tables_after_new_conflicts_is_impact_changed(void **)
{
    Server *server = start_with_conflict();
    assert_error(call_merge(server, ""), "CONFLICT");
    fixture_exec("a.db", "UPDATE item SET name = 'app' WHERE id = 2");
    assert_error(call_merge(server, ",`resolve`:`apply`,`tables`:[`item`]"), "IMPACT_CHANGED");
    assert_ok(call_merge(server, ",`resolve`:`apply`,`tables`:[`item`]"));
}

static void test_confirmation_is_not_rebound_by_another_session_of_same_client(void **)
{
    Server *server = start_server("");
    reject_delete_and_add_item(server);
    assert_error(server_call_sql(server_start("a.db"), "execute", DELETE_SQL),
                 "CONFIRMATION_REQUIRED");
    assert_error(case_execute_confirmed(server, DELETE_SQL), "IMPACT_CHANGED");
}

static void test_confirmation_of_random_values_stays_bound(void **)
{
    static const char sql[] = "INSERT INTO item VALUES (0, hex(randomblob(4)));" DELETE_SQL;
    Server *server = start_server("");
    assert_error(server_call_sql(server, "execute", sql), "CONFIRMATION_REQUIRED");
    for (int i = 0; i < 2; i++) {
        fixture_exec("a.db", ADD_ITEM);
        assert_error(case_execute_confirmed(server, sql), "IMPACT_CHANGED");
    }
    assert_ok(case_execute_confirmed(server, sql));
}

static void test_confirmation_ignores_counter_changed_by_trigger(void **)
{
    static const char sql[] = "DELETE FROM item WHERE id = 1";
    Server *server = start_server("");
    fixture_exec(
        "a.db",
        "CREATE TABLE stats(total); INSERT INTO stats VALUES (3);"
        "CREATE TRIGGER added AFTER INSERT ON item BEGIN UPDATE stats SET total = total + 1; END;"
        "CREATE TRIGGER removed AFTER DELETE ON item BEGIN UPDATE stats SET total = total - 1; "
        "END");
    assert_error(server_call_sql(server, "execute", sql), "CONFIRMATION_REQUIRED");
    fixture_exec("a.db", ADD_ITEM);
    assert_ok(case_execute_confirmed(server, sql));
    assert_rows("a.db", "SELECT total FROM stats", "3");
}

static void test_confirmation_binds_old_values_of_write_through_view(void **)
{
    static const char sql[] = "UPDATE names SET name = 'x'";
    Server *server = start_server("");
    fixture_exec("a.db", "CREATE VIEW names AS SELECT * FROM item;"
                         "CREATE TRIGGER renamed INSTEAD OF UPDATE ON names BEGIN"
                         " UPDATE item SET name = new.name WHERE id = old.id; END");
    assert_error(server_call_sql(server, "execute", sql), "CONFIRMATION_REQUIRED");
    fixture_exec("a.db", "UPDATE item SET name = 'app' WHERE id = 1");
    assert_error(case_execute_confirmed(server, sql), "IMPACT_CHANGED");
}

static void test_discard_later_writes_cannot_be_added_to_preview_id(void **)
{
    Server *server = start_server("");
    const char *snapshot_id = insert_two_items(server);
    const char *preview_id =
        format_preview_id(call_restore(server, snapshot_id, ",`preview`:true"));
    fixture_exec("a.db", ADD_ITEM);
    assert_error(
        call_restore(server, snapshot_id, scratch_format(CONFIRMED DISCARDS "%s", preview_id)),
        "IMPACT_CHANGED");
}

static void test_discard_later_writes_excludes_another_snapshot(void **)
{
    Server *server = start_server("");
    const char *older_id = insert_two_items(server);
    const char *newer_id =
        json_get_string_at(server_call_sql(server, "execute", ADD_ITEM), "snapshotId");
    assert_error(call_restore(server, newer_id, DISCARDS), "CONFIRMATION_REQUIRED");
    assert_error(call_restore(server, older_id, CONFIRMED DISCARDS), "IMPACT_CHANGED");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(test_restore_chain_needs_approval_at_each_step),
        SCRATCH_TEST(test_restore_that_lowers_sequence_needs_approval),
        SCRATCH_TEST(test_restore_preview_changes_nothing),
        SCRATCH_TEST(test_restore_with_outdated_preview_id_is_impact_changed),
        SCRATCH_TEST(test_restore_on_branch_with_outdated_preview_id_is_impact_changed),
        SCRATCH_TEST(test_confirmation_after_new_rows_succeeds_only_when_repeated),
        SCRATCH_TEST(test_confirmation_in_new_server_with_reformatted_sql_is_bound),
        SCRATCH_TEST(test_confirmation_is_not_rebound_by_another_client),
        SCRATCH_TEST(test_confirmation_after_commit_is_not_bound),
        SCRATCH_TEST(test_confirmation_of_random_sql_succeeds_when_repeated),
        SCRATCH_TEST(test_cli_confirmation_in_second_process_is_bound),
        SCRATCH_TEST(test_cli_confirmation_after_old_rejection_is_not_bound),
        SCRATCH_TEST(test_cli_rejection_creates_no_store),
        SCRATCH_TEST(test_cli_confirmation_of_newest_undo_excludes_later_operation),
        SCRATCH_TEST(test_discard_later_writes_covers_other_programs),
        SCRATCH_TEST(test_discard_later_writes_can_be_added_to_confirmation),
        SCRATCH_TEST(test_discard_later_writes_excludes_later_operations),
        SCRATCH_TEST(test_human_approval_covers_later_writes_only_if_prompt_said_so),
        SCRATCH_TEST(test_resolve_after_new_conflicts_succeeds_only_when_repeated),
        SCRATCH_TEST(test_resolve_after_new_conflicting_value_is_impact_changed),
        SCRATCH_TEST(test_resolve_after_unrelated_write_succeeds),
        SCRATCH_TEST(test_resolve_after_conflicts_vanish_shows_impact),
        SCRATCH_TEST(test_strategy_after_new_conflicts_is_impact_changed),
        SCRATCH_TEST(test_undo_resolve_after_new_conflicts_is_impact_changed),
        SCRATCH_TEST(test_console_resolve_after_new_conflicts_is_impact_changed),
        SCRATCH_TEST(test_reworded_confirmation_after_new_row_succeeds_only_when_repeated),
        SCRATCH_TEST(test_reworded_confirmation_with_same_impact_answers_rejection),
        SCRATCH_TEST(test_unrelated_confirmations_need_one_extra_call),
        SCRATCH_TEST(test_non_destructive_write_leaves_rejection_unanswered),
        SCRATCH_TEST(test_resolve_with_added_tables_after_new_conflicts_is_impact_changed),
        SCRATCH_TEST(test_confirmation_is_not_rebound_by_another_session_of_same_client),
        SCRATCH_TEST(test_confirmation_of_random_values_stays_bound),
        SCRATCH_TEST(test_confirmation_ignores_counter_changed_by_trigger),
        SCRATCH_TEST(test_confirmation_binds_old_values_of_write_through_view),
        SCRATCH_TEST(test_discard_later_writes_cannot_be_added_to_preview_id),
        SCRATCH_TEST(test_discard_later_writes_excludes_another_snapshot),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
