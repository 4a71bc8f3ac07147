/* Every imported cell is parsed here, so short numbers take a fast path without strtod(). */
#include "number.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

constexpr size_t MAX_NUMBER_BYTES = 64;
constexpr size_t EXPONENT_BYTES = 16;
constexpr int DIGITS_IN_UINT64 = 19;
constexpr int DIGITS_PER_GROUP = 3;

typedef struct {
    const char *cursor;
    const char *end;
    char *digits; /* Without sign or separators. */
    int digit_count;
    uint64_t mantissa; /* The value of `digits`; valid up to DIGITS_IN_UINT64 digits. */
    int fraction_digit_count;
    int exponent;
    bool has_exponent;
    bool is_negative;
    bool is_lossy;
    bool has_space_separator;
} NumberParser;

static bool accept_char(NumberParser *parser, char expected)
{
    bool found = parser->cursor < parser->end && *parser->cursor == expected;
    parser->cursor += found;
    return found;
}

static bool is_at_digit(const NumberParser *parser)
{
    return parser->cursor < parser->end && (unsigned)(*parser->cursor - '0') < 10;
}

static int parse_digits(NumberParser *parser)
{
    const char *cursor = parser->cursor, *end = parser->end;
    char *destination = parser->digits + parser->digit_count;
    uint64_t mantissa = parser->mantissa;
    for (; cursor < end && (unsigned)(*cursor - '0') < 10; cursor++) {
        mantissa = mantissa * 10 + (uint64_t)(*cursor - '0');
        *destination++ = *cursor;
    }
    int parsed_count = (int)(cursor - parser->cursor);
    parser->cursor = cursor;
    parser->digit_count += parsed_count;
    parser->mantissa = mantissa;
    return parsed_count;
}

/* Returns the byte length of the thousands separator at the cursor, or 0. */
static size_t get_group_separator_length(const NumberParser *parser, char decimal_separator)
{
    static const char *const multibyte_separators[] = {"\xC2\xA0", "\xE2\x80\xAF", "\xE2\x80\x89",
                                                       "\xE2\x80\x99"};
    size_t remaining = (size_t)(parser->end - parser->cursor);
    if (remaining <= DIGITS_PER_GROUP || *parser->cursor == decimal_separator)
        return 0;
    if (*parser->cursor == '.' || *parser->cursor == ',' || *parser->cursor == ' ' ||
        *parser->cursor == '\'')
        return 1;
    for (size_t i = 0; (*parser->cursor & 0x80) && i < COUNT_OF(multibyte_separators); i++)
        if (memcmp(parser->cursor, multibyte_separators[i], strlen(multibyte_separators[i])) == 0)
            return strlen(multibyte_separators[i]);
    return 0;
}

static bool parse_integer_part(NumberParser *parser, char decimal_separator)
{
    int leading_digit_count = parse_digits(parser);
    parser->is_lossy |=
        leading_digit_count == 0 || (leading_digit_count > 1 && parser->digits[0] == '0');
    const char *first_separator = parser->cursor;
    for (size_t length; (length = get_group_separator_length(parser, decimal_separator));) {
        if (leading_digit_count == 0 || leading_digit_count > DIGITS_PER_GROUP ||
            parser->digits[0] == '0' || *parser->cursor != *first_separator)
            return false;
        parser->has_space_separator = *first_separator == ' ';
        parser->cursor += length;
        if (parse_digits(parser) != DIGITS_PER_GROUP)
            return false;
    }
    return true;
}

/* Only the form that programs print, such as 1.5e+20, is exact. Any other, such as 12e3, may be an
 * identifier. */
static bool parse_exponent(NumberParser *parser)
{
    constexpr int MAX_EXPONENT = 100000; /* Outside the range of double. */
    parser->has_exponent = accept_char(parser, 'e') || accept_char(parser, 'E');
    if (!parser->has_exponent)
        return true;
    bool is_negative = accept_char(parser, '-');
    bool has_sign = is_negative || accept_char(parser, '+');
    parser->is_lossy |= !has_sign || parser->digit_count - parser->fraction_digit_count != 1;
    if (!is_at_digit(parser))
        return false;
    for (; is_at_digit(parser); parser->cursor++)
        parser->exponent = MIN_OF(parser->exponent * 10 + (*parser->cursor - '0'), MAX_EXPONENT);
    parser->exponent *= is_negative ? -1 : 1;
    return true;
}

static bool make_integer(Value *out, NumberParser *parser)
{
    if (parser->digit_count > DIGITS_IN_UINT64 ||
        parser->mantissa > (uint64_t)INT64_MAX + parser->is_negative)
        return false;
    /* Integers grouped by ASCII spaces are usually telephone numbers. */
    parser->is_lossy |=
        parser->has_space_separator || (parser->is_negative && parser->mantissa == 0);
    *out =
        (Value){.type = SQLITE_INTEGER,
                .integer = (int64_t)(parser->is_negative ? -parser->mantissa : parser->mantissa)};
    return true;
}

static bool is_round_trip_exact(double magnitude, const NumberParser *parser)
{
    int leading_zero_count = 0;
    while (leading_zero_count < parser->digit_count - 1 &&
           parser->digits[leading_zero_count] == '0')
        leading_zero_count++;
    int significant_count = parser->digit_count - leading_zero_count;
    if (significant_count > 1 && parser->fraction_digit_count == 1 &&
        parser->digits[parser->digit_count - 1] == '0')
        significant_count--; /* A trailing ".0" only indicates REAL. */
    if (significant_count > DBL_DECIMAL_DIG || !isfinite(magnitude))
        return false;
    if (significant_count <= DBL_DIG && magnitude >= DBL_MIN)
        return true;
    char formatted[MAX_NUMBER_BYTES];
    (void)snprintf(formatted, sizeof formatted, "%.*e", significant_count - 1, magnitude);
    return formatted[0] == parser->digits[leading_zero_count] &&
           memcmp(formatted + 2, parser->digits + leading_zero_count + 1,
                  (size_t)significant_count - 1) == 0;
}

static void make_real(Value *out, NumberParser *parser)
{
    static const double powers_of_ten[DBL_DIG + 1] = {1e0, 1e1, 1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                                      1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15};
    double magnitude;
    parser->is_lossy |= parser->fraction_digit_count > 1
                            ? parser->digits[parser->digit_count - 1] == '0'
                            : parser->fraction_digit_count == 0 && !parser->has_exponent;
    if (parser->digit_count <= DBL_DIG && !parser->has_exponent) {
        /* Both operands are exact, so the quotient is correctly rounded. */
        magnitude = (double)parser->mantissa / powers_of_ten[parser->fraction_digit_count];
    } else {
        (void)snprintf(parser->digits + parser->digit_count, EXPONENT_BYTES, "e%d",
                       parser->exponent - parser->fraction_digit_count);
        magnitude = strtod(parser->digits, nullptr);
        parser->is_lossy |=
            strcmp(parser->digits, "9e999") != 0 && !is_round_trip_exact(magnitude, parser);
    }
    *out = (Value){.type = SQLITE_FLOAT, .real = parser->is_negative ? -magnitude : magnitude};
}

NumberClass number_parse(Value *out, const char *bytes, size_t length, char decimal_separator)
{
    if (length == 0 || length > MAX_NUMBER_BYTES || (unsigned char)*bytes > '9')
        return NUMBER_NONE;
    char digits[MAX_NUMBER_BYTES + EXPONENT_BYTES];
    NumberParser parser = {.cursor = bytes, .end = bytes + length, .digits = digits};
    parser.is_negative = accept_char(&parser, '-');
    parser.is_lossy = !parser.is_negative && accept_char(&parser, '+');
    if (!parse_integer_part(&parser, decimal_separator))
        return NUMBER_NONE;
    if (accept_char(&parser, decimal_separator) &&
        (parser.fraction_digit_count = parse_digits(&parser)) == 0)
        return NUMBER_NONE;
    if (parser.digit_count == 0 || !parse_exponent(&parser) || parser.cursor != parser.end)
        return NUMBER_NONE;
    if (parser.fraction_digit_count > 0 || parser.has_exponent || !make_integer(out, &parser))
        make_real(out, &parser);
    return parser.is_lossy ? NUMBER_LOSSY : NUMBER_EXACT;
}

bool number_fits_in_double(int64_t integer)
{
    const int64_t largest = INT64_C(1) << DBL_MANT_DIG;
    return integer >= -largest && integer <= largest;
}
