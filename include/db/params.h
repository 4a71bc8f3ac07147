/* params.h: binds the `params` argument to one statement, or to the statements of a script.
 *
 * With an array, each anonymous `?` consumes the next value, continuing across statements, while
 * `?3` and `$3` use the third. With an object, `:name`, `@name` and `$name` use the member of that
 * name, with or without the prefix. SQLite would treat an unbound parameter as NULL, so every
 * parameter must have a value, and every value must be used. A mismatch is BAD_ARGUMENT. */
#ifndef DB_PARAMS_H
#define DB_PARAMS_H

#include "db/value.h"

typedef struct {
    const char *name; /* nullptr in an array. */
    Value value;
    bool is_boolean; /* `value` is 0 or 1, and was passed as false or true. */
    bool is_used;
} ParamValue;

typedef struct {
    ParamValue *values;
    size_t count;
    size_t next_index; /* Index of the value for the next anonymous `?`. */
    bool is_named;
} Params;

/* `json` is an array, an object or nullptr. It and `arena` must outlive every bound statement. Load
 * again for each run of a script. */
[[nodiscard]] bool params_load(Params *out, Arena *arena, const cJSON *json, Error *err);

/* Returns the value of parameter `name`, which includes its prefix or is nullptr for `?`, and marks
 * it as used. Returns nullptr on failure. */
const ParamValue *params_resolve(Params *params, const char *name, Error *err);

/* Binds every parameter of `stmt`. Call it for each statement in order. */
[[nodiscard]] bool params_bind(Params *params, sqlite3_stmt *stmt, Error *err);

/* Fails with BAD_ARGUMENT for an unused value. Call it after the last statement is bound. */
[[nodiscard]] bool params_check_all_used(const Params *params, Error *err);

#endif
