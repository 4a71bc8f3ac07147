/* connection_statement.c: binds, executes, fetches and cancels the statement of a connection.
 *
 * A driver call blocks until the server responds, so the deadline's interrupt handler cancels it
 * from another thread. */
#include "connection.h"

#include "base/deadline.h"
#include "base/string_utils.h"
#include "base/thread.h"

#include <string.h>

/* The longest NVARCHAR(n) of SQL Server. */
constexpr size_t MAX_DECLARED_SIZE = 4000;

/* PostgreSQL's SQLSTATE for a parameter whose type cannot be inferred. */
static const char SQLSTATE_UNTYPED_PARAMETER[] = "42P18";

static const char RECONNECT_HINT[] = "Repeat the call to reconnect.";

static struct {
    Mutex *mutex; /* Prevents the statement from being freed during cancellation. */
    const Remote *remote;
} blocking_call;

void remote_cancel_statement(const Remote *remote)
{
    SQLHDBC cancel_connection;
    SQLHSTMT statement;

    if (!remote->cancel_sql) {
        odbc.Cancel(remote->statement);
        return;
    }
    if (odbc_connect(&cancel_connection, remote->odbc_string, ODBC_MAX_LOGIN_SECONDS) &&
        SQL_SUCCEEDED(odbc.AllocHandle(SQL_HANDLE_STMT, cancel_connection, &statement))) {
        odbc.ExecDirectW(statement, remote->cancel_sql, SQL_NTS);
        odbc.FreeHandle(SQL_HANDLE_STMT, statement);
    }
    odbc_disconnect(cancel_connection);
}

static void cancel_blocking_call(void)
{
    mutex_lock(blocking_call.mutex);
    if (blocking_call.remote)
        remote_cancel_statement(blocking_call.remote);
    mutex_unlock(blocking_call.mutex);
}

static void set_cancel_target(const Remote *remote)
{
    if (!blocking_call.mutex)
        blocking_call.mutex = mutex_new();
    mutex_lock(blocking_call.mutex);
    blocking_call.remote = remote;
    mutex_unlock(blocking_call.mutex);
    deadline_set_interrupt_handler(remote ? cancel_blocking_call : nullptr);
}

static bool has_error_code(const OdbcDiagnostic *diagnostic, const char *const *codes)
{
    for (; *codes; codes++)
        if (strcmp(*codes, diagnostic->sqlstate) == 0 ||
            strcmp(*codes, diagnostic->native_code) == 0)
            return true;
    return false;
}

bool remote_set_statement_error(Remote *remote, Error *err)
{
    OdbcDiagnostic diagnostic =
        odbc_get_diagnostic(remote->arena, SQL_HANDLE_STMT, remote->statement);

    if (!deadline_check(err))
        return false;
    if (strncmp(diagnostic.sqlstate, "08", 2) == 0 || strncmp(diagnostic.sqlstate, "57P", 3) == 0) {
        remote->must_reconnect = true;
        return error_set(err, ERR_UNAVAILABLE, RECONNECT_HINT, "the connection to %s was lost: %s",
                         remote->name, diagnostic.message);
    }
    if (has_error_code(&diagnostic, remote->profile->read_only_errors))
        return error_set(err, ERR_SQL_BLOCKED, "Database servers are read-only.",
                         "the server rejected a write: %s", diagnostic.message);
    if (strcmp(diagnostic.sqlstate, SQLSTATE_UNTYPED_PARAMETER) == 0)
        return error_set(err, ERR_QUERY_ERROR, "Cast the parameter, as in ?::text or :name::date.",
                         "%s", diagnostic.message);
    error_set(err,
              has_error_code(&diagnostic, remote->profile->syntax_errors) ? ERR_SQL_PARSE_ERROR
                                                                          : ERR_QUERY_ERROR,
              "", "%s", diagnostic.message);
    return error_set_hint(err,
                          "Use the SQL dialect of %s. {Call:describe_table} for the column names.",
                          remote->profile->display_name);
}

void remote_free_statement(Remote *remote)
{
    if (remote->statement)
        odbc.FreeHandle(SQL_HANDLE_STMT, remote->statement);
    remote->statement = nullptr;
}

typedef struct {
    SQLSMALLINT c_type, sql_type;
    void *bytes;
} ParameterBinding;

static ParameterBinding create_binding(SQLLEN *size, Remote *remote, const Value *value)
{
    *size = (SQLLEN)value->length;
    switch (value->type) {
    case SQLITE_INTEGER:
        return (ParameterBinding){SQL_C_SBIGINT, SQL_BIGINT, (void *)&value->integer};
    case SQLITE_FLOAT:
        return (ParameterBinding){SQL_C_DOUBLE, SQL_DOUBLE, (void *)&value->real};
    case VALUE_DECIMAL:
        return (ParameterBinding){SQL_C_CHAR, SQL_DECIMAL, (void *)value->bytes};
    case SQLITE_BLOB:
        return (ParameterBinding){SQL_C_BINARY, SQL_VARBINARY, (void *)value->bytes};
    case SQLITE_TEXT:
        if (!remote->profile->requires_utf16)
            return (ParameterBinding){SQL_C_CHAR, SQL_VARCHAR, (void *)value->bytes};
        return (ParameterBinding){
            SQL_C_WCHAR, SQL_WVARCHAR,
            odbc_convert_to_utf16(size, remote->arena, value->bytes, value->length)};
    default:
        *size = SQL_NULL_DATA;
        return (ParameterBinding){SQL_C_CHAR, SQL_VARCHAR, nullptr};
    }
}

/* SQL Server rejects a size above MAX_DECLARED_SIZE, and interprets 0 as (max). */
static size_t get_declared_size(const Value *value)
{
    return value->length > MAX_DECLARED_SIZE ? 0 : MAX_OF(value->length, 1);
}

static bool create_statement(Remote *remote, RemoteCommand command, Error *err)
{
    remote_free_statement(remote);
    if (!SQL_SUCCEEDED(odbc.AllocHandle(SQL_HANDLE_STMT, remote->connection, &remote->statement))) {
        remote->must_reconnect = true;
        return error_set(err, ERR_UNAVAILABLE, RECONNECT_HINT, "the connection to %s was lost",
                         remote->name);
    }
    for (size_t i = 0; i < command.value_count; i++) {
        const Value *value = &command.values[i].value;
        SQLLEN *size = arena_allocate(remote->arena, sizeof *size);
        ParameterBinding binding = create_binding(size, remote, value);

        if (!SQL_SUCCEEDED(odbc.BindParameter(remote->statement, (SQLUSMALLINT)(i + 1),
                                              SQL_PARAM_INPUT, binding.c_type, binding.sql_type,
                                              get_declared_size(value), 0, binding.bytes,
                                              MAX_OF(*size, 0), size)))
            return remote_set_statement_error(remote, err);
    }
    return deadline_check(err);
}

/* A procedure may return row counts before its first result set. */
static SQLRETURN skip_to_result_set(SQLHSTMT statement)
{
    for (;;) {
        SQLSMALLINT column_count = 0;
        SQLRETURN status = odbc.NumResultCols(statement, &column_count);
        if (!SQL_SUCCEEDED(status) || column_count > 0)
            return status;
        status = odbc.MoreResults(statement);
        if (!SQL_SUCCEEDED(status))
            return status;
    }
}

/* MySQL reports success for a cancelled SLEEP(), so the deadline is checked after success too. */
bool remote_execute(Remote *remote, RemoteCommand command, Error *err)
{
    if (!create_statement(remote, command, err))
        return false;

    SQLWCHAR *sql = odbc_convert_to_utf16(nullptr, remote->arena, command.sql, strlen(command.sql));
    set_cancel_target(remote);
    SQLRETURN status = odbc.ExecDirectW(remote->statement, sql, SQL_NTS);
    if (SQL_SUCCEEDED(status))
        status = skip_to_result_set(remote->statement);
    set_cancel_target(nullptr);
    return SQL_SUCCEEDED(status) || status == SQL_NO_DATA ? deadline_check(err)
                                                          : remote_set_statement_error(remote, err);
}

bool remote_fetch_row(Remote *remote, bool *ok, Error *err)
{
    set_cancel_target(remote);
    SQLRETURN status = odbc.Fetch(remote->statement);
    set_cancel_target(nullptr);
    *ok = SQL_SUCCEEDED(status) || status == SQL_NO_DATA ? deadline_check(err)
                                                         : remote_set_statement_error(remote, err);
    return *ok && status != SQL_NO_DATA;
}
