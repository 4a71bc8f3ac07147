/* csv_write.h: encodes values as CSV or TSV so that an import reproduces them.
 *
 * NULL is an empty field, the empty string is "", and a BLOB is X'00ff'. TEXT that would parse as
 * one of those or as a number is quoted. TEXT that a spreadsheet would evaluate as a formula is
 * prefixed with an apostrophe. An all-NULL row starts with \N, to distinguish it from a blank line.
 */
#ifndef TRANSFER_CSV_WRITE_H
#define TRANSFER_CSV_WRITE_H

#include "db/value.h"

/* Each appends `count` fields and "\n" to `out`. `delimiter` is ',' or '\t'. `names` are TEXT. */
void csv_write_header(Buffer *out, const Value *names, size_t count, char delimiter);
void csv_write_row(Buffer *out, const Value *values, size_t count, char delimiter);

#endif
