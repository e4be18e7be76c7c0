/* Tests and intervals that are conditional on the model that a search chose (Lee, Sun, Sun and
 * Taylor 2016; Loftus and Taylor 2015). The target is each coefficient of that model in the
 * population. The response is moved along the line that changes one estimate alone, and the search
 * is rerun to learn where on that line it chooses the same columns. Other families are searched in
 * their quadratic approximation (Taylor and Tibshirani 2018). Each line is a task. */
#ifndef OCK_STUDY_SELECTIVE_H
#define OCK_STUDY_SELECTIVE_H

#include "study/tune.h"

typedef struct {
    const ock_selector *selector; /* for a linear model, whatever the family */
    ock_choice choice;
    const ock_sample *sample;
    const ock_model *model; /* only its columns are used */
    double variance, df;    /* of the errors, or the dispersion; 1 and infinity if there is none */
    double level;
    /* Optional, and collective. Given the linear problem, it may set an obstacle to its reruns. */
    ock_status (*review)(void *context, const ock_sample *working, const char **obstacle,
                         ock_error *error);
    void *context;
} ock_selection;

typedef struct {
    double estimate, se; /* of the unpenalised fit */
    double log_p, lower, upper;
} ock_selective_coefficient;

typedef struct {
    size_t term, df;
    double statistic; /* Wald's chi-squared */
    double log_p;
} ock_selective_term;

typedef struct {
    /* NULL, or why there are no results, as the end of a sentence. */
    const char *obstacle;
    /* The intercept's and then each slope's; with classes, for each but the first. An intercept
     * that the approximation eliminates has no test. */
    ock_selective_coefficient *coefficients;
    size_t term_count;
    ock_selective_term *terms;
    size_t reruns;
} ock_selective;

/* Whether the reruns see the rows, or else only rows that stand for their Hessian. */
static inline bool ock_reruns_on_rows(ock_family family, ock_criterion criterion)
{
    return ock_is_by_row(family) || criterion == OCK_CV;
}

/* Collective. */
ock_status ock_infer_selectively(const ock_selection *selection, ock_executor *executor,
                                 ock_arena *arena, ock_selective *found, ock_error *error);

#endif
