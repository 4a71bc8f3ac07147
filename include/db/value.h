/* value.h: an SQLite value, with lossless conversions to and from columns, parameters and JSON. */
#ifndef DB_VALUE_H
#define DB_VALUE_H

#include "base/memory.h"
#include "json/json.h"

#include <sqlite3.h>

/* The type of a database server's exact numeric value that is not a 64-bit integer. Its `bytes` are
 * a JSON number. */
constexpr int VALUE_DECIMAL = 100;

typedef struct {
    int type;      /* VALUE_DECIMAL, or an SQLite datatype such as SQLITE_TEXT. */
    bool is_lossy; /* `bytes` was converted from UTF-16 and does not convert back exactly. */
    size_t length;
    union {
        int64_t integer;
        double real;
        const char *bytes; /* Borrowed, never nullptr; may contain NULs and invalid UTF-8. */
    };
} Value;

/* Returns a TEXT value that borrows `string`. */
Value value_from_string(const char *string);

/* *out borrows from SQLite until the statement is stepped or reset. They return false if SQLite ran
 * out of memory while loading the value. */
bool value_from_sqlite(Value *out, sqlite3_value *value);
bool value_from_column(Value *out, sqlite3_stmt *stmt, int column);

/* Returns an SQLite result code. The bytes are not copied, so they must remain valid until `stmt`
 * is reset. */
int value_bind(sqlite3_stmt *stmt, int index, const Value *value);

/* Fails with QUERY_ERROR if binding `value` would not reproduce the cell that it was read from. */
[[nodiscard]] bool value_check_writable(const Value *value, Error *err);

/* Compares type and content, unlike SQL's "=": 1 differs from 1.0, and NULL equals NULL. */
bool value_is_equal(const Value *a, const Value *b);

/* Copies the bytes of `value`, if it has any, into `arena`. */
Value value_copy(Arena *arena, const Value *value);

/* Writes a plain JSON value if that is lossless, and a tagged object otherwise. A text or blob
 * whose JSON would exceed about `max_bytes` is truncated and marked with `cutFrom`; the result is
 * then false. */
bool value_write_json(Buffer *out, const char *key, const Value *value, size_t max_bytes);

/* The inverse of value_write_json(). The bytes of *out are in `arena` or in `json`. Fails with
 * BAD_ARGUMENT for an invalid or truncated value. */
[[nodiscard]] bool value_from_json(Value *out, Arena *arena, const cJSON *json, Error *err);

#endif
