/* Tests that idle verification finds corrupt pages that the store's file metadata does not reveal.
 */
#include "support/shell.h"
#include "support/store_case.h"
#include "support/write_case.h"

#include <string.h>

/* Makes the database larger than one slice. */
#define LARGE_TABLE "CREATE TABLE filler(x); INSERT INTO filler VALUES (randomblob(900000));"

static const char update_sql[] = "UPDATE item SET name = name || 'x' WHERE id = 1";

/* Corrupts the last page of the base under the lock, so that the fingerprint includes the write. */
static void corrupt_base_silently(void)
{
    Store *store = case_new_store();
    Error err;
    assert_true(store_lock(store, &err));
    FILE *file = scratch_fopen(case_list_store_files("base-")[0], "r+b");
    assert_int_equal(fseek(file, -100, SEEK_END), 0);
    assert_true(fputs("corrupt", file) >= 0);
    assert_int_equal(fclose(file), 0);
    store_release(store);
}

static const cJSON *execute_with_cli(void)
{
    return json_parse_or_fail(shell_run_ok("localdb execute a.db \"%s\" --json", update_sql));
}

static bool has_second_base(void)
{
    return case_list_store_files("base-")[1] != nullptr;
}

/* The lock file starts with the fingerprint, which is 0 once corruption was found. */
static bool is_fingerprint_cleared(void)
{
    size_t length;
    const char *bytes = scratch_read(&length, case_list_store_files("lock")[0]);
    return length >= sizeof(uint64_t) && memcmp(bytes, &(uint64_t){}, sizeof(uint64_t)) == 0;
}

static void assert_snapshot_is_readable(const cJSON *result)
{
    assert_string_equal(shell_run_ok("localdb query a.db 'PRAGMA integrity_check' --csv"
                                     " --snapshot-id %s",
                                     json_get_string_at(result, "snapshotId")),
                        "integrity_check\nok\n");
}

static void test_write_after_idle_server_found_corruption_has_valid_snapshot(void **state)
{
    Server *server = case_start(state, CASE_ITEMS LARGE_TABLE, "");
    execute_with_cli();
    corrupt_base_silently();
    assert_ok(server_call_sql(server, "execute", update_sql));
    wait_until(is_fingerprint_cleared());
    assert_snapshot_is_readable(server_call_sql(server, "execute", update_sql));
}

static void test_cli_commands_continue_one_pass(void **)
{
    fixture_exec("a.db", CASE_ITEMS LARGE_TABLE);
    execute_with_cli();
    corrupt_base_silently();
    const cJSON *result;
    wait_until((result = execute_with_cli(), has_second_base()));
    assert_snapshot_is_readable(result);
}

static void test_cli_write_verifies_small_database_completely(void **)
{
    fixture_exec("a.db", CASE_ITEMS "CREATE TABLE other(x)");
    execute_with_cli();
    corrupt_base_silently();
    execute_with_cli();
    assert_snapshot_is_readable(execute_with_cli());
}

/* No statement reads the corrupt page, which belongs to `filler`. */
static void create_branch_with_corrupt_page(void)
{
    fixture_exec("a.db", CASE_ITEMS LARGE_TABLE);
    shell_run_ok("localdb branch a.db create b");
    execute_with_cli();
    corrupt_base_silently();
    shell_run("localdb check-store a.db");
}

static const cJSON *run_for_json(const char *arguments)
{
    return json_parse_or_fail(shell_run("localdb %s --json", arguments).out);
}

static const cJSON *insert_on_branch(const char *name)
{
    return run_for_json(
        scratch_format("execute a.db \"INSERT INTO item(name) VALUES ('pin')\" --branch %s", name));
}

static void test_branch_write_on_known_corrupt_page_fails(void **)
{
    create_branch_with_corrupt_page();
    for (int i = 0; i < 2; i++)
        assert_error(insert_on_branch("b"), "SNAPSHOT_CORRUPT");
}

static void test_branch_write_on_corrupt_page_fails_after_main_has_new_base(void **)
{
    create_branch_with_corrupt_page();
    execute_with_cli();
    assert_true(has_second_base());
    assert_error(insert_on_branch("b"), "SNAPSHOT_CORRUPT");
}

static void test_branch_write_on_known_corrupt_page_reports_no_impact(void **)
{
    create_branch_with_corrupt_page();
    assert_json(insert_on_branch("b"), "impact", "absent");
}

static void test_fork_of_corrupt_branch_fails(void **)
{
    create_branch_with_corrupt_page();
    assert_error(run_for_json("branch a.db create c --from b"), "SNAPSHOT_CORRUPT");
}

static void test_new_branch_from_main_after_corruption_is_writable(void **)
{
    create_branch_with_corrupt_page();
    assert_ok(run_for_json("branch a.db create c"));
    execute_with_cli();
    assert_ok(insert_on_branch("c"));
}

static void test_write_that_replaces_corrupt_base_has_warning(void **)
{
    create_branch_with_corrupt_page();
    assert_json_contains(execute_with_cli(), "warnings", "corrupt");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_BOTH_JOURNAL_MODES(test_write_after_idle_server_found_corruption_has_valid_snapshot),
        SCRATCH_TEST(test_cli_commands_continue_one_pass),
        SCRATCH_TEST(test_cli_write_verifies_small_database_completely),
        SCRATCH_TEST(test_branch_write_on_known_corrupt_page_fails),
        SCRATCH_TEST(test_branch_write_on_corrupt_page_fails_after_main_has_new_base),
        SCRATCH_TEST(test_branch_write_on_known_corrupt_page_reports_no_impact),
        SCRATCH_TEST(test_fork_of_corrupt_branch_fails),
        SCRATCH_TEST(test_new_branch_from_main_after_corruption_is_writable),
        SCRATCH_TEST(test_write_that_replaces_corrupt_base_has_warning),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
