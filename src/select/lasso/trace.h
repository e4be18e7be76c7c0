/* Follows the penalised path of one sample along a grid. */
#ifndef OCK_SELECT_LASSO_TRACE_H
#define OCK_SELECT_LASSO_TRACE_H

#include "select/lasso/active_set/follow.h"
#include "solve/sparse_path.h"

/* A zeroed trace is closed. */
typedef struct {
    ock_lasso_problem problem;
    double top; /* the first λ of an automatic grid */
    double null_loss;
    size_t size_limit;   /* the caller may set this: following ends at the first larger model */
    ock_active_set fast; /* open until it gives up, if it applies */
    ock_proximal *plain; /* NULL until then */
    double plain_lambda; /* that of its present solution */
    bool by_lanes;       /* solve/sparse_path.h applies, and has not given up */
    ock_sparse_path *sparse;
    ock_arena arena;
} ock_trace;

ock_status ock_trace_open(const ock_lasso_problem *problem, ock_trace *trace, ock_error *error);
void ock_trace_free(ock_trace *trace);

/* Appends the models at positions `first` .. `end` - 1 of the grid, each verified on all columns.
 * If it `may_stop`, it does so where the path saturates. */
ock_status ock_trace_follow(ock_trace *trace, const ock_grid *grid, size_t first, size_t end,
                            bool may_stop, ock_path *path, ock_error *error);

#endif
