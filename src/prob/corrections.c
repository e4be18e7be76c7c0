#include "prob/corrections.h"

#include <math.h>

#include "base/arena.h"
#include "base/sort.h"
#include "prob/gamma.h"

const char *const ock_correction_names[] = {"bonferroni", "holm", "bh", "by", "none", NULL};

/* Holm (1979). Here and below, the keys are the logs of the p-values. */
static void step_down(const ock_keyed *sorted, size_t count, size_t tests, double *log_adjusted)
{
    double largest = -INFINITY;
    for (size_t i = 0; i < count; i++) {
        largest = fmax(largest, sorted[i].key + log((double)(tests - i)));
        log_adjusted[sorted[i].index] = fmin(largest, 0);
    }
}

/* Benjamini and Hochberg (1995); Benjamini and Yekutieli (2001) inflate it for dependence. */
static void step_up(const ock_keyed *sorted, size_t count, double inflated_tests,
                    double *log_adjusted)
{
    double smallest = 0;
    for (size_t rank = count; rank > 0; rank--) {
        const ock_keyed *next = &sorted[rank - 1];
        smallest = fmin(smallest, next->key + log(inflated_tests / (double)rank));
        log_adjusted[next->index] = smallest;
    }
}

static double harmonic(size_t count)
{
    return ock_digamma((double)count + 1) - ock_digamma(1);
}

ock_status ock_correct(ock_correction correction, size_t count, const double *log_p,
                       double *log_adjusted, ock_error *error)
{
    size_t tested = 0;
    for (size_t i = 0; i < count; i++)
        tested += !isnan(log_p[i]);
    return ock_correct_smallest(correction, tested, count, log_p, log_adjusted, error);
}

ock_status ock_correct_smallest(ock_correction correction, size_t tests, size_t count,
                                const double *log_p, double *log_adjusted, ock_error *error)
{
    if (correction == OCK_BONFERRONI || correction == OCK_UNCORRECTED) {
        const double shift = correction == OCK_BONFERRONI ? log((double)tests) : 0;
        for (size_t i = 0; i < count; i++)
            log_adjusted[i] = isnan(log_p[i]) ? NAN : fmin(log_p[i] + shift, 0);
        return OCK_OK;
    }
    OCK_SCOPED(ock_arena, arena);
    ock_keyed *sorted = OCK_NEW(&arena, ock_keyed, count);
    OCK_CHECK_MEMORY(&arena, error);
    size_t tested = 0;
    for (size_t i = 0; i < count; i++) {
        if (isnan(log_p[i]))
            log_adjusted[i] = NAN;
        else
            sorted[tested++] = (ock_keyed){log_p[i], i};
    }
    ock_sort_keyed(tested, sorted);
    if (correction == OCK_HOLM)
        step_down(sorted, tested, tests, log_adjusted);
    else
        step_up(sorted, tested, (double)tests * (correction == OCK_BY ? harmonic(tests) : 1),
                log_adjusted);
    return OCK_OK;
}
