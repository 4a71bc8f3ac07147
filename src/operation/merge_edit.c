/* An undo or a merge as an edit of the write pipeline. */
#include "merge_plan.h"

#include "orphan_report.h"
#include "replay_check.h"
#include "repository_private.h"
#include "row_lineage.h"

#include "diff/pack.h"
#include "merge/verify.h"
#include "operation/edit.h"

#include <stdlib.h>

typedef struct {
    Edit edit;
    const MergePlan *plan;
    const MergeOptions *options;
    const WriteOptions *write_options;
    MergeResult *result;
    MergeReport *report;
    StateComparison change; /* For the current pass. The foreign key check uses the last pass. */
    Replay replay;
} MergeEdit;

static bool is_undo(const MergeEdit *merge)
{
    return merge->plan->record.undoes != 0;
}

static bool load_replay(MergeEdit *merge, Error *err)
{
    const MergePlan *plan = merge->plan;
    return merge->replay.store ||
           replay_load(&merge->replay, plan->repo->store, plan->base, plan->theirs, err);
}

static bool check_against_replay(MergeEdit *merge, const MergeInput *input, DerivedState merged,
                                 Error *err)
{
    const TouchedKeys *ours = input->our_changes;
    if (merge->options->strategy != STRATEGY_CHECKED ||
        !(ours->is_unbounded || ours->has_schema_change || ours->tables.count))
        return true;
    bool ok = load_replay(merge, err) &&
              replay_check_run(
                  &(ReplayCheck){
                      .replay = &merge->replay,
                      .input = input,
                      .their_diff = &merge->change.diff,
                      .base = merge->plan->base,
                      .origin = &merge->edit.origin,
                      .merged = merged,
                      .filter = {input->filter.included, merge->plan->finished_tables},
                  },
                  merge->report, err);
    /* A foreign key error in the replay does not identify a row, so the orphans among the merged
     * rows are reported. */
    if (!ok && err->code == ERR_CONFLICT) {
        orphan_report_add_all(merge->report, merge->edit.origin.db, merged.db, merged.changes);
        (void)report_check_conflicts(merge->report, err); /* Updates the count in `err`. */
    }
    return ok;
}

static bool apply_pass(MergeEdit *merge, const MergePass *pass, sqlite3 *db, TouchedKeys *touched,
                       Error *err)
{
    const MergePlan *plan = merge->plan;
    const EditOrigin *origin = &merge->edit.origin;
    Store *store = plan->repo->store;
    StateComparison *change = &merge->change;
    TouchedKeys our_changes = {};
    PageList candidates = {};
    bool has_candidates = false;
    state_comparison_close(change);
    bool ok =
        state_comparison_open(change, store, pass->base, plan->theirs, err) &&
        state_changes_load(&our_changes, store, (OpenState){pass->base, change->from.db},
                           (OpenState){origin->state, origin->db}, err) &&
        (!our_changes.is_unbounded || state_list_changed_pages(&candidates, &has_candidates, store,
                                                               pass->base, origin->state, err));
    /* Earlier passes wrote other tables, but may have renamed them. */
    our_changes.has_schema_change |= touched->has_schema_change;
    rename_log_append(&our_changes.renames, &touched->renames, false);

    PageDiff our_pages = {.before = change->from.pages,
                          .after = origin->pages,
                          .candidates = has_candidates ? &candidates : nullptr};
    RowLineage lineage = {.store = store, .base = pass->base, .ours = origin->state};
    MergeInput input = {
        .base = {change->from.db, change->from.pages},
        .theirs = {change->to.db, change->to.pages},
        .their_changes = &change->touched,
        .our_changes = &our_changes,
        .our_pages = &our_pages,
        .ours_before = origin->db,
        .invalidated_keys = plan->invalidated_keys.count ? &plan->invalidated_keys : nullptr,
        .is_shared_row = row_lineage_is_shared,
        .lineage = &lineage,
        .filter = pass->filter,
        .resolution = merge->options->resolution,
        .is_undo = is_undo(merge),
    };
    bool is_last = pass == &plan->passes.items[plan->passes.count - 1];
    ok = ok && merge_apply(merge->report, &input, db, touched, err) &&
         (!is_last || check_against_replay(merge, &input, (DerivedState){db, touched}, err));
    row_lineage_free(&lineage);
    page_diff_free(&our_pages);
    free(candidates.items);
    touched_free(&our_changes);
    return ok;
}

static bool apply_replay(MergeEdit *merge, sqlite3 *db, TouchedKeys *touched, Error *err)
{
    const EditOrigin *origin = &merge->edit.origin;
    ReplayTarget target = {{origin->state, origin->db}, db, touched, merge->options->resolution};
    merge->edit.requires_reconnect = true; /* A script may have used the temp database. */
    StateComparison *change = &merge->change;
    state_comparison_close(change);
    /* Replayed rows may differ from those of the branch, so only the definitions are verified. */
    return load_replay(merge, err) && replay_run(&merge->replay, &target, merge->report, err) &&
           (!touched->has_schema_change ||
            (state_comparison_open(change, merge->plan->repo->store, merge->plan->base,
                                   merge->plan->theirs, err) &&
             verify_merge(merge->report,
                          &(VerifyInput){.base = change->from.db,
                                         .ours = origin->db,
                                         .theirs = change->to.db,
                                         .result = db,
                                         .their_changes = &change->touched,
                                         .result_changes = touched},
                          err)));
}

/* A merge into a branch records the merged scripts, so that the target branch can be replayed
 * later. */
static bool record_details(MergeEdit *merge, Error *err)
{
    const MergePlan *plan = merge->plan;
    const NumberMap *flags = &merge->report->row_flags;
    OperationDetails *details = &merge->edit.details;
    details->tables.length = details->scripts.length = 0;
    if (plan->partial_tables.length)
        buffer_append(&details->tables, plan->partial_tables.data, plan->partial_tables.length);
    for (size_t i = 0; i < flags->capacity; i++)
        if (flags->slots[i].value & ROW_KEY_INVALIDATED)
            replay_record_add_invalidated_key(&details->scripts, flags->slots[i].key);
    if (!merge->write_options->branch || merge->options->strategy == STRATEGY_ROWS ||
        merge->report->resolved_count || details->tables.length || plan->follows_partial_operation)
        return true;
    if (!load_replay(merge, err))
        return false;
    replay_pack_scripts(&details->scripts, &merge->replay);
    return true;
}

static bool check_for_replaced_database(MergeEdit *merge, Error *err)
{
    const MergePlan *plan = merge->plan;
    bool is_replaced = false;
    if (!merge->write_options->branch &&
        !history_was_replaced_since(&is_replaced, plan->repo->store, plan->base, err))
        return false;
    if (!is_replaced)
        return true;
    merge->edit.is_destructive = true;
    merge->edit.risk = RISK_HIGH;
    merge->edit.action = is_undo(merge)
                             ? "The database was replaced since that operation. This undo"
                             : "The database was replaced since the branch was created. This merge";
    warnings_add(merge->write_options->warnings,
                 "The database was replaced: this %s brings changes from the earlier database at "
                 "this path.",
                 plan->record.tool);
    return true;
}

static bool apply_merge(Edit *edit, sqlite3 *db, TouchedKeys *touched, Error *err)
{
    MergeEdit *merge = (MergeEdit *)edit;
    const MergePlan *plan = merge->plan;
    report_clear(merge->report);
    edit->skips_foreign_keys = true;
    edit->undo = is_undo(merge) ? &merge->change.diff : nullptr;
    edit->orphan_listener.source = edit->runs_sql ? nullptr : &merge->change.diff;
    bool ok = check_for_replaced_database(merge, err);
    if (merge->options->strategy == STRATEGY_REPLAY)
        ok = ok && apply_replay(merge, db, touched, err);
    else
        for (size_t i = 0; ok && i < plan->passes.count; i++)
            ok = apply_pass(merge, &plan->passes.items[i], db, touched, err);
    edit->is_sequence_sync =
        !edit->runs_sql && !touched_find(&merge->change.touched, "sqlite_sequence");
    if (merge->report->has_replaced_row) {
        edit->is_destructive = true;
        edit->risk = RISK_HIGH;
    }
    return ok && record_details(merge, err);
}

/* Pending approvals store a hash of these bytes, so a default option must append nothing. */
static void write_request(Buffer *out, const MergePlan *plan, const MergeOptions *options)
{
    buffer_format(out, "%s %lld %lld %d", plan->record.tool, (long long)plan->base,
                  (long long)plan->theirs, (int)options->resolution);
    if (!plan->record.undoes && options->strategy != STRATEGY_CHECKED)
        buffer_format(out, " %d", (int)options->strategy);
    for (size_t i = 0; i < options->tables.count; i++)
        json_write_string(out, nullptr, options->tables.items[i]);
}

/* The pipeline rejects a replay that leaves a foreign key or a full-text index invalid. Each script
 * passed that check on the branch, so the cause is a change of the parent. */
static void report_rejected_replay(MergeReport *report, Error *err)
{
    report_add_definition_conflict(
        report,
        &(DefinitionConflict){.type = "operation", .name = "replay", .reason = err->message});
    (void)report_check_conflicts(report, err);
}

static uint64_t hash_states(const MergePlan *plan, StateId origin)
{
    const StateId states[] = {plan->base, plan->theirs, origin};
    Buffer packed = {};
    for (size_t i = 0; i < COUNT_OF(states); i++)
        if (state_get_info(plan->repo->store, states[i]))
            pack_string(&packed, state_get_public_id(plan->repo->store, states[i]).string);
    uint64_t hash = pack_hash(&packed);
    buffer_free(&packed);
    return hash;
}

static MergeEdit create_merge_edit(MergeResult *out, const MergePlan *plan,
                                   const MergeOptions *options, const WriteOptions *write_options)
{
    return (MergeEdit){
        .edit = {.action = plan->record.undoes ? "This undo" : "This merge",
                 .record = plan->record,
                 .needs_stored_origin = true,
                 .writes_shadow_tables = true,
                 .runs_sql = options->strategy == STRATEGY_REPLAY,
                 .orphan_listener = orphan_report_get_listener(&out->report),
                 .apply = apply_merge},
        .plan = plan,
        .options = options,
        .write_options = write_options,
        .result = out,
        .report = &out->report,
    };
}

static bool run_merge_edit(MergeEdit *merge, Error *err)
{
    const MergePlan *plan = merge->plan;
    MergeResult *out = merge->result;
    write_request(&merge->edit.request, plan, merge->options);
    bool ok = pipeline_run(&out->outcome, plan->repo, &merge->edit, merge->write_options, err);
    if (!ok && merge->edit.runs_sql && err->code == ERR_SQL_BLOCKED)
        report_rejected_replay(&out->report, err);
    state_comparison_close(&merge->change);
    replay_free(&merge->replay);
    if (ok ? merge->write_options->is_preview : err->code == ERR_CONFLICT) {
        out->fingerprints.count = 1;
        out->fingerprints.items[0] =
            (ConflictFingerprint){.conflicts_hash = ok ? 0 : out->report.conflicts_hash | 1,
                                  .states_hash = hash_states(plan, merge->edit.origin.state),
                                  .resolution = merge->options->resolution,
                                  .strategy = merge->options->strategy};
    }
    return ok;
}

MergeOptions merge_options_from_fingerprint(const MergeOptions *options,
                                            const ConflictFingerprint *fingerprint)
{
    return (MergeOptions){.resolution = MIN_OF(fingerprint->resolution, (uint32_t)RESOLVE_RENUMBER),
                          .strategy = MIN_OF(fingerprint->strategy, (uint32_t)STRATEGY_REPLAY),
                          .tables = options->tables};
}

/* Repeats the call that `reported` identifies, as a preview on the origin of `merge`. */
static bool have_conflicts_changed(bool *out, const MergeEdit *merge,
                                   const ConflictFingerprint *reported, Error *err)
{
    StateId origin = merge->edit.origin.state;
    *out = false;
    if (reported->states_hash == hash_states(merge->plan, origin))
        return true;
    MergeOptions options = merge_options_from_fingerprint(merge->options, reported);
    WriteOptions write_options = {
        .branch = merge->write_options->branch, .is_preview = true, .warnings = &(Warnings){}};
    MergeResult result = {};
    MergeEdit preview = create_merge_edit(&result, merge->plan, &options, &write_options);
    preview.edit.preview_state = origin;
    bool ok = run_merge_edit(&preview, err) || err->code == ERR_CONFLICT;
    *out = result.fingerprints.items[0].conflicts_hash != reported->conflicts_hash;
    merge_result_free(&result);
    return ok;
}

/* Runs under the write lock, so no conflict can arise between this check and the commit. */
static bool check_reported_conflicts(Edit *edit, Error *err)
{
    const MergeEdit *merge = (MergeEdit *)edit;
    const ConflictFingerprints *reported = &merge->options->reported_conflicts;
    for (size_t i = 0; i < reported->count; i++) {
        if (!have_conflicts_changed(&merge->result->has_new_conflicts, merge, &reported->items[i],
                                    err))
            return merge->result->has_new_conflicts = false;
        if (merge->result->has_new_conflicts) {
            merge->result->fingerprints = *reported;
            merge->result->fingerprints.count = i + 1;
            return error_set(err, ERR_IMPACT_CHANGED, "Nothing was changed.",
                             "the conflicts have changed since they were reported");
        }
    }
    return true;
}

bool merge_plan_run(MergeResult *out, const MergePlan *plan, const MergeOptions *options,
                    const WriteOptions *write_options, Error *err)
{
    MergeEdit merge = create_merge_edit(out, plan, options, write_options);
    if (!write_options->is_preview)
        merge.edit.check_origin = check_reported_conflicts;
    bool ok = run_merge_edit(&merge, err);
    if (ok && impact_is_empty(&out->outcome.impact))
        warnings_add(write_options->warnings, "This %s has nothing to change.", plan->record.tool);
    return ok;
}

void merge_result_free(MergeResult *result)
{
    write_result_free(&result->outcome);
    report_clear(&result->report);
    buffer_free(&result->choices);
}
