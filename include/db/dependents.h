/* dependents.h: adds to an error about a missing function, collation or module the names of the
 * schema objects that need it, which SQLite omits. */
#ifndef DB_DEPENDENTS_H
#define DB_DEPENDENTS_H

#include "sql/lexer.h"

#include <sqlite3.h>

/* If `err` reports a feature that the linked SQLite lacks, `statement` does not use it directly,
 * and objects of the schema do, appends their names to the message, sets the hint and returns true.
 * `statement` may be empty; a second call with the statement replaces the result of the first. */
bool dependents_explain_error(sqlite3 *db, Lexer statement, Error *err);

/* True if dependents_explain_error() attributed `err` to objects that need a missing function or
 * overload. */
bool dependents_is_function_error(const Error *err);

#endif
