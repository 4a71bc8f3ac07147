/* quote.h: quotes SQL identifiers and string literals.
 *
 * A format string that goes to sqlite3_mprintf() or connection_prepare() uses %w and %Q instead.
 * These functions do not allocate on SQLite's limited heap, so they cannot fail, and they accept
 * any quote character. */
#ifndef SQL_QUOTE_H
#define SQL_QUOTE_H

#include "base/memory.h"

/* Appends `string` between two `quote` characters, doubling each `quote` inside it. */
void quote_append(Buffer *sql, char quote, const char *string);

/* Appends `name` in double quotes. */
void quote_append_identifier(Buffer *sql, const char *name);

/* Returns the output of quote_append(), allocated in `arena`. */
const char *quote_copy(Arena *arena, char quote, const char *string);

/* How an engine quotes identifiers. */
typedef struct {
    char quote;
    const char *folded_letters; /* The letters whose case it changes in an unquoted identifier. */
} QuoteStyle;

extern const QuoteStyle QUOTE_STYLE_SQLITE;

/* Appends `name`, quoted only if it is a keyword or would not be read back unchanged. */
void quote_append_if_needed(Buffer *sql, QuoteStyle style, const char *name);

#endif
