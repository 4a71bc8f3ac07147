/* Sends a write to the real binary, and SIGKILLs its frontend, its worker or both after a random
 * delay. Each scenario first runs to completion, to measure its result and its duration. */
#include "support/direct.h"
#include "support/store_case.h"
#include "support/write_case.h"

#include "base/platform.h"
#include "base/process.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char fingerprint_query[] =
    "SELECT count(*) || ' ' || total(id * n) || ' ' || total(length(filler)) FROM t";
static const char edit_arguments[] =
    "`confirmDestructive`:true,`sql`:`UPDATE t SET n = n + 100, filler = filler || 'z'"
    " WHERE id % 2 = 0; DELETE FROM t WHERE id % 11 = 0;"
    " INSERT INTO t(n, filler) VALUES (5, printf('%.*c', 9000, 'y'))`";

/* The large table is twice SQLite's cache, so a write to it spills before it commits. */
constexpr int SMALL_ROW_COUNT = 60;
constexpr int LARGE_ROW_COUNT = 4000;

typedef struct {
    const char *tool;
    int row_count;
    /* Creates the initial state, and returns the arguments of the call under test. */
    const char *(*prepare)(Server *server);
} KillScenario;

static const cJSON *call_tool(Server *server, const char *tool, const char *arguments)
{
    const cJSON *result = server_call(server, tool, "{%s}", arguments);
    assert_ok(result);
    return result;
}

static const char *format_confirmed_arguments(const char *key, const cJSON *result)
{
    return scratch_format("`confirmDestructive`:true,`%s`:`%s`", key,
                          json_get_string_at(result, key));
}

static const char *prepare_first_snapshot(Server *server)
{
    call_tool(server, "list_tables", ""); /* This starts the worker. */
    return edit_arguments;
}

static const char *prepare_later_write(Server *server)
{
    call_tool(server, "execute", "`sql`:`UPDATE t SET n = 0 WHERE id = 1`");
    return edit_arguments;
}

static const char *prepare_restore(Server *server)
{
    return format_confirmed_arguments("snapshotId", call_tool(server, "execute", edit_arguments));
}

static const char *prepare_undo(Server *server)
{
    return format_confirmed_arguments("operationId", call_tool(server, "execute", edit_arguments));
}

static const char *prepare_merge(Server *server)
{
    case_fork(server, "b", "main");
    call_tool(server, "execute", scratch_format("`branch`:`b`,%s", edit_arguments));
    return "`branch`:`b`,`confirmDestructive`:true";
}

static const KillScenario scenarios[] = {
    {"execute", SMALL_ROW_COUNT, prepare_first_snapshot},
    {"execute", LARGE_ROW_COUNT, prepare_first_snapshot},
    {"execute", SMALL_ROW_COUNT, prepare_later_write},
    {"execute", LARGE_ROW_COUNT, prepare_later_write},
    {"restore_snapshot", SMALL_ROW_COUNT, prepare_restore},
    {"restore_snapshot", LARGE_ROW_COUNT, prepare_restore},
    {"undo", SMALL_ROW_COUNT, prepare_undo},
    {"undo", LARGE_ROW_COUNT, prepare_undo},
    {"merge", SMALL_ROW_COUNT, prepare_merge},
    {"merge", LARGE_ROW_COUNT, prepare_merge},
};

typedef enum {
    KILL_FRONTEND = 1,
    KILL_WORKER = 2,
    KILL_BOTH = KILL_FRONTEND | KILL_WORKER
} KillTargets;

typedef struct {
    Server *server;
    pid_t worker;
    Stream exit_pipe; /* Reaches EOF when the frontend and all of its workers have exited. */
    const char *before;
    int initial_operation_count;
    double sent_seconds;
} KillTrial;

static struct {
    int kill_count, rolled_back_count, committed_count, uncertain_count, hot_journal_count;
} statistics;

static const cJSON *list_operations(Server *server)
{
    return json_get_at(call_tool(server, "history", ""), "operations");
}

static void create_database(int row_count, bool is_wal)
{
    platform_remove("a.db");
    platform_remove(".data");
    fixture_exec(
        "a.db",
        scratch_format("PRAGMA journal_mode=%s; CREATE TABLE later(x);"
                       "CREATE TABLE t(id INTEGER PRIMARY KEY, n INT, filler TEXT);"
                       "CREATE INDEX by_n ON t(n);"
                       "WITH RECURSIVE c(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM c LIMIT %d)"
                       " INSERT INTO t SELECT i, i, printf('%%.*c', 900, 'x') FROM c",
                       is_wal ? "WAL" : "DELETE", row_count));
}

static void start_with_exit_pipe(KillTrial *trial)
{
    int pipe_ends[2];
    assert_int_equal(pipe(pipe_ends), 0);
    Stream inherited = fcntl(pipe_ends[1], F_DUPFD, STREAM_CONTROL + 1);
    stream_close(&pipe_ends[1]);
    trial->server = server_start("a.db");
    trial->exit_pipe = pipe_ends[0];
    stream_close(&inherited);
}

static pid_t find_worker(const Server *server)
{
    const char *parent = scratch_format("%ld", server_get_process(server)->id);
    Process pgrep;
    Buffer output = {};
    Error err;
    assert_true(process_start(&pgrep, "/usr/bin/pgrep",
                              (const char *[]){"pgrep", "-P", parent, nullptr}, &err));
    stream_read(&output, pgrep.output);
    long id = strtol(buffer_get_string(&output), nullptr, 10);
    buffer_free(&output);
    assert_int_equal(process_wait(&pgrep), 0);
    assert_true(id > 1);
    return (pid_t)id;
}

static KillTrial start_trial(const KillScenario *scenario, bool is_wal)
{
    KillTrial trial;
    create_database(scenario->row_count, is_wal);
    start_with_exit_pipe(&trial);
    const char *arguments = scenario->prepare(trial.server);
    trial.worker = find_worker(trial.server);
    trial.initial_operation_count = cJSON_GetArraySize(list_operations(trial.server));
    fixture_exec("a.db", "UPDATE t SET n = 77 WHERE id = 3");
    trial.before = fixture_query_rows("a.db", fingerprint_query);
    server_send_call(trial.server, "1", scenario->tool, scratch_format("{%s}", arguments), "");
    trial.sent_seconds = platform_get_monotonic_seconds();
    return trial;
}

/* Returns true if the call was acknowledged as successful. A worker exits when its frontend does.
 */
static bool finish_trial(KillTrial *trial)
{
    const cJSON *response = server_receive(trial->server);
    const cJSON *result = response ? server_parse_tool_result(response) : nullptr;
    bool has_ended;
    if (json_get_at(result, "error"))
        assert_error(result, "UNAVAILABLE");
    server_stop(trial->server);
    assert_true(stream_wait(&has_ended, &trial->exit_pipe, 1, 60));
    stream_close(&trial->exit_pipe);
    return result && !json_get_at(result, "error");
}

/* SQLite writes a journal's first byte just before it modifies the database. */
static bool has_hot_journal(void)
{
    return platform_stat(nullptr, "a.db-journal") == FILE_REGULAR &&
           *scratch_read(nullptr, "a.db-journal");
}

static const char *read_state(Server *server, const char *extra_arguments)
{
    const char *arguments = scratch_format("`sql`:`%s`%s", fingerprint_query, extra_arguments);
    return json_get_string_at(call_tool(server, "query", arguments), "rows.0.0");
}

static void assert_snapshot_restores(Server *server, const cJSON *operation, const char *state)
{
    assert_ok(case_restore(server, operation));
    assert_rows("a.db", fingerprint_query, state);
    assert_rows("a.db", "PRAGMA integrity_check", "ok");
}

static void assert_no_temporary_files(void)
{
    assert_string_equal(scratch_list_directory("."), "a.db");
    assert_string_equal(scratch_list_directory(".tmp"), "");
    assert_null(case_list_store_files("base-")[1]);
    for (const char **path = case_list_store_files(""); *path; path++)
        if (!strstr(*path, "/base-") && !strstr(*path, "/catalog.db"))
            assert_string_equal(strrchr(*path, '/'), "/lock");
}

/* The new server is the first to open the file, so it performs any recovery. */
static void verify_recovery(const KillTrial *trial, bool was_acknowledged, const char *after)
{
    Server *server = server_start("a.db");
    const char *current = read_state(server, "");
    bool is_committed = was_acknowledged || strcmp(current, trial->before) != 0;
    assert_string_equal(current, is_committed ? after : trial->before);
    assert_rows("a.db", "PRAGMA integrity_check", "ok");

    const cJSON *operations = list_operations(server);
    assert_int_equal(cJSON_GetArraySize(operations), trial->initial_operation_count + is_committed);
    bool is_uncertain = json_get_at(operations, "0.uncertain");
    assert_false(is_uncertain && was_acknowledged);
    const cJSON *next = call_tool(server, "execute", "`sql`:`INSERT INTO later VALUES (1)`");
    assert_snapshot_restores(server, next, current);
    if (is_committed)
        assert_snapshot_restores(server, json_get_at(operations, "0"), trial->before);
    assert_int_equal(server_stop(server), 0);
    assert_no_temporary_files();
    statistics.committed_count += is_committed;
    statistics.rolled_back_count += !is_committed;
    statistics.uncertain_count += is_uncertain;
}

static void kill_after_delay(KillTrial *trial, KillTargets targets, double delay, const char *after)
{
    platform_sleep(delay);
    if (targets & KILL_WORKER)
        assert_int_equal(kill(trial->worker, SIGKILL), 0);
    if (targets & KILL_FRONTEND)
        assert_int_equal(kill((pid_t)server_get_process(trial->server)->id, SIGKILL), 0);
    bool was_acknowledged = finish_trial(trial);
    /* A surviving frontend has the journal rolled back before it responds. */
    assert_false(targets == KILL_WORKER && has_hot_journal());
    statistics.hot_journal_count += has_hot_journal();
    statistics.kill_count++;
    verify_recovery(trial, was_acknowledged, after);
}

static void run_scenario(const KillScenario *scenario, bool is_wal)
{
    static unsigned short seed[3] = {1, 2, 3};
    KillTrial trial = start_trial(scenario, is_wal);
    assert_ok(server_parse_tool_result(server_receive(trial.server)));
    double seconds = platform_get_monotonic_seconds() - trial.sent_seconds;
    assert_int_equal(server_stop(trial.server), 0);
    stream_close(&trial.exit_pipe);
    const char *after = fixture_query_rows("a.db", fingerprint_query);
    assert_string_not_equal(after, trial.before);

    for (long i = 0; i < select_iteration_count(50, 1); i++) {
        KillTargets targets = (KillTargets[]){KILL_BOTH, KILL_WORKER, KILL_BOTH,
                                              KILL_FRONTEND}[statistics.kill_count % 4];
        double delay = seconds * erand48(seed);
        scratch_set_case_label("scenario %td, targets %d, %.2f of %.2f ms", scenario - scenarios,
                               targets, delay * 1000, seconds * 1000);
        trial = start_trial(scenario, is_wal);
        kill_after_delay(&trial, targets, delay, after);
    }
}

static void test_write_with_sigkill_is_atomic(void **state)
{
    memset(&statistics, 0, sizeof statistics);
    for (size_t i = 0; i < COUNT_OF(scenarios); i++)
        run_scenario(&scenarios[i], case_is_wal(state));
    print_message("%d kills: %d rolled back, %d committed (%d uncertain), %d hot journals\n",
                  statistics.kill_count, statistics.rolled_back_count, statistics.committed_count,
                  statistics.uncertain_count, statistics.hot_journal_count);
}

int main(void)
{
    const struct CMUnitTest tests[] = {IN_BOTH_JOURNAL_MODES(test_write_with_sigkill_is_atomic)};
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
