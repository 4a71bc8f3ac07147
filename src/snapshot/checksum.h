/* checksum.h: 64-bit checksums of pages and catalog rows. */
#ifndef SNAPSHOT_CHECKSUM_H
#define SNAPSHOT_CHECKSUM_H

#include <sqlite3.h>
#include <stddef.h>
#include <stdint.h>

/* The checksum of a page of zeros. Such a page is listed in a manifest, but is not stored. */
constexpr uint64_t CHECKSUM_OF_ZEROS = 0;

uint64_t checksum_bytes(const void *bytes, size_t length);

/* Covers the page's `number` as well as its content. */
uint64_t checksum_page(uint32_t number, const uint8_t *page, uint32_t size);

/* Registers the variadic SQL function checksum() on `db`. Returns a SQLite result code. */
int checksum_register(sqlite3 *db);

/* A result list of `columns`, followed by whether they match the row's `checksum` column. */
#define WITH_CHECKSUM_TEST(columns) columns ", checksum IS checksum(" columns ")"

#endif
