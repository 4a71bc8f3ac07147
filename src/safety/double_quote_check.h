/* double_quote_check.h: detects a double-quoted identifier that SQLite would treat as a string.
 *
 * `DELETE FROM t WHERE "nmae" <> 'x'` deletes every row. Disabling that fallback would break the
 * views and triggers that rely on it. So the check prepares a copy of the statement with backticks,
 * which have no fallback, and the original statement runs. */
#ifndef SAFETY_DOUBLE_QUOTE_CHECK_H
#define SAFETY_DOUBLE_QUOTE_CHECK_H

#include "safety/authorizer.h"

/* `statement` must have been prepared without error. For such an identifier, fails with SQL_BLOCKED
 * if it could change the wrong data, and otherwise adds to `warnings`. */
[[nodiscard]] bool double_quote_check_statement(sqlite3 *db, const Statement *statement,
                                                Warnings *warnings, Error *err);

#endif
