/* hex.h: lowercase hexadecimal encoding. */
#ifndef BASE_HEX_H
#define BASE_HEX_H

#include "base/buffer.h"

void hex_append(Buffer *out, const void *bytes, size_t length);

/* Fills the `size` bytes of `out` with random digits and a NUL. `size` is odd and at most 65. */
void hex_generate_random(char *out, size_t size);

#endif
