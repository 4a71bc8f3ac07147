/* number.h: parses numbers in imported files. */
#ifndef TRANSFER_NUMBER_H
#define TRANSFER_NUMBER_H

#include "db/value.h"

/* No format has an infinity literal, but every parser overflows this value to infinity. */
#define NUMBER_INFINITY "9e+999"

typedef enum {
    NUMBER_NONE,
    NUMBER_LOSSY, /* Formatting the value does not reproduce it: 00420, 1.10, +1, 12e3. */
    NUMBER_EXACT,
} NumberClass;

/* `decimal_separator` is '.' or ','. The other of the two, a space or an apostrophe may group
 * thousands. Sets `*out` to an INTEGER or REAL unless the result is NUMBER_NONE. */
NumberClass number_parse(Value *out, const char *bytes, size_t length, char decimal_separator);

/* Returns true if the magnitude of `integer` is at most 2^53, so that a double represents it
 * exactly. */
bool number_fits_in_double(int64_t integer);

#endif
