/* pack.h: a compact binary encoding of numbers and values, for stored keys and row hashes. */
#ifndef DIFF_PACK_H
#define DIFF_PACK_H

#include "db/value.h"

void pack_number(Buffer *out, uint64_t number);
void pack_bytes(Buffer *out, const void *bytes, size_t length);
void pack_string(Buffer *out, const char *string); /* Accepts nullptr. */
void pack_value(Buffer *out, const Value *value);

/* Returns a nonzero hash of `packed` that is stable across processes. */
uint64_t pack_hash(const Buffer *packed);

/* Reading past the end returns zeros and sets `is_malformed`. Results borrow from the input. */
typedef struct {
    const char *position;
    size_t remaining_bytes;
    bool is_malformed;
} Unpacker;

uint64_t unpack_number(Unpacker *unpacker);
const char *unpack_bytes(Unpacker *unpacker, size_t *length);
Value unpack_value(Unpacker *unpacker);
/* Returns a copy in `arena`, or nullptr if nullptr was packed. */
const char *unpack_string(Unpacker *unpacker, Arena *arena);

#endif
