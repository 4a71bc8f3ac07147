/* trigger_body.h: the writes in the body of a CREATE TRIGGER statement, from its tokens alone. */
#ifndef SAFETY_TRIGGER_BODY_H
#define SAFETY_TRIGGER_BODY_H

#include "safety/script.h"
#include "sql/lexer.h"

typedef struct {
    StatementKind event; /* STATEMENT_INSERT, STATEMENT_UPDATE or STATEMENT_DELETE. */
    Lexer body;          /* The statements that have not been read yet. */
} TriggerReader;

/* Borrows `sql`, a CREATE TRIGGER statement of `length` bytes. */
TriggerReader trigger_reader_init(const char *sql, size_t length);

/* Sets `sql` and `length` of *out to the next statement of the body, and zeroes its other fields.
 * Returns false after the last statement. */
bool trigger_reader_next(TriggerReader *reader, Statement *out);

#endif
