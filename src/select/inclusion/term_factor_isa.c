#include "select/inclusion/term_factor.h"

#include <math.h>

static void eliminate(size_t first, size_t end, double scale, const ock_factor_level *level,
                      ock_factor_level *next)
{
    const double *lengths = level->lengths, *products = level->products, response = level->response;
    double *row = level->row, *next_lengths = next->lengths, *next_products = next->products;
#pragma omp simd
    for (size_t j = first; j < end; j++) {
        row[j] *= scale;
        next_lengths[j] = lengths[j] - row[j] * row[j];
        next_products[j] = products[j] - row[j] * response;
    }
}

static void add_columns(size_t first, size_t end, double aliased, const ock_factor_level *level,
                        double *losses, double *slopes)
{
    const double *lengths = level->lengths, *products = level->products, loss = level->loss;
#pragma omp simd
    for (size_t j = first; j < end; j++) {
        slopes[j] = products[j] / (lengths[j] > aliased ? lengths[j] : 1);
        const double left = loss - slopes[j] * products[j];
        const double floored = left > OCK_LEAST_LOSS_SHARE ? left : OCK_LEAST_LOSS_SHARE;
        losses[j] = lengths[j] > aliased ? floored : INFINITY;
    }
}

/* weights *= ratios^(power/2), by squaring the ratios again and again. */
static void multiply_by_power(size_t size, size_t power, double *restrict ratios,
                              double *restrict weights)
{
    for (size_t j = 0; power % 2 && j < size; j++)
        weights[j] *= sqrt(ratios[j]);
    for (size_t left = power / 2; left > 0; left /= 2) {
        for (size_t j = 0; left % 2 && j < size; j++)
            weights[j] *= ratios[j];
        for (size_t j = 0; left > 1 && j < size; j++)
            ratios[j] *= ratios[j];
    }
}

/* Ratios are first raised to where no product can underflow, which
 * leaves weights of 1e-200 that change no sum. */
static double weigh(size_t count, double floor, size_t power, double *losses, double *models)
{
    enum { PIECE = 256 };
    double least = INFINITY, finite = 0, ratios[PIECE];
#pragma omp simd reduction(min : least) reduction(+ : finite)
    for (size_t j = 0; j < count; j++) {
        least = losses[j] < least ? losses[j] : least;
        finite += losses[j] < INFINITY ? 1 : 0;
    }
    *models = finite;
    const double smallest = exp(-460 / fmax((double)power / 2, 1));
    for (size_t first = 0; first < count; first += PIECE) {
        const size_t size = count - first < PIECE ? count - first : PIECE;
        double *weights = losses + first;
#pragma omp simd
        for (size_t j = 0; j < size; j++) {
            const double ratio = (least + floor) / (weights[j] + floor);
            ratios[j] = ratio > smallest ? ratio : smallest;
            weights[j] = weights[j] < INFINITY ? 1 : 0;
        }
        multiply_by_power(size, power, ratios, weights);
    }
    return least;
}

const ock_term_factor_kernels OCK_ISA_NAME(ock_term_factor_loops) = {eliminate, add_columns, weigh};
