/* A restore copies a stored state into the database file with the backup API, so SQLite's locks and
 * journal protect it, and other programs see one commit.
 *
 * The backup API rejects a destination that is in a transaction, but a step of zero pages acquires
 * the write lock. The file is captured under that lock, and approval is enforced again if it has
 * changed, so no commit can occur between the snapshot and the restore.
 *
 * Only the pages that differ are written. They are found by reading the file, not from history, so
 * a restore also repairs undetected corruption. */
#include "application_version.h"
#include "apply_and_diff.h"
#include "approval_check.h"
#include "capture.h"
#include "corrupt_file.h"
#include "record.h"
#include "unknown_impact.h"
#include "write_context.h"

#include "base/deadline.h"
#include "db/backup.h"
#include "db/compatibility.h"
#include "db/connection.h"

#include <stdlib.h>

typedef struct {
    WriteContext context;
    BranchId branch;
    StateId target;
    StateId current;        /* 0 while the file is missing or corrupt. */
    StateId expected_state; /* For an undo, the state that `current` must equal; otherwise 0. */
    bool is_corrupt;
    bool is_wal; /* The file is in WAL mode, as read under the write lock. */
    StateConnection source;
    PageList changed_pages;
} RestoreContext;

static bool measure_impact(Impact *out, RestoreContext *restore, StateId from, StateId to,
                           Error *err)
{
    ImpactOptions impact_options = {
        .sample_rows = restore->context.repo->settings->sample_rows,
        .allows_unreadable = true,
        .compares_sequences = true,
        .warnings = restore->context.options->warnings,
    };
    return state_comparison_measure(out, restore->context.repo->store, from, to, &impact_options,
                                    err);
}

/* Sets *out to true if the restore would discard anything but the operation that its snapshot
 * precedes. That is destructive whatever the size of the impact. */
static bool has_later_changes(bool *out, RestoreContext *restore, Error *err)
{
    Store *store = restore->context.repo->store;
    Arena arena = {};
    Operation operation = {};
    Impact later_impact = {};
    *out = restore->is_corrupt;
    if (!restore->current || impact_is_empty(&restore->context.result->impact))
        return true;
    bool ok = history_find_by_snapshot(&operation.id, store, BRANCH_MAIN, restore->target, err) &&
              (!operation.id || history_get(&operation, &arena, store, operation.id, err)) &&
              (!operation.after || operation.after == restore->current ||
               measure_impact(&later_impact, restore, operation.after, restore->current, err));
    *out = !ok || !operation.after || !impact_is_empty(&later_impact);
    impact_free(&later_impact);
    arena_free(&arena);
    /* A third state that cannot be read must not block the restore of a valid snapshot. */
    return ok || err->code == ERR_SNAPSHOT_CORRUPT || err->code == ERR_UNSUPPORTED_SCHEMA;
}

/* An undo must preserve later writes, so it can use a restore only if there are none. */
static bool check_unmodified(RestoreContext *restore, Error *err)
{
    StatePath path = {};
    bool is_modified = !restore->current;
    bool ok = is_modified || history_list_path(&path, restore->context.repo->store,
                                               restore->expected_state, restore->current, err);
    for (size_t i = 0; i < path.count; i++)
        is_modified |= path.items[i].changes_pages;
    free(path.items);
    return ok && (!is_modified || error_set(err, ERR_CONFLICT, "Nothing was changed.",
                                            "the database has been modified since the operation"));
}

static bool mark_preview_id(RestoreContext *restore, Error *err)
{
    WriteContext *context = &restore->context;
    int64_t newest_id;
    if (!history_find_previous(&newest_id, context->repo->store, restore->branch, 0, nullptr, err))
        return false;
    approval_mark_restore(context->result, context->options, newest_id);
    return true;
}

static bool enforce_approval(RestoreContext *restore, Error *err)
{
    WriteContext *context = &restore->context;
    if (approval_enforce(context->result, context->repo, context->options, context->edit->action,
                         err))
        return true;
    if (context->options->discards_later_writes && err->code != ERR_NOT_FOUND) {
        Error rejection = *err;
        return error_set(
            err, rejection.code, rejection.hint,
            "Approval also discards whatever other programs write until the restore commits. %s",
            rejection.message);
    }
    if (err->code == ERR_IMPACT_CHANGED && !restore->expected_state)
        error_set_hint(
            err,
            "Nothing was changed. Review the impact given here, and confirm it. If another program "
            "keeps writing, {param:discardLaterWrites} extends the approval to its writes.");
    return false;
}

static bool measure_and_enforce_approval(RestoreContext *restore, Error *err)
{
    WriteContext *context = &restore->context;
    WriteResult *result = context->result;
    write_result_free(result);
    if (restore->expected_state && !check_unmodified(restore, err))
        return false;
    if (!measure_impact(&result->impact, restore, restore->current, restore->target, err)) {
        if (err->code != ERR_UNSUPPORTED_SCHEMA)
            return false;
        write_result_set_unknown_impact(result, restore->current, restore->target,
                                        context->options->warnings, err);
    }
    edit_complete_result(context);
    return (result->is_destructive || context->options->branch || restore->expected_state ||
            has_later_changes(&result->is_destructive, restore, err)) &&
           mark_preview_id(restore, err) &&
           (context->options->is_preview || enforce_approval(restore, err));
}

static bool restore_branch(RestoreContext *restore, Error *err)
{
    WriteContext *context = &restore->context;
    Branch branch;
    if (!repository_find_branch(&branch, context->repo, context->options->branch, err))
        return false;
    restore->branch = branch.id;
    restore->current = branch.head;
    /* write_restore() has verified its target, but an undo has not. */
    if (restore->expected_state && !context->options->is_preview &&
        !state_verify_if_suspect(context->repo->store, restore->target, err))
        return false;
    return measure_and_enforce_approval(restore, err) &&
           (context->options->is_preview ||
            record_on_branch(context, &branch, restore->target, nullptr, nullptr, err));
}

/* A restore copies pages, so it works even if the linked SQLite cannot parse the schema. */
static bool open_writer(Database *database, Error *err)
{
    sqlite3 *db;
    if (database_get_writer(&db, database, err) &&
        connection_exec(db, err, "SELECT 1 FROM sqlite_schema LIMIT 1"))
        return true;
    if (err->code != ERR_UNSUPPORTED_SCHEMA ||
        compatibility_check_schema(database->path, err) == SCHEMA_CORRUPT ||
        !database_open_for_replacing(&db, database, err))
        return false;
    connection_ignore_schema_errors(db);
    /* With a newer schema format even this fails, which leaves SQLite's default: also FULL. */
    return connection_exec(db, err, "PRAGMA synchronous=FULL") ||
           err->code == ERR_UNSUPPORTED_SCHEMA;
}

static bool capture_current_state(RestoreContext *restore, Error *err)
{
    Repository *repo = restore->context.repo;
    if (!database_exists(&repo->database))
        return true;
    if (open_writer(&repo->database, err) &&
        repository_capture(&restore->current, repo, CAPTURE_NORMAL, err)) {
        repository_save_application_version(repo);
        return true;
    }
    restore->current = 0;
    restore->is_corrupt = err->code == ERR_NOT_A_DATABASE;
    restore->context.edit->action =
        "The file is corrupt, and its content cannot be read. This restore replaces it, and";
    return restore->is_corrupt;
}

/* A backup from a database with no pages would commit within its first step. */
static bool open_source(RestoreContext *restore, Error *err)
{
    Store *store = restore->context.repo->store;
    StateConnection *source = &restore->source;
    if (state_get_info(store, restore->target)->page_count)
        return state_connection_open(source, store, restore->target, err);
    const StateInfo *current = state_get_info(store, restore->current);
    return connection_open(&source->db, ":memory:", ACCESS_WRITE, nullptr, err) &&
           connection_exec(source->db, err, "PRAGMA page_size=%u; PRAGMA user_version=0",
                           (current ? current : state_get_info(store, restore->target))->page_size);
}

/* Fills `err` for the backup's result `code`. The journal mode and page size are queried again,
 * because another program may have changed them just before the lock was acquired. */
static bool report_backup_error(int code, RestoreContext *restore, Error *err)
{
    Database *database = &restore->context.repo->database;
    uint32_t snapshot_page_size =
        state_get_info(restore->context.repo->store, restore->target)->page_size;
    int64_t page_size;
    bool is_wal;
    Error ignored;
    connection_get_error(database->writer, err);
    if (code != SQLITE_READONLY || !database_is_wal(&is_wal, database, &ignored) || !is_wal ||
        !connection_query_integer(&page_size, database->writer, &ignored, "PRAGMA page_size") ||
        page_size == snapshot_page_size)
        return false;
    return error_set(err, ERR_CONFLICT,
                     "Nothing was changed. Export the snapshot as a separate database, or switch "
                     "the file out of WAL mode first.",
                     "the snapshot has a page size of %u, and a file in WAL mode cannot change its "
                     "page size of %u",
                     snapshot_page_size, (uint32_t)page_size);
}

static bool list_changed_pages(RestoreContext *restore, Error *err)
{
    Repository *repo = restore->context.repo;
    LivePageSource live;
    bool ok =
        live_open_locked(&live, &repo->database, err) &&
        state_list_changes(&restore->changed_pages, repo->store, restore->target, &live.pages, err);
    restore->is_wal = live.is_wal;
    live_close(&live);
    return ok;
}

/* Returns the result code of the last backup step, or SQLITE_ABORT with `err` set. */
static int copy_under_lock(RestoreContext *restore, sqlite3_backup *backup, bool *is_recorded,
                           Error *err)
{
    Repository *repo = restore->context.repo;
    StateId head;
    int code = sqlite3_backup_step(backup, 0);
    if (code != SQLITE_OK)
        return code;
    if (!repository_capture(&head, repo, CAPTURE_IN_BACKUP, err))
        return SQLITE_ABORT;
    bool has_changed = restore->current ? head != restore->current
                                        : state_get_info(repo->store, head)->page_count > 1;
    restore->current = head;
    if ((has_changed && !measure_and_enforce_approval(restore, err)) ||
        !list_changed_pages(restore, err) || !deadline_disable_cancellation(err) ||
        !record_before_commit(&restore->context, head, err))
        return SQLITE_ABORT;
    *is_recorded = true;
    return restore->source.pages
               ? backup_write_changes(backup, restore->source.db, &restore->changed_pages)
               : sqlite3_backup_step(backup, -1);
}

static bool copy_into_file(RestoreContext *restore, sqlite3 *db, bool will_be_wal, Error *err)
{
    bool is_recorded = false;
    sqlite3_backup *backup = sqlite3_backup_init(db, "main", restore->source.db, "main");
    if (!backup)
        return connection_get_error(db, err);
    int code = copy_under_lock(restore, backup, &is_recorded, err);
    sqlite3_backup_finish(backup);
    capture_invalidate_cache(restore->context.repo->store);
    if (code == SQLITE_DONE) {
        record_after_commit(&restore->context, restore->target, nullptr, nullptr,
                            restore->is_wal || will_be_wal);
        return true;
    }
    if (is_recorded && code == SQLITE_BUSY)
        record_delete_uncommitted(&restore->context);
    if (code != SQLITE_ABORT)
        report_backup_error(code, restore, err);
    return is_recorded && code != SQLITE_BUSY && record_report_unknown_commit(err);
}

/* A missing, corrupt or empty file has lost its journal mode, so the stored mode is applied. */
static bool should_restore_wal_mode(const RestoreContext *restore)
{
    Store *store = restore->context.repo->store;
    if (!restore->current)
        return state_get_info(store, state_get_main_head(store))->is_wal;
    return !state_get_info(store, restore->current)->page_count &&
           state_get_info(store, restore->target)->is_wal;
}

static bool restore_file(RestoreContext *restore, Error *err)
{
    Repository *repo = restore->context.repo;
    sqlite3 *db;
    Error ignored;
    if (!capture_current_state(restore, err) || !measure_and_enforce_approval(restore, err)) {
        database_close(&repo->database);
        return false;
    }
    if (restore->context.options->is_preview)
        return true;
    if (restore->expected_state && !state_verify(repo->store, restore->target, err))
        return false;
    bool needs_wal = should_restore_wal_mode(restore);
    bool ok = (!restore->is_corrupt ||
               corrupt_file_back_up_and_reset(repo, restore->context.options->warnings, err)) &&
              (restore->current || database_open_for_replacing(&db, &repo->database, err)) &&
              database_get_writer(&db, &repo->database, err) && open_source(restore, err) &&
              copy_into_file(restore, db, needs_wal, err);
    if (ok && needs_wal) {
        connection_ignore_schema_errors(db);
        /* The restore has committed, and is valid in either journal mode. */
        (void)connection_exec(db, &ignored, "PRAGMA journal_mode=WAL");
    }
    state_connection_close(&restore->source);
    free(restore->changed_pages.items);
    database_close(&repo->database);
    return ok;
}

bool write_restore(WriteResult *out, Repository *repo, const char *snapshot_id,
                   const WriteOptions *options, Error *err)
{
    Edit edit = {.action = "This restore", .record.tool = "restore_snapshot"};
    RestoreContext restore = {
        .context = {.repo = repo, .edit = &edit, .options = options, .result = out},
        .branch = BRANCH_MAIN};
    restore.context.touched.is_unbounded = true;
    buffer_format(&edit.request, "restore %s", snapshot_id);
    deadline_pause();
    /* The id is also resolved before locking, so that an invalid id creates no store. */
    bool ok = store_begin_read(repo->store, err) &&
              state_find(&restore.target, repo->store, snapshot_id, err) &&
              repository_lock(repo, err) && approval_check_preview_unused(repo, options, err) &&
              state_find(&restore.target, repo->store, snapshot_id, err) &&
              state_verify(repo->store, restore.target, err);
    edit.record.source = restore.target;
    ok = ok && (options->branch ? restore_branch : restore_file)(&restore, err);
    deadline_resume();
    buffer_free(&edit.request);
    return ok;
}

bool write_restore_as_undo(WriteResult *out, Repository *repo, const Operation *operation,
                           const WriteOptions *options, Error *err)
{
    Edit edit = {.action = "This undo", .record = {.tool = "undo", .undoes = operation->id}};
    RestoreContext restore = {
        .context = {.repo = repo, .edit = &edit, .options = options, .result = out},
        .branch = BRANCH_MAIN,
        .target = operation->before,
        .expected_state = operation->after};
    restore.context.touched.is_unbounded = true;
    buffer_format(&edit.request, "undo %lld", (long long)operation->id);
    deadline_pause();
    bool ok = approval_check_preview_unused(repo, options, err) &&
              (options->branch ? restore_branch : restore_file)(&restore, err);
    deadline_resume();
    buffer_free(&edit.request);
    return ok;
}
