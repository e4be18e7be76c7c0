/* A standardised copy of a tall sample in halves (kernel/halves.h), with the intercept's column
 * last, and its weighted cross-products to about four digits. */
#ifndef OCK_SELECT_LASSO_HALVES_H
#define OCK_SELECT_LASSO_HALVES_H

#include "data/sample.h"
#include "kernel/halves.h"

typedef struct {
    size_t width, tiles;
    uint32_t *upper, *lower; /* tile by tile */
    double *grains;          /* by column: what its integer 1 stands for */
    double rounding;         /* the typical error of an upper half, in the coarsest column */

    float *roots;                   /* of the rows' weights in the cross-products */
    size_t *covered, covered_count; /* the columns whose cross-products are known */
    size_t *index_of;               /* among those; else OCK_NONE */
    double *products;
    double *units, *sums; /* scratch, as are the rest */
    int16_t *coarse;
    const int16_t **coarse_columns;
} ock_halved;

/* Fills in each column's centre and scale. O(n p). */
ock_status ock_halves_of(const ock_sample *sample, double *centres, double *scales,
                         ock_arena *arena, ock_halved *halves, ock_error *error);

/* Of `upper` or `lower`. Past the end, the last. */
const uint32_t *ock_halves_tile(const ock_halved *halves, const uint32_t *half, size_t tile);

/* Forgets the cross-products; later ones weight the first `rows` rows by `weights` times `factor`.
 */
void ock_halves_weigh(ock_halved *halves, size_t rows, const double *weights, double factor);

/* Extends the cross-products to these columns. O(n covered) for each new one, and for the call. */
void ock_halves_cover(ock_halved *halves, const size_t *columns, size_t count);

/* Of two covered columns. */
double ock_halves_product(const ock_halved *halves, size_t a, size_t b);

#endif
