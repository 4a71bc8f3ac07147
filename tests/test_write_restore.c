/* A snapshot holds the exact committed state of the database, and a restore reproduces it even if
 * the file was deleted or corrupted. */
#include "support/model.h"
#include "support/write_case.h"

#include "base/platform.h"

#include <sqlite3.h>
#include <string.h>

static const cJSON *restore_unconfirmed(Server *server, const cJSON *result)
{
    return server_call(server, "restore_snapshot", "{`snapshotId`:`%s`}",
                       json_get_string_at(result, "snapshotId"));
}

static void test_snapshot_includes_commits_of_open_connection(void **state)
{
    Server *server = case_start(state, CASE_ITEMS, "");
    sqlite3 *application = fixture_open("a.db");

    for (int id = 4; id <= 6; id++) {
        case_exec(application, scratch_format("INSERT INTO item VALUES (%d, 'pin')", id));

        const char *impact = scratch_format("item +0 -%d ~0", id);

        assert_impact(server_call_sql(server, "preview", "DELETE FROM item"), impact);

        const cJSON *operation = case_execute_confirmed(server, "DELETE FROM item");

        assert_impact(operation, impact);
        assert_impact(case_restore(server, operation), scratch_format("item +%d -0 ~0", id));
        assert_int_equal(fixture_query_integer("a.db", "SELECT count(*) FROM item"), id);
    }
    case_exec(application, "DELETE FROM item WHERE id = 6");
    assert_int_equal(sqlite3_changes(application), 1);
    assert_rows("a.db", "PRAGMA integrity_check", "ok");
}

static void test_restore_of_latest_operation_needs_no_approval(void **state)
{
    Server *server = case_start(state, CASE_ITEMS, "");

    assert_impact(restore_unconfirmed(
                      server, server_call_sql(server, "execute", "INSERT INTO item VALUES (4,'')")),
                  "item +0 -1 ~0");
}

/* Deletes a row through `server`, and then inserts one externally. Returns the result of execute.
 */
static const cJSON *delete_then_insert_externally(Server *server)
{
    const cJSON *deletion = case_execute_confirmed(server, "DELETE FROM item WHERE id = 1");

    fixture_exec("a.db", "INSERT INTO item VALUES (5, 'theirs')");
    return deletion;
}

static void test_restore_that_discards_external_write_needs_approval(void **state)
{
    Server *server = case_start(state, CASE_ITEMS, "");
    const cJSON *deletion = delete_then_insert_externally(server);
    const char *before = case_dump();
    const cJSON *rejection = restore_unconfirmed(server, deletion);

    assert_error(rejection, "CONFIRMATION_REQUIRED");
    assert_impact(rejection, "item +1 -1 ~0");
    assert_dump(before);
}

static void test_restore_that_discarded_external_write_is_reversible(void **state)
{
    Server *server = case_start(state, CASE_ITEMS, "");
    const char *initial_dump = case_dump();
    const cJSON *deletion = delete_then_insert_externally(server);
    const char *modified_dump = case_dump();
    const cJSON *restored = case_restore(server, deletion);

    assert_dump(initial_dump);
    assert_ok(case_restore(server, restored));
    assert_dump(modified_dump);
}

static void test_restore_after_restart_reproduces_every_snapshot(void **state)
{
    Server *server = case_start(state, case_format_numbers_sql("n", 300), "");
    const char *dumps[6];
    const cJSON *results[COUNT_OF(dumps)];

    for (size_t i = 0; i < COUNT_OF(dumps); i++) {
        if (i % 2)
            fixture_exec("a.db", i == 3 ? "VACUUM" : "UPDATE n SET v = id * 3 WHERE id % 7 = 0");
        dumps[i] = case_dump();
        results[i] = case_execute_confirmed(
            server, scratch_format("CREATE TABLE t%zu AS SELECT * FROM n;"
                                   "UPDATE n SET v = randomblob(%zu) WHERE id %% 3 = 0",
                                   i, i % 2 * 100));
    }
    assert_error(restore_unconfirmed(server, results[0]), "CONFIRMATION_REQUIRED");
    assert_int_equal(server_stop(server), 0);
    server = server_start("a.db");
    for (size_t step = 0; step < COUNT_OF(dumps); step++) {
        size_t i = step * 5 % COUNT_OF(dumps);

        assert_ok(case_restore(server, results[i]));
        assert_dump(dumps[i]);
    }
    assert_rows("a.db", "PRAGMA integrity_check", "ok");
}

static void test_query_with_snapshot_id_reads_snapshot(void **state)
{
    Server *server = case_start(state, CASE_ITEMS, "");
    const char *id =
        json_get_string_at(case_execute_confirmed(server, "DROP TABLE item"), "snapshotId");

    assert_json(case_call(server, "query", "SELECT count(*) FROM item",
                          scratch_format(",`snapshotId`:`%s`", id)),
                "rows", "[[3]]");
}

static void test_restore_with_path_in_snapshot_id_is_not_found(void **state)
{
    Server *server = case_start(state, CASE_ITEMS, "");
    const char *id =
        json_get_string_at(case_execute_confirmed(server, "DROP TABLE item"), "snapshotId");
    assert_error(server_call(server, "restore_snapshot", "{`snapshotId`:`../%s`}", id),
                 "NOT_FOUND");
}

/* Executes one write and stops the server, which closes the files. Returns the result of execute.
 */
static const cJSON *write_and_stop(void **state)
{
    Server *server = case_start(state, case_format_numbers_sql("n", 3000), "");
    const cJSON *operation = case_execute_confirmed(server, "DELETE FROM n WHERE id = 1");

    assert_int_equal(server_stop(server), 0);
    return operation;
}

static void assert_restore_recovers_rows(const cJSON *operation)
{
    assert_ok(case_restore(server_start("a.db"), operation));
    assert_rows("a.db", "SELECT count(*) FROM n", "3000");
    assert_rows("a.db", "PRAGMA integrity_check", "ok");
}

static void test_restore_recovers_deleted_file(void **state)
{
    const cJSON *operation = write_and_stop(state);

    platform_remove("a.db");
    platform_remove("a.db-wal");
    platform_remove("a.db-shm");
    assert_restore_recovers_rows(operation);
}

static void test_restore_recovers_overwritten_file(void **state)
{
    const cJSON *operation = write_and_stop(state);

    fixture_exec("a.db", "PRAGMA wal_checkpoint(TRUNCATE)");
    scratch_write("a.db", scratch_repeat("not a database\n", 500), 7500);
    assert_restore_recovers_rows(operation);
}

static void test_restore_recovers_corrupt_pages(void **state)
{
    const cJSON *operation = write_and_stop(state);
    size_t length = 0;

    fixture_exec("a.db", "PRAGMA wal_checkpoint(TRUNCATE)");

    const char *original = scratch_read(&length, "a.db");
    char *corrupted = arena_copy(scratch_get_arena(), original, length);

    memset(corrupted + 4096, 0xAB, 8192);
    scratch_write("a.db", corrupted, length);
    assert_restore_recovers_rows(operation);
}

static void test_restore_recovers_truncated_file(void **state)
{
    const cJSON *operation = write_and_stop(state);

    fixture_exec("a.db", "PRAGMA wal_checkpoint(TRUNCATE)");
    scratch_write("a.db", scratch_read(nullptr, "a.db"), 10000);
    assert_restore_recovers_rows(operation);
}

static void test_restore_preserves_current_journal_mode(void **state)
{
    const cJSON *operation = write_and_stop(state);
    const char *new_mode = case_is_wal(state) ? "delete" : "wal";

    fixture_exec("a.db", scratch_format("PRAGMA journal_mode=%s", new_mode));
    assert_restore_recovers_rows(operation);
    assert_rows("a.db", "PRAGMA journal_mode", new_mode);
}

static void test_restore_after_page_size_change_succeeds(void **state)
{
    const cJSON *operation = write_and_stop(state);

    fixture_exec("a.db", "PRAGMA page_size=1024; VACUUM");
    assert_restore_recovers_rows(operation);
}

static void test_write_is_rejected_if_snapshot_fails(void **state)
{
    scratch_write("blocker", "", 0);
    scratch_setenv("LOCALDB_DATA_DIR", scratch_get_path("blocker/data"));

    Server *server = case_start(state, CASE_ITEMS, "");

    assert_error(case_execute_confirmed(server, "DELETE FROM item"), "SNAPSHOT_FAILED");
    assert_rows("a.db", "SELECT count(*) FROM item", "3");
}

static void test_restore_of_empty_file_uses_snapshot_journal_mode(void **state)
{
    const cJSON *operation = write_and_stop(state);

    scratch_write("a.db", "", 0);
    assert_restore_recovers_rows(operation);
    assert_rows("a.db", "PRAGMA journal_mode", case_is_wal(state) ? "wal" : "delete");
}

typedef struct {
    const char *bytes;
    size_t length;
} PageImage;

/* Returns the serialized database without its header, whose counters change with every commit. */
static PageImage read_page_image(sqlite3 *db)
{
    constexpr size_t HEADER_BYTES = 100;
    sqlite3_int64 size;
    char *serialized = (char *)sqlite3_serialize(db, "main", &size, 0);

    assert_non_null(serialized);

    size_t length = (size_t)size - HEADER_BYTES;
    PageImage image = {arena_copy(scratch_get_arena(), serialized + HEADER_BYTES, length), length};

    sqlite3_free(serialized);
    return image;
}

static const char *generate_write(Model *generator)
{
    int first_id = model_get_random(generator, 400), count = 1 + model_get_random(generator, 150);

    switch (model_get_random(generator, 3)) {
    case 0:
        return scratch_format("DELETE FROM n WHERE id BETWEEN %d AND %d", first_id,
                              first_id + count);
    case 1:
        return scratch_format("UPDATE n SET v = printf('%%.*c', %d, 'u') WHERE id %% 90 = %d",
                              count * 60, first_id % 90);
    default:
        return scratch_format(
            "WITH RECURSIVE c(i) AS (SELECT %d UNION ALL SELECT i + 1 FROM c LIMIT %d)"
            " REPLACE INTO n SELECT i, printf('%%.*c', i * 3, 'r') FROM c",
            first_id, count);
    }
}

static void check_random_restores(void **state, Model *generator, int page_size, int auto_vacuum)
{
    constexpr int STEP_COUNT = 8;
    const char *mode = case_is_wal(state) ? "WAL" : "DELETE";
    const char *path = scratch_format("%d-%d.db", page_size, auto_vacuum);
    const cJSON *results[STEP_COUNT];
    PageImage images[STEP_COUNT];

    fixture_exec(path,
                 scratch_format("PRAGMA page_size=%d; PRAGMA auto_vacuum=%d;"
                                "PRAGMA journal_mode=%s; %s",
                                page_size, auto_vacuum, mode, case_format_numbers_sql("n", 400)));

    Server *server = server_start(path);
    sqlite3 *application = fixture_open(path);

    case_exec(application, "PRAGMA busy_timeout=60000");
    for (int step = 0; step < STEP_COUNT; step++) {
        scratch_set_case_label("%s, step %d", path, step);
        images[step] = read_page_image(application);
        results[step] = case_execute_confirmed(server, generate_write(generator));
        assert_ok(results[step]);
        case_exec(application, generate_write(generator));
        if (model_get_random(generator, 4) == 0)
            case_exec(application, auto_vacuum ? "PRAGMA incremental_vacuum" : "VACUUM");

        int target_step = model_get_random(generator, step + 1);

        assert_ok(case_restore(server, results[target_step]));

        PageImage actual = read_page_image(application);

        assert_int_equal(actual.length, images[target_step].length);
        assert_true(memcmp(actual.bytes, images[target_step].bytes, actual.length) == 0);
        case_exec(application, generate_write(generator));
    }
    assert_rows(path, "PRAGMA integrity_check", "ok");
}

/* A restore writes only the pages that differ, so the random writes both grow and shrink the file.
 */
static void test_restore_after_random_writes_is_byte_exact(void **state)
{
    static const int page_sizes[] = {512, 4096, 65536};
    Model generator = {.random = 1};

    for (size_t i = 0; i < COUNT_OF(page_sizes); i++)
        for (int auto_vacuum = 0; auto_vacuum <= 2; auto_vacuum++)
            check_random_restores(state, &generator, page_sizes[i], auto_vacuum);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_EVERY_MODE(test_snapshot_includes_commits_of_open_connection),
        IN_BOTH_JOURNAL_MODES(test_restore_of_latest_operation_needs_no_approval),
        IN_BOTH_JOURNAL_MODES(test_restore_that_discards_external_write_needs_approval),
        IN_BOTH_JOURNAL_MODES(test_restore_that_discarded_external_write_is_reversible),
        IN_BOTH_JOURNAL_MODES(test_restore_after_restart_reproduces_every_snapshot),
        IN_BOTH_JOURNAL_MODES(test_query_with_snapshot_id_reads_snapshot),
        IN_BOTH_JOURNAL_MODES(test_restore_with_path_in_snapshot_id_is_not_found),
        IN_BOTH_JOURNAL_MODES(test_restore_recovers_deleted_file),
        IN_BOTH_JOURNAL_MODES(test_restore_recovers_overwritten_file),
        IN_BOTH_JOURNAL_MODES(test_restore_recovers_corrupt_pages),
        IN_BOTH_JOURNAL_MODES(test_restore_recovers_truncated_file),
        IN_BOTH_JOURNAL_MODES(test_restore_preserves_current_journal_mode),
        SCRATCH_TEST(test_restore_after_page_size_change_succeeds),
        SCRATCH_TEST(test_write_is_rejected_if_snapshot_fails),
        IN_BOTH_JOURNAL_MODES(test_restore_of_empty_file_uses_snapshot_journal_mode),
        IN_BOTH_JOURNAL_MODES(test_restore_after_random_writes_is_byte_exact),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
