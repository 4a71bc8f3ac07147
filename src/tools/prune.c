#include "tools/tool.h"

#include "base/platform.h"
#include "snapshot/prune.h"
#include "snapshot/state.h"

enum { ARG_KEEP_DAYS, ARG_ALL };

static const Param prune_params[] = {
    [ARG_KEEP_DAYS] = {.name = "keepDays",
                       .type = PARAM_INTEGER,
                       .max = 36500,
                       .help =
                           "Forget every operation older than this, even among the newest ten."},
    [ARG_ALL] = {.name = "all", .type = PARAM_BOOLEAN, .help = "Forget all history, however new."},
    {},
};

static bool check_approved(Request *req, Error *err)
{
    if (req->is_approved)
        return true;
    req->report->preview_id = (PublicId){"prune"};
    json_write_string(req->details, "previewId", "prune");
    return error_set(
        err, ERR_CONFIRMATION_REQUIRED, "",
        "This permanently erases history of %s: the pruned operations can no longer be undone.",
        req->location->path);
}

static bool is_by_age(const Argument *args)
{
    return args[ARG_ALL].boolean || args[ARG_KEEP_DAYS].is_given;
}

static PrunePolicy choose_policy(const Store *store, const Argument *args)
{
    if (is_by_age(args))
        return prune_get_age_policy(args[ARG_ALL].boolean ? 0 : args[ARG_KEEP_DAYS].integer);
    PrunePolicy policy = prune_get_default_policy(store);
    policy.is_batched = false;
    return policy;
}

static bool lock_store(Repository *repo, bool deletes_all, Error *err)
{
    Store *store = repository_get_store(repo);
    sqlite3 *db;
    if (repository_lock(repo, err))
        return true;
    if (err->code != ERR_SNAPSHOT_FAILED)
        return false;
    prune_prepare_for_full_disk(
        store, deletes_all && repository_get_reader(&db, repo, nullptr, nullptr, &(Error){}));
    if (repository_lock(repo, err))
        return true;
    if (prune_has_removed_state_files(store))
        error_set_hint(err, "History is partly pruned. Free some disk space, and prune again.");
    return false;
}

static bool run_prune(Buffer *out, Request *req, const Argument *args, Error *err)
{
    Store *store = repository_get_store(req->repo);
    int64_t pruned_count = 0;
    StateId current_state;
    Error capture_error;
    sqlite3 *db;
    if (platform_stat(nullptr, store_get_directory(store)) == FILE_MISSING) {
        if (!repository_get_reader(&db, req->repo, nullptr, nullptr, err))
            return false;
        warnings_add(req->warnings, "Nothing was pruned, because no store exists for the path %s.",
                     req->location->path);
        json_write_integer(out, "forgotten", 0);
        return true;
    }
    if ((is_by_age(args) && !check_approved(req, err)) ||
        !lock_store(req->repo, args[ARG_ALL].boolean, err))
        return false;
    /* The newest state may be retained, so capture the file first: otherwise that state could hold
     * rows that the application has since deleted. No state is retained once the files are removed.
     */
    bool is_captured = prune_has_removed_state_files(store) ||
                       repository_resolve_state(&current_state, req->repo, "main", &capture_error);
    bool is_readable = is_captured || capture_error.code == ERR_SNAPSHOT_FAILED;
    StateId head = state_get_main_head(store);
    PrunePolicy policy = choose_policy(store, args);
    if (!prune_erase(&pruned_count, store, &policy, is_readable, req->warnings, err))
        return false;
    if (!is_captured && state_get_info(store, head))
        warnings_add(req->warnings,
                     "The database cannot be %s, so its last captured state is retained: %s.",
                     is_readable ? "captured" : "read", capture_error.message);
    json_write_integer(out, "forgotten", pruned_count);
    return true;
}

const Tool tool_prune = {
    .name = "prune",
    .title = "Prune history",
    .summary = "Forget old operations and erase their snapshots for good. By default, those that "
               "are due: older than 30 days, or past the size limit.",
    .effect = EFFECT_WRITES,
    .scope = SCOPE_DATABASE,
    .write_target = WRITE_TARGET_HISTORY,
    .supports_hidden_columns = true,
    .is_irreversible = true,
    .erases_history = true,
    .is_hidden_from_mcp = true,
    .params = prune_params,
    .example = "{\"keepDays\":7}",
    .result = "`forgotten`: the number of operations deleted. `warnings` names everything in the "
              "data directory that may still hold deleted data.",
    .run = run_prune,
};
