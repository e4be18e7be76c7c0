#include "base/paths.h"

#include <ctype.h>

ock_names ock_split_paths(const char *text, ock_arena *arena)
{
    size_t count = 1;
    for (const char *c = text; *c; c++)
        count += *c == OCK_PATH_SEPARATOR;
    const char **paths = OCK_NEW(arena, const char *, count);
    for (size_t i = 0; paths && i < count; i++) {
        const char *end = strchrnul(text, OCK_PATH_SEPARATOR);
        paths[i] = ock_arena_string(arena, text, (size_t)(end - text));
        text = end + 1;
    }
    return (ock_names){arena->failed ? 0 : count, paths};
}

void ock_put_shell_quoted(ock_buffer *text, const char *word)
{
    ock_buffer_print(text, "'");
    for (const char *c = word; *c; c++) {
        if (*c == '\'')
            ock_buffer_print(text, "'\\''");
        else
            ock_buffer_put(text, c, 1);
    }
    ock_buffer_print(text, "'");
}

void ock_put_shell_word(ock_buffer *text, const char *word)
{
    const char *c = word;
    while (*c && ((isascii(*c) && isalnum(*c)) || strchr("_-.,:+@/=", *c)))
        c++;
    if (*c || c == word)
        ock_put_shell_quoted(text, word);
    else
        ock_buffer_print(text, "%s", word);
}

void ock_put_list_entry(ock_buffer *text, const char *name)
{
    for (const char *c = name; *c; c++)
        ock_buffer_print(text, "%s%c", *c == ',' ? "\\" : "", *c);
}
