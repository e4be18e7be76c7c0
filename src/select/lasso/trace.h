/* Follows the lasso path of one sample along a grid. */
#ifndef OCK_SELECT_LASSO_TRACE_H
#define OCK_SELECT_LASSO_TRACE_H

#include "select/grid.h"
#include "select/lasso/complement.h"
#include "select/lasso/inverse.h"

typedef struct {
    const ock_sample *sample; /* if it has cross-products, they are used and the rest are not */
    const ock_quantised_columns *quantised; /* may be NULL */
    size_t cache_bytes;
    double alpha;
    bool only_predicts; /* its models are only scored on held-out rows */
    bool wants_df;
    ock_shared_inverse *inverse; /* NULL unless the complement may take over */
    const ock_sample *held_out;  /* what the sample lacks of the inverse's; NULL for nothing */
} ock_lasso_problem;

/* A zeroed trace is closed. */
typedef struct {
    ock_lasso_problem problem;
    ock_descent solver;
    ock_complement complement;
    double null_loss;
    double last_lambda; /* of the stretch that is being followed */
    size_t size_limit;  /* the caller may set this: following ends at the first larger model */
    ock_point points[OCK_BATCH];
    ock_arena arena;
} ock_trace;

/* Afterwards solver.top is the first λ of an automatic grid. */
ock_status ock_trace_open(const ock_lasso_problem *problem, ock_trace *trace, ock_error *error);
void ock_trace_free(ock_trace *trace);

/* Appends the models at positions `first` .. `end` - 1 of the grid, each verified on all columns.
 * If it `may_stop`, it does so where the path saturates. */
ock_status ock_trace_follow(ock_trace *trace, const ock_grid *grid, size_t first, size_t end,
                            bool may_stop, ock_path *path, ock_error *error);

#endif
