/* script_run.h: runs a caller's script and checks inside a transaction that the pipeline owns.
 *
 * Invariant: the script cannot commit any part of itself. Checked by: tests/test_script_run.c. */
#ifndef OPERATION_SCRIPT_RUN_H
#define OPERATION_SCRIPT_RUN_H

#include "base/string_utils.h"
#include "diff/touched.h"
#include "safety/baseline.h"
#include "json/json.h"

#include <sqlite3.h>

typedef struct {
    const Script *script;
    const cJSON *params; /* An array, an object or null. */
    const cJSON *verify; /* An array of SELECT statements, or null. */
    int64_t max_rows;
    size_t max_bytes; /* For `statements` and `checks` together. */
    Warnings *warnings;
    TouchedKeys *touched;     /* If set, receives the renames, drops and other schema changes. */
    TouchedKeys *used_tables; /* If set, receives each table that is read or written. */

    /* Outputs. The caller frees the buffers. */
    Buffer statements;         /* A JSON array. */
    Buffer checks;             /* A JSON array. */
    Baseline baseline;         /* The database's state before the first statement. */
    bool foreign_keys_relaxed; /* The script disabled or deferred their enforcement. */
    bool requires_reconnect;   /* The connection has leftover state, such as a TEMP table. */
} ScriptRun;

/* Runs each statement of run->script on `db` under the authorizer. Stops at the first error, whose
 * message identifies the statement; the caller must then roll back. Requires an open transaction,
 * unless the script is a single VACUUM.
 *
 * On return `db` has no authorizer, commit hook or update hook, and its settings are restored,
 * except that deferred foreign keys stay deferred until the transaction ends. TEMP objects remain
 * for script_verify() and may shadow objects of "main", so qualify names afterwards. */
[[nodiscard]] bool script_run(ScriptRun *run, sqlite3 *db, Error *err);

/* Runs the checks in run->verify read-only, and fills run->checks. If a check does not pass, runs
 * the remaining ones, and fails with ERR_CHECK_FAILED for the first. A check that is not a valid
 * read fails immediately with its own error code. */
[[nodiscard]] bool script_verify(ScriptRun *run, sqlite3 *db, Error *err);

#endif
