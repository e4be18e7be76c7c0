/* One sample's search problem: which columns may enter, and the exact loss of a model.
 *
 * A model is its ascending dataset columns, kept ones included. A linear loss is the share of the
 * total sum of squares that is left; any other is the family's, shifted so that it is not negative.
 */
#ifndef OCK_SELECT_SUBSET_PROBLEM_H
#define OCK_SELECT_SUBSET_PROBLEM_H

#include "model/least_squares.h"
#include "select/subset/glm/rows.h"
#include "select/subset/subset.h"

typedef enum { OCK_FREE, OCK_IN, OCK_OUT } ock_fate;

/* Immutable once the search starts. */
typedef struct {
    const ock_sample *sample;
    const ock_subset_options *options;
    const struct ock_node_ops *ops;          /* of the family */
    bool iterative;                          /* fits take Newton steps, and so may fail */
    ock_factor factor;                       /* of all columns; its `r` is NULL where... */
    const struct ock_unfactored *unfactored; /* ...this is not: see columns.h */
    double *correlations;                /* of each column with the response, and then its own */
    const ock_working_rows *rows;        /* where fits are iterative, and a row has one predictor */
    bool has_duals;                      /* the fast path of glm/trial.h applies */
    const struct ock_shrunken *shrunken; /* NULL, or the ridge problem that bounds the nodes */
    size_t width;
    uint8_t *fates;      /* by column: in if kept, out if it can be in no model */
    size_t *term_widths; /* by term: its columns that are not out */
    size_t kept, free;   /* counts of columns */
    size_t free_terms;
    size_t smallest;        /* size that is asked for; local search has to pass those below it */
    size_t largest;         /* size */
    bool capped;            /* larger models exist */
    bool ends_past_perfect; /* sizes far beyond the first perfect fit are not wanted after all */
    bool *wanted;           /* by size: it may be reachable, and is asked for */
    bool regular;           /* no set of columns is aliased */
    bool linked;            /* some columns cannot enter on their own */
    size_t top;
    bool only_best;
    bool guided;       /* the sample is a split of another */
    bool scored;       /* the options' criterion will choose among this sample's models */
    ock_scorer scorer; /* if so */
    double unit;       /* the true loss that a loss of 1 stands for */
    double shift;      /* is added to a true loss that might be negative */
    double perfect;    /* losses up to this tie at zero */
} ock_subset_problem;

/* With a `guide`, only the best model of each size that the guide needs is wanted. */
ock_status ock_subset_prepare(const ock_sample *sample, const ock_subset_options *options,
                              const ock_path *guide, int threads, ock_arena *arena,
                              ock_subset_problem *problem, ock_error *error);

static inline const ock_term *ock_subset_term(const ock_subset_problem *problem, size_t column)
{
    return &problem->sample->data->terms[problem->sample->data->columns[column].term];
}

/* Between a model's true loss and the search's. */
static inline double ock_search_loss(const ock_subset_problem *problem, double true_loss)
{
    return true_loss / problem->unit + problem->shift;
}

static inline double ock_true_loss(const ock_subset_problem *problem, double loss)
{
    return (loss - problem->shift) * problem->unit;
}

/* The parents that must accompany a term. */
static inline size_t ock_subset_parents(const ock_subset_problem *problem, const ock_term *term)
{
    return problem->options->hierarchy ? term->parent_count : 0;
}

/* Whether the model holds whole terms, each with its parents. O(size log size). */
bool ock_subset_is_whole(const ock_subset_problem *problem, const size_t *columns, size_t size);

/* Infinite if the columns are aliased. It depends on nothing but the model. An iterative fit is
 * appended to `fit`. With a ridge term it is the objective, or NaN if the fit fails. */
ock_status ock_subset_loss(const ock_subset_problem *problem, const size_t *columns, size_t size,
                           double *loss, ock_path *fit, ock_error *error);

/* For a scored problem: the criterion of a model with this loss, and the reverse. */
double ock_subset_score(const ock_subset_problem *problem, double loss, size_t size);
double ock_subset_loss_at(const ock_subset_problem *problem, double score, size_t size);

/* The nanoseconds that ock_subset_loss takes, roughly. */
double ock_subset_fit_work(const ock_subset_problem *problem, size_t size);

/* Sets, by size, the number of models of whole terms, ignoring any hierarchy. */
void ock_subset_count_models(const ock_subset_problem *problem, double *counts);

/* Whether the deadline, on ock_now's clock, has passed or a stop has been requested. */
bool ock_is_late(double deadline);

/* Appends the fitted model, less any aliased column. */
ock_status ock_subset_refit(const ock_subset_problem *problem, const size_t *columns, size_t size,
                            ock_path *path, ock_error *error);

#endif
