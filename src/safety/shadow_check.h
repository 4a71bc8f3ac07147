/* shadow_check.h: rejects a caller's writes to the shadow tables of virtual tables. */
#ifndef SAFETY_SHADOW_CHECK_H
#define SAFETY_SHADOW_CHECK_H

#include "safety/script.h"

#include <sqlite3.h>

typedef struct ShadowCheck ShadowCheck;

ShadowCheck *shadow_check_new(sqlite3 *db);

/* Call it before compiling each statement. Checks what the authorizer does not report: the new name
 * of a table, and the body of a new trigger. Fails with SQL_BLOCKED. `statement` must outlive its
 * compilation and execution. */
[[nodiscard]] bool shadow_check_begin_statement(ShadowCheck *check, const Statement *statement,
                                                Error *err);

/* Checks one authorizer event of the caller's statement, with the authorizer's arguments. */
[[nodiscard]] bool shadow_check_event(ShadowCheck *check, int action, const char *first,
                                      const char *second, const char *database, const char *trigger,
                                      Error *err);

/* Call after compilation has failed. Defensive mode rejects some writes before the authorizer sees
 * them, so this compiles the statement without it, to raise those events. It runs nothing. */
void shadow_check_recompile(const ShadowCheck *check);

/* Call after compiling. Rejects the rename of a virtual table whose module would leave its shadow
 * tables under the old name. */
[[nodiscard]] bool shadow_check_rename(const ShadowCheck *check, sqlite3_stmt *stmt, Error *err);

/* Restores defensive mode if it was disabled. `check` may be nullptr. */
void shadow_check_free(ShadowCheck *check);

#endif
