/* changes.h: records the changes of a script that SQLite's preupdate hook does not report. */
#ifndef OPERATION_SCRIPT_CHANGES_H
#define OPERATION_SCRIPT_CHANGES_H

#include "diff/touched.h"
#include "safety/script.h"

/* Adds the schema changes of `statement` to `touched`. Call it just before `statement` runs on
 * `db`. */
void script_changes_record(TouchedKeys *touched, sqlite3 *db, const Statement *statement);

/* Call it after the last statement. */
void script_changes_finish(TouchedKeys *touched);

#endif
