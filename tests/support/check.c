#include "support/check.h"

#include <omp.h>

#include "linalg/blas.h"

ock_error test_error;

/* As in a run: BLAS uses one thread. */
__attribute__((constructor)) static void use_one_blas_thread(void)
{
    ock_blas_use_one_thread();
    omp_set_num_threads(1);
}

void check_within(double actual, double expected, double allowed, const char *file, int line)
{
    if (actual == expected || fabs(actual - expected) <= allowed)
        return;
    print_error("%.17g is not within %.3g of %.17g\n", actual, allowed, expected);
    _fail(file, line);
}
