/* A corrupt store never produces an incorrect restore, and never prevents a new write from getting
 * a valid snapshot. */
#include "support/direct.h"
#include "support/fault.h"
#include "support/store_case.h"
#include "support/write_case.h"

#include "base/platform.h"

#include <sqlite3.h>
#include <string.h>
#include <sys/stat.h>

constexpr int WRITE_COUNT = 4;

typedef struct {
    const char *snapshots[WRITE_COUNT];
    const char *operations[WRITE_COUNT];
    const char *dumps[WRITE_COUNT + 1];
} RecordedHistory;

static const cJSON *execute_sql(DirectSession *direct, const char *sql)
{
    const cJSON *result = direct_call(direct, "execute", "{`sql`:%s,`confirmDestructive`:true}",
                                      json_quote_string(sql));
    assert_ok(result);
    return result;
}

static const cJSON *restore_snapshot(DirectSession *direct, const char *snapshot)
{
    return direct_call(direct, "restore_snapshot", "{`snapshotId`:`%s`,`confirmDestructive`:true}",
                       snapshot);
}

static RecordedHistory make_history(DirectSession *direct)
{
    RecordedHistory history;
    platform_remove(".data");
    platform_remove("a.db");
    fixture_exec(
        "a.db", scratch_format(
                    "%s; ALTER TABLE t ADD filler; UPDATE t SET filler = printf('%%.*c', 500, 'x')",
                    case_format_numbers_sql("t", 40)));
    direct_open(direct);
    for (int i = 0; i < WRITE_COUNT; i++) {
        history.dumps[i] = case_dump();
        const cJSON *result = execute_sql(
            direct, scratch_format("UPDATE t SET v = -v WHERE id IN (%d, %d)", 1 + i, 11 + 7 * i));
        history.snapshots[i] = json_get_string_at(result, "snapshotId");
        history.operations[i] = json_get_string_at(result, "operationId");
    }
    history.dumps[WRITE_COUNT] = case_dump();
    return history;
}

static uint64_t next_random(uint64_t *seed)
{
    *seed = *seed * 6364136223846793005U + 1442695040888963407U;
    return *seed >> 33;
}

/* Truncates `path` or flips one bit. Most bytes are zeros or row data, so a third of the trials
 * flip a bit in a page header. */
static void corrupt_file(const char *path, uint64_t *seed)
{
    size_t length;
    char *bytes = (char *)scratch_read(&length, path);
    size_t offset = next_random(seed) % length;
    uint64_t kind = next_random(seed) % 6;
    if (kind == 1 || kind == 2)
        offset = offset / 2048 * 2048 + next_random(seed) % (offset < 2048 ? 120 : 24);
    if (kind == 0)
        length = offset % 3 ? offset : 0;
    else
        bytes[MIN_OF(offset, length - 1)] ^= (char)(1U << next_random(seed) % 8);
    scratch_set_case_label("%s: %s at %zu", strrchr(path, '/'), kind ? "flipped" : "truncated",
                           offset);
    scratch_write(path, bytes, length);
}

/* Asserts that a restore of snapshot `index` is either exact, or fails with SNAPSHOT_CORRUPT and
 * changes nothing. Returns true if it failed. */
static bool assert_restore_is_exact_or_rejected(DirectSession *direct,
                                                const RecordedHistory *history, int index)
{
    const char *before = case_dump();
    const cJSON *result = restore_snapshot(direct, history->snapshots[index]);
    bool is_rejected = json_get_at(result, "error") != nullptr;
    if (is_rejected)
        assert_error(result, "SNAPSHOT_CORRUPT");
    assert_dump(is_rejected ? before : history->dumps[index]);
    return is_rejected;
}

static void assert_new_write_is_restorable(DirectSession *direct)
{
    const char *before = case_dump();
    assert_ok(restore_snapshot(
        direct, json_get_string_at(execute_sql(direct, "DELETE FROM t"), "snapshotId")));
    assert_dump(before);
}

static void assert_undo_is_exact_or_rejected(DirectSession *direct, const RecordedHistory *history)
{
    const cJSON *result =
        direct_call(direct, "undo", "{`operationId`:`%s`}", history->operations[WRITE_COUNT - 1]);
    if (json_get_at(result, "error"))
        assert_error(result, "SNAPSHOT_CORRUPT");
    assert_dump(history->dumps[json_get_at(result, "error") ? WRITE_COUNT : WRITE_COUNT - 1]);
}

static bool is_listed_as_restorable(const cJSON *report, const char *snapshot)
{
    return strstr(json_to_string(json_get_at(report, "restorable")), snapshot) != nullptr;
}

/* Returns the number of restores that were rejected. */
static int run_corruption_trial(uint64_t seed)
{
    DirectSession direct;
    int rejected_count = 0;
    uint64_t variant = seed;
    RecordedHistory history = make_history(&direct);
    bool is_session_reused = variant / 2 % 2;
    is_session_reused ? session_release_idle(direct.session) : direct_close(&direct);
    corrupt_file(case_list_store_files(variant % 2 ? "base-" : "catalog.db")[0], &seed);
    if (!is_session_reused)
        direct_open(&direct);

    const cJSON *report = variant / 12 % 2 ? direct_call(&direct, "check_store", "{}") : nullptr;
    if (variant / 4 % 3 == 1)
        assert_new_write_is_restorable(&direct);
    if (variant / 4 % 3 == 2)
        assert_undo_is_exact_or_rejected(&direct, &history);
    for (int i = 0; i < WRITE_COUNT; i++) {
        bool is_rejected = assert_restore_is_exact_or_rejected(&direct, &history, i);
        rejected_count += is_rejected;
        if (report)
            assert_int_equal(is_listed_as_restorable(report, history.snapshots[i]), !is_rejected);
    }
    assert_new_write_is_restorable(&direct);
    direct_close(&direct);
    return rejected_count;
}

static void test_restore_after_random_corruption_is_exact_or_rejected(void **)
{
    long trial_count = select_iteration_count(6000, 72), detected_count = 0;
    scratch_setenv("LOG_LEVEL", "error");
    for (long seed = 0; seed < trial_count; seed++)
        detected_count += run_corruption_trial((uint64_t)seed) > 0;
    print_message("%ld corruptions; %ld caused a rejected restore\n", trial_count, detected_count);
    assert_true(detected_count > trial_count / 3);
}

/* Opens `direct` on a history whose `operation` table has a corrupt root page. */
static RecordedHistory open_with_corrupt_catalog_page(DirectSession *direct)
{
    size_t length;
    RecordedHistory history = make_history(direct);
    direct_close(direct);

    const char *catalog = case_list_store_files("catalog.db")[0];
    int64_t page = fixture_query_integer(
        catalog, "SELECT rootpage FROM sqlite_schema WHERE name = 'operation'");
    char *bytes = (char *)scratch_read(&length, catalog);
    memset(bytes + (page - 1) * 2048, 0xff, 2048);
    scratch_write(catalog, bytes, length);
    direct_open(direct);
    return history;
}

static void test_check_store_with_corrupt_catalog_page_reports_it(void **)
{
    DirectSession direct;
    open_with_corrupt_catalog_page(&direct);
    const cJSON *report = direct_call(&direct, "check_store", "{}");
    assert_json(report, "sound", "false");
    assert_json(report, "restorableCount", "5");
    direct_close(&direct);
}

static void test_restore_with_corrupt_catalog_page_succeeds(void **)
{
    DirectSession direct;
    RecordedHistory history = open_with_corrupt_catalog_page(&direct);
    for (int i = 0; i < WRITE_COUNT; i++)
        assert_false(assert_restore_is_exact_or_rejected(&direct, &history, i));
    assert_new_write_is_restorable(&direct);
    direct_close(&direct);
}

/* Returns the id of a snapshot that depends on a pages file. */
static const char *add_large_change(DirectSession *direct)
{
    execute_sql(direct, "INSERT INTO t VALUES (99, 0, hex(randomblob(2500000)))");
    return json_get_string_at(execute_sql(direct, "UPDATE t SET v = 0 WHERE id = 1"), "snapshotId");
}

/* Returns the id of a snapshot taken after the corruption. */
static const char *corrupt_pages_file(DirectSession *direct)
{
    size_t length;
    const char *path = case_list_store_files("pages-")[0];
    char *bytes = (char *)scratch_read(&length, path);
    bytes[length / 2] ^= 1;
    scratch_write(path, bytes, length);
    return json_get_string_at(execute_sql(direct, "DELETE FROM t WHERE id = 99"), "snapshotId");
}

static void test_restore_from_pages_file_is_exact(void **)
{
    DirectSession direct;
    make_history(&direct);
    assert_ok(restore_snapshot(&direct, add_large_change(&direct)));
    assert_rows("a.db", "SELECT length(filler) FROM t WHERE id = 99", "5000000");
    direct_close(&direct);
}

static void test_corrupt_pages_file_affects_only_dependent_snapshots(void **)
{
    DirectSession direct;
    RecordedHistory history = make_history(&direct);
    const char *dependent_snapshot = add_large_change(&direct);
    const char *later_snapshot = corrupt_pages_file(&direct);

    assert_error(restore_snapshot(&direct, dependent_snapshot), "SNAPSHOT_CORRUPT");
    assert_ok(restore_snapshot(&direct, later_snapshot));
    assert_false(assert_restore_is_exact_or_rejected(&direct, &history, 1));
    direct_close(&direct);
}

static void test_prune_removes_corrupt_pages_file(void **)
{
    DirectSession direct;
    make_history(&direct);
    add_large_change(&direct);
    corrupt_pages_file(&direct);

    assert_ok(direct_call(&direct, "prune", "{`all`:true}"));
    assert_null(case_list_store_files("pages-")[0]);
    direct_close(&direct);
}

static void test_restore_with_missing_store_file_is_rejected(void **)
{
    for (int is_base_missing = 0; is_base_missing < 2; is_base_missing++) {
        DirectSession direct;
        RecordedHistory history = make_history(&direct);
        direct_close(&direct);
        platform_remove(case_list_store_files(is_base_missing ? "base-" : "catalog.db")[0]);
        direct_open(&direct);
        assert_true(assert_restore_is_exact_or_rejected(&direct, &history, 1));
        assert_new_write_is_restorable(&direct);
        assert_true(assert_restore_is_exact_or_rejected(&direct, &history, 1));
        direct_close(&direct);
    }
}

static RecordedHistory make_history_in_newer_format(void)
{
    DirectSession direct;
    RecordedHistory history = make_history(&direct);
    direct_close(&direct);
    fixture_exec(case_list_store_files("catalog.db")[0],
                 "PRAGMA user_version=3; PRAGMA application_id=1279541763");
    return history;
}

static void test_write_to_newer_store_fails_without_changes(void **)
{
    DirectSession direct;
    size_t length, length_after;
    RecordedHistory history = make_history_in_newer_format();
    const char *catalog = case_list_store_files("catalog.db")[0];
    const char *bytes = scratch_read(&length, catalog);

    direct_open(&direct);
    const cJSON *result =
        direct_call(&direct, "execute", "{`sql`:`INSERT INTO t(id) VALUES (99)`}");
    assert_error(result, "SNAPSHOT_FAILED");
    assert_json_contains(result, "error.message", "format 3");
    assert_error(restore_snapshot(&direct, history.snapshots[0]), "SNAPSHOT_FAILED");
    assert_error(direct_call(&direct, "prune", "{`all`:true}"), "SNAPSHOT_FAILED");
    direct_close(&direct);

    assert_memory_equal(scratch_read(&length_after, catalog), bytes, length);
    assert_int_equal(length_after, length);
    assert_non_null(case_list_store_files("base-")[0]);
    assert_dump(history.dumps[WRITE_COUNT]);
}

static void test_query_with_newer_store_succeeds(void **)
{
    DirectSession direct;
    make_history_in_newer_format();
    direct_open(&direct);
    assert_json(direct_call(&direct, "query", "{`sql`:`SELECT count(*) FROM t`}"), "rows",
                "[[40]]");
    direct_close(&direct);
}

static void assert_mode(const char *path, unsigned mode)
{
    struct stat status;
    assert_int_equal(stat(path, &status), 0);
    assert_int_equal(status.st_mode & 0777, mode);
}

static void test_store_with_zero_umask_is_private(void **)
{
    DirectSession direct;
    mode_t original_umask = umask(0);
    make_history(&direct);
    umask(original_umask);
    assert_mode(".data", 0700);
    assert_mode(".data/stores", 0700);
    assert_mode(store_get_directory(case_new_store()), 0700);
    assert_non_null(case_list_store_files("")[4]);
    for (const char **path = case_list_store_files(""); *path; path++)
        assert_mode(*path, 0600);
    direct_close(&direct);
}

/* Leaves 7 operations, and three values that only the store still contains. */
static RecordedHistory make_history_with_deleted_values(void)
{
    DirectSession direct;
    RecordedHistory history = make_history(&direct);
    execute_sql(&direct, "INSERT INTO t VALUES (98, 'deleted by localdb', 0), (99, 0, 0)");
    assert_ok(direct_call(&direct, "branch", "{`action`:`create`,`name`:`b`}"));
    assert_ok(direct_call(&direct, "execute",
                          "{`sql`:`UPDATE t SET v = 'on discarded branch'`,`branch`:`b`}"));
    assert_ok(direct_call(&direct, "branch",
                          "{`action`:`discard`,`name`:`b`,`confirmDestructive`:true}"));
    fixture_exec(
        "a.db", "PRAGMA secure_delete=ON; UPDATE t SET v = 'deleted by application' WHERE id = 99");
    execute_sql(&direct, "DELETE FROM t WHERE id = 98");
    fixture_exec("a.db", "PRAGMA secure_delete=ON; DELETE FROM t WHERE id = 99");
    direct_close(&direct);
    return history;
}

static const cJSON *prune_in_new_session(const char *arguments)
{
    DirectSession direct;
    direct_open(&direct);
    const cJSON *result = direct_call(&direct, "prune", "%s", arguments);
    direct_close(&direct);
    return result;
}

static void test_prune_by_default_retains_recent_operations(void **)
{
    make_history_with_deleted_values();
    assert_json(prune_in_new_session("{}"), "forgotten", "0");
}

static void test_prune_all_erases_deleted_values(void **)
{
    make_history_with_deleted_values();
    assert_true(case_store_contains("deleted by localdb") &&
                case_store_contains("deleted by application"));
    assert_json(prune_in_new_session("{`all`:true}"), "forgotten", "7");
    assert_false(case_store_contains("deleted by") || case_store_contains("on discarded branch"));
}

static void test_restore_of_pruned_snapshot_reports_pruning(void **)
{
    DirectSession direct;
    RecordedHistory history = make_history(&direct);
    assert_ok(direct_call(&direct, "prune", "{`all`:true}"));
    const cJSON *result = restore_snapshot(&direct, history.snapshots[0]);
    assert_error(result, "NOT_FOUND");
    assert_json_contains(result, "error.message", "pruned");
    direct_close(&direct);
}

static void test_prune_over_mcp_is_unavailable(void **)
{
    fixture_exec("a.db", CASE_ITEMS);
    Server *server = server_start("a.db");
    assert_json(server_request(server, "tools/call", "{`name`:`prune`,`arguments`:{`all`:true}}"),
                "error.code", "-32602");
    assert_json(server_request(server, "tools/list", "{}"), "result.tools.name=prune", "absent");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(test_restore_after_random_corruption_is_exact_or_rejected),
        SCRATCH_TEST(test_check_store_with_corrupt_catalog_page_reports_it),
        SCRATCH_TEST(test_restore_with_corrupt_catalog_page_succeeds),
        SCRATCH_TEST(test_restore_from_pages_file_is_exact),
        SCRATCH_TEST(test_corrupt_pages_file_affects_only_dependent_snapshots),
        SCRATCH_TEST(test_prune_removes_corrupt_pages_file),
        SCRATCH_TEST(test_restore_with_missing_store_file_is_rejected),
        SCRATCH_TEST(test_write_to_newer_store_fails_without_changes),
        SCRATCH_TEST(test_query_with_newer_store_succeeds),
        SCRATCH_TEST(test_store_with_zero_umask_is_private),
        SCRATCH_TEST(test_prune_by_default_retains_recent_operations),
        SCRATCH_TEST(test_prune_all_erases_deleted_values),
        SCRATCH_TEST(test_restore_of_pruned_snapshot_reports_pruning),
        SCRATCH_TEST(test_prune_over_mcp_is_unavailable),
    };
    fault_install(); /* Skips syncs, for speed. */
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
