/* sql_validator.h: decides lexically, without connecting, whether SQL may be sent to a server.
 *
 * Invariant: accepted SQL is one read-only statement when the engine's own lexer tokenizes it. SQL
 * with an ambiguous tokenization is rejected. Checked by: tests/test_sql_validator*.c. */
#ifndef REMOTE_SQL_VALIDATOR_H
#define REMOTE_SQL_VALIDATOR_H

#include "config/config.h"
#include "safety/script.h"

constexpr int REMOTE_SQL_MAX_BYTES = 1024 * 1024;

/* A parameter marker: `?`, `$2` or `:name`. */
typedef struct {
    size_t number;     /* 1-based; 0 for a named parameter. */
    const char *name;  /* Without the prefix character; or nullptr. */
    size_t end_offset; /* Just past its `?` in SqlValidation.sql. */
} Placeholder;

/* Describes the first statement of the SQL. */
typedef struct {
    const char *kind; /* As in results: "select", "show", "explain", "call", "delete", "other". */
    Risk risk;        /* A write has its usual risk; any other rejected statement is critical. */
    bool is_destructive;
    StringSlice tables; /* The table names found in the SQL, qualified as written. */

    /* SQL_BLOCKED if the statement is rejected, as `query` reports a write on SQLite. The members
     * below are set only if the code is ERR_NONE. */
    Error rejection;
    const char *sql; /* The SQL to send: no comments or semicolon, and `?` for each placeholder. */
    Placeholder *placeholders; /* In order of appearance. */
    size_t placeholder_count;
} SqlValidation;

/* Checks `sql` against the rules of `engine`, and the disabled keywords and allowed procedures of
 * `policy`. *out points into `arena`. A rejected statement is a success, with `out->rejection` set.
 *
 * Fails with SQL_PARSE_ERROR for an unterminated quote or comment or unbalanced parentheses,
 * BAD_ARGUMENT for no statement or invalid UTF-8, LIMIT_EXCEEDED above REMOTE_SQL_MAX_BYTES, or an
 * error of deadline_check(). */
[[nodiscard]] bool remote_sql_validate(SqlValidation *out, Arena *arena, Engine engine,
                                       const Policy *policy, const char *sql, Error *err);

#endif
