/* One sample's penalised path, as its solvers are given it. */
#ifndef OCK_SELECT_LASSO_PROBLEM_H
#define OCK_SELECT_LASSO_PROBLEM_H

#include "columns/quantised.h"
#include "select/lasso.h"

/* A model whose `kkt` is larger is flagged as unconverged. */
#define OCK_PROMISED_KKT 1e-6

typedef struct {
    const ock_sample *sample; /* if it has cross-products, the active set uses them */
    const ock_lasso_settings *settings;
    bool by_active_set;
    const ock_quantised_columns *quantised; /* may be NULL */
    size_t cache_bytes;
    bool only_predicts; /* its models are only scored on held-out rows */
    bool wants_df;
} ock_lasso_problem;

/* Where a path ends before its grid does. */
typedef struct {
    size_t size_limit; /* unless 0, at the first larger model */
    double null_loss;  /* unless 0, where it saturates; see ock_grid_is_saturated */
} ock_path_end;

static inline bool ock_path_has_ended(ock_path_end end, ock_family family, const ock_path *path)
{
    return (end.size_limit > 0 && path->models[path->count - 1].size > end.size_limit) ||
           (end.null_loss != 0 && ock_grid_is_saturated(path, family, end.null_loss));
}

#endif
