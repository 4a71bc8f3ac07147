/* encoding.h: incremental conversion from other character encodings to UTF-8. */
#ifndef BASE_ENCODING_H
#define BASE_ENCODING_H

#include "base/buffer.h"

#include <stdint.h>

typedef struct Encoding Encoding;

/* Returns nullptr if the system has no encoding called `name`. The caller passes the result to
 * encoding_close(). */
Encoding *encoding_open(const char *name);

/* Resets the decoder state, to decode again from the start of the input. */
void encoding_reset(Encoding *encoding);

/* Decodes `bytes` and appends the UTF-8 to `out`. Returns the number of input bytes consumed. Stops
 * before an incomplete character, or before an invalid sequence, which also sets *is_invalid. */
size_t encoding_decode(Buffer *out, bool *is_invalid, Encoding *encoding, const char *bytes,
                       size_t length);

/* Accepts nullptr. */
void encoding_close(Encoding *encoding);

/* Converts `length` bytes of valid UTF-8. `out` must have capacity for `length` code units. Returns
 * the number of code units written. */
size_t encoding_convert_to_utf16(uint16_t *out, const char *utf8, size_t length);

#endif
