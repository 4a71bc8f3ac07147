/* remote.h: reads from a database server through ODBC.
 *
 * Invariant: a caller's SQL is sent only after remote_sql_validate() accepts it, in a transaction
 * that is read-only if the engine supports that, and is always rolled back. No error contains a
 * password. Threads: one at a time. Checked by: tests/servers. */
#ifndef REMOTE_REMOTE_H
#define REMOTE_REMOTE_H

#include "config/config.h"
#include "db/row_source.h"

typedef struct Remote Remote;

/* Copies what it needs from `environment`. Connects on first use, and reconnects after the
 * connection is lost. The caller frees the result with remote_free(). */
Remote *remote_new(const Environment *environment);

/* True if `remote` has the engine, name and connection string of `environment`. */
bool remote_matches_environment(const Remote *remote, const Environment *environment);

/* Accepts nullptr. */
void remote_free(Remote *remote);

typedef struct {
    const char *sql;
    const cJSON *params; /* In the format of db/params.h; or nullptr. */
    const Policy *policy;
    int64_t offset;   /* The number of leading rows to skip. */
    int64_t max_rows; /* The maximum number that the caller reads after `offset`; 0 for no limit. */
} RemoteQuery;

typedef struct {
    RowSource source;
    int64_t skipped_row_count; /* Rows of `offset` that the server skipped. */
} RemoteRows;

/* Validates and runs `query`. The caller calls remote_end_query(), also on failure. `arena` must
 * stay valid, and *out is valid, until then.
 *
 * Fails with SQL_BLOCKED or an error of remote_sql_validate(), BAD_ARGUMENT for invalid `params`,
 * BAD_FILE for an invalid connection string, UNAVAILABLE without a connection, SQL_PARSE_ERROR or
 * QUERY_ERROR from the server, or an error of deadline_check(). */
[[nodiscard]] bool remote_query(RemoteRows *out, Remote *remote, Arena *arena,
                                const RemoteQuery *query, Error *err);

/* Frees the rows of remote_query() and rolls back its transaction. */
void remote_end_query(Remote *remote);

#endif
