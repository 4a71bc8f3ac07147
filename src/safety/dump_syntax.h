/* dump_syntax.h: the statement forms that the sqlite3 shell's .dump and Python's iterdump() write.
 */
#ifndef SAFETY_DUMP_SYNTAX_H
#define SAFETY_DUMP_SYNTAX_H

#include "safety/script.h"
#include "sql/lexer.h"

/* True if `statement` consists of exactly the tokens of `pattern`, ignoring case. */
bool dump_match_statement(const Statement *statement, const char *pattern);

/* All strings are unquoted, and allocated in the arena. */
typedef struct {
    const char *name;
    const char *module;
    const char *definition;
} SchemaRow;

/* Parses, and moves `lexer` past,
 *
 *     INSERT INTO sqlite_schema(type,name,tbl_name,rootpage,sql)VALUES('table',N,N,0,D)
 *
 * where D is a string that contains exactly one CREATE VIRTUAL TABLE of the table named N. */
bool dump_parse_schema_row(SchemaRow *out, Lexer *lexer, Arena *arena);

/* Moves `lexer` past the first VALUES keyword, or to the end if there is none. */
void dump_skip_to_values(Lexer *lexer);

/* Some versions write an infinite REAL as Inf, which SQLite reads as a column name. Replaces each
 * such value of an INSERT ... VALUES with a literal, in a copy of `statement->sql`. */
void dump_rewrite_infinities(Statement *statement, Arena *arena);

#endif
