#include "common/resolved_argument.h"
#include "common/write_reply.h"
#include "tools/tool.h"

#include "config/files.h"
#include "transfer/import.h"

#include <ctype.h>
#include <string.h>

enum {
    ARG_PATH,
    ARG_TABLE,
    ARG_MODE,
    ARG_FORMAT,
    ARG_ENCODING,
    ARG_DELIMITER,
    ARG_HEADER_LINE,
    ARG_DECIMAL,
    ARG_VERBATIM,
    ARG_CREATE,
    ARG_PREVIEW,
    ARG_CONFIRM,
    ARG_PREVIEW_ID,
    ARG_MESSAGE
};

static const char *const mode_names[] = {
    [IMPORT_APPEND] = "append", [IMPORT_UPSERT] = "upsert", [IMPORT_REPLACE] = "replace", nullptr};
static const char *const format_names[] = {ROW_FORMAT_NAMES, nullptr};
static const char *const decimal_separator_names[] = {"point", "comma", nullptr};

static const Param import_params[] = {
    [ARG_PATH] = {.name = "path",
                  .type = PARAM_STRING,
                  .required = true,
                  .omit_description = true,
                  .help = "The file. Over MCP, it is in the directory of --files."},
    [ARG_TABLE] = {.name = "table",
                   .type = PARAM_STRING,
                   .required = true,
                   .omit_description = true,
                   .help = "Created if missing."},
    [ARG_MODE] = {.name = "mode",
                  .type = PARAM_STRING,
                  .choices = mode_names,
                  .omit_description = true,
                  .help = "Add the rows (the default), update those whose key exists, or empty the "
                          "table first."},
    [ARG_FORMAT] = {.name = "format",
                    .type = PARAM_STRING,
                    .choices = format_names,
                    .omit_description = true,
                    .help = "By default, as the file's name ends."},
    [ARG_ENCODING] = {.name = "encoding",
                      .type = PARAM_STRING,
                      .omit_description = true,
                      .help =
                          "If not UTF-8: windows-1252, UTF-16 or another that the system knows."},
    [ARG_DELIMITER] = {.name = "delimiter",
                       .type = PARAM_STRING,
                       .omit_description = true,
                       .help = "One character, or tab. By default, found from the file."},
    [ARG_HEADER_LINE] = {.name = "headerLine",
                         .type = PARAM_INTEGER,
                         .help = "Line of the column names; 0 for none."},
    [ARG_DECIMAL] = {.name = "decimal",
                     .type = PARAM_STRING,
                     .choices = decimal_separator_names,
                     .omit_description = true,
                     .help = "The decimal mark. By default, found from the file."},
    [ARG_VERBATIM] = {.name = "verbatim",
                      .type = PARAM_BOOLEAN,
                      .help = "Keep every CSV field as text."},
    [ARG_CREATE] = CREATE_PARAM,
    [ARG_PREVIEW] = PREVIEW_PARAM,
    [ARG_CONFIRM] = CONFIRM_PARAM,
    [ARG_PREVIEW_ID] = PREVIEW_ID_PARAM,
    [ARG_MESSAGE] = MESSAGE_PARAM,
    {},
};

static bool parse_delimiter(char *out, const char *argument, Error *err)
{
    if (strcmp(argument, "tab") == 0 || strcmp(argument, "\\t") == 0)
        argument = "\t";
    *out = argument[0];
    return (!argument[1] && !strchr("\"\r\n", *out) && !isalnum((unsigned char)*out)) ||
           error_set(err, ERR_BAD_ARGUMENT,
                     "Pass one ASCII punctuation character, such as ; or |, or the word tab.",
                     "invalid {param:delimiter} '%s'", argument);
}

static bool parse_import_options(ImportOptions *out, Request *req, const Argument *args, Error *err)
{
    *out = (ImportOptions){
        .table = args[ARG_TABLE].string,
        .mode = (ImportMode)args[ARG_MODE].integer,
        .format = (FileFormat)args[ARG_FORMAT].integer,
        .encoding = args[ARG_ENCODING].string,
        .disabled_keywords = req->location->policy.disabled_keywords,
        .header_line = args[ARG_HEADER_LINE].integer,
        .has_no_header = args[ARG_HEADER_LINE].is_given && args[ARG_HEADER_LINE].integer == 0,
        .is_verbatim = args[ARG_VERBATIM].boolean,
    };
    if (args[ARG_DECIMAL].is_given)
        out->decimal_separator = ".,"[args[ARG_DECIMAL].integer];
    if (!files_validate_path(&out->path, req->arena, req->workspace, args[ARG_PATH].string,
                             req->is_user_initiated, err) ||
        (!args[ARG_FORMAT].is_given &&
         !format_detect_from_path(&out->format, args[ARG_PATH].string, err)))
        return false;
    if (out->format == FORMAT_SQLITE)
        return error_set(err, ERR_BAD_ARGUMENT, "Export its table as JSON, and import that.",
                         "`path` '%s' is a SQLite database, which cannot be imported",
                         args[ARG_PATH].string);
    return !args[ARG_DELIMITER].is_given ||
           parse_delimiter(&out->delimiter, args[ARG_DELIMITER].string, err);
}

static bool run_import(Buffer *out, Request *req, const Argument *args, Error *err)
{
    ImportOptions options;
    if (!parse_import_options(&options, req, args, err))
        return false;

    WriteOptions write_options = write_reply_new_options(req);
    write_options.is_preview = args[ARG_PREVIEW].boolean;
    write_options.may_create = args[ARG_CREATE].boolean;
    write_options.preview_id = args[ARG_PREVIEW_ID].string;
    write_options.message = args[ARG_MESSAGE].string;
    WriteResult result = {};
    Buffer members = {};
    int64_t row_count;
    bool ok = import_file(&result, &row_count, req->repo, &options, &write_options, err);
    if (!ok)
        resolved_argument_report(req, "path", options.path, err);
    if (ok)
        json_write_integer(&members, "rowCount", row_count);
    write_reply_finish(out, &members, req, &result, ok);
    buffer_free(&members);
    return ok;
}

const Tool tool_import_file = {
    .name = "import_file",
    .title = "Import a file",
    .summary = "Load a file's rows into a new or existing table. Undoable.",
    .effect = EFFECT_WRITES,
    .scope = SCOPE_BRANCH,
    .requires_files_directory = true,
    .params = import_params,
    .example = "{\"path\":\"prices.csv\",\"table\":\"products\",\"mode\":\"upsert\"}",
    .result = "`rowCount` (the number of rows in the file), and `impact`, `risk`, `destructive` "
              "and the ids, as in `execute` or `preview`. See [Files](files.md).",
    .run = run_import,
};
