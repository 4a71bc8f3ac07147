/* csv_escape.h: the escaping rules that the CSV reader and writer share. */
#ifndef TRANSFER_CSV_ESCAPE_H
#define TRANSFER_CSV_ESCAPE_H

#include <stddef.h>

/* The first field of a row whose values are all NULL. */
static constexpr char CSV_NULL_ROW[] = "\\N";

/* Returns true if `bytes` must be prefixed with an apostrophe. Leading apostrophes are skipped for
 * this test, so that removing one restores the original value. */
bool csv_needs_escape(const char *bytes, size_t length);

/* Returns true if `bytes`, unquoted, would be split, trimmed, or parsed as a comment, BOM or sep=
 * line. */
bool csv_needs_quotes(const char *bytes, size_t length);

/* Returns true if `bytes` has the form X'00ff'. */
bool csv_is_blob_literal(const char *bytes, size_t length);

#endif
