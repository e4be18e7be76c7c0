/* UTF-8 as in RFC 3629: no overlong forms, no surrogates, nothing past U+10FFFF. */
#ifndef OCK_BASE_UTF8_H
#define OCK_BASE_UTF8_H

#include <stdbool.h>
#include <stdint.h>

enum { OCK_NOT_UTF8 = 0x110000 };

/* The character at `*text`, or OCK_NOT_UTF8. Moves on by at least a byte, and never past a NUL
 * that is not the first. */
uint32_t ock_utf8_next(const char **text);
bool ock_is_utf8(const char *text);

static inline bool ock_is_ascii(const char *text)
{
    while ((signed char)*text > 0)
        text++;
    return !*text;
}

#endif
