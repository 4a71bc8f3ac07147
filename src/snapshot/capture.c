/* Changes to the database file are found by the cheapest method that is conclusive:
 *   1. if the database's epoch is unchanged, no page has changed;
 *   2. if the change token of the head state is valid, only pages in the WAL can have changed;
 *   3. otherwise every page is compared. */
#include "snapshot/capture.h"

#include "base_writer.h"
#include "file_identity.h"
#include "lineage.h"
#include "replacement.h"
#include "state_index.h"
#include "state_record.h"
#include "state_write.h"
#include "store_private.h"

#include "base/deadline.h"
#include "base/log.h"
#include "base/platform.h"
#include "snapshot/history.h"
#include "snapshot/scrub.h"

#include <stdlib.h>
#include <string.h>

/* The bytes of a new base that are copied in one read transaction. The application can commit
 * between slices. */
constexpr uint64_t SLICE_BYTES = 32 << 20;

/* The longest wait for the file's timestamp to become reliable. */
constexpr double MAX_TIMESTAMP_WAIT_SECONDS = 0.05;

typedef struct {
    Store *store;
    Database *database;
    CaptureMode mode;
    LivePageSource live;
    ChangeToken token;     /* The file's token when it equalled the head state. */
    FileIdentity identity; /* Read together with `change_token`. */
} CaptureContext;

static bool begin_read(CaptureContext *capture, Error *err)
{
    live_close(&capture->live);
    return (capture->mode == CAPTURE_IN_BACKUP ? live_open_locked
                                               : live_open)(&capture->live, capture->database, err);
}

static bool read_metadata(CaptureContext *capture, Error *err)
{
    capture->token = live_get_change_token(&capture->live);
    capture->identity =
        (FileIdentity){.inode = capture->token.metadata.inode,
                       .birth_ns = platform_get_birth_time_ns(capture->database->path),
                       .is_wal = capture->live.is_wal};
    return identity_read_counters(&capture->identity, &capture->live.pages, err);
}

static bool copy_in_slices(CaptureContext *capture, BaseWriter *writer, Error *err)
{
    ChangeToken start_token = live_get_change_token(&capture->live);
    bool is_single_transaction = true;
    for (;;) {
        /* In WAL mode a read transaction blocks no writer, so one slice is enough. */
        if (!base_writer_copy_pages(writer, &capture->live.pages,
                                    capture->live.is_wal ? UINT64_MAX : SLICE_BYTES, err))
            return false;
        if (writer->pages.page_count >= capture->live.pages.page_count)
            break;
        is_single_transaction = false;
        if (!begin_read(capture, err))
            return false;
    }
    PageList changed_pages = {};
    bool is_known = is_single_transaction ||
                    live_list_changes_since(&changed_pages, &capture->live, &start_token);
    bool ok = base_writer_update_changed_pages(writer, &capture->live.pages,
                                               is_known ? &changed_pages : nullptr, err);
    free(changed_pages.items);
    return ok;
}

/* A base has no parent, so its link to the previous state of main is explicit. */
static bool link_base(CaptureContext *capture, StateId id, PageSource *pages, Error *err)
{
    StateId previous = state_get_main_head(capture->store);
    bool is_replaced;
    return !previous || ((replacement_detect(&is_replaced, capture->store, previous, pages,
                                             &capture->identity, err) ||
                          err->code == ERR_SNAPSHOT_CORRUPT) &&
                         lineage_save_link(capture->store, id, is_replaced ? 0 : previous, err));
}

static bool save_base(CaptureContext *capture, BaseWriter *writer, Error *err)
{
    Store *store = capture->store;
    StateRecord record = state_make_record(store, &(StateInfo){.is_wal = capture->identity.is_wal});
    bool ok = store_begin_transaction(store, COMMIT_DURABLE, err) &&
              link_base(capture, record.info.id, &writer->pages, err) &&
              base_writer_commit(writer, store, &record, err);
    return store_end_transaction(store, ok, err);
}

static bool add_base(CaptureContext *capture, Error *err)
{
    BaseWriter writer;
    bool ok = base_writer_open(&writer, capture->store, err) &&
              copy_in_slices(capture, &writer, err) && read_metadata(capture, err);
    live_close(&capture->live); /* The sync is slow, and needs no read transaction. */
    ok = ok && save_base(capture, &writer, err);
    base_writer_close(&writer, capture->store);
    if (ok)
        scrub_end_pass(capture->store);
    return ok;
}

/* An operation without a result state was interrupted by a crash. Call this if the file still
 * equals its `before` state, which proves that it did not commit. Otherwise it remains in history
 * as uncertain. */
static bool delete_uncommitted_operation(Store *store, Error *err)
{
    int64_t id;
    if (!history_find_incomplete(&id, store, err))
        return false;
    if (!id)
        return true;
    bool ok = store_begin_transaction(store, COMMIT_LAZY, err) &&
              history_delete_uncommitted(store, id, err);
    return store_end_transaction(store, ok, err);
}

static bool save_differences(CaptureContext *capture, const StateRecord *record,
                             const Buffer *manifest, Error *err)
{
    bool is_replaced;
    return replacement_detect(&is_replaced, capture->store, record->info.parent,
                              &capture->live.pages, &capture->identity, err) &&
           (!is_replaced || lineage_save_link(capture->store, record->info.id, 0, err)) &&
           state_save_record(capture->store, record, manifest, err);
}

static bool add_differences(CaptureContext *capture, const PageList *candidates, Error *err)
{
    Store *store = capture->store;
    PageSource *pages = &capture->live.pages;
    StateInfo head = *state_get_info(store, state_get_main_head(store));
    StateRecord record =
        state_make_record(store, &(StateInfo){.parent = head.id, .is_wal = capture->live.is_wal});
    Buffer manifest = {};
    bool ok = store_begin_transaction(store, COMMIT_LAZY, err) &&
              state_store_pages(store, &record, &manifest, pages, candidates, err);
    bool has_changes = manifest.length || pages->page_count != head.page_count;
    ok = store_end_transaction(
        store, ok && (!has_changes || save_differences(capture, &record, &manifest, err)), err);
    buffer_free(&manifest);
    return ok && (has_changes || delete_uncommitted_operation(store, err));
}

static bool is_token_of_head(const Store *store)
{
    const StateRecord *head = state_index_find(&store->index, state_get_main_head(store));
    return store->lock_metadata.token_state == head->info.id &&
           store->lock_metadata.token_state_tag == head->tag;
}

static bool add_changes(CaptureContext *capture, Error *err)
{
    PageList changed_pages = {};
    if (!read_metadata(capture, err))
        return false;
    bool is_known = is_token_of_head(capture->store) &&
                    live_list_changes_since(&changed_pages, &capture->live,
                                            &capture->store->lock_metadata.change_token);
    bool ok = is_known && changed_pages.count == 0
                  ? delete_uncommitted_operation(capture->store, err)
                  : add_differences(capture, is_known ? &changed_pages : nullptr, err);
    free(changed_pages.items);
    return ok;
}

/* Returns true if `err` is ERR_SNAPSHOT_CORRUPT, which a capture handles by storing a new base. */
static bool warn_if_corrupt(Store *store, const Error *err)
{
    if (err->code != ERR_SNAPSHOT_CORRUPT)
        return false;
    log_write(LOG_WARN, "%s; creating a new base snapshot", err->message);
    warnings_add(&store->warnings,
                 "The newest snapshot is corrupt, so history continues from a new copy of the "
                 "database. Earlier snapshots and branches may be unusable: run localdb doctor to "
                 "list them.");
    return true;
}

static bool verify_head(Store *store, Error *err)
{
    StateId head = state_get_main_head(store);
    if (!head) {
        store->is_verified = false;
    } else if (!store->is_verified) {
        store->is_verified = state_verify(store, head, err);
        scrub_end_pass(store);
        return store->is_verified || warn_if_corrupt(store, err);
    }
    return true;
}

static bool can_extend_head(const Store *store, const PageSource *pages)
{
    const StateInfo *head = state_get_info(store, state_get_main_head(store));
    return store->is_verified &&
           (pages->page_count == 0 || (head->page_count && head->page_size == pages->page_size));
}

static void set_change_token(Store *store, ChangeToken token)
{
    const StateRecord *head = state_index_find(&store->index, state_get_main_head(store));
    store->lock_metadata.token_state = store->epoch_state = head->info.id;
    store->lock_metadata.token_state_tag = head->tag;
    store->lock_metadata.change_token = token;
    store->is_verified = true;
}

static bool update_head(CaptureContext *capture, Epoch epoch, Error *err)
{
    if (!verify_head(capture->store, err) || !begin_read(capture, err))
        return false;
    bool has_parent = can_extend_head(capture->store, &capture->live.pages);
    /* In rollback mode a read transaction blocks the application as the write lock does, so compare
     * only once, under that lock. */
    if (has_parent && capture->mode == CAPTURE_BEFORE_LOCK && !capture->live.is_wal)
        return true;
    bool ok = has_parent && add_changes(capture, err);
    if (!ok && ((has_parent && !warn_if_corrupt(capture->store, err)) || !add_base(capture, err)))
        return false;
    if (!database_check_not_replaced(capture->database, err))
        return false;
    set_change_token(capture->store, capture->token);
    capture->store->lock_metadata.identity = capture->identity;
    capture->store->epoch = epoch;
    return true;
}

static bool is_epoch_current(const Store *store, Epoch epoch)
{
    return store->is_verified && epoch && epoch == store->epoch &&
           store->epoch_state == state_get_main_head(store);
}

bool capture_database(StateId *out, Store *store, Database *database, CaptureMode mode, Error *err)
{
    /* Read before the transaction begins, so that an equal epoch later proves that the captured
     * pages are current. */
    Epoch epoch = mode == CAPTURE_IN_BACKUP ? 0 : database_get_epoch(database);
    bool ok = true;
    if (!is_epoch_current(store, epoch)) {
        CaptureContext capture = {.store = store, .database = database, .mode = mode};
        deadline_pause();
        ok = update_head(&capture, epoch, err);
        deadline_resume();
        live_close(&capture.live);
    }
    *out = state_get_main_head(store);
    if (!ok && (err->code == ERR_BAD_FILE || err->code == ERR_LIMIT_EXCEEDED))
        error_set(err, ERR_SNAPSHOT_FAILED, err->hint, "cannot store a snapshot in %s: %s",
                  store->directory, err->message);
    return ok;
}

void capture_record_commit(Store *store, const Database *database, WalPosition commit)
{
    if (store->is_verified)
        set_change_token(store, live_get_commit_token(database, commit));
}

void capture_invalidate_cache(Store *store)
{
    store->epoch = 0;
}

void capture_save_change_token(Store *store, Database *database)
{
    if (!is_epoch_current(store, database_get_epoch(database)))
        return;
    /* Copies the frames that database_checkpoint_wal() left in the WAL. Otherwise the last
     * connection to close would, which changes the file's metadata and forces a comparison of every
     * page. */
    sqlite3_wal_checkpoint_v2(database->writer, "main", SQLITE_CHECKPOINT_PASSIVE, nullptr,
                              nullptr);
    database_update_metadata(database);
    for (double seconds; (seconds = database_get_seconds_until_stable(&database->metadata)) >= 0 &&
                         seconds < MAX_TIMESTAMP_WAIT_SECONDS;)
        platform_sleep(0.0005);

    LivePageSource live;
    Error ignored;
    bool is_open = live_open(&live, database, &ignored);
    ChangeToken token = is_open ? live_get_change_token(&live) : (ChangeToken){};
    live_close(&live);
    /* The epoch does not detect that another file was copied or moved over the database. */
    bool is_metadata_unchanged =
        memcmp(&token.metadata, &database->metadata, sizeof token.metadata) == 0;
    if (is_open && is_metadata_unchanged && is_epoch_current(store, database_get_epoch(database)))
        set_change_token(store, token);
}
