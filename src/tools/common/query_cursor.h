/* query_cursor.h: runs a caller's read-only query on a file or on a database server. */
#ifndef TOOLS_COMMON_QUERY_CURSOR_H
#define TOOLS_COMMON_QUERY_CURSOR_H

#include "safety/authorizer.h"
#include "tools/tool.h"

typedef struct {
    const char *sql;
    const cJSON *params;
    const char *snapshot_id;
    int64_t offset;   /* As in RemoteQuery. */
    int64_t max_rows; /* As in RemoteQuery. */

    /* Set by query_cursor_open(). */
    RowSource rows;
    int64_t skipped_row_count; /* Rows of `offset` that the server skipped. */

    /* Private. */
    Remote *remote;
    sqlite3 *db;
    Authorizer authorizer;
} QueryCursor;

/* Prepares `cursor->sql` and binds `cursor->params`. Call query_cursor_close() even on failure, and
 * do not move `*cursor`. Fails with ERR_SQL_BLOCKED unless the SQL is read-only, and with
 * ERR_BAD_ARGUMENT if the parameters do not match. */
[[nodiscard]] bool query_cursor_open(QueryCursor *cursor, Request *req, Error *err);

/* Adds the authorizer's diagnosis to `err`, an error from reading `cursor->rows`. Returns false. */
bool query_cursor_annotate_error(QueryCursor *cursor, Error *err);

void query_cursor_close(QueryCursor *cursor);

#endif
