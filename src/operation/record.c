#include "record.h"

#include "base/deadline.h"
#include "base/log.h"
#include "base/platform.h"
#include "snapshot/capture.h"

#include <string.h>

constexpr size_t MAX_STORED_MESSAGE_BYTES = 2000;
constexpr size_t MAX_STORED_CLIENT_BYTES = 200;

static const char *truncate_string(Arena *arena, const char *string, size_t max_bytes)
{
    size_t length = string ? strlen(string) : 0;
    if (length <= max_bytes)
        return string;
    return arena_format(arena, "%.*s... (cut from %zu bytes)",
                        (int)utf8_get_prefix_length(string, length, max_bytes), string, length);
}

/* Requires a store transaction. */
static bool record_operation(WriteContext *context, BranchId branch, StateId before, Error *err)
{
    Arena arena = {};
    Buffer summary = {}, touched = {};
    Operation operation = context->edit->record;
    impact_write_summary(&summary, &context->result->impact);
    touched_pack(&touched, &context->touched);
    operation.branch = branch;
    operation.before = before;
    operation.duration_us =
        (int64_t)((platform_get_monotonic_seconds() - context->repo->call_start_seconds) * 1e6);
    operation.client = truncate_string(&arena, context->options->client, MAX_STORED_CLIENT_BYTES);
    operation.sql = truncate_string(&arena, operation.sql, MAX_STORED_SQL_BYTES);
    operation.message =
        truncate_string(&arena, context->options->message, MAX_STORED_MESSAGE_BYTES);
    operation.preview_id = context->options->preview_id ? context->options->preview_id
                                                        : context->options->approved_preview_id;
    operation.risk = risk_get_name(context->result->risk);
    operation.summary = buffer_get_string(&summary);
    const OperationDetails *details = &context->edit->details;
    bool has_details =
        context->touched.has_schema_change || details->scripts.length || details->tables.length;
    bool ok = history_add(context->repo->store, &operation, &touched,
                          has_details ? details : nullptr, err);
    context->edit->record.id = operation.id;
    context->edit->record.tag = operation.tag;
    context->edit->record.before = before;
    buffer_free(&summary);
    buffer_free(&touched);
    arena_free(&arena);
    return ok;
}

static void set_result_ids(WriteContext *context)
{
    context->result->operation_id = history_get_public_id(&context->edit->record);
    context->result->snapshot_id =
        state_get_public_id(context->repo->store, context->edit->record.before);
}

bool record_before_commit(WriteContext *context, StateId before, Error *err)
{
    Store *store = context->repo->store;
    bool ok = store_begin_transaction(store, COMMIT_DURABLE, err) &&
              record_operation(context, BRANCH_MAIN, before, err);
    if (store_end_transaction(store, ok, err))
        return true;
    capture_invalidate_cache(store); /* The record may exist; the next capture deletes it. */
    return false;
}

void record_delete_uncommitted(WriteContext *context)
{
    Store *store = context->repo->store;
    Error err;
    bool ok = store_begin_transaction(store, COMMIT_LAZY, &err) &&
              history_delete_uncommitted(store, context->edit->record.id, &err);
    if (!store_end_transaction(store, ok, &err))
        log_write(LOG_WARN, "%s", err.message);
}

bool record_report_unknown_commit(Error *err)
{
    return error_set_hint(
        err, "The commit failed, and was either fully applied or not at all. Check the disk, and "
             "then call history: if the operation is listed, it may have taken effect.");
}

bool record_after_commit(WriteContext *context, StateId parent, PageSource *pages,
                         const PageList *candidates, bool is_wal)
{
    Store *store = context->repo->store;
    StateInfo state = {.parent = parent, .operation = context->edit->record.id, .is_wal = is_wal};
    Error err;
    set_result_ids(context);
    bool ok = store_begin_transaction(store, COMMIT_LAZY, &err) &&
              state_add(store, &state, pages, candidates, &err);
    if (store_end_transaction(store, ok, &err))
        return true;
    warnings_add(context->options->warnings,
                 "The change was committed and its snapshot can be restored, but it cannot be "
                 "undone, because its result could not be recorded: %s.",
                 err.message);
    return false;
}

bool record_on_branch(WriteContext *context, Branch *branch, StateId parent, PageSource *pages,
                      const PageList *candidates, Error *err)
{
    Store *store = context->repo->store;
    StateInfo state = {.parent = parent, .branch = branch->id};
    bool ok = deadline_disable_cancellation(err) &&
              store_begin_transaction(store, COMMIT_DURABLE, err) &&
              record_operation(context, branch->id, branch->head, err);
    state.operation = context->edit->record.id;
    ok = ok && state_add(store, &state, pages, candidates, err);
    branch->head = state.id;
    if (!store_end_transaction(store, ok && branch_save(store, branch, err), err))
        return false;
    set_result_ids(context);
    return true;
}
