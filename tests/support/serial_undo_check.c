/* The properties of `undo`: it is exact if nothing was written since, and otherwise it preserves
 * the later writes or is a CONFLICT that changes nothing. */
#include "support/serial_runner.h"

#include <string.h>

static const char *format_undo_arguments(const char *operation_id)
{
    return scratch_format("`operationId`:`%s`", operation_id);
}

/* DDL can move an AUTOINCREMENT counter to another table name, so `has_ddl` disables the comparison
 * by name. */
static bool check_sequences(Runner *runner, const Dump *minimum, const Dump *actual, bool has_ddl)
{
    return has_ddl || runner_check(runner, "undo lowers an AUTOINCREMENT counter",
                                   dump_find_lower_sequence(minimum, actual));
}

/* Undoes `*operation`, and replaces it with the undo. `*current` is the dump of the file. */
static bool check_exact_undo(Runner *runner, RecordedOperation *operation, Dump *current)
{
    if (!operation->operation_id)
        return runner_check(runner, "a call with no operation changes the file",
                            dump_describe_differences(operation->before.exact, current->exact));

    const cJSON *reply =
        runner_call_tool(runner, "undo", format_undo_arguments(operation->operation_id));
    if (!runner_check_success(runner, "undo with nothing written since fails", reply))
        return false;

    const Dump expected = operation->before;
    DatabaseState actual = runner_read_state(runner);
    /* The rows and definitions are those of a valid state, so only an index can be corrupt. */
    bool is_exact = runner_check(runner, "undo with nothing written since is not exact",
                                 dump_describe_differences(expected.exact, actual.dump.exact)) &&
                    check_sequences(runner, &expected, &actual.dump, false) &&
                    check_sequences(runner, current, &actual.dump, operation->has_ddl) &&
                    runner_check(runner, "the result fails an integrity check",
                                 oracle_check_integrity(actual.db));

    runner_close_state(&actual);
    operation->operation_id = json_get_string(reply, "operationId");
    operation->before = *current;
    *current = actual.dump;
    return is_exact;
}

bool check_exact_undo_and_redo(Runner *runner, RecordedOperation *operations, size_t count)
{
    Dump current = runner_dump_file(runner);

    for (size_t i = count; i > 0; i--)
        if (!check_exact_undo(runner, &operations[i - 1], &current))
            return false;
    for (size_t i = 0; i < count; i++)
        if (!check_exact_undo(runner, &operations[i], &current))
            return false;
    return true;
}

void check_undo_stack_case(Runner *runner)
{
    RecordedOperation operations[SERIAL_MAX_CHANGES];
    size_t count = 0;
    SerialChange script;

    for (size_t index = 0; serial_read_step(&script, &index, runner->test_case);) {
        if (script.kind == STEP_SETUP)
            continue;

        DatabaseState before = runner_read_state(runner);
        StepResult result;
        bool can_continue = runner_run_script(&result, runner, &before.db, &script);

        runner_close_state(&before);
        if (!can_continue)
            return;
        operations[count++] = (RecordedOperation){result.operation_id, before.dump, script.has_ddl};
    }
    check_exact_undo_and_redo(runner, operations, count);
}

typedef struct {
    Runner *runner;
    SerialChange target;
    const char *operation_id;
    const char *later_sql; /* Every script after `target`. */
    bool later_has_ddl;
    DatabaseState before, after, current, actual;
} UndoCheck;

/* Runs the later scripts on a copy of `start`. The result has no `db` if they fail. */
static DatabaseState run_later_scripts(WriteCounts *counts, const UndoCheck *check, sqlite3 *start)
{
    DatabaseState state = {.db = oracle_copy_database(start)};

    oracle_count_writes(state.db, counts);
    const char *error = oracle_run_script(state.db, check->later_sql);
    oracle_count_writes(state.db, nullptr);
    if (error)
        runner_close_state(&state);
    else
        state.dump = dump_database(state.db);
    return state;
}

/* Counts the lines that the later scripts change. DDL renames or reshapes the lines of all of a
 * table's rows, so if a definition changes only definitions are counted. */
static size_t count_changed_lines(const Dump *from, const Dump *to)
{
    size_t definition_count =
        dump_count_differences(dump_select_matching_lines(from->logical, "\tdefinition "),
                               dump_select_matching_lines(to->logical, "\tdefinition "));

    return definition_count ? definition_count : dump_count_differences(from->logical, to->logical);
}

/* Returns true if the later scripts make the same writes with and without the target operation. The
 * writes differ if, for example, the target deleted a row that they update, or changed an automatic
 * id. An undo then cannot derive the result of the later scripts from the file. */
static bool has_same_writes(const UndoCheck *check, const WriteCounts *counts_without,
                            const Dump *without)
{
    WriteCounts counts = {};
    DatabaseState with = run_later_scripts(&counts, check, check->after.db);
    /* Rows are matched by key. The undo of a DROP COLUMN therefore restores no value to a row whose
     * key changed, and restores the old value to a row that was deleted and reinserted. */
    bool changes_row_identity =
        counts.changed_key_cells || (counts.deleted_rows && counts.inserted_rows);

    /* DROP TABLE removes rows without a write that could be counted. */
    bool drops_same_rows = !strstr(check->later_sql, "DROP TABLE") ||
                           check->before.dump.logical.count - without->logical.count ==
                               check->after.dump.logical.count - check->current.dump.logical.count;

    /* A rebuild that multiplies a column is undetectable in cells that the target set to NULL. */
    bool converts_same_cells =
        !strstr(check->later_sql, "* 100") ||
        dump_count_differences(check->before.dump.values, without->values) ==
            dump_count_differences(check->after.dump.values, check->current.dump.values);

    runner_close_state(&with);
    return memcmp(&counts, counts_without, sizeof counts) == 0 && converts_same_cells &&
           drops_same_rows && !(check->target.has_ddl && changes_row_identity) &&
           count_changed_lines(&check->before.dump, without) ==
               count_changed_lines(&check->after.dump, &check->current.dump);
}

/* Runs the later scripts without the target, into `*expected`. Returns true if they are
 * independent of it: they make the same writes, and both orders give the same result. */
static bool run_without_target(Dump *expected, const UndoCheck *check)
{
    WriteCounts counts = {};
    DatabaseState without = run_later_scripts(&counts, check, check->before.db);
    bool is_independent =
        without.db && (check->runner->test_case->scenario == SCENARIO_UNDO_DISJOINT ||
                       (has_same_writes(check, &counts, &without.dump) &&
                        !oracle_run_script(without.db, check->target.sql) &&
                        dump_count_differences(dump_database(without.db).logical,
                                               check->current.dump.logical) == 0));

    *expected = without.dump;
    runner_close_state(&without);
    return is_independent;
}

/* Describes the cells that were written since the target and that the undo changed. */
static const char *find_overwritten_cells(const UndoCheck *check)
{
    /* Sorted. The values that a row can have in a column that no statement assigned. */
    static const char *defaults[] = {"'42'", "'default'", "42", "42.0", "NULL"};
    const Dump *after = &check->after.dump, *current = &check->current.dump;

    if (!check->target.has_ddl && !check->later_has_ddl)
        return dump_find_overwritten_cells(after, current, &check->actual.dump);
    /* A later rebuild converts values that the target wrote, which makes them indistinguishable
     * from later writes. */
    if (strstr(check->later_sql, "foreign_keys"))
        return nullptr;

    /* After DDL a cell has no stable name, so look for each new value in any cell. */
    DumpLines new_values = dump_subtract_lines(current->values, after->values);
    return dump_describe_missing_lines(
        dump_subtract_lines(new_values, (DumpLines){defaults, COUNT_OF(defaults)}),
        check->actual.dump.values);
}

/* Returns true if the result differs from `expected` only in rows where a rebuild's column affinity
 * converted a later value. An undo must not change the type of such a cell. */
static bool differs_only_in_converted_rows(const UndoCheck *check, const Dump *expected)
{
    DumpLines actual = check->actual.dump.logical;
    DumpLines later_rows = dump_select_matching_lines(
        dump_subtract_lines(check->current.dump.logical, check->after.dump.logical), "\trow ");

    return strstr(check->target.sql, "foreign_keys") && actual.count == expected->logical.count &&
           dump_subtract_lines(dump_subtract_lines(actual, expected->logical), later_rows).count ==
               0;
}

static void check_undo_result(UndoCheck *check)
{
    Runner *runner = check->runner;
    Dump expected;

    check->actual = runner_read_state(runner);
    if (!runner_check(runner, "undo changes a cell that was written since",
                      find_overwritten_cells(check)))
        return;
    if (run_without_target(&expected, check) && !differs_only_in_converted_rows(check, &expected) &&
        !runner_check(runner, "undo differs from running only the later writes",
                      dump_describe_differences(expected.logical, check->actual.dump.logical)))
        return;
    if (check_sequences(runner, &check->current.dump, &check->actual.dump, check->target.has_ddl))
        runner_check_validity(runner, check->actual.db,
                              (sqlite3 *[]){check->before.db, check->current.db});
}

static void check_choice(UndoCheck *check, const char *arguments, const cJSON *conflict)
{
    Runner *runner = check->runner;
    const cJSON *choice = runner_apply_choice(runner, "undo", arguments, conflict,
                                              (sqlite3 *[]){check->before.db, check->current.db});

    if (!runner_is_preserving_choice(choice))
        return;
    check->actual = runner_read_state(runner);
    runner_check(runner, "keep or renumber changes a cell that was written since",
                 find_overwritten_cells(check));
}

static void check_undo(UndoCheck *check)
{
    Runner *runner = check->runner;
    const char *arguments = format_undo_arguments(check->operation_id);

    check->current = runner_read_state(runner);

    const cJSON *reply = runner_call_tool(runner, "undo", arguments);
    if (!json_get_at(reply, "error"))
        check_undo_result(check);
    else if (runner->test_case->scenario == SCENARIO_UNDO_DISJOINT)
        runner_check_success(runner, "undo after disjoint edits fails", reply);
    else if (runner_check_conflict(runner, reply, &check->current.dump) &&
             runner->test_case->follow_up != FOLLOW_UP_NONE)
        check_choice(check, arguments, reply);
}

/* Of several steps of the kind STEP_UNDO_TARGET, the last is undone. */
static bool run_step(UndoCheck *check, sqlite3 **model, const SerialChange *script)
{
    Runner *runner = check->runner;
    StepResult result;

    if (script->kind == STEP_UNDO_TARGET) {
        runner_close_state(&check->before);
        runner_close_state(&check->after);
        check->before = runner_read_state(runner);
    }
    if (!runner_run_script(&result, runner, model, script))
        return false;
    if (script->kind == STEP_UNDO_TARGET) {
        check->target = *script;
        check->operation_id = result.operation_id;
        check->after = runner_read_state(runner);
    } else if (result.is_applied) {
        check->later_sql = serial_join(check->later_sql, "\n", script->sql);
        check->later_has_ddl |= script->has_ddl;
    }
    return true;
}

void check_undo_after_writes_case(Runner *runner)
{
    UndoCheck check = {.runner = runner, .later_sql = ""};
    sqlite3 *model = oracle_copy_database(runner->application);
    bool can_continue = true;
    SerialChange script;

    for (size_t index = 0; can_continue && serial_read_step(&script, &index, runner->test_case);)
        can_continue = script.kind == STEP_SETUP || run_step(&check, &model, &script);
    if (can_continue && check.operation_id)
        check_undo(&check);
    sqlite3_close(model);
    runner_close_state(&check.before);
    runner_close_state(&check.after);
    runner_close_state(&check.current);
    runner_close_state(&check.actual);
}
