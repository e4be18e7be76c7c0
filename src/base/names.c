#include "base/names.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "base/util.h"

enum { COMPARED = 64 };      /* longer names are judged by their start */
enum { SHORTEST_START = 3 }; /* fewer letters start too many names to point at one */

size_t ock_names_find(ock_names names, const char *name)
{
    for (size_t i = 0; i < names.count; i++)
        if (strcmp(names.items[i], name) == 0)
            return i;
    return OCK_NONE;
}

static bool same_letter(char a, char b)
{
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* The fewest insertions, deletions, replacements and swaps of neighbours, ignoring letter case. */
static size_t edit_distance(const char *a, const char *b)
{
    const size_t height = strnlen(a, COMPARED), width = strnlen(b, COMPARED);
    size_t rows[3][COMPARED + 1] = {0};
    for (size_t i = 0; i <= height; i++) {
        size_t *row = rows[i % 3];
        const size_t *above = rows[(i + 2) % 3], *two_above = rows[(i + 1) % 3];
        row[0] = i;
        for (size_t j = 1; j <= width; j++) {
            row[j] = row[j - 1] + 1;
            if (i == 0)
                continue;
            row[j] = ock_min(row[j], above[j] + 1);
            row[j] = ock_min(row[j], above[j - 1] + !same_letter(a[i - 1], b[j - 1]));
            if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) &&
                same_letter(a[i - 2], b[j - 1]))
                row[j] = ock_min(row[j], two_above[j - 2] + 1);
        }
    }
    return rows[height % 3][width];
}

/* A slip in at most a third of the letters, or in one of two; or a name cut short. */
static bool is_close(const char *wanted, const char *known, size_t distance)
{
    const size_t length = strnlen(wanted, COMPARED);
    const size_t longer = ock_max(length, strnlen(known, COMPARED));
    return 3 * distance <= longer || (distance == 1 && longer == 2) ||
           (length >= SHORTEST_START && strncasecmp(wanted, known, length) == 0);
}

void ock_hint_offer(ock_hint *hint, const char *known)
{
    const size_t distance = edit_distance(hint->wanted, known);
    const bool close = is_close(hint->wanted, known, distance);
    if (!hint->nearest || (close == hint->close ? distance < hint->distance : close)) {
        hint->nearest = known;
        hint->distance = distance;
        hint->close = close;
    }
}

ock_hint ock_hint_among(ock_names names, const char *wanted)
{
    ock_hint hint = {.wanted = wanted};
    for (size_t i = 0; i < names.count; i++)
        ock_hint_offer(&hint, names.items[i]);
    return hint;
}

static const char *suggest(ock_hint *hint, const char *prefix, const char *quote)
{
    snprintf(hint->suggestion, sizeof hint->suggestion, "; did you mean %s%s%.200s%s?", quote,
             prefix, hint->nearest, quote);
    return hint->suggestion;
}

const char *ock_suggest(ock_hint *hint, const char *prefix)
{
    return hint->close ? suggest(hint, prefix, strchr(hint->nearest, ' ') ? "\"" : "") : "";
}

const char *ock_suggest_quoted(ock_hint *hint)
{
    return hint->close ? suggest(hint, "", "\"") : "";
}
