/* The squared error or deviance from the rows. Where columns are many, three tiers keep most of
 * them from being read: the strong rule passes over the unlikely, 16-bit bounds rule out nearly all
 * the rest, and only close calls are computed in full. */
#ifndef OCK_SELECT_LASSO_ACTIVE_SET_FROM_ROWS_H
#define OCK_SELECT_LASSO_ACTIVE_SET_FROM_ROWS_H

#include "select/lasso/active_set/smooth.h"
#include "select/lasso/active_set/strong_rule.h"

/* Columns are verified this many at a time. */
enum { OCK_VERIFIED_AT_ONCE = 384 };

/* Of one class, or of a family without any. Residuals are times the rows' shares. */
typedef struct {
    size_t first; /* of its coefficients */
    ock_strong_rule rule;
    double *residuals, *foreseen; /* one after the other */
    double *previous, *remembered;
} ock_class_residuals;

typedef struct {
    ock_smooth base;
    const ock_sample *sample;
    size_t columns;
    ock_column_view view;
    ock_class_residuals *classes, *checked; /* all, and the one that is being verified */
    ock_dot_bounds bounds;                  /* without columns if there are no quantised ones */
    ock_family family;
    ock_targets targets; /* a linear model's response is centred */
    double *pushed;      /* scratch for a block of the Hessian, where that is not diagonal */
    double *shares;      /* the weights over their sum */
    double *linear;      /* scratch, by predictor */
    /* The present ones by weight; and the Hessian's, by share if they are all of it. */
    double *curvatures, *fixed;
    size_t *listed;
    size_t *places, *starts; /* of a list that is sorted by class */
    unsigned char *uses;     /* in how many points of a batch a column is active */
    double *factors, *sums;
} ock_rows_smooth;

/* sums[b * count + i] = the i-th of these columns · vectors[b], in double precision. */
void ock_rows_products(ock_rows_smooth *self, const size_t *columns, size_t count,
                       ock_vectors vectors);

/* Operations of ock_smooth_ops, in rows_classes.c, rows_entrants.c and rows_verify.c. */
double ock_rows_move_classes(ock_smooth *base, bool measure);
void ock_rows_hessian_of_classes(ock_smooth *base, const size_t *columns, size_t listed,
                                 size_t count, double *products);
double ock_rows_top(ock_smooth *base);
size_t ock_rows_foresee(ock_smooth *base, double l1, double slack, double ahead,
                        ock_entrant *found);
size_t ock_rows_violators(ock_smooth *base, double l1, double slack, ock_entrant *found);
void ock_rows_remember(ock_smooth *base, size_t index);
void ock_rows_verify(ock_smooth *base, ock_point *points, size_t count);

#endif
