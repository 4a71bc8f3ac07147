/* Numbers are unsigned LEB128. */
#include "diff/pack.h"

#include "base/bytes.h"

#include <sodium.h>
#include <string.h>

constexpr size_t NUMBER_MAX_BYTES = 10;

static char *encode_number(char *output, uint64_t number)
{
    for (; number >= 0x80; number >>= 7)
        *output++ = (char)(number | 0x80);
    *output++ = (char)number;
    return output;
}

void pack_number(Buffer *out, uint64_t number)
{
    char *end = encode_number(buffer_reserve(out, NUMBER_MAX_BYTES), number);
    out->length = (size_t)(end - out->data);
}

void pack_bytes(Buffer *out, const void *bytes, size_t length)
{
    pack_number(out, length);
    if (length)
        buffer_append(out, bytes, length);
}

/* The terminator is included, so that a length of 0 is free to mean nullptr. */
void pack_string(Buffer *out, const char *string)
{
    pack_bytes(out, string, string ? strlen(string) + 1 : 0);
}

void pack_value(Buffer *out, const Value *value)
{
    bool has_bytes = value->type == SQLITE_TEXT || value->type == SQLITE_BLOB;
    size_t length = has_bytes ? value->length : 0;
    char *output = buffer_reserve(out, 1 + NUMBER_MAX_BYTES + length);
    *output++ = (char)value->type;
    if (value->type != SQLITE_NULL)
        output = encode_number(
            output,
            has_bytes ? length : (uint64_t)value->integer); /* A real is stored as its bits. */
    if (has_bytes)
        memcpy(output, value->bytes, length);
    out->length = (size_t)(output + length - out->data);
}

uint64_t pack_hash(const Buffer *packed)
{
    static const unsigned char key[crypto_shorthash_KEYBYTES] = {};
    unsigned char hash[crypto_shorthash_BYTES];
    crypto_shorthash(hash, (const unsigned char *)(packed->length ? packed->data : ""),
                     packed->length, key);
    return bytes_get64(hash) | 1;
}

uint64_t unpack_number(Unpacker *unpacker)
{
    uint64_t number = 0;
    for (int shift = 0; unpacker->remaining_bytes && shift < 64; shift += 7) {
        uint8_t byte = (uint8_t)*unpacker->position++;
        unpacker->remaining_bytes--;
        number |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return number;
    }
    unpacker->is_malformed = true;
    return 0;
}

const char *unpack_bytes(Unpacker *unpacker, size_t *length)
{
    uint64_t declared_length = unpack_number(unpacker);
    unpacker->is_malformed |= declared_length > unpacker->remaining_bytes;
    *length = unpacker->is_malformed ? 0 : (size_t)declared_length;
    const char *bytes = unpacker->position;
    unpacker->position += *length;
    unpacker->remaining_bytes -= *length;
    return bytes;
}

const char *unpack_string(Unpacker *unpacker, Arena *arena)
{
    size_t length;
    const char *bytes = unpack_bytes(unpacker, &length);
    return length ? arena_copy(arena, bytes, length - 1) : nullptr;
}

Value unpack_value(Unpacker *unpacker)
{
    uint64_t type = unpack_number(unpacker);
    Value value = {.type = type >= SQLITE_INTEGER && type <= SQLITE_BLOB ? (int)type : SQLITE_NULL};
    if (value.type == SQLITE_TEXT || value.type == SQLITE_BLOB)
        value.bytes = unpack_bytes(unpacker, &value.length);
    else if (value.type != SQLITE_NULL)
        value.integer = (int64_t)unpack_number(unpacker);
    return value;
}
