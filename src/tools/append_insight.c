#include "tools/tool.h"

#include "common/memo.h"

#include <string.h>

enum { ARG_INSIGHT };
constexpr size_t MAX_INSIGHT_BYTES = 4000;

static const Param insight_params[] = {
    [ARG_INSIGHT] = {.name = "insight",
                     .type = PARAM_STRING,
                     .required = true,
                     .omit_description = true,
                     .help = "What was found, in at most 4,000 bytes. It is kept as one line."},
    {},
};

static bool run_append_insight(Buffer *out, Request *req, const Argument *args, Error *err)
{
    size_t length = strlen(args[ARG_INSIGHT].string);
    if (length > MAX_INSIGHT_BYTES)
        return error_set(err, ERR_LIMIT_EXCEEDED, "Shorten it, or split it into several insights.",
                         "`insight` has %zu bytes, which exceeds the limit of %zu", length,
                         MAX_INSIGHT_BYTES);
    char *insight = arena_copy(req->arena, args[ARG_INSIGHT].string, length);
    string_replace_control_chars(insight, length);
    if (strspn(insight, " ") == length)
        return error_set(err, ERR_BAD_ARGUMENT, "Describe the finding.", "`insight` is empty");

    /* Open the database first, so that no memo is created for a mistyped name. */
    sqlite3 *db = nullptr;
    Buffer memo = {};
    bool ok = repository_get_reader(&db, req->repo, nullptr, nullptr, err) &&
              repository_add_insight(req->repo, insight, err) &&
              memo_append_newest(&memo, req->repo, req->max_bytes, err);
    json_write_string(out, "memo", buffer_get_string(&memo));
    buffer_free(&memo);
    return ok;
}

const Tool tool_append_insight = {
    .name = "append_insight",
    .title = "Note an insight",
    .summary = "Append a finding to the persistent resource memo://insights.",
    .effect = EFFECT_ADDS,
    .scope = SCOPE_DATABASE,
    .params = insight_params,
    .example = "{\"insight\":\"Most orders are placed on Mondays.\"}",
    .result = "`memo`: the numbered insights, oldest first. The memo is stored in the data "
              "directory, not in the database.",
    .run = run_append_insight,
};
