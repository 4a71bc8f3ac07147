/* string_utils.h: UTF-8 and string helpers, name suggestions, and the warnings of a result. */
#ifndef BASE_STRING_UTILS_H
#define BASE_STRING_UTILS_H

#include "base/buffer.h"
#include "base/memory.h"

bool utf8_is_valid(const char *string, size_t length);

/* Returns the byte length of the first character of `string`, or 0 if it is invalid. `length` must
 * not be 0. */
size_t utf8_get_character_length(const char *string, size_t length);

/* Returns the code point of `character`, one valid character of `size` bytes. */
unsigned utf8_decode_character(const char *character, size_t size);

/* Returns 3 if `string` starts with a byte order mark, and otherwise 0. */
size_t utf8_get_bom_length(const char *string, size_t length);

/* Returns the length of the longest prefix of at most `limit` bytes that ends at a character
 * boundary. */
size_t utf8_get_prefix_length(const char *string, size_t length, size_t limit);

/* Like snprintf(), but invalid UTF-8 becomes '?', and a truncated result ends in "...". */
void string_format(char *out, size_t size, const char *format, ...) PRINTF_LIKE(3, 4);
void string_vformat(char *out, size_t size, const char *format, va_list arguments)
    PRINTF_LIKE(3, 0);

/* Replaces C0 and C1 control characters with spaces, so that `string` is one line and contains no
 * terminal escape sequence. */
void string_replace_control_chars(char *string, size_t length);

/* Returns a copy of `string` with URL escapes decoded. "%00" and invalid escapes are copied
 * unchanged. */
const char *string_percent_decode(Arena *arena, const char *string);

/* Copies the range from `start` to `end` into `arena`, without leading and trailing whitespace. */
const char *string_copy_trimmed(Arena *arena, const char *start, const char *end);

constexpr size_t MAX_NAME_SUGGESTIONS = 3;

/* Collects the known names closest to `requested_name` by edit distance. Initialize with
 * {.requested_name = name}. */
typedef struct {
    const char *requested_name;
    char names[MAX_NAME_SUGGESTIONS][96];
    unsigned distances[MAX_NAME_SUGGESTIONS];
    size_t count;
} NameSuggestions;

void suggestions_add_candidate(NameSuggestions *suggestions, const char *name);

/* Prefixes the hint of `err` with "Did you mean ...?" if there are suggestions. Returns false. */
bool suggestions_prepend_hint(const NameSuggestions *suggestions, Error *err);

constexpr int MAX_STORED_WARNINGS = 8;

/* The `warnings` of a tool result. Initialize with {}. Duplicates are dropped, and warnings beyond
 * MAX_STORED_WARNINGS are only counted. */
typedef struct {
    char messages[MAX_STORED_WARNINGS][400];
    size_t count;
    size_t omitted_count;
} Warnings;

void warnings_add(Warnings *warnings, const char *format, ...) PRINTF_LIKE(2, 3);

#endif
