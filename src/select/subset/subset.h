/* Best subset selection: the models of least loss of each size, by branch and bound.
 *
 * This header is the folder's interface, and all the rest is private. Read in this order:
 *
 *   subset.c      the selector
 *   batch.c       spreads the searches of all samples over tasks
 *   search.h      one sample's search: first models (seed.h), a plan, the trees, the path
 *   columns.h     the columns, as a factor or as they are stored
 *   tree.h        branch and bound, for any kind of node
 *   acceptance.h  the exact fit that decides whether a model becomes an incumbent
 *   glm/node.c    the node of any family, whose plain bound is glm/exact.c
 *   linear.c      the node of least squares
 *   shrink/       the search with a ridge term, and its node; start at shrink.h
 *
 * Everything else only makes those faster: local.h finds good incumbents early, and inverse.h,
 * diagonal.h, listing.h, plain.h and glm/trial.h give tighter or cheaper bounds. */
#ifndef OCK_SELECT_SUBSET_SUBSET_H
#define OCK_SELECT_SUBSET_SUBSET_H

#include "model/criteria.h"
#include "select/selector.h"

/* Samples whose copies hold more numbers than this are searched one to a task, not together. */
enum { OCK_MOST_SHARED_NUMBERS = 16000000 };

/* Sizes count columns, kept ones included. */
typedef struct {
    size_t max_size; /* OCK_NONE for no limit */
    size_t min_size; /* if no model is that large, the largest size is searched */
    double shrink;   /* λ of a ridge term. With it or `min_size`, the criterion must be OCK_CV */
    size_t default_largest; /* 0, or what replaces OCK_DEFAULT_LARGEST */
    size_t top;             /* models of each size, or with `only_best` in all; at least 1 */
    bool hierarchy;         /* a term enters only with its parents */
    bool nested;            /* the first 1, 2, 3... terms, with no search */
    bool only_best;         /* by `criterion` on `scale` */
    ock_criterion criterion;
    ock_scale scale;
    size_t splits;     /* how many guided fits follow that of the whole sample */
    double time_limit; /* seconds for them all; 0 for none */
    /* Without a time limit: the predicted seconds that all the fits may take, or 0. If they would
     * take more, only the chosen model and the quickest sizes are attempted, within
     * `fallback_budget`. */
    double budget, fallback_budget;
    bool cold;       /* starts without local search, so that tests rely on the bounds alone */
    bool relaxed;    /* uses the nodes of shrink/ whatever the shape, so that tests reach them */
    bool unfactored; /* has no factor whatever the shape, for the same reason */
} ock_subset_options;

/* A model's position is its size. NULL when memory has run out. */
const ock_selector *ock_subset_selector(const ock_subset_options *options, ock_arena *arena);

/* The searches at `count` descending λ, which share the time. A model's position is its size times
 * `count` plus its λ's index. Its loss leaves the penalty out, and its bound is on their sum. */
const ock_selector *ock_shrunken_selector(const ock_subset_options *options, size_t count,
                                          const double *lambdas, ock_arena *arena);

/* Whether a search with a ridge term works on the columns where they lie, rather than on a factor.
 */
bool ock_shrink_needs_columns(ock_family family, size_t rows, size_t columns, bool is_dense);

/* Past this many candidates, the sizes stop at the second unless `max_size` sets a limit or
 * the terms are few. */
enum { OCK_MOST_UNCAPPED = 300, OCK_DEFAULT_LARGEST = 100 };
/* A search with a ridge term that works on the columns stops at this, past twice as many. */
enum { OCK_SHRUNKEN_LARGEST = 50 };
/* Searches of up to so many columns, or so many terms, are always made in full. */
enum { OCK_TINY_COLUMNS = 20, OCK_TINY_TERMS = 8 };

/* The numbers in which the columns are stored. `entries` is 0 unless they are sparse. */
double ock_subset_stored_numbers(size_t rows, size_t columns, bool packed, size_t entries);

/* Whether a search works on those, with no factor, no dense copy of its own and no bounds. */
bool ock_subset_is_unfactored(ock_family family, size_t rows, size_t columns, size_t free_terms,
                              double stored);

/* The nanoseconds of one exact fit, roughly. `height` is the lesser of the rows and all columns. */
double ock_subset_work_of_fit(ock_family family, size_t rows, size_t height, size_t size);

/* Seconds of counted work for the whole sample, at the pace of a typical core. */
typedef struct {
    double first_models; /* local search and planning, which every rank does on one thread */
    double trees;        /* that are searched in full, by all workers; an estimate */
    double attempts;     /* whose work is capped, and which are mostly one worker's */
} ock_forecast;

/* Plans a search without a time limit as it will be run, which takes `first_models` itself. */
ock_status ock_subset_forecast(const ock_selector *selector, const ock_sample *sample, int threads,
                               ock_forecast *forecast, ock_error *error);

#endif
