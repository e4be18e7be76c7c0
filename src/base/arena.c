#include "base/arena.h"

#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/util.h"

enum { ALIGNMENT = 64 };

/* AddressSanitizer sees an overrun only where each request has a block of its own. */
#ifndef __has_feature
#define __has_feature(name) 0 /* NOLINT: as clang spells it */
#endif
#if defined(__SANITIZE_ADDRESS__) || __has_feature(address_sanitizer)
static const size_t shared_block = 0;
#else
static const size_t shared_block = 8192;
#endif

struct ock_arena_block {
    struct ock_arena_block *next;
};

static size_t padding(const char *address, size_t alignment)
{
    return -(uintptr_t)address & (alignment - 1);
}

/* calloc leaves a large block's pages untouched until they are used. */
static char *add_block(ock_arena *arena, size_t bytes)
{
    struct ock_arena_block *block = calloc(1, ALIGNMENT + bytes);
    if (!block) {
        arena->failed = true;
        return NULL;
    }
    block->next = arena->blocks;
    arena->blocks = block;
    char *start = (char *)(block + 1);
    return start + padding(start, ALIGNMENT);
}

static void *take(ock_arena *arena, size_t bytes, size_t alignment)
{
    if (bytes >= shared_block / 4)
        return add_block(arena, bytes);
    if (!arena->spare || padding(arena->spare, alignment) + bytes > arena->spare_size) {
        char *fresh = add_block(arena, shared_block);
        if (!fresh)
            return NULL;
        arena->spare = fresh;
        arena->spare_size = shared_block;
    }
    const size_t used = padding(arena->spare, alignment) + bytes;
    arena->spare += used;
    arena->spare_size -= used;
    return arena->spare - bytes;
}

void *ock_arena_alloc(ock_arena *arena, size_t count, size_t size)
{
    size_t bytes = 0;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > SIZE_MAX / 4) {
        arena->failed = true;
        return NULL;
    }
    return take(arena, bytes, ALIGNMENT);
}

/* It starts on a huge page, and ends on one unless less than half of the last would be used. */
void *ock_arena_alloc_dense(ock_arena *arena, size_t count, size_t size)
{
    size_t bytes = 0;
    if (shared_block == 0 || __builtin_mul_overflow(count, size, &bytes) || bytes < OCK_HUGE_PAGE ||
        bytes > SIZE_MAX / 4)
        return ock_arena_alloc(arena, count, size);
    const size_t huge = (bytes + OCK_HUGE_PAGE / 2) / OCK_HUGE_PAGE * OCK_HUGE_PAGE;
    char *start = take(arena, ock_max(bytes, huge) + OCK_HUGE_PAGE, ALIGNMENT);
    if (!start)
        return NULL;
    start += padding(start, OCK_HUGE_PAGE);
    ock_prefer_huge_pages(start, huge);
    return start;
}

void *ock_arena_copy(ock_arena *arena, const void *source, size_t count, size_t size)
{
    void *copy = ock_arena_alloc(arena, count, size);
    if (copy && count > 0)
        memcpy(copy, source, count * size);
    return copy;
}

char *ock_arena_string(ock_arena *arena, const char *text, size_t length)
{
    char *copy = take(arena, length + 1, 1);
    if (copy && length > 0)
        memcpy(copy, text, length);
    return copy;
}

char *ock_arena_format(ock_arena *arena, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const size_t size = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
    va_end(arguments);
    char *text = take(arena, size, 1);
    if (!text)
        return NULL;
    va_start(arguments, format);
    vsnprintf(text, size, format, arguments);
    va_end(arguments);
    return text;
}

void ock_arena_adopt(ock_arena *arena, ock_arena *donor)
{
    struct ock_arena_block **end = &donor->blocks;
    while (*end)
        end = &(*end)->next;
    *end = arena->blocks;
    arena->blocks = donor->blocks;
    arena->failed |= donor->failed;
    *donor = (ock_arena){0};
}

void ock_arena_free(ock_arena *arena)
{
    for (struct ock_arena_block *block = arena->blocks, *next; block; block = next) {
        next = block->next;
        free(block);
    }
    *arena = (ock_arena){0};
}
