/* A fast path stands beside a plain one that gives the same result. Tests and benchmarks switch it
 * off by name, and see that it ran. */
#ifndef OCK_BASE_FAST_PATHS_H
#define OCK_BASE_FAST_PATHS_H

#include <stdbool.h>
#include <stddef.h>

#include "base/buffer.h"

/* Whether to take the fast path of this name, a literal such as "lasso.gram". Ask it last, once the
 * path is known to apply, and outside inner loops. It is true unless a test has said otherwise. */
bool ock_fast_path(const char *name);

/* Switches off the paths in a list separated by commas, in which "all" stands for every one, and
 * begins to count the uses of the others. The list must last. Call it while nothing runs. */
void ock_fast_paths_test(const char *switched_off);

size_t ock_fast_path_uses(const char *name);

/* Appends a line "fast path NAME USES" for each that was taken. */
void ock_fast_paths_report(ock_buffer *text);

#endif
