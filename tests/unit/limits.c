/* The limits that a control group and the libraries' integers set. */
#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/cgroup.h"
#include "linalg/solver.h"
#include "support/check.h"

static char root[] = "/tmp/ockham-limits-XXXXXX";

static void put(const char *name, const char *text)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", root, name);
    for (char *slash = path + strlen(root); (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(path, 0700);
        *slash = '/';
    }
    FILE *file = fopen(path, "w");
    require(file, "cannot write %s\n", path);
    fputs(text, file);
    fclose(file);
}

static void quotas_of_both_cgroup_versions_and_of_ancestors_count(void **state)
{
    (void)state;
    assert_true(isinf(ock_cgroup_cores(root)));
    put("proc/self/cgroup", "5:cpuset:/other\n4:cpuacct,cpu:/job/task\n3:memory:/job\n");
    put("sys/fs/cgroup/cpu/job/task/cpu.cfs_quota_us", "-1\n");
    put("sys/fs/cgroup/cpu/job/cpu.cfs_quota_us", "250000\n");
    put("sys/fs/cgroup/cpu/job/cpu.cfs_period_us", "100000\n");
    put("sys/fs/cgroup/memory/job/memory.limit_in_bytes", "4096\n");
    assert_true(ock_cgroup_cores(root) == 2.5 && ock_cgroup_bytes(root) == 4096);
    put("proc/self/cgroup", "0::/job/task\n");
    put("sys/fs/cgroup/job/task/cpu.max", "max 100000\n");
    assert_true(isinf(ock_cgroup_cores(root)) && isinf(ock_cgroup_bytes(root)));
    put("sys/fs/cgroup/cpu.max", "150000 50000\n");
    put("sys/fs/cgroup/job/memory.max", "8192\n");
    assert_true(ock_cgroup_cores(root) == 3 && ock_cgroup_bytes(root) == 8192);
}

/* The second rank's own part would fit, but it must refuse with the first. */
static void a_matrix_past_32_bit_offsets_is_refused_on_every_rank(void **state)
{
    (void)state;
    OCK_SCOPED(ock_arena, arena);
    ock_matrix matrix;
    for (size_t rank = 0; rank < 2; rank++) {
        const ock_solver solver = {.down = {64, 1, 0}, .across = {64, 2, rank}};
        assert_refused(ock_matrix_make(&solver, 65536, 65535, &arena, &matrix, &test_error),
                       "at least 3 ranks");
    }
    assert_refused(
        ock_matrix_make(&ock_local_solver, (size_t)INT_MAX + 1, 1, &arena, &matrix, &test_error),
        "LAPACK's limit");
    assert_null(arena.blocks);
}

static int remove_entry(const char *path, const struct stat *about, int kind, struct FTW *place)
{
    (void)about, (void)kind, (void)place;
    return remove(path);
}

int main(void)
{
    if (!mkdtemp(root))
        return 1;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(quotas_of_both_cgroup_versions_and_of_ancestors_count),
        cmocka_unit_test(a_matrix_past_32_bit_offsets_is_refused_on_every_rank),
    };
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    return failures;
}
