/* support.h: helpers shared by all tests. Include it first; it includes cmocka.
 *
 *     static void test_query_returns_rows(void **)
 *     {
 *         fixture_exec("shop.db", "CREATE TABLE t(x); INSERT INTO t VALUES (7)");
 *         Server *server = server_start("--max-rows 5 shop.db");
 *         const cJSON *result = server_call(server, "query", "{`sql`:`SELECT x FROM t`}");
 *         assert_json(result, "rows", "[[7]]");
 *     }
 *
 * Register the test as SCRATCH_TEST(test_query_returns_rows). In JSON arguments of these functions,
 * a backtick represents a double quote. Returned values are freed when the test ends. */
#ifndef SUPPORT_SUPPORT_H
#define SUPPORT_SUPPORT_H

#include "base/memory.h"
#include "base/process.h"
#include "json/json.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#include <cmocka.h>

/* Scratch directories. Each test runs with a new one as its working directory, with
 * LOCALDB_DATA_DIR set to `.data` and TMPDIR to `.tmp` inside it. Teardown stops the test's
 * servers, which must exit with 0, restores the environment and deletes the directory. */

#define SCRATCH_TEST(test) cmocka_unit_test_setup_teardown(test, scratch_setup, scratch_teardown)
int scratch_setup(void **state);
int scratch_teardown(void **state);

/* Returns the absolute, resolved path of `name` in the scratch directory, or of the directory
 * itself if `name` is "". */
const char *scratch_get_path(const char *name);
const char *scratch_format(const char *format, ...) PRINTF_LIKE(1, 2);
const char *scratch_repeat(const char *string, size_t count);
Arena *scratch_get_arena(void);

/* Sets the environment variable `name`, or unsets it if `value` is nullptr, until the test ends.
 * Servers started afterwards inherit it. */
void scratch_setenv(const char *name, const char *value);

/* Registers `release(resource)` to run at teardown, in reverse order of registration, even after a
 * failed assertion. The test fails if it returns false. */
void scratch_defer(bool (*release)(void *), void *resource);
/* Runs this thread's deferred functions immediately. Returns false if one failed. */
bool scratch_release(void);

/* Labels the current case of a table-driven test. Teardown prints the last label. */
void scratch_set_case_label(const char *format, ...) PRINTF_LIKE(1, 2);

/* Evaluates `condition` every 2 ms until it is true. Fails the test after a minute. */
#define wait_until(condition)                     \
    for (double wait_deadline = 0; !(condition);) \
    sleep_before_retry(&wait_deadline, #condition, __FILE__, __LINE__)
void sleep_before_retry(double *deadline, const char *condition, const char *file, int line);

/* Like fopen(), but fails the test instead of returning nullptr. */
FILE *scratch_fopen(const char *path, const char *mode);
void scratch_write(const char *path, const void *bytes, size_t length);
/* Returns the NUL-terminated contents of `path`. `length` may be nullptr. Closing the file releases
 * any SQLite lock that this process holds on it. */
const char *scratch_read(size_t *length, const char *path);
/* Returns the entries of the directory `path`, sorted and joined by spaces, except those that start
 * with a dot. */
const char *scratch_list_directory(const char *path);

/* Database access as an external application: each call opens and closes its own connection. */

/* Creates `path` if it does not exist. Foreign keys are off, which is SQLite's default. */
void fixture_exec(const char *path, const char *sql);
/* Returns the rows in the sqlite3 shell's format, "1|a\n2|b", but with "NULL" for NULL and no
 * trailing newline. */
const char *fixture_query_rows(const char *path, const char *sql);
int64_t fixture_query_integer(const char *path, const char *sql);
/* Returns a connection for holding locks or transactions. Teardown closes it. */
struct sqlite3 *fixture_open(const char *path);

/* A database with an uncheckpointed WAL, as after a crash. The SQL runs on first use and the files
 * are cached, so declare the fixture static. */
typedef struct {
    const char *checkpointed_sql;
    const char *wal_sql;
    Buffer file, wal;
} WalFixture;
void fixture_copy_wal(const char *path, WalFixture *fixture);

#define assert_rows(path, sql, expected) \
    assert_string_equal(fixture_query_rows(path, sql), expected)

/* JSON. A `path` is keys and indexes joined by dots, such as "impact.tables.0.removed"; "" is the
 * root. A segment such as "name=orders" selects the first element with that member, and a final "#"
 * yields the element count. */

/* Returns `string` as a JSON literal, with backticks escaped so that they are not replaced. */
const char *json_quote_string(const char *string);
const char *json_replace_backticks(const char *json);
const cJSON *json_parse_or_fail(const char *json);             /* Does not replace backticks. */
const cJSON *json_get_at(const cJSON *json, const char *path); /* nullptr if absent. */
const char *json_get_string_at(const cJSON *json,
                               const char *path); /* Fails unless it is a string. */
const char *json_to_string(const cJSON *json);    /* Compact JSON, or "absent" for nullptr. */

/* Compares compact serializations, so 1 differs from 1.0. Pass "absent" as `expected` for a missing
 * value. */
#define assert_json(json, path, expected) check_json(json, path, expected, true, __FILE__, __LINE__)
/* Asserts that the compact serialization of the value at `path` contains `substring`. */
#define assert_json_contains(json, path, substring) \
    check_json(json, path, substring, false, __FILE__, __LINE__)
#define assert_error(result, code) assert_json(result, "error.code", json_quote_string(code))
#define assert_ok(result) assert_json(result, "error", "absent")
void check_json(const cJSON *json, const char *path, const char *expected, bool is_exact,
                const char *file, int line);

/* The localdb executable, run as a child process over pipes. */

typedef struct Server Server;

/* Runs `localdb mcp ARGUMENTS`, split at spaces, and initializes it as a 2025-11-25 client without
 * elicitation. */
Server *server_start(const char *arguments);
/* Runs `localdb ARGUMENTS` and sends nothing. */
Server *server_spawn(const char *arguments);
/* Returns the complete response. */
const cJSON *server_initialize(Server *server, const char *revision, const char *capabilities);

/* Returns the tool's parsed result or error, after asserting that `isError` is consistent with it.
 */
const cJSON *server_call(Server *server, const char *tool, const char *format, ...)
    PRINTF_LIKE(3, 4);
/* Like server_call(), with the unescaped `sql` as the only argument. */
const cJSON *server_call_sql(Server *server, const char *tool, const char *sql);
/* Extracts the result from `response`, a tools/call response, as server_call() does. */
const cJSON *server_parse_tool_result(const cJSON *response);

/* Sends a request and returns the complete response, which must be the next message. */
const cJSON *server_request(Server *server, const char *method, const char *params);

/* Sends tools/call without waiting. `id` is JSON, and `extra_params` is additional members of
 * `params`, or "". */
void server_send_call(Server *server, const char *id, const char *tool, const char *arguments,
                      const char *extra_params);

/* The `params` member that selects protocol revision 2026-07-28. */
#define MODERN_META(capabilities)                                      \
    "`_meta`:{`io.modelcontextprotocol/protocolVersion`:`2026-07-28`," \
    "`io.modelcontextprotocol/clientCapabilities`:" capabilities "}"

void server_send(Server *server, const char *format, ...)
    PRINTF_LIKE(2, 3); /* Appends a newline. */
void server_send_bytes(Server *server, const void *bytes,
                       size_t length); /* Sends `bytes` unmodified. */
/* Return the next line or message, or nullptr at end of file. Fail the test after a minute without
 * output. */
const char *server_receive_line(Server *server);
const cJSON *server_receive(Server *server);

void server_close_input(Server *server);
const Process *server_get_process(const Server *server);
/* Closes the pipes and returns the exit status, which teardown then does not check. */
int server_stop(Server *server);

#define assert_contains(string, substring) \
    check_substring(string, substring, true, __FILE__, __LINE__)
#define assert_not_contains(string, substring) \
    check_substring(string, substring, false, __FILE__, __LINE__)
void check_substring(const char *string, const char *substring, bool is_expected, const char *file,
                     int line);

#endif
