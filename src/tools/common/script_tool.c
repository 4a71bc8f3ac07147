#include "script_tool.h"

bool script_tool_run(Buffer *out, Request *req, const Argument *args, const WriteOptions *options,
                     Error *err)
{
    Script script;
    WriteResult result = {};
    Buffer members = {};
    ScriptRun run = {
        .script = &script,
        .params = args[SCRIPT_ARG_PARAMS].json,
        .verify = args[SCRIPT_ARG_VERIFY].json,
        .max_rows = req->settings->max_rows,
        .max_bytes = req->max_bytes / 2,
        .warnings = req->warnings,
    };
    bool ok = script_parse(&script, req->arena, args[SCRIPT_ARG_SQL].string, err) &&
              write_script(&result, req->repo, args[SCRIPT_ARG_SQL].string, &run, options, err);
    if (ok)
        json_write_raw(&members, "statements", run.statements.data, run.statements.length);
    if (run.checks.length && (ok || err->code == ERR_CHECK_FAILED))
        json_write_raw(&members, "checks", run.checks.data, run.checks.length);
    write_reply_finish(out, &members, req, &result, ok);
    buffer_free(&members);
    buffer_free(&run.statements);
    buffer_free(&run.checks);
    return ok;
}
