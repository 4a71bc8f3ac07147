/* serial_runner.h: runs the steps of one case against a server, and records the first failure.
 *
 * Each function that returns bool returns false if the case has ended. */
#ifndef SUPPORT_SERIAL_RUNNER_H
#define SUPPORT_SERIAL_RUNNER_H

#include "support/serial_case.h"
#include "support/serial_dump.h"

/* The directory that the server is given, both for databases and for --files. */
#define SERIAL_DIRECTORY "cases"

typedef struct {
    const char *failure_kind; /* A string literal, or nullptr if every property holds. */
    const char *failure_detail;
    const char *transcript;
    bool has_conflict;
    bool is_blocked; /* `execute` returned SQL_BLOCKED for a script, which ended the case. */
} CaseResult;

typedef struct {
    Server *server;
    const SerialCase *test_case;
    const char *database_name;
    sqlite3 *application; /* The plain connection to the file. */
    CaseResult result;
} Runner;

/* An in-memory copy of a database, and its dump. runner_close_state() accepts {}. */
typedef struct {
    sqlite3 *db;
    Dump dump;
} DatabaseState;

/* Creates a database, runs the steps of `test_case` with `check`, and deletes the database. */
CaseResult runner_run_case(Server *server, const SerialCase *test_case, void (*check)(Runner *));

/* Records a failure unless `detail` is nullptr. */
bool runner_check(Runner *runner, const char *failure_kind, const char *detail);
/* Records a failure if `reply` is an error. */
bool runner_check_success(Runner *runner, const char *failure_kind, const cJSON *reply);
/* Returns "" if `reply` is not an error. */
const char *runner_get_error_code(const cJSON *reply);

/* `arguments` are JSON members. Adds `database`, and `confirmDestructive` to tools that have it. */
const cJSON *runner_call_tool(Runner *runner, const char *tool, const char *arguments);

DatabaseState runner_read_state(Runner *runner);
Dump runner_dump_file(Runner *runner);
Dump runner_dump_branch(Runner *runner);
void runner_close_state(DatabaseState *state);

typedef struct {
    bool is_applied;
    const char *operation_id; /* nullptr if no operation was recorded. */
} StepResult;

/* Runs `script` on `*model` and, if it succeeds there, as its kind specifies. A script that fails
 * on `*model` is skipped: removing changes from a case, or a CONFLICT, can invalidate it. */
bool runner_run_script(StepResult *result, Runner *runner, sqlite3 **model,
                       const SerialChange *script);

/* Checks the file's integrity, and that it has no invalid definition unless one of the two
 * `inputs` has one. */
bool runner_check_validity(Runner *runner, sqlite3 *actual, sqlite3 *const inputs[2]);
/* Checks that the file is exactly `before`. */
bool runner_check_unchanged(Runner *runner, const Dump *before);
/* Checks that the failed call `reply` is a CONFLICT with `choices`, and changed nothing. */
bool runner_check_conflict(Runner *runner, const cJSON *reply, const Dump *before);
/* Repeats the call that returned `conflict` with one of its `choices`, if there are any. The call
 * must succeed and leave a valid database. Returns the choice, or nullptr if none was applied. */
const cJSON *runner_apply_choice(Runner *runner, const char *tool, const char *arguments,
                                 const cJSON *conflict, sqlite3 *const inputs[2]);
/* Whether `choice`, which may be nullptr, must preserve the target's own writes. */
bool runner_is_preserving_choice(const cJSON *choice);

/* serial_merge_check.c */

void check_merge_case(Runner *runner);

/* serial_undo_check.c */

typedef struct {
    const char *operation_id;
    Dump before;
    bool has_ddl;
} RecordedOperation;

/* Undoes `operations` newest first and then redoes them, expecting each exact state. */
bool check_exact_undo_and_redo(Runner *runner, RecordedOperation *operations, size_t count);
void check_undo_stack_case(Runner *runner);
void check_undo_after_writes_case(Runner *runner);

#endif
