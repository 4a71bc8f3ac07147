/* Tests that `prune` erases deleted data from the data directory, or names the file that holds it,
 * and that it does so on a full disk. */
#include "support/direct.h"
#include "support/fault.h"
#include "support/shell.h"
#include "support/store_case.h"
#include "support/write_case.h"

#include "base/platform.h"

#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#define MARKER "marker-7c1e"

/* The marker is not in the text of this statement, which the audit log records. */
#define INSERT_MARKER "INSERT INTO item VALUES (7, 'marker-' || '7c1e')"

static void create_database(void)
{
    fixture_exec("a.db", CASE_ITEMS);
}

static void run_cli(const char *command, const char *arguments)
{
    shell_run_ok("localdb %s a.db %s", command, arguments);
}

static void execute_sql(const char *sql, const char *flags)
{
    run_cli("execute", scratch_format("\"%s\" --confirm-destructive %s", sql, flags));
}

static void insert_and_delete_marker(void)
{
    execute_sql(INSERT_MARKER, "");
    execute_sql("DELETE FROM item WHERE id = 7", "");
}

/* Returns the paths of the files in the data directory that contain the marker, one per line. */
static const char *list_files_with_marker(void)
{
    return shell_run("grep -rla " MARKER " .data").out;
}

static const cJSON *prune_all(void)
{
    return json_parse_or_fail(shell_run_ok("localdb prune a.db --all --json"));
}

static void write_marker_file(const char *path)
{
    scratch_write(path, MARKER, strlen(MARKER));
}

static const char *get_store_path(const char *name)
{
    return scratch_format("%s/%s", store_get_directory(case_new_store()), name);
}

static void test_prune_all_erases_deleted_row(void **)
{
    create_database();
    insert_and_delete_marker();
    assert_string_not_equal(list_files_with_marker(), "");
    prune_all();
    assert_string_equal(list_files_with_marker(), "");
}

static void test_prune_all_erases_row_in_free_space_of_newest_state(void **)
{
    create_database();
    execute_sql(INSERT_MARKER, "");
    fixture_exec("a.db", "PRAGMA secure_delete=OFF; DELETE FROM item WHERE id = 7");
    prune_all();
    assert_string_equal(list_files_with_marker(), "");
}

static void test_prune_all_erases_discarded_branch(void **)
{
    create_database();
    run_cli("branch", "create b");
    execute_sql(INSERT_MARKER, "--branch b");
    run_cli("branch", "discard b --confirm-destructive");
    prune_all();
    assert_string_equal(list_files_with_marker(), "");
}

static void test_prune_all_erases_quarantined_and_temporary_files(void **)
{
    create_database();
    insert_and_delete_marker();
    assert_true(platform_make_directory(get_store_path("damaged-99999999999999"), &(Error){}));
    write_marker_file(get_store_path("damaged-99999999999999/catalog.db"));
    write_marker_file(get_store_path("unreadable-1.db"));
    write_marker_file(get_store_path("draft"));
    write_marker_file(get_store_path("pages-99-000001"));
    shell_run_ok("mkdir -p .data/approvals && cd .data && for f in approvals/.0011223344556677"
                 " upload-00.part conversations.json.a1B2c3;"
                 " do echo " MARKER " >$f; touch -t 200001010000 $f; done");
    prune_all();
    assert_string_equal(list_files_with_marker(), "");
}

static void test_prune_all_without_catalog_erases_unreadable_copy(void **)
{
    create_database();
    assert_true(platform_make_directory(get_store_path(""), &(Error){}));
    write_marker_file(get_store_path("unreadable-1.db"));
    prune_all();
    assert_string_equal(list_files_with_marker(), "");
}

static void test_prune_all_with_merged_branch_erases_later_rows(void **)
{
    create_database();
    run_cli("branch", "create b");
    execute_sql("INSERT INTO item VALUES (9, 'pin')", "--branch b");
    run_cli("merge", "b");
    insert_and_delete_marker();
    prune_all();
    assert_string_equal(list_files_with_marker(), "");
}

static void test_prune_all_names_every_branch(void **)
{
    create_database();
    run_cli("branch", "create first");
    run_cli("branch", "create second");
    assert_json_contains(prune_all(), "warnings", "second, first");
}

static void test_prune_all_names_notes(void **)
{
    create_database();
    run_cli("append-insight", MARKER);
    assert_json_contains(prune_all(), "warnings", "memo");
}

static void test_prune_all_names_pending_approval(void **)
{
    create_database();
    insert_and_delete_marker();
    const char *id = json_get_string_at(
        server_call_sql(server_start("--confirm human a.db"), "execute", "DELETE FROM item"),
        "approvalId");
    assert_json_contains(prune_all(), "warnings", id);
}

static void test_prune_all_names_audit_log_with_sql(void **)
{
    create_database();
    execute_sql("DELETE FROM item WHERE name = '" MARKER "'", "");
    assert_json_contains(prune_all(), "warnings", "audit.log");
    assert_string_equal(list_files_with_marker(), ".data/audit.log\n");
}

static void test_prune_all_names_conversations_and_recent_temporary_files(void **)
{
    static const char *const names[] = {"conversations.json", "upload-00.part"};
    create_database();
    insert_and_delete_marker();
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        shell_run_ok("echo '{\"conversations\":[{\"turns\":\"" MARKER "\"}]}' >.data/%s", names[i]);
        assert_json_contains(prune_all(), "warnings", names[i]);
    }
}

static void test_prune_by_age_names_recent_unreadable_copy(void **)
{
    create_database();
    insert_and_delete_marker();
    const char *name = scratch_format("unreadable-%lld.db", (long long)platform_get_unix_ms());
    write_marker_file(get_store_path(name));
    assert_contains(shell_run("localdb prune a.db --keep-days 1").err, name);
}

static void test_prune_all_with_catalog_reader_names_wal(void **)
{
    create_database();
    insert_and_delete_marker();
    case_exec(fixture_open(get_store_path("catalog.db")), "BEGIN; SELECT * FROM store");
    assert_json_contains(prune_all(), "warnings", "catalog.db");
}

static void test_prune_all_of_unreadable_database_retains_newest_state(void **)
{
    create_database();
    insert_and_delete_marker();
    write_marker_file("a.db");
    assert_json_contains(prune_all(), "warnings", "last captured state is retained");
    assert_non_null(case_list_store_files("base-")[0]);
}

static void test_prune_all_omits_records_of_other_database(void **)
{
    create_database();
    run_cli("branch", "create b");
    run_cli("branch", "discard b");
    fixture_exec("other.db", CASE_ITEMS);
    shell_run_ok("localdb branch other.db create b");
    assert_error(
        server_call_sql(server_start("--confirm human other.db"), "execute", "DELETE FROM item"),
        "CONFIRMATION_REQUIRED");
    assert_json(prune_all(), "warnings", "absent");
}

/* Prunes everything, while every write that extends a file fails. */
static const cJSON *prune_all_on_full_disk(void)
{
    DirectSession direct;
    direct_open(&direct);
    fault_arm(FAULT_DISK_FULL, 1);
    const cJSON *reply = direct_call(&direct, "prune", "{`all`:true}");
    assert_true(fault_disarm());
    direct_close(&direct);
    return reply;
}

static void test_prune_all_on_full_disk_erases_history(void **)
{
    create_database();
    insert_and_delete_marker();
    assert_json(prune_all_on_full_disk(), "forgotten", "2");
    assert_string_equal(list_files_with_marker(), "");
}

static void test_prune_all_on_full_disk_retains_notes(void **)
{
    create_database();
    insert_and_delete_marker();
    run_cli("append-insight", "remember");
    prune_all_on_full_disk();
    assert_rows(get_store_path("catalog.db"), "SELECT text FROM note", "remember");
}

static void test_write_after_prune_on_full_disk_can_be_undone(void **)
{
    create_database();
    insert_and_delete_marker();
    prune_all_on_full_disk();
    Server *server = server_start("a.db");
    assert_impact(case_undo(server, case_execute_confirmed(server, "DELETE FROM item"), ""),
                  "item +3 -0 ~0");
}

/* The fork of the branch is not the base, so pruning must write a new base. */
static void create_history_with_branch(void)
{
    DirectSession direct;
    platform_remove(".data");
    platform_remove("a.db");
    fixture_exec("a.db", CASE_ITEMS "CREATE TABLE filler AS SELECT randomblob(600000)");
    direct_open(&direct);
    assert_ok(direct_call(&direct, "execute", "{`sql`:`INSERT INTO item VALUES (4, 'rivet')`}"));
    assert_ok(direct_call(&direct, "branch", "{`action`:`create`,`name`:`b`}"));
    assert_ok(direct_call(&direct, "execute",
                          "{`sql`:`INSERT INTO item VALUES (9, 'pin')`,`branch`:`b`}"));
    assert_ok(direct_call(&direct, "execute", "{`sql`:`" INSERT_MARKER "`}"));
    assert_ok(direct_call(&direct, "execute",
                          "{`sql`:`DELETE FROM item WHERE id = 7`,`confirmDestructive`:true}"));
    direct_close(&direct);
}

/* Prunes everything in a child process that cannot write a file as large as a base, and that exits
 * at its `nth` file operation (0 for none). Returns true if the call completed. */
static bool prune_without_space_for_base(long nth)
{
    constexpr rlim_t MAX_FILE_BYTES = 300 << 10;
    int status;
    pid_t child = fork();
    if (child == 0) {
        DirectSession direct;
        (void)signal(SIGXFSZ, SIG_IGN);
        setrlimit(RLIMIT_FSIZE, &(struct rlimit){MAX_FILE_BYTES, MAX_FILE_BYTES});
        direct_open(&direct);
        fault_arm(FAULT_KILL, nth);
        const char *reply = json_to_string(direct_call(&direct, "prune", "{`all`:true}"));
        _exit(strstr(reply, "could not be rewritten") ? 0 : 1);
    }
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_true(WIFEXITED(status) &&
                (WEXITSTATUS(status) == 0 || WEXITSTATUS(status) == FAULT_EXIT_STATUS));
    return WEXITSTATUS(status) == 0;
}

static void test_prune_without_space_for_base_erases_rows_after_fork(void **)
{
    create_history_with_branch();
    assert_true(prune_without_space_for_base(0));
    assert_string_equal(list_files_with_marker(), "");
}

static void test_kill_during_prune_without_space_preserves_branch(void **)
{
    bool is_complete = false;
    for (long nth = 1; !is_complete; nth += select_iteration_count(1, 3)) {
        DirectSession direct;
        scratch_set_case_label("file operation %ld", nth);
        create_history_with_branch();
        is_complete = prune_without_space_for_base(nth);
        direct_open(&direct);
        assert_impact(direct_call(&direct, "merge", "{`branch`:`b`}"), "item +1 -0 ~0");
        assert_json(direct_call(&direct, "check_store", "{}"), "sound", "true");
        direct_close(&direct);
        assert_rows("a.db", "SELECT group_concat(id) FROM item", "1,2,3,4,9");
    }
}

/* Leaves the marker in a note that recovery cannot read. */
static void corrupt_catalog_with_note(void)
{
    size_t length;
    create_database();
    execute_sql("INSERT INTO item VALUES (9, 'pin')", "");
    run_cli("append-insight", MARKER);
    const char *path = get_store_path("catalog.db");
    fixture_exec(path, "PRAGMA wal_checkpoint(TRUNCATE)");
    char *bytes = (char *)scratch_read(&length, path);
    memset(bytes, 'x', 200);
    scratch_write(path, bytes, length);
}

static void test_write_that_quarantines_catalog_names_it(void **)
{
    corrupt_catalog_with_note();
    assert_json_contains(
        server_call_sql(server_start("a.db"), "execute", "INSERT INTO item VALUES (10, 'clip')"),
        "warnings", "damaged-");
}

static void test_prune_all_retains_catalog_that_it_quarantined(void **)
{
    corrupt_catalog_with_note();
    assert_json_contains(prune_all(), "warnings", "damaged-");
    assert_contains(list_files_with_marker(), "damaged-");
}

static void test_second_prune_all_erases_quarantined_catalog(void **)
{
    corrupt_catalog_with_note();
    prune_all();
    prune_all();
    assert_null(case_list_store_files("damaged-")[0]);
}

static void test_prune_all_without_store_reports_it(void **)
{
    create_database();
    assert_json_contains(prune_all(), "warnings", "no store exists");
}

static void test_prune_all_of_moved_database_names_previous_store(void **)
{
    fixture_exec("previous.db", CASE_ITEMS);
    shell_run_ok("localdb branch previous.db create b && mv previous.db a.db");
    assert_json_contains(prune_all(), "warnings", "previous.db-");
    insert_and_delete_marker();
    assert_json_contains(prune_all(), "warnings", "previous.db-");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(test_prune_all_erases_deleted_row),
        SCRATCH_TEST(test_prune_all_erases_row_in_free_space_of_newest_state),
        SCRATCH_TEST(test_prune_all_erases_discarded_branch),
        SCRATCH_TEST(test_prune_all_erases_quarantined_and_temporary_files),
        SCRATCH_TEST(test_prune_all_without_catalog_erases_unreadable_copy),
        SCRATCH_TEST(test_prune_all_with_merged_branch_erases_later_rows),
        SCRATCH_TEST(test_prune_all_names_every_branch),
        SCRATCH_TEST(test_prune_all_names_notes),
        SCRATCH_TEST(test_prune_all_names_pending_approval),
        SCRATCH_TEST(test_prune_all_names_audit_log_with_sql),
        SCRATCH_TEST(test_prune_all_names_conversations_and_recent_temporary_files),
        SCRATCH_TEST(test_prune_by_age_names_recent_unreadable_copy),
        SCRATCH_TEST(test_prune_all_with_catalog_reader_names_wal),
        SCRATCH_TEST(test_prune_all_of_unreadable_database_retains_newest_state),
        SCRATCH_TEST(test_prune_all_omits_records_of_other_database),
        SCRATCH_TEST(test_prune_all_on_full_disk_erases_history),
        SCRATCH_TEST(test_prune_all_on_full_disk_retains_notes),
        SCRATCH_TEST(test_write_after_prune_on_full_disk_can_be_undone),
        SCRATCH_TEST(test_prune_without_space_for_base_erases_rows_after_fork),
        SCRATCH_TEST(test_kill_during_prune_without_space_preserves_branch),
        SCRATCH_TEST(test_write_that_quarantines_catalog_names_it),
        SCRATCH_TEST(test_prune_all_retains_catalog_that_it_quarantined),
        SCRATCH_TEST(test_second_prune_all_erases_quarantined_catalog),
        SCRATCH_TEST(test_prune_all_without_store_reports_it),
        SCRATCH_TEST(test_prune_all_of_moved_database_names_previous_store),
    };
    fault_install();
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
