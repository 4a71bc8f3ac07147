/* Creating and discarding branches. Neither copies or removes a page. */
#include "approval_check.h"
#include "repository_private.h"
#include "unknown_impact.h"

#include <stdio.h>
#include <string.h>

static bool commit_branch(Store *store, Branch *branch, Error *err)
{
    bool ok =
        store_begin_transaction(store, COMMIT_DURABLE, err) && branch_save(store, branch, err);
    return store_end_transaction(store, ok, err);
}

/* The head of a branch without writes is a state of its parent, so if `from` is a branch name, it
 * determines `forked_from` rather than the fork state. */
static bool resolve_fork(Branch *branch, Repository *repo, const char *from, Error *err)
{
    Branch origin;
    if (!repository_resolve_state(&branch->fork, repo, from, err))
        return false;
    branch->head = branch->fork;
    const StateInfo *fork = state_get_info(repo->store, branch->fork);
    branch->forked_from = fork ? fork->branch : BRANCH_MAIN;
    if (strcmp(from, "main") == 0 || state_is_public_id(from))
        return true;
    bool ok = repository_find_branch(&origin, repo, from, err);
    branch->forked_from = origin.id;
    return ok;
}

bool write_create_branch(Repository *repo, const char *name, const char *from, Error *err)
{
    Branch branch = {.created_ms = platform_get_unix_ms()};
    Store *store = repo->store;
    (void)snprintf(branch.name, sizeof branch.name, "%s", name);
    /* Without a store only main can be forked, and an invalid argument must not create a store. */
    if (!repository_lock_if_stored(repo, err))
        return false;
    return branch_check_new_name(store, name, err) && resolve_fork(&branch, repo, from, err) &&
           state_verify_if_suspect(store, branch.fork, err) &&
           branch_check_new_name(store, name, err) && commit_branch(store, &branch, err);
}

/* A corrupt branch cannot be measured, but can still be discarded. */
static bool measure_unmerged_changes(WriteResult *out, Repository *repo, const Branch *branch,
                                     const WriteOptions *options, Error *err)
{
    Branch target;
    StateId base;
    Buffer request = {};
    ImpactOptions impact_options = {.sample_rows = repo->settings->sample_rows,
                                    .allows_unreadable = true,
                                    .warnings = options->warnings};

    if (!branch_get_merge_target(&target, &base, repo->store, branch, err))
        return false;
    bool is_readable = state_comparison_measure(&out->impact, repo->store, base, branch->head,
                                                &impact_options, err);
    if (!is_readable && err->code == ERR_UNSUPPORTED_SCHEMA)
        write_result_set_unknown_impact(out, base, branch->head, options->warnings, err);
    else if (!is_readable && err->code != ERR_SNAPSHOT_CORRUPT)
        return false;

    out->is_measured = true;
    out->is_destructive = !is_readable || !impact_is_empty(&out->impact);
    out->risk = out->is_destructive ? RISK_MODERATE : RISK_LOW;
    buffer_format(&request, "discard %lld", (long long)branch->id);
    approval_assign_preview_id(out, repo, options, &request);
    buffer_free(&request);
    return true;
}

bool write_discard_branch(WriteResult *out, Repository *repo, const char *name,
                          const WriteOptions *options, Error *err)
{
    static const char action[] = "Discarding the branch loses unmerged work that";
    Branch branch;

    if (strcmp(name, "main") == 0)
        return error_set(err, ERR_BAD_ARGUMENT, "Set `name` to a branch other than main.",
                         "branch 'main' is the database file, and cannot be discarded");
    if (!repository_find_branch(&branch, repo, name, err) || !repository_lock(repo, err) ||
        !repository_find_branch(&branch, repo, name, err) ||
        !measure_unmerged_changes(out, repo, &branch, options, err) ||
        (out->is_destructive && !approval_enforce(out, repo, options, action, err)))
        return false;

    branch.is_discarded = true;
    if (!commit_branch(repo->store, &branch, err))
        return false;
    out->snapshot_id = state_get_public_id(repo->store, branch.head);
    return true;
}
