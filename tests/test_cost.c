/* The I/O of an operation is proportional to the change, not to the database. These tests count
 * bytes, not time. */
#include "support/host.h"
#include "support/planner_fixture.h"
#include "support/store_case.h"
#include "support/write_case.h"

#include "base/platform.h"

#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

constexpr long long DATABASE_BYTES = 12 << 20;
constexpr long long MAX_INCREMENTAL_BYTES = 400 << 10;

static const char create_large_table[] =
    "CREATE TABLE t(id INTEGER PRIMARY KEY, n INT, filler BLOB);"
    "WITH RECURSIVE c(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM c LIMIT 13000)"
    " INSERT INTO t SELECT i, 0, randomblob(950) FROM c";
static const char update_ten_rows[] = "UPDATE t SET n = n + 1 WHERE id BETWEEN 5001 AND 5010";

static long long read_proc_number(const char *path, const char *label)
{
    char content[512] = {};
    if (access(path, R_OK) != 0)
        skip(); /* Only Linux has these files. */
    FILE *file = scratch_fopen(path, "r");
    assert_true(fread(content, 1, sizeof content - 1, file) > 0);
    assert_int_equal(fclose(file), 0);
    return strtoll(strstr(content, label) + strlen(label), nullptr, 10);
}

static long long get_worker_id(Server *server)
{
    long server_id = server_get_process(server)->id;
    return read_proc_number(scratch_format("/proc/%ld/task/%ld/children", server_id, server_id),
                            "");
}

static bool has_database_open(Server *server)
{
    FileMetadata database, file;
    long long worker = get_worker_id(server);
    platform_stat(&database, "a.db");
    for (int descriptor = 0; descriptor < 64; descriptor++)
        if (platform_stat(&file, scratch_format("/proc/%lld/fd/%d", worker, descriptor)) ==
                FILE_REGULAR &&
            file.inode == database.inode)
            return true;
    return false;
}

/* Returns the bytes that the worker has read since the previous call. */
static long long measure_bytes_read(Server *server)
{
    static long long total_bytes;
    long long before = total_bytes;
    total_bytes =
        read_proc_number(scratch_format("/proc/%lld/io", get_worker_id(server)), "rchar:");
    return total_bytes - before;
}

static long long get_total_bytes_written(Server *server)
{
    return read_proc_number(scratch_format("/proc/%lld/io", get_worker_id(server)), "wchar:");
}

static const cJSON *assert_incremental_read(Server *server, const cJSON *result)
{
    assert_ok(result);
    assert_in_range(measure_bytes_read(server), 1, MAX_INCREMENTAL_BYTES);
    return result;
}

static Server *start_with_snapshot(void **state)
{
    Server *server = case_start(state, create_large_table, "");
    assert_ok(server_call_sql(server, "execute", update_ten_rows));
    measure_bytes_read(server);
    return server;
}

static void test_each_tool_on_small_change_reads_only_changed_pages(void **state)
{
    Server *server = start_with_snapshot(state);
    assert_impact(
        assert_incremental_read(server, server_call_sql(server, "preview", update_ten_rows)),
        "t +0 -0 ~10");
    const cJSON *result =
        assert_incremental_read(server, server_call_sql(server, "execute", update_ten_rows));
    assert_incremental_read(server, server_call(server, "undo", "{`operationId`:`%s`}",
                                                json_get_string_at(result, "operationId")));
    assert_incremental_read(server,
                            server_call(server, "branch", "{`action`:`create`,`name`:`b`}"));
    assert_incremental_read(server, case_call(server, "execute", update_ten_rows, ",`branch`:`b`"));
    assert_impact(assert_incremental_read(server, server_call(server, "diff", "{`to`:`b`}")),
                  "t +0 -0 ~10");
    assert_incremental_read(server, server_call(server, "merge", "{`branch`:`b`}"));
    assert_rows("a.db", "SELECT sum(n) FROM t", "20");
}

static void test_execute_after_idle_release_reads_only_changed_pages(void **state)
{
    Server *server = start_with_snapshot(state);
    case_wait_until_idle();
    assert_ok(server_call_sql(server, "query", "SELECT n FROM t WHERE id = 1"));
    wait_until(!has_database_open(server));
    assert_incremental_read(server, server_call_sql(server, "execute", update_ten_rows));
}

static void test_execute_after_restart_reads_only_changed_pages(void **state)
{
    assert_int_equal(server_stop(start_with_snapshot(state)), 0);
    Server *server = server_start("a.db");
    assert_ok(server_call_sql(server, "query", "SELECT 1"));
    measure_bytes_read(server);
    assert_incremental_read(server, server_call_sql(server, "execute", update_ten_rows));
}

constexpr int EXTERNAL_WRITE_COUNT = 4;

/* Sets `n` of one row to `round` as the application, and then returns the result of an execute. The
 * last round starts from an idle server. */
static const cJSON *execute_after_external_write(Server *server, sqlite3 *application, int round)
{
    if (round == EXTERNAL_WRITE_COUNT)
        case_wait_until_idle();
    case_exec(application, scratch_format("UPDATE t SET n = %d WHERE id = 12000", round));
    return server_call_sql(server, "execute", update_ten_rows);
}

static void test_execute_after_external_write_reads_wal_frames_or_scans_once(void **state)
{
    Server *server = start_with_snapshot(state);
    sqlite3 *application = fixture_open("a.db");

    /* In WAL mode, only the first write by a new connection can cause a full scan, if it closely
     * follows the server's commit. */
    for (int round = 1; round <= EXTERNAL_WRITE_COUNT; round++) {
        const cJSON *result = execute_after_external_write(server, application, round);
        if (case_is_wal(state) && round > 1)
            assert_incremental_read(server, result);
        else
            assert_in_range(measure_bytes_read(server), case_is_wal(state) ? 1 : DATABASE_BYTES,
                            DATABASE_BYTES * 5 / 2);
    }
}

static void test_snapshot_after_external_write_contains_that_write(void **state)
{
    Server *server = start_with_snapshot(state);
    sqlite3 *application = fixture_open("a.db");

    for (int round = 1; round <= EXTERNAL_WRITE_COUNT; round++) {
        const cJSON *result = execute_after_external_write(server, application, round);
        assert_json(server_call(server, "query",
                                "{`sql`:`SELECT n FROM t WHERE id = 12000`,`snapshotId`:`%s`}",
                                json_get_string_at(result, "snapshotId")),
                    "rows", scratch_format("[[%d]]", round));
    }
}

/* The application's frames are in the WAL, so execute does not checkpoint. Without the checkpoint
 * in capture_save_change_token(), the application's own at close would invalidate the change token.
 */
static void test_execute_after_application_closes_wal_reads_only_changed_pages(void **state)
{
    Server *server = start_with_snapshot(state);
    sqlite3 *application;
    wait_until(!has_database_open(server));
    assert_int_equal(sqlite3_open("a.db", &application), SQLITE_OK);
    case_exec(application, "UPDATE t SET n = 1 WHERE id = 12000");
    assert_ok(server_call_sql(server, "execute", update_ten_rows));
    wait_until(!has_database_open(server));
    assert_int_equal(sqlite3_close(application), SQLITE_OK);
    measure_bytes_read(server);
    assert_incremental_read(server, server_call_sql(server, "execute", update_ten_rows));
}

static void test_restore_of_small_change_writes_only_changed_pages(void **state)
{
    Server *server = start_with_snapshot(state);
    const cJSON *result = server_call_sql(server, "execute", update_ten_rows);
    long long before = get_total_bytes_written(server);
    assert_impact(case_restore(server, result), "t +0 -0 ~10");
    assert_in_range(get_total_bytes_written(server) - before, 1, MAX_INCREMENTAL_BYTES);
    assert_rows("a.db", "SELECT sum(n) FROM t", "10");
}

static PlannerFixture *open_planner_on_large_table(void)
{
    return planner_fixture_open(
        "CREATE TABLE towns(id INTEGER PRIMARY KEY, name TEXT);"
        "WITH RECURSIVE c(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM c LIMIT 1500000)"
        " INSERT INTO towns SELECT i, 'place ' || i FROM c");
}

static void test_schema_model_of_large_table_does_not_scan_it(void **)
{
    PlannerFixture *planner = open_planner_on_large_table();
    long long before = read_proc_number("/proc/self/io", "rchar:");
    Error err;
    assert_true(schema_model_load(&planner->schema, scratch_get_arena(), &planner->client, &err));
    assert_in_range(read_proc_number("/proc/self/io", "rchar:") - before, 1, 4 << 20);
}

static void test_planner_value_lookup_in_large_table_is_declined(void **)
{
    PlannerFixture *planner = open_planner_on_large_table();
    assert_non_null(
        strstr(assert_request_declined(planner, "towns in Porto").message, "too large"));
}

static void test_snapshot_scan_after_scattered_changes_reads_database_once(void **state)
{
    Server *server = start_with_snapshot(state);
    for (int i = 0; i < 100; i++)
        assert_ok(server_call_sql(
            server, "execute",
            scratch_format("UPDATE t SET n = n + 1 WHERE id %% 1000 = %d", i * 10)));
    const char *id =
        json_get_string_at(server_call_sql(server, "execute", update_ten_rows), "snapshotId");
    measure_bytes_read(server);
    assert_json(
        server_call(server, "query", "{`sql`:`SELECT sum(n) FROM t`,`snapshotId`:`%s`}", id),
        "rows", "[[1310]]");
    assert_in_range(measure_bytes_read(server), DATABASE_BYTES, DATABASE_BYTES * 3 / 2);
}

static void test_store_after_writes_grows_by_changed_pages(void **state)
{
    constexpr int WRITE_COUNT = 20;
    constexpr int PAGES_PER_WRITE = 3;
    Server *server = start_with_snapshot(state);
    case_wait_until_idle();
    uint64_t before = case_get_store_size();
    for (int i = 0; i < WRITE_COUNT; i++)
        assert_ok(server_call_sql(server, "execute", update_ten_rows));
    case_wait_until_idle();
    assert_in_range(case_get_store_size() - before, WRITE_COUNT * PAGES_PER_WRITE * 4096,
                    WRITE_COUNT * (PAGES_PER_WRITE + 1) * 4096);
}

/* Writes more pages than an overlay holds in memory. */
static const char update_all_rows[] =
    "UPDATE t SET filler = randomblob(950); UPDATE t SET n = 7 WHERE id % 2";

static void test_preview_of_large_change_reports_exact_impact(void **state)
{
    Server *server = start_with_snapshot(state);
    assert_impact(server_call_sql(server, "preview", update_all_rows), "t +0 -0 ~13000");
}

static void test_large_change_round_trips_through_undo_and_restore(void **state)
{
    Server *server = start_with_snapshot(state);
    const char *digest_query = "SELECT count(*), sum(n), sum(unicode(hex(filler)) * id) FROM t";
    const char *before = fixture_query_rows("a.db", digest_query);
    const cJSON *result = case_execute_confirmed(server, update_all_rows);
    const char *after = fixture_query_rows("a.db", digest_query);

    const cJSON *undone = case_undo(server, result, "");
    assert_impact(undone, "t +0 -0 ~13000");
    assert_rows("a.db", digest_query, before);
    assert_ok(case_restore(server, undone));
    assert_rows("a.db", digest_query, after);
}

static void test_idle_server_closes_database(void **state)
{
    Server *server = case_start(state, CASE_ITEMS, "");
    assert_ok(server_call_sql(server, "query", "SELECT * FROM item"));
    wait_until(!has_database_open(server));
}

static void test_idle_server_detects_external_write(void **state)
{
    Server *server = case_start(state, CASE_ITEMS, "");
    const char *changes[] = {"UPDATE item SET name = 'rod'", "ALTER TABLE item ADD size DEFAULT 3",
                             "SELECT 1"};
    const char *expected[] = {"[[1,`rod`]]", "[[1,`rod`,3]]", "[[1,`rod`,3]]"};
    assert_ok(server_call_sql(server, "query", "SELECT * FROM item"));
    for (size_t i = 0; i < COUNT_OF(changes); i++) {
        wait_until(!has_database_open(server));
        fixture_exec("a.db", changes[i]);
        assert_json(server_call_sql(server, "query", "SELECT * FROM item LIMIT 1"), "rows",
                    expected[i]);
    }
    assert_impact(server_call_sql(server, "execute", "INSERT INTO item VALUES (9, 'pin', 1)"),
                  "item +1 -0 ~0");
}

static void test_slow_preview_allows_application_commit(void **state)
{
    Server *server = case_start(state, create_large_table, "--timeout 120");
    struct sqlite3 *application = fixture_open("a.db");
    server_send_call(server, "1", "preview",
                     "{`sql`:`WITH RECURSIVE c(i) AS (SELECT 1 UNION ALL SELECT i FROM c) SELECT "
                     "count(*) FROM c`}",
                     "");
    wait_until(host_is_locked("a.db"));
    case_exec(application, "PRAGMA busy_timeout=60000; UPDATE t SET n = 5 WHERE id = 1");
    server_send(server,
                "{`jsonrpc`:`2.0`,`method`:`notifications/cancelled`,`params`:{`requestId`:1}}");
    assert_json(server_call_sql(server, "query", "SELECT n FROM t WHERE id = 1"), "rows", "[[5]]");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_BOTH_JOURNAL_MODES(test_each_tool_on_small_change_reads_only_changed_pages),
        IN_BOTH_JOURNAL_MODES(test_execute_after_idle_release_reads_only_changed_pages),
        IN_BOTH_JOURNAL_MODES(test_execute_after_restart_reads_only_changed_pages),
        IN_BOTH_JOURNAL_MODES(test_execute_after_external_write_reads_wal_frames_or_scans_once),
        IN_BOTH_JOURNAL_MODES(test_snapshot_after_external_write_contains_that_write),
        CASE_IN_MODE(test_execute_after_application_closes_wal_reads_only_changed_pages,
                     "wal, overlay", 3),
        IN_BOTH_JOURNAL_MODES(test_restore_of_small_change_writes_only_changed_pages),
        SCRATCH_TEST(test_schema_model_of_large_table_does_not_scan_it),
        SCRATCH_TEST(test_planner_value_lookup_in_large_table_is_declined),
        IN_BOTH_JOURNAL_MODES(test_snapshot_scan_after_scattered_changes_reads_database_once),
        IN_BOTH_JOURNAL_MODES(test_store_after_writes_grows_by_changed_pages),
        IN_BOTH_JOURNAL_MODES(test_preview_of_large_change_reports_exact_impact),
        IN_BOTH_JOURNAL_MODES(test_large_change_round_trips_through_undo_and_restore),
        IN_BOTH_JOURNAL_MODES(test_idle_server_closes_database),
        IN_BOTH_JOURNAL_MODES(test_idle_server_detects_external_write),
        CASE_IN_MODE(test_slow_preview_allows_application_commit, "rollback, overlay", 1),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
