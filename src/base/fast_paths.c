#include "base/fast_paths.h"

#include <pthread.h>

enum { MOST_PATHS = 128 };

static const char *off; /* NULL outside tests, and then nothing below is touched */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct {
    const char *name;
    size_t uses;
} counts[MOST_PATHS];

static bool is_listed(const char *name)
{
    const size_t length = strlen(name);
    for (const char *at = strstr(off, name); at; at = strstr(at + 1, name))
        if ((at == off || at[-1] == ',') && (at[length] == ',' || at[length] == '\0'))
            return true;
    return false;
}

static size_t slot_of(const char *name)
{
    size_t slot = 0;
    while (slot + 1 < MOST_PATHS && counts[slot].name && strcmp(counts[slot].name, name) != 0)
        slot++;
    return slot;
}

bool ock_fast_path(const char *name)
{
    if (!off)
        return true;
    if (is_listed(name) || is_listed("all"))
        return false;
    pthread_mutex_lock(&lock);
    const size_t slot = slot_of(name);
    counts[slot].name = name;
    counts[slot].uses++;
    pthread_mutex_unlock(&lock);
    return true;
}

void ock_fast_paths_test(const char *switched_off)
{
    off = switched_off;
    memset(counts, 0, sizeof counts);
}

size_t ock_fast_path_uses(const char *name)
{
    return counts[slot_of(name)].uses;
}

void ock_fast_paths_report(ock_buffer *text)
{
    for (size_t slot = 0; slot < MOST_PATHS && counts[slot].name; slot++)
        ock_buffer_print(text, "fast path %s %zu\n", counts[slot].name, counts[slot].uses);
}
