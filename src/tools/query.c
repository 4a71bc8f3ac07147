#include "tools/tool.h"

#include "base/platform.h"
#include "common/query_cursor.h"
#include "db/rows.h"

#include <math.h>

enum { ARG_SQL, ARG_PARAMS, ARG_LIMIT, ARG_OFFSET, ARG_SNAPSHOT };
constexpr size_t TIMING_BYTES = sizeof ",\"executionTimeMs\":1000000000.001";

static const Param query_params[] = {
    [ARG_SQL] =
        {.name = "sql",
         .type = PARAM_STRING,
         .required = true,
         .omit_description = true,
         .help =
             "One SELECT, VALUES, EXPLAIN or read-only PRAGMA. A server takes its own dialect."},
    [ARG_PARAMS] = {.name = "params",
                    .type = PARAM_SQL_VALUES,
                    .help = "JSON array for ?, or object for :name."},
    [ARG_LIMIT] = {.name = "limit",
                   .type = PARAM_INTEGER,
                   .min = 1,
                   .omit_description = true,
                   .help = "The most rows to return, up to --max-rows."},
    [ARG_OFFSET] = {.name = "offset",
                    .type = PARAM_INTEGER,
                    .omit_description = true,
                    .help = "Rows to skip: the nextOffset of the page before. Pages are only "
                            "stable under an ORDER BY."},
    [ARG_SNAPSHOT] = {.name = "snapshotId", .type = PARAM_STRING, .help = "Read an earlier state."},
    {},
};

static bool run_query(Buffer *out, Request *req, const Argument *args, Error *err)
{
    int64_t max_rows = req->settings->max_rows;
    RowLimits limits = {
        .offset = args[ARG_OFFSET].integer,
        .max_rows = args[ARG_LIMIT].is_given ? MIN_OF(args[ARG_LIMIT].integer, max_rows) : max_rows,
        .max_bytes = req->max_bytes - TIMING_BYTES,
        .sink = req->row_sink,
        .row_count = &req->report->row_count,
    };
    QueryCursor cursor = {
        .sql = args[ARG_SQL].string,
        .params = args[ARG_PARAMS].json,
        .snapshot_id = args[ARG_SNAPSHOT].string,
        .offset = limits.offset,
        .max_rows = limits.max_rows + 1, /* The extra row detects truncation. */
    };
    double start_seconds = platform_get_monotonic_seconds();

    bool ok = query_cursor_open(&cursor, req, err);
    limits.skipped_count = cursor.skipped_row_count;
    ok = ok && (rows_write(out, cursor.rows, &limits, req->warnings, err) ||
                query_cursor_annotate_error(&cursor, err));
    query_cursor_close(&cursor);
    json_write_real(out, "executionTimeMs",
                    round((platform_get_monotonic_seconds() - start_seconds) * 1e5) / 1e2);
    return ok;
}

const Tool tool_query = {
    .name = "query",
    .title = "Query",
    .summary = "Run one read-only SQL statement. If truncated, repeat with offset = nextOffset.",
    .effect = EFFECT_READS,
    .scope = SCOPE_BRANCH,
    .supports_hidden_columns = true,
    .supports_remote = true,
    .params = query_params,
    .example = "{\"sql\":\"SELECT * FROM customers WHERE id < ?\",\"params\":[3]}",
    .result = "`columns`, `rows` (arrays), `rowCount`, `truncated`, `nextOffset` when truncated, "
              "and `executionTimeMs`.",
    .run = run_query,
};
