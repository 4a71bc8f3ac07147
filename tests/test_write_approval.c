/* A write that is destructive, by its statements or by its measured impact, commits only with
 * approval. */
#include "support/write_case.h"

#include <string.h>

static const char *format_approval_arguments(const cJSON *preview)
{
    return scratch_format(",`confirmDestructive`:true,`previewId`:`%s`",
                          json_get_string_at(preview, "previewId"));
}

static const cJSON *assert_needs_approval(Server *server, const char *sql, const char *risk)
{
    const char *before = case_dump();
    const cJSON *result = server_call_sql(server, "execute", sql);

    assert_error(result, "CONFIRMATION_REQUIRED");
    assert_json(result, "risk", json_quote_string(risk));
    assert_non_null(json_get_at(result, "impact"));
    assert_non_null(json_get_at(result, "previewId"));
    assert_dump(before);
    assert_json(server_call_sql(server, "preview", sql), "destructive", "true");
    return result;
}

static void test_destructive_statement_needs_approval(void **state)
{
    Server *server = case_start(state, CASE_ITEMS "CREATE INDEX by_name ON item(name)", "");

    assert_needs_approval(server, "DELETE FROM item WHERE 0", "moderate");
    assert_needs_approval(server, "DROP INDEX by_name", "moderate");
    assert_needs_approval(server, "DROP TABLE item", "critical");
}

static void test_update_without_where_commits_only_after_approval(void **state)
{
    Server *server = case_start(state, CASE_ITEMS "CREATE INDEX by_name ON item(name)", "");
    const cJSON *rejection = assert_needs_approval(server, "UPDATE item SET name = 'x'", "high");

    assert_impact(rejection, "item +0 -0 ~3");
    assert_ok(case_call(server, "execute", "UPDATE item SET name = 'x'",
                        format_approval_arguments(rejection)));
    assert_rows("a.db", "SELECT DISTINCT name FROM item", "x");
}

static void test_indirect_delete_needs_approval(void **state)
{
    Server *server =
        case_start(state,
                   CASE_PARENT_CHILD "CREATE TABLE log(x); CREATE TRIGGER g INSERT ON log "
                                     "BEGIN DELETE FROM jar WHERE id = 12; END",
                   "");
    const char *before = case_dump();
    const cJSON *rejection =
        server_call_sql(server, "execute", "REPLACE INTO shelf VALUES (1, 'upper')");

    assert_error(rejection, "CONFIRMATION_REQUIRED");
    assert_impact(rejection, "jar +0 -2 ~0, shelf +0 -0 ~1");
    assert_error(server_call_sql(server, "execute", "INSERT INTO log VALUES (1)"),
                 "CONFIRMATION_REQUIRED");
    assert_dump(before);
    assert_ok(case_call(server, "execute", "REPLACE INTO shelf VALUES (1, 'upper')",
                        format_approval_arguments(rejection)));
}

static void test_update_needs_approval_only_above_row_thresholds(void **state)
{
    Server *server = case_start(state,
                                scratch_format("%s%s%s", case_format_numbers_sql("few", 11),
                                               case_format_numbers_sql("some", 40),
                                               case_format_numbers_sql("many", 3000)),
                                "");

    assert_ok(server_call_sql(server, "execute", "UPDATE few SET v = -v WHERE id <= 10"));
    assert_needs_approval(server, "UPDATE few SET v = -v WHERE 1", "high");
    assert_ok(server_call_sql(server, "execute", "UPDATE some SET v = -v WHERE id <= 20"));
    assert_needs_approval(server, "UPDATE some SET v = -v WHERE id <= 21", "high");
    assert_ok(server_call_sql(server, "execute", "UPDATE many SET v = -v WHERE id <= 1000"));
    assert_needs_approval(server, "UPDATE many SET v = -v WHERE id <= 1001", "high");
    assert_ok(server_call_sql(server, "execute", "INSERT INTO few(v) SELECT v FROM many"));
}

static void test_nondestructive_write_needs_no_approval(void **state)
{
    static const char *const cases[][2] = {
        {"SELECT 1", "`safe`"},
        {"INSERT INTO item(name) VALUES ('pin')", "`low`"},
        {"CREATE INDEX by_name ON item(name)", "`low`"},
        {"ALTER TABLE many ADD size DEFAULT 1", "`low`"},
        {"UPDATE item SET name = 'rod' WHERE id = 1", "`moderate`"},
        {"ALTER TABLE many RENAME v TO w", "`moderate`"},
        {"ALTER TABLE many RENAME TO lots", "`moderate`"},
    };
    Server *server = case_start(
        state, scratch_format(CASE_ITEMS "%s", case_format_numbers_sql("many", 2000)), "");

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const cJSON *operation = server_call_sql(server, "execute", cases[i][0]);

        assert_json(operation, "risk", cases[i][1]);
        assert_json(operation, "destructive", "false");
    }
}

static void test_preview_id_is_rejected_after_affected_rows_change(void **state)
{
    static const char *const external_writes[] = {
        "INSERT INTO item VALUES (4, 'rivet')",
        "UPDATE item SET name = 'strut' WHERE id = 1",
        "UPDATE item SET id = 7 WHERE id = 2",
    };
    Server *server = case_start(state, CASE_ITEMS, "");
    const char *sql = "DELETE FROM item WHERE name LIKE '%t'";

    for (size_t i = 0; i < COUNT_OF(external_writes); i++) {
        const cJSON *preview = server_call_sql(server, "preview", sql);

        fixture_exec("a.db", external_writes[i]);
        assert_error(case_call(server, "execute", sql, format_approval_arguments(preview)),
                     "IMPACT_CHANGED");
        assert_rows("a.db", "SELECT count(*) FROM item", "4");
    }
}

static void test_preview_id_is_accepted_after_change_to_unaffected_row(void **state)
{
    Server *server = case_start(state, CASE_ITEMS "INSERT INTO item VALUES (4, 'rivet')", "");
    const char *sql = "DELETE FROM item WHERE name LIKE '%t'";
    const cJSON *preview = server_call_sql(server, "preview", sql);

    fixture_exec("a.db", "UPDATE item SET name = 'spacer' WHERE id = 3");
    assert_impact(case_call(server, "execute", sql, format_approval_arguments(preview)),
                  "item +0 -3 ~0");
}

static void test_preview_id_is_rejected_after_unsampled_row_changes(void **state)
{
    Server *server = case_start(state, case_format_numbers_sql("n", 500), "");
    const cJSON *preview = server_call_sql(server, "preview", "DROP TABLE n");

    fixture_exec("a.db", "UPDATE n SET v = 0 WHERE id = 400");
    assert_error(case_call(server, "execute", "DROP TABLE n", format_approval_arguments(preview)),
                 "IMPACT_CHANGED");
}

#define RANDOM_INSERT "INSERT INTO item(name) VALUES (? || random())"

/* Previews RANDOM_INSERT with the parameter "a". Returns execute arguments with that preview's id
 * and with `parameter`. */
static const char *preview_random_insert(Server *server, const char *parameter)
{
    const cJSON *preview = case_call(server, "preview", RANDOM_INSERT, ",`params`:[`a`]");
    return scratch_format(",`params`:[`%s`]%s", parameter, format_approval_arguments(preview));
}

static void test_preview_id_is_rejected_for_other_sql_or_params(void **state)
{
    Server *server = case_start(state, CASE_ITEMS, "");

    assert_error(case_call(server, "execute", RANDOM_INSERT, preview_random_insert(server, "b")),
                 "IMPACT_CHANGED");
    assert_error(case_call(server, "execute", "INSERT INTO item(name) VALUES (?)",
                           preview_random_insert(server, "a")),
                 "IMPACT_CHANGED");
    assert_rows("a.db", "SELECT count(*) FROM item", "3");
}

static void test_preview_id_is_accepted_only_once(void **state)
{
    Server *server = case_start(state, CASE_ITEMS, "");
    const char *arguments = preview_random_insert(server, "a");

    assert_ok(case_call(server, "execute", RANDOM_INSERT, arguments));
    assert_error(case_call(server, "execute", RANDOM_INSERT, arguments), "IMPACT_CHANGED");
    assert_rows("a.db", "SELECT count(*) FROM item", "4");
}

static void test_unknown_preview_id_is_rejected(void **state)
{
    Server *server = case_start(state, CASE_ITEMS, "");

    assert_error(case_call(server, "execute", RANDOM_INSERT, ",`params`:[`a`],`previewId`:`nope`"),
                 "NOT_FOUND");
    assert_rows("a.db", "SELECT count(*) FROM item", "3");
}

static void test_preview_id_without_confirmation_needs_approval(void **state)
{
    Server *server = case_start(state, CASE_ITEMS, "");
    const char *id =
        json_get_string_at(server_call_sql(server, "preview", "DELETE FROM item"), "previewId");

    assert_error(
        case_call(server, "execute", "DELETE FROM item", scratch_format(",`previewId`:`%s`", id)),
        "CONFIRMATION_REQUIRED");
    assert_rows("a.db", "SELECT count(*) FROM item", "3");
}

static void test_execute_in_human_mode_ignores_agent_confirmation(void **state)
{
    Server *server = case_start(state, CASE_ITEMS, "--confirm human");
    const cJSON *rejection = case_execute_confirmed(server, "DELETE FROM item");

    assert_error(rejection, "CONFIRMATION_REQUIRED");
    assert_error(
        case_call(server, "execute", "DELETE FROM item", format_approval_arguments(rejection)),
        "CONFIRMATION_REQUIRED");

    assert_rows("a.db", "SELECT count(*) FROM item", "3");
}

static void test_restore_in_human_mode_ignores_agent_confirmation(void **state)
{
    Server *server = case_start(state, CASE_ITEMS, "--confirm human");
    const cJSON *operation =
        server_call_sql(server, "execute", "INSERT INTO item VALUES (4, 'pin')");

    fixture_exec("a.db", "INSERT INTO item VALUES (5, 'rod')");
    assert_error(case_restore(server, operation), "CONFIRMATION_REQUIRED");
    assert_rows("a.db", "SELECT count(*) FROM item", "5");
}

static void test_write_with_confirm_all_needs_approval(void **state)
{
    scratch_setenv("LOCALDB_REQUIRE_CONFIRM_ALL", "true");

    Server *server = case_start(state, CASE_ITEMS, "--confirm agent");

    assert_error(server_call_sql(server, "execute", "CREATE TABLE t(x)"), "CONFIRMATION_REQUIRED");
    assert_error(server_call_sql(server, "execute", "VACUUM"), "CONFIRMATION_REQUIRED");
    assert_ok(case_execute_confirmed(server, "CREATE TABLE t(x)"));
}

static void test_write_on_read_only_server_is_rejected(void **state)
{
    Server *server = case_start(state, CASE_ITEMS, "--read-only");

    assert_error(case_execute_confirmed(server, "DELETE FROM item"), "READ_ONLY");
    assert_error(server_call(server, "restore_snapshot", "{`snapshotId`:`1`}"), "READ_ONLY");
    assert_rows("a.db", "SELECT count(*) FROM item", "3");
}

static void test_confirmation_error_fits_minimum_max_bytes(void **state)
{
    Server *server = case_start(state, CASE_PARENT_CHILD, "--max-bytes 500");
    const cJSON *rejection = server_call_sql(
        server, "execute", "PRAGMA foreign_keys=OFF; DROP TABLE jar; DROP TABLE shelf");

    assert_error(rejection, "CONFIRMATION_REQUIRED");
    assert_json_contains(rejection, "previewId", "pv_");
    assert_in_range(strlen(json_to_string(rejection)), 1, 500);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_EVERY_MODE(test_destructive_statement_needs_approval),
        IN_EVERY_MODE(test_update_without_where_commits_only_after_approval),
        IN_EVERY_MODE(test_indirect_delete_needs_approval),
        IN_BOTH_JOURNAL_MODES(test_update_needs_approval_only_above_row_thresholds),
        SCRATCH_TEST(test_nondestructive_write_needs_no_approval),
        IN_EVERY_MODE(test_preview_id_is_rejected_after_affected_rows_change),
        IN_EVERY_MODE(test_preview_id_is_accepted_after_change_to_unaffected_row),
        IN_BOTH_JOURNAL_MODES(test_preview_id_is_rejected_after_unsampled_row_changes),
        SCRATCH_TEST(test_preview_id_is_rejected_for_other_sql_or_params),
        SCRATCH_TEST(test_preview_id_is_accepted_only_once),
        SCRATCH_TEST(test_unknown_preview_id_is_rejected),
        SCRATCH_TEST(test_preview_id_without_confirmation_needs_approval),
        SCRATCH_TEST(test_execute_in_human_mode_ignores_agent_confirmation),
        SCRATCH_TEST(test_restore_in_human_mode_ignores_agent_confirmation),
        SCRATCH_TEST(test_write_with_confirm_all_needs_approval),
        SCRATCH_TEST(test_write_on_read_only_server_is_rejected),
        IN_BOTH_JOURNAL_MODES(test_confirmation_error_fits_minimum_max_bytes),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
