/* reader.h: reads JSON text in place, without validating it or building a tree.
 *
 * Use it to forward part of a message byte for byte, to recover a member from malformed input, and
 * to read localdb's own responses, which may hold NULs or more values than json_parse() accepts.
 * Returned spans point into the input. An empty span represents an absent value. */
#ifndef JSON_READER_H
#define JSON_READER_H

#include "base/memory.h"
#include "json/tokenizer.h"

#define FOR_EACH_ELEMENT(element, array)                  \
    for (JsonSpan element, remaining_##element = (array); \
         json_span_next_element(&(element), &remaining_##element);)
#define FOR_EACH_MEMBER(key, value, object)               \
    for (JsonSpan key, value, remaining_##key = (object); \
         json_span_next_member(&(key), &(value), &remaining_##key);)

/* Returns the contents of `json`. Valid until the buffer is modified. */
JsonSpan json_span_from_buffer(const Buffer *json);

/* Iterators. Initialize *remaining to the complete array or object. They return false at its end
 * or at malformed input. *key includes its quotes. */
bool json_span_next_element(JsonSpan *value, JsonSpan *remaining);
bool json_span_next_member(JsonSpan *key, JsonSpan *value, JsonSpan *remaining);

/* Returns the member `key` of `object`. Keys are compared without decoding their escapes. */
JsonSpan json_span_get_member(JsonSpan object, const char *key);
JsonSpan json_span_get_first_element(JsonSpan array);

/* Returns the integer value of the member `key`, or 0 if it is absent. */
long long json_span_get_integer(JsonSpan object, const char *key);
bool json_span_is_member_true(JsonSpan object, const char *key);

/* Returns `span` without its leading whitespace. */
JsonSpan json_span_trim(JsonSpan span);
/* Ignores leading whitespace. */
bool json_span_starts_with(JsonSpan span, char character);
bool json_span_equals(JsonSpan a, JsonSpan b);
/* True if `span` is `string` in double quotes. Escapes are not decoded. */
bool json_span_equals_string(JsonSpan span, const char *string);
/* True if `span` is absent, null, false, or an empty string, array or object. */
bool json_span_is_blank(JsonSpan span);

/* The decoding functions are only for output of the JSON writer, whose \u escapes all encode
 * control characters. Their results are NUL-terminated and allocated in `arena`. */

/* Decodes the string literal `literal`. The result may contain NULs; *length receives its size. */
const char *json_span_decode_string(size_t *length, Arena *arena, JsonSpan literal);
/* Decodes the member `key`, up to its first NUL. Returns nullptr unless the member is a string. */
const char *json_span_decode_member(Arena *arena, JsonSpan object, const char *key);

#endif
