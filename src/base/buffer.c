#include "base/buffer.h"

#include "base/memory.h"

#include <stdckdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

constexpr size_t INITIAL_CAPACITY = 256;
constexpr size_t MAX_RETAINED_CAPACITY = 1 << 20;

void buffer_grow(Buffer *buffer, size_t extra_length)
{
    size_t required, doubled_capacity;

    if (ckd_add(&required, buffer->length + 1, extra_length) ||
        ckd_mul(&doubled_capacity, buffer->capacity, 2))
        exit_out_of_memory();
    buffer->capacity = MAX_OF(MAX_OF(doubled_capacity, INITIAL_CAPACITY), required);
    buffer->data = memory_resize(buffer->data, buffer->capacity);
}

void buffer_append(Buffer *buffer, const void *bytes, size_t length)
{
    if (length == 0)
        return;
    memcpy(buffer_reserve(buffer, length), bytes, length);
    buffer->length += length;
}

void buffer_append_string(Buffer *buffer, const char *string)
{
    buffer_append(buffer, string, strlen(string));
}

void buffer_vformat(Buffer *buffer, const char *format, va_list arguments)
{
    char *end = buffer_reserve(buffer, 0);
    size_t available = buffer->capacity - buffer->length;
    va_list arguments_copy;

    va_copy(arguments_copy, arguments);
    int formatted_length = vsnprintf(end, available, format, arguments);
    size_t length = formatted_length < 0 ? 0 : (size_t)formatted_length;
    if (length >= available)
        vsnprintf(buffer_reserve(buffer, length), length + 1, format, arguments_copy);
    va_end(arguments_copy);
    buffer->length += length;
}

void buffer_format(Buffer *buffer, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    buffer_vformat(buffer, format, arguments);
    va_end(arguments);
}

const char *buffer_get_string(Buffer *buffer)
{
    *buffer_reserve(buffer, 0) = '\0';
    return buffer->data;
}

void buffer_reset(Buffer *buffer)
{
    if (buffer->capacity > MAX_RETAINED_CAPACITY)
        buffer_free(buffer);
    buffer->length = 0;
}

void buffer_free(Buffer *buffer)
{
    free(buffer->data);
    *buffer = (Buffer){};
}
