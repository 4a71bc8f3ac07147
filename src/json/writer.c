/* Every result cell passes through this file, and MCP's text block escapes the complete result a
 * second time. The common cases therefore write through a raw pointer and avoid printf. */
#include "json/json.h"

#include "base/string_utils.h"
#include "base/thread.h"

#include <assert.h>
#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

/* Capacity is reserved per chunk, since escaping can expand the input sixfold. */
constexpr size_t ESCAPE_CHUNK_SIZE = 4096;
constexpr size_t MAX_ESCAPE_LENGTH = 6;
constexpr size_t MAX_NUMBER_LENGTH = 32;

static char *escape_control_character(char *output, unsigned char byte)
{
    static const char escape_letters[0x20] = {
        ['\b'] = 'b', ['\t'] = 't', ['\n'] = 'n', ['\f'] = 'f', ['\r'] = 'r'};

    if (!escape_letters[byte])
        return output + snprintf(output, MAX_ESCAPE_LENGTH + 1, "\\u%04x", byte);
    *output++ = '\\';
    *output++ = escape_letters[byte];
    return output;
}

/* True if no byte of `word` is a quote, a backslash, a control character or non-ASCII. XOR zeroes a
 * matching byte, and subtraction sets the high bit of a byte that is below the subtrahend. */
static bool is_plain_ascii(uint64_t word)
{
    constexpr uint64_t ONES = 0x0101010101010101U;
    uint64_t high_bits =
        word | (word - ONES * 0x20) | ((word ^ ONES * '"') - ONES) | ((word ^ ONES * '\\') - ONES);
    return (high_bits & ONES * 0x80) == 0;
}

/* Escapes the characters that start before `chunk_end`. Returns the start of the next character. */
static const char *escape_chunk(Buffer *out, const char *input, const char *chunk_end,
                                const char *end)
{
    char *output = buffer_reserve(out, (size_t)(chunk_end - input) * MAX_ESCAPE_LENGTH);

    for (uint64_t word; chunk_end - input >= 8; input += 8, output += 8) {
        memcpy(&word, input, 8);
        if (!is_plain_ascii(word))
            break;
        memcpy(output, &word, 8);
    }
    while (input < chunk_end) {
        unsigned char byte = (unsigned char)*input;
        if (byte >= 0x20 && byte < 0x80) {
            /* Branchless: quotes in nested JSON are too frequent for the branch predictor. */
            *output = '\\';
            output += (byte == '"') | (byte == '\\');
            *output++ = *input++;
        } else if (byte < 0x20) {
            output = escape_control_character(output, byte);
            input++;
        } else {
            size_t size = utf8_get_character_length(input, (size_t)(end - input));
            size_t output_size = size ? size : 3;
            memcpy(output, size ? input : "\xEF\xBF\xBD", output_size);
            output += output_size;
            input += size ? size : 1;
        }
    }
    out->length = (size_t)(output - out->data);
    return input;
}

static void write_string(Buffer *out, const char *string, size_t length)
{
    buffer_append_byte(out, '"');
    for (size_t offset = 0; offset < length;) {
        size_t chunk_end = MIN_OF(offset + ESCAPE_CHUNK_SIZE, length);
        offset = (size_t)(escape_chunk(out, string + offset, string + chunk_end, string + length) -
                          string);
    }
    buffer_append_byte(out, '"');
}

static void begin_value(Buffer *out, const char *key)
{
    int last_byte = out->length > 0 ? out->data[out->length - 1] : '\n';

    if (last_byte != '{' && last_byte != '[' && last_byte != ':' && last_byte != '\n')
        buffer_append_byte(out, ',');
    if (key) {
        write_string(out, key, strlen(key));
        buffer_append_byte(out, ':');
    }
}

void json_write_raw(Buffer *out, const char *key, const char *json, size_t length)
{
    if (length == 0)
        return;
    begin_value(out, key);
    buffer_append(out, json, length);
}

void json_open_object(Buffer *out, const char *key)
{
    begin_value(out, key);
    buffer_append_byte(out, '{');
}

void json_close_object(Buffer *out)
{
    buffer_append_byte(out, '}');
}

void json_open_array(Buffer *out, const char *key)
{
    begin_value(out, key);
    buffer_append_byte(out, '[');
}

void json_close_array(Buffer *out)
{
    buffer_append_byte(out, ']');
}

void json_write_string_n(Buffer *out, const char *key, const char *string, size_t length)
{
    begin_value(out, key);
    write_string(out, string, length);
}

void json_write_string(Buffer *out, const char *key, const char *string)
{
    if (string)
        json_write_string_n(out, key, string, strlen(string));
    else
        json_write_null(out, key);
}

/* Writes `digits` with a decimal point before its last `decimal_count` digits. */
static void write_decimal(Buffer *out, bool is_negative, uint64_t digits, int decimal_count)
{
    char literal[MAX_NUMBER_LENGTH];
    char *start = literal + sizeof literal;

    for (int digit_index = 0; digits > 0 || digit_index <= decimal_count;
         digit_index++, digits /= 10) {
        if (digit_index == decimal_count && decimal_count > 0)
            *--start = '.';
        *--start = (char)('0' + digits % 10);
    }
    if (is_negative)
        *--start = '-';
    buffer_append(out, start, (size_t)(literal + sizeof literal - start));
}

void json_format_integer(Buffer *out, int64_t number)
{
    write_decimal(out, number < 0, number < 0 ? -(uint64_t)number : (uint64_t)number, 0);
}

void json_write_integer(Buffer *out, const char *key, int64_t number)
{
    begin_value(out, key);
    json_format_integer(out, number);
}

/* Fast path for numbers with few decimals, such as prices. Both operands of the division are exact,
 * so it rounds as strtod() would, and equality proves that the literal round-trips. */
static bool write_short_real(Buffer *out, double number)
{
    double magnitude = fabs(number);
    double scale = 10;

    for (int decimal_count = 1; decimal_count <= 8 && magnitude * scale < 1e15; decimal_count++) {
        int64_t digits = (int64_t)(magnitude * scale + 0.5); /* NOLINT(*-incorrect-roundings) */
        if ((double)digits / scale == magnitude) {
            write_decimal(out, signbit(number), (uint64_t)digits, decimal_count);
            return true;
        }
        scale *= 10;
    }
    return false;
}

void json_format_real(Buffer *out, double number)
{
    char literal[MAX_NUMBER_LENGTH];

    assert(isfinite(number));
    if (write_short_real(out, number))
        return;
    /* With DBL_DIG digits, %g also yields every shorter literal, except for subnormal numbers. */
    for (int precision = fabs(number) < DBL_MIN ? 1 : DBL_DIG; precision <= DBL_DECIMAL_DIG;
         precision++) {
        snprintf(literal, sizeof literal, "%.*g", precision, number);
        if (strtod(literal, nullptr) == number)
            break;
    }
    buffer_append_string(out, literal);
    if (!strpbrk(literal, ".e"))
        buffer_append_string(out, ".0");
}

void json_write_real(Buffer *out, const char *key, double number)
{
    begin_value(out, key);
    json_format_real(out, number);
}

void json_write_bool(Buffer *out, const char *key, bool value)
{
    begin_value(out, key);
    buffer_append_string(out, value ? "true" : "false");
}

void json_write_null(Buffer *out, const char *key)
{
    begin_value(out, key);
    buffer_append_string(out, "null");
}

void json_write_tree(Buffer *out, const char *key, const cJSON *tree)
{
    const cJSON *child;

    if (cJSON_IsObject(tree) || cJSON_IsArray(tree)) {
        bool is_object = cJSON_IsObject(tree);
        json_write_raw(out, key, is_object ? "{" : "[", 1);
        cJSON_ArrayForEach (child, tree)
            json_write_tree(out, is_object ? child->string : nullptr, child);
        buffer_append_byte(out, is_object ? '}' : ']');
    } else if (cJSON_IsNumber(tree)) {
        json_write_raw(out, key, json_get_number_literal(tree),
                       strlen(json_get_number_literal(tree)));
    } else if (cJSON_IsBool(tree)) {
        json_write_bool(out, key, cJSON_IsTrue(tree));
    } else {
        json_write_string(out, key, cJSON_GetStringValue(tree));
    }
}

void json_copy_members(Buffer *out, JsonSpan object, const char *excluded_key,
                       const char *other_excluded_key)
{
    FOR_EACH_MEMBER (key, value, object)
        if (!json_span_equals_string(key, excluded_key) &&
            !json_span_equals_string(key, other_excluded_key))
            json_write_raw(out, nullptr, key.text, (size_t)(value.text - key.text) + value.length);
}

void json_write_error(Buffer *out, const char *key, const Error *err)
{
    json_open_object(out, key);
    json_write_string(out, "code", error_get_code_name(err->code));
    json_write_string(out, "message", err->message);
    json_write_string(out, "hint", err->hint);
    json_close_object(out);
}

void json_write_error_response(Buffer *out, const Error *err)
{
    json_open_object(out, nullptr);
    json_write_error(out, "error", err);
    json_close_object(out);
}

void json_write_time(Buffer *out, const char *key, int64_t unix_ms)
{
    static StaticMutex mutex; /* Guards the static result of gmtime(). */
    char timestamp[48];
    time_t seconds = (time_t)(unix_ms / 1000);
    mutex_lock(mutex_get_static(&mutex));
    const struct tm *utc = gmtime(&seconds);
    size_t length = utc ? strftime(timestamp, sizeof timestamp, "%Y-%m-%dT%H:%M:%S", utc) : 0;
    mutex_unlock(mutex);
    (void)snprintf(timestamp + length, sizeof timestamp - length, ".%03dZ", (int)(unix_ms % 1000));
    json_write_string(out, key, timestamp);
}
