/* Poly1305 with a fixed key, truncated to 64 bits. It is several times faster than a hash. It
 * detects corruption but not forgery: write access to the store also allows writing valid
 * checksums. */
#include "checksum.h"

#include "base/bytes.h"
#include "db/value.h"

#include <sodium.h>
#include <string.h>

/* The key is part of the stored format: changing it invalidates every checksum. */
static const unsigned char key[crypto_onetimeauth_KEYBYTES + 1] =
    "localdb keeps what it was given.";

uint64_t checksum_bytes(const void *bytes, size_t length)
{
    unsigned char tag[crypto_onetimeauth_BYTES];
    crypto_onetimeauth(tag, bytes, length, key);
    return bytes_get64(tag);
}

uint64_t checksum_page(uint32_t number, const uint8_t *page, uint32_t size)
{
    if (page[0] == 0 && memcmp(page, page + 1, size - 1) == 0)
        return CHECKSUM_OF_ZEROS;
    return (checksum_bytes(page, size) ^ ((uint64_t)number << 1)) | 1;
}

static void checksum_values(sqlite3_context *context, int argument_count, sqlite3_value **arguments)
{
    crypto_onetimeauth_state state;
    crypto_onetimeauth_init(&state, key);
    for (int i = 0; i < argument_count; i++) {
        Value value;
        if (!value_from_sqlite(&value, arguments[i])) {
            sqlite3_result_error_nomem(context);
            return;
        }
        bool has_bytes = value.type == SQLITE_TEXT || value.type == SQLITE_BLOB;
        unsigned char header[9] = {(unsigned char)value.type};
        if (value.type != SQLITE_NULL)
            bytes_put64(header + 1, has_bytes ? value.length : (uint64_t)value.integer);
        crypto_onetimeauth_update(&state, header, sizeof header);
        if (has_bytes)
            crypto_onetimeauth_update(&state, (const unsigned char *)value.bytes, value.length);
    }
    unsigned char tag[crypto_onetimeauth_BYTES];
    crypto_onetimeauth_final(&state, tag);
    sqlite3_result_int64(context, (int64_t)bytes_get64(tag));
}

int checksum_register(sqlite3 *db)
{
    return sqlite3_create_function(db, "checksum", -1, SQLITE_UTF8 | SQLITE_DETERMINISTIC, nullptr,
                                   checksum_values, nullptr, nullptr);
}
