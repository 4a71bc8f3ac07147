#include "support/application.h"

#include "base/platform.h"

#include <sqlite3.h>

constexpr int BUSY_TIMEOUT_MS = 5000;

static void exec_or_fail(sqlite3 *db, const char *sql)
{
    if (sqlite3_exec(db, sql, nullptr, nullptr, nullptr) != SQLITE_OK)
        fail_msg("application error '%s' in: %s", sqlite3_errmsg(db), sql);
}

static sqlite3 *open_connection(const char *path)
{
    sqlite3 *db;
    assert_int_equal(sqlite3_open_v2(path, &db, SQLITE_OPEN_READWRITE, nullptr), SQLITE_OK);
    sqlite3_busy_timeout(db, BUSY_TIMEOUT_MS);
    return db;
}

static int read_state(void *state, int /* count */, char **values, char ** /* names */)
{
    *(BankState *)state = bank_parse_state(values[0]);
    return 0;
}

static void commit_transfer(sqlite3 *db)
{
    BankState before = {};
    long transfer_id;
    double start_seconds = platform_get_monotonic_seconds();
    exec_or_fail(db, "BEGIN IMMEDIATE");
    assert_int_equal(sqlite3_exec(db, bank_state_query, read_state, &before, nullptr), SQLITE_OK);
    exec_or_fail(db, bank_make_transfer(&transfer_id, APPLICATION_WRITER));
    exec_or_fail(db, "COMMIT");
    bank_acknowledge(APPLICATION_WRITER, before, transfer_id);
    double elapsed_seconds = platform_get_monotonic_seconds() - start_seconds;
    bank->max_commit_seconds = MAX_OF(bank->max_commit_seconds, elapsed_seconds);
    bank->commit_count++;
}

/* The flush writes uncommitted pages to the file or the WAL. */
static void roll_back_transfer(sqlite3 *db)
{
    long transfer_id;
    exec_or_fail(db, "BEGIN IMMEDIATE");
    exec_or_fail(db, bank_make_transfer(&transfer_id, APPLICATION_WRITER));
    sqlite3_db_cacheflush(db);
    exec_or_fail(db, "ROLLBACK");
}

static void run_checkpoint(sqlite3 *db)
{
    int frame_count = -1;
    int mode = bank_get_random(SQLITE_CHECKPOINT_TRUNCATE + 1);
    int code = sqlite3_wal_checkpoint_v2(db, "main", mode, &frame_count, nullptr);
    assert_true(code == SQLITE_OK || code == SQLITE_BUSY);
    bank->checkpoint_count += code == SQLITE_OK && frame_count >= 0;
}

/* In WAL mode the page size does not change. */
static void run_vacuum(sqlite3 *db)
{
    exec_or_fail(db, scratch_format("PRAGMA page_size=%d; PRAGMA auto_vacuum=%d; VACUUM",
                                    1024 << bank_get_random(4), bank_get_random(2)));
    bank->vacuum_count++;
}

/* Fails immediately with SQLITE_BUSY if another connection prevents the switch. */
static void switch_journal_mode(sqlite3 *db)
{
    static const char *const modes[] = {"WAL", "DELETE", "TRUNCATE", "PERSIST"};
    const char *sql =
        scratch_format("PRAGMA journal_mode=%s", modes[bank_get_random(COUNT_OF(modes))]);
    int code = sqlite3_exec(db, sql, nullptr, nullptr, nullptr);
    assert_true(code == SQLITE_OK || code == SQLITE_BUSY);
    bank->mode_switch_count += code == SQLITE_OK;
}

void application_commit_once(const char *path)
{
    sqlite3 *db = open_connection(path);
    commit_transfer(db);
    sqlite3_close(db);
}

bool application_leave_wal(void)
{
    sqlite3 *db = open_connection("a.db");
    int code = sqlite3_exec(db, "PRAGMA journal_mode=DELETE", nullptr, nullptr, nullptr);
    sqlite3_close(db);
    return code == SQLITE_OK;
}

static void run_workload(sqlite3 *db, bool with_maintenance)
{
    do {
        commit_transfer(db);
        if (bank_get_random(10) == 0)
            roll_back_transfer(db);
        if (bank_get_random(8) == 0)
            run_checkpoint(db);
        if (bank_get_random(12) == 0 && with_maintenance)
            run_vacuum(db);
        if (bank_get_random(6) == 0 && with_maintenance)
            switch_journal_mode(db);
        platform_sleep(bank_get_random(50) ? bank_get_random(20) / 1e4 : 0.02);
    } while (!bank->should_stop && bank_get_random(40));
}

void application_run(bool with_maintenance)
{
    do {
        sqlite3 *db = open_connection("a.db");
        run_workload(db, with_maintenance);
        sqlite3_close(db);
        platform_sleep(bank_get_random(10) / 1e3);
    } while (!bank->should_stop);
}
