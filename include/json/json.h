/* json.h: a strict parser that builds cJSON trees, and a writer that appends to a Buffer. */
#ifndef JSON_JSON_H
#define JSON_JSON_H

#include "base/buffer.h"
#include "json/reader.h"

#include <cjson/cJSON.h>
#include <stdint.h>

constexpr int JSON_MAX_DEPTH = 64;
constexpr int JSON_MAX_VALUES = 1'000'000;

/* Parses `length` bytes of `json`. The caller passes *out to cJSON_Delete(); it is nullptr on
 * failure. Fails with BAD_ARGUMENT for a syntax error and for input that cJSON alone would alter or
 * truncate: NULs, invalid escapes, invalid UTF-8, duplicate keys and trailing content. Fails with
 * LIMIT_EXCEEDED above JSON_MAX_DEPTH or JSON_MAX_VALUES. */
[[nodiscard]] bool json_parse(cJSON **out, const char *json, size_t length, Error *err);

/* Returns the source literal of `number`, a node from json_parse(), since a double cannot hold
 * every integer. The tree owns the result. */
const char *json_get_number_literal(const cJSON *number);

/* Returns the member `key` (case-sensitive), or nullptr if it is absent or null, or if `object` is
 * nullptr. */
const cJSON *json_get_member(const cJSON *object, const char *key);
/* Returns the value of the member `key` if it is a string, and otherwise nullptr. */
const char *json_get_string(const cJSON *object, const char *key);

/* The writer has no state: it inserts a comma unless `out` is empty or ends in '{', '[', ':' or a
 * newline. Restoring an earlier `out->length` therefore discards the later writes. Each function
 * writes an object member named `key`, or an array element or top-level value if `key` is nullptr.
 */
void json_open_object(Buffer *out, const char *key);
void json_close_object(Buffer *out);
void json_open_array(Buffer *out, const char *key);
void json_close_array(Buffer *out);

/* Invalid UTF-8 becomes U+FFFD. json_write_string() writes null if `string` is nullptr. */
void json_write_string(Buffer *out, const char *key, const char *string);
void json_write_string_n(Buffer *out, const char *key, const char *string, size_t length);

void json_write_integer(Buffer *out, const char *key, int64_t number);
/* Writes the shortest literal that round-trips, always with a decimal point or an exponent.
 * `number` must be finite. */
void json_write_real(Buffer *out, const char *key, double number);
void json_write_bool(Buffer *out, const char *key, bool value);
void json_write_null(Buffer *out, const char *key);

/* Append the same number literals without a preceding comma, for other output formats. */
void json_format_integer(Buffer *out, int64_t number);
void json_format_real(Buffer *out, double number);

/* Writes `unix_ms` as an ISO 8601 string in UTC. */
void json_write_time(Buffer *out, const char *key, int64_t unix_ms);

/* Copies `json` without escaping: one value or, if `key` is nullptr, a sequence of members or
 * elements. Writes nothing if `length` is 0. */
void json_write_raw(Buffer *out, const char *key, const char *json, size_t length);

/* Writes `tree`, from json_parse(), preserving its number literals. */
void json_write_tree(Buffer *out, const char *key, const cJSON *tree);

/* Copies every member of `object` except those named `excluded_key` and `other_excluded_key`. */
void json_copy_members(Buffer *out, JsonSpan object, const char *excluded_key,
                       const char *other_excluded_key);

/* Writes `err` as an object with the members `code`, `message` and `hint`. */
void json_write_error(Buffer *out, const char *key, const Error *err);
/* Writes {"error": ...}, with `err` as in json_write_error(). */
void json_write_error_response(Buffer *out, const Error *err);

#endif
