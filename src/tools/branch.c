#include "common/write_reply.h"
#include "tools/tool.h"

#include "base/platform.h"
#include "snapshot/state.h"

#include <string.h>

enum { ARG_ACTION, ARG_NAME, ARG_FROM, ARG_CONFIRM };
enum { ACTION_CREATE, ACTION_LIST, ACTION_DISCARD };

static const char *const action_names[] = {"create", "list", "discard", nullptr};

static const Param branch_params[] = {
    [ARG_ACTION] = {.name = "action",
                    .type = PARAM_STRING,
                    .required = true,
                    .cli_default = "list",
                    .choices = action_names,
                    .omit_description = true,
                    .help = "What to do."},
    [ARG_NAME] = {.name = "name",
                  .is_positional = true,
                  .type = PARAM_STRING,
                  .omit_description = true,
                  .help = "The branch to create or discard: up to 64 bytes, with no spaces."},
    [ARG_FROM] = {.name = "from",
                  .type = PARAM_STRING,
                  .help = "main (default), a branch or a snapshotId."},
    [ARG_CONFIRM] = CONFIRM_PARAM,
    {},
};

static bool write_unmerged_counts(Buffer *out, Request *req, StateId base, StateId head, Error *err)
{
    ChangeCount count;
    bool ok = repository_count_changes(&count, req->repo, base, head, req->warnings, err);
    if (ok) {
        json_open_object(out, "unmerged");
        json_write_integer(out, "added", count.added);
        json_write_integer(out, "removed", count.removed);
        json_write_integer(out, "changed", count.changed);
        json_write_integer(out, "schema", count.definitions);
        json_close_object(out);
    } else if (err->code == ERR_SNAPSHOT_CORRUPT) {
        json_write_bool(out, "damaged", true);
    } else if (err->code == ERR_UNSUPPORTED_SCHEMA) {
        json_write_string(out, "unsupportedSchema", err->message);
    }
    return ok || err->code == ERR_SNAPSHOT_CORRUPT || err->code == ERR_UNSUPPORTED_SCHEMA;
}

static bool write_branch(Buffer *out, Request *req, const Branch *branch, bool includes_counts,
                         Error *err)
{
    Store *store = repository_get_store(req->repo);
    Branch parent;
    StateId base;
    if (!branch_get_merge_target(&parent, &base, store, branch, err))
        return false;
    json_open_object(out, nullptr);
    json_write_string(out, "name", branch->name);
    json_write_string(out, "parent", parent.name);
    json_write_string(out, "forkSnapshotId", state_get_public_id(store, branch->fork).string);
    json_write_time(out, "created", branch->created_ms);
    json_write_integer(out, "ageSeconds",
                       MAX_OF(0, platform_get_unix_ms() - branch->created_ms) / 1000);
    bool ok = !includes_counts || write_unmerged_counts(out, req, base, branch->head, err);
    json_close_object(out);
    return ok;
}

static bool write_branches(Buffer *out, Request *req, bool includes_counts, Error *err)
{
    constexpr size_t MAX_ENTRY_BYTES = 700;
    Store *store = repository_get_store(req->repo);
    Branch branch = {};
    size_t start = out->length;
    bool ok = store_begin_read(store, err);

    json_open_array(out, "branches");
    size_t first_entry_offset = out->length;
    while (ok && (ok = branch_get_next_older(&branch, store, branch.id, err)) && branch.id) {
        if (out->length > first_entry_offset &&
            out->length - start + MAX_ENTRY_BYTES > req->max_bytes) {
            warnings_add(req->warnings,
                         "Only the newest branches fit in the reply. Discard unused ones.");
            break;
        }
        ok = write_branch(out, req, &branch, includes_counts, err);
    }
    json_close_array(out);
    return ok;
}

static bool discard_branch(Buffer *out, Request *req, const Argument *args, Error *err)
{
    WriteResult result = {};
    WriteOptions options = write_reply_new_options(req);
    if (!write_discard_branch(&result, req->repo, args[ARG_NAME].string, &options, err))
        return write_reply_finish(out, nullptr, req, &result, false);
    json_write_string(out, "snapshotId", result.snapshot_id.string);
    write_result_free(&result);
    return true;
}

static bool run_branch(Buffer *out, Request *req, const Argument *args, Error *err)
{
    int64_t action = args[ARG_ACTION].integer;
    const char *from = args[ARG_FROM].is_given ? args[ARG_FROM].string : "main";
    if (action != ACTION_LIST && !args[ARG_NAME].is_given)
        return error_set(err, ERR_BAD_ARGUMENT, "Pass the branch name as `name`.",
                         "`name` is required for `action` %s", action_names[action]);
    return (action != ACTION_CREATE ||
            write_create_branch(req->repo, args[ARG_NAME].string, from, err)) &&
           (action != ACTION_DISCARD || discard_branch(out, req, args, err)) &&
           write_branches(out, req, action == ACTION_LIST, err);
}

static bool is_listing(const cJSON *arguments)
{
    const char *action = json_get_string(arguments, "action");
    return action && strcmp(action, "list") == 0;
}

const Tool tool_branch = {
    .name = "branch",
    .title = "Branches",
    .summary = "Create, list or discard instant private forks. Pass one as `branch` to other tools "
               "to test a migration without approval, then merge.",
    .effect = EFFECT_WRITES,
    .scope = SCOPE_DATABASE,
    .is_listing = is_listing,
    .params = branch_params,
    .example = "{\"action\":\"create\",\"name\":\"add-email\"}",
    .result = "`branches`, newest first, each with `name`, `parent`, `forkSnapshotId`, `created` "
              "and `ageSeconds`. `list` adds `unmerged`, the counts of unmerged rows and schema "
              "objects. `discard` adds `snapshotId`, from which the branch can be recreated until "
              "that snapshot is pruned.",
    .run = run_branch,
};
