#include "retained_records.h"

#include "audit.h"

#include "base/deadline.h"
#include "base/paths.h"
#include "base/platform.h"
#include "dispatch/approval_queue.h"
#include "snapshot/store_list.h"

#include <string.h>

/* A temporary file that has not been modified for this long was left by a crash. */
constexpr int64_t MAX_TEMPORARY_FILE_AGE_MS = HOUR_MS;

static void append_name(Buffer *names, const char *name)
{
    buffer_format(names, "%s%s", names->length ? ", " : "", name);
}

/* The database of an invalid record is unknown, so it is reported for every database. */
static void report_approvals(const Request *req)
{
    const char *data_dir = req->settings->data_dir;
    Buffer ids = {};
    for (const char **id = approval_queue_list(req->arena, data_dir); *id; id++) {
        PendingApproval approval;
        Error err;
        if (approval_queue_load(&approval, data_dir, *id, &err)
                ? strcmp(approval.database, req->location->path) == 0
                : err.code != ERR_NOT_FOUND)
            append_name(&ids, *id);
        pending_approval_free(&approval);
    }
    if (ids.length)
        warnings_add(req->warnings,
                     "Pending approvals hold SQL and sample rows until they are applied, rejected "
                     "or expired. See localdb approve for: %s.",
                     buffer_get_string(&ids));
    buffer_free(&ids);
}

static void report_audit_log(const Request *req)
{
    const AuditSettings *settings = &req->workspace->config_file.config.audit;
    if (audit_has_sql(settings, req->location->path))
        warnings_add(req->warnings,
                     "The audit log is not pruned, and its SQL for this database may quote deleted "
                     "data. To erase that, delete %s and its rotated files.",
                     settings->log_path);
}

/* Appends the path of each entry of `directory` that starts with `prefix` and that remains. */
static void remove_abandoned_files(Buffer *remaining_paths, Arena *arena, const char *directory,
                                   const char *prefix)
{
    const char **names;
    if (!platform_list_directory(&names, arena, directory, &(Error){}))
        return;
    for (; *names; names++) {
        FileMetadata metadata;
        const char *path = path_join(arena, directory, *names);
        if (strncmp(*names, prefix, strlen(prefix)) == 0 &&
            platform_stat(&metadata, path) == FILE_REGULAR &&
            (platform_get_unix_ms() - metadata.modified_ns / 1'000'000 <
                 MAX_TEMPORARY_FILE_AGE_MS ||
             !platform_remove(path)))
            append_name(remaining_paths, path);
    }
}

static void report_temporary_files(const Request *req)
{
    const char *data_dir = req->settings->data_dir;
    Buffer paths = {};
    remove_abandoned_files(&paths, req->arena, data_dir, UPLOAD_FILE_PREFIX);
    remove_abandoned_files(&paths, req->arena, data_dir, CONVERSATIONS_FILE_NAME ".");
    remove_abandoned_files(&paths, req->arena, approval_queue_get_path(req->arena, data_dir, ""),
                           ".");
    if (paths.length)
        warnings_add(req->warnings,
                     "Temporary files may hold deleted data, but may still be in use: %s.",
                     buffer_get_string(&paths));
    buffer_free(&paths);
}

/* The document belongs to the console's page, so only its size is examined. */
static void report_conversations(const Request *req)
{
    constexpr uint64_t EMPTY_DOCUMENT_BYTES = sizeof "{\"conversations\":[]}" - 1;
    FileMetadata metadata;
    const char *path = path_join(req->arena, req->settings->data_dir, CONVERSATIONS_FILE_NAME);
    platform_stat(&metadata, path);
    if (metadata.size > EMPTY_DOCUMENT_BYTES)
        warnings_add(req->warnings,
                     "Saved conversations are not pruned, and may hold rows of this database. "
                     "Delete them in the console, or delete %s.",
                     path);
}

/* A store is keyed by path, so one whose database is missing may belong to a previous path of this
 * database. */
static void report_orphaned_stores(const Request *req)
{
    const char *data_dir = req->settings->data_dir;
    StoreEntry *entry;
    Buffer names = {};
    size_t store_count = 0;
    Error err;
    if (!store_list_all(&entry, req->arena, data_dir, &err)) {
        warnings_add(req->warnings, "Other stores were not checked: %s.", err.message);
        return;
    }
    for (; entry->directory; entry++) {
        if (entry->database_path && strcmp(entry->database_path, req->location->path) != 0 &&
            platform_stat(nullptr, entry->database_path) == FILE_MISSING) {
            append_name(&names, path_get_basename(entry->directory));
            store_count++;
        }
    }
    if (store_count)
        warnings_add(req->warnings,
                     "Stores of moved or deleted databases (%zu) are not pruned. To erase them, "
                     "delete these directories in %s: %s.",
                     store_count, path_join(req->arena, data_dir, STORES_DIRECTORY),
                     buffer_get_string(&names));
    buffer_free(&names);
}

void retained_records_report(const Request *req)
{
    deadline_pause();
    report_orphaned_stores(req);
    report_approvals(req);
    report_audit_log(req);
    report_conversations(req);
    report_temporary_files(req);
    deadline_resume();
}
