/* engine_emulation.h: evaluate an expression as the application's SQLite might, to detect
 * version-dependent results. It covers unsupported arguments (see db/function_arguments.h), and
 * SQLite's changes to built-in functions: REAL to TEXT precision, rounding of decimal ties,
 * thousands separators in printf(), empty strings in concat_ws(), and out-of-range time fields. */
#ifndef DIFF_ENGINE_EMULATION_H
#define DIFF_ENGINE_EMULATION_H

#include "db/function_arguments.h"

/* Initialize as {.application_version = ...}, with 0 for an unknown version. */
typedef struct {
    int application_version;
    int tie_direction; /* 1 or -1: the direction in which a decimal tie is rounded. */
    /* Set while a row is evaluated, and reset by the caller. The value is allocated in `arena`. */
    const UnverifiedArgument *unsupported_argument;
    const char *unsupported_value;

    /* Private members. */
    Arena arena;
    ArgumentValidator validator;
    UnverifiedArgumentList arguments;
} EngineEmulation;

/* Returns true if the application's SQLite and localdb's convert REAL to TEXT differently. */
bool emulation_has_other_float_format(const EngineEmulation *emulation);

/* Selects `definition` for the following emulation_write_expression() calls. Returns false if its
 * results cannot differ. */
bool emulation_select_definition(EngineEmulation *emulation, Lexer definition);

/* Appends the rewritten `expression` to `sql`. It can be evaluated only between emulation_begin()
 * and emulation_end(). */
void emulation_write_expression(EngineEmulation *emulation, Buffer *sql, Lexer expression);

[[nodiscard]] bool emulation_begin(EngineEmulation *emulation, sqlite3 *db, Error *err);
void emulation_end(sqlite3 *db);

void emulation_free(EngineEmulation *emulation);

#endif
