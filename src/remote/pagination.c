/* pagination.c: requests one page from the server, since MariaDB's driver and psqlODBC buffer the
 * entire result before they return a row. */
#include "pagination.h"

#include "limit_clause.h"

#include <inttypes.h>
#include <string.h>

constexpr int CURSOR_BATCH_SIZE = 5000;

typedef struct {
    Remote *remote;
    RemoteCommand command;
    int64_t offset;
    int64_t max_rows;
    ResultSet *result_set;
    int64_t skipped_row_count;
} PageQuery;

static bool run_unmodified(PageQuery *page, Error *err)
{
    return remote_execute(page->remote, page->command, err) &&
           result_set_open(&page->result_set, page->remote, err);
}

/* A LIMIT in the query overrides sql_select_limit, so it is intersected with the page. */
static void rewrite_limit(PageQuery *page)
{
    RemoteCommand *query = &page->command;
    LimitClause limit;

    if (page->max_rows == 0 || !limit_clause_find(&limit, page->remote->arena, *query) ||
        limit.row_offset > INT64_MAX)
        return;
    uint64_t remaining_row_count =
        limit.row_count - MIN_OF(limit.row_count, (uint64_t)page->offset);
    query->sql = arena_format(page->remote->arena, "%.*s LIMIT %" PRIu64 " OFFSET %" PRIu64 "%s",
                              (int)limit.start, query->sql,
                              MIN_OF(remaining_row_count, (uint64_t)page->max_rows),
                              limit.row_offset + (uint64_t)page->offset, query->sql + limit.end);
    query->value_count = limit.preceding_value_count;
    page->skipped_row_count = page->offset;
}

/* MariaDB's driver discards the rows of a statement whose first keyword it does not recognize. */
static bool run_with_limit(PageQuery *page, Error *err)
{
    RemoteCommand *query = &page->command;
    const char *first_keyword = query->sql + strspn(query->sql, "( \t\r\n");

    if (sqlite3_strnicmp(first_keyword, "SELECT", strlen("SELECT")) != 0 &&
        sqlite3_strnicmp(first_keyword, "WITH", strlen("WITH")) != 0)
        query->sql =
            arena_format(page->remote->arena, "WITH localdb_query AS (SELECT 1) %s", query->sql);
    rewrite_limit(page);
    return run_unmodified(page, err);
}

/* psqlODBC drops time zones and eras, and converts infinity to the year 9999 and money to a float.
 */
static bool is_altered_by_driver(SQLSMALLINT type)
{
    return type == SQL_TYPE_DATE || type == SQL_TYPE_TIME || type == SQL_TYPE_TIMESTAMP ||
           type == SQL_GUID || type == SQL_FLOAT;
}

static void append_subquery(Buffer *sql, const PageQuery *page)
{
    const ResultSet *result_set = page->result_set;

    buffer_append_string(sql, "SELECT");
    for (size_t i = 0; i < result_set->column_count; i++)
        buffer_format(sql, "%s c%zu%s", i > 0 ? "," : "", i,
                      is_altered_by_driver(result_set->columns[i].type) ? "::text" : "");
    buffer_format(sql, " FROM (%s) AS localdb_query", page->command.sql);
    for (size_t i = 0; i < result_set->column_count; i++)
        buffer_format(sql, "%sc%zu%s", i > 0 ? "," : "(", i,
                      i + 1 == result_set->column_count ? ")" : "");
    if (page->max_rows > 0)
        buffer_format(sql, " LIMIT %" PRId64, page->max_rows);
    buffer_format(sql, " OFFSET %" PRId64, page->offset);
}

/* Takes one round trip, whereas prepare and describe take three. Computes no rows. */
static bool describe_columns(PageQuery *page, Error *err)
{
    RemoteCommand empty_query = page->command;

    empty_query.sql = arena_format(
        page->remote->arena, "SELECT * FROM (%s) AS localdb_query WHERE false", empty_query.sql);
    return remote_execute(page->remote, empty_query, err) &&
           result_set_open(&page->result_set, page->remote, err);
}

/* A cursor bounds memory use, but disables parallel query, so it is used only for large pages. */
static bool run_as_subquery(PageQuery *page, Error *err)
{
    Remote *remote = page->remote;
    Buffer sql = {};

    if (!describe_columns(page, err))
        return false;
    if (page->max_rows == 0 || page->max_rows > CURSOR_BATCH_SIZE) {
        buffer_append_string(&sql, "DECLARE localdb_rows NO SCROLL CURSOR FOR ");
        page->result_set->fetch_sql =
            arena_format(remote->arena, "FETCH %d FROM localdb_rows", CURSOR_BATCH_SIZE);
        page->result_set->batch_row_count = page->result_set->batch_size = CURSOR_BATCH_SIZE;
    }
    append_subquery(&sql, page);
    page->command.sql = buffer_get_string(&sql);
    page->skipped_row_count = page->offset;
    bool ok = remote_execute(remote, page->command, err);
    buffer_free(&sql);
    return ok;
}

bool pagination_execute(RemoteRows *out, Remote *remote, RemoteCommand command, bool is_select,
                        const RemoteQuery *query, Error *err)
{
    static bool (*const run_functions[])(PageQuery *,
                                         Error *) = {[PAGINATE_BY_CLOSING] = run_unmodified,
                                                     [PAGINATE_BY_CANCELLING] = run_unmodified,
                                                     [PAGINATE_BY_LIMIT] = run_with_limit,
                                                     [PAGINATE_BY_SUBQUERY] = run_as_subquery};
    PageQuery page = {remote, command, query->offset, query->max_rows, nullptr, 0};

    if (!run_functions[is_select ? remote->profile->pagination : PAGINATE_BY_CLOSING](&page, err))
        return false;
    *out = (RemoteRows){result_set_get_row_source(page.result_set), page.skipped_row_count};
    return !is_select || page.result_set->column_count > 0 ||
           error_set(err, ERR_QUERY_ERROR, "Select at least one column.",
                     "the query has no columns");
}
