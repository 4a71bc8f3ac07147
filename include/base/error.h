/* error.h: the error type: a stable code, a message and a hint.
 *
 * Fill an Error once, where the cause is known. Invalid input produces an Error; assert() is for
 * programming errors. */
#ifndef BASE_ERROR_H
#define BASE_ERROR_H

#include "base/hint.h"

#define PRINTF_LIKE(format_index, first_index) \
    __attribute__((format(printf, format_index, first_index)))

/* The names are part of the API: add new ones, but never rename them. */
#define ERROR_CODES(X)       \
    X(BAD_ARGUMENT)          \
    X(DATABASE_NOT_FOUND)    \
    X(NOT_A_DATABASE)        \
    X(PATH_DENIED)           \
    X(NOT_FOUND)             \
    X(READ_ONLY)             \
    X(SQL_BLOCKED)           \
    X(SQL_PARSE_ERROR)       \
    X(QUERY_ERROR)           \
    X(QUERY_TIMEOUT)         \
    X(DATABASE_BUSY)         \
    X(LIMIT_EXCEEDED)        \
    X(CONFIRMATION_REQUIRED) \
    X(IMPACT_CHANGED)        \
    X(CHECK_FAILED)          \
    X(CONFLICT)              \
    X(SNAPSHOT_FAILED)       \
    X(SNAPSHOT_CORRUPT)      \
    X(BAD_FILE)              \
    X(UNAVAILABLE)           \
    X(UNSUPPORTED_SCHEMA)

#define ERROR_AS_ENUM(name) ERR_##name,
typedef enum { ERR_NONE, ERROR_CODES(ERROR_AS_ENUM) } ErrorCode;

/* Both strings are valid UTF-8, truncated at a character boundary if necessary. */
typedef struct {
    ErrorCode code;
    char message[768]; /* What failed, with the offending value. */
    char hint[384];    /* How to resolve it. */
} Error;

/* These never allocate and always return false, so a function can fail with one return statement.
 * The arguments may point into *err, and `hint` may be nullptr. `hint` and `format` may contain the
 * references of hint.h. */
bool error_set(Error *err, ErrorCode code, const char *hint, const char *format, ...)
    PRINTF_LIKE(4, 5);
bool error_set_hint(Error *err, const char *format, ...) PRINTF_LIKE(2, 3);

/* Prefixes the message with the formatted string and ": ". */
bool error_add_context(Error *err, const char *format, ...) PRINTF_LIKE(2, 3);

/* Returns the name of `code` used in responses, such as "NOT_FOUND". */
const char *error_get_code_name(ErrorCode code);

#endif
