/* wal.h: the parts of SQLite's write-ahead log format that localdb depends on.
 * See https://sqlite.org/walformat.html and section 4 of https://sqlite.org/fileformat.html. */
#ifndef DB_WAL_H
#define DB_WAL_H

#include <stdint.h>

constexpr int WAL_HEADER_BYTES = 32;
constexpr int WAL_FRAME_HEADER_BYTES = 24;

/* Byte offsets in a frame header. */
enum { FRAME_PAGE_NUMBER = 0, FRAME_COMMITTED_PAGE_COUNT = 4, FRAME_SALTS = 8 };

/* The position of a commit in a WAL. A frame's checksum covers all earlier frames, and its salts
 * identify the WAL, so if both are unchanged, only later frames are new. */
typedef struct {
    uint32_t frame; /* 1-based; 0 if there is no position. */
    uint8_t salts_and_checksum[16];
} WalPosition;
static_assert(sizeof(WalPosition) == 20, "stored in the lock file, and compared with memcmp()");

static inline uint64_t wal_get_frame_offset(uint32_t frame, uint32_t page_size)
{
    return WAL_HEADER_BYTES + (uint64_t)(frame - 1) * (WAL_FRAME_HEADER_BYTES + page_size);
}

#endif
