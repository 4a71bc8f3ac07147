#include "apply_and_diff.h"

#include "approval_check.h"
#include "compatibility_check.h"

#include "db/connection.h"
#include "diff/dependency_check.h"
#include "diff/fts_check.h"
#include "diff/key_check.h"

static bool apply_edit(WriteContext *context, sqlite3 *before, sqlite3 *after, Error *err)
{
    touched_start_tracking(&context->touched, after, before);
    bool ok = context->edit->apply(context->edit, after, &context->touched, err) &&
              touched_flush(&context->touched, after, err);
    touched_stop_tracking(after);
    return ok;
}

/* SQLite reports a deferred violation only at COMMIT, which a preview never runs. */
static bool check_deferred_keys(sqlite3 *db, Error *err)
{
    int violation_count = 0, unused;
    sqlite3_db_status(db, SQLITE_DBSTATUS_DEFERRED_FKS, &violation_count, &unused, 0);
    return !violation_count || error_set(err, ERR_QUERY_ERROR,
                                         "Nothing was changed. Add PRAGMA foreign_key_check at the "
                                         "end of the script to list the rows.",
                                         "FOREIGN KEY constraint failed: a deferred key is still "
                                         "violated at the end of the transaction");
}

/* The rows of an undo or merge were valid in their source state, so a violation is a conflict. */
static bool check_keys(WriteContext *context, KeyCheck *key_check, Error *err)
{
    const Edit *edit = context->edit;
    if (!key_check || key_check_finish(key_check, edit->undo, edit->orphan_listener,
                                       context->options->warnings, err))
        return true;
    if (err->code == ERR_QUERY_ERROR && edit->orphan_listener.visit)
        err->code = ERR_CONFLICT;
    return false;
}

static bool record_renames(WriteContext *context, Diff *diff, Error *err)
{
    RenameLog renames = {};
    bool ok = diff_list_renames(&renames, diff, err);
    context->edit->details.renames.length = 0;
    rename_log_pack(&context->edit->details.renames, &renames);
    rename_log_free(&renames);
    return ok;
}

static bool measure_and_check(WriteContext *context, sqlite3 *before, sqlite3 *after, Error *err)
{
    Diff diff;
    ImpactOptions impact_options = {.sample_rows = context->repo->settings->sample_rows,
                                    .is_sequence_sync = context->edit->is_sequence_sync,
                                    .sql = context->edit->record.sql,
                                    .warnings = context->options->warnings};
    bool ok = diff_open(&diff, before, after, &context->touched, err) &&
              record_renames(context, &diff, err) &&
              (!context->edit->runs_sql ||
               (dependency_check_foreign_keys(&diff, context->options->warnings, err) &&
                fts_check_content(&diff, err))) &&
              key_check_start(&impact_options.key_check, &diff, !context->edit->skips_foreign_keys,
                              err) &&
              impact_measure(&context->result->impact, &diff, &impact_options, err) &&
              check_keys(context, impact_options.key_check, err) && check_deferred_keys(after, err);
    if (ok)
        dependency_warn_of_invalid_objects(&diff, context->options->warnings);
    key_check_free(impact_options.key_check);
    diff_close(&diff);
    return ok;
}

void edit_complete_result(WriteContext *context)
{
    WriteResult *result = context->result;
    result->is_measured = true;
    result->risk = MAX_OF(context->edit->risk, result->impact.risk);
    result->is_destructive = context->edit->is_destructive || result->impact.is_destructive;
    approval_assign_preview_id(result, context->repo, context->options, &context->edit->request);
}

static bool run_caller_checks(WriteContext *context, sqlite3 *db, Error *err)
{
    if (!context->edit->verify || context->edit->verify(context->edit, db, err))
        return true;
    if (!context->options->is_preview || err->code != ERR_CHECK_FAILED)
        return false;
    warnings_add(context->options->warnings, "execute would be rolled back: %s", err->message);
    return true;
}

bool edit_apply_and_diff(WriteContext *context, EditOrigin origin, sqlite3 *after, Error *err)
{
    sqlite3 *before = origin.db;
    context->edit->origin = origin;
    write_result_free(context->result);
    touched_free(&context->touched);
    context->touched.is_unbounded = context->edit->is_vacuum;
    if (context->edit->check_origin && !context->edit->check_origin(context->edit, err))
        return false;
    if (context->edit->is_vacuum
            ? !context->edit->apply(context->edit, after, &context->touched, err)
            : !compatibility_check_edit(apply_edit, context, before, after, err) ||
                  !measure_and_check(context, before, after, err))
        return false;
    edit_complete_result(context);
    return run_caller_checks(context, after, err);
}

void write_result_free(WriteResult *result)
{
    impact_free(&result->impact);
    *result = (WriteResult){};
}
