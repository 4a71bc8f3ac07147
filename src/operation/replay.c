#include "replay.h"

#include "db/connection.h"
#include "operation/edit.h"
#include "operation/script_run.h"
#include "operation/state_connection.h"
#include "sql/lexer.h"

#include <stdlib.h>
#include <string.h>

/* An operation in store format 1 has only its history SQL, which may be truncated, and no
 * parameters. */
static bool is_replayable_from_history(const Operation *operation)
{
    if (operation->branch == BRANCH_MAIN || strcmp(operation->tool, "execute") != 0 ||
        strlen(operation->sql) > MAX_STORED_SQL_BYTES)
        return false;
    Lexer lexer = lexer_init(operation->sql, strlen(operation->sql));
    Token token;
    do
        token = lexer_next(&lexer);
    while (token.kind != TOKEN_END && token.kind != TOKEN_PARAMETER);
    return token.kind == TOKEN_END;
}

static bool add_steps(Replay *replay, const Operation *operation, StateStep step, Error *err)
{
    ReplayStep replay_step = {.from = step.from, .to = step.to};
    OperationDetails details = {};
    RecordedScripts scripts = {};
    bool ok = true;
    if (operation->id) {
        replay_step.operation = history_get_public_id(operation);
        ok = history_get_details(&details, replay->store, operation->id, true, err);
        if (!replay_record_parse(&scripts, nullptr, &replay->arena, &details.scripts))
            scripts.count = 0;
        if (!details.is_recorded && is_replayable_from_history(operation))
            LIST_PUSH(scripts, (RecordedScript){.sql = operation->sql});
        replay_step.has_unrecorded_script =
            scripts.count == 0 &&
            (operation->merged_branch || strcmp(operation->tool, "execute") == 0);
    }
    if (scripts.count == 0 && step.changes_pages)
        LIST_PUSH(replay->steps, replay_step);
    for (size_t i = 0; i < scripts.count; i++) {
        replay_step.script = scripts.items[i];
        LIST_PUSH(replay->steps, replay_step);
    }
    free(scripts.items);
    operation_details_free(&details);
    return ok;
}

/* Iterates newest first, so that a redo cancels its undo and the original operation remains. */
static void cancel_undone_operations(bool *is_cancelled, const Operation *operations, size_t count)
{
    for (size_t i = count; i-- > 0;) {
        const Operation *undo = &operations[i];
        for (size_t j = i; undo->undoes && !undo->is_partial && !is_cancelled[i] && j-- > 0;)
            if (operations[j].id == undo->undoes && !is_cancelled[j])
                is_cancelled[i] = is_cancelled[j] = true;
    }
}

bool replay_load(Replay *replay, Store *store, StateId base, StateId head, Error *err)
{
    StatePath path = {};
    replay->store = store;
    bool ok = history_list_path(&path, store, base, head, err);
    Operation *operations = arena_allocate(&replay->arena, (path.count + 1) * sizeof *operations);
    bool *is_cancelled = arena_allocate(&replay->arena, path.count + 1);
    for (size_t i = 0; ok && i < path.count; i++)
        ok = path.items[i].is_reversed || !path.items[i].operation ||
             history_get(&operations[i], &replay->arena, store, path.items[i].operation, err);
    cancel_undone_operations(is_cancelled, operations, path.count);
    for (size_t i = 0; ok && i < path.count; i++)
        ok = is_cancelled[i] || add_steps(replay, &operations[i], path.items[i], err);
    free(path.items);
    return ok;
}

/* Each script originally ran on its own connection, so its TEMP objects must not be visible to the
 * next. */
static bool drop_temporary_objects(sqlite3 *db, Error *err)
{
    Buffer sql = {};
    sqlite3_stmt *rows;
    bool ok = connection_prepare(
        &rows, db, err,
        "SELECT format('DROP %%s IF EXISTS temp.\"%%w\";', type, name) FROM temp.sqlite_schema"
        " WHERE name NOT GLOB 'sqlite_*' ORDER BY type <> 'trigger', rootpage");
    while (ok && connection_next_row(rows, &ok, err))
        buffer_append_string(&sql, connection_get_text(rows, 0));
    sqlite3_finalize(rows);
    ok = ok && connection_exec(db, err, "%s", buffer_get_string(&sql));
    buffer_free(&sql);
    return ok;
}

/* VACUUM cannot run in a transaction, and changes no row. */
static bool run_script(const RecordedScript *recorded, const ReplayTarget *target, Error *err)
{
    Arena arena = {};
    Script script;
    cJSON *params = nullptr;
    bool ok =
        script_parse(&script, &arena, recorded->sql, err) &&
        (!recorded->params || json_parse(&params, recorded->params, strlen(recorded->params), err));
    ScriptRun run = {
        .script = &script, .params = params, .warnings = &(Warnings){}, .touched = target->touched};
    ok = ok && (script.statements[0].kind == STATEMENT_VACUUM ||
                (script_run(&run, target->db, err) &&
                 (!run.requires_reconnect || drop_temporary_objects(target->db, err))));
    buffer_free(&run.statements);
    cJSON_Delete(params);
    arena_free(&arena);
    return ok;
}

static bool merge_step_rows(const Replay *replay, const ReplayStep *step,
                            const ReplayTarget *target, MergeReport *report, Error *err)
{
    StateComparison change = {};
    TouchedKeys our_changes = {};
    bool ok = touched_flush(target->touched, target->db, err) &&
              state_comparison_open(&change, replay->store, step->from, step->to, err) &&
              state_changes_load(&our_changes, replay->store,
                                 (OpenState){step->from, change.from.db}, target->origin, err);
    our_changes.is_unbounded = true;
    rename_log_append(&our_changes.renames, &target->touched->renames, false);
    ok = ok && merge_apply(report,
                           &(MergeInput){
                               .base = {change.from.db, change.from.pages},
                               .theirs = {change.to.db, change.to.pages},
                               .their_changes = &change.touched,
                               .our_changes = &our_changes,
                               .resolution = target->resolution,
                           },
                           target->db, target->touched, err);
    touched_free(&our_changes);
    state_comparison_close(&change);
    return ok;
}

static bool report_failed_script(MergeReport *report, const ReplayStep *step, Error *err)
{
    if (err->code != ERR_QUERY_ERROR && err->code != ERR_SQL_BLOCKED &&
        err->code != ERR_SQL_PARSE_ERROR && err->code != ERR_BAD_ARGUMENT)
        return false;
    error_add_context(err, "its SQL fails on the parent as it is now");
    report_add_definition_conflict(report, &(DefinitionConflict){.type = "operation",
                                                                 .name = step->operation.string,
                                                                 .reason = err->message,
                                                                 .theirs = step->script.sql});
    return report_check_conflicts(report, err);
}

bool replay_run(const Replay *replay, const ReplayTarget *target, MergeReport *report, Error *err)
{
    bool ok = true;
    for (size_t i = 0; ok && i < replay->steps.count; i++) {
        const ReplayStep *step = &replay->steps.items[i];
        ok = step->script.sql
                 ? run_script(&step->script, target, err) || report_failed_script(report, step, err)
                 : merge_step_rows(replay, step, target, report, err);
    }
    return ok;
}

static bool has_number(const char *string, const NumberMap *numbers)
{
    for (char *end; string && (string = strpbrk(string, "123456789")); string = end)
        if (number_map_get(numbers, strtoull(string, &end, 10)))
            return true;
    return false;
}

bool replay_has_literal(const Replay *replay, const NumberMap *numbers)
{
    for (size_t i = 0; i < replay->steps.count; i++) {
        const RecordedScript *script = &replay->steps.items[i].script;
        if (has_number(script->sql, numbers) || has_number(script->params, numbers))
            return true;
    }
    return false;
}

void replay_pack_scripts(Buffer *out, const Replay *replay)
{
    for (size_t i = 0; i < replay->steps.count; i++)
        if (!replay->steps.items[i].script.sql)
            return;
    for (size_t i = 0; i < replay->steps.count; i++)
        replay_record_add_script(out, &replay->steps.items[i].script);
}

void replay_free(Replay *replay)
{
    free(replay->steps.items);
    arena_free(&replay->arena);
    *replay = (Replay){};
}
