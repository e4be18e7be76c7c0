/* Decides which models are worth keeping. Bounds and local search only nominate models: each is
 * fitted exactly before it is kept, so their rounding cannot reach the result. */
#ifndef OCK_SELECT_SUBSET_ACCEPTANCE_H
#define OCK_SELECT_SUBSET_ACCEPTANCE_H

#include "select/subset/incumbents.h"

/* A ceiling that no loss is under. */
#define OCK_CLOSED (-1.0)

/* A zeroed acceptance test may be freed. */
typedef struct {
    const ock_subset_problem *problem;
    const bool *open;     /* by size: whether models are taken */
    ock_incumbents given; /* the bars that others' models have set */
    double given_score;
    ock_incumbents found;
    double *ceilings;  /* by size: a model of greater loss is of no use */
    double *ties;      /* by size: one whose loss is at least this can only win a tie */
    double work;       /* nanoseconds of fits so far */
    ock_status status; /* the first failure; after it every size is closed */
    ock_error *error;
} ock_acceptance;

/* What an acceptance test needs to know of the incumbents. */
void ock_acceptance_brief(const ock_incumbents *incumbents, ock_packing packing, ock_buffer *news);

/* `news` may be NULL. */
ock_status ock_acceptance_open(const ock_subset_problem *problem, const bool *open,
                               ock_reader *news, ock_acceptance *acceptance, ock_error *error);
void ock_acceptance_free(ock_acceptance *acceptance);

/* Replaces the models that it has found by these, which it takes over. */
void ock_acceptance_adopt(ock_acceptance *acceptance, ock_incumbents *incumbents);

/* Records a failure whose message is in acceptance->error already. */
void ock_acceptance_fail(ock_acceptance *acceptance, ock_status status);

/* The entry that a model of this size has to beat, or NULL. */
const ock_incumbent *ock_acceptance_bar(const ock_acceptance *acceptance, size_t size);

/* Keeps the model if it is whole and good enough. Returns false if it is not whole, is aliased or
 * its fit failed. */
bool ock_acceptance_offer(ock_acceptance *acceptance, const size_t *columns, size_t size);

/* Fits the model whether or not it can be of use, and keeps it if it is. Returns its loss, which is
 * infinite if it is not whole, is aliased or its fit failed. An iterative fit is left in the empty
 * `fit`. */
double ock_acceptance_fit(ock_acceptance *acceptance, const size_t *columns, size_t size,
                          ock_path *fit);

/* Whether an iterative fit is short of its optimum: by its own account, or because a known model
 * that is nested in it does better. */
bool ock_fit_has_failed(const ock_acceptance *acceptance, const size_t *columns, size_t size,
                        const ock_model *fit);

/* The nanoseconds that an exact fit took. `fit` is empty unless it was iterative. */
double ock_work_of(const ock_subset_problem *problem, size_t size, const ock_path *fit);

#endif
