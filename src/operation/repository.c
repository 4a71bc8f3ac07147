#include "operation/repository.h"

#include "capture.h"
#include "repository_private.h"

#include "base/log.h"
#include "base/platform.h"
#include "snapshot/history.h"
#include "snapshot/prune.h"
#include "snapshot/scrub.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A slice delays the next call. The last slice of a process may be longer, because a CLI command
 * runs no other. */
constexpr double IDLE_SCRUB_SECONDS = 0.002;
constexpr double FINAL_SCRUB_SECONDS = 0.02;

Repository *repository_new(const char *path, const char *data_directory, const Settings *settings)
{
    Repository *repo = memory_allocate(sizeof *repo);
    repo->settings = settings;
    repo->scrub_due_seconds = INFINITY;
    repo->database = (Database){.path = memory_copy_string(path)};
    repo->store = store_new(data_directory, path);
    return repo;
}

void repository_begin_call(Repository *repo)
{
    repo->database.is_read_only = repo->settings->read_only;
    repo->call_start_seconds = platform_get_monotonic_seconds();
    repo->has_header_version = false;
    database_refresh(&repo->database);
}

void repository_end_call(Repository *repo)
{
    state_connection_close(&repo->reader);
    store_release(repo->store);
}

static void prune_and_checkpoint(Store *store)
{
    PrunePolicy policy = prune_get_default_policy(store);
    int64_t deleted_count;
    Error err;
    if (!prune_store(&deleted_count, store, &policy, &err) || !store_checkpoint(store, &err))
        log_write(LOG_WARN, "%s", err.message);
}

static void verify_slice(Repository *repo, double max_seconds)
{
    double delay_seconds = scrub_verify_slice(repo->store, max_seconds);
    repo->scrub_due_seconds = platform_get_monotonic_seconds() + delay_seconds;
}

static void release_and_maintain(Repository *repo, double scrub_seconds)
{
    database_refresh(&repo->database);
    bool is_locked = repo->has_locked_store && store_try_lock(repo->store);
    if (is_locked)
        capture_save_change_token(repo->store, &repo->database);
    database_release_idle(&repo->database);
    if (is_locked) {
        verify_slice(repo, scrub_seconds);
        prune_and_checkpoint(repo->store);
    }
    store_release(repo->store);
    repo->has_locked_store = false;
}

void repository_release_idle(Repository *repo)
{
    release_and_maintain(repo, IDLE_SCRUB_SECONDS);
}

double repository_scrub(Repository *repo)
{
    if (platform_get_monotonic_seconds() >= repo->scrub_due_seconds) {
        /* If another process holds the lock, that process continues the pass. */
        repo->scrub_due_seconds = INFINITY;
        if (store_try_lock(repo->store))
            verify_slice(repo, IDLE_SCRUB_SECONDS);
        store_release(repo->store);
    }
    return fmax(0, repo->scrub_due_seconds - platform_get_monotonic_seconds());
}

void repository_free(Repository *repo)
{
    if (!repo)
        return;
    repository_end_call(repo);
    release_and_maintain(repo, FINAL_SCRUB_SECONDS);
    database_close(&repo->database);
    store_free(repo->store);
    free(repo->count_cache.items);
    free((char *)repo->database.path);
    free(repo);
}

Store *repository_get_store(Repository *repo)
{
    return repo->store;
}

bool repository_lock(Repository *repo, Error *err)
{
    repo->has_locked_store = true;
    if (!store_lock(repo->store, err))
        return false;
    database_refresh(&repo->database); /* The file may have been replaced while waiting. */
    return true;
}

bool repository_lock_if_stored(Repository *repo, Error *err)
{
    return store_exists(repo->store) ? repository_lock(repo, err)
                                     : store_begin_read(repo->store, err);
}

bool repository_find_branch(Branch *out, Repository *repo, const char *name, Error *err)
{
    if (!name)
        return branch_get(out, repo->store, BRANCH_MAIN, err);
    return store_begin_read(repo->store, err) && branch_find(out, repo->store, name, err);
}

bool repository_resolve_state(StateId *out, Repository *repo, const char *name, Error *err)
{
    Branch branch;
    sqlite3 *reader;
    if (strcmp(name, "main") == 0)
        return database_get_reader(&reader, &repo->database, err) && repository_lock(repo, err) &&
               repository_capture(out, repo, CAPTURE_NORMAL, err);
    if (state_is_public_id(name))
        return store_begin_read(repo->store, err) && state_find(out, repo->store, name, err);
    if (!repository_find_branch(&branch, repo, name, err))
        return false;
    *out = branch.head;
    return true;
}

bool repository_get_reader(sqlite3 **out, Repository *repo, const char *branch,
                           const char *snapshot_id, Error *err)
{
    if (!branch && !snapshot_id)
        return database_get_reader(out, &repo->database, err);
    Branch selected = {};
    state_connection_close(&repo->reader);
    bool ok = store_begin_read(repo->store, err) &&
              repository_find_branch(&selected, repo, branch, err) &&
              (!snapshot_id || state_find(&selected.head, repo->store, snapshot_id, err)) &&
              state_connection_open(&repo->reader, repo->store, selected.head, err);
    *out = repo->reader.db;
    return ok;
}

bool repository_open_history(Repository *repo, Error *err)
{
    int64_t incomplete_id;
    StateId head;
    Error ignored;
    if (!store_begin_read(repo->store, err) ||
        !history_find_incomplete(&incomplete_id, repo->store, err))
        return false;
    /* History must remain readable when the file is not, so a failed capture is ignored. */
    if (incomplete_id) {
        (void)repository_resolve_state(&head, repo, "main", &ignored);
        store_release(repo->store);
    }
    return store_begin_read(repo->store, err);
}

bool repository_add_insight(Repository *repo, const char *insight, Error *err)
{
    return repository_lock(repo, err) && store_add_note(repo->store, insight, err);
}

bool repository_read_memo(Buffer *out, Repository *repo, Error *err)
{
    return store_begin_read(repo->store, err) && store_write_notes(out, repo->store, err);
}
