/* Checks databases and stores by calling tools, so that it gets the same errors as a server. */
#include "doctor_stores.h"
#include "config/workspace.h"

#include "../monitor.h"
#include "../report.h"
#include "base/paths.h"
#include "base/terminal.h"
#include "db/value_display.h"
#include "snapshot/store_list.h"

#include <string.h>

constexpr size_t MAX_LISTED_IDS = 5;
constexpr size_t MAX_REPLY_BYTES = 1 << 30;
constexpr double MAX_TIMEOUT_SECONDS = 1e6;

/* `path` is a file's absolute path or a server's name. `*reply` is allocated in `doctor->arena`. */
static bool call_tool(JsonSpan *reply, Doctor *doctor, const char *tool, const char *path,
                      const char *sql, Error *err)
{
    Settings settings = doctor->settings;
    if (path_is_rooted(path)) {
        settings.paths = &path;
        settings.path_count = 1;
        settings.timeout_seconds = MAX_TIMEOUT_SECONDS;
    }
    settings.max_bytes = MAX_REPLY_BYTES;
    Session *session = session_new(&settings);
    cJSON *arguments = cJSON_CreateObject();
    Call call = {.tool = tool, .arguments = arguments, .client = "cli", .is_user_initiated = true};
    Buffer reply_buffer = {};

    cJSON_AddStringToObject(arguments, "database", path);
    if (sql)
        cJSON_AddStringToObject(arguments, "sql", sql);
    CallResult result = monitor_run_call(&reply_buffer, session, &call, (AbortHandler){});
    *reply = (JsonSpan){arena_copy(&doctor->arena, reply_buffer.data, reply_buffer.length),
                        reply_buffer.length};
    buffer_free(&reply_buffer);
    cJSON_Delete(arguments);
    session_free(session);
    if (terminal_get_deferred_signal())
        terminal_reraise_signal(terminal_get_deferred_signal());
    if (result.error.code != ERR_NONE)
        *err = result.error;
    return result.error.code == ERR_NONE;
}

/* A check that a policy blocks is reported as a note, not a problem. */
static void report_failure(Doctor *doctor, const char *subject, const Error *err)
{
    if (err->code == ERR_SQL_BLOCKED || err->code == ERR_READ_ONLY)
        doctor_report(doctor, SEVERITY_NOTE, nullptr, "%s was not checked: %s", subject,
                      err->message);
    else if (strstr(err->message, subject))
        doctor_report(doctor, SEVERITY_PROBLEM, err->hint, "%s", err->message);
    else
        doctor_report(doctor, SEVERITY_PROBLEM, err->hint, "%s: %s", subject, err->message);
}

static const char *join_first_elements(Arena *arena, JsonSpan list)
{
    const char *joined = "";
    size_t count = 0;
    FOR_EACH_ELEMENT (item, list)
        if (count++ < MAX_LISTED_IDS)
            joined = arena_format(arena, "%s%s%s", joined, *joined ? ", " : "",
                                  value_format_json(arena, item));
    return count > MAX_LISTED_IDS
               ? arena_format(arena, "%s and %zu more", joined, count - MAX_LISTED_IDS)
               : joined;
}

static void print_id_list(Doctor *doctor, JsonSpan report, const char *key, const char *label)
{
    JsonSpan list = json_span_get_member(report, key);
    if (!json_span_is_blank(list))
        printer_format_line(&doctor->printer, STYLE_PLAIN, "%9s%s: %s", "", label,
                            join_first_elements(&doctor->arena, list));
}

static void report_store_corruption(Doctor *doctor, const char *path, JsonSpan report)
{
    long long restorable_count = json_span_get_integer(report, "restorableCount");
    doctor_report(
        doctor, SEVERITY_PROBLEM,
        "The next write takes a fresh snapshot. localdb check-store lists every snapshot.",
        "the store of %s is damaged: %lld of %lld snapshots can be restored, and %lld "
        "operations cannot be read%s",
        path, restorable_count, restorable_count + json_span_get_integer(report, "damagedCount"),
        json_span_get_integer(report, "damagedOperations"),
        json_span_is_member_true(report, "catalogWhole") ? "" : "; its catalog had to be rebuilt");
    print_id_list(doctor, report, "restorable", "Can be restored");
    print_id_list(doctor, report, "damaged", "Cannot be restored");
    print_id_list(doctor, report, "damagedBranches", "Damaged branches");
}

static void check_store(Doctor *doctor, const char *path)
{
    JsonSpan report;
    Error err;

    if (!call_tool(&report, doctor, "check_store", path, nullptr, &err))
        report_failure(doctor, arena_format(&doctor->arena, "the store of %s", path), &err);
    else if (!json_span_is_member_true(report, "sound"))
        report_store_corruption(doctor, path, report);
    else if (value_format_json_member(&doctor->arena, report, "store"))
        doctor_report(doctor, SEVERITY_OK, nullptr, "the store of %s is intact (snapshots: %lld)",
                      path, json_span_get_integer(report, "restorableCount"));
    FOR_EACH_ELEMENT (warning, json_span_get_member(report, "warnings"))
        doctor_report(doctor, SEVERITY_NOTE, nullptr, "%s",
                      value_format_json(&doctor->arena, warning));
}

static void check_file(Doctor *doctor, const char *path)
{
    JsonSpan reply;
    Error err;

    if (!call_tool(&reply, doctor, "query", path, "PRAGMA quick_check(1)", &err)) {
        report_failure(doctor, path, &err);
        return;
    }
    const char *check_result = value_format_json_member(&doctor->arena, reply, "rows");
    if (strcmp(check_result, "ok") != 0)
        doctor_report(doctor, SEVERITY_PROBLEM, "Run localdb restore-snapshot to restore it.",
                      "%s is damaged: %s", path, check_result);
    else
        doctor_report(doctor, SEVERITY_OK, nullptr, "%s passes SQLite's quick check", path);
    if (!platform_has_access(path, ACCESS_MODE_WRITE) ||
        !platform_has_access(path_get_directory(&doctor->arena, path), ACCESS_MODE_WRITE))
        doctor_report(doctor, SEVERITY_NOTE,
                      "SQLite needs write access to both the file and its directory.",
                      "%s can be read and branched, but not written", path);
}

/* Reports a policy that cannot take effect on `location`, and then returns false. */
static bool check_policy(Doctor *doctor, const Workspace *workspace, const Location *location)
{
    JsonSpan reply;
    Error err;

    if (!workspace_check_policy(&doctor->arena, workspace, location, &err)) {
        report_failure(doctor, location->name, &err);
        return false;
    }
    /* A schema tool verifies the entries of `hide`. */
    if (workspace_get_policy(&doctor->arena, workspace, location).hidden_columns.count == 0 ||
        call_tool(&reply, doctor, "list_tables", location->path, nullptr, &err) ||
        err.code != ERR_SQL_BLOCKED)
        return true;
    doctor_report(doctor, SEVERITY_PROBLEM, err.hint, "%s is closed: %s", location->name,
                  err.message);
    return false;
}

static void check_server(Doctor *doctor, const char *name)
{
    JsonSpan reply;
    Error err;

    if (call_tool(&reply, doctor, "list_tables", name, nullptr, &err))
        doctor_report(doctor, SEVERITY_OK, nullptr, "%s is reachable", name);
    else
        report_failure(doctor, name, &err);
}

static void check_all_stores(Doctor *doctor)
{
    StoreEntry *entry = nullptr;
    Error err;

    if (!store_list_all(&entry, &doctor->arena, doctor->settings.data_dir, &err))
        doctor_report(doctor, SEVERITY_PROBLEM, err.hint, "%s", err.message);
    for (; entry && entry->directory; entry++) {
        if (!entry->database_path) {
            doctor_report(doctor, SEVERITY_PROBLEM,
                          "Run localdb doctor on its database to recover the intact snapshots. Any "
                          "base-*.db in the directory is a plain copy of the database.",
                          "the catalog in %s is damaged, and does not name its database",
                          entry->directory);
            continue;
        }
        check_store(doctor, entry->database_path);
        if (platform_stat(nullptr, entry->database_path) == FILE_MISSING)
            doctor_report(
                doctor, SEVERITY_NOTE,
                arena_format(
                    &doctor->arena,
                    "Run localdb restore-snapshot to restore it. To erase its data, remove %s.",
                    entry->directory),
                "%s no longer exists", entry->database_path);
    }
}

static void check_listed_databases(Doctor *doctor, const Workspace *workspace)
{
    LocationList list = workspace_list_databases(&doctor->arena, workspace);
    bool has_explicit_paths = doctor->settings.has_explicit_paths;

    if (list.count == 0 && has_explicit_paths)
        doctor_report(doctor, SEVERITY_NOTE, nullptr, "there is no database in %s",
                      doctor->settings.paths[0]);
    for (size_t i = 0; i < list.count; i++) {
        if (!check_policy(doctor, workspace, &list.items[i]))
            continue;
        if (!list.items[i].path)
            check_server(doctor, list.items[i].name);
        if (list.items[i].is_temporary || !list.items[i].path)
            continue;
        check_file(doctor, list.items[i].path);
        if (has_explicit_paths)
            check_store(doctor, list.items[i].path);
    }
    if (!has_explicit_paths)
        check_all_stores(doctor);
}

void doctor_check_databases(Doctor *doctor)
{
    Workspace workspace = {.settings = &doctor->settings};
    bool changed;
    Error err;

    if (workspace_reload_config(&changed, &workspace, &(Warnings){}, &err)) {
        if (workspace.config_file.source.length > 0)
            doctor_report(doctor, SEVERITY_OK, nullptr, "%s is valid",
                          doctor->settings.config_path);
        check_listed_databases(doctor, &workspace);
    } else {
        doctor_report(doctor, SEVERITY_PROBLEM, err.hint, "%s", err.message);
        doctor_report(doctor, SEVERITY_NOTE, nullptr,
                      "no database is checked until the configuration file is fixed");
    }
    workspace_free(&workspace);
}
