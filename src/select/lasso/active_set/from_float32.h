/* The fast path "lasso.float32", which makes a tall path about 2.5 times faster.
 *
 * The loss on many rows and few columns, where reading the rows is the whole cost. A copy in
 * single precision carries only changes: of the linear predictor since the last point, and of the
 * residuals since an anchor. Its rounding is thus a small share of a small change. Verification is
 * in double precision from the data itself, and sets a new anchor. */
#ifndef OCK_SELECT_LASSO_ACTIVE_SET_FROM_FLOAT32_H
#define OCK_SELECT_LASSO_ACTIVE_SET_FROM_FLOAT32_H

#include "base/util.h"
#include "kernel/float32.h"
#include "select/lasso/active_set/smooth.h"

/* X'WX in 16 bits: one matrix, or one for each pair of classes. */
typedef struct {
    size_t pairs;
    float *roots;     /* by pair: of the rows' weights */
    double *products; /* by row, column and pair, in the order of `covered` */
    double *units, *sums;
    int16_t *coarse;
    const int16_t **coarse_columns;
    size_t *covered, covered_count; /* the columns that `products` has so far */
    size_t *index_of;               /* among those; else OCK_NONE */
} ock_coarse_hessian;

/* The rows are evaluated in stretches: of one tile if the loss is a sum over rows, else of all. An
 * array by predictor goes tile by tile, and within a tile class by class. Only
 * differences between classes matter, so the last class is in no product. */
typedef struct {
    ock_smooth base;
    const ock_sample *sample;
    ock_family family;
    ock_targets targets;
    size_t tiles, stretch;
    float *copy;                             /* tile by tile, with the intercept's column last */
    double *linear, *residuals, *curvatures; /* the last two by weight, not by share */
    double *before, *batch;                  /* scratch for a stretch: one vector, and a batch's */
    double *applied; /* the coefficients that `linear` has, less the last class's */
    double *anchor_residuals, *anchor_gradient;
    double *drifts;   /* how far each inactive gradient can have moved since it was computed */
    double *squares;  /* scratch, by class */
    double *previous; /* the gradient at the last call of `foresee` */
    double l1;
    ock_coarse_hessian hessian;

    size_t *moved, *listed; /* columns, whose numbers are `steps` and `sums` */
    size_t pitch;           /* between the classes in those */
    float *steps;
    double *sums;
    double *exact, *slopes; /* a tile, and a batch's coefficients */
    const double **pointers;
} ock_float32_smooth;

static inline const float *ock_tile_at(const ock_float32_smooth *self, size_t tile)
{
    return self->copy + tile * self->base.stride * OCK_FLOAT32_ROWS;
}

static inline size_t ock_rows_in_tile(const ock_float32_smooth *self, size_t tile)
{
    return ock_min(OCK_FLOAT32_ROWS, self->base.rows - tile * OCK_FLOAT32_ROWS);
}

/* Where an array by predictor has a tile's rows of one class. */
static inline size_t ock_tile_start(const ock_float32_smooth *self, size_t tile, size_t class)
{
    return tile * self->base.classes * OCK_FLOAT32_ROWS + class * ock_rows_in_tile(self, tile);
}

/* ---- float32_hessian.c ---- */

/* The smooth part's arena records a failure. */
ock_coarse_hessian ock_coarse_hessian_make(const ock_float32_smooth *self);

/* Operations of ock_smooth_ops. */
void ock_float32_fix_hessian(ock_smooth *base);
void ock_float32_hessian(ock_smooth *base, const size_t *columns, size_t listed, size_t count,
                         double *products);

#endif
