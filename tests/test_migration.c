/* A format 1 store, written by a released binary, loses nothing when it is migrated.
 * tests/fixtures/format1/create shows its history. */
#include "support/browser.h"
#include "support/direct.h"
#include "support/fault.h"
#include "support/history_case.h"
#include "support/pty_process.h"

#include "base/platform.h"
#include "db/connection.h"

#include <limits.h>
#include <sodium.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static char project_directory[PATH_MAX];

static const char original_directory[] = "/tmp/localdb-fixture";
static const char *const branches[] = {"main", "tags", "prices"};

#define ITEMS "1|screw\n2|nut\n3|washer\n4|pin"
#define PRICED_ITEMS(price) "1|screw|" price "\n2|nut|NULL\n3|washer|NULL\n4|pin|NULL"

/* The result of dump_database() before and after each operation, from operation 1. */
static const char *const expected_dumps[][2] = {
    {"id,name 1|bolt\n2|nut\n3|washer new", "id,name 1|screw\n2|nut\n3|washer new"},
    {"id,name 1|screw\n2|nut\n3|washer new", "id,title 1|screw\n2|nut\n3|washer new"},
    {"id,title " ITEMS " new", "id,title 1|screw\n3|washer\n4|pin new"},
    {"id,title 1|screw\n3|washer\n4|pin new", "id,title " ITEMS " new"},
    {"id,title " ITEMS " new", "id,title " ITEMS " -"},
    {"id,title " ITEMS " -", "id,title " ITEMS " new"},
    {"id,title " ITEMS " new", "id,title " ITEMS " new,sale"},
    {"id,title " ITEMS " new", "id,title " ITEMS " new,sale"},
    {"id,title " ITEMS " new,sale", "id,title " ITEMS " new,sale,rare"},
    {"id,title " ITEMS " new,sale", "id,title,price " PRICED_ITEMS("NULL") " new,sale"},
    {"id,title,price " PRICED_ITEMS("NULL") " new,sale",
     "id,title,price " PRICED_ITEMS("2.5") " new,sale"},
    {"id,title " ITEMS " new,sale", "id,title " ITEMS " new,sale,last"},
};

static const char *dump_database(void)
{
    bool has_tags =
        fixture_query_integer("a.db", "SELECT count(*) FROM sqlite_schema WHERE name = 'tag'");
    return scratch_format(
        "%s %s %s",
        fixture_query_rows("a.db", "SELECT group_concat(name) FROM pragma_table_info('item')"),
        fixture_query_rows("a.db", "SELECT * FROM item"),
        has_tags ? fixture_query_rows("a.db", "SELECT group_concat(label) FROM tag") : "-");
}

static const char *get_fixture_path(const char *name)
{
    return scratch_format("%s/tests/fixtures/format1/%s", project_directory, name);
}

static const char *read_fixture(const char *name)
{
    return scratch_read(nullptr, get_fixture_path(name));
}

static void copy_fixture(const char *name, const char *destination)
{
    size_t length;
    const char *bytes = scratch_read(&length, get_fixture_path(name));
    scratch_write(destination, bytes, length);
}

static const char *get_store_path(const char *name)
{
    return scratch_format("%s/%s", store_get_directory(case_new_store()), name);
}

/* Does not checkpoint on close, like localdb. */
static int64_t query_catalog(const char *sql)
{
    sqlite3 *db;
    int64_t value = 0;
    Error err;
    assert_int_equal(sqlite3_open(get_store_path(STORE_CATALOG_FILE_NAME), &db), SQLITE_OK);
    connection_set_option(db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true);
    assert_succeeds(connection_query_integer(&value, db, &err, "%s", sql));
    sqlite3_close(db);
    return value;
}

/* The name of a store's directory and its `database_path` both depend on the database's path. */
static void install_fixture(void)
{
    const char **names;
    Error err;
    platform_remove(".data");
    copy_fixture("a.db", "a.db");
    assert_succeeds(
        platform_make_directory(store_get_directory(case_new_store()), &err) &&
        platform_list_directory(&names, scratch_get_arena(), get_fixture_path("store"), &err));
    for (; *names; names++)
        copy_fixture(scratch_format("store/%s", *names), get_store_path(*names));
    query_catalog(
        scratch_format("UPDATE store SET database_path = '%s'", scratch_get_path("a.db")));
}

static const cJSON *get_recorded_operations(const char *branch)
{
    return json_get_at(json_parse_or_fail(read_fixture(scratch_format("history-%s.json", branch))),
                       "operations");
}

static const char *get_operation_field(int id, const char *field)
{
    const char *prefix = scratch_format("op_%d_", id);
    const cJSON *operation;
    for (size_t i = 0; i < COUNT_OF(branches); i++)
        cJSON_ArrayForEach (operation, get_recorded_operations(branches[i]))
            if (strncmp(json_get_string_at(operation, "operationId"), prefix, strlen(prefix)) == 0)
                return json_get_string_at(operation, field);
    fail_msg("the fixture has no operation %d", id);
    return "";
}

/* Later releases may add fields. */
static void assert_history_is_unchanged(DirectSession *direct)
{
    for (size_t i = 0; i < COUNT_OF(branches); i++) {
        const cJSON *reply = direct_call(direct, "history", "{`branch`:`%s`}", branches[i]);
        const cJSON *expected, *field;
        assert_ok(reply);
        cJSON_ArrayForEach (expected, get_recorded_operations(branches[i]))
            cJSON_ArrayForEach (field, expected)
                assert_string_equal(
                    json_to_string(json_get_at(
                        reply, scratch_format("operations.operationId=%s.%s",
                                              json_get_string_at(expected, "operationId"),
                                              field->string))),
                    json_to_string(field));
    }
}

static void assert_store_is_intact(DirectSession *direct)
{
    const cJSON *report = direct_call(direct, "check_store", "{}");
    assert_json(report, "sound", "true");
    assert_json(report, "restorableCount", "14");
    assert_null(case_list_store_files("damaged")[0]);
    assert_history_is_unchanged(direct);
}

static const cJSON *call_confirmed(const char *tool, const char *parameter, const char *value)
{
    DirectSession direct;
    direct_open(&direct);
    const cJSON *reply =
        direct_call(&direct, tool, "{`%s`:`%s`,`confirmDestructive`:true}", parameter, value);
    direct_close(&direct);
    return reply;
}

static const cJSON *undo_operation(int id)
{
    return call_confirmed("undo", "operationId", get_operation_field(id, "operationId"));
}

static void test_reader_migrates_format_1_store(void **)
{
    Store *store = case_new_store();
    Error err;
    install_fixture();
    assert_int_equal(query_catalog("PRAGMA user_version"), 1);
    assert_succeeds(store_begin_read(store, &err));
    assert_int_equal(query_catalog("PRAGMA user_version"), 2);
}

static void test_migration_preserves_history(void **)
{
    DirectSession direct;
    install_fixture();
    direct_open(&direct);
    assert_store_is_intact(&direct);
    direct_close(&direct);
}

static void test_migration_preserves_every_snapshot(void **)
{
    static const char *const fields[] = {"snapshotId", "afterSnapshotId"};
    install_fixture();
    for (int i = 0; i < (int)COUNT_OF(expected_dumps); i++) {
        for (size_t j = 0; j < COUNT_OF(fields); j++) {
            assert_ok(call_confirmed("restore_snapshot", "snapshotId",
                                     get_operation_field(i + 1, fields[j])));
            assert_string_equal(dump_database(), expected_dumps[i][j]);
        }
    }
}

static void test_migration_preserves_notes(void **)
{
    Store *store = case_new_store();
    Buffer notes = {};
    Error err;
    install_fixture();
    assert_succeeds(store_begin_read(store, &err) && store_write_notes(&notes, store, &err));
    assert_string_equal(arena_move_buffer(scratch_get_arena(), &notes),
                        "1. Titles are lowercase.\n");
}

static void test_migration_preserves_conversations(void **)
{
    install_fixture();
    copy_fixture("conversations.json", ".data/conversations.json");
    Browser browser = browser_start("a.db");
    assert_ok(undo_operation(12));
    assert_json(browser_fetch_json(&browser, "GET /api/conversations", ""),
                "conversations.0.turns.0.request", "`How many items?`");
}

static void test_migration_finds_no_replacement(void **)
{
    bool was_replaced = true;
    Error err;
    install_fixture();
    assert_succeeds(history_was_replaced_since(&was_replaced, case_lock_store(), 1, &err));
    assert_false(was_replaced);
}

static void test_format_1_operation_has_no_details(void **)
{
    OperationDetails details = {};
    Error err;
    install_fixture();
    assert_succeeds(history_get_details(&details, case_lock_store(), 2, true, &err));
    assert_false(details.is_recorded);
}

static void test_undo_of_format_1_update_crosses_column_rename(void **)
{
    install_fixture();
    assert_ok(undo_operation(1));
    assert_string_equal(dump_database(), "id,title 1|bolt\n2|nut\n3|washer\n4|pin new,sale,last");
}

static void test_undo_of_format_1_column_rename_preserves_values(void **)
{
    install_fixture();
    assert_ok(undo_operation(2));
    assert_string_equal(dump_database(), "id,name " ITEMS " new,sale,last");
}

static void test_undo_of_undone_format_1_operation_is_conflict(void **)
{
    install_fixture();
    assert_error(undo_operation(3), "CONFLICT");
}

static void test_undo_of_format_1_undo_is_redo(void **)
{
    install_fixture();
    assert_ok(undo_operation(4));
    assert_string_equal(dump_database(), "id,title 1|screw\n3|washer\n4|pin new,sale,last");
}

static void test_undo_of_format_1_merge_removes_its_rows(void **)
{
    install_fixture();
    assert_ok(undo_operation(8));
    assert_string_equal(dump_database(), "id,title " ITEMS " new,last");
}

static void test_merge_of_format_1_branch_applies_only_unmerged_rows(void **)
{
    install_fixture();
    const cJSON *merged = call_confirmed("merge", "branch", "tags");
    assert_json(merged, "impact.tables.0.added", "1");
    assert_string_equal(dump_database(), "id,title " ITEMS " new,sale,rare,last");
}

static void test_merge_of_format_1_branch_preserves_bound_parameters(void **)
{
    install_fixture();
    assert_ok(call_confirmed("merge", "branch", "prices"));
    assert_string_equal(dump_database(), "id,title,price " PRICED_ITEMS("2.5") " new,sale,last");
}

/* A preview id holds a hash of the database's path, the branch and the SQL. This repeats the
 * formula of the binary that wrote the fixture. */
static const char *hash_request(const char *directory, const char *sql)
{
    unsigned char hash[crypto_generichash_BYTES_MIN];
    char hex[13];
    Buffer request = {};
    const char *parts[] = {scratch_format("%s/a.db", directory), "main", sql};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        buffer_append(&request, parts[i], strlen(parts[i]) + 1);
    crypto_generichash(hash, sizeof hash, (unsigned char *)request.data, request.length, nullptr,
                       0);
    buffer_free(&request);
    return scratch_format("%s", sodium_bin2hex(hex, sizeof hex, hash, sizeof hex / 2));
}

static const char *replace_all(const char *string, const char *pattern, const char *replacement)
{
    Buffer result = {};
    for (const char *match; (match = strstr(string, pattern)); string = match + strlen(pattern))
        buffer_format(&result, "%.*s%s", (int)(match - string), string, replacement);
    buffer_append_string(&result, string);
    return arena_move_buffer(scratch_get_arena(), &result);
}

/* Returns the approval's id. */
static const char *install_approval(void)
{
    const char *record = read_fixture("approval.json");
    const char *id = json_get_string_at(json_parse_or_fail(record), "id");
    const char *sql = json_get_string_at(json_parse_or_fail(record), "arguments.sql");
    const char *directory = scratch_get_path("a.db");
    Error err;
    directory = arena_copy(scratch_get_arena(), directory, strlen(directory) - strlen("/a.db"));
    record =
        replace_all(record, hash_request(original_directory, sql), hash_request(directory, sql));
    record = replace_all(record, original_directory, directory);
    assert_succeeds(platform_make_directory(scratch_get_path(".data/approvals"), &err));
    scratch_write(scratch_format(".data/approvals/%s", id), record, strlen(record));
    return id;
}

static void test_format_1_approval_can_be_applied(void **)
{
    install_fixture();
    Pty *pty = pty_start_localdb("approve", install_approval(), nullptr);
    pty_wait_for_output(pty, "[y/N]");
    pty_send_input(pty, "y\n");
    assert_int_equal(pty_wait_for_exit(pty), 0);
    assert_string_equal(dump_database(), "id,title 1|screw\n2|nut new,sale,last");
}

/* Runs `function` in a child process, which must not fail an assertion. Returns its exit status. */
static int run_in_child(int (*function)(FaultKind, long), FaultKind kind, long nth)
{
    int status;
    pid_t child = fork();
    if (child == 0) {
        scratch_setenv("CMOCKA_TEST_ABORT", "1");
        _exit(function(kind, nth));
    }
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_true(WIFEXITED(status));
    return WEXITSTATUS(status);
}

static int read_history(FaultKind, long)
{
    DirectSession direct;
    direct_open(&direct);
    assert_history_is_unchanged(&direct);
    direct_close(&direct);
    return 0;
}

static void test_reader_with_lock_held_reads_format_1(void **)
{
    FileLock *lock;
    Error err;
    install_fixture();
    assert_succeeds(platform_lock_open(&lock, get_store_path("lock"), &err));
    assert_true(platform_lock_try_acquire(lock));
    assert_int_equal(run_in_child(read_history, FAULT_IO, 0), 0);
    platform_lock_close(lock);
    assert_int_equal(query_catalog("PRAGMA user_version"), 1);
}

/* Permissions do not apply to root. */
static int read_history_unprivileged(FaultKind, long)
{
    constexpr uid_t NOBODY_USER_ID = 65534;
    Store *store = case_new_store();
    Operation operation = {};
    PageSource *pages = nullptr;
    Error err;
    assert_true(geteuid() != 0 || setuid(NOBODY_USER_ID) == 0);
    assert_succeeds(store_begin_read(store, &err) &&
                    history_get(&operation, scratch_get_arena(), store, 2, &err) &&
                    state_open(&pages, store, operation.before, &err) &&
                    state_verify(store, operation.after, &err));
    return 0;
}

static void test_reader_of_read_only_directory_reads_format_1(void **)
{
    install_fixture();
    const char *directory = store_get_directory(case_new_store());
    for (const char **path = case_list_store_files(""); *path; path++)
        assert_int_equal(chmod(*path, 0444), 0);
    assert_int_equal(chmod(".", 0755) | chmod(".data", 0755) | chmod(".data/stores", 0755) |
                         chmod(directory, 0555),
                     0);
    int status = run_in_child(read_history_unprivileged, FAULT_IO, 0);
    assert_int_equal(chmod(directory, 0700), 0);
    assert_int_equal(status, 0);
}

/* Returns 0 if the fault did not occur, because the migration makes fewer than `nth` calls. */
static int migrate_with_fault(FaultKind kind, long nth)
{
    Store *store = case_new_store();
    Error err = {};
    if (kind == FAULT_POWER_LOSS)
        fault_record_writes();
    fault_arm(kind, nth);
    bool ok = store_lock(store, &err);
    store_release(store);
    bool has_fault = fault_disarm();
    assert_true(ok || (has_fault && err.code != ERR_SNAPSHOT_CORRUPT));
    return has_fault ? FAULT_EXIT_STATUS : 0;
}

static int verify_store(FaultKind, long)
{
    DirectSession direct;
    direct_open(&direct);
    assert_store_is_intact(&direct);
    direct_close(&direct);
    assert_int_equal(query_catalog("PRAGMA user_version"), 2);
    return 0;
}

static void sweep_faults(FaultKind kind, long stride)
{
    long fault_count = 0;
    for (int status = FAULT_EXIT_STATUS; status == FAULT_EXIT_STATUS; fault_count++) {
        scratch_set_case_label("fault %ld", 1 + fault_count * stride);
        install_fixture();
        status = run_in_child(migrate_with_fault, kind, 1 + fault_count * stride);
        assert_true(status == 0 || status == FAULT_EXIT_STATUS);
        assert_int_equal(run_in_child(verify_store, kind, 0), 0);
    }
    assert_true(fault_count > 5);
}

static void test_migration_with_io_error_loses_nothing(void **)
{
    sweep_faults(FAULT_IO, 1);
}

static void test_migration_with_full_disk_loses_nothing(void **)
{
    sweep_faults(FAULT_DISK_FULL, 1);
}

static void test_migration_with_failed_allocation_loses_nothing(void **)
{
    sweep_faults(FAULT_ALLOCATION, select_iteration_count(1, 61));
}

static void test_migration_with_kill_loses_nothing(void **)
{
    sweep_faults(FAULT_KILL, 1);
}

static void test_migration_with_power_loss_loses_nothing(void **)
{
    sweep_faults(FAULT_POWER_LOSS, 1);
}

/* Every write that extends a file fails, even after files are removed. */
static const cJSON *prune_on_full_disk(const char *arguments)
{
    DirectSession direct;
    direct_open(&direct);
    fault_arm(FAULT_DISK_FULL, 1);
    const cJSON *reply = direct_call(&direct, "prune", "%s", arguments);
    assert_true(fault_disarm());
    direct_close(&direct);
    return reply;
}

static void install_fixture_without_branches(void)
{
    install_fixture();
    query_catalog("DELETE FROM branch");
}

static void test_prune_all_on_full_disk_removes_base(void **)
{
    install_fixture_without_branches();
    assert_json_contains(prune_on_full_disk("{`all`:true}"), "error.hint", "partly pruned");
    assert_null(case_list_store_files("base-")[0]);
}

static void test_prune_all_on_full_disk_retains_base_of_branch(void **)
{
    install_fixture();
    assert_error(prune_on_full_disk("{`all`:true}"), "SNAPSHOT_FAILED");
    assert_non_null(case_list_store_files("base-")[0]);
}

static void test_prune_all_on_full_disk_retains_base_of_unreadable_database(void **)
{
    install_fixture_without_branches();
    scratch_write("a.db", "not a database", strlen("not a database"));
    assert_error(prune_on_full_disk("{`all`:true}"), "SNAPSHOT_FAILED");
    assert_non_null(case_list_store_files("base-")[0]);
}

static void test_prune_by_age_on_full_disk_retains_base(void **)
{
    install_fixture_without_branches();
    assert_error(prune_on_full_disk("{`keepDays`:7}"), "SNAPSHOT_FAILED");
    assert_non_null(case_list_store_files("base-")[0]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(test_reader_migrates_format_1_store),
        SCRATCH_TEST(test_migration_preserves_history),
        SCRATCH_TEST(test_migration_preserves_every_snapshot),
        SCRATCH_TEST(test_migration_preserves_notes),
        SCRATCH_TEST(test_migration_preserves_conversations),
        SCRATCH_TEST(test_migration_finds_no_replacement),
        SCRATCH_TEST(test_format_1_operation_has_no_details),
        SCRATCH_TEST(test_undo_of_format_1_update_crosses_column_rename),
        SCRATCH_TEST(test_undo_of_format_1_column_rename_preserves_values),
        SCRATCH_TEST(test_undo_of_undone_format_1_operation_is_conflict),
        SCRATCH_TEST(test_undo_of_format_1_undo_is_redo),
        SCRATCH_TEST(test_undo_of_format_1_merge_removes_its_rows),
        SCRATCH_TEST(test_merge_of_format_1_branch_applies_only_unmerged_rows),
        SCRATCH_TEST(test_merge_of_format_1_branch_preserves_bound_parameters),
        SCRATCH_TEST(test_format_1_approval_can_be_applied),
        SCRATCH_TEST(test_reader_with_lock_held_reads_format_1),
        SCRATCH_TEST(test_reader_of_read_only_directory_reads_format_1),
        SCRATCH_TEST(test_migration_with_io_error_loses_nothing),
        SCRATCH_TEST(test_migration_with_full_disk_loses_nothing),
        SCRATCH_TEST(test_migration_with_failed_allocation_loses_nothing),
        SCRATCH_TEST(test_migration_with_kill_loses_nothing),
        SCRATCH_TEST(test_migration_with_power_loss_loses_nothing),
        SCRATCH_TEST(test_prune_all_on_full_disk_removes_base),
        SCRATCH_TEST(test_prune_all_on_full_disk_retains_base_of_branch),
        SCRATCH_TEST(test_prune_all_on_full_disk_retains_base_of_unreadable_database),
        SCRATCH_TEST(test_prune_by_age_on_full_disk_retains_base),
    };
    if (!getcwd(project_directory, sizeof project_directory))
        return 1;
    fault_install();
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
