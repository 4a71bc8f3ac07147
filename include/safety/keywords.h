/* keywords.h: rejects SQL that uses a keyword or phrase disabled in the configuration.
 *
 * Matching is by token, so case, spacing and comments within a phrase are ignored, and a word in a
 * string, a comment or a quoted identifier does not match. Checked by: tests/test_policy.c. */
#ifndef SAFETY_KEYWORDS_H
#define SAFETY_KEYWORDS_H

#include "config/config.h"
#include "sql/lexer.h"

#include <sqlite3.h>

/* Fails with SQL_BLOCKED if `sql`, or a virtual table definition in a dump, contains one of the
 * `disabled` phrases. Also fails at the deadline. */
[[nodiscard]] bool keywords_check(StringSlice disabled, const char *sql, size_t length, Error *err);

/* Returns the first of `disabled` that has a word which is no keyword, function, pragma or module
 * of SQLite and no name in the schema of `db`. Returns nullptr if there is none, or `db` is
 * unreadable. */
const char *keywords_find_unknown(StringSlice disabled, sqlite3 *db, Arena *arena);

#endif
