/* read_buffer.h: a buffered reader of lines and fixed-length frames from a Stream. */
#ifndef BASE_READ_BUFFER_H
#define BASE_READ_BUFFER_H

#include "base/process.h"

/* Initialize with {}. Pointers to consumed bytes are valid until the next read_buffer_fill() or
 * read_buffer_compact(). */
typedef struct {
    Buffer bytes;
    size_t consumed_length;
    size_t scanned_length; /* The number of unconsumed bytes known to contain no newline. */
} ReadBuffer;

/* Calls stream_read() once. Returns false at end of file. */
bool read_buffer_fill(ReadBuffer *buffer, Stream stream);

/* Return the next `length` bytes, or nullptr if fewer are buffered. */
const char *read_buffer_peek(const ReadBuffer *buffer, size_t length);
const char *read_buffer_consume(ReadBuffer *buffer, size_t length);

/* Returns the next line with its newline replaced by a NUL, or nullptr if no line is complete.
 * *length excludes the newline. */
const char *read_buffer_consume_line(size_t *length, ReadBuffer *buffer);

/* Call after read_buffer_consume_line() returned nullptr. Shortens the incomplete line to its first
 * `head_length` and last `tail_length` bytes, if it is longer. */
void read_buffer_truncate_line(ReadBuffer *buffer, size_t head_length, size_t tail_length);

/* Discards the consumed bytes. If none remain, frees a large allocation as buffer_reset() does. */
void read_buffer_compact(ReadBuffer *buffer);

void read_buffer_free(ReadBuffer *buffer);

#endif
