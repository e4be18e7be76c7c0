/* Seeded regression problems. */
#ifndef TEST_PROBLEM_H
#define TEST_PROBLEM_H

#include "base/random.h"
#include "data/sample.h"
#include "model/path.h"

typedef struct {
    uint64_t seed;
    size_t rows, columns;
    double correlation; /* between neighbouring columns */
    ock_family family;  /* any; NULL for gaussian */
    bool weighted;
} problem_spec;

/* A test may change the values, columns and terms in place, to make the problem awkward. */
typedef struct {
    double *x; /* column-major */
    double *y;
    double *status; /* of survival data, else NULL */
    ock_column *columns;
    ock_term *terms;
    size_t *parents; /* room for two for each term; see add_parent */
    ock_dataset data;
    ock_sample sample;
    ock_random random; /* for the test's own draws */
} problem;

/* Normal columns, about a third of which have an effect. */
problem *make_problem(problem_spec spec, ock_arena *arena);

void add_offset(problem *made, ock_arena *arena);

/* Makes one term, as of a factor, from `width` terms of one column each, starting at `term`. */
void join_terms(problem *made, size_t term, size_t width);

/* Gives a term a first or second parent. Terms are joined before this. */
void add_parent(problem *made, size_t term, size_t parent);

/* The residuals, y less the mean response at `linear`, are orthogonal to the constant and to each
 * of the model's columns. That marks the fit of either family. */
void assert_scores_vanish(const problem *made, const ock_model *model, const double *linear,
                          double tolerance_per_row);

#endif
