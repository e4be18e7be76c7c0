#include "base/buffer.h"

#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

bool ock_buffer_grow(ock_buffer *buffer, size_t more)
{
    const size_t capacity = buffer->size + buffer->size / 2 + more + 64;
    char *data = more < SIZE_MAX / 4 ? realloc(buffer->data, capacity) : NULL;
    if (!data) {
        buffer->failed = true;
        return false;
    }
    buffer->data = data;
    buffer->capacity = capacity;
    return true;
}

void ock_buffer_print(ock_buffer *buffer, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const size_t length = (size_t)vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    char *room = ock_buffer_extend(buffer, length);
    if (!room)
        return;
    va_start(arguments, format);
    vsnprintf(room, length + 1, format, arguments);
    va_end(arguments);
}

void ock_buffer_put_block(ock_buffer *buffer, const void *bytes, size_t size)
{
    OCK_PUT(buffer, size);
    ock_buffer_put(buffer, bytes, size);
}

const char *ock_buffer_text(const ock_buffer *buffer)
{
    return buffer->size > 0 ? buffer->data : "";
}

void ock_buffer_clear(ock_buffer *buffer)
{
    buffer->size = 0;
    if (buffer->data)
        buffer->data[0] = '\0';
}

void ock_buffer_free(ock_buffer *buffer)
{
    free(buffer->data);
    *buffer = (ock_buffer){0};
}

ock_reader ock_reader_of(const ock_buffer *buffer)
{
    return (ock_reader){.next = ock_buffer_text(buffer), .left = buffer->size};
}

static ock_reader cut(ock_reader *reader, size_t size)
{
    reader->failed |= size > reader->left;
    if (reader->failed || size == 0)
        return (ock_reader){.next = "", .failed = reader->failed};
    reader->next += size;
    reader->left -= size;
    return (ock_reader){.next = reader->next - size, .left = size};
}

void ock_reader_get(ock_reader *reader, void *bytes, size_t size)
{
    const ock_reader part = cut(reader, size);
    if (size == 0)
        return;
    if (part.failed)
        memset(bytes, 0, size);
    else
        memcpy(bytes, part.next, size);
}

ock_reader ock_reader_block(ock_reader *reader)
{
    size_t size = 0;
    OCK_GET(reader, size);
    return cut(reader, size);
}
