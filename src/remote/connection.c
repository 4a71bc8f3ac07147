/* connection.c: selects the driver, connects, initializes the session, and begins and rolls back
 * transactions. Each transaction sets a timeout on the server, which still applies if this process
 * dies. */
#include "connection.h"

#include "base/deadline.h"
#include "base/platform.h"
#include "connection_string.h"
#include "driver.h"
#include "driver_tls.h"

#include <inttypes.h>
#include <math.h>
#include <sqlite3.h>
#include <stdlib.h>
#include <string.h>

constexpr SQLSMALLINT MAX_DRIVER_NAME_LENGTH = 256;
constexpr size_t MAX_CANCEL_SQL_BYTES = 256;

/* Firewalls drop an idle connection after about four minutes, and the next call on it hangs. */
constexpr int MAX_IDLE_MS = 200 * 1000;

static bool add_driver(ConnectionString *translated, Arena *arena, const EngineProfile *profile,
                       Error *err)
{
    const char *driver = nullptr;

    for (const char *const *pattern = profile->driver_patterns; !driver && *pattern; pattern++)
        driver = driver_find_newest(arena, *pattern);
    translated->driver = driver;
    if (driver)
        translated->odbc_string =
            arena_format(arena, "Driver={%s};%s", driver, translated->odbc_string);
    return driver || error_set(err, ERR_UNAVAILABLE, profile->install_hint,
                               "no ODBC driver for %s is installed", profile->display_name);
}

static bool select_driver(ConnectionString *translated, Arena *arena, const EngineProfile *profile,
                          Error *err)
{
    if (!translated->driver && !translated->dsn && !add_driver(translated, arena, profile, err))
        return false;
    const char *driver =
        translated->driver ? translated->driver : driver_find_for_dsn(arena, translated->dsn);
    return driver_apply_tls_options(translated, arena, profile->engine,
                                    driver_get_library_name(arena, driver), err) ||
           error_add_context(err, "`connectionString`");
}

static bool set_login_error(Remote *remote, const ConnectionString *translated, Error *err)
{
    OdbcDiagnostic diagnostic =
        odbc_get_diagnostic(remote->arena, SQL_HANDLE_DBC, remote->connection);
    bool is_driver_missing =
        strncmp(diagnostic.sqlstate, "IM", 2) == 0 || strcmp(diagnostic.sqlstate, "01000") == 0;

    return deadline_check(err) &&
           error_set(err, ERR_UNAVAILABLE,
                     is_driver_missing ? remote->profile->install_hint
                                       : "The user should check that the server is running, and "
                                         "check `connectionString` in the configuration.",
                     "%s", secrets_redact(translated->secrets, remote->arena, diagnostic.message));
}

static SQLWCHAR *copy_to_connection_arena(Remote *remote, const char *string)
{
    return odbc_convert_to_utf16(nullptr, &remote->connection_arena, string, strlen(string));
}

static bool log_in(Remote *remote, const ConnectionString *translated, Error *err)
{
    double remaining_seconds = deadline_get_remaining_seconds();

    remote->odbc_string = copy_to_connection_arena(remote, translated->odbc_string);
    return (odbc_connect(&remote->connection, remote->odbc_string,
                         (size_t)MIN_OF(remaining_seconds + 1, ODBC_MAX_LOGIN_SECONDS)) &&
            SQL_SUCCEEDED(odbc.SetConnectAttrW(remote->connection, SQL_ATTR_AUTOCOMMIT,
                                               odbc_integer_to_pointer(SQL_AUTOCOMMIT_OFF), 0))) ||
           set_login_error(remote, translated, err);
}

static bool check_unicode_driver(Remote *remote, Error *err)
{
    const char *pattern = remote->profile->ansi_driver_pattern;
    SQLWCHAR file_name[MAX_DRIVER_NAME_LENGTH + 1] = {};

    odbc.GetInfoW(remote->connection, SQL_DRIVER_NAME, file_name,
                  sizeof file_name - sizeof *file_name, nullptr);
    return !pattern ||
           sqlite3_strlike(pattern, odbc_convert_to_utf8(remote->arena, file_name), 0) != 0 ||
           error_set(err, ERR_UNAVAILABLE,
                     "Set Driver in `connectionString` to the Unicode driver, or omit it.",
                     "the ODBC driver for %s is an ANSI driver, which corrupts non-ASCII text",
                     remote->profile->display_name);
}

static bool check_tls(Remote *remote, Error *err)
{
    bool ok = remote_execute(remote, (RemoteCommand){.sql = remote->profile->tls_check_sql}, err);

    return (ok && remote_fetch_row(remote, &ok, err)) ||
           (ok && error_set(err, ERR_UNAVAILABLE,
                            "The user must enable TLS on the server, or lower SslMode.",
                            "SslMode requires TLS, but the server does not support it"));
}

static bool load_cancel_sql(Remote *remote, Error *err)
{
    char sql[MAX_CANCEL_SQL_BYTES] = "";
    SQLLEN length;
    bool ok =
        remote_execute(remote, (RemoteCommand){.sql = remote->profile->cancel_sql_query}, err);

    if (ok && remote_fetch_row(remote, &ok, err) &&
        SQL_SUCCEEDED(odbc.GetData(remote->statement, 1, SQL_C_CHAR, sql, sizeof sql, &length)))
        remote->cancel_sql = copy_to_connection_arena(remote, sql);
    return ok;
}

static bool initialize_session(Remote *remote, const ConnectionString *translated, Error *err)
{
    const EngineProfile *profile = remote->profile;
    bool ok = check_unicode_driver(remote, err) &&
              (!translated->requires_tls || !profile->tls_check_sql || check_tls(remote, err)) &&
              (!profile->cancel_sql_query || load_cancel_sql(remote, err));

    for (const char *const *sql = profile->setup_sql; ok && *sql; sql++)
        ok = remote_execute(remote, (RemoteCommand){.sql = *sql}, err);
    remote_free_statement(remote);
    odbc.EndTran(SQL_HANDLE_DBC, remote->connection, SQL_ROLLBACK);
    return ok;
}

void remote_disconnect(Remote *remote)
{
    remote_free_statement(remote);
    if (remote->connection)
        odbc_disconnect(remote->connection);
    arena_free(&remote->connection_arena);
    free(remote->limits_sql);
    remote->connection = nullptr;
    remote->odbc_string = remote->cancel_sql = nullptr;
    remote->limits_sql = nullptr;
    remote->must_reconnect = false;
}

static bool open_connection(Remote *remote, Error *err)
{
    ConnectionString translated;
    bool ok = connection_string_translate(&translated, remote->arena, remote->profile,
                                          remote->connection_string, err) &&
              (odbc_load(err) ||
               error_set_hint(err, "%s %s", err->hint, remote->profile->install_hint)) &&
              select_driver(&translated, remote->arena, remote->profile, err) &&
              log_in(remote, &translated, err) && initialize_session(remote, &translated, err);

    if (!ok)
        remote_disconnect(remote);
    return ok || error_add_context(err, "cannot connect to %s", remote->name);
}

static bool begin_transaction(Remote *remote, const char *const *variables, Error *err)
{
    const EngineProfile *profile = remote->profile;
    const char *limits_sql =
        profile->limits_sql ? profile_expand_template(remote->arena, profile->limits_sql, variables)
                            : nullptr;

    if (limits_sql && !(remote->limits_sql && strcmp(limits_sql, remote->limits_sql) == 0)) {
        if (!remote_execute(remote, (RemoteCommand){.sql = limits_sql}, err))
            return false;
        free(remote->limits_sql);
        remote->limits_sql = memory_copy_string(limits_sql);
    }
    return remote_execute(remote,
                          (RemoteCommand){.sql = profile_expand_template(
                                              remote->arena, profile->begin_sql, variables)},
                          err);
}

bool remote_begin_transaction(Remote *remote, Arena *arena, int64_t max_rows,
                              double timeout_seconds, Error *err)
{
    int64_t timeout_ms = (int64_t)ceil(timeout_seconds * 1000);
    const char *const variables[] = {
        "{rows}",
        arena_format(arena, "%" PRIu64, max_rows > 0 ? (uint64_t)max_rows : UINT64_MAX),
        "{ms}",
        arena_format(arena, "%" PRId64, timeout_ms),
        "{seconds}",
        arena_format(arena, "%" PRId64 ".%03d", timeout_ms / 1000, (int)(timeout_ms % 1000)),
        nullptr};

    remote->arena = arena;
    if (remote->connection && platform_get_unix_ms() - remote->last_used_ms < MAX_IDLE_MS &&
        begin_transaction(remote, variables, err))
        return true;

    /* The server may have restarted. Retrying is safe: the caller's SQL has not been sent yet. */
    remote_disconnect(remote);
    bool ok = deadline_check(err) && open_connection(remote, err) &&
              begin_transaction(remote, variables, err);
    remote->must_reconnect = !ok;
    return ok;
}

void remote_rollback_transaction(Remote *remote)
{
    if (remote->statement && remote->profile->pagination == PAGINATE_BY_CANCELLING)
        remote_cancel_statement(remote);
    remote_free_statement(remote);
    if (remote->connection &&
        (remote->must_reconnect ||
         !SQL_SUCCEEDED(odbc.EndTran(SQL_HANDLE_DBC, remote->connection, SQL_ROLLBACK))))
        remote_disconnect(remote);
    remote->last_used_ms = platform_get_unix_ms();
    remote->arena = nullptr;
}
