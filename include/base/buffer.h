/* buffer.h: a growable byte buffer. Initialize with {}. */
#ifndef BASE_BUFFER_H
#define BASE_BUFFER_H

#include "base/error.h"

#include <stdarg.h>
#include <stddef.h>

typedef struct {
    char *data; /* nullptr until the first append. */
    size_t length;
    size_t capacity;
} Buffer;

/* The slow path of buffer_reserve(). */
void buffer_grow(Buffer *buffer, size_t extra_length);

/* Ensures capacity for `extra_length` more bytes, and returns the address at which to write them.
 * The caller adds the number of bytes written to `buffer->length`. */
static inline char *buffer_reserve(Buffer *buffer, size_t extra_length)
{
    /* One additional byte is always reserved for the NUL of buffer_get_string(). */
    if (extra_length >= buffer->capacity - buffer->length)
        buffer_grow(buffer, extra_length);
    return buffer->data + buffer->length;
}

static inline void buffer_append_byte(Buffer *buffer, char byte)
{
    *buffer_reserve(buffer, 1) = byte;
    buffer->length++;
}

void buffer_append(Buffer *buffer, const void *bytes, size_t length);
void buffer_append_string(Buffer *buffer, const char *string);

/* Append printf-style output. */
void buffer_format(Buffer *buffer, const char *format, ...) PRINTF_LIKE(2, 3);
void buffer_vformat(Buffer *buffer, const char *format, va_list arguments) PRINTF_LIKE(2, 0);

/* Returns the NUL-terminated contents, never nullptr. Valid until the next append. */
const char *buffer_get_string(Buffer *buffer);

/* Empties `buffer` for reuse. Its allocation is retained unless it exceeds 1 MiB. */
void buffer_reset(Buffer *buffer);

/* Frees the contents. `buffer` is then empty and can be reused. */
void buffer_free(Buffer *buffer);

#endif
