#include "tools/tool.h"

#include "common/paged_array.h"
#include "db/compatibility.h"
#include "safety/hidden_column_check.h"
#include "safety/keywords.h"

enum { ARG_DATABASE, ARG_OFFSET };

static const Param list_params[] = {
    [ARG_DATABASE] = {.name = "database",
                      .type = PARAM_STRING,
                      .omit_description = true,
                      .help = "Show only this one."},
    [ARG_OFFSET] = PAGE_OFFSET_PARAM("databases"),
    {},
};

static void write_string_array(Buffer *out, const char *key, StringSlice strings)
{
    if (strings.count == 0)
        return;
    json_open_array(out, key);
    for (size_t i = 0; i < strings.count; i++)
        json_write_string(out, nullptr, strings.items[i]);
    json_close_array(out);
}

static void write_environment(Buffer *out, const Environment *environment)
{
    if (environment->display_name)
        json_write_string(out, "displayName", environment->display_name);
    json_write_string(out, "project", environment->project);
    json_write_string(out, "environment", environment->name);
    if (environment->is_default)
        json_write_bool(out, "default", true);
    json_write_string(out, "type", engine_names[environment->engine]);
}

static void write_policy(Buffer *out, Policy policy)
{
    if (policy.is_production)
        json_write_bool(out, "production", true);
    if (policy.read_only || policy.hidden_columns.count > 0)
        json_write_bool(out, "readOnly", true);
    write_string_array(out, "hidden", policy.hidden_columns);
    write_string_array(out, "disabledKeywords", policy.disabled_keywords);
    write_string_array(out, "procedures", policy.procedures);
}

static void write_schema_status(Buffer *out, const char *path)
{
    Error err;
    if (!compatibility_has_parse_error(path) ||
        compatibility_check_schema(path, &err) != SCHEMA_UNSUPPORTED)
        return;
    Database database = {.path = path, .is_read_only = true};
    int version = compatibility_read_version(&database);
    database_close(&database);
    compatibility_add_version(&err, version == sqlite3_libversion_number() ? 0 : version);
    json_write_string(out, "unsupportedSchema", err.message);
}

static void write_file_info(Buffer *out, const Location *location)
{
    FileMetadata metadata;
    bool exists = platform_stat(&metadata, location->path) != FILE_MISSING;

    if (location->is_temporary) {
        json_write_bool(out, "throwaway", true);
    } else {
        json_write_string(out, "path", location->path);
        if (!exists)
            json_write_bool(out, "missing", true);
    }
    json_write_integer(out, "sizeBytes", (int64_t)metadata.size);
    if (exists)
        write_schema_status(out, location->path);
}

/* A file that cannot be read passes, because every call on it fails anyway. */
static bool check_hidden_columns(Arena *arena, const char *path, StringSlice hidden, Error *err)
{
    Database database = {.path = path, .is_read_only = true};
    sqlite3 *db = nullptr;
    bool ok = hidden.count == 0 || !database_get_reader(&db, &database, err) ||
              hidden_columns_check_entries(db, arena, hidden, err) || err->code != ERR_SQL_BLOCKED;

    database_close(&database);
    return ok;
}

/* A keyword may name a future table or be meant for a server, so an unknown one is no error. */
static void warn_about_unknown_keyword(Request *req, const Location *location, StringSlice disabled)
{
    Database database = {.path = location->path, .is_read_only = true};
    sqlite3 *db = nullptr;
    const char *keyword = disabled.count > 0 && database_get_reader(&db, &database, &(Error){})
                              ? keywords_find_unknown(disabled, db, req->arena)
                              : nullptr;

    if (keyword)
        warnings_add(req->warnings,
                     "The disabled keyword %s matches nothing in SQLite or in the schema of %s: "
                     "check its spelling.",
                     keyword, location->name);
    database_close(&database);
}

static void write_database(Buffer *out, Request *req, const Location *location)
{
    Policy policy = workspace_get_policy(req->arena, req->workspace, location);
    Error cause;

    json_open_object(out, nullptr);
    json_write_string(out, "name", location->name);
    if (location->environment)
        write_environment(out, location->environment);
    write_policy(out, policy);
    if (!workspace_check_policy(req->arena, req->workspace, location, &cause) ||
        (location->path &&
         !check_hidden_columns(req->arena, location->path, policy.hidden_columns, &cause))) {
        json_write_string(out, "closed", cause.message);
    } else if (location->environment && location->path &&
               config_is_policy_restrictive(&location->environment->policy) &&
               platform_stat(nullptr, location->path) != FILE_REGULAR) {
        warnings_add(req->warnings, "The policy of %s protects no file yet: check its `path`.",
                     location->name);
    } else if (location->environment && location->path) {
        warn_about_unknown_keyword(req, location, policy.disabled_keywords);
    }
    if (location->path)
        write_file_info(out, location);
    json_close_object(out);
}

static bool run_list_databases(Buffer *out, Request *req, const Argument *args, Error *err)
{
    Location requested;
    LocationList list = {.items = &requested, .count = 1};
    if (!args[ARG_DATABASE].is_given)
        list = workspace_list_databases(req->arena, req->workspace);
    else if (!workspace_find_database(&requested, req->workspace, args[ARG_DATABASE].string, err))
        return false;

    PagedArray page = paged_array_open(out, "databases", args[ARG_OFFSET].integer, req->max_bytes);
    for (size_t i = 0; i < list.count; i++) {
        if (!paged_array_begin_item(&page))
            continue;
        write_database(out, req, &list.items[i]);
        paged_array_end_item(&page, req->warnings);
    }
    paged_array_close(&page, req->warnings);

    if (list.is_incomplete)
        warnings_add(req->warnings, "The search stopped at its file limit. A database that is not "
                                    "listed can still be opened by its path.");
    else if (list.count == 0)
        warnings_add(req->warnings, "There is no database in %s.", req->settings->paths[0]);
    return true;
}

const Tool tool_list_databases = {
    .name = "list_databases",
    .title = "List databases",
    .summary = "List the values of `database`, which is optional if there is only one.",
    .effect = EFFECT_READS,
    .scope = SCOPE_SERVER,
    .is_listing = tool_is_always_listing,
    .params = list_params,
    .example = "{}",
    .result =
        "`databases`: each has `name`, `path` and `sizeBytes`. `missing` marks a specified file "
        "that does not exist, and `throwaway` marks `:memory:`. `unsupportedSchema` is the reason "
        "that a file requires a newer SQLite. A configured database adds `displayName`, `project`, "
        "`environment`, `default` and `type`; a server has no path or size. The policy is reported "
        "as `production`, `readOnly`, `hidden`, `disabledKeywords` and `procedures`. `closed` is "
        "the reason that a policy cannot take effect.",
    .run = run_list_databases,
};
