#include "base/string_utils.h"

#include <ctype.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool is_continuation(char byte)
{
    return ((unsigned char)byte & 0xC0) == 0x80;
}

size_t utf8_get_character_length(const char *string, size_t length)
{
    const unsigned char *bytes = (const unsigned char *)string;
    unsigned lead = bytes[0];

    if (lead < 0x80)
        return 1;
    size_t size = lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4;
    if (lead < 0xC2 || lead > 0xF4 || size > length)
        return 0;

    /* The range of the second byte excludes overlong forms, surrogates and code points above
     * U+10FFFF. */
    unsigned min_second_byte = lead == 0xE0 ? 0xA0 : lead == 0xF0 ? 0x90 : 0x80;
    unsigned max_second_byte = lead == 0xED ? 0x9F : lead == 0xF4 ? 0x8F : 0xBF;
    if (bytes[1] < min_second_byte || bytes[1] > max_second_byte)
        return 0;
    for (size_t i = 2; i < size; i++)
        if (!is_continuation(string[i]))
            return 0;
    return size;
}

bool utf8_is_valid(const char *string, size_t length)
{
    size_t offset = 0;
    for (uint64_t word; offset + sizeof word <= length; offset += sizeof word) {
        memcpy(&word, string + offset, sizeof word);
        if (word & 0x8080808080808080U)
            break;
    }
    while (offset < length) {
        size_t size = utf8_get_character_length(string + offset, length - offset);
        if (size == 0)
            return false;
        offset += size;
    }
    return true;
}

unsigned utf8_decode_character(const char *character, size_t size)
{
    unsigned code_point = (unsigned char)character[0] & (size == 1 ? 0x7FU : 0xFFU >> (size + 1));
    for (size_t i = 1; i < size; i++)
        code_point = code_point << 6 | ((unsigned char)character[i] & 0x3FU);
    return code_point;
}

size_t utf8_get_bom_length(const char *string, size_t length)
{
    return length >= 3 && memcmp(string, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0;
}

size_t utf8_get_prefix_length(const char *string, size_t length, size_t limit)
{
    if (length <= limit)
        return length;
    for (size_t distance = 0; distance < 4 && distance <= limit; distance++)
        if (!is_continuation(string[limit - distance]))
            return limit - distance;
    return limit;
}

void string_vformat(char *out, size_t size, const char *format, va_list arguments)
{
    static const char ellipsis[] = "...";
    int formatted_length = vsnprintf(out, size, format, arguments);
    size_t length = formatted_length < 0 ? 0 : (size_t)formatted_length;

    if (length >= size) {
        length = utf8_get_prefix_length(out, length, size - sizeof ellipsis);
        memcpy(out + length, ellipsis, sizeof ellipsis);
    } else {
        out[length] = '\0';
    }
    for (size_t offset = 0; offset < length;) {
        size_t character_length = utf8_get_character_length(out + offset, length - offset);
        if (character_length == 0)
            out[offset] = '?';
        offset += MAX_OF(character_length, 1);
    }
}

void string_format(char *out, size_t size, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    string_vformat(out, size, format, arguments);
    va_end(arguments);
}

void warnings_add(Warnings *warnings, const char *format, ...)
{
    char message[sizeof warnings->messages[0]], expanded[2 * sizeof message];
    va_list arguments;

    hint_expand(expanded, sizeof expanded, format);
    va_start(arguments, format);
    string_vformat(message, sizeof message, expanded, arguments);
    va_end(arguments);
    for (size_t i = 0; i < warnings->count; i++)
        if (strcmp(warnings->messages[i], message) == 0)
            return;
    if (warnings->count < MAX_STORED_WARNINGS)
        memcpy(warnings->messages[warnings->count++], message, strlen(message) + 1);
    else
        warnings->omitted_count++;
}

void string_replace_control_chars(char *string, size_t length)
{
    unsigned char *bytes = (unsigned char *)string;

    for (size_t i = 0; i < length; i++) {
        bool is_c1_control = bytes[i] == 0xC2 && i + 1 < length && bytes[i + 1] < 0xA0;
        if (is_c1_control)
            bytes[i + 1] = ' ';
        if (is_c1_control || bytes[i] < 0x20 || bytes[i] == 0x7F)
            bytes[i] = ' ';
    }
}

const char *string_percent_decode(Arena *arena, const char *string)
{
    char *decoded = arena_copy_string(arena, string);
    char *output = decoded;
    while (*string) {
        bool is_escape = string[0] == '%' && isxdigit((unsigned char)string[1]) &&
                         isxdigit((unsigned char)string[2]) && strncmp(string, "%00", 3) != 0;
        *output++ =
            (char)(is_escape ? strtol((char[]){string[1], string[2], '\0'}, nullptr, 16) : *string);
        string += is_escape ? 3 : 1;
    }
    *output = '\0';
    return decoded;
}

const char *string_copy_trimmed(Arena *arena, const char *start, const char *end)
{
    while (start < end && isspace((unsigned char)*start))
        start++;
    while (end > start && isspace((unsigned char)end[-1]))
        end--;
    return arena_copy(arena, start, (size_t)(end - start));
}
