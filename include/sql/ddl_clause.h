/* ddl_clause.h: extracts the clauses of a CREATE statement that no PRAGMA reports.
 *
 * Results are allocated in `arena`, with comments removed and whitespace collapsed. */
#ifndef SQL_DDL_CLAUSE_H
#define SQL_DDL_CLAUSE_H

#include "sql/lexer.h"

/* Advances `lexer` past the next CHECK constraint and returns its expression, or nullptr if there
 * is none. */
const char *ddl_read_next_check(Lexer *lexer, Arena *arena);

/* Returns `sql` from its first "(": an index's columns and WHERE clause, or a module's arguments.
 */
const char *ddl_get_from_first_paren(Arena *arena, const char *sql);

/* Returns the options after the column list of a CREATE TABLE, such as "WITHOUT ROWID", or "". */
const char *ddl_get_table_options(Arena *arena, const char *sql);

/* Returns the timing and event of a CREATE TRIGGER, such as "AFTER UPDATE OF price". */
const char *ddl_get_trigger_event(Arena *arena, const char *sql);

#endif
