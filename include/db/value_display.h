/* value_display.h: formats SQL values, and the JSON in tool results, for display to a user.
 *
 * JSON arguments must be output of the JSON writer. Results are allocated in `arena`. */
#ifndef DB_VALUE_DISPLAY_H
#define DB_VALUE_DISPLAY_H

#include "db/value.h"
#include "json/reader.h"

/* Appends `value` as an SQL literal. TEXT is enclosed in quotes only if `is_quoted`, and each NUL
 * in it is written as \x00. */
void value_append_display(Buffer *out, const Value *value, bool is_quoted);

/* Converts `json` to the SQL value that value_write_json() encoded. A truncated value becomes TEXT
 * that ends in "..." and its full size. A boolean becomes "yes" or "no", and an array or untagged
 * object becomes a comma-separated list. */
Value value_from_json_span(Arena *arena, JsonSpan json);

/* Returns value_from_json_span() of `json`, formatted without quotes. */
const char *value_format_json(Arena *arena, JsonSpan json);

/* Like value_format_json(), for the member `key` of `object`. Returns nullptr if the member is
 * absent or null. */
const char *value_format_json_member(Arena *arena, JsonSpan object, const char *key);

#endif
