#include "kernel/softmax.h"

#include <string.h>

#include "base/util.h"
#include "kernel/exponential.h"

enum { CHUNK = 256 };

static void find_largest(ock_class_rows rows, size_t count, const double *linear, double *largest)
{
    memcpy(largest, linear, count * sizeof *largest);
    for (size_t at = rows.count; at < rows.classes * rows.count; at += rows.count)
        for (size_t i = 0; i < count; i++)
            largest[i] = linear[at + i] > largest[i] ? linear[at + i] : largest[i];
}

/* The arrays start at the chunk's first row. The odds of the wrong classes are summed apart, so
 * that a residual keeps its digits when its own class is all but certain. */
static double evaluate_chunk(ock_class_rows rows, size_t count, const double *linear,
                             double *residuals, double *curvatures)
{
    const size_t end = rows.classes * rows.count;
    double largest[CHUNK], others[CHUNK] = {0}, totals[CHUNK] = {0}, loss = 0, class = 0;
    find_largest(rows, count, linear, largest);
    for (size_t at = 0; at < end; at += rows.count, class ++) {
#pragma omp simd reduction(- : loss)
        for (size_t i = 0; i < count; i++) {
            const double shifted = linear[at + i] - largest[i];
            const double odds = ock_exp(shifted < -700 ? -700 : shifted);
            const double is_own = rows.response[i] == class ? 1 : 0;
            curvatures[at + i] = odds;
            totals[i] += odds;
            others[i] += (1 - is_own) * odds;
            loss -= is_own * rows.weights[i] * shifted;
        }
    }
    loss += OCK_ISA_NAME(ock_sum_of_logs)(count, rows.weights, totals);
    for (size_t i = 0; i < count; i++)
        totals[i] = rows.weights[i] / totals[i];
    class = 0;
    for (size_t at = 0; at < end; at += rows.count, class ++) {
#pragma omp simd
        for (size_t i = 0; i < count; i++) {
            const double share = curvatures[at + i] * totals[i], rest = others[i] * totals[i];
            curvatures[at + i] = share;
            residuals[at + i] = rows.response[i] == class ? rest : -share;
        }
    }
    return 2 * loss;
}

static double evaluate(ock_class_rows rows, const double *linear, double *residuals,
                       double *curvatures)
{
    double loss = 0, ones[CHUNK];
    for (size_t i = 0; i < CHUNK; i++)
        ones[i] = 1;
    for (size_t start = 0; start < rows.count; start += CHUNK) {
        const ock_class_rows chunk = {rows.count, rows.classes, rows.response + start,
                                      rows.weights ? rows.weights + start : ones};
        loss += evaluate_chunk(chunk, ock_min(CHUNK, rows.count - start), linear + start,
                               residuals + start, curvatures + start);
    }
    return loss;
}

static void hessian_apply(ock_class_rows rows, const double *curvatures, const double *in,
                          double *out)
{
    const size_t end = rows.classes * rows.count;
    for (size_t start = 0; start < rows.count; start += CHUNK) {
        const size_t count = ock_min(CHUNK, rows.count - start);
        double means[CHUNK] = {0};
        for (size_t at = start; at < end; at += rows.count)
            for (size_t i = 0; i < count; i++)
                means[i] += curvatures[at + i] * in[at + i];
        for (size_t i = 0; rows.weights && i < count; i++)
            means[i] /= rows.weights[start + i];
        for (size_t at = start; at < end; at += rows.count)
            for (size_t i = 0; i < count; i++)
                out[at + i] = curvatures[at + i] * (in[at + i] - means[i]);
    }
}

const ock_softmax_kernels OCK_ISA_NAME(ock_softmax) = {evaluate, hessian_apply};
