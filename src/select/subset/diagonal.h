/* The diagonal bound: the dual of the perspective relaxation (Frangioni and Gentile 2006), written
 * in terms of the inverse V.
 *
 * Dropping a set S of columns adds β_S' V_SS⁻¹ β_S to the loss. Scale the columns so that
 * W = I - V is positive semidefinite. Then for any vector w, with γ = β + Ww,
 *
 *     β_S' V_SS⁻¹ β_S = max over u on S of 2β'u - u'u + u'Ww  ≥  Σ_S γ_j² - w'Ww,
 *
 * because u'Wu ≥ 2u'Ww - w'Ww. The least such sum drops the smallest gains γ_j². Since any w will
 * do, single precision and a few iterations cost tightness but never correctness. The columns of a
 * term leave together, so each may be given their mean gain. O(m³) for the Cholesky factor that
 * proves the scaling, and O(m²) for the rest. */
#ifndef OCK_SELECT_SUBSET_DIAGONAL_H
#define OCK_SELECT_SUBSET_DIAGONAL_H

#include "select/subset/inverse.h"
#include "select/subset/lanes.h"

/* The bound reads V through no more pivots than this. */
enum { OCK_MOST_PENDING = 3 };

/* V in single precision. Slots that are not free hold zeros. */
typedef struct {
    ock_inverse *inverse;
    size_t count, vectors; /* of slots */
    floats *correlations;  /* -C, where C is V scaled to a unit diagonal */
    floats *roots;         /* √V_jj */
    floats *scales;        /* take C to a matrix of norm at most 1 */
    floats *zeros, *work, *other;
    floats *factor; /* scratch, as large as the correlations */
} ock_scaled;

/* Fills in the correlations, roots and scales. With `reuse` the scales are those of a node above,
 * which hold for every node below it. */
typedef void ock_scaler(const ock_scaled *self, bool reuse);
OCK_ISA_DECLARE(ock_scaler, ock_scale_inverse);

/* out = C x. */
static inline void multiply(const ock_scaled *self, const floats *x, floats *out)
{
    combine_floats(self->vectors, self->zeros, self->count, (const float *)x, 1, self->correlations,
                   self->vectors, out);
}

OCK_INLINE floats load_vector(const ock_inverse *inverse, size_t which, size_t v)
{
    return load_floats(ock_inverse_vector(inverse, which) + v * FLOATS);
}

OCK_INLINE void store_vector(const ock_inverse *inverse, size_t which, size_t v, floats values)
{
    store_floats(values, ock_inverse_vector(inverse, which) + v * FLOATS);
}

typedef struct {
    ock_inverse *inverse;
    size_t free;
    size_t low, high;   /* how many free columns a model takes */
    const double *gaps; /* by that number: how much loss the dropped columns may add */
    double widest;      /* of those gaps; positive and finite */
    void *scratch;      /* of ock_diagonal_bytes */
    /* NULL, or the terms of several free columns: for each their number and slots, and then a 0. */
    const uint16_t *groups;
} ock_diagonal_task;

typedef struct {
    size_t low, high; /* narrowed; low > high if nothing is left */
    double rise;      /* dropped columns add at least this to the loss */
    const float *gains;
    float in_above, out_below; /* free columns with such gains are decided */
    size_t pick;               /* the slot to branch on; OCK_NONE if any column is decided */
} ock_diagonal_result;

static inline size_t ock_diagonal_bytes(size_t stride)
{
    return (2 * stride + 10) * stride * sizeof(float);
}

typedef ock_diagonal_result ock_diagonal_kernel(const ock_diagonal_task *task);
OCK_ISA_DECLARE(ock_diagonal_kernel, ock_diagonal_bound);

#endif
