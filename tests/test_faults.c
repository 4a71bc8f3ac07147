/* Injects a fault into the first file operation or allocation of a tool call, then the second, and
 * so on until a run triggers no fault. Each run is a child process, and a second child verifies the
 * files that it left. */
#include "support/direct.h"
#include "support/fault.h"
#include "support/store_case.h"

#include "base/platform.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static const char create_database_sql[] =
    "CREATE TABLE t(id INTEGER PRIMARY KEY, n INT, filler TEXT); CREATE INDEX by_n ON t(n);"
    "CREATE TABLE later(x);"
    "WITH RECURSIVE c(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM c LIMIT 60)"
    " INSERT INTO t SELECT i, i, printf('%.*c', 300 + i, 'x') FROM c";
static const char fingerprint_query[] =
    "SELECT count(*) || ' ' || total(id * n) || ' ' || total(length(filler))"
    " || (SELECT group_concat(integrity_check) FROM pragma_integrity_check) FROM t";
static const char edit_sql[] =
    "UPDATE t SET n = n + 100 WHERE id % 7 = 0; DELETE FROM t WHERE id % 11 = 0;"
    "INSERT INTO t(n, filler) VALUES (5, printf('%.*c', 9000, 'y'))";

typedef struct {
    const char *name;
    const char *tool;
    /* Creates the initial state, and returns the arguments of the call under test. */
    const char *(*prepare)(DirectSession *direct);
} FaultScenario;

static const cJSON *execute_sql(DirectSession *direct, const char *sql, const char *extra_arguments)
{
    const cJSON *result = direct_call(direct, "execute", "{`sql`:%s,`confirmDestructive`:true%s}",
                                      json_quote_string(sql), extra_arguments);
    assert_ok(result);
    return result;
}

static const char *prepare_first_snapshot(DirectSession *)
{
    return scratch_format("{`sql`:%s,`confirmDestructive`:true}", json_quote_string(edit_sql));
}

static const char *prepare_execute(DirectSession *direct)
{
    execute_sql(direct, "UPDATE t SET n = 0 WHERE id = 1", "");
    fixture_exec("a.db", "UPDATE t SET n = 77 WHERE id = 50");
    return prepare_first_snapshot(direct);
}

static const char *prepare_restore(DirectSession *direct)
{
    const cJSON *result = execute_sql(direct, edit_sql, "");
    fixture_exec("a.db", "UPDATE t SET n = 77 WHERE id = 50");
    return scratch_format("{`snapshotId`:`%s`,`confirmDestructive`:true}",
                          json_get_string_at(result, "snapshotId"));
}

static const char *prepare_undo(DirectSession *direct)
{
    const cJSON *result = execute_sql(direct, edit_sql, "");
    fixture_exec("a.db", "UPDATE t SET n = 77 WHERE id = 50");
    return scratch_format("{`operationId`:`%s`,`confirmDestructive`:true}",
                          json_get_string_at(result, "operationId"));
}

static const char *prepare_merge(DirectSession *direct)
{
    assert_ok(direct_call(direct, "branch", "{`action`:`create`,`name`:`b`}"));
    execute_sql(direct, edit_sql, ",`branch`:`b`");
    fixture_exec("a.db", "UPDATE t SET n = 77 WHERE id = 50");
    return "{`branch`:`b`,`confirmDestructive`:true}";
}

/* The change is large enough for a pages file. Large pages limit the number of writes to fail. */
static const char *prepare_large_change(DirectSession *direct)
{
    const char *mode = fixture_query_rows("a.db", "PRAGMA journal_mode");
    fixture_exec(
        "a.db",
        scratch_format(
            "PRAGMA journal_mode=DELETE; PRAGMA page_size=65536; VACUUM; PRAGMA journal_mode=%s",
            mode));
    execute_sql(direct, "UPDATE t SET n = 0 WHERE id = 1", "");
    return "{`sql`:`INSERT INTO t(n, filler) VALUES (5, CAST(hex(zeroblob(2200000)) AS BLOB))`}";
}

/* The branch makes pruning retain an old state as well as the newest, so that both are rewritten.
 */
static const char *prepare_prune(DirectSession *direct)
{
    execute_sql(direct, "UPDATE t SET n = 0 WHERE id = 1", "");
    assert_ok(direct_call(direct, "branch", "{`action`:`create`,`name`:`b`}"));
    execute_sql(direct, edit_sql, ",`branch`:`b`");
    execute_sql(direct, "UPDATE t SET n = 0 WHERE id = 30", "");
    execute_sql(direct, "UPDATE t SET n = 0 WHERE id = 60", "");
    return "{`all`:true}";
}

static const FaultScenario scenarios[] = {
    {"first snapshot", "execute", prepare_first_snapshot},
    {"execute", "execute", prepare_execute},
    {"large change", "execute", prepare_large_change},
    {"restore", "restore_snapshot", prepare_restore},
    {"undo", "undo", prepare_undo},
    {"merge", "merge", prepare_merge},
    {"prune", "prune", prepare_prune},
};

/* Passed from the faulted process to the verifying one, before and after the call. */
typedef struct {
    char before[64], branch[64], reply[1200];
    int initial_operation_count;
    bool has_replied, is_triggered;
} FaultReport;

static void write_report(const FaultReport *report)
{
    scratch_write("report", report, sizeof *report);
}

static const char *read_state(DirectSession *direct, const char *extra_arguments)
{
    return json_to_string(
        json_get_at(direct_call(direct, "query", "{`sql`:%s%s}",
                                json_quote_string(fingerprint_query), extra_arguments),
                    "rows"));
}

static const char *read_snapshot(DirectSession *direct, const cJSON *operation)
{
    return read_state(
        direct, scratch_format(",`snapshotId`:`%s`", json_get_string_at(operation, "snapshotId")));
}

static const cJSON *list_operations(DirectSession *direct)
{
    const cJSON *result = direct_call(direct, "history", "{}");
    assert_ok(result);
    return json_get_at(result, "operations");
}

/* After any fault, the snapshot of the next write must equal the file. */
static void assert_next_snapshot_equals_file(DirectSession *direct)
{
    const char *current = read_state(direct, "");
    const cJSON *result = execute_sql(direct, "INSERT INTO later VALUES (1)", "");
    assert_string_equal(read_snapshot(direct, result), current);
}

/* Returns true in the child. In the parent, asserts that the child exits without a failed
 * assertion, and returns false. */
static bool fork_and_wait(void)
{
    int status;
    pid_t child = fork();
    if (child == 0) {
        scratch_setenv("CMOCKA_TEST_ABORT", "1");
        return true;
    }
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_true(WIFEXITED(status) &&
                (WEXITSTATUS(status) == 0 || WEXITSTATUS(status) == FAULT_EXIT_STATUS));
    return false;
}

static void call_with_fault(const FaultScenario *scenario, FaultKind kind, long nth)
{
    DirectSession direct;
    FaultReport report = {};
    if (kind == FAULT_POWER_LOSS)
        fault_record_writes();
    direct_open(&direct);
    const char *arguments = scenario->prepare(&direct);
    (void)snprintf(report.before, sizeof report.before, "%s", read_state(&direct, ""));
    (void)snprintf(report.branch, sizeof report.branch, "%s", read_state(&direct, ",`branch`:`b`"));
    report.initial_operation_count = cJSON_GetArraySize(list_operations(&direct));
    write_report(&report);

    fault_arm(kind, nth);
    const cJSON *reply = direct_call(&direct, scenario->tool, "%s", arguments);
    report.is_triggered = fault_disarm();
    report.has_replied = true;
    (void)snprintf(report.reply, sizeof report.reply, "%s",
                   json_to_string(json_get_at(reply, "error")));
    write_report(&report);
    if (kind == FAULT_POWER_LOSS)
        fault_simulate_power_loss((uint64_t)nth);
    if (report.is_triggered)
        assert_next_snapshot_equals_file(&direct);
    _exit(0);
}

static FaultReport run_scenario(const FaultScenario *scenario, bool is_wal, FaultKind kind,
                                long nth)
{
    static const char *const stale_paths[] = {"a.db", "a.db-wal", "a.db-shm", "a.db-journal",
                                              ".data"};
    for (size_t i = 0; i < COUNT_OF(stale_paths); i++)
        platform_remove(stale_paths[i]);
    fixture_exec("a.db", scratch_format("PRAGMA journal_mode=%s; %s", is_wal ? "WAL" : "DELETE",
                                        create_database_sql));
    if (fork_and_wait())
        call_with_fault(scenario, kind, nth);
    FaultReport report;
    memcpy(&report, scratch_read(nullptr, "report"), sizeof report);
    return report;
}

static const cJSON *find_operation(const cJSON *operations, const FaultReport *report)
{
    int count = cJSON_GetArraySize(operations);
    const cJSON *next = cJSON_GetArrayItem(operations, count - report->initial_operation_count - 1);
    bool is_follow_up_write = next && strstr(json_to_string(json_get_at(next, "sql")), "later");
    return count > report->initial_operation_count && !is_follow_up_write ? next : nullptr;
}

static void verify_reply(const FaultReport *report, FaultKind kind, bool is_committed)
{
    if (!report->has_replied)
        return;
    if (strcmp(report->reply, "absent") == 0) {
        assert_true(is_committed);
        return;
    }
    if (kind == FAULT_DISK_FULL)
        assert_non_null(strstr(report->reply, "full"));
    /* If a failed commit took effect, the error must direct the caller to history. */
    if (is_committed)
        assert_non_null(strstr(report->reply, "history"));
}

static void verify_change(DirectSession *direct, const FaultReport *report, FaultKind kind,
                          const char *after)
{
    const char *current = read_state(direct, "");
    bool is_committed = strcmp(current, report->before) != 0;
    const cJSON *operation = find_operation(list_operations(direct), report);
    assert_string_equal(current, is_committed ? after : report->before);
    verify_reply(report, kind, is_committed);
    if (!is_committed) {
        assert_null(operation);
        return;
    }
    assert_non_null(operation);
    assert_ok(direct_call(direct, "restore_snapshot",
                          "{`snapshotId`:`%s`,`confirmDestructive`:true}",
                          json_get_string_at(operation, "snapshotId")));
    assert_string_equal(read_state(direct, ""), report->before);
}

static void verify_files(const FaultScenario *scenario, const FaultReport *report, FaultKind kind,
                         const char *after)
{
    DirectSession direct;
    direct_open(&direct);
    if (scenario->prepare == prepare_prune)
        assert_string_equal(read_state(&direct, ""), report->before);
    else
        verify_change(&direct, report, kind, after);
    assert_string_equal(read_state(&direct, ",`branch`:`b`"), report->branch);
    assert_next_snapshot_equals_file(&direct);
    assert_json(direct_call(&direct, "check_store", "{}"), "sound", "true");
    direct_close(&direct);

    assert_rows("a.db", "PRAGMA integrity_check", "ok");
    assert_string_equal(scratch_list_directory("."), "a.db report");
    assert_null(case_list_store_files("draft")[0]);
    assert_null(case_list_store_files("damaged")[0]);
    assert_null(case_list_store_files("base-")[1]);
}

static const char *get_state_without_fault(const FaultScenario *scenario, bool is_wal)
{
    DirectSession direct;
    FaultReport report = run_scenario(scenario, is_wal, FAULT_IO, 0);
    assert_string_equal(report.reply, "absent");
    direct_open(&direct);
    const char *after = read_state(&direct, "");
    direct_close(&direct);
    return after;
}

static long sweep_scenario(const FaultScenario *scenario, bool is_wal, FaultKind kind)
{
    const char *after = get_state_without_fault(scenario, is_wal);
    long stride = select_iteration_count(1, kind == FAULT_ALLOCATION   ? 397
                                            : kind == FAULT_POWER_LOSS ? 5
                                                                       : 19),
         run_count = 0;
    for (long nth = 1 + (long)(scenario - scenarios + is_wal) % stride;;
         nth += stride, run_count++) {
        scratch_set_case_label("%s in %s mode, at fault %ld", scenario->name,
                               is_wal ? "WAL" : "rollback", nth);
        FaultReport report = run_scenario(scenario, is_wal, kind, nth);
        if (fork_and_wait()) {
            verify_files(scenario, &report, kind, after);
            _exit(0);
        }
        if (report.has_replied && !report.is_triggered)
            return run_count;
    }
}

static void sweep_all_scenarios(FaultKind kind)
{
    long run_count = 0;

    for (size_t i = 0; i < 2 * COUNT_OF(scenarios); i++) {
        long scenario_run_count = sweep_scenario(&scenarios[i / 2], i % 2, kind);
        assert_true(scenario_run_count > 0);
        run_count += scenario_run_count;
    }
    print_message("%ld faults\n", run_count);
}

static void test_write_with_io_error_is_atomic(void **)
{
    sweep_all_scenarios(FAULT_IO);
}

static void test_write_with_full_disk_fails_cleanly(void **)
{
    sweep_all_scenarios(FAULT_DISK_FULL);
}

static void test_write_with_failed_allocation_is_atomic(void **)
{
    sweep_all_scenarios(FAULT_ALLOCATION);
}

static void test_write_with_kill_is_atomic(void **)
{
    sweep_all_scenarios(FAULT_KILL);
}

static void test_write_with_power_loss_is_atomic(void **)
{
    sweep_all_scenarios(FAULT_POWER_LOSS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(test_write_with_io_error_is_atomic),
        SCRATCH_TEST(test_write_with_full_disk_fails_cleanly),
        SCRATCH_TEST(test_write_with_failed_allocation_is_atomic),
        SCRATCH_TEST(test_write_with_kill_is_atomic),
        SCRATCH_TEST(test_write_with_power_loss_is_atomic),
    };
    fault_install();
    /* FAULT_TEST_FILTER selects tests by name, with * and ? as wildcards. */
    cmocka_set_test_filter(getenv("FAULT_TEST_FILTER"));
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
