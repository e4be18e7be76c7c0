/* Names of files: several in one text, and as words of a shell command. */
#ifndef OCK_BASE_PATHS_H
#define OCK_BASE_PATHS_H

#include "base/arena.h"
#include "base/buffer.h"
#include "base/names.h"

/* An option that takes several paths holds one on each line, since a name may have a comma. */
#define OCK_PATH_SEPARATOR '\n'

/* The arena records a failure. */
ock_names ock_split_paths(const char *text, ock_arena *arena);

/* Appends the word in single quotes, within which a shell gives no character a meaning. */
void ock_put_shell_quoted(ock_buffer *text, const char *word);
/* The same, but without quotes if the word needs none. */
void ock_put_shell_word(ock_buffer *text, const char *word);
/* Appends a name as one entry of a comma-separated list. */
void ock_put_list_entry(ock_buffer *text, const char *name);

#endif
