/* remote_fixture.h: tests against the database servers that tests/servers/with-servers starts.
 *
 *     static void test_query_returns_rows(void **state)
 *     {
 *         Server *server = remote_start_mcp_server(*state, "", "");
 *         assert_json(server_call_sql(server, "query", "SELECT 1"), "rows", "[[1]]");
 *     }
 *
 * REMOTE_TEST(test_query_returns_rows) runs it once for each engine, with a TestEngine in *state.
 */
#ifndef SUPPORT_REMOTE_FIXTURE_H
#define SUPPORT_REMOTE_FIXTURE_H

#include "config/config.h"
#include "support/support.h"

/* Contains characters that a connection string or a URL must escape. */
#define WRITER_PASSWORD "p;a{s}s+%41 \"wörd"

typedef struct {
    const char *type; /* The `type` of an environment in the configuration. */
    Engine id;
    const char *sleep_call;     /* A function call that takes ten minutes. */
    const char *session_id_sql; /* Returns an id that is unique to the connection. */
    const char *lock_table_sql; /* Blocks reads of `customers` from other sessions. */

    /* For remote_run_admin_sql(). */
    const char *sleeping_count_sql;    /* Counts the sessions that are in `sleep_call`. */
    const char *transaction_count_sql; /* Counts the open transactions. */
    const char *kill_sessions_sql;     /* Terminates the sessions of the login `writer`. */
} TestEngine;

extern TestEngine engine_mysql, engine_postgresql;

/* clang-format off */
#define REMOTE_TEST_ON(test, type) {#test " on " #type, test, remote_setup, scratch_teardown, &engine_##type}
/* clang-format on */
#define REMOTE_TEST(test) REMOTE_TEST_ON(test, mysql), REMOTE_TEST_ON(test, postgresql)
int remote_setup(void **state);

const char *remote_get_port(const TestEngine *engine);

/* Returns the connection string of `writer`, a login with all privileges. */
const char *remote_get_connection_string(const TestEngine *engine);

/* Writes "c.json", whose only database is `warehouse`. `extra_members` is added to its environment,
 * and is empty or starts with a comma. */
void remote_write_config(const TestEngine *engine, const char *connection_string,
                         const char *extra_members);

/* Calls remote_write_config() for `writer`, and starts an MCP server with `flags`. */
Server *remote_start_mcp_server(const TestEngine *engine, const char *flags,
                                const char *extra_members);

/* Runs `sql` as the administrator with the engine's own client. Returns the rows, without a header
 * or a final newline. */
const char *remote_run_admin_sql(const TestEngine *engine, const char *sql);

/* Polls until remote_run_admin_sql() returns `expected_rows`. Fails after 30 seconds. */
void remote_wait_until_rows(const TestEngine *engine, const char *sql, const char *expected_rows);

/* Starts or stops the database server. `action` is "start" or "stop". */
void remote_control_server(const TestEngine *engine, const char *action);

#endif
