/* The properties of `merge`: its result is that of running the branch's scripts on the parent, or
 * it is a CONFLICT that changes nothing. */
#include "support/serial_runner.h"

#include <string.h>

#define MERGE_ARGUMENTS "`branch`:`b`"

typedef struct {
    Runner *runner;
    sqlite3 *parent_model, *branch_model;
    Dump base; /* The branch at its fork, or at its last merge. */
    /* The branch's scripts since then. */
    const char *scripts[SERIAL_MAX_CHANGES];
    size_t script_count;
    bool branch_has_ddl, branch_has_vacuum;
    /* A column that is dropped and added again is a new column, although the dumps are equal. */
    bool parent_has_dropped_column;

    /* These describe the merge in progress. */
    DatabaseState parent, expected, actual;
    Dump branch;
    const char *serial_error;
} MergeCheck;

static void run_scripts_on_parent(MergeCheck *check)
{
    check->expected.db = oracle_copy_database(check->parent.db);
    check->serial_error = nullptr;
    for (size_t i = 0; !check->serial_error && i < check->script_count; i++)
        check->serial_error = oracle_run_script(check->expected.db, check->scripts[i]);
    if (!check->serial_error)
        check->expected.dump = dump_database(check->expected.db);
}

static bool is_table_equal(const Dump *a, const Dump *b, const char *line)
{
    return dump_count_differences(dump_select_table_lines(a->exact, line),
                                  dump_select_table_lines(b->exact, line)) == 0;
}

/* Describes a table that only the branch changed, and whose rowids are not the branch's. */
static const char *find_inexact_table(const MergeCheck *check)
{
    const Dump *expected = &check->expected.dump;
    DumpLines missing = dump_subtract_lines(expected->exact, check->actual.dump.exact);

    for (size_t i = 0; i < missing.count; i++) {
        const char *line = missing.items[i];
        /* A shadow table has no logical lines, and its bytes depend on when the index flushes. */
        bool is_row =
            strstr(line, "\trow ") && dump_select_table_lines(expected->logical, line).count;

        if (is_row && is_table_equal(&check->base, &check->parent.dump, line) &&
            is_table_equal(expected, &check->branch, line))
            return dump_describe_differences(
                dump_select_table_lines(expected->exact, line),
                dump_select_table_lines(check->actual.dump.exact, line));
    }
    return nullptr;
}

/* Checks the file after a merge that succeeded. */
static bool check_serial_result(MergeCheck *check, bool is_replay)
{
    Runner *runner = check->runner;
    /* VACUUM cannot run in the replay's transaction, and SQLite does not promise to renumber. */
    bool skips_vacuum = is_replay && check->branch_has_vacuum;
    /* Like `execute`, a replay may run a script that invalidates a view or a trigger. */
    sqlite3 *incoming = is_replay ? check->expected.db : check->branch_model;

    check->actual = runner_read_state(runner);
    /* The oracle rejects double-quoted strings. A replay accepts them, as SQLite does by default.
     */
    if (is_replay && check->serial_error && strstr(check->serial_error, "a string literal"))
        return true;
    if (check->serial_error)
        return runner_check(runner,
                            is_replay ? "replay succeeds where serial execution fails"
                                      : "merge succeeds where serial execution fails",
                            check->serial_error);
    return runner_check(runner,
                        is_replay ? "replay differs from serial execution"
                                  : "merge differs from serial execution",
                        dump_describe_differences(check->expected.dump.logical,
                                                  check->actual.dump.logical)) &&
           (skips_vacuum ||
            runner_check(runner, "merge changes rowids", find_inexact_table(check))) &&
           (check->branch_has_ddl ||
            runner_check(runner, "merge lowers an AUTOINCREMENT counter",
                         dump_find_lower_sequence(&check->parent.dump, &check->actual.dump))) &&
           runner_check_validity(runner, check->actual.db,
                                 (sqlite3 *[]){check->parent.db, incoming});
}

static bool is_parent_unchanged(const MergeCheck *check)
{
    return dump_count_differences(check->base.exact, check->parent.dump.exact) == 0 &&
           dump_count_differences(check->base.sequences, check->parent.dump.sequences) == 0;
}

static bool check_equals_branch(MergeCheck *check)
{
    Dump branch = runner_dump_branch(check->runner);

    return runner_check(check->runner, "merge into an unchanged parent differs from the branch",
                        dump_describe_differences(branch.exact, check->actual.dump.exact)) &&
           runner_check(check->runner, "merge lowers an AUTOINCREMENT counter",
                        dump_find_lower_sequence(&branch, &check->actual.dump));
}

static bool finish_merge(MergeCheck *check, const cJSON *reply)
{
    RecordedOperation merge = {
        .operation_id = json_get_string(reply, "operationId"),
        .before = check->parent.dump,
        .has_ddl = check->branch_has_ddl,
    };

    check->base = check->branch;
    check->script_count = 0;
    check->branch_has_ddl = check->branch_has_vacuum = false;
    if (!merge.operation_id)
        return runner_check_unchanged(check->runner, &merge.before);
    return !check->runner->test_case->undoes_merge ||
           check_exact_undo_and_redo(check->runner, &merge, 1);
}

static bool check_replay(MergeCheck *check)
{
    const cJSON *reply =
        runner_call_tool(check->runner, "merge", MERGE_ARGUMENTS ",`strategy`:`replay`");

    if (json_get_at(reply, "error"))
        return runner_check_conflict(check->runner, reply, &check->parent.dump);
    return check_serial_result(check, true) && finish_merge(check, reply);
}

static void check_choice(MergeCheck *check, const cJSON *conflict)
{
    Runner *runner = check->runner;
    const cJSON *choice = runner_apply_choice(runner, "merge", MERGE_ARGUMENTS, conflict,
                                              (sqlite3 *[]){check->parent.db, check->branch_model});

    if (strcmp(json_to_string(json_get_at(choice, "strategy")), "\"replay\"") == 0) {
        check_serial_result(check, true);
    } else if (runner_is_preserving_choice(choice) &&
               runner->test_case->scenario == SCENARIO_MERGE_ROWS) {
        Dump actual = runner_dump_file(runner);

        runner_check(runner, "keep or renumber changes a cell of the parent",
                     dump_find_overwritten_cells(&check->base, &check->parent.dump, &actual));
    }
}

static bool check_conflict(MergeCheck *check, const cJSON *reply)
{
    Runner *runner = check->runner;
    const SerialCase *test_case = runner->test_case;

    if (is_parent_unchanged(check) && !check->parent_has_dropped_column)
        return runner_check_success(runner, "merge into an unchanged parent fails", reply);
    if (test_case->scenario == SCENARIO_MERGE_DISJOINT)
        return runner_check_success(runner, "merge of disjoint edits fails", reply);
    if (!runner_check_conflict(runner, reply, &check->parent.dump))
        return false;
    if (test_case->follow_up == FOLLOW_UP_REPLAY)
        return check_replay(check);
    if (test_case->follow_up != FOLLOW_UP_CHOICE)
        return true;

    check_choice(check, reply);
    /* The oracle does not define a later merge. */
    return false;
}

static bool check_default_merge(MergeCheck *check)
{
    const cJSON *reply = runner_call_tool(check->runner, "merge", MERGE_ARGUMENTS);

    if (json_get_at(reply, "error"))
        return check_conflict(check, reply);
    return check_serial_result(check, false) &&
           (!is_parent_unchanged(check) || check_equals_branch(check)) &&
           finish_merge(check, reply);
}

static bool check_merge(MergeCheck *check)
{
    const SerialCase *test_case = check->runner->test_case;

    check->parent = runner_read_state(check->runner);
    check->branch = dump_database(check->branch_model);
    run_scripts_on_parent(check);

    bool can_continue = test_case->follow_up == FOLLOW_UP_ONLY_REPLAY ? check_replay(check)
                                                                      : check_default_merge(check);

    runner_close_state(&check->parent);
    runner_close_state(&check->expected);
    runner_close_state(&check->actual);
    sqlite3_close(check->parent_model);
    check->parent_model = oracle_copy_database(check->runner->application);
    return can_continue;
}

static bool run_step(MergeCheck *check, const SerialChange *script)
{
    StepResult result;

    if (script->kind == STEP_SETUP)
        return true;
    if (script->kind == STEP_MERGE)
        return check_merge(check);
    if (script->kind != STEP_BRANCH) {
        check->parent_has_dropped_column |= strstr(script->sql, "DROP COLUMN") != nullptr;
        return runner_run_script(&result, check->runner, &check->parent_model, script);
    }
    if (!runner_run_script(&result, check->runner, &check->branch_model, script))
        return false;
    if (result.is_applied) {
        check->scripts[check->script_count++] = script->sql;
        check->branch_has_ddl |= script->has_ddl;
        check->branch_has_vacuum |= strcmp(script->sql, "VACUUM;") == 0;
    }
    return true;
}

void check_merge_case(Runner *runner)
{
    if (!runner_check_success(runner, "the fork fails",
                              runner_call_tool(runner, "branch", "`action`:`create`,`name`:`b`")))
        return;

    DatabaseState fork = runner_read_state(runner);
    MergeCheck check = {
        .runner = runner,
        .parent_model = fork.db,
        .branch_model = oracle_copy_database(fork.db),
        .base = fork.dump,
    };
    SerialChange script;

    for (size_t index = 0; serial_read_step(&script, &index, runner->test_case);)
        if (!run_step(&check, &script))
            break;
    sqlite3_close(check.parent_model);
    sqlite3_close(check.branch_model);
}
