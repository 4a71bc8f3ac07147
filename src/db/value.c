/* value.c: JSON has one number type and no binary type, and most clients parse numbers as doubles.
 * A value that this would alter is written as an object with one member that names its type. */
#include "db/value.h"

#include "base/string_utils.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

constexpr int64_t MAX_PLAIN_INTEGER = INT64_C(1) << 53;
static const char HEX_DIGITS[] = "0123456789abcdef";
static const char VALUE_FORMAT_HINT[] =
    "A value is null, a number, a string, or one of {\"int\":\"9007199254740993\"}, "
    "{\"real\":\"Inf\"}, {\"blob\":\"00ff\"} and {\"textHex\":\"e9\"}.";

static bool has_bytes(const Value *value)
{
    return value->type == SQLITE_TEXT || value->type == SQLITE_BLOB || value->type == VALUE_DECIMAL;
}

Value value_from_string(const char *string)
{
    return (Value){.type = SQLITE_TEXT, .bytes = string, .length = strlen(string)};
}

/* SQLite's conversions replace an unpaired surrogate, U+FFFE and U+FFFF. */
static bool is_lossy_utf16(sqlite3_value *text)
{
    if (sqlite3_value_encoding(text) == SQLITE_UTF8)
        return false;
    const char *bytes = sqlite3_value_text16(text);
    size_t length = bytes ? (size_t)sqlite3_value_bytes16(text) : 0;
    bool expects_low_surrogate = false;
    for (size_t i = 0; i + 1 < length; i += 2) {
        uint16_t unit;
        memcpy(&unit, bytes + i, sizeof unit);
        if (unit >= 0xFFFE || ((unit & 0xFC00) == 0xDC00) != expects_low_surrogate)
            return true;
        expects_low_surrogate = (unit & 0xFC00) == 0xD800;
    }
    return expects_low_surrogate;
}

bool value_from_sqlite(Value *out, sqlite3_value *value)
{
    *out = (Value){.type = sqlite3_value_type(value)};
    if (out->type == SQLITE_INTEGER)
        out->integer = sqlite3_value_int64(value);
    else if (out->type == SQLITE_FLOAT)
        out->real = sqlite3_value_double(value);
    if (!has_bytes(out))
        return true;

    out->is_lossy = out->type == SQLITE_TEXT && is_lossy_utf16(value);
    const void *bytes =
        out->type == SQLITE_TEXT ? sqlite3_value_text(value) : sqlite3_value_blob(value);
    size_t length = (size_t)sqlite3_value_bytes(value);
    out->bytes = bytes ? bytes : "";
    out->length = bytes ? length : 0;
    return bytes || (out->type == SQLITE_BLOB && length == 0);
}

bool value_from_column(Value *out, sqlite3_stmt *stmt, int column)
{
    return value_from_sqlite(out, sqlite3_column_value(stmt, column));
}

int value_bind(sqlite3_stmt *stmt, int index, const Value *value)
{
    switch (value->type) {
    case SQLITE_INTEGER:
        return sqlite3_bind_int64(stmt, index, value->integer);
    case SQLITE_FLOAT:
        return sqlite3_bind_double(stmt, index, value->real);
    case SQLITE_TEXT:
        return sqlite3_bind_text64(stmt, index, value->bytes, value->length, SQLITE_STATIC,
                                   SQLITE_UTF8);
    case SQLITE_BLOB:
        return sqlite3_bind_blob64(stmt, index, value->bytes, value->length, SQLITE_STATIC);
    default:
        return sqlite3_bind_null(stmt, index);
    }
}

bool value_check_writable(const Value *value, Error *err)
{
    return !value->is_lossy ||
           error_set(err, ERR_QUERY_ERROR, "Nothing was changed.",
                     "a UTF-16 text with an unpaired surrogate, U+FFFE or U+FFFF cannot be written "
                     "exactly");
}

bool value_is_equal(const Value *a, const Value *b)
{
    if (a->type != b->type)
        return false;
    if (a->type == SQLITE_INTEGER)
        return a->integer == b->integer;
    if (a->type == SQLITE_FLOAT)
        return a->real == b->real && !signbit(a->real) == !signbit(b->real);
    return !has_bytes(a) || (a->length == b->length && memcmp(a->bytes, b->bytes, a->length) == 0);
}

Value value_copy(Arena *arena, const Value *value)
{
    Value copy = *value;
    if (has_bytes(value))
        copy.bytes = arena_copy(arena, value->bytes, value->length);
    return copy;
}

static void write_tagged(Buffer *out, const char *key, const char *tag, const char *string)
{
    json_open_object(out, key);
    json_write_string(out, tag, string);
    json_close_object(out);
}

static void write_integer(Buffer *out, const char *key, int64_t integer)
{
    if (integer >= -MAX_PLAIN_INTEGER && integer <= MAX_PLAIN_INTEGER) {
        json_write_integer(out, key, integer);
        return;
    }
    char digits[sizeof "-9223372036854775808"];
    (void)snprintf(digits, sizeof digits, "%" PRId64, integer);
    write_tagged(out, key, "int", digits);
}

static void write_real(Buffer *out, const char *key, double real)
{
    if (isfinite(real))
        json_write_real(out, key, real);
    else
        write_tagged(out, key, "real", real > 0 ? "Inf" : "-Inf");
}

/* Closes a tagged object that contains `written_length` bytes of `value`. Returns false if that is
 * only a prefix. */
static bool close_tagged_bytes(Buffer *out, const Value *value, size_t written_length)
{
    if (written_length < value->length)
        json_write_integer(out, "cutFrom", (int64_t)value->length);
    json_close_object(out);
    return written_length == value->length;
}

static bool write_hex(Buffer *out, const char *key, const Value *value, size_t max_bytes)
{
    size_t written_length = MIN_OF(value->length, max_bytes / 2);
    json_open_object(out, key);
    json_write_raw(out, value->type == SQLITE_BLOB ? "blob" : "textHex", "\"", 1);
    char *digits = buffer_reserve(out, 2 * written_length);
    for (size_t i = 0; i < written_length; i++) {
        unsigned char byte = (unsigned char)value->bytes[i];
        digits[2 * i] = HEX_DIGITS[byte >> 4];
        digits[2 * i + 1] = HEX_DIGITS[byte & 15];
    }
    out->length += 2 * written_length;
    buffer_append_byte(out, '"');
    return close_tagged_bytes(out, value, written_length);
}

constexpr size_t MAX_ESCAPE_BYTES = sizeof "\\u0000" - 1;

static size_t get_escaped_length(unsigned char byte)
{
    if (byte == '"' || byte == '\\' || byte == '\n' || byte == '\r' || byte == '\t')
        return 2;
    return byte < ' ' ? MAX_ESCAPE_BYTES : 1;
}

/* Returns the length of the longest prefix of `text` whose JSON fits in `max_bytes`. */
static size_t get_fitting_length(const Value *text, size_t max_bytes)
{
    if (text->length <= max_bytes / MAX_ESCAPE_BYTES)
        return text->length;
    size_t json_length = 0;
    for (size_t i = 0; i < text->length; i++) {
        json_length += get_escaped_length((unsigned char)text->bytes[i]);
        if (json_length > max_bytes)
            return utf8_get_prefix_length(text->bytes, text->length, i);
    }
    return text->length;
}

static bool write_text(Buffer *out, const char *key, const Value *text, size_t max_bytes)
{
    size_t written_length = get_fitting_length(text, max_bytes);
    if (!utf8_is_valid(text->bytes, written_length))
        return write_hex(out, key, text, max_bytes);
    if (written_length == text->length) {
        json_write_string_n(out, key, text->bytes, written_length);
        return true;
    }
    json_open_object(out, key);
    json_write_string_n(out, "text", text->bytes, written_length);
    return close_tagged_bytes(out, text, written_length);
}

static bool write_decimal(Buffer *out, const char *key, const Value *number, size_t max_bytes)
{
    if (number->length > max_bytes || memchr(number->bytes, '.', number->length))
        return write_text(out, key, number, max_bytes);
    json_open_object(out, key);
    json_write_string_n(out, "int", number->bytes, number->length);
    json_close_object(out);
    return true;
}

bool value_write_json(Buffer *out, const char *key, const Value *value, size_t max_bytes)
{
    switch (value->type) {
    case SQLITE_INTEGER:
        write_integer(out, key, value->integer);
        return true;
    case SQLITE_FLOAT:
        write_real(out, key, value->real);
        return true;
    case SQLITE_TEXT:
        return write_text(out, key, value, max_bytes);
    case SQLITE_BLOB:
        return write_hex(out, key, value, max_bytes);
    case VALUE_DECIMAL:
        return write_decimal(out, key, value, max_bytes);
    default:
        json_write_null(out, key);
        return true;
    }
}

static bool parse_integer(Value *out, const char *literal, Error *err)
{
    char *end = nullptr;
    errno = 0;
    *out = (Value){.type = SQLITE_INTEGER, .integer = strtoll(literal, &end, 10)};
    if (errno == 0 && end != literal && *end == '\0')
        return true;
    return error_set(err, ERR_BAD_ARGUMENT,
                     "Write a larger number as a real, with a point or exponent, or as a string.",
                     "'%.60s' is not a 64-bit integer", literal);
}

static bool parse_real(Value *out, const char *literal, Error *err)
{
    char *end = nullptr;
    *out = (Value){.type = SQLITE_FLOAT, .real = strtod(literal, &end)};
    if (end != literal && *end == '\0' && !isnan(out->real))
        return true;
    return error_set(err, ERR_BAD_ARGUMENT, VALUE_FORMAT_HINT, "'%.60s' is not a real number",
                     literal);
}

static int parse_hex_digit(char digit)
{
    return digit <= '9' ? digit - '0' : (digit | ('a' - 'A')) - 'a' + 10;
}

static bool parse_hex(Value *out, Arena *arena, int type, const char *hex, Error *err)
{
    size_t digit_count = strspn(hex, "0123456789abcdefABCDEF");
    if (hex[digit_count] != '\0' || digit_count % 2 != 0)
        return error_set(err, ERR_BAD_ARGUMENT, VALUE_FORMAT_HINT,
                         "'%.60s' is not an even number of hexadecimal digits", hex);
    char *bytes = arena_allocate(arena, digit_count / 2 + 1);
    for (size_t i = 0; i < digit_count / 2; i++)
        bytes[i] = (char)(parse_hex_digit(hex[2 * i]) * 16 + parse_hex_digit(hex[2 * i + 1]));
    *out = (Value){.type = type, .bytes = bytes, .length = digit_count / 2};
    return true;
}

static bool parse_tagged(Value *out, Arena *arena, const cJSON *object, Error *err)
{
    if (json_get_member(object, "cutFrom"))
        return error_set(err, ERR_BAD_ARGUMENT,
                         "Select the full value in SQL, by the key of its row.",
                         "a value with cutFrom was truncated to fit a result, and differs from the "
                         "stored value");
    const cJSON *tag = object->child;
    if (tag && !tag->next && cJSON_IsString(tag)) {
        if (strcmp(tag->string, "int") == 0)
            return parse_integer(out, tag->valuestring, err);
        if (strcmp(tag->string, "real") == 0)
            return parse_real(out, tag->valuestring, err);
        if (strcmp(tag->string, "blob") == 0)
            return parse_hex(out, arena, SQLITE_BLOB, tag->valuestring, err);
        if (strcmp(tag->string, "textHex") == 0)
            return parse_hex(out, arena, SQLITE_TEXT, tag->valuestring, err);
    }
    return error_set(err, ERR_BAD_ARGUMENT, VALUE_FORMAT_HINT,
                     "this object is not a tagged value; pass JSON data as a string");
}

bool value_from_json(Value *out, Arena *arena, const cJSON *json, Error *err)
{
    if (cJSON_IsNumber(json)) {
        const char *literal = json_get_number_literal(json);
        return strpbrk(literal, ".eE") ? parse_real(out, literal, err)
                                       : parse_integer(out, literal, err);
    }
    if (cJSON_IsObject(json))
        return parse_tagged(out, arena, json, err);
    if (cJSON_IsArray(json))
        return error_set(err, ERR_BAD_ARGUMENT,
                         "Pass a list as a string of JSON, and read it with json_each(?).",
                         "an array is not an SQL value");

    if (cJSON_IsString(json))
        *out = value_from_string(json->valuestring);
    else if (cJSON_IsBool(json))
        *out = (Value){.type = SQLITE_INTEGER, .integer = cJSON_IsTrue(json) ? 1 : 0};
    else
        *out = (Value){.type = SQLITE_NULL};
    return true;
}
