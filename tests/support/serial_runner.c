#include "support/serial_runner.h"

#include "base/platform.h"

#include <inttypes.h>
#include <string.h>

static void append_transcript(Runner *runner, const char *lines)
{
    runner->result.transcript = serial_join(runner->result.transcript, "\n", lines);
}

static const char *format_path(const char *name)
{
    return scratch_format(SERIAL_DIRECTORY "/%s", name);
}

CaseResult runner_run_case(Server *server, const SerialCase *test_case, void (*check)(Runner *))
{
    /* A store belongs to a path, so each run of a seed needs a new path. */
    static uint64_t run_count;
    Runner runner = {
        .server = server,
        .test_case = test_case,
        .database_name = scratch_format("%" PRIu64 ".db", run_count++),
        .result.transcript = "PRAGMA foreign_keys = ON;",
    };
    const char *path = format_path(runner.database_name);
    const char *setup = "";

    for (size_t i = 0; i < test_case->change_count; i++)
        if (test_case->changes[i].kind == STEP_SETUP)
            setup = serial_join(setup, "\n", test_case->changes[i].sql);
    if (test_case->is_wal)
        append_transcript(&runner, "PRAGMA journal_mode = WAL;");
    append_transcript(&runner, setup);
    runner.application = oracle_open_database(path);
    /* The setup can fail only after the shrinker has removed a part of it. */
    if (!oracle_run_script(runner.application,
                           scratch_format("PRAGMA page_size = 1024; PRAGMA synchronous = OFF;"
                                          "PRAGMA journal_mode = %s; BEGIN; %s COMMIT",
                                          test_case->is_wal ? "WAL" : "DELETE", setup)))
        check(&runner);
    assert_int_equal(sqlite3_close(runner.application), SQLITE_OK);
    platform_remove(path);
    return runner.result;
}

bool runner_check(Runner *runner, const char *failure_kind, const char *detail)
{
    if (detail && !runner->result.failure_kind) {
        runner->result.failure_kind = failure_kind;
        runner->result.failure_detail = detail;
    }
    return !detail;
}

const char *runner_get_error_code(const cJSON *reply)
{
    return json_get_at(reply, "error") ? json_get_string_at(reply, "error.code") : "";
}

bool runner_check_success(Runner *runner, const char *failure_kind, const cJSON *reply)
{
    return runner_check(runner, failure_kind,
                        json_get_at(reply, "error") ? json_to_string(reply) : nullptr);
}

static const cJSON *send_call(Runner *runner, const char *tool, const char *arguments)
{
    return server_call(runner->server, tool, "{`database`:`%s`,%s%s}", runner->database_name,
                       strcmp(tool, "export_file") == 0 ? "" : "`confirmDestructive`:true,",
                       arguments);
}

static const char *describe_reply(const cJSON *reply)
{
    if (json_get_at(reply, "error"))
        return runner_get_error_code(reply);
    return json_get_at(reply, "operationId") ? json_get_string_at(reply, "operationId") : "ok";
}

const cJSON *runner_call_tool(Runner *runner, const char *tool, const char *arguments)
{
    const cJSON *reply = send_call(runner, tool, arguments);

    append_transcript(runner,
                      scratch_format("-- %s {%s} -> %s", tool, json_replace_backticks(arguments),
                                     describe_reply(reply)));
    return reply;
}

DatabaseState runner_read_state(Runner *runner)
{
    sqlite3 *db = oracle_copy_database(runner->application);
    return (DatabaseState){db, dump_database(db)};
}

void runner_close_state(DatabaseState *state)
{
    assert_int_equal(sqlite3_close(state->db), SQLITE_OK);
    state->db = nullptr;
}

Dump runner_dump_file(Runner *runner)
{
    DatabaseState state = runner_read_state(runner);

    runner_close_state(&state);
    return state.dump;
}

Dump runner_dump_branch(Runner *runner)
{
    const char *path = format_path("export.db");

    assert_ok(
        send_call(runner, "export_file", "`path`:`export.db`,`format`:`sqlite`,`branch`:`b`"));

    sqlite3 *db = oracle_open_database(path);
    Dump dump = dump_database(db);

    sqlite3_close(db);
    platform_remove(path);
    return dump;
}

static bool execute_script(StepResult *result, Runner *runner, const SerialChange *script)
{
    const char *branch = script->kind == STEP_BRANCH ? "b" : "main";
    const char *params = *script->params ? scratch_format(",`params`:[%s]", script->params) : "";
    const cJSON *reply = send_call(runner, "execute",
                                   scratch_format("`branch`:`%s`,`sql`:%s%s", branch,
                                                  json_quote_string(script->bound_sql), params));

    append_transcript(runner, scratch_format("-- execute {\"branch\":\"%s\"%s} -> %s\n%s", branch,
                                             json_replace_backticks(params), describe_reply(reply),
                                             script->sql));
    result->operation_id = json_get_string(reply, "operationId");
    runner->result.is_blocked = strcmp(runner_get_error_code(reply), "SQL_BLOCKED") == 0;
    return !runner->result.is_blocked &&
           runner_check_success(runner, "execute rejects a valid script", reply);
}

bool runner_run_script(StepResult *result, Runner *runner, sqlite3 **model,
                       const SerialChange *script)
{
    *result = (StepResult){.is_applied = !oracle_run_script_atomically(model, script->sql)};
    if (!result->is_applied)
        return true;
    if (script->kind != STEP_APPLICATION)
        return execute_script(result, runner, script);
    append_transcript(runner, scratch_format("-- application\n%s", script->sql));
    /* Reloads the schema. A stale one rejects CREATE for a name that localdb has freed. */
    assert_null(oracle_run_sql(runner->application, "SELECT count(*) FROM sqlite_schema"));
    return runner_check(runner, "a write of the application fails",
                        oracle_run_sql(runner->application, script->sql));
}

static bool check_unless_inherited(Runner *runner, const char *failure_kind,
                                   const char *(*find_error)(sqlite3 *), sqlite3 *actual,
                                   sqlite3 *const inputs[2])
{
    const char *error = find_error(actual);

    return !error || find_error(inputs[0]) || find_error(inputs[1]) ||
           runner_check(runner, failure_kind, error);
}

bool runner_check_validity(Runner *runner, sqlite3 *actual, sqlite3 *const inputs[2])
{
    return check_unless_inherited(runner, "the result fails an integrity check",
                                  oracle_check_integrity, actual, inputs) &&
           check_unless_inherited(runner, "the result has an invalid definition",
                                  oracle_check_definitions, actual, inputs);
}

bool runner_check_unchanged(Runner *runner, const Dump *before)
{
    static const char failure_kind[] = "a call with no operation changes the file";
    Dump actual = runner_dump_file(runner);

    return runner_check(runner, failure_kind,
                        dump_describe_differences(before->exact, actual.exact)) &&
           runner_check(runner, failure_kind,
                        dump_describe_differences(before->sequences, actual.sequences));
}

bool runner_check_conflict(Runner *runner, const cJSON *reply, const Dump *before)
{
    if (strcmp(runner_get_error_code(reply), "CONFLICT") != 0)
        return runner_check_success(runner, "the error is not CONFLICT", reply);
    runner->result.has_conflict = true;
    return runner_check_unchanged(runner, before) &&
           runner_check(runner, "a CONFLICT has no `choices`",
                        cJSON_IsArray(json_get_at(reply, "choices")) ? nullptr
                                                                     : json_to_string(reply));
}

const cJSON *runner_apply_choice(Runner *runner, const char *tool, const char *arguments,
                                 const cJSON *conflict, sqlite3 *const inputs[2])
{
    const cJSON *choices = json_get_at(conflict, "choices");
    unsigned choice_count = cJSON_GetArraySize(choices);

    if (choice_count == 0)
        return nullptr;

    const cJSON *choice =
        cJSON_GetArrayItem(choices, runner->test_case->choice_index % choice_count);
    const cJSON *member;

    cJSON_ArrayForEach (member, choice)
        arguments = scratch_format("%s,`%s`:%s", arguments, member->string, json_to_string(member));
    if (!runner_check_success(runner, "an offered choice fails",
                              runner_call_tool(runner, tool, arguments)))
        return nullptr;

    sqlite3 *actual = oracle_copy_database(runner->application);
    bool is_valid = runner_check_validity(runner, actual, inputs);

    sqlite3_close(actual);
    return is_valid ? choice : nullptr;
}

bool runner_is_preserving_choice(const cJSON *choice)
{
    const char *resolve = json_get_string(choice, "resolve");
    return resolve && strcmp(resolve, "apply") != 0;
}
