#include "csv_escape.h"

#include "base/string_utils.h"
#include "number.h"

#include <ctype.h>
#include <string.h>

/* Quoting cannot identify "1,5" as TEXT, because the comma requires quotes in any case. */
static bool is_number_with_comma(const char *bytes, size_t length)
{
    Value unused;
    return (unsigned char)*bytes <= '9' && memchr(bytes, ',', length) &&
           (number_parse(&unused, bytes, length, '.') || number_parse(&unused, bytes, length, ','));
}

bool csv_needs_escape(const char *bytes, size_t length)
{
    static const bool starts_formula[256] = {['='] = true, ['+'] = true,  ['-'] = true,
                                             ['@'] = true, ['\t'] = true, ['\r'] = true};
    for (; length > 0 && *bytes == '\''; length--)
        bytes++;
    return length > 0 &&
           (starts_formula[(unsigned char)*bytes] || is_number_with_comma(bytes, length));
}

bool csv_needs_quotes(const char *bytes, size_t length)
{
    static const bool is_special[256] = {['\0'] = true, ['\t'] = true, ['\n'] = true, ['\r'] = true,
                                         ['"'] = true,  [','] = true,  [';'] = true,  ['|'] = true};
    if (length == 0 || bytes[0] == ' ' || bytes[0] == '#' || bytes[length - 1] == ' ')
        return true;
    bool has_special_byte = utf8_get_bom_length(bytes, length) > 0;
    for (size_t i = 0; i < length; i++)
        has_special_byte |= is_special[(unsigned char)bytes[i]];
    return has_special_byte || (length >= 4 && memcmp(bytes, "sep=", 4) == 0);
}

bool csv_is_blob_literal(const char *bytes, size_t length)
{
    if (length < 3 || length % 2 == 0 || bytes[0] != 'X' || bytes[1] != '\'' ||
        bytes[length - 1] != '\'')
        return false;
    for (size_t i = 2; i < length - 1; i++)
        if (!isxdigit((unsigned char)bytes[i]))
            return false;
    return true;
}
