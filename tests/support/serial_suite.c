#include "support/serial_suite.h"

#include "base/platform.h"
#include "support/direct.h"
#include "support/serial_generator.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
    SOAK_SEED_COUNT = 100'000,
    SLICE_SEED_COUNT = 200,
    /* Bounds the scratch arena, and the number of stores in the data directory. */
    CASES_PER_SERVER = 50,
    MAX_FAILURE_KINDS = 32,
    MAX_REPORTS_PER_KIND = 3,
    MAX_SEEDS_PER_KIND = 10,
};

typedef struct {
    const char *kind;
    int count;
    uint64_t seeds[MAX_SEEDS_PER_KIND];
} FailureGroup;

typedef struct {
    void (*check)(Runner *);
    Server *server;
    int case_count, conflict_count, blocked_count, failure_count;
    FailureGroup failures[MAX_FAILURE_KINDS];
} Suite;

static uint64_t get_environment_number(const char *name, uint64_t default_value)
{
    const char *value = getenv(name);
    char *end;

    if (!value)
        return default_value;

    uint64_t number = strtoull(value, &end, 10);
    if (end == value || *end)
        fail_msg("%s must be a decimal integer, and is '%s'", name, value);
    return number;
}

static void restart_server(Suite *suite)
{
    Error err;

    assert_int_equal(scratch_teardown(nullptr), 0);
    assert_int_equal(scratch_setup(nullptr), 0);
    assert_true(platform_make_directory(scratch_get_path(SERIAL_DIRECTORY), &err));
    suite->server = server_start("--files " SERIAL_DIRECTORY " " SERIAL_DIRECTORY);
}

/* Removes each change of `test_case` without which it still fails in the same way. */
static CaseResult shrink_case(Suite *suite, SerialCase *test_case, CaseResult result)
{
    for (size_t previous_count = 0; previous_count != test_case->change_count;) {
        previous_count = test_case->change_count;
        for (size_t i = test_case->change_count; i-- > 0;) {
            SerialCase smaller = *test_case;

            smaller.change_count--;
            memmove(&smaller.changes[i], &smaller.changes[i + 1],
                    (smaller.change_count - i) * sizeof *smaller.changes);

            CaseResult smaller_result = runner_run_case(suite->server, &smaller, suite->check);
            if (smaller_result.failure_kind &&
                strcmp(smaller_result.failure_kind, result.failure_kind) == 0) {
                *test_case = smaller;
                result = smaller_result;
            }
        }
    }
    return result;
}

static void report_failure(Suite *suite, SerialCase *test_case, CaseResult result)
{
    FailureGroup *group = suite->failures;

    while (group->kind && strcmp(group->kind, result.failure_kind) != 0)
        group++;
    assert_true(group < &suite->failures[MAX_FAILURE_KINDS - 1]);
    group->kind = result.failure_kind;
    if (group->count < MAX_SEEDS_PER_KIND)
        group->seeds[group->count] = test_case->seed;
    suite->failure_count++;
    if (++group->count > MAX_REPORTS_PER_KIND)
        return;
    result = shrink_case(suite, test_case, result);
    /* Not print_message(), which truncates its output. */
    printf("\n-- SERIAL_SEED=%" PRIu64 ": %s\n%s\n/*\n%.2000s\n*/\n", test_case->seed,
           result.failure_kind, result.transcript, result.failure_detail);
}

static void run_seed(Suite *suite, uint64_t seed)
{
    if (suite->case_count++ % CASES_PER_SERVER == 0)
        restart_server(suite);
    scratch_set_case_label("SERIAL_SEED=%" PRIu64, seed);

    SerialCase *test_case = serial_generate_case(seed);
    CaseResult result = runner_run_case(suite->server, test_case, suite->check);

    suite->conflict_count += result.has_conflict;
    suite->blocked_count += result.is_blocked;
    if (result.failure_kind)
        report_failure(suite, test_case, result);
    else if (getenv("SERIAL_SEED"))
        printf("%s\n", result.transcript);
    scratch_set_case_label("%s", "");
}

static void print_totals(const Suite *suite, Scenario scenario)
{
    printf("%s: %d cases, %d conflicted, %d blocked, %d failed\n",
           serial_get_scenario_name(scenario), suite->case_count, suite->conflict_count,
           suite->blocked_count, suite->failure_count);
    for (const FailureGroup *group = suite->failures; group->kind; group++) {
        printf("  %d: %s; seeds", group->count, group->kind);
        for (int i = 0; i < MIN_OF(group->count, MAX_SEEDS_PER_KIND); i++)
            printf(" %" PRIu64, group->seeds[i]);
        printf("\n");
    }
    fflush(stdout);
}

void serial_run_scenario(Scenario scenario, void (*check)(Runner *))
{
    uint64_t first_seed =
        get_environment_number("SERIAL_SEED", get_environment_number("SERIAL_FIRST_SEED", 0));
    uint64_t seed_count =
        getenv("SERIAL_SEED")
            ? 1
            : get_environment_number("SERIAL_SEED_COUNT",
                                     select_iteration_count(SOAK_SEED_COUNT, SLICE_SEED_COUNT));
    bool continues_after_failure = getenv("SERIAL_KEEP_GOING");
    Suite suite = {.check = check};

    for (uint64_t i = 0; i < seed_count && (continues_after_failure || suite.failure_count == 0);
         i++)
        if (serial_get_scenario(first_seed + i) == scenario)
            run_seed(&suite, first_seed + i);
    if (suite.case_count > 0)
        print_totals(&suite, scenario);
    assert_int_equal(suite.failure_count, 0);
    /* Otherwise a server that blocks every script would pass. */
    assert_true(suite.blocked_count <= 1 + suite.case_count / 10);
}
