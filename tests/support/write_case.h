/* write_case.h: helpers for tests of the write tools, and macros that run a test in each journal
 * mode and with each kind of sandbox.
 *
 * The database is always "a.db". An expected impact has the format of case_format_impact().
 * `extra_arguments` is "" or JSON members, each preceded by a comma. Results are in the scratch
 * arena. */
#ifndef SUPPORT_WRITE_CASE_H
#define SUPPORT_WRITE_CASE_H

#include "support/support.h"

typedef struct {
    bool is_wal;
    bool uses_overlay;
} CaseMode;

extern CaseMode case_modes[4];

#define CASE_IN_MODE(test, label, mode_index) \
    {#test " (" label ")", test, scratch_setup, scratch_teardown, &case_modes[mode_index]}
#define IN_BOTH_JOURNAL_MODES(test) \
    CASE_IN_MODE(test, "rollback, clone", 0), CASE_IN_MODE(test, "wal, overlay", 3)
#define IN_EVERY_MODE(test)                                                  \
    IN_BOTH_JOURNAL_MODES(test), CASE_IN_MODE(test, "rollback, overlay", 1), \
        CASE_IN_MODE(test, "wal, clone", 2)

#define CASE_ITEMS                                          \
    "CREATE TABLE item(id INTEGER PRIMARY KEY, name TEXT);" \
    "INSERT INTO item VALUES (1, 'bolt'), (2, 'nut'), (3, 'washer');"
#define CASE_PARENT_CHILD                                                                        \
    "CREATE TABLE shelf(id INTEGER PRIMARY KEY, label TEXT);"                                    \
    "CREATE TABLE jar(id INTEGER PRIMARY KEY, shelf_id INT REFERENCES shelf ON DELETE CASCADE);" \
    "INSERT INTO shelf VALUES (1, 'top'), (2, 'low');"                                           \
    "INSERT INTO jar VALUES (10, 1), (11, 1), (12, 2);"

/* Declares a virtual table whose module need not exist. */
#define DECLARE_VIRTUAL(name, module)                                                          \
    "PRAGMA writable_schema=ON; INSERT INTO sqlite_schema VALUES ('table', '" name "', '" name \
    "', 0, 'CREATE VIRTUAL TABLE " name " USING " module "');"

bool case_is_wal(void **state);

/* Creates the database from `sql`, and starts a server on it with the command-line `flags`. */
Server *case_start(void **state, const char *sql, const char *flags);

/* Writes `version` to the header field that records which SQLite version last wrote the file. */
void case_set_header_version(uint32_t version);

/* Returns SQL that creates `table` with the integers 1 to `row_count` in both `id` and `v`. */
const char *case_format_numbers_sql(const char *table, int row_count);

/* Calls `tool` with the argument `sql`. */
const cJSON *case_call(Server *server, const char *tool, const char *sql,
                       const char *extra_arguments);
const cJSON *case_execute_confirmed(Server *server, const char *sql);
/* Restores the `snapshotId` of `result`, with `confirmDestructive`. */
const cJSON *case_restore(Server *server, const cJSON *result);

/* Undoes the `operationId` of `result`, with `confirmDestructive`. */
const cJSON *case_undo(Server *server, const cJSON *result, const char *extra_arguments);

/* Creates the branch `name` from the branch or snapshot `from`. Fails the test on an error. */
void case_fork(Server *server, const char *name, const char *from);
/* Executes `sql` on `branch`, which may be "main". Fails the test on an error. */
const cJSON *case_execute_on(Server *server, const char *branch, const char *sql);
/* Merges `branch` into its parent, with `confirmDestructive`. */
const cJSON *case_merge(Server *server, const char *branch, const char *extra_arguments);

/* Runs `sql` on `db`, a connection from fixture_open(). Fails the test on an error. */
void case_exec(struct sqlite3 *db, const char *sql);

/* Formats the added, removed and changed row counts in `result`, sorted by table name. Omits tables
 * whose counts are all 0. Example: "jar +0 -2 ~0, shelf +0 -0 ~1". */
const char *case_format_impact(const cJSON *result);
#define assert_impact(result, expected) assert_string_equal(case_format_impact(result), expected)

/* Returns the schema, user_version, the journal mode and every stored row as one string. */
const char *case_dump(void);
#define assert_dump(expected) assert_string_equal(case_dump(), expected)

/* Previews and executes `sql`, restores its snapshot, and reverts that restore. Asserts that the
 * preview does not change the database, that preview and execute both report `impact`, and that
 * each restore reproduces the dump. Returns the result of execute, and leaves `sql` applied. */
const cJSON *assert_write_round_trip(Server *server, const char *sql, const char *impact);

/* Asserts that preview and a confirmed execute of `sql` both fail with `code` and do not change the
 * database. Returns the error response of execute. */
const cJSON *assert_sql_rejected(Server *server, const char *sql, const char *code);

#endif
