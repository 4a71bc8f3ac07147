#include "common/merge_reply.h"
#include "common/resolved_argument.h"
#include "tools/tool.h"

#include <string.h>

static constexpr char NEWEST_OPERATION[] = "newest";

enum { ARG_OPERATION, ARG_PREVIEW, ARG_RESOLVE, ARG_TABLES, ARG_CONFIRM, ARG_PREVIEW_ID };

static const Param undo_params[] = {
    /* Required, so that a retransmitted request cannot undo the first request's undo. */
    [ARG_OPERATION] = {.name = "operationId",
                       .type = PARAM_STRING,
                       .required = true,
                       .cli_default = NEWEST_OPERATION,
                       .resolve_default = write_get_newest_operation_id,
                       .omit_description = true,
                       .help = "From the reply to a write, or from history."},
    [ARG_PREVIEW] = PREVIEW_PARAM,
    [ARG_RESOLVE] = RESOLVE_PARAM,
    [ARG_TABLES] = TABLES_PARAM,
    [ARG_CONFIRM] = CONFIRM_PARAM,
    [ARG_PREVIEW_ID] = PREVIEW_ID_PARAM,
    {},
};

static bool run_undo(Buffer *out, Request *req, const Argument *args, Error *err)
{
    MergeResult result = merge_reply_new_result(req);
    MergeOptions options = merge_reply_get_options(req, &args[ARG_RESOLVE], &args[ARG_TABLES]);
    WriteOptions write_options = write_reply_new_options(req);
    write_options.is_preview = args[ARG_PREVIEW].boolean;
    write_options.preview_id = args[ARG_PREVIEW_ID].string;
    const char *operation_id = args[ARG_OPERATION].string;
    bool is_newest = req->is_user_initiated && strcmp(operation_id, NEWEST_OPERATION) == 0;
    bool ok = write_undo(&result, req->repo, is_newest ? nullptr : operation_id, &options,
                         &write_options, err);
    if (!ok && is_newest)
        resolved_argument_report(req, "operationId", result.undone_id.string, err);
    return merge_reply_finish(out, req, &result, ok, err);
}

const Tool tool_undo = {
    .name = "undo",
    .title = "Undo an operation",
    .summary = "Revert one operation and keep later writes. Undoing an undo is redo.",
    .effect = EFFECT_WRITES,
    .scope = SCOPE_BRANCH,
    .params = undo_params,
    .example = "{\"operationId\":\"op_1_9b27d4\",\"preview\":true}",
    .result =
        "`impact`, `risk`, `destructive`, `touchedByBoth` (the number of rows also written after "
        "the operation), `resolved`, `renumbered` (each with `table`, `from` and `to`), "
        "`renumberedCount`, `operationId` and `snapshotId`. A `CONFLICT` has `conflictCount`, "
        "`choices` (arguments with which the call succeeds) and `conflicts`, each with `reason`, "
        "`base` (the row after the operation), `ours` (the current row), `theirs` (the row before "
        "the operation), and `blockedBy` if another row blocks the change.",
    .run = run_undo,
};
