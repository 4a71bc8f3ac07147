/* Tests how the CLI waits for a store's lock. */
#include "support/shell.h"
#include "support/store_case.h"
#include "support/write_case.h"

#include "base/platform.h"

#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

static bool kill_child(void *child)
{
    pid_t id = *(pid_t *)child;
    return kill(id, SIGKILL) == 0 && waitpid(id, nullptr, 0) == id;
}

/* Starts a process that locks the store and then stops, until the test ends. */
static void start_stopped_holder(void)
{
    static pid_t child;
    Store *store = case_new_store();
    int status;
    child = fork();
    if (child == 0)
        _exit(store_lock(store, &(Error){}) ? raise(SIGSTOP) : 1);
    assert_int_equal(waitpid(child, &status, WUNTRACED), child);
    assert_true(WIFSTOPPED(status));
    scratch_defer(kill_child, &child);
}

static void test_cli_behind_stopped_holder_reports_wait_and_fails_as_busy(void **)
{
    fixture_exec("a.db", CASE_ITEMS);
    start_stopped_holder();
    CommandResult result =
        shell_run("localdb execute a.db \"INSERT INTO item VALUES (9, 'pin')\" --json");
    assert_error(json_parse_or_fail(result.out), "DATABASE_BUSY");
    assert_contains(result.err, "waiting for another localdb process");
}

static int64_t get_heartbeat_time(const char *lock_path)
{
    FileMetadata metadata;
    platform_stat(&metadata, lock_path);
    return metadata.modified_ns;
}

static void test_cli_behind_running_holder_waits_until_release(void **)
{
    constexpr int HEARTBEAT_COUNT = 12; /* More than the CLI may miss. */
    fixture_exec("a.db", CASE_ITEMS);
    Store *store = case_new_store();
    assert_true(store_lock(store, &(Error){}));
    const char *lock_path = case_list_store_files("lock")[0];
    Server *command = server_spawn("execute a.db INSERT/**/INTO/**/item(id)VALUES(9) --json");
    for (int i = 0; i < HEARTBEAT_COUNT; i++) {
        int64_t previous_time = get_heartbeat_time(lock_path);
        wait_until(get_heartbeat_time(lock_path) != previous_time);
    }
    store_release(store);
    assert_impact(server_receive(command), "item +1 -0 ~0");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(test_cli_behind_stopped_holder_reports_wait_and_fails_as_busy),
        SCRATCH_TEST(test_cli_behind_running_holder_waits_until_release),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
