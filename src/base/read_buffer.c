#include "base/read_buffer.h"

#include <string.h>

static size_t get_unconsumed_length(const ReadBuffer *buffer)
{
    return buffer->bytes.length - buffer->consumed_length;
}

void read_buffer_compact(ReadBuffer *buffer)
{
    size_t length = get_unconsumed_length(buffer);

    if (buffer->consumed_length == 0)
        return;
    if (length == 0) {
        buffer_reset(&buffer->bytes);
    } else {
        memmove(buffer->bytes.data, buffer->bytes.data + buffer->consumed_length, length);
        buffer->bytes.length = length;
    }
    buffer->consumed_length = 0;
}

bool read_buffer_fill(ReadBuffer *buffer, Stream stream)
{
    read_buffer_compact(buffer);
    return stream_read(&buffer->bytes, stream);
}

const char *read_buffer_peek(const ReadBuffer *buffer, size_t length)
{
    bool is_available = buffer->bytes.data && get_unconsumed_length(buffer) >= length;
    return is_available ? buffer->bytes.data + buffer->consumed_length : nullptr;
}

const char *read_buffer_consume(ReadBuffer *buffer, size_t length)
{
    const char *bytes = read_buffer_peek(buffer, length);

    if (bytes) {
        buffer->consumed_length += length;
        buffer->scanned_length = 0;
    }
    return bytes;
}

const char *read_buffer_consume_line(size_t *length, ReadBuffer *buffer)
{
    size_t available_length = get_unconsumed_length(buffer);

    if (available_length == 0)
        return nullptr;
    char *line = buffer->bytes.data + buffer->consumed_length;
    char *newline =
        memchr(line + buffer->scanned_length, '\n', available_length - buffer->scanned_length);
    if (!newline) {
        buffer->scanned_length = available_length;
        return nullptr;
    }
    *newline = '\0';
    *length = (size_t)(newline - line);
    return read_buffer_consume(buffer, *length + 1);
}

void read_buffer_truncate_line(ReadBuffer *buffer, size_t head_length, size_t tail_length)
{
    size_t length = get_unconsumed_length(buffer);

    if (length <= head_length + tail_length)
        return;
    char *line = buffer->bytes.data + buffer->consumed_length;
    memmove(line + head_length, line + length - tail_length, tail_length);
    buffer->scanned_length = head_length + tail_length;
    buffer->bytes.length = buffer->consumed_length + buffer->scanned_length;
}

void read_buffer_free(ReadBuffer *buffer)
{
    buffer_free(&buffer->bytes);
    *buffer = (ReadBuffer){};
}
