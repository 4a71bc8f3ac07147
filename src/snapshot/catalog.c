/* The catalog is a SQLite database in WAL mode. Only the holder of the store's lock writes to it or
 * checkpoints it, so any other change to its files invalidates the fingerprint in the lock file. */
#include "catalog.h"

#include "checksum.h"
#include "state_index.h"
#include "store_files.h"
#include "store_private.h"

#include "base/platform.h"
#include "db/connection.h"
#include "db/vfs/file.h"

#include <stdarg.h>

/* The application id is this value plus the format version, so that a corrupt `user_version` is not
 * mistaken for a newer format. */
constexpr int APPLICATION_ID_BASE = 0x4c444200;

/* catalog_check() compares these statements with the stored schema byte for byte. */
static const char format_1_schema[] =
    "CREATE TABLE store(database_path TEXT, generation INT, pruned_state INT,"
    "  pruned_operation INT, checksum INT, checkpoints INT);"
    "CREATE TABLE state(id INTEGER PRIMARY KEY, tag INT, parent INT, branch INT, operation INT,"
    "  page_size INT, page_count INT, is_wal INT, file_tag INT, first_chunk INT, chunk_count INT,"
    "  manifest BLOB, checksum INT);"
    "CREATE TABLE chunk(id INTEGER PRIMARY KEY, data BLOB);"
    "CREATE TABLE operation(id INTEGER PRIMARY KEY, tag INT, branch INT, time_ms INT,"
    "  before_state INT, source_state INT, undoes INT, merged_branch INT, duration_us INT,"
    "  tool TEXT, client TEXT,"
    "  preview_id TEXT, risk TEXT, message TEXT, summary TEXT, sql TEXT, checksum INT,"
    "  touched_checksum INT, touched BLOB);"
    "CREATE INDEX undo ON operation(undoes) WHERE undoes > 0;"
    "CREATE INDEX merge ON operation(merged_branch) WHERE merged_branch > 0;"
    "CREATE INDEX restore ON operation(branch) WHERE tool = 'restore_snapshot';"
    "CREATE INDEX preview ON operation(preview_id) WHERE preview_id NOT NULL;"
    "CREATE TABLE branch(id INTEGER PRIMARY KEY, name TEXT, forked_from INT, fork_state INT,"
    "  head_state INT, created_ms INT, is_discarded INT, checksum INT);"
    "CREATE TABLE note(id INTEGER PRIMARY KEY, text TEXT, checksum INT);";

/* `scripts` is last, so that reading the other columns loads none of its overflow pages. */
static const char format_2_additions[] =
    "CREATE TABLE operation_details(id INTEGER PRIMARY KEY, details_checksum INT,"
    "  scripts_checksum INT, renames BLOB, tables BLOB, scripts BLOB);"
    "CREATE TABLE lineage(id INTEGER PRIMARY KEY, predecessor INT, checksum INT);";

static const char corruption_hint[] =
    "Run localdb doctor to list the snapshots that can still be "
    "restored. The next write to main creates a new base snapshot, "
    "which repairs no earlier snapshot or branch.";

bool catalog_report_corruption(Store *store, const char *record_type, int64_t id, Error *err)
{
    store->is_verified = false;
    store->has_seen_corruption = true;
    return error_set(err, ERR_SNAPSHOT_CORRUPT, corruption_hint, "%s %lld in %s is corrupt",
                     record_type, (long long)id, store->directory);
}

static bool report_corrupt_catalog(Store *store, const char *cause, Error *err)
{
    store->is_verified = false;
    store->has_seen_corruption = true;
    return error_set(err, ERR_SNAPSHOT_CORRUPT, corruption_hint, "%s is corrupt: %s",
                     store->catalog_path, cause);
}

/* The catalog's SQL is constant, so SQLITE_ERROR, such as for a missing column, also indicates
 * corruption. */
bool catalog_report_error(Store *store, Error *err)
{
    int code = sqlite3_errcode(store->catalog) & 0xff;
    const char *cause = sqlite3_errmsg(store->catalog);
    if (sqlite3_extended_errcode(store->catalog) == SQLITE_IOERR_SHMSIZE)
        cause = sqlite3_errstr(SQLITE_FULL);
    if (code == SQLITE_CORRUPT || code == SQLITE_NOTADB || code == SQLITE_ERROR ||
        code == SQLITE_TOOBIG || code == SQLITE_CONSTRAINT)
        return report_corrupt_catalog(store, cause, err);
    return error_set(err, ERR_SNAPSHOT_FAILED,
                     "Nothing was changed. Check the free space and permissions of the data "
                     "directory, or set LOCALDB_DATA_DIR.",
                     "cannot access %s: %s", store->catalog_path, cause);
}

bool catalog_exec(Store *store, const char *sql, Error *err)
{
    return sqlite3_exec(store->catalog, sql, nullptr, nullptr, nullptr) == SQLITE_OK ||
           catalog_report_error(store, err);
}

static bool prepare_cached(sqlite3_stmt **out, Store *store, const char *sql, Error *err)
{
    for (size_t i = 0; i < store->statements.count; i++) {
        if (store->statements.items[i].sql == sql) {
            *out = store->statements.items[i].stmt;
            sqlite3_reset(*out);
            return true;
        }
    }
    if (sqlite3_prepare_v2(store->catalog, sql, -1, out, nullptr) != SQLITE_OK)
        return catalog_report_error(store, err);
    LIST_PUSH(store->statements, (CachedStatement){sql, *out});
    return true;
}

static int bind_buffer(sqlite3_stmt *stmt, int index, const Buffer *buffer)
{
    if (!buffer)
        return sqlite3_bind_null(stmt, index);
    return sqlite3_bind_blob64(stmt, index, buffer->length ? buffer->data : "", buffer->length,
                               SQLITE_STATIC);
}

static bool prepare_and_bind(sqlite3_stmt **out, Store *store, const char *sql, const char *types,
                             va_list arguments, Error *err)
{
    if (!prepare_cached(out, store, sql, err))
        return false;
    int code = SQLITE_OK;
    for (int i = 0; code == SQLITE_OK && types[i]; i++) {
        if (types[i] == 'i')
            code = sqlite3_bind_int64(*out, i + 1, va_arg(arguments, int64_t));
        else if (types[i] == 't')
            code =
                sqlite3_bind_text(*out, i + 1, va_arg(arguments, const char *), -1, SQLITE_STATIC);
        else
            code = bind_buffer(*out, i + 1, va_arg(arguments, const Buffer *));
    }
    return code == SQLITE_OK || catalog_report_error(store, err);
}

bool catalog_query(sqlite3_stmt **out, Store *store, Error *err, const char *sql, const char *types,
                   ...)
{
    va_list arguments;
    va_start(arguments, types);
    bool ok = prepare_and_bind(out, store, sql, types, arguments, err);
    va_end(arguments);
    return ok;
}

bool catalog_next_row(Store *store, sqlite3_stmt *stmt, bool *ok, Error *err)
{
    int code = sqlite3_step(stmt);
    *ok = code == SQLITE_ROW || code == SQLITE_DONE || catalog_report_error(store, err);
    return code == SQLITE_ROW;
}

bool catalog_read_blob(Buffer *out, Store *store, sqlite3_stmt *row, int column, Error *err)
{
    const void *bytes = sqlite3_column_blob(row, column);
    if (!bytes)
        return sqlite3_errcode(store->catalog) != SQLITE_NOMEM || catalog_report_error(store, err);
    buffer_append(out, bytes, (size_t)sqlite3_column_bytes(row, column));
    return true;
}

bool catalog_read_ids(OperationIds *out, Store *store, sqlite3_stmt *rows, Error *err)
{
    bool ok = true;
    while (catalog_next_row(store, rows, &ok, err))
        LIST_PUSH(*out, sqlite3_column_int64(rows, 0));
    return ok;
}

bool catalog_run(int64_t *out, Store *store, Error *err, const char *sql, const char *types, ...)
{
    sqlite3_stmt *stmt = nullptr;
    va_list arguments;
    va_start(arguments, types);
    bool ok = prepare_and_bind(&stmt, store, sql, types, arguments, err);
    va_end(arguments);
    int64_t value =
        ok && catalog_next_row(store, stmt, &ok, err) ? sqlite3_column_int64(stmt, 0) : 0;
    sqlite3_reset(stmt);
    if (out)
        *out = value;
    return ok;
}

bool catalog_is_outdated(const Store *store)
{
    return store->format_version < FORMAT_VERSION;
}

bool catalog_read_version(Store *store, Error *err)
{
    return catalog_run(&store->format_version, store, err, "PRAGMA user_version", "");
}

bool catalog_check(Store *store, Error *err)
{
    int64_t is_valid;
    return catalog_run(
               &is_valid, store, err,
               "SELECT integrity_check = 'ok' AND (SELECT sum(length(sql) + 1) FROM sqlite_schema"
               " WHERE instr(?1 || ?2, sql || ';')) = length(?1 || ?2) FROM pragma_integrity_check",
               "tt", format_1_schema, catalog_is_outdated(store) ? "" : format_2_additions) &&
           (is_valid ||
            report_corrupt_catalog(store, "its integrity check or schema comparison failed", err));
}

bool catalog_upgrade_schema(Store *store, Error *err)
{
    char pragmas[96];
    sqlite3_snprintf(sizeof pragmas, pragmas, "PRAGMA user_version=%d; PRAGMA application_id=%d",
                     FORMAT_VERSION, APPLICATION_ID_BASE + FORMAT_VERSION);
    return catalog_exec(store, format_2_additions, err) && catalog_exec(store, pragmas, err);
}

/* The page size is small, because each commit writes several full pages to the WAL in addition to
 * its data. */
static bool create_tables(Store *store, Error *err)
{
    store->format_version = FORMAT_VERSION;
    return catalog_exec(store, "PRAGMA page_size=2048; PRAGMA journal_mode=WAL; BEGIN IMMEDIATE",
                        err) &&
           catalog_exec(store, format_1_schema, err) && catalog_upgrade_schema(store, err) &&
           catalog_run(nullptr, store, err,
                       "INSERT INTO store VALUES (?, 1, 0, 0, checksum(1, 0, 0), 0)", "t",
                       store->database_path) &&
           catalog_exec(store, "COMMIT", err);
}

static bool check_version(Store *store, int64_t version, int64_t application_id, Error *err)
{
    if (version < 1 || application_id != APPLICATION_ID_BASE + version)
        return report_corrupt_catalog(
            store, "its user_version and application_id match no store format", err);
    if (version > FORMAT_VERSION)
        return error_set(err, ERR_SNAPSHOT_FAILED, "Upgrade localdb. The store was not modified.",
                         "%s was written by a newer localdb, in format %lld", store->directory,
                         (long long)version);
    /* SQLite would report any other write format only as a read-only file. */
    constexpr uint64_t WRITE_FORMAT_OFFSET = 18;
    constexpr uint8_t WAL_FORMAT = 2;
    uint8_t write_format;
    return file_read(file_from_connection(store->catalog), &write_format, 1, WRITE_FORMAT_OFFSET,
                     err) &&
           (write_format == WAL_FORMAT ||
            report_corrupt_catalog(store, "its header is not that of a WAL database", err));
}

static int record_wal_frame_count(void *store, sqlite3 * /* db */, const char * /* name */,
                                  int frame_count)
{
    ((Store *)store)->wal_frame_count = frame_count;
    return SQLITE_OK;
}

static bool open_connection(Store *store, const char *path, Error *err)
{
    if (sqlite3_open_v2(path, &store->catalog, SQLITE_OPEN_READWRITE, nullptr) != SQLITE_OK ||
        checksum_register(store->catalog) != SQLITE_OK)
        return catalog_report_error(store, err);
    connection_set_option(store->catalog, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true);
    sqlite3_wal_hook(store->catalog, record_wal_frame_count, store); /* Disables autocheckpoint. */
    sqlite3_busy_handler(store->catalog, connection_wait_for_lock, nullptr);
    return catalog_exec(store, "PRAGMA secure_delete=ON; PRAGMA fullfsync=ON", err);
}

/* Opens an empty catalog, so that readers need no special case for a store that does not exist. */
static bool open_in_memory(Store *store, Error *err)
{
    catalog_close(store);
    return open_connection(store, ":memory:", err) && create_tables(store, err);
}

static bool open_file(Store *store, bool may_create, Error *err)
{
    FileMetadata metadata;
    int64_t application_id;
    if (may_create && !platform_make_private_file(store->catalog_path, err))
        return false;
    if (platform_stat(&metadata, store->catalog_path) == FILE_MISSING)
        return store_has_file(store, BASE_FILE_PREFIX)
                   ? report_corrupt_catalog(store, "it is missing", err)
                   : open_in_memory(store, err);
    store->catalog_inode = metadata.inode;
    if (!open_connection(store, store->catalog_path, err) || !catalog_exec(store, "BEGIN", err) ||
        !catalog_read_version(store, err) ||
        !catalog_run(&application_id, store, err, "PRAGMA application_id", "") ||
        !catalog_exec(store, "COMMIT", err))
        return false;
    if (store->format_version || application_id)
        return check_version(store, store->format_version, application_id, err) &&
               catalog_exec(store, "PRAGMA cache_size=-512", err);
    /* The catalog is created before any base, so an empty catalog next to a base was truncated. */
    if (store_has_file(store, BASE_FILE_PREFIX))
        return report_corrupt_catalog(store, "it is empty", err);
    if (!may_create)
        return open_in_memory(store, err);
    return create_tables(store, err) && platform_sync_directory(store->directory, err);
}

bool catalog_open(Store *store, bool may_create, Error *err)
{
    if (open_file(store, may_create, err))
        return true;
    catalog_close(store);
    return false;
}

void catalog_reset_statements(Store *store)
{
    for (size_t i = 0; i < store->statements.count; i++)
        sqlite3_reset(store->statements.items[i].stmt);
}

bool catalog_is_in_transaction(const Store *store)
{
    return store->catalog && !sqlite3_get_autocommit(store->catalog);
}

void catalog_roll_back(Store *store)
{
    catalog_reset_statements(store);
    if (catalog_is_in_transaction(store))
        sqlite3_exec(store->catalog, "ROLLBACK", nullptr, nullptr, nullptr);
}

void catalog_close(Store *store)
{
    for (size_t i = 0; i < store->statements.count; i++)
        sqlite3_finalize(store->statements.items[i].stmt);
    store->statements.count = 0;
    sqlite3_close(store->catalog);
    store->catalog = nullptr;
    store->catalog_inode = 0;
    store->wal_frame_count = 0;
    store->epoch = 0;
    state_index_clear(&store->index);
}
