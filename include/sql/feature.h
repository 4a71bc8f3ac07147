/* feature.h: finds the syntax, functions and options in a definition that were added in SQLite 3.31
 * or later. An older SQLite fails on such a definition, or evaluates it to NULL. Checked by:
 * tests/test_older_application.c. */
#ifndef SQL_FEATURE_H
#define SQL_FEATURE_H

#include "sql/lexer.h"

typedef struct {
    const char *name; /* For messages. */
    int version;      /* The first SQLITE_VERSION_NUMBER that has it. */
} SqlFeature;

/* Returns the newest feature of the CREATE statement `sql`; its `version` is 0 if there is none.
 * Its `name` is static or allocated in `arena`. */
SqlFeature feature_find_newest(Arena *arena, const char *sql);

#endif
