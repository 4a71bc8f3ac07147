#include "tools/tool.h"

#include "base/paths.h"
#include "common/query_cursor.h"
#include "config/files.h"
#include "transfer/export.h"

enum { ARG_PATH, ARG_SQL, ARG_PARAMS, ARG_FORMAT, ARG_SNAPSHOT, ARG_OVERWRITE };

static const char *const format_names[] = {ROW_FORMAT_NAMES, "sqlite", nullptr};

static const Param export_params[] = {
    [ARG_PATH] = {.name = "path",
                  .type = PARAM_STRING,
                  .required = true,
                  .omit_description = true,
                  .help = "The file. Over MCP, it is in the directory of --files."},
    [ARG_SQL] = {.name = "sql",
                 .type = PARAM_STRING,
                 .omit_description = true,
                 .is_positional = true,
                 .help = "One query, as for query. Left out for format sqlite."},
    [ARG_PARAMS] = {.name = "params",
                    .type = PARAM_SQL_VALUES,
                    .omit_description = true,
                    .help = "JSON array for ?, or object for :name."},
    [ARG_FORMAT] = {.name = "format",
                    .type = PARAM_STRING,
                    .choices = format_names,
                    .omit_description = true,
                    .help = "By default, as the file's name ends."},
    [ARG_SNAPSHOT] = {.name = "snapshotId",
                      .type = PARAM_STRING,
                      .omit_description = true,
                      .help = "Read an earlier state."},
    [ARG_OVERWRITE] = {.name = "overwrite",
                       .type = PARAM_BOOLEAN,
                       .omit_description = true,
                       .help = "Replace the file if it exists. A database is never replaced."},
    {},
};

/* `temp_path` is derived from the server's temporary directory name, so that the next worker can
 * remove the file after a crash. */
static bool resolve_paths(FileExport *export, Request *req, const Argument *args, Error *err)
{
    if (!files_validate_path(&export->path, req->arena, req->workspace, args[ARG_PATH].string,
                             req->is_user_initiated, err))
        return false;
    export->temp_path =
        arena_format(req->arena, "%s.%s.part", path_get_directory(req->arena, export->path),
                     path_get_basename(req->settings->temporary_dir));
    return true;
}

static bool export_query(FileExport *export, Request *req, const Argument *args, Error *err)
{
    QueryCursor cursor = {.sql = args[ARG_SQL].string,
                          .params = args[ARG_PARAMS].json,
                          .snapshot_id = args[ARG_SNAPSHOT].string};
    bool ok = query_cursor_open(&cursor, req, err) &&
              (export_rows(export, cursor.rows, err) || query_cursor_annotate_error(&cursor, err));
    query_cursor_close(&cursor);
    return ok;
}

static bool export_database_copy(FileExport *export, Request *req, const Argument *args, Error *err)
{
    sqlite3 *db;
    if (req->remote)
        return error_set(
            err, ERR_BAD_ARGUMENT, "Export a query, as CSV or JSON.",
            "{param:format} sqlite is not supported for %s, which is on a database server",
            req->location->name);
    return repository_get_reader(&db, req->repo, req->branch, args[ARG_SNAPSHOT].string, err) &&
           export_database(export, db, err);
}

static bool run_export(Buffer *out, Request *req, const Argument *args, Error *err)
{
    FileExport export = {.format = (FileFormat)args[ARG_FORMAT].integer,
                         .may_overwrite = args[ARG_OVERWRITE].boolean};
    if (!resolve_paths(&export, req, args, err) ||
        (!args[ARG_FORMAT].is_given &&
         !format_detect_from_path(&export.format, args[ARG_PATH].string, err)))
        return false;
    bool is_database_copy = export.format == FORMAT_SQLITE;
    if (is_database_copy == args[ARG_SQL].is_given)
        return error_set(
            err, ERR_BAD_ARGUMENT, "Pass either `sql` or {param:format} sqlite.",
            is_database_copy
                ? "{param:format} sqlite copies the entire database, so `sql` is not allowed"
                : "`sql` is required unless {param:format} is sqlite");
    if (!(is_database_copy ? export_database_copy : export_query)(&export, req, args, err))
        return false;
    if (!is_database_copy) {
        json_write_integer(out, "rowCount", export.row_count);
        req->report->row_count = export.row_count;
    }
    json_write_string(out, "path", export.path);
    json_write_integer(out, "bytes", (int64_t)export.byte_count);
    return true;
}

static void remove_temp_file(Request *req, const Argument *args)
{
    FileExport export;
    Error ignored;
    if (resolve_paths(&export, req, args, &ignored))
        platform_remove(export.temp_path);
}

static bool is_full_copy(const Argument *args)
{
    return !args[ARG_SQL].is_given ||
           (args[ARG_FORMAT].is_given && args[ARG_FORMAT].integer == FORMAT_SQLITE);
}

const Tool tool_export_file = {
    .name = "export_file",
    .title = "Export to a file",
    .summary = "Write all the rows of sql to a file, or with format sqlite the whole database.",
    .effect = EFFECT_WRITES,
    .scope = SCOPE_BRANCH,
    .write_target = WRITE_TARGET_OUTPUT_FILE,
    .supports_hidden_columns = true,
    .is_full_copy = is_full_copy,
    .supports_remote = true,
    .requires_files_directory = true,
    .params = export_params,
    .example = "{\"path\":\"customers.csv\",\"sql\":\"SELECT * FROM customers\"}",
    .result = "`path`, `bytes` and, for a query, `rowCount`. See [Files](files.md).",
    .run = run_export,
    .cleanup = remove_temp_file,
};
