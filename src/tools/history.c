#include "tools/tool.h"

#include "operation/state_connection.h"
#include "snapshot/history.h"

#include <math.h>
#include <string.h>

enum { ARG_LIMIT, ARG_TABLE, ARG_OPERATION, ARG_BEFORE };
constexpr int64_t DEFAULT_LIMIT = 20;
constexpr size_t MAX_SUMMARY_STRING_BYTES = 500;
/* Reserved for the closing brackets and `nextBefore`. */
constexpr size_t CLOSING_BYTES = 80;

static const Param history_params[] = {
    [ARG_LIMIT] = {.name = "limit",
                   .type = PARAM_INTEGER,
                   .min = 1,
                   .omit_description = true,
                   .help = "The most operations to list. The default is 20."},
    [ARG_TABLE] = {.name = "table",
                   .type = PARAM_STRING,
                   .omit_description = true,
                   .help = "List only the operations that changed this table."},
    [ARG_OPERATION] = {.name = "operationId",
                       .is_positional = true,
                       .type = PARAM_STRING,
                       .omit_description = true,
                       .help =
                           "Show only this one, with its whole SQL, definitions and sample rows."},
    [ARG_BEFORE] = {.name = "before",
                    .type = PARAM_STRING,
                    .omit_description = true,
                    .help =
                        "List those older than this operation: the nextBefore of the page before."},
    {},
};

static void write_optional_string(Buffer *out, const char *key, const char *string,
                                  size_t max_bytes)
{
    if (!string)
        return;
    Value value = value_from_string(string);
    value_write_json(out, key, &value, max_bytes);
}

static bool write_operation_id(Buffer *out, const char *key, Request *req, int64_t id, Error *err)
{
    Operation referenced = {};
    bool ok = !id || history_get(&referenced, req->arena, repository_get_store(req->repo), id, err);
    if (referenced.id)
        json_write_string(out, key, history_get_public_id(&referenced).string);
    return ok;
}

static bool write_relations(Buffer *out, Request *req, const Operation *operation, Error *err)
{
    Store *store = repository_get_store(req->repo);
    Branch branch, merged_branch;
    int64_t undo_id;
    if (!branch_get(&branch, store, operation->branch, err) ||
        !branch_get(&merged_branch, store, operation->merged_branch, err) ||
        !history_find_undo(&undo_id, store, operation->id, err))
        return false;
    json_write_string(out, "branch", branch.name);
    if (operation->merged_branch)
        json_write_string(out, "merged", merged_branch.name);
    else if (operation->source && state_get_info(store, operation->source))
        json_write_string(out, "restored", state_get_public_id(store, operation->source).string);
    if (!operation->after)
        json_write_bool(out, "uncertain", true);
    if (history_has_external_write_before(store, operation))
        json_write_bool(out, "externalWriteBefore", true);
    return write_operation_id(out, "undoes", req, operation->undoes, err) &&
           write_operation_id(out, "undoneBy", req, undo_id, err);
}

/* Opens the JSON object of `operation`. The caller writes `impact` and closes it. */
static bool open_entry(Buffer *out, Request *req, const Operation *operation,
                       size_t max_string_bytes, Error *err)
{
    json_open_object(out, nullptr);
    json_write_string(out, "operationId", history_get_public_id(operation).string);
    json_write_string(
        out, "snapshotId",
        state_get_public_id(repository_get_store(req->repo), operation->before).string);
    if (operation->after)
        json_write_string(
            out, "afterSnapshotId",
            state_get_public_id(repository_get_store(req->repo), operation->after).string);
    json_write_time(out, "time", operation->time_ms);
    json_write_real(out, "durationMs", round((double)operation->duration_us / 10) / 100);
    json_write_string(out, "tool", operation->tool);
    write_optional_string(out, "client", operation->client, max_string_bytes);
    write_optional_string(out, "sql", operation->sql, max_string_bytes);
    write_optional_string(out, "message", operation->message, max_string_bytes);
    json_write_string(out, "risk", operation->risk);
    return write_relations(out, req, operation, err);
}

static bool write_summary_entry(Buffer *out, Request *req, const Operation *operation, Error *err)
{
    if (!open_entry(out, req, operation, MIN_OF(MAX_SUMMARY_STRING_BYTES, req->max_bytes / 10),
                    err))
        return false;
    if (strlen(operation->summary) <= req->max_bytes / 4)
        json_write_raw(out, "impact", operation->summary, strlen(operation->summary));
    else
        warnings_add(req->warnings,
                     "An impact was too large to list. Pass its operationId to see it.");
    json_close_object(out);
    return true;
}

static bool write_detailed_entry(Buffer *out, Request *req, const Operation *operation,
                                 const char *table, Error *err)
{
    Impact impact = {};
    ImpactOptions options = {.sample_rows = req->settings->sample_rows,
                             .only_table = table,
                             .allows_unreadable = true,
                             .warnings = req->warnings};
    size_t start = out->length;
    if (!operation->after)
        return write_summary_entry(out, req, operation, err);
    bool ok = open_entry(out, req, operation, req->max_bytes / 3, err) &&
              state_comparison_measure(&impact, repository_get_store(req->repo), operation->before,
                                       operation->after, &options, err);
    size_t used_bytes = out->length - start + CLOSING_BYTES;
    impact_write(out, "impact", &impact, req->max_bytes - MIN_OF(req->max_bytes, used_bytes));
    json_close_object(out);
    impact_free(&impact);
    return ok;
}

static bool write_single_operation(Buffer *out, Request *req, const Argument *args, Error *err)
{
    Operation operation;
    json_open_array(out, "operations");
    bool ok = history_find(&operation, req->arena, repository_get_store(req->repo),
                           args[ARG_OPERATION].string, err) &&
              write_detailed_entry(out, req, &operation, args[ARG_TABLE].string, err);
    json_close_array(out);
    return ok;
}

static bool write_page(Buffer *out, Request *req, BranchId branch, const Argument *args, Error *err)
{
    Store *store = repository_get_store(req->repo);
    int64_t limit = args[ARG_LIMIT].is_given ? args[ARG_LIMIT].integer : DEFAULT_LIMIT, next_id = 0;
    size_t max_length = out->length + req->max_bytes - CLOSING_BYTES;
    Operation last_listed = {}, operation;
    bool ok = !args[ARG_BEFORE].is_given ||
              history_find(&last_listed, req->arena, store, args[ARG_BEFORE].string, err);
    json_open_array(out, "operations");
    for (int64_t count = 0; ok; count++, last_listed = operation) {
        size_t entry_start = out->length;
        ok = history_find_previous(&next_id, store, branch, last_listed.id, args[ARG_TABLE].string,
                                   err);
        if (!ok || !next_id || count == limit)
            break;
        ok = history_get(&operation, req->arena, store, next_id, err) &&
             write_summary_entry(out, req, &operation, err);
        if (out->length > max_length && count > 0) {
            out->length = entry_start;
            break;
        }
    }
    json_close_array(out);
    if (next_id)
        json_write_string(out, "nextBefore", history_get_public_id(&last_listed).string);
    return ok;
}

static bool run_history(Buffer *out, Request *req, const Argument *args, Error *err)
{
    Branch branch;
    return repository_open_history(req->repo, err) &&
           repository_find_branch(&branch, req->repo, req->branch, err) &&
           (args[ARG_OPERATION].is_given ? write_single_operation(out, req, args, err)
                                         : write_page(out, req, branch.id, args, err));
}

/* With `operationId` the result includes rows. */
static bool is_listing(const cJSON *arguments)
{
    return !json_get_member(arguments, "operationId");
}

const Tool tool_history = {
    .name = "history",
    .title = "History",
    .summary = "List past writes, newest first, or one in full.",
    .effect = EFFECT_READS,
    .scope = SCOPE_BRANCH,
    .is_listing = is_listing,
    .params = history_params,
    .example = "{\"limit\":5}",
    .result =
        "`operations`, each with `operationId`, `snapshotId` (the state before the operation), "
        "`afterSnapshotId`, `time`, `durationMs` (measured up to the commit), `tool`, `client`, "
        "`sql`, `message`, `risk`, `branch` and `impact`, and if applicable `undoes`, `undoneBy`, "
        "`merged`, `restored`, `uncertain` (the outcome is unknown because of a crash) and "
        "`externalWriteBefore` (another program wrote between the previous operation and this "
        "one). `nextBefore` is present if there are more operations.",
    .run = run_history,
};
