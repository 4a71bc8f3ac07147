/* The write pipeline. For the database file:
 *
 *   1. capture the file, acquire the write lock, and capture what changed in between;
 *   2. apply the edit, diff against that snapshot, and run the checks (apply_and_diff.c);
 *   3. enforce approval on the measured impact (approval_check.c);
 *   4. record the operation durably, commit, and record the written pages (record.c).
 *
 * A preview runs step 2 in a sandbox. So does a write to a branch, which then stores the sandbox.
 */
#include "application_version.h"
#include "apply_and_diff.h"
#include "approval_check.h"
#include "capture.h"
#include "record.h"
#include "write_context.h"

#include "base/deadline.h"
#include "db/connection.h"
#include "db/recorder.h"
#include "sandbox/sandbox.h"

#include <stdlib.h>

static bool enforce_approval(WriteContext *context, Error *err)
{
    return approval_enforce(context->result, context->repo, context->options, context->edit->action,
                            err);
}

/* `state` and `pages` identify the stored state under `sandbox`, or are 0 and null. */
static bool apply_in_sandbox(WriteContext *context, Sandbox *sandbox, StateId state,
                             PageSource *pages, Error *err)
{
    return (context->edit->is_vacuum || connection_exec(sandbox->after, err, "BEGIN")) &&
           edit_apply_and_diff(context, (EditOrigin){sandbox->before, state, pages}, sandbox->after,
                               err);
}

static bool should_create_file(const WriteContext *context)
{
    return context->options->may_create && !context->options->branch &&
           !database_exists(&context->repo->database);
}

static bool preview_edit(WriteContext *context, Error *err)
{
    Repository *repo = context->repo;
    Sandbox sandbox = {};
    PageSource *head = nullptr;
    Branch branch = {.head = context->edit->preview_state};
    bool ok;
    if (context->options->branch || context->edit->needs_stored_origin)
        ok = (branch.head ||
              (context->options->branch
                   ? repository_find_branch(&branch, repo, context->options->branch, err)
                   : repository_resolve_state(&branch.head, repo, "main", err))) &&
             state_open(&head, repo->store, branch.head, err) &&
             sandbox_open_state(&sandbox, head, err);
    else if (should_create_file(context))
        ok = sandbox_open_state(&sandbox, pages_get_empty_source(), err);
    else
        ok = sandbox_open_file(&sandbox, &repo->database, repo->settings->clone_max_bytes, err);
    /* The sandbox is discarded, so freed pages need not be zeroed. */
    ok = ok && connection_exec(sandbox.after, err, "PRAGMA secure_delete=OFF") &&
         apply_in_sandbox(context, &sandbox, branch.head, head, err);
    sandbox_close(&sandbox);
    state_close(head);
    return ok;
}

static bool write_to_branch(WriteContext *context, Error *err)
{
    Repository *repo = context->repo;
    Sandbox sandbox = {};
    PageSource *head = nullptr;
    Branch branch;
    bool ok = repository_find_branch(&branch, repo, context->options->branch, err) &&
              repository_lock(repo, err) &&
              repository_find_branch(&branch, repo, context->options->branch, err) &&
              approval_check_preview_unused(repo, context->options, err) &&
              state_verify_if_suspect(repo->store, branch.head, err) &&
              state_open(&head, repo->store, branch.head, err) &&
              sandbox_open_state(&sandbox, head, err) &&
              apply_in_sandbox(context, &sandbox, branch.head, head, err) &&
              enforce_approval(context, err) &&
              (context->edit->is_vacuum || connection_exec(sandbox.after, err, "COMMIT"));
    PageList written_pages = patch_list_changed_pages(&sandbox.patch);
    ok = ok &&
         record_on_branch(context, &branch, branch.head, &sandbox.patch.pages, &written_pages, err);
    free(written_pages.items);
    sandbox_close(&sandbox);
    state_close(head);
    return ok;
}

static bool open_for_writing(sqlite3 **out, WriteContext *context, Error *err)
{
    Repository *repo = context->repo;
    bool is_new_file = should_create_file(context);
    if ((!is_new_file && !database_get_writer(out, &repo->database, err)) ||
        !repository_lock(repo, err) ||
        (is_new_file && !database_open_for_replacing(out, &repo->database, err)))
        return false;
    if (!database_get_writer(out, &repo->database, err) ||
        !approval_check_preview_unused(repo, context->options, err) ||
        !approval_check_not_superseded(repo, context->options, err))
        return false;
    return !sqlite3_db_readonly(*out, "main") ||
           error_set(err, ERR_READ_ONLY, "Make the file writable, or work on a branch.",
                     "%s is not writable", repo->database.path);
}

/* If COMMIT fails with ERR_DATABASE_BUSY or ERR_QUERY_ERROR, nothing was committed, and the
 * operation record is deleted. After any other error the result is unknown; the next capture
 * compares the file with `before`, and deletes the record if they are equal. */
static bool commit_transaction(WriteContext *context, sqlite3 *db, StateId before, Error *err)
{
    Repository *repo = context->repo;
    if (!database_check_not_replaced(&repo->database, err) || !deadline_disable_cancellation(err) ||
        !record_before_commit(context, before, err))
        return false;
    if (connection_exec(db, err, "COMMIT"))
        return true;
    capture_invalidate_cache(repo->store);
    if (err->code != ERR_DATABASE_BUSY && err->code != ERR_QUERY_ERROR)
        return record_report_unknown_commit(err);
    record_delete_uncommitted(context);
    return false;
}

static void record_commit(WriteContext *context, StateId before, Recorder *recorder)
{
    Repository *repo = context->repo;
    recorder_stop(recorder);
    database_update_metadata(&repo->database);
    PageList written_pages = patch_list_changed_pages(&recorder->patch);
    if (record_after_commit(context, before, &recorder->patch.pages, &written_pages,
                            recorder->is_wal))
        capture_record_commit(repo->store, &repo->database, recorder->commit);
    else
        capture_invalidate_cache(repo->store);
    free(written_pages.items);
}

static bool write_under_lock(WriteContext *context, sqlite3 *db, Error *err)
{
    Repository *repo = context->repo;
    StateConnection snapshot = {};
    Recorder recorder = {};
    StateId before;
    bool is_wal;
    bool ok = repository_capture(&before, repo, CAPTURE_NORMAL, err) &&
              database_is_wal(&is_wal, &repo->database, err) &&
              state_connection_open(&snapshot, repo->store, before, err);
    if (ok)
        recorder_start(&recorder, snapshot.pages, is_wal);
    ok = ok &&
         edit_apply_and_diff(context, (EditOrigin){snapshot.db, before, snapshot.pages}, db, err) &&
         enforce_approval(context, err) && commit_transaction(context, db, before, err);
    if (ok)
        record_commit(context, before, &recorder);
    recorder_free(&recorder);
    state_connection_close(&snapshot);
    return ok;
}

static bool write_to_file(WriteContext *context, sqlite3 *db, Error *err)
{
    Repository *repo = context->repo;
    bool ok = repository_capture(nullptr, repo, CAPTURE_BEFORE_LOCK, err) &&
              connection_exec(db, err, "BEGIN IMMEDIATE") && write_under_lock(context, db, err);
    if (!sqlite3_get_autocommit(db) &&
        sqlite3_exec(db, "ROLLBACK", nullptr, nullptr, nullptr) != SQLITE_OK)
        context->edit->requires_reconnect = true;
    /* A virtual table is not notified of the rollback of direct writes to its shadow tables, and
     * may have cached them. Resetting the schema disconnects it. */
    if (!ok && context->edit->writes_shadow_tables &&
        sqlite3_exec(db, "PRAGMA writable_schema=RESET", nullptr, nullptr, nullptr) != SQLITE_OK)
        context->edit->requires_reconnect = true;
    return ok;
}

/* If another program has committed since `epoch`, the file is not the result of the VACUUM alone.
 * The operation is then recorded as changing nothing, and the next capture stores the pages. */
static void record_vacuum(WriteContext *context, StateId before, Epoch epoch, bool is_wal)
{
    Database *database = &context->repo->database;
    LivePageSource live = {};
    Error ignored;
    deadline_pause();
    bool is_own_result =
        live_open(&live, database, &ignored) && epoch && database_get_epoch(database) == epoch;
    record_after_commit(context, before, is_own_result ? &live.pages : nullptr, nullptr, is_wal);
    deadline_resume();
    live_close(&live);
}

/* VACUUM acquires the write lock itself, and may renumber rowids. */
static bool vacuum_file(WriteContext *context, sqlite3 *db, Error *err)
{
    Repository *repo = context->repo;
    StateId before;
    bool is_wal;
    Epoch epoch = database_get_epoch(&repo->database);
    repository_save_application_version(repo);
    context->touched.is_unbounded = true;
    edit_complete_result(context);
    if (!enforce_approval(context, err) ||
        !repository_capture(&before, repo, CAPTURE_NORMAL, err) ||
        !database_is_wal(&is_wal, &repo->database, err) ||
        !record_before_commit(context, before, err))
        return false;
    capture_invalidate_cache(repo->store);
    if (!context->edit->apply(context->edit, db, &context->touched, err)) {
        record_delete_uncommitted(context);
        return false;
    }
    record_vacuum(context, before, epoch, is_wal);
    return !context->edit->verify || context->edit->verify(context->edit, db, err) ||
           error_set_hint(
               err,
               "The VACUUM was committed, because it cannot be rolled back. It changes no row.");
}

static bool write_to_main(WriteContext *context, Error *err)
{
    /* Preview first if the edit is certain to lack approval, so that it takes no lock and no
     * snapshot, or if the file does not exist, so that a failure creates none. */
    bool can_skip_preview = context->edit->is_valid_on_empty_database &&
                            !context->options->preview_id && !context->options->approved_preview_id;
    if (approval_is_missing(context->repo, context->options, context->edit->is_destructive) ||
        (should_create_file(context) && !can_skip_preview)) {
        if (!preview_edit(context, err) || !enforce_approval(context, err))
            return false;
    }
    sqlite3 *db;
    bool is_new_file = should_create_file(context);
    bool ok = open_for_writing(&db, context, err) &&
              (context->edit->is_vacuum ? vacuum_file : write_to_file)(context, db, err);
    if (ok)
        database_checkpoint_wal(&context->repo->database);
    else if (err->code == ERR_UNAVAILABLE || err->code == ERR_LIMIT_EXCEEDED)
        database_finish_rollback(&context->repo->database);
    if (context->edit->requires_reconnect || (!ok && err->code == ERR_UNAVAILABLE))
        database_close(&context->repo->database);
    if (!ok && is_new_file)
        database_remove_if_empty(&context->repo->database);
    return ok;
}

bool pipeline_run(WriteResult *out, Repository *repo, Edit *edit, const WriteOptions *options,
                  Error *err)
{
    WriteContext context = {.repo = repo, .edit = edit, .options = options, .result = out};
    bool ok = options->is_preview ? preview_edit(&context, err)
              : options->branch   ? write_to_branch(&context, err)
                                  : write_to_main(&context, err);
    touched_free(&context.touched);
    buffer_free(&edit->request);
    operation_details_free(&edit->details);
    return ok;
}
