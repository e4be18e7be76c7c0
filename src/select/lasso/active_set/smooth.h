/* The smooth part of the lasso's objective, loss / 2n, as a function of the standardised
 * coefficients. It is computed from cross-products or from rows, and the solver does not know
 * which. "Gradient" means the downhill one, X'r / n. */
#ifndef OCK_SELECT_LASSO_ACTIVE_SET_SMOOTH_H
#define OCK_SELECT_LASSO_ACTIVE_SET_SMOOTH_H

#include <math.h>

#include "columns/quantised.h"
#include "columns/view.h"
#include "data/gram.h"

/* The most solutions that are verified at once. */
enum { OCK_BATCH = 20 };

/* An inactive column that should enter. */
typedef struct {
    size_t column;
    double gradient; /* as foreseen or found */
    double excess;   /* over its threshold */
} ock_entrant;

/* A solution that awaits verification. */
typedef struct {
    double lambda, l1, l2; /* λ, λα and λ(1 - α) */
    double value, df;
    size_t count;
    size_t *columns; /* the active ones, ascending */
    double *beta;
    bool measured; /* `error` covers the active columns already */
    double tolerance;
    double error; /* the worst violation of the optimality conditions */
} ock_point;

typedef struct ock_smooth ock_smooth;

typedef struct {
    /* Moves to `beta` and returns the value there. Unless it is to `measure` the active columns'
     * gradient, the caller has filled that in. */
    double (*move)(ock_smooth *smooth, bool measure);
    /* The least l1 at which no penalised column would enter. Call it once, before the next two. */
    double (*top)(ock_smooth *smooth);
    /* Lists the columns whose gradient would pass their penalty times `l1`, plus `slack`, if it
     * went on by `ahead` times its change since the last call, and fills in their present gradient.
     */
    size_t (*foresee)(ock_smooth *smooth, double l1, double slack, double ahead,
                      ock_entrant *found);
    /* The same for the present gradient. Both may pass over columns that are unlikely to enter. */
    size_t (*violators)(ock_smooth *smooth, double l1, double slack, ock_entrant *found);
    /* Makes `hessian` that of the present point, until the next call. */
    void (*fix_hessian)(ock_smooth *smooth);
    /* Of each of the last `count` listed columns with all `listed`, one after another. */
    void (*hessian)(ock_smooth *smooth, const size_t *columns, size_t listed, size_t count,
                    double *products);
    /* Optional. Notes that the present point is the batch's point of this index. */
    void (*remember)(ock_smooth *smooth, size_t index);
    /* Raises each point's error to cover every column. */
    void (*verify)(ock_smooth *smooth, ock_point *points, size_t count);
} ock_smooth_ops;

/* Each class has `stride` coefficients: the columns' and, unless the loss is quadratic, the
 * intercept. Arrays have them class after class, `width` in all, and the solver calls each a
 * column. */
struct ock_smooth {
    const ock_smooth_ops *ops;
    size_t width, rows;
    size_t classes, stride; /* 1 class, in a family without any */
    size_t rank;            /* the most columns that can be independent */
    bool quadratic;
    bool only_predicts; /* the caller may set this: its solutions serve only to predict */
    bool
        is_approximate; /* its Hessian has few digits, so it suits only well-conditioned problems */
    double weight;
    double *levels;           /* by class: the intercept without columns */
    double spread;            /* the root mean square of the residuals there */
    bool is_logistic;         /* with no offset */
    double row_cost;          /* the multiplications in one entry of the Hessian */
    const double *curvatures; /* NULL, or each row's weight in the Hessian at the present point */
    double total_curvature;   /* the sum of the rows' curvatures at the present point; 1 in a linear
                                 model */
    struct {
        const ock_column_view *view; /* NULL unless it works from the rows in double precision */
        const double *response, *shares;
        double *residuals; /* times the shares; `violators` judges by them */
    } by_row;
    double *penalties;
    /* By column, once it has been a candidate; a constant's scale is 0. */
    double *centres, *scales;
    bool *marks; /* scratch, by column */
    double *beta, *gradient;
    bool *is_active;
    bool *is_suspect; /* it was found to violate a solution that had been thought final */
    size_t *active, active_count; /* in the factor's order */
    ock_arena *arena;             /* may have failed after any operation */
};

static inline size_t ock_class_of(const ock_smooth *smooth, size_t coefficient)
{
    return coefficient / smooth->stride;
}

static inline size_t ock_column_of(const ock_smooth *smooth, size_t coefficient)
{
    return coefficient % smooth->stride;
}

/* One class does without an intercept, as only differences between classes matter. */
static inline size_t ock_intercept_count(const ock_smooth *smooth)
{
    return smooth->classes > 1 ? smooth->classes - 1 : !smooth->quadratic;
}

/* Allocates the arrays and fills in the penalties. */
ock_status ock_smooth_init(const ock_sample *sample, const ock_smooth_ops *ops, ock_arena *arena,
                           ock_smooth *smooth, ock_error *error);

/* Sets the levels and spread from the targets. The other two are scratch for `evaluate`. */
void ock_smooth_fit_null(ock_family family, const ock_targets *targets, double *linear,
                         double *curvatures, ock_smooth *smooth);

/* The trace of the Hessian in the linear predictors or, for survival, a bound on it. */
double ock_total_curvature(const ock_targets *targets, const double *curvatures);

/* Raises the point's error to that of the listed columns, which ascend and are counted from
 * `first`. Without its columns the list is of the first so many. An inactive one that is beyond the
 * tolerance becomes suspect. */
void ock_point_check(const ock_smooth *smooth, size_t first, ock_column_list list,
                     const double *gradients, ock_point *point);

/* `top` and `foresee`, where every column's gradient is at hand. */
double ock_steepest(const ock_smooth *smooth);
size_t ock_list_entrants(const ock_smooth *smooth, const double *previous, double l1, double slack,
                         double ahead, ock_entrant *found);

/* The next one forms a matrix for each pair of classes. */
enum { OCK_MOST_FLOAT32_CLASSES = 32 };

/* For a loss that is not quadratic; it is approximate. If it only predicts, gradients have errors
 * near 1e-9. */
ock_status ock_smooth_of_float32(const ock_sample *sample, ock_arena *arena, ock_smooth **smooth,
                                 ock_error *error);

/* For a linear model. The matrix must outlive the result. */
ock_status ock_smooth_of_gram(const ock_sample *sample, const ock_gram *gram, ock_arena *arena,
                              ock_smooth **smooth, ock_error *error);

/* `quantised` may be NULL. About `cache_bytes` of standardised columns are kept. */
ock_status ock_smooth_of_rows(const ock_sample *sample, const ock_quantised_columns *quantised,
                              size_t cache_bytes, ock_arena *arena, ock_smooth **smooth,
                              ock_error *error);

#endif
