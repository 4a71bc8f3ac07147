/* connection.h: the connection to a server, with one transaction and one statement at a time. */
#ifndef REMOTE_CONNECTION_H
#define REMOTE_CONNECTION_H

#include "db/params.h"
#include "odbc.h"
#include "profile.h"
#include "remote/remote.h"

struct Remote {
    const EngineProfile *profile;
    char *name;
    char *connection_string;
    SQLHDBC connection;
    SQLHSTMT statement;
    Arena connection_arena; /* Freed on disconnect. */
    SQLWCHAR *odbc_string;  /* The translated `connection_string`. */
    SQLWCHAR *cancel_sql;   /* The result of the profile's `cancel_sql_query`; or nullptr. */
    char *limits_sql;       /* The last expansion of the profile's `limits_sql` that was run. */
    int64_t last_used_ms;
    bool must_reconnect; /* The connection is lost, or its session state may be modified. */
    Arena *arena;        /* Borrowed for the current transaction; or nullptr. */
    struct ResultSet *result_set; /* Allocated in `arena`; or nullptr. */
};

/* Begins a transaction, and connects first if necessary. The server aborts a statement after
 * `timeout_seconds`, and may truncate a result at `max_rows` unless that is 0. The caller calls
 * remote_rollback_transaction(), also on failure; `arena` must be valid until then.
 *
 * Fails like connection_string_translate() or remote_execute(), or with UNAVAILABLE. */
[[nodiscard]] bool remote_begin_transaction(Remote *remote, Arena *arena, int64_t max_rows,
                                            double timeout_seconds, Error *err);

/* Also disconnects if `remote->must_reconnect` is set or the rollback fails. */
void remote_rollback_transaction(Remote *remote);

/* Accepts a `remote` that is not connected. */
void remote_disconnect(Remote *remote);

/* The functions below are in connection_statement.c. */

typedef struct {
    const char *sql;
    const ParamValue *values; /* One for each `?` in `sql`. */
    size_t value_count;
} RemoteCommand;

/* Runs `command`, and positions `remote->statement` at the first result that has columns. Fails
 * like remote_set_statement_error(). */
[[nodiscard]] bool remote_execute(Remote *remote, RemoteCommand command, Error *err);

/* Advances `remote->statement`, and returns true if there is a row. Sets *ok to false on failure.
 */
[[nodiscard]] bool remote_fetch_row(Remote *remote, bool *ok, Error *err);

/* Stops the running statement. The only function that another thread may call. */
void remote_cancel_statement(const Remote *remote);

void remote_free_statement(Remote *remote);

/* Fills `err` for the last failed call on `remote->statement`: an error of deadline_check(),
 * UNAVAILABLE, SQL_BLOCKED, SQL_PARSE_ERROR or QUERY_ERROR. Returns false. */
bool remote_set_statement_error(Remote *remote, Error *err);

#endif
