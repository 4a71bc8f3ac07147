/* Adapts a caller's script to the Edit interface. */
#include "replay_record.h"
#include "repository_private.h"

#include "diff/fts_check.h"
#include "operation/edit.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    Edit edit;
    ScriptRun *run;
    bool is_on_branch;
} ScriptEdit;

/* A script on a branch is stored untruncated, so that a merge can replay it. */
static void record_script(Edit *edit, const ScriptRun *run)
{
    Buffer params = {};
    if (run->params && run->params->child)
        json_write_tree(&params, nullptr, run->params);
    const char **tables = memory_allocate((run->used_tables->tables.count + 1) * sizeof *tables);
    for (size_t i = 0; i < run->used_tables->tables.count; i++)
        tables[i] = run->used_tables->tables.items[i]->name;
    edit->details.scripts.length = 0;
    replay_record_add_script(&edit->details.scripts,
                             &(RecordedScript){edit->record.sql,
                                               params.length ? buffer_get_string(&params) : nullptr,
                                               tables, run->used_tables->tables.count});
    free(tables);
    buffer_free(&params);
}

static bool apply_script(Edit *edit, sqlite3 *db, TouchedKeys *touched, Error *err)
{
    ScriptRun *run = ((ScriptEdit *)edit)->run;
    run->statements.length = run->checks.length = 0;
    TouchedKeys used_tables = {};
    run->touched = touched;
    run->used_tables = ((ScriptEdit *)edit)->is_on_branch ? &used_tables : nullptr;
    bool ok = (!edit->is_vacuum || fts_check_vacuum(db, err)) && script_run(run, db, err);
    edit->risk = script_get_risk(run->script, run->baseline);
    edit->is_destructive = script_is_destructive(run->script, run->baseline);
    if (ok && run->used_tables)
        record_script(edit, run);
    run->used_tables = nullptr;
    touched_free(&used_tables);
    edit->skips_foreign_keys = run->foreign_keys_relaxed;
    edit->requires_reconnect = run->requires_reconnect;
    return ok;
}

static bool verify_script(Edit *edit, sqlite3 *db, Error *err)
{
    return script_verify(((ScriptEdit *)edit)->run, db, err);
}

bool write_script(WriteResult *out, Repository *repo, const char *sql, ScriptRun *run,
                  const WriteOptions *options, Error *err)
{
    const Script *script = run->script;
    if (!script_check_allowed(script, err))
        return false;
    ScriptEdit script_edit = {
        .edit = {.action = "This SQL",
                 .record = {.tool = "execute", .sql = sql},
                 .risk = script->risk,
                 .is_destructive = script->is_destructive && database_exists(&repo->database),
                 .is_valid_on_empty_database = script->is_dump && !script->is_data_only_dump,
                 .is_vacuum = script->statements[0].kind == STATEMENT_VACUUM,
                 .runs_sql = true,
                 .apply = apply_script,
                 .verify = verify_script},
        .run = run,
        .is_on_branch = options->branch && !options->is_preview,
    };
    buffer_append(&script_edit.edit.request, sql, strlen(sql) + 1);
    if (run->params && run->params->child)
        json_write_tree(&script_edit.edit.request, nullptr, run->params);
    return pipeline_run(out, repo, &script_edit.edit, options, err);
}
