#include "context.h"

#include <sodium.h>

bool console_check_writable(const Console *console, Error *err)
{
    return !console->settings.read_only ||
           error_set(err, ERR_READ_ONLY, "Restart the console without --read-only.",
                     "the console was started with --read-only");
}

const char *console_compute_fingerprint(Arena *arena, const Console *console, const Buffer *bytes)
{
    unsigned char hash[crypto_generichash_BYTES_MIN];
    constexpr size_t hex_size = 2 * sizeof hash + 1;

    crypto_generichash(hash, sizeof hash, (const unsigned char *)bytes->data, bytes->length,
                       (const unsigned char *)console->cookie.hex, SECRET_LENGTH);
    return sodium_bin2hex(arena_allocate(arena, hex_size), hex_size, hash, sizeof hash);
}
