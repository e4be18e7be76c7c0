#include "base/memory.h"

#include <fcntl.h>
#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/cgroup.h"

static void tighten(ock_memory_limit *limit, double bytes, const char *source)
{
    if (bytes < limit->bytes)
        *limit = (ock_memory_limit){bytes, source};
}

ock_memory_limit ock_memory_limit_of(int processes)
{
    ock_memory_limit limit = {(double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE),
                              "the machine"};
    struct rlimit space;
    tighten(&limit, ock_cgroup_bytes(""), "its cgroup");
    if (getrlimit(RLIMIT_AS, &space) == 0 && space.rlim_cur != RLIM_INFINITY)
        tighten(&limit, (double)space.rlim_cur * processes, "ulimit -v");
    return limit;
}

double ock_address_space_left(void)
{
    struct rlimit space;
    if (getrlimit(RLIMIT_AS, &space) != 0 || space.rlim_cur == RLIM_INFINITY)
        return INFINITY;
    char text[32] = "";
    const int file = open("/proc/self/statm", O_RDONLY | O_CLOEXEC);
    const long pages = read(file, text, sizeof text - 1) > 0 ? strtol(text, NULL, 10) : 0;
    if (file >= 0)
        close(file);
    return fmax(0, (double)space.rlim_cur - (double)pages * (double)sysconf(_SC_PAGESIZE));
}

void ock_prefer_huge_pages(void *start, size_t size)
{
    const size_t lead = -(uintptr_t)start % OCK_HUGE_PAGE;
    if (start && size >= lead + OCK_HUGE_PAGE)
        madvise((char *)start + lead, (size - lead) / OCK_HUGE_PAGE * OCK_HUGE_PAGE, MADV_HUGEPAGE);
}
