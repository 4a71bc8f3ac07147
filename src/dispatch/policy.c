/* policy.c: arguments are looked up by parameter name, so every tool with a `sql` parameter is
 * checked automatically. Under `hide`, a tool is rejected unless it declares support. */
#include "policy.h"

#include "db/connection.h"
#include "safety/hidden_column_check.h"
#include "safety/keywords.h"

#include <string.h>

Settings policy_apply_to_settings(const Settings *settings, const Policy *policy)
{
    Settings effective = *settings;

    effective.read_only |= policy->read_only || policy->hidden_columns.count > 0;
    if (policy->max_rows > 0 &&
        (!settings->has_explicit_max_rows || policy->max_rows < settings->max_rows))
        effective.max_rows = policy->max_rows;
    if (policy->timeout_seconds > 0 &&
        (!settings->has_explicit_timeout || policy->timeout_seconds < settings->timeout_seconds))
        effective.timeout_seconds = policy->timeout_seconds;
    return effective;
}

static bool check_tool_allowed(const Tool *tool, const Location *location, Error *err)
{
    bool is_write = tool_modifies_database(tool);

    if (location->policy.hidden_columns.count > 0 && !tool->supports_hidden_columns)
        return error_set(err, is_write ? ERR_READ_ONLY : ERR_SQL_BLOCKED,
                         "Only queries and schema tools are allowed.",
                         "%s has hidden columns, so %s is not allowed on it", location->name,
                         tool->name);
    if (location->policy.read_only && is_write && tool->write_target != WRITE_TARGET_HISTORY)
        return error_set(err, ERR_READ_ONLY,
                         "Only the user can allow writes, by changing `readOnly` in the "
                         "configuration file.",
                         "%s writes, and the configuration makes %s read-only", tool->name,
                         location->name);
    return true;
}

static bool check_keywords(const Tool *tool, StringSlice disabled, const Arguments *arguments,
                           Error *err)
{
    if (disabled.count == 0 || tool->reports_disabled_keywords)
        return true;

    const char *sql = arguments_get(arguments, tool, "sql").string;
    const cJSON *checks = arguments_get(arguments, tool, "verify").json;
    const cJSON *check = nullptr;
    cJSON_ArrayForEach (check, checks)
        if (!keywords_check(disabled, check->valuestring, strlen(check->valuestring), err))
            return error_add_context(err, "verify");
    return !sql || keywords_check(disabled, sql, strlen(sql), err);
}

static const char OMIT_STATE_HINT[] = "Omit {param:branch} and {param:snapshotId}.";

static bool is_stored_state_requested(const Tool *tool, const Arguments *arguments)
{
    return arguments->branch || arguments_get(arguments, tool, "snapshotId").is_given;
}

static bool run_with_hidden_columns(Buffer *out, const Tool *tool, Request *req,
                                    const Arguments *arguments, Error *err)
{
    const Location *location = req->location;
    const char *sql = arguments_get(arguments, tool, "sql").string;
    sqlite3 *db = nullptr;

    /* In a branch or snapshot, a hidden column may have a different name. */
    if (is_stored_state_requested(tool, arguments))
        return error_set(err, ERR_SQL_BLOCKED, OMIT_STATE_HINT,
                         "%s has hidden columns, so its branches and snapshots cannot be read",
                         location->name);
    if (tool->is_full_copy && tool->is_full_copy(arguments->values))
        return error_set(err, ERR_SQL_BLOCKED, "Export a query, as CSV or JSON.",
                         "%s has hidden columns, so the complete database cannot be exported",
                         location->name);
    if (!sql)
        return tool->run(out, req, arguments->values, err);

    /* One read transaction spans the check and the run, so that both see the same schema. */
    if (!repository_get_reader(&db, req->repo, nullptr, nullptr, err) ||
        !connection_exec(db, err, "SAVEPOINT hidden_columns"))
        return false;
    bool ok =
        hidden_columns_check_query(db, req->arena, location->policy.hidden_columns, sql, err) &&
        tool->run(out, req, arguments->values, err);
    hidden_columns_end_query(db);
    sqlite3_exec(db, "RELEASE hidden_columns", nullptr, nullptr, nullptr);
    return ok;
}

/* The remote module checks disabled keywords itself, with the lexer of the server's dialect. */
static bool check_remote_call(const Tool *tool, const Location *location,
                              const Arguments *arguments, Error *err)
{
    if (!tool->supports_remote)
        return error_set(
            err, ERR_READ_ONLY,
            "Use query, {tool:dry_run}, {tool:export_file} and the tools that show its schema.",
            "%s is on a database server, which is read-only, so %s does not apply", location->name,
            tool->name);
    if (is_stored_state_requested(tool, arguments))
        return error_set(err, ERR_READ_ONLY, OMIT_STATE_HINT,
                         "%s is on a database server, so it has no branches or snapshots",
                         location->name);
    return true;
}

bool policy_run_tool(Buffer *out, const Tool *tool, Request *req, const Arguments *arguments,
                     Error *err)
{
    const Policy *policy = &req->location->policy;

    if (req->remote)
        return check_remote_call(tool, req->location, arguments, err) &&
               tool->run(out, req, arguments->values, err);
    return check_tool_allowed(tool, req->location, err) &&
           check_keywords(tool, policy->disabled_keywords, arguments, err) &&
           (policy->hidden_columns.count > 0
                ? run_with_hidden_columns(out, tool, req, arguments, err)
                : tool->run(out, req, arguments->values, err));
}
