/* baseline.h: the risk of a script, given what the database contained before it.
 *
 * A DELETE, DROP or UPDATE is not destructive if it can affect no existing data: in a database with
 * no objects, or on a sqlite_sequence with no rows. The measured impact is assessed separately.
 * Checked by: tests/test_dump_approval.c. */
#ifndef SAFETY_BASELINE_H
#define SAFETY_BASELINE_H

#include "safety/script.h"

#include <sqlite3.h>

/* With {}, every statement has the risk that script_parse() assigned. */
typedef struct {
    bool is_schema_empty; /* No object other than SQLite's own tables. */
    bool is_sequence_table_empty;
} Baseline;

/* Reads only the fields that can lower the risk of `script`. Call it before the script runs, in the
 * same transaction. */
[[nodiscard]] bool baseline_load(Baseline *out, sqlite3 *db, const Script *script, Error *err);

Risk statement_get_risk(const Statement *statement, Baseline baseline);
bool statement_is_destructive(const Statement *statement, Baseline baseline);

Risk script_get_risk(const Script *script, Baseline baseline);
bool script_is_destructive(const Script *script, Baseline baseline);

#endif
