#include "base/hex.h"

#include <assert.h>
#include <sodium.h>

void hex_append(Buffer *out, const void *bytes, size_t length)
{
    size_t digit_count = 2 * length;
    sodium_bin2hex(buffer_reserve(out, digit_count + 1), digit_count + 1, bytes, length);
    out->length += digit_count;
}

void hex_generate_random(char *out, size_t size)
{
    unsigned char random_bytes[32];

    assert(size / 2 <= sizeof random_bytes);
    randombytes_buf(random_bytes, size / 2);
    sodium_bin2hex(out, size, random_bytes, size / 2);
}
