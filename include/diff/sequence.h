/* sequence.h: AUTOINCREMENT values and header fields, which belong to no user table. */
#ifndef DIFF_SEQUENCE_H
#define DIFF_SEQUENCE_H

#include "base/memory.h"

#include <sqlite3.h>
#include <stdint.h>

/* Names of the PRAGMAs for application-defined header fields, terminated by nullptr. */
extern const char *const header_pragmas[];

/* A row of sqlite_sequence. */
typedef struct {
    const char *table;
    int64_t value;
} Sequence;
typedef LIST(Sequence) Sequences;

/* Appends the rows of sqlite_sequence. Names are allocated in `arena`; the caller frees
 * `out->items`. */
[[nodiscard]] bool sequences_load(Sequences *out, Arena *arena, sqlite3 *db, Error *err);

/* Returns the value for `table`, or 0 if it has none. */
int64_t sequences_get_value(const Sequences *sequences, const char *table);

#endif
