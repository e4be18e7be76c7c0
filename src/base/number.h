/* Numbers as text. */
#ifndef OCK_BASE_NUMBER_H
#define OCK_BASE_NUMBER_H

#include "base/buffer.h"

/* Appends digits that read back as exactly this value; NA, Inf or -Inf where it is not finite. */
void ock_put_exact(ock_buffer *text, double value);

enum { OCK_EXACT_ROOM = 32 };

/* The same into that many bytes. Returns the end of the text, which has no NUL. */
char *ock_write_exact(double value, char *at);

#endif
