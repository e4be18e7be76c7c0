/* Growable bytes, for messages, checkpoints and text, and a cursor that reads them back. */
#ifndef OCK_BASE_BUFFER_H
#define OCK_BASE_BUFFER_H

#include <stdbool.h>
#include <stddef.h>
#include <string.h>

#include "base/error.h"

/* A zeroed buffer is empty. A NUL always follows the `size` bytes of `data`. */
typedef struct {
    char *data;
    size_t size, capacity;
    bool failed;
} ock_buffer;

/* Makes room for `more` bytes beyond the size. False on failure. */
bool ock_buffer_grow(ock_buffer *buffer, size_t more);

/* Adds `size` bytes for the caller to fill. NULL on failure. */
static inline void *ock_buffer_extend(ock_buffer *buffer, size_t size)
{
    if (buffer->failed ||
        (size >= buffer->capacity - buffer->size && !ock_buffer_grow(buffer, size)))
        return NULL;
    char *room = buffer->data + buffer->size;
    buffer->size += size;
    room[size] = '\0';
    return room;
}

static inline void ock_buffer_put(ock_buffer *buffer, const void *bytes, size_t size)
{
    void *room = ock_buffer_extend(buffer, size);
    if (room && size > 0)
        memcpy(room, bytes, size);
}

void ock_buffer_print(ock_buffer *buffer, const char *format, ...) OCK_PRINTF(2);
/* Adds the length and then the bytes; ock_reader_block takes them out again. */
void ock_buffer_put_block(ock_buffer *buffer, const void *bytes, size_t size);
const char *ock_buffer_text(const ock_buffer *buffer);
void ock_buffer_clear(ock_buffer *buffer);
void ock_buffer_free(ock_buffer *buffer);

typedef struct {
    const char *next;
    size_t left;
    bool failed; /* something was read past the end, as zeros */
} ock_reader;

ock_reader ock_reader_of(const ock_buffer *buffer);
void ock_reader_get(ock_reader *reader, void *bytes, size_t size);
ock_reader ock_reader_block(ock_reader *reader);

#define OCK_PUT(buffer, value) ock_buffer_put((buffer), &(value), sizeof(value))
#define OCK_GET(reader, value) ock_reader_get((reader), &(value), sizeof(value))

#endif
