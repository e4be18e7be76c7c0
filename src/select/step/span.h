/* An orthonormal basis Q of some normalised columns X, updated as columns enter and leave, with
 * what is needed to judge the next move. */
#ifndef OCK_SELECT_STEP_SPAN_H
#define OCK_SELECT_STEP_SPAN_H

#include "select/step/normalised_columns.h"

/* With more than this share of its squares outside the span, a column loses no digits when its part
 * within the span is subtracted. */
#define OCK_MOSTLY_OUTSIDE 0.5

typedef struct {
    ock_normalised normalised;
    ock_arena *arena;
    size_t size, capacity;
    size_t *columns; /* by slot */
    size_t *slot_of; /* by column, or OCK_NONE */
    double *inverse; /* W, where Q = X W; a row for each slot, `capacity` apart */
    double *fitted;  /* Q'y, so that the coefficients are W Q'y */
    double loss;     /* the share of the response's squares that lies outside the span */

    /* A lean span keeps none of the following, and columns can only leave it. */
    bool lean;
    double *basis;       /* Q, a vector at a time */
    double *coordinates; /* Q' times all the columns, a row for each basis vector */
    double *residual;
    double *alignments;  /* the residual's product with each column */
    double **remainders; /* by term: the cross-products of what its columns have outside the span */
    double aligned_at;   /* the loss when the alignments were last formed afresh */
    double *normal, *work; /* scratch of `capacity`, and of the greatest of all dimensions */
    struct ock_product_cache *cache; /* may be NULL; see product_cache.h */
} ock_span;

/* Given `normalised` and `arena`, allocates an empty span. */
ock_status ock_span_prepare(ock_span *span, ock_error *error);
ock_status ock_span_clear(ock_span *span, ock_error *error);

/* Makes it the lean span of a factor that ock_factor_restrict made. O(size³). */
ock_status ock_span_of_factor(ock_span *span, const ock_factor *part, ock_error *error);

/* Adds a column unless it is aliased. At most one pass over all the columns. */
ock_status ock_span_add(ock_span *span, size_t column, ock_error *error);

/* O(size (size + height + width)), or O(size²) for a lean span. */
void ock_span_remove(ock_span *span, size_t column);

/* The size and loss that adding a term would give, from the vectors themselves and so without
 * cancellation. O(height size) for each of its columns. */
ock_status ock_span_try(ock_span *span, const ock_term *term, size_t *size, double *loss,
                        ock_error *error);

#endif
