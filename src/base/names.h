/* Lists of names, and the "did you mean" hint for a name that is not in one. */
#ifndef OCK_BASE_NAMES_H
#define OCK_BASE_NAMES_H

#include <stdbool.h>
#include <stddef.h>

typedef struct {
    size_t count;
    const char *const *items;
} ock_names;

typedef struct {
    size_t count;
    const double *items;
} ock_numbers;

/* The index of `name`, or OCK_NONE. O(count). */
size_t ock_names_find(ock_names names, const char *name);

/* Start with {.wanted = name} and offer every known name; `nearest` is then the closest. */
typedef struct {
    const char *wanted, *nearest;
    size_t distance;
    bool close; /* enough that `nearest` may be what was meant */
    char suggestion[256];
} ock_hint;

void ock_hint_offer(ock_hint *hint, const char *known);
/* The hint after all of `names` were offered. */
ock_hint ock_hint_among(ock_names names, const char *wanted);
/* The end of a message: "; did you mean NAME?" with `prefix` before the name, or "" if no name is
 * close. It lasts as long as the hint. */
const char *ock_suggest(ock_hint *hint, const char *prefix);
/* The same for a name from the user's data, which is always quoted. */
const char *ock_suggest_quoted(ock_hint *hint);

#endif
