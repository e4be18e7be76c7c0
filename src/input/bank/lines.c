#include "input/bank/lines.h"

ock_status ock_lines_open(const char *path, ock_lines *lines, ock_error *error)
{
    OCK_TRY(ock_source_open(path, NULL, &lines->source, error));
    lines->next = lines->source.begin;
    lines->ending =
        memchr(lines->next, '\n', (size_t)(lines->source.end - lines->next)) ? '\n' : '\r';
    return OCK_OK;
}

void ock_lines_free(ock_lines *lines)
{
    ock_source_free(&lines->source);
}

static size_t split(const char *at, const char *end, ock_cell *words)
{
    for (size_t count = 0;; count++) {
        while (at < end && (unsigned char)*at <= ' ')
            at++;
        const char *start = at;
        while (at < end && (unsigned char)*at > ' ')
            at++;
        if (at == start)
            return count;
        if (count < OCK_STORED_WORDS)
            words[count] = (ock_cell){.text = start, .length = (size_t)(at - start)};
    }
}

bool ock_lines_next(ock_lines *lines)
{
    const char *const end = lines->source.end;
    for (lines->count = 0; lines->count == 0 && lines->next < end; lines->number++) {
        const char *stop = memchr(lines->next, lines->ending, (size_t)(end - lines->next));
        lines->count = split(lines->next, stop ? stop : end, lines->words);
        lines->next = stop ? stop + 1 : end;
    }
    return lines->count > 0;
}
