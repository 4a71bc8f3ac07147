#include "base/encoding.h"

#include <errno.h>
#include <iconv.h>
#include <stdint.h>
#include <string.h>

Encoding *encoding_open(const char *name)
{
    /* A slash introduces options such as //IGNORE, which would drop invalid input. */
    iconv_t converter = strchr(name, '/') ? nullptr : iconv_open("UTF-8", name);
    return (intptr_t)converter == -1 ? nullptr : (Encoding *)converter;
}

void encoding_reset(Encoding *encoding)
{
    iconv((iconv_t)encoding, nullptr, nullptr, nullptr, nullptr);
}

size_t encoding_decode(Buffer *out, bool *is_invalid, Encoding *encoding, const char *bytes,
                       size_t length)
{
    constexpr size_t MAX_EXPANSION = 16; /* One input byte can decode to several characters. */
    size_t input_remaining = length, output_remaining = length * MAX_EXPANSION;
    char *input = (char *)bytes, *output = buffer_reserve(out, output_remaining);

    *is_invalid = iconv((iconv_t)encoding, &input, &input_remaining, &output, &output_remaining) ==
                      (size_t)-1 &&
                  errno != EINVAL;
    out->length = (size_t)(output - out->data);
    return length - input_remaining;
}

void encoding_close(Encoding *encoding)
{
    if (encoding)
        iconv_close((iconv_t)encoding);
}

size_t encoding_convert_to_utf16(uint16_t *out, const char *utf8, size_t length)
{
    static thread_local iconv_t converter;
    size_t output_remaining = length * sizeof *out;
    char *input = (char *)utf8, *output = (char *)out;

    if (!converter)
        converter = iconv_open("UTF-16LE", "UTF-8");
    iconv(converter, &input, &length, &output, &output_remaining);
    return (size_t)(output - (char *)out) / sizeof *out;
}
