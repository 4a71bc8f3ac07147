#include "common/script_tool.h"

enum { ARG_CONFIRM = SCRIPT_ARG_COUNT, ARG_PREVIEW_ID, ARG_MESSAGE, ARG_CREATE };

static const Param execute_params[] = {
    SCRIPT_PARAMS,
    [ARG_CONFIRM] = CONFIRM_PARAM,
    [ARG_PREVIEW_ID] = PREVIEW_ID_PARAM,
    [ARG_MESSAGE] = MESSAGE_PARAM,
    [ARG_CREATE] = CREATE_PARAM,
    {},
};

static bool run_execute(Buffer *out, Request *req, const Argument *args, Error *err)
{
    WriteOptions options = write_reply_new_options(req);
    options.preview_id = args[ARG_PREVIEW_ID].string;
    options.message = args[ARG_MESSAGE].string;
    options.may_create = args[ARG_CREATE].boolean;
    return script_tool_run(out, req, args, &options, err);
}

const Tool tool_execute = {
    .name = "execute",
    .title = "Execute SQL",
    .summary = "Run SQL that writes, in one transaction, after a snapshot. A destructive change "
               "needs approval.",
    .effect = EFFECT_WRITES,
    .scope = SCOPE_BRANCH,
    .params = execute_params,
    .example =
        "{\"sql\":\"UPDATE products SET price = 12.5 WHERE id = 3\",\"message\":\"New price\"}",
    .result = "The fields of `preview`, with `operationId` and `snapshotId` (the state before the "
              "write) instead of `previewId`.",
    .run = run_execute,
};
