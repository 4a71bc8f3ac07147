#include "common/script_tool.h"

static const Param preview_params[] = {SCRIPT_PARAMS, {}};

static bool run_preview(Buffer *out, Request *req, const Argument *args, Error *err)
{
    WriteOptions options = write_reply_new_options(req);
    options.is_preview = true;
    return script_tool_run(out, req, args, &options, err);
}

const Tool tool_preview = {
    .name = "preview",
    .title = "Preview SQL",
    .summary = "Run SQL in a sandbox and report its true impact, with triggers and cascades.",
    .effect = EFFECT_READS,
    .scope = SCOPE_BRANCH,
    .params = preview_params,
    .example = "{\"sql\":\"DELETE FROM order_items WHERE order_id = 7\"}",
    .result = "`statements` (each with `kind`, `changes`, `lastInsertRowid` and any returned "
              "rows), `checks` (a failed check is reported, but does not fail the preview), "
              "`impact`, `risk`, `destructive` and `previewId`.",
    .run = run_preview,
};
