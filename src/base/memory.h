/* How much memory a job may use, and what kind. */
#ifndef OCK_BASE_MEMORY_H
#define OCK_BASE_MEMORY_H

#include <stddef.h>

typedef struct {
    double bytes;
    const char *source; /* what sets the limit, such as "its cgroup" */
} ock_memory_limit;

/* The tightest limit on this many processes of this host together. */
ock_memory_limit ock_memory_limit_of(int processes);

/* The bytes that `ulimit -v` still lets this process map; infinity without a limit. */
double ock_address_space_left(void);

enum { OCK_HUGE_PAGE = 2 << 20 };

/* For fresh memory that will all be used: huge pages save most of the cost of first touching it.
 * `start` may be NULL. */
void ock_prefer_huge_pages(void *start, size_t size);

#endif
