/* After a conflict, every other combination of `resolve` and `strategy` is previewed. The response
 * therefore lists only choices that succeed, without duplicating the merge's rules to predict them.
 */
#include "merge_plan.h"

#include "replay.h"
#include "repository_private.h"

#include "base/deadline.h"
#include "base/platform.h"

static const char *const resolution_names[] = {
    [RESOLVE_KEEP] = "keep", [RESOLVE_APPLY] = "apply", [RESOLVE_RENUMBER] = "renumber"};
static const char *const strategy_names[] = {[STRATEGY_ROWS] = "rows",
                                             [STRATEGY_REPLAY] = "replay"};

static const char *const resolution_help[] = {[RESOLVE_KEEP] = "present values win",
                                              [RESOLVE_APPLY] = "incoming values win",
                                              [RESOLVE_RENUMBER] = "incoming rows get new ids"};
static const char *const strategy_help[] = {
    [STRATEGY_ROWS] = "write the branch's rows as they are",
    [STRATEGY_REPLAY] = "run its SQL again; a literal id in it is not adjusted",
};

typedef struct {
    const MergePlan *plan;
    const MergeOptions *failed_options;
    const WriteOptions *write_options;
    MergeResult *result;
    double seconds_per_run;
    bool is_incomplete;
    Buffer hint;
} ChoiceSearch;

static void add_choice(ChoiceSearch *search, Resolution resolution, MergeStrategy strategy)
{
    Buffer *choices = &search->result->choices, *hint = &search->hint;
    bool has_strategy = strategy != STRATEGY_CHECKED && !search->plan->record.undoes;
    const char *argument_format = hint_get_style() == HINT_STYLE_CLI ? "--%s \"%s\"" : "%s: \"%s\"";
    buffer_append_string(hint, choices->length ? "; or with " : "with ");
    json_open_object(choices, nullptr);
    if (resolution != RESOLVE_NONE) {
        json_write_string(choices, "resolve", resolution_names[resolution]);
        buffer_format(hint, argument_format, "resolve", resolution_names[resolution]);
        buffer_append_string(hint, has_strategy ? " and with " : "");
    }
    if (has_strategy) {
        json_write_string(choices, "strategy", strategy_names[strategy]);
        buffer_format(hint, argument_format, "strategy", strategy_names[strategy]);
    }
    buffer_format(hint, " (%s)",
                  resolution != RESOLVE_NONE ? resolution_help[resolution]
                                             : strategy_help[strategy]);
    json_close_object(choices);
}

/* A replay assigns a different id to a new row, so a child inserted with the old id as a literal
 * would reference the wrong parent. */
static bool has_literal_id(const MergePlan *plan, const MergeReport *report)
{
    Replay replay = {};
    bool is_found =
        report->referenced_ids.count && !plan->record.undoes &&
        (!replay_load(&replay, plan->repo->store, plan->base, plan->theirs, &(Error){}) ||
         replay_has_literal(&replay, &report->referenced_ids));
    replay_free(&replay);
    return is_found;
}

/* Previews `resolution` with `strategy`, and adds the choice if it succeeds. */
static bool try_choice(ChoiceSearch *search, Resolution resolution, MergeStrategy strategy)
{
    MergeOptions options = {
        .resolution = resolution, .strategy = strategy, .tables = search->failed_options->tables};
    if (resolution == search->failed_options->resolution &&
        strategy == search->failed_options->strategy)
        return false;
    /* A timeout error here would replace the conflicts in the response. */
    search->is_incomplete |= deadline_get_remaining_seconds() < 4 * search->seconds_per_run;
    if (search->is_incomplete)
        return false;

    WriteOptions preview = {
        .branch = search->write_options->branch, .is_preview = true, .warnings = &(Warnings){}};
    MergeResult result = {};
    Error error;
    double start_seconds = platform_get_monotonic_seconds();
    bool has_succeeded = merge_plan_run(&result, search->plan, &options, &preview, &error);
    search->seconds_per_run =
        MAX_OF(search->seconds_per_run, platform_get_monotonic_seconds() - start_seconds);
    search->is_incomplete |= !has_succeeded && error.code == ERR_QUERY_TIMEOUT;
    search->result->report.has_ambiguous_id |= has_literal_id(search->plan, &result.report);
    if (has_succeeded && (resolution == RESOLVE_NONE || result.report.resolved_count > 0))
        add_choice(search, resolution, strategy);
    merge_result_free(&result);
    return has_succeeded;
}

static void find_choices(ChoiceSearch *search)
{
    const MergePlan *plan = search->plan;
    const MergeReport *report = &search->result->report;
    bool is_undo = plan->record.undoes != 0;
    /* A failed replay has not checked for row conflicts. */
    bool should_try_all = search->failed_options->strategy == STRATEGY_REPLAY;
    for (Resolution resolution = RESOLVE_NONE; resolution <= RESOLVE_RENUMBER; resolution++) {
        bool applies = resolution == RESOLVE_RENUMBER ? report->has_id_collision
                       : resolution == RESOLVE_NONE   ? !report->has_resolvable_conflict
                                                      : report->has_resolvable_conflict;
        if ((applies || should_try_all) &&
            (is_undo || !try_choice(search, resolution, STRATEGY_CHECKED)))
            try_choice(search, resolution, STRATEGY_ROWS);
    }
    /* The branch's SQL may contain literal ids, which can identify different rows in the parent. */
    if (!is_undo && search->failed_options->tables.count == 0 && !plan->follows_partial_operation &&
        !report->has_ambiguous_id)
        try_choice(search, RESOLVE_NONE, STRATEGY_REPLAY);
}

static bool run_and_list_choices(MergeResult *out, const MergePlan *plan,
                                 const MergeOptions *options, const WriteOptions *write_options,
                                 Error *err)
{
    double start_seconds = platform_get_monotonic_seconds();
    if (merge_plan_run(out, plan, options, write_options, err))
        return true;
    if (err->code != ERR_CONFLICT)
        return false;
    ChoiceSearch search = {plan, options, write_options, out,
                           .seconds_per_run = platform_get_monotonic_seconds() - start_seconds};
    find_choices(&search);
    if (out->choices.length)
        error_set_hint(err, "Nothing was changed. Repeat %s.", buffer_get_string(&search.hint));
    else if (search.is_incomplete)
        error_set_hint(err, "Nothing was changed. The timeout left no time to try other values of "
                            "{param:resolve} and {param:strategy}: preview them.");
    else
        error_set_hint(err,
                       "Nothing was changed, and no other argument avoids this. Change the rows or "
                       "definitions in `conflicts`, or limit the call with {param:tables}.");
    buffer_free(&search.hint);
    return false;
}

/* Previews the call whose conflicts have changed, so that the reply has the new conflicts and their
 * choices, or the impact if none is left. */
static bool report_new_conflicts(MergeResult *out, const MergePlan *plan,
                                 const MergeOptions *options, const WriteOptions *write_options,
                                 Error *err)
{
    ConflictFingerprints fingerprints = out->fingerprints;
    ConflictFingerprint *outdated = &fingerprints.items[fingerprints.count - 1];
    MergeOptions reported_options = merge_options_from_fingerprint(options, outdated);
    WriteOptions preview = {
        .branch = write_options->branch, .is_preview = true, .warnings = write_options->warnings};
    bool is_clean = run_and_list_choices(out, plan, &reported_options, &preview, err);
    out->has_new_conflicts = is_clean || err->code == ERR_CONFLICT;
    if (!out->has_new_conflicts)
        return false;
    *outdated = out->fingerprints.items[0];
    out->fingerprints = fingerprints;
    if (is_clean)
        return error_set(err, ERR_IMPACT_CHANGED,
                         "Nothing was changed. Review the impact given here, and repeat the call.",
                         "The conflicts that were reported no longer exist.");
    Error conflict = *err;
    return error_set(err, ERR_IMPACT_CHANGED, conflict.hint,
                     "The conflicts have changed since they were reported. Now: %s.",
                     conflict.message);
}

bool merge_plan_run_with_choices(MergeResult *out, const MergePlan *plan,
                                 const MergeOptions *options, const WriteOptions *write_options,
                                 Error *err)
{
    if (run_and_list_choices(out, plan, options, write_options, err))
        return true;
    if (out->has_new_conflicts)
        return report_new_conflicts(out, plan, options, write_options, err);
    if (err->code == ERR_CONFLICT && options->reported_conflicts.count)
        out->fingerprints = (ConflictFingerprints){
            {options->reported_conflicts.items[0], out->fingerprints.items[0]}, 2};
    return false;
}
