/* Fits part of a grid on the whole sample and on the splits, as tasks side by side. */
#ifndef OCK_SELECT_RIDGE_TASKS_H
#define OCK_SELECT_RIDGE_TASKS_H

#include "base/names.h"
#include "data/shared_grams.h"
#include "model/path.h"
#include "select/ridge/system.h"

/* How one λ fared on one split. */
typedef struct {
    double mean_loss, weight; /* of the held-out rows */
    size_t unconverged;
} ock_ridge_score;

typedef struct {
    const ock_splits *splits; /* NULL without resampling */
    ock_shared_grams grams;
    ock_ridge_system *whole;
    bool needs_df;
    ock_path *path;
    ock_path *parts; /* NULL, or by split: its models, for as long as they are kept */

    /* Set by ock_ridge_follow: the part of the grid in hand. A last λ of 0 is in `all` but not in
     * `positive`. */
    ock_numbers all, positive;
    size_t first_model;
    bool *done;              /* the whole sample and then each split */
    ock_ridge_score *scores; /* by split and then by λ */
    int threads;             /* of this rank, for a spread fit */
} ock_ridge_tasks;

static inline bool ock_is_linear(const ock_sample *sample)
{
    return sample->data->family->quadratic;
}

/* Whether the splits leave out single rows of a linear model. They may be NULL. */
bool ock_ridge_has_closed_form(const ock_splits *splits);

/* Collective. Appends a model for each λ, with its held-out errors if there are splits. It is
 * flagged OCK_UNCONVERGED if the fit of any split is. */
ock_status ock_ridge_follow(ock_ridge_tasks *run, ock_numbers lambdas, ock_executor *executor,
                            ock_error *error);

/* Collective. Fills `parts` at these positive values, for a linear problem that is dual. It needs
 * only the whole sample's problem, and no path. */
ock_status ock_ridge_refit(ock_ridge_tasks *run, ock_numbers lambdas, ock_executor *executor,
                           ock_error *error);

#endif
