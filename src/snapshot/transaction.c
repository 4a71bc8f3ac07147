/* Write transactions and checkpoints on the catalog. */
#include "catalog.h"
#include "state_record.h"
#include "store_private.h"

#include "db/connection.h"

bool store_begin_transaction(Store *store, Durability durability, Error *err)
{
    catalog_reset_statements(store);
    return catalog_exec(store,
                        durability == COMMIT_DURABLE ? "PRAGMA synchronous=FULL"
                                                     : "PRAGMA synchronous=NORMAL",
                        err) &&
           catalog_run(nullptr, store, err, "BEGIN IMMEDIATE", "");
}

bool store_end_transaction(Store *store, bool should_commit, Error *err)
{
    catalog_reset_statements(store);
    bool ok = should_commit && catalog_run(nullptr, store, err, "COMMIT", "");
    catalog_roll_back(store);
    return ok && state_load_records(store, err);
}

bool store_checkpoint(Store *store, Error *err)
{
    catalog_reset_statements(store);
    /* Do not wait for a reader in another process; a later checkpoint will truncate the WAL. */
    sqlite3_busy_handler(store->catalog, nullptr, nullptr);
    int code = sqlite3_wal_checkpoint_v2(store->catalog, "main", SQLITE_CHECKPOINT_TRUNCATE,
                                         nullptr, nullptr);
    bool ok = code == SQLITE_OK || code == SQLITE_BUSY || catalog_report_error(store, err);
    sqlite3_busy_handler(store->catalog, connection_wait_for_lock, nullptr);
    if (code != SQLITE_OK)
        return ok;
    /* The first commit to an empty WAL needs an extra sync. Make it now, so that the next tool call
     * does not wait for it. */
    ok = store_begin_transaction(store, COMMIT_LAZY, err) &&
         catalog_run(nullptr, store, err, "UPDATE store SET checkpoints = checkpoints + 1", "");
    return store_end_transaction(store, ok, err);
}
