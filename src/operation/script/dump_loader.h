/* dump_loader.h: emulates the statements of a dump that cannot run under the authorizer.
 *
 * Invariant: none of the caller's SQL runs while sqlite_schema is writable or defensive mode is
 * off. Checked by: tests/test_dump.c and tests/test_dump_rejection.c. */
#ifndef OPERATION_SCRIPT_DUMP_LOADER_H
#define OPERATION_SCRIPT_DUMP_LOADER_H

#include "operation/script_run.h"
#include "safety/authorizer.h"

typedef struct {
    const ScriptRun *run;
    sqlite3 *db;
    Authorizer *authorizer;
    StringVector created_tables; /* Names in "main" that denote a table which the script created. */
    LIST(const Statement *) pending_tables; /* The open section's DUMP_ROLE_VIRTUAL_TABLE rows. */
} DumpLoader;

/* `authorizer` must be active on `db`, in AUTHORIZER_WRITE mode, until the last statement has been
 * handled. Call dump_loader_free() after a failure too. */
[[nodiscard]] bool dump_loader_begin(DumpLoader *loader, ScriptRun *run, sqlite3 *db,
                                     Authorizer *authorizer, Error *err);

/* Call it for every statement, in order. Performs `statement` if statement_is_emulated(), and
 * otherwise prepares the database for it. After a failure the caller must roll back. */
[[nodiscard]] bool dump_loader_handle_statement(DumpLoader *loader, const Statement *statement,
                                                Error *err);

/* Call it after the last statement has succeeded, and after authorizer_end(). */
[[nodiscard]] bool dump_loader_finish(const DumpLoader *loader, Error *err);

void dump_loader_free(DumpLoader *loader);

#endif
