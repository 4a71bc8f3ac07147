#include "replay_check.h"

#include "db/connection.h"
#include "db/vfs/overlay.h"
#include "diff/sequence.h"
#include "diff/table_diff.h"

#include <stdlib.h>
#include <string.h>

/* An expression such as random() % 2 may reproduce a cell by chance, so sampling ends only after
 * this many consecutive replays have removed no conflict. */
constexpr int RANDOM_SAMPLE_COUNT = 8;

typedef struct {
    const ReplayCheck *check;
    Diff our_diff; /* From the base to ours. */
    Sequences base_sequences, our_sequences;
    bool is_needed;
} InputChangeCheck;

static bool check_input_table(InputChangeCheck *inputs, const char *table, Error *err)
{
    bool is_unchanged = true;
    if (inputs->is_needed ||
        !table_filter_selects(&(TableFilter){.excluded = inputs->check->filter.excluded}, &table,
                              1))
        return true;
    bool ok = merge_is_table_unchanged(&is_unchanged, &inputs->our_diff, table,
                                       inputs->check->input->our_pages, err);
    inputs->is_needed = !is_unchanged || sequences_get_value(&inputs->base_sequences, table) !=
                                             sequences_get_value(&inputs->our_sequences, table);
    return ok;
}

static bool check_script_tables(InputChangeCheck *inputs, const RecordedScript *script, Error *err)
{
    const Diff *diff = &inputs->our_diff;
    bool ok = true;
    for (size_t i = 0; ok && i < (script->tables ? script->table_count : diff->tables.count); i++)
        ok = check_input_table(
            inputs, script->tables ? script->tables[i] : diff_get_name(diff->tables.items[i]), err);
    return ok;
}

static bool has_parent_changed_inputs(InputChangeCheck *inputs, Error *err)
{
    const ReplayCheck *check = inputs->check;
    Diff *diff = &inputs->our_diff;
    const TableFilter unfinished = {.excluded = check->filter.excluded};
    inputs->is_needed = diff->touched->has_schema_change && unfinished.excluded.count == 0;
    for (size_t i = 0; i < diff->definitions.count; i++)
        inputs->is_needed |= table_filter_selects(
            &unfinished, &diff_get_object(diff->definitions.items[i])->table, 1);
    bool ok = sequences_load(&inputs->base_sequences, &diff->arena, diff->before, err) &&
              sequences_load(&inputs->our_sequences, &diff->arena, diff->after, err);
    for (size_t i = 0; ok && i < check->their_diff->tables.count; i++) {
        const SchemaObject *table = check->their_diff->tables.items[i].before;
        ok = !table || check_input_table(inputs, table->name, err);
    }
    for (size_t i = 0; ok && i < check->replay->steps.count; i++) {
        const RecordedScript *script = &check->replay->steps.items[i].script;
        ok = !script->sql || check_script_tables(inputs, script, err);
    }
    return ok;
}

typedef struct {
    MergeReport *report;
    TableDiff rows;
} RowListing;

static bool report_unmigrated_row(void *context, const Row *base, const Row *ours, Error *)
{
    RowListing *listing = context;
    RowConflict conflict = {
        .table = listing->rows.name,
        .reason = "written since the fork, in a table that the branch changed by an operation "
                  "that cannot be replayed",
        .base = {&listing->rows.before, base},
        .ours = {&listing->rows.after, ours},
    };
    if (ours && !(report_get_row_flags(listing->report, conflict.table, conflict.ours) &
                  ROW_SKIPS_REPLAY_CHECK))
        report_add_row_conflict(listing->report, &conflict);
    return true;
}

/* Returns true if `change` redefines `table` or, if `counts_rows`, updates or deletes its rows. */
static bool is_migrated(const Diff *change, const char *table, bool counts_rows)
{
    for (size_t i = 0; i < change->definitions.count; i++) {
        ObjectPair pair = change->definitions.items[i];
        if (pair.before && pair.after && pair.before->type == OBJECT_TABLE &&
            sqlite3_stricmp(pair.before->name, table) == 0)
            return true;
    }
    return counts_rows &&
           touched_get_flags(change->touched, table) & (TOUCH_UPDATED | TOUCH_DELETED);
}

/* Reports the rows that ours has written in each table that `change` migrates. */
static bool check_migrated_tables(const ReplayCheck *check, Diff *our_diff, const Diff *change,
                                  bool counts_rows, MergeReport *report, Error *err)
{
    for (size_t i = 0; i < our_diff->tables.count; i++) {
        ObjectPair ours = our_diff->tables.items[i];
        RowListing listing = {.report = report};
        if (ours.before && ours.after && is_migrated(change, ours.before->name, counts_rows) &&
            table_filter_selects(&check->filter, &ours.before->name, 1) &&
            !(table_diff_open(&listing.rows, our_diff, ours, err) &&
              table_diff_visit_rows(&listing.rows, report_unmigrated_row, &listing, err)))
            return false;
    }
    return report_check_conflicts(report, err);
}

static bool check_steps_without_script(const ReplayCheck *check, Diff *our_diff,
                                       MergeReport *report, Error *err)
{
    bool ok = true;
    for (size_t i = 0; ok && i < check->replay->steps.count; i++) {
        const ReplayStep *step = &check->replay->steps.items[i];
        StateComparison change = {};
        ok = step->script.sql ||
             (state_comparison_open(&change, check->replay->store, step->from, step->to, err) &&
              check_migrated_tables(check, our_diff, &change.diff, step->has_unrecorded_script,
                                    report, err));
        state_comparison_close(&change);
    }
    return ok;
}

/* An overlay on a state, on which the branch is replayed. Zero-initialize it. */
typedef struct {
    Patch patch;
    sqlite3 *db;
    TouchedKeys touched;
    /* If nonzero, `random_value` is the next result of random(), incremented by `random_step` per
     * call. */
    int64_t random_value, random_step;
} ReplaySandbox;

/* Implements both random() and randomblob(N). */
static void return_fixed_random(sqlite3_context *context, int argument_count,
                                sqlite3_value **arguments)
{
    ReplaySandbox *sandbox = sqlite3_user_data(context);
    int64_t value = sandbox->random_value;
    sandbox->random_value += sandbox->random_step;
    if (argument_count == 0) {
        sqlite3_result_int64(context, value);
        return;
    }
    size_t length = (size_t)MAX_OF(sqlite3_value_int(arguments[0]), 1);
    void *bytes = memory_allocate(length);
    memcpy(bytes, &value, MIN_OF(length, sizeof value));
    sqlite3_result_blob64(context, bytes, length, free);
}

static void override_random_functions(ReplaySandbox *sandbox)
{
    for (int count = 0; count < 2; count++)
        sqlite3_create_function(sandbox->db, count ? "randomblob" : "random", count,
                                SQLITE_UTF8 | SQLITE_INNOCUOUS, sandbox, return_fixed_random,
                                nullptr, nullptr);
}

static bool replay_in_sandbox(ReplaySandbox *sandbox, const ReplayCheck *check, OpenState origin,
                              PageSource *pages, MergeReport *report, Error *err)
{
    patch_init(&sandbox->patch, pages);
    if (!overlay_open_writer(&sandbox->db, &sandbox->patch, err) ||
        !connection_exec(sandbox->db, err, "PRAGMA secure_delete=OFF; BEGIN"))
        return false;
    if (sandbox->random_value)
        override_random_functions(sandbox);
    touched_start_tracking(&sandbox->touched, sandbox->db, origin.db);
    ReplayTarget target = {origin, sandbox->db, &sandbox->touched, check->input->resolution};
    bool ok = replay_run(check->replay, &target, report, err) &&
              touched_flush(&sandbox->touched, sandbox->db, err);
    touched_stop_tracking(sandbox->db);
    return ok;
}

static void close_sandbox(ReplaySandbox *sandbox)
{
    sqlite3_close(sandbox->db);
    patch_free(&sandbox->patch);
    touched_free(&sandbox->touched);
}

/* If the branch cannot be replayed even on its base, nothing is marked as nondeterministic. */
static bool sample_nondeterminism(ResultComparison *comparison, const ReplayCheck *check,
                                  Error *err)
{
    const MergeInput *input = check->input;
    ReplaySandbox sandbox = {};
    MergeReport ignored = {};
    bool ok = replay_in_sandbox(&sandbox, check, (OpenState){check->base, input->base.db},
                                input->base.pages, &ignored, err)
                  ? result_comparison_add_sample(
                        comparison, (DerivedState){input->theirs.db, input->their_changes},
                        (DerivedState){sandbox.db, &sandbox.touched}, err)
                  : err->code == ERR_CONFLICT;
    report_clear(&ignored);
    close_sandbox(&sandbox);
    return ok;
}

static bool may_call_random(const ReplayCheck *check)
{
    const Schema *schema = &check->their_diff->before_schema;
    bool is_found = false;
    for (size_t i = 0; i < schema->count; i++)
        is_found |= sqlite3_strlike("%random%", schema->objects[i].sql, 0) == 0;
    for (size_t i = 0; i < check->replay->steps.count; i++) {
        const char *sql = check->replay->steps.items[i].script.sql;
        is_found |= sql && sqlite3_strlike("%random%", sql, 0) == 0;
    }
    return is_found;
}

/* A cell derived from the time or a random number may also depend on a value that ours changed. A
 * constant random value is tried first, because an extra or missing row would shift a sequence. */
static bool check_nondeterministic_cells(ResultComparison *comparison, const ReplayCheck *check,
                                         MergeReport *report, Error *err)
{
    const MergeInput *input = check->input;
    const EditOrigin *origin = check->origin;
    bool ok = true, is_replayed = false;
    overlay_freeze_clock(true);
    for (int step = 0; ok && !is_replayed && step < 2; step++) {
        ReplaySandbox on_base = {.random_value = 1, .random_step = step}, on_ours = on_base;
        MergeReport ignored = {};
        is_replayed = replay_in_sandbox(&on_base, check, (OpenState){check->base, input->base.db},
                                        input->base.pages, &ignored, err) &&
                      replay_in_sandbox(&on_ours, check, (OpenState){origin->state, origin->db},
                                        origin->pages, &ignored, err);
        ok = is_replayed ? result_comparison_find_stale_cells(
                               comparison, report, (DerivedState){on_base.db, &on_base.touched},
                               (DerivedState){on_ours.db, &on_ours.touched}, err)
                         : err->code == ERR_CONFLICT;
        report_clear(&ignored);
        close_sandbox(&on_base);
        close_sandbox(&on_ours);
    }
    overlay_freeze_clock(false);
    return ok;
}

static bool compare_results(const ReplayCheck *check, ReplaySandbox *replayed, MergeReport *report,
                            Error *err)
{
    ResultComparison comparison = {.ours = check->origin->db,
                                   .merged = check->merged,
                                   .replayed = {replayed->db, &replayed->touched},
                                   .filter = &check->filter};
    bool ok = result_comparison_run(&comparison, report, err);
    int sample_limit = report->conflict_count && may_call_random(check) ? RANDOM_SAMPLE_COUNT : 1;
    for (int no_progress_count = 0;
         ok && report->conflict_count && no_progress_count < sample_limit;) {
        int64_t conflict_count = report->conflict_count;
        ok = sample_nondeterminism(&comparison, check, err) &&
             result_comparison_run(&comparison, report, err);
        no_progress_count = report->conflict_count < conflict_count ? 0 : no_progress_count + 1;
    }
    /* A resolution moves added rows to other ids, so the two replays could not be paired. */
    if (ok && comparison.nondeterministic.count && !report->conflict_count &&
        !report->resolved_count)
        ok = check_nondeterministic_cells(&comparison, check, report, err);
    result_comparison_free(&comparison);
    return ok && report_check_conflicts(report, err);
}

static bool replay_and_compare(const ReplayCheck *check, Diff *our_diff, MergeReport *report,
                               Error *err)
{
    const EditOrigin *origin = check->origin;
    ReplaySandbox sandbox = {};
    MergeReport failure = {.max_bytes = report->max_bytes};
    bool ok = replay_in_sandbox(&sandbox, check, (OpenState){origin->state, origin->db},
                                origin->pages, &failure, err);
    if (ok) {
        ok = compare_results(check, &sandbox, report, err);
    } else if (err->code == ERR_CONFLICT && report->resolved_count > 0) {
        /* The SQL may fail on the rows that `resolve` has already resolved. */
        ok = check_migrated_tables(check, our_diff, check->their_diff, false, report, err);
    } else {
        buffer_append_string(&report->conflicts, buffer_get_string(&failure.conflicts));
        report->conflict_count = failure.conflict_count;
        report->conflicts_hash = failure.conflicts_hash;
    }
    report_clear(&failure);
    close_sandbox(&sandbox);
    return ok;
}

static bool has_script(const Replay *replay)
{
    for (size_t i = 0; i < replay->steps.count; i++)
        if (replay->steps.items[i].script.sql)
            return true;
    return false;
}

bool replay_check_run(const ReplayCheck *check, MergeReport *report, Error *err)
{
    InputChangeCheck inputs = {.check = check};
    bool ok =
        diff_open_from(&inputs.our_diff, check->their_diff, check->origin->db,
                       check->input->our_changes, err) &&
        has_parent_changed_inputs(&inputs, err) &&
        (!inputs.is_needed || (check_steps_without_script(check, &inputs.our_diff, report, err) &&
                               (!has_script(check->replay) ||
                                replay_and_compare(check, &inputs.our_diff, report, err))));
    free(inputs.base_sequences.items);
    free(inputs.our_sequences.items);
    diff_close(&inputs.our_diff);
    return ok;
}
