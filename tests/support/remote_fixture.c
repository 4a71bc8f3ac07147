#include "support/remote_fixture.h"

#include "base/platform.h"
#include "support/config_fixture.h"
#include "support/shell.h"

#include <stdlib.h>
#include <string.h>

TestEngine engine_mysql = {
    .type = "mysql",
    .id = ENGINE_MYSQL,
    .sleep_call = "SLEEP(600)",
    .session_id_sql = "SELECT CONNECTION_ID()",
    .sleeping_count_sql =
        "SELECT COUNT(*) FROM information_schema.processlist WHERE state = 'User sleep'",
    .transaction_count_sql = "SELECT COUNT(*) FROM information_schema.innodb_trx",
    .kill_sessions_sql = "KILL USER writer",
    .lock_table_sql = "LOCK TABLES customers WRITE",
};

TestEngine engine_postgresql = {
    .type = "postgresql",
    .id = ENGINE_POSTGRESQL,
    .sleep_call = "pg_sleep(600)",
    .session_id_sql = "SELECT pg_backend_pid()",
    .sleeping_count_sql = "SELECT COUNT(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep'",
    .transaction_count_sql =
        "SELECT COUNT(*) FROM pg_stat_activity WHERE usename = 'writer' AND state <> 'idle'",
    .kill_sessions_sql =
        "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = 'writer'",
    .lock_table_sql = "LOCK customers",
};

int remote_setup(void **state)
{
    int status = scratch_setup(state);
    scratch_setenv("WRITER_PASSWORD", WRITER_PASSWORD);
    scratch_setenv("LOCALDB_CONFIG", scratch_get_path("c.json"));
    return status;
}

static const char *strip_final_newline(const char *string)
{
    size_t length = strlen(string);
    return scratch_format("%.*s", (int)(length > 0 ? length - 1 : 0), string);
}

const char *remote_get_port(const TestEngine *engine)
{
    assert_non_null(getenv("SERVERS"));
    return strip_final_newline(
        scratch_read(nullptr, scratch_format("%s/%s/port", getenv("SERVERS"), engine->type)));
}

const char *remote_get_connection_string(const TestEngine *engine)
{
    return scratch_format(
        "Server=127.0.0.1;Port=%s;Database=shop;User Id=writer;Password=${WRITER_PASSWORD}",
        remote_get_port(engine));
}

void remote_write_config(const TestEngine *engine, const char *connection_string,
                         const char *extra_members)
{
    write_config_file("{`databases`:{`warehouse`:{`environments`:{`prod`:{`type`:`%s`,`"
                      "connectionString`:%s%s}}}}}",
                      engine->type, json_quote_string(connection_string), extra_members);
}

Server *remote_start_mcp_server(const TestEngine *engine, const char *flags,
                                const char *extra_members)
{
    remote_write_config(engine, remote_get_connection_string(engine), extra_members);
    return server_start(flags);
}

const char *remote_run_admin_sql(const TestEngine *engine, const char *sql)
{
    scratch_write(".admin.sql", sql, strlen(sql));
    return strip_final_newline(
        shell_run_ok("\"$SERVER_CONTROL\" %s sql <.admin.sql", engine->type));
}

void remote_wait_until_rows(const TestEngine *engine, const char *sql, const char *expected_rows)
{
    double deadline = platform_get_monotonic_seconds() + 30;
    while (strcmp(remote_run_admin_sql(engine, sql), expected_rows) != 0) {
        assert_true(platform_get_monotonic_seconds() < deadline);
        platform_sleep(0.15);
    }
}

void remote_control_server(const TestEngine *engine, const char *action)
{
    shell_run_ok("\"$SERVER_CONTROL\" %s %s", engine->type, action);
}
