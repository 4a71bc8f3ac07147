/* rules.h: the checks that the validator applies to a scanned statement.
 *
 * On a violation, each returns false and sets `rejection` to SQL_BLOCKED. */
#ifndef REMOTE_RULES_H
#define REMOTE_RULES_H

#include "scan.h"

/* Applies the dialect's denylist to every token from `start_index` on. */
[[nodiscard]] bool rules_check_denylist(const TokenizedSql *scan, size_t start_index,
                                        Error *rejection);

/* Rejects a second statement, with or without a semicolon before it. */
[[nodiscard]] bool rules_check_single_statement(const TokenizedSql *scan, Error *rejection);

/* Requires a CALL or EXEC to be a direct call of one of `procedures`. */
[[nodiscard]] bool rules_check_call(const TokenizedSql *scan, Arena *arena, StringSlice procedures,
                                    Error *rejection);

/* Rejects a table on a linked server. In either case, sets *out to the table names in `scan`,
 * allocated in `arena`. */
[[nodiscard]] bool rules_check_tables(StringSlice *out, const TokenizedSql *scan, Arena *arena,
                                      Error *rejection);

#endif
