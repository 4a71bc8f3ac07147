/* Behaviour that depends on the version of the linked SQLite. Each test fails on 3.40.1. */
#include "support/write_case.h"

#include "db/database.h"
#include "db/vfs/file.h"

static sqlite3 *application;
static int (*original_unfetch)(sqlite3_file *, sqlite3_int64, void *);
static int injected_commit_count;

/* A checkpoint calls xUnfetch right after it has read a WAL index header that another connection
 * changed, and before it reads how many frames are checkpointed: the window of the WAL-reset bug.
 */
static int commit_during_unfetch(sqlite3_file *file, sqlite3_int64 offset, void *page)
{
    if (injected_commit_count++ == 0)
        case_exec(application, "INSERT INTO injected VALUES ('committed')");
    return original_unfetch(file, offset, page);
}

static bool close_database(void *database)
{
    database_close(database);
    return true;
}

static void test_checkpoint_concurrent_with_wal_reset_loses_no_commit(void **)
{
    static Database database;
    sqlite3 *writer;
    fixture_exec("a.db",
                 "PRAGMA journal_mode=WAL; CREATE TABLE injected(x); CREATE TABLE filler(x)");
    database = (Database){.path = scratch_get_path("a.db")};
    scratch_defer(close_database, &database);
    assert_true(database_get_writer(&writer, &database, &(Error){}));
    case_exec(writer, "INSERT INTO filler VALUES (zeroblob(20000))");
    /* After a complete checkpoint, the next commit resets the WAL. */
    application = fixture_open("a.db");
    case_exec(application, "INSERT INTO filler VALUES (1); PRAGMA wal_checkpoint(PASSIVE)");

    /* The intercept VFS gives each file a writable copy of its methods. */
    sqlite3_io_methods *methods = (sqlite3_io_methods *)file_from_connection(writer)->pMethods;
    original_unfetch = methods->xUnfetch;
    methods->xUnfetch = commit_during_unfetch;
    database_checkpoint_wal(&database);
    methods->xUnfetch = original_unfetch;
    assert_int_equal(injected_commit_count, 1);

    /* The bug marks the first frames of this commit as checkpointed, so they never reach the file.
     */
    case_exec(application,
              "INSERT INTO filler VALUES (zeroblob(200000)); PRAGMA wal_checkpoint(TRUNCATE)");
    assert_rows("a.db", "SELECT x, (SELECT sum(length(x)) FROM filler) FROM injected",
                "committed|220001");
    assert_rows("a.db", "PRAGMA integrity_check", "ok");
}

static void test_insert_with_subsecond_default_stores_timestamp(void **state)
{
    Server *server = case_start(state, "CREATE TABLE t(created DEFAULT (unixepoch('subsec')))", "");
    assert_ok(server_call_sql(server, "execute", "INSERT INTO t DEFAULT VALUES"));
    assert_rows("a.db", "SELECT typeof(created), created > 1700000000 FROM t", "real|1");
}

static void test_query_of_view_with_current_syntax_returns_rows(void **state)
{
    Server *server = case_start(state,
                                "CREATE TABLE t(a, b CHECK (b < 1_000_000));"
                                "INSERT INTO t VALUES ('x', 2), ('y', 1);"
                                "CREATE VIEW v AS SELECT group_concat(a ORDER BY b) FROM t",
                                "");
    assert_json(server_call_sql(server, "query", "SELECT * FROM v"), "rows", "[[`y,x`]]");
}

static void test_query_with_current_functions_returns_values(void **state)
{
    Server *server = case_start(state, CASE_ITEMS, "");
    assert_json(server_call_sql(server, "query",
                                "SELECT concat('a', 1), octet_length(unhex('00ff')),"
                                " json_valid(jsonb('[1]'), 8), unistr('\\u0041')"),
                "rows", "[[`a1`,2,1,`A`]]");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(test_checkpoint_concurrent_with_wal_reset_loses_no_commit),
        CASE_IN_MODE(test_insert_with_subsecond_default_stores_timestamp, "wal, overlay", 3),
        CASE_IN_MODE(test_query_of_view_with_current_syntax_returns_rows, "wal, overlay", 3),
        CASE_IN_MODE(test_query_with_current_functions_returns_values, "wal, overlay", 3),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
