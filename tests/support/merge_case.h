/* merge_case.h: creates divergent changes in "a.db", for tests of undo and merge. */
#ifndef SUPPORT_MERGE_CASE_H
#define SUPPORT_MERGE_CASE_H

#include "support/write_case.h"

/* Values for the `extra_arguments` of case_undo() and case_merge(). */
#define KEEP ",`resolve`:`keep`"
#define APPLY ",`resolve`:`apply`"
#define RENUMBER ",`resolve`:`renumber`"
#define BY_ROWS ",`strategy`:`rows`"
#define BY_REPLAY ",`strategy`:`replay`"

/* Runs `branch_sql` on a new branch and `application_sql` on the file. Returns the branch's name.
 */
const char *case_diverge(Server *server, const char *branch_sql, const char *application_sql);

/* Executes `sql` on `server`, then runs `application_sql` on a separate connection. Returns the
 * result of execute. */
const cJSON *case_execute_then_write_externally(Server *server, const char *sql,
                                                const char *application_sql);

/* Assert that the call fails with CONFLICT and does not change the database. Return the error
 * response. */
const cJSON *assert_merge_conflict(Server *server, const char *branch, const char *extra_arguments);
const cJSON *assert_undo_conflict(Server *server, const cJSON *operation,
                                  const char *extra_arguments);

/* Returns the verbatim schema and every stored row with its rowid. Loads no virtual table module.
 */
const char *case_dump_with_rowids(void);

#endif
