#include "common/merge_reply.h"
#include "tools/tool.h"

enum {
    ARG_BRANCH,
    ARG_PREVIEW,
    ARG_RESOLVE,
    ARG_STRATEGY,
    ARG_TABLES,
    ARG_CONFIRM,
    ARG_PREVIEW_ID
};

static const char *const strategy_names[] = {"rows", "replay", nullptr};

static const Param merge_params[] = {
    [ARG_BRANCH] =
        {.name = "branch",
         .type = PARAM_STRING,
         .required = true,
         .omit_description = true,
         .help = "The branch whose changes go into its parent. It stays, and can be merged again."},
    [ARG_PREVIEW] = PREVIEW_PARAM,
    [ARG_RESOLVE] = RESOLVE_PARAM,
    [ARG_STRATEGY] = {.name = "strategy",
                      .type = PARAM_STRING,
                      .choices = strategy_names,
                      .help = "Write the branch's rows, or rerun its SQL."},
    [ARG_TABLES] = TABLES_PARAM,
    [ARG_CONFIRM] = CONFIRM_PARAM,
    [ARG_PREVIEW_ID] = PREVIEW_ID_PARAM,
    {},
};

static bool run_merge(Buffer *out, Request *req, const Argument *args, Error *err)
{
    MergeResult result = merge_reply_new_result(req);
    MergeOptions options = merge_reply_get_options(req, &args[ARG_RESOLVE], &args[ARG_TABLES]);
    if (args[ARG_STRATEGY].is_given)
        options.strategy = STRATEGY_ROWS + (MergeStrategy)args[ARG_STRATEGY].integer;
    WriteOptions write_options = write_reply_new_options(req);
    write_options.is_preview = args[ARG_PREVIEW].boolean;
    write_options.preview_id = args[ARG_PREVIEW_ID].string;
    bool ok =
        write_merge(&result, req->repo, args[ARG_BRANCH].string, &options, &write_options, err);
    if (ok)
        json_write_string(out, "into", result.target.name);
    return merge_reply_finish(out, req, &result, ok, err);
}

const Tool tool_merge = {
    .name = "merge",
    .title = "Merge a branch",
    .summary = "Apply a branch's changes to its parent, cell by cell. Can be undone.",
    .effect = EFFECT_WRITES,
    .scope = SCOPE_DATABASE,
    .params = merge_params,
    .example = "{\"branch\":\"add-email\",\"preview\":true}",
    .result = "The fields of `undo`, and `into`. In a conflict, `base` is the fork point or the "
              "last merge, `ours` is the parent and `theirs` is the branch. If the two strategies "
              "disagree, the conflict instead has the result of each, as `rows` and `replay`.",
    .run = run_merge,
};
