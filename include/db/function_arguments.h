/* function_arguments.h: finds arguments that the linked SQLite does not support, in the built-in
 * functions that return NULL or truncated text for those instead of an error: the date and time
 * functions, and printf(). Each argument is tested with a query, so no list of modifiers is needed.
 */
#ifndef DB_FUNCTION_ARGUMENTS_H
#define DB_FUNCTION_ARGUMENTS_H

#include "sql/expression.h"

#include <sqlite3.h>

typedef enum {
    ARGUMENT_DATA, /* Any value is supported. */
    ARGUMENT_TIME_VALUE,
    ARGUMENT_TIME_MODIFIER,
    ARGUMENT_TIME_FORMAT,
    ARGUMENT_PRINTF_FORMAT,
    ARGUMENT_ROLE_COUNT,
} ArgumentRole;

/* A private connection without function overrides, opened on first use. Initialize with {}. */
typedef struct {
    sqlite3 *db;
    sqlite3_stmt *probes[ARGUMENT_ROLE_COUNT];
} ArgumentValidator;

/* The connection is borrowed. Returns nullptr if it cannot be opened. */
sqlite3 *arguments_get_connection(ArgumentValidator *validator);

/* True if SQLite supports `value` in `role`. nullptr is the SQL NULL, which is supported. */
bool arguments_is_supported(ArgumentValidator *validator, ArgumentRole role, const char *value);

void arguments_close_validator(ArgumentValidator *validator);

/* The role of the argument at `index` in a call of `function`. */
ArgumentRole arguments_get_role(Token function, int index);

/* An argument that is an unsupported literal, or whose value is known only at run time. */
typedef struct {
    const char *function;
    int argument_count;
    int index;
    ArgumentRole role;
    const char *literal; /* nullptr if the argument is computed. */
    Lexer span;
} UnverifiedArgument;

typedef LIST(UnverifiedArgument) UnverifiedArgumentList;

/* Appends the unverified arguments of the calls in `expression`. Literals are allocated in `arena`.
 * The caller frees out->items. */
void arguments_collect_unverified(UnverifiedArgumentList *out, Arena *arena,
                                  ArgumentValidator *validator, Lexer expression);

/* False only if `sql` calls none of these functions. Several times faster than tokenizing it. */
bool arguments_may_have_calls(const char *sql);

/* Sets UNSUPPORTED_SCHEMA for `value`, which the object called `label` passes as `argument`. Always
 * returns false. */
bool arguments_fail_unsupported(Error *err, const char *label, const UnverifiedArgument *argument,
                                const char *value);

#endif
