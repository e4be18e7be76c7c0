#include "select/inclusion/term_factor.h"

#include <math.h>
#include <string.h>

enum { PIECE = 32 };
#define EACH_IN_PIECE(j) _Pragma("omp simd") for (size_t j = 0; j < PIECE; j++) /* NOLINT */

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

/* Replaces a piece's losses by (best / (loss + floor))^(power/2), by squaring again and again. The
 * piece is as long as stays in registers. Ratios are first raised to `smallest`. */
OCK_INLINE void weigh_piece(double best, double floor, double smallest, size_t power,
                            double *restrict losses)
{
    double ratios[PIECE], weights[PIECE];
    EACH_IN_PIECE (j) {
        const double ratio = best / (losses[j] + floor);
        ratios[j] = ratio > smallest ? ratio : smallest;
        weights[j] = losses[j] < INFINITY ? 1 : 0;
    }
    if (power % 2)
        EACH_IN_PIECE (j)
            weights[j] *= sqrt(ratios[j]);
    for (size_t left = power / 2; left > 1; left /= 2) {
        if (left % 2)
            EACH_IN_PIECE (j)
                weights[j] *= ratios[j];
        EACH_IN_PIECE (j)
            ratios[j] *= ratios[j];
    }
    EACH_IN_PIECE (j)
        losses[j] = power > 1 ? weights[j] * ratios[j] : weights[j];
}

/* No product may underflow, which leaves weights of 1e-200 that change no sum. */
static double weigh(size_t count, double floor, size_t power, double *losses, double *models)
{
    double least = INFINITY, finite = 0, rest[PIECE];
#pragma omp simd reduction(min : least) reduction(+ : finite)
    for (size_t j = 0; j < count; j++) {
        least = losses[j] < least ? losses[j] : least;
        finite += losses[j] < INFINITY ? 1 : 0;
    }
    *models = finite;
    const double smallest = exp(-460 / fmax((double)power / 2, 1));
    const size_t whole = count - count % PIECE;
    for (size_t first = 0; first < whole; first += PIECE)
        weigh_piece(least + floor, floor, smallest, power, losses + first);
    for (size_t j = 0; j < PIECE; j++)
        rest[j] = whole + j < count ? losses[whole + j] : INFINITY;
    weigh_piece(least + floor, floor, smallest, power, rest);
    memcpy(losses + whole, rest, (count - whole) * sizeof(double));
    return least;
}

const ock_term_factor_kernels OCK_ISA_NAME(ock_term_factor_loops) = {eliminate, add_columns, weigh};
