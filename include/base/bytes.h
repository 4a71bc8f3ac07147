/* bytes.h: reads and writes big-endian integers, as used in SQLite's and localdb's file formats. */
#ifndef BASE_BYTES_H
#define BASE_BYTES_H

#include <stdint.h>

static inline uint32_t bytes_get32(const void *source)
{
    const uint8_t *bytes = source;
    return (uint32_t)bytes[0] << 24 | (uint32_t)bytes[1] << 16 | (uint32_t)bytes[2] << 8 | bytes[3];
}

static inline uint64_t bytes_get64(const void *source)
{
    return (uint64_t)bytes_get32(source) << 32 | bytes_get32((const uint8_t *)source + 4);
}

static inline void bytes_put32(void *destination, uint32_t number)
{
    uint8_t *bytes = destination;
    bytes[0] = (uint8_t)(number >> 24);
    bytes[1] = (uint8_t)(number >> 16);
    bytes[2] = (uint8_t)(number >> 8);
    bytes[3] = (uint8_t)number;
}

static inline void bytes_put64(void *destination, uint64_t number)
{
    bytes_put32(destination, (uint32_t)(number >> 32));
    bytes_put32((uint8_t *)destination + 4, (uint32_t)number);
}

#endif
