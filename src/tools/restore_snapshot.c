#include "common/write_reply.h"
#include "tools/tool.h"

enum { ARG_SNAPSHOT, ARG_PREVIEW, ARG_CONFIRM, ARG_PREVIEW_ID, ARG_DISCARD_LATER_WRITES };

static const Param restore_params[] = {
    [ARG_SNAPSHOT] = {.name = "snapshotId",
                      .type = PARAM_STRING,
                      .required = true,
                      .omit_description = true,
                      .help = "From the reply to a write, or from history."},
    [ARG_PREVIEW] = PREVIEW_PARAM,
    [ARG_CONFIRM] = CONFIRM_PARAM,
    [ARG_PREVIEW_ID] = PREVIEW_ID_PARAM,
    [ARG_DISCARD_LATER_WRITES] =
        {.name = "discardLaterWrites",
         .type = PARAM_BOOLEAN,
         .omit_description = true,
         .help = "The approval also covers what other programs write until the restore commits."},
    {},
};

static bool run_restore(Buffer *out, Request *req, const Argument *args, Error *err)
{
    WriteResult result = {};
    WriteOptions options = write_reply_new_options(req);
    options.is_preview = args[ARG_PREVIEW].boolean;
    options.preview_id = args[ARG_PREVIEW_ID].string;
    options.discards_later_writes = args[ARG_DISCARD_LATER_WRITES].boolean;
    bool ok = write_restore(&result, req->repo, args[ARG_SNAPSHOT].string, &options, err);
    return write_reply_finish(out, nullptr, req, &result, ok);
}

const Tool tool_restore_snapshot = {
    .name = "restore_snapshot",
    .title = "Restore a snapshot",
    .summary = "Reset the whole database to a snapshot, discarding all later writes. Also recovers "
               "a deleted or damaged file. Last resort: prefer undo.",
    .effect = EFFECT_WRITES,
    .scope = SCOPE_BRANCH,
    .params = restore_params,
    .example = "{\"snapshotId\":\"snap_1_5e0c3a\"}",
    .result = "`impact`, `risk`, `destructive` (also true if the restore discards any change other "
              "than the snapshot's own operation), and `operationId` and `snapshotId` (the state "
              "before the restore) or `previewId`. `impactUnknown` is true if the schema of either "
              "state requires a newer SQLite.",
    .run = run_restore,
};
