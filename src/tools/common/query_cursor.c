#include "query_cursor.h"

#include "db/params.h"

static bool open_on_server(QueryCursor *cursor, Request *req, Error *err)
{
    RemoteQuery query = {cursor->sql, cursor->params, &req->location->policy, cursor->offset,
                         cursor->max_rows};
    RemoteRows rows = {};

    cursor->remote = req->remote;
    bool ok = remote_query(&rows, req->remote, req->arena, &query, err);
    cursor->rows = rows.source;
    cursor->skipped_row_count = rows.skipped_row_count;
    return ok;
}

static bool open_on_file(QueryCursor *cursor, Request *req, Error *err)
{
    Authorizer *authorizer = &cursor->authorizer;
    Params params;
    sqlite3 *db;

    if (!repository_get_reader(&db, req->repo, req->branch, cursor->snapshot_id, err))
        return false;
    cursor->db = db;
    authorizer_begin(authorizer, db, AUTHORIZER_READ, req->warnings);
    bool ok = params_load(&params, req->arena, cursor->params, err) &&
              authorizer_prepare_read(authorizer, req->arena, cursor->sql, err) &&
              params_bind(&params, authorizer->stmt, err) && params_check_all_used(&params, err);
    cursor->rows = row_source_from_statement(authorizer->stmt);
    return ok;
}

bool query_cursor_open(QueryCursor *cursor, Request *req, Error *err)
{
    return (req->remote ? open_on_server : open_on_file)(cursor, req, err);
}

bool query_cursor_annotate_error(QueryCursor *cursor, Error *err)
{
    return cursor->db && authorizer_explain_error(&cursor->authorizer, err);
}

void query_cursor_close(QueryCursor *cursor)
{
    if (cursor->db)
        authorizer_end(&cursor->authorizer);
    if (cursor->remote)
        remote_end_query(cursor->remote);
}
