/* An application and two agents, each a process, write to one file concurrently. They run in
 * bursts. Between bursts the file is replaced or rebuilt, which is not allowed during a call. The
 * seed determines what each process does, but not how they interleave. */
#include "support/application.h"
#include "support/direct.h"
#include "support/host.h"
#include "support/store_case.h"
#include "support/write_case.h"

#include "base/platform.h"
#include "db/live_page_source.h"
#include "dispatch/session.h"
#include "snapshot/capture.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

constexpr int AGENT_COUNT = WRITER_COUNT - FIRST_AGENT_WRITER;
constexpr int CALLS_PER_BURST = 40;
constexpr int BURSTS_PER_STORE = 25;

/* The external change after a burst. */
enum {
    CHANGE_RENAME,
    CHANGE_COPY,
    CHANGE_IN_SAME_TICK,
    CHANGE_REBUILD,
    CHANGE_NONE,
    CHANGE_KIND_COUNT
};

typedef struct {
    int writer;
    Server *server;
    int call_count;
    long min_application_transfer; /* The application's last commit before the latest call. */
    const cJSON *last_write;       /* The result of the agent's latest write. */
    BankState snapshot;            /* The state before that write. */
} Agent;

static Agent agents[AGENT_COUNT];

/* Calls `tool` and counts the call. Returns null after DATABASE_BUSY or CONFLICT, which change
 * nothing. */
static const cJSON *call_tool(Agent *agent, const char *tool, const char *arguments)
{
    agent->min_application_transfer = bank->last_acknowledged[APPLICATION_WRITER];
    const cJSON *result = server_call(agent->server, tool, "{%s}", arguments);
    const char *code = json_get_at(result, "error") ? json_get_string_at(result, "error.code") : "";
    bool is_busy = strcmp(code, "DATABASE_BUSY") == 0;
    bool is_conflict = strcmp(code, "CONFLICT") == 0;
    agent->call_count++;
    bank->call_count++;
    bank->busy_count += is_busy;
    bank->conflict_count += is_conflict;
    if (is_busy || is_conflict)
        return nullptr;
    assert_ok(result);
    return result;
}

static BankState check_state(const Agent *agent, const char *query_result)
{
    BankState state = bank_parse_state(query_result);
    if (state.last_transfer[APPLICATION_WRITER] < agent->min_application_transfer)
        bank_set_flag(state.last_transfer[APPLICATION_WRITER], TRANSFER_REAPPEARED);
    bank->checked_state_count++;
    return state;
}

static BankState check_stored_state(const Agent *agent, const char *key, const char *name)
{
    const cJSON *result = server_call(
        agent->server, "query", "{`%s`:`%s`,`sql`:`SELECT (%s), * FROM pragma_integrity_check`}",
        key, name, bank_state_query);
    assert_json(result, "rows.0.1", "`ok`");
    return check_state(agent, json_get_string_at(result, "rows.0.0"));
}

static BankState check_snapshot(const Agent *agent, const cJSON *write)
{
    return check_stored_state(agent, "snapshotId", json_get_string_at(write, "snapshotId"));
}

static void acknowledge_write(Agent *agent, const cJSON *write, long transfer_id)
{
    agent->last_write = write;
    agent->snapshot = check_snapshot(agent, write);
    bank_acknowledge(agent->writer, agent->snapshot, transfer_id);
}

/* The script first selects the state that it starts from. */
static const char *format_transfer_arguments(long *transfer_id, const Agent *agent)
{
    return scratch_format("`sql`:`%s; %s`", bank_state_query,
                          bank_make_transfer(transfer_id, agent->writer));
}

static BankState check_initial_state(const Agent *agent, const cJSON *result)
{
    return check_state(agent, json_get_string_at(result, "statements.0.rows.0.0"));
}

static void preview_transfer(Agent *agent)
{
    long transfer_id;
    const cJSON *result =
        call_tool(agent, "preview", format_transfer_arguments(&transfer_id, agent));
    if (!result)
        return;
    check_initial_state(agent, result);
    assert_json(result, "impact.tables.table=head.changed", "1");
}

static void execute_transfer(Agent *agent)
{
    long transfer_id;
    const cJSON *result =
        call_tool(agent, "execute", format_transfer_arguments(&transfer_id, agent));
    if (!result)
        return;
    BankState initial_state = check_initial_state(agent, result);
    acknowledge_write(agent, result, transfer_id);
    assert_memory_equal(&agent->snapshot, &initial_state, sizeof initial_state);
    assert_json(result, "impact.tables.table=head.changed", "1");
}

static void undo_last_write(Agent *agent)
{
    const char *id = json_get_string_at(agent->last_write, "operationId");
    const cJSON *result = call_tool(agent, "undo", scratch_format("`operationId`:`%s`", id));
    if (!result)
        return;
    if (json_get_at(result, "operationId")) {
        acknowledge_write(agent, result, agent->snapshot.last_transfer[agent->writer]);
        return;
    }
    /* Only the undo of an operation that a restore has reverted may go unrecorded. */
    assert_string_equal(json_get_string_at(result, "warnings.0"),
                        scratch_format("A restore has already reverted %s.", id));
    assert_impact(result, "");
}

static const char *fork_main(Agent *agent)
{
    const char *name = scratch_format("b%ld", ++bank->transfer_count);
    if (!call_tool(agent, "branch", scratch_format("`action`:`create`,`name`:`%s`", name)))
        return nullptr;
    check_stored_state(agent, "branch", name);
    return name;
}

static void branch_and_merge(Agent *agent)
{
    long transfer_id;
    const char *name = fork_main(agent);
    if (!name)
        return;
    const char *branch = scratch_format("`branch`:`%s`", name);
    if (call_tool(
            agent, "execute",
            scratch_format("%s,%s", branch, format_transfer_arguments(&transfer_id, agent)))) {
        const cJSON *result = call_tool(agent, "merge", branch);
        if (result)
            acknowledge_write(agent, result, transfer_id);
    }
    call_tool(agent, "branch",
              scratch_format("`action`:`discard`,`name`:`%s`,`confirmDestructive`:true", name));
}

static void restore_last_snapshot(Agent *agent)
{
    const cJSON *result =
        call_tool(agent, "restore_snapshot",
                  scratch_format("`snapshotId`:`%s`,`confirmDestructive`:true",
                                 json_get_string_at(agent->last_write, "snapshotId")));
    if (!result)
        return;
    BankState saved = check_snapshot(agent, result);
    for (int writer = 0; writer < WRITER_COUNT; writer++) {
        bank_set_flag(saved.last_transfer[writer], TRANSFER_SAVED);
        bank_set_flag(agent->snapshot.last_transfer[writer], TRANSFER_RESTORED);
    }
    bank->restore_count++;
}

/* The random duration makes the next action race with the servers' idle release. */
static void sleep_near_idle_timeout(void)
{
    platform_sleep((SESSION_IDLE_MS - 5 + bank_get_random(30)) / 1000.0);
}

static void run_agent(Agent *agent)
{
    for (agent->call_count = 0, agent->last_write = nullptr; agent->call_count < CALLS_PER_BURST;) {
        int choice = bank_get_random(100);
        if (choice < 45 || !agent->last_write)
            execute_transfer(agent);
        else if (choice < 70)
            preview_transfer(agent);
        else if (choice < 85)
            undo_last_write(agent);
        else if (choice < 96)
            branch_and_merge(agent);
        else
            restore_last_snapshot(agent);
        if (bank_get_random(200) == 0)
            sleep_near_idle_timeout();
    }
}

typedef struct {
    void (*work)(Agent *);
    Agent *agent;
    bool with_maintenance;
    int seed;
} WorkloadTask;

static void run_task(void *context)
{
    const WorkloadTask *task = context;
    bank_set_seed((uint64_t)task->seed);
    Agent agent_copy = task->agent ? *task->agent : (Agent){};
    if (task->agent)
        task->work(&agent_copy);
    else
        application_run(task->with_maintenance);
}

/* Runs `work` for `agent` concurrently with the test, or the application if `agent` is null. */
static intptr_t spawn_task(void (*work)(Agent *), Agent *agent, bool with_maintenance)
{
    WorkloadTask *task = arena_allocate(scratch_get_arena(), sizeof *task);
    *task = (WorkloadTask){work, agent, with_maintenance, bank_get_random(1 << 30)};
    return host_spawn_task(run_task, task);
}

static void run_burst(void (*work)(Agent *), bool with_maintenance)
{
    intptr_t children[AGENT_COUNT];
    bool ok = true;
    bank->should_stop = false;
    intptr_t application = spawn_task(nullptr, nullptr, with_maintenance);
    for (int i = 0; i < AGENT_COUNT; i++)
        children[i] = spawn_task(work, &agents[i], false);
    for (int i = 0; i < AGENT_COUNT; i++)
        ok = host_join_task(children[i]) && ok;
    bank->should_stop = true;
    assert_true(host_join_task(application) && ok);
    bank_check_invariants();
}

/* The first agent previews in a clone, and the second in an overlay. */
static void start_server(int index)
{
    scratch_setenv("LOCALDB_SANDBOX_MAX_MB", index ? "0" : "4");
    agents[index] = (Agent){.writer = FIRST_AGENT_WRITER + index, .server = server_start("a.db")};
}

static void stop_servers(void)
{
    for (int i = 0; i < AGENT_COUNT; i++)
        assert_int_equal(server_stop(agents[i].server), 0);
}

static void start_with_new_store(void)
{
    platform_remove(".data");
    for (int i = 0; i < AGENT_COUNT; i++)
        start_server(i);
}

/* Without concurrent writers, the write must succeed. */
static void execute_uncontended(Agent *agent)
{
    agent->last_write = nullptr;
    execute_transfer(agent);
    assert_non_null(agent->last_write);
}

/* The copy is one transfer ahead. The old file's WAL is removed, as SQLite's documentation
 * requires. */
static void replace_file(bool preserves_inode, bool is_after_idle)
{
    size_t length;
    Error err;
    execute_uncontended(&agents[0]);
    fixture_exec("a.db", "PRAGMA wal_checkpoint(TRUNCATE)");
    const char *bytes = scratch_read(&length, "a.db");
    scratch_write("copy.db", bytes, length);
    application_commit_once("copy.db");
    if (is_after_idle)
        sleep_near_idle_timeout();
    /* Windows cannot replace an open file, or remove its WAL. */
    wait_until(!platform_is_in_use("a.db"));
    bytes = scratch_read(&length, "copy.db");
    if (preserves_inode)
        scratch_write("a.db", bytes, length);
    else
        assert_true(platform_rename("copy.db", "a.db", &err));
    platform_remove("a.db-wal");
    platform_remove("a.db-shm");
    execute_uncontended(&agents[0]);
}

/* The application writes immediately after a server has captured the file, written to it or exited,
 * which can be within one timestamp tick. */
static void write_in_same_tick(void)
{
    for (int i = 0; i < 2 * AGENT_COUNT; i++) {
        application_commit_once("a.db");
        fork_main(&agents[0]);
        application_commit_once("a.db");
        execute_uncontended(&agents[0]);
        application_commit_once("a.db");
        execute_uncontended(&agents[i % AGENT_COUNT]);
    }
    assert_int_equal(server_stop(agents[0].server), 0);
    application_commit_once("a.db");
    start_server(0);
    execute_uncontended(&agents[0]);
}

/* A file leaves WAL mode only once every other connection has closed. */
static void rebuild_file(const char *journal_mode)
{
    wait_until(application_leave_wal());
    fixture_exec("a.db", scratch_format("PRAGMA page_size=%d; VACUUM; PRAGMA journal_mode=%s",
                                        512 << bank_get_random(8), journal_mode));
}

static void change_file_externally(int burst, const char *journal_mode)
{
    int change_kind = burst % CHANGE_KIND_COUNT;
    if (change_kind == CHANGE_RENAME || change_kind == CHANGE_COPY) {
        replace_file(change_kind == CHANGE_COPY, false);
        replace_file(change_kind == CHANGE_COPY, true);
    } else if (change_kind == CHANGE_IN_SAME_TICK) {
        write_in_same_tick();
    } else if (change_kind == CHANGE_REBUILD) {
        rebuild_file(journal_mode);
    }
}

static const char *open_bank(void **state, int padding_mb)
{
    const char *journal_mode = case_is_wal(state) ? "WAL" : "DELETE";
    bank_set_seed(case_is_wal(state) ? 1 : 2);
    bank_open(scratch_format("PRAGMA journal_mode=%s", journal_mode), padding_mb);
    return journal_mode;
}

static void check_statistics(void)
{
    print_message("%ld operations (%ld restores, %ld busy, %ld conflicts), %ld states checked\n",
                  bank->call_count + 0, bank->restore_count + 0, bank->busy_count + 0,
                  bank->conflict_count + 0, bank->checked_state_count + 0);
    print_message("application: %ld commits, the slowest in %.0f ms; %ld checkpoints, %ld vacuums, "
                  "%ld journal modes set\n",
                  bank->commit_count, bank->max_commit_seconds * 1000, bank->checkpoint_count,
                  bank->vacuum_count, bank->mode_switch_count);
    assert_true((bank->busy_count + bank->conflict_count) * 10 <= bank->call_count);
}

static void test_concurrent_writers_preserve_bank_invariants(void **state)
{
    const char *journal_mode = open_bank(state, 0);
    start_with_new_store();
    for (int burst = 0; bank->call_count < select_iteration_count(50000, 450); burst++) {
        scratch_set_case_label("burst %d", burst);
        /* The burst before the file is rebuilt may leave it in any mode. */
        run_burst(run_agent, burst % CHANGE_KIND_COUNT == CHANGE_REBUILD);
        change_file_externally(burst, journal_mode);
        bank_check_invariants();
        if ((burst + 1) % BURSTS_PER_STORE == 0) {
            stop_servers();
            start_with_new_store();
        }
    }
    check_statistics();
}

/* A fork exposes the base as it was copied, whereas a write would first capture later changes. */
static void fork_and_write(Agent *agent)
{
    fork_main(agent);
    execute_transfer(agent);
}

static void test_sliced_base_during_writes_is_consistent(void **state)
{
    open_bank(state, 40);
    for (int round = 0; round < select_iteration_count(20, 1); round++) {
        start_with_new_store();
        run_burst(fork_and_write, false);
        stop_servers();
    }
    check_statistics();
}

/* True once another write to "a.db" would change its timestamp. */
static bool is_timestamp_reliable(void)
{
    FileMetadata metadata;
    platform_stat(&metadata, "a.db");
    return database_get_seconds_until_stable(&metadata) < 0;
}

static StateId capture_and_release(Store *store, Database *database, const char *replacement)
{
    struct sqlite3 *writer;
    StateId state = 0;
    Error err;
    assert_true(database_get_writer(&writer, database, &err) && store_lock(store, &err) &&
                capture_database(&state, store, database, CAPTURE_NORMAL, &err));
    if (replacement) {
        assert_true(platform_rename(replacement, "a.db", &err));
        wait_until(is_timestamp_reliable());
    }
    capture_save_change_token(store, database);
    database_close(database);
    store_release(store);
    return state;
}

/* The window is too short to hit with concurrent processes, so this test calls the store directly.
 */
static void test_capture_after_replacement_during_idle_release_detects_it(void **state)
{
    Store *store = case_new_store();
    Database database = {.path = scratch_get_path("a.db")};
    const char *mode = case_is_wal(state) ? "PRAGMA journal_mode=WAL;" : "";
    fixture_exec("a.db", scratch_format("%s CREATE TABLE first(x)", mode));
    fixture_exec("b.db", scratch_format("%s CREATE TABLE second(x)", mode));
    if (platform_file_times_can_lag)
        skip(); /* Windows cannot replace an open database. */
    StateId first = capture_and_release(store, &database, "b.db");
    assert_int_not_equal(capture_and_release(store, &database, nullptr), first);
}

static bool close_database(void *database)
{
    database_close(database);
    return true;
}

static Database *open_database(void)
{
    Database *database = arena_allocate(scratch_get_arena(), sizeof *database);
    database->path = scratch_get_path("a.db");
    scratch_defer(close_database, database);
    return database;
}

/* Returns true if *token is accepted after its metadata is set to the file's current metadata, as
 * if the timestamps had not been updated. Then replaces *token with a new one. */
static bool check_token_with_stale_timestamp(Database *database, ChangeToken *token)
{
    PageList changed = {};
    LivePageSource live;
    wait_until(is_timestamp_reliable());
    assert_true(live_open(&live, database, &(Error){}));
    platform_stat(&token->metadata, "a.db");
    bool is_valid = live_list_changes_since(&changed, &live, token);
    *token = live_get_change_token(&live);
    live_close(&live);
    free(changed.items);
    return is_valid;
}

static void test_change_token_without_commit_is_valid(void **)
{
    Database *database = open_database();
    ChangeToken token = {};
    fixture_exec("a.db", "CREATE TABLE t AS SELECT 1 AS x");
    assert_false(check_token_with_stale_timestamp(database, &token));
    assert_true(check_token_with_stale_timestamp(database, &token));
}

static void test_change_token_after_commit_with_stale_timestamp_is_invalid(void **)
{
    Database *database = open_database();
    ChangeToken token = {};
    fixture_exec("a.db", "CREATE TABLE t AS SELECT 1 AS x");
    check_token_with_stale_timestamp(database, &token);
    fixture_exec("a.db", "UPDATE t SET x = 2");
    assert_false(check_token_with_stale_timestamp(database, &token));
}

static void test_change_token_in_wal_mode_requires_current_timestamps(void **)
{
    Database *database = open_database();
    ChangeToken token = {};
    fixture_exec("a.db", "CREATE TABLE t AS SELECT 1 AS x; PRAGMA journal_mode=WAL");
    check_token_with_stale_timestamp(database, &token);
    assert_int_equal(check_token_with_stale_timestamp(database, &token),
                     !platform_file_times_can_lag);
}

/* The file is sparse, except for three pages around the lock-byte page that are filled with ones.
 */
static void test_lock_byte_page_reads_as_zeros(void **)
{
    constexpr long PAGE_BYTES = 4096;
    constexpr uint32_t LOCK_PAGE = (1 << 30) / PAGE_BYTES + 1;
    static uint8_t pages[3][PAGE_BYTES];
    LivePageSource live;
    Error err;
    fixture_exec("a.db", "PRAGMA page_size=4096; CREATE TABLE t(x)");
    FILE *file = scratch_fopen("a.db", "r+b");
    assert_true(fseek(file, (LOCK_PAGE - 2) * PAGE_BYTES, SEEK_SET) == 0 &&
                fwrite(memset(pages, 1, sizeof pages), sizeof pages, 1, file) == 1 &&
                fclose(file) == 0);
    assert_true(live_open(&live, open_database(), &err));
    live.pages.page_count = LOCK_PAGE + 1;
    for (uint32_t first = 0; first < 3; first++) {
        for (uint32_t end = first + 1; end <= 3; end++) {
            memset(pages, 2, sizeof pages);
            assert_true(
                pages_read(&live.pages, LOCK_PAGE - 1 + first, end - first, pages[first], &err));
            for (uint32_t i = first; i < end; i++)
                assert_true(pages[i][0] == (i != 1) && pages[i][PAGE_BYTES - 1] == (i != 1));
        }
    }
    live_close(&live);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_BOTH_JOURNAL_MODES(test_concurrent_writers_preserve_bank_invariants),
        IN_BOTH_JOURNAL_MODES(test_sliced_base_during_writes_is_consistent),
        IN_BOTH_JOURNAL_MODES(test_capture_after_replacement_during_idle_release_detects_it),
        SCRATCH_TEST(test_change_token_without_commit_is_valid),
        SCRATCH_TEST(test_change_token_after_commit_with_stale_timestamp_is_invalid),
        SCRATCH_TEST(test_change_token_in_wal_mode_requires_current_timestamps),
        SCRATCH_TEST(test_lock_byte_page_reads_as_zeros),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
