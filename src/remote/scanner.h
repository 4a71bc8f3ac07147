/* scanner.h: the state of scan_statement(), which alternately reads a gap and a token. */
#ifndef REMOTE_SCANNER_H
#define REMOTE_SCANNER_H

#include "scan.h"

typedef struct {
    TokenizedSql *scan; /* Holds the tokens read so far. */
    Arena *arena;
    const char *position;
    const char *end; /* Points to the terminating NUL of the SQL. */
    size_t parenthesis_depth;
    size_t bracket_depth;
    bool can_continue_string; /* An unprefixed string at `position` continues the previous one. */
    bool string_has_escapes;  /* The previous string had backslash escapes. */
} Scanner;

/* Skips whitespace and comments, and returns the gap to send instead of them. Returns nullptr for
 * an unterminated comment. */
const char *scanner_read_gap(Scanner *scanner);

/* Returns the byte length of the whitespace character at the start of `string`, or 0. */
size_t scanner_get_whitespace_length(const char *string);

/* Reads the token after `gap`. Returns TOKEN_UNCLOSED for an unterminated quote. */
Token scanner_read_token(Scanner *scanner, const char *gap);

#endif
