/* Choosing one model of a selector's path. */
#ifndef OCK_STUDY_TUNE_H
#define OCK_STUDY_TUNE_H

#include "model/criteria.h"
#include "select/selector.h"

typedef enum { OCK_RULE_MIN, OCK_RULE_ONE_SE } ock_rule;

/* Sets a method up to be chosen by cross-validation, once a first search has taken `spent` seconds.
 * Its maker embeds it as the first member. */
typedef struct ock_fallback {
    ock_status (*make)(const struct ock_fallback *fallback, double spent, ock_arena *arena,
                       const ock_selector **selector, ock_error *error);
} ock_fallback;

typedef struct {
    ock_criterion criterion;
    ock_scale scale;
    ock_rule rule;
    ock_scheme scheme;
    bool resample; /* also when a criterion chooses */
    bool keeps_parts;
    /* NULL, or what replaces a criterion that chooses a completely separated model. */
    const ock_fallback *fallback;
} ock_choice;

/* A model's error on held-out rows; NaN unless resampling ran. */
typedef struct {
    double mean, se;
    double mean_632; /* bootstrap only: 0.632 of the out-of-bag and 0.368 of the training error */
} ock_estimate;

/* A zeroed tuning is empty. */
typedef struct {
    ock_path path;
    ock_scorer scorer;
    ock_estimate *errors; /* by model */
    double *scores;       /* by model: the criterion, or the held-out error */
    size_t chosen;
    size_t best;          /* the model with the least score */
    size_t least, one_se; /* the two rules' choices; OCK_NONE unless resampling ran */
    size_t splits;
    ock_path *parts; /* by split, if the choice keeps them and the selector made them; else NULL */
} ock_tuning;

void ock_tuning_free(ock_tuning *tuning);

/* Collective. Fits the path, resamples it if the choice asks for that, and chooses. A model that
 * the fallback chose is flagged OCK_BY_FALLBACK. */
ock_status ock_tune(const ock_selector *selector, const ock_sample *sample,
                    const ock_choice *choice, ock_executor *executor, ock_tuning *tuning,
                    ock_error *error);

/* Whether a model's score is close enough to the best that the data cannot tell them apart. */
bool ock_is_near_best(const ock_tuning *tuning, const ock_choice *choice, size_t model);

/* The selector whose path is the one model that `choice` takes from `inner`'s, at position 0.
 * NULL when memory has run out. */
const ock_selector *ock_tuned(const ock_selector *inner, const ock_choice *choice,
                              ock_arena *arena);

#endif
