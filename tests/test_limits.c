/* The limits in docs/limits.md: large valid input is served, and input over a limit is rejected
 * without stopping the server. Tests that limit a process's memory run only under `make soak`,
 * because sanitizers cannot run with such a limit. */
#include "support/direct.h"

#include "base/platform.h"
#include "safety/script.h"

#include "../src/mcp/task.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#define ENDLESS "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) "

static Server *start_server(void)
{
    fixture_exec("a.db", "CREATE TABLE t(id INTEGER PRIMARY KEY, v); INSERT INTO t VALUES (0, 0)");
    return server_start("--timeout 50 a.db");
}

/* The server and its worker inherit the resource limit. */
static Server *start_with_rlimit(int resource, rlim_t megabytes)
{
    struct rlimit saved_limit;

    assert_int_equal(getrlimit(resource, &saved_limit), 0);
    assert_int_equal(setrlimit(resource, &(struct rlimit){megabytes << 20, saved_limit.rlim_max}),
                     0);
    Server *server = start_server();
    assert_int_equal(setrlimit(resource, &saved_limit), 0);
    return server;
}

static void assert_limit_exceeded(Server *server, const cJSON *result)
{
    assert_error(result, "LIMIT_EXCEEDED");
    assert_json(server_call_sql(server, "query", "SELECT * FROM t"), "rows", "[[0,0]]");
}

static void test_16_mb_script_passes_preview_execute_and_undo(void **)
{
    Server *server = start_server();
    const char *padding = scratch_repeat("x", 140);
    Buffer script = {};

    for (int i = 1; i <= 100000; i++)
        buffer_format(&script, "INSERT INTO t VALUES (%d, '%s');", i, padding);
    assert_true(script.length >= 16 << 20);
    const char *sql = arena_copy(scratch_get_arena(), script.data, script.length);
    buffer_free(&script);

    assert_json(server_call_sql(server, "preview", sql), "impact.tables.0.added", "100000");
    assert_rows("a.db", "SELECT count(*) FROM t", "1");
    const char *id = json_get_string_at(server_call_sql(server, "execute", sql), "operationId");
    assert_rows("a.db", "SELECT count(*), sum(length(v)) FROM t WHERE id", "100000|14000000");
    assert_ok(server_call(server, "undo", "{`operationId`:`%s`,`confirmDestructive`:true}", id));
    assert_rows("a.db", "SELECT * FROM t", "0|0");
}

static void test_input_over_limit_is_rejected(void **)
{
    Server *server = start_server();
    const char *sql[] = {
        scratch_repeat("END;", SCRIPT_MAX_STATEMENTS + 1),
        scratch_repeat("-", SCRIPT_MAX_BYTES + 1),
        "UPDATE t SET v = zeroblob(201 << 20)",
    };
    const char *params[] = {
        scratch_format("%s%s", scratch_repeat("[", JSON_MAX_DEPTH),
                       scratch_repeat("]", JSON_MAX_DEPTH)),
        scratch_format("[%s0]", scratch_repeat("0,", JSON_MAX_VALUES)),
    };

    for (size_t i = 0; i < COUNT_OF(sql); i++)
        assert_limit_exceeded(server, server_call_sql(server, "execute", sql[i]));
    for (size_t i = 0; i < COUNT_OF(params); i++)
        assert_limit_exceeded(server, server_call(server, "execute", "{`params`:%s}", params[i]));
}

static void test_task_list_size_counts_client_strings(void **)
{
    const char *string = scratch_repeat("x", 1000);
    WorkerJob job = {.resource_uri = string, .arguments = {string, 1000}};
    McpChannel channel = {.reference_count = 1};
    TaskList list = {};

    task_list_append(&list,
                     task_new(&(ResponseTarget){.channel = &channel, .id = string}, &job, string));
    assert_int_equal(list.size_bytes, 4000);
    task_free(task_list_remove(&list, list.first));
    assert_int_equal(list.size_bytes, 0);
}

/* Until the journal is rolled back, a copy of the file is corrupt, and the disk stays full. */
static void test_write_on_full_disk_is_rolled_back_before_reply(void **)
{
    Server *server = start_with_rlimit(RLIMIT_FSIZE, 4);
    FileMetadata before, after;

    platform_stat(&before, "a.db");
    assert_error(
        server_call_sql(server, "execute", ENDLESS "INSERT INTO t SELECT i, zeroblob(1e5) FROM n"),
        "UNAVAILABLE");
    platform_stat(&after, "a.db");
    assert_int_equal(after.size, before.size);
    assert_string_equal(scratch_list_directory("."), "a.db");
}

static void test_unbounded_write_stops_at_limit(void **)
{
    static const char *const scripts[] = {
        ENDLESS "INSERT INTO t SELECT i, zeroblob(1e5) FROM n",
        "CREATE TEMP TABLE u AS " ENDLESS "SELECT zeroblob(1e5) FROM n",
        ENDLESS "SELECT i, zeroblob(1e5) FROM n ORDER BY -i",
    };
    Server *server = start_with_rlimit(RLIMIT_AS, 1024);

    assert_ok(server_call(server, "branch", "{`action`:`create`,`name`:`b`}"));
    for (size_t i = 0; i < COUNT_OF(scripts); i++) {
        scratch_set_case_label("%s", scripts[i]);
        assert_limit_exceeded(server, server_call_sql(server, "preview", scripts[i]));
        assert_limit_exceeded(
            server, server_call(server, "execute", "{`sql`:`%s`,`branch`:`b`}", scripts[i]));
    }
    assert_limit_exceeded(server, server_call_sql(server, "execute", scripts[0]));
}

static void test_oversized_allocation_is_rejected(void **)
{
    static const char *const tools[] = {"preview", "execute"};
    static const char *const statements[] = {
        ENDLESS "SELECT group_concat(x) FROM (SELECT hex(zeroblob(1e5)) x FROM n LIMIT 2000)",
        "SELECT randomblob(19e7), randomblob(19e7), randomblob(19e7)",
        "WITH RECURSIVE s(x) AS (SELECT 'x' UNION ALL SELECT x || x FROM s) SELECT max(x) FROM s",
    };

    for (rlim_t megabytes = 1024; megabytes >= 256; megabytes /= 4) {
        platform_remove("a.db");
        Server *server = start_with_rlimit(RLIMIT_AS, megabytes);
        for (size_t i = 0; i < COUNT_OF(statements) * COUNT_OF(tools); i++) {
            scratch_set_case_label("%d MB, %s: %s", (int)megabytes, tools[i % 2],
                                   statements[i / 2]);
            assert_limit_exceeded(server, server_call_sql(server, tools[i % 2], statements[i / 2]));
        }
    }
}

/* The message fits in the frontend's memory, but its parsed values do not fit in the worker's. */
static void test_worker_out_of_memory_is_replaced(void **)
{
    Server *server = start_with_rlimit(RLIMIT_AS, 80);

    assert_limit_exceeded(server,
                          server_call(server, "execute", "{`sql`:`DELETE FROM t`,`params`:[%s0]}",
                                      scratch_repeat("0,", JSON_MAX_VALUES - 10)));
}

typedef struct {
    long kilobytes;
    long descriptor_count;
} ResourceUsage;

static long read_integer_field(const char *path, int field_number)
{
    char line[256], *cursor = line;
    FILE *file = scratch_fopen(path, "r");
    long number = 0;

    assert_non_null(fgets(line, sizeof line, file));
    fclose(file);
    while (field_number--)
        number = strtol(cursor, &cursor, 10);
    return number;
}

static bool has_open_database(long process_id)
{
    const char *directory = scratch_format("/proc/%ld/fd", process_id), **names;

    assert_true(platform_list_directory(&names, scratch_get_arena(), directory, &(Error){}));
    for (; *names; names++) {
        char target[4096] = "";
        if (readlink(scratch_format("%s/%s", directory, *names), target, sizeof target - 1) > 0 &&
            strcmp(target, scratch_get_path("a.db")) == 0)
            return true;
    }
    return false;
}

/* Returns the combined usage of the frontend and its worker, after the worker has closed its
 * databases. */
static ResourceUsage measure_idle_usage(Server *server)
{
    long process_ids[2] = {server_get_process(server)->id};
    ResourceUsage usage = {};

    process_ids[1] = read_integer_field(
        scratch_format("/proc/%ld/task/%ld/children", process_ids[0], process_ids[0]), 1);
    wait_until(!has_open_database(process_ids[1]));
    /* The worker responds only after it has closed the remaining idle files. */
    assert_ok(server_request(server, "resources/list", "{}"));
    for (size_t i = 0; i < COUNT_OF(process_ids); i++) {
        const char *names = scratch_list_directory(scratch_format("/proc/%ld/fd", process_ids[i]));
        usage.kilobytes +=
            read_integer_field(scratch_format("/proc/%ld/statm", process_ids[i]), 2) *
            sysconf(_SC_PAGESIZE) / 1024;
        for (; names; names = strchr(names + 1, ' '))
            usage.descriptor_count++;
    }
    return usage;
}

static void run_mixed_calls(Server *server, long count)
{
    static const char *const calls[][3] = {
        {"query", "{`sql`:`SELECT * FROM t WHERE id = ?`,`params`:[0]}", "absent"},
        {"query", "{`sql`:`SELECT * FROM t`,`branch`:`b`}", "absent"},
        {"query", "{`sql`:`SELECT nothing_such FROM t`}", "`QUERY_ERROR`"},
        {"dry_run", "{`sql`:`DROP TABLE t`}", "absent"},
        {"preview", "{`sql`:`UPDATE t SET v = 'x'`}", "absent"},
        {"describe_table", "{`table`:`t`}", "absent"},
        {"history", "{`limit`:1}", "absent"},
        {"diff", "{`from`:`b`,`to`:`b`}", "absent"},
        {"execute", "{`sql`:`DELETE FROM t`}", "`CONFIRMATION_REQUIRED`"},
        {"execute", "{`sql`:`UPDATE t SET v = v + 1 WHERE id = 0`}", "absent"},
    };

    for (long i = 0; i < count; i++) {
        const char *const *call = calls[(size_t)i % COUNT_OF(calls)];
        assert_json(server_call(server, call[0], "%s", call[1]), "error.code", call[2]);
    }
}

/* Under a sanitizer the resident size is not meaningful, but a leak fails the process at exit. */
static void test_repeated_calls_leak_no_memory_or_descriptors(void **)
{
    constexpr long INDEX_BYTES_PER_WRITE = 300;
    constexpr long TOLERANCE_KILOBYTES = 2048;
    long call_count = select_iteration_count(100000, 200);

    if (platform_stat(nullptr, "/proc/thread-self/children") == FILE_MISSING)
        skip();
    Server *server = start_server();
    assert_ok(server_call(server, "branch", "{`action`:`create`,`name`:`b`}"));
    run_mixed_calls(server, call_count / 10);
    ResourceUsage before = measure_idle_usage(server);
    run_mixed_calls(server, call_count);
    ResourceUsage after = measure_idle_usage(server);

    print_message("Over %ld calls: %ld to %ld KB, %ld to %ld descriptors\n", call_count,
                  before.kilobytes, after.kilobytes, before.descriptor_count,
                  after.descriptor_count);
    assert_int_equal(after.descriptor_count, before.descriptor_count);
    if (select_iteration_count(true, false))
        assert_true(after.kilobytes - before.kilobytes <
                    TOLERANCE_KILOBYTES + call_count / 10 * INDEX_BYTES_PER_WRITE / 1024);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(test_16_mb_script_passes_preview_execute_and_undo),
        SCRATCH_TEST(test_input_over_limit_is_rejected),
        SCRATCH_TEST(test_task_list_size_counts_client_strings),
        SCRATCH_TEST(test_write_on_full_disk_is_rolled_back_before_reply),
        SCRATCH_TEST(test_repeated_calls_leak_no_memory_or_descriptors),
    };
    const struct CMUnitTest memory_limit_tests[] = {
        SCRATCH_TEST(test_worker_out_of_memory_is_replaced),
        SCRATCH_TEST(test_oversized_allocation_is_rejected),
        SCRATCH_TEST(test_unbounded_write_stops_at_limit),
    };

    int failure_count = select_iteration_count(true, false)
                            ? cmocka_run_group_tests(memory_limit_tests, nullptr, nullptr)
                            : 0;
    return failure_count + cmocka_run_group_tests(tests, nullptr, nullptr);
}
