/* Predictions for held-out rows from the splits' own models, with the tuning left out of them. */
#ifndef OCK_STUDY_CROSS_FIT_H
#define OCK_STUDY_CROSS_FIT_H

#include "model/metrics.h"
#include "study/tune.h"

/* Rival models, each fitted to every split's training rows. */
typedef struct {
    const ock_splits *splits;
    size_t count;             /* of the rivals, which go from simple to complex */
    const ock_model **models; /* `count` for each split */
    /* NULL, or by rival: if it does best, the first within this much of its loss is taken. */
    const double *margins;
} ock_rivals;

/* The rivals of a tuning that resampled: its chosen position, and some that might have been chosen.
 * Under a criterion the last is each split's own choice. */
typedef struct {
    ock_rivals rivals;
    size_t chosen;
    size_t honest; /* the rival whose predictions owe nothing to their rows, or OCK_NONE */
    ock_splits splits;
    ock_path *refits; /* by split, if the tuning did not keep them */
    ock_arena arena;
} ock_tuned_rivals;

void ock_tuned_rivals_free(ock_tuned_rivals *found);

/* Collective. It fits the splits again if the tuning has not kept their paths. */
ock_status ock_rivals_of(const ock_selector *selector, const ock_sample *sample,
                         const ock_choice *choice, const ock_tuning *tuning, ock_executor *executor,
                         ock_tuned_rivals *found, ock_error *error);

/* One rival's predictions, split by split. With OCK_NONE each row is predicted by the rival that
 * does best on the other rows, which removes the optimism of choosing without a refit (compare
 * Tsamardinos, Greasidou and Borboudakis 2018). Of very many repeats, only the first are used.
 * *split_of gets each prediction's split. */
ock_status ock_cross_predict(const ock_rivals *rivals, size_t rival, ock_arena *arena,
                             ock_predictions *predictions, const size_t **split_of,
                             ock_error *error);

/* The standard error of the mean difference in held-out loss between two rivals. */
ock_status ock_paired_se(const ock_rivals *rivals, size_t one, size_t other, double *se,
                         ock_error *error);

#endif
