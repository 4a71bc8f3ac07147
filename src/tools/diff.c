#include "tools/tool.h"

#include "diff/impact_rows.h"
#include "operation/state_connection.h"

#include <string.h>

enum { ARG_FROM, ARG_TO, ARG_TABLE, ARG_CURSOR, ARG_LIMIT };
/* Reserved for `fromSnapshotId` and `toSnapshotId`. */
constexpr size_t SNAPSHOT_ID_BYTES = 100;

static const Param diff_params[] = {
    [ARG_FROM] =
        {.name = "from",
         .type = PARAM_STRING,
         .omit_description = true,
         .help = "main, a branch or a snapshot id. By default the fork if `to` is a branch, and "
                 "otherwise main."},
    [ARG_TO] = {.name = "to",
                .is_positional = true,
                .type = PARAM_STRING,
                .omit_description = true,
                .help = "main, a branch or a snapshot id. By default the value of `branch`."},
    [ARG_TABLE] = {.name = "table",
                   .type = PARAM_STRING,
                   .omit_description = true,
                   .help = "Compare only this table."},
    [ARG_CURSOR] = {.name = "cursor",
                    .type = PARAM_STRING,
                    .help = "Page the rows of table: 0, then nextCursor."},
    [ARG_LIMIT] = {.name = "limit",
                   .type = PARAM_INTEGER,
                   .min = 1,
                   .omit_description = true,
                   .help = "The most rows on such a page, up to the cap of a query."},
    {},
};

static bool is_main(const char *name)
{
    return strcmp(name, "main") == 0;
}

/* Resolves `name`, or the fork point of `branch_name` if `name` is nullptr. */
static bool resolve_state(StateId *out, Repository *repo, const char *name, const char *branch_name,
                          Error *err)
{
    Branch branch;
    if (name)
        return repository_resolve_state(out, repo, name, err);
    if (!repository_find_branch(&branch, repo, branch_name, err))
        return false;
    *out = branch.fork;
    return true;
}

/* Resolves main last: that takes a snapshot, which must not happen if the other name is invalid. */
static bool resolve_from_and_to(StateId *from, StateId *to, Request *req, const Argument *args,
                                Error *err)
{
    const char *to_name = args[ARG_TO].is_given ? args[ARG_TO].string
                          : req->branch         ? req->branch
                                                : "main";
    const char *from_name = args[ARG_FROM].string;
    if (!from_name && is_main(to_name))
        return error_set(
            err, ERR_BAD_ARGUMENT,
            "Pass {param:from}, such as a snapshotId from history, or a branch as {param:to}.",
            "{param:from} is required when {param:to} is main");
    if (!from_name && state_is_public_id(to_name))
        from_name = "main";
    if (is_main(to_name))
        return resolve_state(from, req->repo, from_name, nullptr, err) &&
               resolve_state(to, req->repo, to_name, nullptr, err);
    return resolve_state(to, req->repo, to_name, nullptr, err) &&
           resolve_state(from, req->repo, from_name, to_name, err);
}

static bool check_table_exists(const Diff *diff, const char *table, Error *err)
{
    const Schema *schemas[] = {&diff->before_schema, &diff->after_schema};
    NameSuggestions suggestions = {.requested_name = table};
    for (size_t schema_index = 0; schema_index < COUNT_OF(schemas); schema_index++) {
        for (size_t i = 0; i < schemas[schema_index]->count; i++) {
            const SchemaObject *object = &schemas[schema_index]->objects[i];
            if (sqlite3_stricmp(object->table, table) == 0)
                return true;
            suggestions_add_candidate(&suggestions, object->table);
        }
    }
    error_set(err, ERR_NOT_FOUND, "Omit {param:table} to compare all tables.",
              "{param:table} '%s' exists in neither {param:from} nor {param:to}", table);
    return suggestions_prepend_hint(&suggestions, err);
}

static bool write_impact(Buffer *out, Request *req, Diff *diff, const char *table, size_t max_bytes,
                         Error *err)
{
    Impact impact = {};
    ImpactOptions options = {
        .sample_rows = req->settings->sample_rows,
        .only_table = table,
        .allows_unreadable = true,
        .warnings = req->warnings,
    };
    bool ok = impact_measure(&impact, diff, &options, err);
    if (ok)
        impact_write(out, "impact", &impact, max_bytes);
    impact_free(&impact);
    return ok;
}

static bool write_comparison(Buffer *out, Request *req, Diff *diff, const Argument *args,
                             Error *err)
{
    int64_t max_rows = req->settings->max_rows;
    RowPage page = {
        .table = args[ARG_TABLE].string,
        .cursor = args[ARG_CURSOR].string,
        .max_rows = args[ARG_LIMIT].is_given ? MIN_OF(args[ARG_LIMIT].integer, max_rows) : max_rows,
        .max_bytes = req->max_bytes - MIN_OF(req->max_bytes, SNAPSHOT_ID_BYTES),
    };
    if (page.table && !check_table_exists(diff, page.table, err))
        return false;
    return page.cursor ? impact_write_rows(out, diff, &page, err)
                       : write_impact(out, req, diff, page.table, page.max_bytes, err);
}

static bool run_diff(Buffer *out, Request *req, const Argument *args, Error *err)
{
    StateId from = 0, to = 0;
    StateComparison comparison = {};
    Store *store = repository_get_store(req->repo);
    if (args[ARG_CURSOR].is_given && !args[ARG_TABLE].is_given)
        return error_set(err, ERR_BAD_ARGUMENT,
                         "Pass {param:table}, the table whose changed rows to list.",
                         "{param:cursor} requires {param:table}");
    bool ok = resolve_from_and_to(&from, &to, req, args, err);
    store_release(store); /* The comparison can be slow and does not need the store lock. */
    ok = ok && store_begin_read(store, err) &&
         state_comparison_open(&comparison, store, from, to, err) &&
         write_comparison(out, req, &comparison.diff, args, err);
    if (ok) {
        json_write_string(out, "fromSnapshotId", state_get_public_id(store, from).string);
        json_write_string(out, "toSnapshotId", state_get_public_id(store, to).string);
    }
    state_comparison_close(&comparison);
    return ok;
}

const Tool tool_diff = {
    .name = "diff",
    .title = "Diff",
    .summary =
        "Compare two of: main, a branch, a snapshotId. With only `to`, a branch against its fork.",
    .effect = EFFECT_READS,
    .scope = SCOPE_BRANCH,
    .params = diff_params,
    .example = "{\"to\":\"add-email\"}",
    .result =
        "`impact` (the changes from `from` to `to`), `fromSnapshotId` and `toSnapshotId`; both ids "
        "are stable across pages. With `cursor`, `changes` replaces `impact`: each entry has the "
        "format of a sample, and an updated row also has the complete `row`. `nextCursor` is "
        "present if there are more entries. `cursor` also accepts a number of rows to skip.",
    .run = run_diff,
};
